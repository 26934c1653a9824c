"""A switch as `sonic-db-dump -n NAME -y` prints its databases."""

from __future__ import annotations

from collections.abc import Iterator

from .fabric import PERIOD, START, SYSTEMS, Port, Switch, address_text, mac_text, priorities

Row = tuple[str, dict[str, str]]
IDENTITY = {str(priority): str(priority) for priority in range(8)}
PORT_OID, QUEUE_OID, GROUP_OID = 0x1_0000_0000_0000, 0x15_0000_0000_0000, 0x1A_0000_0000_0000
PORT_COUNTERS = {
    "IF_IN_OCTETS": "rcv_bytes", "IF_OUT_OCTETS": "xmit_bytes", "IF_IN_DISCARDS": "rcv_discards",
    "IF_IN_FEC_NOT_CORRECTABLE_FRAMES": "fec_uncorrectable_blocks", "ETHER_RX_OVERSIZE_PKTS": "rcv_too_long",
    "PAUSE_RX_PKTS": "rcv_pauses", "PAUSE_TX_PKTS": "xmit_pauses",
    **{f"PFC_{p}_{name}": f"{key}_{p}" for p in range(8) for name, key in (
        ("RX_PKTS", "rcv_pfc"), ("TX_PKTS", "xmit_pfc"), ("RX_PAUSE_DURATION_US", "rcv_pfc_us"), ("TX_PAUSE_DURATION_US", "xmit_pfc_us"))},
}


def dump(rows: Iterator[Row], time: int) -> str:
    """No name or value here needs escaping, and json.dumps() with an indent is ten times slower."""
    head = f'": {{\n    "expireat": {time}.133384,\n    "ttl": -0.001,\n    "type": "hash",\n    "value": {{\n      "'
    return "{\n" + ",\n".join(
        '  "' + key + head + '",\n      "'.join([f'{name}": "{value}' for name, value in fields.items()]) + '"\n    }\n  }'
        for key, fields in rows) + "\n}\n"


def port_settings(port: Port) -> dict[str, str]:
    first = 4 * (port.number - 1)
    return {"admin_status": "up", "alias": f"etp{port.number}", "fec": port.fec, "index": str(port.number),
            "lanes": ",".join(str(first + lane) for lane in range(4)), "mtu": str(port.mtu), "speed": str(1000 * port.gbps)}


def config_rows(switch: Switch) -> Iterator[Row]:
    yield "DEVICE_METADATA|localhost", {"bgp_asn": str(65000 + switch.tier), "hostname": switch.name, "hwsku": "Lab-T5",
                                        "mac": mac_text(switch.mac), "type": ["ToRRouter", "LeafRouter", "SpineRouter"][switch.tier - 1]}
    yield "MGMT_PORT|eth0", {"admin_status": "up", "alias": "eth0"}
    maps = {table: f"ROCE{index or ''}" for index, table in enumerate(dict.fromkeys(port.dscp_map for port in switch.ports))}
    for table, name in maps.items():
        yield f"DSCP_TO_TC_MAP|{name}", {str(dscp): str(priority) for dscp, priority in enumerate(table)}
    for name in ("DOT1P_TO_TC_MAP", "TC_TO_QUEUE_MAP", "TC_TO_PRIORITY_GROUP_MAP", "MAP_PFC_PRIORITY_TO_QUEUE"):
        yield f"{name}|ROCE", IDENTITY | switch.maps.get(name, {})
    yield "WRED_PROFILE|ROCE", {"ecn": "ecn_all", "green_min_threshold": "1048576", "green_max_threshold": "2097152",
                                "wred_green_enable": "true"}
    for port in switch.ports:
        yield f"PORT|{port.name}", port_settings(port)
        qos = {"dscp_to_tc_map": maps[port.dscp_map]} if port.trusts_dscp else {"dot1p_to_tc_map": "ROCE"}
        if port.pfc:
            qos["pfc_enable"] = qos["pfcwd_sw_enable"] = ",".join(map(str, priorities(port.pfc)))
            yield f"PFC_WD|{port.name}", {"action": "drop", "detection_time": "200", "restoration_time": "200"}
        yield f"PORT_QOS_MAP|{port.name}", {**qos, "pfc_to_queue_map": "ROCE", "tc_to_pg_map": "ROCE", "tc_to_queue_map": "ROCE"}
        yield f"QUEUE|{port.name}|0", {"scheduler": "scheduler.0"}
        for priority in priorities(port.ecn):
            yield f"QUEUE|{port.name}|{priority}", {"scheduler": "scheduler.1", "wred_profile": "ROCE"}
        if port.address:
            yield f"INTERFACE|{port.name}", {"NULL": "NULL"}
            yield f"INTERFACE|{port.name}|{address_text(port.address)}/31", {"NULL": "NULL"}
            yield f"BGP_NEIGHBOR|{address_text(port.address ^ 1)}", {"admin_status": "up", "asn": "65100",
                                                                     "local_addr": address_text(port.address)}


def neighbour_fields(peer: Port) -> dict[str, str]:
    device = peer.device
    if isinstance(device, Switch):
        chassis, name, description, capabilities = device.mac, device.name, SYSTEMS[device.system].description, "28 00"
        subtype, port = (7, f"etp{peer.number}") if device.system == "sonic" else (5, peer.name)
    else:
        chassis, name, description, capabilities = device.host.adapters[0].ports[0].mac, device.host.name, "Ubuntu 24.04.1 LTS", "01 00"
        subtype, port = 3, mac_text(peer.mac)
    fields = {"chassis_id": mac_text(chassis), "chassis_id_subtype": "4", "index": "1", "port_desc": peer.name, "port_id": port,
              "port_id_subtype": str(subtype), "sys_cap_enabled": capabilities, "sys_desc": description, "sys_name": name}
    return {f"lldp_rem_{key}": value for key, value in fields.items()}


def application_rows(switch: Switch) -> Iterator[Row]:
    for port in switch.ports:
        # It counts each change of state, and the first one brought the link up.
        flaps = 2 * port.totals.get("link_downed", 0) + bool(port.peer)
        yield f"PORT_TABLE:{port.name}", {**port_settings(port), "oper_status": "up" if port.peer else "down", "flap_count": str(flaps)}
        if port.heard:
            yield f"LLDP_ENTRY_TABLE:{port.name}", neighbour_fields(port.heard)


def state_rows(switch: Switch) -> Iterator[Row]:
    for port in switch.ports:
        yield f"PORT_TABLE|{port.name}", {"state": "ok"}
        if port.address:
            yield f"NEIGH_STATE_TABLE|{address_text(port.address ^ 1)}", {"state": "Established" if port.peer and port.bgp_up else "Active"}
        if not port.light:
            continue
        yield f"TRANSCEIVER_INFO|{port.name}", {"connector": "MPO 1x12", "manufacturer": "LAB", "model": "DR4-400G",
                                                "serial": f"L{switch.mac & 0xFFFFFF:06X}{port.number:03}", "type": "QSFP-DD"}
        lanes = {f"{side}{lane}power": str(dbm) for lane, level in enumerate(port.light, 1)
                 for side, dbm in (("rx", level if port.peer else "-inf"), ("tx", 1.5))}
        yield f"TRANSCEIVER_DOM_SENSOR|{port.name}", {**lanes, "temperature": "48.5", "voltage": "3.29"}
        yield f"TRANSCEIVER_DOM_THRESHOLD|{port.name}", {"rxpowerlowalarm": "-8.9", "rxpowerhighalarm": "6.0", "txpowerlowalarm": "-5.9",
                                                         "txpowerhighalarm": "6.0", "temphighalarm": "80.0", "templowalarm": "-5.0"}


def port_counter_rows(port: Port, counts: dict[str, int]) -> Iterator[Row]:
    oid = f"oid:{PORT_OID + port.number:#x}"
    fields = {f"SAI_PORT_STAT_{name}": str(counts.get(key, 0)) for name, key in PORT_COUNTERS.items()}
    fields["SAI_PORT_STAT_IF_IN_ERRORS"] = str(counts.get("crc_errors", 0) + counts.get("rcv_too_long", 0))
    fields["SAI_PORT_STAT_IF_OUT_DISCARDS"] = str(sum(counts.get(f"xmit_drops_{p}", 0) for p in range(8)))
    yield f"COUNTERS:{oid}", fields
    if port.peer:
        yield f"RATES:{oid}", {"FEC_PRE_BER": f"{port.raw_ber:.3e}", "FEC_POST_BER": "0"}
    for p in range(8):
        queue = {"SAI_QUEUE_STAT_DROPPED_PACKETS": str(counts.get(f"xmit_drops_{p}", 0))}
        if port.pfc >> p & 1:
            fired, stormed = counts.get(f"watchdog_fired_{p}", 0), port.stormed >> p & 1
            queue |= {"PFC_WD_STATUS": "stormed" if stormed else "operational", "PFC_WD_QUEUE_STATS_DEADLOCK_DETECTED": str(fired),
                      "PFC_WD_QUEUE_STATS_DEADLOCK_RESTORED": str(max(fired - stormed, 0))}
        yield f"COUNTERS:oid:{QUEUE_OID + 8 * port.number + p:#x}", queue
        group = {"SAI_INGRESS_PRIORITY_GROUP_STAT_DROPPED_PACKETS": str(counts.get(f"rcv_drops_{p}", 0))}
        yield f"COUNTERS:oid:{GROUP_OID + 8 * port.number + p:#x}", group


def counter_rows(switch: Switch, is_last: bool) -> Iterator[Row]:
    for port in switch.ports:
        yield from port_counter_rows(port, port.counts(is_last))
    queues = {f"{port.name}:{p}": f"oid:{QUEUE_OID + 8 * port.number + p:#x}" for port in switch.ports for p in range(8)}
    groups = {f"{port.name}:{p}": f"oid:{GROUP_OID + 8 * port.number + p:#x}" for port in switch.ports for p in range(8)}
    yield "COUNTERS_PG_NAME_MAP", groups
    yield "COUNTERS_PORT_NAME_MAP", {port.name: f"oid:{PORT_OID + port.number:#x}" for port in switch.ports}
    yield "COUNTERS_QUEUE_NAME_MAP", queues
    yield "COUNTERS_QUEUE_TYPE_MAP", dict.fromkeys(queues.values(), "SAI_QUEUE_TYPE_UNICAST")


def sonic_files(switch: Switch, twice: bool) -> dict[str, str]:
    """By name. The second reading is of the counters alone."""
    files = {"CONFIG_DB.json": dump(config_rows(switch), START), "APPL_DB.json": dump(application_rows(switch), START),
             "STATE_DB.json": dump(state_rows(switch), START), "COUNTERS_DB.json": dump(counter_rows(switch, not twice), START)}
    if twice:
        files["COUNTERS_DB_2.json"] = dump(counter_rows(switch, True), START + PERIOD)
    return files
