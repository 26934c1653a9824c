"""The vendor's headers and opareport vouch for what the Omni-Path stand-in and mksnapshot encode.

What the headers lack (PortStatus, I/O units, the tables), opareport reads in test_opa_oracle.py.
"""

import re
import sys

import pytest
from c_headers import Types, constants
from opa_support import THRESHOLDS, needs_oracle
from support import LAB, OPAREPORT, PEERS, mksnapshot, run

sys.path.append(str(LAB))
from opa_standin import counters, layouts  # noqa: E402

HEADERS = PEERS / "usr/include/opamgt"
FLAGS = ["-isystem", HEADERS, "-DIB_STACK_OPENIB"]
INCLUDES = "".join(f"#include <iba/{name}.h>\n" for name in ("stl_pa_types", "stl_sa_types", "stl_sm_types", "ib_sa_records"))
# For a big-endian machine the headers declare their bit fields in the order of the wire.
BIG_ENDIAN = "#include <endian.h>\n#undef __BYTE_ORDER\n#define __BYTE_ORDER __BIG_ENDIAN\n"

# Each layout's type, and the vendor's name of each field that has another.
STRUCTS = {
    "NODE_INFO": "STL_NODE_INFO",
    "NODE_RECORD": "STL_NODE_RECORD",
    "PORT_INFO": """STL_PORT_INFO VLFlowControlDisabledMask=FlowControlMask VLsSupported_Int=Cap VLArbHighLimit=HighLimit
        VLArbHighCap=ArbitrationHighCap VLArbLowCap=ArbitrationLowCap Protect_Int=M_KeyProtectBits SMSL=MasterSMSL
        InitReason_Int=LinkInitReason P_KeyEnforcementInbound_Int=PartitionEnforcementInbound VLsActive_Int=OperationalVL
        P_KeyEnforcementOutbound_Int=PartitionEnforcementOutbound SMTrapQP=SM_TrapQP.s.QueuePair SAQP=SA_QP.s.QueuePair
        Lease=M_KeyLeasePeriod SMLID=MasterSMLID MTUs=NeighborMTU ReplayDepthBufferH=BufferDepthH
        ReplayDepthWireH=WireDepthH ReplayDepthBuffer=BufferDepth ReplayDepthWire=WireDepth RespTimeout_Int=Resp.TimeValue""",
    "DOWN_REASON": "STL_LINKDOWN_REASON",
    "SWITCH_INFO": "STL_SWITCH_INFO",
    "CONGESTION_INFO": "STL_CONGESTION_INFO IBACongestionInfo=CongestionInfo",
    "SM_RECORD": "STL_SMINFO_RECORD State_Int=SMStateCurrent",
    "LINK_RECORD": "STL_LINK_RECORD",
    "CABLE_RECORD": "STL_CABLE_INFO_RECORD",
    "VF_RECORD": """STL_VFINFO_RECORD Index=vfIndex Name=vfName MGIDHigh=SubnetPrefix MGIDLow=InterfaceID SL=slBase
        PacketLifeSpecified=pktLifeSpecified PacketLifeTimeInc=pktLifeTimeInc HasRespSL=slResponseSpecified
        RespSL=slResponse HasMulticastSL=slMulticastSpecified MulticastSL=slMulticast""",
    "QUARANTINE_RECORD": """STL_QUARANTINED_NODE_RECORD TrustedPort=trustedPortNum TrustedGUID=trustedNodeGUID
        TrustedNeighborGUID=trustedNeighborNodeGUID Reasons=quarantineReasons ExpectedDesc=expectedNodeInfo.nodeDesc
        ExpectedGUID=expectedNodeInfo.nodeGUID ExpectedPortGUID=expectedNodeInfo.portGUID""",
    "GROUP_MEMBER_RECORD": "STL_DEVICE_GROUP_MEMBER_RECORD Group=DeviceGroupName NodeDesc=NodeDescription",
    "TRACE_RECORD": "STL_TRACE_RECORD",
    "SERVICE_RECORD": """IB_SERVICE_RECORD GID=ServiceGID P_Key=ServiceP_Key Lease=ServiceLease Key=ServiceKey
        Name=ServiceName Version= State=""",  # two of the service's own data bytes
    "PATH_RECORD": "IB_PATH_RECORD LifeSelector=PktLifeTimeSelector Life=PktLifeTime",
    "MEMBER_RECORD": "IB_MCMEMBER_RECORD GID=PortGID MtuCode=Mtu LifeSelector=PktLifeTimeSelector Membership_Int=",  # four flags
    "CLASS_PORT_INFO": "STL_CLASS_PORT_INFO",
    "IMAGE_ID": "STL_PA_IMAGE_ID_DATA",
    "IMAGE_INFO": "STL_PA_IMAGE_INFO_DATA",
    "PA_COUNTERS": "STL_PORT_COUNTERS_DATA LID=nodeLid Port=portNumber CongDiscards=swPortCongestion",
    "PA_CLEAR": "STL_CLR_PORT_COUNTERS_DATA LID=NodeLid Port=PortNumber Select=CounterSelectMask",
}

needs_headers = pytest.mark.skipif(not HEADERS.is_dir(), reason="needs libopamgt-dev")


@pytest.fixture(scope="module")
def types(tmp_path_factory):
    return Types(tmp_path_factory.mktemp("types"), BIG_ENDIAN + INCLUDES, FLAGS)


def plain(name):
    return re.sub(r"^port(?=.)|_int$|[_.]", "", name.lower())


def misplaced(types, layout, description):
    struct, *renamed = description.split()
    names = dict(pair.split("=") for pair in renamed)
    theirs = {(plain("".join(path[start:])), offset, width) for path, offset, width in types.members(types.named(struct))
              for start in range(len(path))}
    assert 8 * layout.size == types.bits(types.named(struct))
    wrong, offset = [], 0
    for name, width in layout.fields:
        if name != "_" and names.get(name, name) and (plain(names.get(name, name)), offset, width) not in theirs:
            wrong.append(name)
        offset += width
    return wrong


@needs_headers
@pytest.mark.parametrize("name", STRUCTS)
def test_each_field_lies_where_the_vendor_has_it(types, name):
    assert misplaced(types, getattr(layouts, name), STRUCTS[name]) == []


@needs_headers
def test_fields_that_trade_places_are_noticed(types):
    swapped = layouts.Layout("FromLID:32 ToPort:8 FromPort:8 _:16 ToLID:32")
    assert misplaced(types, swapped, STRUCTS["LINK_RECORD"]) == ["ToPort", "FromPort"]


@needs_headers
def test_the_counter_select_mask(types):
    mask = layouts.Layout(" ".join(f"{name}:1" for name in layouts.COUNTERS) + " _:5")
    assert misplaced(types, mask, "CounterSelectMask_t CongDiscards=SwPortCongestion") == []


@needs_headers
def test_numbers_are_the_vendors(tmp_path):
    ours = {
        "MAD_STATUS_BUSY": layouts.BUSY, "MAD_STATUS_UNSUPPORTED_CLASS_VER": layouts.BAD_VERSION,
        "MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB": layouts.BAD_ATTRIBUTE, "MAD_STATUS_INVALID_ATTRIB": layouts.BAD_FIELD,
        "MAD_STATUS_SA_NO_RESOURCES": layouts.SA_NO_RESOURCES, "MAD_STATUS_SA_REQ_INVALID": layouts.SA_INVALID,
        "MAD_STATUS_SA_NO_RECORDS": layouts.SA_NO_RECORDS, "STL_MAD_STATUS_STL_PA_NO_PORT": layouts.PA_NO_PORT,
        "STL_MAD_STATUS_STL_PA_INVALID_PARAMETER": layouts.PA_INVALID, "STL_MAD_STATUS_STL_PA_NO_IMAGE": layouts.PA_NO_IMAGE,
        "STL_PM_SERVICE_ID": layouts.PM_SERVICE_ID, "STL_PA_PC_FLAG_DELTA": counters.DELTA,
        "STL_PA_PC_FLAG_USER_COUNTERS": counters.USER_COUNTERS,
    }
    assert constants(tmp_path, INCLUDES, FLAGS, list(ours)) == ours


@needs_oracle
@pytest.mark.parametrize("fault, options, words", [
    ("slow-width", "-o slowlinks", "25Gb"), ("slow-speed", "-o slowlinks", "12.5Gb"), ("degraded", "-o slowlinks", ""),
    ("misconfig", "-o misconfiglinks", ""), ("misconn", "-o misconnlinks", ""),
    ("errors", "-o errors", "Exceeds Threshold"), ("low-quality", "-o errors", "LinkQualityIndicator"),
    ("inactive", "-o links -F portstate:armed", ""), ("led", "-o links -F led:on", ""),
    ("down-reason", "-o links -F ldr", ""), ("small-mtu", "-o links -F mtucap:2048", ""),
    ("crc16", "-o links -F linkcrc:16b", ""),
])
def test_opareport_finds_each_of_mksnapshots_port_faults(tmp_path, fault, options, words):
    snapshot, truth = mksnapshot(tmp_path, "--hosts", 8, "--omit", "routes,groups", "--fault", fault)
    planted, = truth["faults"]
    text = run(OPAREPORT, "-q", "-X", snapshot, "-c", THRESHOLDS, *options.split(), status=0).stdout
    ends = re.findall(r"(?m)^ *(?:[\d.]+g|<->) +(0x\w+) +(\d+) ", text)
    assert sorted(ends) == sorted((end["guid"], str(end["port"])) for end in (planted, planted["peer"])) and words in text


@needs_oracle
def test_opareport_reads_mksnapshots_cables_and_defaults(tmp_path):
    snapshot, _ = mksnapshot(tmp_path, "--hosts", 8, "--omit", "routes,groups", "--qsfp-dd")
    text = " ".join(run(OPAREPORT, "-q", "-X", snapshot, "-o", "comps", "-d", 7, status=0).stdout.split())
    for words in ["QSFP Copper, 2m Acme Copper P/N CU-100-02 Rev A1", "QSFP AOC, 15m Lumen Optics P/N AOC-100-15",
                  "QSFP ActCu, 5m Acme Copper", "QSFP-DD Copper, 2.5mDuplex Cables", "QSFP-DD AOC, 15m Duplex Cables",
                  "QSFP-DD ActCu, 30m Duplex Cables", "OUI 0x001175", "PortLinkMode: Active: STL Supported: STL Enabled: STL",
                  "PortLTPCRCMode: Act: 14-bit Sup: 14-bit,16-bit", "NeighborNodeType: Switch", "CN CM APM SM"]:
        assert words in text
