"""Damaged, failed and prefixed input: what was given but not used is named, and nothing false is believed."""

import bz2
import gzip
import io
import itertools
import lzma
import re
import tarfile
import zipfile

import pytest
from support import OPAREPORT, ROOT, capped, check, fabscope, mksnapshot, run

EXAMPLE = ROOT / "examples/faulty-fabric"
TOPOLOGY, TABLES, ERRORS = (EXAMPLE / name for name in ("ibnetdiscover.txt", "dump_fts.txt", "ibqueryerrors.txt"))
PERFQUERY = "# Port counters: Lid {} port {}\nPortSelect:......1\nSymbolErrorCounter:.....{}\nLinkDownedCounter:.....0\n"


def stored_gzip(data):
    """Not deflated, so that one digit can be changed and only the checksum tells."""
    return gzip.compress(data, compresslevel=0)


def tar_of(data):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        member = tarfile.TarInfo("errors")
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))
    return packed.getvalue() + bytes(1 << 18)


def zip_of(data):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("errors", data)
    return packed.getvalue()


def stored_zstd(data):
    return run("zstd", "--check", "--no-compress-literals", "--fast=1000", input=data, text=False, status=0).stdout


@pytest.mark.parametrize("pack", [
    stored_gzip, zip_of, stored_zstd, lambda data: stored_gzip(tar_of(data)), lambda data: tar_of(stored_gzip(data)),
    lambda data: stored_gzip(b"# first\n") + stored_gzip(data)])
def test_one_changed_digit_is_noticed(tmp_path, pack):
    packed = pack(ERRORS.read_bytes())
    (path := tmp_path / "errors").write_bytes(packed)
    assert check(TOPOLOGY, path) == check(TOPOLOGY, ERRORS) and b"7074" in packed
    path.write_bytes(packed.replace(b"7074", b"1074"))
    assert f"{path}" in (message := fabscope("check", TOPOLOGY, path, status=3).stderr) and "corrupt" in message


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress])
def test_a_damaged_second_stream_is_not_dropped(tmp_path, pack):
    first, second = pack(TOPOLOGY.read_bytes()), pack(ERRORS.read_bytes())
    assert check("-", input=first + second, text=False) == check(TOPOLOGY, ERRORS)
    assert b"corrupt" in fabscope("check", "-", input=first + b"X" + second[1:], text=False, status=3).stderr


def test_the_checksum_behind_a_document_is_read(tmp_path):
    snapshot, _ = mksnapshot(tmp_path, "--hosts", 4)
    packed = bytearray(gzip.compress(snapshot.read_bytes() + b"\n$ " + b" " * 300000))
    packed[-6] ^= 1
    assert b"corrupt" in fabscope("check", "-", input=bytes(packed), text=False, status=3).stderr


def test_settings_that_are_cut_short_are_refused(tmp_path):
    (path := tmp_path / "settings.gz").write_bytes(stored_gzip(b"# limits\n" * 9)[:-20])
    assert "cut short" in fabscope("check", "-c", path, TOPOLOGY, status=3).stderr


@pytest.mark.parametrize("content, why", [
    ("", "the file is empty"),
    ("\n\n", "the file is empty"),
    ("ibwarn: [7] mad_rpc_open_port: can't open UMAD port ((null):0)\nibqueryerrors: iberror: failed: Failed to open port\n", "UMAD"),
    ("bash: ibqueryerrors: command not found\n", "command not found"),
    ("admin1: ssh: connect to host admin1 port 22: No route to host\n", "No route"),
    (None, "a link to nothing"),
])
def test_a_failed_dump_in_a_folder_is_a_warning(tmp_path, content, why):
    snapshot, _ = mksnapshot(tmp_path, "--hosts", 4)
    (tmp_path / "truth.json").unlink()
    assert check(tmp_path)["status"] == "ok"
    failed = tmp_path / "errors.txt"
    failed.symlink_to("gone") if content is None else failed.write_text(content)
    [finding] = check(tmp_path, status=1)["findings"]
    assert finding["kind"] == "incomplete-input" and f"{failed} was not used" in finding["summary"] and why in finding["summary"]
    snapshot.unlink()
    assert why in fabscope("check", tmp_path, status=3).stderr


def test_a_failed_dump_after_another_is_a_warning():
    result = check("-", input=TOPOLOGY.read_text() + "bash: ibqueryerrors: command not found\n")
    assert result["findings"][0]["kind"] == "incomplete-input" and "not found" in result["findings"][0]["summary"]


def test_other_files_are_named_without_a_warning(tmp_path):
    (tmp_path / "topology").write_bytes(TOPOLOGY.read_bytes())
    (tmp_path / "README").write_text("Collected on Monday.\n")
    (tmp_path / "opensm.log").write_text("")
    result = check(tmp_path)
    assert result["findings"] == check(TOPOLOGY)["findings"]
    assert [item["reason"].split()[0] for item in result["not_checked"] if item["check"] == "files"] == \
        [f"{tmp_path}/README", f"{tmp_path}/opensm.log"]


def prefixed(host, text):
    return [f"{host}: {line}" for line in text.splitlines(keepends=True)]


@pytest.mark.parametrize("host", ["admin1", "a-1.example.org", " 0"])
def test_dumps_that_came_through_pdsh(tmp_path, host):
    for path in EXAMPLE.iterdir():
        (tmp_path / path.name).write_text("".join(prefixed(host, path.read_text())))
    assert check(tmp_path) == check(EXAMPLE)
    assert check("-", input=TOPOLOGY.read_text() + (tmp_path / ERRORS.name).read_text()) == check(TOPOLOGY, ERRORS)


def test_xml_that_came_through_pdsh(tmp_path):
    snapshot, _ = mksnapshot(tmp_path, "--hosts", 8, "--fault", "errors")
    assert check("-", input="".join(prefixed("admin1", snapshot.read_text()))) == check(snapshot)


def test_the_lines_of_several_hosts_may_be_mixed():
    dumps = {f"h{port}": PERFQUERY.format(3, port, 500 * port) for port in (1, 2, 3)}
    want = check(TOPOLOGY, "-", input="".join(dumps.values()))
    assert [finding["kind"] for finding in want["findings"]].count("link-errors") == 3
    mixed = "".join(itertools.chain(*zip(*(prefixed(host, text) for host, text in dumps.items()))))
    assert check(TOPOLOGY, "-", input=mixed) == want
    assert check(TOPOLOGY, "-", input="".join(f"{'-' * 16}\n{host}\n{'-' * 16}\n{text}" for host, text in dumps.items())) == want
    lost = check(TOPOLOGY, "-", input=mixed + "pdsh@admin1: h4: ssh exited with exit code 255\n")
    assert any("h4: ssh exited" in finding["summary"] for finding in lost["findings"])


def test_traffic_counters_alone_cannot_be_checked():
    traffic = "# Port extended counters: Lid 3 port 1\nPortSelect:....1\nPortXmitData:....904\nPortRcvData:....975\n"
    assert "nothing to check" in fabscope("check", "-", input=traffic, status=3).stderr
    assert check("-", input=PERFQUERY.format(3, 1, 0))["status"] == "ok"


def test_unknown_routes_allow_no_word_on_credit_loops():
    first_table = "Unicast lids" + TABLES.read_text().split("Unicast lids")[1]
    result = check(TOPOLOGY, "-", input=first_table)
    assert result["routes"]["unknown"] and result["routes"]["credit_loop"] is None
    assert "credit-loops" in [item["check"] for item in result["not_checked"]]
    assert "no credit loop" not in fabscope("check", TOPOLOGY, "-", input=first_table).stdout
    assert check(EXAMPLE)["routes"]["credit_loop"] is False


@pytest.mark.parametrize("shape", [["ring"], ["torus"], ["torus", "--own-sls", "--lmc", "1"]])
def test_each_step_of_a_credit_loop_has_a_route(tmp_path, shape):
    snapshot, _ = mksnapshot(tmp_path, "--shape", *shape, "--hosts", 50, "--per-switch", 2, "--fault", "credit-loop")
    [loop] = [finding for finding in check(snapshot)["findings"] if finding["kind"] == "credit-loop"]
    steps = [(port["guid"], str(port["port"])) for port in loop["ports"]]
    assert len(loop["evidence"]) == len(steps) > 2
    for index, text in enumerate(loop["evidence"]):
        source, lid = re.search(r"route from (\S+ \S+) .*LID (\d+)", text).groups()
        route = run(OPAREPORT, "-X", snapshot, "-o", "route", "-S", f"node:{source}", "-D", f"lid:{lid}", status=0).stdout
        exits = re.findall(r"^\s*\d+g +(0x\w+) +(\d+) SW", route, re.M)
        assert (steps[index], steps[(index + 1) % len(steps)]) in zip(exits, exits[1:]), route


@pytest.mark.plain_build
def test_many_fragments_of_a_chain_merge_in_linear_time():
    """Each touches only its neighbours, and they come in an order in which none fits at once. `capped` stops a square."""
    count = 30000

    def fragment(n):
        links = "".join(f'[{port}]\t"S-{m:016x}"[{3 - port}]\t\t# "s{m}" lid {m} 4xHDR\n'
                        for port, m in ((1, n - 1), (2, n + 1)) if 0 < m <= count)
        return f'h{n * 7919 % count}: ' + f'vendid=0x2c9\nSwitch\t2 "S-{n:016x}"\t\t# "s{n}" base port 0 lid {n} lmc 0\n{links}'.replace(
            "\n", f"\nh{n * 7919 % count}: ") + "\n"

    result = check("-", input="".join(map(fragment, range(1, count + 1))), preexec_fn=capped)
    assert (result["fabric"]["switches"], result["fabric"]["links"]) == (count, count - 1)
