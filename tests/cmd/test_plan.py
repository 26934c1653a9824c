"""check --plan, and the shape of a fabric without one."""

import csv
import gzip
import io
import json
import os
import re
import zipfile

import openpyxl
import pytest

from plan_support import by_names, ends, mknet, of_kind, places
from support import FABSCOPE, FIELD, LAB, check, fabscope, mksnapshot, needs_shared, run

CABLING = ("miswired", "link-missing", "link-unplanned")
HEADING = ["Source Device", "Source Port", "Destination Device", "Destination Port"]


def counts(result):
    return tuple(result["plan"][key] for key in ("matched", "miswired", "absent", "unplanned"))


def table(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue()


def against(topology, folder, text, *options):
    (folder / "plan.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return check(topology, "--plan", folder / "plan.csv", *options)


def refusal(topology, folder, data, *options):
    (folder / "plan.csv").write_bytes(data if isinstance(data, bytes) else data.encode())
    return fabscope("check", topology, "--plan", folder / "plan.csv", *options, status=3).stderr


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    net = mknet(tmp_path_factory.mktemp("faulty"), "fattree", "--hosts", 48, "--radix", 12,
                "--faults", "swap,missing,absent")
    net.rows = [row[:4] for row in csv.reader(net.plan.open())][1:]
    net.counts = (len(net.rows) - 4, 2, 2, 0)
    return net


@pytest.mark.parametrize("with_guids", [True, False])
@pytest.mark.parametrize("shape", ["fattree --hosts 72 --radix 8", "rail --hosts 16 --radix 16 --rails 4",
                                   "torus --hosts 32", "dragonfly --hosts 40"])
def test_planted_faults_are_found_at_their_places_and_nothing_else(tmp_path, shape, with_guids):
    for seed in (1, 2):
        net = mknet(tmp_path, *shape.split(), "--faults", "swap=2,missing=2,absent", "--seed", seed)
        rows = [row if with_guids else row[:4] for row in csv.reader(net.plan.open())]
        result = against(net.topology, tmp_path, table(rows))
        found = [(f["kind"], places(f)) for f in of_kind(result, *CABLING)]
        assert len(found) == len(net.truth["faults"]) == 5
        for fault in net.truth["faults"]:
            if fault["kind"] == "swap":
                assert ("miswired", ends(*fault["expected"])) in found
            elif fault["kind"] == "missing" or with_guids:
                assert ("link-missing", ends(fault)) in found
            else:
                assert ("link-missing", {(f"0x{0:016x}", 1), (fault["b"]["guid"], fault["b"]["port"])}) in found


def test_omni_path_topology_xml(tmp_path):
    plan = tmp_path / "topology.xml"
    snapshot, truth = mksnapshot(tmp_path, "--hosts", 48, "--topology", plan, "--fault",
                                 "plan-swap,plan-absent,plan-unlisted,plan-rename,plan-duplicate,down")
    result = check(snapshot, "--plan", plan)
    faults = {fault["kind"]: fault for fault in truth["faults"]}
    assert counts(result)[1:] == (2, 2, 1)
    for planted, kind in [("plan-swap", "miswired"), ("down", "link-missing"), ("plan-unlisted", "link-unplanned")]:
        assert any((faults[planted]["guid"], faults[planted]["port"]) in places(f) for f in of_kind(result, kind))
    assert len(of_kind(result, *CABLING)) == 4
    assert [p["guid"] for p in of_kind(result, "plan-name")[0]["ports"]] == [faults["plan-rename"]["peer"]["guid"]]


def test_a_fabric_is_clean_against_its_own_plan_and_snapshot(tmp_path, faulty):
    for fabric in (faulty.topology, mksnapshot(tmp_path, "--hosts", 16)[0]):
        fabscope("export", "plan", fabric, "-o", tmp_path / "own.csv", status=0)
        fabscope("snapshot", fabric, "-o", tmp_path / "own.fab", status=0)
        for plan in (tmp_path / "own.csv", tmp_path / "own.fab", fabric):
            result = check(fabric, "--plan", plan)
            assert counts(result) == (result["fabric"]["links"], 0, 0, 0)
            assert not of_kind(result, *CABLING, "link-slow", "plan-name")


def test_a_topology_that_is_cut_short_is_no_plan(tmp_path, faulty):
    text = faulty.topology.read_text()
    assert "cut short" in refusal(faulty.topology, tmp_path, text[:len(text) // 2])


def test_a_swap_says_which_plug_goes_where(tmp_path):
    fabric = by_names(tmp_path / "f.txt", [("a mlx5_0", 1, "leaf", 2), ("b mlx5_0", 1, "leaf", 1)])
    for rows in ([["a", 1, "leaf", 1], ["b", 1, "leaf", 2]], [["leaf", 1, "a", 1], ["b", 1, "leaf", 2]]):
        [finding] = of_kind(against(fabric, tmp_path, table([HEADING] + rows)), *CABLING)
        assert finding["action"] == "Exchange the plugs in leaf port 2 and leaf port 1."


def test_three_cables_in_a_ring_are_one_finding(tmp_path):
    fabric = by_names(tmp_path / "f.txt", [(f"h{i} mlx5_0", 1, "leaf", i % 3 + 1) for i in (1, 2, 3)])
    result = against(fabric, tmp_path, table([HEADING] + [[f"h{i}", 1, "leaf", i] for i in (1, 2, 3)]))
    assert [f["action"] for f in of_kind(result, *CABLING)] == [
        "Take the plug out of leaf port 2; move the plug in leaf port 3 to leaf port 2; move the plug in leaf port 1 to leaf port 3; "
        "put the first plug into leaf port 1."]


@pytest.mark.parametrize("count, action", [
    (2, "Move the plug in leaf port 2 to leaf port 3; move the plug in leaf port 1 to leaf port 2."),
    (5, "Move the plugs in the order that `fabscope export repairs` gives.")])
def test_a_chain_starts_at_its_free_port(tmp_path, count, action):
    fabric = by_names(tmp_path / "f.txt", [(f"h{i} mlx5_0", 1, "leaf", i + 1) for i in range(count)])
    result = against(fabric, tmp_path, table([HEADING] + [[f"h{i}", 1, "leaf", i + 2] for i in range(count)]))
    assert [f["action"] for f in of_kind(result, *CABLING)] == [action]


SAVINGS = {
    "semicolons": lambda rows: table([HEADING] + rows, ";"),
    "tabs": lambda rows: table([HEADING] + rows, "\t"),
    "byte-order mark and CRLF": lambda rows: "\ufeff" + table([HEADING] + rows).replace("\n", "\r\n"),
    "Excel's Unicode text": lambda rows: table([HEADING] + rows, "\t").encode("utf-16"),
    "remarks in a code page": lambda rows: table([HEADING + ["Remark"]] + [[*row, "geprüft"] for row in rows]).encode("cp1252"),
    "upper case": lambda rows: table([HEADING] + rows).upper(),
    "title": lambda rows: table([["Hall 2; rev. 3, final"], [], HEADING] + rows, ";"),
    "empty rows": lambda rows: table([HEADING] + rows).replace("\n", "\n,,,\n\n"),
    "reordered": lambda rows: table([[row[i] for i in (3, 0, 2, 1)] for row in [HEADING] + rows]),
    "unsided": lambda rows: table([["Rack", "Name", "Port", "Rack", "Name", "Port"]]
                                  + [[7, *row[:2], 9, *row[2:]] for row in rows]),
    "kinds": lambda rows: table([["Switch port", "Host", "Switch", "Host port"]]
                                + [[row[3], row[0], row[2], row[1]] for row in rows]),
    "two heading rows": lambda rows: table([["From", "", "To", ""], ["Port", "Name", "Port", "Name"]]
                                           + [[row[1], row[0], row[3], row[2]] for row in rows]),
    "repeated heading and total": lambda rows: table([HEADING] + rows[:9] + [HEADING] + rows[9:] + [["Total", 96]]),
    "both directions": lambda rows: table([HEADING] + rows + [row[2:] + row[:2] for row in rows]),
    "words": lambda rows: table([HEADING] + [[a, f"P{p}", f" {b} ", f"Port {q}"] for a, p, b, q in rows]),
    "no-break spaces": lambda rows: table([HEADING] + rows).replace(" ", "\xa0").replace(",", "\xa0,"),
    "domains": lambda rows: table([HEADING] + [[row[0].replace(" ", ".example.org "), *row[1:]] for row in rows]),
    "merged cells": lambda rows: table([HEADING] + [["" if i and rows[i - 1][0] == row[0] else row[0], *row[1:]]
                                                    for i, row in enumerate(rows)]),
    "topo": lambda rows: "".join(f"HCA {a.split()[0]}\n  P{p} -4x-50G-> SW {b} P{q}\n" for a, p, b, q in rows),
    "topo with CR": lambda rows: SAVINGS["topo"](rows).replace("\n", "\r"),
    "CR": lambda rows: table([HEADING] + rows).replace("\r\n", "\n").replace("\n", "\r"),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_the_way_a_plan_is_saved_does_not_matter(tmp_path, faulty, saving):
    clean = against(faulty.topology, tmp_path, table([HEADING] + faulty.rows))
    result = against(faulty.topology, tmp_path, SAVINGS[saving](faulty.rows))
    assert counts(result) == counts(clean) == faulty.counts
    assert [places(f) for f in of_kind(result, *CABLING)] == [places(f) for f in of_kind(clean, *CABLING)]


def test_a_workbook_with_several_sheets(tmp_path, faulty):
    book = openpyxl.Workbook()
    book.active.append(["Notes only"])
    for title, rows in [("Hosts", faulty.rows[:48]), ("Trunks", faulty.rows[48:]), ("Old", [["x", 1, "y", 1]])]:
        sheet = book.create_sheet(title)
        for row in [["Cabling"], [], [None] + HEADING] + [[None, a, int(p), b, int(q)] for a, p, b, q in rows]:
            sheet.append(row)
    sheet.sheet_state = "hidden"
    book.save(tmp_path / "plan.xlsx")
    result = check(faulty.topology, "--plan", tmp_path / "plan.xlsx")
    assert counts(result) == faulty.counts
    assert re.search(r"plan.xlsx\[Trunks\]:\d+", json.dumps(result["findings"]))
    assert "damaged workbook" in refusal(faulty.topology, tmp_path, (tmp_path / "plan.xlsx").read_bytes()[:3000])


def test_several_plans_compressed_or_piped(tmp_path, faulty):
    (tmp_path / "hosts.gz").write_bytes(gzip.compress(table([HEADING] + faulty.rows[:48]).encode()))
    result = check(faulty.topology, "--plan", tmp_path / "hosts.gz", "--plan", "-",
                   input=table([HEADING] + faulty.rows[40:]))
    assert counts(result) == faulty.counts


def test_columns_that_cannot_be_told_apart_can_be_named(tmp_path, faulty):
    rows = [[a, b, p, q] for a, p, b, q in faulty.rows]
    for heading in (["Name", "Name", "Port", "Port"], ["Gerät", "Ziel", "Buchse", "Buchse"]):
        assert "--plan-columns" in refusal(faulty.topology, tmp_path, table([heading] + rows))
        for columns in ("1,3,2,4", ",".join(heading[i].lower() for i in (0, 2, 1, 3))):
            result = against(faulty.topology, tmp_path, table([heading] + rows), "--plan-columns", columns)
            assert counts(result) == faulty.counts
    assert counts(against(faulty.topology, tmp_path, table(rows), "--plan-columns", "1,3,2,4")) == faulty.counts


def zip_of(name):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr(name, "x")
    return data.getvalue()


@pytest.mark.parametrize("data, message", [
    (table([HEADING, ["node001", 1, "leaf001", 1], [], ["node002", 1, "LEAF001", "Port 1"]]), r"csv:4: .*csv:2 "),
    (table([HEADING, ["node001", 1, "leaf001", 1], ["leaf001", 2, "node001", 1]]), r"csv:3: .*csv:2 "),
    (table([HEADING, ["node001", 1, "leaf001", 13]]), r"csv:2: leaf001 has no port 13 \(it has 12\)"),
    (table([HEADING, ["node001", 1, "leaf001", "left"]]), r"csv:2: 'left' is no port"),
    (table([HEADING, ["leaf001", 1, "leaf001", 1]]), "the same port"),
    (table([HEADING]) + 'node001,1,"leaf001,1\nnode002,1,leaf001,2\n', "csv:2: a quote is never closed"),
    (table([HEADING + ["Source GUID"], ["node001", 1, "leaf001", 1, "2.5E+17"]]), "csv:2: '2.5E.17' is no GUID"),
    (table([HEADING]), "lists no cables"),
    (table([HEADING]).encode("utf-32"), "csv: this is not UTF-8 text"),
    (table([HEADING, ["node001", 1, "leaf001\xa0", 1]]).encode("cp1252"), "csv:2: this is not UTF-8 text"),
    (zip_of("notes.txt"), "no xlsx workbook"),
    ("", "empty"),
], ids=range(12))
def test_a_bad_plan_is_refused_with_its_place(tmp_path, faulty, data, message):
    assert re.search(message, refusal(faulty.topology, tmp_path, data))


@pytest.mark.parametrize("name, ports, number, planned", [
    ("MF0;Leaf-7:MQM8700/U1", 41, 21, ["leaf-7", "Port 21"]),
    ("leaf-7", 41, 21, ["MF0;LEAF-7:MQM8700/U1", "IB1/21"]),
    ("MF0;core:MCS8500/L06/U2", 41, 20, ["CORE", "Blade 6_Port 2/20"]),
    ("MF0;core:MCS7500/L06/U1", 36, 3, ["core", "L06/U1/P3"]),
    ("ndr", 65, 28, ["ndr", "14/2"]),
    ("ndr", 65, 27, ["ndr", "1/14/1"]),
    ("ndr", 65, 2, ["ndr", "sw1p2"]),
    ("split-ndr", 129, 56, ["split-ndr", "1/14/2/2"]),
    ("split-hdr", 81, 6, ["split-hdr", "3/2"]),
])
def test_port_labels(tmp_path, name, ports, number, planned):
    for at, expected in ((number, (1, 0, 0, 0)), (number + 1, (0, 1, 0, 0))):
        fabric = by_names(tmp_path / "f.txt", [("gpu1 mlx5_0", 1, name, at)], ports)
        assert counts(against(fabric, tmp_path, table([HEADING, ["gpu1", "mlx5_0", *planned]]))) == expected


@pytest.mark.parametrize("devices", [(0, 1, 2), (0, 3, 4)])
def test_point_to_point_sheets_number_the_adapters(tmp_path, devices):
    fabric = by_names(tmp_path / "f.txt", [(f"dgx mlx5_{d}", 1, "leaf", i + 1) for i, d in enumerate(devices)])
    heading = ["Rack", "U", "Name", "HCA/Port", "Rack", "U", "Name", "Port"]
    for ports, expected in (((1, 2, 3), (3, 0, 0, 0)), ((1, 3, 2), (1, 2, 0, 0))):
        rows = [["A1", 4, "dgx", i + 1, "A2", 30, "leaf", port] for i, port in enumerate(ports)]
        assert counts(against(fabric, tmp_path, table([heading] + rows))) == expected


def test_slow_links_and_nameless_adapters(tmp_path):
    fabric = by_names(tmp_path / "f.txt", [("a mlx5_0", 1, "leaf", 1, "4xEDR"), ("b mlx5_0", 1, "leaf", 2, "4xEDR"),
                                           ("MT4123 ConnectX6 Mellanox Technologies", 1, "leaf", 3, "4xEDR")])
    rows = [HEADING + ["Speed"], ["a", 1, "leaf", 1, "200G"], ["b", 1, "leaf", 2, "EDR"], ["c", 1, "leaf", 3, ""]]
    result = against(fabric, tmp_path, table(rows))
    assert [f["ports"][0]["node"] for f in of_kind(result, "link-slow")] == ["a mlx5_0"]
    assert counts(result) == (2, 0, 0, 0) and result["plan"]["unverified"] == 1


def test_a_contradiction_at_an_absent_device_is_a_finding(tmp_path, faulty):
    result = against(faulty.topology, tmp_path, table([HEADING, ["gone", 7, "lost", 1], ["gone", 7, "lost", 2]]))
    [finding] = of_kind(result, "plan-contradiction")
    assert re.match(r"plan.csv:2 has .* plan.csv:3 has", finding["evidence"][0])


def test_a_dead_switch_is_one_finding(tmp_path):
    fabric = by_names(tmp_path / "f.txt", [("a mlx5_0", 1, "spine", 1)])
    rows = [["a", 1, "spine", 1], ["leaf", 9, "spine", 2]] + [[f"h{i}", 1, "leaf", i] for i in range(1, 5)]
    [finding] = of_kind(against(fabric, tmp_path, table([HEADING] + rows)), *CABLING)
    assert (finding["severity"], finding["hosts"], finding["measurements"]["count"]["value"]) == ("critical", ["h1", "h2", "h3", "h4"], 5)


@needs_shared
def test_the_vendors_report_on_a_real_fabric():
    arguments = [FIELD / "ibnetdiscover/hdr-directors-no-tabs.txt.xz",
                 "--plan", FIELD / "cabling/hdr-directors-switch-to-host.ndt",
                 "--plan", FIELD / "cabling/hdr-directors-switch-to-switch.ndt.xz"]
    result = check(*arguments)
    vendor = json.loads((FIELD / "cabling/hdr-directors-expected-report.json").read_text())["report"]
    assert counts(result)[1:] == (2, 2, 107)
    for kind, links in [("link-unplanned", vendor["missing_in_ndt"]), ("link-missing", vendor["missing_in_ufm"]),
                        ("miswired", [link for pair in vendor["miss_wired"] for link in pair.values()])]:
        theirs = {end for link in links for end in link.lower().split(" - ") if re.search(r"ib0/\d+$", end)}
        ours = {f"{re.sub('MF0;|:.*', '', p['node']).lower()}/{p['port']}"
                for f in of_kind(result, kind) for p in f["ports"] if "ib0" in p["node"].lower()}
        assert ours == theirs
    assert len(fabscope("check", *arguments).stdout.splitlines()) <= 25


@needs_shared
@pytest.mark.parametrize("name, rows, links", [
    ("cabling/hdr-directors-switch-to-host.ndt", 2223, 2223),
    ("cabling/hdr-directors-switch-to-switch.ndt.xz", 6390, 3195),
    ("cabling/spreadsheet-switch-to-switch.csv", 400, 400),
    ("cabling/demo-fat-tree-128.topo", None, 256),
    ("cabling/demo-credit-loops.topo", None, 48),
    ("opa/detailed_topology.csv", 25, 25),
    ("opa/minimal_topology.csv", 25, 25),
    ("opa/linksum_swd06.csv", 288, 288),
])
def test_every_plan_from_the_field_is_read(faulty, name, rows, links):
    plan = check(faulty.topology, "--plan", FIELD / name)["plan"]
    assert plan["links"] == links and rows in (None, plan["files"][0]["rows"])


@pytest.mark.parametrize("shape, kind, tiers, oversubscription", [
    ("fattree --hosts 108", "fat-tree", [6, 3], 1),
    ("fattree --hosts 96 --oversub 2 --radix 12", "fat-tree", [12, 4], 2),
    ("fattree --hosts 128 --radix 8", "fat-tree", [32, 32, 16], 1),
    ("fattree --hosts 75 --radix 8", "fat-tree", [19, 20, 16], 75 / 76),
    ("rail --hosts 64", "rail-optimised", [16, 8], 1),
    ("rail --hosts 37 --radix 16 --rails 4", "rail-optimised", [20, 24, 16], 148 / 160),
    ("ring --hosts 12", "other", [], None),
    ("torus --hosts 32", "other", [], None),
    ("dragonfly --hosts 40", "other", [], None),
])
def test_a_sound_fabric_has_its_shape_and_no_warning(tmp_path, shape, kind, tiers, oversubscription):
    result = check(mknet(tmp_path, *shape.split()).topology)
    assert result["status"] == "ok", result["findings"]
    assert (result["shape"]["kind"], [tier["switches"] for tier in result["shape"]["tiers"]]) == (kind, tiers)
    assert not tiers or result["shape"]["tiers"][0]["oversubscription"] == pytest.approx(oversubscription, 1e-3)


@pytest.mark.parametrize("shape", ["fat2", "fat3", "ring", "torus"])
def test_no_omni_path_shape_is_called_miswired(shape):
    snapshot = run(LAB / "mksnapshot", "--shape", shape, "--hosts", 50, "--omit", "stats,qos,cables").stdout
    assert not of_kind(check("-", input=snapshot), "miswired")


@pytest.mark.parametrize("shape", ["fattree --hosts 128 --radix 16", "rail --hosts 24 --radix 16 --rails 4"])
def test_swaps_are_found_without_a_plan(tmp_path, shape):
    seen = 0
    for seed in range(1, 9):
        net = mknet(tmp_path, *shape.split(), "--faults", "swap", "--seed", seed)
        [fault] = net.truth["faults"]
        found = [places(f) for f in of_kind(check(net.topology), "miswired")]
        # Two hosts with one adapter each can trade places without leaving a trace.
        hidden = fault["actual"][0]["a"]["node"].startswith("node")
        assert found == ([] if hidden else [ends(*fault["actual"])]), seed
        seen += not hidden
    assert seen >= 3


@pytest.mark.parametrize("change, wrong", [
    ({}, set()),
    ({(3, 0): 1, (3, 1): 0}, {"gpu3 mlx5_0", "gpu3 mlx5_1"}),
    ({(3, 0): 2}, {"gpu3 mlx5_0"}),
    ({(3, 0): 1, (3, 1): 2, (3, 2): None}, set()),  # its first adapter has dropped off the bus
])
def test_wrong_rails(tmp_path, change, wrong):
    links = [(f"leaf{rail}", 30 + spine, f"spine{spine}", rail + 1) for rail in range(3) for spine in range(2)]
    for host, rail in ((host, rail) for host in range(8) for rail in range(3)):
        if (leaf := change.get((host, rail), rail)) is not None:
            links.append((f"gpu{host} mlx5_{rail}", 1, f"leaf{leaf}", 1 + host * 3 + rail))
    found = of_kind(check(by_names(tmp_path / "f.txt", links)), "miswired")
    assert len(found) == bool(wrong)
    assert {p["node"] for f in found for p in f["ports"] if " " in p["node"]} == wrong


def test_a_cable_between_two_leaves_breaks_the_pattern(tmp_path):
    links = [(f"leaf{leaf}", 20 + spine, f"spine{spine}", leaf + 1) for leaf in range(6) for spine in range(4)]
    links += [(f"h{leaf}{i} mlx5_0", 1, f"leaf{leaf}", i + 1) for leaf in range(6) for i in range(4)]
    [finding] = of_kind(check(by_names(tmp_path / "f.txt", links + [("leaf1", 30, "leaf2", 30)])), "miswired")
    assert finding["severity"] == "warning" and {p["node"] for p in finding["ports"]} == {"leaf1", "leaf2"}


def test_either_end_silences_a_planned_cable(tmp_path):
    topology = by_names(tmp_path / "f", [("a mlx5_0", 1, "leaf", 1), ("b mlx5_0", 1, "leaf", 2)])
    plan = table([HEADING, *([f"{host} mlx5_0", 1, "leaf", i] for i, host in enumerate("abc", 1))])
    for silence, status in [("c", "ok"), ("leaf 3", "ok"), ("leaf 2", "warning")]:
        (tmp_path / "conf").write_text(f"silence link-missing {silence}\n")
        assert against(topology, tmp_path, plan, "-c", tmp_path / "conf")["status"] == status


def test_a_plan_does_not_soften_a_fabric_without_links(tmp_path):
    (tmp_path / "f").write_text('caguid=0x10\nCa\t1 "H-0000000000000010"\t\t# "a mlx5_0"\n')
    assert against(tmp_path / "f", tmp_path, table([HEADING, ["a mlx5_0", 1, "leaf", 1]]))["status"] == "critical"


def test_what_lies_behind_a_hung_switch_is_unknown(tmp_path):
    net = mknet(tmp_path, "fattree", "--hosts", 24, "--radix", 8, "--faults", "missing")
    env = os.environ | {"LAB": run(LAB / "lab", "up", "--sm", "once", net.net, status=0).stdout.strip()}
    [fault] = net.truth["faults"]
    hung = [leaf for leaf in ("leaf003", "leaf004", "leaf005") if leaf != fault["a"]["node"]][:2]
    try:
        for leaf in hung:
            run(LAB / "lab", "drop", leaf, "all", 100, env=env, status=0)
        run(LAB / "lab", "exec", "--", FABSCOPE, "snapshot", "-o", tmp_path / "f.fab", env=env)
    finally:
        run(LAB / "lab", "down", env=env)
    result = check(tmp_path / "f.fab", "--plan", net.plan, status=2)
    assert sorted(finding["summary"] for finding in of_kind(result, "plan-unverified")) == [
        f"8 planned links are unknown, since {leaf} does not answer" for leaf in hung]
    assert [places(finding) for finding in of_kind(result, "link-missing")] == [ends(fault)]
    assert (result["plan"]["absent"], result["plan"]["unverified"]) == (1, 16)


def test_what_a_cut_topology_lacks_is_unknown(tmp_path):
    net = mknet(tmp_path, "fattree", "--hosts", 24, "--radix", 8)
    (tmp_path / "cut").write_text("\n\n".join(net.topology.read_text().split("\n\n")[:10]) + "\n")
    result = check(tmp_path / "cut", "--plan", net.plan, status=1)
    assert (result["plan"]["matched"], result["plan"]["absent"], result["plan"]["unverified"]) == (10, 0, 38)
    assert of_kind(result, "link-missing") == []
