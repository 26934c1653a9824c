"""`explain` of a 4,096-host job beside `check`, on the store of a daemon that saw a 10,368-host fabric lose a link."""

import json
import os
import re
import shutil
import subprocess
import time
from datetime import datetime
from pathlib import Path

from harness import DATA, FABSCOPE, LAB, bound, measure

HOSTS, JOB_HOSTS, LEAF_HOSTS, FAILED_PAIRS = 10368, 4096, 18, 200
LEAF, UPLINK = 30, 25
RETRY_SECONDS, PATIENCE = 8, 1800


def run(*words: object) -> str:
    return subprocess.run([str(word) for word in words], check=True, stdout=subprocess.PIPE, text=True).stdout


def lab(*words: object) -> str:
    return run(LAB / "lab", *words)


def address(host: int) -> str:
    return f"10.20.{host // 250}.{host % 250 + 1}"


def job_log(table: str, fault_time: float) -> str:
    """The leaf's hosts lose the peers that its forwarding table sent over the uplink, and the other ranks time out."""
    peers = [int(host) for host in re.findall(rf"^0x\w+ {UPLINK:03} .*'node(\d+) ", table, re.M) if int(host) <= JOB_HOSTS]
    stamp = datetime.fromtimestamp(fault_time + RETRY_SECONDS).strftime("[%Y-%m-%d %H:%M:%S]")
    lines = []
    for host in range(1, JOB_HOSTS + 1):
        info = f"node{host:05}:4100:4190 [0] NCCL INFO"
        lines += [f"{info} NET/IB : Using [0]mlx5_0:1/IB [RO]; OOB ib0:{address(host)}<0>",
                  f"{info} comm 0x55d0c1a2b000 rank {host - 1} nranks {JOB_HOSTS} cudaDev 0 busId 18000 - Init COMPLETE"]
    for turn, peer in enumerate(peers[:FAILED_PAIRS]):
        host = (LEAF - 1) * LEAF_HOSTS + turn % LEAF_HOSTS + 1
        lines.append(f"{stamp} node{host:05}:4100:4190 [0] transport/net_ib.cc:1984 NCCL WARN NET/IB: Got completion from peer "
                     f"{address(peer)}<43767> with status=12 opcode=1 len=0 vendor err 129 (Send) hca mlx5_0")
    lines += [f"[E ProcessGroupNCCL.cpp:563] [Rank {rank}] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=8114, "
              "OpType=ALLTOALL_BASE, Timeout(ms)=60000) ran for 60012 milliseconds before timing out." for rank in range(JOB_HOSTS)]
    return "\n".join(lines) + "\n"


def routes_are_judged() -> bool:
    done = subprocess.run([FABSCOPE, "check", "--json", "--state-dir", "state"], stdout=subprocess.PIPE)
    return bool(json.loads(done.stdout).get("routes"))


def watch_incident(folder: Path) -> None:
    log, console = folder / "perfmgr.log", [FABSCOPE, "console", "--state-dir", "state"]
    command = [LAB / "lab", "exec", FABSCOPE, "perfmgr", "--state-dir", "state", "--listen", "none", "--interval", 10, "--timeout", 60000]
    with log.open("w") as errors, subprocess.Popen([str(word) for word in command], stderr=errors) as daemon:
        try:
            deadline = time.monotonic() + PATIENCE
            while "watching" not in log.read_text():
                if daemon.poll() is not None or time.monotonic() > deadline:
                    raise SystemExit(log.read_text())
                time.sleep(1)
            run(*console, "sweep")
            table = lab("exec", "ibroute", lab("lid", f"leaf{LEAF:03}").strip())
            run(*console, "sweep")
            fault_time = time.time()
            lab("unlink", f"leaf{LEAF:03}", UPLINK)
            run(*console, "sweep")
            lab("sweep")
            # Until the daemon has read the new tables, `check` would not judge the routes, which is most of its work.
            while True:
                run(*console, "rediscover")
                run(*console, "sweep")
                if routes_are_judged():
                    break
                if time.monotonic() > deadline:
                    raise SystemExit("the routes did not settle")
            (folder / "job.log").write_text(job_log(table, fault_time))
        finally:
            daemon.terminate()


def generated_incident() -> Path:
    folder = DATA / f"explain-{HOSTS}"
    if not (folder / "job.log").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        os.chdir(folder)
        run(LAB / "mknet", "fattree", "--hosts", HOSTS, "-o", "fabric.net")
        os.environ["LAB"] = lab("up", "--engine", "ftree,minhop", "--timeout", PATIENCE, "fabric.net").strip()
        try:
            watch_incident(folder)
        finally:
            lab("down")
    return folder


def main() -> None:
    folder = generated_incident()
    store = ["--state-dir", folder / "state"]
    command = [FABSCOPE, "explain", *store, "--hosts", f"node[00001-{JOB_HOSTS:05}]", folder / "job.log"]
    ours = measure(command, statuses=(2,))
    answer = json.loads(subprocess.run([*map(str, command), "--json"], stdout=subprocess.PIPE).stdout)
    if (f"leaf{LEAF:03}", UPLINK) not in [(port["node"], port["port"]) for port in answer["suspects"][0]["ports"]]:
        raise SystemExit("the link that was pulled is not the first suspect")
    # `check` wants a time once the daemon has stopped.
    ended = datetime.fromtimestamp((folder / "job.log").stat().st_mtime + 1).strftime("%Y-%m-%dT%H:%M:%S")
    check = measure([FABSCOPE, "check", *store, "-e", ended], statuses=(1, 2))
    print(f"explain takes {ours.seconds:.2f} s and {ours.megabytes:.0f} MB; check takes {check.seconds:.2f} s and {check.megabytes:.0f} MB")
    bound(f"explain of a {JOB_HOSTS:,}-host job on {HOSTS:,} hosts, over check", ours.seconds / check.seconds, 2, "x")


if __name__ == "__main__":
    main()
