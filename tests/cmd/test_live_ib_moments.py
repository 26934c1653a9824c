"""A fault gives the same finding whether it began before the sweep, during it, or during the interval."""

import pytest
from iblab import PMA, serious, subnet
from support import measured
from test_live_ib_outage import check_meanwhile, having_sent, ports_of, take_away

TREE = "fattree --hosts 16 --radix 8"
COUNTERS = 0x12


def pull_uplink(net):
    net.lab("unlink", "leaf003", 8)
    net.lab("set", "leaf003", 8, "LinkDownedCounter=1")
    net.lab("sm", "sweep on")
    net.lab("sweep")


def pull_host(net):
    net.lab("sm", "sweep on")
    take_away(net, "node010")


FAULTS = {
    "hung-leaf": (lambda net: net.lab("drop", "leaf003", "all", 100), "node-unresponsive"),
    "hung-host": (lambda net: net.lab("drop", "node010", "all", 100), "node-unresponsive"),
    "uplink": (pull_uplink, "link-missing"),
    "host-cable": (pull_host, None),
    "manager": (lambda net: net.lab("stop-sm"), "subnet-manager"),
}


def faults_in(result):
    return {(finding["kind"], finding["key"], finding["severity"]) for finding in serious(result)
            if finding["kind"] != "fabric-changing"}


@pytest.mark.parametrize("moment", ["discovery", "counters", "interval"])
@pytest.mark.parametrize("fault", FAULTS)
def test_the_moment_changes_no_finding(tmp_path, fault, moment):
    change, kind = FAULTS[fault]
    with subnet(tmp_path, TREE) as net:
        net.lab("sm", "sweep off")
        if moment == "interval":
            begun, options = having_sent(net), ("--interval", 1)
        elif moment == "counters":
            begun, options = lambda mads: sum(mad.mgmt_class == PMA for mad in mads) >= 50, ("--max-rate", 400)
        else:
            begun, options = lambda mads: len(mads) >= 100, ("--max-rate", 400)
        during = check_meanwhile(net, begun, lambda: change(net), *options)
        before = net.check(model="instant")
    assert faults_in(during) == faults_in(before)
    assert kind is None or kind in {finding["kind"] for finding in serious(before)}
    assert moment == "discovery" or "fabric-changing" in {finding["kind"] for finding in serious(during)}
    keys = [finding["key"] for finding in during["findings"]]
    assert len(keys) == len(set(keys))


def test_growth_outlives_a_second_sweep(tmp_path):
    with subnet(tmp_path, TREE) as net:
        def change():
            net.lab("set", "leaf002", 2, "SymbolErrorCounter=900")
            net.lab("unlink", "node015")

        net.lab("set", "leaf002", 2, "SymbolErrorCounter=100")
        result = check_meanwhile(net, having_sent(net), change, "--interval", 1)
        [errors] = [finding for finding in result["findings"] if finding["kind"] == "link-errors"]
        assert (int(net.guid("leaf002"), 16), 2) in ports_of(errors) and errors["severity"] == "critical"
        assert [port["measurements"]["symbol_errors"]["growth"] for port in errors["ports"] if port["node"] == "leaf002"] == [800]


def test_only_a_count_that_could_grow_and_did_not_is_old(tmp_path):
    with subnet(tmp_path, TREE) as net:
        symbols = [f"patch={PMA}:{COUNTERS}:{net.lid('leaf002')}:{port}:32:16" for port in range(4)]
        downs = [f"patch={PMA}:{COUNTERS}:{net.lid(node)}:{port}:56:8:200" for node, port in (("leaf002", 4), ("node008", 1))]
        model = " ".join(["instant", f"{symbols[1]}:30000", f"{symbols[2]}:30000", f"{symbols[2]}:20000:1",
                          f"{symbols[3]}:65535", *downs])

        def by_port(*options):
            return {port["port"]: (measured(finding, "trend")["value"], finding["severity"], "reseat" in finding["action"])
                    for finding in serious(net.check(*options, model=model))
                    for port in finding["ports"] if port["node"] == "leaf002"}

        assert by_port("--interval", 0.05) == {1: ("old", "warning", False), 2: ("growing", "critical", True),
                                               3: ("unknown", "critical", True), 4: ("old", "warning", False)}
        assert by_port() == dict.fromkeys((1, 2, 3, 4), ("unknown", "critical", True))
