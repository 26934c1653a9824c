"""The daemon's picture of the fabric stays that of a live reading, on a hard fabric too."""

import json
import os
import random
import signal
from contextlib import contextmanager

import pytest
from monitor import Daemon, Subnet, until
from support import FABSCOPE, LAB, fabscope, mksnapshot, run

RING = ["ring", "--hosts", 12, "--switches", 6, "--radix", 8]


def keys(items):
    return sorted(item["key"] for item in items if item["severity"] != "info" and item.get("active", True))


def stored(daemon):
    return json.loads(fabscope("check", "--json", "--state-dir", daemon.state).stdout)


def test_after_random_changes_the_store_holds_what_a_sweep_reads(tmp_path):
    choose = random.Random(5)
    trunks = [(f"leaf00{leaf}", port) for leaf in (2, 3, 4) for port in (5, 7, 8)]
    down = set()
    hosts = [f"node0{host:02}" for host in range(5, 17)]

    def is_mirrored():
        reports = [fabscope("report", *source, "-o", "links", "-o", "linear", "-o", "lids", "-o", "slowlinks", "-d", 3, "-Q",
                            env=subnet.attached, cwd=tmp_path, status=0).stdout for source in (["--state-dir", daemon.state], [])]
        return "leaf001" in reports[0] and reports[0] == reports[1]

    with Subnet(tmp_path, hosts=16, radix=8) as subnet, Daemon(subnet, tmp_path, interval="0.1") as daemon:
        for _ in range(6):
            for _ in range(3):
                action, back, *place = choose.choice([("unlink", "relink", *choose.choice(trunks)),
                                                      ("off", "on", choose.choice([*hosts, "spine002"]))])
                subnet(back if tuple(place) in down else action, *place)
                down ^= {tuple(place)}
            subnet("retrain", "leaf001", choose.randint(2, 4), choose.choice(["1x", "4x"]))
            subnet("sweep")
            until(is_mirrored)


@pytest.mark.parametrize("engine, found", [("lash", []), ("minhop", ["credit-loop:all"])])
def test_lanes_are_read_where_they_may_clear_a_cycle(tmp_path, engine, found):
    net = run(LAB / "mknet", *RING, status=0).stdout
    with Subnet(tmp_path, net=net, options=["--engine", engine, "--sm-opt", "qos TRUE"]) as subnet, \
            Daemon(subnet, tmp_path, interval="0.1") as daemon:
        daemon.await_sweeps(15)
        until(lambda: stored(daemon)["routes"] and keys(stored(daemon)["findings"]) == keys(daemon.alarms()) == found)
        assert daemon.log().count("alarm raised") == len(found)


@pytest.mark.parametrize("hardware", ["loss=2 instant", "late=1 duplicate=2 garble=2 busy=2", "cables firmware fec=2 ndr"])
def test_a_sound_fabric_raises_nothing(tmp_path, hardware):
    with Subnet(tmp_path, hosts=12, radix=8) as subnet, \
            Daemon(subnet, tmp_path, "--rediscover", 1, interval="0.1", env={"HARDWARE": "freeze " + hardware}) as daemon:
        daemon.await_sweeps(40)
        assert "alarm" not in daemon.log()
        if "cables" in hardware:
            until(lambda: not {"cables", "firmware"} & {entry["check"] for entry in stored(daemon)["not_checked"]})


@contextmanager
def omni_path(folder, *arguments):
    daemon = Daemon(None, folder, prefix=[LAB / "opa-run", *arguments, "--", "sh", "-c", 'echo $$ >pid; exec "$@"', "sh"])
    try:
        yield daemon
    finally:
        os.kill(int((folder / "pid").read_text()), signal.SIGTERM)
        assert daemon.process.wait(30) == 0


def test_omni_path_has_the_alarms_of_a_live_check(tmp_path):
    snapshot, _ = mksnapshot(tmp_path, "--hosts", 32, "--fault", "slow-width,lft-hole,errors,quarantined,low-quality")
    live = json.loads(run(LAB / "opa-run", snapshot, "--", FABSCOPE, "check", "--json", "--memory", "off").stdout)
    with omni_path(tmp_path, snapshot) as daemon:
        until(lambda: daemon("sweep") and keys(daemon.alarms()) == keys(live["findings"]) == keys(stored(daemon)["findings"]), 20)
    assert len(keys(live["findings"])) >= 5
