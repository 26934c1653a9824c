"""A stand-in Omni-Path fabric that outlives one command, and what was sent to it."""

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import FABSCOPE, LAB, OPAREPORT, PEERS, run

THRESHOLDS = PEERS / "etc/opa/opamon.conf"
EXTRAS = [word for name in ("quarantine", "device-groups", "cable-readings", "io-units") for word in ("--add", name)]
SET = 2

needs_oracle = pytest.mark.skipif(not OPAREPORT.exists(), reason="needs opareport")


def timeless(text):
    return re.sub(r'date="[^"]*" unixtime="\d+"', "", text, count=1)


class StandIn:
    def __init__(self, snapshot, *options):
        self.folder = tempfile.TemporaryDirectory()
        self.log = Path(self.folder.name) / "log"
        shell = "env | grep -E '^(OPA_RUN_|LD_PRELOAD|ASAN_OPTIONS)'; echo; exec cat"
        self.server = subprocess.Popen([LAB / "opa-run", "--log", self.log, *map(str, options), snapshot, "--",
                                        "sh", "-c", shell], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.env = dict(os.environ)
        while line := self.server.stdout.readline().strip():
            self.env.update([line.split("=", 1)])
        assert "OPA_RUN_SOCKET" in self.env, "the stand-in did not start"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.server.communicate(timeout=30)
        self.folder.cleanup()

    def run(self, *command, **options):
        """The result also has `queries`, but for the one that tells an adapter's kind, and `agents`."""
        self.log.write_text("")
        done = run(*command, env={**self.env, **options.pop("env", {})}, **options)
        entries = [json.loads(line) for line in self.log.read_text().splitlines()]
        done.agents = {tuple(entry["register"]) for entry in entries if "register" in entry}
        done.held_back = [entry for entry in entries if "held_back" in entry]
        done.queries = [entry for entry in entries if entry.get("to", 0xffff) != 0xffff]
        done.sets = [query for query in done.queries if query["method"] == SET]
        return done

    def fabscope(self, *arguments, **options):
        done = self.run(FABSCOPE, *arguments, **options)
        assert done.returncode >= 0, done.stderr
        return done

    def ours(self, *arguments, **options):
        return self.fabscope("report", "-q", "-c", THRESHOLDS, *arguments, **options)

    def oracle(self, *arguments, **options):
        return self.run(OPAREPORT, "-q", "-c", THRESHOLDS, *arguments, **options)

    def check(self, *arguments):
        done = self.fabscope("check", "--json", *arguments)
        assert done.returncode in (0, 1, 2) and not done.sets, done.stderr
        return json.loads(done.stdout)
