"""Alarms, and the hook that gets them."""

import json
import re
import time

import pytest
from monitor import Daemon, Subnet, Terminal, until
from support import FABSCOPE, fabscope, measured, run

HOSTILE = "node003 $(touch x);`y`"


@pytest.fixture
def subnet(tmp_path):
    """Three leaves of four hosts, on ports 1 to 4, whose ports 5 and 6 go to spine001, and 7 and 8 to spine002."""
    with Subnet(tmp_path, hosts=12, radix=8, rename=[("node003 mlx5_0", HOSTILE)]) as lab:
        yield lab


def places(alarm):
    return {(port["node"], port["port"]) for port in alarm["ports"]}


def script(path, body):
    path.write_text("#!/bin/sh\n" + body + "\n")
    path.chmod(0o755)
    return path


def events(path, count):
    until(lambda: path.exists() and path.read_text().count("\n") >= count)
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_a_flap_between_sweeps_outlives_a_restart_and_then_clears(subnet, tmp_path):
    hook = script(tmp_path / "hook", f"cat >>{tmp_path}/events")
    with Daemon(subnet, tmp_path, "--hook", hook) as daemon:
        assert daemon("alarms") == "No open alarms\n"
        for downs in (3, 5):
            subnet("set", "leaf001", 3, f"LinkDownedCounter={downs}")
            subnet("set", "node003", 1, f"LinkDownedCounter={downs}")
            daemon.settle()
        [alarm] = daemon.alarms()
        assert (alarm["kind"], alarm["count"]) == ("link-flapping", 2) and alarm["first_seen"] < alarm["last_seen"]
        assert places(alarm) == {("leaf001", 3), (HOSTILE, 1)}
        assert [port["host"] for port in alarm["ports"] if "host" in port] == ["node003"]
        assert re.search(r"link-flapping: .*\n +first seen .*, last seen .*, count 2\n", daemon("alarms"))
        raised = events(tmp_path / "events", 1)[0]
        assert (raised["event"], raised["id"], raised["key"], places(raised)) == ("raised", alarm["id"], alarm["key"], places(alarm))
        assert [measured(state, "link_downed")["value"] for state in (raised, alarm)] == [3, 5]
        findings = json.loads(fabscope("check", "--json", "--state-dir", daemon.state).stdout)["findings"]
        assert [places(finding) for finding in findings if finding["kind"] == "link-flapping"] == [places(alarm)]
    with Daemon(subnet, tmp_path, "--hook", hook) as daemon:
        [kept] = daemon.alarms()
        assert kept == alarm and kept["active"]
    with Daemon(subnet, tmp_path, "--hook", hook, "--quiet-time", "0.5", interval="0.1") as daemon:
        until(lambda: not daemon.alarms() and '"cleared"' in (tmp_path / "events").read_text())
    with Daemon(subnet, tmp_path) as daemon:
        assert not daemon.alarms()
    assert not (tmp_path / "x").exists()


def test_a_link_that_is_down_at_every_look_is_caught_flapping(subnet, tmp_path):
    with Daemon(subnet, tmp_path) as daemon:
        subnet("unlink", "node005", 1)
        daemon.settle()
        assert [(alarm["kind"], alarm["severity"]) for alarm in daemon.alarms()] == [("link-missing", "info")]
        subnet("set", "leaf002", 1, "LinkDownedCounter=9")
        daemon.settle()
        assert (daemon.alarms()[0]["kind"], places(daemon.alarms()[0])) == ("link-flapping", {("leaf002", 1)})


def test_a_stuck_counter_is_never_quiet_and_silences_are_heeded(subnet, tmp_path):
    (tmp_path / "settings").write_text("silence link-errors leaf002\n")
    with Daemon(subnet, tmp_path, "--quiet-time", "0.1", "--alarm-window", "0.2", "--settings", tmp_path / "settings",
                interval="0.05") as daemon:
        subnet("set", "leaf002", 1, "SymbolErrorCounter=65535")
        subnet("set", "leaf001", 2, "SymbolErrorCounter=65535")
        [alarm] = until(daemon.alarms)
        assert alarm["kind"] == "link-errors" and ("leaf001", 2) in places(alarm)
        daemon.await_sweeps(15)
        assert [later["id"] for later in daemon.alarms()] == [alarm["id"]]
        subnet("set", "leaf001", 2, "SymbolErrorCounter=0")
        until(lambda: not daemon.alarms())


def test_a_dead_spine_is_one_alarm_and_its_return_none(subnet, tmp_path):
    with Daemon(subnet, tmp_path) as daemon:
        subnet("unlink", "spine002")
        for leaf in ("leaf001", "leaf002", "leaf003"):
            subnet("set", leaf, 7, "LinkDownedCounter=4", "SymbolErrorCounter=900")
        subnet("sweep")
        daemon.settle()
        [alarm] = daemon.alarms()
        assert (alarm["severity"], alarm["kind"]) == ("critical", "link-missing") and ("spine002", 1) in places(alarm)
        assert "active FALSE" in daemon("pc spine002")
        subnet("relink", "spine002")
        subnet("set", "spine002", 1, "LinkDownedCounter=4")
        subnet("sweep")
        daemon.settle()
        assert [(later["id"], later["active"]) for later in daemon.alarms()] == [(alarm["id"], False)]
        assert "active TRUE" in daemon("pc spine002")


def test_lost_and_new_links_are_followed_unasked(subnet, tmp_path):
    subnet("unlink", "node012", 1)
    subnet("sweep")
    with Daemon(subnet, tmp_path, "--quiet-time", "2", interval="0.05", env={"HARDWARE": "instant"}) as daemon:
        subnet("relink", "node012", 1)
        subnet("sweep")
        until(lambda: any('hca="node012' in key and "hca_info" in key for key in daemon.metrics()))
        subnet("unlink", "leaf003", 8)
        subnet("sweep")
        subnet("set", "leaf003", 8, "LinkDownedCounter=1")
        until(lambda: [(alarm["kind"], places(alarm)) for alarm in daemon.alarms()]
              == [("link-missing", {("leaf003", 8), ("spine002", 6)})])
        daemon("clear_inactive")  # memory forgets it, but similar leaves still show the gap
        until(lambda: [alarm["basis"] for alarm in daemon.alarms()] == ["inferred"])


def test_a_hung_switch_is_one_alarm_and_is_backed_off_from(subnet, tmp_path):
    with Daemon(subnet, tmp_path, interval="0.1", env={"HARDWARE": "freeze"}) as daemon:
        subnet("drop", "leaf003", "all", 100)
        until(daemon.alarms)
        daemon("rediscover")
        daemon.await_sweeps(5)
        [alarm] = [alarm for alarm in daemon.alarms() if alarm["kind"] == "node-unresponsive"]
        assert alarm["severity"] == "critical" and ("spine001", 5) in places(alarm)
        assert daemon.port("link_downed", "leaf002", 1) == 0
        subnet("drop", "leaf003", "all", 0)
        until(lambda: "active TRUE" in daemon("pc leaf003") and not daemon.metric("fabscope_ports_unread"))


def test_a_silent_agent_is_unknown_not_quiet(subnet, tmp_path):
    # Here a loss is told at once, so the long timeout only keeps a busy machine from causing more.
    with Daemon(subnet, tmp_path, "--timeout", 60000) as daemon:
        subnet("drop", "node006", 1, 100)
        daemon("sweep")
        metrics = daemon.metrics()
        [failed] = [key for key, value in metrics.items() if "collect_error{" in key and value]
        guid = re.search("0x[0-9a-f]+", failed)[0]
        assert not any(guid in key and re.match("infiniband_.*_total{", key) for key in metrics)
        daemon("sweep")
        lost = daemon.metric("fabscope_mads_lost_total")
        daemon("sweep")
        assert daemon.metric("fabscope_mads_lost_total") == lost > 0
        assert re.search("^node006.*not read$", daemon.history("node006").stdout, re.MULTILINE)


def unread(daemon):
    """The names of the devices whose collect_error is 1."""
    metrics = daemon.metrics()
    guids = {re.search("0x[0-9a-f]+", key)[0] for key, value in metrics.items() if "_collect_error{" in key and value}
    assert not any(guid in key for key in metrics if re.match("infiniband_.*_total{", key) for guid in guids)
    return sorted(match[2] for key in metrics if (match := re.search(r'_info{guid="(\w+)",\w+="(\w+)[^"]*",lid', key))
                  and match[1] in guids)


def test_a_silent_node_stays_in_the_metrics_until_it_is_known_to_be_gone(subnet, tmp_path):
    def devices():
        return {key for key in daemon.metrics() if re.match("infiniband_(hca|switch)_(info|collect_error){", key)}

    with Daemon(subnet, tmp_path, "--quiet-time", "0.1", "--alarm-window", "0.1", "--timeout", 60000) as daemon:
        before, watched = devices(), daemon.metric("fabscope_ports_watched")
        subnet("set", "leaf003", 2, "SymbolErrorCounter=5000")
        subnet("set", "node010", 1, "SymbolErrorCounter=5000")
        daemon("sweep")
        subnet("drop", "node006", 1, 100)
        subnet("drop", "leaf003", "all", 100)
        for _ in range(2):
            daemon.settle()
            assert unread(daemon) == ["leaf003", "node006", "node009", "node010", "node011", "node012"]
            assert devices() == before and daemon.metric("fabscope_ports_unread") == 8 + 5
            assert daemon.metric("fabscope_ports_watched") == watched - 1  # leaf003's port 0
            time.sleep(0.2)
        assert "link-errors" in [alarm["kind"] for alarm in daemon.alarms()]
        run("promtool", "check", "metrics", input=daemon.page(), status=0)
    with Daemon(subnet, tmp_path, "--timeout", 60000) as daemon:
        assert len(unread(daemon)) == 6
        with Terminal(tmp_path, FABSCOPE, "top", "--state-dir", daemon.state) as terminal:
            terminal.keys("/", "leaf002", "Enter")
            terminal.shows(r"^leaf002 +2 \(no answer\)")
        subnet("unlink", "node006", 1)
        daemon("rediscover")
        assert "node006" not in daemon.page().partition("fabscope_alarm")[0] and len(unread(daemon)) == 5
        daemon("clear_inactive")
        assert not unread(daemon) and not daemon.metric("fabscope_ports_unread")


def test_a_node_that_never_answered_is_an_alarm(subnet, tmp_path):
    subnet("drop", "node006", 1, 100)
    with Daemon(subnet, tmp_path) as daemon:
        assert [(alarm["kind"], places(alarm)) for alarm in daemon.alarms()] == [("node-unresponsive", {("leaf002", 2)})]


def test_congestion_is_traced_to_its_root(subnet, tmp_path):
    with Daemon(subnet, tmp_path, "--congestion-window", "0.1") as daemon:
        daemon("sweep")
        for node, port in [("node001", 1), ("leaf001", 5), ("leaf003", 5), ("spine001", 3), ("leaf002", 3)]:
            subnet("set", node, port, "PortXmitWait=4290000000")
        daemon("sweep")
        [alarm] = daemon.alarms()
        assert alarm["kind"] == "congestion" and places(alarm) == {("leaf002", 3), ("node007 mlx5_0", 1)}
        assert "starts at leaf002 port 3" in alarm["summary"] and "4 ports before it" in alarm["evidence"][0]
