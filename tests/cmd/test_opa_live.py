"""Live Omni-Path on the stand-in: managers that fail, and all that opareport cannot do."""

import json
import re

import pytest

from monitor import Daemon, Terminal
from opa_support import EXTRAS, StandIn, timeless
from support import FABSCOPE, check, fabscope, mksnapshot

QUICK = ["--timeout", 300]
HOST = "n00002 hfi1_0:1"


@pytest.fixture(scope="module")
def snapshot(tmp_path_factory):
    return mksnapshot(tmp_path_factory.mktemp("opa"), "--hosts", 8)[0]


@pytest.fixture(scope="module")
def sound(snapshot):
    with StandIn(snapshot) as fabric:
        done = fabric.ours("-o", "snapshot", "-s", "-r", "-V", status=0)
    assert "<PortStatus>" in done.stdout and "<LinearFDB>" in done.stdout
    return done


def kinds(result):
    return {finding["kind"] for finding in result["findings"] if finding["severity"] != "info"}


@pytest.mark.parametrize("options, words, most_queries", [
    (["--no-manager"], "no fabric manager is running", 0),
    (["--limited"], "no management rights", 0),
    (["--drop", "sa"], "no answer came", 3),
    (["--busy", "sa=1000"], "stayed busy", 15),
    (["--refuse", "sa=0x100"], "out of resources", 3),
    (["--empty", "sa:0x11"], "listed no nodes: the answer was empty", 5),
    (["--pad", "sa:0x11=-8"], "listed no nodes: the answer was too short", 5),
])
def test_a_manager_that_fails_gives_one_line(snapshot, options, words, most_queries):
    with StandIn(snapshot, *options) as fabric:
        done = fabric.fabscope("check", *QUICK, status=3)
        assert words in done.stderr and done.stderr.count("\n") == 1 and not done.stdout
        assert len(done.queries) <= most_queries
        if "--busy" not in options:
            assert fabric.ours("-o", "links", *QUICK, status=1).stderr == done.stderr


@pytest.mark.parametrize("options, words", [
    (["--no-pa"], "no performance manager is running"),
    (["--drop", "pa"], "cannot use the performance manager"),
    (["--drop", "pa:0xa3"], "Unable to get the counters of"),
])
def test_without_a_pa_the_other_reports_remain(snapshot, options, words):
    with StandIn(snapshot, *options) as fabric:
        done = fabric.ours("-o", "links", "-o", "errors", *QUICK, status=1)
        assert words in done.stderr and done.stderr.count("\n") == 1 and "Links in Fabric" in done.stdout
        assert "Errors found" not in done.stdout
        assert "0 Errors found" in fabric.ours("-o", "errors", "-M", status=0).stdout


def test_a_time_that_the_history_lacks(snapshot):
    with StandIn(snapshot, "--images", 3) as fabric:
        done = fabric.ours("-o", "errors", "-C", "-b", "2020-01-01", status=1)
    assert "its history does not cover that time" in done.stderr and not done.sets


@pytest.mark.parametrize("options", [
    ["--busy", "sa=3", "--busy", "pa=3"],
    ["--delay", "sa:0x12=200"],
    ["--pad", "sa=24"],
    ["--repeat", "sa:0x11=2", "--repeat", "sa:0x20=3", "--repeat", "sa:0x13=50"],
    [word for table in "0x12 0x13 0x14 0x15 0x20 0x33 0x88".split() for word in ("--refuse", f"sa:{table}:0=0x100")],
    ["--empty", "sa:0x12:0", "--empty", "sa:0x15:0"],
], ids=["busy", "slow", "longer records", "repeated records", "no whole tables", "empty whole tables"])
def test_a_manager_that_is_difficult_loses_nothing(snapshot, sound, options):
    with StandIn(snapshot, *options) as fabric:
        done = fabric.ours("-o", "snapshot", "-s", "-r", "-V", status=0)
    assert timeless(done.stdout) == timeless(sound.stdout) and not done.stderr


def test_whole_tables_are_asked_for(sound):
    tables = [query["attribute"] for query in sound.queries if query["service"] == "sa" and query["attribute"] != 0x38]
    assert len(tables) == len(set(tables))


def test_one_unreadable_port_does_not_lose_the_rest(snapshot, sound):
    with StandIn(snapshot, "--refuse", "pa:0xa3:1:2=0x1000", "--refuse", "pma:0x40:1:2=0x1c", "--refuse",
                 "sma:0x15:1:2=0x1c") as fabric:
        for more in ([], ["-M"], ["-m"]):
            done = fabric.ours("-o", "snapshot", "-s", *more, status=0)
            assert "1 Ports on 1 Nodes" in done.stderr
            assert done.stdout.count("<PortStatus>") == sound.stdout.count("<PortStatus>") - 1
            assert done.stdout.count("<Link ") == sound.stdout.count("<Link ")
        assert "leaf0000" in done.stderr
        assert "leaf0000" in json.dumps(fabric.check()["findings"])


@pytest.mark.parametrize("options", [["--refuse", "sa:0x15=0x200"], ["--refuse", "sa:0x90=0x100"], ["--empty", "sa:0x20"],
                                     ["--refuse", "sa:0x15:0=0x100", "--empty", "sa:0x15:1"], ["--empty", "pma"]])
def test_what_is_unread_is_not_healthy(snapshot, options):
    with StandIn(snapshot, *options) as fabric:
        assert fabric.check()["status"] != "ok"


def test_a_sound_fabric_is_ok(snapshot):
    with StandIn(snapshot, "--add", "cable-readings") as fabric:
        result = fabric.check()
    saved = check(snapshot)
    assert result["status"] == "ok", result["findings"]
    assert result["fabric"]["technology"] == "omni-path"
    assert (result["fabric"]["links"], result["routes"]) == (saved["fabric"]["links"], saved["routes"])


@pytest.mark.parametrize("change, kind, words", [
    ("22=0x5800", "cable", "88"),
    ("36=2", "cable", "mw on lane"),
    ("LinkQualityIndicator=2", "link-errors", "quality"),
    ("LinkWidthDowngradeRxActive_Int=4", "link-slow", "lane"),
    ("LinkDownReason_Int=32", "port-state", "went down"),
])
def test_check_judges(snapshot, change, kind, words):
    with StandIn(snapshot, "--add", "cable-readings", "--set", f"leaf0000:1:{change}") as fabric:
        findings = [finding for finding in fabric.check()["findings"] if finding["kind"] == kind]
    assert any(words in json.dumps(finding).lower() and "leaf0000" in json.dumps(finding["ports"])
               for finding in findings), findings


def test_check_names_each_quarantined_node(snapshot):
    with StandIn(snapshot, "--add", "quarantine") as fabric:
        found = {finding["ports"][0]["port"]: finding for finding in fabric.check()["findings"]
                 if finding["kind"] == "quarantined"}
    assert sorted(found) == list(range(30, 44))
    assert [port for port, finding in sorted(found.items()) if finding["severity"] == "critical"] == [30, 40, 42]
    assert len({found[port]["evidence"][0] for port in range(30, 39)}) == 9
    assert "planned name: planned2 hfi1_0" in found[32]["evidence"]


def test_our_snapshot_keeps_what_the_xml_cannot(snapshot, tmp_path):
    with StandIn(snapshot, *EXTRAS) as fabric:
        assert not fabric.fabscope("snapshot", "-o", tmp_path / "live.fab", status=0).sets
        for report, words in (("cablehealth", "Dense Optics"), ("dgmember", "Storage & I/O"),
                              ("quarantinednodes", "Small MTU Size")):
            live = fabric.ours("-o", report, status=0).stdout
            assert words in live
            assert fabscope("report", "-q", "-X", tmp_path / "live.fab", "-o", report, status=0).stdout == live
            assert words in json.dumps(json.loads(fabric.ours("-o", report, "--json", status=0).stdout))
            assert words in fabric.ours("-o", report, "--csv", status=0).stdout
    for report in ("cablehealth", "dgmember"):
        assert "this file lacks" in fabscope("report", "-X", snapshot, "-o", report, status=2).stderr


def test_a_cold_cable_is_below_zero(snapshot):
    with StandIn(snapshot, "--set", "leaf0000:1:22=0xfb80") as fabric:
        assert ";  1;-4.50;" in fabric.ours("-o", "cablehealth", status=0).stdout


def test_newer_hardware_is_shown_not_refused(snapshot):
    changes = [f"{port}:Link{what}{how}_Int={value}" for port in (HOST, "leaf0000:3")
               for what, value in (("Speed", 8), ("Width", 128)) for how in ("Active", "Enabled", "Supported")]
    with StandIn(snapshot, *(word for change in changes for word in ("--set", change))) as fabric:
        assert "<LinkSpeedActive_Int>8<" in fabric.ours("-o", "snapshot", status=0).stdout
        assert "n00002" in fabric.ours("-o", "links", "-o", "comps", "-d", 5, status=0).stdout
        assert fabric.check()["fabric"]["links"] == check(snapshot)["fabric"]["links"]


def test_growth_is_seen_without_a_clear(snapshot):
    with StandIn(snapshot, "--grow", "leaf0000:3:RcvErrors=5000") as fabric:
        assert "link-errors" in kinds(fabric.check("--interval", 0.2))


# A check asks for these once in the sweep, once after it, and once after the interval.
@pytest.mark.parametrize("answered", [1, 2], ids=["sweep", "interval"])
def test_the_moment_of_a_fault_changes_nothing(snapshot, answered):
    def outcome(fault):
        with StandIn(snapshot, *fault.split()) as fabric:
            return fabric.fabscope("check", "--json", "--interval", 0.05, *QUICK)

    def keys(done):
        return {(finding["key"], finding["severity"]) for finding in json.loads(done.stdout)["findings"]
                if finding["kind"] != "fabric-changing"}

    before, during = outcome("--die sa:0x1=0"), outcome(f"--die sa:0x1={answered}")
    assert (during.returncode, during.stderr) == (3, before.stderr)
    before, during = outcome("--unplug sa:0x20=0"), outcome(f"--unplug sa:0x20={answered}")
    assert keys(during) == keys(before) and before.returncode
    assert kinds(json.loads(during.stdout)) == kinds(json.loads(before.stdout)) | {"fabric-changing"}


def test_counters_reads_sums_and_resets(snapshot):
    changes = ["leaf0000:1:RcvErrors=7", "leaf0000:2:RcvErrors=5", "leaf0000:2:FMConfigErrors=3",
               "leaf0000:2:UncorrectableErrors=255"]
    with StandIn(snapshot, *(word for change in changes for word in ("--set", change))) as fabric:
        def read(*arguments):
            done = fabric.fabscope("counters", "--json", *arguments, status=0)
            assert bool(done.sets) == ("-r" in arguments)
            return json.loads(done.stdout)["ports"]

        assert "PortRcvErrors:...................7\n" in fabric.fabscope("counters", 1, 1, status=0).stdout
        assert [port["port"] for port in read()] == [1]
        total, = read("-a", "leaf0000")
        assert (total["counters"]["PortRcvErrors"], total["counters"]["FMConfigErrors"]) == (12, 3)
        assert total["saturated"] == ["UncorrectableErrors"]
        assert read("-r", "leaf0000", 2)[0]["counters"]["PortRcvErrors"] == 5
        assert [port["counters"]["PortRcvErrors"] for port in read("leaf0000", "1-2")] == [7, 0]
        for arguments in (["-R", 1, 1, "0x8"], ["-T", 1, 1], ["-R", 1, 49], ["-R", "nobody"]):
            done = fabric.fabscope("counters", *arguments)
            assert done.returncode and done.stderr.count("\n") == 1 and not done.sets


def test_perfmgr_and_top(snapshot, tmp_path):
    with StandIn(snapshot, "--grow", "leaf0000:3:RcvErrors=5000", "--grow", "leaf0000:3:FMConfigErrors=1", "--grow",
                 "leaf0000:3:XmitData=1000000") as fabric:
        names = ("receive_errors", "fm_config_errors", "transmit_data_bytes")
        with Daemon(None, tmp_path, env=fabric.env) as daemon:
            before = [daemon.port(name, "leaf0000", 3) for name in names]
            daemon("sweep")
            assert None not in before, [line for line in daemon.page().splitlines() if line.startswith("# TYPE")]
            assert [daemon.port(name, "leaf0000", 3) - old for name, old in zip(names, before)] == [5000, 1, 8000000]
            daemon.settle()
            assert "link-errors" in json.dumps(daemon.alarms())
            with Terminal(tmp_path, FABSCOPE, "top", "--state-dir", daemon.state) as terminal:
                terminal.shows("leaf0000")
        assert '"method": 2' not in fabric.log.read_text()


def test_a_clear_shows_in_json(snapshot):
    with StandIn(snapshot) as fabric:
        done = fabric.ours("-o", "links", "-F", "lid:5", "-C", "--json", status=0)
    assert re.search(r'"cleared_ports": ?2\b', json.dumps(json.loads(done.stdout))) and len(done.sets) == 2
