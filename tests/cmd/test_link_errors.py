"""What the page and `top` add up as link errors."""

import pytest
from monitor import Daemon, Subnet, Terminal
from support import FABSCOPE, FIELD, fabscope, needs_shared
from test_page_file import model


def coloured_links(data):
    ports = data["ports"]
    return {min(port, peer) for port, peer in enumerate(ports["peer"]) if peer >= 0 and ports["errors"][port] > 0}


@needs_shared
def test_only_the_links_with_physical_errors_are_coloured_in_a_field_fabric():
    assert len(coloured_links(model(fabscope("check", "--html", "-", FIELD / "ibdiagnet2/ndr-rail").stdout))) == 14


@pytest.mark.parametrize("counters, errors, at_least", [
    ("[SymbolErrorCounter == 5] [PortRcvErrors == 3] [LinkErrorRecoveryCounter == 1]", 9, False),
    ("[SymbolErrorCounter == 5] [PortDLIDMappingErrors == 70] [PortInactiveDiscards == 80] [QP1Dropped == 9]", 5, False),
    ("[SymbolErrorCounter == 5] [PortSwHOQLifetimeLimitDiscards == 70] [PortLoopingErrors == 3] [LinkDownedCounter == 2]", 5, False),
    ("[PortRcvErrors == 7] [PortLocalPhysicalErrors == 4] [PortMalformedPktErrors == 3]", 7, False),
    ("[SymbolErrorCounter == 5] [PortXmitDiscards == 65535]", 5, False),
    ("[SymbolErrorCounter == 65535]", 65535, True),
])
def test_the_pages_sum(tmp_path, counters, errors, at_least):
    (tmp_path / "errors.txt").write_text(f'Errors for 0x20 "leaf"\n   GUID 0x20 port 1: {counters}\n')
    data = model(fabscope("check", "--html", "-", tmp_path / "errors.txt").stdout)
    assert [count for count in data["ports"]["errors"] if count > 0] == [errors]
    assert bool(data["errors_at_least"]) == at_least


def test_top_keeps_link_errors_link_downs_and_discards_apart(tmp_path):
    with Subnet(tmp_path, hosts=4) as subnet, Daemon(subnet, tmp_path) as daemon:
        subnet("set", "node002", 1, "PortXmitDiscards=65535", "PortRcvSwitchRelayErrors=900", "VL15Dropped=800")
        subnet("set", "node003", 1, "SymbolErrorCounter=2", "PortRcvErrors=1", "PortXmitDiscards=40")
        subnet("set", "node004", 1, "LinkDownedCounter=6")
        subnet("set", "leaf002", 2, "LinkDownedCounter=6")
        daemon("sweep")
        with Terminal(tmp_path, FABSCOPE, "top", "--state-dir", daemon.state) as terminal:
            terminal.keys("e")
            terminal.shows(r"DOWNS +ERRORS\nnode003 .* 0 +3\nnode004 .* 6 +0\n(.*\n)*node002 .* 0 +0$")
