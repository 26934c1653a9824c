"""diff, and snapshot --anonymize."""

import json
import re

import pytest

import iblab
from plan_support import as_json, mknet, places, write_topology
from support import FIELD, check, fabscope, mksnapshot, needs_shared, run

NODES = {"s1": (0x100, True, 8, "spine"), "l1": (0x200, True, 8, "leaf1"), "l2": (0x300, True, 8, "leaf2"),
         "a": (0x400, False, 1, "a mlx5_0"), "b": (0x500, False, 1, "b mlx5_0"), "c": (0x600, False, 1, "c mlx5_0")}
LINKS = {"a": ("a", 1, "l1", 1), "b": ("b", 1, "l1", 2), "c": ("c", 1, "l2", 1),
         "u1": ("l1", 7, "s1", 1), "u2": ("l1", 8, "s1", 2), "u3": ("l2", 7, "s1", 3)}


@pytest.mark.parametrize("nodes, links, expected, status", [
    ({}, {}, [], 0),
    ({}, {"a": None}, ["node-gone a mlx5_0, at leaf1 port 1"], 1),
    ({}, {"c": None, "u3": None}, ["node-gone leaf2, with 2 links", "node-gone c mlx5_0, at leaf2 port 1"], 1),
    ({}, {"u2": None}, ["link-gone .*leaf1 port 8"], 1),
    ({}, {"u4": ("l2", 8, "s1", 4)}, ["link-added .*leaf2 port 8"], 1),
    ({"d": (0x700, False, 1, "d mlx5_0")}, {"d": ("d", 1, "l2", 2)}, ["node-added d mlx5_0, at leaf2 port 2"], 1),
    ({}, {"a": ("a", 1, "l2", 5)}, ["link-moved a mlx5_0: from leaf1 port 1 to leaf2 port 5"], 1),
    ({}, {"a": ("a", 1, "l1", 2), "b": ("b", 1, "l1", 1)}, ["link-moved a", "link-moved b"], 1),
    ({}, {"u1": ("l1", 7, "s1", 1, "2xHDR")}, ["link-slowed .*from 4x HDR to 2x HDR"], 1),
    ({}, {"u1": ("l1", 7, "s1", 1, "4xNDR")}, ["link-faster .*from 4x HDR to 4x NDR"], 1),
    ({"a": (0x900, False, 1, "a mlx5_0")}, {}, ["node-replaced a mlx5_0: .*0400 to .*0900"], 1),
    ({"l1": (0x900, True, 8, "Quantum Mellanox Technologies")}, {}, ["node-replaced leaf1"], 1),
    ({"a": (0x900, False, 1, "z mlx5_0")}, {}, ["node-gone a", "node-added z"], 1),
    ({"l1": (0x200, True, 8, "rack1")}, {}, ["node-renamed leaf1 is now rack1"], 0),
    ({"a": (0x400, False, 1, "MT4123 ConnectX6 Mellanox Technologies")}, {}, ["node-renamed a"], 0),
])
def test_each_change_is_told_once(tmp_path, nodes, links, expected, status):
    old = write_topology(tmp_path / "old", NODES, LINKS.values())
    new = write_topology(tmp_path / "new", NODES | nodes, [link for link in (LINKS | links).values() if link])
    changes = [f"{c['kind']} {c['summary']}" for c in as_json("diff", old, new, status=status)["changes"]]
    assert len(changes) == len(expected) and all(map(re.match, expected, changes)), changes
    text = " ".join(fabscope("diff", old, new, status=status).stdout.split())
    assert all(change in text for change in changes)


def test_a_partial_input_does_not_pass(tmp_path):
    whole = write_topology(tmp_path / "whole", NODES, LINKS.values())
    cut = tmp_path / "cut"
    cut.write_text(whole.read_text().rsplit("\n\n", 1)[0] + "\n")
    assert as_json("diff", whole, cut, status=1)["changes"] == []
    fabscope("whatif", whole, "--cable", "leaf1:7", status=0)
    assert "not read whole" in fabscope("whatif", cut, "--cable", "leaf1:7", status=1).stdout


def test_links_that_leave_and_enter_service(tmp_path):
    sound = mksnapshot(tmp_path, "--hosts", 16)[0].rename(tmp_path / "sound.xml")
    faulty, truth = mksnapshot(tmp_path, "--hosts", 16, "--fault", "inactive")
    [fault] = truth["faults"]
    for old, new, kind in ((sound, faulty, "link-inactive"), (faulty, sound, "link-active")):
        [change] = [c for c in as_json("diff", old, new, status=1)["changes"] if c["kind"].startswith("link-")]
        assert change["kind"] == kind and (fault["guid"], fault["port"]) in places(change["after"])


def test_cables_are_known_by_their_serial_numbers(tmp_path):
    for serial in ("OLD1", "NEW1"):
        (tmp_path / serial).mkdir()
        write_topology(tmp_path / serial / "topology", NODES, LINKS.values())
        (tmp_path / serial / "cables").write_text(f"Port=7 Lid=0x0003 GUID={0x300:#018x} Port Name=leaf2/P7\nSN: {serial}\n")
    [change] = as_json("diff", tmp_path / "OLD1", tmp_path / "NEW1", status=1)["changes"]
    assert change["kind"] == "cable-replaced" and re.search("leaf2 port 7.*OLD1.*NEW1", change["summary"])
    assert as_json("whatif", tmp_path / "NEW1", "--cable", "new1", status=2)["cut_off"] == ["c"]
    assert "no node or cable" in fabscope("whatif", tmp_path / "NEW1", "--cable", "OLD1", status=3).stderr


def test_new_lids_are_no_change_of_cabling_or_routes(tmp_path):
    files = []
    for first in (1, 101):
        files.append(write_topology(tmp_path / f"{first}.txt", NODES, LINKS.values(), first_lid=first))
        with files[-1].open("a") as file:
            file.write(f"\nUnicast lids [0-{first + 5}] of switch Lid {first} guid 0x{0x100:016x} ('spine'):\n")
            file.writelines(f"{first + i:#06x} {port:03}\n" for i, port in enumerate((0, 1, 3, 1, 2, 3)))
            file.write("6 lids dumped\n")
    result = as_json("diff", *files, status=0)
    assert [c["kind"] for c in result["changes"]] == ["lid-changed"] * 6
    assert "routes" not in [item["check"] for item in result["not_checked"]]


def test_routes_and_counters(tmp_path):
    old = tmp_path / "old.xml"
    mksnapshot(tmp_path, "--hosts", 16)[0].rename(old)
    new, truth = mksnapshot(tmp_path, "--hosts", 16, "--fault", "lft-hole,errors")
    new.write_text(re.sub(r'unixtime="(\d+)"', lambda m: f'unixtime="{int(m[1]) + 1800}"', new.read_text()))
    faults = {fault["kind"]: fault for fault in truth["faults"]}
    grown, routes = as_json("diff", old, new, status=0)["changes"]
    assert (routes["kind"], routes["count"]) == ("routes-changed", 1)
    assert routes["after"]["ports"][0]["guid"] == faults["lft-hole"]["guid"]
    assert [grown["after"]["ports"][0][key] for key in ("guid", "port")] == [faults["errors"][key]
                                                                             for key in ("guid", "port")]
    assert grown["per_second"] == pytest.approx(grown["count"] / 1800, 1e-3) and "an hour" in grown["summary"]


def edited(tmp_path, edit):
    """The changes from a sound Omni-Path fabric to the same with its XML edited."""
    old, _ = mksnapshot(tmp_path, "--hosts", 8)
    (tmp_path / "new.xml").write_text(edit(old.read_text()))
    return as_json("diff", old, tmp_path / "new.xml", status=0)["changes"]


def at_host(text, old, new):
    at = text.index("<NodeDesc>n00002")
    return text[:at] + text[at:].replace(old, new, 1)


@pytest.mark.parametrize("vl, index", [(0, None), (2, 2)])
def test_the_mtu_of_one_port(tmp_path, vl, index):
    [change] = edited(tmp_path, lambda text: at_host(text, f'<MTUActive VL="{vl}">8192', f'<MTUActive VL="{vl}">2048'))
    assert (change["kind"], change["before"]["mtu"], change["after"]["mtu"], change.get("index")) == ("mtu-changed", 8192, 2048, index)
    assert [port["node"].split()[0] for port in change["after"]["ports"]] == ["n00002"]


def test_a_setting_is_told_by_its_name(tmp_path):
    [change] = edited(tmp_path, lambda text: at_host(text, re.search(r"<LinkWidthEnabled_Int>\w+", text)[0], "<LinkWidthEnabled_Int>3"))
    assert (change["kind"], change["setting"], change["after"]["value"]) == ("setting-changed", "width_enabled", "1x/2x")


def managers(changes):
    def role(side):
        manager = side and side["manager"]
        return manager and (manager["state"], manager["priority"])

    assert {change["kind"] for change in changes} == {"manager-changed"}
    return {(role(change["before"]), role(change["after"])) for change in changes}


MASTER, STANDBY = ("master", 8), ("standby", 7)


@pytest.mark.parametrize("pattern, replacement, expected", [
    (r"<SM>.*?</SM>(.*?<State_Int>)2", r"\g<1>3", {(MASTER, None), (STANDBY, ("master", 7))}),
    (r"(?<=</SM>)\s*<SM>.*?</SM>", "", {(STANDBY, None)}),
    (r"<Priority>7", "<Priority>9", {(STANDBY, ("standby", 9))}),
    (r"(?<=</SM>)(\s*<SM>.*?<PortGUID>)\w+", r"\g<1>0x1234", {(STANDBY, None), (None, STANDBY)}),
], ids=["failover", "standby gone", "priority", "at a port that is not in the topology"])
def test_managers(tmp_path, pattern, replacement, expected):
    assert managers(edited(tmp_path, lambda text: re.sub(pattern, replacement, text, count=1, flags=re.DOTALL))) == expected


def test_what_an_input_lacks_is_not_compared(tmp_path):
    topology = write_topology(tmp_path / "topology", NODES, LINKS.values())
    assert {"settings", "managers"} <= {item["check"] for item in as_json("diff", topology, topology, status=0)["not_checked"]}
    whole, _ = mksnapshot(tmp_path, "--hosts", 8)
    assert as_json("diff", whole, whole, status=0)["not_checked"] == []


@pytest.mark.plain_build
def test_a_live_subnet_with_another_mtu_and_no_manager(tmp_path):
    def changes(model):
        found = json.loads(net.fabscope("diff", "--json", "old.fab", model=model, status=0).stdout)["changes"]
        return [change for change in found if change["kind"] != "counter-grew"]

    with iblab.subnet(tmp_path, "fattree --hosts 4 --radix 8") as net:
        net.fabscope("snapshot", "-o", "old.fab", model="instant", status=0)
        assert changes("instant") == []
        # PortInfo.NeighborMTU is 512 bytes at every port.
        links = [change for change in changes("instant patch=1:0x15:*:*:288:4:2") if change["after"]["ports"][0]["port"]]
        assert len(links) == net.truth["counts"]["links"]
        assert {(change["kind"], change["after"]["mtu"], len(change["after"]["ports"])) for change in links} == {("mtu-changed", 512, 2)}
        net.lab("stop-sm")
        assert [(before[0], after) for before, after in managers(changes("instant"))] == [("master", None)]


@needs_shared
def test_firmware(tmp_path):
    old = next((FIELD / "ibdiagnet2/ndr-rail").glob("*.db_csv*"))
    text = run("xz", "-dcf", old).stdout
    head, rest = text.split("START_NODES_INFO\n")
    heading, row, rest = rest.split("\n", 2)
    cells = dict(zip(heading.split(","), row.split(",")))
    cells |= {name: "0x1" for name in cells if name.startswith("FWInfo") and name.endswith("SubMinor")}
    (tmp_path / "new").write_text(f"{head}START_NODES_INFO\n{heading}\n{','.join(cells.values())}\n{rest}")
    [change] = as_json("diff", old, tmp_path / "new", status=0)["changes"]
    assert change["kind"] == "firmware-changed" and change["after"]["firmware"].split(".")[-1].lstrip("0") == "1"


def test_many_changes_fit_a_screen(tmp_path):
    old = mknet(tmp_path, "fattree", "--hosts", 108, name="old")
    new = mknet(tmp_path, "fattree", "--hosts", 108, "--faults", "absent=20,missing=15,width=12", name="new")
    assert len(fabscope("diff", old.topology, new.topology, status=1).stdout.splitlines()) <= 24
    assert fabscope("diff", "-v", old.topology, new.topology).stdout.count("\n  ") == 47


def ports_of(finding):
    """A gap in the hosts' numbers hints at a host that is off. That is lost with their names."""
    is_hint = (finding["kind"], finding["severity"], finding["basis"]) == ("link-missing", "info", "inferred")
    return [] if is_hint else [port["port"] for port in finding["ports"]]


def outline(result):
    return (result["fabric"] | {"subnet": None}, result["routes"], result["shape"],
            [(f["kind"], f["severity"], ports_of(f)) for f in result["findings"]])


def anonymized(folder, fabric):
    """The snapshot, whose findings must be the fabric's, and every form in which it gives its content."""
    snapshot = folder / "anonymous.fab"
    fabscope("snapshot", "--anonymize", fabric, "-o", snapshot, status=0)
    assert outline(check(snapshot)) == outline(check(fabric))
    data = snapshot.read_bytes()
    payload = run("zstd", "-dc", input=data[data.index(b"\x28\xb5\x2f\xfd"):], text=False, status=0).stdout
    assert b"anon" in payload
    return data + payload + fabscope("report", "-X", snapshot, "-o", "comps", "-d", 10, text=False, status=0).stdout


def spellings(guid):
    varint = bytes(guid >> shift & 0x7f | (0x80 if guid >> shift + 7 else 0) for shift in range(0, guid.bit_length(), 7))
    return [guid.to_bytes(8, "big"), guid.to_bytes(8, "little"), varint, b"%x" % guid]


def test_nothing_original_is_left_in_an_omni_path_snapshot(tmp_path):
    fabric, _ = mksnapshot(tmp_path, "--hosts", 48, "--fault", "all")
    text = fabric.read_text()
    names = set(re.findall(r"<NodeDesc>([^< ]+)", text) + re.findall(r"<IDString>([^<]+)", text))
    guids = {int(guid, 16) for guid in re.findall(r"GUID>(0x\w{16})<", text)} - {0}
    serials = set(re.findall(r"VendorSN: (\w+)", fabscope("report", "-X", fabric, "-o", "comps", "-d", 10).stdout))
    assert len(names) > 40 and len(guids) > 40 and len(serials) > 40
    secrets = [word.encode() for word in names | serials] + [s for guid in guids for s in spellings(guid)]
    data = anonymized(tmp_path, fabric)
    assert [secret for secret in secrets if secret in data] == []


def test_anonymous_hosts_keep_their_rails_and_duplicates(tmp_path):
    net = mknet(tmp_path, "rail", "--hosts", 16, "--radix", 16, "--rails", 4, "--faults", "swap=2,dupdesc,width")
    data = anonymized(tmp_path, net.topology)
    for node in net.truth["nodes"]:
        assert not any(secret in data for secret in [node["desc"].split()[0].encode(), *spellings(int(node["guid"], 16))])


@needs_shared
@pytest.mark.parametrize("name, word", [("ibdiagnet2/ndr-rail", b"is-north"),
                                        ("ibnetdiscover/hdr-directors-no-tabs.txt.xz", b"sat11")])
def test_real_fabrics_keep_their_findings(tmp_path, name, word):
    assert word not in anonymized(tmp_path, FIELD / name).lower()


def test_a_link_is_as_inactive_as_its_worse_end(tmp_path):
    old, _ = mksnapshot(tmp_path, "--hosts", 4)
    text = old.read_text()
    at = text.index("<NodeDesc>n00002")
    armed = text[at:].replace("<PortState_Int>4<", "<PortState_Int>3<", 1).replace(">0x300054<", ">0x300053<", 1)
    (tmp_path / "new").write_text(text[:at] + armed)
    [change] = as_json("diff", old, tmp_path / "new", status=1)["changes"]
    assert change["kind"] == "link-inactive" and change["summary"].endswith("now Armed")
