"""`check` of a RoCE site's files beside a bare parse of them: bare_parse.c says what that is."""

import json
import subprocess
from pathlib import Path

from harness import BUILD, DATA, FABSCOPE, LAB, Command, Cost, bound, measure

HOSTS, FEWER_HOSTS = 8192, 2048
POD_HOSTS = 1024
TURNS = 4
MOST_RATIO, MOST_GROWTH = 1.5, 1.25


def site(hosts: int) -> Path:
    """Three tiers, each with a switch for 32 hosts. Leaves give SONiC's dumps, and the others walks. All are read twice."""
    folder = DATA / f"roce-{hosts}"
    if not folder.exists():
        shape = ["--hosts", hosts, "--down", 32, "--spines", 32, "--pod", 32, "--cores", hosts // POD_HOSTS]
        options = ["--system", "sonic", "--upper-system", "arista"]
        subprocess.run([LAB / "mkroce", folder.with_suffix(".partial"), *map(str, shape), *options], check=True, stdout=subprocess.DEVNULL)
        folder.with_suffix(".partial").rename(folder)
    return folder


def megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def checked_site(hosts: int) -> Path:
    """It counts only if the check has seen every device, and has found the fabric sound."""
    folder = site(hosts)
    fabric = json.loads(subprocess.check_output([FABSCOPE, "check", "--json", folder]))["fabric"]
    if (fabric["adapters"], fabric["switches"]) != (hosts, 3 * hosts // 32):
        raise SystemExit(f"the check saw another fabric: {fabric}")
    return folder


def in_turns(*commands: Command) -> list[Cost]:
    """The best of each. They take turns, since a shared machine's speed drifts from one run to the next."""
    turns = [[measure(command, runs=1) for command in commands] for _ in range(TURNS)]
    return [min((turn[i] for turn in turns), key=lambda cost: cost.seconds) for i in range(len(commands))]


def beside_bare_parse(what: str, ours: Cost, bare: Cost) -> None:
    bound(f"{what}: {ours.seconds:.2f} s over {bare.seconds:.2f} s", ours.seconds / bare.seconds, MOST_RATIO, "x")
    bound(f"the same in CPU time: {ours.cpu_seconds:.2f} s over {bare.cpu_seconds:.2f} s", ours.cpu_seconds / bare.cpu_seconds,
          MOST_RATIO, "x")


def main() -> None:
    folder = checked_site(HOSTS)
    small, large, bare = in_turns([FABSCOPE, "check", checked_site(FEWER_HOSTS)], [FABSCOPE, "check", folder],
                                  [BUILD / "bare_parse", folder])
    beside_bare_parse(f"8,192 hosts, {megabytes(folder):.0f} MB", large, bare)
    growth = megabytes(folder) / megabytes(site(FEWER_HOSTS))
    bound("CPU time for a byte, over that at 2,048 hosts", large.cpu_seconds / small.cpu_seconds / growth, MOST_GROWTH, "x")
    bound(f"memory for a byte, the same ({large.megabytes:.0f} MB in all)", large.megabytes / small.megabytes / growth, MOST_GROWTH, "x")

    # The mix must not hide a slow reader.
    folder = site(FEWER_HOSTS)
    switches = sorted((folder / "switches").iterdir())
    kinds = {"SONiC's dumps": [path for path in switches if path.is_dir()], "walks": [path for path in switches if path.is_file()],
             "hosts": [folder / "hosts"]}
    for kind, paths in kinds.items():
        ours, bare = measure([FABSCOPE, "check", *paths], statuses=(0, 1, 2)), measure([BUILD / "bare_parse", *paths])
        print(f"{kind + ' alone, at 2,048 hosts, CPU time':<58} ours {ours.cpu_seconds:9.3f} s  bare {bare.cpu_seconds:9.3f} s  "
              f"{ours.cpu_seconds / bare.cpu_seconds:7.2f}x", flush=True)


if __name__ == "__main__":
    main()
