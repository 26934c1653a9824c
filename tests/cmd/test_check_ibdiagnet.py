"""ibdiagnet's db_csv, .cables and .pm: what they say is read right, and what they lack is not taken for zero."""

import itertools
import lzma

import pytest
from support import FIELD, check, fabscope, needs_shared

NDR, XDR = 0x800, 0x1000000
WIDTHS = {"2x": 16, "4x": 2}
LIT, ZERO, NO_READING = "1.585 mW, 2.000 dBm", "0.000 mW, -inf dBm", "-999.999 mW, 0.000 dBm"
FLOOR = "inf mW, 65496.000 dBm"  # -40 dBm
LIMITS = {"RXPowerHighThresh": 4, "RXPowerLowThresh": 65530, "TXPowerHighThresh": 4, "TXPowerLowThresh": 65532,
          "AlarmVoltageHighThresh": "3630000uV", "AlarmVoltageLowThresh": "2970000uV"}
PORTS = "NodeGuid,PortNum,PortGuid,LID,PortState,LinkWidthActv,LinkSpeedActv"
FIRMWARE = "NodeGUID,FWInfo_Extended_Major,FWInfo_Extended_Minor,FWInfo_Extended_SubMinor\n"
MANAGERS = "NodeGUID,PortNumber,PortGUID,SmState\n"
COUNTERS = "NodeGUID,PortNumber,PortRcvErrorsExt\n"


def database(width="4x", speed=NDR, **sections):
    """A switch with GUID 1, and hosts 2 and 3 on its ports 1 and 2."""
    rate = f"4,{WIDTHS[width]},{speed}"
    sections = {"NODES": 'NodeDesc,NumPorts,NodeType,NodeGUID\n"leaf",8,2,1\n"a HCA-1",1,1,2\n"b HCA-1",1,1,3',
                "PORTS": f"{PORTS}\n1,0,1,1,{rate}\n1,1,1,0,{rate}\n1,2,1,0,{rate}\n2,1,2,2,{rate}\n3,1,3,3,{rate}",
                "LINKS": "NodeGuid1,PortNum1,NodeGuid2,PortNum2\n1,1,2,1\n1,2,3,1"} | sections
    return "".join(f"START_{name}\n{text}\nEND_{name}\n" for name, text in sections.items())


def cables(rx=(), tx=(), **values):
    values |= {f"{way}{lane} Power": power for way, powers in (("RX", rx), ("TX", tx)) for lane, power in enumerate(powers, 1)}
    return "Port=1 Lid=0x2 GUID=0x2 Port Name=a/P1\n" + "".join(f"{key}: {value}\n" for key, value in values.items())


@pytest.fixture
def files(tmp_path):
    """Writes texts to files, which merge in this order where their formats are equal."""
    def write(*texts):
        paths = [tmp_path / f"file{i}" for i in range(len(texts))]
        for path, text in zip(paths, texts):
            path.write_text(text)
        return paths
    return write


def said(result, kind):
    return " | ".join(text for finding in result["findings"] if finding["kind"] == kind
                      for text in (finding["summary"], *finding["evidence"]))


def unchecked(result, name):
    return " | ".join(row["reason"] for row in result["not_checked"] if row["check"] == name)


@pytest.mark.parametrize("speed, name", [(NDR, "NDR"), (NDR | 4, "NDR"), (XDR, "XDR"), (XDR | NDR | 4, "XDR"),
                                         (2 * XDR | NDR, "NDR"), (0x10004, "FDR10")])
def test_speeds(speed, name):
    plan = fabscope("export", "plan", "-", input=database(speed=speed), status=0).stdout
    assert plan.count(f",4x,{name}\n") == 2


@pytest.mark.parametrize("width, module, words", [
    ("4x", cables([LIT, LIT, ZERO, LIT]), "receives 0.000 mW on lane 3"),
    ("4x", cables([LIT, FLOOR, NO_READING, LIT]), "receives 0.000 mW on lane 2"),
    ("4x", cables([LIT, LIT, ZERO, ZERO]), "receives 0.000 mW on lane 3"),
    ("4x", cables([LIT] * 4, [LIT, LIT, LIT, ZERO]), "sends 0.000 mW on lane 4"),
    ("4x", cables([LIT] * 4 + [ZERO] * 4), None),
    ("4x", cables([ZERO] * 4, [ZERO] * 4), None),
    ("4x", cables([FLOOR] * 4), None),
    ("4x", cables([ZERO] * 4, RXPowerHighThresh=0, RXPowerLowThresh=0), None),
    ("4x", cables([LIT, NO_READING, LIT, LIT], **LIMITS), None),
    ("2x", cables([LIT, LIT, ZERO, ZERO], [LIT, LIT, ZERO, ZERO], **LIMITS), None),
    ("2x", cables([ZERO, ZERO, LIT, LIT]), None),
    ("2x", cables([ZERO, ZERO, LIT, "0.020 mW"]), "receives 0.020 mW on lane 4"),
    (None, cables([LIT, LIT, ZERO, ZERO]), None),
    (None, cables([LIT, LIT, LIT, ZERO]), "receives 0.000 mW on lane 4"),
    ("4x", cables(["inf mW, 65529.000 dBm"], **LIMITS), "receives 0.200 mW on lane 1, which is too little"),
    ("4x", cables(["inf mW, 65530.000 dBm", "2.512 mW, 4.000 dBm"], **LIMITS), None),
    ("4x", cables(["3.162 mW, 5.000 dBm"], **LIMITS), "receives 3.162 mW on lane 1, which is too much"),
    ("4x", cables([LIT], ["inf mW, 65531.000 dBm"], **LIMITS), "sends 0.316 mW"),
    ("4x", cables([LIT], RXPowerHighThresh=0, RXPowerLowThresh=0), None),
    ("4x", cables(**LIMITS, **{"Supply Voltage Reporting": "2900000uV"}), "2.90 V, below its limit of 2.97 V"),
    ("4x", cables(**LIMITS, **{"Supply Voltage Reporting": "3300000uV"}), None),
], ids=lambda value: str(value)[:4])
def test_modules(files, tmp_path, width, module, words):
    paths = files(module + "Temperature: 40C\n", *([database(width)] if width else []))
    fabscope("snapshot", "-o", tmp_path / "saved", *paths)
    for result in check(*paths), check(tmp_path / "saved"):
        assert words in said(result, "cable") if words else not said(result, "cable")


@pytest.mark.parametrize("module, can_measure", [(cables([ZERO] * 4, **LIMITS), True), (cables([FLOOR] * 4, [LIT] * 4), True),
                                                 (cables([ZERO] * 4, [ZERO] * 4, Temperature="40C"), False)])
def test_a_link_that_is_up_in_the_dark_is_named_as_not_checked(files, module, can_measure):
    result = check(*files(database(), module))
    assert not said(result, "cable") and ("1 module shows no light" in unchecked(result, "cables")) == can_measure


@pytest.mark.parametrize("now, low, high, is_cold", [(-10, -5, 80, True), (-1, 0, 70, True), (-5, -5, 80, False),
                                                     (-10, 0, 0, False)])
def test_a_cold_module(files, tmp_path, now, low, high, is_cold):
    module = cables(Temperature=f"{now}C", AlarmTemperatureLowThresh=f"{low}C", AlarmTemperatureHighThresh=f"{high}C")
    paths = files(database(), cables(Temperature="40C"), module)
    fabscope("snapshot", "-o", tmp_path / "saved", *paths)
    for result in check(*paths), check(tmp_path / "saved"):
        assert f"{now} C, below its alarm at {low} C" in said(result, "cable") if is_cold else not said(result, "cable")


@pytest.mark.parametrize("name, value", [("Temperature", "8x5C"), ("Temperature", "nan"), ("RXPowerLowThresh", "6x530"),
                                         ("AlarmTemperatureHighThresh", "8 0C")])
def test_a_garbled_value_of_a_module_is_named(files, name, value):
    result = check(*files(database(), cables(**{name: value})), status=1)
    assert f"file1:2: {name} is not a number" in said(result, "incomplete-input")


@pytest.mark.parametrize("text", ["Port=1 Lid=0x2 GUID=0x2 Device=1 Port Name=a/P1\nport_rcv_errors=0\nport_rcv_erors={}\n",
                                  "# Port counters: Lid 2 port 1\nPortSelect:....1\nPortRcvErors:....{}\n"])
def test_an_unknown_counter_is_named_unless_it_is_zero(files, text):
    assert "file1:3: the counter" in unchecked(check(*files(database(), text.format(7))), "input")
    assert "the counter" not in unchecked(check(*files(database(), text.format(0))), "input")


def test_the_setting_for_light_applies_beside_a_modules_limit(files):
    settings, *dumps = files("rx_power_low = 2\n", database(), cables([LIT], **LIMITS))
    assert "too little" in said(check("-c", settings, *dumps), "cable")


def test_what_cannot_be_judged_of_a_module_is_named(files):
    assert "no link width" in unchecked(check(*files(cables([LIT, LIT, ZERO, ZERO]))), "cables")
    result = check(*files(database(), cables([LIT], RXPowerHighThresh=34673, RXPowerLowThresh=468, Temperature="hot")))
    assert "not in dBm" in unchecked(result, "cables") and not said(result, "cable")
    assert "file1:4: Temperature is not a number" in said(result, "incomplete-input")


def test_cable_info_of_a_database():
    result = check("-", input=database(CABLE_INFO="NodeGuid,PortNum,SN,Temperature,AlarmTemperatureHighThresh,RX1Power\n"
                                                  '2,1,"S1","81C","80C",0.000'), status=2)
    assert "81 C, past its alarm at 80 C" in said(result, "cable") and "has no unit" in unchecked(result, "cables")


@pytest.mark.parametrize("bad, words", [
    (cables(Temperature="81C", AlarmTemperatureHighThresh="80C"), "81 C, past its alarm"),
    (cables([LIT, LIT, ZERO, LIT]), "0.000 mW on lane 3"),
    (cables([LIT], ["3.162 mW"], **LIMITS), "sends 3.162 mW"),
], ids=["hot", "dark", "bright"])
def test_another_reading_of_a_module_removes_no_finding(files, bad, words):
    others = [cables(**{"Supply Voltage Reporting": "3300000uV"}), cables([LIT], [LIT]),
              cables([LIT] * 4, [LIT] * 4, Temperature="40C", AlarmTemperatureHighThresh="90C")]
    for other in others:
        for first, second in (bad, other), (other, bad):
            assert words in said(check(*files(database(), first, second)), "cable")
            assert words in said(check(*files(database(), first + second)), "cable")


def test_two_modules_in_one_port_are_a_conflict(files):
    result = check(*files(database(), cables(SN="S1", Temperature="72C", AlarmTemperatureHighThresh="80C"),
                          cables(SN="S2", Temperature="50C", AlarmTemperatureHighThresh="70C")), status=1)
    assert '"S1" in' in said(result, "input-conflict") and '"S2" in' in said(result, "input-conflict")


@pytest.mark.parametrize("section, one, other, kind, words", [
    ("TEMP_SENSING", "NodeGUID,CurrentTemperature\n1,50", "NodeGUID,CurrentTemperature\n1,110", "temperature", "110 C"),
    ("SM_INFO", MANAGERS + "1,0,1,3", MANAGERS + "1,0,1,3\n2,1,2,3", "input-conflict", "subnet managers"),
    ("SM_INFO", MANAGERS + "1,0,1,3", MANAGERS, "input-conflict", "subnet managers"),
    ("PM_INFO", COUNTERS + f"2,1,{2**64 - 40}", COUNTERS + "2,1,99999", "link-errors", "99,999"),
], ids=["chip", "second master", "no manager", "implausible count"])
def test_the_first_file_hides_nothing_of_the_second(files, section, one, other, kind, words):
    for pair in itertools.permutations((one, other)):
        assert words in said(check(*files(*(database(**{section: text}) for text in pair))), kind)


def test_multicast_tables_add_up(files):
    def table(mlid, ports):
        return ("Multicast mlids [0xc000-0xc3ff] of switch Lid 1 guid 0x1 (leaf):\n     Ports: 0 1 2 3 4 5 6 7 8\n MLid\n"
                f"{mlid:#x}      " + " ".join("x" if port in ports else " " for port in range(9)) + "\n1 valid mlids dumped\n")

    good, bad = table(0xc000, {1, 2}), table(0xc001, {1, 5})
    expected = said(check(*files(database(), bad)), "multicast")
    assert "no working link" in expected and said(check(*files(database(), good, bad)), "multicast") == expected
    assert "multicast" in said(check(*files(database(), good, table(0xc000, {1, 5}))), "input-conflict")


def test_firmware_has_one_spelling():
    text = database(NODES_INFO=FIRMWARE + "2,31,2012,232\n3,31,2012,1024")
    assert "a HCA-1: 31.2012.0232" in said(check("-", input=text), "firmware")


@pytest.mark.parametrize("rows, known", [("NodeGUID,e\n1,0", True), ("NodeGUID,e\n1,N/A", False), ("NodeGUID,f\n1,0", False),
                                         ("NodeGUID,e\n1,on", False)])
def test_adaptive_routing_is_off_only_if_the_file_says_so(files, rows, known):
    table = "dump_ucast_routes: Switch 0x1\n0x0001 : 000\n0x0002 : 001\n0x0003 : 002\n"
    assert bool(unchecked(check(*files(database(AR_INFO=rows), table)), "adaptive-routing")) != known


def test_what_is_missing_is_not_zero():
    result = check("-", input=database(NODES_INFO=FIRMWARE + "2,31,2012,N/A\n3,31,2012,1024").replace("2,1,2,2,", "2,1,2,N/A,"))
    assert not result["findings"] and "the PORTS section has no column LMC, " in unchecked(result, "input")


@pytest.mark.parametrize("text, words", [
    (database(SM_INFO=MANAGERS + "1,0,1,N/A\n2,1,2,2"), "SmState should be a number"),
    (database(SM_INFO="NodeGUID,PortNumber,PortGUID\n1,0,1"), "no column SmState; the section was skipped"),
    (database(PKEY="NodeGUID,LocalPortNum,BlockNum,Index,PKey\n2,1,0,0,0x7fff"), "no column Membership"),
    (database(TEMP_SENSING="NodeGUID,CurrentTemperature\n9,50"), "node 9 is not in the NODES section"),
    (database().replace("2,1,2,2,4,", "2,1,2,2,257,"), ":12: PortState should be a number of 4 bits"),
    (database().replace("2,1,2,2,4,", "2,N/A,2,2,4,"), "PortNum should be a number"),
    (database().replace("2,1,2,2,4,", "2,1,2,2,2,4,"), "the row has 8 cells"),
    (database().replace("2,1,2,2,4,", "2,1,"), "the row has 4 cells"),
    (database().replace("1,2,3,1", "1,2,x,1"), "this LINKS row was skipped"),
    (database().replace('1",1,1,3', '1",1,7,3'), "this NODES row was skipped"),
    (database() + "Port=1 Lid=0x2 GUID=0x2 Device=1 Port Name=a/P1\nsymbol_error_counter=0xfg\n", "symbol_error_counter is not a number"),
], ids=lambda value: value[-24:])
def test_an_odd_row_is_named_and_the_rest_is_checked(text, words):
    result = check("-", input=text + cables(Temperature="75C"), status=1)
    assert words in said(result, "incomplete-input")
    assert {finding["kind"] for finding in result["findings"]} == {"incomplete-input", "cable"}


def test_traffic_counters_say_nothing_of_errors():
    traffic = database(PM_INFO="NodeGUID,PortNumber,PortXmitData,PortRcvErrors\n1,1,5,N/A\n1,2,5,0\n2,1,5,500\n3,1,5,0")
    result = check("-", input=traffic)
    assert "leaf port 1: error counters not read" in said(result, "link-errors")
    assert "leaf port 1 has no error counters" in said(result, "incomplete-input")
    assert "leaf port 1: no errors" in said(check("-", input=traffic.replace("N/A", "0")), "link-errors")


@needs_shared
def test_a_real_run_has_no_dim_lane_until_one_goes_dark(files):
    folder = FIELD / "ibdiagnet2/ndr-rail"
    topology, modules = folder / "ibdiagnet2.db_csv.xz", lzma.decompress((folder / "ibdiagnet2.cables.xz").read_bytes()).decode()
    result = check(topology, *files(modules))
    assert not said(result, "cable") and not said(result, "incomplete-input") and not unchecked(result, "input")
    assert unchecked(result, "cables").startswith("3 modules show no light")
    dark = modules.replace(f"RX2 Power: {LIT}", f"RX2 Power: {FLOOR}", 1)
    assert "receives 0.000 mW on lane 2" in said(check(topology, *files(dark)), "cable")
