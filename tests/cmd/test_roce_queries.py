"""Plans, paths, whatif, explain, diff, link and the exports, on generated RoCE fabrics."""

import csv
import ipaddress
import json
import re
import shutil

import pytest
from support import LAB, fabscope, run


def fabric(folder, *options):
    done = run(LAB / "mkroce", folder, "--quiet", "--readings", 1, *options, status=0)
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    folder = tmp_path_factory.mktemp("roce") / "site"
    fabric(folder, "--rails", 2)
    return folder


def answer(*arguments, status=0):
    return json.loads(fabscope(*arguments, "--json", status=status).stdout)


def plan_of(site):
    return list(csv.reader(fabscope("export", "plan", site, status=0).stdout.splitlines()))[1:]


def write_plan(path, rows):
    path.write_text("from,from port,to,to port\n" + "".join(",".join(row) + "\n" for row in rows))
    return path


def above_info(result):
    return [finding for finding in result["findings"] if finding["severity"] != "info"]


def ends(finding):
    return {(port["node"], port.get("label")) for port in finding["ports"]}


def test_a_fabric_matches_its_own_plan_and_snapshot(sound, tmp_path):
    fabscope("export", "plan", "-o", tmp_path / "plan.csv", sound, status=0)
    fabscope("snapshot", "-o", tmp_path / "site.fab", sound, status=0)
    assert "leaf001,Ethernet4," in (tmp_path / "plan.csv").read_text()
    for plan in "plan.csv", "site.fab":
        result = answer("check", "--plan", tmp_path / plan, sound)
        assert result["plan"]["matched"] == result["fabric"]["links"] == 40


@pytest.mark.parametrize("spell", [str, str.lower, lambda name: name.replace("Ethernet", "Eth")])
def test_a_plan_names_ports_and_interfaces(sound, tmp_path, spell):
    rows = [[row[0].split()[0], spell(row[1]), row[3], row[4]] for row in plan_of(sound)]
    first, second = (row for row in rows if row[:2] in (["gpu0001", "eth1"], ["gpu0002", "eth1"]))
    first[3], second[3] = second[3], first[3]
    result = answer("check", "--plan", write_plan(tmp_path / "plan.csv", rows), sound, status=1)
    assert (result["plan"]["matched"], result["plan"]["miswired"]) == (38, 2)
    [finding] = above_info(result)
    assert finding["kind"] == "miswired" and {("leaf002", "Ethernet0"), ("leaf002", "Ethernet4")} <= ends(finding)


def test_a_port_that_the_switch_lacks_is_an_error_in_the_plan(sound, tmp_path):
    plan = write_plan(tmp_path / "plan.csv", [["gpu0001", "eth0", "leaf001", "Ethernet999"]])
    assert "plan.csv:2: 'Ethernet999' names no one port" in fabscope("check", "--plan", plan, sound, status=3).stderr


def test_from_hosts_alone_a_plans_uplinks_are_unverified_not_missing(sound, tmp_path):
    rows = [[row[0], row[1], row[3], row[4]] for row in plan_of(sound)]
    fabric(tmp_path / "site", "--rails", 2, "--only", "hosts")
    result = answer("check", "--plan", write_plan(tmp_path / "plan.csv", rows), tmp_path / "site")
    assert [result["plan"][key] for key in ("miswired", "absent")] == [0, 0] and result["plan"]["unverified"] >= 8


def plan_in_switch(site, switch, neighbours):
    path = site / "switches" / switch / "CONFIG_DB.json"
    dump = {key: value for key, value in json.loads(path.read_text()).items() if not key.startswith("DEVICE_NEIGHBOR|")}
    for port, (name, far_port) in neighbours.items():
        dump[f"DEVICE_NEIGHBOR|{port}"] = {"type": "hash", "value": {"name": name, "port": far_port}}
    path.write_text(json.dumps(dump))


def test_sonics_own_plan_finds_a_swap_and_takes_no_placeholder_for_a_fault(tmp_path):
    fabric(tmp_path)
    plan_in_switch(tmp_path, "leaf001", {"Ethernet0": ("gpu0002", "eth0"), "Ethernet4": ("gpu0001", "eth0"),
                                         "Ethernet8": ("gpu0003", "eth0"), "Ethernet12": ("Servers3", "eth0")})
    result = answer("check", tmp_path, status=1)
    [finding] = above_info(result)
    assert finding["kind"] == "miswired" and {("leaf001", "Ethernet0"), ("leaf001", "Ethernet4")} <= ends(finding)
    assert "Servers3" in json.dumps(result["not_checked"])
    plan_in_switch(tmp_path, "leaf001", {"Ethernet0": ("gpu0001", "eth0"), "Ethernet4": ("gpu0001", "eth0")})
    assert "the cabling plan was not used" in json.dumps(answer("check", tmp_path)["not_checked"])


def test_paths_spread_over_the_shortest_and_say_so(sound):
    text = fabscope("paths", "gpu0001,gpu0009", sound, status=0).stdout
    assert "The routes were not read" in text and "may cross 16 links" in text
    result = answer("paths", "gpu[0001-0016]", sound)
    assert (result["rails"], result["flows_by"], result["routes"]["broken"]) == (2, "shortest-paths", 0)
    # Of each host's 15 flows, 8 leave the leaf: 64 flows on two uplinks.
    assert result["all_to_all"]["bandwidth"]["share"] == pytest.approx(15 / 32)


def test_paths_keep_to_the_jobs_faults(tmp_path):
    [fault] = fabric(tmp_path, "--fault", "gid-moved")
    [host] = set(re.findall(r"gpu\d+", json.dumps(fault)))
    others = [name for name in ("gpu0001", "gpu0002", "gpu0003") if name != host]
    assert [f["kind"] for f in above_info(json.loads(fabscope("paths", "--json", f"{host},{others[0]}", tmp_path).stdout))] == ["roce-gid"]
    assert answer("paths", ",".join(others), tmp_path)["findings_elsewhere"] == 1


def test_unread_switches_are_not_taken_for_a_cut(tmp_path):
    fabric(tmp_path, "--only", "hosts")
    result = answer("paths", "gpu0001,gpu0009", tmp_path, status=1)
    assert (result["routes"]["broken"], result["ring"]["bandwidth"]) == (0, None)
    assert "how the switches are cabled" in fabscope("whatif", "--switch", "leaf001", tmp_path, status=3).stderr


@pytest.mark.parametrize("cable", ["leaf001:Ethernet4", "leaf001:eth4", "gpu0002:eth0", "gpu0002:mlx5_0"])
def test_whatif_takes_a_port_by_name(sound, cable):
    assert answer("whatif", "--cable", cable, sound, status=1)["weakened"] == ["gpu0002"]


def test_whatif_of_a_spine(sound):
    text = fabscope("whatif", "--switch", "spine001", sound, status=0).stdout
    assert "Routes: not read" in text and "tier 1: 50%, 4 of 8 uplinks" in text
    assert "names no one port" in fabscope("whatif", "--cable", "leaf001:999", sound, status=3).stderr


def test_a_silence_takes_a_port_by_name(tmp_path):
    fabric(tmp_path / "site", "--fault", "bgp")
    [finding] = above_info(json.loads(fabscope("check", "--json", tmp_path / "site").stdout))
    port = finding["ports"][0]
    for label, status in (port["label"], 0), ("Ethernet999", 1):
        (tmp_path / "check.conf").write_text(f"silence bgp-down {port['node']} {label}\n")
        fabscope("check", "-c", tmp_path / "check.conf", tmp_path / "site", status=status)


def test_slurm_gets_the_tree_and_report_refuses(sound):
    assert "SwitchName=leaf003 Nodes=gpu[0009-0016]" in fabscope("export", "slurm", sound, status=0).stdout
    done = fabscope("report", "-o", "links", sound)
    assert done.returncode and not done.stdout and "this fabric is Ethernet" in done.stderr


def address_of(site, host):
    text = (site / "hosts" / f"{host}.txt").read_text()
    return ipaddress.IPv6Address(int(re.search(r" address netdev=\w+ address=(\w+)", text)[1], 16)).ipv4_mapped


def timeouts(site, peer, hosts):
    """NCCL's lines, in which only a GID tells the peer."""
    return "".join(f"{host}:7:8 [0] x.cc:1 NCCL WARN NET/IB : Got completion from peer 192.0.2.9<9> with status=12 opcode=0 len=0 "
                   f"vendor err 129 (Send) localGid ::ffff:{address_of(site, host)} "
                   f"remoteGids::ffff:{address_of(site, peer)} hca mlx5_0\n" for host in hosts)


@pytest.mark.parametrize("fault, options", [("mtu", []), ("gid-moved", []), ("host-link-down", []), ("gid-moved", ["--bond"]),
                                            ("gid-moved", ["--only", "hosts", "--no-lldpd"]), ("host-link-down", ["--only", "hosts"])])
def test_explain_finds_the_peer_by_its_gid_and_its_fault(tmp_path, fault, options):
    site = tmp_path / "site"
    fabric(tmp_path / "before", *options)
    [planted] = fabric(site, "--fault", fault, *options)
    [peer] = set(re.findall(r"gpu\d+", json.dumps(planted)))
    others = [name for name in ("gpu0001", "gpu0006", "gpu0011", "gpu0016") if name != peer]
    (tmp_path / "job.log").write_text(timeouts(tmp_path / "before", peer, others))
    result = json.loads(fabscope("explain", "--json", "--fabric", site, tmp_path / "job.log").stdout)
    assert {failure["peer"]["host"] for failure in result["failures"]} == {peer}
    assert result["suspects"][0]["hosts"] == [peer] and result["verdict"]["cause"] != "undecided"
    assert any("not read" in entry["reason"] for entry in result["not_checked"] if entry["check"] == "routes")


@pytest.mark.parametrize("fault", ["host-link-down", "gid-moved", "pausing-host", "crc", None])
def test_explain_is_not_misled_by_old_link_downs(tmp_path, fault):
    site = tmp_path / "site"
    planted = run(LAB / "mkroce", site, *(["--fault", fault] if fault else []), status=0).stdout
    peer = re.search(r"gpu\d+", planted)[0] if fault else "gpu0009"
    fabric(tmp_path / "before")
    others = [name for name in ("gpu0001", "gpu0006", "gpu0016") if name != peer]
    (tmp_path / "job.log").write_text(timeouts(tmp_path / "before", peer, others))
    first = json.loads(fabscope("explain", "--json", "--fabric", site, tmp_path / "job.log").stdout)["suspects"][0]
    assert first["hosts"] == [peer] and (first["kind"] == "process") == (fault is None)


def without(site, folder, *parts):
    shutil.copytree(site, folder, ignore=shutil.ignore_patterns(*parts))
    return folder


def edit(site, switch, database, key, **values):
    path = site / "switches" / switch / f"{database}.json"
    dump = json.loads(path.read_text())
    dump[key]["value"].update(values)
    path.write_text(json.dumps(dump))


def changes(old, new):
    return [(change["kind"], change["summary"]) for change in json.loads(fabscope("diff", "--json", old, new).stdout)["changes"]]


@pytest.mark.parametrize("options", [[], ["--bond"]])
def test_a_missing_file_is_no_change(tmp_path, options):
    site, saved = tmp_path / "site", tmp_path / "site.fab"
    fabric(site, "--rails", 2, *options)
    fabscope("snapshot", "-o", saved, site, status=0)
    for part, named, status in (("leaf002", "leaf002", 1), ("gpu0003*", "gpu0003", 1), ("switches", "spine[001-002]", 0),
                                ("hosts", "gpu[0001-0016]", 0)):
        some = without(site, tmp_path / f"no-{part[:4]}", part)
        result = answer("diff", saved, some, status=status)
        assert not result["changes"] and json.dumps(result["not_checked"]).count(named) == 1, part
        assert not answer("diff", some, saved)["changes"], part
        found = above_info(json.loads(fabscope("check", "--json", "--memory", saved, some).stdout))
        assert [finding["kind"] for finding in found] == ["host-unread"] * (named == "gpu0003"), part
        fabscope("snapshot", "-o", tmp_path / f"{some.name}.fab", some, status=0)
        assert not above_info(answer("check", "--memory", tmp_path / f"{some.name}.fab", site)), part
    assert not changes(site / "hosts", site / "switches")


@pytest.mark.parametrize("part", ["", "hosts", "switches"])
def test_real_changes_show_in_any_part_of_the_files(sound, tmp_path, part):
    fabscope("snapshot", "-o", tmp_path / "site.fab", sound, status=0)
    for fault in "rail-swap", "host-link-down":
        fabric(tmp_path / fault, "--rails", 2, "--fault", fault)
    assert [kind for kind, _ in changes(sound, tmp_path / "rail-swap" / part) if kind != "counter-grew"] == ["link-moved"] * 2
    [finding] = above_info(answer("check", "--memory", tmp_path / "site.fab", tmp_path / "rail-swap" / part, status=1))
    assert finding["summary"] == "2 cables lead elsewhere than they did"
    kinds = {kind for kind, _ in changes(sound, tmp_path / "host-link-down" / part)} - {"counter-grew"}
    assert kinds == {"": {"node-gone", "link-inactive"}, "hosts": {"link-inactive"}, "switches": {"node-gone"}}[part]


def test_diff_shows_fec_and_pfc_also_without_the_hosts_files(sound, tmp_path):
    site = without(sound, tmp_path / "site", "hosts")
    edit(site, "leaf001", "APPL_DB", "PORT_TABLE:Ethernet32", fec="none")
    edit(site, "leaf002", "CONFIG_DB", "PORT_QOS_MAP|Ethernet0", pfc_enable="4")
    assert {("setting-changed", "leaf001 Ethernet32: fec_mode from RS(544,514) to no FEC"),
            ("setting-changed", "leaf002 Ethernet0: pfc from priority 3 to priority 4")} <= set(changes(sound, site))


def test_since_knows_a_host_without_its_file(sound, tmp_path):
    fabscope("snapshot", "-o", tmp_path / "sound.fab", sound, status=0)
    site = without(sound, tmp_path / "site")
    edit(site, "leaf001", "CONFIG_DB", "PORT_QOS_MAP|Ethernet0", pfc_enable="")
    fabscope("snapshot", "-o", tmp_path / "site.fab", site, status=0)
    text = fabscope("check", "--since", tmp_path / "site.fab", site / "switches", status=1).stdout
    assert ": 0 new, " in text and " 0 fixed" in text
    fabric(tmp_path / "swapped", "--rails", 2, "--fault", "rail-swap")
    text = fabscope("check", "-v", "--since", tmp_path / "sound.fab", tmp_path / "swapped" / "switches", status=1).stdout
    assert re.search(r"gpu\d+ eth\d", text) and not re.search(r"(eth\d) \1", text)


def test_link_shows_both_ends_settings(sound, tmp_path):
    site = without(sound, tmp_path / "site")
    edit(site, "leaf001", "CONFIG_DB", "PORT_QOS_MAP|Ethernet32", pfc_enable="")
    text = fabscope("link", "-v", "leaf001:Ethernet32", site, status=1).stdout
    for row in ("PFC +off +priority 3", "MTU +9100 +9100", "Trust +DSCP +DSCP", "ECN +priority 3 +priority 3",
                "BGP +established +established", "RoCE class +DSCP 26, priority 3 +DSCP 26, priority 3", "Priority 3\n  pauses sent .*"):
        assert re.search(f"^{row}$", text, re.M), row
    host, leaf = (end["ethernet"] for end in answer("link", "gpu0002:eth1", sound)["ends"])
    assert (host["mtu"], leaf["mtu"], host["pfc"], leaf["ecn"], host["roce_dscp"], leaf["roce_priority"]) == (9000, 9100, [3], [3], 26, 3)
    host, _ = (end["ethernet"] for end in answer("link", "gpu0002:eth1", sound / "switches")["ends"])
    assert [host[key] for key in ("mtu", "pfc", "trust", "roce_dscp")] == [None] * 4


def test_link_of_a_bond_and_of_a_hosts_port_that_is_down(sound, tmp_path):
    fabric(tmp_path / "bond", "--bond")
    assert answer("link", "leaf001:Ethernet0", tmp_path / "bond")["ends"][1]["ethernet"]["lag"] == "bond0"
    assert answer("paths", "--adapters", "bond0", "gpu0001,gpu0002", tmp_path / "bond")["rails"]
    fabric(tmp_path / "site", "--rails", 2, "--fault", "host-link-down")
    [port] = [summary.split(":")[0].replace(" mlx5_", ":eth")
              for kind, summary in changes(sound, tmp_path / "site") if kind == "link-inactive"]
    for part in "", "hosts":
        result = answer("link", port, tmp_path / "site" / part, status=1)
        assert result["ends"][0]["state"] == "Down" and result["ends"][0]["ethernet"]["pfc"] == [3]
        assert part or result["expected_end"].startswith("leaf")


def test_a_range_takes_the_ports_that_exist(sound):
    assert "Without 2 cables" in fabscope("whatif", "-c", "leaf001:Ethernet[0-4]", sound, status=1).stdout
    assert "Without 4 cables" in fabscope("whatif", "-c", "leaf[001-002]:Ethernet[0-4]", sound).stdout
    for cables in "leaf001:Ethernet[1-3]", "leaf[001,099]:Ethernet[0-4]", "leaf001:Ethernet[0,1]":
        fabscope("whatif", "-c", cables, sound, status=3)


def test_adapters_are_chosen_by_their_interfaces(sound):
    for command in ("paths", "gpu0001,gpu0009"), ("export", "slurm"):
        by_interface, by_adapter = (fabscope(*command, "--adapters", name, sound, status=0).stdout for name in ("eth1", "mlx5_1"))
        assert by_interface == by_adapter != fabscope(*command, sound).stdout


@pytest.mark.parametrize("planned, checked", [("", "switches"), ("switches", ""), ("hosts", ""), ("switches", "hosts")])
def test_a_plan_fits_whichever_files_it_was_made_of(sound, tmp_path, planned, checked):
    fabscope("export", "plan", "-o", tmp_path / "plan.csv", sound / planned, status=0)
    result = json.loads(fabscope("check", "--json", "--plan", tmp_path / "plan.csv", sound / checked).stdout)
    assert result["plan"]["matched"] >= 32 and not result["plan"]["miswired"]
    assert "plan-name" not in [finding["kind"] for finding in result["findings"]]


def test_exports_name_ports_and_the_rest_refuse(sound):
    assert 'taillabel="eth0", headlabel="Ethernet4"' in fabscope("export", "dot", sound, status=0).stdout
    assert '<data key="target_label">Ethernet4</data>' in fabscope("export", "graphml", sound, status=0).stdout
    for command in ("export", "ibnetdiscover"), ("counters", "leaf001:Ethernet0"), ("repair", "verify", "leaf001:Ethernet0"), ("perfmgr",):
        done = fabscope(*command, sound, status=3)
        assert not done.stdout and re.search("InfiniBand (and|or) Omni-Path", done.stderr), command
