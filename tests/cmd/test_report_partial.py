"""What an input does not tell must not pass for zero, empty or sound."""

import json
import re

import pytest

from differential import folder_of
from support import ROOT, fabscope

EXAMPLE = ROOT / "examples/faulty-fabric"
TOPOLOGY = EXAMPLE / "ibnetdiscover.txt"


def data(name, *words, **options):
    """The report, and the warnings."""
    done = fabscope("report", "-o", name, "--json", *words, status=0, **options)
    return json.loads(done.stdout)["reports"][name], done.stderr


def test_unlisted_managers_are_not_none():
    skipped = {"skipped": "the input does not list the subnet managers"}
    assert data("brnodes", TOPOLOGY)[0]["managers"] == skipped
    assert "0 Connected SMs" not in fabscope("report", TOPOLOGY, "-o", "comps", status=0).stdout
    plan = "<Topology><Nodes><SMs><SM><NodeDesc>node001 mlx5_0</NodeDesc></SM></SMs></Nodes></Topology>"
    assert data("verifysms", TOPOLOGY, "-T", "-", input=plan)[0] == skipped


def test_node_info_that_was_not_printed_is_left_out():
    node = data("nodes", TOPOLOGY)[0]["switches"]["nodes"][0]
    assert node["vendor_id"] == 0x2c9 and not node.keys() & {"base_ver", "sma_ver", "partition_cap", "revision"}
    assert "\n        VendorID: 0x2c9 DeviceID: 0xd2f0\n" in fabscope("report", TOPOLOGY, "-o", "nodes").stdout


def test_traffic_counters_tell_nothing_of_errors():
    traffic = "".join(f"# Port extended counters: Lid {lid} port 1 (CapMask: 0x200)\nPortXmitData:....5\n" for lid in (8, 20))
    errors, warning = data("errors", TOPOLOGY, "-", "-F", "lid:20", input=traffic)
    assert errors["links_checked"] == errors["links_unread"] == 1 and "1 of the links lack" in warning


@pytest.mark.parametrize("lid, unread", [(20, 0), (21, 1)])
def test_a_limited_check_needs_the_counters_in_focus(lid, unread):
    errors, warning = data("errors", TOPOLOGY, "-", "-L", "-F", f"lid:{lid}",
                           input="# Port counters: Lid 20 port 1\nSymbolErrorCounter:....0\n")
    assert errors["links_unread"] == bool(warning) == unread


@pytest.mark.parametrize("name", ["linear", "mcast", "portusage", "lidusage", "portgroups", "validatepgs"])
def test_a_missing_table_is_not_an_empty_one(name):
    whole = (folder_of("sound") / "fabric.xml").read_text()
    assert not data(name, "-", input=whole)[1]
    assert "the table of 1 switch" in data(name, "-", input=re.sub("(?s)<SwitchData>.*?</SwitchData>", "", whole, count=1))[1]


def test_an_mtu_that_cannot_be_compared_is_not_verified():
    plan = fabscope("report", TOPOLOGY, "-o", "topology", status=0).stdout
    assert not data("verifylinks", TOPOLOGY, "-T", "-", input=plan)[1]
    assert "MTU of 3 links" in data("verifylinks", TOPOLOGY, "-T", "-", input=plan.replace("<Rate>", "<MTU>4096</MTU><Rate>", 3))[1]


def test_an_unknown_quarantine_is_not_an_empty_one():
    assert "does not tell" in data("quarantinednodes", TOPOLOGY)[0]["skipped"]


def test_a_long_name_is_not_cut_in_a_problem(tmp_path):
    (tmp_path / "names").write_text(f'0x02005a0000000040 "{"n" * 2000}"\n')
    plan = fabscope("report", TOPOLOGY, "-o", "topology", status=0).stdout
    text = fabscope("report", TOPOLOGY, "-o", "verifysws", "-T", "-", "--node-name-map", tmp_path / "names", input=plan).stdout
    assert f"found: '{'n' * 2000}'" in text


def test_nothing_to_check_is_not_nothing_to_drain():
    done = fabscope("export", "drain", EXAMPLE / "dump_fts.txt", status=3)
    assert done.stderr == fabscope("check", EXAMPLE / "dump_fts.txt", status=3).stderr
