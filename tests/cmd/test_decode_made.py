"""`decode` on made-up traffic that the lab's stack does not produce, and on pasted headers."""

import json
import struct
from hashlib import sha256
from random import Random

import pytest
from packets import CLIENT, SERVER, Iwarp, Roce, call, cm, header, opaque, pcap, reply, words
from support import fabscope
from test_decode import decode, faults, summary

A, B = Random(1).randbytes(5001), Random(2).randbytes(3002)
HANDLE = opaque(b"handle")


def hashes(message):
    return [payload["sha256"] for payload in message["payloads"]]


def digests(*payloads):
    return [sha256(payload).hexdigest() for payload in payloads]


def whole(message):
    return bytes.fromhex("".join(message["xdr"][part]["hex"] for part in ("head", "pages", "tail")))


def rpcs(net):
    return decode(pcap(net.frames), "--rpc", "--page-bytes", "all", status=0)


def read3(xid, *segments):
    return header(xid, writes=[segments]) + call(xid, 3, 6) + HANDLE + words(0, 0, 8192)


def read3_reply(xid, *segments):
    size = sum(segment[1] for segment in segments)
    return header(xid, writes=[segments]) + reply(xid) + words(0, 0, size, 1, size)


def write3(xid, data, *segments):
    body = call(xid, 3, 7) + HANDLE + words(0, 0, len(data), 2, len(data))
    return header(xid, reads=[(len(body), *segment) for segment in segments]) + body


def getattr3(net, xid):
    return net.send(CLIENT, header(xid) + call(xid, 3, 1) + HANDLE)


def answer(net, xid, credits=32):
    return net.send(SERVER, header(xid, credits=credits) + reply(xid) + words(0))


def test_several_write_chunks_in_one_call():
    net, read = Roce(), words(25, 0, 0, 0, 0, 0, 0, 8192)
    offered = [[(1, 4096, 0x1000), (2, 4096, 0x9000)], [], [(3, 8192, 0)]]
    net.add(net.send(CLIENT, header(7, writes=offered) + call(7, 4, 1) + words(0, 1, 5, 22) + HANDLE + read * 3
                     + words(10)))
    net.add(net.write(3, 0, B), net.write(2, 0x9000, A[4096:]), net.write(1, 0x1000, A[:4096]))

    def results(a, b):
        return (reply(7) + words(0, 0, 5, 22, 0, 25, 0, 0) + a + words(25, 0, 0) + opaque(b"inline")
                + words(25, 0, 1) + b + words(10, 0) + HANDLE)
    used = [[(1, 4096, 0x1000), (2, 905, 0x9000)], [], [(3, len(B), 0)]]
    net.add(net.send(SERVER, header(7, writes=used) + results(words(len(A)), words(len(B)))))
    [rpc] = rpcs(net)
    assert rpc["operations"] == ["PUTFH", "READ", "READ", "READ", "GETFH"]
    assert hashes(rpc["reply"]) == digests(A, b"inline", B) and whole(rpc["reply"]) == results(opaque(A), opaque(B))
    assert faults(pcap(net.frames)) == []


def test_a_long_call_with_two_more_read_chunks():
    def body(a, b):
        return call(8, 4, 1) + words(0, 2, 3, 38, *[0] * 7) + a + words(38, *[0] * 7) + b + words(10)
    net, full, reduced = Roce(), body(opaque(A), opaque(B)), body(words(len(A)), words(len(B)))
    reads = [(0, 1, len(reduced), 0), (full.index(A), 2, len(A), 0), (full.index(B), 3, len(B), 0)]
    net.add(net.send(CLIENT, header(8, kind=1, reads=reads)), net.read(2, 0, A), net.read(1, 0, reduced))
    net.add(net.read(3, 0, B), net.send(SERVER, header(8) + reply(8) + words(28, 0, 1, 38, 28)))
    [rpc] = rpcs(net)
    assert whole(rpc["call"]) == full and hashes(rpc["call"]) == digests(A, B)
    assert (rpc["program"], rpc["status"], rpc["failed_operation"]) == ("NFS4.2", "NFS4ERR_NOSPC", "WRITE")


def test_interleaved_chunks_with_the_same_xids_and_handles_on_two_connections():
    one = Roce()
    two = Roce(0x21, one.frames)
    for net, (a, b) in (one, (A, B)), (two, (B, A)):
        net.add(net.send(CLIENT, read3(1, (9, 8192, 0))), net.send(CLIENT, read3(2, (9, 8192, 8192))))
        net.add(net.send(CLIENT, write3(3, a, (5, len(a), 64))))
    streams = [net.write(9, 0, a[:2048]) + net.write(9, 8192, b[:100]) + net.read(5, 64, a[:1500])
               + net.write(9, 2048, a[2048:]) + net.read(5, 1564, a[1500:]) + net.write(9, 8292, b[100:])
               + net.send(SERVER, read3_reply(2, (9, len(b), 8192))) + answer(net, 3)
               + net.send(SERVER, read3_reply(1, (9, len(a), 0))) for net, (a, b) in ((one, (A, B)), (two, (B, A)))]
    random = Random(3)
    while any(streams):
        one.add([random.choice([stream for stream in streams if stream]).pop(0)])
    found = {(rpc["client"]["qp"], int(rpc["xid"], 0)): hashes(rpc["call"]) + hashes(rpc["reply"]) for rpc in rpcs(one)}
    assert found == {(0x20, 1): digests(A), (0x20, 2): digests(B), (0x20, 3): digests(A),
                     (0x21, 1): digests(B), (0x21, 2): digests(A), (0x21, 3): digests(B)}
    assert faults(pcap(one.frames)) == []


def test_a_send_of_several_packets_with_one_not_captured():
    net = Roce()
    parts = net.send(CLIENT, header(4) + call(4, 3, 7) + HANDLE + words(0, 0, len(B), 2) + opaque(B))
    net.add(parts[:1], parts[2:], answer(net, 4))
    assert rpcs(net)[0]["call"]["payloads"] == [{"length": len(B), "missing": 1024, "sha256": None}]


@pytest.mark.parametrize("service, status", [(1, "NFS3ERR_STALE"), (2, "NFS3ERR_STALE"), (3, None)])
def test_rpcsec_gss(service, status):
    net, wrapper = Roce(), words(8, 1) if service > 1 else b""
    net.add(net.send(CLIENT, header(4) + call(4, 3, 1, words(6) + opaque(words(1, 0, 1, service, 0))) + wrapper))
    net.add(net.send(SERVER, header(4) + reply(4) + wrapper + words(70)))
    assert [(rpc["operation"], rpc["status"]) for rpc in rpcs(net)] == [("GETATTR", status)]


def rdma_error(net):
    net.add(getattr3(net, 1), net.send(SERVER, words(1, 1, 32, 4, 2)))


def version_error(net):
    net.add(getattr3(net, 1), net.send(SERVER, words(1, 1, 32, 4, 1, 2, 3)))


def unanswered(net):
    net.add(getattr3(net, 1))
    net.add(getattr3(net, 2), answer(net, 2), wait=2)


def no_credits(net):
    net.add(getattr3(net, 1), answer(net, 1, 2), getattr3(net, 2), getattr3(net, 3), answer(net, 2), answer(net, 3))


def write_overrun(net):
    net.add(net.send(CLIENT, read3(1, (9, 4096, 0))), net.write(9, 0, A))
    net.add(net.send(SERVER, read3_reply(1, (9, 4096, 0))))


def reply_overrun(net):
    net.add(net.send(CLIENT, read3(1, (9, 100, 0))), net.send(SERVER, read3_reply(1, (9, 200, 0))))


def never_read(net):
    net.add(net.send(CLIENT, write3(1, A, (5, len(A), 0))), answer(net, 1))


def never_written(net):
    net.add(net.send(CLIENT, read3(1, (9, 8192, 0))), net.write(9, 0, A[:1000]))
    net.add(net.send(SERVER, read3_reply(1, (9, len(A), 0))))


def dead_peer(net):
    net.add(getattr3(net, 1), answer(net, 1))
    net.add(getattr3(net, 2)[:1] * 7, wait=0.5)


def bad_header(net):
    net.add(getattr3(net, 1), answer(net, 1), net.send(CLIENT, words(2, 1, 32, 0, 7, 0, 0)))


@pytest.mark.parametrize("story, kinds, words_", [
    (rdma_error, ["rpc-error"], "ERR_CHUNK"), (version_error, ["rpc-error"], "ERR_VERS"),
    (unanswered, ["rpc-unanswered"], "xid 0x00000001 NFS3 GETATTR"), (no_credits, ["credits-exhausted"], "2 granted"),
    (write_overrun, ["chunk-overrun"], "a Write put 5001"), (reply_overrun, ["chunk-overrun"], "claims 200"),
    (never_read, ["chunk-not-moved"], "no Read moved 5001"),
    (never_written, ["chunk-not-moved"], "no Write moved 4001"),
    (dead_peer, ["packet-loss", "rpc-unanswered"], "resent 6 times"), (bad_header, ["malformed"], "discriminator"),
])
def test_findings(story, kinds, words_):
    net = Roce()
    story(net)
    assert faults(pcap(net.frames)) == kinds
    assert words_ in " ".join(summary(pcap(net.frames))["findings"][0]["evidence"])


def test_a_call_in_flight_at_the_end_and_congestion_are_only_information():
    net = Roce()
    net.add([net.packet(SERVER, 0x81, 0, bytes(16)), net.packet(CLIENT, 0x24, 5, ecn=3)])
    net = Roce(0x30, net.frames)
    net.add(getattr3(net, 1))
    result = summary(pcap(net.frames), status=0)
    assert [finding["kind"] for finding in result["findings"]] == ["congestion", "incomplete-input"]
    assert "1 congestion notification, 1 packet marked" in result["findings"][0]["summary"]


@pytest.mark.parametrize("wait, duplicates, kinds", [(0.00001, 1, []), (0.07, 0, ["packet-loss"])])
def test_a_repeated_packet_is_a_copy_only_if_no_timer_could_have_run_out(wait, duplicates, kinds):
    net = Roce()
    send, ack = getattr3(net, 1)
    net.add([send, send, ack], answer(net, 1), wait=wait)
    result = summary(pcap(net.frames))
    assert (result["duplicates"], result["rpc"]["calls"], faults(pcap(net.frames))) == (duplicates, 1, kinds)


def test_a_stall_that_began_before_the_capture_can_end():
    net = Roce()
    send, ack = net.send(CLIENT, b"data")
    net.add([net.packet(SERVER, 0x11, net.psns[CLIENT] - 1, words(0x21000000)), send, ack])
    [finding] = summary(pcap(net.frames), status=1)["findings"]
    assert finding["kind"] == "rnr-stall" and "that ended" in finding["summary"]


def test_a_timeout_reject_for_a_connection_known_in_one_direction():
    net = Roce()
    net.add(net.send(CLIENT, b"data")[:1])
    net.add([cm(CLIENT, 0x15, words(7, 8, net.qps[SERVER] << 8)), cm(CLIENT, 0x12, words(7, 8, 4), psn=1)])
    assert faults(pcap(net.frames)) == ["connect-rejected", "incomplete-input"]


def test_a_snap_length_that_hides_errors_is_not_healthy():
    roce, iwarp = Roce(), Iwarp()
    roce.add(roce.write(9, 0, b"data")[:1], [roce.packet(CLIENT, 0x11, roce.psns[SERVER] - 1, words(0x62000000))])
    iwarp.untagged(CLIENT, 7, 2, 1, words(0x11000000))
    for net, enough in (roce, 70), (iwarp, 78):
        assert faults(pcap(net.frames, snap=enough)) == ["access-error"]
    for net, snap in (roce, 48), (roce, 57), (iwarp, 77):
        [finding] = summary(pcap(net.frames, snap=snap), status=1)["findings"]
        assert "cut the RDMA headers" in finding["summary"]


def test_a_time_pasted_from_tcpdump_selects_that_packet():
    net = Roce()
    net.add(*(getattr3(net, xid) for xid in range(4)), wait=0.000001)
    for number, frame in enumerate(net.frames, 1):
        time = "%d.%06d" % divmod(frame.microseconds, 10**6)
        assert [packet["frame"] for packet in decode(pcap(net.frames), "--from", time, "--to", time)] == [number]


def test_latency_percentiles():
    net = Roce()
    for xid in Random(4).sample(range(1, 201), 200):
        net.add(getattr3(net, xid), wait=0)
        net.add(answer(net, xid), wait=xid / 1000)
    [operation] = summary(pcap(net.frames))["rpc"]["operations"]
    assert operation["latency"] == pytest.approx({"min": .001, "p50": .1, "p90": .18, "p99": .198, "max": .2}, rel=0.01)


def test_every_opcode_has_its_headers():
    sizes = {3: 4, 5: 4, 6: 16, 9: 4, 10: 16, 11: 20, 12: 16, 13: 4, 15: 4, 16: 4, 17: 4, 18: 12, 19: 28, 20: 28,
             22: 4, 23: 4, 0x1C: 20, 0x1D: 16}
    opcodes = [*range(21), 22, 23, 0x1C, 0x1D, *range(0x20, 0x2C), 0x64, 0x65]
    net = Roce()
    net.add(net.packet(CLIENT, op, i, bytes(sizes.get(op & 31, 0) + 8 * (op > 0x60)), b"12345")
            for i, op in enumerate(opcodes))
    assert [(p["bth"]["opcode"], p["payload_length"]) for p in decode(pcap(net.frames))] == [(op, 5) for op in opcodes]


@pytest.mark.parametrize("markers", [False, True])
def test_iwarp_markers_sequence_wrap_and_terminate(markers):
    net = Iwarp(markers)
    net.untagged(CLIENT, 3, 0, 1, read3(1, (9, 8192, 0)))
    net.write(9, 0, A[:3000])
    net.write(9, 3000, A[3000:])
    net.untagged(SERVER, 3, 0, 1, read3_reply(1, (9, len(A), 0)))
    net.untagged(CLIENT, 3, 0, 2, header(2) + call(2, 3, 7) + HANDLE + words(0, 0, len(B), 2) + opaque(B))
    net.untagged(SERVER, 3, 0, 2, header(2) + reply(2) + words(0))
    assert [hashes(rpc["call"]) + hashes(rpc["reply"]) for rpc in rpcs(net)] == [digests(A), digests(B)]
    assert summary(pcap(net.frames))["findings"] == []
    net.untagged(CLIENT, 7, 2, 1, words(0x11000000))
    [finding] = summary(pcap(net.frames), status=2)["findings"]
    assert finding["kind"] == "access-error" and "invalid STag" in finding["summary"]


def test_past_a_limit_bytes_are_missing_and_it_says_so():
    net = Roce()
    net.add(net.send(CLIENT, read3(1, (9, 2**32 - 1, 0))), net.write(9, 2**31, A))
    net.add(net.send(SERVER, read3_reply(1, (9, 2**32 - 4, 0))))
    done = fabscope("decode", "--rpc", "-x", "-", input=pcap(net.frames), text=False, status=1)
    assert b"LIMITS" in done.stderr and b"4294967292 missing" in done.stdout


def test_a_huge_claimed_length_does_not_make_huge_output():
    net = Roce()
    net.add(net.send(CLIENT, header(1, kind=1, reads=[(0, 9, 2**32 - 4, 0)])))
    [rpc] = rpcs(net)
    assert rpc["call"]["xdr"]["head"] == {"length": 2**32 - 4, "hex": ""} and rpc["missing"] == 2**32 - 4


FIELDS = (0x68F29414, 1, 128, 0, 1, 108, 0x9DE, 30003, 0x3A2068F206D33000, 0, 0, 0)
NETWORK, HOST = struct.pack(">8IQ3I", *FIELDS), struct.pack("=8IQ3I", *FIELDS)


def dump(data, line, width=16):
    rows = ((at, data[at:at + width]) for at in range(0, len(data), width))
    return "".join(line(at, row, "".join(chr(b) if 32 <= b < 127 else "." for b in row)) + "\n" for at, row in rows)


def numbers(data, code, form):
    return [form % value for value, in struct.iter_unpack(code, data)]


BYTE_FORMS = {
    "plain": lambda d: d.hex(),
    "wrapped": lambda d: dump(d, lambda at, row, text: row.hex().upper(), 30),
    "colons": lambda d: d.hex(":"),
    "escapes": lambda d: '"' + "".join(f"\\x{b:02x}" for b in d) + '"',
    "c": lambda d: "uint8_t hdr[52] = {\n"
    + dump(d, lambda at, row, text: " ".join(f"{b:#x}," for b in row), 12) + "};",
    "xxd": lambda d: dump(d, lambda at, row, text: f"{at:08x}: {row.hex(' ', 2):39}  {text}"),
    "hexdump": lambda d: dump(
        d, lambda at, row, text: f"{at:08x}  {row[:8].hex(' '):23}  {row[8:].hex(' '):23}  |{text}|")
    + f"{len(d):08x}\n",
    "tcpdump": lambda d: dump(d, lambda at, row, text: f"\t0x{at:04x}:  {row.hex(' ', 2):39}  {text}"),
    "wireshark": lambda d: dump(d, lambda at, row, text: f"{at:04x}   {row.hex(' '):47}   {text}\r"),
    "od": lambda d: dump(d, lambda at, row, text: f"{at:07o} {row.hex(' ')}"),
    "carriage returns": lambda d: BYTE_FORMS["od"](d).replace("\n", "\r"),
    "dmesg": lambda d: dump(d, lambda at, row, text: f"[ 1234.567890] rpcrdma: {at:08x}: {row.hex(' '):47}  {text}"),
    "syslog": lambda d: "Dec 25 14:20:01 ab12 kernel: header follows\n"
    + dump(d, lambda at, row, text: f"Dec 25 14:20:01 ab12 kernel: {row.hex(' ')}"),
    "gdb bytes": lambda d: "(gdb) x/52xb buf\n"
    + dump(d, lambda at, row, text: f"0x7ffe{at:04x} <buf+{at}>:\t" + "\t".join(numbers(row, "B", "0x%02x")), 8),
    "gdb words": lambda d: dump(
        d, lambda at, row, text: f"0x7ffe{at:04x}:\t" + "\t".join(numbers(row, "<I", "0x%08x"))),
}
WORD_FORMS = {
    "words": lambda d: d.hex(" ", 4),
    "bare offsets": lambda d: dump(d, lambda at, row, text: f"{at:08x} {row.hex(' ', 4)}"),
    "values": lambda d: ", ".join(numbers(d, ">I", "%#x")),
    "kernel words": lambda d: dump(d, lambda at, row, text: f"{at:08x}: " + " ".join(numbers(row, "<I", "%08x"))),
    "shorts": lambda d: dump(d, lambda at, row, text: f"{at:07x} " + " ".join(numbers(row, "<H", "%04x"))),
    "whole packet": lambda d: (bytes(range(54)) + d + d[:4] + bytes(4)).hex(" "),
}


@pytest.mark.parametrize("form, order", [(form, order) for form in BYTE_FORMS for order in ("network", "host")]
                         + [(form, "network") for form in WORD_FORMS])
def test_hex_in_every_form(form, order):
    text = (BYTE_FORMS | WORD_FORMS)[form](NETWORK if order == "network" else HOST)
    result = json.loads(fabscope("decode", "--hex", "--json", input=text, status=0).stdout)
    assert result["byte_order"] == order
    assert result["header"] == {
        "xid": "0x68f29414", "version": 1, "credits": 128, "type": "RDMA_MSG", "size": 52, "write_list": [],
        "read_list": [{"position": 108, "handle": "0x000009de", "length": 30003, "offset": "0x3a2068f206d33000"}],
        "reply_chunk": None}


@pytest.mark.parametrize("arguments, status, words_", [
    (words(1, 1, 32, 4, 1, 2, 3).hex(" ", 4).split(), 0, "supports versions 2 to 3"),
    ([(header(5) + call(5, 3, 17)).hex()], 0, "a call of NFS3 READDIRPLUS"),
    (["--order", "host", HOST.hex(" ", 4)], 0, "offset 0x3a2068f206d33000"),
    ([NETWORK[:30].hex()], 1, "the bytes end inside the header"),
    ([words(1, 2, 32, 0, 0, 0, 0).hex()], 1, "the version is not 1"),
    (["--order", "host", NETWORK.hex()], 3, "in that byte order"),
    ([A[:40].hex()], 3, "no RPC-over-RDMA header"),
    (["nothing", "of", "the", "kind"], 3, "holds 0 bytes"),
])
def test_hex_on_the_command_line(arguments, status, words_):
    done = fabscope("decode", "--hex", *arguments, status=status)
    assert words_ in done.stdout + done.stderr
