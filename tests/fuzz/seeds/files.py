import gzip
import io
import re
import tarfile

from . import example, omni_path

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
    b"START_PKEY\nNodeGUID,LocalPortNum,BlockNum,Index,PKey,Membership\n2,1,0,3,0x7fff,1\nEND_PKEY\n"
    b"START_CABLE_INFO\nNodeGuid,PortNum,SN,Temperature,RX1Power,RXPowerLowThresh,RXPowerHighThresh\n"
    b"2,1,S1,50C,\"inf mW, 65534.000 dBm\",65530,4\nEND_CABLE_INFO\n"
    b"START_SM_INFO\nNodeGUID,PortNumber,PortGUID,SmState\n1,0,1,3\nEND_SM_INFO\n",
]
MORE = [
    b"START_RUN_INFO\nDate\n2026-01-02 03:04:05 CET +0100\nEND_RUN_INFO\n" + DUMPS[4] + b"".join(
        b"START_%s\nNodeGUID,PortNum,%s\n1,1,2\nEND_%s\n" % (name, column, name) for name, column in (
            (b"SWITCHES", b"LinearFDBTop"), (b"AR_INFO", b"e"), (b"EXTENDED_PORT_INFO", b"SpecialPortType"),
            (b"PORT_HIERARCHY_INFO", b"Label"), (b"PM_DELTA", b"PortRcvErrors"), (b"NODES_INFO", b"FWInfo_Major"),
            (b"TEMP_SENSING", b"CurrentTemperature"))),
    b"ibwarn: [1] failed\n" + DUMPS[0] + b"Switch 8 \"S-%s\" # \"c\"\n[1][ext 4] \"H-9\"[1]\n" % SWITCH[2:]
    + b"".join(b"Unicast lids [0x%d-0x4] of switch guid %s (a):\n0x0003 00%d\n1 valid lids dumped\n" % (first, SWITCH, port)
               for first, port in ((2, 1), (3, 1), (0, 2))),
    # Two planes: two adapters on the chips of one switch, and a management link.
    b"".join(b"SW %d %d 0x%d 1x XDR - CA %d %d 0x%d ( 'MF0;a:Q/U%d' - 'h%d mlx5_0' )\n" % (chip, host, chip, host, chip, host, chip, host)
             for chip in (1, 2) for host in (3, 4)) + b"SW 1 145 0x1 1x XDR - SW 2 146 0x2 ( 'MF0;a:Q/U1' - 'MF0;a:Q/U2' )\n",
]


def archive(*members: bytes) -> bytes:
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as tar:
        for content in members:
            member = tarfile.TarInfo("dump")
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return data.getvalue().rstrip(b"\0") + bytes(512)


def seeds(fabscope: str) -> list[bytes]:
    brief = re.sub(rb"(?m)^<(Viol|VLArb|Replay|P_Key|Link[WS]\w+(Ena|Sup)|Rcv|Xmit|MTUs|VLSt|HoQ)\w*>.*</\w+>\n", b"", omni_path()[0])
    return [example(), brief, brief[:9000], *DUMPS, *MORE, DUMPS[0].decode().encode("utf-16"),
            archive(DUMPS[0], gzip.compress(DUMPS[2], mtime=0), DUMPS[3])]
