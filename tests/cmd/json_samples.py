"""Runs that show as many JSON fields as they can. Each function yields (schema name, document)."""

import json
import re
import os

from cabling import miswired_cluster
from job_logs import FAILED_JOB
from mlxlink_outputs import NOISY, REASONS, SOUND, as_text, sections
from monitor import Daemon, Subnet, until
from opa_support import EXTRAS, StandIn
from packets import CAPTURES
from site_files import write_infiniband, write_roce
from sites import compute, storage, twin, write
from support import BUILD, ROOT, fabscope, mksnapshot, run
from test_check_host import DOWN, sysfs

EXAMPLE = ROOT / "examples/faulty-fabric"
REPORTS = """comps brcomps nodes brnodes ious lids otherports quarantinednodes links extlinks filinks islinks extislinks linkinfo
    errors slowlinks slowconfiglinks slowconnlinks misconfiglinks misconnlinks linear mcast mcgroups portgroups bfrctrl
    vfinfo vfmember portusage pathusage treepathusage lidusage validateroutes validatevlroutes validatepgs validatecreditloops
    validatevlcreditloops validatemcroutes verifyall""".split()

ATTRIBUTES = """-x -D -E -T -X -S -c --oprcvcounters --flowctlcounters --vloppackets --vlopdata --vlxmitflowctlerrors
    --vlxmitcounters --swportvlcong --rcvcc --slrcvfecn --slrcvbecn --xmitcc --vlxmittimecc""".split()


def output(*words, **options):
    done = fabscope(words[0], "--json", *words[1:], **options)
    assert done.returncode < 3 and done.stdout, (words, done.stderr)
    return done.stdout


def one(*words, **options):
    return json.loads(output(*words, **options))


def of_infiniband_files(folder):
    plan, changed, silence = folder / "plan.csv", folder / "changed.txt", folder / "silence.conf"
    fabscope("export", "plan", EXAMPLE, "-o", plan, status=0)
    silence.write_text("silence link-slow\n")
    topology = (EXAMPLE / "ibnetdiscover.txt").read_text()
    changed.write_text(topology.replace("2xHDR", "4xHDR").replace("node003", "node103").replace("lid 20 ", "lid 99 "))
    yield "check", one("check", EXAMPLE, "--plan", plan, "-c", silence)  # the plan allows the slow link, so the silence is unused
    yield "check", one("check", EXAMPLE, "-c", silence)
    yield "check", one("check", changed)
    yield "check", one("check", changed, "--since", EXAMPLE, "--memory", EXAMPLE, "--kind", "link-*,route-*")
    (folder / "node013_mlx5_0.txt").write_text(as_text(sections(NOISY, {**SOUND, **REASONS})))
    for port in ("node013", "leaf002:7", "spine002:6"):
        yield "link", one("link", port, EXAMPLE, folder / "node013_mlx5_0.txt", "-c", silence)
    yield "diff", one("diff", EXAMPLE, changed)
    for hosts in ("node001,node009", "node005,node003", "node[001-017]"):
        yield "paths", one("paths", hosts, EXAMPLE)
    yield "paths", one("paths", "node[001,005,002,006,003,007,004,008]", EXAMPLE / "ibnetdiscover.txt")
    (folder / "job.log").write_text(FAILED_JOB)
    yield "explain", one("explain", folder / "job.log", "--fabric", EXAMPLE, "-b", "2026-07-04 02:00", "-e", "2026-07-04 02:15")
    yield "explain", one("explain", folder / "job.log", "--fabric", EXAMPLE / "ibnetdiscover.txt")
    (folder / "sacct").write_text(f"JobID|State|Start|End|NodeList\n7|COMPLETED|{'2026-07-04T02:00:00|' * 2}node[001,005,002,006]\n")
    (folder / "quiet.log").write_text("done\n")
    yield "explain", one("explain", folder / "sacct", folder / "quiet.log", "--fabric", EXAMPLE)
    for removed in ([], ["--switch", "leaf001"], ["--cable", "leaf004:5"]):
        yield "whatif", one("whatif", *removed, EXAMPLE)
    yield "whatif", one("whatif", "--switch", "spine001", changed)
    yield "report", one("report", EXAMPLE, "-d", 9, "-o", "comps", "-o", "links", "-o", "errors")
    yield "check-host", one("check", "--host", env=sysfs(folder / "sys", {}, DOWN))


def set_otherwise(xml):
    """With another priority of the manager, other widths enabled, and another MTU on VL 1."""
    return re.sub(r"<(Priority|LinkWidthEnabled_Int)>\w+<", r"<\1>12<", xml).replace('<MTUActive VL="1">8192', '<MTUActive VL="1">4096')


def of_omni_path_files(folder):
    (folder / "sound").mkdir()
    expected = folder / "expected.xml"
    sound, _ = mksnapshot(folder / "sound", "--down-ports")
    faulty, _ = mksnapshot(folder, "--down-ports", "--fault", "all", "--topology", expected)
    yield "check", one("check", faulty)
    yield "diff", one("diff", "--traffic", sound, faulty)
    (folder / "set.xml").write_text(set_otherwise(sound.read_text()))
    yield "diff", one("diff", sound, folder / "set.xml")
    yield "export-drain", one("export", "drain", faulty)
    yield "export-resume", one("export", "resume", "--drained", "n[00002-00009],gone", sound)
    sheet, cluster = miswired_cluster(folder, seed=1, count=12)
    yield "export-repairs", one("export", "repairs", "--plan", sheet, cluster.topology())
    (folder / "ends.conf").write_text("silence link-* until 2999-01-01 because a\nsilence route-* until 2001-01-01 because b\n")
    yield "check", one("check", "-c", folder / "ends.conf", EXAMPLE)
    yield "report", one("report", "-X", faulty, "-T", expected, "-d", 9, *(f"-o{name}" for name in REPORTS))
    yield "report", one("report", "-X", sound, "-o", "route", "-S", "lid:1", "-D", "lid:9", "-F", "lid:1")
    with StandIn(sound, *EXTRAS) as live:
        for reports in (["-ocablehealth"], ["-odgmember", "-oquarantinednodes", "-oious"]):
            yield "report", one("report", "-d", 9, *reports, env=live.env)
        yield "counters", one("counters", 1, env=live.env)


def of_captures():
    for name in ("nfs3-roce-loss", "nfs3-roce-long-call", "nfs41-iwarp", "cm-reject", "rc-errors", "rc-opcodes", "ud"):
        capture = CAPTURES / f"{name}.pcap.xz"
        yield "decode-summary", one("decode", "--summary", "--icrc", capture)
        for schema, options in (("decode-packet", []), ("decode-rpc", ["--rpc"])):
            for line in fabscope("decode", "--json", "-x", *options, capture).stdout.splitlines():
                yield schema, json.loads(line)
    read_chunk = "00000001 0000006c 000009de 00007533 3a2068f2 06d33000"
    yield "decode-hex", one("decode", "--hex", input=f"68f29414 00000001 00000080 00000000 {read_chunk} 00000000 00000000 00000000")


def of_traced_programs():
    settings = {**os.environ, "FABSCOPE_TRACE_MASK": "all", "FABSCOPE_TRACE_JSON": "1"}
    for line in run(BUILD / "debug_macros", env=settings, status=0).stderr.splitlines():
        note = json.loads(line)
        yield "trace", {key: note[key] for key in ("schema", "event", "time_us", "host", "pid", "tid")}
    yield "conns", json.loads(fabscope("conns", "--json", os.getpid()).stdout)


def of_a_hook(subnet, folder):
    folder.mkdir()
    (folder / "hook").write_text("#!/bin/sh\ncat >part && mv part event\n")
    (folder / "hook").chmod(0o755)
    with Daemon(subnet, folder, "--name", "compute", "--hook", folder / "hook"):
        until((folder / "event").exists)
    return json.loads((folder / "event").read_text())


def of_the_physical_layer(folder, metrics):
    """Adds to the page in `metrics`."""
    folder.mkdir()
    with Subnet(folder) as subnet:
        subnet("phy", "init")
        subnet("phy", "set", "leaf001", 1, "raw=1e-4", "retry=0.01")
        with Daemon(subnet, folder / "daemon", "--phy-interval", 0.1, "--module-interval", 0.1, interval="50ms",
                    env={"HARDWARE": "freeze instant registers"}) as daemon:
            until(lambda: "fabscope_port_resent_ratio{" in daemon.page())
            metrics[0] += daemon.page()
            yield "history-phy", one("history", "--phy", "--state-dir", daemon.state)


def of_a_subnet(folder, metrics):
    """Appends the daemon's page to `metrics`."""
    with Subnet(folder) as subnet, Daemon(subnet, folder / "daemon") as daemon:
        modern = {**subnet.attached, "HARDWARE": "freeze instant fec=2 all-attributes"}
        subnet("set", "leaf001", 1, "SymbolErrorCounter=65535")
        subnet("set", "leaf001", 2, "PortRcvErrors=500")
        daemon.settle()
        metrics.append(daemon.page())
        yield from (("alarm", alarm) for alarm in daemon.alarms())
        yield "alarm", of_a_hook(subnet, folder / "named")
        yield "history", one("history", "--state-dir", daemon.state)
        yield "link", one("link", "leaf001:1", "--state-dir", daemon.state)
        yield "events", one("history", "--events", "--state-dir", daemon.state)
        yield "check", one("check", "--state-dir", daemon.state)
        for option in ["-L", "-a", *ATTRIBUTES]:
            yield "counters", one("counters", option, subnet("lid", "leaf001").strip(), "1,2", env=modern, cwd=folder)
        yield "check", one("check", env=modern, cwd=folder)
        fabscope("snapshot", "--sl-maps", "--cables", "-o", "live.fab", env=modern, cwd=folder, status=0)
        for name in fabscope("report", "--list-words").stdout.split():
            done = fabscope("report", "--json", "-d", 9, "-X", folder / "live.fab", "-o", name)
            yield from [("report", json.loads(done.stdout))] if done.returncode == 0 else []
        record = ["--state-dir", daemon.state, "-m", "ticket"]
        for words in (["verify", "node004", "--for", "10ms"], ["isolate", "node004", "--yes", "--force"]):
            yield "repair", one("repair", *words, *record, env={**modern, "HARDWARE": "instant cables"}, cwd=folder)
        yield "repair-list", one("repair", "list", "--state-dir", daemon.state)


def of_a_site(folder):
    example = {f"example/{path.name}": twin(path.read_text()) for path in EXAMPLE.iterdir()}
    before = write(folder / "before", {"compute.topo": compute(), "storage.topo": storage(), **example})
    now = write(folder / "now", {"compute.topo": compute(without=["gpu10"]),
                                 "storage.topo": storage(without=["gpu10", "gpu24"]), **example})
    fabscope("snapshot", "--host", "-o", now / "host.txt", env=sysfs(folder / "sys", {}), status=0)
    yield "check", one("check", now, "--since", before)
    yield "check", one("check", before, "--since", now, "--plan", before)


def of_the_exports_of_a_site(folder):
    old, new = (write_infiniband(write_roce(folder / name, "--hosts", 4, "--down", 2, "--fault", "crc")) for name in ("old", "new"))
    host = new / "hosts/gpu0001.txt"
    host.write_text(host.read_text().replace(" width=16", " width=8").replace("pfc=0x8", "pfc=0x0"))
    yield "diff", one("diff", old, new)
    yield "export-drain", one("export", "drain", new)
    yield "export-repairs", one("export", "repairs", new)


def every_sample(folder, metrics):
    yield from of_the_exports_of_a_site(folder / "exports")
    yield from of_infiniband_files(folder)
    yield from of_a_site(folder / "site")
    yield from of_omni_path_files(folder)
    yield from of_captures()
    yield from of_traced_programs()
    yield from of_a_subnet(folder, metrics)
    yield from of_the_physical_layer(folder / "phy", metrics)
