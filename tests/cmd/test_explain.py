"""explain: verdicts on single incidents. tests/lab/incidents scores many."""

import json
import os
import re
import time

import pytest
from job_logs import WHEN, by_lid, completion, introduction, stamp
from monitor import Daemon, Subnet, until
from support import ROOT, fabscope

EXAMPLE = ROOT / "examples/faulty-fabric"
HOSTS = [f"node{number:03}" for number in range(1, 9)]
EXITS = {"no-failure": 0, "not-fabric": 0, "undecided": 1, "fabric": 2}


def explain(folder, log, *arguments, **options):
    (folder / "job.log").write_text(log)
    done = fabscope("explain", "--json", folder / "job.log", *arguments, **options)
    assert done.returncode < 3, done.stderr
    result = json.loads(done.stdout)
    assert done.returncode == EXITS[result["verdict"]["cause"]]
    return result


def cause(result):
    first = result["suspects"][0]
    return result["verdict"]["cause"], first["kind"], {(port["node"], port["port"]) for port in first["ports"]} or first["hosts"]


def unchecked(result):
    return {item["check"] for item in result["not_checked"]}


def settle(daemon):
    daemon("rediscover")
    for _ in range(8):
        daemon("sweep")


def crossing(subnet, end):
    """The pairs whose route has that hop, as ibtracert prints it."""
    lids = {host: subnet("lid", host).strip() for host in HOSTS}
    for one in HOSTS[:2]:
        for other in HOSTS[2:]:
            if re.search(end, subnet("exec", "ibtracert", lids[one], lids[other])):
                yield one, other


def test_a_cable_that_was_routed_around(tmp_path):
    with Subnet(tmp_path) as subnet, Daemon(subnet, tmp_path / "daemon") as daemon:
        subnet("set", "leaf001", 4, "SymbolErrorCounter=9000")
        settle(daemon)
        pairs = list(crossing(subnet, r'\[3\] -> switch port \S+\[1\] .*"spine001"'))
        assert len(pairs) > 2
        time.sleep(1)
        began = time.time()
        log = introduction(*HOSTS) + "".join(completion(*pair, began + 1) for pair in pairs)
        period = ["--state-dir", daemon.state, "-b", f"@{int(began)}"]

        daemon("sweep")
        assert explain(tmp_path, log, *period)["verdict"]["cause"] != "fabric"
        subnet("unlink", "leaf001", 3)
        subnet("sweep")
        settle(daemon)
        cable = ("fabric", "link", {("leaf001", 3), ("spine001", 1)})
        result = explain(tmp_path, log + completion("node008", "node007", began + 60), *period)
        assert cause(result) == cable and result["suspects"][0]["pairs"] == result["job"]["failed_pairs"] == len(pairs)
        assert [failure["first"] for failure in result["failures"]] == [True] * len(pairs) + [False]
        assert {("fabric", "link-down"), ("job", "retry-exceeded")} <= {(row["source"], row["kind"]) for row in result["timeline"]}
        assert "link-missing" in {finding["kind"] for finding in result["findings"]}

        exit_code = f"{stamp(began + 1)}srun: error: node001: task 0: Exited with exit code 15\n"
        assert explain(tmp_path, exit_code, *period, "--hosts", "node[001-008]")["verdict"]["cause"] == "undecided"
        addresses_unknown = "".join(completion(*pair, began + 1) for pair in pairs)
        assert cause(explain(tmp_path, addresses_unknown, *period)) == cable
        over_ethernet = log.replace(" hca mlx5_0", " localGid ::ffff:198.51.100.1 remoteGids::ffff:198.51.100.2 hca mlx5_0")
        result = explain(tmp_path, over_ethernet, *period)
        assert result["verdict"]["cause"] == "undecided" and "roce" in unchecked(result)

        abroad = introduction(*HOSTS) + "".join(completion(*pair, began + 1 - 5.5 * 3600) for pair in pairs)
        result = explain(tmp_path, abroad, *period, "-e", "now")
        assert cause(result) == cable and result["job"]["zone_shift_s"] == 5.5 * 3600
        assert cause(explain(tmp_path, abroad, "--state-dir", daemon.state)) == cable

        fabscope("snapshot", "-o", tmp_path / "after.fab", env=subnet.attached, cwd=tmp_path, status=0)
        assert ("leaf001", 3) in cause(explain(tmp_path, log, "--fabric", tmp_path / "after.fab"))[2]

        result = explain(tmp_path, introduction(*HOSTS) + completion("node001", "node005", WHEN), "--state-dir", daemon.state)
        assert result["verdict"]["cause"] == "undecided" and "history" in unchecked(result)


def test_a_lone_adapter_is_a_dead_host_unless_that_writes_on(tmp_path):
    with Subnet(tmp_path) as subnet, Daemon(subnet, tmp_path / "daemon") as daemon:
        settle(daemon)
        lid, failed = int(subnet("lid", "node005")), time.time()
        log = "".join(by_lid(host, lid, failed) for host in HOSTS[:3])
        subnet("unlink", "node005", 1)
        settle(daemon)
        assert cause(explain(tmp_path, log, "--state-dir", daemon.state)) == ("not-fabric", "host", ["node005"])
        alive = explain(tmp_path, log + by_lid("node005", int(subnet("lid", "node001")), failed), "--state-dir", daemon.state)
        assert cause(alive) == ("fabric", "link", {("node005 mlx5_0", 1), ("leaf003", 1)})


def test_a_switch_explains_the_hosts_that_slurm_lost(tmp_path):
    with Subnet(tmp_path) as subnet, Daemon(subnet, tmp_path / "daemon") as daemon:
        settle(daemon)
        log = introduction(*HOSTS) + completion("node001", "node005", time.time() + 1) + "srun: error: Node failure on node005\n"
        subnet("unlink", "leaf003")
        settle(daemon)
        assert cause(explain(tmp_path, log, "--state-dir", daemon.state)) == ("fabric", "switch", {("leaf003", 0)})


def test_a_hole_in_a_table_that_was_mended_since(tmp_path):
    with Subnet(tmp_path) as subnet, Daemon(subnet, tmp_path / "daemon") as daemon:
        settle(daemon)
        log = introduction(*HOSTS) + "".join(completion(host, "node005", time.time() + 1) for host in HOSTS[2:4])
        subnet("plant", "leaf002", "route", subnet("lid", "node005").strip(), 255)
        until(lambda: settle(daemon) or any(alarm["kind"] == "route-broken" for alarm in daemon.alarms()))
        subnet("mend", "leaf002")
        until(lambda: settle(daemon) or not any(alarm["kind"] == "route-broken" and alarm["active"] for alarm in daemon.alarms()))
        assert cause(explain(tmp_path, log, "--state-dir", daemon.state)) == ("fabric", "routes", {("leaf002", 0)})


def test_a_link_that_flapped_while_the_daemon_was_stopped(tmp_path):
    with Subnet(tmp_path) as subnet:
        with Daemon(subnet, tmp_path / "daemon") as daemon:
            settle(daemon)
        log = introduction(*HOSTS) + completion("node005", "node001", time.time() + 1)
        subnet("retrain", "leaf003", 1, "4x")
        subnet("sweep")
        with Daemon(subnet, tmp_path / "daemon") as daemon:
            settle(daemon)
        result = explain(tmp_path, log, "--state-dir", daemon.state)
        assert cause(result)[1:] == ("link", {("node005 mlx5_0", 1), ("leaf003", 1)})
        assert result["suspects"][0]["reasons"][0].count(time.strftime("%Y-")) == 2  # the two ends of the gap


@pytest.mark.parametrize("line, kind", [
    ("srun: error: node009: task 8: Out Of Memory", "process"),
    ("srun: error: node009: task 8: Segmentation fault", "process"),
    ("srun: error: Node failure on node009", "host"),
    ("torch.cuda.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB", "process"),
])
@pytest.mark.parametrize("fabric", [["--fabric", EXAMPLE], []])
def test_a_peer_that_died_is_not_the_fabric(tmp_path, line, kind, fabric):
    log = introduction("node001", "node013", "node009") + line + "\n" + completion("node001", "node009") + completion("node013", "node009")
    assert cause(explain(tmp_path, log, *fabric)) == ("not-fabric", kind, ["node009"])


def test_old_errors_name_no_cable(tmp_path):
    """leaf003 has an uplink with thousands of errors."""
    hosts = [f"node{number:03}" for number in range(9, 17)]
    log = introduction(*hosts) + "".join(completion(one, other) for one in hosts[:4] for other in hosts[4:])
    result = explain(tmp_path, log, "--fabric", EXAMPLE)
    assert result["verdict"]["cause"] == "undecided" and result["job"]["failed_pairs"] == 16
    assert any(("spine002", 6) in {(port["node"], port["port"]) for port in suspect["ports"]} for suspect in result["suspects"])


def test_without_a_fabric_a_silent_peer_decides_nothing(tmp_path):
    result = explain(tmp_path, introduction(*HOSTS) + completion("node001", "node005") + completion("node002", "node005"))
    assert result["verdict"]["cause"] == "undecided" and "history" in unchecked(result)


def test_a_hang_that_the_launcher_ended_is_not_cleared(tmp_path):
    log = (f"{stamp(WHEN)}[rank0]:[E ProcessGroupNCCL.cpp:563] [Rank 0] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=1)\n"
           "slurmstepd: error: *** STEP 7.0 ON node001 CANCELLED AT 2026-07-04T02:14:09 ***\n")
    assert explain(tmp_path, log)["verdict"]["cause"] == "undecided"


def test_a_job_that_completed_gets_its_bandwidth(tmp_path):
    record = "JobID|State|Start|End|NodeList\n7|COMPLETED|2026-07-04T02:00:00|2026-07-04T02:15:00|node[009-016]\n"
    (tmp_path / "sacct").write_text(record)
    result = explain(tmp_path, "all done\n", tmp_path / "sacct", "--fabric", EXAMPLE)
    paths = json.loads(fabscope("paths", "--json", "node[009-016]", EXAMPLE).stdout)
    assert result["verdict"]["cause"] == "no-failure" and "logs" in unchecked(result)
    assert result["traffic"]["ring"]["bandwidth"] == paths["ring"]["bandwidth"]


def test_further_files_of_the_fabric_are_not_logs(tmp_path):
    log = introduction("node003", "node005") + completion("node005", "node003")
    together = explain(tmp_path, log, "--fabric", EXAMPLE / "ibnetdiscover.txt", EXAMPLE / "dump_fts.txt")
    assert "route-broken" in {finding["kind"] for finding in together["findings"]} and "logs" not in unchecked(together)


def test_a_log_with_nothing_known(tmp_path):
    (tmp_path / "job.log").write_text("step 1: loss 2.5\n")
    done = fabscope("explain", tmp_path / "job.log", "--fabric", EXAMPLE, status=3)
    assert not done.stdout and "job.log" in done.stderr


def test_an_output_file_that_is_a_pipe_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "job").write_text(f"JobId=7 JobName=x\n   JobState=FAILED\n   NodeList=node001\n   StdOut={tmp_path}/pipe\n")
    assert "regular file" in fabscope("explain", tmp_path / "job", status=3).stderr


def test_a_logs_text_stays_text(tmp_path):
    (tmp_path / "a\x1b[2J").write_bytes(b'RuntimeError: CUDA error: \x1b]0;title\x07 "\xff\xe2\x80\xae\x9b2J</script>\n')
    text = fabscope("explain", "-v", tmp_path / "a\x1b[2J", text=False, status=0).stdout.decode()
    assert "CUDA error" in text and all(character.isprintable() or character == "\n" for character in text)
    assert "CUDA error" in json.loads(fabscope("explain", "--json", tmp_path / "a\x1b[2J").stdout)["failures"][0]["text"]
