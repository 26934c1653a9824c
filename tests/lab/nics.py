"""Describes Ethernet adapters for nic_standin.c. The real `dcb` and `ethtool` vouch for these encodings."""

import struct
from dataclasses import dataclass, field
from pathlib import Path

# The requests, as the stand-in names them.
DCB, LINK_MODES, PAUSE, FEC = "dcb-21", "ethtool-4", "ethtool-21", "ethtool-29"
DRIVER, NAMES, VALUES = "ioctl-3", "ioctl-27", "ioctl-29"
FEC_BITS = {"None": 49, "RS": 50, "BaseR": 51, "LLRS": 74}
DSCP, UDP = 5, 3

Rows = list[tuple[int, int, int]]  # selector, priority, protocol
Pages = dict[tuple[int, int], bytes]  # by bus address and page


def attribute(kind: int, payload: bytes) -> bytes:
    return struct.pack("HH", 4 + len(payload), kind) + payload + bytes(-len(payload) % 4)


def nest(kind: int, *members: bytes) -> bytes:
    return attribute(kind | 0x8000, b"".join(members))


def number(kind: int, layout: str, *values: int) -> bytes:
    return attribute(kind, struct.pack(layout, *values))


def ieee_pfc(kind: int, enabled: int, sent: list[int], received: list[int]) -> bytes:
    return number(kind, "BBBH16Q", 8, enabled, 0, 7, *sent, *received)


def applications(kind: int, rows: Rows) -> bytes:
    return attribute(kind, b"".join(number(1, "BBH", *row) for row in rows))


def page(*pieces: tuple[int, bytes]) -> bytes:
    data = bytearray(256)
    for address, content in pieces:
        data[address:address + len(content)] = content
    return bytes(data)


def words(steps: float, *values: float) -> bytes:
    return b"".join((round(value * steps) & 0xffff).to_bytes(2, "big") for value in values)


def text(value: str) -> bytes:
    return value.encode().ljust(16)


def limits(steps: float, high: float, low: float) -> bytes:
    """Alarms, then warnings that must not be taken for them."""
    return words(steps, high, low, high * 0.9, low + (high - low) * 0.1)


DEGREES, VOLTS, MILLIWATTS = limits(256, 75, -5), limits(10000, 3.6, 3.0), 10000
RX, TX = limits(MILLIWATTS, 3.5, 0.05), limits(MILLIWATTS, 3.2, 0.1)


def sfp(rx: list[float], celsius: float = 41.5) -> Pages:
    identity = page((0, b"\x03\x04\x07"), (20, text("ACME")), (40, text("SFP-25G-SR")), (56, b"A1  "), (68, text("S123")),
                    (92, b"\x68\xf0\x08"))
    readings = page((0, DEGREES), (8, VOLTS), (24, TX), (32, RX), (96, words(256, celsius) + words(10000, 3.25, 0.3, 0.75, *rx)))
    return {(0x50, 0): identity, (0x51, 0): readings}


def qsfp(rx: list[float], celsius: float = 41.5) -> Pages:
    first = page((0, b"\x11\x07\x00"), (22, words(256, celsius)), (26, words(10000, 3.25)), (34, words(MILLIWATTS, *rx)),
                 (50, words(MILLIWATTS, 0.75, 0.76, 0.77, 0.78)), (128, b"\x11\x00\x0c"), (148, text("ACME")), (168, text("QSFP-100G-SR4")),
                 (184, b"A1"), (196, text("S123")), (220, b"\x3c"))
    return {(0x50, 0): first, (0x50, 3): page((128, DEGREES), (144, VOLTS), (176, RX), (192, TX))}


def cmis(rx: list[float], celsius: float = 41.5) -> Pages:
    # Byte 88 says that the one application has 8 lanes on each side.
    first = page((0, b"\x18\x50\x00\x06"), (14, words(256, celsius) + words(10000, 3.25)), (85, b"\x01\x11\x10\x88\x01\xff"),
                 (128, b"\x18"),
                 (129, text("ACME")), (148, text("QDD-400G-SR8")), (164, b"A1"), (166, text("S123")), (203, b"\x0c"))
    lanes = page((154, words(MILLIWATTS, *(0.75 + lane / 100 for lane in range(8)))), (170, words(500, *[7.5] * 8)),
                 (186, words(MILLIWATTS, *rx)))
    return {(0x50, 0): first, (0x50, 1): page((160, b"\x07")), (0x50, 2): page((128, DEGREES), (136, VOLTS), (176, TX), (192, RX)),
            (0x50, 0x11): lanes}


@dataclass
class Nic:
    driver: str = "mlx5_core"
    mbps: int = 400000
    lanes: int = 4
    pfc: int = 0x08
    pfc_sent: list[int] = field(default_factory=lambda: [0] * 8)
    pfc_received: list[int] = field(default_factory=lambda: [0] * 8)
    rows: Rows = field(default_factory=lambda: [(DSCP, dscp >> 3, dscp) for dscp in range(64)])
    peer_pfc: int | None = None
    peer_rows: Rows = field(default_factory=list)
    pause: tuple[bool, bool] = (False, False)  # obeyed, sent
    pause_counts: tuple[int, int] = (0, 0)  # received, sent
    fec: str = "RS"
    fec_counts: tuple[int, int] = (0, 0)  # corrected, uncorrectable
    counters: dict[str, int] = field(default_factory=lambda: {"rx_crc_errors_phy": 0})
    module: Pages = field(default_factory=lambda: qsfp([0.8] * 4))
    errors: dict[str, int] = field(default_factory=dict)
    hangs: str = ""

    def replies(self, name: str) -> dict[str, bytes]:
        """The payload of the reply to each netlink request."""
        def ethtool(command: int, *attributes: bytes) -> bytes:
            return struct.pack("BBH", command, 1, 0) + nest(1, attribute(2, name.encode() + b"\0")) + b"".join(attributes)

        def bitset(kind: int, bits: int, *more: bytes) -> bytes:
            return nest(kind, number(2, "I", 96), attribute(4, bits.to_bytes(12, "little")), *more)

        ieee = ieee_pfc(2, self.pfc, self.pfc_sent, self.pfc_received) + applications(3, self.rows) + applications(6, self.peer_rows)
        if self.peer_pfc is not None:
            ieee += ieee_pfc(5, self.peer_pfc, [0] * 8, [0] * 8)
        corrected, uncorrectable = self.fec_counts
        return {
            DCB: struct.pack("BBH", 0, 21, 0) + attribute(1, name.encode() + b"\0") + attribute(13, ieee),
            LINK_MODES: ethtool(4, number(2, "B", 1), bitset(3, 0, attribute(5, bytes(12))), number(5, "I", self.mbps), number(6, "B", 1),
                                number(9, "I", self.lanes) if self.lanes else b""),
            PAUSE: ethtool(22, number(2, "B", 0), number(3, "B", self.pause[0]), number(4, "B", self.pause[1]),
                           nest(5, number(2, "Q", self.pause_counts[1]), number(3, "Q", self.pause_counts[0]))),
            FEC: ethtool(30, bitset(2, 1 << FEC_BITS[self.fec], attribute(1, b"")), number(3, "B", 0), number(4, "I", FEC_BITS[self.fec]),
                         nest(5, number(2, "3Q", corrected, corrected - corrected // 3, corrected // 3), number(3, "Q", uncorrectable))),
        }

    def write(self, folder: Path) -> None:
        """The folder's name is the interface's."""
        files = self.replies(folder.name)
        files |= {f"module-{bus}-{number}": data for (bus, number), data in self.module.items()}
        files |= {f"{request}.errno": str(error).encode() for request, error in self.errors.items()}
        files |= {f"{self.hangs}.hang": b""} if self.hangs else {}
        files["names"] = b"".join(name.encode().ljust(32, b"\0") for name in self.counters)
        files["values"] = struct.pack(f"{len(self.counters)}Q", *self.counters.values())
        files["driver"] = self.driver.encode()
        folder.mkdir(parents=True, exist_ok=True)
        for name, data in files.items():
            (folder / name).write_bytes(data)


def write_port(sysfs: Path, adapter: str, netdev: str, mac: str) -> None:
    """An active RoCE port, whose link-local GID is made from the MAC address."""
    first, *rest = bytes.fromhex(mac.replace(":", ""))
    gid = b"\xfe\x80" + bytes(6) + bytes([first ^ 2, *rest[:2], 0xff, 0xfe, *rest[2:]])
    files = {"link_layer": "Ethernet", "state": "4: ACTIVE", "phys_state": "5: LinkUp", "rate": "400 Gb/sec (4X NDR)",
             "gids/0": gid.hex(":", 2), "gid_attrs/ndevs/0": netdev, "gid_attrs/types/0": "RoCE v2"}
    for name, content in files.items():
        path = sysfs / "class/infiniband" / adapter / "ports/1" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content + "\n")
