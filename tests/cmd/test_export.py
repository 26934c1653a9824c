"""Each export is read by the program that it is for."""

import getpass
import json
import os
import re
import socket
import subprocess
import time
import xml.etree.ElementTree as ElementTree

import pytest

from plan_support import as_json, by_names, mknet
from support import FABSCOPE, LAB, PEERS, fabscope, mksnapshot, run

NASTY = "h\\\x07<&>]]>';,=cmd é"


def export(*arguments):
    return fabscope("export", *arguments, status=0).stdout


def expand(hostlist):
    names = []
    for stem, ranges in re.findall(r"([^,\[\]\s]+)(?:\[(.*?)\])?", hostlist):
        for first, _, last in (item.partition("-") for item in ranges.split(",") if item):
            names += [f"{stem}{n:0{len(first)}}" for n in range(int(first), int(last or first) + 1)]
        names += [] if ranges else [stem]
    return names


def on_loopback():
    """slurmctld listens where the host's name resolves to. Returns a command prefix, that name and its address."""
    name = socket.gethostname()
    address = (run("getent", "-s", "files", "ahostsv4", name).stdout.split() or [""])[0]
    if address.startswith("127."):
        return [], name.split(".")[0], address
    rename = ["unshare", "--uts", "sh", "-c", 'hostname localhost && exec "$@"', "sh"]
    if run(*rename, "true").returncode:
        pytest.skip("slurmctld cannot be kept on loopback here")
    return rename, "localhost", "127.0.0.1"


def slurm_topology(folder, fabric, hosts):
    """Starts Slurm's controller on loopback, and returns the hosts that it sees under each switch."""
    (folder / "topology.conf").write_text(export("slurm", fabric))
    [plugins] = PEERS.glob("usr/lib/*/slurm-wlm")
    prefix, name, address = on_loopback()
    with socket.create_server(("127.0.0.1", 0)) as nodes, socket.create_server((address, 0)) as probe:
        port = probe.getsockname()[1]
        probe.close()
        settings = dict(
            ClusterName="test", SlurmctldHost=f"{name}({address})", SlurmctldPort=port,
            SlurmdPort=nodes.getsockname()[1], CommunicationParameters="NoCtldInAddrAny,NoInAddrAny",
            SlurmUser=getpass.getuser(), AuthType="auth/none", CredType="cred/none", PluginDir=plugins,
            StateSaveLocation=folder, SlurmctldPidFile=folder / "pid", MailProg="/bin/true", MpiDefault="none",
            ProctrackType="proctrack/pgid", TopologyPlugin="topology/tree", SelectType="select/cons_tres")
        (folder / "slurm.conf").write_text(
            "".join(f"{key}={value}\n" for key, value in settings.items())
            + "".join(f"NodeName={host} NodeAddr=127.0.0.1 State=DOWN\n" for host in hosts)
            + "PartitionName=all Nodes=ALL Default=YES\n")
        env = os.environ | {"SLURM_CONF": str(folder / "slurm.conf"), "LD_LIBRARY_PATH": str(plugins)}
        log = folder / "log"
        command = [*prefix, PEERS / "usr/sbin/slurmctld-wlm", "-D", "-i"]
        with log.open("w") as file, subprocess.Popen(command, env=env, stdout=file, stderr=file,
                                                     stdin=subprocess.DEVNULL) as controller:
            try:
                deadline = time.monotonic() + 60
                while "Running as primary controller" not in log.read_text():
                    assert controller.poll() is None and time.monotonic() < deadline, log.read_text()
                    time.sleep(0.1)
                shown = run(PEERS / "usr/bin/scontrol", "show", "topology", env=env, status=0).stdout
            finally:
                controller.kill()
    said = log.read_text().replace(str(folder), "").replace(str(plugins), "")
    assert not re.search(r"(error|warning).*(switch|topolog)", said, re.I), said
    return {name: set(expand(nodes)) for name, nodes in re.findall(r"SwitchName=(\S+) .*?Nodes=(\S+)", shown)}


@pytest.mark.parametrize("shape, leaf, top", [("fattree --hosts 40 --radix 8", "leaf002", "core001"),
                                              ("rail --hosts 8 --radix 8 --rails 2", "leaf003", "spine001"),
                                              ("torus --hosts 64", "sw-0-1", "fabric")])
def test_slurmctld_starts_on_the_tree(tmp_path, shape, leaf, top):
    net = mknet(tmp_path, *shape.split())
    hosts = sorted({node["host"] for node in net.truth["nodes"] if node["host"]})
    switches = slurm_topology(tmp_path, net.topology, hosts)
    assert switches[leaf] == set(hosts[4:8]) and switches[top] == set(hosts)


def test_slurm_takes_odd_switch_names_and_a_host_on_a_spine(tmp_path):
    leaves = ["MF0;rack#1:MQM8700/U1", "MF0;rack-1:MQM8700/U1", "MF0;core:MCS8500/L01/U2"]
    links = [(f"n{i}{j}.example.org mlx5_0", 1, leaf, j + 1) for i, leaf in enumerate(leaves) for j in range(4)]
    links += [(leaf, 20, "spine", i + 1) for i, leaf in enumerate(leaves)]
    links += [("admin HCA-1", 1, "spine", 9), ("MT4123 ConnectX6 Mellanox Technologies", 1, leaves[0], 9)]
    fabric = by_names(tmp_path / "f.txt", links)
    hosts = ["admin"] + [f"n{i}{j}" for i in range(3) for j in range(4)]
    switches = slurm_topology(tmp_path, fabric, hosts)
    assert switches["spine"] == set(hosts) and switches["spine-hosts"] == {"admin"} and len(switches) == 5
    assert "1 adapter" in fabscope("export", "slurm", fabric, status=0).stderr


def test_blocks_and_the_choice_of_adapters(tmp_path):
    net = mknet(tmp_path, "rail", "--hosts", 8, "--radix", 8, "--rails", 2)

    def lines(*options):
        return [line for line in export("slurm", net.topology, *options).splitlines() if "Nodes=" in line]

    assert lines("--adapters", "mlx5_1") == ["SwitchName=leaf002 Nodes=gpu[001-004]", "SwitchName=leaf004 Nodes=gpu[005-008]"]
    assert len(lines("--adapters", "mlx5_*")) == 4
    assert lines("--block") == ["BlockName=block001 Nodes=gpu[001-004]", "BlockName=block002 Nodes=gpu[005-008]"]
    assert export("slurm", net.topology, "--block-sizes", "4,8").endswith("\nBlockSizes=4,8\n")
    assert "no host has an adapter" in fabscope("export", "slurm", net.topology, "--adapters", "ib9", status=3).stderr


@pytest.fixture
def nasty(tmp_path):
    return by_names(tmp_path / "nasty.txt", [(NASTY, 1, "leaf", 1), ("=b mlx5_0", 1, "leaf", 2), ("leaf", 3, "top", 4)])


def test_graphviz_reads_the_dot_file(nasty):
    graph = json.loads(run("dot", "-Tjson", input=export("dot", nasty), status=0).stdout)
    drawn = [op["text"] for node in graph["objects"] for op in node["_ldraw_"] if "text" in op]
    assert sorted(drawn) == sorted([NASTY.replace("\x07", " "), "=b mlx5_0", "leaf", "top"])
    assert sorted((e["taillabel"], e["headlabel"]) for e in graph["edges"]) == [("1", "1"), ("1", "2"), ("3", "4")]


def test_graphml_is_well_formed_and_whole(nasty):
    root = ElementTree.fromstring(export("graphml", nasty))
    names = {node.get("id"): node[0].text for node in root.iterfind(".//{*}node")}
    assert NASTY.replace("\x07", "\\x07") in names.values()
    assert [names[edge.get("target")] for edge in root.iterfind(".//{*}edge")].count("leaf") == 2
    assert {data.get("key") for data in root.iterfind(".//{*}data")} <= {key.get("id") for key in root.iterfind("{*}key")}


def test_a_plan_holds_no_formula(nasty, tmp_path):
    (tmp_path / "plan.csv").write_text(export("plan", nasty))
    assert "'=b mlx5_0" in (tmp_path / "plan.csv").read_text()
    assert as_json("check", nasty, "--plan", tmp_path / "plan.csv")["plan"]["matched"] == 3


def test_ibsim_loads_the_topology_and_shows_the_same_fabric(tmp_path):
    net = mknet(tmp_path, "fattree", "--hosts", 16, "--radix", 8, "--faults", "width,speed")
    (tmp_path / "out.net").write_text(export("ibnetdiscover", net.topology))
    assert as_json("diff", net.topology, tmp_path / "out.net", status=0)["changes"] == []
    (tmp_path / "seen").write_text(run(LAB / "lab", "run", tmp_path / "out.net", "--", "ibnetdiscover", status=0).stdout)
    assert {c["kind"] for c in as_json("diff", net.topology, tmp_path / "seen", status=0)["changes"]} <= {"lid-changed"}


def test_drain_lists_the_hosts_that_findings_affect(tmp_path):
    fabric, truth = mksnapshot(tmp_path, "--hosts", 48, "--fault", "slow-width=8")
    names = [name for fault in truth["faults"] for name in (fault["node"], fault["peer"]["node"])]
    expected = {name.split()[0] for name in names if "hfi" in name}
    assert expected and set(expand(export("drain", fabric))) == expected
    assert {host["host"] for host in as_json("export", "drain", fabric)["hosts"]} == expected
    assert export("drain", mksnapshot(tmp_path, "--hosts", 8)[0]) == ""


def test_drain_with_a_plan_lists_absent_hosts(tmp_path):
    net = mknet(tmp_path, "fattree", "--hosts", 32, "--radix", 8, "--faults", "absent=2,missing")
    absent = {fault["a"]["node"] for fault in net.truth["faults"] if fault["kind"] == "absent"}
    assert set(expand(export("drain", net.topology, "--plan", net.plan))) == absent


def test_a_failed_export_keeps_the_old_file(tmp_path, nasty):
    (tmp_path / "topology.conf").write_text("old")
    fabscope("export", "slurm", nasty, "-o", tmp_path / "topology.conf", status=3)
    assert (tmp_path / "topology.conf").read_text() == "old"
    assert "graphml" in fabscope("export", "gml", nasty, status=3).stderr
    assert "only" in fabscope("export", "dot", nasty, "--block", status=3).stderr


def test_a_hung_leaf_leaves_the_good_topology_in_place(tmp_path):
    net = mknet(tmp_path, "fattree", "--hosts", 16, "--radix", 8)
    env = os.environ | {"LAB": run(LAB / "lab", "up", "--sm", "once", net.net, status=0).stdout.strip()}
    command = [LAB / "lab", "exec", "--", FABSCOPE, "export", "slurm", "-o", tmp_path / "topology.conf"]
    try:
        run(*command, env=env, status=0)
        good = (tmp_path / "topology.conf").read_text()
        run(LAB / "lab", "drop", "leaf003", "all", 100, env=env, status=0)
        assert "not read whole" in run(*command, env=env, status=3).stderr
    finally:
        run(LAB / "lab", "down", env=env)
    assert "leaf003" in good and (tmp_path / "topology.conf").read_text() == good


def with_a_slow_host(folder, name, leaf="leaf"):
    links = [(f"n{i} mlx5_0", 1, leaf, i, "1xSDR" if i == 1 else "4xHDR") for i in range(1, 13)]
    return by_names(folder / "f.txt", links + [(name, 1, leaf, 20, "1xSDR")])


@pytest.mark.parametrize("name, said", [
    ("ALL mlx5_0", "'ALL': Slurm reads that name as a keyword"),
    ("all.example.org HCA-1", "'all': Slurm reads that name as a keyword"),
    ("Default mlx5_0", "'Default': Slurm reads that name as a keyword"),
    ("LOCALHOST mlx5_0", "'LOCALHOST': any host may have that name"),
    ("ip6-localhost mlx5_0", "'ip6-localhost': any host may have that name"),
    ("localhost.localdomain mlx5_0", "adapter with no host's name"),
    (" mlx5_0", "'mlx5_0': that is an adapter's name"),
    ("n[1-9] mlx5_0", "'n[1-9]': a host list cannot hold that name"),
])
def test_a_name_that_is_not_one_hosts_is_left_out(tmp_path, name, said):
    fabric = with_a_slow_host(tmp_path, name)
    for form, last in ((["drain"], "n1"), (["slurm"], "SwitchName=leaf Nodes=n[1-12]"),
                       (["slurm", "--block"], "BlockName=block001 Nodes=n[1-12]")):
        done = fabscope("export", *form, fabric, status=0)
        assert done.stdout.splitlines()[-1] == last and said in done.stderr


def test_a_name_that_two_hosts_share_is_left_out(tmp_path):
    fabric = with_a_slow_host(tmp_path, "clone mlx5_0")
    fabric.write_text(fabric.read_text().replace("clone", "n12"))
    done = fabscope("export", "slurm", fabric, status=0)
    assert done.stdout.endswith("Nodes=n[1-11]\n") and "'n12': several hosts" in done.stderr
    assert export("drain", fabric) == "n1\n"


def test_a_keyword_is_in_no_other_list_either(tmp_path):
    fabric = with_a_slow_host(tmp_path, "ALL mlx5_0", leaf="default")
    assert re.search(r"^SwitchName=sw-0002c9\w+ Nodes=n\[1-12]$", export("slurm", fabric), re.M)
    assert re.fullmatch(r"0x0002c9\w+,n\[1-12]", as_json("whatif", fabric)["single_points"][0]["hosts"])
    (tmp_path / "plan.csv").write_text("Host,Host port,Switch,Switch port\nlocalhost4,mlx5_0,default,30\n")
    done = fabscope("export", "drain", fabric, "--plan", tmp_path / "plan.csv", status=0)
    assert done.stdout == "n1\n" and "'localhost4'" in done.stderr
    assert export("drain", with_a_slow_host(tmp_path, "allen mlx5_0")) == "allen,n1\n"


def test_block_sizes_that_slurm_rejects_are_refused(tmp_path):
    fabric = with_a_slow_host(tmp_path, "n13 mlx5_0")
    for sizes in ("18", "18,36,144", "1,32768"):
        assert export("slurm", fabric, "--block-sizes", sizes).endswith(f"\nBlockSizes={sizes}\n")
    for sizes in ("", ",", "0", "4,", "4,,8", "4,0", "4,6", "4,12", "8,4", "1,65536", "65536", "4;8", "9" * 30):
        assert "powers of two" in fabscope("export", "slurm", fabric, "--block-sizes", sizes, status=3).stderr
