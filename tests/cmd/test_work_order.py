"""export repairs: the work order."""

import csv
import random
from collections import Counter

import pytest

from cabling import RAILS, Cluster, miswired_cluster, natural
from iblab import subnet
from phylab import needs_register_database, phy, registers
from plan_support import as_json, by_names, mknet
from support import ROOT, check, fabscope

EXAMPLE = ROOT / "examples/faulty-fabric"


def repairs(*arguments):
    return list(csv.DictReader(fabscope("export", "repairs", *arguments, status=0).stdout.splitlines()))


def swap(cluster, one, other):
    far_ends = cluster.unplug(one), cluster.unplug(other)
    cluster.connect(one, far_ends[1])
    cluster.connect(other, far_ends[0])


@pytest.mark.parametrize("shape", [RAILS, ("fattree", "--hosts", 72, "--radix", 8), ("torus", "--hosts", 32)], ids=lambda s: s[0])
def test_following_it_row_by_row_gives_the_planned_fabric(tmp_path, shape):
    cluster, tasks = Cluster(tmp_path, shape), Counter()
    sheet, sound = cluster.sheet(), dict(cluster.peer)
    for seed in range(40):
        count = seed % 20 + 1
        cluster.miswire(random.Random(seed), count)
        rows = repairs("--plan", sheet, cluster.topology())
        cluster.follow(rows)
        assert cluster.peer == sound, seed
        assert len(rows) <= 2 * count and not any(row["guess"] for row in rows)
        first_rows = [row for i, row in enumerate(rows) if not i or row["job"] != rows[i - 1]["job"]]
        assert [row["job"] for row in first_rows] == [str(job + 1) for job in range(len(first_rows))]
        assert first_rows == sorted(first_rows, key=lambda row: (natural(row["rack"]), natural(row["height"])))
        tasks.update(row["task"] for row in rows)
    assert set(tasks) == {"unplug", "move", "plug", "connect", "remove"}
    result = check("--plan", sheet, cluster.topology(), status=0)
    assert result["plan"]["matched"] == len(cluster.planned) and repairs("--plan", sheet, cluster.topology()) == []


def test_a_row_has_both_ends_with_the_cells_of_the_sheet(tmp_path):
    (tmp_path / "sheet.csv").write_text(
        "Rack;U;Host;Port;Label;Rack;U;Switch;Switch Port;Label;Length (m);Media;Crew\n"
        "A7;12;gpu1;mlx5_0;gpu1-0;B2;40;leaf;3/1;leaf-3.1;7,5;AOC;north\n"
        "A7;12;gpu1;mlx5_1;gpu1-1;B2;40;leaf;3/2;leaf-3.2;3;DAC;south\n")
    topology = by_names(tmp_path / "fabric", [("gpu1 mlx5_0", 1, "leaf", 9)], ports=64)
    move, connect = sorted(repairs("--plan", tmp_path / "sheet.csv", topology), key=lambda row: row["task"] != "move")

    def end(row, side):
        return [row[side + column] for column in ("rack", "height", "device", "port", "cage", "label")]

    assert end(move, "") == ["B2", "40", "leaf", "5", "3/1", "leaf-3.1"]
    assert end(move, "from_") == ["B2", "40", "leaf", "9", "5/1", "leaf-3.1"]
    assert end(move, "far_") == ["A7", "12", "gpu1 mlx5_0", "1", "", "gpu1-0"]
    assert "port 9" in move["now"] and "port 5" in move["planned"] and (move["bring"], move["notes"]) == ("", "Crew: north")
    assert (connect["task"], connect["bring"], connect["notes"]) == ("connect", "cable (DAC, length 3 m)", "Crew: south")
    assert end(connect, "far_")[:3] == ["A7", "12", "gpu1 mlx5_1"]


@pytest.mark.parametrize("headings, roles", [
    ("Src Rack,Src RU,Src Device,Src Port,Dst Cabinet,Dst Elevation,Dst Device,Dst Port",
     "a_rack a_height a_name a_port b_rack b_height b_name b_port"),
    ("Host,Port,Host Rack,Leaf,Leaf Port,Leaf Rack,Cable Length,Cable PN", "a_name a_port a_rack b_name b_port b_rack length type"),
    ("From Device,From Port,From Label,To Device,To Port,To Label,Backtrack,Status", "a_name a_port a_label b_name b_port b_label - -")])
def test_columns_for_the_rack_are_found_by_their_headings(tmp_path, headings, roles):
    cells = {"a_name": "gpu1", "a_port": "1", "b_name": "leaf", "b_port": "1"}
    (tmp_path / "sheet.csv").write_text(f"{headings}\n" + ",".join(cells.get(role, "7") for role in roles.split()) + "\n")
    result = check("--plan", tmp_path / "sheet.csv", by_names(tmp_path / "fabric", [("gpu1 mlx5_0", 1, "leaf", 1)]))
    assert [column["role"] or "-" for column in result["plan"]["tables"][0]["columns"]] == roles.split()


def test_a_guess_stays_one_and_can_be_followed(tmp_path):
    cluster = Cluster(tmp_path)
    sound = dict(cluster.peer)
    host = next(name for name in cluster.names if " " in name).split()[0]
    swap(cluster, (f"{host} mlx5_1", 1), (f"{host} mlx5_2", 1))
    rows = repairs(cluster.topology())
    assert [(row["task"], row["guess"]) for row in rows] == [("unplug", "guess"), ("move", "guess"), ("plug", "guess")]
    cluster.follow(rows)
    assert cluster.peer == sound


def test_memory_serves_as_a_plan(tmp_path):
    cluster = Cluster(tmp_path)
    sound, before = dict(cluster.peer), cluster.topology("before.txt")
    adapters = [(name, 1) for name in cluster.names if " " in name]
    swap(cluster, adapters[0], adapters[5])
    swap(cluster, adapters[5], adapters[10])
    rows = repairs("--memory", before, cluster.topology())
    cluster.follow(rows)
    assert cluster.peer == sound and len(rows) == 4 and not any(row["guess"] for row in rows)


def test_the_plan_overrules_memory(tmp_path):
    sheet, cluster = miswired_cluster(tmp_path, seed=3, count=12)
    options = "--plan", sheet, "--memory", cluster.topology("before.txt")
    cluster.follow(repairs(*options, cluster.topology()))
    assert repairs(*options, cluster.topology()) == []


def test_what_is_not_work_at_a_rack_is_left_out(tmp_path):
    findings = {finding["key"]: finding["kind"] for finding in check(EXAMPLE)["findings"]}
    done = fabscope("export", "repairs", EXAMPLE, status=0)
    kinds = {findings[row["key"]] for row in csv.DictReader(done.stdout.splitlines())}
    assert "link-errors" in kinds and "route-broken" in set(findings.values()) - kinds and "left out" in done.stderr
    (tmp_path / "check.conf").write_text("silence link-errors\n")
    assert {findings[row["key"]] for row in repairs("--config", tmp_path / "check.conf", EXAMPLE)} == kinds - {"link-errors"}


def test_each_link_of_a_folded_finding_has_its_row(tmp_path):
    net = mknet(tmp_path, "fattree", "--hosts", 200, "--radix", 24, "--faults", "width=20", "--seed", 3)
    rows = repairs(net.topology)
    assert all("many" in row["key"] for row in rows) and {row["task"] for row in rows} == {"reseat"}
    assert ({frozenset([(row["guid"], int(row["port"])), (row["far_guid"], int(row["far_port"]))]) for row in rows}
            == {frozenset((link[side]["guid"], link[side]["port"]) for side in "ab") for link in net.truth["faults"]})


@pytest.mark.plain_build
@needs_register_database
def test_each_part_that_a_finding_names_has_one_row(tmp_path):
    with subnet(tmp_path, "fattree --hosts 32 --radix 16") as net:
        phy(net, "init", "--ndr", "--faults", "dirty-fibre,slow-fan,weak-laser,hot-module,bad-twin-module,dead-lane,pulled-plug")
        net.fabscope("snapshot", "--cables", "-o", tmp_path / "fabric.fab", model=registers(net), status=0)
    rows = repairs(tmp_path / "fabric.fab")
    findings = [finding for finding in check(tmp_path / "fabric.fab")["findings"] if "part" in finding]
    assert {finding["part"] for finding in findings} >= {"fibre", "module", "fan"}
    for finding in findings:
        [row], first = [row for row in rows if row["key"] == finding["key"]], finding["ports"][0]
        assert (row["guid"], int(row["port"] or 0)) == (first["guid"], first["port"]) and row["instruction"].endswith(finding["action"])
        assert finding["part"].replace("plug", "cable") in row["bring"]
        assert bool(row["guess"]) == ("inferred" in (finding["basis"], finding["basis_of_part"]))
    assert {row["task"] for row in rows} >= {"clean", "replace", "inspect"}


def test_a_host_that_the_plan_lacks_is_not_simply_cut_off(tmp_path):
    (tmp_path / "sheet.csv").write_text("Host,Host Port,Switch,Switch Port\na,1,leaf,1\nb,1,leaf,2\n")
    topology = by_names(tmp_path / "fabric", [(f"{host} mlx5_0", 1, "leaf", port) for port, host in enumerate(["a", "sm", "b", "nfs"], 1)])
    rows = repairs("--plan", tmp_path / "sheet.csv", topology)
    assert [(row["task"], "may be in use" in row["instruction"]) for row in rows] == [("remove", True), ("move", False), ("inspect", True)]


@pytest.mark.parametrize("witness", ["--plan", "--memory", None])
def test_plugs_that_are_swapped_in_one_host_are_moved_there(tmp_path, witness):
    cluster = Cluster(tmp_path)
    sound, files = dict(cluster.peer), {"--plan": cluster.sheet(), "--memory": cluster.topology("before.txt")}
    swap(cluster, ("gpu004 mlx5_1", 1), ("gpu004 mlx5_2", 1))
    arguments = *([witness, files[witness]] if witness else []), cluster.topology()
    rows = repairs(*arguments)
    cluster.follow(rows)
    assert cluster.peer == sound and {row["device"] for row in rows} == {"gpu004 mlx5_1", "gpu004 mlx5_2"}
    assert "Exchange the plugs in gpu004" in fabscope("check", "-v", *arguments).stdout


@pytest.mark.parametrize("racks, devices", [(("A", "A", "B", "C"), {"a mlx5_0", "b mlx5_0"}), (("A", "B", "C", "C"), {"x", "y"})])
def test_plugs_are_moved_within_a_rack(tmp_path, racks, devices):
    (tmp_path / "sheet.csv").write_text("Host Rack,Host,Host Port,Switch Rack,Switch,Switch Port\n"
                                        "{0},a,mlx5_0,{2},x,1\n{1},b,mlx5_0,{3},y,1\n,x,9,,y,9\n".format(*racks))
    topology = by_names(tmp_path / "fabric", [("a mlx5_0", 1, "y", 1), ("b mlx5_0", 1, "x", 1), ("x", 9, "y", 9)])
    assert {row["device"] for row in repairs("--plan", tmp_path / "sheet.csv", topology)} == devices


@pytest.mark.parametrize("second_rail, lost", [(False, "n[1-2]"), (True, "a port of n[1-2]")])
def test_a_row_that_cuts_off_hosts_says_so_and_comes_last(tmp_path, second_rail, lost):
    hosts = [(f"n{i} mlx5_0", 1, "leaf1" if i < 3 else "leaf2", i) for i in range(1, 7)]
    hosts += [(f"n{i} mlx5_1", 1, "leaf2", 10 + i) for i in (1, 2) if second_rail]
    trunks = [(f"leaf{leaf}", 20 + i, "spine", 2 * leaf + i) for leaf in (1, 2) for i in (0, 1)]
    (tmp_path / "sheet.csv").write_text("From,From Port,To,To Port,Width\n" + "".join(
        "{},{},{},{},4x\n".format(*link) for link in hosts + trunks))

    def rows(*links):
        return repairs("--plan", tmp_path / "sheet.csv", by_names(tmp_path / "fabric", [*hosts, *links, *trunks[2:]]))

    connect, reseat = rows((*trunks[0], "1xHDR"))
    assert (connect["task"], reseat["task"]) == ("connect", "reseat") and f"cuts off {lost}. " in reseat["instruction"]
    assert ["cuts off" in row["instruction"] for row in rows((*trunks[0], "1xHDR"), trunks[1])] == [False]
    swapped = rows((*trunks[0][:3], 3), (*trunks[1][:3], 2))
    assert ["cuts off" in row["instruction"] for row in swapped] == [False, True, False]


def test_a_row_that_cuts_off_the_manager_says_so(tmp_path):
    with subnet(tmp_path, "fattree --hosts 16 --radix 8") as net:
        for host in ("node001", "node009"):
            net.lab("set", host, 1, "SymbolErrorCounter=800")
        net.fabscope("snapshot", "-o", tmp_path / "fabric.fab", status=0)
        for port in (5, 6, 7):
            net.lab("disable", "leaf001", port)
        net.lab("sweep")
        net.lab("set", "leaf001", 8, "SymbolErrorCounter=800")
        net.fabscope("snapshot", "-o", tmp_path / "one-uplink.fab", status=0)
    [uplink] = [row for row in repairs(tmp_path / "one-uplink.fab") if row["port"] == "8"]
    assert "cuts off node[001-004] and the master subnet manager. " in uplink["instruction"]
    other, manager = repairs(tmp_path / "fabric.fab")
    assert "cuts off" not in other["instruction"] and "cuts off the master subnet manager. " in manager["instruction"]


def test_no_plug_is_moved_to_a_device_that_was_not_found(tmp_path):
    (tmp_path / "sheet.csv").write_text("From,From Port,To,To Port\nn-1,1,leaf,1\nn-2,1,gone,1\nn-3,1,leaf,3\n")
    topology = by_names(tmp_path / "fabric", [("n1 mlx5_0", 1, "leaf", 2), ("n2 mlx5_0", 1, "leaf", 1), ("n3 mlx5_0", 1, "leaf", 3)])
    rows = repairs("--plan", tmp_path / "sheet.csv", topology)
    assert [(row["task"], row["device"], row["port"], row["guess"]) for row in rows] == [
        ("unplug", "leaf", "1", "guess"), ("inspect", "gone", "1", "guess"), ("move", "leaf", "1", "guess")]


def test_a_dead_switch_is_one_row(tmp_path):
    cluster = Cluster(tmp_path)
    spine = next(name for name in cluster.names if "spine" in name)
    for end in [end for end in cluster.peer if end[0] == spine]:
        cluster.unplug(end)
    [row] = repairs("--plan", cluster.sheet(), cluster.topology())
    assert (row["task"], row["device"], row["rack"], row["height"]) == ("inspect", spine, *cluster.place[spine])


def test_cells_from_strangers_are_no_formulas(tmp_path):
    attack = '=cmd|"/c calc"!A1,x'
    with open(tmp_path / "sheet.csv", "w") as file:
        csv.writer(file).writerows([["Source Rack", "Source U", "Source Device", "Source Port", "Target Device", "Target Port",
                                     "Label", "@Note"],
                                    [attack, "+1", "-gpu mlx5_0", 1, "@leaf", 1, "\t=1\n=2", "\x1b[2J"]])
    text = fabscope("export", "repairs", "--plan", tmp_path / "sheet.csv",
                    by_names(tmp_path / "fabric", [("-gpu mlx5_0", 1, "@leaf", 2)]), status=0).stdout
    headings, row = csv.reader(text.splitlines())
    assert len(row) == len(headings) and f"'{attack}" in row and "'@leaf" in row and "\x1b" not in text
    assert not [cell for cell in row if cell.lstrip().startswith(tuple("=+-@"))]


def test_json_has_the_same_rows(tmp_path):
    sheet, cluster = miswired_cluster(tmp_path, seed=5, count=15)
    rows, result = repairs("--plan", sheet, cluster.topology()), as_json("export", "repairs", "--plan", sheet, cluster.topology())
    assert rows and [(row["task"], row["instruction"], row["device"], row["rack"]) for row in rows] == [
        (row["task"], row["instruction"], row["at"]["device"], row["at"]["rack"]) for row in result["rows"]]
