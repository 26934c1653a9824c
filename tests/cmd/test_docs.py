"""The manuals are complete, and the commands that they show work."""

import csv
import lzma
import os
import re
import shutil
import sqlite3
import time
from contextlib import closing

import mlxlink_outputs
import sites
import pytest
from job_logs import FAILED_JOB
from monitor import Daemon, Subnet, redate
from packets import CAPTURES
from support import BUILD, FABSCOPE, LAB, ROOT, fabscope, mksnapshot, run
from test_check_host import sysfs
from test_limits_trace import done as end_of_list
from test_promises import commands, flags_of
from test_roce_host_files import ethtool, lldpctl, prefixed

pytestmark = pytest.mark.plain_build
PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("man/*.scd"))]


def test_every_kind_of_finding_has_an_entry():
    kinds = set(re.findall(r'\.name = "(.*?)"', (ROOT / "src/finding/kinds.h").read_text()))
    assert {"link-errors", "pcie", "rnr-stall", "input-conflict", "temperature"} <= kinds
    tables = (ROOT / "docs/findings.md").read_text().partition("## Links")[2].partition("## Default limits")[0]
    first_cells = re.findall(r"^\| (`[^|]*)\|", tables, re.MULTILINE)
    documented = set(re.findall("`(.*?)`", "".join(first_cells)))
    assert kinds == documented


def test_every_command_has_a_short_help_and_a_page_with_its_options():
    live = (ROOT / "man/fabscope-live.7.scd").read_text()
    lacking = []
    for command in commands():
        lines = fabscope(command, "--help", status=0).stdout.splitlines()
        assert len(lines) <= 24 and max(map(len, lines)) <= 80, command
        page = (ROOT / f"man/fabscope-{command}.1.scd").read_text()
        assert f"*fabscope-{command}*(1)" in (ROOT / "man/fabscope.1.scd").read_text()
        text = (page + live * ("fabscope-live" in page)).replace("\\_", "_")
        names = {flag.split()[0] for flag in flags_of(command) if flag.startswith("--")} - {"--help", "--anonymise"}
        lacking += [f"{command} {name}" for name in sorted(names) if not re.search(rf"{name}\b|\*{name[2:]}\*", text)]
        lacking += [f"{command} EXAMPLES"] * ("# EXAMPLE" not in page)
    assert not lacking, ", ".join(lacking)


def test_the_readme_shows_what_check_prints():
    shown = re.search(r"\$ fabscope check examples/faulty-fabric\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    assert fabscope("check", "examples/faulty-fabric", cwd=ROOT, status=2).stdout == shown


def test_links_lead_to_files():
    """Also in the installed copy, which has only docs/."""
    for page in PAGES:
        for target in re.findall(r"\]\((?!\w+:)([^)#]+)", page.read_text()) if page.suffix == ".md" else []:
            assert (page.parent / target).exists() and not target.startswith(".."), f"{page.name}: {target}"


def shown_commands():
    """Each call of fabscope in a code block or a table's cell, without the rest of its pipeline."""
    call = re.compile(rf"(?:^(?:\$ |sudo |srun )?(?:build/)?|\| |\$\()(fabscope (?:{'|'.join(commands())}|--version)\b"
                      r"""(?:'[^']*'|"[^"]*"|[^|#>&)'"\n])*)""", re.MULTILINE)
    for page in PAGES:
        text = re.sub(r"\\+\n\s*", "", page.read_text())
        code = re.findall(r"^```\w*\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
        code += re.findall(r"^(?:\t| {4})((?:srun )?fabscope .*)", text, re.MULTILINE)
        code += re.findall(r"\| `(fabscope [^`]*)` \|$", text, re.MULTILINE) if page.name == "guide.md" else []
        yield from ((page.name, found.strip()) for found in call.findall("\n".join(code)))


def site_net():
    """A fabric with the nodes that the docs name."""
    net = run(LAB / "mknet", "fattree", "--hosts", 216, "--radix", 40, status=0).stdout
    net = re.sub(r'"(leaf|spine)0(\d\d)"', r'"\1\2"', net).replace('"node216 mlx5_0', '"gpu12 mlx5_3')
    return re.sub(r'"node(\d+ )', r'"gpu\1', net)


def write_named_files(folder, subnet):
    """The files that the docs name."""
    def save(*words):
        fabscope(*words, env=subnet.attached, cwd=folder, status=0)

    (folder / "opa").mkdir()
    snapshot, _ = mksnapshot(folder / "opa", "--hosts", 48, "--topology", folder / "plan.xml")
    (folder / "saved.xml").write_text(re.sub(r"<NodeDesc>[^<]*<", "<NodeDesc>leaf01<", snapshot.read_text(), count=1))
    (folder / "fabric.xml.xz").write_bytes(lzma.compress(snapshot.read_bytes(), preset=0))
    shutil.copy(snapshot, folder / "f.xml")
    save("snapshot", "-o", "fabric.fab")
    save("export", "plan", "fabric.fab", "-o", "cabling.csv")
    save("export", "ibnetdiscover", "fabric.fab", "-o", "ibnetdiscover.txt")
    for name in ("monday.fab", "tuesday.fab"):
        shutil.copy(folder / "fabric.fab", folder / name)
    shutil.copy(folder / "cabling.csv", folder / "plan.csv")
    rows = list(csv.DictReader((folder / "plan.csv").read_text().splitlines()))
    ends = [[row[column] for column in ("a_name", "a_port", "b_name", "b_port")] for row in rows]
    (folder / "liste.csv").write_text("Von;Buchse;Nach;Buchse\n" + "".join(";".join(row) + "\n" for row in ends))
    (folder / "no-headings.csv").write_text("".join(f"{a},,,{b},{port}\n" for a, _, b, port in ends if a.startswith("gpu")))
    for name in ("hosts.ndt", "trunks.xlsx"):  # files are told by their content
        shutil.copy(folder / "plan.csv", folder / name)
    for name in ("dump_fts.txt", "opensm-lfts.dump"):
        shutil.copy(ROOT / "examples/faulty-fabric/dump_fts.txt", folder / name)
    for name in ("slurm-4711.out", "opensm.log"):
        (folder / name).write_text(FAILED_JOB.replace("node0", "gpu0"))
    (folder / "job.txt").write_text("JobID|State|Start|End|NodeList\n4711|FAILED|2026-07-04T02:00:00|2026-07-04T02:15:00|gpu[001-008]\n")
    run(LAB / "mkroce", folder / "roce", "--hosts", 8, "--down", 4, "--system", "cumulus", status=0)
    (folder / "switches").symlink_to("roce/switches")
    sites.write(folder, {"compute.topo": sites.compute(), "storage.topo": sites.storage(without=["gpu24"])})
    (folder / "lldp.txt").write_text(prefixed(gpu001=lldpctl(("eth0", "leaf1", "swp1"))))
    (folder / "ethtool.txt").write_text(prefixed(gpu001=f"eth0\n{ethtool()}"))
    (folder / "kernel").mkdir()
    for request in range(100):
        (folder / f"kernel/{request}").write_bytes(end_of_list())
    (folder / "ibdiagnet2").mkdir()
    shutil.copy(folder / "ibnetdiscover.txt", folder / "ibdiagnet2")
    (folder / "gpu12_mlx5_3.txt").write_text(mlxlink_outputs.text())
    (folder / "names.map").write_text('0x02005a0000000010 "leaf01"\n')
    (folder / "examples").symlink_to(ROOT / "examples")
    (folder / "solver").symlink_to("/bin/true")
    for name in ("hang.pcap", "slow.pcap.zst"):
        shutil.copy(CAPTURES / "nfs3-roce.pcap.xz", folder / name)


def copy_as_last_hour(daemon, folder):
    """The daemon's sweeps, spread over the last hour. Gives the time zone in which that began at 02:00."""
    now = int(time.time())
    folder.mkdir()
    with closing(sqlite3.connect(daemon.state / "history.db")) as live, closing(sqlite3.connect(folder / "history.db")) as db, db:
        live.backup(db)
        redate(db, f"clock_ms = id * 600000, time_ms = {(now - 3600) * 1000} + (id - 1) * 600000")
    return time.strftime("SITE+%H:%M:%S", time.gmtime(now - 3 * 3600))


def made_runnable(command, daemon):
    """Moves system paths into the test's folder, and shortens waits. What would not end is stopped."""
    name = command.split()[1]
    command = re.sub(r"/var/tmp/|/scratch/|/etc/slurm/|/usr/share/fabscope/", "", command).replace("/var/lib/fabscope", "hour")
    command = re.sub(r"--interval \d+", "--interval 0.05", command).replace("$(squeue -h -j 4711 -o %N)", "gpu[001-008]")
    command = command.replace("0x0002c90300a1b2c3", "0x02005a0000000010").replace("0x54d5db03", "0x5bf29414")
    if name in ("console", "history") and "--state-dir" not in command:
        command = command.replace(name, f"{name} --state-dir {daemon.state if name == 'console' else 'hour'}", 1)
    if name == "export":
        command = command.replace("--state-dir hour", f"--state-dir {daemon.state}")
    command = command.replace("--job 4711", "job.txt slurm-4711.out")
    if name == "repair":
        command = re.sub(r"--for \S+", "--for 10ms", command).replace("repair", "repair --state-dir repairs", 1)
    if name == "trace":
        command = re.sub(" -- .*", " -- ./solver", command)
    if name == "perfmgr":
        command = re.sub(r" --(state-dir|listen) \S+", "", command) + " --state-dir $state --listen 127.0.0.1:0"
        command = (f"state=$(mktemp -d -p .); {command} 2>$state.log & "
                   "until grep -qs serving $state.log || ! kill -0 $!; do sleep 0.05; done; kill $!; wait $!")
    if name == "top":
        command = f"(sleep 1; echo q) | TERM=xterm script -qec '{command}' /dev/null"
    if name == "conns":
        command = (f"set -o pipefail; coproc fabscope trace {BUILD}/fake_job 1 3 1; job=$COPROC_PID; read -u $COPROC; "
                   f"LD_PRELOAD={BUILD}/libfake_netlink.so FAKE_NETLINK=kernel {command.replace('4711', '$job')} | "
                   "(read; kill $job; cat)")
    if name == "decode":
        command += " <<<'00000001 00000001 00000020" + " 00000000" * 4 + "'" if "--hex" in command else " <hang.pcap"
    return command


def test_the_commands_that_the_docs_show_work(tmp_path):
    shown = list(shown_commands())
    assert len(shown) > 50
    failures = []
    with Subnet(tmp_path, net=site_net()) as subnet, Daemon(subnet, tmp_path / "daemon") as daemon:
        for _ in range(6):
            daemon("sweep")
        write_named_files(tmp_path, subnet)
        host = sysfs(tmp_path / "sysfs", {})
        for output in "hosts.txt", "hosts/":
            fabscope("snapshot", "--host", "-o", output, env=host, cwd=tmp_path, status=0)
        zone = copy_as_last_hour(daemon, tmp_path / "hour")
        settings = {**subnet.attached, "PATH": f"{FABSCOPE.parent}:{os.environ['PATH']}", "TZ": zone}
        for command, page in {command: page for page, command in shown}.items():
            environment = {**settings, "FABSCOPE_SYSFS": host["FABSCOPE_SYSFS"]} if "--host" in command else settings
            done = run("bash", "-c", made_runnable(command, daemon), env=environment, cwd=tmp_path)
            judges = command.split()[1] in ("check", "link", "diff", "explain", "paths", "whatif", "decode", "repair")
            if done.returncode not in ((0, 1, 2) if judges else (0,)):
                failures.append(f"{page}: {command}: {done.returncode} {done.stderr[-300:]}")
    assert not failures, "\n".join(failures)
