"""`fabscope repair` without a daemon: its Sets, its refusals, and what a crash or a second operator does."""

import json
import re
import shutil
import sqlite3
from contextlib import ExitStack, closing

import pytest
from iblab import links_in
from monitor import seal, until
from opa_support import StandIn
from phylab import needs_register_database
from repairlab import DIRECTED, NODE_INFO, PORT_INFO, SET, RepairLab, attribute, during_the_watch
from support import LAB, ROOT, fabscope, measured, mksnapshot, run

UP, DISABLED = ("Active", "LinkUp"), ("Down", "Disabled")


@pytest.fixture
def lab(tmp_path):
    with RepairLab(tmp_path) as made:
        yield made


def risks(result):
    return sorted({risk["risk"] for risk in result["risks"]})


def results(verdict):
    return {row["criterion"]: row["result"] for row in verdict["criteria"]}


def steps(repair):
    return [step["kind"].removeprefix("repair-") for step in repair["steps"]]


@pytest.mark.plain_build
def test_our_sets_are_those_of_ibportstate(lab):
    """All 256 bytes but the transaction ID: the route, the key, the modifier and every field of PortInfo."""
    def only_set():
        (mad,) = lab.sets()
        return mad[:8] + mad[16:]

    def theirs(action, model, key):
        run("ibportstate", "-y", key, "-D", "0,1", 3, action, env=lab.environment(model), cwd=lab.folder, status=0)
        return only_set()

    def ours(step, model, key, *words):
        lab.repair(step, "leaf001:3", "--yes", "--m-key", key, *words, model=model)
        assert [attribute(mad) for mad in lab.mads()[lab.mads().index(lab.sets()[0]) - 2:][:3]] == [PORT_INFO, NODE_INFO, PORT_INFO]
        return only_set()

    without_extended_speeds = "patch=1:21:*:0:177:1:0"
    for model, key in [("", 0), ("ndr m-key=0x77", 0x77), ("xdr", 0), (without_extended_speeds, 0)]:
        disable = theirs("disable", model, key)
        until(lambda: lab.port_state("leaf001", 3) == DISABLED)
        enable = theirs("enable", model, key)
        lab.bring_up("leaf001", 3)
        assert ours("isolate", model, key).hex(" ", 4) == disable.hex(" ", 4) and lab.port_state("leaf001", 3) == DISABLED
        assert ours("restore", model, key, "--wait", 0).hex(" ", 4) == enable.hex(" ", 4)
        lab.bring_up("leaf001", 3)
        assert disable != enable and lab.port_state("leaf001", 3) == UP


def test_no_set_goes_without_yes(lab):
    def sets_of(*words, status):
        lab.repair(*words, status=status)
        assert lab.mads() or words[0] in ("list", "close")
        return lab.sets()

    for more in ([], ["--force"], ["--allow", "hosts,unsure"], ["--json"]):
        assert not sets_of("isolate", "leaf002:3", *more, status=1)
    assert not sets_of("isolate", "node004", "--force", status=1)
    assert not lab.state.exists() and lab.port_state("leaf002", 3) == UP
    said = lab.repair("isolate", "leaf002:3", status=1).stdout
    assert "leaf002 port 3 to spine001 port 2" in said and "leaf002 keeps 1 of its 2 uplinks" in said
    assert re.search(r"\d+ of 56 routes cross the link", said)
    assert "in full" in lab.repair("isolate", "leaf002:3", "--y", status=3).stderr and not lab.mads()

    assert len(sets_of("isolate", "leaf002:3", "--yes", status=0)) == 1
    assert not sets_of("isolate", "leaf002:3", "--yes", status=0)
    assert not sets_of("restore", "leaf002:3", "--force", status=1)
    assert not sets_of("verify", 1, "--for", "10ms", "--yes", status=3)
    assert not sets_of("close", 1, "--yes", status=2)
    assert not sets_of("list", "--yes", status=0)
    assert lab.port_state("leaf002", 3) == DISABLED and steps(lab.repairs()[0]) == ["isolating", "isolated"]
    assert len(sets_of("restore", "spine001:2", "--yes", status=0)) == 1
    assert not sets_of("restore", 1, "--yes", status=0)  # a second Set would retrain the link
    assert not sets_of("verify", 1, "--for", "10ms", "--yes", "--force", status=0)
    assert not sets_of("close", 1, "--yes", status=0)


def test_only_repair_can_reach_the_set():
    """So the daemon never isolates anything."""
    callers = {str(path.relative_to(ROOT)) for path in ROOT.glob("src/**/*.c")
               if re.search(r"\bfs_(ib_set_port_state|repair_isolate|repair_restore)\b", path.read_text())}
    assert callers == {"src/live/ib/port_state.c", "src/repair/steps.c", "src/cli/cmd_repair.c"}


def refusal(lab, link, *words, **options):
    before = lab.repairs() if lab.state.exists() else []
    result = lab.step("isolate", link, "--yes", *words, status=2, **options)
    assert result["outcome"] == "refused" and lab.mads() and not lab.sets() and lab.repairs() == before
    return result


def test_it_refuses_to_cut_off_hosts_managers_or_its_way_back(lab):
    result = refusal(lab, "node004")
    assert risks(result) == ["hosts"] and "node004" in result["risks"][0]["text"]
    assert risks(refusal(lab, "leaf001:1")) == ["hosts", "manager", "way-back"]
    assert risks(refusal(lab, "leaf001:1", "--allow", "hosts", host="node008")) == ["hosts", "manager"]
    assert risks(refusal(lab, "node008", "--allow", "hosts", host="node008")) == ["hosts", "way-back"]
    assert "--allow hosts" in lab.repair("isolate", "node004", status=2).stdout

    assert "drain it first" in lab.repair("isolate", "node003:mlx5_1", "--yes").stdout
    assert "node003" in refusal(lab, "leaf002:1")["risks"][0]["text"]  # its last link
    lab.restore("node003")

    lab.repair("isolate", "leaf002:3", "--yes")
    lab("sweep")
    result = refusal(lab, "leaf002:4")
    assert risks(result) == ["hosts", "way-back"] and "spine002 port 2" in result["risks"][-1]["text"]
    assert [risk["text"] for risk in refusal(lab, "spine002:2")["risks"]] == [
        "it would cut off node004", "it would cut off a port of node003"]
    assert "no switch above them in common" in refusal(lab, "leaf004:4")["risks"][0]["text"]

    result = lab.step("isolate", "spine002:2", "--yes", "--force")
    assert result["outcome"] == "done" and lab.port_state("spine002", 2) == DISABLED
    assert "cannot be reached" in lab.repair("restore", 2, "--yes", status=3).stderr and not lab.sets()


def test_it_refuses_when_it_is_unsure(lab):
    assert "routes" in refusal(lab, "leaf002:3", model="refuse=0x19")["risks"][0]["text"]
    lab("drop", "leaf004", "all", 100)
    assert risks(refusal(lab, "leaf002:3", "--allow", "hosts,manager,way-back")) == ["unsure"]
    assert "behind the port" in refusal(lab, "spine001:4")["risks"][0]["text"]
    lab("drop", "leaf004", "all", 0)
    lab("stop-sm")
    assert any("master" in risk["text"] for risk in refusal(lab, "leaf002:3")["risks"])
    assert lab.step("isolate", "leaf002:3", "--yes", "--allow", "unsure")["outcome"] == "done"
    result = lab.step("restore", 1, "--yes", "--wait", "10ms", status=2)
    assert (result["outcome"], result["repair"]["state"]) == ("no-link", "restored")
    assert "Init" in refusal(lab, "leaf002:3")["risks"][0]["text"]


@pytest.mark.plain_build
def test_its_route_keeps_off_the_link_that_it_disables(lab):
    for spine in ("spine001", "spine002"):
        lab.repair("isolate", f"{spine}:1", "--yes")
        assert lab.sets()[0][7] == 4  # hops: around by another leaf
        lab.restore(f"{spine}:1")


def gets_before_set(lab, *words):
    """How many SMPs the command sends without --yes. With it, three more come before the Set."""
    lab.repair(*words, status=1)
    return sum(mad[1] == DIRECTED for mad in lab.mads())


def test_it_looks_again_just_before_the_set(lab):
    count = gets_before_set(lab, "isolate", "leaf002:4")
    with lab.held(f"{DIRECTED} 1 {count + 3}", "isolate", "leaf002:4", "--yes", "--force") as process:
        lab("unlink", "spine001", 2)
        lab("unlink", "spine001", 3)
        lab("link", "spine001", 2, "leaf003", 3)
    assert process.returncode == 3 and "a cable was moved" in process.err and "was not changed" in process.err
    assert not lab.sets() and [(repair["state"], steps(repair)) for repair in lab.repairs()] == [("closed", ["isolating", "not-done"])]

    lab("unlink", "spine001", 2)
    lab("link", "spine001", 2, "leaf002", 3)
    lab("link", "spine001", 3, "leaf003", 3)
    lab("unlink", "leaf002", 4)
    lab("sweep")
    count = gets_before_set(lab, "isolate", "leaf002:4")
    with lab.held(f"{DIRECTED} 1 {count + 1}", "isolate", "leaf002:4", "--yes") as process:
        lab("relink", "leaf002", 4)
    assert process.returncode == 3 and "has just changed" in process.err and not lab.sets()
    lab("sweep")
    assert lab.step("isolate", "leaf002:4", "--yes")["repair"]["port_repairs"] == 0  # what came to nothing is no repair


@pytest.mark.plain_build
def test_m_keys_come_from_opensms_file(lab):
    guids = re.findall(r"(?:switch|ca)guid=(\w+)", (lab.folder / "fabric.net").read_text())
    (lab.folder / "guid2mkey").write_text("".join(f"{int(guid, 16) + port:#x} 0x77\n" for guid in guids for port in (0, 1)))
    assert "M_Keys" in lab.repair("isolate", "leaf002:3", "--yes", "--m-key", 5, model="m-key=0x77", status=3).stderr
    lab.repair("isolate", "leaf002:3", "--yes", "--m-key-file", "guid2mkey", model="m-key=0x77")
    assert [mad[24:32] for mad in lab.sets()] == [(0x77).to_bytes(8, "big")]


@pytest.mark.plain_build
def test_a_set_that_does_not_take_is_not_called_done(lab):
    stays_up = "patch=1:21:*:3:260:8:0x45"
    assert "may or may not be disabled" in lab.repair("isolate", "leaf002:3", "--yes", model=stays_up, status=3).stderr
    assert len(lab.sets()) == 1 and lab.repairs()[0]["state"] == "isolating"


def test_a_lost_set_is_sent_again_and_then_given_up(lab):
    with lab.held(f"{DIRECTED} {SET} 1", "isolate", "leaf002:3", "--yes") as process:
        lab("drop", "leaf002", "all", 100)
    assert process.returncode == 3 and "may or may not be disabled" in process.err
    lab("drop", "leaf002", "all", 0)
    assert "M_Keys" in lab.repair("isolate", "leaf003:3", "--yes", model="open-m-key=0x77", status=3).stderr
    assert len(lab.sets()) == 2 and [repair["state"] for repair in lab.repairs()] == ["isolating", "closed"]


def backdate(lab, seconds):
    with closing(sqlite3.connect(lab.state / "history.db")) as db, db:
        db.execute(f"UPDATE records SET time_ms = time_ms - {seconds * 1000}")
        seal(db, "records")


@pytest.mark.plain_build
def test_a_crash_before_the_set_or_after_it_leaves_a_record(lab):
    with lab.held(f"{DIRECTED} {SET} 1", "isolate", "leaf002:3", "--yes", "-m", "T-1") as process:
        process.kill()
    assert lab.port_state("leaf002", 3) == UP and "not confirmed" in lab.repair("list").stdout
    assert lab.kinds() == ["link-under-repair"]
    backdate(lab, 90)
    assert "did not finish" in lab.findings()[0]["summary"]
    assert risks(lab.step("close", 1, status=2)) == ["unrecorded"]

    count = gets_before_set(lab, "isolate", 1)
    with lab.held(f"{DIRECTED} 1 {count + 4}", "isolate", 1, "--yes") as process:
        process.kill()
    lab("sweep")
    assert lab.port_state("leaf002", 3) == DISABLED and lab.kinds() == ["link-under-repair"]
    assert lab.step("isolate", 1, "--yes")["repair"]["state"] == "isolated" and not lab.sets()

    with lab.held(f"{DIRECTED} {SET} 1", "restore", 1, "--yes") as process:
        process.kill()
    assert lab.kinds() == ["link-under-repair"]
    repair = lab.restore(1)["repair"]
    assert steps(repair) == ["isolating", "isolating", "isolated", "restoring", "restoring", "restored"] and repair["note"] == "T-1"


@pytest.mark.plain_build
def test_of_two_operators_the_second_sees_what_the_first_did(lab):
    """Either uplink of a leaf may go, but not both."""
    with ExitStack() as stack:
        with lab.held(f"{DIRECTED} {SET} 1", "isolate", "spine001:2", "--yes") as first:
            process = stack.enter_context(lab.started("isolate", "spine002:2", "--yes", env=lab.environment()))
            assert "waiting for another" in process.stderr.readline()
        out, _ = process.communicate(timeout=120)
    assert (first.returncode, process.returncode) == (0, 2) and "cut off node004" in out
    assert len(lab.repairs()) == 1


def test_no_set_goes_if_it_cannot_be_recorded(lab):
    lab.repair("verify", "leaf003:3", "--for", "10ms")
    with closing(sqlite3.connect(lab.state / "history.db")) as db, db:
        db.execute("DROP TABLE events")
    assert "nothing was changed" in lab.repair("isolate", "leaf002:3", "--yes", status=3).stderr and not lab.sets()
    assert len(lab.repairs()) == 1


def test_a_port_that_somebody_else_disabled(lab):
    lab("disable", "leaf002", 3)
    lab("sweep")
    assert risks(lab.step("restore", "leaf002:3", "--yes", status=2)) == ["unrecorded"] and not lab.sets()
    assert lab.step("isolate", "leaf002:3", "--yes")["repair"]["state"] == "isolated" and not lab.sets()
    assert lab.kinds() == ["link-under-repair"]
    lab.repair("close", "leaf002:3", "--allow", "unrecorded")
    assert lab.kinds() == ["link-inactive", "link-missing"]
    lab.restore("leaf002:3", "--allow", "unrecorded")
    assert lab.port_state("leaf002", 3) == UP


def test_omni_path_is_only_verified(tmp_path):
    snapshot, _ = mksnapshot(tmp_path, "--hosts", 8)
    with StandIn(snapshot) as live:
        for step in ("isolate", "restore"):
            done = live.fabscope("repair", step, "x:1", "--yes", "--force", "--state-dir", tmp_path / "state", status=3)
            assert "InfiniBand only" in done.stderr and not done.sets
        switch = next(port["node_guid"] for link in links_in(snapshot).values() for port in link["ports"] if port["node_type"] == "SW")
        done = live.fabscope("repair", "verify", f"{switch}:1", "--for", "10ms", "--state-dir", tmp_path / "state", status=0)
        assert done.stdout.startswith("PASSED") and not done.sets


@pytest.mark.parametrize("link, hosts", [("leaf002:3", []), ("node003:mlx5_1", ["node003"]), ("node004", ["node004"])])
def test_check_shows_an_isolated_link_as_under_repair(lab, link, hosts):
    run(LAB / "mknet", "fattree", "--hosts", 8, "--radix", 4, "-o", "/dev/null", "--cabling", lab.folder / "plan.csv", status=0)
    (lab.folder / "plan.csv").write_text((lab.folder / "plan.csv").read_text().replace("node005 mlx5_0", "node003 mlx5_1"))
    lab.fabscope("snapshot", "-o", "whole.fab", status=0)
    witnesses = [[], ["--plan", "plan.csv"], ["--memory", "whole.fab"]]
    before = [lab.kinds(*witness) for witness in witnesses]
    ports = lab.step("isolate", link, "--yes", "--force", "-m", "T-7 \x1b[2J")["ports"]
    lab("set", ports[0]["node"], ports[0]["port"], "SymbolErrorCounter=5000")
    lab("sweep")
    assert [lab.kinds(*witness) for witness in witnesses] == [sorted([*kinds, "link-under-repair"]) for kinds in before]
    (finding,) = lab.findings("--kind", "link-under-repair")
    assert (finding["severity"], finding["hosts"], measured(finding, "repair")["value"]) == ("info", hosts, 1)
    assert "T-7" in finding["summary"] and "\x1b" not in lab.fabscope("check", "-v").stdout + lab.repair("list", "-v").stdout
    assert lab.fabscope("export", "drain", "--severity", "critical").stdout.split() == hosts
    assert len(json.loads(lab.fabscope("export", "repairs", "--json").stdout)["rows"]) == 1
    assert "link-under-repair" not in lab.kinds("--memory", "off")

    lab("enable", ports[0]["node"], ports[0]["port"])
    lab("sweep")
    (finding,) = lab.findings("--kind", "isolation-lost")
    assert finding["severity"] == "warning" and "come up again" in finding["summary"]
    lab.repair("isolate", 1, "--yes", "--force")
    assert not lab.findings("--kind", "isolation-lost") and len(lab.repairs()) == 1


def test_a_restored_link_that_stays_down_is_missing_again(lab):
    lab.repair("isolate", "leaf002:3", "--yes")
    lab("unlink", "leaf002", 3)
    lab("enable", "leaf002", 3)
    lab("sweep")
    assert "enabled again" in lab.findings()[0]["summary"]
    said = lab.repair("restore", 1, "--yes", "--wait", "10ms", status=2).stdout
    assert "Check the cable" in said and "repair verify" not in said
    assert lab.kinds() == ["link-under-repair"]
    backdate(lab, 180)
    assert lab.kinds() == ["link-missing", "link-under-repair"]
    assert results(lab.verify(1, status=2)) == {"state": "failed"}


def test_after_a_pass_only_new_counts_are_findings(lab):
    lab("set", "leaf002", 3, "SymbolErrorCounter=5000", "LinkDownedCounter=30", "PortXmitDiscards=900")
    lab("set", "spine001", 2, "PortRcvErrors=700", "LinkDownedCounter=30")
    assert "link-errors" in lab.kinds()
    paths = ["paths", "--json", "--timeout", 60000, "node[001-004,006-008]"]
    assert "link-errors" in lab.fabscope(*paths).stdout
    verdict = lab.verify("leaf002:3", "-m", "T-9")
    assert verdict["outcome"] == "passed" and verdict["idle"] and "No traffic" in verdict["remarks"][-1] and not lab.sets()
    assert results(verdict) == {"state": "passed", "rate": "passed", "errors": "passed",
                                "physical-layer": "not-checked", "plan": "not-checked"}
    assert lab.counter("leaf002", 3, "SymbolErrorCounter") == 5000
    assert lab.kinds() == lab.kinds("--interval", "0.01") == []
    assert "link-errors" not in lab.fabscope(*paths).stdout
    assert "link-errors" in lab.kinds("--memory", "off")

    lab.repair("close", "leaf002:3")
    lab("set", "leaf002", 3, "SymbolErrorCounter=5040")
    (finding,) = lab.findings()
    assert measured(finding, "symbol_errors")["value"] == 40 and measured(finding, "port_repairs")["value"] == 1
    assert "a repeat" in finding["evidence"][-1] and "T-9" in finding["evidence"][-1]
    lab("set", "leaf002", 3, "SymbolErrorCounter=60")  # after a reset, all of it is new
    assert measured(lab.findings()[0], "symbol_errors")["value"] == 60


def test_verify_judges_what_happens_during_the_watch(lab):
    (lab.folder / "silent.conf").write_text("silence link-errors\n")
    done = during_the_watch(lab, "leaf002:3", lambda: lab("set", "spine001", 2, "PortRcvErrors=1"), "-c", "silent.conf")
    assert done.returncode == 2 and re.search(r"errors +failed .*increasing errors", done.out)
    assert [(repair["state"], repair["port_repairs"]) for repair in lab.repairs()] == [("closed", 0), ("failed", 1)]

    done = during_the_watch(lab, "leaf002:3", lambda: lab("set", "spine001", 2, "PortRcvErrors=0"))
    assert done.returncode == 3 and "reset during the watch" in done.err
    done = during_the_watch(lab, "leaf003:3", lambda: (lab("retrain", "leaf003", 3, "4x"), lab("sweep")))
    assert done.returncode == 2 and re.search(r"errors +failed .*went down", done.out)
    done = during_the_watch(lab, "leaf004:3", lambda: (lab.repair("isolate", "leaf004:3", "--yes"), lab.restore("leaf004:3")))
    assert done.returncode == 3 and "meanwhile" in done.err and lab.repairs()[-1]["state"] == "restored"


@pytest.mark.plain_build
def test_verify_tells_of_traffic(lab):
    done = during_the_watch(lab, "leaf002:3", lambda: lab("set", "leaf002", 3, "PortCountersExtended.PortXmitData=900100000000"))
    assert done.returncode == 0 and re.search(r"3,600,\d+,\d+,\d+ bytes crossed", done.out)


def test_verify_judges_the_rate_and_the_cabling(lab):
    lab.fabscope("export", "plan", "-o", "plan.csv", status=0)
    assert results(lab.verify("leaf002:3", "--plan", "plan.csv"))["plan"] == "passed"
    lab("retrain", "leaf002", 3, "1x")
    lab("set", "leaf004", 3, "SymbolErrorCounter=65535")
    lab("sweep")
    assert results(lab.verify("leaf002:3", status=2))["rate"] == "failed"
    assert "stuck at its maximum" in lab.repair("verify", "leaf004:3", status=3).stderr

    lab.repair("isolate", "leaf003:3", "--yes")
    for port in (3, 4):
        lab("unlink", "leaf003", port)
    lab("link", "leaf003", 3, "spine002", 3)
    lab("link", "leaf003", 4, "spine001", 3)
    lab("sweep")
    lab.restore("leaf003:3")
    for plan in ([], ["--plan", "plan.csv"]):
        assert results(lab.verify("leaf003:3", *plan, status=2))["plan"] == "failed"


@needs_register_database
def test_the_physical_layer_is_judged_by_what_is_new(lab):
    def watch(status):
        done = during_the_watch(lab, "leaf002:3", lambda: lab("phy", "skip", 600), "--json", model="registers")
        assert done.returncode == status, done.out + done.err
        return results(json.loads(done.out))["physical-layer"]

    def found(*words):
        """At this link: the model may give another a weak signal."""
        return [finding for finding in lab.findings(*words, model="registers")
                if any((port["node"], port["port"]) == ("leaf002", 3) for port in finding["ports"])]

    def kinds(*words):
        return [finding["kind"] for finding in found(*words)]

    bad = ["raw=3e-4", "effective=1e-10", "symbol=1e-11", "top-bin=15", "retry=0.02"]
    sound = ["raw=1e-9", "effective=0", "symbol=0", "top-bin=3", "retry=0"]
    lab("phy", "init")
    assert results(lab.verify("leaf003:3", model="registers"))["physical-layer"] == "not-checked"  # too short
    lab("phy", "set", "leaf002", 3, *bad, "status=15")
    assert watch(2) == "failed"
    lab("phy", "set", "leaf002", 3, *sound, "--now")
    assert "link-errors" in kinds()
    assert watch(0) == "passed" and lab.repairs()[-1]["cable_serials"]
    lab("phy", "skip", 600)
    assert found() == found("--interval", "0.01") == []
    assert kinds("--memory", "off") == ["link-errors"]
    lab("phy", "set", "leaf002", 3, *bad, "--now")
    lab("phy", "skip", 600)
    (finding,) = found()
    assert "bit error rate" in " ".join(finding["evidence"]) and "a repeat" in finding["evidence"][-1]
    lab.repair("isolate", "leaf002:3", "--yes", model="registers")
    lab("sweep")
    assert kinds("--cables") == ["link-under-repair"]


def test_a_cable_that_comes_back_elsewhere_is_a_repeat(lab):
    """The model's serial numbers are those of the ports."""
    assert lab.verify("leaf002:3", model="cables")["repair"]["cable_serials"] == ["SERIAL3", "SERIAL2"]
    assert "repeat" not in lab.repair("isolate", "leaf004:4", model="cables", status=1).stdout
    lab("plant", "leaf004", "cable", 4, 202, ord("3"))
    assert "cable SERIAL3 has had 1 repair before" in lab.repair("isolate", "leaf004:4", "--yes", model="cables").stdout
    assert "cable SERIAL3" in lab.repair("list").stdout
    assert measured(lab.findings("--kind", "link-under-repair")[0], "cable_repairs")["value"] == 1
    again = lab.step("isolate", "spine001:2", model="cables", status=2)
    assert "this port has had 1 repair" in again["remarks"][-1]


def test_a_store_of_format_1_is_migrated_and_one_of_another_subnet_is_refused(lab):
    lab.state.mkdir()
    shutil.copy(ROOT / "tests/promises/format-1/history.db", lab.state)
    assert lab.repairs() == []
    lab.repair("isolate", "leaf002:3", "--yes")
    assert fabscope("history", "--state-dir", lab.state, "--errors", status=0).stdout.count("leaf001")
    other = lab.folder / "other"
    other.mkdir()
    with RepairLab(other, rename=[("0x02005a", "0x02005b")]) as second:
        assert "another subnet" in second.repair("isolate", "leaf002:3", "--yes", "--state-dir", lab.state, status=3).stderr
        assert not second.sets()


@pytest.mark.parametrize("words, message", [
    (["isolat", "x:1"], "isolate"), (["isolate"], "one link"), (["isolate", "a:1", "b:1"], "one link"), (["list", "x"], "no link"),
    (["isolate", "x:1", "--allow", "host"], "hosts"), (["isolate", "x:1", "--for", "1m"], "verify"),
    (["verify", "x:1", "--for", 0], "--for"),
    (["close", "x:1", "-m", "x" * 201], "200"), (["close", 7], "no repair 7"), (["close", "x:1"], "open repair"),
    (["list", "--state-dir", "/nonexistent"], "no history"),
])
def test_mistakes_are_named(words, message):
    assert message in fabscope("repair", *words, status=3).stderr
