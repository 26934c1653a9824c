import json

Rows = dict[str, dict[str, str]]
STAT = "SAI_PORT_STAT_"
LINK = {"admin_status": "up", "alias": "etp1a", "fec": "rs", "index": "1", "lanes": "1,2,3,4", "mtu": "9100", "speed": "400000"}
CONFIG: Rows = {
    "DEVICE_METADATA|localhost": {"hostname": "leaf1", "mac": "02:00:00:00:00:01", "hwsku": "T5"},
    "PORT|Ethernet0": LINK, "PORT|Ethernet4": {**LINK, "alias": "etp1b", "autoneg": "on"},
    "DEVICE_NEIGHBOR|Ethernet0": {"name": "spine1", "port": "Ethernet8"}, "PORTCHANNEL_MEMBER|PortChannel1|Ethernet4": {},
    "PORT_QOS_MAP|Ethernet0,Ethernet4": {"pfc_enable": "3,4", "pfcwd_sw_enable": "3", "dscp_to_tc_map": "[DSCP_TO_TC_MAP|M]",
                                         "tc_to_pg_map": "M", "tc_to_queue_map": "M", "pfc_to_queue_map": "M"},
    "DSCP_TO_TC_MAP|M": {"26": "3"}, "TC_TO_PRIORITY_GROUP_MAP|M": {"3": "3"}, "TC_TO_QUEUE_MAP|M": {"3": "4"},
    "MAP_PFC_PRIORITY_TO_QUEUE|M": {"3": "4"}, "QUEUE|Ethernet0|3-4": {"wred_profile": "W"}, "WRED_PROFILE|W": {"ecn": "ecn_all"},
    "PFC_WD|Ethernet0": {"action": "drop"}, "INTERFACE|Ethernet0|10.0.0.0/31": {}, "PORTCHANNEL_INTERFACE|PortChannel1|fc00::1/126": {},
}
APPL: Rows = {
    "PORT_TABLE:Ethernet0": {**LINK, "oper_status": "up", "flap_count": "41"}, "PORT_TABLE:Ethernet4": {"oper_status": "down"},
    "LLDP_LOC_CHASSIS": {"lldp_loc_sys_name": "leaf1", "lldp_loc_chassis_id": "02:00:00:00:00:01", "lldp_loc_chassis_id_subtype": "4",
                         "lldp_loc_sys_desc": "SONiC Software Version: SONiC.202311.1 - HwSku: T5"},
    "LLDP_ENTRY_TABLE:Ethernet0": {"lldp_rem_sys_name": "spine1", "lldp_rem_port_id": "etp3", "lldp_rem_port_id_subtype": "7",
                                   "lldp_rem_chassis_id": "02:00:00:00:00:02", "lldp_rem_sys_cap_enabled": "28 00"},
}
STATE: Rows = {
    "PORT_TABLE|Ethernet4": {"speed": "200000", "supported_speeds": "200000,400000"}, "TRANSCEIVER_STATUS|Ethernet4": {"status": "0"},
    "TRANSCEIVER_INFO|Ethernet0": {"connector": "No separable connector", "cable_type": "Length Cable Assembly(m)", "cable_length": "3.0",
                                   "media_lane_count": "4", "serial": "S1"},
    "TRANSCEIVER_DOM_SENSOR|Ethernet0": {"rx1power": "-12.5", "rx2power": "-inf", "tx1power": "1", "tx8bias": "7", "temperature": "81"},
    "TRANSCEIVER_DOM_THRESHOLD|Ethernet0": {"rxpowerlowalarm": "-9", "rxpowerhighalarm": "6", "temphighalarm": "80", "templowalarm": "-5"},
    "NEIGH_STATE_TABLE|10.0.0.1": {"state": "Active"}, "NEIGH_STATE_TABLE|fc00::2": {"state": "Established"},
}
SUMMARY = '{"ipv4Unicast": {"routerId": "10.1.0.1", "peers": {"Ethernet4": {"state": "Idle"}}}}'


def counters(count: int) -> Rows:
    fields = ["IF_IN_ERRORS", "IF_IN_OCTETS", "PFC_3_TX_PKTS", "IF_IN_FEC_CORRECTED_BITS", "IF_IN_FEC_CODEWORD_ERRORS_S0",
              "ETHER_RX_OVERSIZE_PKTS"]
    return {"COUNTERS:oid:0x1": {STAT + field: str(count) for field in fields}, "RATES:oid:0x1": {"FEC_PRE_BER": "3e-4"},
            "COUNTERS:oid:0x2": {"SAI_QUEUE_STAT_DROPPED_PACKETS": str(count), "PFC_WD_STATUS": "stormed"},
            "COUNTERS_PORT_NAME_MAP": {"Ethernet0": "oid:0x1"}, "COUNTERS_QUEUE_NAME_MAP": {"Ethernet0:4": "oid:0x2"},
            "COUNTERS_PG_NAME_MAP": {"Ethernet0:3": "oid:0x2"}, "COUNTERS_QUEUE_TYPE_MAP": {"oid:0x2": "SAI_QUEUE_TYPE_UNICAST"}}


def dump(rows: Rows, time: int = 1_790_000_000) -> str:
    return json.dumps({key: {"expireat": time, "ttl": -0.001, "type": "hash", "value": row} for key, row in rows.items()})


WHOLE = "\n".join([dump(CONFIG), dump(APPL), dump(STATE), SUMMARY, dump(counters(5)), dump(counters(900), 1_790_000_060)])


def seeds(fabscope: str) -> list[bytes]:
    config, techsupport = json.dumps(CONFIG, indent=1), "\fsonic_dump_leaf1_20260101_120000"
    return [seed.encode() for seed in (
        "\fleaf1.json\nadmin@leaf1:~$ sonic-db-dump\n" + WHOLE,
        f"\fa/config_db.json\n{config}\fa/leaf1-counters2.json\n{json.dumps(counters(7))}\fappl/x.json\n{json.dumps(APPL)}",
        f"{techsupport}/dump/CONFIG_DB.json\n{config}{techsupport}/etc/x\n{techsupport}/dump/STATE_DB.json\n{json.dumps(STATE)}",
        '\fc\n{"PORT": {"Ethernet0": {"speed": 100000}}, "AAA": [1, "\\""], "PORT_QOS_MAP": {"global": {"dscp_to_tc_map": "M"}}')]
