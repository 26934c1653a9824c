"""The light of CMIS modules on Omni-Path."""

import json

import pytest
from opa_support import StandIn
from support import check, fabscope, mksnapshot

CABLE_INFO = 0x32
PAGE_11H = 128 * 0x11
RX_POWER = PAGE_11H + 186


@pytest.fixture(scope="module")
def snapshot(tmp_path_factory):
    return mksnapshot(tmp_path_factory.mktemp("light"), "--hosts", 8)[0]


def module_reads(done):
    """Each Get's port, and the addresses that it read."""
    return [(query["modifier"] & 255, range(query["modifier"] >> 19, (query["modifier"] >> 19) + (query["modifier"] >> 13 & 63) + 1))
            for query in done.queries if query["service"] == "sma" and query["attribute"] == CABLE_INFO]


def test_all_lanes_and_limits_are_read_live_and_saved(snapshot, tmp_path):
    with StandIn(snapshot, "--add", "cmis-light") as fabric:
        done = fabric.fabscope("link", "--json", "leaf0000:1", status=0)
        fabric.fabscope("snapshot", "-o", tmp_path / "f.fab", status=0)
        result = fabric.check()
        assert "Down" in fabric.fabscope("link", "leaf0000:9", status=1).stdout
    near, far = (end["module"] for end in json.loads(done.stdout)["ends"])
    assert near["lanes"] == [{"lane": n + 1, "tx_dbm": pytest.approx(1 + n / 10, abs=0.01), "rx_dbm": pytest.approx(-n / 10, abs=0.01),
                              "bias_ma": 8 + n} for n in range(8)]
    assert (near["tx_limits_dbm"], near["rx_limits_dbm"]) == ({"low": -6.99, "high": 4.77}, {"low": -10, "high": 6.02})
    assert (near["temperature_limits"], near["voltage_limits"]) == ({"low": -5, "high": 75}, {"low": 2.97, "high": 3.63})
    assert far["lanes"] == [], "an adapter's driver does not serve the page"
    assert json.loads(fabscope("link", "--json", "leaf0000:1", tmp_path / "f.fab").stdout)["ends"][0]["module"] == near
    assert result["status"] == "ok" and any("8 optical CMIS modules gave no light" in item["reason"] for item in result["not_checked"])
    assert {port for port, _ in module_reads(done)} == {1} and not done.sets
    latched_flags = set(range(PAGE_11H + 134, PAGE_11H + 154))
    assert not any(latched_flags & set(addresses) for _, addresses in module_reads(done))


@pytest.mark.parametrize("lane", [2, 7])
def test_a_dim_lane_is_found(snapshot, tmp_path, lane):
    with StandIn(snapshot, "--add", "cmis-light", "--set", f"leaf0000:1:{RX_POWER + 2 * (lane - 1)}=300") as fabric:
        live = fabric.check()
        fabric.fabscope("snapshot", "-o", tmp_path / "f.fab", status=0)
    for result in (live, check(tmp_path / "f.fab")):
        assert [(finding["kind"], f"lane {lane}" in finding["summary"]) for finding in result["findings"]] == [("cable", True)]


@pytest.mark.parametrize("changes, known", [
    ([f"{128 + 160}=0x0200"], [(True, False)] * 8),  # it measures only what it sends
    (["2=0x8000"], []),  # flat memory has no such page
    ([f"{PAGE_11H + first + 2 * lane}=0" for first in (154, 170, 186) for lane in range(4, 8)], [(True, True)] * 4),
])
def test_what_a_module_does_not_measure_is_not_dark(snapshot, changes, known):
    with StandIn(snapshot, "--add", "cmis-light", *(f"--set=leaf0000:1:{change}" for change in changes)) as fabric:
        lanes = json.loads(fabric.fabscope("link", "--json", "leaf0000:1", status=0).stdout)["ends"][0]["module"]["lanes"]
    assert [(lane["tx_dbm"] is not None, lane["rx_dbm"] is not None) for lane in lanes] == known
