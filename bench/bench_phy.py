"""What the physical layer adds to a live check of a sound NDR fabric, under the hardware model with 2 ms for a register."""

import os
from collections import Counter
from pathlib import Path

from harness import FABSCOPE, Command, bound
from simulated import subnet

HOSTS = int(os.environ.get("FS_BENCH_PHY_HOSTS", "1944"))
MODEL = "registers register-latency=2000"
CHECK: Command = [FABSCOPE, "check"]
WITHOUT: Command = [*CHECK, "--skip", "phy"]
TURNS = 3

with subnet(HOSTS) as net:
    net.lab("phy", "init", "--ndr")
    ports = sum(line.startswith("[") for line in Path(net.directory, "fabric.net").read_text().splitlines())
    log = net.folder / "registers.log"
    mads, fewer = net.record(CHECK, f"{MODEL} register-log={log}")[1], net.record(WITHOUT, MODEL)[1]
    queries = [line.split() for line in log.read_text().splitlines()]
    kinds = Counter(f"{words[2]} {int(words[6]):#x}" for words in queries if words[0] == "answered")
    if kinds["PPCNT 0x16"] < ports:
        raise SystemExit(f"check read the rates of {kinds['PPCNT 0x16']:,} of {ports:,} linked ports")
    # The two take turns, so that a change in the machine's load meets both.
    turns = [(net.seconds(CHECK, 1, MODEL), net.seconds(WITHOUT, 1, MODEL)) for _ in range(TURNS)]
    seconds, less = min(turn[0] for turn in turns), min(turn[1] for turn in turns)
    what = f"check, {HOSTS:,} hosts"
    print(f"{what:<58} {mads:,} MADs in {seconds:.3f} s; with --skip phy, {fewer:,} in {less:.3f} s")
    print(f"{'registers read':<58} {', '.join(f'{count:,} {kind}' for kind, count in kinds.most_common())}")
    bound(f"{what}, more MADs for each of {ports:,} ports", (mads - fewer) / ports, 1.1, "MADs")
    bound(f"{what}, time over that with --skip phy", seconds / less, 2, "x")
