"""The reports on tables and routes, on InfiniBand subnets that OpenSM has routed."""

import itertools
import json
import re

import pytest

from iblab import subnet
from support import fabscope, run


def data(path, name, *more):
    return json.loads(fabscope("report", "-X", path, "-o", name, "--json", *more, status=0).stdout)["reports"][name]


def save(net, *options):
    net.fabscope("snapshot", *options, "-o", "saved.fab", status=0)
    return net.folder / "saved.fab"


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    """The snapshot, dump_fts's tables, and ibtracert's way between the two highest base LIDs."""
    with subnet(tmp_path_factory.mktemp("tree"), "fattree --hosts 16 --radix 8", "--sm-opt", "lmc 1") as net:
        path = save(net)
        lids = [entry["lid"] for entry in data(path, "lidusage")["lids"]]
        ends = [min(lid for lid in lids if lid + 1 in lids and lid % 2 == 0), lids[-1]]
        yield path, net.run("dump_fts", status=0).stdout, ends, net.run("ibtracert", *ends, status=0).stdout


def test_linear_has_the_entries_of_dump_fts(tree):
    path, dump, _, _ = tree
    theirs = {re.search(r"guid (\w+)", table)[1]: [(int(lid, 16), int(port)) for lid, port
                                                   in re.findall(r"^(0x\w{4}) (\d+) ", table, flags=re.M)]
              for table in dump.split("Unicast lids")[1:]}
    assert theirs and theirs == {switch["node_guid"]: [(entry["lid"], entry["egress_port"]) for entry in
                                                       switch["entries"]] for switch in data(path, "linear")["switches"]}


def test_route_takes_the_way_of_ibtracert(tree):
    path, _, (source, destination), trace = tree
    routes = data(path, "route", "-S", f"lid:{source}", "-D", f"lid:{destination}")["pairs"][0]["routes"]
    links = next(route["links"] for route in routes if route["dlid"] == destination)
    assert [str(link["ports"][0]["port_num"]) for link in links] == re.findall(r"^\[(\d+)\]", trace, flags=re.M)


def test_a_fat_tree_is_sound(tree):
    routes = data(tree[0], "validateroutes")
    ends, switches = routes["fabric_lid_count"], routes["connected_switch_count"]
    assert (routes["analyzed_routes"], routes["incomplete_routes"]) == ((16 * 2 + switches) * (ends - 1), 0)
    assert data(tree[0], "validatecreditloops")["credit_loop"] is False
    # Each host sends to both LIDs of the 12 on other leaves, up one link and down another.
    assert data(tree[0], "pathusage")["xmit_all_paths_total"] == 16 * 12 * 2 * 2
    assert data(tree[0], "treepathusage")["uplink_all_paths_total"] == 16 * 12 * 2


@pytest.mark.parametrize("name", "portgroups validatepgs vfinfo vfmember bfrctrl validatevlcreditloops".split())
def test_a_report_without_a_meaning_says_why(tree, name):
    assert re.search("only Omni-Path|no SL-to-VL maps", data(tree[0], name)["skipped"])


def test_the_snapshot_report_names_the_command_to_use(tree):
    assert "fabscope snapshot" in fabscope("report", "-X", tree[0], "-o", "snapshot", status=1).stderr


@pytest.mark.parametrize("engine, cured", [("minhop", False), ("lash", True)])
def test_virtual_lanes_cure_a_ring(tmp_path, engine, cured):
    with subnet(tmp_path, "ring --switches 6 --hosts 12", "--engine", engine, "--dumps", "--sm-opt", "qos TRUE") as net:
        path = save(net, "--sl-maps")
        if not cured:
            files = [f"{net.env['LAB']}/opensm{name}" for name in ("-subnet.lst", ".fdbs", ".mcfdbs")]
            verdict = run("ibdmchk", *itertools.chain(*zip(("-s", "-f", "-m"), files)), cwd=tmp_path).stdout
            assert "Found credit loop" in verdict
    assert data(path, "validatecreditloops")["credit_loop"]
    assert data(path, "validatevlcreditloops")["credit_loop"] != cured
    assert data(path, "validatevlroutes")["incomplete_routes"] == 0
