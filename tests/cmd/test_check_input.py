"""How `check` and `snapshot` take files as people save them, and files that are no good."""

import bz2
import gzip
import lzma
import random
import zlib

import pytest
from support import FABSCOPE, ROOT, check, fabscope, mksnapshot, run

EXAMPLE = ROOT / "examples/faulty-fabric"
NAMES = ["ibnetdiscover.txt", "dump_fts.txt", "ibqueryerrors.txt"]
TOPOLOGY = (EXAMPLE / NAMES[0]).read_bytes()
SAVED = {
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "byte-order mark": lambda data: b"\xef\xbb\xbf" + data,
    "UTF-16, CRLF": lambda data: ("\ufeff" + data.decode().replace("\n", "\r\n")).encode("utf-16-le"),
    "UTF-16, big-endian": lambda data: ("\ufeff" + data.decode()).encode("utf-16-be"),
    "UTF-16, gzip": lambda data: gzip.compress(data.decode().encode("utf-16")),
    "blanks for tabs": lambda data: data.replace(b"\t", b"    "),
    "prompts": lambda data: b"Last login: Mon\n[root@admin01 ~]# some-tool -v\n" + data + b"[root@admin01 ~]# ",
    "no-break spaces": lambda data: data if data.startswith(b"<") else data.replace(b" ", b"\xc2\xa0"),
    "colours": lambda data: data if data.startswith(b"<") else data.replace(b"\n", b"\x1b[0m\n\x1b[1;32m"),
    "no last line end": lambda data: data.rstrip(),
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": lambda data: run("zstd", "-c", input=data, text=False).stdout,
}


def kinds(result):
    return [finding["kind"] for finding in result["findings"] if finding["severity"] != "info"]


def refusal(*arguments, **options):
    done = fabscope("check", *arguments, status=3, **options)
    assert done.stdout == "" and done.stderr.count("\n") == 1
    return done.stderr


@pytest.fixture(scope="module")
def xml(tmp_path_factory):
    return mksnapshot(tmp_path_factory.mktemp("xml"), "--hosts", 8, "--fault", "errors,lft-hole")[0]


def test_the_example():
    assert sorted(set(kinds(check(EXAMPLE, status=2)))) == ["link-errors", "link-missing", "link-slow", "route-broken"]
    assert len(fabscope("check", EXAMPLE, status=2).stdout.splitlines()) <= 24


def test_the_text_fits_a_terminal_that_wraps_it(xml):
    for fabric in (EXAMPLE, xml):
        text = run("script", "-qc", f"stty cols 80; NO_COLOR=1 {FABSCOPE} check {fabric}", "/dev/null").stdout
        assert " 1. critical" in text and sum(max(1, -(-len(line) // 80)) for line in text.splitlines()) <= 24


@pytest.mark.parametrize("way", SAVED)
def test_the_way_of_saving_changes_nothing(tmp_path, xml, way):
    for name in NAMES:
        (tmp_path / name).write_bytes(SAVED[way]((EXAMPLE / name).read_bytes()))
    assert check(tmp_path) == check(EXAMPLE)
    assert check("-", input=SAVED[way](xml.read_bytes()), text=False) == check(xml)


def test_a_cut_gives_a_partial_result_that_says_so(xml):
    rng = random.Random(1)
    for data in (TOPOLOGY, gzip.compress(TOPOLOGY * 40, 0), xml.read_bytes()):
        for _ in range(8):
            result = check("-", input=data[:rng.randrange(len(data) // 3, len(data) - 40)], text=False)
            assert "incomplete-input" in kinds(result) and "link-missing" not in kinds(result)


def test_tables_that_are_cut_are_unknown(tmp_path):
    tables = (EXAMPLE / NAMES[1]).read_bytes()
    whole = check(EXAMPLE)["routes"]
    routes = check(EXAMPLE / NAMES[0], "-", input=tables[:len(tables) // 2], text=False)["routes"]
    assert routes["unknown"] > 0 and routes["broken"] <= whole["broken"]


@pytest.mark.parametrize("data, cause", [
    (b"", "empty"),
    (b"\n \n", "empty"),
    (b"Dear colleague,\nthe fabric is down.\n", "not a fabric dump"),
    (random.Random(1).randbytes(5000), "not UTF-8 text"),
    ((TOPOLOGY[:900].decode() + "\ud800x\n").encode("utf-16", "surrogatepass"), "not UTF-8 text"),
    (TOPOLOGY[:900] + b"\0\1\2\n" + TOPOLOGY[900:], "not UTF-8 text"),
    (b'vendid=0x2c9\nSwitch 8 "S-hidden"\n', "input:2: a node's GUID"),
    (gzip.compress(TOPOLOGY)[:100] + bytes(range(200)), "input"),
    (b'<?xml version="1.0"?>\n<Topology/>', "no Omni-Path snapshot"),
    (b'<Snapshot unixtime="1" stats="0">\n<Nodes>\n<Node></Nod>\n</Nodes></Snapshot>', "input:3: corrupt XML"),
    (b'<Snapshot unixtime="1" stats="0"><Nodes><Node><NumPorts>x</NumPorts></Node></Nodes></Snapshot>', "NumPorts"),
    (b'<?xml version="1.0"?>\n<!DOCTYPE a [<!ENTITY b "cccc"><!ENTITY d "&b;&b;">]><Snapshot>&d;</Snapshot>', "DOCTYPE"),
    (b'<Snapshot unixtime="1" stats="0">' + b"<a>" * 100, "nest"),
    (b'0x0002c90300000001 "a name"\n', "give a topology"),
    ((EXAMPLE / NAMES[1]).read_bytes(), "without a topology"),
], ids=range(15))
def test_bad_input_gets_one_line(tmp_path, data, cause):
    (tmp_path / "input").write_bytes(data)
    message = refusal(tmp_path / "input")
    assert cause in message and str(tmp_path / "input") in message


def test_a_missing_file_and_a_folder_of_other_things(tmp_path):
    assert "No such file" in refusal(tmp_path / "absent")
    (tmp_path / "notes").write_text("nothing\n")
    assert "holds no fabric dump" in refusal(tmp_path)


@pytest.mark.plain_build
@pytest.mark.parametrize("head, filler, cause", [
    (b"vendid=0x2c9\n", b"\n", "blank or foreign"),
    (b"vendid=0x2c9\n", b"0", "longer than"),
    (b"vendid=0x2c9\n", b"vendid=0x2c9\n", "expands more than"),
    (b'<Snapshot unixtime="1" stats="0">', b"<Nodes/>", "expands more than"),
], ids=range(4))
def test_a_decompression_bomb_is_refused(tmp_path, head, filler, cause):
    bomb = tmp_path / "bomb.zst"
    block = run("zstd", "-c", input=filler * (1 << 20), text=False).stdout
    bomb.write_bytes(run("zstd", "-c", input=head, text=False).stdout + block * 5000)
    assert cause in refusal(bomb, timeout=60)


def test_conflicts_name_both_sources(tmp_path):
    (tmp_path / "a").write_bytes(TOPOLOGY)
    (tmp_path / "b").write_bytes(TOPOLOGY.replace(b"node007 mlx5_0", b"other mlx5_0"))
    result = check(tmp_path / "b", tmp_path / "a")
    [conflict] = [finding["summary"] for finding in result["findings"] if finding["kind"] == "input-conflict"]
    assert f'"node007 mlx5_0" in {tmp_path}/a, but "other mlx5_0" in {tmp_path}/b' in conflict
    assert check(tmp_path / "a", tmp_path / "b") == result


def test_duplicate_lids(tmp_path):
    lids = [int(line.split(b"# lid ")[1].split()[0]) for line in TOPOLOGY.splitlines() if b"# lid " in line]
    data = TOPOLOGY.replace(b"lid %d " % lids[0], b"lid %d " % lids[1])
    [finding] = [f for f in check("-", input=data, text=False)["findings"] if f["kind"] == "duplicate-lid"]
    assert len(finding["ports"]) == 2 and f"LID {lids[1]}" in finding["summary"]


def test_hostile_names_stay_text(tmp_path):
    (tmp_path / "topology").write_bytes(TOPOLOGY.replace(b"leaf002", b'\x1b[2J"<b>%n\xff\xe2\x80\xae'))
    text = fabscope("check", "-v", tmp_path / "topology", text=False).stdout.decode()
    assert '\\x1b[2J"<b>%n\\xff' in text and "\x1b" not in text and "\u202e" not in text
    assert any(port["node"].startswith('\x1b[2J"<b>%n') for f in check(tmp_path / "topology")["findings"] for port in f["ports"])


def test_limits_and_silences(tmp_path):
    config = tmp_path / "check.conf"
    config.write_text("# ours\nSymbolErrorCounter = 65000\nrcv-errors: off\nlink_error_recovery 100\n"
                      "silence link-missing LEAF002\nsilence route-*\nsilence link-slow \"no such *\"\n")
    result = check("-c", config, EXAMPLE, status=1)
    assert kinds(result) == ["link-slow"]
    assert {finding["kind"] for finding in result["silenced"]} == {"link-missing", "route-broken"}
    assert f"{len(result['silenced'])} silenced" in fabscope("check", "-c", config, EXAMPLE).stdout
    for line, cause in (("symbol_erors 5", "nearest is 'symbol_errors'"), ("cable_temperature hot", "takes one number"),
                        ("rcv_errors 1,000", "thousands"), ("silence", "silence KIND")):
        config.write_text(f"\n{line}\n")
        message = refusal("-c", config, EXAMPLE)
        assert f"{config}:2: " in message and cause in message


def test_cable_readings_and_bit_error_rates(tmp_path):
    entry = "Port={} Lid=0x0002 GUID=0x02005a0000000010 Port Name=leaf001/P1\nSN: S{}\n{}\n"
    (tmp_path / "cables").write_text(
        entry.format(1, 1, "Temperature: 74C") + entry.format(2, 2, "Temperature: 81C\nAlarmTemperatureHighThresh: 80C")
        + entry.format(3, 3, "RX2 Power: 0.012 mW, -19 dBm") + entry.format(4, 4, "Temperature: 0C\nRX1 Power: -999.999 mW"))
    (tmp_path / "rates").write_text(
        "Ty : # : #IB : GUID : Raw BER : Effective BER : Symbol BER : Node Desc\n"
        'SW : 5 : 5 : 0x02005a0000000010 : 1e-5 : 1e-8 : 3e-9 : "leaf001"\n'
        'SW : 6 : 6 : 0x02005a0000000010 : 1e-5 : 1e-11 : 1.5e-254 : "leaf001"\n')
    found = {(f["kind"], f["severity"], port["port"]) for f in check(EXAMPLE / NAMES[0], tmp_path)["findings"]
             for port in f["ports"] if port["node"] == "leaf001" and f["kind"] in ("cable", "link-errors")}
    assert found == {("cable", "warning", 1), ("cable", "critical", 2), ("cable", "warning", 3), ("link-errors", "critical", 5)}


def test_multicast_dumps(tmp_path):
    def ports(*numbers):
        return "LID    : Out Port(s)\n0xC000 : " + " ".join(f"0x{number:03X}" for number in numbers) + "\n\n"

    def grid(guid, *numbers):
        marks = "".join("x " if port in numbers else "  " for port in range(9))
        return (f"Multicast mlids [0xc000-0xc3ff] of switch Lid 2 guid {guid} (sw):\n     Ports: 0 1 2 3 4 5 6 7 8 \n"
                f" MLid\n0xc000      {marks}\n1 valid mlids dumped \n")

    spines = [line.split(b'"')[1][2:].decode() for line in TOPOLOGY.splitlines() if line.startswith(b"Switch") and b'"spine001"' in line]
    for leaf_ports, expected in (((1, 5), []), ((1, 5, 6), ["multicast"])):
        for leaf in ("Switch 0x02005a0000000010\n" + ports(*leaf_ports), grid("0x02005a0000000010", *leaf_ports)):
            (tmp_path / "mc").write_text(leaf + f"Switch 0x{spines[0]}\n" + ports(1, 2))
            assert [kind for kind in kinds(check(EXAMPLE / NAMES[0], tmp_path / "mc")) if kind == "multicast"] == expected


def test_perfquery_output_joins_by_lid(tmp_path):
    (tmp_path / "counters").write_text("# Port counters: Lid 3 port 3 (CapMask: 0x1300)\nPortSelect:......3\n"
                                       "SymbolErrorCounter:..............65535\nLinkDownedCounter:...............0\n")
    first = check(EXAMPLE / NAMES[0], tmp_path / "counters", status=2)["findings"][0]
    assert (first["ports"][1]["node"], first["ports"][1]["port"]) == ("leaf001", 3)
    assert "counters not read" in first["evidence"][0] and "at least 65,535" in first["evidence"][1]


def test_a_snapshot_holds_no_key(tmp_path, xml):
    keyed = xml.read_text().replace("<M_Key>0x0", "<M_Key>0x1122334455667788").replace("<SM_Key>0x0", "<SM_Key>0x99")
    fabscope("snapshot", "-", "-o", tmp_path / "keyed", input=keyed, status=0)
    fabscope("snapshot", xml, "-o", tmp_path / "plain", status=0)
    assert (tmp_path / "keyed").read_bytes() == (tmp_path / "plain").read_bytes()


def test_a_damaged_or_newer_snapshot_is_refused(tmp_path):
    saved = tmp_path / "saved"
    fabscope("snapshot", EXAMPLE, "-o", saved, status=0)
    data = saved.read_bytes()
    assert int.from_bytes(data[16:20], "little") == zlib.crc32(data[20:])
    for at in (10, 17, 22, 30, 40, 50, len(data) - 1):
        saved.write_bytes(data[:at] + bytes([data[at] ^ 1]) + data[at + 1:])
        assert "snapshot is c" in refusal(saved)
    saved.write_bytes(data[:-1])
    assert "cut short" in refusal(saved)
    saved.write_bytes(data[:12] + b"\3" + data[13:])
    assert "format version 3" in refusal(saved)


def test_a_failed_snapshot_leaves_the_old_one(tmp_path):
    saved = tmp_path / "saved"
    saved.write_text("old")
    fabscope("snapshot", "-", "-o", saved, input="rubbish", status=3)
    limited = run("sh", "-c", 'trap "" XFSZ; ulimit -f 1; exec "$@"', "sh", FABSCOPE, "snapshot", EXAMPLE, "-o", saved, text=False)
    assert limited.returncode == 3 and b"File too large" in limited.stderr
    assert saved.read_text() == "old" and [path.name for path in tmp_path.iterdir()] == ["saved"]


def test_bytes_outside_the_declared_encoding_get_one_message(tmp_path):
    (tmp_path / "saved.xml").write_bytes(b'<?xml version="1.0" encoding="Shift_JIS" ?>\n<Snapshot>\n\x81\xff\xff</Snapshot>\n')
    message, = fabscope("check", tmp_path / "saved.xml", status=3).stderr.splitlines()
    assert "saved.xml" in message


def missing(result):
    return " | ".join(finding["summary"] for finding in result["findings"] if finding["kind"] == "incomplete-input")


TITLE, SUM, PORT = 'Errors for 0x2005a0000000040 "leaf004"\n', *(
    f" GUID 0x2005a0000000040 port {port}: [PortXmitWait == 4]\n" for port in ("ALL", 1))
SUMMARY = "## Summary: 2 nodes checked, 1 bad nodes found\n##   9 ports checked, {} ports have errors beyond threshold\n"
DEBUG = "ibnetdisc.c:612; Query Node Info; DR path slid 0; dlid 0; 0,1\n"


@pytest.mark.parametrize("text, words", [
    (TITLE + SUM + PORT + SUMMARY.format(1), None),
    (TITLE + SUM + SUMMARY.format(0), None),
    (DEBUG * 5000 + TITLE + DEBUG + PORT + SUMMARY.format(1), None),
    (TITLE + SUMMARY.format(1), "errors:1: the counters below this title are missing"),
    (TITLE + SUM + PORT + SUMMARY.format(2), "errors:5: the summary counts more ports with errors (2)"),
    (TITLE + PORT.replace("XmitWait", "RcvErors") + SUMMARY.format(1), "errors:2: the counter PortRcvErors is not zero"),
], ids=["whole", "only a sum", "debug", "bare title", "lost port", "unknown counter"])
def test_what_ibqueryerrors_lost_is_named(tmp_path, text, words):
    (tmp_path / "errors").write_text(text)
    said = missing(check(EXAMPLE / NAMES[0], tmp_path / "errors"))
    assert words in said if words else not said


@pytest.mark.parametrize("text, is_failure", [
    ("\0" * 4096, True), ("srun: error: Unable to allocate resources\n", True), ("n1: tool: FATAL: no port\n", True),
    ("Killed\n", True), ("run.sh: line 3: 4711 Aborted        (core dumped) ibqueryerrors\n", True),
    ("Killed the job at noon.\nWe saw one error: a bad cable.\n", False), ("\0\0\1\2", False),
], ids=lambda value: ascii(value)[:12])
def test_what_a_failed_command_left_in_a_folder_is_a_warning(tmp_path, text, is_failure):
    (tmp_path / "topology").write_bytes(TOPOLOGY)
    (tmp_path / "errors").write_text(text)
    assert ("errors was not used" in missing(check(tmp_path))) == is_failure
