"""The limits of check, diff, paths, whatif and export from both sides, and output that cannot be written."""

import base64
import json
import os
import re
import resource
import signal
import subprocess
import zlib

import pytest
from plan_support import by_names, of_kind, routed
from support import FABSCOPE, ROOT, capped, fabscope

EXAMPLE = ROOT / "examples/faulty-fabric"
FORMATS = ["slurm", "dot", "graphml", "ibnetdiscover", "plan", "drain --json"]


def limited(*arguments, status=None):
    return fabscope(*arguments, preexec_fn=capped, status=status)


def result_of(command, *arguments, status=None):
    return json.loads(limited(command, "--json", *arguments, status=status).stdout)


def test_rails_of_a_job(tmp_path):
    def hosts(rails):
        return routed(tmp_path, [(f"{host} mlx5_{i}", 1, "leaf", n * rails + i + 1) for n, host in enumerate("ab")
                                 for i in range(rails)], ports=130)

    assert result_of("paths", "a,b", *hosts(64), status=0)["routes"]["routed"] == 128
    assert "at most 64 rails" in limited("paths", "a,b", *hosts(65), status=3).stderr
    assert result_of("paths", "--adapters", "mlx5_6?", "a,b", *hosts(65), status=0)["rails"] == 5


@pytest.mark.plain_build
def test_hosts_of_a_job():
    assert len(result_of("paths", "node[001-002],x[1-262142]", EXAMPLE, status=2)["absent"]) == 262142
    assert "262144" in limited("paths", "node[001-002],x[1-262143]", EXAMPLE, status=3).stderr.replace(",", "")


@pytest.mark.parametrize("switches, end", [(255, "delivered"), (256, "loop"), (300, "loop")])
def test_switches_on_one_route(tmp_path, switches, end):
    """Only paths has a limit. The second cable of the first hop is idle, so that whatif cuts no host off."""
    links = [(f"s{i:03}", 4, f"s{i + 1:03}", 3) for i in range(switches - 1)] + [("s000", 5, "s001", 5)]
    files = routed(tmp_path, [*links, ("a mlx5_0", 1, "s000", 1), ("b mlx5_0", 1, f"s{switches - 1}", 1)], ports=5)
    assert [path["end"] for path in result_of("paths", "a,b", *files)["paths"]] == [end, end]
    assert result_of("check", *files)["routes"]["routed"] == 2
    assert result_of("whatif", "--cable", "s000:4", *files, status=1)["routes"]["broken"] == 2


@pytest.mark.parametrize("length", [200, 255, 256, 1000])
def test_long_names_stay_apart(tmp_path, length):
    a, b, top = ("x" * (length - 1) + end for end in "abt")
    links = [(f"h{i} mlx5_0", 1, leaf, i + 1) for i, leaf in enumerate([a] * 3 + [b] * 3 + [top])]
    fabric = by_names(tmp_path / "f", [*links, (a, 9, top, 1), (b, 9, top, 2, "1xHDR")])
    assert re.findall(r"^SwitchName=(\S+)", limited("export", "slurm", fabric, status=0).stdout, re.M) == [a, b, f"{top}-hosts", top]
    (tmp_path / "plan").write_text(f"source,source port,destination,destination port\n{a},9,{top},1\n{b},9,{top},2\n")
    assert result_of("check", fabric, "--plan", tmp_path / "plan")["plan"]["matched"] == 2
    for name, status in [(a, 1), (b, 0)]:
        (tmp_path / "conf").write_text(f"silence link-slow {name}\n")
        limited("check", "-c", tmp_path / "conf", fabric, status=status)


@pytest.mark.parametrize("count, severities", [(4, ["warning"] * 4), (5, ["info"])])
def test_links_within_a_tier(tmp_path, count, severities):
    links = [(f"h{i}-{n} mlx5_0", 1, f"l{i}", n) for i in range(30) for n in (1, 2)]
    links += [(f"l{i}", 10 + s, f"s{s}", i + 1) for i in range(30) for s in range(4)]
    links += [(f"l{2 * i}", 20, f"l{2 * i + 1}", 20) for i in range(count)]
    assert [f["severity"] for f in of_kind(result_of("check", by_names(tmp_path / "f", links)), "miswired")] == severities


@pytest.mark.parametrize("hosts", [5000, 5001])
def test_changes_on_a_page(tmp_path, hosts):
    def fabric(name, rate):
        links = [(f"h{i} mlx5_0", 1, f"l{i // 200}", i % 200 + 1, rate) for i in range(hosts)]
        return by_names(tmp_path / name, links + [(f"l{i}", 201, "top", i + 1) for i in range((hosts + 199) // 200)], ports=201)

    page = limited("check", fabric("new", "4xEDR"), "--since", fabric("old", "4xHDR"), "--html", "-").stdout
    diff = json.loads(zlib.decompress(base64.b64decode(re.search(r'id="block0">([^<]*)', page)[1])))["diff"]
    assert (diff["total"], len(diff["changes"])) == (hosts, 5000)


@pytest.mark.parametrize("command", [
    ["check", "-v"], ["check", "--html", "-"], ["diff", "--json", EXAMPLE], ["paths", "--json", "node[001-002]"],
    ["whatif", "--switch", "spine001"], ["whatif", "--json", "--cable", "leaf001:1"],
    *(["export", *name.split()] for name in FORMATS),
], ids=lambda command: " ".join(word for word in command if isinstance(word, str)))
def test_output_that_cannot_be_written(command):
    def run_into(file):
        return subprocess.run([FABSCOPE, *command, EXAMPLE], stdout=file, stderr=subprocess.PIPE, text=True, timeout=60)

    with open("/dev/full", "w") as full:
        done = run_into(full)
    assert done.returncode == 3 and "No space left" in done.stderr
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as closed:
        assert run_into(closed).returncode in (-signal.SIGPIPE, 3)


@pytest.mark.parametrize("command", [["check", "--html"], *(["export", *name.split(), "-o"] for name in FORMATS)], ids=" ".join)
def test_a_file_that_does_not_fit_leaves_the_old_one(tmp_path, command):
    def no_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4, 4))

    (tmp_path / "out").write_text("old")
    assert "File too large" in fabscope(*command, tmp_path / "out", EXAMPLE, preexec_fn=no_room, status=3).stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out", "old")]


@pytest.mark.parametrize("length, matched", [(255, 1), (256, 0)])
def test_a_planned_host_and_its_adapter(tmp_path, length, matched):
    host = "h" * (length - len(" mlx5_1"))
    fabric = by_names(tmp_path / "f", [(f"{host} mlx5_{i}", 1, "leaf", i + 1) for i in range(2)])
    (tmp_path / "plan").write_text(f"source,source port,destination,destination port\n{host},mlx5_1,leaf,2\n")
    assert result_of("check", fabric, "--plan", tmp_path / "plan")["plan"]["matched"] == matched


@pytest.mark.plain_build
def test_every_switch_and_cable_is_a_single_point_of_failure(tmp_path):
    links = [(f"h{i} mlx5_0", 1, f"l{i // 4}", i % 4 + 1) for i in range(32000)]
    links += [(f"l{i}", 5, f"m{i // 100}", i % 100 + 1) for i in range(8000)] + [(f"m{i}", 101, "top", i + 1) for i in range(80)]
    points = result_of("whatif", by_names(tmp_path / "f", links, ports=101), status=0)["single_points"]
    assert [point["host_count"] for point in points] == [31600] + [400] * 160 + [4] * 16000
