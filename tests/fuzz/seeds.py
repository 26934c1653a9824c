"""Writes each target's first inputs into FOLDER/TARGET. Usage: seeds.py FABSCOPE FOLDER"""

import lzma
import re
import struct
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
EXAMPLE = ROOT / "examples/faulty-fabric"
SWITCH, HOST = b"0x02005a0000000010", b"0x0200ca0000000011"
END = b"{ %s Ports:08 SystemGUID:%x NodeGUID:%x PortGUID:%x VenID:2C9 DevID:D2F0 Rev:A1 {n} LID:%04x PN:01 } "
DUMPS = [
    b"SW 2 1 %s 4x QDR - CA 1 1 %s ( 'a' - 'b' )\nSW 2 2 %s 4x ??? 'a'\n" % (SWITCH, HOST, SWITCH),
    END % (b"SW", 1, 1, 1, 1) + END % (b"CA", 2, 2, 3, 2) + b"PHY=4x LOG=ACT SPD=50\n"
    b"dump_ucast_routes: Switch 0x1\n0x0001 : 000 : 00 : yes\n0x0002 : UNREACHABLE\nSwitch 0x1\n0xC000 : 0x001 0x002\n"
    b"Switch 0x1, base LID 1, \"n\"\n1 1 : 0 1 2 3 4 5 6 7 0 1 2 3 4 5 6 15\n"
    b"Multicast mlids [0xc000-0xc3ff] of switch Lid 1 guid 0x1 (n):\n0xc001        x x\n0x0000000000000002 \"name\"\n",
    b"Switch: %s a:\n 2 1[  ] ==( 4X 10.0 Gbps Active/  LinkUp)==> 1 1[  ] \"b\" ( )\n"
    b"CA: b:\n %s 1 1[  ] ==( 4X 10.0 Gbps Active/  LinkUp)==> 2 1[  ] \"a\" ( )\n"
    b"# Port counters: Lid 2 port 1\nSymbolErrorCounter:....65535\n" % (SWITCH, HOST),
    b"\"a\", M, %s, LID 2\n# : IB# : Sta : PhysSta : MTU : LWA : LSA : Neighbor Guid : N# : NLID : Neighbor Description\n"
    b"1/1 : 1 : ACT : LINK UP : 5 : 4x : 100 : %s : B/1 : 1 : \"b\"\n"
    b"Ty : #IB : GUID : Raw BER : Effective BER : Symbol BER : Node Desc\nSW : 1 : %s : 1e-5 : 1e-8 : 3e-9 : \"a\"\n"
    b"Port=1 Lid=0x2 GUID=%s Device=1 Port Name=a\nlink_down_counter=0x20\n"
    b"Port=1 Lid=0x2 GUID=%s Port Name=a\nSN: x\nTemperature: 90C\nRX1 Power: 0.01 mW\n" % (SWITCH, HOST, SWITCH, SWITCH, SWITCH),
    b"START_NODES\nNodeDesc,NumPorts,NodeType,NodeGUID\n\"a\",8,2,1\n\"b\",1,1,2\nEND_NODES\n"
    b"START_PORTS\nNodeGuid,PortNum,LID,LMC,PortState,LinkWidthActv,LinkSpeedActv\n1,0,1,0,4,2,1\n2,1,2,0,4,2,2052\nEND_PORTS\n"
    b"START_LINKS\nNodeGuid1,PortNum1,NodeGuid2,PortNum2\n1,1,2,1\nEND_LINKS\n"
    b"START_PM_INFO\nNodeGUID,PortNumber,PortRcvErrorsExt\n2,1,99\nEND_PM_INFO\n"
    b"START_PKEY\nNodeGUID,LocalPortNum,Index,PKey\n2,1,3,0x7fff\nEND_PKEY\n"
    b"START_SM_INFO\nNodeGUID,PortNumber,PortGUID,SmState\n1,0,1,3\nEND_SM_INFO\n",
]
TYPED = [b"pnodepat:leaf*:port:1", b"proute:lid:1:lid:5", b"plinkqualLE:3", b"pgid:0xfe80:0x1", b"prate:100g", b"hgpu[001-064,7]x[1-2]",
         b"w2026-07-04 14:40", b"w5 hours ago", b"ssymbol_errors = 5\nsilence link-* \"a b\" 1\n", b"tRcvErrors 5\nThreshold Equal\n"]
CONSOLE = [b"perfmgr print_counters leaf001:1", b"pe 0x02005a0000000010", b"dump_counters mach", b"status", b"sweep_time 5",
           b"interval = 1.5s\nshard = 1/2\nmax-size = 10G\nlisten = [::1]:9315\n"]


def output(*command: object, data: bytes = b"") -> bytes:
    return subprocess.run([str(word) for word in command], input=data, stdout=subprocess.PIPE, check=True).stdout


def payload(fabscope: str, dump: bytes) -> bytes:
    saved = output(fabscope, "snapshot", "-", "-o", "-", data=dump)
    return saved[36:38] + output("zstd", "-dc", data=saved[44:])


def mads() -> list[bytes]:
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
    nodes = [struct.pack(">I4xBBBB4xQQQ", lid, 128, 128, lid, 2, lid, lid, lid).ljust(116, b"n") for lid in (1, 2)]
    opa = record(0x01, 32, b"\x80\x80" + bytes(70)) + table(0x11, nodes) + table(0x20, [struct.pack(">IB3xIB", 1, 1, 2, 1)])
    opa += table(0x12, [struct.pack(">IB3x", lid, num).ljust(400, b"\4") for lid, num in ((1, 1), (2, 0), (2, 1))])
    opa += b"".join(table(attribute, [struct.pack(">IB", 2, 1).ljust(280, b"\0")])
                    for attribute in (0x13, 0x14, 0x15, 0x17, 0x18, 0x31, 0x33, 0x36, 0x38, *range(0x80, 0x92), 0x9B))
    return [b"\0" + ib, b"\1" + opa, b"\7" + opa]


def main(fabscope: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    xml = output(ROOT / "tests/lab/mksnapshot", "--hosts", 4, "--fault", "all", "--topology", folder / "topology.xml")
    brief = re.sub(rb"(?m)^<(Viol|VLArb|Replay|P_Key|Link[WS]\w+(Ena|Sup)|Rcv|Xmit|MTUs|VLSt|HoQ)\w*>.*</\w+>\n", b"", xml)
    example = b"".join(path.read_bytes() for path in sorted(EXAMPLE.iterdir()))
    captures = [lzma.decompress(path.read_bytes())[:12000] for path in sorted((ROOT / "tests/lab/captures").glob("*.xz"))]
    topology = (folder / "topology.xml").read_bytes()
    seeds = {
        "files": [example, brief, brief[:9000], *DUMPS],
        "snapshots": [payload(fabscope, dump) for dump in (example, xml, *DUMPS)],
        "plans": [output(fabscope, "export", "plan", EXAMPLE), topology, b"SW leaf001\n  P1 -4x-> HCA node001 P1\n",
                  b"#Fields:StartDevice,StartPort,EndDevice,EndPort\nleaf001,Port 1,spine001,Blade 1_Port 2/3\n"],
        "typed": [*TYPED, b"x" + topology],
        "mads": mads(),
        "packets": [bytes([view]) + capture for capture in captures for view in (2, 13)]
        + [b"\3 0000: 68f29414 00000001 00000080", b"\xff"],
        "console": CONSOLE,
    }
    for target, inputs in seeds.items():
        (folder / target).mkdir(exist_ok=True)
        for number, data in enumerate(inputs):
            (folder / target / f"seed-{number}").write_bytes(data)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
