"""Live InfiniBand sweeps beside infiniband-diags and ibdmchk, on one simulated subnet each.

FS_BENCH_HOSTS=648,1944 leaves out the largest, where the peers need several minutes.
"""

import os
import subprocess
import time
from pathlib import Path

from harness import BUILD, FABSCOPE, Command, bound, compare
from simulated import RECORD, Subnet, subnet

SIZES = [int(size) for size in os.environ.get("FS_BENCH_HOSTS", "648,1944,10368").split(",")]
WINDOWS = (16, 64)  # ours, for SMPs and for the rest; the bare client counts with the better one
TOPOLOGY = [FABSCOPE, "snapshot", "--skip", "all", "-o", "/dev/null"]
CHECK = [FABSCOPE, "check"]
DIAGS: list[Command] = [["ibnetdiscover"], ["iblinkinfo"], ["ibqueryerrors"], ["dump_fts"]]


def beside_bare_client(net: Subnet, what: str, command: Command, runs: int) -> float:
    """Our time. The two take turns, so that a change in the machine's load meets both."""
    path, count = net.record(command)
    data = path.read_bytes()
    # A request is its address and its bytes, less the transaction ID.
    distinct = len({data[at + 20:at + 72] + data[at + 80:at + RECORD] for at in range(0, len(data), RECORD)})
    print(f"{what:<58} {count:,} MADs, {count - distinct:,} of them repeats", flush=True)
    turns = [(net.seconds(command), min(net.seconds([BUILD / "replay", path, window]) for window in WINDOWS)) for _ in range(runs)]
    ours, bare = min(turn[0] for turn in turns), min(turn[1] for turn in turns)
    bound(f"{what}, over a bare client", ours / bare, 1.3, "x")
    return ours


def ibdmchk_seconds(net: Subnet) -> float:
    """Debian's ibdmchk crashes once it has given its verdict, so only its output counts."""
    files = [Path(net.directory, name) for name in ("opensm-subnet.lst", "opensm.fdbs", "opensm.mcfdbs")]
    start = time.perf_counter()
    done = subprocess.run(["stdbuf", "-oL", "ibdmchk", "-s", files[0], "-f", files[1], "-m", files[2]],
                          capture_output=True, cwd=net.folder)
    if b"no credit loops found" not in done.stdout:
        raise SystemExit(f"ibdmchk gave no verdict: {done.stdout[-500:]!r}")
    return time.perf_counter() - start


def whole_check(net: Subnet, hosts: int, goal: float, runs: int) -> None:
    what = f"whole check, {hosts:,} hosts"
    ours = beside_bare_client(net, what, CHECK, runs)
    compare(what, ours, sum(net.seconds(command) for command in DIAGS) + ibdmchk_seconds(net), goal)
    print(f"{what:<58} the peers send {sum(net.record(command)[1] for command in DIAGS):,} MADs", flush=True)


def discovery_under(net: Subnet, what: str, model: str) -> None:
    """The counts leave out the retries that the peer has the kernel make."""
    compare(what, net.seconds(TOPOLOGY, 3, model), net.seconds(["ibnetdiscover"], 1, model), 10)
    ours, theirs = net.record(TOPOLOGY, model)[1], net.record(["ibnetdiscover"], model)[1]
    print(f"{what:<58} {ours:,} MADs; the peer sends {theirs:,}", flush=True)


def sick_fabric() -> None:
    with subnet(648, "--sm", "once") as net:
        discovery_under(net, "nodes and links, 648 hosts, 1% loss", "latency=100 loss=1")
        net.lab("drop", "leaf020", "all", 100)
        discovery_under(net, "nodes and links, 648 hosts, a hung switch", "latency=100")


if 648 in SIZES:
    sick_fabric()
if 1944 in SIZES:
    with subnet(1944, "--dumps") as medium:
        whole_check(medium, 1944, 10, 3)
if 10368 in SIZES:
    with subnet(10368, "--dumps") as large:
        title, peer = "nodes and links, 10,368 hosts", ["ibnetdiscover", "-o", "32"]
        taken = beside_bare_client(large, title, TOPOLOGY, 3)
        compare(title, taken, large.seconds(peer, 2), 2)
        print(f"{title:<58} the peer sends {large.record(peer)[1]:,} MADs", flush=True)
        whole_check(large, 10368, 40, 2)
        bound("from Ctrl-C to exit, 10,368 hosts", large.seconds_to_stop(3), 1, "s")
