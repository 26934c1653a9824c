"""The limits on files, plans and host lists, from both sides; and a snapshot on a full disk."""

import io
import json
import os
import re
import struct
import tarfile
import zipfile
import zlib

import pytest
from support import FABSCOPE, ROOT, capped, fabscope, mksnapshot, run

EXAMPLE = ROOT / "examples/faulty-fabric"
TOPOLOGY = EXAMPLE / "ibnetdiscover.txt"
SWITCH = b'Switch 8 "S-0000000000000001" # "s" base port 0 lid 1 lmc 0\n'
HEADING = "Source,Source Port,Destination,Destination Port\n"
CABLE = "node013 mlx5_0,1,leaf004,1\n"
MIB = 1 << 20

big = pytest.mark.plain_build
slow = pytest.mark.skipif(not os.environ.get("FS_SLOW"), reason="takes gigabytes; set FS_SLOW=1")


def accepted(*arguments, data=b"", cap=capped):
    done = fabscope("check", "--json", *arguments, input=data, text=False, preexec_fn=cap)
    assert done.returncode in (0, 1, 2), done.stderr
    return json.loads(done.stdout)


def refusal(*arguments, data=b"", cap=capped):
    done = fabscope("check", *arguments, input=data, text=False, preexec_fn=cap, status=3)
    assert not done.stdout and done.stderr.count(b"\n") == 1
    return done.stderr.decode()


def zstd(data):
    return run("zstd", "-c", input=data, text=False, status=0).stdout


@pytest.mark.parametrize("end", [b"\n", b""])
def test_the_length_of_a_line(end):
    assert accepted("-", data=SWITCH + b"#" * MIB + end)["fabric"]["switches"] == 1
    assert "input:2: the line is longer than 1048576" in refusal("-", data=SWITCH + b"#" * (MIB + 1) + end)


def test_the_expansion_of_a_compressed_file():
    def packed(size, packed_size=0):
        """A skippable frame brings the file to its size."""
        head, rest = zstd(SWITCH), zstd((b"caguid=0x000001\n" * (size // 16))[len(SWITCH):])
        padding = max(packed_size - len(head) - len(rest) - 8, 0)
        return head + struct.pack("<II", 0x184D2A50, padding) + bytes(padding) + rest

    assert accepted("-", data=packed(8 * MIB))["fabric"]["switches"] == 1
    assert accepted("-", data=packed(8 * MIB + 10240000, 10240))["fabric"]["switches"] == 1
    assert "more than 1000-fold" in refusal("-", data=packed(8 * MIB + 10240000, 10239))


@pytest.mark.parametrize("inside", [False, True], ids=["passed over", "compressed twice"])
def test_a_bomb_in_an_archive(inside):
    member = tarfile.TarInfo("bomb")
    if inside:
        content = zstd(SWITCH) + zstd((b"#" * 1023 + b"\n") * 1024) * 10000
        member.size = len(content)
        data = zstd(member.tobuf() + content + bytes(2048))
    else:
        member.size = 1 << 38
        data = zstd(member.tobuf()) + zstd(bytes(64 * MIB)) * 4096
    assert "bomb" in (message := refusal("-", data=data)) and "more than 1000-fold" in message


def test_the_depth_of_folders(tmp_path):
    (tmp_path / "a/b/c/d/e/f").mkdir(parents=True)
    (tmp_path / "a/b/topology").write_bytes(TOPOLOGY.read_bytes())
    (tmp_path / "a/b/c/d/e/f/tables").write_bytes((EXAMPLE / "dump_fts.txt").read_bytes())
    result = accepted(tmp_path)
    assert result["routes"] is None
    assert result["findings"][0]["summary"] == f"{tmp_path}/a/b/c/d/e/f was not used: it lies too deep in folders"
    assert accepted(tmp_path / "a")["routes"]["pairs"] == 240


@big
def test_the_number_of_dumps():
    def dumps(count):
        two = [b"# Port counters: Lid 1 port 1\n", b"Port=1 Lid=0x1 GUID=0x1 Port Name=s\n"]
        return SWITCH + b"".join(two[i % 2] for i in range(count - 1))

    assert accepted("-", data=dumps(65536))["fabric"]["switches"] == 1
    assert "more than 65536 dumps" in refusal("-", data=dumps(65537))


@big
def test_tables_that_are_far_larger_than_their_dump():
    def tables(count):
        return b"".join(b"Unicast lids [0-49151] of switch guid 0x%x (s):\n0 lids dumped\n" % (i + 1) for i in range(count))

    assert accepted(TOPOLOGY, "-", data=(EXAMPLE / "dump_fts.txt").read_bytes() + tables(21000))["routes"]["pairs"] == 240
    assert "far exceed their content" in refusal("-", data=tables(23000))


def test_tables_that_are_far_larger_than_their_xml():
    def xml(count):
        switch = ("<Node><NodeGUID>{}</NodeGUID><NodeType_Int>2</NodeType_Int>"
                  "<SwitchData><LinearFDBSize>1048576</LinearFDBSize></SwitchData></Node>")
        return f'<Snapshot unixtime="1" stats="0"><Nodes>{"".join(map(switch.format, range(1, count + 1)))}</Nodes></Snapshot>'.encode()

    assert accepted("-", data=xml(64))["fabric"]["switches"] == 64
    assert "far exceed their content" in refusal("-", data=xml(65))


@big
def test_the_entries_of_a_topology(tmp_path):
    def report(count):
        (tmp_path / "plan.xml").write_text(f"<Topology><Nodes><SMs>{'<SM><PortNum>1</PortNum></SM>' * count}</SMs></Nodes></Topology>")
        return fabscope("report", "-X", TOPOLOGY, "-T", tmp_path / "plan.xml", "-o", "none", preexec_fn=capped)

    assert report(2 * MIB).returncode == 0
    assert "more than 2097152 entries" in report(2 * MIB + 1).stderr


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def sized(data):
    return varint(len(data)) + data


def snapshot(frames, payload_size, pool_size, file_size=0):
    frames = frames.ljust(file_size - 44, b"\0")
    checked = struct.pack("<QQQ", 44 + len(frames), payload_size, pool_size) + frames
    return b"\x89FABSCOPE\r\n\x1a" + struct.pack("<II", 1, zlib.crc32(checked)) + checked


@pytest.fixture(scope="module")
def payload():
    """The pool and the sections of a real snapshot."""
    saved = fabscope("snapshot", TOPOLOGY, "-o", "-", text=False, status=0).stdout
    data, pool_size = run("zstd", "-dc", input=saved[44:], text=False).stdout, int.from_bytes(saved[36:44], "little")
    return data[:pool_size], data[pool_size:]


def with_wide_pool(payload, size, file_size):
    pool, sections = payload
    whole, last = divmod(size - 1, 4 * MIB)
    frames = zstd(pool.ljust(4 * MIB, b"\0")) + zstd(bytes(4 * MIB)) * (whole - 1) + zstd(sections.rjust(last + 1, b"\0"))
    return snapshot(frames, size, size - len(sections), file_size)


def test_the_expansion_of_a_snapshot(payload):
    most = 64 * MIB + 500 * 10000
    assert accepted("-", data=with_wide_pool(payload, most, 10000)) == accepted(TOPOLOGY)
    assert "expands more than any" in refusal("-", data=with_wide_pool(payload, most + 1, 10000))
    assert "expands more than any" in refusal("-", data=with_wide_pool(payload, 1 << 32, 9 * MIB))


@big
@slow
def test_the_largest_snapshot(payload):
    assert accepted("-", data=with_wide_pool(payload, (1 << 32) - 1, 9 * MIB), cap=None) == accepted(TOPOLOGY)


@big
def test_a_snapshot_cannot_cost_far_more_than_it_holds(payload):
    def with_sections(more):
        data = b"".join(payload) + more
        return snapshot(b"".join(zstd(data[at:at + 4 * MIB]) for at in range(0, len(data), 4 * MIB)), len(data), len(payload[0]))

    def section(name, rows, columns=0):
        column = sized(b"lid") + b"\0\4" + sized(varint(rows) + b"\1")
        return sized(name) + varint(rows) + bytes(rows) + varint(columns) + column * columns

    assert accepted("-", data=with_sections(section(b"device_group_member", 5, 1) + section(b"of a later release", 5, 2)))
    assert accepted("-", data=with_sections(section(b"of a later release", 16 * MIB)))
    fabscope("report", "-X", "-", "-o", "none", input=with_sections(section(b"quarantined", 2 * MIB)), text=False,
             preexec_fn=capped, status=0)
    for more in (section(b"device_group_member", 5) * 2, section(b"device_group_member", 5, 2), section(b"counters", 2)):
        assert "corrupt" in refusal("-", data=with_sections(more))
    for more in (section(b"quarantined", 3 * MIB), section(b"of a later release", 16 * MIB + 1)):
        assert "beyond the limit" in refusal("-", data=with_sections(more))


def test_no_reader_of_xml_takes_a_doctype(tmp_path):
    (tmp_path / "secret").write_text("leaf004")
    doctype = f'<?xml version="1.0"?>\n<!DOCTYPE a [<!ENTITY e SYSTEM "file://{tmp_path}/secret">]>\n'
    assert "DOCTYPE" in refusal("-", data=f"{doctype}<Snapshot>&e;</Snapshot>".encode())
    assert "DOCTYPE" in refusal(TOPOLOGY, "--plan", "-", data=f"{doctype}<Topology>&e;</Topology>".encode())
    assert "DOCTYPE" in refusal(TOPOLOGY, "--plan", "-", data=workbook(1, sheet=doctype + SHEET))


def test_an_xml_attribute_is_read_whole():
    def xml(size):
        return (f'<Snapshot unixtime="{"7".rjust(size)}" stats="0"><Nodes><Node><NodeGUID>1</NodeGUID>'
                "<NodeType_Int>2</NodeType_Int></Node></Nodes></Snapshot>").encode()

    assert accepted("-", data=xml(65535)) == accepted("-", data=xml(1))
    assert "more than 65535 bytes of text" in refusal("-", data=xml(65536))


def test_omni_path_lids(tmp_path):
    text = mksnapshot(tmp_path, "--hosts", 4)[0].read_text()
    old = max(int(lid, 16) for lid in re.findall(r"<LID>0x(\w+)</LID>", text.split("</Nodes>")[0]))

    def moved(lid):
        data = re.sub(rf'(<LID>|<Value LID=")0x0*{old:x}\b', rf"\g<1>{lid:#x}", text)
        data = re.sub(r"(<LinearFDBSize>|<PortGroupFDBSize>)\w+", r"\g<1>1048576", data)
        return re.sub(r"<LinearFDBTop>\w+", "<LinearFDBTop>0xfffff", data).encode()

    assert accepted("-", data=moved(0xFFFFF))["routes"] == accepted("-", data=text.encode())["routes"]
    assert "not a number from 0 to 1048575" in refusal("-", data=moved(0x100000))


def row(cells):
    return "<row>" + "".join(f'<c t="inlineStr"><is><t>{cell}</t></is></c>' for cell in cells.strip().split(",")) + "</row>"


SHEET = f"<worksheet>{row(HEADING)}{row(CABLE)}</worksheet>"


def workbook(count, sheet=SHEET, stored=None, size=0):
    """`size` is that of all its members together."""
    members = {"Stühle": "",
               "xl/workbook.xml": "<w>" + "".join(f'<sheet name="s{i}" id="r{i}"/>' for i in range(count)) + "</w>",
               "xl/_rels/workbook.xml.rels": "<r>" + "".join(f'<a Id="r{i}" Target="{i}.xml"/>' for i in range(count)) + "</r>",
               **{f"xl/{i}.xml": sheet for i in range(stored or count)}}
    members["xl/0.xml"] += " " * (size - sum(map(len, members.values())))
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return data.getvalue()


def rows_read(plan, *more):
    result = accepted(TOPOLOGY, *more, "--plan", "-", data=plan if isinstance(plan, bytes) else plan.encode())
    return sum(file["rows"] for file in result["plan"]["files"])


def plan_refusal(plan, *more):
    return refusal(TOPOLOGY, *more, "--plan", "-", data=plan if isinstance(plan, bytes) else plan.encode())


def test_the_sheets_of_a_workbook():
    assert rows_read(workbook(256)) == 256
    assert "more than 256 sheets" in plan_refusal(workbook(257))
    assert "damaged workbook: it lacks xl/1.xml" in plan_refusal(workbook(2, stored=1))


@big
def test_the_size_of_a_workbook():
    assert rows_read(workbook(1, size=256 * MIB)) == 1
    assert "more than 256 MiB" in plan_refusal(workbook(1, size=256 * MIB + 1))


@big
def test_the_size_of_a_plan():
    plan = (b"SW leaf004\n P1 -> HCA node013 P1\n" + (b"#" * 4095 + b"\n") * 65536)[:256 * MIB]
    assert rows_read(plan) == 1
    assert "at most 256 MiB" in plan_refusal(plan + b"\n")


@big
def test_the_rows_of_all_plans(tmp_path):
    (tmp_path / "first").write_text(HEADING + CABLE * 1000)
    assert rows_read(HEADING + CABLE * (MIB - 1000), "--plan", tmp_path / "first") == MIB
    assert "more than 1,048,576 cables" in plan_refusal(HEADING + CABLE * (MIB - 999), "--plan", tmp_path / "first")


def test_the_columns_of_a_plan():
    assert rows_read("," * 252 + HEADING + "," * 252 + CABLE) == 1
    assert "no row of headings" in plan_refusal("," * 254 + HEADING + "," * 254 + CABLE)
    for before, expected in ((255, "'x' is no GUID"), (256, None)):
        heading, cable = (line.strip() + "," * (before - 3) + last + "\n" for line, last in ((HEADING, "Source GUID"), (CABLE, "x")))
        for plan in (heading + cable, workbook(1, f"<worksheet>{row(heading)}{row(cable)}</worksheet>")):
            assert expected in plan_refusal(plan) if expected else rows_read(plan) == 1


def test_the_titles_above_a_plan_and_the_length_of_a_row():
    assert rows_read("Hall 2,\n" * 99 + HEADING + CABLE) == 1
    assert "no row of headings" in plan_refusal("Hall 2,\n" * 100 + HEADING + CABLE)
    assert rows_read(HEADING + f"{CABLE.strip()},".ljust(65535, "x") + "\n") == 1
    assert "input:2: the row is longer than 64 KiB" in plan_refusal(HEADING + f"{CABLE.strip()},".ljust(65536, "x") + "\n")


@pytest.mark.parametrize("at, past, cause", [
    ("x[1-262142]", "x[1-262143]", "more than 262,144 names"),
    ("x" * 252 + "[100]", "x" * 252 + "[1000]", "longer than 255 bytes"),
], ids=["names", "bytes"])
def test_a_host_list(at, past, cause):
    def paths(more):
        return fabscope("paths", f"node[001-002],{more}", EXAMPLE, preexec_fn=capped)

    assert "host list" not in paths(at).stderr
    assert cause in paths(past).stderr


def test_a_snapshot_on_a_full_disk_leaves_the_old_one(tmp_path):
    inside = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c"]
    mount = 'mount -t tmpfs -o size=64k none "$0"'
    if run(*inside, mount, tmp_path).returncode:
        pytest.skip("needs a mount namespace")
    done = run(*inside, mount + """ && cd "$0" && echo old >saved || exit
        cat /dev/zero >filler 2>/dev/null
        for name in saved new; do "$1" snapshot "$2" -o $name; echo $?; done; cat saved; ls -A""", tmp_path, FABSCOPE, EXAMPLE)
    assert done.stdout.split() == ["3", "3", "old", "filler", "saved"] and done.stderr.count("No space left on device") == 2
