"""Several daemons on one machine, as the template unit runs them; and /check."""

import json
import re
import signal
import subprocess
from contextlib import contextmanager
from urllib.error import HTTPError

import pytest
from monitor import Daemon, Subnet, Terminal, get, until
from support import FABSCOPE, ROOT, check, fabscope

EXAMPLE = ROOT / "examples/faulty-fabric"


@pytest.fixture
def subnet(tmp_path):
    with Subnet(tmp_path, hosts=12, radix=8) as lab:
        yield lab


@pytest.fixture
def site(tmp_path):
    return {"FABSCOPE_CONFIG_DIR": str(tmp_path), "FABSCOPE_MEMORY_DIR": str(tmp_path / "fabscope")}


@contextmanager
def instance(name, subnet, site, folder, more=""):
    adapter = subnet("exec", "ibstat", "-l").strip()
    (folder / f"perfmgr-{name}.conf").write_text(f"ca = {adapter}\nlisten = none\ninterval = 1d\n{more}")
    with subprocess.Popen([FABSCOPE, "perfmgr", "--instance", name], env={**subnet.attached, **site}, cwd=folder) as daemon:
        try:
            until(lambda: daemon.poll() is not None or not fabscope("console", "--instance", name, "sweep", env=site).returncode)
            yield
        finally:
            daemon.terminate()
    assert daemon.returncode == 0


def test_each_command_finds_an_instance(subnet, site, tmp_path):
    def nodes(*options):
        return {row["node"] for row in json.loads(fabscope("history", "--json", *options, env=site, status=0).stdout)["samples"]}

    (tmp_path / "other").mkdir()
    subnet("set", "leaf001", 1, "SymbolErrorCounter=65535")
    with (Subnet(tmp_path / "other", rename=[("02005a", "02005b"), ("0200ca", "0200cb"), ("leaf", "edge")]) as other,
          instance("compute", subnet, site, tmp_path)):
        assert "leaf001" in nodes()  # the only daemon needs no option
        with instance("storage", other, site, tmp_path, f"state-dir = {tmp_path}/moved\n"):
            assert json.loads(fabscope("console", "--instance", "compute", "alarms json", env=site).stdout)["fabric"] == "compute"
            assert fabscope("console", "--instance", "storage", "alarms json", env=site, status=0).stdout == ""
            assert "edge001" in nodes("--instance", "storage") - nodes("--instance", "compute")
            assert [check("--instance", name, env=site)["fabric"]["adapters"] for name in ("compute", "storage")] == [12, 8]
            with Terminal(tmp_path, FABSCOPE, "top", "--instance", "storage", env=site) as terminal:
                terminal.shows("edge001")
            for command in (["console", "status"], ["history"]):
                assert "--instance storage" in fabscope(*command, env=site, status=3).stderr
        for lab, store in ((subnet, "fabscope-compute"), (other, "moved")):
            assert check(env={**lab.attached, **site}, cwd=tmp_path)["memory"]["path"] == str(tmp_path / store)


@pytest.mark.parametrize("config, lacking", [(None, "perfmgr-x.conf"), ("listen = none\n", "ca ="), ("ca = absent\n", "listen =")])
def test_an_instance_must_say_what_it_watches_and_where_it_listens(site, tmp_path, config, lacking):
    if config:
        (tmp_path / "perfmgr-x.conf").write_text(config)
    assert lacking in fabscope("perfmgr", "--instance", "x", env=site, status=3).stderr
    assert not (tmp_path / "fabscope-x").exists()


def test_an_empty_state_dir_is_blamed_on_its_line(site, tmp_path):
    (tmp_path / "perfmgr-x.conf").write_text("ca = absent\nstate-dir =\n")
    assert "perfmgr-x.conf:2" in fabscope("history", "--instance", "x", env=site, status=3).stderr


@pytest.mark.parametrize("name", ["a b", 'a"b', "../a", "-a", "é", "a" * 64])
def test_a_name_is_plain_text(site, name):
    for words in (["perfmgr", "--hook", "absent", "--name"], ["perfmgr", "--instance"], ["history", "--instance"], ["check", "--instance"]):
        assert f"{words[-1][2:]} takes" in fabscope(*words, name, env=site, status=3).stderr
    assert "the hook must" in fabscope("perfmgr", "--hook", "absent", "--name", "a" * 63, status=3).stderr


def test_instances_past_the_limit_and_unreadable_ones_are_named(site, tmp_path):
    def unused():
        return [row["reason"] for row in check(EXAMPLE, env=site)["not_checked"] if str(tmp_path) in row["reason"]]

    for number in range(32):
        (tmp_path / f"perfmgr-{number}.conf").touch()
    assert not unused()
    (tmp_path / "fabscope-9").mkdir()
    (tmp_path / "fabscope-9/history.db").write_text("not a database\n" * 100)
    assert ["fabscope-9" in reason for reason in unused()] == [True]
    (tmp_path / "perfmgr-z.conf").touch()
    assert len(unused()) == 2


def test_check_is_served_as_the_command_prints_it(subnet, site, tmp_path):
    def served():
        text = get(daemon.url() + "/check")
        printed = fabscope("check", "--json", "--state-dir", daemon.state, env=site).stdout
        assert len({re.sub(r'"age_seconds": ?\d+', "", document) for document in (text, printed)}) == 1
        return [finding["kind"] for finding in json.loads(text)["findings"]]

    settings = tmp_path / "check.conf"
    settings.touch()
    with Daemon(subnet, tmp_path, env=site) as daemon:
        assert "link-errors" not in served()
        subnet("set", "leaf002", 1, "SymbolErrorCounter=5000")
        daemon("sweep")
        assert "link-errors" in served()
        settings.write_text("silence link-errors leaf002\n")
        daemon.process.send_signal(signal.SIGHUP)
        until(lambda: "reloaded" in daemon.log())
        assert "link-errors" not in served()
        settings.write_text("no such setting\n")
        daemon("sweep")
        with pytest.raises(HTTPError, match="503"):
            get(daemon.url() + "/check")
