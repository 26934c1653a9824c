"""Runs a command once for each of its allocations, with that one failing."""

import os

from support import BUILD, FABSCOPE, run


def faults_without_memory(folder, *arguments, mode="FAIL_AT", status=3, result=lambda done: done.stdout):
    """Each run that neither gave the right result nor ended with `status` and "out of memory".

    With `mode` FAIL_FROM, all later allocations fail too.
    """
    def attempt(**settings):
        environment = {**os.environ, "LD_PRELOAD": str(BUILD / "libfailing-malloc.so"), **settings}
        return run(FABSCOPE, *arguments, env=environment, timeout=60)

    log = folder / "allocations"
    right = attempt(FAIL_LOG=str(log))
    assert right.returncode in (0, 1, 2) and "out of memory" not in right.stderr, right.stderr
    wanted = (right.returncode, result(right), right.stderr)
    faults, refusals = [], 0
    for number in range(1, int(log.read_text()) + 1):
        done = attempt(**{mode: str(number)})
        if done.returncode == status and done.stderr.endswith("out of memory\n"):
            refusals += 1
        elif (done.returncode, result(done), done.stderr) != wanted:
            faults.append(f"{mode}={number}: exit {done.returncode}: {done.stderr.strip()[-200:]}")
    assert refusals, "no allocation failed"
    return faults
