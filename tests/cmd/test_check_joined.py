"""Dumps that are joined with cat, packed into archives or cut: none is lost in silence."""

import gzip
import io
import itertools
import random
import re
import tarfile
import zipfile

import pytest
from support import ROOT, check, fabscope, mksnapshot

EXAMPLE = ROOT / "examples/faulty-fabric"
TOPOLOGY, TABLES, ERRORS = (EXAMPLE / name for name in ("ibnetdiscover.txt", "dump_fts.txt", "ibqueryerrors.txt"))
LEAF, SPINE = "0x02005a0000000010", "0x02005a0000000060"
END = ("{{ {} Ports:08 SystemGUID:{guid:x} NodeGUID:{guid:x} PortGUID:{guid:x} VenID:2C9 DevID:0 Rev:0 {{n{guid}}} "
       "LID:{guid:04x} PN:{:02x} }} ")
DATABASE = ('# INDEX_TABLE offset: 1\nSTART_NODES\nNodeDesc,NumPorts,NodeType,NodeGUID\n"a",8,2,1\n"b",1,1,2\nEND_NODES\n'
            "START_LINKS\nNodeGuid1,PortNum1,NodeGuid2,PortNum2\n1,1,2,1\nEND_LINKS\nSTART_INDEX_TABLE\nEND_INDEX_TABLE\n")
GRID = f"Multicast mlids [0xc000-0xc3ff] of switch Lid 3 guid {LEAF} (leaf001):\n MLid\n0xc000        x       x x\n"
# Each shows in the result.
DUMPS = {
    "tables": TABLES.read_text(),
    "fdbs": f"dump_ucast_routes: Switch {SPINE}\n0x0001 : UNREACHABLE\n",
    "errors": ERRORS.read_text(),
    "perfquery": "# Port counters: Lid 3 port 3\nSymbolErrorCounter:.....65535\n",
    "pm": f"Port=4 Lid=0x3 GUID={LEAF} Device=1 Port Name=leaf001/P4\nsymbol_error_counter=0xffff\n",
    "cables": f"Port=1 Lid=0x3 GUID={LEAF} Port Name=leaf001/P1\nSN: S1\nTemperature: 74C\n",
    "rates": f'Ty : #IB : GUID : Raw BER : Effective BER : Symbol BER : Node Desc\nSW : 5 : {LEAF} : 1e-5 : 1e-8 : 3e-9 : "leaf001"\n',
    "names": f'{LEAF} "MF0;renamed:MQM8700/U1"\n',
}


def incomplete(result):
    return " ".join(text for finding in result["findings"] if finding["kind"] == "incomplete-input"
                    for text in (finding["summary"], *finding["evidence"]))


def verdict(result):
    return result["routes"], [(finding["kind"], finding["severity"], finding["ports"]) for finding in result["findings"]]


def tar_of(members, mode="w"):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode=mode, format=tarfile.USTAR_FORMAT) as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return data.getvalue()


def test_any_two_dumps_say_the_same_when_joined(tmp_path):
    for name, text in DUMPS.items():
        (tmp_path / name).write_text(text)
    for first, second in itertools.combinations_with_replacement(DUMPS, 2):
        if (first, second) == ("tables", "fdbs"):  # they disagree, so their order matters
            continue
        apart = verdict(check(TOPOLOGY, tmp_path / first, tmp_path / second))
        for order in ((first, second), (second, first)):
            assert verdict(check(TOPOLOGY, "-", input="".join(DUMPS[name] for name in order))) == apart, order


def test_two_runs_whose_tables_differ_are_a_conflict():
    tables = TABLES.read_text()
    result = check(TOPOLOGY, "-", input=tables + re.sub(r"(?m)^0x0001 \d+", "0x0001 002", tables, count=1))
    assert [f["summary"] for f in result["findings"] if f["kind"] == "input-conflict" and "LID 1 goes to port" in f["summary"]]


def test_of_two_bit_error_rates_the_worse_counts(tmp_path):
    bad, good = DUMPS["rates"], DUMPS["rates"].replace("1e-8 : 3e-9", "1e-20 : 1e-30")
    expected = verdict(check(TOPOLOGY, "-", input=bad))
    assert verdict(check(TOPOLOGY, "-", input=good)) != expected
    for first, second in ((bad, good), (good, bad)):
        (tmp_path / "a").write_text(first)
        (tmp_path / "b").write_text(second)
        assert verdict(check(TOPOLOGY, tmp_path)) == verdict(check(TOPOLOGY, "-", input=first + second)) == expected


def test_two_ranges_of_a_table_make_it_whole():
    def halves(table):
        heading, *lines = table[0].splitlines(keepends=True)
        rows = [line for line in lines if line.startswith("0x")]
        return "".join(heading.replace("0x0-0x16", f"{low:#x}-{high:#x}") + "".join(row for row in rows if low <= int(row[:6], 16) <= high)
                       + "1 valid lids dumped\n" for low, high in ((2, 9), (10, 22)))

    def upper(table):
        return re.sub(r"(?m)^0x0001 .*\n", "", table[0].replace("0x0-0x16", "0x2-0x16"))

    one, two = (check(TOPOLOGY, "-", input=re.sub(r"(?s)Unicast lids.*?dumped *\n", way, TABLES.read_text())) for way in (upper, halves))
    assert one["routes"] == two["routes"] and one["routes"]["unknown"] == 15


def test_a_list_of_links_is_cut_only_if_it_has_both_ends_of_some():
    ends = [(END.format("SW", port, guid=1), END.format("CA", 1, guid=1 + port)) for port in (1, 2, 3)]
    once = "".join(f"{a}{b}PHY=4x LOG=ACT SPD=50\n" for a, b in ends)
    back = [f"{b}{a}PHY=4x LOG=ACT SPD=50\n" for a, b in ends]
    for whole in (once, once * 2, once + "".join(back), (once + "".join(back)) * 2):
        result = check("-", input=whole)
        assert result["fabric"]["links"] == 3 and not incomplete(result)
    assert "2 links from one end only" in incomplete(check("-", input=once + back[0]))


@pytest.mark.parametrize("topology, whole, cut", [
    ([TOPOLOGY], DUMPS["errors"] * 2, DUMPS["errors"] + DUMPS["errors"].split("##")[0]),
    ([TOPOLOGY], DUMPS["perfquery"] + "PortXmitWait:....7", DUMPS["perfquery"][:-4]),
    ([TOPOLOGY], GRID + "1 valid mlids dumped\n", GRID),
    ([], DATABASE * 2, DATABASE + DATABASE.split("START_LINKS")[0]),
    ([], DATABASE, DATABASE.replace("END_NODES\n", "")),
], ids=["second run of ibqueryerrors", "a number of perfquery", "multicast table", "second db_csv", "section of a db_csv"])
def test_a_cut_is_seen(topology, whole, cut):
    assert "cut short" not in incomplete(check(*topology, "-", input=whole))
    assert "cut short" in incomplete(check(*topology, "-", input=cut))


def test_a_dump_below_many_failed_queries_is_read(tmp_path):
    failed = "ibwarn: [4242] _do_madrpc: recv failed: Connection timed out\n" * 2000
    (tmp_path / "errors").write_text(failed + DUMPS["errors"])
    for path in (tmp_path, tmp_path / "errors"):
        result = check(TOPOLOGY, path, status=2)
        assert result["findings"][0]["kind"] == "link-errors" and "Connection timed out" in incomplete(result)
    assert "no fabric dump" in fabscope("check", "-", input=failed, status=3).stderr


def test_the_files_of_an_archive_may_be_compressed(tmp_path):
    members = {f"{path.name}.gz": gzip.compress(path.read_bytes()) for path in EXAMPLE.iterdir()} | {"stderr": b""}
    with zipfile.ZipFile(tmp_path / "dumps.zip", "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    assert check("-", input=tar_of(members, "w:xz"), text=False) == check(tmp_path / "dumps.zip") == check(EXAMPLE)


def test_a_file_of_a_folder_that_is_cut_before_its_format_shows(tmp_path):
    (tmp_path / "a.tar").write_bytes(tar_of({"errors": ERRORS.read_bytes()})[:512 + 5])
    (tmp_path / "b").write_bytes(TOPOLOGY.read_bytes())
    assert "a.tar: errors is cut short" in incomplete(check(tmp_path))


@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_an_archive_that_is_cut_in_another_file_says_so(mode):
    for other in (b"", b'<?xml version="1.0"?>\n<other>'):
        data = tar_of({"a": TOPOLOGY.read_bytes(), "b": other + random.Random(1).randbytes(400000), "c": ERRORS.read_bytes()}, mode)
        for size in range(20000, 400000, 45000):
            done = fabscope("check", "-v", "-", input=data[:size], text=False)
            assert done.returncode and re.search(rb"cut short|corrupt|ends before", done.stdout + done.stderr), size


def test_a_picture_in_a_folder_is_passed_over(tmp_path):
    (tmp_path / "floor.svg").write_text('<?xml version="1.0"?>\n<!DOCTYPE svg>\n<svg/>\n')
    (tmp_path / "topology").write_bytes(TOPOLOGY.read_bytes())
    assert verdict(check(tmp_path)) == verdict(check(TOPOLOGY))
    (tmp_path / "fabric.xml").write_text('<?xml version="1.0"?>\n<!DOCTYPE a>\n<Snapshot/>\n')
    assert "DOCTYPE" in fabscope("check", tmp_path, status=3).stderr


def test_lines_may_end_in_cr_alone(tmp_path):
    (tmp_path / "dumps").mkdir()
    for path in EXAMPLE.iterdir():
        (tmp_path / "dumps" / path.name).write_bytes(path.read_bytes().replace(b"\n", b"\r") * 300)
    assert check(tmp_path / "dumps") == check(EXAMPLE)
    (tmp_path / "settings").write_bytes(b"# ours\rsilence link-slow\r")
    assert [finding["kind"] for finding in check("-c", tmp_path / "settings", EXAMPLE)["silenced"]] == ["link-slow"]


def test_iblinkinfo_with_a_router():
    port = '{} {}[  ] ==( 4X 10.0 Gbps Active/  LinkUp)==> {} {}[  ] "{}" ( )\n'
    result = check("-", input=f"Switch: {LEAF} leaf:\n" + port.format(2, 1, 3, 1, "gateway")
                   + "Router: gateway:\n0x0000000000000077 " + port.format(3, 1, 2, 1, "leaf"))
    assert [result["fabric"][key] for key in ("switches", "routers", "links")] == [1, 1, 1] and not incomplete(result)


def test_what_is_joined_to_xml_is_not_passed_over(tmp_path):
    xml, text = mksnapshot(tmp_path, "--hosts", 4)[0].read_text(), TOPOLOGY.read_text()
    assert check("-", input=xml + "admin01:~ # \n")["status"] == "ok"
    for joined in xml + xml, xml + text, text + xml:
        assert incomplete(check("-", input=joined)).count("was not read") == 1
