"""Lines as NCCL and UCX write them, for the tests of `explain`."""

from datetime import datetime


def stamp(when):
    return f"[{datetime.fromtimestamp(when):%Y-%m-%d %H:%M:%S}] " if when else ""


def address(host):
    return f"192.0.2.{int(host[-3:])}"


def introduction(*hosts):
    return "".join(f"{host}:42:42 [0] NCCL INFO Bootstrap : Using eth0:{address(host)}<0>\n" for host in hosts)


def completion(host, peer, when=0, status=12):
    return (f"{stamp(when)}{host}:42:43 [0] transport/net_ib.cc:1698 NCCL WARN NET/IB : Got completion from peer {address(peer)}<41234> "
            f"with status={status} opcode=0 len=0 vendor err 129 (Send) hca mlx5_0\n")


def by_lid(host, lid, when):
    lead = f"[{when:.6f}] [{host}:42:0]  rc_verbs_iface.c:128  UCX  ERROR"
    return (f"{lead} send completion with error: transport retry counter exceeded [qpn 0x8c7f wrid 0x1 vendor_err 0x81]\n"
            f"{lead} [rqpn 0x52c9 dlid={lid} sl=0 port=1 src_path_bits=0]\n")


WHEN = datetime(2026, 7, 4, 2, 14).timestamp()
FAILED_JOB = (introduction("node001", "node003", "node005", "node009") + completion("node005", "node003", WHEN)
              + by_lid("node009", 7, WHEN) + completion("node001", "node005", WHEN + 1, status=5))
