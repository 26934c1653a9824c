"""Where `check` finds its settings, its plan and its memory."""

import json
import os
import shutil
import signal
import sqlite3
import time
from contextlib import closing

import pytest
from monitor import Daemon, Subnet, redate
from support import ROOT, check, fabscope, mksnapshot

EXAMPLE = ROOT / "examples/faulty-fabric"


def site(folder, base=os.environ):
    return dict(base, FABSCOPE_CONFIG_DIR=str(folder), FABSCOPE_MEMORY_DIR=str(folder / "state"))


def unused(result, path):
    """Whether "Not checked" names this plan or memory."""
    return any(item["check"] == "expected" and str(path) in item["reason"] for item in result["not_checked"])


def size(result):
    return result["memory"]["nodes"], result["memory"]["links"]


@pytest.fixture
def subnet(tmp_path):
    """Three leaves of four hosts, and two spines: 17 nodes and 24 links."""
    with Subnet(tmp_path, hosts=12, radix=8) as lab:
        yield lab


def cut_off_leaf(subnet, verb="unlink"):
    for port in range(5, 9):
        subnet(verb, "leaf003", port)
    subnet("sweep")


def test_a_dead_leaf_is_remembered_until_it_is_cleared(subnet, tmp_path):
    env = site(tmp_path, subnet.attached)
    assert check(env=env, cwd=tmp_path)["expected_from"] == "similar"
    with Daemon(subnet, tmp_path) as daemon:
        cut_off_leaf(subnet)
        daemon.settle()
        daemon.process.send_signal(signal.SIGSTOP)
        try:
            result = check(env=env, cwd=tmp_path, timeout=60)
        finally:
            daemon.process.send_signal(signal.SIGCONT)
        assert (result["expected_from"], result["fabric"]["links"], size(result)) == ("memory", 16, (17, 24))
        assert not unused(result, daemon.state)
    fabscope("snapshot", "-o", "now.fab", env=env, cwd=tmp_path)
    now = tmp_path / "now.fab"
    assert size(check("--state-dir", daemon.state, "-e", "now")) == size(check(now, "--state-dir", daemon.state)) == (17, 24)
    assert size(check(now, "--memory", daemon.state)) == (17, 24)
    assert check(now, "--memory", "off", env=env)["expected_from"] == "similar"
    fabscope("export", "drain", now, "--memory", daemon.state, status=0)

    etc = tmp_path / "etc"
    etc.mkdir()
    (etc / "perfmgr.conf").write_text(f"interval = 1s\nstate-dir = {daemon.state}  # moved\n")
    assert check(now, env=site(etc))["memory"]["path"] == str(daemon.state)
    (etc / "check.conf").write_text("memory off\n")
    assert check(now, env=site(etc))["expected_from"] == "similar"
    (etc / "check.conf").write_text("memory = ../now.fab\n")
    assert size(check(now, env=site(etc))) == (12, 16)

    other, _ = mksnapshot(etc, "--hosts", 16)
    result = check(other, env=site(tmp_path))
    assert result["expected_from"] == "similar" and unused(result, daemon.state)
    for command in (["check"], ["export", "drain"]):
        assert "another subnet" in fabscope(*command, other, "--memory", daemon.state, status=3).stderr

    time.sleep(1.1)  # so that the snapshot is older than the clearing
    with Daemon(subnet, tmp_path) as daemon:
        daemon("clear_inactive")
        daemon.settle()
        assert size(check(env=env, cwd=tmp_path)) == size(check(now, env=env)) == (12, 16)


def test_links_first_seen_after_a_dump_do_not_count(subnet, tmp_path):
    cut_off_leaf(subnet)
    with Daemon(subnet, tmp_path) as daemon:
        fabscope("snapshot", "-o", "small.fab", env=subnet.attached, cwd=tmp_path)
        time.sleep(1.1)  # a snapshot's time is in seconds
        cut_off_leaf(subnet, "relink")
        daemon.settle()
    small = tmp_path / "small.fab"
    assert size(check("--state-dir", daemon.state, "-e", "now")) == (17, 24)
    assert size(check(small, env=site(tmp_path))) == size(check(small, "--state-dir", daemon.state)) == (12, 16)
    with closing(sqlite3.connect(daemon.state / "history.db")) as db, db:
        redate(db, "time_ms = time_ms + 3600000")
    result = check(small, env=site(tmp_path))
    assert result["expected_from"] == "similar" and unused(result, daemon.state)


def test_a_shard_has_the_whole_topology_and_says_what_it_lacks(subnet, tmp_path):
    with Daemon(subnet, tmp_path, "--shard", "2/8") as daemon:
        result = check(env=site(tmp_path, subnet.attached), cwd=tmp_path)
    assert size(result) == (17, 24) and unused(result, daemon.state)


def test_a_store_that_cannot_be_read_is_named(tmp_path):
    (tmp_path / "state").mkdir()
    (tmp_path / "state/history.db").write_text("not a database\n" * 100)
    result = check(EXAMPLE, env=site(tmp_path))
    assert result["expected_from"] == "similar" and unused(result, tmp_path / "state")
    assert "history.db" in fabscope("check", EXAMPLE, "--memory", tmp_path / "state", status=3).stderr


def test_the_sites_settings_are_read_unless_others_are_given(subnet, tmp_path):
    settings, env = tmp_path / "check.conf", site(tmp_path)
    settings.write_text("silence *\n")
    result = check(EXAMPLE, env=env)
    assert (result["status"], result["settings_file"]) == ("ok", str(settings))
    assert str(settings) in fabscope("check", EXAMPLE, env=env, status=0).stdout
    assert fabscope("export", "drain", EXAMPLE, env=env, status=0).stdout == ""
    assert json.loads(fabscope("paths", "--json", "node[001-016]", EXAMPLE, env=env, status=0).stdout)["silenced"]
    assert check(EXAMPLE, "-c", "/dev/null", env=env) == check(EXAMPLE)
    fabscope("check", EXAMPLE, "--html", settings, env=env, status=3)
    assert settings.read_text() == "silence *\n"

    settings.write_text("\nplam cabling.csv\n")
    for command in (["check", EXAMPLE], ["export", "drain", EXAMPLE], ["paths", "node001,node002", EXAMPLE],
                    ["perfmgr", "--state-dir", "state", "--listen", "none"]):
        assert "check.conf:2" in fabscope(*command, env=site(tmp_path, subnet.attached), cwd=tmp_path, status=3, timeout=60).stderr
    fabscope("export", "dot", EXAMPLE, env=env, status=0)


def test_the_settings_plans_are_used_where_they_fit(subnet, tmp_path):
    etc = tmp_path / "etc"
    etc.mkdir()
    env = site(etc, subnet.attached)
    fabscope("export", "plan", "-o", "whole.csv", env=env, cwd=tmp_path, status=0)
    head, *rows = (tmp_path / "whole.csv").read_text().splitlines(keepends=True)
    (etc / "first half.csv").write_text(head + "".join(rows[:12]))
    (etc / "second.csv").write_text(head + "".join(rows[12:]))
    other, _ = mksnapshot(tmp_path, "--hosts", 48, "--topology", etc / "opa.xml")
    (etc / "check.conf").write_text("plan first half.csv\nPlan = opa.xml\nplan 'second.csv'\n")
    result = check(env=env, cwd=tmp_path)
    assert result["expected_from"] == "plan" and unused(result, "opa.xml") and result["status"] == "ok"
    assert [file["rows"] for file in result["plan"]["files"]] == [12, 12]
    assert [file["name"] for file in check(other, env=env)["plan"]["files"]] == [str(etc / "opa.xml")]
    assert len(check("--plan", "whole.csv", env=env, cwd=tmp_path)["plan"]["files"]) == 1

    (etc / "check.conf").write_text("plan second.csv\n")
    result = check(other, env=env)
    assert result["expected_from"] == "similar" and result["findings"] == check(other)["findings"] and unused(result, "second.csv")

    (etc / "check.conf").write_text("plan bare.csv\nplan-columns 2,1,4,3\n")
    (etc / "bare.csv").write_text("".join(f"{port},leaf001,1,node00{port} mlx5_0\n" for port in range(1, 5)))
    assert check(env=env, cwd=tmp_path)["expected_from"] == "plan"
    shutil.move(etc / "bare.csv", tmp_path)
    assert "check.conf:1" in fabscope("check", other, env=env, status=3).stderr
