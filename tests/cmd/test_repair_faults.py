"""What a repair remembers of its link: who is at its far end, what was wrong, and what there is to do."""

import json
import re

import pytest
from monitor import until
from phylab import needs_register_database
from repairlab import RepairLab


@pytest.fixture
def lab(tmp_path):
    with RepairLab(tmp_path) as made:
        yield made


def rows(lab, *words, **options):
    return json.loads(lab.fabscope("export", "repairs", "--json", "--timeout", 60000, *words, **options).stdout)["rows"]


def plug(lab, first, second):
    """Cables these hosts to the first two ports of leaf004."""
    for port in (1, 2):
        lab("unlink", "leaf004", port)
    lab("link", "leaf004", 1, first, 1)
    lab("link", "leaf004", 2, second, 1)
    lab("sweep")


def test_the_record_names_the_host_that_is_really_cut_off(lab):
    lab.fabscope("export", "plan", "-o", "plan.csv", status=0)
    lab.repair("isolate", "node007", "--yes", "--allow", "hosts")
    plug(lab, "node008", "node007")
    lab.restore(1)
    assert "but led to node007" in lab.repair("verify", 1, "--for", "10ms", status=2).stdout
    assert "Repair 1 of node008" in lab.repair("isolate", 1, "--yes", "--allow", "hosts").stdout
    lab("sweep")
    assert lab.fabscope("export", "drain", "--severity", "critical").stdout.split() == ["node008"]
    first = next(row for row in rows(lab, "--plan", "plan.csv") if row["task"] != "inspect")
    assert first["task"] == "remove" and re.search("leaf004 port 1 to node008", first["instruction"])

    lab.restore(1)
    assert "but led to node007" in lab.repair("verify", 1, "--for", "10ms", status=2).stdout
    plug(lab, "node007", "node008")
    assert lab.verify(1)["repair"]["ports"][1]["host"] == "node007"


def test_an_isolated_link_keeps_its_task_until_it_comes_up_by_itself(lab):
    lab("set", "leaf002", 3, "SymbolErrorCounter=5000")
    (before,) = rows(lab)
    lab.repair("isolate", "spine001:2", "--yes", "-m", 'a "quote')
    lab("sweep")
    (row,) = rows(lab)
    assert (row["task"], row["bring"]) == (before["task"], before["bring"]) == ("reseat", "cable")
    assert row["instruction"].startswith(before["instruction"]) and "repair restore 1" in row["instruction"]
    assert before["now"] in row["now"]

    lab("enable", "spine001", 2)
    lab("sweep")
    (row,) = [row for row in rows(lab) if "under repair" in row["now"]]
    assert "up again" in row["now"] and "is isolated" not in row["now"] and row["instruction"].startswith("Do not touch")
    assert "the record, not the fabric" in lab.repair("list").stdout


@needs_register_database
def test_a_fault_of_the_physical_layer_is_kept_and_must_be_checked_again(lab):
    def row():
        (found,) = [row for row in rows(lab, model="registers") if "leaf002 port 3" in row["now"]]
        return found

    lab("phy", "init")
    lab("phy", "fault", "dirty-fibre", "leaf002", 3)
    before = row()
    lab.repair("isolate", "spine001:2", "--yes", model="registers")
    lab("sweep")
    after = row()
    assert after["task"] == before["task"] == "clean" and "connector cleaner" in after["bring"]
    assert after["at"]["device"] == before["at"]["device"] and after["instruction"].startswith(before["instruction"])

    lab("phy", "set", "leaf003", 3, "effective=1e-10")
    said = lab.repair("verify", "leaf003:3", "--for", "1ms", model="registers", status=3).stderr
    assert re.search(r"physical-layer was at fault.*--for \d+s", said) and len(lab.repairs()) == 1


def test_what_failed_on_the_plan_does_not_pass_without_one(lab):
    lab.fabscope("export", "plan", "-o", "plan.csv", status=0)
    plug(lab, "node008", "node007")
    lab.verify("node007", "--plan", "plan.csv", status=2)
    assert "--plan" in lab.repair("verify", "node007", "--for", "10ms", status=3).stderr
    assert lab.repairs()[0]["state"] == "failed"
    plug(lab, "node007", "node008")
    assert lab.verify(1, "--plan", "plan.csv")["outcome"] == "passed"


def test_a_step_that_comes_to_nothing_makes_no_store(lab):
    lab("disable", "leaf002", 3)
    lab("sweep")
    for words in (["restore", "leaf002:3", "--yes"], ["close", "leaf002:3"], ["verify", 1], ["isolate", 1, "--yes"]):
        said = lab.repair(*words, "--state-dir", "typo", status=3).stderr
        assert "typo holds no history" in said and "--allow" not in said
    assert f"{lab.state} holds no history" in lab.repair("restore", "leaf002:3", "--yes", status=2).stdout
    assert "a new store" in lab.repair("isolate", "leaf002:3", status=1).stdout
    lab.repair("verify", "nobody:1", status=3)
    said = lab.repair("isolate", "spine002:2", "--yes", status=2).stdout
    assert "cut off node004" in said and "No host's route" not in said
    assert not lab.state.exists() and not (lab.folder / "typo").exists()


def test_a_look_at_the_managers_own_link_leaves_the_manager_alive(lab):
    """The simulator passes a vendor's query to OpenSM, which dies of it, unless the model answers for the firmware."""
    env = {**lab.environment(), "HARDWARE": "instant"}
    with lab.started("isolate", "node001", env=env) as process:
        assert "master subnet manager" in process.communicate(timeout=120)[0]
    lab("sweep")
    assert lab.step("isolate", "leaf002:3", status=1)["risks"] == []


def test_a_name_that_two_switches_share_gives_both_guids(lab):
    guid = lab.step("isolate", "leaf004:3", status=1)["ports"][0]["guid"]
    (lab.folder / "names").write_text(f'{guid} "leaf003"\n')
    said = lab.repair("isolate", "leaf003:3", "--node-name-map", "names", status=3).stderr
    assert len(set(re.findall(r"0x\w{16}", said))) == 2 and "node007" in said and "whole name" not in said


@pytest.mark.plain_build
def test_the_daemon_drains_the_host_that_is_really_cut_off(lab):
    def drained():
        return lab.fabscope("export", "drain", "--severity", "critical", "--state-dir", lab.state).stdout.split()

    with lab.daemon(interval="50ms") as daemon:
        daemon.await_sweeps(2)
        lab.repair("isolate", "node007", "--yes", "--allow", "hosts")
        until(lambda: drained() == ["node007"])
        plug(lab, "node008", "node007")
        lab.restore(1)
        lab.repair("isolate", 1, "--yes", "--allow", "hosts")
        lab("sweep")
        until(lambda: [alarm["hosts"] for alarm in daemon.alarms() if alarm["kind"] == "link-under-repair"] == [["node008"]])
        until(lambda: drained() == ["node008"])
