"""`explain` on 1 GB logs, against `grep -c WARN`."""

from collections.abc import Callable
from pathlib import Path

from harness import DATA, FABSCOPE, bound, measure

SIZE = 10**9
RANKS = 4096


def writer(rank: int) -> str:
    return f"{rank}: gpu{rank // 8:04}:{7000 + rank % 8}:{9000 + rank % 8} [{rank % 8}]"


def progress(rank: int) -> str:
    return (f"{rank}: [2026-07-04 12:40:00,250] [INFO] [logging.py:96:log_dist] step={rank * 7}, "
            f"lr=[{rank / 1e7:.6e}], loss={2 + rank / 9000:.4f}, samples/s={rank / 3:.1f}, MemAllocated=61.2GB\n")


def collective(rank: int) -> str:
    return (f"{writer(rank)} NCCL INFO AllReduce: opCount {rank * 11:x} sendbuff 0x7f{rank * 4099:010x} "
            f"count 1048576 datatype 7 op 0 root 0 comm 0x55d3{rank:08x} [nranks={RANKS}] stream 0x55d34bcd\n")


def failure(rank: int) -> str:
    return (f"{writer(rank)} transport/net_ib.cc:2451 NCCL WARN NET/IB: Got completion from peer "
            f"10.0.{rank // 2048}.{(rank // 8 + 1) % 256}<4711> with status=12 opcode=0 len=0 vendor err 129 (Recv) "
            f"hca mlx5_{rank % 8}\n")


def write(path: Path, line: Callable[[int], str]) -> None:
    block = "".join(map(line, range(RANKS))).encode()
    with path.open("wb") as file:
        for _ in range(SIZE // len(block)):
            file.write(block)
        file.write("".join(map(failure, range(RANKS))).encode())


def main() -> None:
    path = DATA / "job.log"
    for name, line in ("a job's own output", progress), ("NCCL_DEBUG=INFO", collective), ("only errors", failure):
        write(path, line)
        # grep stops at the first match if its output is /dev/null.
        grep = measure(["sh", "-c", 'grep -c WARN "$0" | cat', path])
        ours = measure([FABSCOPE, "explain", path], statuses=(0, 1, 2))
        what = f"1 GB, {name} ({ours.seconds:.2f} s, grep {grep.seconds:.2f} s)"
        if line is failure:  # Each of its six million lines must be parsed, where grep only counts them.
            print(f"{what:<58} ours {ours.seconds / grep.seconds:9.3f} x grep  no goal")
        else:
            bound(what, ours.seconds / grep.seconds, 3, "x grep")
        bound(f"1 GB, {name}: memory", ours.megabytes, 100, "MB")
    path.unlink()


if __name__ == "__main__":
    main()
