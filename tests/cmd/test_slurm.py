"""explain --job: against a real Slurm, and against stand-ins for what the packaged Slurm cannot show."""

import json
import os
import time
from datetime import datetime

import pytest

from support import FABSCOPE, LAB, PEERS, ROOT, fabscope, run

EXAMPLE = ROOT / "examples/faulty-fabric"
FAILURE = ("node001:4242:4300 [0] transport/net_ib.cc:1296 NCCL WARN NET/IB : Got completion from peer 192.0.2.9<41234> "
           "with error 12, opcode 0, len 0, vendor err 129 (Recv)")

# The job prints what NCCL would, and fails. Slurm 22.05 leaves a padded %4j to us.
SCENARIO = r"""
explain() {
    "$FABSCOPE" explain --json --fabric "$EXAMPLE" "${@:2}" >"$1.json" 2>"$1.err"
    echo $? >"$1.status"
}
sbatch -w node001,node009 -J 'a|b' -o '%x %4j.log' --wrap 'echo "$FAILURE"; exit 1'
sbatch -w node002 -a 3-4 --wrap 'echo "$FAILURE"; exit 1'
sbatch --hold --wrap true
while [ -n "$(squeue -h -j 1,2)" ]; do sleep 0.1; done
SLURM_TIME_FORMAT=relative TZ=JST-9 explain job --job 1
explain task --job 2_3
explain array --job 2
explain held --job "$(squeue -h -o %i)"
explain unknown --job 99
scontrol show job 1 >shown
scontrol -o show job >all
sacct -c -P -j 1 -o JobID,JobName,State,Start,End,NodeList >parsable
sacct -c -j 1 -o JobID,State,Start,End,NodeList%20 >ruled
scontrol show hostnames 'node[009-010],node001' >order
# As when the controller has forgotten the job.
mkdir forgetful
printf '#!/bin/sh\nexec %s show job 99\n' "$(command -v scontrol)" >forgetful/scontrol
chmod +x forgetful/scontrol
PATH=$PWD/forgetful:$PATH explain forgotten --job 1
PATH=$PWD/forgetful:$PATH explain with-log --job 1 'a|b 0001.log'
"""


def explain(*arguments, **options):
    done = fabscope("explain", "--json", "--fabric", EXAMPLE, *arguments, **options)
    assert done.returncode < 3, done.stderr
    return json.loads(done.stdout)


def facts(result):
    return {key: result["job"][key] for key in ("id", "state", "hosts", "begin", "end")}


@pytest.mark.plain_build
def test_a_job_that_really_failed(tmp_path):
    def result(name):
        assert int((tmp_path / f"{name}.status").read_text()) < 3, (tmp_path / f"{name}.err").read_text()
        return json.loads((tmp_path / f"{name}.json").read_text())

    def refusal(name):
        assert (tmp_path / f"{name}.status").read_text() == "3\n"
        return (tmp_path / f"{name}.err").read_text()

    if not (PEERS / "usr/sbin/slurmd-wlm").exists():
        pytest.skip("slurmd is not unpacked")
    began = int(time.time())
    done = run(LAB / "with-slurm", PEERS, tmp_path, "bash", "-c", SCENARIO, timeout=120,
               env=os.environ | {"FABSCOPE": str(FABSCOPE), "EXAMPLE": str(EXAMPLE), "FAILURE": FAILURE})
    if done.returncode == 77:
        pytest.skip("needs namespaces of its own")
    assert done.returncode == 0, done.stderr

    job, [failure] = facts(result("job")), result("job")["failures"]
    assert (job["id"], job["state"], job["hosts"]) == ("1", "FAILED", "node[001,009]")
    assert began <= datetime.fromisoformat(job["begin"]).timestamp() <= datetime.fromisoformat(job["end"]).timestamp() <= time.time()
    assert (failure["file"], failure["status"], failure["self"]["host"]) == (str(tmp_path / "a|b 0001.log"), 12, "node001")
    assert (result("task")["job"]["id"], result("task")["job"]["hosts"]) == ("2_3", "node002")
    assert result("task")["failures"][0]["file"] == str(tmp_path / "slurm-2_3.out")
    assert "2_3" in refusal("array") and "not started" in refusal("held") and "job 99" in refusal("unknown")
    assert "LOG" in refusal("forgotten") and facts(result("with-log")) == job
    for saved in ("shown", "all", "parsable", "ruled"):
        assert facts(explain("--job", 1, tmp_path / saved, failure["file"])) == job, saved
    assert explain(tmp_path / "shown")["failures"] == [failure]
    assert (tmp_path / "order").read_text().split() == ["node009", "node010", "node001"]


def stand_ins(folder, **scripts):
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\nPATH={os.environ['PATH']}\n{script}\n")
        (folder / name).chmod(0o755)
    return os.environ | {"PATH": str(folder)}


@pytest.mark.parametrize("knows_files", [True, False])
def test_the_database_remembers_what_the_controller_forgot(tmp_path, knows_files):
    """The fields are those of sacct(1). Without StdOut, Slurm's default file is taken if it is there."""
    log = tmp_path / ("train-7.log" if knows_files else "slurm-7.out")
    log.write_text(FAILURE + "\n")
    env = stand_ins(tmp_path, scontrol="echo 'Invalid job id specified' >&2; exit 1", sacct=f"""
        case "{knows_files} $*" in False*StdOut*|False*FailedNode*) echo 'sacct: error: Invalid field requested' >&2; exit 1;; esac
        echo 'JobID|JobIDRaw|State|Start|End|NodeList|WorkDir|JobName{"|StdOut" * knows_files}'
        echo '7|7|FAILED|1783131000|1783133700|node[001,009]|{tmp_path}|train{"|%x-%j.log" * knows_files}'
        echo '7.0|7.0|FAILED|1783131060|1783133700|node001||python{"|" * knows_files}'""")
    for job, hosts, begin in [("7", "node[001,009]", "02:10"), ("7.0", "node001", "02:11")]:
        result = explain("--job", job, env=env)
        assert (result["job"]["hosts"], result["job"]["begin"][11:16], result["failures"][0]["file"]) == (hosts, begin, str(log))


def test_without_slurm_and_with_what_is_no_id(tmp_path):
    assert "cannot run sacct" in fabscope("explain", "--job", 7, "--fabric", EXAMPLE, env=stand_ins(tmp_path), status=3).stderr
    env = stand_ins(tmp_path, sacct=f"touch {tmp_path}/ran", scontrol=f"touch {tmp_path}/ran")
    for job in ("--all", "7,8", "7; true", ""):
        fabscope("explain", f"--job={job}", "--fabric", EXAMPLE, env=env, status=3)
    assert not (tmp_path / "ran").exists()


def test_a_log_that_begins_with_the_jobs_description_is_a_log(tmp_path):
    (tmp_path / "log").write_text(f"JobId=7 JobName=train\n   NodeList=node[001,009]\n\n{FAILURE}\n")
    assert explain(tmp_path / "log")["failures"][0]["line"] == 4


@pytest.mark.plain_build
@pytest.mark.skipif("FS_SLOW" not in os.environ, reason="waits for the deadline; set FS_SLOW")
def test_a_database_that_hangs(tmp_path):
    (tmp_path / "log").write_text(FAILURE + "\n")
    env = stand_ins(tmp_path, sacct="exec sleep 600", scontrol="echo JobId=7 JobState=FAILED NodeList=node001")
    assert explain("--job", 7, tmp_path / "log", env=env, timeout=60)["job"]["hosts"] == "node001"
