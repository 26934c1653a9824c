"""The daemon runs every rule, its alarms stay true, and `check --state-dir` agrees with them."""

import json
import signal
import time

import pytest
from monitor import Daemon, Subnet, until
from support import LAB, check, fabscope, run

RAILS = [f"gpu03 mlx5_{rail}" for rail in range(4)]


@pytest.fixture
def subnet(tmp_path):
    with Subnet(tmp_path, hosts=12, radix=8) as lab:
        yield lab


@pytest.fixture
def rails(tmp_path):
    """Six hosts with a port on each of four leaves."""
    nodes = {f"leaf{r}": [] for r in range(4)} | {f"spine{s}": [] for s in range(2)}
    links = [(f"gpu{h:02} mlx5_{r}", 1, f"leaf{r}", h) for h in range(1, 7) for r in range(4)]
    links += [(f"leaf{r}", 7 + s, f"spine{s}", 1 + r) for r in range(4) for s in range(2)]
    nodes = {a: [] for a, *_ in links if " " in a} | nodes
    for a, a_port, b, b_port in links:
        nodes[a].append(f'[{a_port}]\t"{b}"[{b_port}]\n')
        nodes[b].append(f'[{b_port}]\t"{a}"[{a_port}]\n')
    net = "\n".join(f'{"Hca 1" if " " in name else "Switch 8"} "{name}"\n' + "".join(ports) for name, ports in nodes.items())
    with Subnet(tmp_path, net=net) as lab:
        yield lab


def active(daemon):
    return [alarm for alarm in daemon.alarms() if alarm["active"]]


def serious(items):
    return sorted((item["key"], item["severity"]) for item in items if item["severity"] != "info")


def stored(daemon, *options, status=None):
    return json.loads(fabscope("check", "--json", "--state-dir", daemon.state, *options, status=status).stdout)


def sweeps(daemon, count):
    for _ in range(count):
        daemon("sweep")


def test_the_store_agrees_with_the_alarms_and_with_a_live_check(subnet, tmp_path):
    with Daemon(subnet, tmp_path, interval="0.1") as daemon:
        sound = until(lambda: (result := stored(daemon, status=0))["routes"] and result)
        assert sound["routes"]["routed"] == 12 * 11 and sound["age_seconds"] >= 0
        subnet("off", "leaf003")
        subnet("retrain", "leaf002", 1, "1x")
        subnet("stop-sm")
        live = serious(check("--memory", daemon.state, env=subnet.attached, cwd=tmp_path)["findings"])
        assert {"link-missing", "subnet-manager"} <= {key.split(":")[0].split(".")[0] for key, _ in live}
        until(lambda: serious(active(daemon)) == live == serious(stored(daemon)["findings"]))
        assert daemon.metric("fabscope_subnet_masters") == 0


def test_a_store_without_its_daemon_says_nothing_of_the_present(subnet, tmp_path):
    with Daemon(subnet, tmp_path) as daemon:
        stored(daemon, status=0)
    assert "not running" in fabscope("check", "--state-dir", daemon.state, status=3).stderr
    killed = Daemon(subnet, tmp_path)
    killed.kill()
    assert "not running" in fabscope("check", "--state-dir", daemon.state, status=3).stderr
    assert stored(daemon, "-e", f"@{int(time.time()) + 1}", status=0)["fabric"]["links"] == 24
    assert stored(daemon, "-b", "1 hour ago", status=1)["findings"][0]["kind"] == "incomplete-input"


def test_a_daemon_that_hangs_is_not_taken_for_the_present(subnet, tmp_path):
    with Daemon(subnet, tmp_path, interval="0.1") as daemon:
        daemon.process.send_signal(signal.SIGSTOP)
        try:
            until(lambda: "stopped saving" in fabscope("check", "--state-dir", daemon.state).stderr)
        finally:
            daemon.process.send_signal(signal.SIGCONT)


def test_a_link_that_is_back_was_down_and_a_second_time_it_flaps(subnet, tmp_path):
    def bounce():
        subnet("unlink", "leaf002", 5)
        subnet("sweep")
        daemon.settle()
        assert "link-missing" in [alarm["kind"] for alarm in active(daemon)]
        subnet("relink", "leaf002", 5)
        subnet("sweep")
        daemon.settle()

    with Daemon(subnet, tmp_path) as daemon:
        bounce()
        [alarm] = daemon.alarms()
        assert not alarm["active"] and alarm["since"] < alarm["ended"] and "was down from" in alarm["summary"]
        assert not serious(stored(daemon)["findings"])
        bounce()
        assert [(a["kind"], a["active"]) for a in daemon.alarms()] == [("link-flapping", True), ("link-missing", False)]
        assert (daemon.alarms()[1]["id"], daemon.alarms()[1]["count"]) == (alarm["id"], 2)


def test_two_reboots_are_one_quiet_alarm_and_a_rail_that_stays_down_is_a_warning(rails, tmp_path):
    def reboot(returning):
        for adapter in RAILS:
            rails("off", adapter)
        rails("set", "leaf1", 3, "SymbolErrorCounter=40")
        daemon.settle()
        assert [(alarm["severity"], len(alarm["ports"])) for alarm in active(daemon)] == [("info", 8)]
        for adapter in returning:
            rails("on", adapter)
            rails("sweep")
            daemon.settle()

    with Daemon(rails, tmp_path) as daemon:
        for order in (RAILS[::-1], RAILS):
            reboot(order)
            assert [(alarm["severity"], alarm["active"]) for alarm in daemon.alarms()] == [("info", False)]
        assert not serious(stored(daemon)["findings"])
        reboot(RAILS[:3])
        sweeps(daemon, 30)
        [alarm] = active(daemon)
        assert (alarm["kind"], alarm["severity"], alarm["hosts"]) == ("link-missing", "warning", ["gpu03"])
        metrics = daemon.metrics()
        assert [metrics[f'fabscope_host_rails{name}{{host="gpu{host}"}}'] for host in ("03", "04")
                for name in ("", "_expected")] == [3, 4, 4, 4]
        run("promtool", "check", "metrics", input=daemon.page(), status=0)


def test_an_alarm_is_acknowledged_closed_or_silenced(subnet, tmp_path):
    (tmp_path / "settings").write_text("")
    options = ["--settings", tmp_path / "settings"]
    with Daemon(subnet, tmp_path, *options) as daemon:
        sweeps(daemon, 2)
        subnet("set", "leaf001", 2, "SymbolErrorCounter=5000")
        subnet("unlink", "leaf002", 5)
        subnet("unlink", "node012", 1)
        subnet("sweep")
        daemon.settle()
        subnet("relink", "node012", 1)
        subnet("sweep")
        daemon.settle()
        errors, trunk, host = daemon.alarms()
        assert (errors["kind"], trunk["active"], host["active"]) == ("link-errors", True, False)
        assert "no open alarm" in daemon("ack", 7, status=3) and "id" in daemon("close", status=3)
        daemon("ack", trunk["id"], "ticket 4711")
    with Daemon(subnet, tmp_path, *options) as daemon:
        assert [(alarm.get("note"), "acknowledged" in alarm) for alarm in daemon.alarms()] == \
            [(None, False), ("ticket 4711", True), (None, False)]
        daemon("close", errors["key"])
        sweeps(daemon, 2)
        assert serious(daemon.alarms()) == serious([trunk]) == serious(stored(daemon)["findings"])
        (tmp_path / "settings").write_text("silence link-missing leaf002\nsilence link-missing node012\n")
        daemon.process.send_signal(signal.SIGHUP)
        until(lambda: "reloaded" in daemon.log())
        daemon("sweep")
        assert not daemon.alarms()
        subnet("set", "leaf001", 2, "SymbolErrorCounter=9000")
        daemon("sweep")
        assert [alarm["key"] for alarm in daemon.alarms()] == [errors["key"]]


def test_errors_from_before_the_start_are_told_once(subnet, tmp_path):
    subnet("set", "leaf001", 2, "SymbolErrorCounter=5000")
    with Daemon(subnet, tmp_path) as daemon:
        sweeps(daemon, 3)
        [alarm] = daemon.alarms()
        assert (alarm["kind"], alarm["severity"], alarm["count"]) == ("link-errors", "warning", 1)
    with Daemon(subnet, tmp_path, "--alarm-window", "0.2", "--quiet-time", "0.2", interval="0.05") as daemon:
        until(lambda: not daemon.alarms())
        daemon.await_sweeps(10)
        assert not daemon.alarms()


def test_the_plan_of_the_settings_is_compared(subnet, tmp_path):
    fabscope("export", "plan", "-o", "plan.csv", env=subnet.attached, cwd=tmp_path, status=0)
    (tmp_path / "settings").write_text("plan plan.csv\n")
    subnet("off", "leaf003")
    subnet("sweep")
    with Daemon(subnet, tmp_path, "--settings", tmp_path / "settings") as daemon:
        daemon.settle()
        assert [(alarm["kind"], alarm["severity"]) for alarm in daemon.alarms()] == [("link-missing", "critical")]


def test_the_first_shard_alone_judges_the_whole_subnet(subnet, tmp_path):
    with Daemon(subnet, tmp_path / "1", "--shard", "1/3") as first, Daemon(subnet, tmp_path / "2", "--shard", "2/3") as other:
        for leaf in ("leaf001", "leaf002", "leaf003"):
            subnet("unlink", leaf, 5)
        subnet("sweep")
        first.settle()
        other.settle()
        assert len({port["node"] for alarm in first.alarms() for port in alarm["ports"]}) == 4 and not other.alarms()


def test_a_change_is_read_where_it_is(tmp_path):
    net = run(LAB / "mknet", "fattree", "--hosts", 128, "--radix", 16, status=0).stdout
    with Subnet(tmp_path, net=net) as subnet, Daemon(subnet, tmp_path, "--survey-rate", 10) as daemon:
        daemon.settle()
        before = daemon.metric("fabscope_survey_mads_sent_total")
        daemon("rediscover")
        whole = daemon.metric("fabscope_survey_mads_sent_total") - before
        subnet("unlink", "node100", 1)
        daemon("sweep")
        until(daemon.alarms)
        assert daemon.metric("fabscope_survey_mads_sent_total") - before - whole < whole / 4


def test_the_reason_of_new_discards_is_read(subnet, tmp_path):
    with Daemon(subnet, tmp_path, env={"HARDWARE": "freeze instant all-attributes"}) as daemon:
        sweeps(daemon, 3)
        subnet("set", "leaf001", 2, "PortXmitDiscards=900", "PortXmitDiscardDetails.PortNeighborMTUDiscards=900")
        sweeps(daemon, 2)
        live = serious(check(env=subnet.attached, cwd=tmp_path)["findings"])
        assert serious(daemon.alarms()) == live == serious(stored(daemon)["findings"]) and ".mtu:" in live[0][0]
