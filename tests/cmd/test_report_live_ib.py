"""The live options of `report` on a simulated InfiniBand subnet, with perfquery as the witness."""

import pytest

from monitor import Subnet
from support import FABSCOPE, run

pytestmark = pytest.mark.plain_build


def test_counters_are_read_and_cleared_only_in_focus(tmp_path):
    (tmp_path / "limits").write_text("LinkErrorRecoveryCounter 5\n")
    with Subnet(tmp_path) as subnet:
        def report(*arguments, status=0):
            return run(FABSCOPE, "report", "-q", "-c", tmp_path / "limits", *arguments, env=subnet.attached, cwd=tmp_path,
                       status=status)

        def values():
            return [subnet.counter(leaf, 1, name) for leaf in ("leaf001", "leaf002")
                    for name in ("LinkErrorRecoveryCounter", "PortRcvErrors")]

        for leaf in ("leaf001", "leaf002"):
            subnet("set", leaf, 1, "LinkErrorRecoveryCounter=9", "PortRcvErrors=4")
        assert "2 Errors found" in report("-o", "errors", "-h", 1, "-p", 1).stdout
        assert values() == [9, 4, 9, 4]
        assert "Cleared 2 Ports on 2 Nodes" in report("-o", "errors", "-C", "-F", "node:leaf001:port:1").stdout
        assert values() == [0, 4, 9, 4]
        assert "0 Errors found" in report("-o", "errors", "-i", 1).stdout
        assert values() == [0, 4, 9, 4]
        assert "nothing was cleared" in report("-o", "none", "-a", "-F", "node:leaf001", status=2).stderr
        assert values() == [0, 4, 9, 4]
        assert "Links Traversed" in report("-o", "route", "-D", "node:leaf002:port:0").stdout
        assert "Cable Health Report" in report("-o", "cablehealth").stdout
        assert "this host has 1 adapter" in report("-h", 2, status=1).stderr
