"""`check --since`, the filters, and the first line."""

import re

import pytest
from monitor import Subnet
from support import ROOT, check, fabscope, mksnapshot

EXAMPLE = ROOT / "examples/faulty-fabric"
TOPOLOGY = EXAMPLE / "ibnetdiscover.txt"
BAD = "SymbolErrorCounter=5000"


def kinds(findings):
    return sorted(finding["kind"] for finding in findings)


def states(result, group="findings", kind="link-errors"):
    """The state of each leaf's port that has such a finding."""
    return {(port["node"], port["port"]): port["state"] for finding in result[group] if finding["kind"] == kind
            for port in finding["ports"] if port["node"].startswith("leaf")}


@pytest.fixture
def subnet(tmp_path):
    """Three leaves of four hosts, on ports 1 to 4."""
    with Subnet(tmp_path, hosts=12, radix=8) as lab:
        yield lab


def snapshot(subnet, name, *options):
    fabscope("snapshot", "-o", name, *options, env=subnet.attached, cwd=subnet.folder)
    return subnet.folder / name


def test_findings_are_new_open_or_fixed(subnet):
    for port in (1, 2, 3):
        subnet("set", "leaf001", port, BAD)
    old = snapshot(subnet, "old.fab")
    for port in (1, 3):
        subnet("set", "leaf001", port, "SymbolErrorCounter=0")
    subnet("unlink", "leaf001", 3)
    subnet("sweep")
    subnet("set", "leaf002", 4, BAD)
    result = check("--since", old, env=subnet.attached, cwd=subnet.folder)
    assert states(result) == {("leaf001", 2): "open", ("leaf002", 4): "new"}
    assert states(result, "fixed") == {("leaf001", 1): "fixed"}
    assert states(result, "not_rechecked") == {("leaf001", 3): "not_rechecked"}
    assert all(finding["state"] == finding["ports"][0]["state"] for finding in result["findings"] if finding["ports"])

    blind = check(snapshot(subnet, "blind.fab", "--skip", "counters"), "--since", old)
    assert not blind["fixed"] and len(states(blind, "not_rechecked")) == 3
    chosen = check(snapshot(subnet, "new.fab"), "--since", old, "--on", "leaf002")
    assert states(chosen) == {("leaf002", 4): "new"} and not chosen["fixed"]


def test_places_are_matched_however_they_are_folded(tmp_path):
    def slow(name, count):
        """A star of 40 hosts, of which the first `count` run at 1x."""
        rate = ["1xHDR" if port <= count else "4xHDR" for port in range(41)]
        text = 'switchguid=0x100(100)\nSwitch\t40 "S-0000000000000100"\t\t# "leaf001" enhanced port 0 lid 100 lmc 0\n'
        text += "".join(f'[{n}]\t"H-{0x1000 + 2 * n:016x}"[1]({0x1001 + 2 * n:x}) \t\t# "node{n:03} mlx5_0" lid {n} {rate[n]}\n'
                        for n in range(1, 41))
        text += "".join(f'\ncaguid={0x1000 + 2 * n:#x}\nCa\t1 "H-{0x1000 + 2 * n:016x}"\t\t# "node{n:03} mlx5_0"\n'
                        f'[1]({0x1001 + 2 * n:x}) \t"S-0000000000000100"[{n}]\t\t# lid {n} lmc 0 "leaf001" lid 100 {rate[n]}\n'
                        for n in range(1, 41))
        (tmp_path / name).write_text(text)
        return tmp_path / name

    one, many = slow("one", 1), slow("many", 9)
    grown = check(many, "--since", one)
    assert [finding["state"] for finding in grown["findings"]] == ["new"] and not grown["fixed"]
    assert states(grown, kind="link-slow") == {("leaf001", n): "open" if n == 1 else "new" for n in range(1, 10)}
    shrunk = check(one, "--since", many)
    assert [finding["state"] for finding in shrunk["findings"]] == ["open"] and not shrunk["fixed"]
    assert states(shrunk, "partly_fixed", "link-slow") == {("leaf001", n): "open" if n == 1 else "fixed" for n in range(1, 10)}
    assert kinds(check(slow("none", 0), "--since", many)["fixed"]) == ["link-slow"]


def test_what_this_reading_cannot_show_is_not_fixed():
    result = check(TOPOLOGY, "--since", EXAMPLE)
    assert not result["fixed"] and {"link-errors", "route-broken"} <= set(kinds(result["not_rechecked"]))
    assert {finding["state"] for finding in check(EXAMPLE, "--since", EXAMPLE)["findings"]} == {"open"}
    assert not {"since", "fixed", "hidden"} & set(check(EXAMPLE))


def test_an_earlier_reading_of_another_subnet_is_refused(tmp_path):
    other, _ = mksnapshot(tmp_path, "--hosts", 16)
    assert "another subnet" in fabscope("check", EXAMPLE, "--since", other, status=3).stderr


@pytest.mark.parametrize("options, listed, unlisted", [
    (["--severity", "Critical"], {"link-errors"}, {"link-slow"}),
    (["--kind", "link-s*,cable", "--kind", "link-errors"], {"link-errors", "link-slow"}, {"link-missing", "route-broken"}),
    (["--on", "LEAF003"], {"link-errors", "link-slow"}, {"link-missing"}),
    (["--on", "leaf[001-002],leaf002"], {"link-missing"}, {"link-errors", "link-slow"}),
    (["--on", "sp*1"], {"link-slow"}, {"link-errors"}),
    (["--on", "leaf003", "--severity", "critical"], {"link-errors"}, {"link-slow", "link-missing"}),
    (["--kind", "firmware"], set(), {"link-errors", "link-slow"}),
])
def test_filters_shorten_the_list_but_not_the_verdict(options, listed, unlisted):
    result = check(EXAMPLE, *options)
    found = set(kinds(result["findings"]))
    assert listed <= found and not unlisted & found and result["status"] == "critical"
    assert result["hidden"] == len(check(EXAMPLE)["findings"]) - len(result["findings"])
    text = fabscope("check", "-v", EXAMPLE, *options, status=2).stdout
    assert sorted(re.findall(r"^ ?\d+\. \w+ ([\w-]+):", text, re.MULTILINE)) == kinds(result["findings"])


def test_a_guid_chooses_what_the_name_does():
    port = next(finding for finding in check(EXAMPLE)["findings"] if finding["kind"] == "link-slow")["ports"][0]
    assert check(EXAMPLE, "--on", port["guid"]) == check(EXAMPLE, "--on", port["node"])


@pytest.mark.parametrize("option, value, named", [
    ("--severity", "bad", "bad"), ("--kind", "link-erors", "link-errors"), ("--kind", "", "--kind"), ("--on", " ", "--on"),
    ("--on", "node[015-017]", "node017"), ("--on", "rack*", "rack*"), ("--on", "0x1234", "0x1234"), ("--on", "node[1-", "--on"),
    ("--on", "n[1-300]*", "256"),
])
def test_a_filter_that_names_nothing_is_an_error(option, value, named):
    done = fabscope("check", EXAMPLE, option, value, status=3)
    assert named in done.stderr and not done.stdout


@pytest.mark.parametrize("name", ["leaf003", "a|b=1", "a\rb|", "é" * 30])
def test_the_first_line_is_a_monitoring_plugins(tmp_path, name):
    (tmp_path / "dump").write_text(TOPOLOGY.read_text().replace("leaf002", name).replace("leaf003", name + "x"))
    result = check(tmp_path / "dump")
    text = fabscope("check", "-v", tmp_path / "dump").stdout
    words, data = text.split("\n")[0].split("|")
    assert text.count("|") == 1 and "\r" not in text
    assert re.match(r"WARNING: 0 critical, \d+ warnings?, \d+ info; ", words)
    assert name != "leaf003" or result["findings"][0]["summary"][:100] in words
    assert re.fullmatch(r"( \w{1,19}=\d+)+", data)
    assert {label: int(value) for label, value in re.findall(r"(\w+)=(\d+)", data)} == {
        **{level: sum(finding["severity"] == level for finding in result["findings"]) for level in ("critical", "warning", "info")},
        **{part: result["fabric"][part] for part in ("switches", "adapters", "links")}}
