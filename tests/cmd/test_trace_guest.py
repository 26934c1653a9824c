"""`trace` and `conns` on Soft-RoCE. One boot runs every case: see tests/trace/guest.sh."""

import fcntl
import json
import os
import platform
import re
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from support import BUILD, LAB, ROOT, run

pytestmark = [pytest.mark.plain_build,
              pytest.mark.skipif(platform.machine() != "x86_64", reason="the guest runs the host's programs")]


class Results:
    def __init__(self, folder):
        self.folder = folder

    def text(self, name, status=0):
        text = (self.folder / f"{name}.out").read_text()
        assert int((self.folder / f"{name}.status").read_text()) == status, text
        return text

    def json(self, name):
        return json.loads(self.text(name))

    def notes(self, name, event, status=0):
        self.text(name, status)
        notes = [json.loads(line) for line in (self.folder / f"{name}.json").read_text().splitlines()]
        assert notes, f"the tracer wrote nothing for {name}"
        return [note for note in notes if note["event"] == event]

    def only(self, name, event, status=0):
        [note] = self.notes(name, event, status)
        return note


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "trace-guest"
    folder.mkdir(exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "started").exists():
            (folder / "started").touch()
            run(LAB / "vm", "run", "--timeout", 400, "--", ROOT / "tests/trace/guest.sh", BUILD,
                cwd=folder, status=0, timeout=800)
            (folder / "finished").touch()
    assert (folder / "finished").exists(), "the guest failed in another worker"
    return Results(folder)


def test_a_case_that_left_no_status_or_no_trace_fails(tmp_path):
    (tmp_path / "case.out").touch()
    (tmp_path / "case.json").touch()
    with pytest.raises(FileNotFoundError, match="case.status"):
        Results(tmp_path).text("case")
    (tmp_path / "case.status").write_text("0\n")
    with pytest.raises(AssertionError, match="wrote nothing"):
        Results(tmp_path).notes("case", "call-failed")


PINGPONG = dict(sends=10, send_bytes=5120, receives=20, send_completions=10, receive_completions=10,
                receive_bytes=5120, qps_created=1, mrs_registered=1)
UCMATOSE = dict(sends=10, send_bytes=640, receives=10, receive_completions=10, qps_created=2, cm_connections=2)
# What each did, by its options in guest.sh. A ping is two sends each way, and the server's read and write.
EXPECTED = {
    "rping-client": dict(sends=6, send_completions=6, receive_completions=6, cm_connections=1),
    "rping-server": dict(sends=12, send_completions=6, write_completions=3, read_completions=3),
    **{f"{kind}-{side}": PINGPONG for kind in ("rc", "uc", "srq", "rc-new") for side in ("client", "server")},
    "ud-client": {**PINGPONG, "receive_bytes": 10 * (512 + 40)},
    "ucmatose-client": UCMATOSE,
    "ucmatose-server": UCMATOSE,
    "send-bw-client": dict(sends=50, send_bytes=50 * 256, send_completions=5),
    "send-bw-server": dict(receive_completions=50, receive_bytes=50 * 256),
    "udaddy-client": dict(sends=5, receive_completions=5, cm_connections=1),
    "synchronous-client": dict(sends=1, receive_completions=1, cm_connections=1),
    "synchronous-server": dict(sends=1, receive_completions=1, cm_connections=1),
    "dlopen": dict(sends=5, write_completions=5, mrs_registered=2),
    "threads": dict(sends=60, send_bytes=6000, write_completions=60),
}


@pytest.mark.parametrize("name", EXPECTED)
def test_counts_match_what_the_program_did(guest, name):
    counters = guest.only(name, "counters")
    wanted = {"failed_completions": 0, "failed_calls": 0, **EXPECTED[name]}
    assert {key: counters["process"][key] for key in wanted} == wanted
    for part in "queues", "devices":
        assert sum(row["sends"] for row in counters[part]) == counters["process"]["sends"]


@pytest.mark.parametrize("provider, connections", [("cma", 1), ("scm", 0)])
def test_dapl(guest, provider, connections):
    client, server = f"dtest-{provider}-client", f"dtest-{provider}-server"
    assert "PASSED" in guest.text(client)
    posts, counted = guest.notes(client, "post-send"), guest.only(client, "counters")["process"]
    sends = [post for post in posts if post["opcode"] == "SEND"]
    peer = guest.only(server, "counters")["process"]
    assert sum(post["opcode"] == "RDMA_WRITE" for post in posts) == 10  # -B 10
    assert (counted["sends"], counted["cm_connections"]) == (len(posts), connections)
    assert peer["receive_completions"] == len(sends) > 0
    assert peer["receive_bytes"] == sum(sge["length"] for send in sends for sge in send["sges"])


def test_sound_programs_raise_no_alarm(guest):
    for name in EXPECTED.keys() - {"rping-client", "rping-server"}:  # those two dump everything
        for event in "completion-failed", "call-failed", "cm-event", "nothing-traced":
            assert not guest.notes(name, event)


def test_dumps_follow_a_connection(guest):
    def dumps(event):
        return guest.notes("rping-client", event)

    assert guest.text("rping-client").count("ping data: rdma-ping-") == 3
    assert [event["kind"] for event in dumps("cm-event")] == [
        "ADDR_RESOLVED", "ROUTE_RESOLVED", "ESTABLISHED", "DISCONNECTED"]
    assert [change["attributes"]["qp_state"] for change in dumps("qp-modified")][-3:] == ["RTR", "RTS", "ERR"]
    regions = {region["lkey"]: region for region in dumps("mr-registered")}
    assert len(dumps("post-send")) == 6 and len(dumps("post-recv")) >= 6
    for post in dumps("post-send") + dumps("post-recv"):
        assert regions[post["sges"][0]["lkey"]]["addr"] == post["sges"][0]["addr"]
    remote = [post for post in guest.notes("rping-server", "post-send") if post["opcode"] != "SEND"]
    assert len(remote) == 6
    assert {post["rkey"] for post in remote} < {region["rkey"] for region in regions.values()}


def test_payload_and_rpc_over_rdma(guest):
    sent, received = guest.only("rpc-call", "post-send"), guest.only("rpc-call", "completion")
    assert sent["payload"] == received["payload"] and sent["payload"].startswith("0000abcd00000001")
    assert sent["rpcrdma"] == received["rpcrdma"] and sent["rpcrdma"]["credits"] == 32


def test_fork_and_exec_count_apart(guest):
    child, parent, image = guest.notes("family", "counters")
    assert [note["process"]["sends"] for note in (child, parent, image)] == [2, 3, 5]
    assert child["pid"] != parent["pid"] == image["pid"]
    assert [len(note["connections"]) for note in guest.notes("family", "connections")] == [2, 2, 2]


@pytest.mark.parametrize("name, verdict, cause, opcode, peer", [
    ("wrong-rkey", "refused-by-peer", "the rkey is wrong", "RDMA_WRITE", "192.0.2.2"),
    ("wrong-lkey", "local", "an lkey is wrong", "RDMA_WRITE", "192.0.2.2"),
    ("no-receive", "refused-by-peer", "no receive posted", "SEND", "192.0.2.2"),
    ("short-receive", "receive-failed", "the peer's message", "RECV", "192.0.2.1"),
    ("dead-peer", "failed-later", "process or host died", "RDMA_WRITE", "192.0.2.2"),
    ("absent-peer", "never-reached-peer", "QP is gone", "RDMA_WRITE", "192.0.2.2"),
])
def test_a_failed_completion_is_explained(guest, name, verdict, cause, opcode, peer):
    failure = guest.only(name, "completion-failed")
    assert (failure["verdict"], failure["request"]["opcode"], failure["peer"]) == (verdict, opcode, peer)
    assert any(cause in text for text in failure["causes"])
    local = {"192.0.2.1": "::ffff:192.0.2.2", "192.0.2.2": "::ffff:192.0.2.1"}[peer]
    assert (failure["local_gid"], failure["gid_index"]) == (local, 1)
    states = {conn["qp"]: conn["state"] for conn in guest.only(name, "connections")["connections"]
              if conn["device"] == failure["device"]}
    assert states == {failure["qp"]: "failed"}


def test_the_default_is_errors_and_a_summary_as_text(guest):
    text = guest.text("text")
    assert re.findall(r"(?m)^fabscope\S+ \S+ (\S+):", text) == ["completion-failed", "summary"]
    assert "rkey=0xbad00 length=100" in text and "sends=3 send_bytes=300" in text


@pytest.mark.parametrize("name, port, reason", [("reject-client", 7201, "application refused"),
                                                ("no-listener", 7202, "nothing listens")])
def test_a_rejected_connect_is_explained(guest, name, port, reason):
    event = guest.only(name, "cm-event", status=255)
    assert (event["kind"], event["peer"]) == ("REJECTED", f"192.0.2.2:{port}")
    assert reason in event["reason"] and event["causes"]


def test_each_refused_transition_names_its_fault(guest):
    """The kernel is the judge: each attribute is added to, or dropped from, each good mask."""
    header = Path("/usr/include/infiniband/verbs.h").read_text()
    masks = header[header.index("enum ibv_qp_attr_mask"):].split("}")[0]
    names = {bit: name for name, bit in re.findall(r"\bIBV_QP_(\w+)\s*=\s*1\s*<<\s*(\d+)", masks)}
    faults, refusals = guest.text("transitions").splitlines(), guest.notes("transitions", "call-failed")
    assert len(faults) == len(refusals) > 150
    for fault, refusal in zip(faults, refusals):
        kind, detail = fault.split(" ", 1)
        wanted = {"missing": f"missing from the mask: {names.get(detail)},",
                  "extra": f"not allowed in the mask: {names.get(detail)},", "text": detail}[kind]
        assert len(refusal["causes"]) == 1 and wanted in refusal["causes"][0], (fault, refusal)


@pytest.mark.parametrize("name, count", [("sizes", 14), ("too-deep", 1)])
def test_a_refused_size_is_named_with_its_limit(guest, name, count):
    faults, refusals = guest.text(name).splitlines(), guest.notes(name, "call-failed")
    assert len(faults) == len(refusals) == count
    for fault, refusal in zip(faults, refusals):
        assert len(refusal["causes"]) == 1 and fault in refusal["causes"][0], (fault, refusal)


def test_a_connect_that_hangs_is_pending(guest):
    pids, conns = guest.json("pids"), guest.json("all")["connections"]
    assert re.fullmatch(r"CONN\[0\] RC pending \(waiting for the server to accept\) for [\d.]+ s: "
                        r"peer 192.0.2.2:7200, local .* rxe0 QP \d+ INIT, .* \(rping\)\n", guest.text("hung"))
    [client] = [conn for conn in conns if conn["pid"] == pids["hung"]]
    assert [(conn["state"], conn["peer"]) for conn in conns if conn["pid"] == pids["never"]] == [
        ("listening", None), ("requested", client["local"])]


def test_the_list_agrees_with_iproute2(guest):
    pids, conns = guest.json("pids"), guest.json("all")["connections"]
    assert {conn["pid"]: conn["source"] for conn in conns} == {
        pid: "kernel" if name == "untraced" else "trace" for name, pid in pids.items()}
    assert sum(bool(c["qp"]) for c in conns) == 5 and sum(bool(c["cm_id"]) for c in conns) == 3
    assert sorted((c["device"], c["qp"], c["type"], c["qp_state"], c["peer_qp"] or 0, c["pid"])
                  for c in conns if c["qp"]) == sorted(
        (q["ifname"], q["lqpn"], q["type"], q["state"], q["rqpn"], q["pid"])
        for q in guest.json("rdma-qp") if q["type"] != "GSI")
    assert sorted((c["device"], c["local"], c["peer"] or "0.0.0.0:0", c["pid"])
                  for c in conns if c["cm_id"]) == sorted(
        (i["ifname"], i["src-addr"], i["dst-addr"], i["pid"]) for i in guest.json("rdma-cm"))


def test_kernel_users_are_listed(guest):
    rows = {(conn["owner"], conn["pid"], conn["state"], conn["local"])
            for conn in guest.json("kernel-user")["connections"]}
    assert ("rpcrdma", None, "listening", "0.0.0.0:20049") in rows


def test_counters_on_demand_and_reset(guest):
    assert [guest.json(name)["counters"][0]["process"]["sends"] for name in ("reset", "after-reset")] == [4, 2]


def test_only_the_owner_and_root_read_the_state(guest):
    assert "only its owner and root" in guest.text("stranger", status=3)
    assert {conn["source"] for conn in guest.json("stranger-list")["connections"]} == {"kernel"}
    assert guest.json("owner")["counters"][0]["process"]["sends"] == 4


def test_a_killed_process_leaves_nothing_and_ends_a_watch(guest):
    assert guest.json("killed")["connections"] == []
    first, second = map(json.loads, guest.text("watch").splitlines()[:2])
    assert second["connections"][0]["ms_in_state"] >= first["connections"][0]["ms_in_state"] + 200


def test_the_schemas_describe_real_connections_and_events(guest):
    conns, trace = (Draft202012Validator(json.loads((ROOT / f"schemas/{name}.schema.json").read_text())) for name in ("conns", "trace"))
    conns.validate(guest.json("all"))
    conns.validate(guest.json("owner"))
    lines = [line for path in guest.folder.glob("*.json") for line in path.read_text().splitlines()[:50]]
    assert len(lines) > 50
    for line in lines:
        trace.validate(json.loads(line))
