import struct

CONTENTS, COLUMNS, PORTS, SWEEPS, ALARMS, ALARM_PORTS, HOOK_QUEUE, TOPOLOGIES, EVENTS, READINGS, CLOCK_STEPS = range(11)


def stored(data: bytes) -> bytes:
    """A zstd frame of fewer than 256 bytes that compresses nothing, so that mutations get through."""
    return b"\x28\xb5\x2f\xfd\x20" + bytes([len(data)]) + (len(data) << 3 | 1).to_bytes(3, "little") + data


def seeds(fabscope: str) -> list[bytes]:
    texts = [(COLUMNS, 0, 3, b"symbol_errors of_the_future"), (COLUMNS, 1, 9, b"known"), (PORTS, 3, 0, b"leaf"),
             (SWEEPS, 7, 8, struct.pack("<HIHI", 0, 1, 1, 2)), (TOPOLOGIES, 6, 1, stored(b"\0payload")),
             (EVENTS, 8, 20, struct.pack("<QI", 1, 2) + b"\1leaf\0\0\1MT1\0"), (READINGS, 8, 0, stored(struct.pack("<Idd", 1, 0.5, 2)))]
    numbers = [(table, column, 2, value) for table in range(11) for column in range(7) for value in (3, 2**63 - 1)]
    return [*(bytes([table, column, row, 0]) + text for table, column, row, text in texts),
            *(bytes([table, column, row, 1]) + value.to_bytes(8, "little") for table, column, row, value in numbers)]
