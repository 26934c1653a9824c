"""Live InfiniBand on ibsim with a real OpenSM: what is found, beside the truth and the peers."""

import json
import re

import pytest
from iblab import GET, GET_TABLE, PMA, SA, links_in, report, serious, subnet
from support import fabscope

SMALL = "fattree --hosts 16 --radix 8"
KINDS = {"width": "link-slow", "speed": "link-slow", "errors": "link-errors", "missing": "link-missing"}
QOS = ("--sm-opt", "qos TRUE")


def places(result, kind):
    return {(port["guid"], port["port"]) for finding in serious(result) if finding["kind"] == kind
            for port in finding["ports"]}


def ends_of(fault):
    return {(fault[end]["guid"], fault[end]["port"]) for end in "ab"}


def their_links(net):
    links, node = set(), None
    for line in net.run("ibnetdiscover", status=0).stdout.splitlines():
        if found := re.match(r'(?:Switch|Ca|Rt)\s+\d+ "\w-(\w+)"', line):
            node = int(found[1], 16)
        elif found := re.match(r'\[(\d+)\]\S*\s+"\w-(\w+)"\[(\d+)\]', line):
            links.add(frozenset({(node, int(found[1])), (int(found[2], 16), int(found[3]))}))
    return links


def their_tables(net):
    entries, switch = set(), None
    for line in net.run("dump_fts", "-n", status=0).stdout.splitlines():
        if found := re.search(r"guid (0x\w+)", line):
            switch = int(found[1], 16)
        elif found := re.match(r"(0x\w+) (\d+)", line):
            entries.add((switch, int(found[1], 16), int(found[2])))
    return entries


def our_tables(snapshot):
    entries = {(int(switch["node_guid"], 16), entry["lid"], entry["egress_port"])
               for switch in report(snapshot, "linear")["switches"] for entry in switch["entries"]}
    top = max(lid for _, lid, _ in entries)
    return {entry for entry in entries if entry[1] != top or top % 64}  # dump_fts misses a last block of one entry


@pytest.mark.parametrize("shape, options, loop", [
    ("fattree --hosts 72 --radix 12", ("--engine", "ftree"), False),
    ("fattree --hosts 54 --radix 6 --levels 3", ("--engine", "ftree"), False),
    ("rail --hosts 8 --rails 4 --radix 16", ("--engine", "ftree"), False),
    ("ring --hosts 12 --switches 6 --radix 8", ("--engine", "minhop"), True),
    ("ring --hosts 12 --switches 6 --radix 8", ("--engine", "updn", "--sm-opt", "root_guid_file {roots}"), False),
    ("ring --hosts 12 --switches 6 --radix 8", ("--engine", "lash", *QOS), False),
    ("ring --hosts 12 --switches 6 --radix 8", ("--engine", "dfsssp", *QOS), False),
    ("torus --hosts 64 --dims 4x4x4 --radix 8", ("--engine", "minhop"), True),
    ("torus --hosts 64 --dims 4x4x4 --radix 8", ("--engine", "dor"), True),
    ("dragonfly --hosts 40 --radix 8", ("--engine", "minhop"), True),
    ("dragonfly --hosts 40 --radix 8", ("--engine", "nue", *QOS), False),
], ids=lambda value: value.split()[0] if isinstance(value, str) else value[1] if isinstance(value, tuple) else "")
def test_every_shape_is_read_whole_and_judged(tmp_path, shape, options, loop):
    (tmp_path / "roots").write_text("0x02005a0000000010\n")
    with subnet(tmp_path, shape, *(option.format(roots=tmp_path / "roots") for option in options)) as net:
        result, counts = net.check("--plan", "plan.csv"), net.truth["counts"]
        assert [result["fabric"][key] for key in ("switches", "adapters", "links")] == \
            [counts["switches"], counts["hcas"], counts["links"]]
        assert result["routes"]["routed"] == counts["hcas"] * (counts["hcas"] - 1)
        assert result["routes"]["credit_loop"] == loop
        assert [finding["kind"] for finding in serious(result)] == ["credit-loop"] * loop
        net.fabscope("snapshot", "-o", "live.fab", status=0)
        assert set(links_in(tmp_path / "live.fab")) == net.planned_links()
        assert our_tables(tmp_path / "live.fab") == their_tables(net)


@pytest.mark.parametrize("shape", ["fattree --hosts 72 --radix 12 --seed 1",
                                   "rail --hosts 16 --rails 4 --radix 16 --seed 2",
                                   "torus --hosts 54 --dims 3x3x3 --radix 8 --seed 3",
                                   "dragonfly --hosts 40 --radix 8 --seed 4", "ring --hosts 12 --switches 6 --radix 8"],
                         ids=lambda shape: shape.split()[0])
def test_faults_are_reported_at_their_places(tmp_path, shape):
    with subnet(tmp_path, shape + " --faults width,speed,errors,missing,dupdesc") as net:
        result = net.check("--plan", "plan.csv")
        guids = {node["node"]: node["guid"] for node in net.truth["nodes"]}
        for fault in net.truth["faults"]:
            if fault["kind"] == "dupdesc":
                found = {guid for guid, _ in places(result, "duplicate-name")}
                assert found == {guids[fault["node"]], guids[fault["same_as"]]}
            else:
                assert ends_of(fault) <= places(result, KINDS[fault["kind"]])
        assert len(places(result, "link-slow")) == 4 and len(places(result, "link-errors")) == 2


def test_our_own_queries_take_the_sls_of_their_paths(tmp_path):
    with subnet(tmp_path, "ring --hosts 12 --switches 6 --radix 8", "--engine", "lash", *QOS) as net:
        net.fabscope("snapshot", "-o", "live.fab", "--sl-maps", model="instant", status=0)
        used = {(mad.lid, mad.sl) for mad in net.sent() if mad.mgmt_class == PMA}
        script = f"for lid in $(seq 18); do saquery --src-to-dst {net.lid('node001')}:$lid; done"
        sls = re.findall(r"\ssl\.+(\w+)", net.run("sh", "-c", script).stdout)
        assert used == {(lid, int(sl, 16)) for lid, sl in enumerate(sls, 1)} and len(set(sls)) > 1
        assert all(mad.method == GET or (mad.method, mad.mgmt_class) == (GET_TABLE, SA) for mad in net.sent())

        net.fabscope("snapshot", "-o", "table.fab", "--sl-maps", model="instant path-table=100", status=0)
        assert {(mad.lid, mad.sl) for mad in net.sent() if mad.mgmt_class == PMA} == \
            {(lid, (net.lid("node001") + lid) % 8) for lid in range(1, 19)}
        assert sum(mad.method == GET_TABLE for mad in net.sent()) == 1 + 12
    assert json.loads(fabscope("check", "--json", tmp_path / "live.fab").stdout)["routes"]["credit_loop"] is False


def test_a_manager_without_tables_is_spared_too_many_paths(tmp_path):
    # 20 leaves and 25,600 LIDs would take 512,000 queries.
    with subnet(tmp_path, "fattree --hosts 200 --radix 20", "--sm-opt", "lmc 7") as net:
        done = net.fabscope("check", "-v", "--sl-maps", model="instant")
        assert "asking for each would overload it" in done.stdout
        assert sum(mad.mgmt_class == SA for mad in net.sent()) < 64


def test_stale_routes_after_a_pulled_cable(tmp_path):
    with subnet(tmp_path, SMALL, "--sm", "once") as net:
        net.lab("unlink", "leaf002", 5)
        result = net.check()
        assert result["routes"]["broken"] > 0 and (net.guid("leaf002"), 5) in places(result, "route-broken")
        kinds = [finding["kind"] for finding in result["findings"]]
        assert kinds.count("subnet-manager") == 1 and "fabric-changing" not in kinds


def test_cabling_is_checked_without_a_subnet_manager(tmp_path):
    with subnet(tmp_path, SMALL + " --faults width", "--sm", "none") as net:
        result = net.check()
        assert result["fabric"]["links"] == net.truth["counts"]["links"] and result["routes"] is None
        assert sorted(finding["kind"] for finding in serious(result)) == ["link-slow", "subnet-manager"]
        assert "counters" in [row["check"] for row in result["not_checked"]]


def test_loss_and_a_hung_switch(tmp_path):
    with subnet(tmp_path, "fattree --hosts 72 --radix 12 --faults width --seed 5", "--engine", "ftree") as net:
        slow = ends_of(net.truth["faults"][0])
        net.lab("drop", "leaf001", 1, 10)
        result = net.check()
        assert (result["fabric"]["adapters"], result["routes"]["routed"]) == (72, 72 * 71)
        assert not places(result, "node-unresponsive") | places(result, "incomplete-input")

        net.lab("drop", "leaf001", 1, 0)
        net.lab("stop-sm")
        net.lab("drop", "leaf009", "all", 100)
        result = net.check()
        hung = int(net.guid("leaf009"), 16)
        spines = {int(node["guid"], 16) for node in net.truth["nodes"] if node["node"].startswith("spine")}
        assert places(result, "node-unresponsive") == {(f"{guid:#018x}", port) for link in net.planned_links()
                                                       for guid, port in link if hung in dict(link) and guid in spines}
        assert result["fabric"]["adapters"] == 66 and places(result, "link-slow") == slow
        assert result["routes"]["broken"] == 0 and not places(result, "link-missing")


MIXED = """vendid=0x2c9
devid=0x1003
caguid=0x100
Ca 2 "dual" # "dual mlx4_0"
[1] "left"[1] # lid 0 4xFDR10
[2] "right"[1] # lid 0 4xQDR

vendid=0x2c9
devid=0xc738
switchguid=0x200
Switch 8 "left" # "left"
[1] "dual"[1] # lid 0 4xFDR10
[2] "right"[2] # lid 0 2xHDR
[3] "gateway"[1] # lid 0 4xQDR
[4] "left"[5] # lid 0 1xSDR
[5] "left"[4] # lid 0 1xSDR

vendid=0x2c9
devid=0xc738
switchguid=0x300
Switch 8 "right" # "right"
[1] "dual"[2] # lid 0 4xQDR
[2] "left"[2] # lid 0 2xHDR
[3] "old"[1] # lid 0 12xDDR
[4] "new"[1] # lid 0 4xFDR
[5] "wide"[1] # lid 0 8xEDR

rtguid=0x400
Rt 2 "gateway" # "gateway"
[1] "left"[3] # lid 0 4xQDR

caguid=0x500
Ca 1 "old" # "old"
[1] "right"[3] # lid 0 12xDDR

caguid=0x600
Ca 1 "new" # "new"
[1] "right"[4] # lid 0 4xFDR

caguid=0x700
Ca 1 "wide" # "wide"
[1] "right"[5] # lid 0 8xEDR
"""


def test_routers_two_port_adapters_lmc_and_every_speed(tmp_path):
    with subnet(tmp_path, MIXED, "--sm-opt", "lmc 2") as net:
        result = net.check()
        assert result["fabric"] == {**result["fabric"], "switches": 2, "adapters": 4, "routers": 1, "links": 8}
        assert result["routes"]["routed"] == result["routes"]["pairs"] == 20
        net.fabscope("snapshot", "-o", "live.fab", status=0)
        assert set(links_in(tmp_path / "live.fab")) == their_links(net)
        assert our_tables(tmp_path / "live.fab") == their_tables(net)
        ports = net.ports_in("live.fab")
        assert {key: (ports[key]["link_width_active"], ports[key]["link_speed_active"]) for key in ports
                if key[0] in ("left", "right") and key[1]} == {
            ("left", 1): ("4", "FDR10"), ("left", 2): ("2", "HDR"), ("left", 3): ("4", "QDR"),
            ("left", 4): ("1", "SDR"), ("left", 5): ("1", "SDR"), ("right", 1): ("4", "QDR"),
            ("right", 2): ("2", "HDR"), ("right", 3): ("12", "DDR"), ("right", 4): ("4", "FDR"),
            ("right", 5): ("8", "EDR")}
        first, second = ports["dual mlx4_0", 1], ports["dual mlx4_0", 2]
        assert first["lmc"] == 2 and first["lid"] != second["lid"] and first["guid"] != second["guid"]
        net.lab("set", "dual", 2, "SymbolErrorCounter=9000")
        assert "....9000\n" in net.fabscope("counters", "-a", "dual mlx4_0", status=0).stdout


def test_what_lies_beyond_63_hops_is_unread(tmp_path):
    with subnet(tmp_path, "ring --hosts 140 --switches 140 --radix 4", "--sm", "none") as net:
        result = net.check()
        assert result["fabric"]["switches"] == 125
        assert "63 hops" in json.dumps([f for f in result["findings"] if f["kind"] == "incomplete-input"])
