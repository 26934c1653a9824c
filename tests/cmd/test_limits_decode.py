"""Each limit of `decode` from both sides, under a cap on memory and time."""

import json
import os
import signal
import struct
import subprocess
from hashlib import sha256

import pytest
from packets import CLIENT, MTU, SERVER, Frame, Roce, call, cm, header, pcap, reply, roce, words
from support import FABSCOPE, capped, fabscope
from test_decode_made import HANDLE, NETWORK, answer, getattr3, read3, read3_reply

pytestmark = pytest.mark.plain_build
MIB = 1 << 20


def unwritable():
    """A full disk, then a closed pipe."""
    reader, writer = os.pipe()
    os.close(reader)
    with open("/dev/full", "w") as full, open(writer, "w") as closed:
        yield from (full, closed)


def decode(frames, *options, status):
    done = fabscope("decode", "--json", *options, "-", input=pcap(frames), text=False, status=status, preexec_fn=capped)
    return [json.loads(line) for line in done.stdout.splitlines()], done.stderr


def summary(frames, status):
    return decode(frames, "--summary", status=status)[0][0]


def connections(count):
    return [Frame(i, cm(CLIENT, 0x10, words(i + 1, *[0] * 7, (i + 2) << 8), psn=i)) for i in range(count)]


def unanswered_calls(count):
    net = Roce()
    net.add(*(getattr3(net, xid) for xid in range(count)), wait=0)
    return net.frames


def segments_with_one_handle(count):
    """The server writes to the oldest."""
    net = Roce()
    net.add(*(net.send(CLIENT, read3(xid, (9, 8, 8 * xid))) for xid in range(count)), wait=0)
    net.add(net.write(9, 0, bytes(8)), net.send(SERVER, read3_reply(0, (9, 8, 0))))
    return net.frames


def calls_with_one_xid(count):
    """Each on its own connection. The oldest is answered."""
    first = Roce(0x1000)
    first.add(getattr3(first, 2), answer(first, 2), getattr3(first, 1))
    for net in (Roce(0x2000 + 0x200 * i, first.frames) for i in range(count - 1)):
        net.add(getattr3(net, 1)[:1], wait=0)
    first.add(answer(first, 1))
    return first.frames


def into_reply_chunk(lengths, writes):
    net = Roce()
    net.add(net.send(CLIENT, header(1, reply=[(i, size, 0) for i, size in enumerate(lengths)]) + call(1, 3, 16)))
    net.add(*(net.write(handle, offset, b"x") for handle, offset in writes), wait=0)
    return net.frames


def segment_bytes(size):
    return into_reply_chunk([size], [(0, size - 1)])


def pieces(count):
    return into_reply_chunk([MIB], [(0, 2 * i) for i in range(count)])


def buffered_mib(count):
    """The last MiB leaves 16 KiB for the call and the lists of pieces."""
    lengths = [8 * MIB] * (count // 8) + [MIB] * (count % 8)
    lengths[0] -= 16384
    return into_reply_chunk(lengths, [(i, size - 1) for i, size in enumerate(lengths)])


@pytest.mark.parametrize("make, limit", [
    (connections, 65536), (unanswered_calls, 32768), (segments_with_one_handle, 2048), (calls_with_one_xid, 2048),
    (segment_bytes, 16 * MIB), (pieces, 4096), (buffered_mib, 256),
])
def test_past_a_limit_the_summary_is_incomplete_and_invents_no_fault(make, limit):
    assert summary(make(limit), status=int(make is connections))["complete"]  # those have one direction
    [result], errors = decode(make(limit + 1), "--summary", status=1)
    assert not result["complete"] and b"LIMITS" in errors
    assert {finding["kind"] for finding in result["findings"]} == {"incomplete-input"}


@pytest.mark.parametrize("more, status", [(0, 0), (4, 1)])
def test_a_long_send(more, status):
    net = Roce()
    start = header(1) + call(1, 3, 7) + HANDLE + words(0, 0, 0, 2)
    data = bytes(16 * MIB + more - len(start) - 4)
    net.add(net.send(CLIENT, start + words(len(data)) + data), answer(net, 1), wait=0)
    [rpc], _ = decode(net.frames, "--rpc", status=status)
    assert rpc["call"]["payloads"][0]["sha256"] == (None if more else sha256(data).hexdigest())
    assert rpc["call"]["send_length"] == 16 * MIB + more and bool(rpc["missing"]) == bool(more)


def test_a_send_far_past_the_limit_keeps_its_length():
    net = Roce()
    net.add(net.send(CLIENT, (header(1) + call(1, 3, 1)).ljust(16 * MIB + 5 * MTU, b"\0")), answer(net, 1), wait=0)
    [rpc], _ = decode(net.frames, "--rpc", status=1)
    assert (rpc["call"]["send_length"], rpc["call"]["length_known"]) == (16 * MIB + 5 * MTU, True)


@pytest.mark.parametrize("more", [0, 4])
def test_a_long_message_has_lengths_but_no_bytes(more):
    net, size = Roce(), 16 * MIB + more - len(reply(1)) - 20
    net.add(net.send(CLIENT, read3(1, (9, size, 0))), net.write(9, 0, b"data"))
    net.add(net.send(SERVER, read3_reply(1, (9, size, 0))))
    [rpc], _ = decode(net.frames, "--rpc", "--page-bytes", 4, status=0)
    assert rpc["reply"]["xdr"]["length"] == 16 * MIB + more
    assert rpc["reply"]["xdr"]["pages"]["hex"] == ("" if more else b"data".hex())


@pytest.mark.parametrize("count, words_", [(4096, "lost and recovered"), (4097, "1 gap in the capture")])
def test_packets_behind_a_gap(count, words_):
    psns = [0, *range(2, 2 + count), 1]
    result = summary([Frame(i, roce(CLIENT, 4, 9, psn)) for i, psn in enumerate(psns)], status=1)
    assert any(words_ in finding["summary"] for finding in result["findings"])


@pytest.mark.parametrize("count, status", [(8, 0), (200, 1)])
def test_the_output_for_one_packet(count, status):
    """The last packet fills a gap, and so completes replies that each make 32 MiB of hex."""
    net = Roce()
    net.add(getattr3(net, 1), answer(net, 1))
    late, *early = (net.send(SERVER, header(2, kind=1, reply=[(9, 16 * MIB, 0)]))[:1] for _ in range(count))
    net.add(*early, late)
    done = subprocess.run([FABSCOPE, "decode", "--json", "-x", "-"], input=pcap(net.frames), stdout=subprocess.DEVNULL,
                          stderr=subprocess.PIPE, preexec_fn=capped, timeout=100)
    assert done.returncode == status and (b"LIMITS" in done.stderr) == bool(status)


@pytest.mark.parametrize("limit, writes", [(256, lambda n: [[(1, 4, 0)] * n]), (64, lambda n: [[]] * n)])
def test_segments_and_write_chunks_of_a_header(limit, writes):
    for more in 0, 1:
        net = Roce()
        net.add(getattr3(net, 1), answer(net, 1), net.send(CLIENT, header(2, writes=writes(limit + more)) + call(2, 3, 6)))
        result = summary(net.frames, status=more)
        assert (result["rpc"]["calls"], result["malformed"]) == (2 - more, more)


@pytest.mark.parametrize("count", [32, 33])
def test_operations_of_a_compound(count):
    net = Roce()
    net.add(net.send(CLIENT, header(1) + call(1, 4, 1) + words(0, 1, count, *[10] * count)))
    [rpc], _ = decode(net.frames, "--rpc", status=0)
    assert (len(rpc["operations"]), rpc["operations_complete"]) == (32, count == 32)


@pytest.mark.parametrize("count", [512, 513])
def test_operations_of_the_summary(count):
    net = Roce()
    net.add(*(net.send(CLIENT, header(i) + call(i, 3, 100 + i)) for i in range(count)), wait=0)
    names = [operation["name"] for operation in summary(net.frames, status=0)["rpc"]["operations"]]
    assert (len(names), "other" in names) == (count, count > 512)


@pytest.mark.parametrize("count", [4096, 4097])
def test_findings_that_name_their_hosts(count):
    notice = roce(SERVER, 0x81, 9, 0, bytes(16))
    frames = [Frame(i, notice[:26] + struct.pack(">I", i + 1) + notice[30:]) for i in range(count)]
    texts = [finding["summary"] for finding in summary(frames, status=0)["findings"]]
    assert (len(texts), sum("unlisted hosts" in text for text in texts)) == (count, count - 4096)


@pytest.mark.parametrize("jump", [131072, 131073])
def test_a_jump_of_the_psn(jump):
    frames = [Frame(i, roce(CLIENT, 4, 9, psn)) for i, psn in enumerate([0, 1 + jump])]
    assert len(summary(frames, status=1)["connections"]) == 1 + (jump > 131072)


def test_a_hex_dump():
    text = NETWORK.hex().ljust(MIB, "0")
    done = fabscope("decode", "--hex", "--json", input=text, status=0, preexec_fn=capped)
    assert json.loads(done.stdout)["bytes"] == MIB // 2
    assert "1 MiB" in fabscope("decode", "--hex", input=text + "\n", status=3, preexec_fn=capped).stderr


@pytest.mark.parametrize("options", [[], ["-x"], ["--json"], ["--rpc"], ["--summary", "--json"], ["--hex"]], ids=" ".join)
def test_a_full_disk_and_a_closed_pipe(options):
    data = NETWORK.hex().encode() if "--hex" in options else pcap(unanswered_calls(2000))
    full, closed = (subprocess.run([FABSCOPE, "decode", *options, "-"], input=data, stdout=file, stderr=subprocess.PIPE,
                                   timeout=60) for file in unwritable())
    assert full.returncode == 3 and b"No space left" in full.stderr
    assert closed.returncode in (-signal.SIGPIPE, 3)
