"""`fabscope report` beside opareport, on snapshots and topologies that are edited at random.

The generator makes fabrics as they should be. These reach the rest: rare values, missing parts, and
topology entries that give only some fields or contradict each other. REPORT_SEEDS=N runs more of them.
"""

import difflib
import os
import random
import xml.etree.ElementTree as ET
from types import SimpleNamespace

import oracle_exceptions
import pytest
from support import FABSCOPE, OPAREPORT, SANITIZED, mksnapshot, run

SEEDS = range(int(os.environ.get("REPORT_SEEDS", 3 if SANITIZED else 12)))
PORT_FIELDS = {
    "PortType_Int": 3, "Protect_Int": 2, "RespTimeout_Int": 5, "SubnetTimeout_Int": 5, "PortLinkMode_Int": 15,
    "PortLTPCRCMode_Int": 12, "CapabilityMask": 32, "CapabilityMask3": 16, "PortNeighborMode": 4, "PortMode": 8,
    "BufferUnits": 23, "InitReason_Int": 4, "PortErrorAction": 32, "VLsActive_Int": 5, "SMSL": 5, "Lease": 16,
    "VLPreemptingLimit": 8, "BundleNextPort": 8, "ViolationsP_Key": 16, "DiagCode": 16, "LinkDownReason_Int": 6,
    "LocalPortNum": 5,
    "P_KeyEnforcementInbound_Int": 1, "LinkSpeedActive_Int": 2, "LinkSpeedEnabled_Int": 2, "LinkSpeedSupported_Int": 2,
    **{f"LinkWidth{kind}_Int": 4 for kind in ("Active", "Enabled", "Supported", "DowngradeEnabled",
                                              "DowngradeSupported", "DowngradeTxActive", "DowngradeRxActive")},
}
PORT_PARTS = ["CableInfo", "PortStatus", "PKeyTable", "VLArbitrationLow", "VLArbitrationPreemptMatrix"]
LIMITS = "LinkQualityIndicator 4\nNumLanesDown 1\nLinkDowned 1\nXmitWait 50000\nThreshold Equal\n"


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return mksnapshot(tmp_path_factory.mktemp("edited"), "--hosts", 6, "--qsfp-dd", "--omit", "routes,groups")[0]


def compare(folder, reports, *words):
    words = ["-q", "-X", "fabric.xml", *(word for name in reports for word in ("-o", name)), *map(str, words)]
    ours, theirs = (run(*program, *words, cwd=folder) for program in ([FABSCOPE, "report"], [OPAREPORT]))
    assert "Parse error" not in theirs.stderr, theirs.stderr
    if oracle_exceptions.not_comparable(None, words, theirs.returncode):
        return
    a, b = oracle_exceptions.reconcile(SimpleNamespace(report="+".join(reports)), words, ours.stdout, theirs.stdout)
    if (a, ours.returncode) != (b, theirs.returncode):
        a, b = a.splitlines(), b.splitlines()
        first = max(0, next((i for i, pair in enumerate(zip(a, b)) if pair[0] != pair[1]), 0) - 6)
        diff = list(difflib.unified_diff(b[first:first + 14], a[first:first + 14], n=6, lineterm=""))
        pytest.fail("\n".join([f"cd {folder}; {words}: {ours.returncode}, {theirs.returncode}", *diff[3:24]]), False)


def put(parent, name, value, **attributes):
    child = None if attributes else parent.find(name)
    child = ET.SubElement(parent, name, attributes) if child is None else child
    child.text = str(value)
    return child


def edit_tables(port, rng):
    for name in ("PKeyTable", "VLArbitrationHigh"):
        if (table := port.find(name)) is not None and rng.random() < 0.3:
            table.clear()
            for _ in range(rng.choice([0, 1, 5, 9, 10, 16])):
                if name == "PKeyTable":
                    ET.SubElement(table, "PKey").text = hex(rng.choice([0, 0x8000, 0xffff, rng.getrandbits(16)]))
                else:
                    put(table, "Weight", rng.choice([0, 3, 255]), VL=str(rng.randrange(8)))
    for index in range(rng.choice([0, 0, 2, 8])):
        entry = put(port, "LinkDownReasonLog", "", idx=str(index))
        for name, limit in ("NeighborLinkDownReason_Int", 3), ("LinkDownReason_Int", 65), ("Timestamp", 9):
            put(entry, name, rng.randrange(limit))


def edit_cable(port, rng):
    if (cable := port.find("CableInfo")) is None:
        return
    page = bytearray(b"".join(int(word.text, 16).to_bytes(8, "big") for word in cable))
    for offset in (73, 74, 75, 84) if page[0] == 0x18 else (1, 2, 18, 19):
        if rng.random() < 0.3:
            page[offset] = rng.choice([rng.randrange(16), rng.randrange(256)])
    for word, start in zip(cable, range(0, 128, 8)):
        word.text = "0x" + page[start:start + 8].hex()


def edit_snapshot(root, rng):
    for node in root.find("Nodes"):
        if rng.random() < 0.15:
            put(node, "SystemImageGUID", rng.choice([0, 7]))
        if rng.random() < 0.15:
            put(node, "NodeDesc", rng.choice(["twin", "a <b> & 'c'", "x" * 63]))
        for port in node.findall("PortInfo"):
            for name, bits in PORT_FIELDS.items():
                if rng.random() < 0.08:
                    value = rng.getrandbits(bits)
                    # From several bits in these, opareport works out a senseless NumLanesDown.
                    put(port, name, value & -value if name.endswith(("WidthActive_Int", "RxActive_Int")) else value)
            if port.find("PortNum").text != "0" and node.find("NodeType_Int").text == "2" and rng.random() < 0.2:
                put(port, rng.choice(["LinkDownReason_Int", "NeighborLinkDownReason_Int"]), rng.randrange(65))
                put(port, "PortStates", rng.getrandbits(7) << 16 | rng.choice([2, 3, 5, 9]) << 4 | rng.randrange(1, 5))
            edit_tables(port, rng)
            edit_cable(port, rng)
            for name in PORT_PARTS:
                if (part := port.find(name)) is not None and rng.random() < 0.1:
                    port.remove(part)
    root.find("SMs")[:] = rng.sample(list(root.find("SMs")), rng.choice([1, 2, 2]))


@pytest.mark.parametrize("seed", SEEDS)
def test_rare_values_and_missing_parts(sound, tmp_path, seed):
    rng, tree = random.Random(seed), ET.parse(sound)
    edit_snapshot(tree.getroot(), rng)
    tree.write(tmp_path / "fabric.xml", xml_declaration=True)
    (tmp_path / "limits").write_text(LIMITS)
    points = ["ldr", "ldr:2", "led:on", "linkcrcNE:14b", "linkcrc:48b", "rate:25g", "portstate:init", "node:twin",
              "portphysstate:offline", "systemguid:7", "cabinftype:unknown", "cabinftype:active_copper",
              "cabinflenpat:?", "cabinflenpat:*0m", "cabinfvendrevpat:*", "linkqualLE:5", "ioctype:SRP:port:1"]
    for reports in ["comps", "brcomps"], ["links", "slowconnlinks", "misconnlinks", "errors", "lids", "otherports"]:
        for form in [], ["-x"]:
            hide = rng.choice([[], [], ["-P"], ["-H"], ["-N"]])
            compare(tmp_path, reports, "-c", "limits", "-d", rng.choice([2, 3, 4, 5, 6, 7, 10]), *form, *hide)
    for point in rng.sample(points, 4):
        compare(tmp_path, ["brnodes", "ious", "linkinfo", "otherports"], "-F", point)


def entry_of(port, rng, fields):
    """Some of what the snapshot says of a port, now and then wrong."""
    wrong = {"NodeGUID": "0x5", "PortGUID": "0x6", "PortNum": "40", "NodeDesc": "other", "NodeType": "SW"}
    return {name: wrong[name] if rng.random() < 0.08 else port[name]
            for name in fields if rng.random() < 0.6 and port[name] and int(port["PortGUID"], 16) + (name != "PortGUID")}


def add_entry(parent, tag, fields, details, rng):
    if not fields.keys() & {"NodeGUID", "PortGUID", "NodeDesc"}:
        return False
    entry = ET.SubElement(parent, tag)
    for name, value in {**fields, **({details: f"text {rng.randrange(4)}"} if rng.random() < 0.5 else {})}.items():
        put(entry, name, value)
    return True


def random_topology(root, rng):
    ports = {(node.findtext("NodeGUID"), port.findtext("PortNum")): {
        "NodeGUID": node.findtext("NodeGUID"), "NodeDesc": node.findtext("NodeDesc"), "PortGUID": port.findtext("GUID"),
        "PortNum": port.findtext("PortNum"), "NodeType": ["FI", "SW"][int(node.findtext("NodeType_Int")) - 1],
    } for node in root.find("Nodes") for port in node.findall("PortInfo")}
    everything = ["NodeGUID", "PortGUID", "PortNum", "NodeType", "NodeDesc"]
    ends = [port for port in ports.values() if int(port["PortGUID"], 16)]
    top = ET.Element("Topology")
    nodes = ET.SubElement(top, "Nodes")
    lists = {kind: ET.SubElement(nodes, tag) for kind, tag in (("FI", "FIs"), ("SW", "Switches"), ("SM", "SMs"))}
    for port in rng.choices(ends, k=10):
        add_entry(lists[port["NodeType"]], "Node", entry_of(port, rng, ["NodeGUID", "NodeDesc"]), "NodeDetails", rng)
    managers = [port for port in ends if port["PortGUID"] in [sm.findtext("PortGUID") for sm in root.find("SMs")]]
    for port in rng.choices(managers * 5 + ends, k=3):
        add_entry(lists["SM"], "SM", entry_of(port, rng, everything), "SMDetails", rng)
    summary = ET.SubElement(top, rng.choice(["LinkSummary", "ExternalLinkSummary"]))
    for real in rng.choices(list(root.find("Links")), k=14):
        pair = [ports[end.findtext("NodeGUID"), end.findtext("PortNum")] for end in rng.sample(list(real), 2)]
        pair[1] = rng.choice(list(ports.values())) if rng.random() < 0.15 else pair[1]
        link = ET.Element("Link")
        for name, values in ("Rate", ["100g", "50g"]), ("MTU", [10240, 2048]), ("Internal", [0, 1]), ("LinkDetails", "ab"):
            if rng.random() < 0.25:
                put(link, name, rng.choice(values))
        if rng.random() < 0.3:
            put(ET.SubElement(link, "Cable"), rng.choice(["CableLabel", "CableLength", "CableDetails"]), "a")
        if sum(add_entry(link, "Port", entry_of(port, rng, everything), "PortDetails", rng) for port in pair):
            summary.append(link)
    return ET.ElementTree(top), rng.choice(ends)


@pytest.mark.parametrize("seed", SEEDS)
def test_partial_and_contradictory_topologies(sound, tmp_path, seed):
    rng = random.Random(seed)
    topology, port = random_topology(ET.parse(sound).getroot(), rng)
    ET.indent(topology)
    topology.write(tmp_path / "plan.xml")
    (tmp_path / "fabric.xml").symlink_to(sound)
    reports = ["verifyall", "verifyextlinks", "verifyfilinks", "verifyislinks", "verifyextislinks", "links", "lids"]
    for form in [], ["-x"]:
        compare(tmp_path, reports, "-T", "plan.xml", *form, *rng.choice([[], [], ["-N"], ["-d1"]]))
    points = ["node:other", "nodeguid:5", "portguid:6", f"portguid:{port['PortGUID']}", "nodetype:SW:port:1",
              f"nodeguid:{port['NodeGUID']}:port:1", f"gid:0xfe80000000000000:{port['PortGUID']}", "nodepat:n*",
              "rate:50g", "mtucap:2048", "labelpat:*", "lengthpat:a", "cabledetpat:*", "linkdetpat:a", "lid:5",
              "portdetpat:*1", "nodedetpat:*[12]", "smdetpat:*", "nodetype:FI"]
    for point in rng.sample(points, 4):
        compare(tmp_path, ["verifyall"], "-T", "plan.xml", "-F", point, *rng.choice([[], ["-x"]]))
