import struct
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "lab"))
import nics  # noqa: E402
from nics import attribute, nest, number  # noqa: E402


def message(kind: int, payload: bytes) -> bytes:
    return struct.pack("IHHII", 16 + len(payload), kind, 0, 0, 0) + payload


def link(index: int, kind: bytes, *more: bytes) -> bytes:
    member = attribute(4, b"bond\0") + nest(5, attribute(4, bytes(range(6))))
    return message(16, struct.pack("HHiII", 0, 1, index, 0x10001, 0) + attribute(3, b"eth%d\0" % index) + attribute(1, bytes(6))
                   + attribute(23, bytes(200)) + nest(18, attribute(1, kind), member) + b"".join(more))


def seeds(fabscope: str) -> list[bytes]:
    done = message(3, bytes(4))
    nic = nics.Nic(peer_pfc=8, peer_rows=[(nics.UDP, 3, 4791), (nics.DSCP, 3, 26)], pfc_sent=[1] * 8, pause=(True, True))
    replies = [bytes([reader]) + message(78, payload) + done for reader, payload in enumerate(nic.replies("eth0").values())]
    netdevs = (link(1, b"vlan", number(5, "I", 2)) + link(2, b"bridge") + link(3, b"bond", number(10, "I", 2))
               + message(20, struct.pack("4BI", 2, 24, 0, 0, 1) + attribute(2, bytes(4)))
               + message(32, struct.pack("8BI", 10, 0, 64, 0, 7, 0, 0, 1, 0) + attribute(2, bytes(16)) + attribute(17, b"eth1\0")))
    modules = [b"\5" + bytes([kind, 0, 0]) + bytes([kind]) * 83 + bytes(9) + b"\x68" + bytes(range(200)) for kind in (3, 0x11, 0x18)]
    tlvs = [b"\6\x0b\x08\x08", b"\6\x0c\0\x63\x12\xb7\x65\0\x1a", b"\6\2\x06\x06\0\0\x80\0\x08\x08", b"\6\4\1\x0a\0\0\1"]
    return [*replies, b"\4" + netdevs + done, *modules, *tlvs]
