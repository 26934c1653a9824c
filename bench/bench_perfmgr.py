"""perfmgr at 1,944 hosts: beside OpenSM's and a bare client, with dead nodes, its load, its alarms and its history."""

import json
import os
import re
import sqlite3
import subprocess
import tempfile
import time
import urllib.request
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from harness import BUILD, DATA, FABSCOPE, LAB, bound, compare, measure

HOSTS, DEAD, SECONDS, RUNS, HOUR = 1944, 20, 20, 5, 3600
RAILS, SMP_CLASSES, QUIET_SECONDS, OTHER_EVENTS, PATIENCE = 8, ("1", "129"), 60, 20, 30
LOCAL = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def run(*words: object) -> str:
    return subprocess.run([str(word) for word in words], check=True, stdout=subprocess.PIPE, text=True).stdout


def lab(*words: object) -> str:
    return run(LAB / "lab", *words)


class Daemon:
    def __init__(self, state: Path, url: str) -> None:
        self.state, self.url = state, url

    def scrape_seconds(self) -> float:
        start = time.perf_counter()
        with LOCAL.open(self.url) as reply:
            while reply.read(1 << 20):
                pass
        return time.perf_counter() - start

    def console(self, command: str) -> str:
        return run(FABSCOPE, "console", "--state-dir", self.state, command)

    def active_alarms(self) -> list[dict[str, Any]]:
        with LOCAL.open(self.url.replace("/metrics", "/alarms")) as reply:
            return [alarm for alarm in json.load(reply) if alarm["active"]]

    def places(self, kind: str, word: str) -> set[str]:
        """The keys of the places of the active alarms of that kind which hold the word."""
        return {place["key"] for alarm in self.active_alarms() if alarm["kind"] == kind and word in json.dumps(alarm)
                for place in (alarm, *alarm["ports"])}

    def await_tables(self) -> None:
        self.console("rediscover")
        self.console("sweep")

    def sweep_seconds(self) -> float:
        """Reading, judging and saving, at the default pace."""
        self.console("sweep")
        self.console("sweep")
        return float(re.findall(r", in ([\d.]+)s", self.console("status"))[0])

    def longest_gap(self, since: float) -> float:
        with closing(sqlite3.connect(self.state / "history.db")) as db:
            times = [row[0] / 1000 for row in db.execute("SELECT time_ms FROM sweeps WHERE time_ms >= ?", [since * 1000])]
        return float(max(later - earlier for earlier, later in zip([since, *times], times)))


@contextmanager
def daemon(name: str, interval: str, hardware: str = "") -> Iterator[Daemon]:
    model = {"LAB_PRELOAD": str(BUILD / "libhardware.so"), "HARDWARE": hardware} if hardware else {}
    log = Path(f"{name}.log")
    with log.open("w") as errors, subprocess.Popen(
            [LAB / "lab", "exec", FABSCOPE, "perfmgr", "--state-dir", name, "--interval", interval, "--listen", ":0"],
            stderr=errors, env={**os.environ, **model}) as process:
        try:
            while not (urls := re.findall(r"serving (\S+)", log.read_text())):
                if process.poll() is not None:
                    raise SystemExit(log.read_text())
                time.sleep(0.1)
            started = Daemon(Path(name), urls[0])
            started.console("sweep")
            yield started
        finally:
            process.terminate()


def opensm_sweep_seconds() -> float:
    """Its console is asked directly, since `lab sm` is too slow to time with."""
    folder = Path(os.environ["LAB"])
    with open(folder / "opensm.in", "w", buffering=1) as console, open(folder / "opensm.out") as replies:
        replies.read()
        start, seen = time.perf_counter(), ""
        console.write("perfmgr sweep\n")
        while not re.search(r"state +: (Active|Suspended|PostProcessing).*state +: Sleeping\n[^\n]*\n[^\n]*: 0/", seen, re.S):
            if time.perf_counter() - start > 120:
                raise SystemExit("OpenSM's sweep was not seen to end")
            time.sleep(0.01)
            console.write("perfmgr\n")
            seen += replies.read()
        return time.perf_counter() - start


def record_one_sweep() -> Path:
    recording, one = Path("all.mads"), Path("sweep.mads")
    with daemon("recorded", "1", f"record={recording}") as recorded:
        recorded.console("disable")
        recorded.console("sweep")
        before = recording.stat().st_size
        recorded.console("sweep")
        one.write_bytes(recording.read_bytes()[before:])
    return one


def sweeps() -> None:
    mads, nothing = record_one_sweep(), Path("nothing.mads")
    nothing.touch()
    replay = [LAB / "lab", "exec", BUILD / "replay"]
    lab("sm", "perfmgr sweep")  # its first asks only what the devices can do
    ours, opensm, bare = [], [], []
    with daemon("asked", "1") as asked:
        asked.console("disable")
        time.sleep(2)
        for _ in range(RUNS):
            ours.append(asked.sweep_seconds())
            opensm.append(opensm_sweep_seconds())
            bare.append(measure([*replay, mads, 64], runs=1).seconds)
        scrape = min(asked.scrape_seconds() for _ in range(RUNS))
    compare(f"perfmgr: a sweep of {HOSTS} hosts, against OpenSM's", min(ours), min(opensm), 1)
    bound("perfmgr: a sweep, over a bare client with the same MADs",
          min(ours) / (min(bare) - measure([*replay, nothing, 64]).seconds), 1.3, "x")
    bound("perfmgr: a scrape of /metrics", 1000 * scrape, 100, "ms")


def intervals() -> None:
    """Under the hardware model, where a lost MAD takes its timeout. A sweep 0.1 s late still counts."""
    with daemon("steady", "1", "latency=20") as steady:
        start = time.time()
        time.sleep(SECONDS / 2)
        bound("perfmgr: longest gap between sweeps at 1 s", steady.longest_gap(start), 1.1, "s")
        start = time.time()
        lab("ctl", *(f'Error "node{host:04}" 100' for host in range(50, HOSTS, HOSTS // DEAD)[:DEAD]))
        time.sleep(SECONDS)
        bound(f"perfmgr: the same, from the death of {DEAD} nodes on", steady.longest_gap(start), 1.1, "s")
        if len(steady.places("node-unresponsive", "")) < DEAD:
            raise SystemExit("the dead nodes were not noticed")


def load() -> None:
    """The model's log counts what is sent. The yardstick is what the counters alone take: two queries a second for each port."""
    log = Path("quiet.mads")
    with daemon("quiet", "1", f"latency=20 log={log}") as quiet:
        quiet.await_tables()
        time.sleep(SECONDS)
        os.truncate(log, 0)
        start = time.monotonic()
        time.sleep(QUIET_SECONDS)
        text, seconds = log.read_text(), time.monotonic() - start
        rows = (line.split() for line in text.splitlines(True) if line.endswith("\n"))
        sent = Counter(row[1] for row in rows if row[0] != "held-back")
        ports = int(re.findall(r"watching (\d+) ports", Path("quiet.log").read_text())[-1])
        print(f"perfmgr: {sent.total() / seconds:.0f} MADs a second for {ports} ports; {sent['1'] / seconds:.1f} are the reader's SMPs")
        bound("perfmgr: MADs a second, over two for each port", sent.total() / seconds / (2 * ports), 1.2, "x")
        bound("perfmgr: SMPs a second", sum(sent[smp] for smp in SMP_CLASSES) / seconds, 500, "/s")
        log.unlink()
        stored = measure([FABSCOPE, "check", "--state-dir", quiet.state], statuses=(0, 1)).seconds
        quiet.console("disable")
        live = measure([LAB / "lab", "exec", FABSCOPE, "check", "--memory", quiet.state], statuses=(0, 1)).seconds
        live -= measure([LAB / "lab", "exec", "true"]).seconds
        print(f"perfmgr: check --state-dir takes {stored:.3f} s, and a live check {live:.3f} s")
        bound("perfmgr: check --state-dir, over a live check", stored / live, 0.2, "x")


def delay(watcher: Daemon, what: str, command: Sequence[object], kind: str, word: str, most: float) -> None:
    """From the end of the command until such an alarm has a new place; infinite if none comes."""
    before = watcher.places(kind, word)
    lab(*command)
    start, seconds = time.monotonic(), 0.0
    while seconds < most + PATIENCE and watcher.places(kind, word) <= before:
        time.sleep(0.05)
        seconds = time.monotonic() - start
    bound(f"perfmgr: to the alarm for {what}", seconds if seconds < most + PATIENCE else float("inf"), most, "s")


def other_events(first_leaf: int) -> None:
    """Uplinks of as many leaves are pulled and restored, two events a second."""
    for step in range(OTHER_EVENTS):
        lab("relink" if step % 2 else "unlink", f"leaf{first_leaf + step // 2:03}", 30)
        time.sleep(0.5)


def delays() -> None:
    """At the default interval, 3 sweeps are 3 s. OpenSM reroutes after each event, and ibsim serves it and the daemon in turn."""
    with daemon("alarmed", "1", "latency=20") as watcher:
        watcher.await_tables()
        target = lab("lid", "gpu200-0").strip()
        delay(watcher, "a wrong route", ["plant", "leaf030", "route", target, 1], "route-broken", "leaf030", 60)
        lab("mend", "leaf030")
        delay(watcher, "a slow link", ["retrain", "leaf031", 20, "1x"], "link-slow", "leaf031", 15)
        for turn, when in enumerate(("", f", after {OTHER_EVENTS} events")):
            leaves = [f"leaf{leaf + turn:03}" for leaf in (40, 50, 60, 70)]
            faults: list[tuple[str, list[object], str, str]] = [
                ("errors", ["set", leaves[0], 20, "SymbolErrorCounter=5000"], "link-errors", leaves[0]),
                ("a link", ["unlink", leaves[1], 21], "link-missing", leaves[1]),
                ("a rail", ["unlink", f"gpu{230 + turn}-{3 + turn}"], "link-missing", f"gpu{230 + turn}"),
                ("a dead switch", ["off", leaves[2]], "link-missing", leaves[2]),
                ("a hung switch", ["drop", leaves[3], "all", 100], "node-unresponsive", leaves[3]),
            ]
            for what, command, kind, word in faults:
                if turn:
                    other_events(2)
                else:
                    time.sleep(SECONDS / 2)
                delay(watcher, what + when, command, kind, word, 3)
        time.sleep(SECONDS)
        delay(watcher, "a manager", ["stop-sm"], "subnet-manager", "critical", 15)


def history() -> None:
    ports = int(run(BUILD / "busy-history", "fabric.fab", "busy", HOUR))
    size = sum(file.stat().st_size for file in Path("busy").iterdir())
    bound("history: a busy port in one sweep", size / ports / HOUR, 20, "B")
    query = [FABSCOPE, "history", "--state-dir", "busy", "--step", 0, "--csv", "node1000"]
    if run(*query).count("\n") < 2 * (HOUR - 1):
        raise SystemExit("the hour is not whole")
    bound("history: each second of one link's last hour, as CSV", 1000 * measure(query).seconds, 200, "ms")


@contextmanager
def subnet(shape: Sequence[object], *options: str) -> Iterator[None]:
    run(LAB / "mknet", *shape, "-o", "fabric.net")
    os.environ["LAB"] = lab("up", *options, "fabric.net").strip()
    try:
        yield
    finally:
        lab("down")


with tempfile.TemporaryDirectory(dir=DATA) as scratch:
    os.chdir(scratch)
    with subnet(["fattree", "--hosts", HOSTS], "--perfmgr", "--sm-opt", "perfmgr_sweep_time_s 60000"):
        lab("exec", FABSCOPE, "snapshot", "-o", "fabric.fab")
        sweeps()
        load()
        intervals()
    history()
    # Only hosts with several adapters have rails. This fabric has as many adapters as the other.
    with subnet(["rail", "--hosts", HOSTS // RAILS, "--radix", 36], "--sm-opt", "sweep_interval 10"):
        delays()
