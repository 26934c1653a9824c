"""Live Omni-Path beside opareport, both on the stand-in: the same output, clears and wire forms."""

import difflib
import os
import re
import shlex

import pytest

from opa_support import EXTRAS, THRESHOLDS, StandIn, needs_oracle, timeless
from support import FABSCOPE, OPAREPORT, PEERS, SANITIZED, mksnapshot, run

pytestmark = needs_oracle

FAULTS = "down,slow-width,degraded,misconfig,errors,low-quality,led,down-reason,quarantined,pg-duplicate"
BEGIN, END = "'2023-11-14 22:08:30'", "'2023-11-14 22:11:30'"
REPORTS = """comps brcomps nodes brnodes ious lids links extlinks filinks islinks extislinks slowlinks slowconfiglinks
    slowconnlinks misconfiglinks misconnlinks errors otherports all linear mcast mcgroups portusage pathusage
    treepathusage portgroups validateroutes validatevlroutes validatepgs validatemcroutes vfinfo vfmember bfrctrl
    topology dgmember quarantinednodes""".split()
CASES = [f"-o {report} {form}" for report in REPORTS for form in ("-d 3", "-x" if report != "validatepgs" else "")] + [
    f"{report} {more}" for report in ("-o cablehealth", "-o dgmember", "-o quarantinednodes", "-o dgmember -x",
                                      "-o quarantinednodes -x")
    for more in ("-N", "-P", "-F lid:5", "-F lid:1:port:0 -Q")] + [
    "-o cablehealth", "-o cablehealth -A", "-o linkinfo", "-o linkinfo -d 4 -s", "-o portusage -o lidusage",
    "-o validatecreditloops -d 0", "-o validatevlcreditloops -d 0",
    "-o verifyall -T TOPOLOGY", "-o links -T TOPOLOGY",
    "-o snapshot", "-o snapshot -s -r -V", "-o snapshot -s -r -V -m -M", "-o snapshot -s -r -V -A -M", "-o snapshot -A -m",
    "-o comps -d 9 -s -V", "-o comps -d 10 -x -s -V", "-o comps -d 9 -s -V -m -M -A", "-o comps -d 5 -P -s",
    "-o otherports -A", "-o otherports -A -d 4 -x", "-o errors -M", "-o errors -M -A", "-o errors -P", "-o errors -A",
    "-o errors -F lid:5", "-o errors -F node:leaf0000 -L", "-o links -F linkqual:5", "-o links -F ldr",
    "-o links -F ldr -m", "-o links -F route:lid:5:lid:9",
    f"-o errors -b {BEGIN}", f"-o comps -d 8 -e {END}", f"-o comps -d 8 -b {BEGIN} -e {END}",
    f"-o errors -x -b {BEGIN} -e {END}", f"-o errors -M -b {BEGIN}",
    "-o route -D lid:9", "-o route -D lid:9 -x", "-o route -S lid:7 -D node:spine00 -d 3", "-o route -D lid:9 -m",
    "-h 1", "-h 1 -p 1", "-h 0 -p 1", "-h 2", "-p 2", "-h 1 -p 2", "--timeout 5000",
]
CLEARS = ["-C", "-a", "-C -x", "-a -M", "-C -M -A", "-C -A", "-C -F lid:5", "-C -L -F lid:5 -x", "-C -F lid:1",
          "-C -L -F node:leaf0000", "-C -M -L -F nodetype:FI", "-i 1 -P", "-C -c /dev/null", "-C -o snapshot",
          "-a -o none", "-s", "-s -M"]


@pytest.fixture(scope="module")
def snapshot(tmp_path_factory):
    folder = tmp_path_factory.mktemp("opa")
    return mksnapshot(folder, "--hosts", 12, "--per-switch", 4, "--fault", FAULTS, "--topology", folder / "plan.xml")[0]


@pytest.fixture(scope="module")
def fabric(snapshot):
    with StandIn(snapshot, *EXTRAS, "--add", "noise", "--images", 10) as standin:
        yield standin


def assert_same(ours, theirs):
    ours, theirs = timeless(ours), timeless(theirs)
    if ours != theirs:
        start = max(os.path.commonprefix([ours, theirs]).count("\n") - 3, 0)
        lines = difflib.unified_diff(*(text.splitlines()[start:start + 60] for text in (theirs, ours)), "opareport", "ours")
        pytest.fail("\n".join(lines), pytrace=False)


def without_known_bugs(text):
    """opareport loses an I/O controller's RDMAReadDepth."""
    return re.sub(r"(RDMAReadDepth>|RDMA Read Depth:|Read Depth:) *\d+", r"\1", text)


def test_the_stand_in_gives_opareport_the_snapshot(snapshot):
    """Left out are the I/O unit, which these ports do not advertise, and the order of multicast groups."""
    def parts(text):
        body = re.sub(r"<Iou .*</Iou>\n", "", text.split("\n", 2)[2], flags=re.S)
        before, groups, after = re.split("</?McMembers>", body)
        return before + after, sorted(groups.splitlines())

    saved = parts(run(OPAREPORT, "-q", "-X", snapshot, "-o", "snapshot", status=0).stdout)
    with StandIn(snapshot) as fabric:
        for more in ([], ["-M"]):
            live = parts(fabric.oracle("-o", "snapshot", "-s", "-r", "-V", *more, status=0).stdout)
            assert_same(live[0], saved[0])
            assert live[1] == saved[1]


@pytest.mark.parametrize("case", CASES[::3] if SANITIZED else CASES)
def test_output(fabric, snapshot, case, tmp_path):
    arguments = shlex.split(case.replace("TOPOLOGY", str(snapshot.parent / "plan.xml")))
    ours, theirs = fabric.ours(*arguments), fabric.oracle(*arguments)
    assert_same(without_known_bugs(ours.stdout), without_known_bugs(theirs.stdout))
    assert not ours.sets
    if ours.returncode == 3:  # the port could not be opened; the drop-in keeps the original's status
        (tmp_path / "opareport").symlink_to(FABSCOPE)
        ours = fabric.run(tmp_path / "opareport", "-q", *arguments)
    assert ours.returncode == theirs.returncode, ours.stderr


@pytest.mark.parametrize("shape", ["--hosts 8 --lmc 2 --fault all", "--shape ring --hosts 8 --omit groups,cables",
                                   "--shape torus --hosts 16 --lmc 3"])
def test_other_fabrics(tmp_path, shape):
    with StandIn(mksnapshot(tmp_path, *shape.split())[0]) as fabric:
        for case in ("-o snapshot -s -r -V", "-o snapshot -s -r -V -m -M", "-o route -D lid:2 -d 3"):
            assert_same(fabric.ours(*case.split(), status=0).stdout, fabric.oracle(*case.split()).stdout)


def test_lists_that_are_empty(snapshot):
    with StandIn(snapshot) as fabric:
        for form in ([], ["-x"]):
            arguments = ["-o", "dgmember", "-o", "quarantinednodes", *form]
            assert_same(fabric.ours(*arguments, status=0).stdout, fabric.oracle(*arguments).stdout)


def test_cables_of_every_length_code(snapshot):
    """The cables of leaf0000:3 and leaf0001:4 are QSFP-DD."""
    changes = ["leaf0000:1:PortType_Int=2", "leaf0000:2:212=0", "leaf0001:1:130=0x0c00", "leaf0001:2:146=0xff00",
               "leaf0001:3:130=0x0c00", "leaf0002:1:130=0x0c00", "leaf0000:3:202=0x1923", "leaf0001:4:202=0x450c",
               "n00002 hfi1_0:1:202=0x8300", "n00007 hfi1_0:1:202=0x8323"]
    with StandIn(snapshot, *EXTRAS, *(word for change in changes for word in ("--set", change))) as fabric:
        assert_same(fabric.ours("-o", "cablehealth", status=0).stdout, fabric.oracle("-o", "cablehealth").stdout)


def test_second_sc_to_sc_table(snapshot):
    """opareport lets the second table overwrite the first. We keep both, so the first stays what it was."""
    with StandIn(snapshot, "--add", "second-sc-map") as both, StandIn(snapshot) as first_only:
        for form, second in (([], r" *SCtoSCExt:\n(?: *(?:ports|SC'?):.*\n)+"), (["-x"], r"(?s) *<SCtoSCExtMap>.*?</SCtoSCExtMap>\n")):
            arguments = ["-V", "-o", "comps", "-d", 5, *form]
            ours = both.ours(*arguments, status=0).stdout
            assert_same(re.sub(second, "", ours), first_only.oracle(*arguments).stdout)
            # Its rows are the ones that opareport shows for the odd ports.
            rows = re.search(second, ours)[0].splitlines(keepends=True)
            assert "".join(rows[1:-1]) in both.oracle(*arguments).stdout


def cleared(done):
    return sorted((query["service"], query["attribute"], query["to"], query["modifier"], query["data"])
                  for query in done.sets)


@pytest.fixture(scope="module")
def twins(snapshot):
    """Each program gets a fabric of its own, so that both see the same counters."""
    with StandIn(snapshot, "--add", "noise") as one, StandIn(snapshot, "--add", "noise") as other:
        yield one, other


@pytest.mark.parametrize("case", CLEARS)
def test_clears(twins, case):
    arguments = case.split() + ([] if "-o" in case else ["-o", "errors"])
    ours, theirs = twins[0].ours(*arguments), twins[1].oracle(*arguments)
    assert_same(ours.stdout, theirs.stdout)
    assert (ours.returncode, cleared(ours)) == (theirs.returncode, cleared(theirs))


def test_a_clear_that_is_refused(snapshot):
    with StandIn(snapshot, "--refuse", "pa:0xa4:1=0xc00") as fabric:
        ours = fabric.ours("-o", "none", "-C").stdout
        assert_same(ours, fabric.oracle("-o", "none", "-C").stdout)
        assert "Unable to clear" in ours


def wire_form(query):
    """All but what the query is about. An SMP of ours may take several blocks, and so be longer.

    A query in InfiniBand's layout is padded to InfiniBand's size.
    """
    header = bytes.fromhex(query["header"])
    length = 0 if query["service"] == "sma" else max(query["length"], 256) if header[0] == 1 else query["length"]
    return (query["service"], query["attribute"], query["method"], tuple(query["agent"]), query["queue"], query["sl"],
            query["p_key"], header[:12].hex(), header[16:40].hex(), length,
            query["retries"] if query["service"] in ("sa", "pa") else 0,
            query["mask"] & ~1, query["to"] if query["service"] in ("sa", "pa") else 0)


@pytest.mark.parametrize("case", ["-o snapshot -s -r -V", "-o snapshot -s -r -V -m -M", "-o cablehealth",
                                  f"-o errors -o dgmember -o quarantinednodes -b {BEGIN}", "-o route -D lid:9",
                                  "-o none -C", "-o none -C -M"])
def test_queries_have_the_form_of_opareports(snapshot, case):
    with StandIn(snapshot, *EXTRAS, "--images", 10, "--local", "n00002 hfi1_0:1", "--set",
                 "n00002 hfi1_0:1:SMSL=2") as fabric:
        ours, theirs = fabric.ours(*shlex.split(case), status=0), fabric.oracle(*shlex.split(case), status=0)
        # We take cables from the SA and routes from its tables, where opareport asks otherwise.
        also = fabric.oracle("-o", "snapshot", "-r", "-s", status=0)
    assert not set(map(wire_form, ours.queries)) - set(map(wire_form, theirs.queries + also.queries))
    assert ours.agents <= theirs.agents
    asked = {(query["service"], query["attribute"], query["to"], query["modifier"], query["data"])
             for query in theirs.queries + also.queries}
    for query in ours.queries:
        whole_table = query["service"] == "sa" and not query["mask"] & 1 and query["attribute"] != 0x35
        # We ask for runs of blocks where opareport asks for one, and for one port's buffers where it asks for many.
        batched = query["service"] == "sma" and query["attribute"] in (0x19, 0x1b, 0x81, 0x88, 0x89, 0x8a)
        if not whole_table and not batched:
            data = query["data"]
            if query["attribute"] == 0xa3 and "-b" in case:
                data = data[:55] + "1" + data[56:]  # opareport freezes the image, which renumbers it
            assert (query["service"], query["attribute"], query["to"], query["modifier"], data) in asked


def test_opafabricanalysis_finds_a_pulled_cable(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/opareport").symlink_to(FABSCOPE)
    # The vendor's scripts name their own folders in full, and are unpacked elsewhere here.
    for source, name in (("usr/sbin/opafabricanalysis", "bin/analysis"), ("usr/lib/opa/tools/ff_funcs", "ff_funcs"),
                         ("usr/lib/opa/tools/opafastfabric.conf.def", "opafastfabric.conf.def")):
        text = (PEERS / source).read_text().replace("/usr/lib/opa/tools", str(tmp_path))
        (tmp_path / name).write_text(text.replace("/usr/sbin/", f"{tmp_path}/bin/").replace("/etc/opa", f"{PEERS}/etc/opa"))
    (tmp_path / "bin/oparesolvehfiport").symlink_to(PEERS / "usr/sbin/oparesolvehfiport")
    analysis = ["bash", tmp_path / "bin/analysis", "-d", tmp_path / "results", "-p", "1:1", "-c", THRESHOLDS]
    env = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    with StandIn(mksnapshot(tmp_path, "--hosts", 8)[0]) as fabric:
        fabric.run(*analysis, "-b", env=env, status=0)
        assert "Fabric(s) OK" in fabric.run(*analysis, env=env, status=0).stdout
    snapshot, truth = mksnapshot(tmp_path, "--hosts", 8, "--fault", "down")
    with StandIn(snapshot) as fabric:
        assert "Possible fabric errors or changes found" in fabric.run(*analysis, env=env, status=1).stderr
    changes = next((tmp_path / "results/latest").glob("*.links.diff")).read_text()
    assert all(guid in changes for guid in re.findall(r"0x[0-9a-f]{16}", str(truth["faults"])))
