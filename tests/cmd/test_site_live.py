"""A host with adapters in two simulated subnets."""

import os
import subprocess
import tempfile
from collections import Counter
from contextlib import ExitStack, contextmanager

import pytest
from host_listings import adapter, ibstat, prefixed
from monitor import Daemon, Subnet
from sites import of_subnet
from support import BUILD, LAB, check, fabscope

STORAGE = [("02005a", "02005b"), ("0200ca", "0200cb"), ("leaf", "edge"), ("spine", "core"), ("mlx5_0", "mlx5_4")]
LID_ROUTED_NODE_INFO = ("1", "17")


@contextmanager
def relay(subnet, node):
    """The path of its socket."""
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        command = [LAB / "lab", "exec", "--host", node, BUILD / "relay", f"{folder}/socket"]
        with subprocess.Popen(command, env=subnet.env, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
            assert process.stdout.readline() == "ready\n"
            yield f"{folder}/socket"


class Host:
    def __init__(self, folder, compute, storage, sockets):
        self.log, self.compute, self.storage, self.sockets = folder / "requests.log", compute, storage, sockets

    def env(self, **adapters):
        """Each keyword is an adapter's name. Its value is a key of `sockets`, perhaps with a state."""
        listed = " ".join(f"{name}={self.sockets[place]}{comma}{state}"
                          for name, value in adapters.items() for place, comma, state in [value.partition(",")])
        return {**os.environ, "LD_PRELOAD": str(BUILD / "libadapters.so"), "ADAPTERS": listed, "ADAPTERS_LOG": str(self.log),
                "ASAN_OPTIONS": "verify_asan_link_order=0:exitcode=99"}

    def check(self, *arguments, **adapters):
        return check("--timeout", 60000, *arguments, env=self.env(**adapters), timeout=120)

    def sent(self):
        return [tuple(line.split()) for line in self.log.read_text().splitlines()]


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    with ExitStack() as stack:
        compute = stack.enter_context(Subnet(tmp_path_factory.mktemp("compute"), hosts=12, radix=8))
        storage = stack.enter_context(Subnet(tmp_path_factory.mktemp("storage"), hosts=12, radix=8, rename=STORAGE))
        compute("set", "leaf002", 1, "SymbolErrorCounter=5000")
        storage("set", "edge003", 2, "SymbolErrorCounter=7000")
        places = {"rail1": (compute, "node002"), "rail2": (compute, "node006"), "storage": (storage, "node004")}
        sockets = {name: stack.enter_context(relay(*at)) for name, at in places.items()}
        yield Host(tmp_path_factory.mktemp("host"), compute, storage, sockets)


def test_each_subnet_is_swept_once_and_side_by_side(host):
    own, load = {}, Counter()
    for name, place in (("mlx5_0", "rail1"), ("mlx5_4", "storage")):
        own[name] = host.check(**{name: place})
        load.update(request for request in host.sent() if request[1:] != LID_ROUTED_NODE_INFO)
    result = host.check("--ca", "all", "--max-rate", 1000, mlx5_0="rail1", mlx5_1="rail2", mlx5_4="storage")
    assert [subnet["name"] for subnet in result["subnets"]] == list(own)
    for name, alone in own.items():
        assert alone["findings"] and of_subnet(result, name) == alone["findings"]
    assert not [item for item in result["not_checked"] if item["check"] == "subnet"]
    sweeps = [request for request in host.sent() if request[1:] != LID_ROUTED_NODE_INFO]
    assert Counter(sweeps) == load
    assert len({name for name, *_ in sweeps[:len(sweeps) // 3]}) == 2


def test_ports_of_one_subnet_give_the_plain_result(host):
    result = host.check("--ca", "all", mlx5_0="rail1", mlx5_1="rail2")
    assert "subnets" not in result and result["findings"] == host.check(mlx5_0="rail1")["findings"]


def test_ports_that_cannot_be_used_are_named(host):
    result = host.check("--ca", "all", mlx5_0="rail1", mlx5_1="rail2,down", mlx5_4="storage,denied")
    [unread] = [finding for finding in result["findings"] if finding["kind"] == "incomplete-input"]
    assert unread["summary"].startswith("the subnet at mlx5_4 port 1 was not read: no permission")
    assert {"check": "subnet", "reason": "no subnet was read through mlx5_1 port 1: it is down"} in result["not_checked"]
    for state, cause in (("denied", "no permission"), ("down", "mlx5_0 port 1 is down")):
        assert cause in fabscope("check", "--ca", "all", env=host.env(mlx5_0=f"rail1,{state}"), status=3).stderr


def test_other_commands_take_all_ports_or_refuse(host, tmp_path):
    env = {**host.env(mlx5_0="rail1", mlx5_4="storage"), "FABSCOPE_CONFIG_DIR": str(tmp_path)}
    (tmp_path / "check.conf").write_text("subnet storage mlx5_4\n")
    fabscope("snapshot", "--ca", "all", "-o", tmp_path / "site.snap", env=env, status=0)
    errors = check(tmp_path / "site.snap", "--kind", "link-errors")["findings"]
    assert {f["subnet"]: f["hosts"] for f in errors} == {"mlx5_0": ["node005"], "storage": ["node010"]}
    assert fabscope("export", "drain", "--ca", "all", env=env, status=0).stdout == "node[005,010]\n"
    assert "node[009-012]" in fabscope("whatif", "--ca", "all", "-s", "edge003", env=env).stdout
    for words in (["link", "edge003:2", "--subnet", "storage"], ["report", "-o", "links", "--ca", "all"]):
        assert "one local port" in fabscope(*words, env=env).stderr


def test_files_go_beside_the_live_fabric(host, tmp_path):
    hosts, storage = tmp_path / "ibstat.txt", tmp_path / "storage.snap"
    hosts.write_text(prefixed({"node001": ibstat([adapter(1, 0)])}))
    fabscope("snapshot", "-o", storage, env=host.env(mlx5_4="storage"), status=0)
    assert host.check("--ca", "mlx5_0", hosts, mlx5_0="rail1")["hosts"]["count"] == 1
    assert [subnet["name"] for subnet in host.check("--live", hosts, storage, mlx5_0="rail1")["subnets"]] == ["storage", "mlx5_0"]
    assert "--live" in fabscope("check", "--ca", "mlx5_0", storage, env=host.env(mlx5_0="rail1"), status=3).stderr
    assert "was read live" in fabscope("check", "--live", storage, env=host.env(mlx5_4="storage"), status=3).stderr


def test_subnets_without_a_manager_are_swept_in_turn(tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
    with (Subnet(tmp_path / "a", options=["--sm", "none"]) as a, Subnet(tmp_path / "b", options=["--sm", "none"], rename=STORAGE) as b,
          relay(a, "node001") as first, relay(a, "node002") as second, relay(b, "node001") as third):
        host = Host(tmp_path, a, b, {"1": first, "2": second, "3": third})
        result = host.check("--ca", "all", mlx5_0="1", mlx5_1="2", mlx5_4="3")
    senders = [name for name, *_ in host.sent()]
    assert senders == sorted(senders) and set(senders) == {"mlx5_0", "mlx5_4"}
    [first, second] = [finding for finding in result["findings"] if finding["kind"] == "subnet-manager"]
    assert first["key"] == second["key"] and first["subnet"] != second["subnet"]


def test_histories_make_one_site(host, tmp_path):
    def errors(result):
        return [(f["subnet"], f["hosts"], "an alarm has been open" in f["evidence"][-1])
                for f in result["findings"] if f["kind"] == "link-errors"]

    (tmp_path / "perfmgr-lustre.conf").write_text(f"state-dir = {tmp_path}/storage/state\n")
    (tmp_path / "ibstat.txt").write_text(prefixed({"node001": ibstat([adapter(1, 0)])}))
    env = {"FABSCOPE_CONFIG_DIR": str(tmp_path)}
    with Daemon(host.compute, tmp_path / "compute") as compute:
        with Daemon(host.storage, tmp_path / "storage") as storage:
            host.compute("set", "leaf002", 1, "SymbolErrorCounter=25000")
            host.storage("set", "edge003", 2, "SymbolErrorCounter=27000")
            compute.settle()
            storage.settle()
            both = ["--state-dir", compute.state, "--instance", "lustre"]
            result = check(*both, tmp_path / "ibstat.txt", env=env)
            assert sorted(errors(result)) == [("compute", ["node005"], True), ("lustre", ["node010"], True)]
            assert [subnet["memory"]["path"] for subnet in result["subnets"]] == [str(compute.state), str(storage.state)]
            assert fabscope("export", "drain", "--alarms", *both, env=env, status=0).stdout == "node[005,010]\n"
            assert "27,000" in fabscope("link", "edge003:2", *both, env=env).stdout
            assert "edge001" in fabscope("paths", "--adapters", "mlx5_4", "node[001,009]", *both, env=env).stdout
            assert "same subnet" in fabscope("check", "--state-dir", compute.state, "--state-dir", f"{compute.state}/", status=3).stderr
            fabscope("snapshot", "--skip", "all", "-o", tmp_path / "disks.snap", env=host.env(mlx5_4="storage"), status=0)
            result = check(*both, tmp_path / "disks.snap", env=env)
            assert sorted(errors(result)) == [("compute", ["node005"], True), ("disks", ["node010"], True)]
        cut_off = check("--ca", "all", env={**host.env(mlx5_0="rail1", mlx5_4="storage,down"), **env})
        assert f"no local port leads to the subnet that perfmgr remembers in {storage.state}" in [f["summary"] for f in cut_off["findings"]]
        assert [f["subnet"] for f in check(*both, env=env)["findings"] if "perfmgr has stopped" in f["summary"]] == ["lustre"]
