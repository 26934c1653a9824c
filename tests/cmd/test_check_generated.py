"""`check` against the faults that the Omni-Path generator plants, and against opareport's verdicts.

FS_SEEDS=FIRST-LAST runs other seeds.
"""

import os

import pytest
from support import OPAREPORT, check, fabscope, measured, mksnapshot, run

FIRST, LAST = map(int, os.environ.get("FS_SEEDS", "1-1").split("-"))
SEEDS = range(FIRST, LAST + 1)
SHAPES = {
    "fat2": ["--shape", "fat2", "--hosts", "60", "--per-switch", "10"],
    "fat3": ["--shape", "fat3", "--hosts", "50", "--per-switch", "6"],
    "ring": ["--shape", "ring", "--hosts", "36", "--per-switch", "6"],
    "torus": ["--shape", "torus", "--hosts", "48", "--per-switch", "3"],
}
KINDS = {
    "link-slow": "slow-width slow-speed degraded misconfig misconn",
    "link-errors link-flapping": "errors low-quality",
    "link-inactive": "inactive quarantined",
    "link-missing": "down",
    "link-mtu": "small-mtu",
    "route-broken": "lft-hole lft-wrong lft-loop sl-drop",
    "port-group": "pg-duplicate pg-self pg-local pg-stray",
    "multicast": "mc-loop mc-dead-port mc-stranger mc-gap",
}
EXPECTED = {fault: kinds.split() for kinds, faults in KINDS.items() for fault in faults.split()}


def alarms(result):
    return [finding for finding in result["findings"] if finding["severity"] != "info"]


def is_at(finding, fault):
    """A fault at a switch's port 0 is one of its tables, which the finding may place at an exit."""
    return any(port["guid"] == fault["guid"] and fault["port"] in (0, port["port"]) for port in finding["ports"])


def assert_found(result, truth):
    explained = []
    for fault in truth["faults"]:
        if fault["kind"] == "credit-loop":
            assert result["routes"]["credit_loop"] != fault["cured_by_vls"]
            explained += [finding for finding in alarms(result) if finding["kind"] == "credit-loop"]
        elif fault["kind"] in EXPECTED:
            found = [f for f in alarms(result) if f["kind"] in EXPECTED[fault["kind"]] and is_at(f, fault)]
            assert found, (fault, [finding["summary"] for finding in alarms(result)])
            explained += found
    return [finding for finding in alarms(result) if finding not in explained]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("more", [[], ["--lmc", "2", "--down-ports"]], ids=["plain", "lmc"])
def test_every_planted_fault_is_found_at_its_place(tmp_path, shape, seed, more):
    snapshot, truth = mksnapshot(tmp_path, *SHAPES[shape], "--seed", seed, "--fault", "all", *more)
    result = check(snapshot)
    unexplained = assert_found(result, truth)
    # A pulled cable leaves a switch short at its far end too.
    assert [finding["summary"] for finding in unexplained if finding["kind"] != "link-missing"] == []
    assert result["status"] == "critical"
    assert (result["fabric"]["switches"], result["fabric"]["links"]) == (truth["switches"], truth["links"])
    if not more:
        assert result["routes"]["broken"] == truth["incomplete_routes"]["from_hosts"]
    fabscope("snapshot", snapshot, "-o", tmp_path / "saved", status=0)
    assert check(tmp_path / "saved") == result


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("arguments", [
    *SHAPES.values(), ["--hosts", "4"], ["--hosts", "5", "--shape", "fat3"], ["--hosts", "7", "--shape", "torus"],
    ["--hosts", "4", "--shape", "ring"], ["--hosts", "101", "--lmc", "3"], [*SHAPES["fat3"], "--lmc", "1"],
    [*SHAPES["torus"], "--dateline"], ["--omit", "stats,routes,groups,qos,cables"], ["--omit", "groups,qos"],
], ids=" ".join)
def test_a_sound_fabric_has_nothing_above_info(tmp_path, arguments, seed):
    snapshot, truth = mksnapshot(tmp_path, *arguments, "--seed", seed)
    result = check(snapshot, status=0)
    assert alarms(result) == []
    if result["routes"]:
        assert result["routes"]["routed"] == truth["hosts"] * (truth["hosts"] - 1)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("shape", ["fat2", "ring"])
def test_many_faults_of_a_kind_are_all_listed(tmp_path, shape, seed):
    faults = "slow-width=9,errors=9,down=2,inactive=8"
    snapshot, truth = mksnapshot(tmp_path, *SHAPES[shape], "--seed", seed, "--fault", faults)
    result = check(snapshot)
    assert_found(result, truth)
    assert sum(finding["kind"] == "link-slow" for finding in result["findings"]) == 1


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("arguments, loops", [
    (["--shape", "ring", "--fault", "credit-loop"], True),
    (["--shape", "torus", "--fault", "credit-loop"], True),
    (["--shape", "ring", "--dateline"], False),
    (["--shape", "torus", "--dateline", "--fault", "credit-loop"], False),
    (["--shape", "ring"], False),
    (["--shape", "fat3", "--fault", "lft-loop"], False),
], ids=str)
def test_loop_verdicts_agree_with_opareport(tmp_path, arguments, loops, seed):
    snapshot, _ = mksnapshot(tmp_path, "--hosts", 32, "--seed", seed, *arguments)
    oracle = run(OPAREPORT, "-q", "-X", snapshot, "-o", "validatevlcreditloops", status=0).stdout
    assert ("Routes are deadlock free" not in oracle) == loops, oracle
    assert check(snapshot)["routes"]["credit_loop"] == loops


def test_a_bad_group_shows_even_where_the_route_is_broken(tmp_path):
    snapshot, truth = mksnapshot(tmp_path, *SHAPES["ring"], "--seed", 3, "--fault", "all")
    lids = {fault["kind"]: fault.get("dlid") for fault in truth["faults"]}
    assert lids["pg-local"] in (lids["lft-wrong"], lids["lft-hole"], lids["lft-loop"])
    assert_found(check(snapshot), truth)


def test_a_ring_in_which_every_switch_has_lost_a_cable(tmp_path):
    snapshot, truth = mksnapshot(tmp_path, "--shape", "ring", "--hosts", 22, "--per-switch", 7, "--seed", 7982, "--fault", "down=2")
    assert_found(check(snapshot), truth)


def test_an_sc_that_a_switch_discards_is_found(tmp_path):
    snapshot, _ = mksnapshot(tmp_path, "--hosts", 8)
    text = snapshot.read_text()
    at = text.index('<SC SC="2">2</SC>', text.index("<NodeDesc>spine00"))
    snapshot.write_text(text[:at] + text[at:].replace(">2<", ">15<", 1))
    [finding] = alarms(check(snapshot))
    assert finding["kind"] == "route-broken" and measured(finding, "sc") == {"value": 2}
    assert finding["ports"][0]["node"] == "spine00"
