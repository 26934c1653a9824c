"""perfmgr at 1,944 hosts: beside OpenSM's and a bare client, with dead nodes, and its history."""

import os
import re
import sqlite3
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from harness import BUILD, DATA, FABSCOPE, LAB, bound, compare, measure

HOSTS, DEAD, SECONDS, RUNS, HOUR = 1944, 20, 20, 5, 3600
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

    def sweep_seconds(self) -> float:
        """Reading, judging and saving, at the default pace: the sweep before has just asked each device who it is."""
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
        if steady.console("alarms json").count('"host"') < DEAD:
            raise SystemExit("the dead nodes were not noticed")


def history() -> None:
    ports = int(run(BUILD / "busy-history", "fabric.fab", "busy", HOUR))
    size = sum(file.stat().st_size for file in Path("busy").iterdir())
    bound("history: a busy port in one sweep", size / ports / HOUR, 20, "B")
    query = [FABSCOPE, "history", "--state-dir", "busy", "--step", 0, "--csv", "node1000"]
    if run(*query).count("\n") < 2 * (HOUR - 1):
        raise SystemExit("the hour is not whole")
    bound("history: each second of one link's last hour, as CSV", 1000 * measure(query).seconds, 200, "ms")


with tempfile.TemporaryDirectory(dir=DATA) as scratch:
    os.chdir(scratch)
    run(LAB / "mknet", "fattree", "--hosts", HOSTS, "-o", "fabric.net")
    os.environ["LAB"] = lab("up", "--perfmgr", "--sm-opt", "perfmgr_sweep_time_s 60000", "fabric.net").strip()
    try:
        lab("exec", FABSCOPE, "snapshot", "-o", "fabric.fab")
        sweeps()
        intervals()
    finally:
        lab("down")
    history()
