"""`fabscope console`, beside OpenSM's own."""

import re
import stat
from pathlib import Path

import pytest
from monitor import Daemon, Subnet, Terminal, until
from support import FABSCOPE, fabscope

RENAME = [("node002 mlx5_0", "42 rack  b"), ("node003 mlx5_0", "twin"), ("node004 mlx5_0", "twin"),
          ("node005 mlx5_0", "MF0;x:7"), ("node006 mlx5_0", "esc\x1b[2J")]
DATE = r"\w{3} \w{3} [ \d]\d \d\d:\d\d:\d\d \d{4}"


def undated(text):
    return re.sub(DATE, "DATE", text).replace("\\x1b", " ")  # OpenSM blanks a control character


def heads(text):
    return re.findall(r'^"(.*)" 0x\w+ active TRUE port (\d+)$', text, re.MULTILINE)


@pytest.fixture(scope="module")
def subnet(tmp_path_factory):
    with Subnet(tmp_path_factory.mktemp("lab"), hosts=7, options=["--perfmgr"], rename=RENAME) as lab:
        lab("set", "leaf001", 1, "SymbolErrorCounter=7", "LinkErrorRecoveryCounter=8", "LinkDownedCounter=9",
            "PortRcvErrors=10", "PortRcvRemotePhysicalErrors=11", "PortRcvSwitchRelayErrors=12", "PortXmitDiscards=13",
            "PortXmitConstraintErrors=14", "PortRcvConstraintErrors=15", "LocalLinkIntegrityErrors=1",
            "ExcessiveBufferOverrunErrors=2", "VL15Dropped=16", "PortXmitWait=17")
        for port, value in enumerate([256, 257, 123456789012, 2**20 - 1], 1):
            lab("set", "leaf002", port, *(f"PortCountersExtended.{name}={value + more}" for more, name in enumerate(
                ["PortXmitData", "PortRcvData", "PortXmitPkts", "PortRcvPkts", "PortUnicastXmitPkts"])))
        yield lab


@pytest.fixture(scope="module")
def daemon(subnet, tmp_path_factory):
    with Daemon(subnet, tmp_path_factory.mktemp("d" * 100)) as running:
        yield running


def test_values_and_layouts_are_opensms(subnet, daemon):
    # OpenSM's first sweep of a node asks only what it can do.
    until(lambda: subnet("sm", "perfmgr sweep") and "vl15_dropped         : 16" in subnet("sm", "pm pe"))
    subnet("sm", "perfmgr sweep")
    until(lambda: re.search("Sleeping.*: 0/", subnet("sm", "perfmgr"), re.DOTALL))
    daemon("sweep")
    for command in ["print_counters leaf001", "pc leaf002", "pc leaf002:3", "pc node001 mlx5_0", "pc leaf001:77",
                    "pc 0x2005a0000000010:1", "print_errors", "pe leaf001", "pe leaf002", "pc nope", "pe 0x55",
                    "sweep_time", "sweep_time 0", "foo"]:
        ours = fabscope("console", "--state-dir", daemon.state, "perfmgr", *command.split()).stdout
        assert undated(ours) == undated(subnet("sm", f"perfmgr {command}")), command
    dump = Path(subnet.env["LAB"]) / "opensm_port_counters.log"
    for command in ["dump_counters", "dump_counters mach"]:
        subnet("sm", f"perfmgr {command}")
        assert undated(daemon(command)) == undated(dump.read_text())
    assert daemon("perfmgr").splitlines()[:3] == subnet("sm", "perfmgr").splitlines()[:3]


@pytest.mark.parametrize("name, found", [
    ("42 rack  b", [("42 rack  b", "1")]), ("42 rack  b:1", [("42 rack  b", "1")]), ("42", [("42 rack  b", "1")]),
    ('"node001 mlx5_0":1', [("node001 mlx5_0", "1")]), ("node001", [("node001 mlx5_0", "1")]),
    ("NODE001.example.org", [("node001 mlx5_0", "1")]), ("0x0200ca0000000011", [("node001 mlx5_0", "1")]),
    ("twin", [("twin", "1")] * 2), ("MF0;x:7", [("MF0;x:7", "1")]), ("leaf001:0", [("leaf001", "0")]),
    ("0x200ca0000000060", [("esc\\x1b[2J", "1")]),
])
def test_nodes_are_found_as_people_name_them(daemon, name, found):
    assert heads(daemon("pc", name)) == found


def test_what_cannot_be_done_is_said(daemon, tmp_path):
    assert daemon("pc", "no such", status=3) == "Node no such not found...\n"
    assert "requires a node name" in daemon("print_counters", status=3)
    assert "takes no argument" in daemon("clear_counters leaf001", status=3)
    assert "one line of under" in fabscope("console", "--state-dir", daemon.state, "x" * 5000, status=3).stderr
    assert "no perfmgr is running" in fabscope("console", "--state-dir", tmp_path, "status", status=3).stderr
    assert stat.S_IMODE((daemon.state / "console.sock").stat().st_mode) == 0o600
    assert "print_counters|pc" in daemon("help")


def test_steering_and_clearing(subnet, tmp_path):
    with Daemon(subnet, tmp_path) as daemon:
        script = "disable\n\npm sweep_time 0.05\nclear_counters\nstatus\npe\nquit\nenable\n"
        said = fabscope("console", "--state-dir", daemon.state, input=script, status=0).stdout
        assert re.search(": Disabled\n.*\n.*: 0.05s\n", said) and "symbol_err_cnt" not in said
        assert daemon.metric("fabscope_sweeps_total") == 1
        assert daemon("sweep") == "sweep initiated...\n" and daemon.metric("fabscope_sweeps_total") == 2
        daemon("enable")
        daemon.await_sweeps(2)
        assert daemon.port("symbol_error", "leaf001", 1) == subnet.counter("leaf001", 1, "SymbolErrorCounter") == 7
    with Daemon(subnet, tmp_path) as daemon:
        assert daemon("pe") == ""


def test_a_terminal_gets_completion_and_history(daemon, tmp_path):
    with Terminal(tmp_path, FABSCOPE, "console", "--state-dir", daemon.state, rows=50) as terminal:
        terminal.shows("^fabscope>$")
        terminal.keys("print_c", "Tab", "lea", "Tab", "Tab")
        terminal.shows("^leaf002\n(.*\n)*fabscope> print_counters leaf00$")
        terminal.keys("C-u", "pc 42", "Tab", "Enter")
        terminal.shows('^"42 rack  b" 0x(.*\n)*fabscope>$')
        terminal.keys("C-d")
        terminal.shows("status 0")
    with Terminal(tmp_path, FABSCOPE, "console", "--state-dir", daemon.state) as terminal:
        terminal.shows("^fabscope>$")
        terminal.keys("Up")
        terminal.shows("^fabscope> pc 42 rack  b$")
