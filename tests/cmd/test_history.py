"""What reads a state directory: `history`, `top`, and `check` and `report` with --state-dir."""

import csv
import json
import re
import shutil
import sqlite3
from contextlib import closing
from datetime import datetime, timezone

import pytest
from monitor import Daemon, Subnet, Terminal, redate
from support import FABSCOPE, check, fabscope

NIGHT = datetime(2025, 7, 4, 2, tzinfo=timezone.utc).timestamp()
DATA = "PortCountersExtended.PortXmitData"


@pytest.fixture(scope="module")
def subnet(tmp_path_factory):
    with Subnet(tmp_path_factory.mktemp("lab"), hosts=12, radix=8, rename=[("node004 mlx5_0", "=1,\x1b[2J")]) as lab:
        yield lab


@pytest.fixture(scope="module")
def night(subnet, tmp_path_factory):
    """A stopped daemon, whose sweeps are dated 02:00, 02:10 and so on. node009 leaves before the last."""
    with Daemon(subnet, tmp_path_factory.mktemp("night"), env={"HARDWARE": "instant"}) as daemon:
        subnet("set", "node002", 1, f"{DATA}=150000000000")
        daemon("sweep")
        subnet("set", "leaf001", 3, "SymbolErrorCounter=4000")
        subnet("set", "node009", 1, "PortRcvErrors=3")
        daemon("sweep")
        subnet("set", "leaf002", 1, "PortRcvErrors=65535")
        daemon("sweep")
        subnet("unlink", "node009", 1)
        subnet("set", "leaf003", 1, "LinkDownedCounter=0")  # else `top` would keep a row for the port
        daemon("rediscover")
    with closing(sqlite3.connect(daemon.state / "history.db")) as db, db:
        redate(db, f"clock_ms = id * 600000, time_ms = {int(NIGHT * 1000)} + (id - 1) * 600000")
    return daemon


def samples(daemon, *words):
    return json.loads(daemon.history("--json", *words).stdout)["samples"]


def test_a_table_shows_both_ends_of_each_hosts_link(night):
    table = night.history("-b", "2025-07-04 02:00", "-e", "02:30", "node00[2-3]").stdout
    # The sweeps' own packets are a byte or so a second.
    assert re.sub(r" \d B/s", " 0 B/s", table) == """\
From 2025-07-04 02:00:00 to 2025-07-04 02:30:00 (30 min)
NODE           PORT  PEER           PORT       SENT   RECEIVED  WAIT  ERRORS
node002 mlx5_0    1  leaf001           2   333 MB/s      0 B/s    0%  none
leaf001           2  node002 mlx5_0    1      0 B/s      0 B/s    0%  none
node003 mlx5_0    1  leaf001           3      0 B/s      0 B/s    0%  none
leaf001           3  node003 mlx5_0    1      0 B/s      0 B/s    0%  symbol_errors=4000
"""


def test_steps_say_when(night):
    rows = [(row["time"][11:16], row["node"], row["seconds"], row["at_least"])
            for row in samples(night, "--step", 0, "--errors", "-b", "07/04/2025", "-e", "04.07.2025 02:30")]
    assert rows == [("02:20", "leaf001", 600, []), ("02:20", "node009 mlx5_0", 600, []),
                    ("02:30", "leaf002", 600, ["rcv_errors"])]
    assert [row["seconds"] for row in samples(night, "--step", "30m", "leaf001:2")[::2]] == [1800, 600]
    assert samples(night, "-b", "2025-07-04 02:20", "leaf001:3")[0]["counters"]["symbol_errors"] == 0


def test_csv_has_the_same_figures_and_keeps_names_as_text(night):
    rows = list(csv.DictReader(night.history("--csv", "leaf001").stdout.splitlines()))
    for row, sample in zip(rows, samples(night, "leaf001"), strict=True):
        assert {key: int(row[key]) for key in sample["counters"]} == sample["counters"]
    assert [round(int(row["xmit_bytes"]), -6) for row in rows if row["node"].startswith("node002")] == [600e9]
    assert any(row["node"].startswith("'=1,") for row in rows)
    assert "\x1b" not in night.history().stdout


def test_a_host_that_has_left_is_still_known(night):
    host, switch = samples(night, "node009")
    assert host["counters"]["rcv_errors"] == 3 and (switch["node"], switch["port"]) == ("leaf003", 1)
    assert samples(night, "--step", 0, "node009")[-2]["counters"] is None


@pytest.mark.parametrize("words, message", [
    (["node[001,099]"], "knows no node node099"), (["leaf001:99"], "has no port 99"), (["-b", "soon"], "is no time"),
    (["-b", "1 hour ago"], "it runs from 2025-07-04 02:00:00 to 2025-07-04 02:40:00"), (["--step", "x"], "--step"),
    (["--state-dir", "/nonexistent"], "no perfmgr history"), ([""], "names no node"),
])
def test_refusals(night, words, message):
    done = night.history(*words, status=3)
    assert message in done.stderr and not done.stdout


def test_one_sweep_is_no_period_without_errors(night):
    assert "it takes two sweeps" in night.history("--errors", "-e", "2025-07-04 02:05", status=3).stderr


def test_a_host_list_takes_ports_and_lids(subnet, night):
    def ends(*nodes):
        return [(row["node"], row["port"]) for row in samples(night, *nodes)]

    lid = subnet("lid", "node002").strip()
    assert ends(f"leaf00[1-2]:3,NODE001,{lid}") == ends("leaf001:3", "leaf002:3", "node001", "node002 mlx5_0")


def test_damage_is_refused(night, tmp_path):
    shutil.copy(night.state / "history.db", tmp_path)
    with closing(sqlite3.connect(tmp_path / "history.db")) as db, db:
        db.execute("UPDATE frames SET data = substr(data, 1, 20)")
    assert re.search(r"sweep \d+ is damaged", fabscope("history", "--state-dir", tmp_path, status=3).stderr)


def test_check_and_report_judge_only_the_period(night):
    def erring(*period):
        findings = check("--state-dir", night.state, *period)["findings"]
        return {port["node"] for finding in findings if finding["kind"] == "link-errors" for port in finding["ports"]}

    def report(*period):
        return fabscope("report", "--state-dir", night.state, "-o", "errors", *period, status=0).stdout

    early, late = ["-b", "2025-07-04 02:00", "-e", "02:10"], ["-b", "07/04/2025 02:10", "-e", "04.07.2025 02:20"]
    assert erring(*early) == set() and {"leaf001", "node003 mlx5_0"} <= erring(*late)
    assert "node009" not in report(*early) and "node003" not in report(*early)
    assert re.search("node003|node009", report(*late))


def test_top_orders_searches_opens_a_link_and_resizes(night, tmp_path):
    with Terminal(tmp_path, FABSCOPE, "top", "--state-dir", night.state) as terminal:
        screen = terminal.shows(r"Busiest of 23 links(.*\n)*.*q quit")
        assert "NO SWEEP FOR" in screen[0] and len(screen) == 24
        terminal.keys("e")
        terminal.shows(r"Most erring(.*\n){2}node005.*>=65535\nnode003 mlx5_0 +1 leaf001 +3 .* 4000$")
        terminal.shows(r"^=1,\?\[2J")
        terminal.tmux("resize-window", "-x", 70, "-y", 8)
        assert len(terminal.shows(r"\A(.*\n){3}node005.{55,60}65535\n(.*\n){3}b busy")) == 8
        terminal.tmux("resize-window", "-x", 5, "-y", 2)
        terminal.keys("G", "g")
        terminal.tmux("resize-window", "-x", 140, "-y", 40)
        assert len(terminal.shows(r"\A(.*\n){39}b busy")) == 40
        terminal.keys("/", "NODE003", "Enter")
        terminal.shows("of 1 link matching /NODE003;")
        terminal.keys("Enter", "+", "+")
        terminal.shows(r"60 min(.*\n)*node003 mlx5_0 port 1 .* 4x HDR\n(.*\n)*leaf001 port 3(.*\n)* +errors +peak +4000 _█__\n"
                       r" +symbol_errors=4000")
        terminal.keys("Left")
        terminal.shows("of 1 link")
        terminal.keys("q")
        terminal.shows("status 0")


def test_top_sweeps_by_itself(subnet, tmp_path):
    assert "needs a terminal" in fabscope("top", status=3).stderr
    env = {name: subnet.attached[name] for name in ("LD_PRELOAD", "SIM_HOST", "IBSIM_SOCKNAME", "ASAN_OPTIONS")}
    with Terminal(tmp_path, FABSCOPE, "top", "--live", "--interval", "1", env={**env, "TMPDIR": tmp_path}) as terminal:
        terminal.shows(r"Busiest of \d+ links(.*\n)*.*B/s")
        subnet("set", "node007", 1, f"{DATA}=9000000000")
        terminal.shows(r"ERRORS\nnode007 .* GB/s")
        terminal.keys("c")
        subnet("set", "leaf003", 4, "PortXmitWait=4000000000")
        terminal.shows(r"Most congested.*\n.*\nnode012 .* [1-9]\d+% +0 +0$")
        terminal.keys("C-c")
        terminal.shows("status 0")
    assert not list(tmp_path.glob("fabscope-top.*"))
