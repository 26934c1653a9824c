"""paths and whatif, against the simulator's own tools and against walks made here."""

import collections
import itertools
import json
import os
import re
import time
import xml.etree.ElementTree as ElementTree

import pytest

from monitor import Daemon, Subnet, until
from plan_support import as_json, by_names, mknet, of_kind, routed, write_topology
from support import FABSCOPE, LAB, check, fabscope, measured, mksnapshot, run


class Lab:
    def __init__(self, folder):
        self.net = mknet(folder, "fattree", "--hosts", 24, "--radix", 8, "--levels", 3)
        self.env = os.environ | {"LAB": run(LAB / "lab", "up", "--sm", "once", self.net.net, status=0).stdout.strip()}
        self.snapshot = folder / "lab.fab"

    def __call__(self, *arguments, status=0):
        return run(LAB / "lab", *arguments, env=self.env, status=status).stdout

    def live(self, command, *arguments):
        return json.loads(self("exec", "--", FABSCOPE, command, "--json", *arguments, status=None))


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("lab"))
    try:
        lab("exec", "--", FABSCOPE, "snapshot", "-o", lab.snapshot)
        yield lab
    finally:
        lab("down")


def test_routes_agree_with_ibtracert(lab):
    for other in ("node002", "node007", "node018", "node024"):
        result = lab.live("paths", f"node001,{other}")
        assert len(result["paths"]) == 2
        for path in result["paths"]:
            trace = lab("exec", "--", "ibtracert", path["from_lid"], path["to_lid"])
            links = re.findall(r'^\[(\d+)\] -> (?:switch|ca) port \{\w+\}\[(\d+)\] lid \S+ "(.*)"', trace, re.M)
            theirs = [(name, int(entry), int(links[i + 1][0])) for i, (_, entry, name) in enumerate(links[:-1])]
            assert theirs and [(hop["node"], hop["in_port"], hop["out_port"]) for hop in path["hops"]] == theirs


@pytest.mark.parametrize("option, node, port", [("--cable", "leaf002", 5), ("--switch", "spine002", None),
                                                ("--switch", "leaf004", None)])
def test_whatif_foretells_what_unlinking_does(tmp_path, option, node, port):
    # A lab of its own: a cable that is put back stays down without a manager.
    own = Lab(tmp_path)
    try:
        told = own.live("whatif", option, f"{node}:{port}" if port else node)
        lids = {name: lid for lid, name in re.findall(r'^CA +(\d+) .*\( \'(\w+)', own("exec", "ibnetdiscover", "-p"), re.M)}
        own("unlink", node, *([port] if port else []))
        left = set(re.findall(r'"(node\d+) ', own("exec", "ibhosts")))
        assert set(told["cut_off"]) == set(lids) - left
        after = own.live("check", "--skip", "counters")["routes"]
        assert (told["routes"]["pairs"], told["routes"]["broken"]) == (after["pairs"], after["broken"])
        assert told["routes"]["broken"] or told["cut_off"]
        # The simulator walks its own tables here.
        expected = {d["to"]["node"].split()[0]: d["broken"] for d in told["routes"]["destinations"]}
        for to in sorted(expected)[:1] + sorted(left - set(expected))[:1]:
            answers = [own("ctl", f"Route {lids[host]} {lids[to]}", status=None) for host in sorted(left - {to})]
            assert sum("To node" not in answer for answer in answers) == expected.get(to, 0)
    finally:
        own("down")


class Reference:
    """Walks an Omni-Path snapshot pair by pair."""

    def __init__(self, path):
        root = ElementTree.parse(path).getroot()
        self.name, self.lid, self.lft, self.peer = {}, {}, {}, {}
        for node in root.iterfind("Nodes/Node"):
            guid = node.findtext("NodeGUID")
            self.name[guid] = node.findtext("NodeDesc")
            self.lid[guid] = int(node.findtext("PortInfo/LID"), 0)
            self.lft[guid] = {int(v.get("LID"), 0): int(v.text, 0) for v in node.iterfind(".//LinearFDB/Value")}
        for link in root.iterfind("Links/Link"):
            a, b = ((end.findtext("NodeGUID"), int(end.findtext("PortNum"))) for end in link)
            self.peer |= {a: b, b: a}
        self.host = {name.split()[0]: guid for guid, name in self.name.items() if name.endswith("hfi1_0")}
        self.adapters = [guid for guid, name in self.name.items() if "hfi" in name]

    def exits(self, source, destination, offset=0):
        """The switch ports that the route leaves at, or None if it is broken."""
        at, exits = self.peer[source, 1][0], []
        while self.lft[at] and len(exits) < 64:
            exits.append((at, self.lft[at].get(self.lid[destination] + offset)))
            if exits[-1] not in self.peer:
                return None
            at = self.peer[exits[-1]][0]
        return exits if at == destination else None


@pytest.mark.parametrize("options", ["--shape fat3 --hosts 64", "--shape torus --hosts 48",
                                     "--hosts 48 --fault lft-hole=3,lft-loop=2,lft-wrong"])
def test_a_jobs_flows_equal_those_walked_pair_by_pair(tmp_path, options):
    fabric, _ = mksnapshot(tmp_path, *options.split(), "--omit", "cables,groups")  # no adaptive routing
    reference = Reference(fabric)
    names = sorted(reference.host, key=lambda name: int(name[1:]) * 7 % 47)
    hosts = [reference.host[name] for name in names]
    result = as_json("paths", ",".join(names), fabric)
    for key, pairs in [("ring", zip(hosts, hosts[1:] + hosts[:1])), ("all_to_all", itertools.permutations(hosts, 2))]:
        routes = [reference.exits(*pair) for pair in pairs]
        flows = collections.Counter(exit for route in routes if route for exit in route[:-1])
        assert {(link["from"]["guid"], link["from"]["port"]): link["flows"] for link in result[key]["shared"]} == {
            link: count for link, count in flows.items() if count > 1}
        assert result[key]["collisions"] == sum(count > result[key]["host_link_flows"] for count in flows.values())
    assert result["routes"]["broken"] == routes.count(None) and result["routes"]["pairs"] == len(routes)
    assert bool(of_kind(result, "route-broken")) == ("fault" in options) == (None in routes)


@pytest.mark.parametrize("options, switch", [("--shape fat3 --hosts 64 --lmc 1", "agg00-01"),
                                             ("--shape torus --hosts 48", "sw01-01")])
def test_broken_routes_equal_those_walked_pair_by_pair(tmp_path, options, switch):
    fabric, truth = mksnapshot(tmp_path, *options.split(), "--omit", "cables,qos,stats")
    reference = Reference(fabric)
    [gone] = [guid for guid, name in reference.name.items() if name == switch]
    cable = max(end for end, far in reference.peer.items() if reference.lft[end[0]] and reference.lft[far[0]])
    left = [host for host in reference.adapters if reference.peer[host, 1][0] != gone]
    broken = sum(any(exit[0] == gone or cable in (exit, reference.peer[exit])
                     for offset in range(1 << truth["lmc"]) for exit in reference.exits(a, b, offset))
                 for a, b in itertools.permutations(left, 2))
    result = as_json("whatif", fabric, "--switch", switch, "--cable", "%s:%d" % cable)
    assert broken and (result["routes"]["pairs"], result["routes"]["broken"]) == (len(left) * (len(left) - 1), broken)


def test_only_findings_on_the_paths_are_told(tmp_path):
    fabric, truth = mksnapshot(tmp_path, "--hosts", 48, "--fault", "slow-width=12", "--omit", "groups")
    reference = Reference(fabric)
    slow = {frozenset([(f["guid"], f["port"]), (f["peer"]["guid"], f["peer"]["port"])]) for f in truth["faults"]}
    names = sorted(reference.host)[2::6]
    hosts = [reference.host[name] for name in names]
    crossed = {exit for pair in itertools.permutations(hosts, 2) for exit in reference.exits(*pair)}
    told = {(p["guid"], p["port"]) for f in of_kind(as_json("paths", " ".join(names), fabric), "link-slow")
            for p in f["ports"]}
    expected = {end for link in slow if link & crossed for end in link}
    assert told == expected and 0 < len(expected) < 24


def test_hosts_without_a_common_p_key(tmp_path):
    fabric, _ = mksnapshot(tmp_path, "--hosts", 8)
    tree = ElementTree.parse(fabric)
    keys = {"n00002": 0x8001, "n00003": 0x0001, "n00004": 0x0001, "n00005": 0x8002}
    for node in tree.iterfind("Nodes/Node"):
        for i, entry in enumerate(node.iterfind(".//PKeyTable/PKey")):
            entry.text = hex(0xffff if i else keys.get(node.findtext("NodeDesc").split()[0], 0x8001))
    tree.write(fabric)
    assert not of_kind(as_json("paths", "n[00002-00003]", fabric), "partition")
    [finding] = of_kind(as_json("paths", "n[00002-00005]", fabric, status=2), "partition")
    assert finding["summary"].startswith("4 pairs") and "n[00003-00004] cannot reach each other" in finding["evidence"]


def test_names_and_absent_hosts(lab):
    by_name = as_json("paths", "node[001,024]", lab.snapshot)["paths"]
    for spelling in ("NODE001 mlx5_0,node024.example.org", f"{by_name[0]['from_lid']} {by_name[0]['to']['guid']}"):
        assert as_json("paths", spelling, lab.snapshot)["paths"] == by_name
    assert as_json("paths", "node[023-026]", lab.snapshot, status=2)["absent"] == ["node025", "node026"]
    for hosts, message in [("node001,nowhere", "no host nowhere"), ("node001", "two hosts"),
                           ("node001,leaf001", "is a switch"), ("node[1-", "has no ']'")]:
        assert message in fabscope("paths", hosts, lab.snapshot, status=3).stderr


def test_a_job_stays_on_its_rails(tmp_path):
    net = mknet(tmp_path, "rail", "--hosts", 4, "--radix", 8, "--rails", 2)
    run(LAB / "lab", "run", net.net, "--", FABSCOPE, "snapshot", "-o", tmp_path / "f.fab", status=0)
    result = as_json("paths", "gpu[001-004]", tmp_path / "f.fab")
    assert (result["rails"], result["routes"]["routed"], result["all_to_all"]["links"]) == (2, 24, 0)
    [there, _] = as_json("paths", "--adapters", "mlx5_1", "gpu[001-002]", tmp_path / "f.fab")["paths"]
    assert [hop["node"] for hop in there["hops"]] == ["leaf002"]


def test_diff_reads_the_live_fabric(lab):
    assert not lab.live("diff", lab.snapshot)["cabling_changed"]
    lab("set", "leaf002", 1, "SymbolErrorCounter=500")
    changes = lab.live("diff", lab.snapshot)["changes"]
    lab("set", "leaf002", 1, "SymbolErrorCounter=0")
    assert [(c["counter"], c["count"]) for c in changes] == [("symbol_errors", 500)]


def test_the_link_that_misbehaved_while_the_job_ran(tmp_path):
    def damage(*ports):
        for port in ports:
            subnet("set", *port, "SymbolErrorCounter=4000", "PortRcvErrors=900")
        daemon("sweep")
        now = int(time.time()) + 1
        until(lambda: time.time() > now)
        return f"@{now}"

    with Subnet(tmp_path) as subnet, Daemon(subnet, tmp_path / "daemon") as daemon:
        damage(("leaf001", 1))  # before the job
        begin = damage()
        damage(("leaf002", 1), ("leaf004", 1))  # one of its hosts, and another's
        end = damage()
        damage()
        damage(("leaf001", 2))
        subnet("exec", "--", FABSCOPE, "snapshot", "-o", tmp_path / "f.fab")
        command = [FABSCOPE, "paths", "--json", "node[001-003]", "--state-dir", daemon.state, "-b", begin, "-e", end]
        for done in (run(*command, tmp_path / "f.fab"), run(*command, env=subnet.attached, cwd=tmp_path)):
            result = json.loads(done.stdout)
            assert [(f["hosts"], any(m.get("growth") for port in f["ports"] for m in port.get("measurements", {}).values()))
                    for f in of_kind(result, "link-errors")] == [(["node003"], True), (["node001"], False)]
            assert result["findings_elsewhere"] == 1


def test_single_points_of_failure(tmp_path):
    links = [("l1", 9, "top", 1), ("l1", 10, "top", 2), ("l2", 9, "top", 3), ("l3", 9, "top", 4), ("l3", 10, "top", 5),
             ("d mlx5_0", 1, "l1", 5), ("d mlx5_1", 1, "l2", 5)]
    links += [(f"{name}{i} mlx5_0", 1, leaf, i) for name, leaf, count in (("a", "l1", 4), ("b", "l2", 2), ("c", "l3", 3))
              for i in range(1, count + 1)]
    fabric = by_names(tmp_path / "f.txt", links)
    result = as_json("whatif", fabric, status=0)
    assert {(point["kind"], min(p["node"] for p in point["ports"]), point["hosts"])
            for point in result["single_points"]} == {
        ("switch", "top", "b[1-2],c[1-3]"), ("cable", "l2", "b[1-2]"),
        ("switch", "l1", "a[1-4]"), ("switch", "l2", "b[1-2]"), ("switch", "l3", "c[1-3]")}
    assert result["hosts_on_one_cable"] == 9
    result = as_json("whatif", fabric, "--cable", "top:3", status=2)
    assert (result["cut_off"], result["weakened"], result["routes"]) == (["b1", "b2"], ["d"], None)
    result = as_json("whatif", fabric, "--cable", "l1:9", status=0)
    assert [(s["switch"]["node"], s["gbps"], s["gbps_left"]) for s in result["bandwidth"]["switches"]] == [("l1", 400, 200)]
    assert "cable l1 port 10 to top port 2 cuts off" in fabscope("whatif", fabric, "-c", "l1:9").stdout.replace(
        "top port 2 to l1 port 10", "l1 port 10 to top port 2")
    assert as_json("whatif", fabric, "--cable", "l3:[9-10]")["cut_off"] == ["c1", "c2", "c3"]
    for option, value, message in [("-c", "l1:30", "no link at port 30"), ("-c", "l1:99", "no port 99"),
                                   ("-c", "l1", "is a switch"), ("-s", "a1", "no switch"), ("-c", "x:1", "no node")]:
        assert message in fabscope("whatif", fabric, option, value, status=3).stderr


def test_a_host_does_not_join_two_halves(tmp_path):
    nodes = {"s": (0x100, True, 8, "s"), "t": (0x200, True, 8, "t"), "d": (0x300, False, 2, "d mlx4_0")}
    nodes |= {h: (0x400 + 16 * i, False, 1, f"{h} mlx4_0") for i, h in enumerate("abc")}
    fabric = write_topology(tmp_path / "f.txt", nodes, [("s", 8, "t", 8), ("d", 1, "s", 1), ("d", 2, "t", 1),
                                                        ("a", 1, "s", 2), ("b", 1, "s", 3), ("c", 1, "t", 2)])
    assert check(fabric)["fabric"]["links"] == 6
    result = as_json("whatif", fabric, "--cable", "s:8")
    assert (result["cut_off"], result["weakened"]) == (["c"], ["d"])


def test_a_service_level_that_a_jobs_host_discards(tmp_path):
    fabric, truth = mksnapshot(tmp_path, "--hosts", 8, "--fault", "sl-drop")
    host = truth["faults"][0]["node"].split()[0]
    others = [name for name in ("n00002", "n00003", "n00004") if name != host]
    [finding] = of_kind(as_json("paths", f"{host},{others[0]}", fabric, status=2), "route-broken")
    assert "discards all that it sends on SL 1" in finding["summary"]
    assert as_json("paths", ",".join(others), fabric, status=0)["findings_elsewhere"] == 1


def test_two_masters_concern_every_job(tmp_path):
    fabric, _ = mksnapshot(tmp_path, "--hosts", 8)
    tree = ElementTree.parse(fabric)
    for state in tree.iterfind(".//State_Int"):
        state.text = "3"
    tree.write(fabric)
    assert of_kind(as_json("paths", "n[00002-00003]", fabric, status=2), "subnet-manager")


def test_a_host_that_has_lost_a_rail(tmp_path):
    links = [(f"{host} mlx5_{rail}", 1, "leaf", 4 * i + rail + 1) for i, host in enumerate("abc") for rail in range(4)]
    files = routed(tmp_path, [*links[1:], ("login mlx5_0", 1, "leaf", 20)])
    for hosts in ("a,b", "b,a", "a,b,c"):
        result = as_json("paths", hosts, *files, status=1)
        assert (result["rails"], result["findings"][0]["hosts"]) == (4, ["a"])
        assert measured(result["findings"][0], "active_ports") == {"value": 3, "expected": 4}
    as_json("paths", "login,b,c", *files, status=0)
    as_json("paths", "--adapters", "mlx5_1,mlx5_2", "a,b", *files, status=0)


def test_a_hosts_link_that_is_not_active_lies_on_its_paths(tmp_path):
    fabric, _ = mksnapshot(tmp_path, "--hosts", 8)
    tree = ElementTree.parse(fabric)
    [node] = [node for node in tree.iterfind("Nodes/Node") if node.findtext("NodeDesc") == "n00000 hfi1_1"]
    node.find("PortInfo/PortState_Int").text, node.find("PortInfo/PortStates").text = "2", "0x300052"
    tree.write(fabric)
    [finding] = of_kind(as_json("paths", "n00000,n00002", fabric, status=1), "link-inactive")
    assert finding["ports"][0]["node"] == "n00000 hfi1_1"
    as_json("paths", "--adapters", "hfi1_0", "n00000,n00002", fabric, status=0)


def test_no_route_is_known_to_break_where_a_table_is_lacking(tmp_path):
    links = [(f"{leaf}{i} mlx5_0", 1, leaf, i) for leaf in "ab" for i in (1, 2)] + [("a", 9, "b", 9), ("a", 10, "b", 10)]
    assert as_json("whatif", *routed(tmp_path, links), "--cable", "a:10", status=0)["routes"]["broken"] == 0
    routes = as_json("whatif", *routed(tmp_path, links, without="b"), "--cable", "a:10", status=1)["routes"]
    assert (routes["broken"], routes["at_least"]) == (0, True)


def test_a_host_without_a_lid_is_not_absent(tmp_path):
    links = [(f"elm{number} mlx5_0", 1, "edge", number) for number in (1, 2, 3)]
    topology, tables = routed(tmp_path, links)
    topology.write_text(re.sub(r"lid 3\b", "lid 65535", topology.read_text()))
    result = json.loads(fabscope("paths", "--json", "elm[1-4]", topology, tables, status=2).stdout)
    assert [(finding["kind"], finding["hosts"]) for finding in result["findings"]] == \
        [("host-absent", ["elm4"]), ("invalid-lid", ["elm2"])]
    assert "LID" in fabscope("paths", "elm1,elm2", topology, tables, status=3).stderr
