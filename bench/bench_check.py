"""`check` beside opareport and ibdmchk, and the route engine beside a plain tree pass."""

import os
import shutil
import subprocess
from pathlib import Path

from harness import BUILD, DATA, FABSCOPE, LAB, OPAREPORT, bound, compare, generated_snapshot, generated_xml, measure

DUMPS = ["opensm-subnet.lst", "opensm.fdbs", "opensm.mcfdbs"]


def opensm_dumps(hosts: int) -> list[Path]:
    folder = DATA / f"opensm-{hosts}"
    if not (folder / DUMPS[-1]).exists():
        folder.mkdir(exist_ok=True)
        subprocess.run([LAB / "mknet", "fattree", "--hosts", str(hosts), "-o", folder / "net"], check=True)
        options = ["--dumps", "--engine", "ftree,minhop", "--timeout", "600"]
        where = subprocess.check_output([LAB / "lab", "up", *options, folder / "net"], text=True).strip()
        for name in DUMPS:
            shutil.copy(Path(where) / name, folder)
        subprocess.run([LAB / "lab", "down"], env={**os.environ, "LAB": where}, check=True)
    return [folder / name for name in DUMPS]


def engine(hosts: int) -> dict[str, float]:
    """Nanoseconds for each table entry, by method."""
    rows = subprocess.check_output([BUILD / "route_engine", generated_snapshot(hosts)], text=True).splitlines()
    costs = {name: float(seconds) * 1e9 / int(entries) for name, seconds, entries in map(str.split, rows)}
    if min(costs.values()) < 0:
        raise SystemExit("the engine did not route every pair")
    return costs


def main() -> None:
    xml, snapshot = generated_xml(2048), generated_snapshot(2048)
    oracle = [OPAREPORT, "-q", "-X", xml, "-c", OPAREPORT.parents[2] / "etc/opa/opamon.conf"]
    reports = measure([*oracle, "-o", "errors", "-o", "slowlinks", "-o", "validateroutes", "-o", "validatecreditloops"], runs=1)
    compare("check of XML, 2,048 hosts: opareport's four reports", measure([FABSCOPE, "check", xml]).seconds, reports.seconds, 30)
    compare("check of our snapshot: the same", measure([FABSCOPE, "check", snapshot], runs=10).seconds, reports.seconds, 1000)
    ours, peer = measure([FABSCOPE, "report", "-q", "-X", xml, "-o", "none"]), measure([*oracle, "-o", "none"])
    compare("loading the XML: opareport -o none", ours.seconds, peer.seconds, 1.5)
    compare("its memory", ours.megabytes, peer.megabytes, 1, "MB")

    links, tables, multicast = dumps = opensm_dumps(2048)
    # Debian's ibdmchk crashes as it exits, after its verdict.
    peer = measure(["ibdmchk", "-s", links, "-f", tables, "-m", multicast], runs=1, statuses=(0, 139))
    compare("check of OpenSM's dumps, 2,048 hosts: ibdmchk", measure([FABSCOPE, "check", *dumps]).seconds, peer.seconds, 20)

    small, middle, large = engine(2048), engine(10368), engine(27648)
    compare("route engine per entry, 10,368 hosts: scalar trees", middle["tuned"], middle["scalar"], 3, "ns")
    compare("the same without vector instructions", middle["portable"], middle["scalar"], 1, "ns")
    bound("cost per entry at 27,648 hosts over that at 2,048", large["tuned"] / small["tuned"], 1.5, "x")
    whole = measure([FABSCOPE, "check", generated_snapshot(27648)])
    bound(f"memory of a whole check, 27,648 hosts ({whole.seconds:.2f} s)", whole.megabytes, 1024, "MB")


if __name__ == "__main__":
    main()
