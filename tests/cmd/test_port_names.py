"""Every command takes a port as NODE:PORT."""

import json
import re

import pytest
from monitor import Daemon, Subnet, Terminal
from opa_support import StandIn
from support import FABSCOPE, ROOT, check, fabscope, mksnapshot

EXAMPLE = ROOT / "examples/faulty-fabric"
NODES = {1: ("MF0;leaf7:MQM9700/U1", 64), 2: ("gpu12 mlx5_0", 1), 3: ("gpu12 mlx5_3", 1), 4: ("store.lab HCA-1", 2), 5: ("rack:7", 1),
         6: ("Twin", 1), 7: ("twin", 1)}
HOST_PORTS = [(2, 1), (3, 1), (4, 1), (4, 2), (5, 1), (6, 1), (7, 1)]


def table(name, heading, rows):
    return f"START_{name}\n{heading}\n" + "".join(",".join(map(str, row)) + "\n" for row in rows) + f"END_{name}\n"


FABRIC = (table("NODES", "NodeDesc,NumPorts,NodeType,NodeGUID", [(f'"{name}"', ports, 1 + (n == 1), hex(n << 32))
                                                                 for n, (name, ports) in NODES.items()])
          + table("PORTS", "NodeGuid,PortGuid,PortNum,LID,LMC,PortState,LinkWidthActv,LinkSpeedActv",
                  [(hex(n << 32), hex((n << 32) + port), port, 10 * n + port, 0, 4, 2, 2052) for n, port in [(1, 0), *HOST_PORTS]])
          + table("LINKS", "NodeGuid1,PortNum1,NodeGuid2,PortNum2",
                  [(hex(1 << 32), 25 + i, hex(n << 32), port) for i, (n, port) in enumerate(HOST_PORTS)])
          + table("PORT_HIERARCHY_INFO", "NodeGUID,PortNum,Label", [(hex(1 << 32), 25, "1/40/1")]))


@pytest.mark.parametrize("text, node, port", [
    ("leaf7:27", 1, 27), ("LEAF7:27", 1, 27), ("MF0;leaf7:MQM9700/U1:27", 1, 27), ("0x100000000:27", 1, 27), ("10:27", 1, 27),
    ("0000000100000000:27", 1, 27), ("leaf7.example.org:27", 1, 27), ("leaf7:3", 1, 3),
    ("leaf7:1/40/1", 1, 25), ("leaf7:40/1", 1, 25), ("leaf7:14/1", 1, 27), ("leaf7:1/14/2", 1, 28),
    ("gpu12:mlx5_3", 3, 1), ("gpu12 mlx5_3", 3, 1), ("gpu12 mlx5_3:1", 3, 1), ("gpu12:mlx5_3:1", 3, 1), ("gpu12.example.org:mlx5_3", 3, 1),
    ("31", 3, 1), ("store:2", 4, 2), ("store.lab:2", 4, 2), ("store:HCA-1:2", 4, 2), ("42", 4, 2), ("0x400000002", 4, 2),
    ("rack:7", 5, 1), ("rack:7:1", 5, 1), ("Twin", 6, 1), ("twin:1", 7, 1)])
def test_the_forms_of_a_port(text, node, port):
    end = json.loads(fabscope("link", "--json", text, "-", input=FABRIC).stdout)["ends"][0]
    assert (end["node"], end["port"]) == (NODES[node][0], port)


@pytest.mark.parametrize("text, words", [
    ("leaf7", "write leaf7:PORT"), ("MF0;leaf7:MQM9700/U1", "several ports"), ("store", "several ports"),
    ("leaf7:65", "no port 65 (it has 64)"),
    ("leaf7:0", "no port 0"), ("leaf7:", "no port"), ("leaf7:13/1", "no port 13/1"), ("leaf7:14/3", "no port"), ("leaf7:2/14/1", "no port"),
    ("gpu12:1", "2 nodes answer to 'gpu12'"), ("TWIN", "2 nodes"), ("gpu12:mlx5_9", "no node is called 'gpu12 mlx5_9'"),
    ("gpu12.example.org:x:1", "no node"), ("leaf8:1", "no node is called 'leaf8'"), (":1", "no node"), ("x" * 5000, "no node")],
    ids=lambda text: text[:20])
def test_what_names_no_one_port_is_refused(text, words):
    assert words in fabscope("link", text, "-", input=FABRIC, status=3).stderr


def test_check_lists_the_findings_of_a_port():
    def kinds(ports):
        return [finding["kind"] for finding in check(EXAMPLE, "--on", ports)["findings"]]

    assert kinds("leaf003:6") == kinds("spine001:6") == ["link-slow"]
    assert kinds("leaf003:[1-4]") == [] and "link-slow" in kinds("leaf003")
    assert "no port 9" in fabscope("check", EXAMPLE, "--on", "leaf003:9", status=3).stderr


def test_silences(tmp_path):
    slow = re.sub(r"(lid 20 .*)4xHDR", r"\g<1>1xHDR", (EXAMPLE / "ibnetdiscover.txt").read_text())
    for port, silenced in (("leaf003:6", 1), ("node013:mlx5_0", 1), ("node013:mlx5_0:1", 1), ("leaf003:5", 0), ("node013:mlx5_1", 0)):
        (tmp_path / "conf").write_text(f"silence link-slow {port}\n")
        assert len(check("-", "-c", tmp_path / "conf", input=slow)["silenced"]) == silenced, port


def test_whatif_and_paths():
    def output(*words):
        return json.loads(fabscope(*words, "--json", "-", input=FABRIC).stdout)

    by_number = output("whatif", "-c", "leaf7:26")
    assert by_number["cables_removed"] == 1
    assert all(output("whatif", "-c", text) == by_number for text in ("gpu12:mlx5_3", "leaf7:13/2", "MF0;leaf7:MQM9700/U1:26"))
    route = fabscope("paths", "node001 mlx5_0,node009 mlx5_0", EXAMPLE).stdout
    for hosts in ("node001:1,node009:mlx5_0", "node001 mlx5_0:1,node009:mlx5_0:1"):
        assert fabscope("paths", hosts, EXAMPLE).stdout.splitlines()[2:] == route.splitlines()[2:]
    assert "no port 2" in fabscope("paths", "node001:2,node009", EXAMPLE, status=3).stderr


def test_counters_of_omni_path(tmp_path):
    with StandIn(mksnapshot(tmp_path, "--hosts", 8)[0], "--set", "leaf0000:2:RcvErrors=77") as fabric:
        named = fabric.fabscope("counters", "leaf0000:2", status=0).stdout
        assert "77" in named and named == fabric.fabscope("counters", "leaf0000", 2, status=0).stdout


@pytest.mark.plain_build
def test_the_live_commands(tmp_path):
    with Subnet(tmp_path) as subnet, Daemon(subnet, tmp_path / "daemon") as daemon:
        def counters(*words, status=0):
            return fabscope("counters", *words, env=subnet.attached, cwd=tmp_path, status=status)

        subnet("set", "leaf001", 2, "PortRcvErrors=500")
        daemon.settle()
        assert "...500" in counters("leaf001:2").stdout and counters("leaf001:2").stdout == counters("leaf001", 2).stdout
        for words in (["-a", "-R", "leaf001:2"], ["-R", "leaf001:1", 2]):
            assert "is one port" in counters(*words, status=3).stderr
        assert "...500" in counters("leaf001:2").stdout
        for options in ([], ["--events"]):
            by_name = fabscope("history", "--state-dir", daemon.state, *options, "node002 mlx5_0:1", status=0).stdout
            assert "node002" in by_name
            assert fabscope("history", "--state-dir", daemon.state, *options, "node002:mlx5_0", status=0).stdout.splitlines()[1:] == \
                by_name.splitlines()[1:]
        assert daemon("pc", "node002:mlx5_0") == daemon("pc", "node002:1")
        with Terminal(tmp_path, FABSCOPE, "top", "--state-dir", daemon.state) as terminal:
            terminal.shows("node003")
            terminal.keys("/", "leaf001:2", "Enter")
            terminal.shows(r"(?s)\A(?!.*node003)(?=.*matching /leaf001:2).*node002")
