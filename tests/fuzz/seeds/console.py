import random

LINES = [b"perfmgr print_counters leaf001:1", b'pc "node001 mlx5_0":1', b"pe 0x02005a0000000010", b"dump_counters mach",
         b"status", b"sweep_time 5", b"alarms json", b"help pc", b"clear_counters"]
OPTIONS = b'interval = 1.5s\nshard = 1/2\nmax_size: "10 GiB" # much\nlisten = [::1]:9315\nreset-counters yes\nwindow 8\n'
TIMES = [b"02:00|02:30:15", b"3 hours ago|now", b"2026-07-04T14:40:00.25+02:00|@1800000000", b"07/04/2026|05.07.2026 1:00"]
PATHS = [b"/", b"/metrics?a=%20b", b"/alarms", b"/fabric", b"http://localhost/other#x"]
KNOWN, STUCK, PEER = 256, 257, 262


def frame(*columns: tuple[int, int, int]) -> bytes:
    """Of each column: its number, predictor and longest value. Every 32nd slot has a value."""
    codes = (b"\1" + bytes(31)) * 8
    heads = b"".join(number.to_bytes(2, "little") + bytes([predictor, bits]) + codes for number, predictor, bits in columns)
    return bytes([0, 0, len(columns)]) + heads + random.Random(1).randbytes(64 * len(columns))


def seeds(fabscope: str) -> list[bytes]:
    frames = [frame((0, 0, 40), (1, 3, 9), (2, 2, 64), (9, 1, 4), (KNOWN, 0, 20), (PEER, 0, 3)),
              frame((KNOWN, 0, 64), (STUCK, 0, 64))]
    return [*(b"c" + line for line in LINES), b"o" + OPTIONS, *(b"w" + text for text in TIMES),
            *(b"f" + data for data in frames), *(b"hGET " + path + b" HTTP/1.1\r\nHost: localhost\r\n\r\n" for path in PATHS),
            *(b"hGET / HTTP/1.1\r\nHost: " + host + b"\r\n\r\n" for host in (b"[::1]:9315", b"127.0.0.1", b"other.example:80"))]
