"""`fabscope repair` beside a running daemon, and across its restarts."""

import json
import sys
from pathlib import Path

import pytest
from monitor import until
from phylab import needs_register_database
from repairlab import RepairLab, during_the_watch
from support import FABSCOPE, LAB, PEERS, ROOT, check, measured, run


@pytest.fixture
def lab(tmp_path):
    with RepairLab(tmp_path) as made:
        yield made


def alarms(daemon):
    """Those whose fault holds."""
    return {alarm["kind"]: alarm for alarm in daemon.alarms() if not alarm.get("ended") and alarm["kind"] != "route-imbalance"}


def sweep_until(daemon, kinds):
    def has_them():
        daemon("sweep")
        return sorted(alarms(daemon)) == kinds
    until(has_them)


def events(daemon, *words):
    return json.loads(daemon.history("--events", "--json", *words).stdout)["events"]


def stored_kinds(daemon):
    return sorted({finding["kind"] for finding in check("--state-dir", daemon.state)["findings"]} - {"subnet-manager", "route-imbalance"})


def test_the_daemon_follows_a_repair(lab):
    with lab.daemon() as daemon:
        daemon.settle()
        lab("set", "leaf002", 3, "SymbolErrorCounter=5000")
        sweep_until(daemon, ["link-errors"])
        lab.repair("isolate", "leaf002:3", "--yes", "-m", "T-1")
        lab("sweep")
        sweep_until(daemon, ["link-errors", "link-under-repair"])
        daemon.settle()
        daemon.settle()
        assert alarms(daemon)["link-under-repair"]["severity"] == "info" and stored_kinds(daemon) == ["link-under-repair"]
        (down,) = events(daemon, "--kind", "link-down")
        assert down["summary"].endswith(" (under repair 1)") and down["details"]["repair"] == 1

        lab("enable", "leaf002", 3)
        lab.bring_up("leaf002", 3)
        sweep_until(daemon, ["isolation-lost", "link-errors", "link-under-repair"])
        assert "isolation-lost" in stored_kinds(daemon)
        lab.repair("isolate", 1, "--yes")
        lab.restore(1)
        assert lab.verify(1)["outcome"] == "passed"
        until(lambda: (daemon("sweep"), not daemon.alarms())[1])
        assert stored_kinds(daemon) == []
        notes = {event["details"]["finding"]: event["details"].get("note") for event in events(daemon, "--kind", "alarm-cleared")}
        assert notes["link-errors"] == notes["link-under-repair"] == "repair 1 passed its verification"
        assert "link-missing" not in {event["details"]["finding"] for event in events(daemon, "--kind", "alarm-raised")}

        lab("set", "leaf002", 3, "SymbolErrorCounter=5600")
        sweep_until(daemon, ["link-errors"])
        alarm = alarms(daemon)["link-errors"]
        assert measured(alarm, "symbol_errors")["value"] == 600 and "a repeat" in alarm["evidence"][-1]
        assert daemon.port("symbol_error", "leaf002", 3) == 5600


def test_a_pass_while_no_daemon_ran_excuses_only_what_came_before_it(lab):
    with lab.daemon() as daemon:
        daemon.settle()
        for node in ("leaf002", "leaf003"):
            lab("set", node, 3, "PortRcvErrors=5000")
        until(lambda: (daemon("sweep"), len(daemon.alarms()) == 2)[1])
    for link in ("leaf002:3", "leaf003:3"):
        lab.verify(link)
    lab("set", "leaf003", 3, "PortRcvErrors=5300")
    assert [event["kind"] for event in events(daemon, "leaf002:3")][-2:] == ["daemon-stopped", "repair-verified"]

    def counts():
        daemon.settle()
        return [(alarm["ports"][0]["node"], measured(alarm, "rcv_errors")["value"]) for alarm in daemon.alarms()]

    with lab.daemon() as daemon:
        assert counts() == [("leaf003", 300)]
        lab("set", "leaf003", 3, "PortRcvErrors=0")
        daemon("sweep")
    with lab.daemon() as daemon:  # the pass must not count a second time, against the counter that was reset
        daemon.settle()
        (finding,) = check("--state-dir", daemon.state, "--kind", "link-errors")["findings"]
        assert measured(finding, "rcv_errors")["value"] == 300


@pytest.mark.plain_build
def test_a_busy_daemon_and_the_command_share_the_store(lab):
    lab.verify("leaf003:3")  # so the command makes the store
    with lab.daemon(interval="20ms") as daemon:
        for _ in range(4):
            lab.repair("isolate", "node004", "--yes", "--allow", "hosts")
            daemon.await_sweeps(2)
            lab.restore("node004")
        daemon.await_sweeps(2)
        assert "fails" not in daemon.log() and "damaged" not in daemon.log()
    told = events(daemon)
    assert sorted(event["id"] for event in told) == list(range(1, len(told) + 1))
    assert sum(event["kind"].startswith("repair-") for event in told) == 17 == sum(len(repair["steps"]) for repair in lab.repairs())
    assert not {event["details"]["finding"] for event in told if event["kind"] == "alarm-raised"} & {"isolation-lost", "link-missing"}


@needs_register_database
def test_a_pass_closes_the_alarm_on_a_poor_signal(lab):
    lab("phy", "init")
    lab("phy", "set", "leaf002", 3, "raw=1e-4", "effective=0", "symbol=0")
    with lab.daemon("--phy-interval", "200ms", interval="50ms", env={"HARDWARE": "freeze instant registers"}) as daemon:
        until(lambda: "link-signal" in alarms(daemon))
        lab("phy", "mend", "leaf002", 3, "--now")
        lab.repair("verify", "leaf002:3", "--for", "10ms", model="registers", status=3)  # too short to show a low rate
        assert during_the_watch(lab, "leaf002:3", lambda: lab("phy", "skip", 600), model="registers").returncode == 0
        (cleared,) = until(lambda: events(daemon, "--kind", "alarm-cleared", "leaf002:3"))
        assert cleared["details"]["note"] == "repair 1 passed its verification"
    with lab.daemon(interval="50ms", env={"HARDWARE": "freeze instant registers"}) as daemon:
        daemon.await_sweeps(15)
        assert not daemon.alarms()
        assert not [finding for finding in check("--state-dir", daemon.state)["findings"] if finding["severity"] != "info"]


def whole_way(folder):
    def drained():
        return dict(line.split("|", 1) for line in run("sinfo", "-hN", "-t", "drain", "-o", "%N|%E", status=0).stdout.splitlines())

    def after_the_hook():
        daemon.await_sweeps(2)
        until(lambda: daemon.metric("fabscope_hook_events_waiting") == 0)
        return drained()

    def start():
        return lab.daemon("--hook", ROOT / "packaging/hooks/slurm-drain", "--hook-rate", 6000, interval="100ms",
                          env={"FABSCOPE": str(FABSCOPE)})

    def told(kind):
        return until(lambda: events(daemon, "--kind", kind))

    # node002 has a second adapter, so that it is not cut off; its bad link and one of the uplinks are repaired.
    with RepairLab(folder, rename=[("node004 mlx5_0", "node002 mlx5_1")]) as lab:
        with start() as daemon:
            daemon.await_sweeps(3)
            assert not drained()
            for port in (2, 3):
                lab("set", "leaf002", port, "SymbolErrorCounter=5000")
            assert "link-errors" in until(drained)["node002"]
            until(lambda: len(told("errors-began")) == 2)
            lab.repair("isolate", "node002:mlx5_1", "--yes", "-m", "T-1")
            lab("sweep")
            lab.repair("isolate", "leaf002:3", "--yes", "-m", "T-2")
            lab("sweep")
            told("routes-changed")
            until(lambda: len(told("link-down")) == 2 and stored_kinds(daemon) == ["link-under-repair"])
            assert list(after_the_hook()) == ["node002"]
        assert json.loads(lab.fabscope("check", "--json").stdout)["routes"]["broken"] == 0
        with start() as daemon:
            assert list(after_the_hook()) == ["node002"]
            for number in (1, 2):
                lab.restore(number)
            until(lambda: len(told("link-up")) == 2)
            assert lab.verify(2)["outcome"] == "passed"
            told("alarm-cleared")
            assert list(after_the_hook()) == ["node002"]  # its own link is up and quiet, but not verified
            assert lab.verify("node002:mlx5_1")["outcome"] == "passed"
            until(lambda: not drained() and not alarms(daemon))
            lab.repair("close", 1)
            assert stored_kinds(daemon) == lab.kinds() == [] and lab.counter("leaf002", 2, "SymbolErrorCounter") == 5000
            assert not daemon.metric("fabscope_hook_failures_total"), daemon.log()

        story = [" ".join(filter(None, (event["kind"], event["details"].get("finding")))) for event in events(daemon, "leaf002:2")]
        rest = iter(story)
        assert all(step in rest for step in [
            "alarm-raised link-errors", "repair-isolating", "repair-isolated", "daemon-stopped", "daemon-started",
            "repair-restoring", "repair-restored", "repair-verified", "alarm-cleared link-errors", "repair-closed"]), story
        for step in ("errors-began", "link-down", "link-up", "alarm-raised link-errors", "alarm-cleared link-under-repair"):
            assert story.count(step) == 1, story
        assert not {"alarm-raised link-missing", "alarm-raised isolation-lost"} & set(story)


@pytest.mark.plain_build
def test_the_whole_way_from_errors_to_a_resumed_host(tmp_path):
    if not (PEERS / "usr/sbin/slurmd-wlm").exists():
        pytest.skip("slurmd is not unpacked")
    done = run(LAB / "with-slurm", PEERS, tmp_path, sys.executable, __file__, tmp_path)
    if done.returncode == 77:
        pytest.skip("needs namespaces of its own")
    assert done.returncode == 0, done.stdout + done.stderr


if __name__ == "__main__":
    whole_way(Path(sys.argv[1]))
