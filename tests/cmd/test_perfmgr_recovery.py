"""What the daemon says while a fabric recovers, and when one fault follows another."""

import json
import shutil
import sqlite3
import time
from contextlib import closing

import pytest
from monitor import Daemon, Subnet, redate, until
from support import LAB, fabscope, run

pytestmark = pytest.mark.plain_build


@pytest.fixture
def subnet(tmp_path):
    """gpu001 to gpu008 are on leaf001 to leaf004, one for each rail; gpu009 to gpu016 on the other four."""
    with Subnet(tmp_path, net=run(LAB / "mknet", "rail", "--hosts", 16, "--rails", 4, "--radix", 16, status=0).stdout) as lab:
        yield lab


def active(daemon, kind=None):
    return [alarm for alarm in daemon.alarms() if alarm["active"] and kind in (None, alarm["kind"])]


def events(daemon, *subjects, kinds):
    found = json.loads(daemon.history("--events", "--json", *subjects).stdout)["events"]
    return [event for event in found if event["kind"].startswith(kinds)]


def sweep(daemon, count):
    for _ in range(count):
        daemon("sweep")


def test_another_fault_with_the_key_of_an_ended_alarm_is_raised(subnet, tmp_path):
    heard, hook = tmp_path / "heard", tmp_path / "hook"
    hook.write_text(f"#!/bin/sh\ncat >>{heard}\n")
    hook.chmod(0o755)
    with Daemon(subnet, tmp_path, "--hook", hook) as daemon:
        def alarm_of(fault, repair):
            subnet(*fault)
            daemon.settle()
            [alarm] = active(daemon, "link-missing")
            subnet(*repair)
            subnet("sweep")
            daemon.settle()
            assert not active(daemon, "link-missing")
            return alarm

        switch = alarm_of(("off", "leaf006"), ("on", "leaf006"))
        rail, again = (alarm_of(("unlink", "leaf006", 1), ("relink", "leaf006", 1)) for _ in range(2))
        assert switch["key"] == rail["key"] and switch["id"] != rail["id"] == again["id"]

        def told():
            lines = heard.read_text().split("\n")[:-1]
            return [(event["event"], event["id"]) for event in map(json.loads, lines) if event["key"] == rail["key"]]
        until(lambda: len(told()) >= 4)
        assert told() == [("raised", switch["id"]), ("cleared", switch["id"]), ("raised", rail["id"]), ("changed", rail["id"])]


def test_a_damaged_memory_never_passes_for_a_sound_one(subnet, tmp_path):
    with Daemon(subnet, tmp_path) as daemon:
        sweep(daemon, 5)
        fabscope("snapshot", "--state-dir", daemon.state, "-o", tmp_path / "now.fab", status=0)
    (tmp_path / "check.conf").write_text(f"memory {tmp_path / 'damaged'}\n")
    shutil.copytree(daemon.state, tmp_path / "damaged")

    def keys():
        result = json.loads(fabscope("check", "--json", "-c", tmp_path / "check.conf", tmp_path / "now.fab").stdout)
        return {finding["key"].split(":")[0] for finding in result["findings"] if finding["severity"] != "info"}
    assert not keys()
    with closing(sqlite3.connect(tmp_path / "damaged/history.db")) as db, db:
        db.execute("UPDATE ports SET crc = crc + 1")
    assert keys() == {"incomplete-input.memory"}

    # Whichever sweep is damaged, a question about an earlier time has its memory or fails.
    with closing(sqlite3.connect(daemon.state / "history.db")) as db, db:
        redate(db, "time_ms = time_ms - 10000 * (10 - id), clock_ms = clock_ms + 10000 * id")
        sweeps = db.execute("SELECT id, time_ms FROM sweeps").fetchall()
    begin, end = (time.strftime("%F %T", time.localtime(time_ms // 1000 + 1)) for _, time_ms in sweeps[1:3])
    statuses = set()
    for damaged, _ in sweeps:
        shutil.copytree(daemon.state, tmp_path / "damaged", dirs_exist_ok=True)
        with closing(sqlite3.connect(tmp_path / "damaged/history.db")) as db, db:
            db.execute("UPDATE sweeps SET crc = crc + 1 WHERE id = ?", [damaged])
        result = fabscope("check", "--json", "--state-dir", tmp_path / "damaged", "-b", begin, "-e", end)
        statuses.add(result.returncode)
        assert "is damaged" in result.stderr if result.returncode == 3 else json.loads(result.stdout)["expected_from"] == "memory"
    assert 3 in statuses


def test_all_ports_are_read_as_soon_as_the_own_port_is_active_again(subnet, tmp_path):
    # At this interval, a port that is backed off from waits for longer than the test runs.
    with Daemon(subnet, tmp_path) as daemon:
        subnet("stop-sm")
        subnet("unlink", "leaf001", 1)
        daemon.settle()
        subnet("relink", "leaf001", 1)
        daemon.settle()
        assert daemon.metric("fabscope_ports_unread")
        subnet("start-sm")
        daemon.settle()
        assert not daemon.metric("fabscope_ports_unread") and not active(daemon, "incomplete-input")


def test_the_time_line_has_each_hang_and_move_in_order(subnet, tmp_path):
    with Daemon(subnet, tmp_path) as daemon:
        def step(*commands, sweeps):
            for command in commands:
                subnet(*command)
            daemon("rediscover")
            sweep(daemon, sweeps)

        step(("drop", "leaf004", "all", 100), sweeps=0)
        step(("drop", "leaf004", "all", 0), sweeps=8)
        silent, back = events(daemon, kinds="node")
        assert (silent["kind"], back["kind"]) == ("node-silent", "node-back") and silent["time"] < back["time"]

        # A host behind the switch has news of its own, so its link still waits when the hang is told.
        step(("drop", "leaf003", "all", 100), sweeps=2)
        step(("retrain", "leaf002", 5, "1x"), sweeps=2)
        assert [event["kind"] for event in events(daemon, kinds="node")[2:]] == ["node-silent"]
        step(("drop", "leaf003", "all", 0), sweeps=8)
        assert [event["kind"] for event in events(daemon, kinds=("node", "link-retrained"))[2:]] == [
            "node-silent", "link-retrained", "node-back"]

        step(("unlink", "leaf005", 1), ("unlink", "leaf005", 2), ("link", "leaf005", 1, "gpu010-0", 1),
             ("link", "leaf005", 2, "gpu009-0", 1), ("sweep",), sweeps=8)
        for host in ("gpu009", "gpu010"):
            assert [event["kind"] for event in events(daemon, host, kinds="link")] == ["link-down", "link-up"]

        # The second hang cut this adapter off, which is an event of its whole node.
        daemon.history("--events", "gpu005:1")
        daemon.history("--events", "gpu005:99", status=3)


def test_a_switch_without_power_is_one_alarm_when_the_patrol_meets_it_first(subnet, tmp_path):
    # The patrol is made quicker than the sweeps, and timeouts take their real time.
    with Daemon(subnet, tmp_path, "--rediscover", 1, interval=None, env={"HARDWARE": ""}) as daemon:
        daemon.await_sweeps(1)
        subnet("off", "leaf006")
        until(lambda: active(daemon, "link-missing"))
        assert [alarm["kind"] for alarm in daemon.alarms()] == ["link-missing"]
