"""`diff`, and `export drain`, `resume` and `repairs`, of a whole site."""

import csv
import json
import re
import shutil

import pytest
from host_listings import adapter, ibstat, prefixed
from site_files import write_infiniband, write_roce
from support import check, fabscope


@pytest.fixture
def site(tmp_path):
    return write_infiniband(tmp_path / "site")


def edit(path, old, new, count=0):
    text, made = re.subn(old, new, path.read_text(), count=count)
    assert made, old
    path.write_text(text)


def exported(kind, *arguments):
    return json.loads(fabscope("export", kind, "--json", *arguments, status=0).stdout)


def slow_storage_link(site, host):
    edit(site / "storage/ibnetdiscover.txt", rf'("node{host:03} mlx5_1" lid \d+ |\[1\]\(200cb0+{host:x}1\) \t"S.*)4xHDR', r"\g<1>1xHDR")


def test_one_drain_list_has_the_hosts_of_every_subnet_and_of_none(site):
    slow_storage_link(site, 10)
    edit(site / "ibstat.txt", r"(?m)^node007:", "node7x:")
    (site / "other.txt").write_text(prefixed({"other1": ibstat([adapter(99, 0, state=2)])}))
    drain = exported("drain", site)
    hosts = {row["host"]: (row["kind"], row.get("subnet")) for row in drain["hosts"]}
    assert hosts.keys() == {host for f in check(site)["findings"] if f["severity"] != "info" for host in f["hosts"]}
    assert [hosts[name] for name in ("node003", "node010", "node7x")] == [("route-broken", "compute"), ("link-slow", "storage"),
                                                                          ("route-broken", "compute")]
    assert hosts["other1"] == ("link-inactive", None) and not drain["complete"]


def test_a_task_of_srun_is_no_name_to_drain(tmp_path):
    (tmp_path / "out").write_text(prefixed({0: ibstat([adapter(1, 0, state=2)]), 1: "gpu2\n" + ibstat([adapter(2, 0, state=2)])}))
    done = fabscope("export", "drain", tmp_path / "out", status=0)
    assert done.stdout == "gpu2\n" and "with no host's name" in done.stderr


def test_a_host_resumes_only_if_it_is_sound_everywhere(site):
    slow_storage_link(site, 10)
    result = exported("resume", "--drained", "node[001,007,010,016,099]", "--kind", "link-slow,link-inactive", site)
    held = {row["host"]: row["reason"] for row in result["held"]}
    assert result["hosts"] == ["node001"]
    assert held["node007"].startswith("link-inactive") and held["node010"].startswith("link-slow")
    assert "node016" in held and held["node099"] == "it is not in the fabric"


def test_hosts_alone_resume_by_their_own_facts(tmp_path):
    hosts = write_roce(tmp_path, "--only", "hosts", "--no-lldpd", "--hosts", 4, "--quiet") / "hosts"
    edit(hosts / "gpu0002.txt", "state=4", "state=1")
    assert exported("resume", "--drained", "gpu[0001-0002]", hosts)["hosts"] == ["gpu0001"]


def test_the_work_order_names_subnets_and_ethernet_ports(site):
    write_roce(site, "--fault", "crc", "--fault", "pfc")
    edit(site / "hosts/gpu0003.txt", " width=16", " width=4")
    rows = list(csv.DictReader(fabscope("export", "repairs", site).stdout.splitlines()))
    places = {(row["subnet"], row["device"], row["port"]) for row in rows}
    assert {("compute", "leaf003", "8"), ("storage", "edge003", "6")} <= places
    crc, = (row for row in rows if row["subnet"] == "ethernet" and row["key"].startswith("link-errors"))
    assert (crc["port"], crc["far_port"]) == ("", "") and crc["far_cage"].startswith("Ethernet")
    assert any(row["key"].startswith("pcie") and row["device"].startswith("gpu0003") for row in rows)
    assert not any(row["key"].startswith("pfc") for row in rows)


def changes(old, new, status):
    return json.loads(fabscope("diff", "--json", old, new, status=status).stdout)


def test_subnets_are_paired_by_their_switches_and_not_by_their_names(site, tmp_path):
    (site / "ibstat.txt").unlink()
    later = shutil.copytree(site, tmp_path / "later")
    assert changes(site, later, 0)["changes"] == []
    slow_storage_link(later, 10)
    (later / "storage").rename(later / "a-second")
    change, = changes(site, later, 1)["changes"]
    assert (change["kind"], change["subnet"], change["after"]["ports"][0]["node"]) == ("link-slowed", "a-second", "node010 mlx5_1")
    assert "\na-second: 1 change of cabling or hardware\n  link-slowed" in fabscope("diff", site, later, status=1).stdout
    result = changes(site, later / "compute", 1)
    assert not result["changes"] and {"check": "subnet", "reason": "storage is only in the old input"} in result["not_checked"]
    assert not json.loads(fabscope("diff", "--json", "--subnet", "compute", site, later, status=0).stdout)["changes"]


def test_what_changed_inside_hosts(tmp_path):
    old = write_roce(tmp_path / "old", "--only", "hosts", "--no-lldpd", "--rails", 2, "--hosts", 6)
    new = shutil.copytree(old, tmp_path / "new")
    for number, was, now in ((1, "6.8.0-45", "6.8.0-50"), (2, "6.8.0-45", "6.8.0-50"), (2, "28.39.1002", "28.41.1000"),
                             (3, "pfc=0x8", "pfc=0x0"),
                             (3, "value=106", "value=138"), (4, "name=ib_uverbs", "name=rdma_ucm"), (4, "index=3", "index=5")):
        edit(new / f"hosts/gpu000{number}.txt", was, now, 1)
    assert {change["summary"] for change in changes(old, new, 0)["changes"]} == {
        "gpu[0001-0002]: kernel from 6.8.0-45-generic to 6.8.0-50-generic", "gpu0002 mlx5_0: firmware from 28.39.1002 to 28.41.1000",
        "gpu0003 eth0: pfc from priority 3 to off", "gpu0003 nccl.conf: NCCL_IB_TC from 106 to 138",
        "gpu0004 mlx5_0: gid_index from 3 to 5",
        "gpu0004 modules: ib_uverbs from loaded to absent", "gpu0004 modules: rdma_ucm from absent to loaded"}
    edit(new / "hosts/gpu0005.txt", " width=16", " width=8", 1)
    (new / "hosts/gpu0006.txt").unlink()
    text = fabscope("diff", old, new, status=1).stdout
    assert text.startswith("1 change of cabling or hardware, 7 others\n")
    assert "pcie-changed      gpu0005 mlx5_0: pcie from x16 at 32 GT/s to x8 at 32 GT/s" in text
    assert "Not compared: hosts: gpu0006: only the old" in text


def test_an_adapter_that_is_gone_is_one_change(tmp_path):
    (tmp_path / "old").write_text(prefixed({"gpu1": ibstat([adapter(1, 0), adapter(1, 1), adapter(1, 2)])}))
    (tmp_path / "new").write_text(prefixed({"gpu1": ibstat([adapter(1, 0, lanes=2), adapter(1, 2, state=1)])}))
    assert [(change["kind"], change["device"]) for change in changes(tmp_path / "old", tmp_path / "new", 1)["changes"]] == [
        ("adapter-gone", "mlx5_1"), ("link-inactive", "mlx5_2"), ("link-slowed", "mlx5_0")]


def test_ethernet_ports_are_paired_by_name(tmp_path):
    old = write_roce(tmp_path / "old", "--only", "hosts", "--hosts", 6, "--quiet")
    new = shutil.copytree(old, tmp_path / "new")
    (new / "hosts/gpu0001.txt").unlink()
    edit(new / "hosts/gpu0003.txt", " trust=2", " trust=1")
    assert [(change["kind"], change["summary"]) for change in changes(old, new, 1)["changes"] if change["kind"] != "node-gone"] == [
        ("setting-changed", "gpu0003 mlx5_0: trust from DSCP to PCP")]
