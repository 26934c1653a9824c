"""Which counts the daemon puts down to a restart, and which it must not."""

import json

import pytest
from monitor import Daemon, Subnet, until
from support import LAB, fabscope, measured, run

pytestmark = pytest.mark.plain_build
OF_COUNTERS = ("link-errors", "link-flapping")
COUNTING = {"HARDWARE": "instant"}  # its counts of packets are not frozen


@pytest.fixture
def subnet(tmp_path):
    """gpu001 to gpu004 are on ports 1 to 4 of leaf001 and leaf002; the other four hosts of leaf003 and leaf004."""
    net = run(LAB / "mknet", "rail", "--hosts", 8, "--rails", 2, "--radix", 8, status=0).stdout
    with Subnet(tmp_path, net=net) as lab:
        yield lab


def give_traffic(subnet, hosts):
    """A reboot shows in a count of packets that has fallen."""
    subnet("ctl", *(f'PerformanceSet "{host}-{rail}"[1] PortCountersExtended.PortRcvPkts=1000000' for host in hosts for rail in (0, 1)))


def leaf_ports(thing):
    return [(port["node"], port["port"]) for port in thing["ports"] if port["node"].startswith("leaf")]


def faults(things, kinds=OF_COUNTERS):
    return sorted((thing["kind"], *port) for thing in things if thing["kind"] in kinds for port in leaf_ports(thing))


def findings(*words):
    return json.loads(fabscope("check", "--json", *words).stdout)["findings"]


def events(daemon, kind):
    return json.loads(daemon.history("--events", "--json", "--kind", kind).stdout)["events"]


def errors_begun(daemon):
    return {leaf_ports(event)[0]: event["details"]["errors"] for event in events(daemon, "errors-began")}


def read_all(daemon):
    daemon.settle()
    until(lambda: daemon("sweep") is not None and not daemon.metric("fabscope_ports_unread"))


def tell_all(daemon):
    """The time line waits five sweeps for more."""
    read_all(daemon)
    for _ in range(6):
        daemon("sweep")


@pytest.mark.parametrize("hide, show", [(("unlink", "leaf001", 1), ("relink", "leaf001", 1)),
                                        (("drop", "leaf003", "all", 100), ("drop", "leaf003", "all", 0))],
                         ids=["own link down", "silent switch"])
def test_a_link_that_was_only_unread_has_no_excuse(subnet, tmp_path, hide, show):
    with Daemon(subnet, tmp_path) as daemon:
        subnet(*hide)
        daemon.settle()
        subnet("set", "leaf003", 2, "SymbolErrorCounter=500")  # few enough for a link-down to explain
        for end in (("leaf003", 3), ("gpu007-0", 1)):
            subnet("set", *end, "LinkDownedCounter=1")
        subnet(*show)
        subnet("sweep")
        subnet("set", "leaf004", 1, "SymbolErrorCounter=9000")
        tell_all(daemon)
        expected = [("link-errors", "leaf003", 2), ("link-errors", "leaf004", 1), ("link-flapping", "leaf003", 3)]
        assert faults(daemon.alarms()) == faults(findings("--state-dir", daemon.state))
        # The simulator counts each MAD that it drops as a receive error, on the links to the spines.
        assert [fault for fault in faults(daemon.alarms()) if fault[2] <= 4] == expected
        assert {port: errors for port, errors in errors_begun(daemon).items() if port[1] <= 4} == {
            ("leaf003", 2): {"symbol_errors": 500}, ("leaf004", 1): {"symbol_errors": 9000}}


def test_a_reboot_explains_only_so_much(subnet, tmp_path):
    subnet("set", "leaf003", 3, "SymbolErrorCounter=65000")
    hosts = ("gpu002", "gpu003", "gpu004", "gpu006", "gpu007", "gpu008")
    give_traffic(subnet, hosts)
    with Daemon(subnet, tmp_path, env=COUNTING) as daemon:
        daemon.settle()
        for host in hosts:
            subnet("reboot", host)
        subnet("set", "leaf001", 2, "SymbolErrorCounter=1000")
        subnet("set", "leaf002", 2, "SymbolErrorCounter=30", "LinkErrorRecoveryCounter=10")
        subnet("set", "leaf001", 3, "SymbolErrorCounter=1001")
        subnet("set", "leaf001", 4, "LinkErrorRecoveryCounter=11")
        subnet("set", "leaf003", 2, "SymbolErrorCounter=65535")
        subnet("set", "leaf003", 3, "SymbolErrorCounter=65535")
        subnet("sweep")
        read_all(daemon)
        subnet("set", "leaf004", 4, "SymbolErrorCounter=200")  # after its host is back
        tell_all(daemon)
        judged = {("leaf001", 3): {"symbol_errors": 1001}, ("leaf001", 4): {"link_error_recovery": 11},
                  ("leaf003", 2): {"symbol_errors": 65535}, ("leaf003", 3): {"symbol_errors": 535},
                  ("leaf004", 4): {"symbol_errors": 200}}
        assert errors_begun(daemon) == judged
        assert {event["ports"][0]["host"]: event["details"]["errors"] for event in events(daemon, "node-restarted")
                if "errors" in event["details"]} == {"gpu002": {"symbol_errors": 1030, "link_error_recovery": 10}}
        found = [finding for finding in findings("--state-dir", daemon.state) if finding["kind"] in OF_COUNTERS]
        assert faults(daemon.alarms()) == faults(found) == [("link-errors", *port) for port in judged]
        assert {measured(finding, "trend")["value"] for finding in found} == {"growing"}


def test_a_retrain_is_no_flap_while_the_daemon_is_stopped_nor_in_a_snapshot(subnet, tmp_path):
    give_traffic(subnet, ["gpu002"])
    with Daemon(subnet, tmp_path, env=COUNTING) as daemon:
        subnet("retrain", "leaf004", 3, "1x")
        subnet("reboot", "gpu002")
        subnet("sweep")
        read_all(daemon)
    subnet("retrain", "leaf002", 3, "1x")
    subnet("retrain", "leaf004", 3, "4x")
    subnet("retrain", "leaf003", 2, "4x")
    subnet("sweep")
    with Daemon(subnet, tmp_path, env=COUNTING) as daemon:
        read_all(daemon)
        kinds = (*OF_COUNTERS, "link-slow")
        expected = [("link-flapping", "leaf003", 2), ("link-slow", "leaf002", 3)]
        assert faults([alarm for alarm in daemon.alarms() if alarm["active"]], kinds) == expected
        fabscope("snapshot", "--state-dir", daemon.state, "-o", tmp_path / "now.fab", status=0)
        stored, saved = findings("--state-dir", daemon.state), findings(tmp_path / "now.fab")
        assert faults(stored, kinds) == expected
        assert [(one["key"], one["severity"]) for one in saved] == [(one["key"], one["severity"]) for one in stored]
