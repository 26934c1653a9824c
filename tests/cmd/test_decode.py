"""`decode` on captures of the kernel's stack: against the endpoints' own account, and against tshark.

FS_CAPTURES=DIR adds the captures in DIR, such as fresh ones from tests/lab/record.
"""

import json
import os
import re
import select
import struct
import subprocess
from collections import Counter
from dataclasses import replace
from pathlib import Path
from random import Random

import packets
import pytest
from packets import CAPTURES, patch, pcap, read, rewrite, tcp_payload
from support import FABSCOPE, SHARED, fabscope, needs_shared, run

ALL = sorted(CAPTURES.glob("*.pcap.xz"))
if "FS_CAPTURES" in os.environ:
    ALL += sorted(Path(os.environ["FS_CAPTURES"]).glob("[!b]*.pcap"))
NFS = [path for path in ALL if path.name.startswith("nfs")]
PUBLIC = sorted(SHARED.glob("rdma/captures/public/*.pcap"))
FAULTS = {"cm-reject": "connect-rejected", "cm-timeout": "connect-timeout", "nfs3-roce-long-call": "rpc-error",
          "nfs3-roce-loss": "packet-loss", "rc-errors": "access-error", "rc-loss": "packet-loss", "rc-rnr": "rnr-stall",
          "rping-iwarp": "connect-rejected", "iwarp-c00-m00-reject": "connect-rejected"}


def name_of(path):
    return path.name.split(".")[0]


def decode(capture, *options, status=None):
    """The JSON Lines for a file, or for a capture's bytes."""
    piped = isinstance(capture, bytes)
    done = fabscope("decode", "--json", *options, "-" if piped else capture, text=False, status=status,
                    input=capture if piped else b"")
    return [json.loads(line) for line in done.stdout.splitlines()]


def summary(capture, *options, status=None):
    return decode(capture, "--summary", *options, status=status)[0]


def faults(capture, *options):
    return [finding["kind"] for finding in summary(capture, *options)["findings"] if finding["severity"] != "info"]


def content(capture):
    """Every RPC with all its bytes, but without what depends on frame numbers, times and addresses."""
    def message(m):
        return m and (m["header"], m["xdr"], m["payloads"], m["chunks_placed"])
    return [(rpc["xid"], rpc["operation"], rpc["status"], message(rpc["call"]), message(rpc["reply"]))
            for rpc in decode(capture, "--rpc", "--page-bytes", "all", status=0)]


def segments(header):
    chunks = [("read", header["read_list"]), ("reply", header["reply_chunk"] or [])]
    chunks += [("write", chunk) for chunk in header["write_list"]]
    return tuple((kind, s.get("position"), s["length"], s["offset"], s["handle"])
                 for kind, chunk in chunks for s in chunk)


def marshalled(truth):
    """The calls that the client's tracepoints show."""
    calls, chunks = [], []
    for line in truth.splitlines():
        if m := re.match(r"xprtrdma_chunk_(\w+): \S+ (?:pos=(\d+) )?(\d+)@(\w+):(\w+)", line):
            chunks.append((m[1], m[2] and int(m[2]), int(m[3]), m[4], m[5]))
        elif m := re.match(r"xprtrdma_marshal: \S+ xid=(\w+) hdr=(\d+) xdr=(\S+)", line):
            calls.append((m[1], int(m[2]), m[3], tuple(chunks)))
            chunks = []
    return calls


@pytest.mark.parametrize("path", NFS, ids=name_of)
def test_rpcs_equal_the_endpoints_account(path):
    truth = path.with_name(name_of(path) + ".truth").read_text()
    rpcs = decode(path, "--rpc", status=0)
    forward = [rpc for rpc in rpcs if rpc["program"] != "NFS4-CB"]
    calls = [(rpc["xid"], rpc["call"]["header"]["size"],
              "/".join(str(rpc["call"]["xdr"][part]["length"]) for part in ("head", "pages", "tail")),
              segments(rpc["call"]["header"])) for rpc in forward]
    if "long-call" in path.name:  # a call is also marshalled for a connection that has just closed
        assert not Counter(calls) - Counter(marshalled(truth))
    else:
        assert sorted(calls) == sorted(marshalled(truth))
    assert (sorted((rpc["xid"], str(rpc["reply"]["header"]["credits"])) for rpc in forward)
            == sorted(re.findall(r"xprtrdma_reply: \S+ xid=(\w+) credits=(\d+)", truth)))
    assert [rpc["xid"] for rpc in rpcs if rpc not in forward] == re.findall(r"cb_reply: \S+ xid=(\w+)", truth)
    hashes = {(rpc["operation"], p["sha256"]) for rpc in rpcs for side in ("call", "reply")
              for p in rpc[side]["payloads"]}
    for digest, file in re.findall(r"^(\w{64})  (\w+)", truth, re.M):
        assert ("READ" if file == "big" else "WRITE", digest) in hashes
    assert not any(rpc["missing"] for rpc in rpcs)
    counts = summary(path)["rpc"]
    assert counts["calls"] == counts["replies"] == len(rpcs)


@pytest.mark.parametrize("path", ALL + PUBLIC, ids=name_of)
def test_the_fault_comes_first_and_sound_captures_have_none(path):
    result = summary(path, "--icrc")
    serious = [finding["kind"] for finding in result["findings"] if finding["severity"] != "info"]
    assert serious[:1] == ([FAULTS[name_of(path)]] if name_of(path) in FAULTS else [])
    assert "bad-icrc" not in serious and result["duplicates"] == 0
    assert result["icrc_checked"] == (0 if "iwarp" in path.name else result["packets"])
    text = fabscope("decode", "--summary", path, status=["ok", "warning", "critical"].index(result["status"])).stdout
    assert all(finding["summary"] in text for finding in result["findings"])
    assert len(fabscope("decode", path, status=0).stdout.splitlines()) == result["packets"]


def test_findings_agree_with_the_drivers_counters():
    assert "3 sequence NAKs" in summary(CAPTURES / "rc-loss.pcap.xz")["findings"][0]["summary"]
    rnr = summary(CAPTURES / "rc-rnr.pcap.xz")
    assert [c["naks"] for c in rnr["connections"]] == [3, 3] and len(rnr["findings"]) == 1
    rejects = summary(CAPTURES / "cm-reject.pcap.xz")
    assert [c["state"] for c in rejects["connections"]] == ["rejected"] * 2
    assert "nothing listens" in rejects["findings"][0]["summary"] and "consumer" in rejects["findings"][1]["summary"]
    long_call = summary(CAPTURES / "nfs3-roce-long-call.pcap.xz")
    assert "GARBAGE_ARGS" in long_call["findings"][0]["summary"] and long_call["rpc"]["sent_again"] == 2


def rpc_segments(key):
    def values(packet):
        headers = [message["header"] for message in packet.get("rpc", [])]
        return [s[key] for h in headers for chunk in [h["read_list"], *h["write_list"], h["reply_chunk"] or []]
                for s in chunk if key in s]
    return values


TSHARK = {
    "infiniband.lrh.slid": "lrh.slid", "infiniband.lrh.dlid": "lrh.dlid", "infiniband.bth.opcode": "bth.opcode",
    "infiniband.bth.destqp": "bth.qp", "infiniband.bth.psn": "bth.psn", "infiniband.bth.padcnt": "bth.pad",
    "infiniband.reth.dmalen": "reth.length", "infiniband.reth.r_key": "reth.rkey", "infiniband.reth.va": "reth.address",
    "infiniband.aeth.syndrome": "aeth.syndrome", "infiniband.aeth.msn": "aeth.msn",
    "infiniband.atomiceth.swapdt": "atomic.swap_or_add", "infiniband.atomiceth.cmpdt": "atomic.compare",
    "infiniband.deth.srcqp": "deth.source_qp", "infiniband.mad.attributeid": "mad.AttributeID",
    "infiniband.cm.req.localqpn": "cm.local_qp", "infiniband.cm.req.startpsn": "cm.starting_psn",
    "infiniband.cm.req.retrcount": "cm.retry_count", "infiniband.cm.req.prim_localacktout": "cm.primary_ack_timeout",
    "infiniband.cm.req.responderres": "cm.responder_resources", "infiniband.cm.req.serviceid.dport": "cm.port",
    "infiniband.cm.rep.localqpn": "cm.local_qp", "infiniband.cm.rep.startpsn": "cm.starting_psn",
    "infiniband.cm.rep.localcaguid": "cm.ca_guid", "infiniband.cm.rej.reason": "cm.reason",
    "infiniband.sminfo.guid": "attribute.GUID", "infiniband.pathrecord.dlid": "attribute.DLID",
    "iwarp_mpa.rev": "iwarp.revision", "iwarp_mpa.marker_flag": "iwarp.markers", "iwarp_mpa.crc_flag": "iwarp.crc",
    "iwarp_ddp.stag": "iwarp.stag", "iwarp_ddp.msn": "iwarp.msn", "iwarp_rdma.opcode": "iwarp.opcode",
    "rpcordma.xid": "rpc.header.xid", "rpcordma.flow_control": "rpc.header.credits",
    "rpcordma.position": rpc_segments("position"), "rpcordma.rdma_handle": rpc_segments("handle"),
    "rpcordma.rdma_length": rpc_segments("length"), "rpcordma.rdma_offset": rpc_segments("offset"),
}


def values_at(value, path):
    if isinstance(value, list):
        return [found for item in value for found in values_at(item, path)]
    if not path:
        return [value]
    return values_at(value[path[0]], path[1:]) if path[0] in value else []


@pytest.mark.plain_build
@pytest.mark.parametrize("path", ALL + [p for p in PUBLIC if re.search("erf|long-run[.]|crc-mrkr", p.name)],
                         ids=name_of)
def test_fields_agree_with_tshark(path):
    """As sequences: we show a TCP frame where it starts, and tshark where it ends."""
    fields = [word for field in TSHARK for word in ("-e", field)]
    capture = pcap(read(name_of(path))) if path.suffix == ".xz" else path.read_bytes()
    rows = run("tshark", "-n", "-o", "tcp.reassemble_out_of_order:TRUE", "-r", "-", "-T", "fields", *fields,
               input=capture, text=False, status=0).stdout.decode().splitlines()
    ours = decode(path, status=0)
    assert len(rows) == len(ours)
    for column, (field, source) in enumerate(TSHARK.items()):
        theirs, mine = [], []
        for row, packet in zip(rows, ours):
            cell = row.split("\t")[column]
            if field.startswith("rpcordma") and "retransmitted" in packet["marks"]:
                continue
            if field.startswith("infiniband.cm") and not cell or "reth" in field and "atomic" in packet:
                continue
            theirs += [int(word, 0) for word in cell.split(",") if word]
            found = source(packet) if callable(source) else values_at(packet, source.split("."))
            mine += [int(value, 0) if isinstance(value, str) else int(value) for value in found]
        assert mine == theirs, field


@pytest.mark.plain_build
@pytest.mark.parametrize("name", ["nfs3-roce", "nfs41-roce", "nfs42-roce-ipv6"])
def test_operations_status_and_latency_agree_with_tshark(name, tmp_path):
    (tmp_path / "capture").write_bytes(pcap(read(name)))
    rows = run("tshark", "-2", "-n", "-r", tmp_path / "capture", "-Y", "rpc.msgtyp == 1", "-T", "fields",
               "-e", "rpc.xid", "-e", "rpc.time", "-e", "_ws.col.Info", status=0).stdout.splitlines()
    rpcs = {rpc["xid"]: rpc for rpc in decode(tmp_path / "capture", "--rpc")}
    assert len(rows) == len(rpcs)
    for xid, latency, info in (row.split("\t") for row in rows):
        rpc = rpcs[xid]
        if not rpc["call"]["header"]["read_list"]:  # there tshark starts its clock at the chunk's last packet
            assert rpc["latency"] == pytest.approx(float(latency))
        assert rpc["operation"] in info or "operations" in rpc
        assert re.findall(r"NFS\dERR_\w+", info) == ([] if rpc["status"] == "OK" else [rpc["status"]])
        assert rpc.get("operations_complete", True)


def wrap_psns(frames):
    """Moves each side's PSNs so that they wrap inside its first large chunk. The CM messages go."""
    frames = [frame for frame in frames if frame.data[42] != 0x64]
    first = {}

    def move(data):
        requester = data[33] if 0x0D <= data[42] <= 0x12 else data[29]
        psn = int.from_bytes(data[51:54], "big")
        return patch(data, 51, ((psn - first.setdefault(requester, psn) - 20) % 2**24).to_bytes(3, "big"))
    return rewrite(frames, move)


def swap_segments(frames):
    """Swaps neighbouring data segments of one direction, and drops the bare ACKs."""
    frames = frames[:7] + [frame for frame in frames[7:] if tcp_payload(frame.data) or frame.data[47] & 7]
    for i in range(7, len(frames) - 1, 2):
        a, b = frames[i], frames[i + 1]
        if a.data[29] == b.data[29] and tcp_payload(a.data) and tcp_payload(b.data):
            frames[i], frames[i + 1] = replace(a, data=b.data), replace(b, data=a.data)
    return frames


def split_segments(frames):
    random, result = Random(1), []
    for frame in frames:
        data, at = tcp_payload(frame.data), 0
        head = frame.data[:len(frame.data) - len(data)]
        while True:
            part = data[at:at + random.choice([1, 3, 17, 500])]
            sequence = (int.from_bytes(head[38:42], "big") + at) % 2**32
            fixed = patch(patch(head, 16, struct.pack(">H", len(head) - 14 + len(part))), 38, packets.words(sequence))
            result.append(replace(frame, data=fixed + part))
            at += len(part)
            if at == len(data):
                break
    return result


def twice(frames):
    return [frame for frame in frames for _ in range(2)]


@pytest.mark.parametrize("name, change", [
    ("nfs3-roce", lambda f: pcap(f[3:])),
    ("nfs41-roce", lambda f: pcap(f[3:])),
    ("nfs3-iwarp", lambda f: pcap(f[7:])),
    ("nfs41-iwarp", lambda f: pcap(f[7:])),
    ("nfs3-roce", lambda f: pcap(twice(f))),
    ("nfs42-roce-ipv6", lambda f: pcap(twice(f))),
    ("nfs3-iwarp", lambda f: pcap(twice(f))),
    ("nfs3-roce", lambda f: pcap(wrap_psns(f))),
    ("nfs3-roce", lambda f: pcap([x for x in f[3:] if x.data[42] != 0x11])),
    ("nfs3-iwarp", lambda f: pcap(swap_segments(f))),
    ("nfs41-iwarp", lambda f: pcap(split_segments(f))),
    ("nfs3-roce", lambda f: pcap(rewrite(f, lambda d: d[:12] + b"\x88\xa8\0\7\x81\0\x60\5" + d[12:] + b"FCS."))),
    ("nfs3-roce", lambda f: pcap(rewrite(f, lambda d: bytes(14) + d[12:]), link=113)),
    ("nfs3-iwarp", lambda f: pcap(rewrite(f, lambda d: d[12:14] + bytes(18) + d[14:]), link=276)),
    ("nfs42-roce-ipv6", lambda f: pcap(rewrite(f, lambda d: d[14:]), link=101)),
    ("nfs3-roce", lambda f: pcap(rewrite(f, packets.as_roce_v1))),
    ("nfs3-roce", lambda f: pcap(rewrite(f, packets.as_erf), link=197)),
])
def test_the_same_traffic_in_another_form_gives_the_same_rpcs(name, change):
    changed = change(read(name))
    assert content(changed) == content(pcap(read(name)))
    assert faults(changed) == []


@pytest.mark.parametrize("change", [wrap_psns, twice, lambda frames: frames[3:]])
def test_loss_is_still_followed_and_found(change):
    changed = pcap(change(read("nfs3-roce-loss")))
    assert content(changed) == content(pcap(read("nfs3-roce-loss")))
    assert summary(changed)["findings"][0]["summary"] == summary(pcap(read("nfs3-roce-loss")))["findings"][0]["summary"]


def assert_nothing_invented(damaged, whole):
    whole = {rpc[0]: rpc for rpc in whole}
    for xid, operation, status, *messages in damaged:
        assert operation in (None, "COMPOUND", whole[xid][1])
        assert status in (None, "accepted", "no reply", whole[xid][2])
        for message, original in zip(messages, whole[xid][3:]):
            if not message or "fault" in message[0]:
                continue
            assert message[0] == original[0]
            assert {p["sha256"] for p in message[2]} <= {None} | {p["sha256"] for p in original[2]}
            seen, true = ("".join(m[1][part]["hex"] for part in ("head", "pages", "tail")) for m in (message, original))
            assert len(seen) == len(true)
            assert not message[3] or all(a in ("?", b) for a, b in zip(seen, true))


@pytest.mark.parametrize("name", ["nfs3-roce", "nfs41-roce", "nfs3-iwarp"])
@pytest.mark.parametrize("snap", [96, 128, 200, 512])
def test_a_short_snap_length_shows_bytes_as_missing(name, snap):
    capture, whole = pcap(read(name), snap=snap), content(pcap(read(name)))
    assert_nothing_invented(content(capture), whole)
    assert faults(capture) == []
    if (name, snap) != ("nfs3-iwarp", 96):  # which leaves 10 bytes of each header
        counts = summary(capture)["rpc"]
        assert counts["calls"] == counts["replies"] == len(whole) and counts["missing_bytes"] > 0


@pytest.mark.parametrize("name", ["nfs3-roce", "nfs41-roce", "nfs3-iwarp"])
def test_a_capture_begun_anywhere_is_sound(name):
    frames = read(name)
    whole = content(pcap(frames))
    for start in range(9, len(frames) - 30, 17):
        later = content(pcap(frames[start:]))
        assert_nothing_invented(later, whole)
        complete = [rpc for rpc in later if rpc[3]]
        assert complete == whole[len(whole) - len(complete):] and len(later) - len(complete) <= 1
        assert faults(pcap(frames[start:])) == []


@pytest.mark.parametrize("name", ["nfs3-roce", "nfs3-iwarp"])
def test_packets_that_only_the_capture_dropped_are_not_loss(name):
    frames = read(name)
    whole = content(pcap(frames))
    bulk = [i for i, frame in enumerate(frames) if len(frame.data) > 1000]
    for dropped in bulk[::9]:
        capture = pcap(frames[:dropped] + frames[dropped + 1:])
        damaged = content(capture)
        assert_nothing_invented(damaged, whole)
        assert len(damaged) == len(whole) and sum(a != b for a, b in zip(damaged, whole)) == 1
        assert faults(capture) == []


def test_a_tcp_segment_sent_again_is_loss():
    frames = read("nfs3-iwarp")
    again = replace(frames[9], data=patch(frames[9].data, 18, b"\x12\x34"))
    capture = pcap(frames[:10] + [again] + frames[10:])
    assert faults(capture) == ["packet-loss"] and content(capture) == content(pcap(frames))


def test_pcapng_and_compression(tmp_path):
    plain = tmp_path / "plain"
    plain.write_bytes(pcap(read("nfs3-roce")))
    run("editcap", "-F", "pcapng", plain, tmp_path / "ng", status=0)
    run("zstd", "-q", tmp_path / "ng", status=0)
    assert decode(tmp_path / "ng.zst") == decode(plain)


def test_stdin_is_decoded_as_it_arrives():
    with subprocess.Popen([FABSCOPE, "decode", "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(pcap(read("cm-connect")[:1]))
        process.stdin.flush()
        assert select.select([process.stdout], [], [], 60)[0]
        assert b"CM REQ port 7174" in process.stdout.readline()


@pytest.mark.parametrize("packed", [False, True])
def test_a_file_cut_short_is_decoded_up_to_the_cut(packed, tmp_path):
    whole = pcap(read("nfs3-roce"))
    if packed:
        whole = run("gzip", input=whole, text=False).stdout
    (tmp_path / "cut").write_bytes(whole[:-200])
    done = fabscope("decode", tmp_path / "cut", status=1)
    assert "cut short" in done.stderr and done.stdout
    assert fabscope("decode", CAPTURES / "nfs3-roce.pcap.xz").stdout.startswith(done.stdout)
    result = summary(tmp_path / "cut")
    assert not result["complete"] and any("cut short" in finding["summary"] for finding in result["findings"])


def test_malformed_packets_are_marked_and_skipped():
    frames = read("nfs3-roce")
    good = frames[3].data
    bad = [good[:50], patch(good, 42, b"\x1f"), patch(good, 16, b"\xff\xff"), patch(good, 38, b"\0\1"), b"\1"]
    capture = pcap(frames[:3] + [replace(frames[3], data=data) for data in bad] + frames[3:])
    assert [packet["frame"] for packet in decode(capture) if "malformed" in packet] == [4, 5, 6, 7, 8]
    assert content(capture) == content(pcap(frames)) and set(faults(capture)) == {"malformed"}


@pytest.mark.parametrize("change, link", [(bytes, 1), (packets.as_roce_v1, 1), (packets.as_erf, 197)])
def test_icrc_finds_one_flipped_bit(change, link):
    frames = rewrite(read("rc-opcodes"), change)
    frames[10].data = patch(frames[10].data, len(frames[10].data) - 7, bytes([frames[10].data[-7] ^ 1]))
    assert [p["frame"] for p in decode(pcap(frames, link), "--icrc") if "ICRC ok" not in p["marks"]] == [11]
    assert faults(pcap(frames, link), "--icrc") == ["bad-icrc"] and faults(pcap(frames, link)) == []


def test_filters():
    path = CAPTURES / "nfs3-roce-long-call.pcap.xz"

    def frames(*options):
        return [packet["frame"] for packet in decode(path, *options, status=0)]
    assert frames("--qp", "0x12") == list(range(60, 76)) + [77]
    assert frames("--xid", "54d5db03", "--qp", "17") == [46] + list(range(48, 57))
    assert len(frames("--host", "192.0.2.1", "--host", "192.0.2.2")) == 93 and frames("--host", "192.0.2.9") == []
    assert frames("--from", "1.5", "--to", "1.53") == [56, 57, 58, 59]
    start = read("nfs3-roce-long-call")[0].microseconds // 10**6 + 1
    date = run("date", "-d", f"@{start}", "+%F %T").stdout.strip()
    assert frames("--from", date) == frames("--from", str(start)) == [
        packet["frame"] for packet in decode(path) if packet["timestamp"] >= start]
    assert len(decode(path, "--rpc", "--xid", "0x54d5db03")) == 3
    assert summary(path, "--qp", "0x13")["rpc"]["calls"] == 1 and faults(path, "--to", "1") == []


def test_text_shows_chunks_and_the_first_page_bytes():
    options = ["decode", "--rpc", "--xid", "68f29414", CAPTURES / "nfs3-roce.pcap.xz"]
    assert fabscope(*options).stdout == ("    62   0.632501 192.0.2.1 > 192.0.2.2 xid 0x68f29414 NFS3 WRITE: "
                                         "OK in 0.015364 s, read chunk 30003\n")
    text = fabscope(*options, "-x").stdout
    assert "position 108  handle 0x000009de  length 30003  offset 0x68f2941406d33000" in text
    assert f"({30003 - 256} bytes not shown)" in text
    assert "not shown" not in fabscope(*options, "--page-bytes", "all").stdout


@needs_shared
def test_management_packets_use_the_attribute_tables():
    text = fabscope("decode", "-v", SHARED / "rdma/captures/public/infiniband-erf.pcap", status=0).stdout
    assert "SubnDirected GetResp SMInfo" in text and "name PathRecord" in text


@pytest.mark.parametrize("arguments, data, words", [
    (["-"], b"", "is empty"), (["-"], b"hello, this is no capture at all\n", "not a pcap or pcapng"),
    (["-"], pcap([], link=105), "802.11"), (["/no/such/file"], b"", "No such file"), ([], b"", "one capture file"),
    (["--xid", "xyz", "-"], b"", "--xid"), (["--host", "a.b", "-"], b"", "--host"),
    (["--to", "noon", "-"], b"", "--to"),
])
def test_bad_input_gets_one_clear_error(arguments, data, words):
    done = fabscope("decode", *arguments, input=data, text=False, status=3)
    assert words in done.stderr.decode() and not done.stdout and done.stderr.count(b"\n") == 1


def test_a_capture_without_rdma_is_not_healthy():
    assert summary(pcap([packets.Frame(0, bytes(60))]), status=1)["rdma_packets"] == 0
