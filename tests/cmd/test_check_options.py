"""`check` on the output of infiniband-diags under each option that changes it."""

import pytest
from conda_peers import NEW_DIAGS, needs_new_diags
from iblab import SMP, links_in, report, serious, subnet
from support import check, fabscope

pytestmark = pytest.mark.plain_build
SWITCH_INFO, MFT = 0x12, 0x1B
# Ports 1, 4 and 17 of each switch are in the group 0xc001.
MULTICAST = f"instant patch={SMP}:{MFT}:*:0:16:16:0x0012 patch={SMP}:{MFT}:*:0x10000000:16:16:0x0002"
LEAF = "0x02005a0000000010"
ERRORS = {"SymbolErrorCounter": 500, "PortRcvErrors": 40, "PortXmitDiscards": 300, "VL15Dropped": 777}
RCV_DETAILS = {"PortLocalPhysicalErrors": 21, "PortMalformedPacketErrors": 22, "PortBufferOverrunErrors": 23,
               "PortDLIDMappingErrors": 24}
DISCARD_DETAILS = {"PortInactiveDiscards": 11, "PortNeighborMTUDiscards": 12, "PortSwLifetimeLimitDiscards": 13,
                   "PortSwHOQLifetimeLimitDiscards": 14}


@pytest.fixture(scope="module")
def net(tmp_path_factory):
    with subnet(tmp_path_factory.mktemp("lab"), "fattree --hosts 8 --radix 8 --levels 2") as made:
        made.lab("set", "leaf001", 5, *(f"{name}={value}" for name, value in ERRORS.items()),
                 *(f"PortRcvErrorDetails.{name}={value}" for name, value in RCV_DETAILS.items()),
                 *(f"PortXmitDiscardDetails.{name}={value}" for name, value in DISCARD_DETAILS.items()))
        made.lab("set", "node002", 1, "SymbolErrorCounter=900")
        (made.folder / "map").write_text(f'{LEAF} "rack 1"\n')
        (made.folder / "limits").write_text("SymbolErrorCounter=600\n")
        (made.folder / "topology").write_text(output(made, "ibnetdiscover --cache cache"))
        yield made


def output(net, command, model=None):
    words = command.format(leaf=net.lid("leaf001")).split()
    # The simulator's client library crashes if a reply arrives while a tool reopens its port.
    return next(done for done in (net.run(*words, model=model) for _ in range(5)) if done.returncode >= 0).stdout


@pytest.fixture(params=["", pytest.param(f"{NEW_DIAGS}/", marks=needs_new_diags)], ids=["system", "new"])
def dump(request, net, tmp_path):
    """Saves a command's output, and gives the file."""
    def save(command, model=None, net=net):
        path = tmp_path / f"dump{len(list(tmp_path.iterdir()))}"
        path.write_text(output(net, request.param + command, model))
        assert path.stat().st_size
        return path
    return save


def counts(result):
    return tuple(result["fabric"][key] for key in ("switches", "adapters", "links"))


def kinds(result):
    return sorted(finding["kind"] for finding in serious(result))


def notes(result):
    return " ".join(row["reason"] for row in result["not_checked"])


def saved(*files):
    path = files[-1].with_suffix(".fab")
    fabscope("snapshot", *files, "-o", path, status=0)
    return path


def uplink(net, *files, place=("leaf001", 5)):
    """The record of a port; by default, of the one that has the errors."""
    systems = report(saved(net.folder / "topology", *files), "comps")["systems"]
    return next(port for system in systems for node in system["nodes"] for port in node["ports"]
                if (node["node_desc"], port["port_num"]) == place)


@pytest.mark.parametrize("command", [
    *(f"ibnetdiscover {options}" for options in ("", "-f", "-s", "-g", "-m", "-p", "-p -f", "-v", "--load-cache cache",
                                                 "--node-name-map map")),
    *(f"iblinkinfo {options}" for options in ("", "-l", "-p", "-l -p", "--switches-only", "--switches-only -l",
                                              "--filterdownports cache", "--node-name-map map")),
])
def test_a_whole_topology(net, dump, command):
    file = dump(command)
    result = check(file, status=0)
    assert counts(result) == counts(check(net.folder / "topology"))
    if "map" not in command:
        assert counts(check(file, net.folder / "topology", status=0)) == counts(result)
        assert check(file, dump("dump_fts"), status=0)["routes"]["routed"] == 8 * 7


def test_the_full_topology_tells_the_vls(net, dump):
    assert uplink(net, dump("ibnetdiscover -f"))["vls_supported"] == 8


@pytest.mark.parametrize("options, named", [
    ("--cas-only", "--cas-only"), ("--cas-only -l", "--cas-only"), ("-D 0", "-D"), ("-D 0,1", "-D"), ("-D 0,1 -l", "-D"),
    (f"--load-cache cache -S {LEAF}", "-S"), ("-D 0 -n 1 -a", "--hops"), ("-D 0 -n 1 -a -l", "--hops"),
])
def test_a_part_of_the_links_says_so_and_blames_nothing(dump, options, named):
    [finding] = serious(check(dump(f"iblinkinfo {options}")))
    assert finding["kind"] == "incomplete-input" and named in finding["summary"]


@pytest.mark.parametrize("command, named", [
    *((f"ibnetdiscover {option}", option) for option in ("-l", "-H", "-S")),
    *((f"perfquery {option} {{leaf}} 5", option) for option in (
        "--xmtsl", "--rcvsl", "--oprcvcounters", "--flowctlcounters", "--vloppackets", "--vlopdata",
        "--vlxmitflowctlerrors", "--vlxmitcounters", "--swportvlcong", "--rcvcc", "--slrcvfecn", "--slrcvbecn",
        "--xmitcc", "--vlxmittimecc", "--smplctl")),
])
def test_output_that_no_check_uses_is_named(net, dump, command, named):
    file = dump(command, "instant all-attributes")
    assert named in fabscope("check", file, status=3).stderr
    assert named in notes(check(net.folder / "topology", file, status=0))


def test_differences_and_down_ports(dump, tmp_path_factory):
    with subnet(tmp_path_factory.mktemp("lab"), "fattree --hosts 8 --radix 8 --levels 2") as other:
        dump("ibnetdiscover --cache cache", net=other)
        other.lab("unlink", "node004")
        topology = dump("ibnetdiscover", net=other)
        for options in ("-d", "-d -l"):
            down = dump(f"iblinkinfo {options}", net=other)
            fabscope("check", down, status=3)
            result = check(topology, down)
            assert kinds(result) == kinds(check(topology)) and "--down" in notes(result)
            assert counts(result) == counts(check(topology))
        for command in ("ibnetdiscover --diff cache", "iblinkinfo --diff cache", "iblinkinfo -l --diff cache"):
            assert "--diff" in fabscope("check", dump(command, net=other), status=3).stderr
    assert notes(check(topology.parent)).count("--diff") == 3


@pytest.mark.parametrize("options, links, note", [
    ("", 2, ""), ("-r", 2, ""), ("--data", 2, ""), ("--details", 2, ""), ("-r --data --details", 2, ""),
    ("--node-name-map map", 2, ""), ("--skip-sl", 2, ""), ("--switch", 1, ""), ("--ca", 1, ""), ("-D 0,1", 1, ""),
    ("--router", 0, "lists no port"), ("-c", 2, "leaves out PortRcvSwitchRelayErrors"),
    ("-s SymbolErrorCounter", 1, "leaves out SymbolErrorCounter"), ("--threshold-file limits", 2, "SymbolErrorCounter = 600"),
    ("--counters", 0, "--counters"), ("--counters -r", 0, "--counters"), ("--counters --ca", 0, "--counters"),
])
def test_ibqueryerrors(net, dump, options, links, note):
    file = dump(f"ibqueryerrors {options}")
    result = check(net.folder / "topology", file)
    assert counts(result) == counts(check(net.folder / "topology")) and note in notes(result)
    assert kinds(result) == ["link-errors"] * links
    if links:
        assert kinds(check(file)) == ["link-errors"] * links


def test_report_port_names_the_other_end_without_a_topology(net, dump):
    file = dump("ibqueryerrors -r")
    ends = {frozenset(port["node"] for port in finding["ports"]) for finding in serious(check(file))}
    assert ends == {frozenset(("leaf001", "node002 mlx5_0")), frozenset(("leaf001", "spine001"))}
    assert len(links_in(saved(file))) == 2
    assert kinds(check(dump("iblinkinfo --switches-only"), file)) == ["link-errors"] * 2


def test_traffic_counters_reach_adapters_and_switches(net, dump):
    file = dump("ibqueryerrors --counters")
    assert uplink(net, file, place=("node003 mlx5_0", 1))["performance"]["xmit_pkts"] > 0
    assert uplink(net, file)["performance"]["xmit_pkts"] > 0


def test_details_are_those_of_perfquery_though_ibqueryerrors_swaps_their_names(net, dump):
    theirs = uplink(net, dump("perfquery -E {leaf} 5"), dump("perfquery -D {leaf} 5"))["performance"]
    ours = uplink(net, dump("ibqueryerrors --details"))["performance"]
    keys = [key for key, value in theirs.items() if value]
    assert sorted(theirs[key] for key in keys) == sorted([*RCV_DETAILS.values(), *DISCARD_DETAILS.values()])
    assert [ours[key] for key in keys] == [theirs[key] for key in keys]


@pytest.mark.parametrize("options", ["{leaf} 5", "-l {leaf} 1-8", "-l -a {leaf}", "{leaf} 4,5"])
def test_perfquery_does_not_count_vl15_drops_as_qp1_drops(net, dump, options):
    file = dump(f"perfquery {options}")
    assert "QP1Dropped:......................777" in file.read_text()
    counters = uplink(net, file)["performance"]
    assert (counters["vl15_dropped"], counters["symbol_errors"], counters.get("qp1_dropped")) == (777, 500, None)
    assert kinds(check(net.folder / "topology", file)) == ["link-errors"]


def test_the_extended_qp1_drops_are_the_devices_own(net, dump):
    file = dump("perfquery -x {leaf} 5", "instant wide-errors patch=4:0x1d:*:5:1408:64:5")
    assert uplink(net, file)["performance"]["qp1_dropped"] == 5


@pytest.mark.parametrize("fec, line", [(1, "FECUncorrectableBlockCtrLane"), (2, "PortFECUncorrectableBlockCtr")])
def test_fec_counters(net, dump, fec, line):
    file = dump("perfquery -T {leaf} 5", f"instant all-attributes fec={fec}")
    total = sum(int(row.split(".")[-1]) for row in file.read_text().splitlines() if row.startswith(line))
    assert uplink(net, file)["performance"]["fec_uncorrectable_blocks"] == total > 0


@pytest.mark.parametrize("options, whole", [
    ("", True), ("-a", True), ("-n", True), ("-a -n", True), ("--node-name-map map", True), ("1", True), ("0 200", True),
    ("5", False), ("0 5", False), ("1 5", False), ("-a 3 6", False), ("-n 3 6", False),
])
def test_routes_outside_a_range_are_unknown(net, dump, options, whole):
    result = check(net.folder / "topology", dump(f"dump_fts {options}"))
    assert result["routes"]["broken"] == 0 and (result["routes"]["unknown"] == 0) == whole
    assert kinds(result) == ([] if whole else ["incomplete-input"])


@pytest.mark.parametrize("options", ["{leaf}", "-D 0,1", "{leaf} 0 5", "{leaf} 1 5", "-a {leaf} 3", "-n {leaf} 3 6"])
def test_one_switchs_table_agrees_with_all_tables(net, dump, options):
    file = dump(f"ibroute {options}")
    assert check(net.folder / "topology", file)["routes"]["broken"] == 0
    assert check(net.folder / "topology", file, dump("dump_fts"), status=0)["routes"]["routed"] == 8 * 7


def test_ranges_add_up(net, dump):
    assert check(net.folder / "topology", dump("dump_fts 0 5"), dump("dump_fts 6"), status=0)["routes"]["routed"] == 8 * 7


def test_a_table_that_ends_before_the_others_lacks_routes(net, dump):
    short = dump("ibroute {leaf}", f"instant patch={SMP}:{SWITCH_INFO}:*:*:48:16:5")
    assert "[0x0-0x5]" in short.read_text()
    assert "route-broken" in kinds(check(net.folder / "topology", short, dump(f"ibroute {net.lid('leaf002')}")))


def test_the_warning_of_dump_lfts_is_no_damage(net, tmp_path):
    (tmp_path / "tables").write_text(output(net, "dump_lfts") + output(net, "dump_mfts"))
    assert check(net.folder / "topology", tmp_path / "tables", status=0)["routes"]["routed"] == 8 * 7


def test_multicast_tables(dump, tmp_path_factory):
    with subnet(tmp_path_factory.mktemp("lab"), "fattree --hosts 4 --radix 24 --levels 2") as wide:
        topology = dump("ibnetdiscover", net=wide)
        for options in ("", "-n", "-a", "-a -n", "0xc001 0xc002"):
            file = dump(f"dump_fts -M {options}", MULTICAST, wide)
            switches = report(saved(topology, file), "mcast")["switches"]
            rows = {(row["mlid"], *map(int, row["ports"].split())) for switch in switches for row in switch["entries"]}
            assert rows == {(0xC001, 1, 4, 17)}, options
    assert "only the MLIDs from 0xc001 to 0xc002" in notes(check(topology, file))
