"""Silences: their hosts, reasons and ends; those that are mistyped or match nothing; no-break spaces."""

import re
import time

import pytest

from monitor import Daemon, Subnet, until
from plan_support import as_json, by_names, of_kind, routed
from support import ROOT, check, fabscope

EXAMPLE = ROOT / "examples/faulty-fabric"


@pytest.fixture
def config(tmp_path):
    return tmp_path / "check.conf"


@pytest.mark.parametrize("kind, nearest", [("link-error", "link-errors"), ("link_slow", "link-slow"), ("lnk-slo*", "link-slow")])
def test_an_unknown_kind_is_an_error(config, kind, nearest):
    config.write_text(f"\nsilence {kind} leaf002\n")
    assert (f"{config}:2: there is no kind of finding '{kind}'; the nearest is '{nearest}'"
            in fabscope("check", "-c", config, EXAMPLE, status=3).stderr)


def test_every_documented_kind_can_be_silenced(config):
    page = (ROOT / "docs/findings.md").read_text().partition("## Links")[2].partition("## Captures")[0]
    kinds = re.findall("`(.*?)`", "".join(re.findall(r"^\| (`[^|]*)\|", page, re.MULTILINE)))
    config.write_text("".join(f"silence {kind}\n" for kind in kinds))
    assert len(kinds) > 30 and of_kind(check("-c", config, EXAMPLE, status=0), *kinds) == []


def test_a_silence_that_matches_nothing_is_reported(config):
    config.write_text("silence link-missing leaf002\nsilence link-* leaf002\nsilence link-slow leaf999\nsilence pcie\n")
    [finding] = of_kind(check("-c", config, EXAMPLE), "silence-unused")
    assert finding["evidence"] == [f"{config}:3: silence link-slow leaf999", f"{config}:4: silence pcie"]
    assert finding["severity"] == "info"
    assert of_kind(as_json("paths", "-c", config, "node001,node002", EXAMPLE), "silence-unused") == [finding]
    assert fabscope("export", "drain", "--config", config, EXAMPLE, status=0).stderr.count("matches no finding") == 2
    config.write_text("silence link-missing leaf002\n")
    assert of_kind(check("-c", config, EXAMPLE), "silence-unused") == []


@pytest.mark.parametrize("space", [b"\xc2\xa0", b"\xe2\x80\xaf"])
def test_a_no_break_space_in_settings_is_a_space(config, space):
    text = b" symbol_errors = 65000 \nsilence link-missing leaf002 \nsilence route-* \n"
    config.write_bytes(text)
    plain = check("-c", config, EXAMPLE)
    config.write_bytes(text.replace(b" ", space))
    assert check("-c", config, EXAMPLE) == plain and plain["silenced"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_settings_as_windows_saves_them(config, encoding):
    text = "symbol_errors = 65000\nsilence link-missing 'leaf002'\n"
    config.write_text(text)
    plain = check("-c", config, EXAMPLE)
    config.write_text(text, encoding=encoding, newline="\r\n")
    assert check("-c", config, EXAMPLE) == plain and plain["silenced"]


@pytest.mark.parametrize("words", [("paths", "a mlx5_0, b c", "--adapters", "mlx5_0, mlx5_1"),
                                   ("whatif", "--cable", "a mlx5_0", "--cable", "b, c"), ("whatif", "--switch", "leaf "),
                                   ("export", "slurm", "--adapters", "mlx5_1, mlx5_0")])
def test_a_no_break_space_in_a_list_is_a_space(tmp_path, words):
    files = routed(tmp_path, [(f"{host} mlx5_0", 1, "leaf", i) for i, host in enumerate("abcde", 1)])
    plain, pasted = (fabscope(*(word.replace(" ", space) for word in words), *files) for space in " \xa0")
    assert plain.returncode != 3 and (pasted.returncode, pasted.stdout) == (plain.returncode, plain.stdout)


@pytest.fixture
def slow_hosts(tmp_path):
    """Slow links at gpu1, gpu6, gpu11 and gpu16, each on a leaf of its own."""
    links = [(f"gpu{i}.example.org mlx5_0", 1, f"leaf{i % 4}", i, "1xHDR" if i in (1, 6, 11, 16) else "4xHDR") for i in range(1, 33)]
    return by_names(tmp_path / "fabric", links + [(f"leaf{i}", 40, "spine", i + 1) for i in range(4)])


@pytest.mark.parametrize("node, hosts", [
    ("gpu[10-16]", "gpu11 gpu16"), ("GPU[1,16]", "gpu1 gpu16"), ("gpu1,gpu6", "gpu1 gpu6"), ("gpu1, gpu6", "gpu1 gpu6"),
    ("gpu6,gpu1? 1", "gpu6 gpu11 gpu16"), ("gpu6, 1", "gpu6"), ("'gpu[1-10] mlx5_0'", "gpu1 gpu6"), ("'gpu[1-10] mlx5_1'", ""),
    ("leaf[0,1]", "gpu1 gpu16"), ("gpu[16]", "gpu1 gpu6"), ("gpu[1-5]*", "gpu1 gpu11 gpu16"), ("gpu[1-100000]", "gpu1 gpu6 gpu11 gpu16")])
def test_host_lists_and_shell_patterns(config, slow_hosts, node, hosts):
    config.write_text(f"silence link-slow {node}\n")
    assert {host for finding in check("-c", config, slow_hosts)["silenced"] for host in finding["hosts"]} == set(hosts.split())


@pytest.mark.parametrize("node, status", [("gpu[005-", 3), ("gpu[1", 3), ("gpu[1-]", 1), ("gpu[a", 1), ("'gpu\\[1'", 1)])
def test_only_an_open_list_of_numbers_is_refused(config, slow_hosts, node, status):
    config.write_text(f"silence link-slow {node}\n")
    assert ("lacks its ']'" in fabscope("check", "-c", config, slow_hosts, status=status).stderr) == (status == 3)


@pytest.mark.parametrize("typed, end", [
    *((day, "2999-01-16T00:00:00") for day in (
        "2999-01-15", "2999/1/15", "15.1.2999", "15. 01. 2999", "01/15/2999", "15/01/2999", "15 Jan 2999", "15-JAN-2999",
        "January 15th, 2999", "Tue, 15 Jan. 2999", "'2999-01-15'", "2999-01-15  # a comment", "\xa02999-01-15,")),
    ("02.01.2999", "2999-01-03T00:00:00"), ("2999-01-15 18:30", "2999-01-15T18:30:00"), ("Jan 15 2999 at 18:30", "2999-01-15T18:30:00"),
    ("2999-01-15T18:30:00+02:00", "2999-01-15T16:30:00")])
def test_dates_as_people_type_them(config, slow_hosts, typed, end):
    config.write_text(f"silence link-slow gpu6 until {typed}\n")
    assert check("-c", config, slow_hosts)["silenced"][0]["silence"]["until"] == f"{end}.000Z"


@pytest.mark.parametrize("rest, message", [
    ("until 01/02/2999", "write 2999-02-01 or 2999-01-02"), ("until tomorrow", "'tomorrow' is no date"), ("until", "no date"),
    ("until 15.1.99", "no date"), ("until 2999-02-30", "no date"), ("until 18:00", "no date"), ("until 2999-01-15 soon", "no date"),
    ("because of dust until 2999-13-01", "no date"), ("1 dusty", "[because REASON]"),
    ("until 15 Jan 2999 cable on order", "until 15 Jan 2999 because cable on order"), (",gpu[005-", "lacks its ']'"),
    (",gpu[16-10]", "")])
def test_an_unclear_silence_is_refused(config, slow_hosts, rest, message):
    config.write_text(f"\nsilence link-slow gpu6{'' if rest[0] == ',' else ' '}{rest}\n")
    error = fabscope("check", "-c", config, slow_hosts, status=3).stderr
    assert f"{config}:2: " in error and message in error


@pytest.mark.parametrize("rest, reason, has_end", [
    ("until 2999-01-15 because ticket #12: it's dusty", "ticket #12: it's dusty", True), ("Because dust, Until 15 Jan 2999", "dust", True),
    ('reason="a until b" until=2999-01-15 # c', "a until b", True), ("because we wait until it comes", "we wait until it comes", False),
    ("# until 2001-01-01", 'with no end; only a comment says "until 2001-01-01"', False),
    ("port 1 # built so", "built so", False), ("because \x1b[2J%s", "\x1b[2J%s", False)])
def test_the_reason_and_the_end_are_shown(config, slow_hosts, rest, reason, has_end):
    config.write_text(f"silence link-slow gpu6 {rest}\n")
    [finding] = check("-c", config, slow_hosts)["silenced"]
    assert (finding["silence"]["reason"], "until" in finding["silence"], finding["silence"]["ended"]) == (reason, has_end, False)
    text = fabscope("check", "-v", "-c", config, slow_hosts).stdout
    assert f"Silenced{' until 2999-01-15' * has_end}: {reason.partition(chr(27))[0]}" in text and "\x1b" not in text


def test_a_silence_that_has_ended_says_so(config, slow_hosts):
    config.write_text("silence link-slow gpu6 until 2001-02-03 because RMA 7\nsilence pcie until 2001-02-03\n")
    result = check("-c", config, slow_hosts, status=1)
    assert not result["silenced"] and [(finding["hosts"], finding["silence"]["ended"])
                                       for finding in result["findings"] if "silence" in finding] == [(["gpu6"], True)]
    [note] = of_kind(result, "silence-unused")
    assert note["summary"].startswith("2 silences have ended") and len(note["evidence"]) == 2
    assert "No longer silenced; that was until 2001-02-03: RMA 7" in fabscope("check", "-v", "-c", config, slow_hosts).stdout
    done = fabscope("export", "drain", "--config", config, slow_hosts, status=0)
    assert done.stdout == "gpu[1,6,11,16]\n" and done.stderr.count("has ended") == 2


def test_a_running_daemon_raises_the_alarm_when_a_silence_ends(tmp_path, config):
    with Subnet(tmp_path) as subnet:
        subnet("retrain", "node002", 1, "1x")
        subnet("sweep")
        end = int(time.time()) + 4
        config.write_text(f"silence link-* node[001-004] until {time.strftime('%F %T', time.gmtime(end))}\n")
        with Daemon(subnet, tmp_path, "--settings", config, interval="0.5") as daemon:
            [alarm] = until(daemon.alarms)
            assert alarm["hosts"] == ["node002"] and time.time() >= end
