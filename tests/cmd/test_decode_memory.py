"""Wherever memory runs out, `decode` and `conns` give the right result, or exit 3 with "out of memory"."""

import json
import os

import failing_malloc
import pytest
from failing_malloc import faults_without_memory
from packets import CLIENT, Roce, header, pcap, read
from test_decode_causes import sent_by
from test_limits_trace import done, job, kernel, qp  # noqa: F401 (fixtures)

pytestmark = pytest.mark.plain_build
MODES = pytest.mark.parametrize("mode", failing_malloc.MODES)


def long_frames():
    """Longer than libpcap's first buffer."""
    net = Roce()
    net.add([net.packet(CLIENT, 4, 1, data=bytes(4096))] * 5, wait=1)
    return net.frames


CAPTURES = {
    "roce": lambda: read("nfs3-roce-loss")[:90],
    "iwarp": lambda: read("nfs3-iwarp")[:60],
    "long-call": lambda: read("nfs3-roce-long-call"),
    "one-way": lambda: sent_by(read("rc-rnr"), CLIENT),
    "long-frames": long_frames,
}


@MODES
@pytest.mark.parametrize("name, options", [
    *((name, ["--summary"]) for name in CAPTURES), ("long-call", ["--summary", "--json"]), ("roce", ["-x"]),
    ("iwarp", ["--json"]), ("long-call", ["--rpc", "-v"]), ("iwarp", ["--rpc", "--json"]),
], ids=lambda value: "".join(value))
def test_a_capture(tmp_path, name, options, mode):
    (tmp_path / "capture").write_bytes(pcap(CAPTURES[name]()))
    assert not faults_without_memory(tmp_path, "decode", *options, tmp_path / "capture", mode=mode)


@MODES
@pytest.mark.parametrize("in_file", [False, True])
def test_a_pasted_header(tmp_path, in_file, mode):
    (tmp_path / "hex").write_text(header(7).hex())
    dump = tmp_path / "hex" if in_file else header(7).hex()
    assert not faults_without_memory(tmp_path, "decode", "--hex", dump, mode=mode)


@MODES
@pytest.mark.parametrize("one_process", [False, True])
def test_conns(tmp_path, job, kernel, one_process, mode):  # noqa: F811
    # The jobs of other tests have a QP 17 too, so in a list of all processes it could be joined to any of them.
    fake = kernel((qp(17, 6, job) if one_process else b"") + qp(99, 3, job) + qp(98, 3, os.getpid()) + done())

    def our_rows(result):
        rows = json.loads(result.stdout)["connections"] if result.stdout else []
        return [{**row, "ms_in_state": None} for row in rows if row["pid"] in (job, os.getpid())]

    arguments = ["--reset", job] if one_process else []
    assert not faults_without_memory(tmp_path, "conns", "--json", *arguments, mode=mode, env=fake, result=our_rows)
