"""Several subnets in one run, from files: see docs/site.md."""

import json

import mlxlink_outputs
import pytest
from host_listings import adapter, ibstat, prefixed
from sites import EXAMPLE, HOSTS, compute, example_files, of_subnet, storage, topology, twin, write
from support import FIELD, check, fabscope, mksnapshot, needs_shared

PERFQUERY = "# Port counters: Lid {} port 1 (CapMask: 0x5A00)\nPortSelect:......................1\nSymbolErrorCounter:..............5000\n"
TWINS = {**{f"a/{name}": text for name, text in example_files().items()},
         **{f"b/{name}": twin(text) for name, text in example_files().items()}}


def names(result):
    return [subnet["name"] for subnet in result["subnets"]]


def summaries(result, member="findings"):
    return [(finding.get("subnet"), finding["summary"]) for finding in result[member]]


def assert_as_own_runs(result, inputs):
    assert names(result) == list(inputs)
    for subnet, (name, paths) in zip(result["subnets"], inputs.items()):
        own = check(*paths)
        assert own["findings"] and of_subnet(result, name) == own["findings"]
        assert of_subnet(result, name, "not_checked") == own["not_checked"]
        assert [subnet[key] for key in ("fabric", "routes", "shape")] == [own[key] for key in ("fabric", "routes", "shape")]
    assert all("subnet" in finding for finding in result["findings"])


@pytest.fixture
def site(tmp_path):
    return write(tmp_path / "site", {"compute.topo": compute(), "storage.topo": storage()})


@needs_shared
def test_selene_is_one_site():
    inputs = {f"selene-{name}-hdr": [FIELD / f"ibnetdiscover/selene-{name}-hdr.txt.xz"] for name in ("compute", "storage")}
    result = check(*(paths[0] for paths in inputs.values()))
    assert_as_own_runs(result, inputs)
    assert result["fabric"]["switches"] == 666 + 160


@needs_shared
def test_unrelated_real_fabrics_are_not_halves_of_one():
    result = check(FIELD / "ibnetdiscover", FIELD / "ibnetdiscover-ports")
    assert len(result["subnets"]) == 19
    assert not [f["summary"] for f in result["findings"] if ".subnet" in f["key"] or "running on" in f["summary"]]


def test_each_subnet_is_judged_as_alone(tmp_path):
    write(tmp_path, TWINS)
    result = check(tmp_path / "b", tmp_path / "a")
    assert_as_own_runs(result, {name: [tmp_path / name] for name in "ab"})
    assert result == check(tmp_path)
    assert result["routes"] == {"pairs": 480, "routed": 432, "broken": 48, "unknown": 0, "credit_loop": False}
    text = fabscope("check", tmp_path, status=2).stdout
    assert "links=62 subnets=2\nSite: 2 subnets, 12 switches, 32 adapters, 62 links\n  a: InfiniBand, 6 switches" in text
    assert "critical route-broken on b: " in text and "Not checked on a, b: cables, " in text
    assert "    cables on b: " in fabscope("check", "-v", tmp_path).stdout


def test_one_subnet_has_no_name():
    assert "subnet\":" not in json.dumps(check(EXAMPLE)) and "subnets" not in check(EXAMPLE)


def test_technologies_mix(tmp_path):
    opa, _ = mksnapshot(tmp_path)
    result = check(opa.rename(tmp_path / "opareport-old.xml"), EXAMPLE)
    assert [(s["name"], s["fabric"]["technology"]) for s in result["subnets"]] == [("faulty", "infiniband"), ("old", "omni-path")]
    assert result["fabric"]["technology"] == "mixed"
    assert of_subnet(result, "faulty") == check(EXAMPLE)["findings"]


@pytest.mark.parametrize("joined", [["ibqueryerrors.txt"], ["dump_fts.txt"], ["ibnetdiscover.txt", "ibqueryerrors.txt", "dump_fts.txt"]])
def test_one_file_may_hold_several_subnets(tmp_path, joined):
    apart = check(write(tmp_path / "apart", TWINS))
    files = {name: text for name, text in TWINS.items() if name[2:] not in joined}
    together = check(write(tmp_path / "together", {**files, **{name: TWINS[f"a/{name}"] + TWINS[f"b/{name}"] for name in joined}}))
    assert [finding["key"] for finding in together["findings"]] == [finding["key"] for finding in apart["findings"]]
    assert together["routes"] == apart["routes"]


@pytest.mark.parametrize("files, expected", [
    (["ibnetdiscover-gpu.txt", "ibnetdiscover.lustre.2026.txt"], ["gpu", "lustre"]),
    (["gpu/ibdiagnet2/ibdiagnet2.txt", "lustre/topology.txt"], ["gpu", "lustre"]),
    (["gpu/monday.txt", "lustre/monday.txt"], ["gpu", "lustre"]),
    (["ibnetdiscover.1", "ibnetdiscover.2"], ["infiniband-1", "infiniband-2"]),
    (["my <b>fabric.txt", "x\x1b[2J.txt"], ["my-b-fabric", "x-2J"]),
])
def test_names_come_from_paths(tmp_path, files, expected):
    assert names(check(write(tmp_path, dict(zip(files, (compute(), storage())))))) == expected


def test_the_settings_name_subnets(site, tmp_path):
    write(tmp_path, {"check.conf": "subnet gpu c-spine1\nsubnet lustre 0x0004000000002000\nsubnet gone leaf99\nsubnet any gpu01\n"})
    env = {"FABSCOPE_CONFIG_DIR": str(tmp_path)}
    assert names(check(site, env=env)) == ["gpu", "lustre"]
    assert "s-leaf1" in fabscope("export", "dot", "--subnet", "lustre", site, env=env, status=0).stdout
    write(tmp_path, {"check.conf": "subnet 'a b' c-spine1\n"})
    assert "check.conf:1: " in fabscope("check", site, env=env, status=3).stderr


@pytest.mark.parametrize("path, lid, subnet, complaint", [
    ("perf.txt", 4, None, "perf.txt was not used: it gives only LIDs, which several subnets have"),
    ("perf.txt", 30, "compute", None),
    ("storage.perf", 4, "storage", None),
    ("storage.perf", 30, None, "storage.perf was not used: none of its nodes is in a subnet"),
    ("perf.txt", 999, None, "perf.txt was not used: none of its nodes is in a subnet"),
])
def test_a_file_with_only_lids_is_placed_or_named(site, path, lid, subnet, complaint):
    [finding] = check(write(site, {path: PERFQUERY.format(lid)}))["findings"]
    assert (finding.get("subnet"), finding["kind"]) == (subnet, "link-errors" if subnet else "incomplete-input")
    assert subnet or complaint in finding["summary"]


def test_tables_of_no_subnet_are_named(site):
    [(subnet, summary)] = summaries(check(site, EXAMPLE / "dump_fts.txt"))
    assert subnet is None and "dump_fts.txt was not used" in summary


def test_name_maps_and_loose_readings_find_their_subnet(site):
    noisy = mlxlink_outputs.text(mlxlink_outputs.NOISY)
    write(site, {"names.map": '0x0002000000001000 "rack1"\n0x0004000000001000 "rack9"\n', "rack9:2.txt": noisy,
                 "gpu03_mlx5_0.txt": noisy, "somewhere.txt": noisy})
    result = check(site)
    places = {finding["subnet"]: {port["node"] for port in finding["ports"]} for finding in result["findings"]}
    assert places["compute"] == {"gpu03 mlx5_0", "rack1"} and places["storage"] == {"gpu02 mlx5_4", "rack9"} and "mlxlink" in places
    assert any("somewhere.txt" in item["reason"] and "subnet" not in item for item in result["not_checked"])


def test_a_failure_in_a_file_stays_with_its_subnet(site):
    write(site, {"storage.topo": "ibwarn: [1] mad_rpc: _do_madrpc failed\n" + storage(), "empty.txt": ""})
    files = {(subnet, summary.split("/")[-1][:9]) for subnet, summary in summaries(check(site))}
    assert files == {("storage", "storage.t"), (None, "empty.txt")}


def test_a_split_fabric_is_no_pair_of_sound_subnets(tmp_path):
    halves = write(tmp_path / "halves", {"east.topo": compute(leaves=[0, 1]), "west.topo": compute(leaves=[2, 3])})
    finding = check(halves)["findings"][0]
    assert (finding["kind"], finding["severity"], finding["basis"]) == ("fabric-split", "warning", "inferred")
    write(tmp_path, {"whole.topo": compute()})
    [finding] = check(halves, "--memory", tmp_path / "whole.topo", "--kind", "fabric-split")["findings"]
    assert finding["basis"] == "measured"
    assert "subnets" not in check(halves, tmp_path / "whole.topo")
    assert not check(write(tmp_path / "apart", {"a.topo": compute(), "b.topo": storage(first_lid=1000)}))["findings"]


@pytest.mark.parametrize("witness", [None, "--memory", "--plan"])
def test_a_host_that_is_off_is_one_finding(site, tmp_path, witness):
    now = write(tmp_path / "now", {"compute.topo": compute(without=["gpu10"]), "storage.topo": storage(without=["gpu10"])})
    options = [witness, site] if witness else []
    [finding] = check(now, *options)["findings"]
    assert finding["hosts"] == ["gpu10"] and finding["key"] == check(now, "--subnet", "compute", *options)["findings"][0]["key"]
    leaves = [(port["node"], port.get("subnet")) for port in finding["ports"] if "leaf" in port["node"]]
    assert leaves == [("c-leaf2", None), ("s-leaf2", "storage")]
    assert "link-missing on compute, storage: gpu10 " in fabscope("check", now, *options).stdout
    assert [f["hosts"] for f in check(site, "--since", now)["fixed"]] == [["gpu10"]]
    assert len(check(now, "--on", "s-leaf2", *options)["findings"]) == 1


@pytest.mark.parametrize("host, witness, basis", [("gpu10", None, "inferred"), ("gpu24", None, "inferred"),
                                                  ("gpu24", "--memory", "measured")])
def test_a_host_without_its_storage_link_is_a_fault(site, tmp_path, host, witness, basis):
    now = write(tmp_path / "now", {"compute.topo": compute(), "storage.topo": storage(without=[host])})
    [finding] = check(now, *([witness, site] if witness else []))["findings"]
    assert finding["summary"] == f"{host} is running on compute, but has no link to storage"
    assert (finding["subnet"], finding["severity"], finding["basis"], finding["hosts"]) == ("storage", "warning", basis, [host])
    assert fabscope("export", "drain", now, status=0).stdout == f"{host}\n"
    assert [f["hosts"] for f in check(site, "--since", now)["fixed"]] == [[host]]
    if not witness:
        write(tmp_path, {"check.conf": finding["action"].split("`")[1]})
        assert not check(now, "-c", tmp_path / "check.conf")["findings"]


@pytest.mark.parametrize("files", [
    {"compute.topo": compute(hosts=HOSTS + [f"cpu{n}" for n in range(6)]),
     "storage.topo": storage(hosts=HOSTS + [f"oss{n}" for n in range(8)])},
    {"compute.topo": compute(), "storage.topo": storage(hosts=HOSTS[:16])},
    {"compute.topo": compute(), "storage.topo": storage().replace("gpu24 mlx5_4", "MT4123 ConnectX6 Mellanox Technologies")},
    {"compute.topo": compute(), "storage.topo": storage(hosts=HOSTS[:23]).replace("Fri Dec 25", "Tue Dec 22")},
], ids=["other kinds of host", "a third has none", "a factory name", "days apart"])
def test_sound_sites_raise_nothing(tmp_path, files):
    assert check(write(tmp_path, files))["status"] == "ok"


def test_plans_go_to_their_subnets(site, tmp_path):
    sheets = {name: fabscope("export", "plan", "--subnet", name, site, status=0).stdout for name in ("compute", "storage")}
    # Without GUIDs, as people write them.
    rows = {name: [",".join(row.split(",")[i] for i in (0, 1, 3, 4)) for row in sheet.splitlines()] for name, sheet in sheets.items()}
    write(tmp_path, {"c.csv": "\n".join(rows["compute"]), "s.csv": "\n".join(rows["storage"]),
                     "all.csv": "\n".join(rows["compute"] + rows["storage"][1:]),
                     "check.conf": "plan c.csv\nplan s.csv\n", "other.csv": rows["compute"][0] + "\nx,1,y,1\n"})
    now = write(tmp_path / "now", {"compute.topo": compute(), "storage.topo": storage(hosts=HOSTS[:16])})
    own = check(now / "storage.topo", "--plan", tmp_path / "s.csv")
    for options in (["--plan", "s.csv", "--plan", "c.csv"], ["--plan", "all.csv"], ["-c", "check.conf"]):
        result = check(now, *options, cwd=tmp_path)
        assert [(s["plan"]["links"], s["plan"]["matched"]) for s in result["subnets"]] == [(40, 40), (36, own["plan"]["matched"])]
        assert not check(now, "--subnet", "compute", *options, cwd=tmp_path)["findings"]
        assert [(f["subnet"], f["key"]) for f in result["findings"]] == [("storage", f["key"]) for f in own["findings"]]
    assert [s["expected_from"] for s in check(now, "--plan", tmp_path / "c.csv")["subnets"]] == ["plan", "similar"]
    assert "nothing tells which subnet" in fabscope("check", now, "--plan", tmp_path / "other.csv", status=3).stderr


def test_since_on_and_silences_cover_each_subnet(tmp_path):
    old = write(tmp_path / "old", {"one.topo": compute(slow=["gpu01"]), "two.topo": storage(slow=["gpu02", "gpu03"])})
    now = write(tmp_path / "now", {"compute.topo": compute(slow=["gpu04"]), "storage.topo": storage(slow=["gpu02"])})
    result = check(now, "--since", old)
    assert {(f["subnet"], *f["hosts"], f["state"]) for f in result["findings"] + result["fixed"]} == {
        ("compute", "gpu04", "new"), ("storage", "gpu02", "open"), ("compute", "gpu01", "fixed"), ("storage", "gpu03", "fixed")}
    assert sorted(f["hosts"] for f in check(now / "compute.topo", "--since", old)["not_rechecked"]) == [["gpu02"], ["gpu03"]]
    assert not check(now, "--subnet", "compute", "--since", old)["not_rechecked"]
    for item, hosts in (("gpu02:mlx5_4", ["gpu02"]), ("c-leaf1:4", ["gpu04"]), ("gpu[02,04]", ["gpu02", "gpu04"]), ("gpu02:mlx5_0", [])):
        assert sorted(f["hosts"][0] for f in check(now, "--on", item)["findings"]) == hosts
    write(tmp_path, {"check.conf": "silence link-slow s-leaf1\n"})
    result = check(now, "-c", tmp_path / "check.conf")
    assert [f["subnet"] for f in result["findings"] + result["silenced"]] == ["compute", "storage"]


@pytest.mark.parametrize("words, shown", [
    (["link", "s-leaf2:3"], "gpu11 mlx5_4"),
    (["link", "gpu11:mlx5_0"], "c-leaf2"),
    (["link", "gpu11", "--subnet", "storage"], "s-leaf2"),
    (["link", "gpu11"], None),
    (["whatif", "-s", "s-leaf1"], "gpu[01-08]"),
    (["whatif"], None),
    (["export", "dot"], None),
    (["export", "slurm", "--subnet", "Compute"], "c-leaf4"),
    (["report", "-o", "links"], None),
    (["report", "-o", "links", "--subnet", "storage"], "s-spine2"),
    (["report", "-o", "links", "-F", "node:s-leaf1:port:9"], "s-spine1"),
    (["paths", "gpu[01-02]"], None),
    (["explain", "--hosts", "gpu[01-02]", "--fabric"], None),
])
def test_commands_for_one_subnet_choose_or_refuse(site, words, shown):
    done = fabscope(*words, site)
    if shown:
        assert shown in done.stdout
    else:
        assert done.returncode and not done.stdout and "give --subnet with one of compute, storage" in done.stderr


def test_hosts_and_adapters_tell_paths_its_subnet(tmp_path):
    write(tmp_path, TWINS)
    assert fabscope("paths", "xnode[001,009]", tmp_path).stdout == fabscope("paths", "xnode[001,009]", tmp_path / "b").stdout != ""
    write(tmp_path, {name: text.replace("xnode", "node").replace("mlx5_0", "mlx5_4") for name, text in TWINS.items() if name[0] == "b"})
    assert "xleaf001" in fabscope("paths", "--adapters", "mlx5_4", "node[001,009]", tmp_path).stdout
    assert "no subnet is called 'c'; the input has a, b" in fabscope("paths", "node001", "--subnet", "c", tmp_path, status=3).stderr


def test_the_heading_tells_of_hosts(site, tmp_path):
    write(tmp_path, {"ibstat.txt": prefixed({host: ibstat([adapter(n, 0)]) for n, host in enumerate(HOSTS[:3], 1)})})
    alone = fabscope("check", tmp_path / "ibstat.txt").stdout.splitlines()
    assert alone[0].endswith("info=0 hosts=3") and alone[1].startswith("Hosts: 3 read, with 3 ports, and no fabric; data ")
    result = check(tmp_path / "ibstat.txt")
    assert (result["subnets"], result["fabric"]["adapters"], result["hosts"]["count"]) == ([], 0, 3)
    assert names(check(tmp_path / "ibstat.txt", site / "compute.topo")) == ["compute"]
    assert "Hosts: 3 read, with 3 ports, 3 of them in no subnet here; " in fabscope("check", tmp_path).stdout


def test_the_count_of_subnets_has_a_limit(tmp_path):
    write(tmp_path, {f"{n}.topo": topology(n + 1, f"n{n}", "mlx5_0", [f"h{n}"]) for n in range(256)})
    assert len(set(names(check(tmp_path)))) == 256
    write(tmp_path, {"more.topo": topology(999, "more", "mlx5_0")})
    assert "more than 256 subnets" in fabscope("check", tmp_path, status=3).stderr
