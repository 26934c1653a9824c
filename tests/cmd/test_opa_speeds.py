"""Omni-Path's speeds above 25 Gb/s a lane (Linux's opa_port_info.h), and speeds that nobody has named yet."""

import json
import re

import pytest
from opa_support import StandIn
from support import check, fabscope, measured, mksnapshot

UNKNOWN = 0x10
SPEEDS = [(0x2, "25Gb", 100), (0x4, "50Gb", 200), (0x8, "100Gb", 400)]


def fabric_at(folder, speed, *options):
    """Every port runs at `speed`; one with the fault slow-speed, at the next lower one."""
    snapshot, truth = mksnapshot(folder, "--hosts", 12, "--per-switch", 4, *options)
    snapshot.write_text(re.sub(r"(<LinkSpeed\w+_Int>)(\d+)", lambda found: f"{found[1]}{int(found[2]) * speed // 2}",
                               snapshot.read_text()))
    return snapshot, truth


def slow_links(result):
    return [finding["summary"] for finding in result["findings"] if finding["kind"] == "link-slow"]


def unchecked_rates(result):
    return [row["reason"] for row in result["not_checked"] if row["check"] == "link-rates"]


@pytest.mark.parametrize("speed, name, gbps", SPEEDS)
def test_names_and_rates(tmp_path, speed, name, gbps):
    snapshot, _ = fabric_at(tmp_path, speed)
    result = check(snapshot)
    assert not slow_links(result) and not unchecked_rates(result)
    text = fabscope("report", "-q", "-X", snapshot, "-o", "comps", "-d", 4, status=0).stdout
    assert set(re.findall(r"LinkSpeed: Active: +(\S+)", text)) == {name}
    for focus in [], ["-F", f"rate:{gbps}g"]:
        links = fabscope("report", "-q", "-X", snapshot, "-o", "links", *focus, status=0).stdout
        assert re.findall(r"(?m)^([\d.]+g) +0x", links) == [f"{gbps}g"] * result["fabric"]["links"]


@pytest.mark.parametrize("speed, slower, name", [(0x4, "25Gb", "50Gb"), (0x8, "50Gb", "100Gb")])
def test_a_slow_link_is_found_in_a_file_and_live(tmp_path, speed, slower, name):
    snapshot, _ = fabric_at(tmp_path, speed, "--fault", "slow-speed=1")
    with StandIn(snapshot) as fabric:
        for result in check(snapshot), fabric.check():
            [finding] = [finding for finding in result["findings"] if finding["kind"] == "link-slow"]
            assert measured(finding, "rate") == {"value": f"4x {slower}", "expected": f"4x {name}"}


@pytest.mark.parametrize("speed", [0x8, UNKNOWN])
@pytest.mark.parametrize("fault, words", [("degraded", "has lost lanes: 3 of 4"), ("slow-width", "runs at 2x"),
                                          ("misconn", "runs at 2x")])
def test_lost_lanes_are_judged_at_any_speed(tmp_path, speed, fault, words):
    result = check(fabric_at(tmp_path, speed, "--fault", f"{fault}=1")[0])
    summary, = slow_links(result)
    assert words in summary and bool(unchecked_rates(result)) == (speed == UNKNOWN)


def test_an_unknown_speed_gets_no_rate(tmp_path):
    done = fabscope("report", "-q", "-X", fabric_at(tmp_path, UNKNOWN)[0], "-o", "links", "--json", status=0)
    assert {link["rate"] for link in json.loads(done.stdout)["reports"]["links"]["links"]} == {"?"}


def test_a_topology_file_keeps_the_rate(tmp_path):
    fast, _ = fabric_at(tmp_path, 0x8)
    plan = tmp_path / "plan.xml"
    plan.write_text(fabscope("report", "-q", "-X", fast, "-o", "topology", status=0).stdout)
    assert "<Rate>400g</Rate>" in plan.read_text() and check("--plan", plan, fast)["status"] == "ok"
    (tmp_path / "slow").mkdir()
    slow, _ = fabric_at(tmp_path / "slow", 0x4)
    assert check("--plan", plan, slow)["status"] == "warning"
    assert "400g" in fabscope("report", "-q", "-X", slow, "-T", plan, "-o", "verifylinks").stdout


@pytest.mark.parametrize("speed, rate", [(0x2, "4xEDR"), (0x4, "4xHDR"), (0x8, "4xNDR")])
def test_an_export_gives_the_infiniband_speed_of_the_same_rate(tmp_path, speed, rate):
    text = fabscope("export", "ibnetdiscover", fabric_at(tmp_path, speed)[0], status=0).stdout
    assert set(re.findall(r"(?m) (\dx\w+)$", text)) == {rate}
