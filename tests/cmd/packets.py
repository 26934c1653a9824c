"""Reads, changes and makes up packet captures, for the tests of `decode`."""

import lzma
import struct
import zlib
from dataclasses import dataclass, replace

from support import LAB

CAPTURES = LAB / "captures"
CLIENT, SERVER = 1, 2
MTU = 1024


@dataclass
class Frame:
    microseconds: int
    data: bytes


def read(name):
    data = lzma.decompress((CAPTURES / f"{name}.pcap.xz").read_bytes())
    frames, at = [], 24
    while at < len(data):
        seconds, microseconds, size, _ = struct.unpack_from("<IIII", data, at)
        frames.append(Frame(seconds * 10**6 + microseconds, data[at + 16:at + 16 + size]))
        at += 16 + size
    return frames


def pcap(frames, link=1, snap=262144):
    records = (struct.pack("<IIII", *divmod(f.microseconds, 10**6), len(f.data[:snap]), len(f.data)) + f.data[:snap]
               for f in frames)
    return struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, snap, link) + b"".join(records)


def rewrite(frames, change):
    return [replace(frame, data=change(frame.data)) for frame in frames]


def patch(data, at, new):
    return data[:at] + new + data[at + len(new):]


def words(*values):
    return struct.pack(f">{len(values)}I", *values)


def opaque(data):
    return words(len(data)) + data + bytes(-len(data) % 4)


def ipv4(source, protocol, payload, identifier=0, ecn=0):
    header = struct.pack(">BBHHHBBH", 0x45, ecn, 20 + len(payload), identifier & 0xFFFF, 0x4000, 64, protocol, 0)
    return bytes(12) + b"\x08\x00" + header + bytes([192, 0, 2, source, 192, 0, 2, 3 - source]) + payload


def with_icrc(pseudo_header, transport):
    return transport + struct.pack("<I", zlib.crc32(pseudo_header + patch(transport, 4, b"\xff")))


def as_roce_v1(data):
    """From RoCE v2 over IPv4."""
    gids = b"".join(bytes(10) + b"\xff\xff" + data[at:at + 4] for at in (26, 30))
    grh = struct.pack(">IHBB", 6 << 28, len(data) - 42, 0x1B, 64) + gids
    masked = b"\xff" * 8 + patch(patch(grh, 0, b"\x6f\xff\xff\xff"), 7, b"\xff")
    return data[:12] + b"\x89\x15" + grh + with_icrc(masked, data[42:-4])


def as_erf(data):
    """From RoCE v2 over IPv4, with the addresses' last bytes as LIDs."""
    lrh = struct.pack(">BBHHH", 0, 2, data[33], (8 + len(data) - 42) // 4, data[29])
    packet = lrh + with_icrc(patch(lrh, 0, b"\xf0"), data[42:-4]) + bytes(2)
    return bytes(8) + struct.pack(">BBHHH", 21, 4, 16 + len(packet), 0, len(packet)) + packet


def tcp_payload(data):
    return data[34 + (data[46] >> 4) * 4:]


def header(xid, kind=0, reads=(), writes=(), reply=None, credits=32):
    """An RPC-over-RDMA header. A segment is (handle, length, offset); a read one starts with its position."""
    def chunk(segments):
        return words(1, len(segments)) + b"".join(struct.pack(">IIQ", *segment) for segment in segments)
    return (words(xid, 1, credits, kind) + b"".join(struct.pack(">IIIIQ", 1, *read) for read in reads) + words(0)
            + b"".join(map(chunk, writes)) + words(0) + (words(0) if reply is None else chunk(reply)))


def call(xid, version, procedure, credential=words(0, 0)):
    return words(xid, 0, 2, 100003, version, procedure) + credential + words(0, 0)


def reply(xid):
    return words(xid, 1, 0, 0, 0, 0)


def roce(source, opcode, qp, psn, headers=b"", data=b"", ecn=0):
    pad = -len(data) % 4
    body = struct.pack(">BBHII", opcode, pad << 4, 0xFFFF, qp, psn & 0xFFFFFF) + headers + data + bytes(pad + 4)
    return ipv4(source, 17, struct.pack(">HHHH", 50000, 4791, 8 + len(body), 0) + body, ecn=ecn)


def cm(source, attribute, body, psn=0):
    mad = struct.pack(">4B12xH6x", 1, 7, 2, 3, attribute) + body
    return roce(source, 0x64, 1, psn, words(0x80010000, 1), mad.ljust(256, b"\0"))


class Roce:
    """An RC connection whose set-up is not in the capture. Methods return packets; add() records them."""

    def __init__(self, qp=0x20, frames=None):
        self.frames = [] if frames is None else frames
        self.qps = {CLIENT: qp, SERVER: qp + 0x100}
        self.psns = {CLIENT: 1000 * qp, SERVER: 0xFFFFF0 - qp}

    def packet(self, source, opcode, psn, headers=b"", data=b"", ecn=0):
        return roce(source, opcode, self.qps[3 - source], psn, headers, data, ecn)

    def add(self, *groups, wait=0.001):
        for data in (data for group in groups for data in group):
            start = self.frames[-1].microseconds if self.frames else 1_700_000_000 * 10**6
            self.frames.append(Frame(start + round(wait * 10**6), data))

    def message(self, source, opcodes, psn, headers, data):
        parts = [data[at:at + MTU] for at in range(0, len(data), MTU)] or [b""]
        first, middle, last, only = opcodes
        codes = [only] if len(parts) == 1 else [first] + [middle] * (len(parts) - 2) + [last]
        return [self.packet(source, code, psn + i, headers.get(code, b""), part)
                for i, (code, part) in enumerate(zip(codes, parts))]

    def request(self, source, opcodes, headers, data):
        packets = self.message(source, opcodes, self.psns[source], headers, data)
        self.psns[source] += len(packets)
        return packets + [self.packet(3 - source, 0x11, self.psns[source] - 1, words(0x1F000000))]

    def send(self, source, data):
        return self.request(source, (0, 1, 2, 4), {}, data)

    def write(self, handle, offset, data):
        reth = struct.pack(">QII", offset, handle, len(data))
        return self.request(SERVER, (6, 7, 8, 10), {6: reth, 10: reth}, data)

    def read(self, handle, offset, data):
        psn, aeth = self.psns[SERVER], words(0x1F000000)
        responses = self.message(CLIENT, (13, 14, 15, 16), psn, {13: aeth, 15: aeth, 16: aeth}, data)
        self.psns[SERVER] += len(responses)
        return [self.packet(SERVER, 12, psn, struct.pack(">QII", offset, handle, len(data)))] + responses


class Iwarp:
    """An iWARP connection from its MPA handshake on."""

    def __init__(self, markers=False):
        self.frames, self.markers = [], markers
        self.sequences = {CLIENT: 0xFFFFFF00, SERVER: 5}
        self.positions = {CLIENT: 0, SERVER: 0}
        for source, word in (CLIENT, b"Req"), (SERVER, b"Rep"):
            self.segment(source, b"MPA ID " + word + b" Frame" + bytes([markers << 7, 1, 0, 0]))

    def segment(self, source, data):
        ports = (40000, 20049) if source == CLIENT else (20049, 40000)
        tcp = struct.pack(">HHIIBBHI", *ports, self.sequences[source], self.sequences[3 - source], 0x50, 0x18, 999, 0)
        self.sequences[source] = (self.sequences[source] + len(data)) % 2**32
        self.frames.append(Frame(1000 * len(self.frames), ipv4(source, 6, tcp + data, len(self.frames))))

    def frame(self, source, ulpdu):
        plain = struct.pack(">H", len(ulpdu)) + ulpdu + bytes(-(len(ulpdu) + 2) % 4 + 4)
        wire, start = b"", 0
        for at in range(0, len(plain), 4):
            if self.markers and (self.positions[source] + len(wire)) % 512 == 0:
                wire += words(len(wire) - start)
                start += 4 if at == 0 else 0
            wire += plain[at:at + 4]
        self.positions[source] += len(wire)
        for at in range(0, len(wire), 700):
            self.segment(source, wire[at:at + 700])

    def untagged(self, source, opcode, queue, msn, data):
        self.frame(source, bytes([0x41, 0x40 | opcode]) + words(0, queue, msn, 0) + data)

    def write(self, stag, offset, data):
        self.frame(SERVER, b"\xc1\x40" + struct.pack(">IQ", stag, offset) + data)
