"""Plans that name devices otherwise than the fabric does, and aliases."""

import csv
import random
import re

import pytest

from cabling import Cluster
from plan_support import by_names, of_kind, places
from support import check, fabscope

EIGHT_RAILS = ("rail", "--hosts", 16, "--radix", 16, "--rails", 8)
HEADING = "Source Device,Source Port,Target Device,Target Port\n"


def as_ib(name):
    return name.replace("mlx5_", "ib")


def unpadded(name):
    return re.sub(r"^([a-z]+)0*(\d+)", lambda found: f"{found[1].upper()}-{int(found[2]):02}", name)


def in_port_cell(name, port):
    return as_ib(name).split() if " " in name else (name, port)


SPELLINGS = {
    "ib in the name": lambda name, port: (as_ib(name), port),
    "ib as the port": in_port_cell,
    "ib with its port": lambda name, port: (name.split()[0], f"{as_ib(name).split()[1]}/1") if " " in name else (name, f"IB1/{port}"),
    "ndt": lambda name, port: (unpadded(name).split()[0], unpadded(as_ib(name))) if " " in name else (name, port),
    "padding": lambda name, port: (unpadded(name), port),
    "padding and ib": lambda name, port: in_port_cell(unpadded(name), port),
    "other switch names": lambda name, port: (name.replace("leaf00", "Row A L").replace("spine0", "S"), port),
    "other switch names and ib": lambda name, port: in_port_cell(name.replace("leaf0", "L").replace("spine0", "S"), port),
    "other host names": lambda name, port: (name.replace("gpu0", "dgx"), port),
}


def faults(result):
    """A sheet need not give the port's number of an adapter that is absent."""
    return sorted((finding["kind"], sorted(place for place in places(finding) if int(place[0], 16)), finding["hosts"])
                  for finding in result["findings"] if finding["kind"] != "plan-name")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    return Cluster(tmp_path_factory.mktemp("cluster"), EIGHT_RAILS)


def judged(folder, topology, sheet, settings=""):
    (folder / "check.conf").write_text(settings)
    return check("--plan", sheet, "-c", folder / "check.conf", topology)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_one_finding_about_names_and_exactly_the_planted_faults(tmp_path, cluster, spelling):
    for seed, count in enumerate((0, 3, 20)):
        cluster.peer = {near: far for link in cluster.planned for near, far in (link, link[::-1])}
        cluster.miswire(random.Random(seed), count)
        for name in ["gpu007 mlx5_2", *(f"gpu012 mlx5_{rail}" for rail in range(8))] if count == 3 else []:
            cluster.unplug((name, 1))
        topology = cluster.topology()
        wanted = judged(tmp_path, topology, cluster.sheet())
        assert not of_kind(wanted, "plan-name") and bool(wanted["findings"]) == bool(count)

        sheet = cluster.sheet(SPELLINGS[spelling])
        guessed = judged(tmp_path, topology, sheet)
        [names] = of_kind(guessed, "plan-name")
        assert guessed["findings"][0] == names and (names["severity"], names["hosts"]) == ("warning", [])
        assert faults(guessed) == faults(wanted)

        lines = fabscope("export", "aliases", "--plan", sheet, topology, status=0).stdout
        assert lines.splitlines() == names["evidence"]
        aliased = judged(tmp_path, topology, sheet, lines)
        assert not of_kind(aliased, "plan-name") and faults(aliased) == faults(wanted)
        assert [finding["basis"] for finding in aliased["findings"]] == [finding["basis"] for finding in wanted["findings"]]


def test_the_lines_on_the_screen_can_be_pasted(tmp_path):
    cluster = Cluster(tmp_path, EIGHT_RAILS)
    sheet, topology = cluster.sheet(SPELLINGS["padding and ib"]), cluster.topology()
    lines = re.findall(r"^ +alias .*\n", fabscope("check", "--plan", sheet, topology, status=1).stdout, re.MULTILINE)
    assert [line.strip() for line in lines] == [*(f"alias ib{rail} mlx5_{rail}" for rail in range(8)), "alias GPU-[01-16] gpu[001-016]",
                                                "alias LEAF-[01-16] leaf[001-016]", "alias SPINE-[01-08] spine[001-008]"]
    assert judged(tmp_path, topology, sheet, "".join(lines))["findings"] == []


def test_a_work_order_has_both_names_and_is_a_guess_until_they_are_confirmed(tmp_path):
    cluster = Cluster(tmp_path, EIGHT_RAILS)
    cluster.connect(cluster.unplug(("leaf001", 1)), ("leaf001", cluster.ports))
    options = "--plan", cluster.sheet(SPELLINGS["padding and ib"]), cluster.topology()
    (tmp_path / "check.conf").write_text(fabscope("export", "aliases", *options, status=0).stdout)
    for settings, guess in (("/dev/null", "guess"), (tmp_path / "check.conf", "")):
        [row] = csv.DictReader(fabscope("export", "repairs", "--config", settings, *options, status=0).stdout.splitlines())
        assert [row[column] for column in ("guess", "device", "name_in_plan", "from_name_in_plan", "far_device", "far_name_in_plan")] == [
            guess, "leaf001", "LEAF-01", "LEAF-01", "gpu001 mlx5_0", "GPU-01 ib0"]


def lettered(name, port):
    return in_port_cell(re.sub(r"leaf0*(\d+)", lambda found: f"LF-{chr(64 + int(found[1]))}", name), port)


@pytest.mark.parametrize("spoilt, spare_adapter", [(2, False), (2, True), (4, False)])
def test_the_last_switch_and_its_adapter_are_found_despite_miswired_uplinks(tmp_path, spoilt, spare_adapter):
    hosts = [(f"gpu{i} mlx5_{rail}", 1, f"leaf{rail + 1}", i) for i in range(1, 9) for rail in range(3)]
    trunks = [(f"leaf{leaf}", 13 + i, "spine", 4 * leaf + i) for leaf in (1, 2, 3) for i in range(4)]
    (tmp_path / "plan.csv").write_text(HEADING + "".join(
        "{},{},{},{}\n".format(*lettered(*link[:2]), *lettered(*link[2:])) for link in hosts + trunks))
    for i in range(spoilt):
        trunks[i] = ("leaf1", 20 + i, *trunks[i][2:])
    topology = by_names(tmp_path / "fabric", hosts + trunks + [("gpu1 mlx5_9", 1, "spine", 30)] * spare_adapter)
    result = judged(tmp_path, topology, tmp_path / "plan.csv")
    assert {"alias LF-A leaf1", "alias ib0 mlx5_0"} <= set(of_kind(result, "plan-name")[0]["evidence"])
    assert (result["plan"]["miswired"], result["plan"]["absent"]) == (spoilt, 0)


def test_a_dead_switch_stays_absent_and_is_a_guess(tmp_path):
    cluster = Cluster(tmp_path)
    for end in [end for end in cluster.peer if end[0] == "leaf002"]:
        cluster.unplug(end)
    [row] = csv.DictReader(fabscope("export", "repairs", "--plan", cluster.sheet(lettered), cluster.topology()).stdout.splitlines())
    assert (row["task"], row["device"], row["guess"]) == ("inspect", "LF-B", "guess")


def one_switch(folder, pairs, settings=""):
    """Each pair is an adapter's name in the plan and in the fabric."""
    (folder / "plan.csv").write_text(HEADING + "".join(f"{name},1,leaf,{port}\n" for port, (name, _) in enumerate(pairs, 1)))
    topology = by_names(folder / "fabric", [(name, 1, "leaf", port) for port, (_, name) in enumerate(pairs, 1) if name])
    return judged(folder, topology, folder / "plan.csv", settings)


def hosts(family, count, *names):
    return [(f"{family}{i} {planned}", f"{family}{i} {actual}") for i in range(1, count + 1) for planned, actual in names]


@pytest.mark.parametrize("pairs, lines", [
    (hosts("gpu", 4, ("ib0", "mlx5_0"), ("ib1", "mlx5_3")) + hosts("store", 2, ("ib0", "mlx5_2"), ("ib1", "mlx5_3")),
     ['alias "gpu[1-4] ib0" mlx5_0', "alias ib1 mlx5_3", 'alias "store[1-2] ib0" mlx5_2']),
    (hosts("gpu", 4, ("ib0", "mlx5_0"), ("ib1", "mlx5_1")) + hosts("login", 1, ("ib0", "mlx4_0")),
     ['alias "gpu[1-4] ib0" mlx5_0', "alias ib1 mlx5_1", 'alias "login1 ib0" mlx4_0']),
    (hosts("dgx", 3, ("mlx5_0", "mlx5_0"), ("mlx5_1", "mlx5_3"), ("mlx5_2", "mlx5_4"), ("mlx5_3", "mlx5_5")),
     ["alias mlx5_1 mlx5_3", "alias mlx5_2 mlx5_4", "alias mlx5_3 mlx5_5"]),
    ([(f"{letter}-node mlx5_0", f"n{9 - i} mlx5_0") for i, letter in enumerate("ab")] + [("n1 mlx5_0", "n01 mlx5_0")], ["alias n1 n01"])],
    ids=["two kinds of host", "a lone adapter", "other numbers", "one mistyped name"])
def test_lines(tmp_path, pairs, lines):
    guessed = one_switch(tmp_path, pairs)
    assert of_kind(guessed, "plan-name")[0]["evidence"] == lines
    aliased = one_switch(tmp_path, pairs, "\n".join(lines))
    assert not of_kind(aliased, "plan-name") and aliased["plan"] == guessed["plan"]
    assert aliased["plan"]["matched"] == sum("-node" not in name for name, _ in pairs)


@pytest.mark.parametrize("pairs, miswired", [
    (hosts("gpu", 6, ("mlx5_0", "mlx5_1"), ("mlx5_1", "mlx5_0")), 12),
    (hosts("gpu", 6, ("mlx5_0", "mlx5_0")) + [("gpu7 mlx5_0", "gpu70 mlx5_0")], 1),
    (hosts("gpu", 6, ("mlx5_0", "mlx5_0")) + [("login1 mlx5_0", "store1 mlx5_0")], 1),
    (hosts("gpu", 1, ("mlx5_0", "mlx5_0"), ("mlx5_1", "mlx5_2")), 1)],
    ids=["every host has its plugs swapped", "another host", "another kind of host", "another adapter of one host"])
def test_wrong_cables_are_not_taken_for_other_names(tmp_path, pairs, miswired):
    result = one_switch(tmp_path, pairs)
    assert not of_kind(result, "plan-name") and result["plan"]["miswired"] == miswired


def test_a_swap_in_the_only_host_stays_one_and_another_order_is_told(tmp_path):
    swapped = ("ib0", "mlx5_1"), ("ib1", "mlx5_0")
    assert one_switch(tmp_path, hosts("gpu", 1, *swapped))["plan"]["miswired"] == 2
    assert "another order" in of_kind(one_switch(tmp_path, hosts("gpu", 5, *swapped)), "plan-name")[0]["summary"]


def test_a_host_with_one_adapter_left(tmp_path):
    result = one_switch(tmp_path, hosts("gpu", 4, ("ib0", "mlx5_0"), ("ib1", "mlx5_1")) + [("gpu5 ib0", None), ("gpu5 ib1", "gpu5 mlx5_1")])
    assert [(finding["kind"], finding["hosts"]) for finding in result["findings"]] == [("plan-name", []), ("link-missing", ["gpu5"])]


def test_a_switch_without_a_name_gets_its_guid(tmp_path):
    (tmp_path / "plan.csv").write_text(HEADING + "".join(f"n{i},1,leaf-1,{i}\n" for i in (1, 2, 3)))
    topology = by_names(tmp_path / "fabric", [(f"n{i} mlx5_0", 1, "A", i) for i in (1, 2, 3)])
    topology.write_text(topology.read_text().replace('"A"', '"Quantum Mellanox Technologies"'))
    [line] = of_kind(judged(tmp_path, topology, tmp_path / "plan.csv"), "plan-name")[0]["evidence"]
    assert line == "alias leaf-1 0x0002c90300000010" and judged(tmp_path, topology, tmp_path / "plan.csv", line)["plan"]["matched"] == 3


def test_an_alias_explains_a_hosts_cage(tmp_path):
    (tmp_path / "plan.csv").write_text(HEADING + "gpu1,OSFP1-1,leaf,1\ngpu1,OSFP1-2,leaf,2\n")
    topology = by_names(tmp_path / "fabric", [("gpu1 mlx5_0", 1, "leaf", 2), ("gpu1 mlx5_1", 1, "leaf", 1)])
    assert judged(tmp_path, topology, tmp_path / "plan.csv")["plan"]["unverified"] == 2
    assert judged(tmp_path, topology, tmp_path / "plan.csv", "Alias = osfp1-[1-2] = mlx5_[0-1]")["plan"]["miswired"] == 2


def test_the_settings_plan_of_a_twin_subnet_is_not_used(tmp_path):
    cluster = Cluster(tmp_path, EIGHT_RAILS)
    (tmp_path / "check.conf").write_text("plan sheet.csv\n")
    for spelling, is_used in (("padding and ib", True), ("other switch names and ib", False)):
        cluster.sheet(SPELLINGS[spelling])
        assert bool(check("-c", tmp_path / "check.conf", cluster.topology()).get("plan")) == is_used


@pytest.mark.parametrize("settings, message", [
    ("alias ib0", "check.conf:1: write: alias"), ("alias a b c", "check.conf:1: write: alias"), ("alias '' b", "write: alias"),
    ("alias a[1-3] b[1-2]", "'a[1-3]' is 3 names, but 'b[1-2]' is 2"), ("alias a[1- b", "check.conf:1: "),
    ("alias a b\nalias A c", "check.conf:2: 'A' is an alias of 'c'"), ("alias a[1-262144] b[1-262144]\n" * 5, "check.conf:5: ")])
def test_bad_aliases(tmp_path, settings, message):
    (tmp_path / "plan.csv").write_text(HEADING + "a,1,leaf,1\n")
    (tmp_path / "check.conf").write_text(settings)
    topology = by_names(tmp_path / "fabric", [("a mlx5_0", 1, "leaf", 1)])
    assert message in fabscope("check", "--plan", tmp_path / "plan.csv", "-c", tmp_path / "check.conf", topology, status=3).stderr


def test_a_strangers_name_cannot_add_to_the_settings(tmp_path):
    (tmp_path / "plan.csv").write_text(HEADING + "".join(f"n{i},1,L1,{i}\n" for i in (1, 2, 3)))
    topology = by_names(tmp_path / "fabric", [(f"n{i} mlx5_0", 1, "x\rsilence=*", i) for i in (1, 2, 3)])
    assert re.fullmatch(r"(alias L1 0x\w+\n)?", fabscope("export", "aliases", "--plan", tmp_path / "plan.csv", topology).stdout)
