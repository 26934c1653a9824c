from . import EXAMPLE, omni_path, output

ROWS = [b"<c t='s'><v>0</v></c><c><v>Port</v></c><c r='D1'><is><t>Host</t></is></c>",
        b"<c><v>leaf001</v></c><c><v>1</v></c><c r='D2'><v>node001</v></c>"]
WORKBOOK = (b"\0<w><sheet name='a' id='1' state='visible'/></w>\0<r><a Id='1' Target='sheet'/></r>"
            b"\0<s><si><t>Switch</t><rPh><t>x</t></rPh></si></s>\0<s><row r='1'>%s</row></s>" % b"</row><row>".join(ROWS))


def seeds(fabscope: str) -> list[bytes]:
    return [output(fabscope, "export", "plan", EXAMPLE), omni_path()[1], b"SW leaf001\n  P1 -4x-> HCA node001 P1\n",
            b"#Fields:StartDevice,StartPort,EndDevice,EndPort\nleaf001,Port 1,spine001,Blade 1_Port 2/3\n",
            WORKBOOK, b"=von,2,3,\0Von;Buchse;Nach\nleaf001;1;node001\n", (EXAMPLE / "ibnetdiscover.txt").read_bytes(),
            b"Source,,Destination,\nName,Name-2,Port,Name,Port,Speed\nleaf001,1,1,node001,1,4xHDR100\n"]
