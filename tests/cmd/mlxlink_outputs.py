"""Made-up outputs of mlxlink, laid out as the real ones are."""

import json

BINS = [22858119037881, 65755507, 7970, 177, 64, 2] + [0] * 10
SOUND = {
    "Operational Info": {"State": "Active", "Physical state": "LinkUp", "Speed": "IB-HDR", "Width": "4x",
                         "FEC": "RS-FEC (544,514) + PLR", "Loopback Mode": "No Loopback"},
    "Supported Info": {"Enabled Link Speed": "0x00000075 (HDR,EDR,FDR,QDR,SDR)"},
    "Troubleshooting Info": {"Status Opcode": "0", "Group Opcode": "N/A", "Recommendation": "No issue was observed."},
    "Physical Counters and BER Info": {
        "Time Since Last Clear [Min]": "100.0", "Symbol Errors": "0", "Symbol BER": "15E-255",
        "Effective Physical Errors": "3", "Effective Physical BER": "2E-15",
        "Raw Physical Errors Per Lane": ["1000000", "2000000", "3000000", "4000000"], "Raw Physical BER": "8E-9",
        "Link Down Counter": "0", "Link Error Recovery Counter": "0"},
    "Histogram of FEC Errors": {"Header": ["Range", "Occurrences"], **{f"Bin {n}": [f"[{n}]", str(count)] for n, count in enumerate(BINS)}},
    "Module Info": {
        "Identifier": "QSFP56", "Cable Technology": "850 nm VCSEL", "Cable Type": "Optical Module (separated)",
        "Vendor Name": "Lumen", "Vendor Part Number": "LX-200", "Vendor Serial Number": "SN-A", "Rev": "A2",
        "Transfer Distance [m]": "30", "Temperature [C]": "48 [-5..75]", "Voltage [mV]": "3275.9 [2970..3630]",
        "Bias Current [mA]": "6.5,6.75,7,7.25 [2..11]", "Rx Power Current [dBm]": "0.5,0.25,-0.5,0 [-9.9..7]",
        "Tx Power Current [dBm]": "1.5,1.25,1,0.75 [-6.9..7]"},
}
NOISY = {"Raw Physical BER": "4E-4", "Effective Physical BER": "5E-9", "Effective Physical Errors": "6375000",
         "Raw Physical Errors Per Lane": ["1000000", "2000000", "510000000000", "4000000"]}
REASONS = {"Link Down Info": {"Down Blame": "Local phy", "Local Reason Opcode": "23", "Remote Reason Opcode": "2"}}
UNPLUGGED = {"Operational Info": {"State": "Disable", "Speed": "N/A", "Width": "N/A", "FEC": "N/A"},
             "Troubleshooting Info": {"Status Opcode": "1024", "Recommendation": "The cable is unplugged."}}


def sections(changes=None, base=SOUND, **more):
    """`changes` gives other values by name."""
    changes = {**(changes or {}), **({"Vendor Serial Number": more["serial"]} if "serial" in more else {})}
    return {title: {name: changes.get(name, value) for name, value in values.items()} for title, values in base.items()}


def as_text(output, colour=False):
    def shown(name, value):
        value = value if isinstance(value, str) else ("     " if name[:3] in ("Bin", "Hea") else ",").join(value)
        return f"\033[32m{value}\033[0m" if colour else value

    return "".join(f"\n{title}\n{'-' * len(title)}\n" + "".join(f"{name:32}: {shown(name, value)}\n" for name, value in values.items())
                   for title, values in output.items())


def as_json(output, indent=3):
    listed = {title: {name: value if isinstance(value, str) else {"values": value} for name, value in values.items()}
              for title, values in output.items()}
    return json.dumps({"result": {"output": listed}, "status": {"code": 0, "message": "success"}}, indent=indent, sort_keys=True) + "\n"


def text(changes=None, **more):
    return as_text(sections(changes, **more))
