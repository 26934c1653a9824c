"""What the tracer adds to each verbs call, in instructions as valgrind counts them, and its memory."""

import re
import subprocess

from harness import BUILD, bound, measure

COST = BUILD / "trace_cost"
CALLS = 100_000
GOAL = 30

# A case, what it is, and how many requests or completions each call handles.
CASES = [
    ("post-send", "ibv_post_send", 1),
    ("post-gather", "ibv_post_send, two SGEs", 1),
    ("post-list", "ibv_post_send, each of a list of 16", 16),
    ("post-recv", "ibv_post_recv", 1),
    ("post-srq", "ibv_post_srq_recv", 1),
    ("poll-empty", "ibv_poll_cq, empty", 1),
    ("poll-send", "ibv_poll_cq, a send", 1),
    ("poll-recv", "ibv_poll_cq, a receive", 1),
    ("poll-batch", "ibv_poll_cq, each of 16 receives", 16),
    ("wr-write", "ibv_wr_rdma_write", 1),
    ("wr-set-sge", "ibv_wr_set_sge", 1),
    ("wr-complete", "ibv_wr_complete", 1),
    ("poll-ex-empty", "ibv_next_poll, empty", 1),
    ("poll-ex-recv", "ibv_next_poll, a receive", 1),
]


def instructions(case: str, traced: int, calls: int) -> int:
    command = ["valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null",
               str(COST), case, str(traced), str(calls)]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return int(re.findall(r"I\s+refs:\s+([\d,]+)", report)[0].replace(",", ""))


def main() -> None:
    set_up = instructions("post-send", 1, 0) - instructions("post-send", 0, 0)
    for case, what, each in CASES:
        added = round((instructions(case, 1, CALLS) - instructions(case, 0, CALLS) - set_up) / CALLS)
        bound(f"trace adds to {what}", added / each, GOAL, "instructions")
    early, late = (measure([COST, "churn", 1, count], runs=1).megabytes for count in (50_000, 1_000_000))
    bound("trace: memory growth from 50,000 to 1,000,000 QPs made", late - early, 0.5, "MB")


if __name__ == "__main__":
    main()
