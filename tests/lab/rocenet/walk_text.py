"""A switch as `snmpbulkwalk -On` prints it, with no MIB files at hand."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from .build import UPTIME
from .fabric import PERIOD, SYSTEMS, Port, Switch, address_text, mac_text

LLDP, MIB2, VENDORS = ".1.0.8802.1.1.2.1", ".1.3.6.1.2.1", ".1.3.6.1.4.1"
MANAGEMENT_INDEX = 999_001
Counts = dict[str, int]


def string(text: str) -> str:
    return f'STRING: "{text}"' if text else '""'


def octets(value: bytes) -> str:
    """net-snmp prints bytes as text if they happen to be printable."""
    if all(32 <= byte < 127 for byte in value):
        return string(value.decode().replace("\\", "\\\\").replace('"', '\\"'))
    return f"Hex-STRING: {value.hex(' ').upper()} "


def mac(value: int) -> str:
    return f"Hex-STRING: {mac_text(value, ' ').upper()} "


def port_id(port: Port) -> tuple[int, str]:
    """Its subtype and value in LLDP."""
    if not isinstance(port.device, Switch):
        return 3, mac(port.mac)
    return (7, string(f"etp{port.number}")) if port.device.system == "sonic" else (5, string(port.name))


def neighbour_columns(peer: Port) -> dict[int, str]:
    device = peer.device
    if isinstance(device, Switch):
        chassis, name, description, capabilities = device.mac, device.name, SYSTEMS[device.system].description, b"\x28"
    else:
        chassis, name, capabilities = device.host.adapters[0].ports[0].mac, device.host.name, b"\x01"
        description = "Ubuntu 24.04.1 LTS Linux 6.8.0-45-generic x86_64"
    subtype, value = port_id(peer)
    return {4: "INTEGER: 4", 5: mac(chassis), 6: f"INTEGER: {subtype}", 7: value, 8: string(peer.name), 9: string(name),
            10: string(description), 11: octets(b"\x39"), 12: octets(capabilities)}


def lldp_lines(switch: Switch) -> Iterator[str]:
    yield f"{LLDP}.3.1.0 = INTEGER: 4"
    yield f"{LLDP}.3.2.0 = {mac(switch.mac)}"
    yield f"{LLDP}.3.3.0 = {string(switch.name)}"
    yield from (f"{LLDP}.3.7.1.2.{port.number} = INTEGER: 5" for port in switch.ports)
    yield from (f"{LLDP}.3.7.1.3.{port.number} = {string(port.name)}" for port in switch.ports)
    yield from (f"{LLDP}.3.7.1.4.{port.number} = {string(port.name)}" for port in switch.ports)
    heard = [(port.number, peer) for port in switch.ports if (peer := port.heard)]
    rows = [(number, neighbour_columns(peer)) for number, peer in heard]
    for column in range(4, 13):
        yield from (f"{LLDP}.4.1.1.{column}.0.{number}.1 = {row[column]}" for number, row in rows)
    # Only lldpd is known to show the TLVs that it does not decode.
    for number, peer in heard if switch.system == "cumulus" else []:
        if isinstance(peer.device, Switch) and SYSTEMS[peer.device.system].announces_pfc:
            yield f"{LLDP}.4.4.1.4.0.{number}.1.0.128.194.11.1 = {octets(bytes([8, peer.pfc]))}"


def total(counts: Counts, vector: str) -> int:
    return sum(counts.get(f"{vector}_{priority}", 0) for priority in range(8))


def standard_lines(switch: Switch, readings: list[Counts]) -> Iterator[str]:
    ports = switch.ports

    def settings(oid: str, value: Callable[[Port], str], management: str = "") -> list[str]:
        lines = [f"{MIB2}.{oid}.{port.number} = {value(port)}" for port in ports]
        return lines + [f"{MIB2}.{oid}.{MANAGEMENT_INDEX} = {management}"] * bool(management)

    def counters(oid: str, bits: int, value: Callable[[Counts], int]) -> list[str]:
        return [f"{MIB2}.{oid}.{port.number} = Counter{bits}: {value(counts) % 2**bits}" for port, counts in zip(ports, readings)]

    yield from settings("2.2.1.2", lambda port: string(port.name), string("mgmt0"))
    yield from settings("2.2.1.3", lambda _: "INTEGER: 6", "INTEGER: 6")
    yield from settings("2.2.1.4", lambda port: f"INTEGER: {port.mtu}", "INTEGER: 1500")
    yield from settings("2.2.1.5", lambda _: "Gauge32: 4294967295", "Gauge32: 1000000000")
    yield from settings("2.2.1.6", lambda port: mac(port.mac), mac(switch.mac))
    yield from settings("2.2.1.7", lambda _: "INTEGER: 1", "INTEGER: 1")
    yield from settings("2.2.1.8", lambda port: f"INTEGER: {1 if port.peer else 2}", "INTEGER: 1")
    yield from counters("2.2.1.13", 32, lambda counts: counts.get("rcv_discards", 0) + total(counts, "rcv_drops"))
    yield from counters("2.2.1.14", 32, lambda counts: counts.get("crc_errors", 0) + counts.get("rcv_too_long", 0))
    yield from counters("2.2.1.19", 32, lambda counts: total(counts, "xmit_drops"))
    yield from counters("2.2.1.20", 32, lambda _: 0)
    routed = [port for port in ports if port.address]
    yield from (f"{MIB2}.4.20.1.2.{address_text(port.address)} = INTEGER: {port.number}" for port in routed)
    yield from (f"{MIB2}.4.20.1.3.{address_text(port.address)} = IpAddress: 255.255.255.254" for port in routed)
    yield from counters("10.7.2.1.3", 32, lambda counts: counts.get("crc_errors", 0))
    yield from counters("10.7.2.1.13", 32, lambda counts: counts.get("rcv_too_long", 0))
    yield from settings("10.7.10.1.2", lambda port: f"INTEGER: {4 if port.pause else 1}")
    yield from counters("10.7.10.1.3", 32, lambda counts: counts.get("rcv_pauses", 0))
    yield from counters("10.7.10.1.4", 32, lambda counts: counts.get("xmit_pauses", 0))
    yield from (f"{MIB2}.15.3.1.2.{address_text(port.address ^ 1)} = INTEGER: {6 if port.peer and port.bgp_up else 3}" for port in routed)
    yield from (f"{MIB2}.15.3.1.5.{address_text(port.address ^ 1)} = IpAddress: {address_text(port.address)}" for port in routed)
    yield from settings("31.1.1.1.1", lambda port: string(port.name), string("mgmt0"))
    yield from counters("31.1.1.1.6", 64, lambda counts: counts.get("rcv_bytes", 0))
    yield from counters("31.1.1.1.10", 64, lambda counts: counts.get("xmit_bytes", 0))
    yield from settings("31.1.1.1.15", lambda port: f"Gauge32: {1000 * port.gbps}", "Gauge32: 1000")
    yield from settings("31.1.1.1.18", lambda _: string(""), string(""))


# For each system, its columns that are indexed by port and priority: the OID, the counter, and its units in one of the column's.
BY_PRIORITY = {
    "nexus": [("9.9.813.1.2.1.2", "xmit_pfc", 1), ("9.9.813.1.2.1.3", "rcv_pfc", 1), ("9.9.813.1.3.1.3", "watchdog_fired", 1),
              ("9.9.813.1.4.1.2", "rcv_pfc_us", 1), ("9.9.813.1.4.1.3", "xmit_pfc_us", 1)],
    "arista": [("30065.3.11.1.1.1.3", "xmit_pfc", 1), ("30065.3.11.1.1.1.4", "rcv_pfc", 1)],
    "onyx": [("33049.15.1.2.1.3", "rcv_pfc", 1), ("33049.15.1.2.1.4", "rcv_pfc_us", 1000), ("33049.15.1.2.1.5", "xmit_pfc", 1),
             ("33049.15.1.2.1.6", "xmit_pfc_us", 1000), ("33049.15.1.3.1.6", "rcv_drops", 1), ("33049.15.1.4.1.8", "xmit_drops", 1)],
}
# Cumulus has a column for each priority.
BY_COLUMN = {
    "cumulus": [(f"40310.2.2.3.1.{first + 2 * p}", f"{key}_{p}") for p in range(8) for first, key in ((4, "rcv_pfc"), (5, "xmit_pfc"))]
    + [(f"40310.2.2.4.1.{3 + 3 * p}", f"xmit_drops_{p}") for p in range(8)],
}


def vendor_lines(switch: Switch, readings: list[Counts]) -> Iterable[str]:
    rows = list(enumerate(readings, 1))
    for oid, vector, units in BY_PRIORITY.get(switch.system, []):
        keys = [(p, f"{vector}_{p}") for p in range(8)]
        yield from [f"{VENDORS}.{oid}.{number}.{p} = Counter64: {counts.get(key, 0) // units}"
                    for number, counts in rows for p, key in keys]
    for oid, key in BY_COLUMN.get(switch.system, []):
        yield from [f"{VENDORS}.{oid}.{number} = Counter64: {counts.get(key, 0)}" for number, counts in rows]


def walk_text(switch: Switch, is_last: bool) -> str:
    seconds = UPTIME + PERIOD * is_last
    readings = [port.counts(is_last) for port in switch.ports]
    system = [f"{MIB2}.1.1.0 = {string(SYSTEMS[switch.system].description)}",
              f"{MIB2}.1.3.0 = Timeticks: ({100 * seconds}) {seconds // 86400} days, 0:{seconds % 3600 // 60:02}:00.00",
              f"{MIB2}.1.5.0 = {string(switch.name)}"]
    return "\n".join([*lldp_lines(switch), *system, *standard_lines(switch, readings), *vendor_lines(switch, readings), ""])
