"""The reports on nodes and links, on a simulated InfiniBand subnet with planted faults."""

import json
import re
from xml.etree import ElementTree

import pytest

from iblab import subnet
from support import FIELD, check, fabscope, needs_shared
from test_report import REPORTS, unique_keys


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """The folder with a snapshot of the subnet and ibnetdiscover's view of it, and the truth."""
    folder = tmp_path_factory.mktemp("subnet")
    with subnet(folder, "fattree --hosts 16 --faults width=1,errors=1,speed=1") as made:
        made.fabscope("snapshot", "-o", "saved", status=0)
        # PortInfo.LinkWidthActive is 1x at every port.
        made.fabscope("snapshot", "-o", "narrow", model="instant patch=1:0x15:*:*:248:8:1", status=0)
        (folder / "discovered").write_text(made.run("ibnetdiscover", status=0).stdout)
    return folder, made.truth


def data(path, name, *words, **options):
    done = fabscope("report", "-X", path, "-o", name, "--json", *words, status=0, **options)
    return json.loads(done.stdout, object_pairs_hook=unique_keys)["reports"][name]


def places(link):
    return {(port["node_guid"], port["port_num"]) for port in link["ports"]}


def planted(truth, *kinds):
    return [{(fault[end]["guid"], fault[end]["port"]) for end in "ab"} for fault in truth["faults"] if fault["kind"] in kinds]


@pytest.mark.parametrize("source", ["saved", "discovered"])
def test_links_and_nodes_are_those_built(lab, source):
    folder, truth = lab
    links, nodes = data(folder / source, "links")["links"], data(folder / source, "brnodes")
    assert len(links) == truth["counts"]["links"] and len(data(folder / source, "filinks")["links"]) == 16
    assert {node["node_desc"] for kind in ("adapters", "switches") for node in nodes[kind]["nodes"]} == \
        {node["desc"] for node in truth["nodes"]}
    slow = {link["rate"]: places(link) for link in links if link["rate"] != "200g"}
    assert [slow["100g"], slow["56g"]] == planted(truth, "width", "speed") and len(slow) == 2


def test_errors_are_those_planted(lab):
    folder, truth = lab
    [link] = data(folder / "saved", "errors")["links"]
    [counters] = [fault["counters"] for fault in truth["faults"] if fault["kind"] == "errors"]
    text = fabscope("report", folder / "saved", "-o", "errors").stdout
    assert [places(link)] == planted(truth, "errors")
    assert {name: int(count) for name, count in re.findall(r"(\w+): (\d+) Exceeds", text)} == \
        {name: count for name, count in counters.items() if count > 10} != {}


@pytest.mark.parametrize("name, count, fails", [("PortRcvErrors", 5, False), ("PortRcvErrors", 11, True),
                                                ("LinkDownedCounter", 10, False), ("PortXmitDiscards", 100, False),
                                                ("PortXmitDiscards", 101, True)])
def test_errors_has_the_limits_of_check(lab, tmp_path, name, count, fails):
    folder, _ = lab
    lid = re.search(r"base port 0 lid (\d+)|enhanced port 0 lid (\d+)", (folder / "discovered").read_text())
    (tmp_path / "counters").write_text(f"# Port counters: Lid {lid[1] or lid[2]} port 1\nPortSelect:....1\n{name}:....{count}\n")
    files = folder / "discovered", tmp_path / "counters"
    report = json.loads(fabscope("report", *files, "-o", "errors", "--json", status=0).stdout)["reports"]["errors"]
    kinds = {finding["kind"] for finding in check(*files)["findings"]}
    assert report["links_with_errors"] == fails == bool(kinds & {"link-errors", "link-flapping", "packets-dropped"})


def test_a_link_is_slow_only_below_what_is_enabled(lab):
    folder, truth = lab
    tests = data(folder / "saved", "slowconnlinks")
    assert (tests["slow"]["links_checked"], tests["slow"]["links_with_errors"]) == (truth["counts"]["links"], 0)
    assert data(folder / "narrow", "slowlinks")["slow"]["links_with_errors"] == truth["counts"]["links"]
    # The simulator makes a link slow by what it enables.
    assert all(pair in map(places, tests["misconfigured"]["links"]) for pair in planted(truth, "width", "speed"))
    assert tests["misconnected"]["links_with_errors"] == 0


def test_what_the_input_lacks_is_not_passed_as_sound(lab):
    folder, truth = lab
    slow = data(folder / "discovered", "slowlinks")["slow"]
    assert (slow["links_checked"], slow["links_unknown"]) == (0, truth["counts"]["links"])
    assert data(folder / "discovered", "errors") == {"skipped": "the input has no port counters"}


@pytest.mark.parametrize("point, links", [("node:node003", 1), ("node:leaf001:port:2", 1), ("rate:56g", 1),
                                          ("nodetype:CA", 16), ("portstate:active", 34), ("route:node:node001:node:node002", 2)])
def test_points(lab, point, links):
    assert data(lab[0] / "saved", "links", "-F", point)["matching_links"] == links


def test_a_fabric_agrees_with_its_own_topology(lab, tmp_path):
    topology = fabscope("report", lab[0] / "discovered", "-o", "topology", status=0).stdout
    for text, faults in (topology, 0), (topology.replace("<Rate>56g", "<Rate>200g"), 1):
        assert data(lab[0] / "saved", "verifylinks", "-T", "-", input=text)["incorrect"] == faults


def all_reports_are_well_formed(path, detail=10):
    words = ["report", path, "-d", detail, *(word for name in REPORTS for word in ("-o", name))]
    assert ElementTree.fromstring(fabscope(*words, "-x", status=0).stdout).find("LinkSummary/Link") is not None
    assert json.loads(fabscope(*words, "--json", status=0).stdout, object_pairs_hook=unique_keys)["technology"] == "infiniband"


@pytest.mark.parametrize("source", ["saved", "discovered"])
def test_every_report_is_well_formed(lab, source):
    all_reports_are_well_formed(lab[0] / source)


@needs_shared
@pytest.mark.parametrize("name", ["ibdiagnet2/ndr-rail", "ibnetdiscover/lab-mixed-speeds.txt", "ibnetdiscover/sdr-2009.txt",
                                  "iblinkinfo/qdr-one-switch.txt"])
def test_files_from_real_sites(name):
    all_reports_are_well_formed(FIELD / name, 4 if "ndr" in name else 10)


@needs_shared
def test_errors_without_links_are_not_passed_over():
    done = fabscope("report", FIELD / "ibqueryerrors/sx6036-saturated.txt", "-o", "errors", status=0)
    assert re.search(r"\d+ ports beyond a limit", done.stderr)
