import json

SECTIONS = {
    "Operational Info": {"State": "Active", "Speed": "IB-HDR", "Width": "4x", "FEC": "RS-FEC (544,514) + PLR"},
    "Troubleshooting Info": {"Status Opcode": "15", "Recommendation": "Bad signal integrity"},
    "Physical Counters and BER Info": {
        "Time Since Last Clear [Min]": "10.0", "Symbol Errors": "1", "Symbol BER": "15E-255", "Effective Physical BER": "2E-9",
        "Raw Physical Errors Per Lane": "1,2,300000,4", "Raw Physical BER": "8E-4", "Link Down Counter": "7"},
    "Histogram of FEC Errors": {"Bin 0": "[0] 9000", "Bin 1": "[1:14] 40", "Bin 2": "[15] 2"},
    "Link Down Info": {"Down Blame": "1", "Local Reason Opcode": "23", "Remote Reason Opcode": "2"},
    "Module Info": {"Cable Type": "Optical Module (separated)", "Vendor Serial Number": "S1", "Temperature [C]": "48 [-5..75]",
                    "Voltage [mV]": "3275.9 [2970..3630]", "Bias Current [mA]": "6,7,6,7 [2..11]",
                    "Rx Power Current [dBm]": "0.5,-12,-40,0 [-9.9..7]", "Tx Power Current [dBm]": "1,1,1,1 [-6.9..7]"},
}
TEXT = "".join(f"{title}\n---\n" + "".join(f"{name} : {value}\n" for name, value in values.items()) for title, values in SECTIONS.items())
DOCUMENT = {"result": {"output": SECTIONS}, "status": {"code": 0, "message": "success"}}
BRIEF = '{"result": {"output": {"Histogram of FEC Errors": {"Bin 0": {"values": ["[0]", 2]}}}}}\n'
HOST = "root@node013:~# sudo mlxlink -d mlx5_0 -c\n"


def seeds(fabscope: str) -> list[bytes]:
    pdsh = "".join(f"node013: {line}\n" for line in TEXT.splitlines())
    return [seed.encode() for seed in (
        "out/mlxlink-gpu1_mlx5_0.txt\n" + TEXT, HOST + TEXT + HOST + TEXT.replace("10.0", "20.0"), BRIEF * 2,
        HOST + json.dumps(DOCUMENT, indent=1) + "\n$ ssh a@b mlxlink --device=lid-0x8 -p 1\n" + TEXT,
        "$ pdsh -a mlxlink -d mlx5_0\n" + pdsh, "Port=1 Lid=0x14 GUID=0x0200ca00000000d1 Port Name=x\nSN: S1\n" + TEXT)]
