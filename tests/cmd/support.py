"""Paths and helpers for the tests that run commands."""

import json
import os
import resource
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("FS_BUILD", "build")
FABSCOPE = BUILD / "fabscope"
LAB = ROOT / "tests/lab"
PEERS = ROOT / "build/peers"
OPAREPORT = PEERS / "usr/sbin/opareport"
SHARED = ROOT.parent / "shared"
FIELD = SHARED / "field"
SANITIZED = BUILD.name in ("asan", "tsan")

os.environ["PATH"] = f"/usr/bin:{os.environ['PATH']}:/usr/sbin:{PEERS}/usr/sbin:{PEERS}/usr/bin"
os.environ["TZ"] = "UTC"
# No test may read this machine's own settings, or its perfmgr's store.
os.environ["FABSCOPE_CONFIG_DIR"] = os.environ["FABSCOPE_MEMORY_DIR"] = "/nonexistent"
# A sanitizer's default status, 1, would pass for "warning".
os.environ["ASAN_OPTIONS"] = os.environ["UBSAN_OPTIONS"] = "exitcode=99"
os.environ["TSAN_OPTIONS"] = f"exitcode=99 halt_on_error=1 suppressions={ROOT}/tests/tsan.supp"

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs ../shared")


def run(*command, status=None, timeout=300, text=True, **options):
    """Run a command; `status` is the exit status it must have."""
    if text:
        options.update(encoding="utf-8", errors="surrogateescape")
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run([str(word) for word in command], capture_output=True, timeout=timeout, **options)
    assert done.returncode != 99, done.stderr
    assert status is None or done.returncode == status, (done.returncode, done.stderr, done.stdout[-2000:])
    return done


def capped():
    """For `preexec_fn`: 20 s of CPU and 3 GiB."""
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))


def fabscope(*arguments, **options):
    done = run(FABSCOPE, *arguments, **options)
    assert done.returncode >= 0, f"killed by signal {-done.returncode}: {done.stderr}"
    return done


def check(*arguments, **options):
    """The result of `check --json`."""
    done = fabscope("check", "--json", *arguments, **options)
    assert done.returncode in (0, 1, 2), done.stderr
    return json.loads(done.stdout)


def measured(finding, name):
    """The finding's measurement of this name: its own, or else that of the first place that has one."""
    return next((owner["measurements"][name] for owner in (finding, *finding["ports"]) if name in owner.get("measurements", {})), None)


def mksnapshot(folder, *arguments):
    """Generate an Omni-Path fabric; returns the snapshot's path and the truth."""
    snapshot, truth = folder / "fabric.xml", folder / "truth.json"
    run(LAB / "mksnapshot", "-o", snapshot, "--truth", truth, *arguments, status=0)
    return snapshot, json.loads(truth.read_text())
