"""`check --host` on 16 adapters; and `check` of many hosts' snapshots, against `cat` of the same files."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import DATA, FABSCOPE, ROOT, bound, measure

sys.path.append(str(ROOT / "tests/cmd"))
from host_roots import Root  # noqa: E402

ADAPTERS = 8  # of each host in a site, which also has 8 GPUs


def run_alone(environment: dict[str, str]) -> float:
    """Without measure()'s wrappers, which take a tenth of so short a run."""
    start = time.perf_counter()
    subprocess.run([FABSCOPE, "check", "--host"], env=environment, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def one_host(what: str, roce: bool) -> None:
    """sysfs lives in memory, and so does this stand-in. Its tables are as long as mlx5's."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        Root(Path(folder), slots=16, roce=roce, table_size=256)
        seconds = min(run_alone({**os.environ, "FABSCOPE_ROOT": folder}) for _ in range(30))
    bound(f"check --host, 16 {what} adapters", seconds * 1000, 20, "ms")


def site(hosts: int) -> Path:
    """A folder with one file for each host."""
    folder = DATA / f"hosts-{hosts}"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        text = subprocess.run([FABSCOPE, "snapshot", "--host"], env=Root(Path(scratch), "gpuNNNNN", ADAPTERS, serial=0xabcdef).env,
                              capture_output=True, text=True, check=True).stdout
    for host in range(1, hosts + 1):
        (folder / f"gpu{host:05}.txt").write_text(text.replace("NNNNN", f"{host:05}").replace("abcdef", f"{host:06x}"))
    return folder


def main() -> None:
    os.environ["FABSCOPE_CONFIG_DIR"] = os.environ["FABSCOPE_MEMORY_DIR"] = "/nonexistent"
    one_host("InfiniBand", roce=False)
    one_host("RoCE", roce=True)
    costs = {}
    for hosts in 1000, 10000:
        folder = site(hosts)
        costs[hosts] = ours = measure([FABSCOPE, "check", folder], runs=5)
        cat = measure(["cat", *sorted(folder.iterdir())], runs=5)
        megabytes = sum(file.stat().st_size for file in folder.iterdir()) / 1e6
        bound(f"{hosts:,} hosts, {megabytes:.0f} MB ({ours.seconds:.3f} s, {ours.megabytes:.0f} MB; cat {cat.seconds:.3f} s)",
              ours.seconds / cat.seconds, 10, "x cat")
    # Two timings of one command differ by a fifth here.
    bound("Ten times the hosts: time", costs[10000].seconds / costs[1000].seconds, 12, "x")
    bound("Ten times the hosts: memory", costs[10000].megabytes / costs[1000].megabytes, 10, "x")


if __name__ == "__main__":
    main()
