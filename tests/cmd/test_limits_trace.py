"""`trace` and `conns` on stand-ins for libibverbs and the kernel: limits, full disks and closed pipes."""

import json
import os
import resource
import signal
import struct
import subprocess
import threading

import pytest
from support import BUILD, FABSCOPE, capped, fabscope
from test_limits_decode import unwritable

pytestmark = pytest.mark.plain_build
JOB = BUILD / "fake_job"


def trace(*counts, options=(), preexec_fn=capped):
    done = fabscope("trace", "--json", *options, JOB, *counts, status=7, preexec_fn=preexec_fn)
    assert done.stdout == "ready\n"
    return done.stderr.splitlines()


@pytest.mark.parametrize("limit, counts, listed", [
    (32, lambda n: (n, 0, 0), lambda notes: notes["counters"]["devices"]),
    (16383, lambda n: (1, n, 0), lambda notes: notes["counters"]["queues"]),
    (16384, lambda n: (1, 0, n), lambda notes: notes["connections"]["connections"]),
], ids=["devices", "queues", "identifiers"])
@pytest.mark.parametrize("more", [0, 1])
def test_past_a_limit_the_program_works_and_the_tracer_says_so(limit, counts, listed, more):
    lines = trace(*counts(limit + more), options=["-m", "errors,counters,conns"])
    notes = {note["event"]: note for note in map(json.loads, lines)}
    assert len(listed(notes)) == limit and ("limit" in notes) == bool(more)
    totals = notes["counters"]["process"]
    assert (totals["sends"], bool(totals["untracked_objects"])) == (counts(limit + more)[1], bool(more))


def events(lines):
    return [json.loads(line)["event"] for line in lines]


def test_a_log_on_a_full_disk_goes_on_to_stderr():
    message, *notes = trace(1, 2, 0, options=["-m", "requests,summary", "-o", "/dev/full"])
    assert message == "fabscope: /dev/full: No space left on device; tracing to stderr"
    assert events(notes) == ["post-send", "post-send", "summary"]


def test_a_log_that_fills_up_loses_no_note(tmp_path):
    message, *rest = trace(1, 20, 0, options=["-m", "requests", "-o", tmp_path / "log"],
                           preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)))
    whole_lines = (tmp_path / "log").read_text().split("\n")[:-1]
    assert "File too large" in message and whole_lines and rest
    assert events(whole_lines + rest) == ["post-send"] * 20


def test_the_loss_of_a_long_report_is_admitted():
    message, *notes = trace(1, 2000, 0, options=["-m", "counters,conns", "-o", "/dev/full"])
    assert "a long note is lost" in message and events(notes) == ["connections"]


def test_a_full_disk_is_reported_after_the_program_has_closed_stderr():
    assert "No space left" in fabscope("trace", "-o", "/dev/full", "ls", "/", status=0).stderr


@pytest.mark.parametrize("options", [[], ["-o", "/dev/full"]])
def test_an_unwritable_stderr_does_not_disturb_the_program(options):
    for file in unwritable():
        done = subprocess.run([FABSCOPE, "trace", "-m", "all", *options, JOB, "1", "3", "1"], stdin=subprocess.DEVNULL,
                              stdout=subprocess.PIPE, stderr=file, timeout=60)
        assert (done.returncode, done.stdout) == (7, b"ready\n")


def test_a_program_name_longer_than_the_logs_buffer():
    assert "nothing-traced" in fabscope("trace", "bash", "-c", "exec -a $0 true", "x" * 70000, status=0).stderr


def attribute(kind, value):
    return struct.pack("=HH", 4 + len(value), kind) + value + bytes(-len(value) % 4)


def message(kind, body):
    return struct.pack("=IHH8x", 16 + len(body), kind, 2) + body


def done(error=0):
    return message(3, struct.pack("=i", -error))


def qp(number, state, pid):
    """The numbers are those of <rdma/rdma_netlink.h>."""
    entry = (attribute(21, struct.pack("=I", number)) + attribute(26, b"\2") + attribute(27, bytes([state]))
             + attribute(28, struct.pack("=I", pid)))
    return message(0x140A, attribute(2, b"fake0\0") + attribute(19, attribute(20, entry)))


@pytest.fixture
def kernel(tmp_path):
    """Gives the environment in which `conns` finds one device, with this answer about its QPs."""
    def answering(qps):
        for i, reply in enumerate([message(0x1401, attribute(1, bytes(4))) + done(), done(), qps]):
            if reply:
                (tmp_path / str(i)).write_bytes(reply)
        return {"LD_PRELOAD": str(BUILD / "libfake_netlink.so"), "FAKE_NETLINK": str(tmp_path)}
    return answering


@pytest.fixture
def job():
    with subprocess.Popen([FABSCOPE, "trace", "-m", "none", JOB, "1", "3", "1"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        yield process.pid
    assert process.returncode == 7


def conns(*arguments, env, status=0):
    return json.loads(fabscope("conns", "--json", *arguments, env=env, status=status).stdout)


def test_the_kernel_corrects_and_completes_a_traced_list(job, kernel):
    rows = conns(job, env=kernel(qp(17, 6, job) + qp(99, 3, job) + qp(98, 3, os.getpid()) + done()))["connections"]
    assert [(row["source"], row["qp"], row["qp_state"]) for row in rows] == [
        ("trace", None, None), ("trace", 17, "ERR"), ("trace", 18, "RESET"), ("trace", 19, "RESET"), ("kernel", 99, "RTS")]


def test_a_thread_stands_for_its_process(kernel):
    found = []
    env = kernel(qp(99, 3, os.getpid()) + done())
    thread = threading.Thread(target=lambda: found.extend(conns(threading.get_native_id(), env=env)["connections"]))
    thread.start()
    thread.join()
    assert [(row["pid"], row["qp"]) for row in found] == [(os.getpid(), 99)]


@pytest.mark.parametrize("ending, cause", [(done(90), "Message too long"), (done()[:-2], "Bad message"), (b"", "timed out")],
                         ids=["fails", "is cut", "never ends"])
def test_a_list_that_breaks_off_is_incomplete(kernel, ending, cause):
    assert cause in conns(os.getpid(), env=kernel(qp(99, 3, os.getpid()) + ending), status=3)["incomplete"]


@pytest.mark.parametrize("options", [[], ["--json"], ["--watch"], ["--reset"], ["--reset", "--watch", "--json"]], ids=" ".join)
def test_conns_on_a_full_disk_and_a_closed_pipe_loses_no_count(job, kernel, options):
    env = kernel(done())
    full, closed = (subprocess.run([FABSCOPE, "conns", *options, str(job)], env=env, stdout=file, stderr=subprocess.PIPE,
                                   timeout=60) for file in unwritable())
    assert full.returncode == 3 and b"No space left" in full.stderr
    assert closed.returncode in (-signal.SIGPIPE, 3)
    for count in 3, 0:
        totals = conns("--reset", job, env=env)["counters"][0]["process"]
        assert (totals["sends"], totals["qps_created"]) == (count, count)
