"""`check --host`, on sysfs folders written here."""

import json
import os
import subprocess

import pytest
from support import FABSCOPE, fabscope, measured

SOUND = {
    "board_id": "MT_0000000838", "fw_ver": "28.39.1002",
    "device/current_link_speed": "32.0 GT/s PCIe", "device/current_link_width": "16",
    "device/max_link_speed": "32.0 GT/s PCIe", "device/max_link_width": "16",
    "ports/1/state": "4: ACTIVE", "ports/1/phys_state": "5: LinkUp", "ports/1/link_layer": "InfiniBand",
    "ports/1/rate": "400 Gb/sec (4X NDR)", "ports/1/counters/symbol_error": "0",
    "ports/1/counters/link_downed": "0", "ports/1/counters/port_rcv_errors": "0",
    "ports/1/hw_counters/out_of_sequence": "0", "ports/1/hw_counters/rx_icrc_encapsulated": "0",
}
DOWN = {"ports/1/state": "1: DOWN", "ports/1/phys_state": "2: Polling", "ports/1/rate": "10 Gb/sec (4X SDR)"}
ROCE = {"ports/1/link_layer": "Ethernet", "ports/1/rate": "25 Gb/sec (1X EDR)", "board_id": "MT_0000000531"}
SAME_CARD = {"sys_image_guid": "0002:c903:0000:0000"}


def sysfs(root, *adapters):
    """Each adapter is what differs from a sound one; None leaves a file out."""
    for index, changes in enumerate(adapters):
        guid = f"0002:c903:0000:000{index}"
        for name, text in {**SOUND, "node_guid": guid, "sys_image_guid": guid, **changes}.items():
            path = root / f"class/infiniband/mlx5_{index}" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if text is not None:
                path.write_text(text + "\n")
    return {**os.environ, "FABSCOPE_SYSFS": str(root)}


@pytest.mark.parametrize("second, want", [
    ({}, []),
    (ROCE, []),
    ({"ports/1/rate": "100 Gb/sec (2X HDR)", "board_id": "MT_0000000222"}, []),
    (DOWN, [("link-missing", "warning")]),
    ({**DOWN, **SAME_CARD}, [("link-missing", "info")]),
    ({**DOWN, **SAME_CARD, "ports/1/counters/link_downed": "1"}, [("link-missing", "warning")]),
    ({"ports/1/state": "2: INIT"}, [("link-inactive", "critical")]),
    ({"ports/1/state": None}, [("incomplete-input", "warning")]),
    ({"ports/1/rate": "200 Gb/sec (2X NDR)"}, [("link-slow", "warning")]),
    ({"ports/1/rate": "10 Gb/sec (4X SDR)", "board_id": "other"}, [("link-slow", "warning")]),
    ({"ports/1/rate": "40 Gb/sec (4X QDR)", "board_id": "other"}, [("link-slow", "warning")]),
    ({"ports/1/state": "5: ACTIVE_DEFER"}, []),
    ({"device/current_link_width": "8"}, [("pcie", "warning")]),
    ({"device/current_link_speed": "16.0 GT/s PCIe"}, [("pcie", "warning")]),
    ({**ROCE, "device/current_link_width": "8"}, [("pcie", "info")]),
    ({"ports/1/counters/symbol_error": "999"}, [("link-errors", "warning")]),
    ({"ports/1/counters/symbol_error": "65535"}, [("link-errors", "critical")]),
    ({"ports/1/counters/port_xmit_discards": "65535"}, [("packets-dropped", "info")]),
    ({"ports/1/counters/VL15_dropped": "900", "ports/1/counters/port_rcv_remote_physical_errors": "900"}, [("packets-dropped", "info")]),
    ({"ports/1/counters/port_xmit_discards": "900", "ports/1/counters/port_rcv_errors": "11"},
     [("link-errors", "warning"), ("packets-dropped", "info")]),
    ({"ports/1/counters/link_downed": "200"}, [("link-flapping", "warning")]),
    ({**ROCE, "ports/1/hw_counters/out_of_sequence": "12"}, [("transport", "info")]),
    ({**ROCE, "ports/1/hw_counters/out_of_sequence": None, "ports/1/hw_counters/out_of_seq_request": "12"}, [("transport", "info")]),
    ({**ROCE, "ports/1/counters/port_rcv_errors": "10"}, []),
    ({**ROCE, "ports/1/counters/port_rcv_errors": "11"}, [("link-errors", "warning")]),
    ({**ROCE, "ports/1/hw_counters/rx_icrc_encapsulated": "3"}, [("transport", "warning")]),
])
def test_each_fault_is_found_at_its_port(tmp_path, second, want):
    done = fabscope("check", "--host", "--json", env=sysfs(tmp_path, {}, second))
    result = json.loads(done.stdout)
    assert [(finding["kind"], finding["severity"]) for finding in result["findings"]] == want
    assert all(finding["ports"][0]["node"] == "mlx5_1" for finding in result["findings"])
    assert done.returncode == max((["info", "warning", "critical"].index(severity) for _, severity in want), default=0)


def test_a_port_that_is_named_or_alone_must_be_up(tmp_path):
    env = sysfs(tmp_path / "two", {}, {**DOWN, **SAME_CARD})
    assert "mlx5_0 port 1: infiniband, Active, 400 Gb/sec" in fabscope("check", "--host", env=env, status=0).stdout
    fabscope("check", "--host", "--ca", "mlx5_1", env=env, status=2)
    fabscope("check", "--host", "--ca", "mlx5_7", env=env, status=3)
    fabscope("check", "--host", env=sysfs(tmp_path / "one", DOWN), status=2)
    (tmp_path / "none").mkdir()
    assert "no RDMA adapter" in fabscope("check", "--host", env=sysfs(tmp_path / "none"), status=3).stderr


def test_what_sysfs_does_not_tell_is_listed(tmp_path):
    no_counters = {name: None for name in SOUND if "/counters" in name}
    env = sysfs(tmp_path, {"device/current_link_speed": "Unknown", **no_counters})
    result = json.loads(fabscope("check", "--host", "--json", env=env, status=0).stdout)
    assert {row["check"] for row in result["not_checked"]} == {"pcie", "counters", "host-settings", "similar-hosts"}


@pytest.mark.parametrize("later, status", [("9000", 1), ("9500", 2)])
def test_an_interval_tells_growing_errors_from_old(tmp_path, later, status):
    env = sysfs(tmp_path, {"ports/1/counters/symbol_error": None})
    counter = tmp_path / "class/infiniband/mlx5_0/ports/1/counters/symbol_error"
    os.mkfifo(counter)
    command = [FABSCOPE, "check", "--host", "--json", "--interval", "0.05"]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as process:
        with counter.open("w") as first_reading:  # it waits here until the file has been replaced
            counter.unlink()
            counter.write_text(later)
            first_reading.write("9000")
        [finding] = json.loads(process.communicate(timeout=60)[0])["findings"]
        assert measured(finding, "symbol_errors") == {"value": int(later), "growth": int(later) - 9000, "limit": 10}
        assert process.returncode == status


def test_a_silence_that_matches_nothing_is_reported(tmp_path):
    (tmp_path / "site.conf").write_text("silence pcie mlx5_0\nsilence pcie mlx5_7\n")
    env = sysfs(tmp_path, {"device/current_link_width": "8"})
    result = json.loads(fabscope("check", "--host", "--json", "-c", tmp_path / "site.conf", env=env, status=0).stdout)
    assert [finding["kind"] for finding in result["findings"] + result["silenced"]] == ["silence-unused", "pcie"]
    assert [line.rpartition(" ")[2] for line in result["findings"][0]["evidence"]] == ["mlx5_7"]


@pytest.mark.parametrize("limit, kinds", [("11", ["transport"]), ("12", []), ("off", [])])
def test_the_counters_of_a_driver_take_limits(tmp_path, limit, kinds):
    (tmp_path / "site.conf").write_text(f"out_of_sequence = {limit}\n")
    env = sysfs(tmp_path, {**ROCE, "ports/1/hw_counters/out_of_sequence": "12"})
    findings = json.loads(fabscope("check", "--host", "--json", "-c", tmp_path / "site.conf", env=env, status=0).stdout)["findings"]
    assert [finding["kind"] for finding in findings] == kinds
    assert all(measured(finding, "out_of_sequence")["value"] == 12 for finding in findings)


def test_a_saved_host_is_judged_as_the_host_itself(tmp_path):
    env = sysfs(tmp_path / "sys", {}, {"device/current_link_width": "8", "ports/1/counters/symbol_error": "65535"})
    fabscope("snapshot", "--host", "-o", tmp_path / "host.txt", env=env, status=0)
    live, saved = (json.loads(fabscope("check", "--json", *how, env=env, status=2).stdout)["findings"]
                   for how in (["--host"], [tmp_path / "host.txt"]))
    assert [finding["kind"] for finding in saved] == ["link-errors", "pcie"]
    assert [finding["key"] for finding in saved] == [finding["key"] for finding in live]
