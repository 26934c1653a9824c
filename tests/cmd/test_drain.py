"""export drain and resume with perfmgr's store, and the hook that does both in a real Slurm."""

import os
import sys
from pathlib import Path

import pytest

from monitor import Daemon, Subnet, until
from plan_support import as_json, by_names
from support import FABSCOPE, LAB, PEERS, ROOT, check, fabscope, mksnapshot, run

EXAMPLE = ROOT / "examples/faulty-fabric"
HOOK = ROOT / "packaging/hooks/slurm-drain"


def resume(hosts, *arguments):
    result = as_json("export", "resume", "--drained", hosts, *arguments, status=0)
    assert fabscope("export", "resume", "--drained", hosts, *arguments, status=0).stdout.strip() == result["hostlist"]
    return result["hosts"], {host["host"]: host["reason"] for host in result["held"]}


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    return mksnapshot(tmp_path_factory.mktemp("faulty"), "--hosts", 24, "--fault", "errors=6,slow-width=3")[0]


def test_only_hosts_that_are_seen_to_be_sound_are_resumed(faulty):
    affected = {host["host"] for host in as_json("export", "drain", faulty)["hosts"]}
    sound, held = resume("n[00002-00023],n00002,elsewhere", faulty)
    assert affected and set(held) == affected | {"elsewhere"} and len(sound) == 22 - len(affected)
    assert held["elsewhere"] == "it is not in the fabric"
    assert "elsewhere stays drained" in fabscope("export", "resume", "--drained", "elsewhere", EXAMPLE, status=0).stderr
    assert resume("", EXAMPLE) == ([], {})


def test_a_reading_without_counters_cannot_show_that_errors_are_over(tmp_path):
    topology = by_names(tmp_path / "fabric", [("a mlx5_0", 1, "leaf", 1), ("b mlx5_0", 1, "leaf", 2)])
    assert "counters" in resume("a", topology)[1]["a"]
    assert resume("a", topology, "--kind", "miswired") == (["a"], {})


@pytest.mark.parametrize("end, is_held", [("", False), ("until 2999-01-01", True), ("until 2001-01-01", True)])
def test_a_silence_with_an_end_does_not_resume_a_host(tmp_path, faulty, end, is_held):
    host = as_json("export", "drain", faulty)["hosts"][0]["host"]
    (tmp_path / "check.conf").write_text(f"silence * {end}\n")
    assert bool(resume(host, "--config", tmp_path / "check.conf", faulty)[1]) == is_held


def test_kinds_and_reasons():
    hosts = as_json("export", "drain", EXAMPLE)["hosts"]
    assert (fabscope("export", "drain", "--reasons", EXAMPLE, status=0).stdout.splitlines()
            == [f"{host['host']} {host['kind']}: {host['summary']}" for host in hosts])
    for finding in check(EXAMPLE)["findings"]:
        chosen = as_json("export", "drain", "--kind", finding["kind"], EXAMPLE)["hosts"]
        assert {host["kind"] for host in chosen} <= {finding["kind"]}
        assert finding["severity"] == "info" or set(finding["hosts"]) <= {host["host"] for host in chosen}


@pytest.mark.parametrize("words, message", [
    ("repairs --alarms", "--alarms is only for the formats drain, resume"), ("drain --drained a", "only for the format resume"),
    ("drain --alarms", "no file"), ("drain --kind link-error", "link-errors"), ("resume --drained a[1-", "a[1-"),
    ("resume --drained a --drained-for b", "only one"), ("resume", "cannot run sinfo")])
def test_refusals(words, message):
    assert message in fabscope("export", *words.split(), EXAMPLE, status=3, env=os.environ | {"PATH": "/nonexistent"}).stderr


def test_the_store_tells_whom_to_drain_and_to_resume(tmp_path):
    def exported(*words):
        return fabscope("export", *words, "--state-dir", daemon.state, status=0).stdout.strip()

    def swept_until(condition):
        return until(lambda: daemon("sweep") and condition())

    with Subnet(tmp_path) as subnet:
        with Daemon(subnet, tmp_path, "--quiet-time", "1d") as daemon:
            daemon.settle()
            assert exported("drain") == exported("drain", "--alarms") == ""
            subnet("set", "node002", 1, "SymbolErrorCounter=5000")
            subnet("retrain", "node004", 1, "1x")
            swept_until(lambda: exported("drain", "--alarms") == "node[002,004]")
            assert exported("drain") == "node[002,004]" and exported("resume", "--drained", "node[001-004]") == "node[001,003]"
            assert "node002 mlx5_0" in exported("repairs")
            subnet("retrain", "node004", 1, "4x")
            subnet("sweep")
            swept_until(lambda: exported("drain", "--alarms", "--kind", "link-slow") == "")
            assert "not cleared" in resume("node004", "--state-dir", daemon.state, "--alarms", "--kind", "link-slow")[1]["node004"]
        for words in (["drain"], ["resume", "--drained", "node001"]):
            assert fabscope("export", *words, "--alarms", "--state-dir", daemon.state, status=3).stdout == ""


def hook_scenario(folder):
    """Runs beside a Slurm of node001, node002 and node009."""
    def reasons():
        lines = run("sinfo", "-hN", "-t", "drain", "-o", "%N|%E", status=0).stdout.splitlines()
        return dict(line.split("|", 1) for line in lines)

    def by_hand(*words, status=0):
        return run(HOOK, *words, env=os.environ | settings | {"FABSCOPE_STATE_DIR": str(daemon.state)}, status=status)

    def settled():
        daemon("sweep")
        until(lambda: daemon.metric("fabscope_hook_events_waiting") == 0)
        return reasons()

    def spoil(host):
        subnet("set", host, 1, "SymbolErrorCounter=5000")
        until(lambda: daemon("sweep") and alarm_of(host))

    def alarm_of(host):
        return next((alarm["id"] for alarm in daemon.alarms() if host in alarm["hosts"]), None)

    def repair(host):
        daemon("close", alarm_of(host))
        return settled()

    settings = {"FABSCOPE": str(FABSCOPE), "FABSCOPE_CONFIG_DIR": str(folder)}
    (folder / "slurm-drain.conf").write_text("max_drained=1\n")
    with Subnet(folder, hosts=12, radix=8) as subnet:
        with Daemon(subnet, folder, "--hook", HOOK, "--hook-rate", 6000, env=settings) as daemon:
            daemon.settle()
            run("scontrol", "update", "NodeName=node009", "State=DRAIN", "Reason=bad disk", status=0)
            spoil("node009")
            spoil("node005")  # not in Slurm
            assert settled() == {"node009": "bad disk"}
            spoil("node001")
            assert settled()["node001"].startswith("fabscope/state: link-errors: ")
            spoil("node002")
            assert set(settled()) == {"node001", "node009"} and "max_drained is 1" in daemon.log()
            assert repair("node009")["node009"] == "bad disk"
            assert set(repair("node001")) == {"node002", "node009"}
            assert run("sinfo", "-hN", "-n", "node001", "-o", "%E", status=0).stdout == "none\n"

            # A host that somebody has taken over is theirs.
            run("scontrol", "update", "NodeName=node002", "State=DRAIN", "Reason=new memory", status=0)
            assert repair("node002") == {"node002": "new memory", "node009": "bad disk"}

            run("scontrol", "update", "NodeName=node001", "State=DRAIN", "Reason=fabscope/other: link-slow", status=0)
            by_hand()
            assert "node001" in reasons()
            run("scontrol", "update", "NodeName=node001", "State=DRAIN", "Reason=fabscope/state: link-slow", status=0)
            for words, hosts in (((), "node001\n"), (("--drained-for", "bad"), "node009\n")):
                assert fabscope("export", "resume", "--alarms", "--state-dir", daemon.state, *words, status=0).stdout == hosts
            assert by_hand("--dry-run").stdout == "would resume node001\n" and "node001" in reasons()
            assert not daemon.metric("fabscope_hook_failures_total"), daemon.log()
        by_hand(status=1)  # without the daemon, nothing is known
        assert "node001" in reasons()
    (folder / "slurm-drain.conf").write_text("max_drained=10%\n")
    assert "max_drained" in by_hand(status=1).stderr


@pytest.mark.plain_build
def test_the_hook_drains_and_resumes_in_slurm(tmp_path):
    if not (PEERS / "usr/sbin/slurmd-wlm").exists():
        pytest.skip("slurmd is not unpacked")
    done = run(LAB / "with-slurm", PEERS, tmp_path, sys.executable, __file__, tmp_path)
    if done.returncode == 77:
        pytest.skip("needs namespaces of its own")
    assert done.returncode == 0, done.stdout + done.stderr


if __name__ == "__main__":
    hook_scenario(Path(sys.argv[1]))
