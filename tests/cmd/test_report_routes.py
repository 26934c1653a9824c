"""The reports on tables and routes: where opareport is wrong, JSON and CSV, and InfiniBand."""

import csv
import importlib.machinery
import io
import itertools
import json
import re
import sys
import types
from xml.etree import ElementTree

import pytest

from differential import folder_of
from support import LAB, OPAREPORT, fabscope, mksnapshot, run

REPORTS = """linear mcast mcgroups portusage pathusage treepathusage lidusage portgroups route bfrctrl vfinfo vfmember
    validateroutes validatevlroutes validatepgs validatecreditloops validatevlcreditloops validatemcroutes""".split()
ENDS = ["-S", "lid:1", "-D", "nodetype:FI"]


def report(path, name, *more):
    return fabscope("report", "-X", path, "-o", name, *more, status=0).stdout


def unique_keys(pairs):
    assert len(dict(pairs)) == len(pairs), [key for key, _ in pairs]
    return dict(pairs)


def data(path, name, *more):
    return json.loads(report(path, name, "--json", *more), object_pairs_hook=unique_keys)["reports"][name]


def saved(name):
    return folder_of(name) / "fabric.xml"


@pytest.fixture
def altered(tmp_path, monkeypatch):
    """Writes a generated fabric after `change` has had its switches."""
    generator = sys.modules["generator"] = types.ModuleType("generator")
    importlib.machinery.SourceFileLoader("generator", str(LAB / "mksnapshot")).exec_module(generator)

    def write(options, change):
        monkeypatch.setattr(sys, "argv", ["mksnapshot", *options.split()])
        fabric = generator.Fabric(generator.parse_options())
        change(fabric.switches)
        with open(tmp_path / "altered.xml", "w") as out:
            generator.write_snapshot(fabric, out)
        return tmp_path / "altered.xml"

    return write


@pytest.mark.parametrize("name", REPORTS + ["snapshot"])
def test_every_format_is_well_formed_whatever_the_names(name, tmp_path):
    nasty = "=1+&quot;&lt;b&gt;'&amp;&#x9b;&#x202e;,"
    for fabric in ("scrambled", "rare"):
        path = tmp_path / f"{fabric}.xml"
        path.write_text(re.sub("<(NodeDesc|Name)>", rf"<\1>{nasty}", saved(fabric).read_text()))
        more = ["-d", 4, *ENDS * (name == "route")]
        ElementTree.fromstring(report(path, name, "-x", *more))
        assert data(path, name, *more)
        rows = list(csv.reader(io.StringIO(report(path, name, "--csv", *more))))
        assert len(rows) > 1 and {len(row) for row in rows} == {len(rows[0])}
        assert not any(cell.startswith("=") for row in rows for cell in row)
        assert not re.search("[\x9b\u202e]", report(path, name, *more))
        if name == "snapshot":
            break


@pytest.mark.parametrize("name", ["route", "validatecreditloops"])
def test_xml_is_well_formed_when_routes_are_hidden(name):
    ElementTree.fromstring(report(saved("scrambled"), name, "-x", "-P", *ENDS))


@pytest.mark.parametrize("fabric", ["faults", "lmc", "fat3-faults", "torus-faults"])
def test_broken_routes_are_those_planted(fabric):
    planted = json.loads((folder_of(fabric) / "truth.json").read_text())["incomplete_routes"]
    found = data(saved(fabric), "validateroutes")
    assert len(found["paths"]) == found["incomplete_routes"] == sum(planted.values())
    assert {path["cause"] for path in found["paths"]} == {"no-entry", "wrong-end", "loop"}
    assert data(saved(fabric), "pathusage")["incomplete_routes"] == planted["from_hosts"]


def test_the_partial_path_is_that_of_the_lid_that_failed(altered):
    def cut_second_lid(switches):
        switches[0].lft[switches[1].hosts[0].lid + 1] = 255

    paths = data(altered("--hosts 4 --lmc 1", cut_second_lid), "validateroutes")["paths"]
    assert [len(path.get("steps", [])) for path in paths] == [1, 1, 0]  # two hosts, and the switch itself


def test_the_partial_path_is_that_of_the_sl_that_failed(tmp_path):
    paths = data(mksnapshot(tmp_path, "--hosts", 4, "--fault", "sl-drop")[0], "validatevlroutes")["paths"]
    assert [(path["sl"], path["cause"], "steps" in path) for path in paths] == [(1, "dropped", False)] * 7


def test_paths_are_counted_by_the_lids_of_the_destination(tmp_path):
    path, _ = mksnapshot(tmp_path, "--hosts", 4, "--lmc", 1)
    path.write_text(path.read_text().replace("<LMC>1<", "<LMC>0<", 1))
    # Each host is the destination of the two on the other leaf, over two links: 7 LIDs in all.
    assert data(path, "pathusage")["xmit_all_paths_total"] == 7 * 2 * 2


def test_lidusage_needs_no_other_report():
    assert [lid["switches"] for lid in data(saved("sound"), "lidusage")["lids"]] == [4] * 12


def arcs_of(path):
    """The pairs of exits that follow each other on some route between hosts, by opareport's own account."""
    done = run(OPAREPORT, "-q", "-X", path, "-o", "route", "-S", "nodetype:FI", "-D", "nodetype:FI", status=0)
    routes = (re.findall(r"^ +[\d.]+g (0x\w+) +(\d+) SW", text, flags=re.M) for text in done.stdout.split("SGID"))
    return {pair for exits in routes for pair in zip(exits, exits[1:])}


@pytest.mark.parametrize("fabric", ["ring-faults", "torus-faults", "dateline", "scrambled-ring"])
def test_each_printed_cycle_is_real(fabric):
    arcs = arcs_of(saved(fabric))
    assert data(saved(fabric), "validatecreditloops")["credit_loop"]
    for name in ("validatecreditloops", "validatevlcreditloops"):
        for cycle in data(saved(fabric), name).get("cycles", []):
            exits = [(step["node_guid"], str(step["port_num"])) for step in cycle["steps"]]
            assert len(exits) == cycle["length"] >= 2 and set(zip(exits, exits[1:] + exits[:1])) <= arcs


def test_a_credit_loop_among_second_lids_is_found(altered):
    def go_round(switches):
        for here, there in itertools.permutations(switches, 2):
            for host in there.hosts:
                here.lft[host.lid + 1] = 41

    path = altered("--shape ring --hosts 8 --lmc 1", go_round)
    assert "deadlock free" in run(OPAREPORT, "-q", "-X", path, "-o", "validatecreditloops").stdout
    assert "Deadlock detected" in report(path, "validatecreditloops")


def test_the_longest_routes_are_counted_too():
    lengths = data(saved("sound"), "validatecreditloops", "-d", 3)["lengths"]
    assert lengths == [{"hops": 1, "routes": 24}, {"hops": 3, "routes": 32}]


@pytest.mark.parametrize("exit", [0, 9])
def test_validatepgs_goes_on_after_an_entry_that_leads_nowhere(altered, exit):
    def spoil(switches):
        switches[2].lft[switches[3].hosts[0].lid] = exit

    found = data(altered("--shape ring --hosts 8", spoil), "validatepgs")
    assert len(found["switches"]) == 4 and found["routes_tested"]
    errors = [result["error"] for switch in found["switches"] for result in switch.get("results", [])]
    assert errors == ["NoPort"] * (3 if exit else 2)


def test_a_member_that_is_cut_off_is_found(tmp_path):
    path, truth = mksnapshot(tmp_path, "--hosts", 6, "--fault", "mc-gap")
    found = data(path, "validatemcroutes")
    assert found["bad_mc_routes"] == 1 and found["bad_paths"][0]["cause"] == "member-not-reached"
    assert found["bad_paths"][0]["steps"][0]["node_desc"] == truth["faults"][0]["peer"]["node"]


def test_members_are_known_by_their_port_guids(tmp_path):
    path = tmp_path / "f.xml"
    path.write_text(re.sub("(<GUID>|<PortGUID>|0000:)0x0011750101", r"\g<1>0x0011750109", saved("sound").read_text()))
    assert data(path, "validatemcroutes") == {"group_count": 3, "analyzed_mc_routes": 20, "bad_mc_routes": 0}


def test_groups_without_members_are_listed(tmp_path):
    path, _ = mksnapshot(tmp_path, "--hosts", 4, "--no-members")
    assert [group["member_count"] for group in data(path, "mcgroups")["groups"]] == [0, 0, 0]
    assert data(path, "validatemcroutes")["analyzed_mc_routes"] == 0


def test_each_lane_fault_shows_at_its_host():
    faults = json.loads((folder_of("rare") / "truth.json").read_text())["faults"]
    hosts = {fault["kind"]: fault["node"] for fault in faults}
    found = {port["node_desc"]: {key for fault in port["faults"] for key in fault}
             for port in data(saved("rare"), "vfmember", "-d", 4, "-F", "nodetype:FI")["ports"] if "faults" in port}
    keys = {"vf-no-vl": "vf_no_vl_allocated", "vf-no-buffers": "vf_no_buffer_allocated", "vf-shared-vl": "shared_vl",
            "vl-spare-buffers": "vl_extra_buffers_allocated", "scvl-mismatch": "neighbor_vl"}
    assert set(found) == {hosts[kind] for kind in keys}
    assert all(key in found[hosts[kind]] for kind, key in keys.items())


@pytest.mark.parametrize("ends", [["-S", "node:absent", "-D", "sm"], ["-S", "sm", "-D", "node:absent"], ["-D", "sm"]])
def test_a_route_without_both_ends_fails(ends):
    done = fabscope("report", "-X", saved("sound"), "-o", "route", *ends, status=1)
    assert re.search("node:absent|give -S", done.stderr)


@pytest.mark.parametrize("fabric", ["faults", "rare", "fields"])
def test_opareport_reports_the_same_from_our_snapshot(fabric, tmp_path):
    fabscope("snapshot", saved(fabric), "-o", tmp_path / "ours.fab", status=0)
    for source in [saved(fabric)] + [tmp_path / "ours.fab"] * (fabric != "fields"):  # a .fab keeps no M_Key
        (tmp_path / "ours.xml").write_text(report(source, "snapshot"))
        names = [word for name in "all linear mcast mcgroups portgroups bfrctrl vfmember otherports validatevlroutes"
                 .split() for word in ("-o", name)]
        first, second = (run(OPAREPORT, "-q", "-X", path, *names, "-d", 10, "-c", folder_of(fabric) / "limits.conf",
                             status=0).stdout for path in (saved(fabric), tmp_path / "ours.xml"))
        assert first == second


def test_routes_without_tables_are_unknown_not_sound(tmp_path):
    path = tmp_path / "f.xml"
    path.write_text(re.sub("<SwitchData>.*?</SwitchData>", "", saved("sound").read_text(), count=1, flags=re.S))
    for name in ("validateroutes", "pathusage", "validatecreditloops", "validatemcroutes"):
        assert data(path, name)["unknown_routes"], name
    assert "deadlock free" not in report(path, "validatecreditloops")
