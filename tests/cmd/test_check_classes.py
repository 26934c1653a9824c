"""What is slower or more uneven by design is info. What slows jobs against the design is a warning."""

import pytest
from plan_support import by_names, of_kind, routed
from support import check, measured, mksnapshot

FAST, OLDER = "4xHDR", "4xEDR"


def family(stem, *hosts):
    """Each host is given as the rates of its ports."""
    return [(f"{stem}{number:02} mlx5_{adapter}", rate)
            for number, rates in enumerate(hosts) for adapter, rate in enumerate(rates)]


COMPUTE = family("gpu", *[[FAST, FAST]] * 10)


@pytest.mark.parametrize("ports, severity, slow", [
    (COMPUTE + family("store", *[[OLDER, OLDER]] * 5), "info", 10),
    (COMPUTE + family("admin", [OLDER], [OLDER]), "info", 2),
    (COMPUTE + family("store", *[["2xHDR"]] * 3), "info", 3),
    (COMPUTE + family("store", [OLDER], [FAST], [FAST]), "warning", 1),
    (COMPUTE + family("store", [OLDER, FAST], [OLDER, FAST]), "warning", 2),
    (COMPUTE + family("store", [OLDER], ["4xFDR"]), "warning", 2),
    (COMPUTE + family("admin", [OLDER]), "warning", 1),
    (COMPUTE + family("admin", ["1xHDR"]), "warning", 1),
    (COMPUTE + family("admin", ["1xHDR"], ["1xHDR"]), "warning", 2),
    (COMPUTE + family("admin", ["4xSDR"], ["4xSDR"]), "warning", 2),
    (family("gpu", *[[OLDER]] * 10) + family("store", *[[FAST] * 4] * 4), "warning", 10),
], ids=["appliances", "two-managers", "split-cables", "one-of-a-family", "among-its-own", "unlike", "lone", "lone-1x",
        "one-lane", "fallback-speed", "main-family"])
def test_slow_hosts(tmp_path, ports, severity, slow):
    links = [(name, 1, "leaf", number, rate) for number, (name, rate) in enumerate(ports, 1)]
    findings = of_kind(check(by_names(tmp_path / "f", links)), "link-slow")
    assert {finding["severity"] for finding in findings} == {severity}
    assert sum(len(finding["ports"]) for finding in findings) == 2 * slow


def test_a_slow_appliance_is_compared_with_its_class(tmp_path):
    ports = COMPUTE + family("store", ["4xFDR"], *[[OLDER]] * 5)
    links = [(name, 1, "leaf", number, rate) for number, (name, rate) in enumerate(ports, 1)]
    fault, _ = of_kind(check(by_names(tmp_path / "f", links), status=1), "link-slow")
    assert measured(fault, "rate") == {"value": "4x FDR", "expected": "4x EDR"}


def test_an_unnamed_appliance_alone_on_its_switch_is_of_the_class(tmp_path):
    ports = COMPUTE + family("store", *[[OLDER]] * 3)
    links = [(name, 1, "leaf", number, rate) for number, (name, rate) in enumerate(ports, 1)]
    links += [("MT4119 ConnectX5   Mellanox Technologies", 1, "other", 1, OLDER), ("leaf", 40, "other", 40, FAST)]
    [appliances] = of_kind(check(by_names(tmp_path / "f", links)), "link-slow")
    assert (appliances["severity"], len(appliances["ports"])) == ("info", 8)


def test_a_class_excuses_no_other_host(tmp_path):
    ports = family("gpu", [FAST, OLDER], *[[FAST, FAST]] * 9) + family("store", *[[OLDER, OLDER]] * 8)
    links = [(name, 1, "leaf", number, rate) for number, (name, rate) in enumerate(ports, 1)]
    fault, appliances = of_kind(check(by_names(tmp_path / "f", links), status=1), "link-slow")
    assert (fault["severity"], fault["hosts"], appliances["severity"]) == ("warning", ["gpu00"], "info")


@pytest.mark.parametrize("hosts", [64, 200])
def test_uneven_routes_with_bandwidth_to_spare(tmp_path, hosts):
    result = check(mksnapshot(tmp_path, "--shape", "fat3", "--hosts", hosts, "--omit", "qos,cables")[0], status=0)
    assert [measured(finding, "load")["value"] < 1 for finding in of_kind(result, "route-imbalance")] == [True]


def test_all_routes_over_one_spine(tmp_path):
    links = [(f"h{leaf}{port} mlx5_0", 1, f"leaf{leaf}", port) for leaf in range(6) for port in range(1, 5)]
    links += [(f"leaf{leaf}", 5 + spine, f"spine{spine}", 1 + leaf) for leaf in range(6) for spine in range(4)]
    findings = of_kind(check(*routed(tmp_path, links), status=1), "route-imbalance")
    assert [finding["severity"] for finding in findings] == ["warning"] * 6
    assert measured(findings[0], "load")["value"] == pytest.approx(4 * 20 / 23, rel=0.01)
