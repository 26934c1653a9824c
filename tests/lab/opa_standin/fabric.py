"""The fabric that the stand-in serves, read from a snapshot."""

import xml.etree.ElementTree as ElementTree
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element

from . import layouts
from .layouts import Values

MTU_CODES = {256: 1, 512: 2, 1024: 3, 2048: 4, 4096: 5, 8192: 6, 10240: 7}
TEXT_SIZES = {"NodeDesc": 64, "Name": 64, "IDString": 64}
ARBITRATION = ["VLArbitrationLow", "VLArbitrationHigh", "VLArbitrationPreemptElements", "VLArbitrationPreemptMatrix"]
FIRST_MLID = 0xf0000000


def number(text: str | None) -> int:
    text = (text or "0").strip()
    return int(text, 16 if text.startswith("0x") else 10)


def values_of(*elements: Element | None) -> Values:
    """The plain children of elements; text and GIDs become big numbers."""
    values = {}
    for child in (child for element in elements if element is not None for child in element):
        text = (child.text or "").strip()
        if child.tag in TEXT_SIZES:
            values[child.tag] = layouts.text(text)
        elif child.tag.startswith("IPAddr"):
            values[child.tag] = int(text, 16)
        elif child.tag in ("MGID", "GID"):
            high, low = text.split(":")
            values[child.tag] = int(high, 16) << 64 | int(low, 16)
        elif text[:1].isdigit() and text.isalnum() and (text.isdigit() or text.startswith("0x")):
            values[child.tag] = number(text)
    return values


def keyed(element: Element | None, key: str, count: int, fill: int) -> list[int]:
    cells = [fill] * count
    for cell in list(element) if element is not None else []:
        cells[number(cell.get(key))] = number(cell.text)
    return cells


def joined(cells: list[int], size: int) -> bytes:
    return b"".join(cell.to_bytes(size, "big") for cell in cells)


def blocks(data: bytes, size: int, fill: bytes = b"\0") -> Iterator[tuple[int, bytes]]:
    for at in range(0, len(data), size):
        yield at // size, data[at:at + size].ljust(size, fill)


@dataclass(eq=False)
class Port:
    node: "Node"
    num: int
    info: Values
    counters: Values
    tables: dict[str, bytes] = field(default_factory=dict)  # in wire form, by element name
    lane_maps: list[dict[int, bytes]] = field(default_factory=lambda: [{}, {}])  # SC to SC, by exit port
    down_log: bytes = bytes(128)
    cable: bytes = b""  # the module's lower page, and its upper pages from 00h on
    peer: "Port | None" = None

    @property
    def end(self) -> "Port":
        return self.node.ports[0] if self.node.is_switch else self

    @property
    def lid(self) -> int:
        return self.end.info.get("LID", 0)

    @property
    def gid(self) -> int:
        return self.end.info["SubnetPrefix"] << 64 | self.end.info["GUID"]

    @property
    def is_up(self) -> bool:
        return self.info.get("PortStates", 0) & 15 > 1

    def node_info(self) -> Values:
        return {**self.node.info, "LID": self.lid, "PortGUID": self.end.info["GUID"],
                "LocalPortNum": self.info.get("LocalPortNum", self.num)}


@dataclass(eq=False)
class Node:
    name: str
    info: Values
    switch_info: Values
    ports: dict[int, Port] = field(default_factory=dict)
    lft: bytes = b""
    pgft: bytes = b""
    groups: bytes = b""
    mft: dict[int, bytes] = field(default_factory=dict)  # by position
    io_unit: Values = field(default_factory=dict)
    controllers: dict[int, tuple[Values, list[Values]]] = field(default_factory=dict)  # by slot

    @property
    def is_switch(self) -> bool:
        return self.info["NodeType_Int"] == 2


def read_port_info(element: Element) -> Values:
    info = values_of(element, element.find("FlitControl"), element.find("FlitControl/Preemption"))
    info = {"PortPacketFormatsSupported": 2, "PortPacketFormatsEnabled": 2, **info}  # opareport's defaults
    if "PortStates" not in info:
        info["PortStates"] = info.get("PhysState_Int", 0) << 4 | info.get("PortState_Int", 0)
    info["MTUCap"] = MTU_CODES.get(info.get("MTUSupported", 0), 0)
    mtus = [MTU_CODES.get(size, 0) for size in keyed(element.find("MTUs"), "VL", 32, 0)]
    info["MTUs"] = sum(code << 4 * (31 - vl) for vl, code in enumerate(mtus))
    queues = zip(keyed(element.find("VLStalls"), "VL", 32, 0), keyed(element.find("HoQLifes"), "VL", 32, 0))
    info["XmitQ"] = int.from_bytes(bytes(stall << 5 | life for stall, life in queues), "big")
    return info


def read_port_tables(port: Port, element: Element) -> None:
    for table in element:
        tag = table.tag
        if not len(table):
            continue
        if tag == "SLtoSCMap":
            port.tables[tag] = bytes(keyed(table, "SL", 32, 31))
        elif tag in ("SCtoSLMap", "SCtoVLtMap", "SCtoVLntMap", "SCtoVLrMap"):
            port.tables[tag] = bytes(keyed(table, "SC", 32, 0))
        elif tag == ARBITRATION[3]:
            port.tables[tag] = joined(keyed(table, "VL", 32, 0), 4)
        elif tag in ARBITRATION:
            port.tables[tag] = b"".join(bytes((number(cell.get("VL")), number(cell.text))) for cell in table)
        elif tag == "PKeyTable":
            port.tables[tag] = joined([number(cell.text) for cell in table], 2)
        elif tag == "CableInfo":
            upper = joined(keyed(table, "Seg", 16, 0), 8)
            port.cable = upper[:1].ljust(128, b"\0") + upper
        elif tag == "BufferControlTable":
            limits = [0, number(table.findtext("TxOverallSharedLimit"))] + [0] * 64
            for limit in table.iter("VLLimit"):
                at = 2 + 2 * number(limit.get("VL"))
                limits[at:at + 2] = (number(limit.findtext(name)) for name in ("TxDedicatedLimit", "TxSharedLimit"))
            port.tables[tag] = joined(limits, 2)
        elif tag == "LinkDownReasonLog":
            at = 16 * number(table.get("idx"))
            port.down_log = port.down_log[:at] + layouts.DOWN_REASON.pack(values_of(table)) + port.down_log[at + 16:]
        elif tag == "SCtoSCMap":
            for row in table:
                lanes = bytes(keyed(row, "SC", 32, 15))
                for span in (row.get("ports") or row.get("port") or "").split(","):
                    ends = [int(end) for end in span.split("-")]
                    port.lane_maps[0].update(dict.fromkeys(range(ends[0], ends[-1] + 1), lanes))


def read_forwarding(node: Node, data: Element) -> None:
    sizes = values_of(data)
    node.lft = bytes(keyed(data.find("LinearFDB"), "LID", sizes.get("LinearFDBSize", 0), 255))
    node.pgft = bytes(keyed(data.find("PortGroupFDB"), "LID", sizes.get("PortGroupFDBSize", 0), 255))
    groups = keyed(data.find("PortGroupElements"), "PortGroupNumber", 256, 0)
    node.groups = joined(groups[:node.switch_info.get("PortGroupTop", 0)], 8)
    count = sizes.get("MulticastFDBSize", 0) & 0x3fff
    masks = {position: [0] * count for position in range(node.info["NumPorts"] // 64 + 1)}
    for cell in data.iterfind("MulticastFDB/Value"):
        masks[number(cell.get("pos"))][number(cell.get("LID")) & 0x3fff] = number(cell.text)
    node.mft = {position: joined(cells, 8) for position, cells in masks.items()}


def read_node(element: Element) -> Node:
    node = Node(element.findtext("NodeDesc", ""), values_of(element, element.find("CongestionInfo")),
                values_of(element.find("SwitchInfo")), io_unit=values_of(element.find("Iou")))
    for child in element.iterfind("PortInfo"):
        info = read_port_info(child)
        port = node.ports[info["PortNum"]] = Port(node, info["PortNum"], info, values_of(child.find("PortStatus")))
        read_port_tables(port, child)
    for data in element.iterfind("SwitchData"):
        read_forwarding(node, data)
    for controller in element.iterfind("Iou/Ioc"):
        profile = values_of(controller)
        services = [values_of(service) for service in controller.iterfind("Services/Service")]
        node.controllers[profile["IocSlot"]] = (profile, [{**s, "Name": s["Name"] >> 192} for s in services])
    return node


class Fabric:
    def __init__(self, path: str) -> None:
        self.nodes: dict[int, Node] = {}
        for _, root in ElementTree.iterparse(path):
            if root.tag == "Node":
                node = read_node(root)
                self.nodes[node.info["NodeGUID"]] = node
                root.clear()
        self.time = number(root.get("unixtime"))
        for link in root.iterfind("Links/Link"):
            one, other = (self.nodes[end["NodeGUID"]].ports[end["PortNum"]]
                          for end in (values_of(link.find("From")), values_of(link.find("To"))))
            one.peer, other.peer = other, one
        self.managers = [values_of(manager) for manager in root.iterfind("SMs/SM")]
        self.virtual_fabrics = [values_of(vf) for vf in root.iterfind("VirtualFabrics/VF")]
        self.members = [values_of(group, member) for group in root.iterfind("McMembers/MulticastGroup")
                        for member in group.iterfind("PortGID")]
        self.quarantined: list[Values] = []
        self.device_groups: list[Values] = []
        self.ends = sorted((port for port in self.ports() if port.end is port and port.is_up), key=lambda p: p.lid)
        self.by_lid = {port.lid + offset: port for port in self.ends for offset in range(1 << port.info.get("LMC", 0))}
        self.by_guid = {port.info["GUID"]: port for port in self.ends}
        self.master = self.by_lid[next(sm["LID"] for sm in self.managers if sm["State_Int"] == 3)]

    def ports(self) -> Iterator[Port]:
        return (port for node in self.nodes.values() for port in node.ports.values())

    def find(self, name: str, num: int) -> Port:
        return next(node for node in self.nodes.values() if node.name == name).ports[num]

    def port_at(self, lid: int, num: int) -> Port | None:
        """The port that a query to this LID means by `num`."""
        end = self.by_lid.get(lid)
        if end is None or not end.node.is_switch:
            return end if end and num in (0, end.num) else None
        return end.node.ports.get(num)

    def walk(self, start: Port, lid: int) -> list[tuple[Port | None, Port | None]]:
        """The entry and exit of each node on the route; empty if the route is broken."""
        goal = self.by_lid.get(lid)
        if start is goal:
            return [(start, None)] if start.node.is_switch else [(None, start), (start, None)]
        hops: list[tuple[Port | None, Port | None]] = [] if start.node.is_switch else [(None, start)]
        entry = start if start.node.is_switch else start.peer
        while entry and entry.node.is_switch and len(hops) < 64:
            leave = entry.node.ports.get(entry.node.lft[lid]) if lid < len(entry.node.lft) else None
            hops.append((entry, leave))
            if leave is goal:
                return hops
            entry = leave.peer if leave else None
        return hops + [(entry, None)] if entry is goal else []
