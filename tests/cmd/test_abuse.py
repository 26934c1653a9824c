"""The fuzz targets on their seeds and kept faults; closed pipes, full disks, and limits from both sides."""

import os
import signal
import subprocess

import pytest
from support import BUILD, FABSCOPE, LAB, ROOT, capped, fabscope, run

EXAMPLE = ROOT / "examples/faulty-fabric"
CAPTURE = LAB / "captures/cm-reject.pcap.xz"
COMMANDS = [
    ["--help"], ["--version"], ["check", EXAMPLE], ["check", "--json", EXAMPLE], ["snapshot", EXAMPLE, "-o", "-"],
    ["report", "-X", EXAMPLE, "-o", "comps"], ["report", "-X", EXAMPLE, "-o", "links", "--json"], ["diff", EXAMPLE, EXAMPLE],
    ["paths", "node[001-004]", EXAMPLE], ["whatif", EXAMPLE], ["export", "dot", EXAMPLE], ["decode", CAPTURE],
    ["decode", "--summary", CAPTURE],
    *([name, "--help"] for name in ("counters", "perfmgr", "console", "history", "top", "trace", "conns")),
]


@pytest.fixture(scope="module")
def seeds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seeds")
    run("python3", ROOT / "tests/fuzz/write_seeds.py", FABSCOPE, folder, status=0)
    return folder


def test_the_targets_survive_their_seeds_and_past_faults(seeds):
    for folder in filter(os.path.isdir, seeds.iterdir()):
        inputs = [*folder.iterdir(), *(ROOT / "tests/fuzz/faults").glob(f"{folder.name}-*")]
        done = run(BUILD / "fuzz", *inputs, env={**os.environ, "FS_FUZZ": folder.name}, cwd=ROOT, status=0)
        assert len(done.stdout.splitlines()) == len(inputs) > 0


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: " ".join(word for word in command if isinstance(word, str)))
def test_a_full_disk_and_a_closed_pipe(command):
    with open("/dev/full", "w") as full:
        done = subprocess.run([FABSCOPE, *command], stdout=full, stderr=subprocess.PIPE, text=True, timeout=60)
    assert done.returncode in (1, 3) and "No space left" in done.stderr
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([FABSCOPE, *command], stdout=writer, stderr=subprocess.PIPE, timeout=60)
    os.close(writer)
    assert done.returncode in (-signal.SIGPIPE, 1, 3)


def nodes(count, ports):
    return "".join(f'Switch {ports} "S-{guid + 1:016x}" # "s{guid}" base port 0 lid 1 lmc 0\n' for guid in range(count))


def xml(inside):
    node = "<Node><NodeGUID>1</NodeGUID><NodeType_Int>2</NodeType_Int>{}</Node>"
    return f'<Snapshot unixtime="1" stats="0"><Nodes>{node.format(inside)}</Nodes></Snapshot>'


LIMITS = {
    "ports of a node": (254, lambda n: nodes(1, n), "count of ports"),
    "nodes": (1 << 18, lambda n: nodes(n, 1), "beyond the limit"),
    "ports in all": ((1 << 21) // 255, lambda n: nodes(n, 254), "beyond the limit"),
    "idle lines": ((1 << 18) + 1, lambda n: nodes(1, 1) + "\n" * n, "blank or foreign"),
    "XML depth": (29, lambda n: xml("<a>" * n + "</a>" * n), "nest"),
    "XML text": (65535, lambda n: xml(f"<a>{'x' * n}</a>"), "bytes of text"),
    "table size": (1 << 20, lambda n: xml(f"<SwitchData><LinearFDBSize>{n}</LinearFDBSize></SwitchData>"), "LinearFDBSize"),
}


@pytest.mark.plain_build
@pytest.mark.parametrize("name", LIMITS)
def test_a_limit_from_both_sides(name):
    limit, make, cause = LIMITS[name]
    assert fabscope("check", "-", input=make(limit), preexec_fn=capped).returncode in (0, 1, 2)
    assert cause in fabscope("check", "-", input=make(limit + 1), preexec_fn=capped, status=3).stderr


@pytest.mark.parametrize("lid, skipped", [(0xBFFF, False), (0xC000, True)])
def test_the_highest_unicast_lid(lid, skipped):
    done = fabscope("check", "-", input=f"{nodes(1, 1)}dump_ucast_routes: Switch 0x1\n0x{lid:04x} : 001\n", status=2)
    assert ("out of range; this line was skipped" in done.stdout) == skipped
