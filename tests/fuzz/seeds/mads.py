import struct


def seeds(fabscope: str) -> list[bytes]:
    def record(attribute: int, offset: int, data: bytes) -> bytes:
        return struct.pack(">BBH", attribute, offset, len(data)) + data

    def node(version: int, kind: int, guid: int) -> bytes:
        return struct.pack(">BBBBQQQHHIB", version, version, kind, 2, guid, guid, guid + 1, 8, 1, 1, 1)

    def table(attribute: int, rows: list[bytes]) -> bytes:
        size = max(map(len, rows)) // 8 * 8 + 8
        head = struct.pack(">BBBBII8xH10x", 1, 1, 7, 0, 1, 20 + size * len(rows), size // 8)
        return record(attribute, 0, head + b"".join(row.ljust(size, b"\0") for row in rows))

    port = struct.pack(">16xHHI4xBBBBBBBB", 1, 1, 2, 1, 3, 3, 2, 0x74, 0x52, 0, 0x47)
    ib = record(0x11, 40, node(1, 1, 1)) + record(0x11, 40, node(1, 2, 5)) + record(0x15, 40, port)
    ib += record(0x12, 40, struct.pack(">HHHH", 64, 0, 32, 3))
    ib += b"".join(record(attribute, 40, b"\1" * 64) for attribute in (0x01, 0x10, 0x16, 0x17, 0x19, 0x1B, 0x1D, 0x20))
    # Services share attribute numbers, and get the records in the order of a sweep.
    nodes = [struct.pack(">I4xBBBB4xQQQH", lid, 128, 128, lid, 2, lid, lid, lid, 8).ljust(48, b"\0") + b"\1".ljust(68, b"n")
             for lid in (1, 2)]
    opa_port = (b"\4" * 217 + b"\x08\0\0\0\0\0\1").ljust(392, b"\4")  # with an I/O unit and SC-to-VLr maps
    switch = struct.pack(">IIIII50xHBB", 64, 64, 8, 3, 0xF0000001, 8, 8, 1).ljust(84, b"\0")
    start = record(0x01, 32, b"\x80\x80\1\0\xff\xff" + bytes(66)) + table(0x11, nodes)
    start += table(0x20, [struct.pack(">IBB2xI", 1, 1, 1, 2)]) + record(0x32, 8, b"\x11" * 64)
    by_sa = table(0x12, [struct.pack(">IB3x", lid, num) + opa_port for lid, num in ((1, 1), (2, 0), (2, 1))])
    by_sa += record(0x15, 8, opa_port) + table(0x14, [struct.pack(">I4x", 2) + switch])
    by_sa += table(0x88, [struct.pack(">IBBH", 2, 1, 0, 128 << 4) + b"\x11" * 64])
    by_sa += b"".join(table(attribute, [struct.pack(">IB3x", 2, port).ljust(280, b"\1") for port in (0, 1)])
                      for attribute in (0x13, 0x15, 0x17, 0x33, 0x36, *range(0x80, 0x86), 0x8B, 0x8C, 0x91))
    direct = record(0x15, 8, opa_port) + record(0x12, 8, switch)
    direct += b"".join(record(attribute, 8, b"\1" * 256) for attribute in (0x16, 0x17, *[0x18] * 8, 0x19, 0x1B, *range(0x81, 0x8C)))
    rest = b"".join(table(attribute, [bytes([first]).ljust(216, b"\1") for first in (2, 1)])
                    for attribute in (0x18, 0x35, 0x38, 0x89, 0x90, 0x9B))
    rest += record(0x10, 40, b"\0\0\1\0\x10") + record(0x11, 40, b"\1" * 128) + record(0x12, 40, b"s" * 48)
    rest += table(0x31, [struct.pack(">Q8xQ", 0x1100D03C34845555, 1).ljust(176, b"\1")])
    rest += b"".join(record(attribute, 32, b"\1" * 248) for attribute in (0x40, 0x41, 0xA3, 0xA4, 0xAB))
    return [b"\0" + ib, b"\1" + start + by_sa + rest, b"\x09" + start + by_sa + rest, b"\7" + start + direct + rest]
