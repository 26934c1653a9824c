"""What the benchmarks share: paths, timing, and one row layout."""

import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
FABSCOPE = BUILD / "fabscope"
LAB = ROOT / "tests/lab"
PEERS = BUILD / "peers"
OPAREPORT = PEERS / "usr/sbin/opareport"
DATA = Path(os.environ.get("FS_BENCH_DATA", BUILD / "bench"))  # generated inputs, kept between runs
DATA.mkdir(parents=True, exist_ok=True)
os.environ["PATH"] += f":/usr/sbin:{PEERS}/usr/sbin:{PEERS}/usr/bin"

Command = Sequence[object]


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float


def measure(command: Command, runs: int = 3, statuses: Sequence[int] = (0,)) -> Cost:
    """The fastest of several runs. GNU time reads the peak memory: ours would count Python's too."""
    costs = []
    for _ in range(runs):
        with tempfile.NamedTemporaryFile("r") as usage:
            start = time.perf_counter()
            done = subprocess.run(["/usr/bin/time", "-qo", usage.name, "-f", "%U %S %M", *map(str, command)],
                                  stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
            seconds = time.perf_counter() - start
            if done.returncode not in statuses:
                raise SystemExit(f"{command} exited with {done.returncode}: {done.stderr.decode(errors='replace')}")
            user, system, kilobytes = map(float, usage.read().split()[-3:])
        costs.append(Cost(seconds, user + system, kilobytes / 1024))
    return min(costs, key=lambda cost: cost.seconds)


def compare(what: str, ours: float, peer: float, goal: float, unit: str = "s") -> None:
    """Print a row whose goal is that the peer costs at least `goal` times what we do."""
    ratio = peer / ours
    print(f"{what:<58} ours {ours:9.3f} {unit}  peer {peer:9.3f} {unit}  {ratio:7.1f}x  "
          f"goal {goal:g}x  {'met' if ratio >= goal else 'MISSED'}", flush=True)


def bound(what: str, ours: float, most: float, unit: str) -> None:
    """Print a row whose goal is an upper limit."""
    print(f"{what:<58} ours {ours:9.3f} {unit}  goal at most {most:g} {unit}  "
          f"{'met' if ours <= most else 'MISSED'}", flush=True)


def generated_xml(hosts: int) -> Path:
    """A sound Omni-Path fat tree as snapshot XML."""
    path = DATA / f"opa-{hosts}.xml"
    if not path.exists():
        partial = path.with_suffix(f".{os.getpid()}")
        subprocess.run([LAB / "mksnapshot", "--hosts", str(hosts), "-o", partial], check=True)
        partial.rename(path)
    return path


def generated_snapshot(hosts: int) -> Path:
    """The same fabric in our own format. The XML is piped, since it can run to gigabytes."""
    path = DATA / f"opa-{hosts}.fab"
    if not path.exists():
        with subprocess.Popen([LAB / "mksnapshot", "--hosts", str(hosts)], stdout=subprocess.PIPE) as generator:
            subprocess.run([FABSCOPE, "snapshot", "-", "-o", path], stdin=generator.stdout, check=True)
    return path
