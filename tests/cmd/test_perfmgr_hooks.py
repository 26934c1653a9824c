"""The hook gets each event at least once and in order, whatever happens to it, the daemon or the disk."""

import json
import os
import resource
import signal
import sqlite3
from contextlib import closing

import pytest
from monitor import Daemon, Subnet, until

LEAVES = ("leaf001", "leaf002", "leaf003")


@pytest.fixture
def subnet(tmp_path):
    with Subnet(tmp_path, hosts=12, radix=8) as lab:
        yield lab


class Hook:
    """Notes each event that it is given, and then runs `ending`, which may look at $event."""

    def __init__(self, folder, ending=""):
        self.path, self.notes = folder / "hook", folder / "events"
        self.notes.touch()
        self.path.write_text(f'#!/bin/sh\ncd {folder}\nevent=$(cat)\nprintf "%s\\n" "$event" >>events\n{ending}\n')
        self.path.chmod(0o755)

    def events(self, at_least=0):
        until(lambda: self.notes.read_text().count("\n") >= at_least)
        return [json.loads(line) for line in self.notes.read_text().splitlines()]

    def leaves(self, at_least=0):
        return [next(port["node"] for port in event["ports"] if port["node"] in LEAVES) for event in self.events(at_least)]


def spoil_links(subnet, daemon, leaves=LEAVES):
    for leaf in leaves:
        subnet("set", leaf, 2, "SymbolErrorCounter=5000")
        daemon("sweep")


def drained(daemon):
    return until(lambda: daemon.metric("fabscope_hook_events_waiting") == 0)


def stored(daemon):
    with closing(sqlite3.connect(daemon.state / "history.db")) as db:
        return db.execute("SELECT count(*) FROM hook_queue WHERE json != ''").fetchone()[0]


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_events_outlive_the_daemon(subnet, tmp_path, stop):
    hook = Hook(tmp_path, "while [ ! -e go ] && kill -0 $PPID; do sleep 0.05; done")
    daemon = Daemon(subnet, tmp_path, "--hook", hook.path, "--name", "compute")
    try:
        spoil_links(subnet, daemon)
        assert hook.leaves(1) == ["leaf001"] and daemon.metric("fabscope_hook_events_waiting") == 3
        daemon.process.send_signal(stop)
        daemon.process.wait(30)
    finally:
        daemon.kill()
    (tmp_path / "go").touch()
    with Daemon(subnet, tmp_path, "--hook", hook.path) as daemon:
        drained(daemon)
    cut_short, *events = hook.events()
    assert hook.leaves() == ["leaf001", *LEAVES] and cut_short == events[0]
    assert [(event["event"], event["fabric"]) for event in events] == [("raised", "compute")] * 3

    with Daemon(subnet, tmp_path, "--hook", hook.path) as daemon:
        subnet("set", "spine001", 1, "SymbolErrorCounter=5000")
        daemon("sweep")
        drained(daemon)
    sequences = [event["sequence"] for event in hook.events()[1:]]
    assert sequences == sorted(set(sequences)) and len(sequences) == 4 and not stored(daemon)


def test_a_failed_run_is_repeated_before_any_later_event(subnet, tmp_path):
    hook = Hook(tmp_path, "[ -e mended ]")
    with Daemon(subnet, tmp_path, "--hook", hook.path) as daemon:
        spoil_links(subnet, daemon)
        assert set(hook.leaves(2)) == {"leaf001"}
        (tmp_path / "mended").touch()
        drained(daemon)
        failures = int(daemon.metric("fabscope_hook_failures_total"))
        assert failures and hook.leaves() == ["leaf001"] * failures + list(LEAVES)
        assert not daemon.metric("fabscope_hook_dropped_total")


@pytest.mark.parametrize("retry, runs", [("0.1", 3), ("0", 1)])
def test_an_event_that_always_fails_is_given_up_aloud(subnet, tmp_path, retry, runs):
    hook = Hook(tmp_path, 'case "$event" in *leaf001*) exit 1; esac')
    with Daemon(subnet, tmp_path, "--hook", hook.path, "--hook-retry", retry) as daemon:
        spoil_links(subnet, daemon)
        drained(daemon)
        assert hook.leaves() == ["leaf001"] * runs + ["leaf002", "leaf003"]
        assert daemon.metric("fabscope_hook_dropped_total") == 1
        lost = hook.events()[0]
        assert any(str(lost["sequence"]) in line and lost["key"] in line for line in daemon.log().splitlines())


def test_events_are_delivered_while_the_store_cannot_be_written(subnet, tmp_path):
    # The hook inherits the limit on the size of files, and lifts it for itself.
    hook = Hook(tmp_path, 'case "$event" in *leaf002*) [ -e mended ]; esac')
    hook.path.write_text(hook.path.read_text().replace("\ncd ", "\nulimit -S -f unlimited\ncd "))
    with Daemon(subnet, tmp_path, "--hook", hook.path) as daemon:
        limits = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (4096, resource.RLIM_INFINITY))
        spoil_links(subnet, daemon, LEAVES[:2])
        assert hook.leaves(2)[:2] == ["leaf001", "leaf002"]
        assert daemon.metric("fabscope_history_failures_total") == 2 and not stored(daemon)
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, limits)
        daemon("sweep")
        assert stored(daemon) == 1


def test_nothing_piles_up_without_a_hook(subnet, tmp_path):
    hook = Hook(tmp_path, "exit 1")
    with Daemon(subnet, tmp_path, "--hook", hook.path) as daemon:
        spoil_links(subnet, daemon, LEAVES[:1])
    assert stored(daemon) == 1
    with Daemon(subnet, tmp_path) as daemon:
        spoil_links(subnet, daemon, LEAVES[1:])
        assert len(daemon.alarms()) == 3 and not stored(daemon)
        assert (daemon.metric("fabscope_hook_events_waiting"), daemon.metric("fabscope_hook_dropped_total")) == (0, 1)


def test_hooks_are_timed_out_and_rate_limited_beside_the_sweeps(subnet, tmp_path):
    hook = Hook(tmp_path, "sleep 600 & echo $! >>children; wait")
    with Daemon(subnet, tmp_path, "--hook", hook.path, "--hook-timeout", "1", "--hook-rate", 2, interval="0.05") as daemon:
        for leaf in LEAVES:
            subnet("set", leaf, 2, "SymbolErrorCounter=5000")
        until(lambda: daemon.metric("fabscope_hook_failures_total") == 2)
        daemon.await_sweeps(50)  # longer than the pause before a third run
        assert len(daemon.alarms()) == 3 and hook.leaves() == ["leaf001"] * 2
        assert daemon.metric("fabscope_hook_timeouts_total") == 2
        for child in (tmp_path / "children").read_text().split():
            assert not os.path.exists(f"/proc/{child}/cwd")
    assert stored(daemon) == 3
