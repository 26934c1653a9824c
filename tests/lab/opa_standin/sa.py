"""The subnet administrator: tables of records, whole or by LID."""

import struct
from collections.abc import Callable, Iterator

from . import layouts
from .fabric import ARBITRATION, MTU_CODES, Fabric, Port, blocks

Records = Iterator[bytes]
PATH, TRACE, SERVICE, MEMBER = 0x35, 0x39, 0x31, 0x38
INFINIBAND_LAYOUT = (PATH, SERVICE, MEMBER)


def ports_of(end: Port) -> list[Port]:
    """The SA knows nothing of ports that are down."""
    return [port for port in end.node.ports.values() if port.is_up] if end.node.is_switch else [end]


def port_key(port: Port) -> bytes:
    return struct.pack(">IB3x", port.lid, port.num)


def port_table(name: str) -> Callable[[Port], Records]:
    return lambda end: (port_key(port) + port.tables[name] for port in ports_of(end) if name in port.tables)


def end_table(name: str) -> Callable[[Port], Records]:
    return lambda end: iter([struct.pack(">I4x", end.lid) + end.tables[name]] if name in end.tables else [])


def numbered(end: Port, data: bytes, fill: bytes = b"\xff", position: int = 0) -> Records:
    return (struct.pack(">II", end.lid, position << 30 | index) + block for index, block in blocks(data, 64, fill))


def cables(end: Port) -> Records:
    for port in ports_of(end):
        for address in (128, 192) if port.cable else ():
            yield layouts.CABLE_RECORD.pack(LID=port.lid, Port=port.num, Length=63, Address=address,
                                            PortType=port.info["PortType_Int"],
                                            Data=int.from_bytes(port.cable[address:address + 64], "big"))


def lane_maps(end: Port) -> Records:
    return (struct.pack(">IBBBx", end.lid, port.num, leave, second << 7) + lanes
            for port in ports_of(end) for second, rows in enumerate(port.lane_maps) for leave, lanes in rows.items())


BY_LID: dict[int, Callable[[Port], Records]] = {
    0x11: lambda end: iter([layouts.NODE_RECORD.pack(end.node_info())]),
    0x12: lambda end: (port_key(port) + layouts.PORT_INFO.pack(port.info) + port.down_log for port in ports_of(end)),
    0x13: lane_maps,
    0x14: lambda end: iter([struct.pack(">I4x", end.lid) + layouts.SWITCH_INFO.pack(end.node.switch_info)]
                           if end.node.is_switch else []),
    0x15: lambda end: numbered(end, end.node.lft),
    0x17: lambda end: (record for position, masks in end.node.mft.items()
                       for record in numbered(end, masks, b"\0", position)),
    0x20: lambda end: (layouts.LINK_RECORD.pack(FromLID=port.lid, FromPort=port.num, ToPort=port.peer.num,
                                                ToLID=port.peer.lid) for port in ports_of(end) if port.peer),
    0x33: lambda end: (struct.pack(">IHBx", end.lid, index, port.num) + block for port in ports_of(end)
                       for index, block in blocks(port.tables.get("PKeyTable", b""), 64)),
    0x36: lambda end: (struct.pack(">IBB2x", end.lid, port.num, index) + port.tables.get(name, b"").ljust(256, b"\0")
                       for port in ports_of(end) if ARBITRATION[0] in port.tables
                       for index, name in enumerate(ARBITRATION)),
    0x80: end_table("SLtoSCMap"),
    0x81: end_table("SCtoSLMap"),
    0x82: port_table("SCtoVLntMap"),
    0x83: port_table("SCtoVLtMap"),
    0x84: port_table("SCtoVLrMap"),
    0x85: lambda end: numbered(end, end.node.pgft),
    0x88: cables,
    0x8b: lambda end: (struct.pack(">IH2x", end.lid, index) + block for index, block in blocks(end.node.groups, 64)),
    0x8c: port_table("BufferControlTable"),
    0x91: lambda end: iter([struct.pack(">I4x", end.lid) + layouts.CONGESTION_INFO.pack(end.node.info)]),
}
# Where a record holds the port that bit 1 of the component mask selects.
HAS_PORT = (0x12, 0x13, 0x36, 0x82, 0x83, 0x84, 0x88, 0x8c)


class Administrator:
    def __init__(self, fabric: Fabric, has_pa: bool, is_full_member: bool) -> None:
        self.fabric = fabric
        self.has_pa = has_pa
        self.is_full_member = is_full_member
        self.made: dict[tuple[int, int], list[bytes]] = {}

    def records(self, attribute: int, mask: int, wanted: bytes) -> list[bytes] | None:
        """None if the attribute is unknown."""
        if attribute in BY_LID:
            lid = int.from_bytes(wanted[:4], "big") if mask & 1 else 0
            if (attribute, lid) not in self.made:
                ends = self.fabric.ends if not mask & 1 else filter(None, [self.fabric.by_lid.get(lid)])
                self.made[attribute, lid] = [record for end in ends for record in BY_LID[attribute](end)]
            records = self.made[attribute, lid]
            return [r for r in records if r[4] == wanted[4]] if mask & 2 and attribute in HAS_PORT else records
        if attribute in (PATH, TRACE):
            return (self.paths if attribute == PATH else self.trace)(mask, layouts.PATH_RECORD.unpack(wanted))
        if attribute == MEMBER:
            if mask & 1:
                return [record for record in self.members() if record[:16] == wanted[:16]]
            # Without an MGID the SA gives one record for each group, and opareport relies on that.
            return list({record[:16]: record for record in self.members()}.values())
        return self.list_of(attribute)

    def list_of(self, attribute: int) -> list[bytes] | None:
        fabric = self.fabric
        if attribute == 0x01:
            return [layouts.CLASS_PORT_INFO.pack(BaseVersion=0x80, ClassVersion=0x80, CapMask=0xa604,
                                                 CapMask2=0x30000ca, RespTimeValue=18)]
        if attribute == 0x18:
            return [layouts.SM_RECORD.pack(manager) for manager in fabric.managers]
        if attribute == SERVICE:
            return [layouts.SERVICE_RECORD.pack(
                ServiceID=layouts.PM_SERVICE_ID, GID=fabric.master.gid, P_Key=0xffff, Lease=0xffffffff, Version=1,
                State=1, Name=layouts.text("Primary Intel OmniPath Performance Manager"))] * self.has_pa
        if attribute == 0x89:
            return [layouts.VF_RECORD.pack(vf, HasRespSL="RespSL" in vf, HasMulticastSL="MulticastSL" in vf)
                    for vf in fabric.virtual_fabrics]
        if attribute == 0x90:
            return [layouts.QUARANTINE_RECORD.pack(node) for node in fabric.quarantined]
        if attribute == 0x9b:
            return [layouts.GROUP_MEMBER_RECORD.pack(member) for member in fabric.device_groups]
        return None

    def members(self) -> list[bytes]:
        return [layouts.MEMBER_RECORD.pack(member, MLID=0xc000 | member["MLID"] & 0x3fff, Scope=2, MtuSelector=2,
                                           MtuCode=MTU_CODES[member["Mtu"]], RateSelector=2, LifeSelector=2)
                for member in self.fabric.members]

    def ends_of(self, mask: int, path: layouts.Values) -> tuple[Port | None, Port | None]:
        by_lid, by_guid = self.fabric.by_lid, self.fabric.by_guid
        return (by_lid.get(path["SLID"]) if mask & 0x20 else by_guid.get(path["SGID"] & 2**64 - 1),
                by_lid.get(path["DLID"]) if mask & 0x10 else by_guid.get(path["DGID"] & 2**64 - 1))

    def paths(self, mask: int, path: layouts.Values) -> list[bytes]:
        source, goal = self.ends_of(mask, path)
        if not source or not goal:
            return []
        lids = [path["DLID"]] if mask & 0x10 else range(goal.lid, goal.lid + (1 << goal.info.get("LMC", 0)))
        key = path["P_Key"] if mask & 0x2000 else 0x8001
        key |= 0x8000 * self.is_full_member
        records = [layouts.PATH_RECORD.pack(
            ServiceID=path["ServiceID"], DGID=goal.gid, SGID=source.gid, DLID=lid, SLID=source.lid, Reversible=1,
            P_Key=key, SL=source.info.get("SMSL", 0) if key & 0x7fff == 0x7fff else 0, MtuSelector=2, Mtu=4,
            RateSelector=2, Rate=16, LifeSelector=2, Life=14) for lid in lids]
        return records[:path["NumbPath"]] if mask & 0x1000 and path["NumbPath"] else records

    def trace(self, mask: int, path: layouts.Values) -> list[bytes]:
        source, goal = self.ends_of(mask, path)
        if not source or not goal:
            return []
        records = []
        hidden = 0x5555555555555555  # IBA 15.2.5.19 has the identifiers encrypted so
        for entry, leave in self.fabric.walk(source, path["DLID"] if mask & 0x10 else goal.lid):
            port = entry or leave
            assert port
            records.append(layouts.TRACE_RECORD.pack(
                NodeType=port.node.info["NodeType_Int"], EntryPort=entry.num if entry else 0,
                ExitPort=leave.num if leave else 0, NodeID=port.node.info["NodeGUID"] ^ hidden,
                ChassisID=port.node.info["SystemImageGUID"] ^ hidden,
                EntryPortID=(entry.end.info["GUID"] if entry else 0) ^ hidden,
                ExitPortID=(leave.end.info["GUID"] if leave else 0) ^ hidden))
        return records
