"""The daemon: its totals, its configuration, and what it must survive."""

import glob
import json
import os
import random
import re
import resource
import signal
import socket
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from monitor import Daemon, Subnet, until
from support import LAB, ROOT, fabscope, mksnapshot, run


@pytest.fixture(scope="module")
def subnet(tmp_path_factory):
    with Subnet(tmp_path_factory.mktemp("lab"), hosts=4) as lab:
        yield lab


def test_totals_survive_saturation_resets_and_a_restart(subnet, tmp_path):
    def total_after(reading):
        subnet("set", "leaf001", 1, f"SymbolErrorCounter={reading}")
        daemon("sweep")
        return daemon.port("symbol_error", "leaf001", 1)

    with Daemon(subnet, tmp_path) as daemon:
        assert total_after(60000) == 60000
        assert total_after(65535) == 65535
        assert "symbol_err_cnt       : 65535 (at least)\n" in daemon("pc leaf001:1")
        assert "\t65535+\t" in daemon("dump_counters mach")
        assert any("saturated" in key and 'counter="symbol_errors"' in key for key in daemon.metrics())
        assert subnet.counter("leaf001", 1, "SymbolErrorCounter") == 65535
        subnet("exec", "perfquery", "-R", subnet("lid", "leaf001").strip(), 1)
        assert total_after(5) == 65540
        assert not any("saturated" in key for key in daemon.metrics())
    subnet("set", "leaf001", 1, "SymbolErrorCounter=25")
    with Daemon(subnet, tmp_path) as daemon:
        assert daemon.port("symbol_error", "leaf001", 1) == 65560
        assert total_after(0) == 65560
        assert "65560 (at least)" in daemon("pc leaf001:1")


def test_counters_are_reset_only_when_allowed_and_nearly_full(subnet, tmp_path):
    subnet("set", "leaf001", 2, "PortRcvErrors=50000", "PortXmitDiscards=7")
    with Daemon(subnet, tmp_path, "--reset-counters") as daemon:
        assert subnet.counter("leaf001", 2, "PortRcvErrors") == 0
        assert subnet.counter("leaf001", 2, "PortXmitDiscards") == 7
        subnet("set", "leaf001", 2, "PortRcvErrors=60000")
        daemon("sweep")
        assert daemon.port("receive_errors", "leaf001", 2) == 110000
        assert "at least" not in daemon("pc leaf001:2")
        assert daemon.metric("fabscope_port_resets_total") == 2


def test_reload_applies_a_good_file_and_keeps_on_after_a_bad_one(subnet, tmp_path):
    def reload(text, message):
        config.write_text(text)
        daemon.process.send_signal(signal.SIGHUP)
        until(lambda: message in daemon.log())

    config, names = tmp_path / "perfmgr.conf", tmp_path / "names"
    config.write_bytes(b'\xef\xbb\xbf# a site\r\n\r\nInterval = "2 hours" # slow\r\nmax_size 5 GB\r\n')
    names.write_text('0x02005a0000000010 "rack1-leaf"\n')
    with Daemon(subnet, tmp_path, "--config", config, interval=None) as daemon:
        assert daemon.metric("fabscope_sweep_interval_seconds") == 7200
        reload("interval = 9h\nintervall = 3\n", "perfmgr.conf:2: there is no option 'intervall'; the nearest is")
        assert daemon.metric("fabscope_sweep_interval_seconds") == 7200
        reload(f"interval = 3h\nshard = 1/2\nnode-name-map = {names}\n", "configuration reloaded")
        assert "a change of shard needs a restart" in daemon.log()
        assert daemon.metric("fabscope_sweep_interval_seconds") == 10800
        daemon("rediscover")
        assert daemon("pc rack1-leaf:1").startswith('"rack1-leaf"')


def test_every_line_of_the_sample_configuration_is_an_option(tmp_path):
    text = re.sub(r"^#(?=\w)", "", (ROOT / "packaging/perfmgr.conf").read_text(), flags=re.MULTILINE)
    (tmp_path / "all.conf").write_text(text)
    done = fabscope("perfmgr", "-c", tmp_path / "all.conf", "--hook", tmp_path / "absent", status=3)
    assert text.count(" = ") > 15 and "the hook must be the path of a program" in done.stderr


@pytest.mark.parametrize("text, message", [
    ("hook\xa0=\xa0absent\xa0\n", "arguments: absent: "), ("# a site\rhook = absent\r", "arguments: absent: "),
])
def test_a_pasted_or_oddly_saved_configuration(tmp_path, text, message):
    (tmp_path / "conf").write_bytes(text.encode())
    assert message in fabscope("perfmgr", "-c", "conf", cwd=tmp_path, status=3).stderr


@pytest.mark.parametrize("options, message", [
    ("--shard 0/2", "I from 1 to N"), ("--shard 3/2", "I from 1 to N"), ("--interval 0", "interval takes a time"),
    ("--interval nan", "interval takes a time"), ("--max-size 10", "from 1MB"), ("fabric.txt", "takes no 'fabric.txt'"),
    ("--listen nowhere", "ADDRESS:PORT"), ("--settings absent", "absent"), ("--reset-counters=maybe", "yes or no"),
])
def test_bad_options_are_refused(subnet, tmp_path, options, message):
    done = fabscope("perfmgr", "--state-dir", "state", *options.split(), env=subnet.attached, cwd=tmp_path, status=3)
    assert message in done.stderr


def test_the_key_is_used_and_not_shown(subnet, tmp_path):
    with Daemon(subnet, tmp_path, "--m-key", f"0x{0x5ec2e7:040x}", env={"HARDWARE": "instant m-key=0x5ec2e7"}) as daemon:
        subnet("set", "spine002", 1, "PortRcvErrors=2")
        daemon("sweep")
        assert daemon.port("receive_errors", "spine002", 1) == 2
        assert daemon.metric("fabscope_ports_watched") == 24
        assert "5ec2e7" not in Path(f"/proc/{daemon.process.pid}/cmdline").read_text() + daemon.log()


def test_lost_replies_never_count_twice(subnet, tmp_path):
    """With 64-bit error counters, two replies hold each counter, and either may be lost."""
    wide_symbol_errors = "patch=4:0x1d:*:*:576:64:70000"
    subnet("set", "leaf002", 3, "SymbolErrorCounter=9")
    hardware = {"HARDWARE": f"freeze instant wide-errors loss=35 {wide_symbol_errors}"}
    with Daemon(subnet, tmp_path, interval="0.01", env=hardware) as daemon:
        daemon.await_sweeps(150)
        assert daemon.metric("fabscope_mads_lost_total") > 100
        assert set(re.findall(r"symbol_err_cnt +: (.*)", daemon("pe"))) == {"70000"}


def test_fec_counters_are_read(subnet, tmp_path):
    uncorrectable = "patch=4:0x1f:*:3:1152:32:70000"
    with Daemon(subnet, tmp_path, env={"HARDWARE": f"instant fec=2 {uncorrectable}"}) as daemon:
        assert daemon.port("fec_uncorrectable_blocks", "leaf001", 3) == 70000


def test_a_second_daemon_is_refused(subnet, tmp_path):
    with Daemon(subnet, tmp_path) as daemon:
        for state, listen, message in [(daemon.state, "none", "another perfmgr is running on"),
                                       ("other", daemon.url().removeprefix("http://"), "Address already in use")]:
            done = fabscope("perfmgr", "--state-dir", state, "--listen", listen, env=subnet.attached, cwd=tmp_path)
            assert done.returncode == 3 and message in done.stderr
        daemon("sweep")


def saved_sweeps(daemon):
    with closing(sqlite3.connect(f"file:{daemon.state}/history.db?mode=ro", uri=True)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return [row[0] for row in db.execute("SELECT id FROM sweeps ORDER BY id")]


@pytest.mark.plain_build
def test_100_kills_lose_no_sweep_and_no_count(tmp_path):
    chance, totals, saved = random.Random(5), {}, 0
    with Subnet(tmp_path, hosts=4, options=["--sm", "once"]) as subnet:
        for kill in range(100):
            if kill % 5 == 0:
                # This also frees the simulator's slots of the dead.
                subnet("exec", "perfquery", "-x", "-R", 1, 1)
            while_starting = kill % 4 == 0
            daemon = Daemon(subnet, tmp_path, interval="1ms", env={"HARDWARE": "instant"}, wait=not while_starting)
            try:
                # The simulator may serve no one again after a client dies in its handshake, which ends with this folder.
                attached, deadline = tmp_path / f"sys-{daemon.process.pid}/sys/class/infiniband_mad/umad0/port", time.monotonic() + 30
                while not attached.exists():
                    assert time.monotonic() < deadline, daemon.log()
                    time.sleep(0.001)
                time.sleep(chance.random() * 0.02)
                if not while_starting:
                    now = daemon.metrics()
                    assert all(now.get(key, total) >= total for key, total in totals.items())
                    totals.update((key, value) for key, value in now.items() if "_port_" in key and "_total{" in key)
                    saved = int(now["fabscope_history_sweep"])
                    time.sleep(chance.random() * 0.005)
            finally:
                daemon.kill()
            if saved:
                assert saved_sweeps(daemon)[:saved] == list(range(1, saved + 1))
    assert saved > 100 and len(totals) > 400 and sum(totals.values()) > 1e6
    assert json.loads(daemon.history("--json").stdout)["samples"]


def test_a_full_disk_stops_only_the_history(subnet, tmp_path):
    with Daemon(subnet, tmp_path) as daemon:
        before = daemon.port("vl15_dropped", "leaf002", 1)
        limits = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (4096, resource.RLIM_INFINITY))
        subnet("set", "leaf002", 1, f"VL15Dropped={before + 9:.0f}")
        for _ in range(3):
            daemon("sweep")
        assert daemon.metric("fabscope_history_failures_total") == 3
        assert daemon.port("vl15_dropped", "leaf002", 1) == before + 9
        assert "NOT SAVED" in daemon("status") and daemon.log().count("saving the history fails") == 1
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, limits)
        daemon("sweep")
        assert "saving the history works again" in daemon.log()
        assert "vl15_dropped=9" in daemon.history("leaf002:1").stdout


@pytest.mark.plain_build
def test_a_clock_step_changes_no_duration_and_clears_no_alarm(subnet, tmp_path):
    offset = tmp_path / "offset"
    offset.write_text("+0")
    faketime = glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")[0]
    env = {"LD_PRELOAD": f"{faketime}:{subnet.attached['LD_PRELOAD']}", "FAKETIME_TIMESTAMP_FILE": str(offset),
           "FAKETIME_NO_CACHE": "1", "FAKETIME_DONT_FAKE_MONOTONIC": "1", "FAKETIME_FORCE_MONOTONIC_FIX": "0"}
    with Daemon(subnet, tmp_path, interval="0.1", env=env) as daemon:
        subnet("set", "leaf002", 2, "SymbolErrorCounter=5000")
        alarms = until(daemon.alarms)
        for step in ("+2d", "-2d", "+0"):
            offset.with_suffix(".new").write_text(step)
            offset.with_suffix(".new").replace(offset)
            daemon.await_sweeps(3)
        assert daemon.log().count("the wall clock stepped") == 3
        assert [alarm["id"] for alarm in daemon.alarms()] == [alarm["id"] for alarm in alarms]
        samples = json.loads(daemon.history("--json", "--step", 0, "leaf002:2").stdout)["samples"]
        assert len(samples) >= 18 and all(0 < sample["seconds"] < 60 for sample in samples)


def test_stalled_clients_hold_nobody_up(subnet, tmp_path):
    with Daemon(subnet, tmp_path, interval="0.05") as daemon:
        address = ("127.0.0.1", int(daemon.url().rpartition(":")[2]))
        folder = os.open(daemon.state, os.O_PATH)
        clients = [socket.create_connection(address) for _ in range(3)] + [socket.socket(socket.AF_UNIX)]
        clients[1].sendall(b"GET /metr")
        clients[2].sendall(b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n" * 300)
        clients[3].connect(f"/proc/self/fd/{folder}/console.sock")
        clients[3].sendall(b"dump_coun")
        os.close(folder)
        daemon.await_sweeps(5)
        assert "Enabled" in daemon("status")
    for client in clients:
        client.close()


@pytest.mark.plain_build
def test_memory_is_flat_over_10000_sweeps(tmp_path):
    def use_after(sweeps):
        while daemon.metric("fabscope_sweeps_total") < sweeps:
            daemon("dump_counters")
            time.sleep(0.3)
        process = Path(f"/proc/{daemon.process.pid}")
        return int(re.search(r"RssAnon:\s+(\d+)", (process / "status").read_text())[1]), len(os.listdir(process / "fd"))

    one_link = 'Hca 1 "node001"\n[1] "leaf001"[1]\n\nSwitch 1 "leaf001"\n[1] "node001"[1]\n'
    # So small a store is flushed every few sweeps, which takes a disk minutes.
    with Subnet(tmp_path, net=one_link) as subnet, TemporaryDirectory(dir="/dev/shm") as folder:
        options = ["--max-size", "1MB", "--rediscover", "0.1", "--alarm-window", "1", "--congestion-window", "0.1"]
        subnet("set", "leaf001", 1, "SymbolErrorCounter=65535")
        with Daemon(subnet, Path(folder), *options, interval="1ms", env={"HARDWARE": "instant"}) as daemon:
            (kilobytes, files), (kilobytes_later, files_later) = use_after(2000), use_after(12000)
            assert daemon.alarms()
            assert kilobytes_later - kilobytes < 512 and files_later <= files + 2
            assert sum(file.stat().st_size for file in daemon.state.iterdir()) <= 1e6


def test_omni_path_is_watched_under_the_same_names(tmp_path):
    snapshot, _ = mksnapshot(tmp_path, "--hosts", 4)
    name = re.search(r"<NodeDesc>([^<]* hfi1_0)<", snapshot.read_text())[1]
    prefix = [LAB / "opa-run", "--grow", f"{name}:1:XmitData=1000", "--grow", f"{name}:1:RcvErrors=1", snapshot, "--", "sh", "-c",
              'echo $$ >pid; exec "$@"', "sh"]
    daemon = Daemon(None, tmp_path, prefix=prefix)
    try:
        before = daemon.metrics()
        daemon("sweep")
        grown = {key: value - before[key] for key, value in daemon.metrics().items() if "_bytes_total" in key}
        assert [(key.partition("{")[0], value) for key, value in grown.items() if value] == [
            ("infiniband_hca_port_transmit_data_bytes_total", 8000)]
        assert not daemon.metric("fabscope_ports_unread") and "rcv_errors=1" in daemon.history(name).stdout
        assert any(key.startswith("infiniband_switch_port_link_quality{") for key in before)
        assert "symbol_err_cnt       : n/a" in daemon("pc", name)
        run("promtool", "check", "metrics", input=daemon.page(), status=0)
    finally:
        os.kill(int((tmp_path / "pid").read_text()), signal.SIGTERM)
    assert daemon.process.wait(30) == 0
