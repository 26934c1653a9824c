"""Devices, ports and the designs that they are set up by."""

from __future__ import annotations

from dataclasses import dataclass, field

START = 1_790_000_000  # the time of the first reading
PERIOD = 60  # seconds until the second
MAC_BASE = 0x02_00_00_00_00_00  # locally administered, so never a real device


class PlanError(Exception):
    """The requested fabric cannot be built, or has no place for a fault."""


@dataclass(frozen=True)
class Design:
    """Which traffic is lossless. The numbers are those of the vendors' guides."""

    dscp: int
    priority: int
    dscp_map: bytes
    host_pfc: int
    switch_pfc: int

    @property
    def tos(self) -> int:
        return self.dscp << 2 | 2  # with the bit that allows ECN marks


def sparse_map(default: int, entries: dict[int, int]) -> bytes:
    return bytes(entries.get(dscp, default) for dscp in range(64))


BY_TOP_BITS = bytes(dscp >> 3 for dscp in range(64))
AZURE_MAP = sparse_map(1, {3: 3, 4: 4, 5: 2, 8: 0, 46: 5, 48: 6})
DESIGNS = {
    "nvidia": Design(26, 3, BY_TOP_BITS, 0x08, 0x08),
    "broadcom": Design(26, 3, sparse_map(0, {26: 3, 48: 7}), 0x08, 0x08),
    "priority5": Design(40, 5, BY_TOP_BITS, 0x20, 0x20),
    "azure": Design(3, 3, AZURE_MAP, 0x08, 0x18),  # the switches have a lossless class to spare
    "lossy": Design(26, 3, BY_TOP_BITS, 0, 0),
}


@dataclass(frozen=True)
class System:
    """A switch's operating system."""

    description: str
    port_name: str
    mtu: int
    announces_pfc: bool = True


SYSTEMS = {
    "sonic": System("SONiC Software Version: SONiC.202311.1 - HwSku: Lab-T5 - Distribution: Debian 11.9 - Kernel: 5.10.0-23-2-amd64",
                    "Ethernet{lane}", 9100, announces_pfc=False),
    "cumulus": System("Cumulus-Linux 5.9.1 (Linux Kernel 6.1.0-cl-1-amd64)", "swp{number}", 9216),
    "arista": System("Arista Networks EOS version 4.32.2F running on an Arista Networks DCS-7060X6-64PE", "Ethernet{number}/1", 9214),
    "nexus": System("Cisco NX-OS(tm) Nexus9000 C9364D-GX2A, Software (NXOS 64-bit), Version 10.3(4a)", "Ethernet1/{number}", 9216),
    "onyx": System("Onyx,MSN4700,SWv3.10.4302", "Eth1/{number}", 9216),
}


@dataclass(frozen=True)
class Model:
    """A kind of host."""

    machine: str
    adapter: str
    psid: str
    firmware: str
    driver: str
    vendor_id: int
    device_id: int
    gbps: int


MODELS = {
    "nvidia": Model("GPU-8X", "mlx5_", "MT_0000000838", "28.39.1002", "mlx5_core", 0x15B3, 0x1021, 400),
    "broadcom": Model("GPU-8B", "bnxt_re", "BCM957608", "230.2.52.0", "bnxt_en", 0x14E4, 0x1760, 400),
    "storage": Model("STORE-2U", "mlx5_", "MT_0000000359", "22.39.1002", "mlx5_core", 0x15B3, 0x101D, 200),
}


@dataclass(eq=False, slots=True)
class Port:
    device: Switch | Adapter = field(repr=False)
    name: str
    number: int
    mac: int
    gbps: int
    mtu: int
    pfc: int
    dscp_map: bytes
    ecn: int
    peer: Port | None = field(default=None, repr=False)  # None if it has no link
    trusts_dscp: bool = True
    pause: bool = False  # of the whole link
    hears: bool = True  # its neighbour's LLDP
    address: int = 0  # of its BGP session
    bgp_up: bool = True
    fec: str = "rs"
    stormed: int = 0
    light: tuple[float, ...] = ()  # dBm received, by lane; none for copper
    raw_ber: float = 0
    # By fabscope's keys. The totals are those of the last reading, and include the growth.
    totals: dict[str, int] = field(default_factory=dict)
    growth: dict[str, int] = field(default_factory=dict)

    def count(self, key: str, old: int, new: int = 0) -> None:
        self.totals[key] = self.totals.get(key, 0) + old + new
        if new:
            self.growth[key] = self.growth.get(key, 0) + new

    def counts(self, is_last: bool) -> dict[str, int]:
        return self.totals if is_last else {key: total - self.growth.get(key, 0) for key, total in self.totals.items()}

    @property
    def heard(self) -> Port | None:
        """The neighbour that LLDP shows."""
        peer = self.peer
        is_mute = peer is not None and isinstance(peer.device, Adapter) and not peer.device.host.runs_lldpd
        return peer if self.hears and not is_mute else None


@dataclass(eq=False)
class Switch:
    name: str
    system: str
    tier: int
    mac: int
    maps: dict[str, dict[str, str]] = field(default_factory=dict)  # by SONiC's table: entries that differ from the identity
    ports: list[Port] = field(default_factory=list, repr=False)


@dataclass(eq=False)
class Adapter:
    host: Host = field(repr=False)
    device: str
    guid: int
    netdev: str  # its port's, or its bond's
    address: int  # IPv4; 0 for none
    prefix: int
    gid_index: int = 3  # of the address, as version 2
    has_source_rule: bool = False
    ports: list[Port] = field(default_factory=list, repr=False)

    @property
    def name(self) -> str:
        return f"{self.host.name} {self.device}"


@dataclass(eq=False)
class Host:
    name: str
    model: Model
    runs_lldpd: bool = True
    arp_ignore: int = 0
    nccl: dict[str, int | str] = field(default_factory=dict)
    forced_tos: int | None = None
    lossy_traffic: bool = False  # its jobs send with ToS 0
    adapters: list[Adapter] = field(default_factory=list, repr=False)


@dataclass
class Fabric:
    design: Design
    hosts: list[Host] = field(default_factory=list)
    switches: list[Switch] = field(default_factory=list)

    def ports(self) -> list[Port]:
        return [port for host in self.hosts for adapter in host.adapters for port in adapter.ports] + [
            port for switch in self.switches for port in switch.ports]


def connect(one: Port, other: Port) -> None:
    one.peer, other.peer = other, one


def mac_text(mac: int, between: str = ":") -> str:
    return mac.to_bytes(6, "big").hex(between)


def address_text(address: int) -> str:
    return ".".join(map(str, address.to_bytes(4, "big")))


def priorities(mask: int) -> list[int]:
    return [priority for priority in range(8) if mask >> priority & 1]
