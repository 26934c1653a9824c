"""`check` on the files of real clusters."""

import json
import lzma
import random
import shutil

import pytest
from support import FIELD, check, fabscope, measured, needs_shared

pytestmark = needs_shared
NDR = FIELD / "ibdiagnet2/ndr-rail"
AVAKAS = [FIELD / "ibnetdiscover-ports/avakas.txt.xz", FIELD / "ibroute/avakas.txt.xz"]
PLAFRIM = [FIELD / "ibnetdiscover-ports/plafrim2-truescale.txt", FIELD / "ibroute/plafrim2-truescale.txt"]
COUNTS = {
    "ibnetdiscover/selene-compute-hdr.txt.xz": (666, 4341, 12852),
    "ibnetdiscover/selene-storage-hdr.txt.xz": (160, 1247, 3286),
    "ibnetdiscover/hdr-directors-no-tabs.txt.xz": (400, 2328, 8723),
    "ibnetdiscover/lab-mixed-speeds.txt": (2, 13, 16),
    "ibnetdiscover/dgx-ndr-2025.txt.xz": (40, 582, 1114),
    "ibnetdiscover/one-adapter-no-links.txt": (0, 1, 0),
    "ibnetdiscover/sdr-5418-nodes-2011.txt.xz": (1376, 4042, 16927),
    "ibnetdiscover/hdr-cs8500-ibdiag-dialect.txt.xz": (192, 1182, 4144),
    "ibnetdiscover/hdr-director-bringup-lid0.txt": (60, 2, 807),
    "ibnetdiscover/edr-edited-bad-lids.txt": (4, 12, 16),
    "ibnetdiscover/x5-qdr.txt": (11, 89, 159),
    "ibnetdiscover/manpage-2007.txt": (2, 4, 7),
    "ibnetdiscover/sdr-2009.txt": (1, 2, 2),
    "ibnetdiscover/sun-qdr.txt": (1, 1, 1),
    "ibnetdiscover-ports/avakas.txt.xz": (25, 281, 569),
    "ibnetdiscover-ports/plafrim2-truescale.txt": (7, 96, 155),
    "ibnetdiscover-ports/fragment-test.txt": (4, 3, 4),
    "ibnetdiscover-ports/fragment-test2.txt": (5, 2, 3),
    "ibnetdiscover-ports/fragment-test3.txt": (1, 0, 0),
    "ibdiagnet2/ndr-rail": (9, 263, 271),
    "ibdiagnet2/ndr-rail/ibdiagnet2.db_csv.xz": (9, 263, 271),
    "ibdiagnet2/ndr-rail/ibdiagnet2.lst": (9, 263, 271),
    "ibdiagnet2/ndr-rail/ibdiagnet2.net_dump": (9, 263, 271),
    "ibdiagnet2/ndr-rail/ibdiagnet2.ibnetdiscover": (9, 263, 271),
    "opensm/subnet.lst": (62, 3, 172),
    "iblinkinfo/qdr-one-switch.txt": (1, 5, 5),
}


def counts(result):
    return tuple(result["fabric"][key] for key in ("switches", "adapters", "links"))


def of_kind(result, kind):
    return [finding for finding in result["findings"] if finding["kind"] == kind]


def read(path):
    return lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()


@pytest.mark.parametrize("name", COUNTS)
def test_counts_and_snapshot(tmp_path, name):
    result = check(FIELD / name)
    assert counts(result) == COUNTS[name]
    if "fragment" not in name:
        assert of_kind(result, "incomplete-input") == []
    fabscope("snapshot", FIELD / name, "-o", tmp_path / "saved", status=0)
    assert check(tmp_path / "saved") == result


@pytest.mark.parametrize("files", [[NDR], [NDR / "ibdiagnet2.db_csv.xz"], [NDR / "ibdiagnet2.pm.xz", NDR / "ibdiagnet2.lst"]])
def test_ndr_rail(files):
    result = check(*files, status=2)
    first = result["findings"][0]
    assert first["kind"] == "link-errors"
    assert first["ports"][0]["node"] == "is-north-7-compute-27 mlx5_11"
    assert (first["ports"][1]["guid"], first["ports"][1]["port"]) == ("0xfc6a1c03008a5c00", 27)
    assert len(of_kind(result, "link-errors")) <= 20 and of_kind(result, "link-flapping") == []
    [reboots] = of_kind(result, "host-reboots")
    assert reboots["severity"] == "info" and len(reboots["ports"]) > 300
    [garbage] = [finding for finding in result["findings"] if "implausible" in " ".join(finding["evidence"])]
    assert garbage["ports"][0]["node"] == "is-north-7-compute-8 mlx5_0"
    assert of_kind(result, "input-conflict") == of_kind(result, "cable") == of_kind(result, "link-slow") == []


def test_an_ibdiagnet_tarball_is_its_folder(tmp_path):
    unpacked = tmp_path / "run"
    unpacked.mkdir()
    for path in NDR.iterdir():
        (unpacked / path.name.removesuffix(".xz")).write_bytes(read(path))
    result = check(shutil.make_archive(tmp_path / "run", "gztar", unpacked))
    assert json.dumps(result).replace(f"{unpacked}.tar.gz: .", str(NDR)) == json.dumps(check(NDR))
    assert "7 of 8" in of_kind(result, "firmware")[0]["summary"]
    assert result["findings"][0]["ports"][1]["label"] == "1/14/1" and "G2420461359" in result["findings"][0]["action"]


def test_avakas():
    result = check(*AVAKAS, status=1)
    assert result["routes"] == {"pairs": 78680, "routed": 78680, "broken": 0, "unknown": 0, "credit_loop": False}
    [slow] = [finding for finding in result["findings"] if finding["severity"] != "info"]
    assert slow["kind"] == "link-slow" and [port["port"] for port in slow["ports"]] == [1, 6]
    assert slow["ports"][0]["node"] == "node008 HCA-1"
    assert check(*reversed(AVAKAS)) == result
    assert check("-", input=b"".join(map(read, AVAKAS)), text=False) == result


def test_a_table_cut_short_is_unknown_and_not_broken():
    result = check(*PLAFRIM, status=1)
    assert [result["routes"][key] for key in ("routed", "unknown", "broken")] == [7005, 2115, 0]
    assert result["findings"][0]["kind"] == "incomplete-input"


def serious(name):
    return [finding for finding in check(FIELD / "ibnetdiscover" / name)["findings"] if finding["severity"] != "info"]


def uplinks(findings):
    return [(port["node"], port["measurements"]["uplinks"]) for finding in findings for port in finding["ports"]
            if "uplinks" in port.get("measurements", {})]


def test_selene():
    [slow] = of_kind(check(FIELD / "ibnetdiscover/selene-storage-hdr.txt.xz"), "link-slow")
    assert (len(slow["ports"]), slow["severity"]) == (2 * 320, "info")
    [lost] = serious("selene-compute-hdr.txt.xz")
    assert [found["value"] for _, found in uplinks([lost]) if found["expected"] == 20] == [19] * 13
    assert not any("MLG01" in port["node"] for port in lost["ports"])


def test_the_largest_is_a_tree_with_short_leaves():
    assert sum(found["expected"] == 12 for _, found in uplinks(serious("sdr-5418-nodes-2011.txt.xz"))) >= 75


def test_an_absent_leaf_comes_first_and_the_other_causes_on_the_same_screen():
    dump = FIELD / "ibnetdiscover/dgx-ndr-2025.txt.xz"
    leaf = check(dump)["findings"][0]
    assert leaf["hosts"] == [f"a05-p1-dgx-01-c{n:02}" for n in (1, 3, 4, 9, 12, 13, 14, 15, 17, 18)]
    assert (leaf["basis"], measured(leaf, "hosts_of_similar_leaves")["value"]) == ("inferred", 18)
    screen = fabscope("check", dump, status=1).stdout
    assert screen.count("\n") <= 24 and all(word in screen for word in ("b08-p1-dgx-08-c01", "IBSPINE-01 lacks", "IBSPINE-04 lacks"))
    assert "a05-p1-dgx-01-c[01,03-04,09,12-15,17-18]" in fabscope("export", "drain", dump, status=0).stdout
    assert fabscope("export", "drain", "--severity", "critical", dump, status=0).stdout == ""


@pytest.mark.parametrize("dump", sorted(FIELD.glob("ibnetdiscover/*")), ids=lambda path: path.name)
def test_few_findings_and_no_port_guessed_twice(dump):
    findings = serious(dump.name)
    assert len(findings) <= 10
    ports = [(port["guid"], port["port"]) for finding in findings if finding["kind"] == "link-missing" for port in finding["ports"]]
    assert len({port for port in ports if port[1]}) == len([port for port in ports if port[1]])


def test_leaves_without_hosts_are_compared_with_those_that_are_built_like_them():
    swapped, lost = serious("hdr-cs8500-ibdiag-dialect.txt.xz")
    assert swapped["hosts"] == ["st21scr57", "st21scr58"] and len(swapped["ports"]) == 4
    assert {(port["guid"][-6:], port["port"]) for port in lost["ports"] if "uplinks" in port.get("measurements", {})} == {
        ("6178ba", 35), ("617cda", 31), ("6180da", 24), ("617c7a", 26)}


def test_one_host_shows_no_others_to_be_absent():
    assert check(FIELD / "ibnetdiscover/sun-qdr.txt")["findings"] == []


def test_one_adapter_is_not_healthy():
    check(FIELD / "ibnetdiscover/one-adapter-no-links.txt", status=2)


def test_bad_lids():
    result = check(FIELD / "ibnetdiscover/edr-edited-bad-lids.txt", status=2)
    assert {finding["ports"][0]["guid"] for finding in of_kind(result, "invalid-lid")} == {"0x" + c * 16 for c in "14"}
    assert any("Host3_1" in finding["summary"] for finding in of_kind(result, "input-conflict"))


def test_saturated_counters_and_the_sum_row():
    result = check(FIELD / "ibqueryerrors/sx6036-saturated.txt", status=2)
    assert [finding["ports"][0]["port"] for finding in of_kind(result, "link-errors")] == [5, 7]
    assert "at least 65,535" in result["findings"][0]["evidence"][0]


def test_name_maps():
    result = check(FIELD / "node-name-map/x5.map", FIELD / "ibnetdiscover/x5-qdr.txt", FIELD / "node-name-map/quoting-cases.map")
    assert "x5570comp1" in {port["node"] for finding in result["findings"] for port in finding["ports"]}


def test_tables_of_another_fabric_are_refused():
    assert "different fabrics" in fabscope("check", AVAKAS[0], PLAFRIM[1], status=3).stderr


@pytest.mark.parametrize("name", ["ibnetdiscover/x5-qdr.txt", "ibnetdiscover-ports/plafrim2-truescale.txt", "opensm/subnet.lst",
                                  "ibdiagnet2/ndr-rail/ibdiagnet2.db_csv.xz", "ibdiagnet2/ndr-rail/ibdiagnet2.lst",
                                  "ibdiagnet2/ndr-rail/ibdiagnet2.net_dump", "iblinkinfo/qdr-one-switch.txt"])
def test_a_dump_cut_anywhere_says_so(name):
    data, rng = read(FIELD / name), random.Random(name)
    for _ in range(6):
        cut = rng.randrange(len(data) * 2 // 5, len(data) * 4 // 5)
        assert of_kind(check("-", input=data[:cut], text=False), "incomplete-input"), cut
