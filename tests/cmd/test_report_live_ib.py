"""The live options of `report` on a simulated InfiniBand subnet, with perfquery as the witness."""

import re
from pathlib import Path

import pytest

import iblab
from monitor import Subnet
from support import FABSCOPE, run
from test_live_ib_outage import run_meanwhile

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


def test_lids_that_move_during_the_interval_mislead_no_count_and_no_clear(tmp_path):
    with iblab.subnet(tmp_path, "fattree --hosts 16 --radix 8") as net:
        def swap_lids():
            cache = Path(net.env["LAB"])
            one, other = (f"0x{net.lid(node):04x}" for node in ("node005", "node009"))
            lids = (cache / "guid2lid").read_text()
            (cache / "guid2lid").write_text(re.sub(r"0x\w+", lambda m: {one: other, other: one}.get(m[0], m[0]), lids))
            net.run("env", f"OSM_CACHE_DIR={cache}", f"OSM_TMP_DIR={cache}", "opensm", "-F", cache / "opensm.conf",
                    "--once", "--console", "off", status=0)

        net.lab("stop-sm")
        net.lab("set", "node009", 1, "SymbolErrorCounter=60000")
        words = ["report", "-q", "-o", "errors", "-L", "-F", f"lid:{net.lid('node005')}"]
        net.fabscope(*words, model="instant", status=0)
        count = len(net.sent())
        text = run_meanwhile(net, lambda mads: len(mads) >= count, swap_lids, *words, "-i", 4, "-a")
        assert int(net.lab("lid", "node009")) == net.lid("node005")
        assert b"60000" not in text and b"Cleared 0 Ports" in text
        assert not [mad for mad in net.sent() if mad.method == iblab.SET]


def test_the_fec_counters_are_chosen_for_a_clear_together(tmp_path):
    with iblab.subnet(tmp_path, "fattree --hosts 4 --radix 8") as net:
        done = net.fabscope("report", "-o", "none", "-C", model="instant fec=2", status=0)
        assert {"PortFECUncorrectableBlockCounter", "PortFECCorrectedSymbolCounter", "SyncHeaderErrorCounter"} <= set(done.stdout.split())
        assert "PortXmitData" not in done.stdout
