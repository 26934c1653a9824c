"""perfmgr follows the physical layer: series, alarms, the time line, metrics and top."""

import csv
import json
import mmap
import re
import struct
from collections import Counter

import pytest
from monitor import Daemon, Subnet, Terminal, get, until
from phylab import harmful, needs_register_database, queries, registers
from support import BUILD, FABSCOPE, check, fabscope

pytestmark = needs_register_database
QUICK = ("--phy-interval", "200ms", "--module-interval", "1s", "--alarm-window", "1s")


@pytest.fixture
def subnet(tmp_path):
    with Subnet(tmp_path) as lab:
        lab("phy", "init")
        yield lab


def model(subnet, settings=""):
    return {"HARDWARE": "freeze instant " + registers(subnet, settings)}


def family(daemon, name):
    return {key: value for key, value in daemon.metrics().items() if key.startswith(f"fabscope_port_{name}{{")}


def events(daemon, kinds):
    return json.loads(daemon.history("--kind", kinds, "--json").stdout)["events"]


def await_rounds(daemon, count):
    def readings():
        return daemon.history("--phy", "--step", 0, "--csv", "leaf002:1", status=None).stdout.count(",leaf002,")
    goal = readings() + 2 * count
    until(lambda: readings() >= goal)


def alarm_of(daemon, kind):
    return next((alarm for alarm in daemon.alarms() if alarm["kind"] == kind), None)


def test_a_sound_fabric_gives_series_and_metrics_but_no_alarm(subnet, tmp_path):
    subnet("phy", "set", "leaf001", 1, "raw=2e-8", "rx=-1.5", "temperature=48")
    with Daemon(subnet, tmp_path / "daemon", *QUICK, interval="50ms", env=model(subnet)) as daemon:
        linked = until(lambda: daemon.metric("fabscope_phy_ports_read"))
        until(lambda: len(family(daemon, "rx_power_dbm")) == len(family(daemon, "raw_ber")) == linked)
        assert linked == 2 * check("--state-dir", daemon.state)["fabric"]["links"]
        await_rounds(daemon, 2)
        row = json.loads(daemon.history("--phy", "--json", "leaf001:1").stdout)["readings"]
        row, = (end for end in row if end["node"] == "leaf001")
        assert (row["raw_ber"], row["rx_power_dbm"], row["cable_temperature"], row["resent_percent"]) == (2e-8, -1.5, 48, None)
        assert re.search(r"^leaf001 +1 +node001 mlx5_0 +1 +2\.0e-08 .* -1\.5 dBm +48 C$", daemon.history("--phy").stdout, re.MULTILINE)
        rows = list(csv.DictReader(daemon.history("--phy", "--csv", "--step", 0, "leaf001:1").stdout.splitlines()))
        assert len(rows) > 4 and {row["resent_percent"] for row in rows} == {""}
        assert pytest.approx(2e-8, rel=0.05) == family(daemon, "raw_ber")[f'fabscope_port_raw_ber{{guid="{row["guid"]}",port="1"}}']
        assert not family(daemon, "resent_ratio") and not daemon.alarms()
        assert "no readings" in daemon.history("--phy", "-e", "1 day ago", status=3).stderr
    asked = Counter((query.register, query.page) for query in queries(subnet))
    assert asked["PPCNT", 0x16] > 2 * asked["PDDR", 3] > 0 and not asked["PPCNT", 0x23] and not harmful(subnet)


@pytest.mark.parametrize("shards", [1, pytest.param(2, marks=pytest.mark.plain_build)])
def test_a_poor_signal_is_one_alarm_across_a_restart_until_it_is_mended(subnet, tmp_path, shards):
    def start(shard):
        return Daemon(subnet, tmp_path / f"shard{shard}", *QUICK, "--shard", f"{shard}/{shards}", interval="50ms", env=model(subnet))

    with start(shards) as daemon:
        host = re.search(r'switch_uplink_info.*port="(\d+)",switch="(\w+)",uplink="node', daemon.page())
        port = host[2], host[1]

        def await_readings():
            goal = daemon.metric("fabscope_phy_mads_sent_total") + 4 * daemon.metric("fabscope_phy_ports_read")
            until(lambda: daemon.metric("fabscope_phy_mads_sent_total") > goal)

        subnet("phy", "set", *port, "loss=12", "raw=1e-4", "effective=0", "symbol=0", "--now")
        alarm = until(lambda: alarm_of(daemon, "link-signal"))
        assert (alarm["ports"][0]["node"], alarm["ports"][0]["port"]) == (port[0], int(port[1])) and alarm["part"] == "fibre"
        daemon("rediscover")
        await_readings()
        stored = next(finding for finding in json.loads(get(daemon.url() + "/check"))["findings"] if finding["key"] == alarm["key"])
        assert stored["part"] == "fibre" and stored["ports"][0]["measurements"]["raw_ber"]["value"] > 1e-5
    with start(shards) as daemon:
        await_readings()
        assert [(now["id"], now["active"]) for now in daemon.alarms()] == [(alarm["id"], True)]
        subnet("phy", "mend", *port, "--now")
        until(lambda: not any(now["active"] for now in daemon.alarms()))
        await_readings()
        assert [event["kind"] for event in events(daemon, "alarm") if event["kind"] != "alarm-changed"] == ["alarm-raised", "alarm-ended"]


def test_a_fibre_that_recovers_ends_its_alarm_and_is_never_called_sound(subnet, tmp_path):
    subnet("phy", "init", "--ndr", "--seed", 41, "--media", "transceiver")
    with Daemon(subnet, tmp_path / "daemon", *QUICK[:4], interval="50ms", env=model(subnet)) as daemon:
        await_rounds(daemon, 1)
        subnet("phy", "set", "leaf002", 1, "loss=10,,,", "--now")
        until(lambda: alarm_of(daemon, "link-signal"))
        await_rounds(daemon, 2)
        subnet("phy", "mend", "leaf002", 1, "--now")
        seen = []
        until(lambda: seen.append(alarm_of(daemon, "link-signal")) or not seen[-1]["active"])
        assert {alarm["part"] for alarm in seen} == {"fibre"} and "not confirmed" not in seen[-1]["summary"]
        assert check("--state-dir", daemon.state)["status"] == "ok"


def test_errors_that_outlast_the_cleaning_move_the_blame_to_the_module(subnet, tmp_path):
    subnet("phy", "init", "--ndr", "--seed", 41, "--media", "transceiver")
    subnet("phy", "set", "leaf002", 1, "loss=10,,,", "raw=1e-4")
    with Daemon(subnet, tmp_path / "daemon", *QUICK[:4], interval="50ms", env=model(subnet)) as daemon:
        assert until(lambda: alarm_of(daemon, "link-signal"))["part"] == "fibre"
        subnet("phy", "set", "leaf002", 1, "loss=1,1,1,1", "--now")
        until(lambda: alarm_of(daemon, "link-signal")["part"] == "module")


def test_an_alarm_keeps_its_severity_while_the_rates_are_unread(subnet, tmp_path):
    subnet("phy", "init", "--ndr", "--seed", 41, "--media", "transceiver")
    subnet("phy", "set", "leaf002", 1, "raw=1e-3")
    with Daemon(subnet, tmp_path / "daemon", *QUICK[:4], interval="50ms", env=model(subnet)) as daemon:
        assert until(lambda: alarm_of(daemon, "link-signal"))["severity"] == "critical"
        subnet("phy", "device", "all", "refuse=PPCNT")
        until(lambda: "rates can no longer be read" in alarm_of(daemon, "link-signal")["summary"])
        daemon.await_sweeps(6)
        alarm = alarm_of(daemon, "link-signal")
        assert (alarm["severity"], alarm["active"], alarm["summary"].count("not confirmed")) == ("critical", True, 1)
        stored, = (finding for finding in check("--state-dir", daemon.state)["findings"] if finding["kind"] == "link-signal")
        assert (stored["severity"], stored["summary"]) == ("critical", alarm["summary"])


def test_the_alarm_and_the_time_line_tell_why_a_link_fell(subnet, tmp_path):
    with Daemon(subnet, tmp_path / "daemon", interval="50ms", env=model(subnet)) as daemon:
        until(lambda: daemon.metric("fabscope_phy_ports_read"))
        subnet("unlink", "leaf001", 3)
        event, = until(lambda: events(daemon, "link-down"))
        assert event["details"]["cause"] == "pulled" and event["summary"].endswith("(the plug was pulled out, at leaf001 port 3)")
        until(lambda: (alarm_of(daemon, "link-missing") or {}).get("action") == "Plug the cable in again at leaf001 port 3.")


@pytest.mark.plain_build
def test_slow_registers_hold_up_no_sweep(subnet, tmp_path):
    subnet("phy", "device", "all", "silent-after=0")
    with Daemon(subnet, tmp_path / "daemon", *QUICK, interval="50ms", env={"HARDWARE": "freeze " + registers(subnet)}) as daemon:
        until(lambda: (tmp_path / "registers.log").exists() and queries(subnet))
        before = daemon.metric("fabscope_sweeps_total")
        until(lambda: daemon.metric("fabscope_phy_ports_unread"))
        assert daemon.metric("fabscope_sweeps_total") > before + 5
        assert not family(daemon, "raw_ber") and not daemon.alarms()
        assert "perfmgr could not read" in json.dumps(check("--state-dir", daemon.state)["not_checked"])


@pytest.mark.plain_build
def test_skipped_parts_are_not_asked_for_and_are_forgotten(subnet, tmp_path):
    subnet("phy", "set", "leaf001", 1, "raw=1e-4")
    with Daemon(subnet, tmp_path / "daemon", *QUICK, "--skip", "modules, histograms", interval="50ms", env=model(subnet)) as daemon:
        until(lambda: alarm_of(daemon, "link-signal"))
        assert not {("PDDR", 3), ("PPCNT", 0x23)} & {(query.register, query.page) for query in queries(subnet)}
    with Daemon(subnet, tmp_path / "daemon", *QUICK, "--skip", "phy", interval="50ms", env=model(subnet)) as daemon:
        until(lambda: not alarm_of(daemon, "link-signal")["active"])
        daemon.await_sweeps(6)
        assert not family(daemon, "raw_ber") and not daemon.metric("fabscope_phy_mads_sent_total")
    assert "skip takes phy, rates" in fabscope("perfmgr", "--skip", "routes", status=3).stderr


@pytest.mark.plain_build
def test_days_of_decay_raise_a_warning_that_top_shows(subnet, tmp_path):
    (tmp_path / "clock").write_bytes(struct.pack("qq", 0, 0))
    with open(tmp_path / "clock", "r+b") as file:
        clock = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")
    subnet.env["JUMPING_CLOCK"] = str(tmp_path / "clock")
    env = {**model(subnet), "JUMPING_CLOCK": subnet.env["JUMPING_CLOCK"],
           "LD_PRELOAD": f"{BUILD / 'libjumping-clock.so'}:{subnet.attached['LD_PRELOAD']}"}

    def is_read():
        daemon("sweep")
        return daemon.metric("fabscope_phy_ports_read") and daemon.metric("fabscope_phy_age_seconds") < 3600

    with Daemon(subnet, tmp_path / "daemon", "--phy-interval", "2h", "--rediscover", "300d", env=env) as daemon:
        for raw, steps in (("2e-8", 14), ("3e-6", 9)):
            assert not alarm_of(daemon, "link-worsening")
            subnet("phy", "set", "leaf002", 1, f"raw={raw}", "--now")
            for _ in range(steps):
                until(is_read)
                clock[0] += 2 * 3600 * 10**9
        until(lambda: daemon("sweep") and alarm_of(daemon, "link-worsening"))
        alarm, = (alarm for alarm in daemon.alarms() if alarm["active"])
        assert re.search(r"leaf002 port 1 .*the raw bit error rate rose from 2\.0e-08 to 3\.0e-06 in \d+ hours", alarm["summary"])
        assert not alarm["hosts"]
        with Terminal(tmp_path, FABSCOPE, "top", "--state-dir", daemon.state) as screen:
            screen.keys("s")
            assert re.search(r"leaf002 +1 .* 3\.0e-06 +from 2\.0e-08 in \d\.\d d", screen.shows("GETTING WORSE\n.*e-06")[3])
            screen.keys("S", "S")
            levels = [min(map(float, re.findall(r"(\S+) dBm", line))) for line in screen.shows("By lowest received light")[3:13]]
            assert levels == sorted(levels)
            screen.keys("Enter")
            screen.shows(r"RAW \d\.\de-\d+ .*LIGHT")


@pytest.mark.plain_build
def test_top_reads_registers_only_once_it_is_asked_to_rank_by_them(subnet, tmp_path):
    subnet("phy", "set", "leaf002", 1, "raw=3e-6")
    env = {name: value for name, value in {**subnet.attached, **model(subnet), "TMPDIR": tmp_path}.items() if name.isidentifier()}
    with Terminal(tmp_path, FABSCOPE, "top", "--live", "--interval", 0.1, env=env) as screen:
        screen.shows("Busiest of [1-9]")
        assert not (tmp_path / "registers.log").exists() or not queries(subnet)
        screen.keys("s")
        assert "leaf002" in screen.shows(r"3\.0e-06")[3]
