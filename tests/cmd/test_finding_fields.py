"""What programs read from a finding: its key, basis, hosts and measurements."""

import json
import random
import re

import pytest
from monitor import Daemon, Subnet
from plan_support import mknet
from support import FABSCOPE, check, measured, mksnapshot, run


def keys(findings, *kinds):
    return {finding["key"] for finding in findings if finding["kind"] in kinds}


def test_a_fault_has_one_key_live_in_a_snapshot_and_as_an_alarm(tmp_path):
    kinds = "link-errors", "link-flapping", "link-missing"
    with Subnet(tmp_path, hosts=32, radix=8) as subnet, Daemon(subnet, tmp_path / "daemon") as daemon:
        subnet("set", "leaf002", 2, "SymbolErrorCounter=5000")
        subnet("set", "spine003", 4, "PortRcvErrors=700")
        for end in ("leaf001", 3), ("node003", 1):
            subnet("set", *end, "LinkDownedCounter=50")
        subnet("unlink", "leaf005", 6)
        subnet("sweep")
        daemon.settle()
        alarms = daemon.alarms()
        live = json.loads(run(FABSCOPE, "check", "--json", "--timeout", 60000, env=subnet.attached, cwd=tmp_path).stdout)["findings"]
        run(FABSCOPE, "snapshot", "--timeout", 60000, "-o", "saved", env=subnet.attached, cwd=tmp_path, status=0)
    assert len(keys(live, *kinds)) == 4
    assert keys(live, *kinds) == keys(check(tmp_path / "saved")["findings"], *kinds) == keys(alarms, *kinds)
    for findings in live, alarms:
        [finding] = [finding for finding in findings if finding["hosts"] == ["node006"]]
        assert (finding["basis"], measured(finding, "symbol_errors")["value"]) == ("measured", 5000)


def test_keys_outlast_names_and_the_order_of_the_input(tmp_path):
    net = mknet(tmp_path, "fattree", "--hosts", 96, "--radix", 16, "--faults", "missing=2,width=2,speed=1", "--seed", 5)
    records = net.topology.read_text().replace("leaf", "edge").replace("node0", "gpu").split("\n\n")
    random.Random(1).shuffle(records)
    (tmp_path / "other").write_text("\n\n".join(record.strip("\n") for record in records) + "\n")
    before, after = ({finding["key"] for finding in check(path)["findings"]} for path in (net.topology, tmp_path / "other"))
    assert len(before) >= 4 and before == after


def numbers_of(finding):
    measurements = [m for owner in (finding, *finding["ports"]) for m in owner.get("measurements", {}).values()]
    values = [value for m in measurements for value in m.values()]
    return {float(number) for value in values for number in re.findall(r"\d+(?:\.\d+)?", str(value))}


@pytest.mark.parametrize("faults", ["all", "rare"])
@pytest.mark.parametrize("shape", ["fat2", "fat3", "torus"])
def test_the_numbers_of_a_summary_are_measurements(tmp_path, shape, faults):
    snapshot, _ = mksnapshot(tmp_path, "--shape", shape, "--hosts", 48, "--per-switch", 6, "--fault", faults)
    findings = check(snapshot)["findings"]
    assert len({finding["key"] for finding in findings}) == len(findings) > 3
    for finding in findings:
        assert "#" not in finding["key"] and finding["action"]
        prose = re.sub(r"port \d+", "", finding["summary"])
        said = {float(number.replace(",", "")) for number in re.findall(r"(?<![\w.-])\d[\d,]*(?:\.\d+)?(?![\w.-])", prose)}
        known = numbers_of(finding)
        assert said <= known | set(map(round, known)), finding["summary"]


def test_a_switch_is_shown_and_silenced_by_the_name_printed_on_it(tmp_path):
    net = mknet(tmp_path, "fattree", "--hosts", 96, "--radix", 16, "--faults", "missing=1", "--seed", 3)
    net.topology.write_text(re.sub(r'"((?:leaf|spine)\d+)"', r'"MF0;\1:MQM9700/U1"', net.topology.read_text()))
    [finding] = check(net.topology, status=1)["findings"]
    assert finding["ports"][0]["node"].startswith("MF0;leaf") and finding["basis"] == "inferred"
    assert "MF0" not in "".join([finding["summary"], finding["action"], *finding["evidence"]])
    (tmp_path / "settings").write_text(re.search("`(.*)`", finding["action"])[1] + "\n")
    assert keys(check(net.topology, "--config", tmp_path / "settings", status=0)["silenced"], "link-missing") == {finding["key"]}


@pytest.mark.parametrize("fault", ["lft-hole", "lft-wrong", "lft-loop"])
def test_the_host_of_a_broken_route_is_the_one_that_is_not_reached(tmp_path, fault):
    snapshot, _ = mksnapshot(tmp_path, "--hosts", 32, "--seed", 9162, "--fault", fault)
    [finding] = [finding for finding in check(snapshot)["findings"] if finding["kind"] == "route-broken"]
    rows = json.loads(run(FABSCOPE, "report", "-o", "lids", "--json", snapshot, status=0).stdout)
    lid = measured(finding, "lid")["value"]
    assert finding["hosts"] == re.findall(rf'"lid": {lid},[^}}]*"node_desc": "(\w+)', json.dumps(rows))
