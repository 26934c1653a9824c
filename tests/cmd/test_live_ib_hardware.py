"""Live InfiniBand under the hardware model: what the simulator alone would forgive."""

import json
import os
import signal
import subprocess
import time

import pytest
from iblab import DIRECTED, GET, GET_TABLE, PMA, SA, SET, SMP, links_in, report, serious, subnet
from support import FABSCOPE, LAB, capped, fabscope, run

KEY = 0x5EC7E75EC7E71234
LFT, MFT, PORT_INFO, COUNTERS, EXTENDED, FEC = 0x19, 0x1B, 0x15, 0x12, 0x1D, 0x1F
PORT_INFO_EXTENDED = 0x33
PAIRS = 16 * 15


@pytest.fixture(scope="module")
def net(tmp_path_factory):
    with subnet(tmp_path_factory.mktemp("hardware"), "fattree --hosts 16 --radix 8", "--engine", "ftree") as made:
        yield made


def assert_sound(result):
    assert (result["fabric"]["links"], result["routes"]["routed"], serious(result)) == (32, PAIRS, [])


def outcomes(net):
    return {mad.outcome for mad in net.sent()}


def sets(net):
    return [mad for mad in net.sent() if mad.method == SET]


def counters_of(net, node, port):
    return next(end["performance"] for link in links_in(net.folder / "live.fab").values() for end in link["ports"]
                if (end["node_desc"], end["port_num"]) == (node, port))


@pytest.mark.parametrize("model, outcome", [
    ("latency=200 loss=10 instant", "lost"), ("loss=2", "lost"), ("late=3 duplicate=20", "sent"),
    ("garble=10 instant", "sent"), ("busy=30", "busy"), ("redirect", "redirected"), ("p-key-index=3", "sent"),
    ("no-extended no-all-ports", "sent"),
])
def test_a_sound_fabric_stays_sound_over_a_bad_wire(net, model, outcome):
    assert_sound(net.check(model=f"firmware {model}"))
    assert outcome in outcomes(net) and not outcomes(net) & {"bad-p-key", "bad-qp"}


def test_no_mad_is_wasted(net):
    net.fabscope("snapshot", "--skip", "all", "--window", 1, "-o", "live.fab", model="instant", status=0)
    links, nodes, switches = 32, 22, 6
    assert len(net.sent()) == (1 + links) + nodes + switches + (switches * 9 + 16)


def test_redirects_are_kept_and_bounded(net):
    net.check("--interval", 0.01, model="instant redirect")
    assert sum(mad.outcome == "redirected" for mad in net.sent()) == 22
    result = net.check(model="redirect=2 firmware")
    assert [finding["kind"] for finding in serious(result)] == ["incomplete-input"]


def test_the_defaults_flood_no_switch_and_a_flood_is_survived(net):
    assert_sound(net.check(model="instant vl15=2 service=300 latency=50"))
    assert "flooded" not in outcomes(net)
    assert_sound(net.check(model="vl15=1 service=300 firmware"))
    assert "flooded" in outcomes(net)
    net.run("ibnetdiscover", "-o", 32, "-t", 20, model="vl15=2 service=300 latency=50")
    assert "flooded" in outcomes(net)


def test_nothing_is_set_without_a_reset_flag(net):
    for arguments in (["check", "--interval", 0.01, "--sl-maps", "--cables"], ["snapshot", "-o", "live.fab"],
                      ["report", "-o", "all", "-s", "-r", "-V", "-A", "-m", "-M"], ["counters", "-a", "-l", "leaf001"]):
        net.fabscope(*arguments, model="instant fec=2 firmware cables wide-errors", status=0)
        assert all(mad.method == GET or (mad.method, mad.mgmt_class) == (GET_TABLE, SA) for mad in net.sent())
        assert PMA in {mad.mgmt_class for mad in net.sent()}


def test_an_adapter_after_the_clear_flag_is_refused(net):
    done = net.fabscope("report", "-o", "errors", "-C", "mlx5_0", model="instant", status=1)
    assert "--ca" in done.stderr and len(done.stderr.splitlines()) == 1
    assert not net.log.exists() or not net.sent()


@pytest.mark.parametrize("protection", ["m-key", "open-m-key"])
def test_no_key_reaches_a_snapshot_or_report(net, protection):
    model = f"instant {protection}={KEY:#x}"
    net.fabscope("snapshot", "--m-key", hex(KEY), "-o", "live.fab", model=model, status=0)
    texts = [run("zstd", "-dc", input=(net.folder / "live.fab").read_bytes()[44:], text=False, status=0).stdout]
    assert b"leaf001" in texts[0]
    for arguments in (["check", "-v", "--json"], ["report", "-o", "comps", "-d", 9],
                      ["report", "-o", "comps", "-d", 9, "-x"], ["report", "-o", "comps", "-d", 9, "--json"]):
        done = net.fabscope(*arguments, "--m-key", hex(KEY), model=model, status=0)
        texts.append((done.stdout + done.stderr).lower().encode())
    varint = bytes(KEY >> shift & 0x7F | 0x80 for shift in range(0, 56, 7))
    for form in KEY.to_bytes(8, "big"), KEY.to_bytes(8, "little"), varint, b"%x" % KEY, b"%d" % KEY:
        assert not any(form in text for text in texts)


def test_keys_come_from_opensms_files(net):
    model = f"instant m-key={KEY:#x}"
    done = net.fabscope("check", model=model, status=3)
    assert "--m-key-file" in done.stderr and len(done.stderr.splitlines()) == 1
    folder = net.folder / "keys"
    folder.mkdir()
    cache = net.env["LAB"]
    guids = [line.split()[0] for line in open(f"{cache}/guid2lid") if line.strip()]
    (folder / "guid2mkey").write_text("".join(f"{guid} {KEY:#018x}\n\n" for guid in guids))
    (folder / "neighbors").write_text(open(f"{cache}/neighbors").read())
    assert_sound(net.check("--m-key-file", "keys/guid2mkey", model=model))
    assert "bad-m-key" not in outcomes(net)


@pytest.mark.parametrize("speed", ["ndr", "xdr"])
def test_the_newest_speeds(net, speed):
    net.fabscope("snapshot", "--skip", "all", "-o", "live.fab", model=speed, status=0)
    assert {port["link_speed_active"] for (_, num), port in net.ports_in("live.fab").items() if num} == {speed.upper()}


def test_wide_counters_fec_firmware_and_cables(net):
    where = f"{net.lid('leaf002')}:3"
    model = (f"instant wide-errors fec=2 firmware cables patch={PMA}:{EXTENDED}:{where}:576:64:5000000000 "
             f"patch={PMA}:{COUNTERS}:{where}:32:16:65535 patch={PMA}:{COUNTERS}:{where}:64:16:9 "
             f"patch={PMA}:{FEC}:{where}:1152:32:70000")
    net.fabscope("snapshot", "--cables", "-o", "live.fab", model=model, status=0)
    counters = counters_of(net, "leaf002", 3)
    assert (counters["symbol_errors"], counters["rcv_errors"]) == (5000000000, 9)
    assert counters["fec_uncorrectable_blocks"] == 70000
    result = json.loads(fabscope("check", "--json", net.folder / "live.fab").stdout)
    assert [finding["kind"] for finding in serious(result)] == ["link-errors"] and "SERIAL3" in json.dumps(result)
    assert "firmware" not in [row["check"] for row in result["not_checked"]]
    assert b"28.39.1002" in run("zstd", "-dc", input=(net.folder / "live.fab").read_bytes()[44:], text=False).stdout

    lanes = f"patch={PMA}:{FEC}:{where}:736:32:5 patch={PMA}:{FEC}:{where}:832:32:6"
    net.fabscope("snapshot", "-o", "live.fab", model=f"instant fec=1 {lanes}", status=0)
    assert counters_of(net, "leaf002", 3)["fec_uncorrectable_blocks"] == 11


@pytest.mark.parametrize("attribute, status", [
    (0x10, "critical"), (0x12, "critical"), (PORT_INFO_EXTENDED, "warning"), (0x16, "warning"), (LFT, "warning"), (MFT, "warning"),
    (0x20, "critical"), (0x01, "warning"), (FEC, "warning"),
])
def test_whatever_goes_unanswered_is_reported(net, attribute, status):
    result = net.check(model=f"instant fec=2 firmware ignore={attribute}")
    assert result["status"] == status and "ignored" in outcomes(net)
    assert "fabric-changing" not in [finding["kind"] for finding in result["findings"]]


def test_fec_counters_that_are_refused_are_not_checked(net):
    result = net.check(model=f"instant fec=2 firmware refuse={FEC}")
    assert_sound(result)
    assert ["64 ports" in row["reason"] for row in result["not_checked"] if row["check"] == "fec"] == [True]


def test_multicast_tables_equal_dump_fts(net):
    model = f"instant patch={SMP}:{MFT}:*:0:16:16:0x0122 patch={SMP}:{MFT}:*:1:0:16:6 patch={SMP}:{MFT}:*:3:496:16:0x18"
    theirs = set()
    for line in net.run("dump_fts", "-M", model=model, status=0).stdout.splitlines():
        if "guid 0x" in line:
            switch = line.split("guid ")[1].split()[0]
        elif line.startswith("0xc"):
            theirs.add((switch, int(line[:6], 16), tuple(port for port in range(9) if line[12 + 2 * port] == "x")))
    net.fabscope("snapshot", "-o", "live.fab", model=model, status=0)
    ours = {(switch["node_guid"], row["mlid"], tuple(map(int, row["ports"].split())))
            for switch in report(net.folder / "live.fab", "mcast")["switches"] for row in switch["entries"]}
    assert ours == theirs and len(ours) == 6 * 3


def test_a_guid_in_two_places_is_reported(net):
    # The first three answers come from this host, its leaf, and with a window of 1 that leaf's next host.
    own, leaf = (int(net.guid(node), 16) for node in ("node001", "leaf001"))
    guid = f"patch={SMP}:0x11:*:0:96:64"
    result = net.check("--window", 1, model=f"instant {guid}:{own}:3 {guid}:{leaf}:2 {guid}:{own}:1")
    assert any(f"{own:#018x} answers in two places" in finding["summary"] for finding in serious(result))


def test_other_subnets_are_listed_as_not_checked(net):
    result = net.check(model="instant second-adapter")
    assert_sound(result)
    assert ["--ca mlx5_1" in row["reason"] for row in result["not_checked"] if row["check"] == "subnet"] == [True]


def test_an_interval_tells_growing_errors_from_old(net):
    old, growing = (f"patch={PMA}:{COUNTERS}:{net.lid('leaf002')}:{port}:32:16" for port in (1, 2))
    result = net.check("--interval", 0.05, model=f"instant {old}:30000 {growing}:30000 {growing}:20000:1")
    severities = {port["port"]: finding["severity"] for finding in result["findings"] for port in finding["ports"]
                  if finding["kind"] == "link-errors" and port["node"] == "leaf002"}
    assert severities[2] == "critical" and severities[1] != "critical" and not sets(net)


def test_a_reroute_in_mid_sweep_invents_no_fault(net):
    hole = f"instant patch={SMP}:{LFT}:*:0:{8 * net.lid('node009')}:8:255"
    result = net.check(model=f"{hole}:3")
    assert result["routes"]["routed"] == PAIRS
    assert [finding["kind"] for finding in serious(result)] == ["fabric-changing"]

    result = net.check(model=hole)
    assert result["routes"]["broken"] == 15 and "fabric-changing" not in [f["kind"] for f in result["findings"]]


def test_routes_that_never_settle_are_not_judged(net):
    entry = f"patch={SMP}:{LFT}:*:0:{8 * net.lid('node009')}:8"
    # Later patches win, so the entry turns into another bad port every six reads: once for each switch.
    result = net.check(model="instant " + " ".join(f"{entry}:{100 + turn}:{6 * turn}" for turn in range(12, 0, -1)))
    assert result["routes"] is None and [finding["kind"] for finding in serious(result)] == ["fabric-changing"]


def test_a_node_that_answers_in_part_is_named(net):
    net.lab("drop", "spine002", "all", 100, PORT_INFO)
    try:
        result = net.check()
    finally:
        net.lab("drop", "spine002", "all", 0)
    silent = [finding for finding in serious(result) if finding["kind"] == "node-unresponsive"]
    assert len(silent) == 1 and "spine002" in silent[0]["summary"] and result["routes"]["broken"] == 0


@pytest.mark.parametrize("model, arguments, words", [
    ("no-adapter", [], "no InfiniBand or Omni-Path adapter"), ("denied", [], "run as root"),
    ("down", [], "check its cable"), ("ethernet", [], "Ethernet mode"),
    ("", ["--ca", "mlx5_9"], "choose from ibsim0 port 1"),
    ("", ["--port", 2], "no port 2"), ("", ["--window", 999], "1 to 256"), ("", ["--skip", "rutes"], "rutes"),
    ("", ["--interval", 1, "fabric.net"], "fabric.net"),
])
def test_what_stops_a_sweep_is_one_line(net, model, arguments, words):
    done = net.fabscope("check", *arguments, model=model, status=3)
    assert words in done.stderr and len(done.stderr.splitlines()) == 1 and not done.stdout


def test_an_interrupt_stops_at_once_and_leaves_no_file(net, tmp_path):
    command = [LAB / "lab", "exec", FABSCOPE, "snapshot", "--max-rate", "5", "-o", tmp_path / "live.fab"]
    with subprocess.Popen(command, env=net.environment(""), cwd=net.folder, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not (net.log.exists() and net.log.stat().st_size):
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=30) == -signal.SIGINT
    assert not os.listdir(tmp_path) and len(net.sent()) < 30


def test_report_reads_what_its_options_ask_for(net):
    def attributes(*arguments):
        net.fabscope("report", "-o", "comps", *arguments, model="instant", status=0)
        return {(mad.mgmt_class, mad.attribute) for mad in net.sent()}

    plain = attributes("-h", 1, "-p", 1, "--timeout", 500, "-m", "-M")
    assert {mgmt_class for mgmt_class, _ in plain} == {DIRECTED} and (DIRECTED, LFT) not in plain
    assert (DIRECTED, LFT) in attributes("-r") and (PMA, EXTENDED) in attributes("-s")
    assert {(DIRECTED, 0x17), (DIRECTED, 0x18), (DIRECTED, 0x16)} <= attributes("-V")
    assert net.fabscope("report", "-h", 2, model="").returncode != 0


def test_report_lists_ports_without_a_link_only_with_a(tmp_path):
    with subnet(tmp_path, "fattree --hosts 6 --radix 8 --levels 2") as small:
        def states(*arguments):
            done = small.fabscope("report", "-o", "comps", "-d", 9, "--json", *arguments, status=0)
            systems = json.loads(done.stdout)["reports"]["comps"]["systems"]
            return [port["port_state"] for system in systems for node in system["nodes"] for port in node["ports"]]

        counts = small.truth["counts"]
        assert states().count("Down") == 0
        assert states("-A").count("Down") == 8 * counts["switches"] + counts["hcas"] - 2 * counts["links"] > 0


@pytest.mark.parametrize("command", [
    "check", "snapshot -o -", "report -o errors", "report -o errors -C", "report -o errors -a", "counters leaf003 2",
    "counters -r leaf003 2", "counters --json -r -a leaf003",
])
@pytest.mark.parametrize("sink", ["full", "closed"])
def test_output_that_cannot_be_written_fails_and_resets_nothing(net, command, sink):
    lost = {"full": "exec >/dev/full", "closed": "exec > >(:); wait $!"}[sink]
    done = net.run("bash", "-c", f'{lost}; "$@"', "-", FABSCOPE, *command.split(), model="instant")
    assert done.returncode in (1, 3, 128 + signal.SIGPIPE, -signal.SIGPIPE) and (sink == "closed" or "No space left" in done.stderr)
    assert net.sent() and not sets(net)


@pytest.mark.parametrize("option, most, allowed", [
    ("--window", 256, "1 to 256"), ("--timeout", 600000, "1ms to 10m"), ("--max-rate", 10000000, "0 to 10000000")])
def test_an_options_limit_from_both_sides(net, option, most, allowed):
    assert_sound(net.check(option, most, model="instant", preexec_fn=capped))
    assert allowed in net.fabscope("check", option, most + 1, model="instant", status=3).stderr


@pytest.mark.parametrize("arguments, cleared", [(["-C"], 64), (["-a"], 64), (["-i", 1, "-C"], 64), (["-C", "mlx5_0"], 0)])
def test_report_resets_only_when_told_to(net, arguments, cleared):
    net.lab("set", "leaf003", 2, "SymbolErrorCounter=30000")
    done = net.fabscope("report", "-o", "errors", *arguments, model="instant")
    assert (done.returncode == 0) == bool(cleared)
    assert not cleared or ("30000" in done.stdout) == ("-i" not in arguments)
    assert not net.log.exists() or len({(mad.lid, mad.first_word >> 16) for mad in sets(net)}) == cleared
    after = net.run("perfquery", "-r", net.lid("leaf003"), 2, status=0).stdout
    assert ("....30000" in after) == (not cleared)
