"""History format 2: migration, damage, steps of the clock, and the fabric of a past moment."""

import glob
import json
import random
import re
import shutil
import sqlite3
import time
from contextlib import ExitStack, closing

import pytest
from monitor import Daemon, Subnet, row_checksum, seal, until
from support import ROOT, check, fabscope

FORMAT_1 = ROOT / "tests/promises/format-1/history.db"
FAKETIME = next(iter(glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")), None)


@pytest.fixture(scope="module")
def subnet(tmp_path_factory):
    with Subnet(tmp_path_factory.mktemp("lab")) as lab:
        yield lab


def ask(state, sql):
    with closing(sqlite3.connect(f"file:{state}/history.db?mode=ro", uri=True)) as db:
        return db.execute(sql).fetchall()


def released_store(folder, more_sweeps=0):
    """What the first release wrote, and after it sweeps in which nothing was counted. Gives its last time."""
    (folder / "state").mkdir(parents=True)
    shutil.copy(FORMAT_1, folder / "state")
    with closing(sqlite3.connect(folder / "state/history.db")) as db, db:
        last, time_ms, clock_ms, topology = db.execute("SELECT max(id), time_ms, clock_ms, topology FROM sweeps").fetchone()
        for n in range(1, more_sweeps + 1):
            db.execute("INSERT INTO sweeps VALUES (?, ?, ?, ?, ?, 64)", [last + n, time_ms + n, clock_ms + n, topology, n % 60 == 0])
            if n % 60 == 0:
                db.execute("INSERT INTO frames SELECT ?, data FROM frames WHERE id = 65536", [(last + n) << 16])
    return f"@{(time_ms + more_sweeps) / 1000:.3f}"


def everything(state, end, step=0):
    period = ["--state-dir", state, "-b", "2000-01-01", "-e", end]
    return (fabscope("history", *period, "--csv", "--step", step, status=0).stdout,
            fabscope("report", *period, "-o", "errors", status=0).stdout)


def test_a_reader_leaves_format_1_as_it_is(tmp_path):
    end = released_store(tmp_path)
    assert "4000" in everything(tmp_path / "state", end)[0]
    assert (tmp_path / "state/history.db").read_bytes() == FORMAT_1.read_bytes()


def test_the_daemon_migrates_format_1_whole(subnet, tmp_path):
    state, end = tmp_path / "state", released_store(tmp_path)
    before = everything(state, end)
    [(summary,)] = ask(state, "SELECT summary FROM alarms")
    with Daemon(subnet, tmp_path) as daemon:
        assert "damaged" not in daemon.log()
        until(lambda: summary in daemon.log())  # the alarm of that time is cleared now
    assert ask(state, "PRAGMA user_version") == [(2,)]
    assert everything(state, end) == before
    for table in {row[0] for row in ask(state, "SELECT name FROM sqlite_master")} - {"frames"}:
        assert all(row[-1] == row_checksum(*row[:-1]) for row in ask(state, f"SELECT * FROM {table}")), table


@pytest.fixture
def own_subnet(tmp_path):
    """The simulator has few places for clients, and one that is killed keeps its own."""
    with Subnet(tmp_path, options=["--sm", "once"]) as lab:
        yield lab


@pytest.mark.plain_build
def test_a_migration_that_is_killed_loses_nothing(own_subnet, tmp_path):
    state, end = tmp_path / "state", released_store(tmp_path, more_sweeps=40000)
    before, log, chance, cut_short = everything(state, end, 5), state / "history.db-wal", random.Random(1), 0
    for size in sorted(chance.randrange(4096, 1200000) for _ in range(4)):
        for name in ("history.db-wal", "history.db-shm"):  # they hold only what was not committed
            (state / name).unlink(missing_ok=True)
        daemon = Daemon(own_subnet, tmp_path, wait=False)
        deadline = time.monotonic() + 60
        try:
            while not (log.exists() and log.stat().st_size >= size or daemon.url()):
                assert time.monotonic() < deadline, daemon.log()
                time.sleep(0.001)
        finally:
            daemon.kill()
        assert everything(state, end, 5) == before
        if ask(state, "PRAGMA user_version") == [(2,)]:
            break
        cut_short += 1
    with Daemon(own_subnet, tmp_path):
        pass
    assert cut_short and ask(state, "PRAGMA user_version") == [(2,)] and ask(state, "PRAGMA integrity_check") == [("ok",)]
    assert everything(state, end, 5) == before


@pytest.mark.parametrize("change, part", [
    ("UPDATE frames SET data = substr(data, 1, 20) WHERE id = (SELECT max(id) FROM frames)", r"sweep \d+"),
    ("UPDATE sweeps SET time_ms = time_ms + 8 WHERE id = 2", "sweep 2"),
    ("UPDATE ports SET port = port + 8 WHERE slot = 3", "the list of ports"),
    ("UPDATE topologies SET time_ms = 0", r"topology \d+"),
    ("DELETE FROM events WHERE id = 1", "event 1"),
])
def test_damage_is_named_and_the_daemon_starts(subnet, tmp_path, change, part):
    with Daemon(subnet, tmp_path) as daemon:
        subnet("set", "leaf001", 4, f"PortXmitDiscards={len(change)}")
        daemon("sweep")
    with closing(sqlite3.connect(daemon.state / "history.db")) as db, db:
        db.execute(change)
    assert re.search(part + ".* is damaged", daemon.history(*["--events"] * ("event" in part), status=3).stderr)
    with Daemon(subnet, tmp_path) as daemon:
        daemon("sweep")
        assert re.search(part + ".* is damaged", daemon.log())
    assert ask(daemon.state, "SELECT max(id) FROM sweeps") == [(4,)]


class Clock:
    """The wall clock of the programs that get `env`."""

    def __init__(self, folder):
        self.file = folder / "clock"
        self.step(0)
        self.env = {"FAKETIME_TIMESTAMP_FILE": str(self.file), "FAKETIME_NO_CACHE": "1", "FAKETIME_DONT_FAKE_MONOTONIC": "1"}

    def step(self, seconds):
        self.file.with_suffix(".new").write_text(f"{seconds:+}\n")
        self.file.with_suffix(".new").rename(self.file)


@pytest.mark.plain_build
@pytest.mark.skipif(not FAKETIME, reason="needs faketime")
@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("offsets", [(-7200, 0), (7200,), (-7200,)])
def test_the_last_minutes_survive_steps_of_the_clock(subnet, tmp_path, offsets, restarts):
    def recent(*words):
        done = fabscope("history", "--state-dir", tmp_path / "state", "--json", "-b", "5 minutes ago", *words,
                        env={**subnet.env, **clock.env, "LD_PRELOAD": FAKETIME}, status=0)
        return json.loads(done.stdout)

    def start():
        return Daemon(subnet, tmp_path, env={**clock.env, "LD_PRELOAD": f"{FAKETIME}:{subnet.attached['LD_PRELOAD']}"})

    clock = Clock(tmp_path)
    subnet("set", "leaf002", 1, "SymbolErrorCounter=0")
    with ExitStack() as running:
        daemon = running.enter_context(start())
        subnet("set", "leaf002", 1, "SymbolErrorCounter=2000")
        daemon.settle()
        for offset in offsets:
            if restarts:
                running.close()
            clock.step(offset)
            daemon = running.enter_context(start()) if restarts else daemon
            daemon("sweep")
    assert len(ask(daemon.state, "SELECT id FROM clock_steps")) == len(offsets)
    assert sum(row["counters"]["symbol_errors"] for row in recent("--errors", "leaf002:1")["samples"]) == 2000
    assert "alarm-raised" in {event["kind"] for event in recent("--events")["events"]}


def test_the_fabric_of_a_past_moment(tmp_path):
    def at(moment):
        fabscope("snapshot", "--state-dir", daemon.state, "-e", moment, "-o", tmp_path / "then.fab", status=0)
        result = check(tmp_path / "then.fab")
        return result["fabric"]["adapters"], result["routes"]["pairs"]

    def routed_pairs():
        daemon.settle()
        return (check("--state-dir", daemon.state).get("routes") or {}).get("pairs")

    with Subnet(tmp_path) as subnet, Daemon(subnet, tmp_path) as daemon:
        until(lambda: routed_pairs() == 8 * 7)
        early = f"@{time.time():.3f}"
        subnet("unlink", "node008", 1)
        until(lambda: routed_pairs() == 7 * 6)
    assert (at(early), at("now")) == ((8, 8 * 7), (7, 7 * 6))
    assert ask(daemon.state, "SELECT count(*) > 0 FROM topologies WHERE base") == [(1,)]
    paths = fabscope("paths", "--json", "node[007-008]", "--state-dir", daemon.state, "-e", early)
    assert paths.returncode < 3 and "node008" in paths.stdout, paths.stderr
    # As if the sweeps of that time had been thinned.
    with closing(sqlite3.connect(daemon.state / "history.db")) as db, db:
        db.execute("UPDATE sweeps SET time_ms = time_ms + 3600000")
        seal(db, "sweeps")
    assert at(early) == (8, 8 * 7)
