"""Faults that a majority, a missing link or the order of a file's lines could hide from `check`."""

import lzma
import re

import pytest
from plan_support import by_names, of_kind, write_topology
from support import FIELD, check, fabscope, needs_shared

HOSTS = [(f"h{i} mlx5_0", 1, "leaf", i) for i in range(1, 31)]
SUMMARY = "\n## Summary: 31 nodes checked, 0 bad nodes found\n##          70 ports checked, 0 ports have errors\n"
NDR = FIELD / "ibdiagnet2/ndr-rail"


def alarms(result):
    return {finding["kind"] for finding in result["findings"] if finding["severity"] != "info"}


@pytest.mark.parametrize("complaint", [
    "src/query_smp.c:197; umad (DR path slid 0; dlid 0; 0,1,35 Attr 0x11:0) bad status 110; Connection timed out",
    "ibwarn: [4242] mad_rpc: _do_madrpc failed; dport (DR path slid 0; dlid 0; 0,1,35)",
])
def test_failed_queries_above_the_dump(tmp_path, complaint):
    text = by_names(tmp_path / "f", HOSTS).read_text()
    check("-", input=text, status=0)
    [finding] = check("-", input=f"{complaint}\n{text}", status=1)["findings"]
    assert finding["kind"] == "incomplete-input" and f"input:1: {complaint}" in finding["summary"]


def test_ibqueryerrors_of_a_sound_fabric(tmp_path):
    assert alarms(check(by_names(tmp_path / "f", HOSTS), "-", input=SUMMARY, status=0)) == set()
    assert "found none" in fabscope("check", "-", input=SUMMARY, status=3).stderr


@pytest.mark.parametrize("counters, kind, severity", [
    ("[SymbolErrorCounter == 65535]", "link-errors", "warning"),
    ("[LinkDownedCounter == 255]", "link-flapping", "warning"),
    ("[LinkDownedCounter == 20]", "host-reboots", "info"),
])
def test_counters_of_a_port_that_is_down(tmp_path, counters, kind, severity):
    topology = by_names(tmp_path / "f", HOSTS)
    guid = re.search(r"switchguid=(\w+)", topology.read_text())[1]
    errors = f'Errors for {guid} "leaf"\n   GUID {guid} port 35: {counters}\n{SUMMARY}'
    [finding] = check(topology, "-", input=errors)["findings"]
    assert (finding["kind"], finding["severity"], finding["ports"][0]["port"]) == (kind, severity, 35)


@pytest.mark.parametrize("count, status", [(0, 0), (65535, 1)])
def test_errors_in_a_sum_over_ports(tmp_path, count, status):
    total = f"# Port counters: Lid 31 port 255 (CapMask: 0x1300)\nPortSelect:...255\nSymbolErrorCounter:...{count}\n"
    result = check(by_names(tmp_path / "f", HOSTS), "-", input=total, status=status)
    assert ("65,535 symbol errors" in str(result["findings"])) == bool(count)
    assert [item["check"] for item in result["not_checked"]].count("counters") == 1


def test_a_dump_in_utf16_is_not_passed_over_in_a_folder(tmp_path):
    by_names(tmp_path / "f", HOSTS)
    (tmp_path / "notes").write_text("Dear colleague\n", encoding="utf-16")
    check(tmp_path, status=0)
    (tmp_path / "errors").write_text(SUMMARY)
    plain = check(tmp_path)
    (tmp_path / "errors").write_text(SUMMARY, encoding="utf-16")
    assert check(tmp_path) == plain != check(tmp_path / "f")


def test_one_link_of_unknown_speed_is_not_checked(tmp_path):
    result = check(by_names(tmp_path / "f", [(*HOSTS[0], "4x???"), *HOSTS[1:]]))
    assert "known to us for 1 link'" in str(result["not_checked"])


def test_most_links_at_one_lane(tmp_path):
    links = [(*link, "1xHDR" if link[3] > 5 else "4xHDR") for link in HOSTS]
    [finding] = check(by_names(tmp_path / "f", links), status=1)["findings"]
    assert finding["summary"].startswith("25 links run at 1x HDR")


def test_older_adapters_do_not_excuse_a_newer_one(tmp_path):
    links = [(*link, "4xEDR" if link[3] <= 12 else "4xHDR") for link in HOSTS]
    text = ""
    for record in by_names(tmp_path / "f", links).read_text().split("vendid=0x2c9\n")[1:]:
        host = re.search(r'^Ca.*"h(\d+) ', record, re.M)
        text += f"vendid=0x2c9\ndevid={0xd2f0 if not host else 0x1017 if int(host[1]) < 12 else 0x101b:#x}\n{record}"
    fault, excused = of_kind(check("-", input=text, status=1), "link-slow")
    assert (fault["severity"], fault["ports"][0]["node"]) == ("warning", "h12 mlx5_0")
    assert excused["severity"] == "info" and excused["summary"].startswith("11 links")


@pytest.mark.parametrize("heading, top, outcome", [("0x0-0x40", 64, (0, 1)), ("0x0-0x41", 65, (1, 0)), ("0-64", 64, (1, 0))])
def test_the_top_lid_that_dump_fts_omits(tmp_path, heading, top, outcome):
    nodes = {"s": (0x100, True, 8, "s"), "a": (0x200, False, 1, "a mlx5_0"), "b": (0x300, False, 1, "b mlx5_0")}
    topology = write_topology(tmp_path / "f", nodes, [("a", 1, "s", 1), ("b", 1, "s", 2)], first_lid=top - 2)
    table = (f"Unicast lids [{heading}] of switch Lid {top - 2} guid {0x100:#018x} (s):\n"
             f"{top - 2:#06x} 000\n{top - 1:#06x} 001\n2 valid lids dumped\n")
    result = check(topology, "-", input=table)
    assert (result["routes"]["broken"], result["routes"]["unknown"]) == outcome
    assert ("multiple of 64" in str(result["not_checked"])) == bool(result["routes"]["unknown"])


@needs_shared
def test_a_switch_beyond_a_cut_is_no_adapter():
    data = (NDR / "ibdiagnet2.net_dump").read_bytes()
    for tenths in range(2, 10):
        assert alarms(check("-", input=data[:len(data) * tenths // 10], text=False)) == {"incomplete-input"}


@needs_shared
def test_a_manager_that_is_listed_twice_is_one():
    data = lzma.decompress((NDR / "ibdiagnet2.db_csv.xz").read_bytes())
    assert "subnet-manager" not in alarms(check("-", input=data * 2, text=False))
