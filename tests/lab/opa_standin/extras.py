"""What a live fabric has and a snapshot cannot hold."""

import random
import struct

from . import layouts
from .fabric import Fabric, Port

QUARANTINE_REASONS = [1, 2, 4, 8, 16, 32, 64, 128, 256, 2 | 4 | 8, 1 | 64, 16 | 32, 127, 0]
# Fields that no report reasons about, so that any value is sound.
FREE_FIELDS = """VLFlowControlDisabledMask VLArbHighLimit VLPreemptingLimit CollectiveMask MulticastMask Protect_Int
    P_KeyEnforcementInbound_Int P_KeyEnforcementOutbound_Int PKey_8B PKey_10B ViolationsM_Key ViolationsP_Key
    ViolationsQ_Key SMTrapQP SAQP SubnetClientReregister_Int SubnetMulticastPKeyTrapSuppressionEnabled_Int
    SubnetTimeout_Int PortMode Interleave MinInitial MinTail LargePktLimit SmallPktLimit MaxSmallPktLimit
    PreemptionLimit MaxLID PortErrorAction PassThroughControlEgressPort PassThroughControlDRControl_Int Lease BufferUnits
    XmitQ IPAddrIPV6 IPAddrIPV4 OverallBufferSpace ReplayDepthBufferH ReplayDepthWireH DiagCode ReplayDepthBuffer
    ReplayDepthWire RespTimeout_Int BundleNextPort BundleLane""".split()


def quarantine(fabric: Fabric) -> None:
    """A node for each reason, and for some reasons together."""
    switch = next(end for end in fabric.ends if end.node.is_switch)
    for i, reasons in enumerate(QUARANTINE_REASONS):
        guid = 0x0011750109000000 + 16 * i
        fabric.quarantined.append({
            **fabric.master.node_info(), "NodeGUID": guid, "PortGUID": guid + 1, "SystemImageGUID": guid + 2,
            "NodeDesc": layouts.text(f"stray{i} <hfi1_0>"), "Reasons": reasons, "TrustedLID": switch.lid,
            "TrustedPort": 30 + i, "TrustedGUID": switch.node.info["NodeGUID"], "TrustedNeighborGUID": guid + (i == 0),
            "ExpectedDesc": layouts.text(f"planned{i} hfi1_0"), "ExpectedGUID": guid + 4, "ExpectedPortGUID": guid + 5})


def device_groups(fabric: Fabric) -> None:
    for group, ends in (("All", fabric.ends), ("Storage & I/O", fabric.ends[-2:])):
        fabric.device_groups += [{"LID": end.lid, "Port": end.num, "Group": layouts.text(group),
                                  "GUID": end.info["GUID"], "NodeDesc": end.node.info["NodeDesc"]} for end in ends]


def io_units(fabric: Fabric) -> None:
    """Nobody asks for an I/O unit unless its port has IsDeviceManagementSupported."""
    for end in fabric.ends:
        end.info["CapabilityMask"] |= bool(end.node.io_unit) << 19


def double_density(port: Port, serial: bytes, kind: int) -> bytes:
    page = bytearray(256)
    page[0] = page[128] = 0x18
    page[1] = 0x30
    struct.pack_into(">HH", page, 14, 38 * 256 + 64 * port.num, 32900)
    page[129:190] = b"Dense Optics    \x00\x11\x22DD-400-X        B2" + serial + b"210304A7"
    page[201:204] = 40, (0x45, 0x19, 0x83, 0xc1)[kind % 4], 0x23
    page[212] = (0x00, 0x0a)[kind % 2]
    return bytes(page)


def cable_readings(fabric: Fabric) -> None:
    """Lower pages for all modules. Of every five links one becomes QSFP-DD, and one gets a separable connector."""
    for port in fabric.ports():
        if not port.cable:
            continue
        kind = sum(port.cable[196:212])
        page = bytearray(port.cable)
        struct.pack_into(">H2xH", page, 22, 30 * 256 + 37 * port.num, 32500 + port.lid)
        struct.pack_into(">4H8x4H", page, 34, *(7000 + 311 * lane + port.num for lane in range(8)))
        if kind % 5 == 1:
            page[130], page[147] = 0x0c, 0x00
        port.cable = double_density(port, port.cable[196:212], kind // 5) if kind % 5 == 0 else bytes(page)


def cmis_light(fabric: Fabric) -> None:
    """Each module becomes an optical QSFP-DD. As in Linux's hfi1 driver, an adapter's pages end with 03h."""
    for port in fabric.ports():
        if not port.cable:
            continue
        memory = bytearray(double_density(port, port.cable[196:212], 0).ljust(128 * 0x13, b"\0"))
        memory[128 * 0x01 + 160] = 0b01111  # all three monitors, and bias in steps of 4 uA
        struct.pack_into(">hh4xHH", memory, 128 * 0x02 + 128, 75 * 256, -5 * 256, 36300, 29700)
        struct.pack_into(">HH12xHH", memory, 128 * 0x02 + 176, 30000, 2000, 40000, 1000)
        for lane in range(8):
            for first, value in ((154, 10000 * 10 ** (0.1 + lane / 100)), (170, 250 * (8 + lane)), (186, 10000 * 10 ** (-lane / 100))):
                struct.pack_into(">H", memory, 128 * 0x11 + first + 2 * lane, round(value))
        port.cable = bytes(memory if port.node.is_switch else memory[:128 * 5])


def second_lane_maps(fabric: Fabric) -> None:
    for port in fabric.ports():
        port.lane_maps[1] = {leave: lanes[1:] + lanes[:1] for leave, lanes in port.lane_maps[0].items() if leave % 2}


def noise(fabric: Fabric) -> None:
    """Values that differ from field to field, so that none can be taken for its neighbour."""
    dice = random.Random(1)
    widths = dict(layouts.PORT_INFO.fields)
    for port in fabric.ports():
        port.info.update((name, dice.getrandbits(widths[name])) for name in FREE_FIELDS)
        if port.node.is_switch:
            port.info["LocalPortNum"] = 1 + port.lid % 4  # where the manager's packets come in
        port.counters.update((name, dice.randrange(250)) for name in layouts.COUNTERS[6:])
    for node in fabric.nodes.values():
        node.info.update(IBACongestionInfo=1, CongestionLogLength=dice.randrange(96))
        node.switch_info.update(IPAddrIPV6=dice.getrandbits(128), IPAddrIPV4=dice.getrandbits(32),
                                CollectiveMask=dice.randrange(8), PortStateChange=dice.randrange(2))
    for i, vf in enumerate(fabric.virtual_fabrics):
        vf.update(PreemptionRank=3 + i, Priority=i & 1, RoutingSLs=1, **({"RespSL": 0, "MulticastSL": 2} if i == 1 else {}))


EXTRAS = {"quarantine": quarantine, "device-groups": device_groups, "cable-readings": cable_readings, "cmis-light": cmis_light,
          "io-units": io_units, "second-sc-map": second_lane_maps, "noise": noise}
