"""`decode` beside tshark, on a recording of NFS over Soft-RoCE and on ten of it in a row."""

import struct
import subprocess
from pathlib import Path

from harness import DATA, FABSCOPE, LAB, bound, compare, measure

PCAP_HEADER = 24


def recording() -> Path:
    path = DATA / "bench-nfs3-roce.pcap"
    if not path.exists():
        subprocess.run([LAB / "record", "-o", DATA, path.stem], check=True)
    return path


def repeated(path: Path, times: int) -> Path:
    """Each copy makes its connection anew, an hour later. Compressed, since it runs to gigabytes."""
    longer = path.with_name(f"{path.stem}-x{times}.pcap.zst")
    if longer.exists():
        return longer
    data, starts, at = bytearray(path.read_bytes()), [], PCAP_HEADER
    while at < len(data):
        starts.append(at)
        at += 16 + struct.unpack_from("<I", data, at + 8)[0]
    partial = longer.with_suffix(".partial")
    with subprocess.Popen(["zstd", "-1qfo", partial], stdin=subprocess.PIPE) as packer:
        assert packer.stdin
        packer.stdin.write(data[:PCAP_HEADER])
        for _ in range(times):
            packer.stdin.write(memoryview(data)[PCAP_HEADER:])
            for at in starts:
                struct.pack_into("<I", data, at, struct.unpack_from("<I", data, at)[0] + 3600)
    if packer.returncode:
        raise SystemExit("zstd failed")
    return partial.rename(longer)


def main() -> None:
    capture = recording()
    longer = repeated(capture, 10)
    fields = ["frame.number", "rpcordma.xid", "rpcordma.flow_control", "rpcordma.msg_type", "rpcordma.reads_count",
              "rpcordma.writes_count", "rpcordma.reply_count", "rpc.msgtyp"]
    rpc_options = ["-Y", "rpcordma", "-T", "fields", *(word for field in fields for word in ("-e", field))]
    views: list[tuple[str, list[str], list[str], int]] = [("packet", [], [], 20), ("RPC", ["--rpc"], rpc_options, 40)]
    for view, options, peer_options, goal in views:
        ours = measure([FABSCOPE, "decode", *options, capture], runs=7)
        peer = measure(["tshark", "-n", "-r", capture, *peer_options], runs=2)
        compare(f"decode, {view} view, against tshark", ours.seconds, peer.seconds, goal)
        compare(f"decode, {view} view, against tshark, CPU time", ours.cpu_seconds, peer.cpu_seconds, goal)
        bound(f"decode, {view} view, memory", ours.megabytes, 32, "MB")
        bound(f"decode, {view} view, memory, ten times as long (zstd)",
              measure([FABSCOPE, "decode", *options, longer], runs=1).megabytes, 32, "MB")


if __name__ == "__main__":
    main()
