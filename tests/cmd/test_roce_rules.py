"""The RoCE rules on generated fabrics: cases that the score does not plant, and a sample of the score."""

import os
import re
import shutil
import sys

import pytest
from support import BUILD, LAB, check, fabscope, measured, run

sys.path.append(str(LAB))
from rocenet.build import Options, build, pause  # noqa: E402
from rocenet.fabric import AZURE_MAP, PERIOD, connect  # noqa: E402
from rocenet.faults import set_ports  # noqa: E402
from rocenet.files import write  # noqa: E402


class Site:
    """Nine hosts on three leaves and two spines, unless the options say otherwise."""

    def __init__(self, folder, **options):
        self.folder = folder / "site"
        self.fabric = build(Options(**{"hosts": 9, "down": 3, "quiet": True, **options}))
        self.hosts = self.fabric.hosts
        self.host_ports = [port for host in self.hosts for adapter in host.adapters for port in adapter.ports]
        self.switches = {switch.name: switch for switch in self.fabric.switches}
        self.trunks = [port for port in self.fabric.ports() if port.address]

    def write(self, only="", twice=True):
        shutil.rmtree(self.folder, ignore_errors=True)
        write(self.fabric, self.folder, twice, only)
        return self.folder

    def edit(self, host, old, new):
        path = self.folder / f"hosts/{host}.txt"
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def findings(self, *arguments, **how):
        return check(*arguments, self.write(**how))["findings"]


def only(findings, kind, severity="warning"):
    assert [(finding["kind"], finding["severity"]) for finding in findings] == [(kind, severity)], [f["summary"] for f in findings]
    return findings[0]


def first_place(finding):
    return finding["ports"][0]["node"], finding["ports"][0].get("label")


def unplug(port):
    port.peer.peer = None
    port.peer = None


def test_a_sample_of_the_score():
    run(LAB / "roce-score", "--seed", "sample", "--each", 1, "--sound", 8, "--most-hosts", 12,
        env={**os.environ, "FS_BUILD": str(BUILD)}, status=0, timeout=120)


@pytest.mark.parametrize("design", ["nvidia", "azure", "lossy"])
def test_a_sound_fabric_has_no_finding(tmp_path, design):
    assert not Site(tmp_path, design=design, rails=2).findings()


def test_ecn_marks_and_a_few_pauses_are_no_finding(tmp_path):
    assert {finding["kind"] for finding in Site(tmp_path, quiet=False, rails=4).findings()} <= {"packets-dropped"}


@pytest.mark.parametrize("kept", ["hosts", "switches", "switches/leaf*", "switches/spine*", "switches/leaf002*", "*/*1*", "*/*[24]*"])
@pytest.mark.parametrize("system", ["sonic", "cumulus"])
def test_a_part_of_a_sound_fabric_has_no_finding(tmp_path, system, kept):
    folder = Site(tmp_path, system=system, rails=2, storage=2).write()
    verdict = check(*folder.glob(kept))
    assert not [finding["summary"] for finding in verdict["findings"] if finding["severity"] != "info"]
    said = " ".join(row["reason"] for row in verdict["not_checked"])
    assert not [word for word in ("LID", "GUID", "manager", "VL", "PortXmitWait", "--interval", "P_Key") if word in said]


def test_what_a_walk_does_not_tell_is_not_checked(tmp_path):
    verdict = check(Site(tmp_path, system="arista").write(only="switches", twice=False))
    assert {"pfc", "roce-classes", "ecn", "pauses", "mtus", "error-growth"} <= {row["check"] for row in verdict["not_checked"]}


def test_two_hosts_with_different_gid_indexes_are_split(tmp_path):
    site = Site(tmp_path, hosts=2, rails=4, tos="job")
    site.hosts[0].adapters[0].gid_index = 5
    finding = only(site.findings(only="hosts"), "roce-gid")
    assert not finding["hosts"] and finding["summary"].endswith("1 port of gpu0002 has index 3; 1 port of gpu0001 has index 5")


@pytest.mark.parametrize(("index", "named", "severity", "words"), [
    (5, 3, "critical", "take it down and up"), (3, 1, "warning", "NCCL_IB_GID_INDEX to 3"), (3, 7, "critical", "NCCL_IB_GID_INDEX to 3")])
def test_one_host_against_its_nccl_conf(tmp_path, index, named, severity, words):
    site = Site(tmp_path, hosts=1)
    site.hosts[0].adapters[0].gid_index, site.hosts[0].nccl["NCCL_IB_GID_INDEX"] = index, named
    assert words in only(site.findings(only="hosts"), "roce-gid", severity)["action"]


def test_a_port_for_storage_may_have_another_index_on_all_hosts(tmp_path):
    site = Site(tmp_path, rails=2)
    for host in site.hosts:
        host.adapters[1].gid_index = 5
    assert not site.findings()
    for host in site.hosts:
        host.nccl["NCCL_IB_HCA"] = "=mlx5_0,mlx5_1:1"
    assert len(only(site.findings(), "roce-gid", "critical")["hosts"]) == 9


def test_a_fabric_without_addresses_is_info(tmp_path):
    site = Site(tmp_path, tos="job")
    for host in site.hosts:
        host.adapters[0].address = 0
    assert not only(site.findings(), "roce-gid", "info")["hosts"]


@pytest.mark.parametrize(("system", "read"), [("sonic", ""), ("nexus", "hosts")])
def test_hosts_say_3_and_switches_4(tmp_path, system, read):
    site = Site(tmp_path, system=system, tos="job")
    for port in (port for switch in site.fabric.switches for port in switch.ports):
        port.pfc = 0x10
    assert measured(only(site.findings(only=read), "pfc-mismatch"), "count")["value"] == 9


def test_both_ends_without_pfc_differ_from_similar_links(tmp_path):
    site = Site(tmp_path)
    site.host_ports[4].pfc = site.host_ports[4].peer.pfc = 0
    finding = only(site.findings(), "pfc-mismatch")
    assert finding["basis"] == "inferred" and "Do the same on leaf002 Ethernet4" in finding["action"]


def test_whole_link_pause_in_a_walk(tmp_path):
    site = Site(tmp_path, system="arista", upper_system="sonic")
    site.switches["leaf002"].ports[3].pause = True
    assert first_place(only(site.findings(), "pfc-mismatch")) == ("leaf002", "Ethernet4/1")


def test_whole_link_pause_by_design_is_info(tmp_path):
    site = Site(tmp_path, design="lossy")
    for port in site.host_ports:
        port.count("rcv_pauses", 5000, 5)
    assert "whole-link pause" in only(site.findings(), "pfc-mismatch", "info")["summary"]


def test_sonics_own_map_makes_dscp_26_lossy_everywhere(tmp_path):
    site = Site(tmp_path)
    for port in (port for switch in site.fabric.switches for port in switch.ports):
        port.dscp_map, port.pfc = AZURE_MAP, 0x18
    finding = only(site.findings(), "roce-class")
    assert measured(finding, "count")["value"] == 21 and measured(finding, "priority") == {"value": 1, "expected": 3}


def test_ends_that_put_roce_in_different_lossless_priorities(tmp_path):
    site = Site(tmp_path, design="azure")
    port = site.host_ports[2].peer
    port.dscp_map = AZURE_MAP[:3] + b"\4" + AZURE_MAP[4:]
    assert first_place(only(site.findings(), "roce-class")) == ("leaf001", "Ethernet8")


def test_all_hosts_trust_pcp_without_a_vlan(tmp_path):
    site = Site(tmp_path)
    for port in site.host_ports:
        port.trusts_dscp = False
    assert len(only(site.findings(), "roce-class")["hosts"]) == 9


def test_small_mtu_on_all_trunks(tmp_path):
    site = Site(tmp_path, system="onyx")
    for port in site.trunks:
        port.mtu = 1500
    assert measured(only(site.findings(), "link-mtu"), "mtu") == {"value": 1500, "expected": 9000}


def test_a_host_with_too_large_an_mtu_is_the_odd_end(tmp_path):
    site = Site(tmp_path, mtu=1500)
    for port in site.fabric.ports():
        port.mtu = 1500
    site.host_ports[1].mtu = 9000
    site.host_ports[1].peer.count("rcv_too_long", 10**5, 10**3)
    assert first_place(only(site.findings(), "link-mtu"))[0] == "gpu0002 mlx5_0"


def test_a_port_that_is_down_while_its_far_end_still_hears_it(tmp_path):
    site = Site(tmp_path)
    site.write()
    site.edit("gpu0002", "interface name=eth0 state=4", "interface name=eth0 state=1")
    assert first_place(only(check(site.folder)["findings"], "link-one-sided"))[0] == "gpu0002 mlx5_0"


def test_a_dead_spine_is_one_finding_that_names_ports_by_label(tmp_path):
    site = Site(tmp_path, spines=3, hosts=16, down=4)
    site.fabric.switches.remove(site.switches["spine003"])
    for port in site.switches["spine003"].ports[:4]:
        unplug(port)
    assert "spine" in only(site.findings(), "link-missing")["summary"]
    assert "Ethernet24" in fabscope("check", "-v", site.folder).stdout


def test_the_offered_silence_names_the_port_and_works(tmp_path):
    site = Site(tmp_path, system="nexus")
    unplug(site.switches["leaf002"].ports[4])
    action = only(site.findings(), "link-missing")["action"]
    assert "port Ethernet1/5 of leaf002" in action and "`silence link-missing leaf002 Ethernet1/5`" in action
    for port, status in (("Ethernet1/5", 0), ("Ethernet1/4", 1)):
        (tmp_path / "check.conf").write_text(f"silence link-missing leaf002 {port}\n")
        fabscope("check", "-c", tmp_path / "check.conf", site.folder, status=status)


@pytest.mark.parametrize("options", [{}, {"no_lldpd": True}])
def test_the_second_member_of_a_bond_is_judged(tmp_path, options):
    site = Site(tmp_path, bond=True, **options)
    site.host_ports[3].count("crc_errors", 5000)
    assert first_place(only(site.findings(only="hosts"), "link-errors")) == ("gpu0002 mlx5_bond_0", "eth1")
    site.host_ports[3].totals.clear()
    unplug(site.host_ports[3])
    assert only(site.findings(only="hosts"), "link-missing")["hosts"] == ["gpu0002"]


@pytest.mark.parametrize("read", ["", "switches"])
def test_the_peer_links_of_mlag_are_no_part_of_the_tree(tmp_path, read):
    site = Site(tmp_path, bond=True, peer_links=2, hosts=6, bundle=4)
    verdict = check(site.write(only=read))
    assert verdict["shape"]["kind"] in ("fat-tree", "rail-optimised") and not verdict["findings"]
    connect(site.switches["leaf001"].ports[-1], site.switches["leaf003"].ports[-1])
    assert {port["node"] for port in only(site.findings(only=read), "miswired")["ports"]} == {"leaf001", "leaf003"}


def test_a_bond_without_its_first_member_is_not_miswired(tmp_path):
    site = Site(tmp_path, bond=True, rails=2, hosts=12, down=4)
    unplug(site.hosts[5].adapters[0].ports[0])
    finding = only(site.findings(), "link-missing")
    assert finding["hosts"] == ["gpu0006"] and "mlx5_bond_0" in finding["summary"]


def test_rails_are_known_from_hosts_alone(tmp_path):
    site = Site(tmp_path, rails=4)
    one, other = site.host_ports[5], site.host_ports[6]
    first, second = one.peer, other.peer
    connect(one, second)
    connect(other, first)
    assert only(site.findings(only="hosts"), "miswired")["action"] == "Exchange the plugs in gpu0002 mlx5_1 and gpu0002 mlx5_2."


def test_link_downs_at_a_host_that_was_not_read_may_be_reboots(tmp_path):
    site = Site(tmp_path)
    site.host_ports[0].peer.count("link_downed", 40)
    only(site.findings(only="switches"), "host-reboots", "info")
    site.host_ports[0].peer.count("link_downed", 200)
    only(site.findings(only="switches"), "link-flapping")


@pytest.mark.parametrize(("rate", "severity"), [(3e-6, "info"), (3e-5, "warning")])
def test_raw_bit_error_rates(tmp_path, rate, severity):
    site = Site(tmp_path)
    site.trunks[0].raw_ber = rate
    only(site.findings(), "link-signal", severity)


@pytest.mark.parametrize(("twice", "severity"), [(True, "info"), (False, "warning")])
def test_lossless_drops_are_old_only_by_two_readings(tmp_path, twice, severity):
    site = Site(tmp_path)
    site.trunks[0].count("rcv_drops_3", 10**5)
    site.trunks[1].count("rcv_drops_0", 10**5, 10**4)
    assert first_place(only(site.findings(twice=twice), "lossless-drops", severity)) == ("leaf001", "Ethernet12")


def test_old_errors_are_info_once_the_link_has_carried_traffic(tmp_path):
    site = Site(tmp_path)
    site.trunks[0].count("crc_errors", 700)
    only(site.findings(), "link-errors")
    site.trunks[0].count("rcv_bytes", 0, 10**10 * PERIOD)
    only(site.findings(), "link-errors", "info")


def test_one_reading_shows_a_host_that_has_paused_far_more_than_the_rest(tmp_path):
    site = Site(tmp_path)
    for port in site.host_ports:
        pause(port, 3, 0, 5000 if port is site.host_ports[7] else 3)
    assert first_place(only(site.findings(twice=False), "pause-source", "info"))[0] == "gpu0008 mlx5_0"


def test_a_snapshot_has_the_findings_of_its_files(tmp_path):
    faults = [word for name in ("gid-moved", "pfc", "mtu", "tos", "pausing-host", "source-routing", "bgp") for word in ("--fault", name)]
    run(LAB / "mkroce", tmp_path / "site", "--rails", 2, "--one-subnet", "--down", 4, *faults, status=0)
    expected = check(tmp_path / "site")["findings"]
    assert len({finding["kind"] for finding in expected}) >= 6
    fabscope("snapshot", "-o", tmp_path / "plain.fab", tmp_path / "site", status=0)
    assert [finding["summary"] for finding in check(tmp_path / "plain.fab")["findings"]] == [finding["summary"] for finding in expected]
    fabscope("snapshot", "--anonymize", "-o", tmp_path / "hidden.fab", tmp_path / "site", status=0)
    assert sorted(finding["kind"] for finding in check(tmp_path / "hidden.fab")["findings"]) == sorted(f["kind"] for f in expected)


def storm(site):
    """gpu0001 stops its leaf, and that the rest of the fabric."""
    pause(site.host_ports[0], 3, 0.95)
    leaves = [site.switches[f"leaf00{number}"] for number in (1, 2, 3)]
    for port in leaves[0].ports[1:5] + site.switches["spine001"].ports[1:3] + leaves[1].ports[:3] + leaves[2].ports[:3]:
        pause(port, 3, 0.6)


def test_a_storm_takes_in_its_victims_and_their_watchdogs(tmp_path):
    site = Site(tmp_path)
    storm(site)
    for port in (site.host_ports[0].peer, site.switches["spine001"].ports[0]):
        port.count("watchdog_fired_3", 0, 4)
        port.count("xmit_drops_3", 0, 50)
    finding = only(site.findings(), "pause-source", "critical")
    assert finding["hosts"] == ["gpu0001"] and measured(finding, "paused_adapters")["value"] == 8


def test_from_hosts_alone_the_other_leaves_are_no_second_root(tmp_path):
    site = Site(tmp_path)
    storm(site)
    assert measured(only(site.findings(only="hosts"), "pause-source", "critical"), "other_paused_ports")["value"] == 6


def test_hosts_without_lldp_are_victims_of_the_switch_that_is_the_root(tmp_path):
    site = Site(tmp_path, no_lldpd=True)
    for port in site.switches["leaf002"].ports[:3]:
        pause(port, 3, 0.5)
    assert measured(only(site.findings(), "pause-source"), "other_paused_ports")["value"] == 3


def test_a_root_above_the_hosts_is_said_to_be_unknown(tmp_path):
    site = Site(tmp_path)
    for port in site.switches["leaf002"].ports[:3]:
        pause(port, 3, 0.5)
    assert only(site.findings(only="hosts"), "pause-source")["summary"] == "pauses start at leaf002 or beyond it"
    site.switches["leaf002"].ports[4].count("xmit_bytes", 0, 49 * 10**9 * PERIOD)
    assert "leaf002 Ethernet16 to spine002" in only(site.findings(), "pause-source")["action"]


def test_switches_that_pause_each_other(tmp_path):
    site = Site(tmp_path)
    leaf1, leaf2, spine1, spine2 = (site.switches[name].ports for name in ("leaf001", "leaf002", "spine001", "spine002"))
    for port in (leaf1[3], spine1[1], leaf2[4], spine2[0], spine1[2], site.switches["leaf003"].ports[0]):
        pause(port, 3, 0.9)
    finding = only(site.findings(), "pause-source")
    assert "ring" in finding["summary"] and first_place(finding)[0] != "leaf003"


def test_arp_filter_does_for_arp_ignore(tmp_path):
    site = Site(tmp_path, rails=2, one_subnet=True)
    for host in site.hosts:
        host.arp_ignore = 0
    assert len(only(site.findings(), "source-routing")["hosts"]) == 9
    for host in site.hosts:
        site.edit(host.name, "all.arp_filter value=0", "all.arp_filter value=1")
    assert not check(site.folder)["findings"]


def test_ecn_off_on_one_of_two_spines(tmp_path):
    site = Site(tmp_path)
    for port in site.switches["spine002"].ports:
        port.ecn = 0
    assert only(site.findings(), "ecn")["summary"].startswith("3 ports of spine002 have ECN off")


def test_a_switch_without_any_bgp_session_is_one_finding(tmp_path):
    site = Site(tmp_path)
    for port in site.switches["spine001"].ports[:3]:
        port.bgp_up = port.peer.bgp_up = False
    assert only(site.findings(), "bgp-down")["summary"].startswith("3 ports of spine001")


def test_a_good_hosts_snapshot_is_the_norm(tmp_path):
    site = Site(tmp_path, hosts=1, rails=2, tos="job", no_lldpd=True)
    shutil.copy(site.write(only="hosts") / "hosts/gpu0001.txt", tmp_path / "good.txt")
    for port in site.host_ports:
        port.pfc, port.mtu, port.ecn, port.device.gid_index = 0, 1500, 0, 5
    assert not site.findings(only="hosts")
    findings = site.findings("--plan", tmp_path / "good.txt", only="hosts")
    assert sorted(finding["kind"] for finding in findings) == ["ecn", "link-mtu", "pfc-mismatch", "roce-gid"]


def names(hosts):
    return [host.name for host in hosts]


def kill_leaf(site, leaf):
    for port in site.switches[leaf].ports:
        if port.peer:
            unplug(port)


@pytest.mark.parametrize("witness", ["", "--plan", "--since"])
def test_a_dead_leaf_from_hosts_alone(tmp_path, witness):
    site = Site(tmp_path, hosts=8, down=4, rails=2)
    before = tmp_path / ("plan.csv" if witness == "--plan" else "before.fab")
    fabscope(*(["export", "plan"] if witness == "--plan" else ["snapshot"]), "-o", before, site.write(), status=0)
    kill_leaf(site, "leaf002")
    verdict = check(*([witness, before] if witness else []), site.write(only="hosts"))
    finding = only([finding for finding in verdict["findings"] if finding["kind"] != "plan-unverified"], "link-missing")
    assert finding["hosts"] == names(site.hosts[:4])
    assert ("leaf002 is absent" if witness else "probably share a leaf") in finding["summary"]
    if witness == "--plan":
        assert " 4 absent" in fabscope("check", witness, before, site.folder).stdout


@pytest.mark.parametrize("witness", ["--plan", "--since"])
@pytest.mark.parametrize("read", ["*1.txt", "*"])
def test_one_port_that_is_down_does_not_make_its_leaf_absent(tmp_path, witness, read):
    site = Site(tmp_path, hosts=8, down=4, rails=4)
    before = tmp_path / ("plan.csv" if witness == "--plan" else "before.fab")
    fabscope(*(["export", "plan"] if witness == "--plan" else ["snapshot"]), "-o", before, site.write(), status=0)
    unplug(site.host_ports[1])
    site.host_ports[1].device.address = 0
    findings = check(witness, before, *site.write(only="hosts").glob(f"hosts/{read}"))["findings"]
    finding = only([finding for finding in findings if finding["severity"] != "info"], "link-missing")
    assert finding["hosts"] == ["gpu0001"] and "absent" not in finding["summary"]


@pytest.mark.parametrize("sign", ["none", "address", "traffic", "similar", "earlier"])
def test_a_port_that_is_down_is_spare_only_without_any_sign_of_use(tmp_path, sign):
    site = Site(tmp_path, hosts=8, rails=2, tos="job", no_lldpd=True)
    fabscope("snapshot", "-o", tmp_path / "before.fab", site.write(only="hosts"), status=0)
    down = site.hosts[:6] if sign == "similar" else site.hosts
    for adapter in (host.adapters[1] for host in down):
        unplug(adapter.ports[0])
        adapter.address *= sign == "address"
        adapter.ports[0].count("rcv_bytes", 10**9 * (sign == "traffic"))
    findings = site.findings(*["--since", tmp_path / "before.fab"] * (sign == "earlier"), only="hosts")
    assert not findings if sign == "none" else only(findings, "link-missing")["hosts"] == names(down)


@pytest.mark.parametrize(("settings", "kind", "changed", "rest"), [
    ({"mtu": 1500}, "link-mtu", "1500", "9000 or more"),
    ({"pfc": 0}, "pfc-mismatch", "no PFC", "PFC on priority 3"),
    ({"pfc": 0x10}, "pfc-mismatch", "PFC on priority 4", "PFC on priority 3"),
    ({"trusts_dscp": False}, "roce-class", "trust in the VLAN priority (PCP)", "trust in DSCP"),
    ({"dscp_map": AZURE_MAP}, "roce-class", "PFC for DSCP 3", "PFC for DSCP 24-31")])
def test_a_split_names_both_groups_and_drains_neither(tmp_path, settings, kind, changed, rest):
    site = Site(tmp_path, hosts=16, rails=2, tos="job")
    for host in site.hosts[:6]:
        set_ports(host, **settings)
    finding = only(site.findings(only="hosts"), kind)
    assert f"12 ports of gpu[0001-0006] have {changed}" in finding["summary"]
    assert f"20 ports of gpu[0007-0016] have {rest}" in finding["summary"] and not finding["hosts"]


def test_hosts_that_are_split_on_two_lossless_classes(tmp_path):
    site = Site(tmp_path, hosts=8)
    for host in site.hosts[:4]:
        host.nccl["NCCL_IB_TC"] = 98
    assert "gpu[0001-0004] have DSCP 24; 4 ports of gpu[0005-0008] have DSCP 26" in only(site.findings(), "roce-class")["summary"]


@pytest.mark.parametrize("count", [4, 6])
@pytest.mark.parametrize(("change", "kind", "severity", "advice"), [
    (lambda host: set_ports(host, pfc=0), "pfc-mismatch", "warning", "to priority 3"),
    (lambda host: set_ports(host, trusts_dscp=False), "roce-class", "warning", "trust DSCP"),
    (lambda host: host.nccl.update(NCCL_IB_TC=0), "roce-class", "warning", "Set NCCL_IB_TC to 106"),
    (lambda host: host.nccl.update(NCCL_IB_TC=66), "roce-class", "warning", "Set NCCL_IB_TC to 106"),
    (lambda host: host.nccl.update(NCCL_IB_GID_INDEX=5), "roce-gid", "critical", "NCCL_IB_GID_INDEX"),
    (lambda host: setattr(host.adapters[0], "gid_index", 5), "roce-gid", "critical", "down and up")])
def test_evidence_blames_the_wrong_hosts_however_many_they_are(tmp_path, count, change, kind, severity, advice):
    site = Site(tmp_path, hosts=8, down=4)
    for host in site.hosts[:count]:
        change(host)
    finding = only(site.findings(), kind, severity)
    assert advice in finding["action"] and finding["summary"].endswith(f"gpu[0001-000{count}]")
    assert fabscope("export", "drain", site.folder).stdout.strip() == f"gpu[0001-000{count}]"


def test_dscp_0_is_never_to_be_made_lossless(tmp_path):
    site = Site(tmp_path)
    for host in site.hosts:
        host.nccl["NCCL_IB_TC"] = 0
    assert only(site.findings(), "roce-class")["action"] == "Set NCCL_IB_TC to 106 in nccl.conf of these hosts."


@pytest.mark.parametrize(("design", "discards", "everywhere", "warns"), [
    ("nvidia", 4 * 10**8, False, True), ("nvidia", 10**5, False, True), ("nvidia", 10**4, False, False),
    ("lossy", 10**5, False, True), ("lossy", 10**5, True, False), ("lossy", 10**7, True, True)])
def test_discards_without_a_priority_are_weighed(tmp_path, design, discards, everywhere, warns):
    site = Site(tmp_path, system="cumulus", design=design)
    for port in site.trunks:
        port.count("rcv_bytes", 0, 4096 * 5 * 10**8)
        port.count("rcv_discards", 0, discards * (everywhere or port is site.trunks[0]))
    findings = site.findings()
    assert [finding["kind"] for finding in findings] == ["packets-dropped"] * warns
    assert not warns or everywhere or first_place(findings[0]) == ("leaf001", "swp4")


@pytest.mark.parametrize(("settings", "table", "kind"), [
    ({"ecn": 0}, "WRED_PROFILE", "ecn"), ({"ecn": 0, "pfc": 0}, "PORT_QOS_MAP", "pfc-mismatch"),
    ({}, "MAP_PFC_PRIORITY_TO_QUEUE", "roce-class"), ({}, "TC_TO_QUEUE_MAP", "roce-class")])
def test_one_switch_whose_settings_differ_is_one_finding(tmp_path, settings, table, kind):
    site = Site(tmp_path, hosts=8, down=4, rails=2)
    leaf = site.switches["leaf002"]
    leaf.maps[table] = {"3": "0"}
    for port in leaf.ports:
        for name, value in settings.items():
            setattr(port, name, value)
    finding = only(site.findings(), kind)
    assert finding["summary"].startswith("6 ports of leaf002") and table in finding["action"]
    assert ("ECN" in finding["action"]) == ("ecn" in settings)


def test_fec_that_differs_between_the_ends(tmp_path):
    site = Site(tmp_path)
    site.switches["spine001"].ports[1].fec = "none"
    assert only(site.findings(), "link-signal")["summary"] == "spine001 Ethernet4 has no FEC, but leaf002 Ethernet12 has RS FEC"
    for port in site.switches["spine001"].ports + site.switches["spine002"].ports:
        port.fec = "none"
    assert not site.findings()


def test_from_hosts_alone_it_is_switches_that_pause(tmp_path):
    site = Site(tmp_path, hosts=12)
    for port in site.host_ports:
        pause(port.peer, 3, 0.5)
    assert only(site.findings(only="hosts"), "pause-source")["summary"].startswith("4 switches pause their neighbours")


def test_a_pausing_host_without_lldp_is_one_finding(tmp_path):
    site = Site(tmp_path, no_lldpd=True)
    storm(site)
    finding = only(site.findings(), "pause-source", "critical")
    assert finding["hosts"] == ["gpu0001"] and "leaf001 Ethernet0" in " ".join(finding["evidence"])


@pytest.mark.parametrize(("rdma", "priority", "warns"), [(10**13, 0, True), (10**13, 3, False), (0, 0, False)])
def test_abridged_ethtool_shows_rdma_in_a_lossy_priority(tmp_path, rdma, priority, warns):
    counters = {"tx_vport_rdma_unicast_bytes": rdma, "rx_crc_errors_phy": 0, "rx_prio3_pause": 0,
                **{f"tx_prio{p}_bytes": 10**13 * (p == priority) for p in range(8)}}
    lines = ["eth0", "NIC statistics:", *(f"     {name}: {value}" for name, value in counters.items())]
    (tmp_path / "ethtool.txt").write_text("".join(f"gpu007: {line}\n" for line in lines))
    findings = check(tmp_path / "ethtool.txt")["findings"]
    assert only(findings, "roce-class")["hosts"] == ["gpu007"] if warns else not findings


@pytest.mark.parametrize("options", [{"rails": 2}, {"bond": True}])
def test_a_dead_leaf_is_one_finding_with_only_its_own_hosts(tmp_path, options):
    site = Site(tmp_path, hosts=16, down=8, **options)
    kill_leaf(site, "leaf002")
    site.fabric.switches.remove(site.switches["leaf002"])
    finding = only(site.findings(), "link-missing")
    assert "leaf002" in finding["summary"] and finding["hosts"] == names(site.hosts[:8])
    assert {host for finding in site.findings(only="switches") for host in finding["hosts"]} <= set(names(site.hosts[:8]))


def test_what_an_old_file_heard_is_no_link(tmp_path):
    site = Site(tmp_path, rails=2)
    old = (site.write() / "hosts/gpu0005.txt").read_text()
    for adapter in site.hosts[4].adapters:
        unplug(adapter.ports[0])
    (site.write() / "hosts/gpu0005.txt").write_text(re.sub(r"time=(\d+)", lambda time: f"time={int(time[1]) - 86400}", old))
    only([finding for finding in check(site.folder)["findings"] if finding["severity"] != "info"], "host-unread")
