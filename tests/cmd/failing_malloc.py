"""Runs a command once for each of its allocations, with that one failing; with very many, for an even sample."""

import math
import os
import socket
import subprocess
from contextlib import contextmanager

from support import BUILD, FABSCOPE

MODES = ["FAIL_AT", "FAIL_FROM"]  # with the second, all later allocations fail too
MOST_RUNS = 250  # FS_SLOW=1 lifts this. SQLite and libxml2 make thousands of allocations.
REFUSAL = "fabscope: out of memory\n"


@contextmanager
def runner(folder, arguments, env):
    """Gives a function that runs the command with one setting of the preload's, which also limits time and memory.

    The output goes to files, whose size is limited too: a pipe would let an endless loop fill our memory.
    """
    env = {**os.environ, **env, "FAIL_SERVE": "1", "LD_PRELOAD": f"{BUILD / 'libfailing-malloc.so'}:{env.get('LD_PRELOAD', '')}"}
    ours, theirs = socket.socketpair()
    with open(folder / "stdout", "w+b", 0) as stdout, open(folder / "stderr", "w+b", 0) as stderr:
        with theirs:
            server = subprocess.Popen([FABSCOPE, *map(str, arguments)], env=env, stdin=theirs, stdout=stdout, stderr=stderr)

        def take(file):
            file.seek(0)
            text = file.read().decode(errors="surrogateescape")
            file.truncate(file.seek(0))
            return text

        def attempt(setting):
            ours.sendall(f"{setting}\n".encode())
            status = int(answers.readline())
            code = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
            return subprocess.CompletedProcess(arguments, code, take(stdout), take(stderr))

        with server, ours, ours.makefile() as answers:
            yield attempt


def faults_without_memory(folder, *arguments, mode="FAIL_AT", env=None, output=None, result=lambda done: done.stdout):
    """Each run that neither gave the right result nor ended with exit 3 and "out of memory".

    `output` is a file that the command replaces, alone in its folder. It must end up whole, or as it was.
    """
    old = b"an earlier file\n"

    def outcome(setting):
        if output:
            output.write_bytes(old)
        done = attempt(setting)
        return done, {path.name: path.read_bytes() for path in output.parent.iterdir()} if output else {}

    log = folder / "allocations"
    untouched = {output.name: old} if output else {}
    faults, refusals = [], 0
    with runner(folder, arguments, env or {}) as attempt:
        right, written = outcome(f"FAIL_LOG={log}")
        assert right.returncode in (0, 1, 2) and "out of memory" not in right.stderr, right.stderr
        wanted = (right.returncode, result(right), right.stderr, written)
        count = int(log.read_text())
        step = 1 if os.environ.get("FS_SLOW") else math.ceil(count / MOST_RUNS)
        # The two modes take different samples.
        for number in range(1 + MODES.index(mode) * (step // 2), count + 1, step):
            done, files = outcome(f"{mode}={number}")
            if done.returncode == 3 and done.stderr.endswith(REFUSAL) and files in (untouched, written):
                refusals += 1
            elif (done.returncode, result(done), done.stderr, files) != wanted:
                faults.append(f"{mode}={number}: exit {done.returncode}: {done.stderr.strip()[-200:]}")
    assert refusals, "no allocation failed"
    return faults
