"""Absent cables, hosts and switches, by each witness; and how they are folded."""

import json
import os
import re

import pytest
from iblab import subnet
from plan_support import by_names, mknet, of_kind
from support import BUILD, LAB, SHARED, check, fabscope, measured, needs_shared, run

FACTORY = "MT4129 ConnectX7   Mellanox Technologies"


def rails(hosts=12, per_leaf=6, count=4):
    """Units of leaves, one for each rail, under three spines."""
    links = [(f"gpu{h + 1:02} mlx5_{r}", 1, f"leaf{h // per_leaf * count + r + 1}", h % per_leaf + 1)
             for h in range(hosts) for r in range(count)]
    return links + [(f"leaf{leaf + 1}", 21 + spine, f"spine{spine + 1}", leaf + 1)
                    for leaf in range(hosts // per_leaf * count) for spine in range(3)]


def without(path, links, gone):
    """Writes the whole fabric as `memory` and `plan.csv` too, with the same GUIDs."""
    whole = by_names(path / "memory", links)
    fabscope("export", "plan", whole, "-o", path / "plan.csv", status=0)
    names = sorted({link[i] for link in links for i in (0, 2)})
    text = whole.read_text()
    for name in filter(re.compile(gone).fullmatch, names):
        text = "\n\n".join(record for record in text.split("\n\n") if not re.search(rf'^(Switch|Ca)\t.*"{name}"', record, re.MULTILINE))
        text = re.sub(rf'^\[.*"{name}" lid.*\n?', "", text, flags=re.MULTILINE)
    (path / "fabric").write_text(text.rstrip("\n") + "\n")
    return path / "fabric"


def witness(path, name):
    return {"plan": ["--plan", path / "plan.csv"], "memory": ["--memory", path / "memory"], "similar": []}[name]


def serious(result):
    return [finding for finding in result["findings"] if finding["severity"] != "info"]


each_witness = pytest.mark.parametrize("by", ["plan", "memory", "similar"])


@each_witness
def test_a_lost_rail_names_the_host_and_the_port(tmp_path, by):
    fabric = without(tmp_path, rails(), "gpu09 mlx5_2")
    result = check(fabric, *witness(tmp_path, by), status=1)
    [finding] = serious(result)
    assert (result["expected_from"], finding["basis"] == "inferred") == (by, by == "similar")
    assert (finding["hosts"], measured(finding, "adapters")) == (["gpu09"], {"value": 3, "expected": 4})
    assert (finding["ports"][0]["node"], finding["ports"][0]["port"]) == ("leaf7", 3) and "mlx5_2" in finding["summary"]
    assert ("expected" in [row["check"] for row in result["not_checked"]]) == (by == "similar")
    assert fabscope("export", "drain", fabric, *witness(tmp_path, by), status=0).stdout == "gpu09\n"


@each_witness
def test_an_absent_leaf_is_one_finding_with_its_hosts(tmp_path, by):
    fabric = without(tmp_path, rails(), "leaf3|gpu0[1-6] mlx5_2")
    [finding] = serious(check(fabric, *witness(tmp_path, by)))
    assert (finding["severity"], finding["hosts"]) == ("warning" if by == "similar" else "critical", [f"gpu0{n}" for n in range(1, 7)])
    assert {(f"spine{n}", 3) for n in (1, 2, 3)} <= {(port["node"], port["port"]) for port in finding["ports"]}
    drained = fabscope("export", "drain", "--severity", "critical", fabric, *witness(tmp_path, by), status=0).stdout
    assert drained == ("" if by == "similar" else "gpu[01-06]\n")


@each_witness
def test_a_host_that_is_off_is_a_warning_only_with_a_plan(tmp_path, by):
    [finding] = of_kind(check(without(tmp_path, rails(), "gpu04 .*"), *witness(tmp_path, by)), "link-missing")
    assert (finding["severity"], measured(finding, "hosts")["value"]) == ("warning" if by == "plan" else "info", 1)


@each_witness
def test_many_hosts_that_are_off_on_one_switch_are_a_warning(tmp_path, by):
    fabric = without(tmp_path, rails(24, 12), "gpu(0[3-9]|10) .*")
    [finding] = serious(check(fabric, *witness(tmp_path, by), status=1))
    assert measured(finding, "hosts")["value"] == 8
    assert fabscope("export", "drain", fabric, *witness(tmp_path, by), status=0).stdout == "gpu[03-10]\n"


def test_an_adapter_with_a_factory_name_is_no_lost_rail(tmp_path):
    links = [(FACTORY, *link[1:]) if link[0] == "gpu09 mlx5_2" else link for link in rails()]
    assert of_kind(check(by_names(tmp_path / "f", links), status=0), "link-missing") == []


def test_memory_takes_a_replaced_adapter_and_a_new_host_for_no_fault(tmp_path):
    whole = by_names(tmp_path / "memory", rails())
    guid = re.search(r'"H-(\w+)"\t\t# "gpu09 mlx5_2"', whole.read_text())[1].lstrip("0")
    (tmp_path / "replaced").write_text(whole.read_text().replace(guid[:-1], "7" + guid[1:-1]))
    assert check(tmp_path / "replaced", "--memory", whole, status=0)["findings"] == []
    assert check(whole, "--memory", without(tmp_path, rails(), "gpu12 .*"), status=0)["findings"] == []


def renamed(fabric, old, new):
    fabric.write_text(fabric.read_text().replace(f'"{old}"', f'"{new}"'))
    return fabric


def short_hosts(result):
    return [(f["hosts"], measured(f, "adapters")) for f in serious(result) if f["kind"] == "link-missing"]


@pytest.mark.parametrize("name", [FACTORY, "gpu09 mlx5_0", "gpu09 mlx5_1", "gpu03 mlx5_3"])
def test_a_misnamed_adapter_neither_hides_a_lost_rail_nor_makes_one_up(tmp_path, name):
    fabric = renamed(without(tmp_path, rails(), "gpu09 mlx5_2"), "gpu03 mlx5_1", name)
    assert short_hosts(check(fabric)) == [(["gpu09"], {"value": 3, "expected": 4})]


def test_a_lost_rail_is_found_with_no_whole_host_beside_it(tmp_path):
    fabric = without(tmp_path, rails(18, 6), "gpu1[5-8] .*|gpu13 mlx5_0|gpu14 mlx5_2")
    assert sorted(hosts for hosts, _ in short_hosts(check(fabric))) == [["gpu13"], ["gpu14"]]


def test_memory_knows_a_host_whose_last_adapter_has_lost_its_name(tmp_path):
    fabric = renamed(without(tmp_path, rails(count=2), "gpu09 mlx5_1"), "gpu09 mlx5_0", FACTORY)
    assert short_hosts(check(fabric, *witness(tmp_path, "memory"))) == [(["gpu09"], {"value": 1, "expected": 2})]


def test_a_number_skipped_after_the_last_host_of_a_leaf_is_no_absent_host(tmp_path):
    links = [(f"node{n} mlx5_0", 1, f"leaf{n // 4 + 1}", n % 4 + 1) for n in (0, 1, 4, 5)]
    links += [(f"leaf{n}", 20 + s, f"spine{s}", n) for n in (1, 2) for s in (1, 2)]
    assert not check(by_names(tmp_path / "fabric", links))["findings"]


@each_witness
@pytest.mark.parametrize("gone, drained", [("leaf[67]|gpu(0[7-9]|1[0-2]) mlx5_[12]", "gpu[07-12]"),
                                           ("leaf1[12]|gpu1[3-8] mlx5_[23]", "gpu[13-18]")], ids=["mid-row", "last"])
def test_half_the_leaves_of_a_unit_are_one_finding_with_their_hosts(tmp_path, by, gone, drained):
    fabric = without(tmp_path, rails(18), gone)
    [finding] = serious(check(fabric, *witness(tmp_path, by)))
    assert (measured(finding, "switches")["value"], measured(finding, "hosts")["value"]) == (2, 6)
    assert fabscope("export", "drain", fabric, *witness(tmp_path, by), status=0).stdout == drained + "\n"


def test_the_few_whole_hosts_show_what_the_rest_lack(tmp_path):
    fabric = without(tmp_path, rails(24), "leaf(2|7|12)|gpu0[1-6] mlx5_1|gpu(0[7-9]|1[0-2]) mlx5_2|gpu1[3-8] mlx5_3")
    assert fabscope("export", "drain", fabric, status=0).stdout == "gpu[01-18]\n"


def unchecked(result):
    return " ".join(row["reason"] for row in result["not_checked"] if row["check"] == "missing-links")


def test_hosts_with_far_fewer_links_than_their_family_are_named_as_not_checked(tmp_path):
    assert "gpu13" in unchecked(check(without(tmp_path, rails(18), "leaf1[0-2]|gpu1[3-8] mlx5_[1-3]"), status=0))


def uplinks(leaf, ports, at):
    """To four spines in turn, each of which has two ports for the leaf, from `at` on."""
    return [(leaf, port, f"spine{port % 4}", at + (port - 21) // 4) for port in ports]


def pod(hosts=(8, 8, 8)):
    """Units of two leaves, each with eight uplinks."""
    links = [(f"gpu{unit}{h} mlx5_{r}", 1, f"leaf{2 * unit + r}", h + 1)
             for unit, count in enumerate(hosts) for h in range(count) for r in (0, 1)]
    return links + [link for leaf in range(2 * len(hosts)) for link in uplinks(f"leaf{leaf}", range(21, 29), 2 * leaf + 1)]


def short_switches(result):
    return [(f["ports"][0]["node"], measured(f, "uplinks")) for f in serious(result)]


def test_a_partly_filled_leaf_needs_the_uplinks_that_its_hosts_other_leaves_have(tmp_path):
    links = [link for link in pod((8, 8, 3)) if link[0] != "leaf5" or link[1] > 24]
    assert short_switches(check(by_names(tmp_path / "f", links))) == [("leaf5", {"value": 4, "expected": 8})]


@pytest.mark.parametrize("ports, same_hosts, is_found", [([21], True, True), ([21, 23, 24], False, True), ([21, 22, 23], False, False)])
def test_a_storage_leaf_is_compared_with_its_twin_or_named_as_not_checked(tmp_path, ports, same_hosts, is_found):
    links = pod() + uplinks("store0", ports, 30) + uplinks("store1", range(21, 25), 32)
    links += [(f"oss{h if same_hosts else 4 * r + h} mlx5_{r}", 1, f"store{r}", h + 1) for h in range(4) for r in (0, 1)]
    result = check(by_names(tmp_path / "f", links))
    assert short_switches(result) == [("store0", {"value": len(ports), "expected": 4})] * is_found
    assert ("store0" in unchecked(result)) != is_found


@pytest.mark.parametrize("lost", [("leaf2", 22), ("gpu11 mlx5_0", 1)])
def test_the_silence_that_is_offered_does_not_hide_the_switch_or_the_host(tmp_path, lost):
    [finding] = serious(check(by_names(tmp_path / "short", [link for link in pod() if link[:2] != lost])))
    (tmp_path / "settings").write_text(re.search("`(.*)`", finding["action"])[1] + "\n")
    check(tmp_path / "short", "-c", tmp_path / "settings", status=0)
    for gone, status in ("leaf2|gpu1. mlx5_0", 2), ("gpu11 mlx5_1", 1):
        check(without(tmp_path, pod(), gone), *witness(tmp_path, "plan"), "-c", tmp_path / "settings", status=status)


@each_witness
@pytest.mark.parametrize("gone, name", [("leaf6|gpu(0[7-9]|1[0-2]) mlx5_1", "leaf6"), ("gpu04 .*", "gpu04")])
def test_on_takes_the_name_of_what_is_absent(tmp_path, by, gone, name):
    fabric = without(tmp_path, rails(18), f"{gone}|gpu15 mlx5_2")
    [finding] = check(fabric, *witness(tmp_path, by), "--on", name)["findings"]
    assert "gpu15" not in finding["hosts"]


@each_witness
def test_a_host_has_one_total_whichever_findings_its_links_are_in(tmp_path, by):
    fabric = without(tmp_path, rails(18), "leaf6|gpu(0[7-9]|1[0-2]) mlx5_1|gpu09 mlx5_0")
    assert short_hosts(check(fabric, *witness(tmp_path, by)))[1] == (["gpu09"], {"value": 2, "expected": 4})
    fabric = renamed(without(tmp_path, rails(), "gpu09 mlx5_1"), "gpu09 mlx5_2", FACTORY)
    assert short_hosts(check(fabric, *witness(tmp_path, by))) == [(["gpu09"], {"value": 3, "expected": 4})]


def test_memory_knows_whose_adapter_one_with_a_factory_name_was(tmp_path):
    fabric = without(tmp_path, rails(), "gpu09 mlx5_1|gpu03 .*")
    for name in "gpu09 mlx5_1", "gpu03 mlx5_0", "gpu03 mlx5_2":
        renamed(tmp_path / "memory", name, FACTORY)
    short, off = check(fabric, *witness(tmp_path, "memory"))["findings"]
    assert (short["hosts"], measured(short, "adapters")) == (["gpu09"], {"value": 3, "expected": 4})
    assert (off["hosts"], measured(off, "hosts")["value"]) == (["gpu03"], 1)


def test_a_managed_switch_of_the_plan_has_its_short_name_and_its_aggregation_node_is_no_host(tmp_path):
    links = [*rails(), ("Mellanox Technologies Aggregation Node", 1, "leaf3", 40)]
    fabric = without(tmp_path, links, "leaf3|gpu0[1-6] mlx5_2|Mellanox.*")
    plan = tmp_path / "plan.csv"
    plan.write_text(plan.read_text().replace("leaf3", "MF0;leaf3:MQM8700/U1"))
    [finding] = serious(check(fabric, "--plan", plan))
    assert finding["summary"].startswith("leaf3 ") and "cuts off" not in finding["summary"]


@pytest.mark.parametrize("by", ["memory", "similar"])
def test_a_cable_that_was_moved_along_its_switch_leaves_no_host_absent(tmp_path, by):
    by_names(tmp_path / "memory", rails(18))
    fabric = by_names(tmp_path / "f", [(*link[:3], 9) if link[0] == "gpu09 mlx5_0" else link for link in rails(18)])
    assert [finding["kind"] for finding in check(fabric, *witness(tmp_path, by))["findings"]] == ["miswired"] * (by == "memory")


def test_memory_advises_to_exchange_swapped_plugs_once(tmp_path):
    other = {"gpu09 mlx5_0": "gpu09 mlx5_1", "gpu09 mlx5_1": "gpu09 mlx5_0"}
    fabric = by_names(tmp_path / "f", [(other.get(link[0], link[0]), *link[1:]) for link in rails()])
    [finding] = check(fabric, "--memory", by_names(tmp_path / "memory", rails()))["findings"]
    assert " ".join(finding["evidence"]).count("Exchange the plugs") == 1


def test_the_reading_of_since_is_the_memory_if_there_is_no_other(tmp_path):
    fabric = without(tmp_path, rails(), "spine3")
    result = check(fabric, "--since", tmp_path / "memory", status=2)
    assert (result["expected_from"], [finding["state"] for finding in serious(result)]) == ("memory", ["new"])
    check(fabric, "--since", tmp_path / "memory", "--memory", "off", status=0)


def test_a_silence_takes_its_places_out_of_a_folded_finding(tmp_path):
    net = mknet(tmp_path, "fattree", "--hosts", 512, "--radix", 32, "--faults", "missing=6", "--seed", 2)
    folded = check(net.topology)["findings"]  # three of the cables share a spine, and the rest make a table
    assert [measured(finding, "count")["value"] for finding in folded] == [3, 3]
    first, places = folded[0]["ports"][0], {port["key"] for finding in folded for port in finding["ports"]}
    (tmp_path / "settings").write_text(f"silence link-missing {first['node']}\n")
    result = check(net.topology, "-c", tmp_path / "settings", status=1)
    keys = [{port["key"] for finding in result[part] for port in finding["ports"]} for part in ("findings", "silenced")]
    assert first["key"] in keys[1] and not keys[0] & keys[1] and keys[0] | keys[1] == places


def test_hosts_that_are_cut_off_rank_before_those_that_are_slowed_and_before_bandwidth(tmp_path):
    links = [link for link in rails(24, 12) if link[:2] != ("leaf7", 22)]
    result = check(without(tmp_path, links, "gpu(0[3-9]|10) .*|gpu20 mlx5_1"))
    assert [(measured(f, "hosts") or measured(f, "adapters") or measured(f, "uplinks"))["value"] for f in serious(result)] == [8, 3, 2]


def test_one_cable_is_one_finding_and_each_symptom_keeps_its_key(tmp_path):
    with subnet(tmp_path, "fattree --hosts 32 --radix 8 --faults width=1") as net:
        [end] = [fault["b"] for fault in net.truth["faults"]]
        [slow] = serious(net.check())
        net.lab("set", end["node"], end["port"], "SymbolErrorCounter=500")
        [both] = serious(net.check())
    assert both["kind"] == "link-errors" and {port["key"] for port in slow["ports"]} < {port["key"] for port in both["ports"]}


def test_links_of_one_switch_that_went_down_are_one_finding(tmp_path):
    with subnet(tmp_path, "fattree --hosts 16 --radix 8") as net:
        for port in range(1, 5):
            net.lab("set", "leaf002", port, "LinkDownedCounter=20")
            net.lab("set", f"node00{port + 4}", 1, "LinkDownedCounter=20")
        [finding] = serious(net.check())
    assert (finding["kind"], finding["hosts"]) == ("link-flapping", [f"node00{n}" for n in range(5, 9)])


def test_drain_behind_a_hung_leaf(tmp_path):
    with subnet(tmp_path, "fattree --hosts 16 --radix 8") as net:
        net.fabscope("snapshot", "-o", "whole", status=0)
        net.lab("sm", "sweep off")
        net.lab("drop", "leaf003", "all", 100)
        net.fabscope("snapshot", "-o", "hung")
    for known in ["--plan", "plan.csv"], ["--memory", "whole"]:
        assert fabscope("export", "drain", "hung", *known, cwd=tmp_path, status=0).stdout == "node[009-012]\n"
        [hung] = serious(check("hung", *known, "--on", "leaf003", cwd=tmp_path, status=2))
        assert (hung["key"], hung["ports"][-1]["node"]) == (serious(check(tmp_path / "hung"))[0]["key"], "leaf003")
        assert "leaf003" in hung["summary"] and len(serious(check("hung", *known, cwd=tmp_path))) == 1
        (tmp_path / "settings").write_text("silence node-unresponsive spine*\n")
        check("hung", *known, "-c", "settings", cwd=tmp_path, status=0)
        done = fabscope("export", "drain", "--json", "--severity", "critical", "hung", *known, cwd=tmp_path, status=0)
        assert (json.loads(done.stdout)["hostlist"], json.loads(done.stdout)["complete"]) == ("node[009-012]", not done.stderr)
    done = fabscope("export", "drain", "--json", "hung", cwd=tmp_path, status=3)
    assert "--plan" in done.stderr and json.loads(done.stdout)["complete"] is False


@pytest.mark.parametrize("shape, hung, drained", [("rail --hosts 8 --radix 8 --rails 4", "leaf003", "gpu[001-004]\n"),
                                                  ("fattree --hosts 16 --radix 8", "spine002", "")])
def test_drain_needs_no_plan_on_rails_or_for_a_spine(tmp_path, shape, hung, drained):
    with subnet(tmp_path, shape) as net:
        net.lab("sm", "sweep off")
        net.lab("drop", hung, "all", 100)
        net.fabscope("snapshot", "-o", "hung")
    assert of_kind(check(tmp_path / "hung"), "link-missing") == []
    assert fabscope("export", "drain", "hung", cwd=tmp_path, status=0).stdout == drained
    assert fabscope("export", "drain", "--severity", "critical", "hung", cwd=tmp_path, status=3 if drained else 0).stdout == ""


def test_leaves_with_few_hosts_stay_leaves_when_they_lose_a_spine(tmp_path):
    """The second pod is first reached over the spines that the storage leaves share with it."""
    links = [(f"node{leaf}{h} mlx5_0", 1, f"leaf{leaf}", h + 1) for leaf in range(8) for h in range(6 if leaf < 4 else 1)]
    links += [(f"leaf{leaf}", 7 + s, f"spine{leaf // 4}{s}", leaf % 4 + 1) for leaf in range(8) for s in range(6)]
    links += [(f"spine{pod}{s}", 7, f"core{s}", pod + 1) for pod in (0, 1) for s in range(6)]
    links += [(f"oss{n}{h} mlx5_0", 1, f"store{n}", h + 1) for n in (0, 1) for h in range(4)]
    links += [(f"store{n}", 7 + s, f"spine1{s}", 5 + n) for n in (0, 1) for s in (4, 5)]
    result = check(by_names(tmp_path / "f", [link for link in links if "spine13" not in link]))
    assert result["shape"]["tiers"][0]["switches"] == 10 and len(result["shape"]["tiers"]) == 3


@needs_shared
def test_hosts_on_a_spine_change_nothing():
    for name in "two-hosts.txt", "three-hosts.txt":
        result = check(SHARED / "cases/host-on-spine" / name, status=0)
        assert [tier["switches"] for tier in result["shape"]["tiers"]] == [8, 4]


def test_the_simulator_builds_an_irregular_fabric_as_the_score_writes_it(tmp_path):
    """ibnetdiscover vouches for the text that the score gives to `check`."""
    words = "fattree --hosts 20 --radix 12 --seed 3 --irregular storage,managers,director,factory-adapters,sharp"
    with subnet(tmp_path, words) as net:
        (tmp_path / "real").write_text(net.run("ibnetdiscover", status=0).stdout)
    code = ("import sys; from ibnet.options import *; from ibnet.output import *; "
            "print(topology_text(build(make_parser(None).parse_args(sys.argv[1:]))))")
    (tmp_path / "ours").write_text(run("/usr/bin/python3", "-c", code, *words.split(), cwd=LAB, status=0).stdout)
    real, ours = (sorted(sorted(line.split(",")) for line in fabscope("export", "plan", tmp_path / name, status=0).stdout.splitlines())
                  for name in ("real", "ours"))
    assert real == ours and len(real) > 40


@pytest.mark.plain_build
def test_a_sample_of_the_score():
    """So few faults cannot show the last per cent, so the goals are left to `make score`."""
    done = run(LAB / "score", "--seed", "sample", "--faulty", 120, "--sound", 40, env={**os.environ, "FS_BUILD": str(BUILD)})
    lines = re.findall(r"found ([\d.]+)%.*?alone ([\d.]+)%.*?(\d+) false on sound.*?(\d+) false on faulty", done.stdout)
    assert len(lines) == 3, done.stderr
    for (found, first, on_sound, on_faulty), least in zip(lines, (100, 100, 97)):
        assert float(found) >= least and float(first) >= 95, done.stdout
        assert int(on_sound) == 0 and int(on_faulty) <= (0 if least == 100 else 2), done.stdout
