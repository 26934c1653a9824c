"""Wherever memory runs out, a command that reads a fabric gives the right result, or exits 3 with "out of memory"."""

import bz2
import gzip
import importlib
import lzma
import re
import shutil

import openpyxl
import pytest
import sites
from failing_malloc import MODES, faults_without_memory
from job_logs import FAILED_JOB
from monitor import Daemon, Subnet
from plan_support import by_names
from support import LAB, ROOT, fabscope, run
from test_check_host import DOWN, ROCE, sysfs

pytestmark = pytest.mark.plain_build
EXAMPLE = ROOT / "examples/faulty-fabric"

COMMANDS = [
    "check ib", "check -v ib.snap", "check --json ib.snap", "check -v opa.xml", "check opa.snap", "check --json opa.snap",
    *(f"check -v dump{number}" for number in range(7)),
    *(f"check links.{packing}" for packing in ("gz", "xz", "bz2", "zst", "zip", "tar", "tar.gz", "utf16")),
    "check ib --html OUT", "check ib.snap --html OUT --since moved", "check -v ib.snap --config settings",
    "check -v moved --plan plan.csv", "check moved --plan plan.xlsx", "check --json moved --plan plan.topo",
    "check -v opa.snap --plan plan.xml", "check links --node-name-map names",
    "check moved --since ib.snap --on leaf*,node[001-002] --kind link-*", "check --json ib.snap --since moved --memory state",
    "check -v moved --config site.conf",
    "check --host", "check --host --json", "check hosts", "check --state-dir state -b @1 -e @4000000000",
    "check -v site --since site-before --plan site-before/compute.topo --on gpu10,gpu24",
    "snapshot ib -o OUT", "snapshot --anonymize opa.snap -o OUT",
    "snapshot --anonymize site.fab -o OUT", "check site.fab --html OUT", "diff -v listings site.fab", "export drain listings",
    "diff -v ib.snap moved", "diff --json ib.snap moved",
    "paths node001,node016 ib.snap", "paths -v node[001-017] ib.snap", "paths --json node[001-016] ib.snap",
    "paths node[002,008,004,010,006,001,005,009,013] ib.snap", "paths -v node[001,005,002,006,003,007] ib/ibnetdiscover.txt",
    "explain -v job.log --fabric ib.snap", "explain --json job.log --state-dir state -b @1 -e @4000000000",
    "link node013 ib.snap mlxlink.txt",
    "whatif ib.snap", "whatif -v chain", "whatif --json chain",
    "whatif -s leaf001 -c leaf002:[5-6] ib.snap", "whatif --json -s spine001 -c node001 ib.snap",
    *(f"export {form} ib.snap -o OUT" for form in ("slurm", "dot", "graphml", "ibnetdiscover", "plan", "drain")),
    "export repairs moved --plan misnamed.csv --config settings", "export resume --json --drained node[001-008] ib.snap --config settings",
    "export slurm --block ib.snap", "export drain --json ib.snap",
    "report -o all -d 5 ib.snap", "report -o all -d 5 -x opa.snap", "report -o links -o errors --csv opa.snap",
    "report -o snapshot opa.snap", "report -o verifyall -T plan.xml --json opa.snap",
    "report -o linear -o mcast -o portgroups -o pathusage -o treepathusage -o vfinfo -d 5 opa.snap",
    "report -o cablehealth opa.snap", "report -o links -F nodepat:leaf* ib.snap",
    "report -o validateroutes -o validatevlcreditloops -o validatepgs -o validatemcroutes -d 5 opa.snap",
    "report -o route -S nodepat:node00* -D lid:2 ib.snap",
    "check --instance state -b @1 -e @4000000000", "check -v instances/state.snap",
    "history --state-dir state", "history --state-dir state --csv --step 0 node00[1-2]",
    "history --state-dir state --events -b @1 -e @4000000000",
    "history --state-dir state --events -b @1 --json node00[1-2] leaf001:1",
]


def write_dumps(folder):
    """One of each format; the fuzzer's seeds have those that no tool here writes."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ROOT / "tests/fuzz")
        seeds = importlib.import_module("seeds.files")
        mlxlink = importlib.import_module("seeds.mlxlink")
        (folder / "mlxlink.txt").write_text(mlxlink.HOST + mlxlink.TEXT + mlxlink.BRIEF)
        (folder / "listings").write_bytes(b"".join(importlib.import_module("seeds.listings").seeds("")).replace(b"gpu", b"node00"))
    for number, dump in enumerate(seeds.DUMPS + seeds.MORE):
        (folder / f"dump{number}").write_bytes(dump)
    shutil.copytree(EXAMPLE, folder / "ib")
    run(LAB / "mksnapshot", "--hosts", 4, "--fault", "all", "-o", "opa.xml", "--topology", "plan.xml", cwd=folder, status=0)
    fabscope("snapshot", "ib", "-o", "ib.snap", cwd=folder, status=0)
    fabscope("snapshot", "opa.xml", "-o", "opa.snap", cwd=folder, status=0)
    sites.write(folder / "site-before", {"compute.topo": sites.compute(), "storage.topo": sites.storage()})
    sites.write(folder / "site", {"compute.topo": sites.compute(without=["gpu10"]),
                                  "storage.topo": sites.storage(without=["gpu10", "gpu24"]),
                                  "tables.txt": (EXAMPLE / "dump_fts.txt").read_text(), "mlxlink.txt": mlxlink.TEXT})
    topology = (EXAMPLE / "ibnetdiscover.txt").read_text()
    (folder / "moved").write_text(re.sub(r"node00([15])", lambda found: f"node00{6 - int(found[1])}", topology).replace("2xHDR", "4xEDR"))
    by_names(folder / "chain", [(f"h{n} hca", 1, f"s{n}", 1) for n in range(4)] + [(f"s{n}", 2, f"s{n + 1}", 3) for n in range(3)])
    (folder / "names").write_text('0x02005a0000000010 "renamed"\n')
    links = seeds.DUMPS[0]
    (folder / "links").write_bytes(links)
    for suffix, module in ("gz", gzip), ("xz", lzma), ("bz2", bz2):
        (folder / f"links.{suffix}").write_bytes(module.compress(links))
    (folder / "links.utf16").write_bytes(links.decode().encode("utf-16"))
    run("zstd", folder / "links", status=0)
    for form in "zip", "tar", "gztar":
        shutil.make_archive(folder / "links", form, folder, "links")


def write_plans(folder):
    plan = fabscope("export", "plan", EXAMPLE, status=0).stdout
    (folder / "plan.csv").write_text(plan)
    misnamed = plan.replace("mlx5_0", "ib0").replace("node00", "node-").replace("spine00", "S")
    (folder / "misnamed.csv").write_text(re.sub(r"0x\w+", "", misnamed))
    (folder / "plan.topo").write_text("SW leaf001\n  P1 -4x-> HCA node001 P1\n")
    book = openpyxl.Workbook()
    for line in plan.splitlines()[:4]:
        book.active.append(line.split(","))
    book.save(folder / "plan.xlsx")


def write_hosts(folder):
    """Two readings of one host, a part of it, another of its name, one that is cut, and one that failed."""
    text = (ROOT / "tests/promises/format-1/host.txt").read_text()
    folder.mkdir()
    (folder / "now").write_text(text + text.replace("guid=0x2", "guid=0x4") + text.replace("gpu01", "gpu02")[:900])
    (folder / "before").write_text(text.replace("time=17", "time=16"))
    (folder / "part").write_text(text.replace(" known=", " ports_chosen=1 known=").replace("mlx5_1 ", "mlx5_7 ").replace("10001", "10007"))
    (folder / "stderr").write_text("pdsh@admin: gpu03: ssh exited with exit code 255\n" * 2)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    write_dumps(folder)
    write_plans(folder)
    (folder / "settings").write_text("silence link-slow leaf003\nsilence link-errors nowhere\nalias node-[1-2] node[001-002]\n"
                                     "silence * 'node[010-012],x* mlx5_0' until 2999-01-01 because a\n")
    (folder / "job.log").write_text(FAILED_JOB)
    (folder / "site.conf").write_text("plan plan.csv\nplan plan.xml\nmemory ib.snap\n")
    sysfs(folder / "sys", {"ports/1/counters/symbol_error": "65535", "device/current_link_width": "8"}, DOWN, ROCE)
    write_hosts(folder / "hosts")
    shutil.copy(ROOT / "tests/promises/format-2/site.fab", folder / "site.fab")
    return folder


@pytest.fixture(scope="module")
def state(inputs, tmp_path_factory):
    with Subnet(tmp_path_factory.mktemp("lab"), hosts=4) as subnet, Daemon(subnet, tmp_path_factory.mktemp("daemon")) as daemon:
        subnet("set", "leaf001", 1, "SymbolErrorCounter=4000")
        for words in (["verify", "node003", "--for", "1ms"], ["isolate", "node003", "--yes", "--force"]):
            fabscope("repair", *words, "--state-dir", daemon.state, env=subnet.attached, cwd=subnet.folder, status=0)
        daemon("sweep")
        (inputs / "instances").mkdir()
        (inputs / "instances/perfmgr-state.conf").write_text("state-dir = state\n")
        fabscope("snapshot", "-o", inputs / "instances/state.snap", env=subnet.attached, cwd=subnet.folder)
    (inputs / "state").symlink_to(daemon.state)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("command", COMMANDS)
def test_a_command(request, tmp_path, monkeypatch, inputs, command, mode):
    if "state" in re.split("[ /.]", command):
        request.getfixturevalue("state")
    if "instance" in command:
        monkeypatch.setenv("FABSCOPE_CONFIG_DIR", "instances")
    monkeypatch.chdir(inputs)
    output = tmp_path / "out/file"
    output.parent.mkdir()
    words = [output if word == "OUT" else word for word in command.split()]
    faults = faults_without_memory(tmp_path, *words, mode=mode, env={"FABSCOPE_SYSFS": "sys"}, output=output if output in words else None)
    if (command, mode) == ("check links.xz", "FAIL_AT") and 0 < len(faults) <= 3 and all("exit -11" in fault for fault in faults):
        pytest.xfail("libarchive 3.6 crashes when one of the three allocations that set up its xz filter fails")
    assert not faults
