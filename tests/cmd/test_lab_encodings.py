"""Other people's programs and headers vouch for what the InfiniBand lab encodes.

The hardware model shares the product's field tables, so by itself it would agree with our mistakes.
"""

import re

import pytest
from c_headers import Types, constants
from conda_peers import NEW_DIAGS, PREFIX, needs_new_diags
from iblab import PMA, SMP, links_in, report, subnet
from support import PEERS, ROOT, check, fabscope

OPENSM_HEADERS = PEERS / "usr/include/infiniband"
FLAGS = ["-D_GNU_SOURCE", "-I", ROOT / "src", "-I", OPENSM_HEADERS]
SOURCE = """#include <arpa/inet.h>
#include <infiniband/mad.h>
#include <iba/ib_types.h>
#include "model/fabric.h"
#include "wire/ib_mad.h"
"""
MELLANOX, GENERAL_INFO, PORT_INFO = 0x0A, 0x17, 0x15

needs_opensm_headers = pytest.mark.skipif(not OPENSM_HEADERS.is_dir(), reason="needs libopensm-dev")


@pytest.fixture(scope="module")
def net(tmp_path_factory):
    with subnet(tmp_path_factory.mktemp("encodings"), "fattree --hosts 4 --radix 4 --levels 2") as made:
        made.leaf = made.lid("leaf001")
        yield made


def fields(net, *command, model):
    """What a tool prints as `Name:....value`."""
    text = net.run(*command, model=model, status=0).stdout
    return dict(re.findall(r"(?m)^\s*([^:\n#]+):[. ]*(.*)$", text))


def rates_in_snapshot(net, model=None):
    net.fabscope("snapshot", "--skip", "all", "-o", "live.fab", model=model, status=0)
    return sorted(f"{port['link_width_active']}x{port['link_speed_active']}"
                  for (_, num), port in net.ports_in("live.fab").items() if num)


def rates_in_ibnetdiscover(net, program, model=None):
    return sorted(re.findall(r"(?m)^\[.* (\d+x\S+)$", net.run(program, model=model, status=0).stdout))


# Numbers and positions, against OpenSM's and libibmad's headers.

def pairs(text):
    return [tuple(line.split()) for line in text.strip().splitlines()]


NUMBERS = pairs("""
    FS_CLASS_SMP IB_MCLASS_SUBN_LID
    FS_CLASS_DIRECTED_SMP IB_MCLASS_SUBN_DIR
    FS_CLASS_SA IB_MCLASS_SUBN_ADM
    FS_CLASS_PMA IB_MCLASS_PERF
    FS_CLASS_CM IB_MCLASS_COMM_MGMT
    FS_GET IB_MAD_METHOD_GET
    FS_SET IB_MAD_METHOD_SET
    FS_GET_TABLE IB_MAD_METHOD_GETTABLE
    FS_RESPONSE IB_MAD_METHOD_RESP_MASK
    FS_STATUS_BUSY ntohs(IB_MAD_STATUS_BUSY)
    FS_STATUS_REDIRECT ntohs(IB_MAD_STATUS_REDIRECT)
    FS_SA_NO_RECORDS ntohs(IB_SA_MAD_STATUS_NO_RECORDS)
    FS_SMP_DATA IB_SMP_DATA_OFFS
    FS_PMA_DATA IB_PC_DATA_OFFS
    FS_SA_DATA IB_SA_DATA_OFFS
    FS_MAD_HEADER IB_VENDOR_RANGE1_DATA_OFFS
    FS_ATTR_CLASS_PORT_INFO CLASS_PORT_INFO
    FS_SMP_NODE_DESCRIPTION IB_ATTR_NODE_DESC
    FS_SMP_NODE_INFO IB_ATTR_NODE_INFO
    FS_SMP_SWITCH_INFO IB_ATTR_SWITCH_INFO
    FS_SMP_PORT_INFO IB_ATTR_PORT_INFO
    FS_SMP_P_KEY_TABLE IB_ATTR_PKEY_TBL
    FS_SMP_SL_TO_VL IB_ATTR_SLVL_TABLE
    FS_SMP_VL_ARBITRATION IB_ATTR_VL_ARBITRATION
    FS_SMP_LFT IB_ATTR_LINEARFORWTBL
    FS_SMP_MFT IB_ATTR_MULTICASTFORWTBL
    FS_SMP_SM_INFO IB_ATTR_SMINFO
    FS_SMP_PORT_INFO_EXTENDED IB_ATTR_PORT_INFO_EXT
    FS_SMP_MLNX_EXT_PORT_INFO IB_ATTR_MLNX_EXT_PORT_INFO
    FS_SA_NODE_RECORD IB_SA_ATTR_NODERECORD
    FS_SA_PATH_RECORD IB_SA_ATTR_PATHRECORD
    FS_SA_MC_MEMBER_RECORD IB_SA_ATTR_MCRECORD
    FS_PMA_PORT_COUNTERS IB_GSI_PORT_COUNTERS
    FS_PMA_RCV_ERROR_DETAILS IB_GSI_PORT_RCV_ERROR_DETAILS
    FS_PMA_XMIT_DISCARD_DETAILS IB_GSI_PORT_XMIT_DISCARD_DETAILS
    FS_PMA_PORT_COUNTERS_EXTENDED IB_GSI_PORT_COUNTERS_EXT
    FS_PMA_EXTENDED_SPEEDS IB_GSI_PORT_EXT_SPEEDS_COUNTERS
    FS_CAPABILITY_IS_SM ntohl(IB_PORT_CAP_IS_SM)
    FS_PORT_CAP_SL_MAPPING ntohl(IB_PORT_CAP_HAS_SL_MAP)
    FS_PORT_CAP_SM_DISABLED ntohl(IB_PORT_CAP_SM_DISAB)
    FS_PORT_CAP_EXTENDED_SPEEDS ntohl(IB_PORT_CAP_HAS_EXT_SPEEDS)
    FS_PORT_CAP_MASK2 ntohl(IB_PORT_CAP_HAS_CAP_MASK2)
    FS_PORT_CAP_MFT_TOP ntohl(IB_PORT_CAP_HAS_MCAST_FDB_TOP)
    FS_PORT_CAP2_INFO_EXTENDED ntohs(IB_PORT_CAP2_IS_PORT_INFO_EXT_SUPPORTED)
    FS_PMA_CAP_ALL_PORTS ntohs(IB_PM_ALL_PORT_SELECT)
    FS_PMA_CAP_EXTENDED ntohs(IB_PM_EXT_WIDTH_SUPPORTED)
    FS_PMA_CAP_EXTENDED_NO_IETF ntohs(IB_PM_EXT_WIDTH_NOIETF_SUP)
    FS_PMA_CAP_XMIT_WAIT ntohs(IB_PM_PC_XMIT_WAIT_SUP)
    FS_PMA_CAP_QP1_DROPPED ntohs(IB_PM_IS_QP1_DROP_SUP)
    FS_PMA_CAP2_WIDE_ERRORS ntohl(IB_PM_IS_ADDL_PORT_CTRS_EXT_SUP)
    FS_ADAPTER IB_NODE_TYPE_CA
    FS_SWITCH IB_NODE_TYPE_SWITCH
    FS_ROUTER IB_NODE_TYPE_ROUTER
    FS_DOWN IB_LINK_DOWN
    FS_INIT IB_LINK_INIT
    FS_ARMED IB_LINK_ARMED
    FS_ACTIVE IB_LINK_ACTIVE
    FS_PHYS_POLLING IB_PORT_PHYS_STATE_POLLING
    FS_PHYS_DISABLED IB_PORT_PHYS_STATE_DISABLED
    FS_PHYS_TRAINING IB_PORT_PHYS_STATE_PORTCONFTRAIN
    FS_PHYS_RECOVERY IB_PORT_PHYS_STATE_LINKERRRECOVER
    FS_SM_STANDBY IB_SMINFO_STATE_STANDBY
    FS_SM_MASTER IB_SMINFO_STATE_MASTER
""")
# tests/unit/test_ib_fields.c has libibmad vouch for the other layouts.
POSITIONS = {
    ("PortCounters", "ib_port_counters_t"): "QP1Dropped=qp1_dropped VL15Dropped=vl15_dropped",
    ("Header", "ib_mad_t"): """BaseVersion=base_ver MgmtClass=mgmt_class ClassVersion=class_ver Method=method Status=status
        ClassSpecific=class_spec TransactionID=trans_id AttributeID=attr_id AttributeModifier=attr_mod""",
    ("Smp", "ib_smp_t"): "M_Key=m_key",
    ("DirectedSmp", "ib_smp_t"): """HopPointer=hop_ptr HopCount=hop_count M_Key=m_key DrSLID=dr_slid DrDLID=dr_dlid
        InitialPath=initial_path ReturnPath=return_path""",
    ("Rmpp", "ib_sa_mad_t"): """RMPPVersion=rmpp_version RMPPType=rmpp_type RMPPStatus=rmpp_status SegmentNumber=seg_num
        PayloadLength=paylen_newwin""",
    ("Sa", "ib_sa_mad_t"): "SM_Key=sm_key AttributeOffset=attr_offset ComponentMask=comp_mask",
    ("PathRecord", "ib_path_rec_t"): "ServiceID=service_id DGID=dgid SGID=sgid DLID=dlid SLID=slid TClass=tclass P_Key=pkey",
    ("MCMemberRecord", "ib_member_rec_t"): "MGID=mgid PortGID=port_gid Q_Key=qkey MLID=mlid TClass=tclass P_Key=pkey",
}


@needs_opensm_headers
def test_numbers_are_those_of_the_headers(tmp_path):
    ours = constants(tmp_path, SOURCE, FLAGS, [name for pair in NUMBERS for name in pair])
    assert [pair for pair in NUMBERS if ours[pair[0]] != ours[pair[1]]] == []


@needs_opensm_headers
def test_positions_are_opensms(tmp_path):
    types = Types(tmp_path, "#include <iba/ib_types.h>", FLAGS)
    theirs = {}
    for (layout, struct), names in POSITIONS.items():
        members = {path: offset << 16 | width for path, offset, width in types.members(types.named(struct))}
        for field, member in (name.split("=") for name in names.split()):
            theirs[f"FS_IB_{layout}_{field}"] = members[member, ]
    assert constants(tmp_path, SOURCE, FLAGS, list(theirs)) == theirs


# The hardware model, as infiniband-diags reads it. test_counters*.py do so for the performance agents.

@needs_new_diags
@pytest.mark.parametrize("model, rate", [
    ("ndr", "4xNDR"), ("xdr", "4xXDR"),
    (f"xdr patch={SMP}:{PORT_INFO}:*:*:484:1:0", "4xNDR"),  # without IsExtendedSpeeds2Supported
])
def test_the_newest_speeds_are_ibnetdiscovers(net, model, rate):
    assert rates_in_snapshot(net, model) == rates_in_ibnetdiscover(net, NEW_DIAGS / "ibnetdiscover", model) == [rate] * 16


@needs_new_diags
def test_xdr_is_active_supported_and_enabled(net, tmp_path):
    port = fields(net, NEW_DIAGS / "smpquery", "portinfo", net.leaf, 1, model="xdr")
    assert [port[f"LinkSpeedExt{which}2"] for which in ("Active", "Supported", "Enabled")] == ["212.5 Gbps"] * 3
    bits = constants(tmp_path, "#include <infiniband/verbs.h>", ["-I", PREFIX / "include"],
                     ["IBV_PORT_LINK_SPEED_NDR_SUP", "IBV_PORT_LINK_SPEED_XDR_SUP"])
    mask = int(fields(net, NEW_DIAGS / "smpquery", "portinfo", net.leaf, 0, model="xdr")["CapabilityMask2"], 16)
    assert all(mask & bit for bit in bits.values())
    net.fabscope("snapshot", "--skip", "all", "-o", "live.fab", model="xdr", status=0)
    ours = net.ports_in("live.fab")["leaf001", 1]
    assert ours["link_speed_supported"].endswith("NDR,XDR") and ours["link_speed_enabled"].endswith("NDR,XDR")


@pytest.mark.parametrize("setting, protect_bits", [("m-key", "2"), ("open-m-key", "0")])
def test_m_keys(net, setting, protect_bits):
    port = fields(net, "smpquery", "-y", "0x77", "-K", "portinfo", net.leaf, 0, model=f"instant {setting}=0x77")
    assert (int(port["Mkey"], 16), port["ProtectBits"]) == (0x77, protect_bits)
    assert bool(net.run("smpquery", "nodedesc", net.leaf, model=f"instant {setting}=0x77").returncode) == (setting == "m-key")


@pytest.mark.parametrize("mode, heading", [(1, "PortExtendedSpeedsCounters counters"), (2, "with RS-FEC Active")])
def test_fec_modes(net, mode, heading):
    assert fields(net, "smpquery", "pie", net.leaf, 1, model=f"fec={mode}")["FECModeActive"] == str(mode)
    assert heading in net.run("perfquery", "-T", net.leaf, 1, model=f"fec={mode}", status=0).stdout


def test_fec_counters_by_lane_are_perfquerys(net):
    model = "instant fec=1 " + " ".join(f"patch={PMA}:0x1f:*:*:{bit}:32:{bit}" for bit in range(352, 1120, 32))
    theirs = fields(net, "perfquery", "-T", net.leaf, 1, model=model)
    net.fabscope("snapshot", "-o", "live.fab", model=model, status=0)
    ours = next(iter(links_in(net.folder / "live.fab").values()))["ports"][0]["performance"]
    for key, name in ("fec_corrected_blocks", "FECCorrectable"), ("fec_uncorrectable_blocks", "FECUncorrectable"):
        first = int(theirs[f"{name}BlockCtrLane0"])
        assert ours[key] == sum(range(first, first + 12 * 32, 32))


def test_the_lanes_of_a_dump_are_kept_and_add_up(net):
    model = "instant fec=1 " + " ".join(f"patch={PMA}:0x1f:*:*:{bit}:32:{bit}" for bit in range(352, 1120, 32))
    theirs = fields(net, "perfquery", "-T", net.leaf, 1, model=model)
    lanes = [int(theirs[f"FECUncorrectableBlockCtrLane{lane}"]) for lane in range(12)]
    (net.folder / "lanes.txt").write_text(net.run("perfquery", "-T", net.leaf, 1, model=model, status=0).stdout)
    (net.folder / "lanes.conf").write_text("lane_fec_uncorrectable_blocks = 0\nlane_fec_uncorrectable_blocks_3 = off\n")
    fabscope("snapshot", net.folder / "lanes.txt", "-o", net.folder / "lanes.fab", status=0)
    [finding] = check("-c", net.folder / "lanes.conf", net.folder / "lanes.fab")["findings"]
    measured = {name: measurement["value"] for name, measurement in finding["ports"][0]["measurements"].items()}
    assert measured == {"fec_uncorrectable_blocks": sum(lanes)} | \
        {f"lane_fec_uncorrectable_blocks_{lane}": count for lane, count in enumerate(lanes) if lane != 3}


def general_info(bit, width, value):
    return f"patch={MELLANOX}:{GENERAL_INFO}:*:*:{bit}:{width}:{value}"


@pytest.mark.parametrize("patches, version", [
    ([], "28.39.1002"),
    ([general_info(672, 32, 232)], "28.39.0232"),
    # An InfiniScale IV has a short version, and its software's where newer devices have the long one.
    ([general_info(80, 16, 0xBD36), general_info(328, 24, 0x07040C), general_info(608, 32, 0x010203)], "7.4.0012"),
])
def test_firmware_is_vendstats(net, patches, version):
    model = " ".join(["instant firmware", *patches])
    theirs = fields(net, "vendstat", "-N", net.leaf, model=model)
    net.fabscope("snapshot", "-o", "live.fab", model=model, status=0)
    ours = report(net.folder / "live.fab", "comps")["systems"][0]["nodes"][0]
    assert list(map(int, theirs["fw_version"].split("."))) == list(map(int, version.split(".")))
    assert (ours["firmware"], f"'{ours['psid']}'", int(theirs["hw_uptime"], 16)) == (version, theirs["fw_psid"], 86400)


@needs_opensm_headers
@pytest.mark.parametrize("model, status", [("busy=100", "BUSY"), ("refuse=1", "UNSUP_METHOD_ATTR")])
def test_statuses(net, tmp_path, model, status):
    value, = constants(tmp_path, SOURCE, FLAGS, [f"ntohs(IB_MAD_STATUS_{status})"]).values()
    assert f"error status {value:#x};" in net.run("perfquery", "-e", net.leaf, 1, model=model).stderr


def test_the_local_adapter_is_as_ibstat_sees_it(net):
    port = fields(net, "ibstat", model="down ethernet")
    assert (port["State"], port["Physical state"], port["Link layer"]) == ("Down", "Polling", "Ethernet")
    assert net.run("ibstat", "-l", model="second-adapter", status=0).stdout.split() == ["ibsim0", "mlx5_1"]


# mknet.

@pytest.mark.parametrize("width, speed", [(1, "SDR"), (8, "DDR"), (12, "QDR"), (4, "FDR10"), (4, "FDR"), (4, "EDR"), (2, "HDR")])
def test_mknets_rates_are_ibnetdiscovers(tmp_path, width, speed):
    with subnet(tmp_path, f"fattree --hosts 4 --radix 4 --levels 2 --width {width} --speed {speed}") as made:
        assert rates_in_snapshot(made) == rates_in_ibnetdiscover(made, "ibnetdiscover") == [f"{width}x{speed}"] * 16
