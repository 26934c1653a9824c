"""Logs that other programs really wrote. tests/unit/test_log.c has each format's lines."""

import ctypes
import gzip
import json
import lzma
import platform
import re
import time
from datetime import datetime
from pathlib import Path

import pytest
from iblab import subnet
from support import BUILD, FABSCOPE, FIELD, LAB, PEERS, fabscope, run

ERROR = "gpu1:7:8 [0] x.cc:1 NCCL WARN NET/IB : Got completion from peer 192.0.2.2<9> with error 12, opcode 0\n"
INFO = "gpu2:7:7 [0] NCCL INFO Bootstrap : Using ib0:192.0.2.2<0>\n"
needs_guest = pytest.mark.skipif(platform.machine() != "x86_64", reason="the guest runs the host's programs")


def failures(*arguments, **options):
    done = fabscope("explain", "--json", *arguments, **options)
    assert done.returncode in (0, 1, 2), done.stderr
    return json.loads(done.stdout)["failures"]


def age(failure):
    return abs(time.time() - datetime.fromisoformat(failure["time"].replace("Z", "+00:00")).timestamp())


@pytest.mark.plain_build
@needs_guest
def test_ucx_under_open_mpi(tmp_path):
    script = '"$0" snapshot --host -o host.txt && exec "$1" "$2"'
    run(LAB / "vm", "run", "--timeout", 400, "--", "bash", "-c", script, FABSCOPE, LAB / "failing-mpi-job", PEERS.resolve(),
        cwd=tmp_path, status=0, timeout=800)
    found = failures(tmp_path / "job.log", env={"TZ": "UTC"})
    # Either rank may give up first, and the other may follow. The aborts are no crashes.
    assert {(f["program"], f["meaning"], f["status"], f["self"]["host"]) for f in found} == {
        ("ucx", "retry-exceeded", 12, "lab")}
    assert {(f["self"]["rank"], f["peer"]["address"]) for f in found} <= {(0, "192.0.2.2"), (1, "192.0.2.1")}
    assert len(found) == (tmp_path / "job.log").read_text().count("retry counter exceeded")
    named = failures("--fabric", tmp_path / "host.txt", tmp_path / "job.log", env={"TZ": "UTC"})
    assert named and {(f["peer"]["address"], f["peer"]["host"], f["peer"]["device"]) for f in named} <= {
        ("192.0.2.2", "lab", "rxe1"), ("192.0.2.1", "lab", "rxe0")}


@pytest.mark.plain_build
@needs_guest
def test_our_tracer_in_both_forms(tmp_path):
    script = '"$0" trace -o text.log -- "$1" dead-peer; "$0" trace --json -o json.log -- "$1" dead-peer'
    run(LAB / "vm", "run", "--", "bash", "-c", script, FABSCOPE, BUILD / "rdma_cases", cwd=tmp_path, status=0, timeout=800)
    for name in "text.log", "json.log":
        [found] = failures(tmp_path / name)
        assert (found["status"], found["self"]["host"], found["self"]["device"], found["peer"]["address"]) == (
            12, "lab", "rxe0", "192.0.2.2")
        assert age(found) < 3000


@pytest.mark.plain_build
def test_opensm(tmp_path):
    with subnet(tmp_path, "fattree --hosts 40") as lab:
        host, switch = lab.lid("node005"), lab.lid("leaf001")
        for change in "unlink", "relink":
            lab.lab(change, "node005", 1)
            lab.lab("sweep")
        found = failures(Path(lab.env["LAB"]) / "opensm.log")
    ports = [f for f in found if "host" in f["self"]]
    assert [(f["meaning"], f["self"]["host"], f["self"]["device"], f["self"]["lid"]) for f in ports] == [
        ("port-down", "node005", "mlx5_0", host), ("port-up", "node005", "mlx5_0", host)]
    assert {(f["self"]["lid"], int(f["self"]["port_guid"], 16)) for f in found if f not in ports} == {
        (switch, int(lab.guid("leaf001"), 16))}
    assert max(map(age, found)) < 3000


@pytest.mark.skipif(not FIELD.exists(), reason="needs the field's files")
def test_a_host_that_boots_with_empty_cages_has_no_fault():
    done = fabscope("explain", "--json", FIELD / "host/h100-dmesg-mlx5.txt", status=0)
    assert json.loads(done.stdout)["failures"] == []


def test_statuses_agree_with_rdma_core():
    """UCX prints libibverbs' words for a status, or the adapter's syndrome of the same name."""
    statuses = re.findall(r"IBV_WC_(\w+)", Path("/usr/include/infiniband/verbs.h").read_text().partition(
        "enum ibv_wc_status {")[2].partition("}")[0])
    syndromes = dict(re.findall(r"MLX5_CQE_SYNDROME_(\w+)\s*= (0x\w+)", Path("/usr/include/infiniband/mlx5dv.h").read_text()))
    words = ctypes.CDLL("libibverbs.so.1").ibv_wc_status_str
    words.restype = ctypes.c_char_p
    names = {"LOC_LEN_ERR": "LOCAL_LENGTH_ERR", "LOC_QP_OP_ERR": "LOCAL_QP_OP_ERR", "LOC_PROT_ERR": "LOCAL_PROT_ERR",
             "WR_FLUSH_ERR": "WR_FLUSH_ERR", "MW_BIND_ERR": "MW_BIND_ERR", "BAD_RESP_ERR": "BAD_RESP_ERR",
             "LOC_ACCESS_ERR": "LOCAL_ACCESS_ERR", "REM_INV_REQ_ERR": "REMOTE_INVAL_REQ_ERR",
             "REM_ACCESS_ERR": "REMOTE_ACCESS_ERR", "REM_OP_ERR": "REMOTE_OP_ERR", "REM_ABORT_ERR": "REMOTE_ABORTED_ERR",
             "RETRY_EXC_ERR": "TRANSPORT_RETRY_EXC_ERR", "RNR_RETRY_EXC_ERR": "RNR_RETRY_EXC_ERR"}
    log = "".join(f"[n1:1:0:1] send completion with error: {words(statuses.index(status)).decode()} [qpn 0x1]\n"
                  f"[n1:2:0:2] Error on mlx5_0:1/IB (synd {syndromes[syndrome]} vend 0x0)\n"
                  for status, syndrome in names.items())
    assert [f["status"] for f in failures("-", input=log)] == [statuses.index(status) for status in names for _ in "12"]


def test_a_folder_of_compressed_files_completes_itself(tmp_path):
    (tmp_path / "0.log.gz").write_bytes(gzip.compress(ERROR.encode()))
    (tmp_path / "1.log.xz").write_bytes(lzma.compress(INFO.encode("utf-16")))
    [failure] = failures(tmp_path)
    assert (failure["self"]["host"], failure["peer"]["host"]) == ("gpu1", "gpu2")


def test_standard_input():
    [failure] = failures("-", input=INFO + ERROR)
    assert (failure["line"], failure["peer"]["host"]) == (2, "gpu2")


def test_a_compressed_log_that_is_cut_short_is_refused(tmp_path):
    (tmp_path / "job.gz").write_bytes(gzip.compress((ERROR * 1000).encode())[:-20])
    assert "job.gz" in fabscope("explain", tmp_path / "job.gz", status=3).stderr
