"""Each node's subnet management agent and device management agent. Both only answer Get."""

from . import layouts
from .counters import Answer
from .fabric import ARBITRATION, Port

REFUSED: Answer = (layouts.BAD_FIELD, b"")
MOST_BYTES = 2016
PORT_TABLES = {0x83: "SCtoVLrMap", 0x84: "SCtoVLtMap", 0x85: "SCtoVLntMap", 0x8a: "BufferControlTable"}


def port_of(end: Port, num: int) -> Port | None:
    """A switch also has the ports that the snapshot leaves out: they are polling."""
    node = end.node
    if not node.is_switch:
        return node.ports.get(num or end.num)
    if num not in node.ports and num <= node.info["NumPorts"]:
        info = {"PortStates": 0x21, "PortType_Int": 4, "LocalPortNum": 1, "MTUCap": 7, "VLsSupported_Int": 8,
                "LinkWidthSupported_Int": 15, "LinkWidthEnabled_Int": 8, "LinkSpeedSupported_Int": 2,
                "LinkSpeedEnabled_Int": 2, "VLArbHighCap": 16, "VLArbLowCap": 16,
                "PortPacketFormatsSupported": 2, "PortPacketFormatsEnabled": 2}
        node.ports[num] = Port(node, num, info, {})
    return node.ports.get(num)


def window(data: bytes, first: int, count: int, fill: bytes) -> bytes:
    return data[64 * first:64 * (first + count)].ljust(64 * count, fill)


def of_port(port: Port, attribute: int, modifier: int) -> bytes:
    if attribute == 0x15:
        return layouts.PORT_INFO.pack(port.info).ljust(248, b"\0")
    if attribute == 0x18:
        return port.tables.get(ARBITRATION[modifier >> 16 & 3], b"").ljust(256, b"\0")
    return port.tables.get(PORT_TABLES[attribute], b"").ljust(136 if attribute == 0x8a else 32, b"\0")


def of_switch(end: Port, attribute: int, modifier: int) -> Answer:
    node, count = end.node, modifier >> 24
    if attribute == 0x12:
        return 0, layouts.SWITCH_INFO.pack(node.switch_info)
    if attribute in (0x19, 0x88):
        return 0, window(node.lft if attribute == 0x19 else node.pgft, modifier & 0x3ffff, count, b"\xff")
    if attribute == 0x1b:
        return 0, window(node.mft.get(modifier >> 22 & 3, b""), modifier & 0xfffff, count, b"\0")
    if attribute == 0x89:
        return 0, window(node.groups, modifier & 0x1f, count, b"\0")
    if attribute == 0x81:
        entry = port_of(end, modifier >> 8 & 255)
        first = modifier & 255
        if not entry or first + count > node.info["NumPorts"] + 1:
            return REFUSED
        rows = entry.lane_maps[modifier >> 18 & 1]
        return 0, b"".join(rows.get(leave, b"\x0f" * 32) for leave in range(first, first + count))
    return layouts.BAD_ATTRIBUTE, b""


def subnet_attribute(end: Port, attribute: int, modifier: int) -> Answer:
    count = modifier >> 24
    if attribute == 0x10:
        return 0, end.node.info["NodeDesc"].to_bytes(64, "big")
    if attribute == 0x11:
        return 0, layouts.NODE_INFO.pack(end.node_info())
    if attribute == 0x8b:
        return 0, layouts.CONGESTION_INFO.pack(end.node.info)
    if attribute in (0x17, 0x82):
        return 0, end.tables.get("SLtoSCMap" if attribute == 0x17 else "SCtoSLMap", bytes(32))
    if attribute == 0x32:
        port, address, length = port_of(end, modifier & 255), modifier >> 19 & 0xfff, (modifier >> 13 & 63) + 1
        if not port or address % 128 + length > 128:
            return REFUSED
        return 0, port.cable[address:address + length].ljust(64, b"\0")
    if attribute == 0x16:
        port = port_of(end, modifier >> 16 & 255)
        return (0, window(port.tables.get("PKeyTable", b""), modifier & 0x7ff, count, b"\0")) if port else REFUSED
    if attribute in (0x15, 0x18, *PORT_TABLES):
        ports = [port_of(end, (modifier & 255) + i) for i in range(count)]
        if not ports or not all(ports):
            return REFUSED
        return 0, b"".join(of_port(port, attribute, modifier) for port in ports if port)
    return of_switch(end, attribute, modifier) if end.node.is_switch else (layouts.BAD_ATTRIBUTE, b"")


def subnet_agent(end: Port, attribute: int, modifier: int) -> Answer:
    status, data = subnet_attribute(end, attribute, modifier)
    return (status, data) if len(data) <= MOST_BYTES and (data or status) else REFUSED


def device_agent(end: Port, attribute: int, modifier: int) -> Answer:
    node = end.node
    if attribute == 0x10 and node.io_unit:
        slots = sum(1 << 4 * (256 - slot) for slot in node.controllers)
        return 0, layouts.IO_UNIT_INFO.pack(node.io_unit, Slots=slots)
    if attribute == 0x11 and modifier in node.controllers:
        return 0, layouts.IO_CONTROLLER.pack(node.controllers[modifier][0])
    if attribute == 0x12 and modifier >> 16 in node.controllers:
        services = node.controllers[modifier >> 16][1][modifier & 255:(modifier >> 8 & 255) + 1]
        return 0, b"".join(map(layouts.IO_SERVICE.pack, services))
    return layouts.BAD_ATTRIBUTE, b""
