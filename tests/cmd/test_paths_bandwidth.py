"""paths where no table tells the way, the bandwidth that a job has left, and the routes of an earlier time."""

import json
import os
import random
import re
import time

import pytest

from monitor import Daemon, Subnet, until
from plan_support import as_json, by_names, mknet, of_kind, places, routed
from support import FABSCOPE, LAB, fabscope, mksnapshot, run


def two_leaves(uplinks, hosts=4, host_rate="4xHDR"):
    """Hosts a1... and b1... under the leaves a and b, which have a cable of each of these rates to top."""
    links = [(f"{leaf}{i} mlx5_0", 1, leaf, i, host_rate) for leaf in "ab" for i in range(1, hosts + 1)]
    return links + [(leaf, 20 + i, "top", 10 * n + i + 1, rate) for n, leaf in enumerate("ab") for i, rate in enumerate(uplinks)]


def limit(result, pattern="ring"):
    left = result[pattern]["bandwidth"]
    return pytest.approx(left["share"], abs=1e-3), left["bottleneck"] and left["bottleneck"]["cause"]


ALTERNATING = "a1,b1,a2,b2,a3,b3,a4,b4"


@pytest.mark.parametrize("uplinks, ring, all_to_all", [
    (["4xHDR"] * 4, (1, None), (1, None)),
    (["4xHDR"] * 2, (2 / 4, "shared-link"), (2 * 7 / 16, "shared-link")),
    (["4xNDR"] * 2, (1, None), (1, None)),
    (["4xNDR"], (2 / 4, "shared-link"), (2 * 7 / 16, "shared-link")),
    (["1xHDR"], (1 / 16, "slow-link"), (7 / 64, "slow-link")),
])
def test_without_tables_the_links_are_weighed_by_rate(tmp_path, uplinks, ring, all_to_all):
    result = as_json("paths", ALTERNATING, by_names(tmp_path / "f", two_leaves(uplinks)))
    assert (result["flows_by"], result["routes"]) == ("shortest-paths", {"pairs": 56, "routed": 0, "broken": 0, "unknown": 56})
    assert "routes" in str(result["not_checked"])
    assert (limit(result), limit(result, "all_to_all")) == (ring, all_to_all)
    assert result["ring"]["bandwidth"]["gbps"] == pytest.approx(200 * ring[0], abs=0.1)
    assert bool(result["ring"]["collisions"]) == bool(result["better_order"]) == (ring[0] < 1)


def test_a_slow_host_sets_the_pace(tmp_path):
    links = two_leaves(["4xHDR"] * 4)
    links[1] = (*links[1][:4], "2xHDR")
    result = as_json("paths", "a[1-4]", by_names(tmp_path / "f", links))
    bottleneck = result["ring"]["bandwidth"]["bottleneck"]
    assert limit(result) == (0.5, "slow-link") and bottleneck["gbps"] == 100 and not result["better_order"]
    assert {bottleneck["from"]["node"], bottleneck["to"]["node"]} == {"a2 mlx5_0", "a"}


def test_without_tables_a_pair_may_cross_any_shortest_path(tmp_path):
    net = mknet(tmp_path, "fattree", "--hosts", 32, "--radix", 8)
    lines = net.topology.read_text().splitlines()
    slow = [i for i, line in enumerate(lines) if re.match(r'\[8\]\s.*"spine', line)][0]
    lines[slow] = re.sub(r"4x(\w+)$", r"1x\1", lines[slow])
    net.topology.write_text("\n".join(lines) + "\n")
    assert of_kind(as_json("paths", "node001,node032", net.topology), "link-slow")
    for hosts, links in [("node001,node002", 0), ("node009,node032", 16)]:
        result = as_json("paths", hosts, net.topology, status=0)
        assert (result["ring"]["links"], result["paths"], result["findings_elsewhere"]) == (links, [], 1)


def test_hosts_that_no_cables_join(tmp_path):
    links = [(f"{leaf}{i} mlx5_0", 1, leaf, i) for leaf in "ab" for i in (1, 2)]
    result = as_json("paths", "a1,a2,b1", by_names(tmp_path / "f", links), status=2)
    assert result["routes"]["broken"] == 4 and of_kind(result, "route-broken") and result["ring"]["bandwidth"] is None


def test_under_adaptive_routing_a_pair_may_leave_its_tables_path(tmp_path):
    def paths(*options):
        return as_json("paths", "n00002,n00040", mksnapshot(tmp_path, "--hosts", 48, *options)[0])

    static, adaptive = paths("--omit", "groups"), paths()
    assert (static["flows_by"], adaptive["flows_by"]) == ("tables", "shortest-paths")
    assert static["routes"] == adaptive["routes"] and len(adaptive["paths"]) == 2
    assert adaptive["ring"]["links"] > static["ring"]["links"] == 4


def test_collisions_come_with_advice(tmp_path):
    files = routed(tmp_path, [link[:4] for link in two_leaves(["4xHDR"] * 2)])
    result = as_json("paths", ALTERNATING, *files, status=0)
    assert limit(result) == (1 / 4, "shared-link") and result["better_order"]["hosts"] == "a[1-4],b[1-4]"
    text = fabscope("paths", ALTERNATING, *files, status=0).stdout
    assert "a[1-4],b[1-4]" in text and re.search(r"^OK.*25%", text, re.M)
    assert all(result[pattern]["bandwidth"]["bottleneck"]["advice"] in text for pattern in ("ring", "all_to_all"))
    assert as_json("paths", ALTERNATING + ",gone", *files)["better_order"] is None


def expand(hostlist):
    """In order, which Slurm's own expansion keeps too: see test_slurm.py."""
    for stem, first, last in re.findall(r"([^,\[]+)(?:\[(\d+)-(\d+)\])?", hostlist):
        yield from (f"{stem}{n:0{len(first)}}" for n in range(int(first), int(last) + 1)) if first else [stem]


@pytest.mark.parametrize("shape, prefix, hosts, solves_all", [
    ("fattree --hosts 96 --radix 8 --levels 3", "node", 96, True),
    ("rail --hosts 32 --radix 8 --rails 2", "gpu", 32, False),  # its two rails share the upper links
    ("torus --dims 4x4 --hosts 48", "node", 48, False),
])
def test_the_better_order_collides_less_when_it_is_fed_back(tmp_path, shape, prefix, hosts, solves_all):
    net = mknet(tmp_path, *shape.split())
    run(LAB / "lab", "run", net.net, "--", FABSCOPE, "snapshot", "-o", tmp_path / "f.fab", status=0)
    fabric = tmp_path / "f.fab"
    for seed in range(3):
        names = random.Random(seed).sample([f"{prefix}{n + 1:03}" for n in range(hosts)], hosts - seed * hosts // 8)
        before = as_json("paths", ",".join(names), fabric)
        order = before["better_order"]
        assert sorted(expand(order["hosts"])) == sorted(names)
        after = as_json("paths", order["hosts"], fabric)
        assert after["ring"]["collisions"] == order["collisions"] < before["ring"]["collisions"]
        assert after["ring"]["bandwidth"]["share"] == order["share"] > before["ring"]["bandwidth"]["share"]
        assert not solves_all or (order["collisions"], after["better_order"]) == (0, None)


def test_hosts_trade_places_where_grouping_is_not_enough(tmp_path):
    """Both rails of a host end on one leaf, so two flows leave it, and the tables may give them one uplink."""
    net = mknet(tmp_path, "fattree", "--hosts", 48, "--radix", 8, "--oversub", 3)
    pairs = list(range(48))
    for leaf in range(0, 48, 6):
        pairs[leaf:leaf + 6] = random.Random(leaf).sample(pairs[leaf:leaf + 6], 6)
    net.net.write_text(re.sub(r"node(\d+) mlx5_0", lambda m: "h%02d mlx5_%d" % divmod(pairs[int(m[1]) - 1], 2), net.net.read_text()))
    run(LAB / "lab", "run", net.net, "--", FABSCOPE, "snapshot", "-o", tmp_path / "f.fab", status=0)
    before = as_json("paths", "h[00-23]", tmp_path / "f.fab")
    assert before["rails"] == 2 and before["ring"]["collisions"]
    assert as_json("paths", before["better_order"]["hosts"], tmp_path / "f.fab")["ring"]["collisions"] == 0


def next_second():
    now = int(time.time()) + 1
    until(lambda: time.time() > now)
    return f"@{now}"


@pytest.mark.plain_build
def test_a_period_has_the_routes_and_the_waits_of_its_time(tmp_path):
    def paths(*options, hosts="node001,node008", status=None):
        return as_json("paths", hosts, "--state-dir", daemon.state, *options, status=status)

    def history(*options):
        return json.loads(fabscope("history", "--json", "--state-dir", daemon.state, *options, status=0).stdout)

    def is_rerouted():
        daemon("sweep")
        result = paths()
        return result["routes"]["routed"] == 2 and result["paths"][0]["hops"][0]["out_port"] != hop["out_port"]

    # On links this slow, a nearly full PortXmitWait is 5 s: enough even if the period runs long.
    net = run(LAB / "mknet", "fattree", "--hosts", 8, "--radix", 4, "--width", 1, status=0).stdout
    with Subnet(tmp_path, net=net) as subnet, Daemon(subnet, tmp_path / "daemon", interval="1") as daemon:
        until(lambda: paths()["routes"]["routed"] == 2)
        hop = paths()["paths"][0]["hops"][0]
        begin = next_second()
        subnet("set", hop["node"], hop["out_port"], "PortXmitWait=4000000000")
        daemon("sweep")
        sound = next_second()
        subnet("unlink", hop["node"], hop["out_port"])
        until(is_rerouted)
        after = next_second()
        daemon("sweep")
        events = until(lambda: history("--kind", "link-down", "--between", "node001,node008")["events"])

    before = paths("-b", begin, "-e", sound)
    left = before["ring"]["bandwidth"]
    assert before["earlier"] is None and not of_kind(before, "link-missing")
    assert (left["bottleneck"]["cause"], left["bottleneck"]["from"]["port"]) == ("waits", hop["out_port"])
    assert left["share"] == pytest.approx(1 - left["bottleneck"]["wait"], abs=0.01) and left["share_without_waits"] == 1

    cable = (hop["guid"], hop["out_port"])
    during = paths("-b", begin, status=1)
    assert cable in places(of_kind(during, "link-missing")[0])
    assert during["earlier"]["paths"] == before["paths"] != during["paths"]
    for result in paths("-b", after), paths("-b", begin, hosts="node001,node002"):
        assert not of_kind(result, "link-missing") and result["findings_elsewhere"]

    def ends(*options):
        return {(sample["guid"], sample["port"]) for sample in history("-b", begin, *options)["samples"]}

    assert cable in ends("--between", "node001,node008") - ends("node001,node008")
    assert len(ends("--between", "node001,node008")) == 2 * (2 + 4)
    assert ends("--between", "node001,node002") == ends("node001,node002")
    assert cable in places(events[0]) and not history("--kind", "link-down", "node001,node008")["events"]

    (tmp_path / "perfmgr-ib1.conf").write_text(f"state-dir = {daemon.state}\n")
    env = os.environ | {"FABSCOPE_CONFIG_DIR": str(tmp_path)}
    done = fabscope("paths", "--json", "node001,node008", "--instance", "ib1", "-b", begin, "-e", sound, env=env)
    assert json.loads(done.stdout) == before


@pytest.mark.parametrize("text, zone, seconds", [
    ("# Topology file: generated on Sat Jul  4 14:40:00 2026\n", "UTC0", 1783176000),
    ("# Topology file: generated on Sat Jul  4 14:40:00 2026\n", "CET-1CEST,M3.5.0,M10.5.0/3", 1783176000 - 7200),
    ("START_RUN_INFO\nDate\n2026-07-04 14:40:00\nEND_RUN_INFO\n", "JST-9", 1783176000 - 9 * 3600),
    ("START_RUN_INFO\nDate\n2026-07-04 14:40:00 UTC\nEND_RUN_INFO\n", "JST-9", 1783176000),
    ("START_RUN_INFO\nDate\n2026-07-04 14:40:00 EST -0500\nEND_RUN_INFO\n", "JST-9", 1783176000 + 5 * 3600),
])
def test_a_dumps_date_is_local_unless_it_has_a_zone(tmp_path, text, zone, seconds):
    if "RUN_INFO" in text:
        text += "START_NODES\nNodeDesc,NumPorts,NodeType,NodeGUID\nleaf,4,2,0x10\nEND_NODES\n"
    else:
        text += by_names(tmp_path / "f", two_leaves(["4xHDR"])).read_text()
    (tmp_path / "f").write_text(text)
    done = fabscope("check", "--json", tmp_path / "f", env=os.environ | {"TZ": zone})
    assert json.loads(done.stdout)["fabric"]["time"] == seconds
