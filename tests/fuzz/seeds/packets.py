import lzma
import struct

from . import ROOT

HEADER = "68f29414 00000001 00000080 00000000 00000001 0000006c 000009de 00007533 3a2068f2 06d33000" + " 00000000" * 3
FILTERS = b"0192.0.2.1\0" b"10x11\0" b"30.5s\0" b"42100-01-02 03:04:05\0", b"268f29414\0", b"0lid:4\0" b"0[::1]\0"


def pasted() -> list[bytes]:
    data = bytes.fromhex(HEADER)
    xxd = "".join(f"{at:08x}: {data[at:at + 16].hex(' ', 2)}  ....\n" for at in range(0, len(data), 16))
    return [text.encode() for text in (HEADER, data.hex(), xxd, "0x7ffe0 <buf>: 0x" + HEADER.replace(" ", " 0x"))]


def netlink() -> bytes:
    """A CM identifier, its QP, and the end of a dump. The numbers are those of <rdma/rdma_netlink.h>."""
    def attribute(kind: int, value: bytes) -> bytes:
        return struct.pack("=HH", 4 + len(value), kind) + value + bytes(-len(value) % 4)

    def message(kind: int, body: bytes) -> bytes:
        return struct.pack("=IH10x", 16 + len(body), kind) + body
    entry = b"".join(attribute(kind, struct.pack("=I", value)) for kind, value in ((21, 17), (26, 2), (27, 5)))
    entry += attribute(29, b"nfsd\0") + attribute(34, struct.pack("=HHI", 2, 20049, 1))
    tables = (attribute(2, b"mlx5_0\0") + attribute(table, attribute(table + 1, entry)) for table in (30, 19))
    return b"".join(message(0x1400, table) for table in tables) + message(3, bytes(4))


def state_file() -> bytes:
    """One device, one QP and one CM identifier, as struct fs_state has them."""
    head = b"fabtrace" + struct.pack("=4I", 1, 1, 1, 1)
    queue = bytes(368) + struct.pack("=8I", 1, 0, 2, 3, 17, 18, 0xFFFFFFFF, 0) + b"LID 5"
    identifier = struct.pack("=2Q6I", 1, 1, 11, 2, 0, 0, 0, 0) + b"192.0.2.1:7174"
    return b"".join(part.ljust(768, b"\0") for part in (head, queue, identifier))


def other_links() -> list[bytes]:
    """A management datagram in each framing that the lab's captures lack."""
    def capture(link: int, frame: bytes) -> bytes:
        return struct.pack("<IHH8xII8xII", 0xA1B2C3D4, 2, 4, 65535, link, len(frame), len(frame)) + frame

    def global_header(next_header: int, body: bytes) -> bytes:
        return struct.pack(">IHBB32x", 6 << 28, len(body), next_header, 64) + body

    def local_header(next_header: int, body: bytes) -> bytes:
        return struct.pack(">BBHHH", 0, next_header, 1, len(body) // 4 + 2, 2) + body
    mad = struct.pack(">4B12xH", 1, 3, 2, 0x81, 0x35).ljust(256, b"\0")
    transport = struct.pack(">BxHII8x", 0x64, 0xFFFF, 1, 0) + mad + bytes(4)
    grh, native = global_header(0x1B, transport), local_header(2, transport)
    ipv6 = global_header(17, struct.pack(">4H", 1, 4791, len(transport) + 8, 0) + transport)
    return [capture(247, local_header(3, grh)), capture(197, struct.pack(">8xBxH2xH", 21, 16 + len(native), len(native)) + native),
            capture(1, bytes(12) + b"\x81\0\0\1\x89\x15" + grh), capture(101, ipv6),
            capture(113, bytes(14) + b"\x86\xdd" + ipv6), capture(276, b"\x86\xdd" + bytes(18) + ipv6)]


def seeds(fabscope: str) -> list[bytes]:
    captures = [lzma.decompress(path.read_bytes())[:12000] for path in sorted((ROOT / "tests/lab/captures").glob("*.xz"))]
    captures[:0] = other_links()
    return [*(bytes([options]) + capture for capture in captures for options in (2, 13, 0x14)),
            *(bytes([0x40 + view]) + typed + captures[-1] for typed in FILTERS for view in range(3)),
            *(b"\x23" + text for text in pasted()),
            b"\xfderrors,cm|0x10", b"\xfd/trace.%h.%p%%", b"\xfe" + state_file(), b"\xff" + netlink()]
