"""Ports that consist of planes, as from XDR on: live, in files and on a host."""

import json
import os
import re
import sys

import monitor
import pytest
from conda_peers import NEW_DIAGS, needs_new_diags
from iblab import DIRECTED, SET, SMP, links_in, serious, subnet
from support import LAB, SHARED, check, fabscope, measured, needs_shared, run

sys.path.insert(0, str(LAB))
from ibnet.faults import Saboteur, apply_faults  # noqa: E402
from ibnet.options import build, make_parser  # noqa: E402
from ibnet.output import cabling_csv, topology_text  # noqa: E402
from ibnet.planes import CHIP_PORTS, split  # noqa: E402

SHAPE = "fattree --hosts 16 --radix 8"
XDR = "xdr instant"
HOSTS = "node[001-016]"


def summaries(result):
    return sorted(finding["summary"] for finding in serious(result))


def not_checked(result, topic):
    return " ".join(row["reason"] for row in result["not_checked"] if row["check"] == topic)


# In the simulator.

@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    with subnet(tmp_path_factory.mktemp("sound"), SHAPE + " --planes 4") as net:
        net.fabscope("snapshot", "-o", "sound.fab", model=XDR, status=0)
        yield net


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    with subnet(tmp_path_factory.mktemp("faulty"), SHAPE + " --planes 4") as net:
        net.lab("unlink", "node006", 4)
        net.lab("unlink", "leaf003-u2", 5)
        net.lab("retrain", "node009", 2, "1x", "QDR")
        net.lab("sweep")
        net.lab("set", "leaf004-u3", 1, "SymbolErrorCounter=5000")
        net.fabscope("snapshot", "-o", "faulty.fab", model=XDR, status=0)
        yield net


LOST = ["leaf003 port 5 to spine001 port 5 has lost plane 2: 3 of 4 are left",
        "node006 mlx5_0 to leaf002 port 2 has lost plane 4: 3 of 4 are left"]
SLOW = "node009 mlx5_0 plane 2 to leaf003/U2 port 1 runs at 1x QDR"
ERRORS = "node013 mlx5_0 plane 3 to leaf004/U3 port 1 has errors"


def test_a_sound_fabric_raises_nothing(sound):
    for result in sound.check("--plan", "plan.csv", model=XDR), check(sound.folder / "sound.fab"):
        assert [finding["key"] for finding in result["findings"]] == ["subnet-manager.no-standby:all"]
        assert result["fabric"]["planes"] == 4
        assert result["routes"] == {"pairs": 4 * 16 * 15, "routed": 4 * 16 * 15, "broken": 0, "unknown": 0, "credit_loop": False}
        assert [(tier["switches"], tier["downlinks"]) for tier in result["shape"]["tiers"]] == [(4, 16), (2, 16)]
        assert "planes" in not_checked(result, "multicast") and "management links" in not_checked(result, "planes")


@needs_new_diags
def test_ibnetdiscover_finds_the_same_planes(sound):
    """Its lines are read here, and not by fabscope."""
    text = sound.run(NEW_DIAGS / "ibnetdiscover", model=XDR, status=0).stdout
    theirs, addresses = {}, {}
    for node, body in re.findall(r'(?m)^(?:Switch|Ca)\s+\d+ "[SH]-(\w+)".*\n((?:\[.*\n)+)', text):
        for port, guid, far, far_port, comment in re.findall(r'(?m)^\[(\d+)\](?:\((\w+)\))?\s+"[SH]-(\w+)"\[(\d+)\].*?# (.*)', body):
            theirs[frozenset({(int(node, 16), int(port)), (int(far, 16), int(far_port))})] = comment.split()[-1]
            if guid:
                addresses[int(node, 16), int(port)] = int(guid, 16), int(comment.split()[1])
    assert set(links_in(sound.folder / "sound.fab")) == set(theirs) and len(theirs) == 4 * 32 + 4 * 6
    assert set(theirs.values()) == {"1xXDR"} and len(addresses) == 4 * len(set(addresses.values())) == 64
    ours = fabscope("export", "ibnetdiscover", sound.folder / "sound.fab", status=0).stdout

    def port_lines(dump):
        return sorted(" ".join(line.split()) for line in dump.splitlines() if line.startswith("["))

    assert port_lines(ours) == port_lines(text)


def test_each_plane_is_judged(faulty):
    for result in faulty.check(model=XDR), check(faulty.folder / "faulty.fab", "--plan", faulty.folder / "plan.csv"):
        assert [summary.partition(";")[0] for summary in summaries(result)] == [*LOST, SLOW, ERRORS]
        assert result["routes"]["broken"] == 0 and result["routes"]["pairs"] == 3 * 16 * 15 + 15 * 14
    lost = next(finding for finding in result["findings"] if finding["summary"] == LOST[1])
    assert lost["hosts"] == ["node006"] and measured(lost, "planes") == {"value": 3, "expected": 4}


@needs_new_diags
@pytest.mark.parametrize("command", ["ibnetdiscover", "ibnetdiscover -p", "iblinkinfo", "iblinkinfo -l"])
def test_dumps_show_the_same(faulty, tmp_path, command):
    for name, words in ("links", command), ("errors", "ibqueryerrors"):
        program, *options = words.split()
        (tmp_path / name).write_text(faulty.run(NEW_DIAGS / program, *options, model=XDR).stdout)
    found = [summary.partition(";")[0] for summary in summaries(check(tmp_path / "links", tmp_path / "errors"))]
    assert found == [*LOST, SLOW, ERRORS]


@pytest.mark.parametrize("exit_port, words", [
    (255, "LID 572 (node016 mlx5_0 plane 3) has no route in leaf002/U3"),
    (145, "leaf002/U3 delivers LID 572 (node016 mlx5_0 plane 3) to leaf002/U4 port 146")])
def test_a_route_that_is_broken_in_one_plane(sound, exit_port, words):
    sound.lab("plant", "leaf002-u3", "route", 572 + 2, exit_port)  # planes.c shows this entry for LID 572
    try:
        result = sound.check(model=XDR)
        job = json.loads(sound.fabscope("paths", "--json", HOSTS, model=XDR, status=2).stdout)
    finally:
        sound.lab("mend", "leaf002-u3")
    assert summaries(result) == [words] and result["routes"]["broken"] == 4
    assert summaries(job) == ["4 of the job's routes end at leaf002/U3"]


def test_one_cable_is_one_finding(sound, tmp_path):
    chips = ["leaf004", "leaf004-u2", "leaf004-u3", "leaf004-u4"]
    try:
        for chip in chips:
            sound.lab("set", chip, 2, "SymbolErrorCounter=5000")
        found, = serious(sound.check(model=XDR))
    finally:
        for chip in chips:
            sound.lab("set", chip, 2, "SymbolErrorCounter=0")
    assert found["kind"] == "link-errors" and len(found["ports"]) == 8 and found["hosts"] == ["node014"]


def test_counters_falls_back_to_a_directed_route(sound):
    done = sound.fabscope("counters", "-l", "-a", 516, model=XDR, status=0)
    assert re.findall(r"Lid 516 port (\d+)", done.stdout) == ["1", "2", "3", "4"]
    classes = [mad.mgmt_class for mad in sound.sent() if mad.mgmt_class in (SMP, DIRECTED)]
    assert classes[0] == SMP and SMP not in classes[classes.index(DIRECTED):]


def test_repair_refuses(sound, tmp_path):
    done = sound.fabscope("repair", "isolate", "leaf002/U2:1", "--yes", "--force", "--state-dir", tmp_path, model=XDR, status=3)
    assert "planes" in done.stderr and SET not in {mad.method for mad in sound.sent()}


def test_paths_follows_each_plane(sound, faulty):
    assert "16 hosts on 4 rails, one for each plane of a port; 960 of 960" in fabscope("paths", HOSTS, sound.folder / "sound.fab").stdout
    job = json.loads(fabscope("paths", "--json", "node001,node006", faulty.folder / "faulty.fab", status=1).stdout)
    assert summaries(job) == LOST[1:] and "1 rail" in not_checked(job, "planes")


def test_whatif_takes_out_all_planes(sound):
    for option, name, hosts in ("-c", "leaf002:1", ["node005"]), ("-s", "leaf002", [f"node00{n}" for n in range(5, 9)]):
        result = json.loads(fabscope("whatif", "--json", option, name, sound.folder / "sound.fab", status=2).stdout)
        assert result["cut_off"] == hosts and result["planes"] == 4


def test_exports_speak_of_cables_and_switches(sound, faulty, tmp_path):
    fabscope("export", "plan", "-o", tmp_path / "plan.csv", faulty.folder / "faulty.fab", status=0)
    assert (tmp_path / "plan.csv").read_text().count(",4x,XDR\n") == 32
    assert not serious(check("--plan", tmp_path / "plan.csv", sound.folder / "sound.fab"))
    slurm = fabscope("export", "slurm", sound.folder / "sound.fab", status=0).stdout
    assert re.findall(r"SwitchName=(\S+)", slurm) == ["leaf001", "leaf002", "leaf003", "leaf004", "spine001", "spine002"]


def test_other_commands(sound, faulty, tmp_path):
    before, after = sound.folder / "sound.fab", faulty.folder / "faulty.fab"
    assert "node006 mlx5_0 plane 4" in fabscope("diff", before, after).stdout
    assert summaries(check("--memory", before, after)) == summaries(check(after))
    assert [fixed["kind"] for fixed in check("--since", after, before)["fixed"]].count("plane-lost") == 2
    assert "use `fabscope check`" in fabscope("report", "-X", after, "-o", "validateroutes").stderr
    fabscope("snapshot", "--anonymize", "-o", tmp_path / "anonymous.fab", after, status=0)
    assert [finding["kind"] for finding in check(tmp_path / "anonymous.fab")["findings"]] == [
        finding["kind"] for finding in check(after)["findings"]]
    fabscope("check", "--html", tmp_path / "page.html", after, status=2)


def test_perfmgr_reads_every_plane_and_misses_one(tmp_path):
    net = run(LAB / "mknet", *"fattree --hosts 8 --radix 4 --planes 4".split(), status=0).stdout
    with monitor.Subnet(tmp_path, net=net) as lab, monitor.Daemon(lab, tmp_path / "daemon", interval="2") as daemon:
        def alarms():
            return [alarm["summary"] for alarm in json.loads(monitor.get(daemon.url() + "/alarms")) if alarm["severity"] != "info"]

        monitor.until(lambda: daemon.metric("fabscope_sweeps_total") >= 3)
        assert not alarms()
        lab("set", "node007", 3, "SymbolErrorCounter=5000")
        monitor.until(lambda: any("node007 mlx5_0 plane 3" in summary for summary in alarms()))
        lab("unlink", "node004", 2)
        monitor.until(lambda: "node004 mlx5_0 to leaf002 port 2 has lost plane 2: 3 of 4 are left" in alarms())
        assert len(alarms()) == 2
        lab("unlink", "leaf004-u3")
        lab("unlink", "node006")
        lab("sweep")

        def absences(findings):
            return sorted(f["key"] for f in findings if f["kind"] in ("plane-lost", "link-missing", "miswired"))

        want = ["link-missing:0x02005a0000000030/2", "plane-lost.chip:0x02005a0000000040/3", "plane-lost:0x0200ca0000000040/2"]
        monitor.until(lambda: absences(json.loads(monitor.get(daemon.url() + "/alarms"))) == want)
        monitor.until(lambda: absences(check("--state-dir", daemon.state)["findings"]) == want)


@pytest.mark.parametrize("options", [[], ["-l"]])
def test_a_dump_that_does_not_show_xdr(sound, tmp_path, options):
    (tmp_path / "links").write_text(sound.run("iblinkinfo", *options, status=0).stdout)
    result = check(tmp_path / "links")
    assert not serious(result) and result["fabric"]["planes"] == 4 and result["fabric"]["adapters"] == 16


@pytest.mark.parametrize("port", ["leaf002:2", "leaf002/U1:2", "leaf002/U2:2", "node006:1"])
def test_any_name_of_a_cable_shows_its_lost_plane(faulty, port):
    snapshot = faulty.folder / "faulty.fab"
    assert LOST[1] in " ".join(fabscope("link", port, snapshot, status=1).stdout.split())
    assert summaries(check("--on", port, snapshot)) == LOST[1:]
    assert json.loads(fabscope("whatif", "--json", "-c", port, snapshot, status=2).stdout)["cut_off"] == ["node006"]


def test_chips_go_by_their_printed_names(sound, faulty):
    for chip in "leaf002/U1", "leaf002/U2":
        assert summaries(check("--on", chip, faulty.folder / "faulty.fab")) == LOST[1:]
        text = fabscope("whatif", "-s", chip, sound.folder / "sound.fab", status=2).stdout
        assert "node[005-008]" in text and "lost already" not in text
    assert ERRORS in faulty.fabscope("link", "leaf004:1", model=XDR).stdout
    for name, plane in ("node007", 1), ("leaf002:2", 1), ("leaf002/U3", 3):
        assert f"only plane {plane} of 4" in sound.fabscope("counters", name, model=XDR, status=0).stderr


@pytest.fixture
def own(tmp_path):
    with subnet(tmp_path, "fattree --hosts 12 --radix 8 --planes 4") as net:
        yield net


def change(net, commands):
    for command in commands.split(";"):
        net.lab(*command.split())
    net.lab("sweep")


def test_swapped_planes_hide_nothing_else(own):
    change(own, "unlink node005 2; unlink node006 2; link node005 2 leaf002-u2 2; link node006 2 leaf002-u2 1;"
           "unlink leaf003 5; unlink leaf003-u2 5; unlink leaf003-u3 5; unlink leaf003-u4 5; unlink leaf001-u3 7; unlink node012")
    found = serious(own.check("--plan", "plan.csv", model=XDR))
    assert sorted(finding["kind"] for finding in found) == ["link-missing", "link-missing", "miswired", "plane-lost"]
    swap = next(finding for finding in found if finding["kind"] == "miswired")
    assert swap["hosts"] == ["node005", "node006"] and "leaf002/U2" in swap["summary"]


@pytest.mark.parametrize("host, port", [("node005", 1), ("node007", 3)])
def test_crossed_planes_of_one_host(own, host, port):
    change(own, f"unlink {host} 2; unlink {host} 3; link {host} 2 leaf002-u3 {port}; link {host} 3 leaf002-u2 {port}")
    result = own.check("--plan", "plan.csv", model=XDR)
    found, = serious(result)
    assert f"{host} mlx5_0 plane 2 to leaf002/U3 port {port}" in found["summary"] and found["hosts"] == [host]
    assert result["routes"]["pairs"] == 4 * 12 * 11


def test_hosts_with_no_plane_in_common(own):
    change(own, "unlink node006 1; unlink node006 2; unlink node006 3; unlink node010 4")
    result = own.check(model=XDR)
    first = result["findings"][0]
    assert (first["kind"], first["severity"], first["hosts"]) == ("fabric-split", "critical", ["node006", "node010"])
    assert result["routes"]["broken"] == 2
    own.fabscope("paths", "node001,node006", model=XDR, status=1)


def test_a_chip_that_is_cut_off_from_its_plane(own):
    change(own, ";".join(f"unlink leaf002-u3 {port}" for port in range(5, 9)))
    want = ["leaf002/U3 has no uplinks left, so its hosts are cut off in plane 3"]
    assert summaries(own.check(model=XDR)) == want
    assert own.fabscope("export", "drain", model=XDR).stdout.split() == ["node[005-008]"]
    assert want[0] in summaries(json.loads(own.fabscope("paths", "--json", "node001,node005", model=XDR, status=2).stdout))


def test_a_hung_chip_is_named(own):
    own.lab("drop", "leaf002-u3", "all", 100)
    result = own.check(model=XDR)
    found, = serious(result)
    assert found["summary"].startswith("leaf002/U3 does not answer") and result["routes"]["unknown"] == 12 * 11 - 8 * 7


def test_whatif_knows_a_plane_with_one_spine_left(own):
    change(own, "off spine001-u3")
    text = own.fabscope("whatif", "-s", "spine002", model=XDR, status=2).stdout
    assert "Cut off in plane 3, where no other way is left: node[001-012]" in text and "lost already" in text


# In files.

def write_fabric(folder, words, planes):
    folder.mkdir(parents=True, exist_ok=True)
    args = make_parser(None).parse_args(words.split())
    saboteur = Saboteur(build(args), args.seed)
    (folder / "plan.csv").write_text(cabling_csv(saboteur.fabric))
    apply_faults(saboteur, args.faults)
    for switch in saboteur.fabric.switches:
        switch.ports = CHIP_PORTS
    if planes:
        split(saboteur)
    (folder / "fabric").write_text(topology_text(saboteur.fabric))
    return folder / "fabric"


@pytest.mark.parametrize("fault", ["swap", "missing", "absent", "dead-leaf", "dead-spine", "host-off"])
@pytest.mark.parametrize("shape", ["rail --hosts 16 --rails 4 --radix 16", "fattree --hosts 54 --radix 6 --levels 3"])
def test_cables_are_judged_as_without_planes(tmp_path, shape, fault):
    def verdicts(planes):
        folder = tmp_path / str(planes)
        memory = write_fabric(folder / "before", shape, planes)
        fabric = write_fabric(folder, f"{shape} --faults {fault}", planes)
        results = [check(fabric, *options) for options in ([], ["--plan", folder / "plan.csv"], ["--memory", memory])]
        return [(result["shape"], [(f["kind"], f["severity"], f["key"], f["hosts"]) for f in result["findings"]]) for result in results]

    with_planes = verdicts(True)
    assert with_planes == verdicts(False) and with_planes[1][1]


def test_a_switch_with_one_chip_left(tmp_path):
    text = write_fabric(tmp_path, SHAPE, True).read_text()
    gone = r"02005a000000006[013]"
    text = re.sub(rf'(?m)^(?:\w+=.*\n)+Switch\t148 "S-{gone}.*\n(?:\[.*\n)+', "", text)
    (tmp_path / "fabric").write_text(re.sub(rf"(?m)^\[.*S-{gone}.*\n", "", text))
    assert summaries(check(tmp_path / "fabric")) == [f"spine002/U3 has lost plane {n} on all its ports" for n in (1, 2, 4)]


def test_what_all_chips_share_is_one_finding(tmp_path):
    text = write_fabric(tmp_path, SHAPE, True).read_text()
    (tmp_path / "fabric").write_text(re.sub(r"MF0;\w+:", "MF0;switch:", text))
    assert [finding["kind"] for finding in check(tmp_path / "fabric")["findings"]] == ["duplicate-name"]
    gone = r"02005a00000000.2"
    text = re.sub(rf'(?m)^(?:\w+=.*\n)+Switch\t148 "S-{gone}.*\n(?:\[.*\n)+', "", text)
    (tmp_path / "fabric").write_text(re.sub(rf"(?m)^\[.*S-{gone}.*\n", "", text))
    assert summaries(check(tmp_path / "fabric")) == ["plane 3 is lost on all 6 switches"]


def test_an_adapter_with_two_ports_of_two_planes(tmp_path):
    links = [(switch, chip, host) for switch in (0, 1) for chip in (1, 2) for host in (1, 2, 3) if (switch, chip, host) != (1, 2, 3)]
    text = ""
    for switch, chip in sorted({link[:2] for link in links}):
        text += f'sysimgguid=0xa{switch}0\nSwitch 40 "S-a{switch}{chip}" # "MF0;sw{switch}:Q3200/U{chip}" lid {10 * switch + chip} lmc 0\n'
        text += "".join(f'[{h}] "H-b00{h}"[{2 * s + c}] # "h{h} mlx5_0" 2xXDR\n' for s, c, h in links if (s, c) == (switch, chip))
    for host in 1, 2, 3:
        text += f'Ca 4 "H-b00{host}" # "h{host} mlx5_0"\n'
        text += "".join(f'[{2 * s + c}](c0{h}{s}) "S-a{s}{c}"[{h}] # lid {100 + 2 * h + s} lmc 0 "" 2xXDR\n'
                        for s, c, h in links if h == host)
    (tmp_path / "fabric").write_text(text)
    found, = serious(check(tmp_path / "fabric"))
    assert found["summary"] == "h3 mlx5_0 port 2 to sw1 port 3 has lost plane 2: 1 of 2 is left"
    assert found["ports"][0]["port"] == 4


def test_a_lid_of_two_ports_is_still_a_fault(tmp_path):
    fabric = write_fabric(tmp_path, SHAPE, True)
    fabric.write_text(fabric.read_text().replace("lid 26 ", "lid 25 "))
    assert summaries(check(fabric)) == ["2 ports answer to LID 25"]


def test_chips_that_cannot_be_grouped_are_not_passed(tmp_path):
    fabric = write_fabric(tmp_path, SHAPE, True)
    fabric.write_text(re.sub(r'"MF0;[^"]*"', '"Quantum-3 Mellanox Technologies"', re.sub("sysimgguid=.*\n", "", fabric.read_text())))
    result = check(fabric)
    found, = serious(result)
    assert found["kind"] == "incomplete-input" and found["ports"] and "were not looked for" in not_checked(result, "planes")
    assert "do not fit together" in fabscope("whatif", fabric, status=3).stderr


def test_a_plan_of_planes_is_not_used(tmp_path):
    args = make_parser(None).parse_args(SHAPE.split())
    saboteur = Saboteur(build(args), 1)
    split(saboteur)
    (tmp_path / "planes.csv").write_text(cabling_csv(saboteur.fabric))
    result = check(write_fabric(tmp_path, SHAPE, True), "--plan", tmp_path / "planes.csv")
    assert not serious(result) and "a row for each plane" in not_checked(result, "expected")


@needs_shared
def test_the_shared_case(tmp_path):
    assert not check(SHARED / "cases/xdr-planes/ibnetdiscover.txt")["findings"]
    run("tar", "xf", SHARED / "cases/xdr-planes/sys.tar.xz", "-C", tmp_path, status=0)
    assert not check("--host", env={**os.environ, "FABSCOPE_SYSFS": str(tmp_path / "sys")})["findings"]


# On a host.

def check_host(root, changes, *options, smi="smi0"):
    files = {}
    for device, ports, rate in ("mlx5_0", 1, "800 Gb/sec (4X XDR)"), (smi, 4, "200 Gb/sec (1X XDR)"):
        own = {"node_guid": "5000:e603:0000:0001", "board_id": "MT_0000001167"}
        for which in "current", "max":
            own |= {f"device/{which}_link_speed": "64.0 GT/s", f"device/{which}_link_width": "16"}
        for port in range(1, ports + 1):
            own |= {f"ports/{port}/{name}": text for name, text in {
                "state": "4: ACTIVE", "phys_state": "5: LinkUp", "link_layer": "InfiniBand", "rate": rate,
                "counters/symbol_error": "0"}.items()}
        files |= {f"{device}/{name}": text for name, text in own.items()}
    for name, text in {**files, **changes}.items():
        if any(name.startswith(gone) for gone in changes if changes[gone] is None):
            continue
        path = root / "class/infiniband" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n")
    return check("--host", *options, env={**os.environ, "FABSCOPE_SYSFS": str(root)})


@pytest.mark.parametrize("changes, options, want", [
    ({}, [], []),
    ({}, ["--ca", "smi0", "--port", 3], []),
    ({"smi0/ports/3/state": "1: DOWN"}, [], [("plane-lost", "warning")]),
    ({"smi0/ports/3/state": "2: INIT"}, [], [("plane-lost", "warning")]),
    ({"smi0/ports/3/state": "1: DOWN", "mlx5_0/ports/1/state": "1: DOWN"}, [], [("plane-lost", "critical")]),
    ({f"{port}/state": "1: DOWN" for port in ["mlx5_0/ports/1", *(f"smi0/ports/{n}" for n in range(1, 5))]},
     [], [("link-missing", "critical")]),
    ({f"smi0/ports/{n}/state": "1: DOWN" for n in range(1, 5)}, [], [("plane-lost", "critical")]),
    ({"smi0/ports/2/rate": "100 Gb/sec (1X NDR)"}, [], [("link-slow", "warning")]),
    ({"smi0/ports/2": None}, [], [("plane-lost", "warning")]),
    ({"smi0/ports/3": None, "smi0/ports/4": None}, [], [("plane-lost", "warning")]),
    ({"smi0/ports/4": None}, [], [("plane-lost", "warning")]),
    ({"smi0/ports/4/counters/symbol_error": "50"}, [], [("link-errors", "warning")]),
])
def test_the_smi_device_is_no_second_adapter(tmp_path, changes, options, want):
    result = check_host(tmp_path, changes, *options)
    assert [(port["node"], port["port"], port["planes"]) for port in result["ports"]] == [("mlx5_0", 1, 4)]
    assert [(finding["kind"], finding["severity"]) for finding in result["findings"]] == want


def test_an_smi_device_of_another_name(tmp_path):
    result = check_host(tmp_path, {"mlx5_0/ports/1/cap_mask": "0x00000400", "planes/ports/2/state": ""}, smi="planes")
    assert len(result["ports"]) == 1 and not result["findings"] and "1 of its planes" in not_checked(result, "planes")


def test_the_plane_with_errors_is_named(tmp_path):
    found, = check_host(tmp_path, {"ibp3s0smi/ports/4/counters/symbol_error": "50"}, smi="ibp3s0smi")["findings"]
    assert any(line.startswith("plane 4 counts") for line in found["evidence"])
