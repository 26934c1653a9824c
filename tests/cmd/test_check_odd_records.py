"""A damaged record of a text dump is named and skipped, and the rest is checked."""

import re
import shutil

import pytest
from failing_malloc import faults_without_memory
from iblab import serious, subnet
from support import ROOT, check, fabscope

pytestmark = pytest.mark.plain_build
EXAMPLE = ROOT / "examples/faulty-fabric"
TOOLS = {"topology": "ibnetdiscover", "ports": "ibnetdiscover -p", "links": "iblinkinfo", "link-lines": "iblinkinfo -l",
         "switches": "iblinkinfo --switches-only", "tables": "dump_fts", "errors": "ibqueryerrors -r",
         "traffic": "ibqueryerrors --counters", "counters": "perfquery -l {leaf} 1-4"}
OPENSM = ["opensm-subnet.lst", "opensm.fdbs", "opensm-lfts.dump", "opensm-sl2vl.dump"]
TOPOLOGIES = ["topology", "ports", "links", "link-lines", "switches", "opensm-subnet.lst"]


@pytest.fixture(scope="module")
def dumps(tmp_path_factory):
    """Of a fabric whose one fault is errors at port 3 of leaf001."""
    with subnet(tmp_path_factory.mktemp("lab"), "fattree --hosts 4 --radix 4", "--dumps", "--sm-opt", "qos TRUE") as net:
        net.lab("set", "leaf001", 3, "SymbolErrorCounter=500")
        net.lab("set", "leaf002", 1, "VL15Dropped=1")
        for name, command in TOOLS.items():
            # The simulator's client library crashes if a reply arrives while a tool reopens its port.
            attempts = (net.run(*command.format(leaf=net.lid("leaf001")).split()) for _ in range(5))
            (net.folder / name).write_text(next(done for done in attempts if done.returncode >= 0).stdout)
        for name in OPENSM:
            shutil.copy(f"{net.env['LAB']}/{name}", net.folder)
    (net.folder / "names").write_text("".join(f'0x02005a00000000{n}0 "rack {n}"\n' for n in range(1, 5)))
    return net.folder


def companions(dumps, name):
    return [dumps / "tables"] if name in TOPOLOGIES else [dumps / "topology"]


def damaged(line):
    """The line with its first GUID or number edited, and with its first word spoilt."""
    yield re.sub(r"(200(5a|ca)0000)0000", r"\1hide", line, count=1)
    yield re.sub(r"\d", "?", line, count=1)
    yield "?" + line.lstrip()[1:]


@pytest.mark.parametrize("name", [*TOOLS, *OPENSM, "names"])
def test_no_damaged_line_refuses_a_file_or_blames_the_fabric(dumps, tmp_path, name):
    def faults(result):
        return {(finding["kind"], *sorted(port["guid"] for port in finding["ports"])) for finding in serious(result)
                if finding["kind"] != "incomplete-input"}

    def extent(result):
        return [result["fabric"][key] for key in ("switches", "adapters", "links")], result["routes"]

    lines = (dumps / name).read_text().splitlines()
    whole = check(dumps / name, *companions(dumps, name))
    for number, line in list(enumerate(lines))[:60]:
        for edit in set(damaged(line)) - {line, "?"}:
            (tmp_path / name).write_text("\n".join([*lines[:number], edit, *lines[number + 1:], ""]))
            result = check(tmp_path / name, *companions(dumps, name))
            assert faults(result) <= faults(whole), edit
            if extent(result) != extent(whole):
                assert "incomplete-input" in {finding["kind"] for finding in serious(result)}, edit


@pytest.mark.parametrize("name, good, bad", [
    ("topology", '"H-0200ca0000000030"', '"H-0200ca0000hidden"'),
    ("topology", '\n[2]\t', '\n[99]\t'),
    ("topology", 'Switch\t4 "S-02005a0000000030"', 'Switch\t4 "S-02005a0000hidden"'),
    ("ports", "4x HDR - SW", "4x HDR - ??"),
    ("links", "Switch: 0x02005a0000000030", "Switch: 0x02005a0000hidden"),
    ("link-lines", "==>  0x02005a0000000030", "==>  0x02005a0000hidden"),
    ("opensm-subnet.lst", "PN:02", "PN:??"),
    ("tables", "0x0004 0", "0x0004 ?"),
    ("opensm.fdbs", "0x0004 : 0", "0x0004 : ?"),
    ("opensm-sl2vl.dump", "1   : 0  1", "1   : 0  ?"),
    ("errors", "3: [SymbolErrorCounter == 500", "3: [SymbolErrorCounter == 5?0"),
    ("counters", "Lid 2 port 3", "Lid ? port 3"),
    ("counters", "....500", "....5?0"),
    ("names", '"rack 2"', '"rack 2'),
])
def test_the_record_is_named(dumps, tmp_path, name, good, bad):
    text = (dumps / name).read_text()
    number = text[:text.index(good) + 1].count("\n") + 1
    (tmp_path / name).write_text(text.replace(good, bad, 1))
    findings = serious(check(tmp_path / name, *companions(dumps, name), status=1))
    assert {finding["kind"] for finding in findings} == {"incomplete-input"}
    # A title of perfquery is a comment, so its loss shows on the next line.
    assert any(re.search(rf"{name}:({number}|{number + 1}): .* skipped", finding["summary"]) for finding in findings)


def test_the_rest_is_checked(tmp_path):
    shutil.copytree(EXAMPLE, tmp_path / "dumps")
    topology = tmp_path / "dumps/ibnetdiscover.txt"
    topology.write_text(topology.read_text().replace('0200ca0000000030"', '0200ca0000hidden"'))
    assert {"incomplete-input", "link-slow", "link-errors"} <= {finding["kind"] for finding in serious(check(topology.parent))}


def test_a_name_map_given_by_its_option_must_be_sound(tmp_path):
    (tmp_path / "map").write_text('0x02005a0000000010 "one"\n0x02005a0000000020 "two\n')
    assert "map:2: " in fabscope("check", "--node-name-map", tmp_path / "map", EXAMPLE, status=3).stderr


def test_a_graph_is_no_name_map(tmp_path):
    shutil.copytree(EXAMPLE, tmp_path / "dumps")
    graph = tmp_path / "dumps/fabric.dot"
    graph.write_text(fabscope("export", "dot", EXAMPLE, status=0).stdout)
    assert "not a fabric dump" in fabscope("check", EXAMPLE, graph, status=3).stderr
    assert check(graph.parent)["findings"] == check(EXAMPLE)["findings"]


@pytest.mark.parametrize("names", [["topology", "tables", "errors", "names"], ["ports", "counters", "opensm-sl2vl.dump"],
                                   ["switches", "errors"], ["opensm-subnet.lst", "opensm.fdbs", "traffic"]], ids=" ".join)
def test_a_failed_allocation_is_no_odd_record(dumps, tmp_path, names):
    assert faults_without_memory(tmp_path, "check", *(dumps / name for name in names)) == []
