"""`decode --summary` blames the right cause, and says so when it sees only half of the traffic."""

import struct

import pytest
from packets import CAPTURES, CLIENT, SERVER, Frame, Iwarp, Roce, call, header, pcap, read, roce, words
from test_decode import decode, faults, name_of, summary
from test_decode_made import HANDLE, answer, getattr3

MISSING = "one direction is missing from the capture"
ACK, SEQUENCE_NAK = words(0x1F000000), words(0x60000000)
# A connect that nobody answered has one direction only, and UD has no connections.
TWO_WAY = sorted({name_of(path) for path in CAPTURES.glob("*.pcap.xz")} - {"cm-timeout", "ud", "uc"})


def sent_by(frames, host):
    return [frame for frame in frames if frame.data[29 if frame.data[12:14] == b"\x08\x00" else 37] == host]


def findings(net):
    return [finding for finding in summary(pcap(net.frames))["findings"] if finding["severity"] != "info"]


def reth(offset, length):
    return struct.pack(">QII", offset, 7, length)


@pytest.mark.parametrize("host", [CLIENT, SERVER])
@pytest.mark.parametrize("name", TWO_WAY)
def test_half_of_a_capture_is_a_warning_and_invents_no_fault(name, host):
    frames = read(name)
    whole, half = (summary(pcap(part))["findings"] for part in (frames, sent_by(frames, host)))
    assert not any(MISSING in finding["summary"] for finding in whole)
    assert [finding["severity"] for finding in half if MISSING in finding["summary"]] == ["warning"]
    assert ({(f["kind"], f["severity"]) for f in half if f["kind"] != "incomplete-input"}
            <= {(f["kind"], f["severity"]) for f in whole})


def test_the_receivers_half_still_shows_which_stalls_ended():
    whole, half = (summary(pcap(frames))["findings"][0] for frames in (read("rc-rnr"), sent_by(read("rc-rnr"), SERVER)))
    assert half["summary"] == whole["summary"] and "that ended" in half["summary"]


@pytest.mark.parametrize("options", [("--from", "0.002", "--to", "0.004"), ("--xid", "2"), ("--host", "192.0.2.2")])
def test_a_filter_does_not_hide_the_missing_direction(options):
    net = Roce()
    net.add(*(getattr3(net, xid)[:1] for xid in range(9)))
    assert MISSING in summary(pcap(net.frames), *options, status=1)["findings"][0]["summary"]


@pytest.mark.parametrize("count, wait, kinds", [(1024, 1e-6, ["incomplete-input"]), (1023, 1e-6, []),
                                                (3, 0.5, ["incomplete-input"]), (3, 0.4, [])])
def test_one_connection_whose_answers_take_another_link(count, wait, kinds):
    both = Roce()
    both.add(both.send(CLIENT, b"data"))
    half = Roce(0x30, both.frames)
    half.add(*(half.send(CLIENT, b"data")[:1] for _ in range(count)), wait=wait)
    assert faults(pcap(half.frames)) == kinds


def test_a_connect_reply_that_the_capture_dropped_does_not_split_the_connection():
    frames = read("nfs3-roce")
    [reply] = [frame for frame in frames if frame.data[42] == 0x64 and frame.data[78:80] == b"\x00\x13"]
    result = summary(pcap([frame for frame in frames if frame is not reply]), status=0)
    assert len(result["connections"]) == 1 and result["rpc"]["unanswered"] == 0


def test_calls_without_their_replies_do_not_reach_the_limit():
    frames = [Frame(i, roce(CLIENT, 4, 9, i, data=header(i) + call(i, 3, 1) + HANDLE)) for i in range(33000)]
    result = summary(pcap(frames), status=1)
    assert result["complete"] and [MISSING in finding["summary"] for finding in result["findings"]] == [True]


def test_a_peer_that_is_dead_all_through_the_capture_is_still_critical():
    net = Roce()
    net.add(net.send(CLIENT, b"data")[:1] * 8, wait=0.5)
    [finding] = findings(net)
    assert finding["severity"] == "critical" and "the peer is up" in finding["action"]


def test_a_sender_that_went_on_had_its_answer():
    net = Roce()
    net.add(net.send(CLIENT, b"data")[:1] * 8, net.send(CLIENT, b"more")[:1], wait=0.1)
    assert {finding["kind"] for finding in findings(net)} == {"incomplete-input"}


@pytest.mark.parametrize("pipelined", [False, True])
@pytest.mark.parametrize("offset, kinds", [(2, ["psn-reused"]), (3, [])])
def test_a_send_with_the_last_psn_of_a_read_was_not_retransmitted(offset, kinds, pipelined):
    net = Roce()
    psn = net.psns[SERVER]
    request, *responses = net.read(7, 0, bytes(2600))
    send = [net.packet(SERVER, 4, psn + offset, data=b"new")]
    net.add([request], *((send, responses) if pipelined else (responses, send)))
    assert [(f["kind"], f["severity"]) for f in findings(net)] == [(kind, "critical") for kind in kinds]
    assert summary(pcap(net.frames))["retransmitted"] == 0


@pytest.mark.parametrize("first, second, mark", [
    ((4, b"", b"same data"), (4, b"", b"same data"), "retransmitted"),
    ((4, b"", b"some data"), (4, b"", b"different"), "PSN reused"),
    ((4, b"", b"data"), (4, b"", b"data and more"), "PSN reused"),
    ((4, b"", b"data"), (10, reth(0, 4), b"data"), "PSN reused"),
    ((4, b"", b"data"), (12, reth(0, 4), b""), "PSN reused"),
    ((10, reth(0, 4), b"data"), (10, reth(8, 4), b"data"), "PSN reused"),
    ((10, reth(0, 4), b"data"), (10, reth(0, 4), b"live"), "retransmitted"),
    ((12, reth(0, 9000), b""), (12, reth(0, 4096), b""), "retransmitted"),
    ((0x24, b"", b"UC"), (0x24, b"", b"UC"), "duplicate in the capture"),
])
def test_only_the_same_packet_is_a_retransmission(first, second, mark):
    net = Roce()
    net.add((net.packet(CLIENT, opcode, 5, headers, data) for opcode, headers, data in (first, second)), wait=0.1)
    assert [packet["marks"] for packet in decode(pcap(net.frames))] == [[], [mark]]


def test_the_rest_of_a_read_is_a_retransmission():
    net = Roce()
    psn = net.psns[SERVER]
    request, first, *rest = net.read(7, 0, bytes(2600))
    net.add([request, first, net.packet(SERVER, 12, psn + 1, reth(1024, 1576))], rest)
    assert faults(pcap(net.frames)) == ["packet-loss"]


def stall(arrived, stuck, nak=False, net=None):
    """Sends of the sizes `arrived` are acknowledged, and one of the size `stuck` never is."""
    net = net or Roce()
    for psn, size in enumerate(arrived):
        net.add([net.packet(CLIENT, 4, psn, data=bytes(size)), net.packet(SERVER, 0x11, psn, ACK)])
    psn = len(arrived)
    attempt = [net.packet(CLIENT, 4, psn, data=bytes(stuck))]
    if nak:
        attempt += [net.packet(CLIENT, 4, psn + 1, data=b"small"), net.packet(SERVER, 0x11, psn, SEQUENCE_NAK)]
    net.add(attempt * 8, wait=0.1)
    return net


@pytest.mark.parametrize("arrived, stuck, nak, advice", [
    ([64], 4096, False, "Check the MTU"), ([64], 4096, True, "Check the MTU"), ([2048], 4096, False, "Check the MTU"),
    ([64, 4096], 4096, False, "Check that the peer is up"), ([64], 1024, False, "Check that the peer is up"),
])
def test_a_packet_that_never_arrives_is_blamed_on_its_size_only_if_that_is_new(arrived, stuck, nak, advice):
    [finding] = findings(stall(arrived, stuck, nak))
    assert finding["severity"] == "critical" and finding["action"].startswith(advice) and "PFC" not in finding["action"]
    assert "never acknowledged" in finding["evidence"][-1]


def test_large_packets_of_another_connection_clear_the_mtu():
    other = Roce(0x30)
    other.add([other.packet(CLIENT, 4, 900, data=bytes(4096)), other.packet(SERVER, 0x11, 900, ACK)])
    [finding] = findings(stall([64], 4096, net=Roce(frames=other.frames)))
    assert "MTU" not in finding["action"]


def test_a_read_whose_large_responses_never_arrive():
    net = Roce()
    net.add(net.send(CLIENT, b"small"))
    net.add([net.packet(CLIENT, 12, net.psns[CLIENT], reth(0, 65536))] * 8, wait=0.1)
    [finding] = findings(net)
    assert finding["action"].startswith("Check the MTU")


@pytest.mark.parametrize("size, advice", [(8000, "Check the MTU"), (100, "Check that the peer is up")])
def test_a_tcp_segment_that_never_arrives(size, advice):
    net = Iwarp()
    start = net.sequences[CLIENT]
    for _ in range(5):
        net.sequences[CLIENT] = start
        net.segment(CLIENT, struct.pack(">H", size + 14) + b"\xc1\x40" + bytes(12 + size + 4))
        net.frames[-1].microseconds += len(net.frames) * 10**6
    [finding] = findings(net)
    assert finding["action"].startswith(advice)


def test_a_call_that_never_reached_the_server_is_not_blamed_on_its_storage():
    net = Roce()
    net.add(getattr3(net, 1), answer(net, 1))
    net.add(getattr3(net, 2)[:1] * 7, wait=0.5)
    assert [finding["action"].split(":")[0] for finding in findings(net)][1:] == ["Fix the connection first"]


@pytest.mark.parametrize("control, advice", [(0x2002, "bad link"), (0x1202, "post receives"), (0x1205, "as large as")])
def test_a_terminate_gets_the_advice_for_its_cause(control, advice):
    net = Iwarp()
    net.untagged(CLIENT, 7, 2, 1, words(control << 16))
    [finding] = findings(net)
    assert advice in finding["action"]
