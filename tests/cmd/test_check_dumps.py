"""`check` on what the real tools write in the simulator, beside ibdmchk."""

import json
import os
import re
import shutil

import pytest
from support import LAB, check, run

pytestmark = pytest.mark.plain_build
DUMPS = ["opensm-subnet.lst", "opensm.fdbs", "opensm.mcfdbs", "opensm-lfts.dump", "opensm-sl2vl.dump"]
TOOLS = {"topology": ["ibnetdiscover"], "grouped": ["ibnetdiscover", "-g", "-f"], "ports": ["ibnetdiscover", "-p"],
         "links": ["iblinkinfo"], "link-lines": ["iblinkinfo", "-l"], "tables": ["dump_fts"],
         "errors": ["ibqueryerrors", "-r"]}


def collect(folder, net, engine, tools=()):
    """Brings a lab up, and keeps OpenSM's dumps and the tools' output in `folder`."""
    run(LAB / "mknet", *net, "-o", folder / "net", "--truth", folder / "truth", status=0)
    where = run(LAB / "lab", "up", "--dumps", "--sm-opt", "qos TRUE", "--engine", engine, folder / "net", status=0).stdout.strip()
    env = {**os.environ, "LAB": where}
    try:
        for name in DUMPS:
            shutil.copy(f"{where}/{name}", folder)
        for name in tools:
            # The simulator's client library crashes if a reply arrives while a tool reopens its port.
            attempts = (run(LAB / "lab", "exec", *TOOLS[name], env=env, cwd=folder) for _ in range(5))
            (folder / name).write_text(next(done for done in attempts if done.returncode >= 0).stdout)
    finally:
        run(LAB / "lab", "down", env=env)
    return json.loads((folder / "truth").read_text())


def ibdmchk(folder):
    return run("stdbuf", "-oL", "ibdmchk", "-s", folder / DUMPS[0], "-f", folder / DUMPS[1], "-m", folder / DUMPS[2], cwd=folder).stdout


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tree")
    return folder, collect(folder, ["fattree", "--hosts", "32", "--radix", "8", "--faults", "width=1,speed=1,errors=1"], "ftree", TOOLS)


@pytest.mark.parametrize("net, engine, loops", [
    (["ring", "--hosts", "12", "--switches", "6"], "minhop", True),
    (["torus", "--hosts", "64"], "dor", True),
    (["dragonfly", "--hosts", "72"], "minhop", True),
    (["rail", "--hosts", "8"], "ftree", False),
], ids=str)
def test_loop_verdicts_agree_with_ibdmchk(tmp_path, net, engine, loops):
    collect(tmp_path, net, engine)
    oracle = ibdmchk(tmp_path)
    assert ("credit loops in routing" in oracle, "no credit loops found" in oracle) == (loops, not loops)
    for files in (DUMPS[:3], DUMPS):
        result = check(*(tmp_path / name for name in files))
        assert result["routes"]["credit_loop"] == loops
        assert result["routes"]["routed"] == int(re.search(r"Scanned:(\d+) CA to CA", oracle)[1])
        assert {finding["kind"] for finding in result["findings"] if finding["severity"] != "info"} == ({"credit-loop"} if loops else set())


@pytest.mark.parametrize("files", [
    ["topology", "tables", "errors"], ["grouped", "opensm-lfts.dump", "errors"], ["ports", "opensm.fdbs", "errors"],
    ["links", "tables", "errors"], ["link-lines", "tables", "errors"], [*TOOLS, *DUMPS],
], ids=" ".join)
def test_every_tool_tells_the_same_story(tree, files):
    folder, truth = tree
    result = check(*(folder / name for name in files))
    assert result["routes"] == {"pairs": 992, "routed": 992, "broken": 0, "unknown": 0, "credit_loop": False}
    assert result["fabric"]["links"] == truth["counts"]["links"]
    alarms = [finding for finding in result["findings"] if finding["severity"] != "info"]
    assert sorted(finding["kind"] for finding in alarms) == ["link-errors", "link-slow", "link-slow"]
    assert check(*(folder / name for name in reversed(files))) == result


def test_missing_paths_agree_with_ibdmchk(tree, tmp_path):
    for name in DUMPS[:3]:
        shutil.copy(tree[0] / name, tmp_path)
    tables = tmp_path / "opensm.fdbs"
    tables.write_text(re.sub(r"(?m)^(0x0001 :).*", r"\1 UNREACHABLE", tables.read_text(), count=9))
    missing = int(re.search(r"Found (\d+) missing paths", ibdmchk(tmp_path))[1])
    assert check(*(tmp_path / name for name in DUMPS[:3]), status=2)["routes"]["broken"] == missing


def test_the_top_lid_that_dump_fts_leaves_out_is_unknown(tmp_path):
    collect(tmp_path, ["ring", "--hosts", "60", "--switches", "4"], "minhop", ["topology", "tables"])
    tables = (tmp_path / "tables").read_text()
    assert "[0x0-0x40]" in tables and "\n0x0040" not in tables
    routes = check(tmp_path / "topology", tmp_path / "tables")["routes"]
    assert (routes["broken"], routes["unknown"]) == (0, 59)
