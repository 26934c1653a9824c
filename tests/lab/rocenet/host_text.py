"""A host as `fabscope snapshot --host` writes it."""

from __future__ import annotations

from collections.abc import Iterator
from urllib.parse import quote

from .fabric import PERIOD, START, SYSTEMS, Adapter, Design, Host, Port, Switch, mac_text

SPEED_BITS = {25: 0x80, 50: 0x200, 100: 0x800, 200: 0x1000, 400: 0x2000, 800: 0x4000}
KNOWS_ALL_OF_A_HOST = 0xFF
KNOWS_SETTINGS, KNOWS_NEIGHBOURS, KNOWS_PEER_PFC = 0x0F, 0x20, 0x40
ETHERNET = 3
UP, DOWN = "state=4 phys_state=5", "state=1 phys_state=2"
FROM_NCCL_CONF, FROM_SYSCTL, FROM_MODULES = 1, 2, 3
LINK_KEYS = ["link_downed", "crc_errors", "fec_uncorrectable_blocks", "rcv_too_long", "rcv_discards", "rcv_pauses", "xmit_pauses",
             "pause_storms"]
PFC_KEYS = ["rcv_pfc", "xmit_pfc", "rcv_pfc_us", "xmit_pfc_us", "rcv_drops"]


def mapped(address: int) -> str:
    return f"{0xFFFF << 32 | address:032x}"


def roce_mtu(mtu: int) -> int:
    return next(size for size in (4096, 2048, 1024, 512, 256) if size + 96 <= mtu)


def interface_counts(port: Port, counts: dict[str, int], priority: int) -> str:
    sent, received = counts.get("xmit_bytes", 0), counts.get("rcv_bytes", 0)
    keys = LINK_KEYS + [f"{key}_{p}" for p in range(8) if port.pfc >> p & 1 for key in PFC_KEYS]
    by_priority = " ".join(f"xmit_priority_bytes_{p}={sent if p == priority else 0}" for p in range(8))
    return f"xmit_data={sent // 4} rcv_data={received // 4} {by_priority} " + " ".join(f"{key}={counts.get(key, 0)}" for key in keys)


def rdma_counts(readings: list[dict[str, int]]) -> str:
    keys = ("xmit_bytes", "rcv_bytes", "np_ecn_marked_roce_packets")
    sent, received, marked = (sum(counts.get(key, 0) for counts in readings) for key in keys)
    return f"xmit_data={sent // 4} rcv_data={received // 4} out_of_sequence=0 local_ack_timeout_err=0 np_ecn_marked_roce_packets={marked}"


def ethernet_line(adapter: Adapter, port: Port) -> str:
    known, words = KNOWS_SETTINGS | KNOWS_NEIGHBOURS * adapter.host.runs_lldpd, ""
    peer = port.heard if adapter.host.runs_lldpd else None
    if peer:
        assert isinstance(peer.device, Switch)
        system = SYSTEMS[peer.device.system]
        is_sonic = peer.device.system == "sonic"
        words = (f" neighbour_count=1 peer_chassis={mac_text(peer.device.mac)} peer_name={peer.device.name}"
                 f" peer_model={quote(system.description)} peer_port={f'etp{peer.number}' if is_sonic else peer.name}"
                 f" peer_port_description={peer.name} peer_port_type={7 if is_sonic else 5} peer_capabilities=20")
        if system.announces_pfc:
            known |= KNOWS_PEER_PFC
            words += f" peer_pfc={peer.pfc:#x}"
    lag = f" lag={adapter.netdev}" if len(adapter.ports) > 1 else ""
    return (f"ethernet mac={port.mac:#x}{lag} known={known} lanes=4 pfc={port.pfc:#x} ecn={port.ecn:#x} trust={1 + port.trusts_dscp}"
            f" pause={3 * port.pause} dscp_priority={port.dscp_map.hex()}{words}")


def interface_lines(adapter: Adapter, port: Port, design: Design, twice: bool) -> Iterator[str]:
    host = adapter.host
    state = f"{UP} speed_active={SPEED_BITS[port.gbps]:#x}" if port.peer else DOWN
    speeds = sum(bit for gbps, bit in SPEED_BITS.items() if gbps <= host.model.gbps)
    tos = int(host.nccl.get("NCCL_IB_TC", design.tos)) if host.forced_tos is None else host.forced_tos
    priority = 0 if host.lossy_traffic or not port.trusts_dscp else port.dscp_map[tos >> 2]
    yield f"interface name={port.name} {state} mtu={port.mtu} speed_enabled={speeds:#x} speed_supported={speeds:#x}"
    yield "counters " + interface_counts(port, port.totals, priority)
    if twice:
        yield "growth " + interface_counts(port, port.growth, priority)
    yield ethernet_line(adapter, port)


def port_lines(index: int, adapter: Adapter, twice: bool) -> Iterator[str]:
    gbps = max((port.gbps for port in adapter.ports if port.peer), default=0)
    mtu, tos = adapter.ports[0].mtu, adapter.host.forced_tos
    state = f"{UP} rate={gbps}%20Gb/sec gbps={gbps} lanes=4" if gbps else DOWN
    forced = "" if tos is None else f" has_forced_tos=1 forced_tos={tos}"
    yield f"port adapter={index} technology={ETHERNET} num=1 {state} mtu={roce_mtu(mtu)} netdev={adapter.netdev} netdev_mtu={mtu}{forced}"
    yield "counters " + rdma_counts([port.totals for port in adapter.ports])
    if twice:
        yield "growth " + rdma_counts([port.growth for port in adapter.ports])


def gid_lines(index: int, adapter: Adapter) -> Iterator[str]:
    mac = adapter.ports[0].mac
    gids = [(0, f"fe80000000000000{mac >> 24 ^ 0x020000:06x}fffe{mac & 0xFFFFFF:06x}")]
    if adapter.address:
        gids.append((adapter.gid_index - 1, mapped(adapter.address)))
    for first, gid in gids:
        for version in (1, 2):
            yield f"gid port={index} index={first + version - 1} roce_version={version} gid={gid} netdev={adapter.netdev}"


def records(host: Host, design: Design, twice: bool) -> Iterator[str]:
    model, adapters = host.model, list(enumerate(host.adapters))
    yield (f"host time={START + PERIOD * twice} growth_ms={1000 * PERIOD * twice} known={KNOWS_ALL_OF_A_HOST:#x} model={model.machine}"
           f" kernel=6.8.0-45-generic memlock={2**64 - 1} cm_node=1")
    for index, _ in adapters:
        yield (f"function address=0000:{0x18 + 8 * index:02x}:00.0 driver={model.driver} class=0x20000 vendor_id={model.vendor_id:#x}"
               f" device_id={model.device_id:#x} flags=0xe speed=32 width=16 best_speed=32 best_width=16")
    for index, adapter in adapters:
        yield (f"adapter name={adapter.device} function=0000:{0x18 + 8 * index:02x}:00.0 guid={adapter.guid:#x}"
               f" system_guid={adapter.guid:#x} psid={model.psid} firmware={model.firmware} driver={model.driver} verbs_node=1")
    for index, adapter in adapters:
        yield from port_lines(index, adapter, twice)
    for index, adapter in adapters:
        yield from gid_lines(index, adapter)
    for adapter in host.adapters:
        for port in adapter.ports:
            yield from interface_lines(adapter, port, design, twice)
    for adapter in host.adapters:
        if adapter.address:
            yield f"address netdev={adapter.netdev} address={mapped(adapter.address)} prefix_length={96 + adapter.prefix}"
    for index, adapter in adapters:
        if adapter.has_source_rule and adapter.address:
            yield f"routing_rule source={mapped(adapter.address)} prefix_length=128 table={101 + index}"
    for name, value in host.nccl.items():
        yield f"setting origin={FROM_NCCL_CONF} name={name} value={value}"
    for netdev in ["all", *(adapter.netdev for adapter in host.adapters)]:
        yield f"setting origin={FROM_SYSCTL} name=net.ipv4.conf.{netdev}.arp_ignore value={host.arp_ignore * (netdev == 'all')}"
        yield f"setting origin={FROM_SYSCTL} name=net.ipv4.conf.{netdev}.arp_filter value=0"
    yield f"setting origin={FROM_MODULES} name=ib_uverbs"


def host_text(host: Host, design: Design, twice: bool) -> str:
    lines = list(records(host, design, twice))
    lines.append(f"end lines={len(lines) + 1}")
    mark = f"@fabscope1 {host.name} "
    return mark + f"\n{mark}".join(lines) + "\n"
