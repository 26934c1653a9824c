"""A full live snapshot of 2,048 hosts on the Omni-Path stand-in, beside opareport's."""

import os
import subprocess
import tempfile

from harness import FABSCOPE, LAB, OPAREPORT, Command, compare, generated_xml, measure

SNAPSHOT = ["-q", "-o", "snapshot", "-s", "-r", "-V"]
LATENCY_US = 100


def main() -> None:
    with tempfile.NamedTemporaryFile("r") as tally:
        shell = "env | grep -E '^(OPA_RUN_|LD_PRELOAD)'; echo; exec cat"
        with subprocess.Popen([LAB / "opa-run", "--latency", str(LATENCY_US), "--count", tally.name, generated_xml(2048),
                               "--", "sh", "-c", shell], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              text=True) as standin:
            assert standin.stdout
            while line := standin.stdout.readline().strip():
                os.environ.update([(line.split("=")[0], line.split("=", 1)[1])])

            def cost(command: Command) -> tuple[float, int]:
                measure(command, runs=1)  # the stand-in builds each answer when it is first asked
                before = os.path.getsize(tally.name)
                seconds = measure(command, runs=2).seconds
                return seconds, (os.path.getsize(tally.name) - before) // 2

            ours, peer = cost([FABSCOPE, "report", *SNAPSHOT]), cost([OPAREPORT, *SNAPSHOT])
    compare("live Omni-Path snapshot, 2,048 hosts, 100 us (opareport)", ours[0], peer[0], 3)
    compare("  its queries", ours[1], peer[1], 1, unit="MADs")


if __name__ == "__main__":
    main()
