"""Live InfiniBand in an outage: each cause is one finding, at its place, and nothing is invented."""

import json
import signal
import subprocess
import time
from functools import partial

import pytest
from iblab import PMA, SA, serious, subnet
from monitor import until
from support import FABSCOPE, LAB, check, measured

TREE = "fattree --hosts 32 --radix 8"
RING = "ring --hosts 12 --switches 6 --radix 8"
DESCRIPTION, SL_TO_VL, FORWARDING = 0x10, 0x17, 0x19


@pytest.fixture
def net(tmp_path):
    with subnet(tmp_path, TREE) as made:
        yield made


def kinds(result):
    return sorted(finding["kind"] for finding in serious(result))


def ports_of(finding):
    return {(int(port["guid"], 16), port["port"]) for port in finding["ports"]}


def facing(net, node):
    """The switches' ports that are cabled to a node."""
    guid = int(net.guid(node), 16)
    hosts = {int(row["guid"], 16) for row in net.truth["nodes"] if row["node"].startswith("node")}
    return {end for link in net.planned_links() if guid in dict(link) for end in link
            if end[0] != guid and end[0] not in hosts}


def name_of(net, guid):
    return next(row["node"] for row in net.truth["nodes"] if int(row["guid"], 16) == guid)


def run_meanwhile(net, begun, change, name, *arguments):
    """Runs `change` once `begun` holds for what has been sent, while the command is stopped."""
    command = [LAB / "lab", "exec", FABSCOPE, name, "--timeout", "60000", *map(str, arguments)]
    with subprocess.Popen(command, env=net.environment("instant"), cwd=net.folder, stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not (net.log.exists() and begun(net.sent())):
            time.sleep(0.005)
        process.send_signal(signal.SIGSTOP)
        try:
            change()
        finally:
            process.send_signal(signal.SIGCONT)
        return process.communicate(timeout=120)[0]


def check_meanwhile(net, begun, change, *arguments):
    return json.loads(run_meanwhile(net, begun, change, "check", "--json", *arguments))


def having_sent(net, *arguments):
    """Holds once the sweep before an interval is over. A snapshot sends the same, traffic counters included."""
    net.fabscope("snapshot", "-o", net.folder / "swept.fabscope", *arguments, model="instant", status=0)
    count = len(net.sent())
    return lambda mads: len(mads) >= count


def unplug(net, *place):
    net.lab("unlink", *place)
    net.lab("sweep")


def take_away(net, *nodes):
    """As hardware does, the switches count the loss."""
    ends = {end for node in nodes for end in facing(net, node) if name_of(net, end[0]) not in nodes}
    for node in nodes:
        net.lab("unlink", node)
    net.lab("sweep")
    for guid, port in ends:
        net.lab("set", name_of(net, guid), port, "LinkDownedCounter=1")
    return ends


@pytest.mark.parametrize("shape, hung", [
    (TREE, ["leaf005", "leaf007"]), (TREE, ["spine003"]), (TREE, ["spine003", "leaf006"]), (TREE, ["node009", "node020"]),
    ("fattree --hosts 16 --radix 8", ["leaf003"]), ("fattree --hosts 16 --radix 8", ["spine002"]),
    ("fattree --hosts 54 --radix 6 --levels 3", ["spine008"]), ("torus --hosts 27 --dims 3x3x3 --radix 8", ["sw-1-1-1"]),
], ids=str)
def test_each_hung_device_is_one_finding(tmp_path, shape, hung):
    with subnet(tmp_path, shape, "--engine", "nue" if "torus" in shape else "minhop", "--sm-opt", "qos TRUE") as net:
        net.lab("sm", "sweep off")
        for node in hung:
            net.lab("drop", node, "all", 100)
        result = net.check()
        dead = {int(net.guid(node), 16) for node in hung}
        assert kinds(result) == ["node-unresponsive"] * len(hung)
        assert sorted(map(sorted, map(ports_of, serious(result)))) == \
            sorted(sorted(end for end in facing(net, node) if end[0] not in dead) for node in hung)
        assert any(measured(finding, "routes") for finding in serious(result)) == bool(result["routes"]["unknown"])


def test_a_link_that_passes_nothing_is_a_cable(net):
    net.lab("sm", "sweep off")
    link = next(link for link in net.planned_links() if (int(net.guid("leaf004"), 16), 7) in link)
    for guid, port in link:
        net.lab("drop", name_of(net, guid), port, 100)
    findings = [finding for finding in serious(net.check()) if finding["kind"] != "link-errors"]
    assert [(ports_of(finding), "one cable" in finding["summary"]) for finding in findings] == [(link, True)]


@pytest.mark.parametrize("dead", ["spine003", "leaf003"])
def test_a_switch_that_has_gone(net, dead):
    net.lab("unlink", dead)
    net.lab("sweep")
    hint = [finding for finding in net.check()["findings"] if finding["kind"] == "link-missing"]
    assert [(finding["severity"], ports_of(finding)) for finding in hint] == [("warning", facing(net, dead))]
    for guid, port in facing(net, dead):  # as hardware counts it
        net.lab("set", name_of(net, guid), port, "LinkDownedCounter=1")
    assert [(finding["kind"], ports_of(finding)) for finding in serious(net.check())] == [("link-missing", facing(net, dead))]


def test_hosts_that_are_off_are_no_vanished_switch(net):
    for leaf in range(1, 9):
        port = 2 + leaf % 3
        net.lab("unlink", f"leaf{leaf:03}", port)
        net.lab("set", f"leaf{leaf:03}", port, "LinkDownedCounter=1")
    net.lab("sweep")
    assert kinds(net.check()) == []


def test_errors_at_a_port_that_is_down(net):
    net.lab("set", "leaf003", 4, "SymbolErrorCounter=60000", "LinkDownedCounter=200")
    net.lab("unlink", "leaf003", 4)
    net.lab("sweep")
    assert [(finding["kind"], ports_of(finding)) for finding in serious(net.check())] == \
        [("link-errors", {(int(net.guid("leaf003"), 16), 4)})]


@pytest.mark.parametrize("sent", [60, 260])
def test_a_cable_pulled_in_mid_sweep_invents_no_fault(net, sent):
    def pull():
        net.lab("unlink", "leaf001", 5)
        net.lab("sweep")

    result = check_meanwhile(net, lambda mads: len(mads) >= sent, pull, "--max-rate", 400, "--skip", "counters,firmware")
    assert kinds(result) == ["fabric-changing", "link-missing"] and result["routes"]["routed"] == 32 * 31
    assert all((int(net.guid("leaf001"), 16), 5) in ports_of(finding) for finding in serious(result))


def test_a_switch_that_hangs_in_mid_sweep_hides_no_other(net):
    net.lab("sm", "sweep off")
    result = check_meanwhile(net, lambda mads: len(mads) >= 260, lambda: net.lab("drop", "spine001", "all", 100),
                             "--max-rate", 400, "--skip", "counters,firmware")
    assert kinds(result) == ["fabric-changing", "node-unresponsive"] and result["fabric"]["adapters"] == 32


def test_a_link_that_goes_down_during_the_interval(net):
    def pull():
        net.lab("unlink", "leaf003", 8)
        net.lab("sweep")

    result = check_meanwhile(net, lambda mads: any(mad.mgmt_class == PMA for mad in mads), pull, "--interval", 2)
    cable = next(link for link in net.planned_links() if (int(net.guid("leaf003"), 16), 8) in link)
    assert [(finding["kind"], bool(cable & ports_of(finding))) for finding in serious(result)] == \
        [("fabric-changing", True), ("link-missing", True)]


def test_a_manager_behind_a_hung_switch_is_unknown(tmp_path):
    with subnet(tmp_path, TREE, "--host", "node020") as net:
        net.lab("sm", "sweep off")
        net.lab("drop", "leaf001", "all", 100)
        assert [(finding["kind"], finding["severity"]) for finding in serious(net.check())] == \
            [("node-unresponsive", "critical"), ("subnet-manager", "warning")]


def test_a_loop_that_depends_on_unknown_sls_is_in_doubt(tmp_path):
    with subnet(tmp_path, RING, "--engine", "lash", "--sm-opt", "qos TRUE", "--sm", "once") as net:
        assert [(finding["kind"], finding["severity"]) for finding in serious(net.check())] == \
            [("subnet-manager", "critical"), ("credit-loop", "warning")]


@pytest.mark.parametrize("model", ["refuse=0x35", "ignore=0x17", "refuse=0x17"])
def test_a_loop_that_depends_on_unread_lanes_is_in_doubt(tmp_path, model):
    with subnet(tmp_path, RING, "--engine", "lash", "--sm-opt", "qos TRUE") as net:
        result = net.check(model=f"instant {model}")
        assert result["status"] == "warning" and "credit-loop" in kinds(result)


def test_new_sls_are_not_judged_with_old_tables(tmp_path):
    with subnet(tmp_path, "torus --hosts 16 --dims 4x4 --radix 8", "--engine", "lash", "--sm-opt", "qos TRUE") as net:
        def asks_for_sls(mads):
            classes = [mad.mgmt_class for mad in mads]
            return PMA in classes and SA in classes[classes.index(PMA):]

        result = check_meanwhile(net, asks_for_sls, lambda: unplug(net, "sw-1-1", 3), "--max-rate", 800)
        assert "credit-loop" not in kinds(result) and result["routes"]["routed"] == 16 * 15


def test_a_manager_without_tables_is_asked_for_one_host_on_each_switch(tmp_path):
    with subnet(tmp_path, "ring --hosts 520 --switches 20 --radix 30") as net:
        result = net.check(model="instant")
        assert [(finding["kind"], finding["severity"]) for finding in serious(result)] == [("credit-loop", "critical")]
        assert sum(mad.mgmt_class == SA for mad in net.sent()) < 21 * 520


def test_errors_outlive_a_reset_by_another_tool(net):
    net.lab("set", "leaf003", 7, "SymbolErrorCounter=60000")
    result = check_meanwhile(net, having_sent(net), lambda: net.lab("set", "leaf003", 7, "SymbolErrorCounter=0"), "--interval", 2)
    assert kinds(result) == ["link-errors"] and "60,000" in " ".join(serious(result)[0]["evidence"])


@pytest.mark.parametrize("server", ["gpu003", "gpu008"])
def test_a_server_that_is_off_on_every_rail_is_no_vanished_switch(tmp_path, server):
    with subnet(tmp_path, "rail --hosts 8 --rails 4 --radix 16") as net:
        take_away(net, *(f"{server}-{rail}" for rail in range(4)))
        assert kinds(net.check()) == []


def test_all_the_leaves_of_a_pod_have_gone(tmp_path):
    with subnet(tmp_path, "fattree --hosts 54 --radix 6 --levels 3") as net:
        dark = take_away(net, "leaf016", "leaf017", "leaf018")
        assert [(finding["kind"], ports_of(finding)) for finding in serious(net.check())] == [("link-missing", dark)]


@pytest.mark.parametrize("hung", ["spine001", "spine003", "leaf005"])
def test_a_switch_that_hangs_while_counters_are_read_is_named(net, hung):
    net.lab("sm", "sweep off")
    result = check_meanwhile(net, lambda mads: mads and mads[-1].mgmt_class == PMA, lambda: net.lab("drop", hung, "all", 100),
                             "--max-rate", 400)
    assert [ports_of(finding) for finding in serious(result) if finding["kind"] == "node-unresponsive"] == [facing(net, hung)]


def test_a_switch_that_hangs_during_the_interval_is_named(net):
    net.lab("sm", "sweep off")
    result = check_meanwhile(net, having_sent(net), lambda: net.lab("drop", "spine001", "all", 100), "--interval", 2)
    assert "spine001 stopped answering during the interval" in [finding["summary"] for finding in serious(result)]
    assert [ports_of(finding) for finding in serious(result) if finding["severity"] == "critical"] == [facing(net, "spine001")]


def test_a_manager_that_stops_during_the_interval(net):
    result = check_meanwhile(net, having_sent(net), lambda: net.lab("stop-sm"), "--interval", 2)
    assert [(finding["kind"], finding["severity"]) for finding in serious(result)] == \
        [("subnet-manager", "critical"), ("fabric-changing", "warning")]
    assert serious(result)[1]["ports"][0]["node"] == "node001 mlx5_0"


def test_a_few_bad_ports_do_not_hide_the_rest_of_a_switch(tmp_path):
    with subnet(tmp_path, "fattree --hosts 72 --radix 24") as net:
        net.lab("set", "leaf003", 2, "SymbolErrorCounter=60000")
        for_another_port = (f"patch=4:0x12:{net.lid('leaf003')}:{port}:8:8:200" for port in range(14, 22))
        assert kinds(net.check(model="instant " + " ".join(for_another_port))) == ["incomplete-input", "link-errors"]


def test_a_port_that_was_not_read_breaks_no_route(net):
    result = net.check(model="instant patch=1:0x15:*:5:260:4:0")
    assert "route-broken" not in kinds(result) and "node-unresponsive" in kinds(result)


def check_changing_every_sweep(net, begun, changes):
    """Makes one change in each sweep, once `begun` holds for what that sweep has sent."""
    def latest_sweep():
        return net.sent()[start:] if net.log.exists() else []

    command = [LAB / "lab", "exec", FABSCOPE, "check", "--json", "--timeout", "60000", "--max-rate", "400"]
    with subprocess.Popen(command, env=net.environment("instant"), cwd=net.folder, stdout=subprocess.PIPE) as process:
        start = 0
        for change in changes:
            until(lambda: process.poll() is not None or begun(latest_sweep()))
            process.send_signal(signal.SIGSTOP)
            change()
            start = len(net.sent()) + 40
            process.send_signal(signal.SIGCONT)
        return json.loads(process.communicate(timeout=120)[0])


def test_a_change_in_every_sweep_invents_no_hung_node(net):
    pulls = [partial(unplug, net, "leaf001", port) for port in (5, 6, 7)]
    assert "node-unresponsive" not in kinds(check_changing_every_sweep(net, lambda mads: len(mads) >= 200, pulls))


def test_a_switch_that_hangs_in_every_sweep_is_named_each_time(net):
    def reads_tables(mads):
        attributes = [mad.attribute for mad in mads]
        return DESCRIPTION in attributes and FORWARDING in attributes[attributes.index(DESCRIPTION):]

    net.lab("sm", "sweep off")
    hangs = [partial(net.lab, "drop", f"spine00{number}", "all", 100) for number in (1, 2, 3)]
    result = check_changing_every_sweep(net, reads_tables, hangs)
    critical = [finding for finding in serious(result) if finding["severity"] == "critical"]
    last = [finding for finding in critical if finding["summary"].startswith("spine003 ")]
    assert {finding["kind"] for finding in critical} == {"node-unresponsive"} and len(last) == 1
    # How these ports are grouped depends on how many tables were read before the last hang.
    assert {port for finding in critical if finding not in last for port in ports_of(finding)} == \
        facing(net, "spine001") | facing(net, "spine002")


def test_a_snapshot_saves_no_fault_that_a_reroute_made(net):
    run_meanwhile(net, lambda mads: any(mad.attribute == FORWARDING for mad in mads), lambda: unplug(net, "node022"),
                  "snapshot", "-o", "saved.fab", "--max-rate", 300, "--skip", "counters,firmware")
    assert set(kinds(check(net.folder / "saved.fab"))) <= {"fabric-changing"}


def test_a_hung_host_does_not_excuse_a_missing_manager(tmp_path):
    with subnet(tmp_path, TREE, "--host", "node020") as net:
        net.lab("sm", "sweep off")
        net.lab("unlink", "node001")
        net.lab("drop", "node009", "all", 100)
        assert ("subnet-manager", "critical") in [(finding["kind"], finding["severity"]) for finding in serious(net.check())]


def test_hung_hosts_are_no_uplinks(tmp_path):
    with subnet(tmp_path, "fattree --hosts 24 --radix 12") as net:
        net.lab("sm", "sweep off")
        for host in ("node009", "node015", "node021"):
            net.lab("drop", host, "all", 100)
        assert kinds(net.check()) == ["node-unresponsive"] * 3


@pytest.mark.parametrize("hung", ["node018", "spine001"])
def test_a_hung_neighbour_hides_no_missing_uplink(net, hung):
    unplug(net, "leaf005", 8)
    net.lab("sm", "sweep off")
    net.lab("drop", hung, "all", 100)
    assert ("leaf005", {"value": 3, "expected": 4}) in [(finding["ports"][0]["node"], measured(finding, "uplinks"))
                                                        for finding in serious(net.check())]


def test_no_change_during_the_interval_hides_another(net):
    def change():
        net.lab("stop-sm")
        net.lab("unlink", "node015")
        for leaf in ("leaf003", "leaf008"):
            net.lab("drop", leaf, "all", 100)

    result = check_meanwhile(net, having_sent(net), change, "--interval", 2)
    assert sorted(finding["summary"] for finding in serious(result) if finding["kind"] == "fabric-changing") == [
        "leaf003 stopped answering during the interval", "leaf008 stopped answering during the interval",
        "the link of leaf004 port 3 to node015 mlx5_0 went down during the interval",
        "the subnet manager on node001 mlx5_0 stopped answering during the interval"]


def test_the_interval_watches_links_without_counters(net):
    options = ("--skip", "counters")
    result = check_meanwhile(net, having_sent(net, *options), lambda: net.lab("unlink", "node015"), "--interval", 2, *options)
    assert [(finding["kind"], ports_of(finding)) for finding in serious(result)] == [("fabric-changing", facing(net, "node015"))]


def test_a_switch_that_hangs_while_lanes_are_read_is_named(tmp_path):
    with subnet(tmp_path, "torus --hosts 24 --dims 4x3 --radix 8", "--engine", "dfsssp", "--sm-opt", "qos TRUE") as net:
        net.lab("sm", "sweep off")
        result = check_meanwhile(net, lambda mads: sum(mad.attribute == SL_TO_VL for mad in mads) >= 100,
                                 lambda: net.lab("drop", "sw-3-0", "all", 100), "--max-rate", 800)
        assert [ports_of(finding) for finding in serious(result) if finding["kind"] == "node-unresponsive"] == \
            [facing(net, "sw-3-0")]


def test_new_lids_put_no_errors_on_a_sound_link(net):
    def reassign():
        net.lab("stop-sm")
        net.run("--host", "node030", "env", f"OSM_TMP_DIR={net.folder}", f"OSM_CACHE_DIR={net.folder}",
                "opensm", "--once", "--reassign_lids", "--log_file", net.folder / "second.log", status=0)

    net.lab("set", "node020", 1, "SymbolErrorCounter=60000")
    before = net.lid("node020")
    result = check_meanwhile(net, having_sent(net), reassign, "--interval", 3)
    assert int(net.lab("lid", "node020")) != before
    assert set(kinds(result)) == {"fabric-changing", "subnet-manager", "link-errors"}
    assert [finding["ports"][0]["node"] for finding in serious(result) if finding["kind"] == "link-errors"] == ["node020 mlx5_0"]
    assert any("LIDs were reassigned" in finding["summary"] for finding in serious(result))
