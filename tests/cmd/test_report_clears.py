"""What `report` clears, and when: the stand-in's log of Sets is the witness."""

import json

import pytest

from opa_support import StandIn
from support import mksnapshot

CANCEL_FOCUS = """none route snapshot mcgroups validateroutes validatevlroutes validatepgs validatemcroutes
    validatecreditloops validatevlcreditloops""".split()


@pytest.fixture(scope="module")
def snapshot(tmp_path_factory):
    return mksnapshot(tmp_path_factory.mktemp("clears"), "--hosts", 8)[0]


@pytest.fixture(scope="module")
def fabric(snapshot):
    with StandIn(snapshot) as made:
        yield made


def cleared(done):
    """Each (LID, port) that a Set named, at the PA or at a device."""
    ports = set()
    for query in done.sets:
        if query["service"] == "pa":
            ports.add((query["lid"], query["port"]))
        else:
            mask = int(query["data"].ljust(64, "0")[:64], 16)
            ports |= {(query["to"], num) for num in range(256) if mask >> num & 1}
    return ports


@pytest.mark.parametrize("report", CANCEL_FOCUS)
@pytest.mark.parametrize("flag", ["-C", "-a"])
def test_a_focus_is_never_dropped_for_a_clear(fabric, report, flag):
    done = fabric.ours("-o", report, flag, "-F", "lid:5", "-D", "lid:6", status=2)
    assert "would clear every port" in done.stderr and not done.stdout and not done.queries


@pytest.mark.parametrize("words", [
    "-o errors -P", "-o errors -H", "-o errors --skip counters", "-o errors -F node:absent", "-o errors -T /absent",
    "-o errors -c /absent", "-o route -D node:absent", "-o route -i 1 -D node:absent",
])
def test_nothing_is_cleared_before_a_refusal(fabric, words):
    done = fabric.ours("-a", *words.split())
    assert done.returncode in (1, 2) and done.stderr and not done.sets


@pytest.mark.parametrize("source", [[], ["-M"]], ids=["manager", "devices"])
def test_only_the_focus_is_cleared(fabric, source):
    words = ["-o", "errors", "-a", "-F", "lid:1:port:2", *source]
    assert cleared(fabric.ours(*words, "-L", status=0)) == {(1, 2)}
    link = cleared(fabric.ours(*words, status=0))
    assert (1, 2) in link and len(link) == 2


@pytest.mark.parametrize("words", ["-o errors", "-o errors -x", "-o errors --json", "-o errors --csv", "-o none --csv",
                                   "-o snapshot", "-o snapshot --json"])
def test_every_clear_is_announced(fabric, words):
    done = fabric.ours("-C", *words.split(), status=0)
    assert f"Cleared {len(cleared(done))} Ports" in (done.stdout if words == "-o errors" else done.stderr)
    assert done.sets


def test_a_port_that_was_not_read_keeps_its_counters(snapshot):
    with StandIn(snapshot, "--refuse", "pa:0xa3:1:2=0x1000") as fabric:
        done = fabric.ours("-o", "errors", "-C", status=0)
    assert (1, 1) in cleared(done) and (1, 2) not in cleared(done) and "not clearing 1 port " in done.stderr


@pytest.mark.parametrize("source", [[], ["-M"]], ids=["manager", "devices"])
def test_an_interval_reports_growth_and_clears_nothing(snapshot, source):
    with StandIn(snapshot, "--set", "leaf0000:1:RcvErrors=9000", "--set", "leaf0000:2:RcvErrors=7000",
                 "--grow", "leaf0000:2:RcvErrors=555") as fabric:
        done = fabric.ours("-o", "errors", "-i", 1, *source, status=0)
    assert "RcvErrors: 555 Exceeds" in done.stdout and "1 Errors found" in done.stdout
    assert "Clear" not in done.stdout and not done.sets


def test_a_stuck_counter_is_not_taken_for_a_quiet_one(snapshot):
    with StandIn(snapshot, "--set", "leaf0000:1:UncorrectableErrors=255") as fabric:
        done = fabric.ours("-o", "errors", "-i", 1, "--json", status=0)
    assert json.loads(done.stdout)["reports"]["errors"]["links_with_errors"] == 1 and "maximum" in done.stderr
