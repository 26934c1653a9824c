"""The rules on hosts, and their join to a fabric, on small sites from tests/lab/hostsite."""

import copy
import json
import re
import sys

import pytest
from failing_malloc import faults_without_memory
from support import FABSCOPE, LAB, SHARED, check, fabscope, measured, needs_shared, run

sys.path.insert(0, str(LAB))
from hostsite.faults import FAULTS  # noqa: E402
from hostsite.lines import snapshot_text  # noqa: E402
from hostsite.root import BRIDGE, link, write_function, write_root  # noqa: E402
from hostsite.site import DOWN, FACTORY_NAME, TIME, make_fabric, make_hosts  # noqa: E402
from hostsite.trial import INPUTS, Site, applies, errors_text  # noqa: E402
from ibnet.fabric import Fabric  # noqa: E402
from ibnet.faults import Saboteur  # noqa: E402
from ibnet.options import build, make_parser  # noqa: E402
from ibnet.output import topology_text  # noqa: E402
from ibnet.planes import split  # noqa: E402

SOUND = make_hosts(16, rails=4)
FABRIC_TIME = "#\n# Topology file: generated on Thu May 28 20:26:40 2026\n#\n"  # TIME


class Hosts(dict):
    """gpu001 to gpu012, cpu001 to cpu004, login1 and four storage servers, by name."""

    def __init__(self, folder):
        super().__init__((host.name, host) for host in copy.deepcopy(SOUND))
        self.folder = folder

    def gpus(self, first, last):
        return [self[f"gpu{number:03}"] for number in range(first, last + 1)]

    def plant(self, fault, *hosts, adapter=0):
        for host in hosts:
            FAULTS[fault].plant(host, host.adapters[adapter])

    def files(self, fabric=False):
        names = ["hosts.txt", "fabric.txt"][:1 + fabric]
        if fabric:
            (self.folder / "fabric.txt").write_text(FABRIC_TIME + topology_text(make_fabric(SOUND, list(self.values()))))
        (self.folder / "hosts.txt").write_text("".join(snapshot_text(host) for host in self.values() if host.sends_file))
        return [self.folder / name for name in names]

    def findings(self, *arguments, fabric=False):
        return check(*arguments, *self.files(fabric))["findings"]

    def save(self, name):
        (self.folder / name).write_text(snapshot_text(self[name]))
        return self.folder / name


@pytest.fixture
def hosts(tmp_path):
    return Hosts(tmp_path)


def brief(findings):
    return [(finding["kind"], finding["severity"], finding["hosts"]) for finding in findings]


def reasons(result, topic):
    return " | ".join(row["reason"] for row in result["not_checked"] if row["check"] == topic)


@pytest.mark.parametrize("number, name", enumerate(FAULTS))
def test_each_fault_is_the_only_finding_and_is_at_its_host(tmp_path, number, name):
    trials = [(given, model) for model in ("gpu", "cpu") for given in INPUTS if applies(name, given, model)]
    given, model = trials[number % len(trials)]
    assert not Site(FABSCOPE, tmp_path, 16, number, rails=4).try_fault(name, given, model, by_sysfs=not number % 8)


@pytest.mark.parametrize("given", INPUTS)
def test_a_sound_mixed_site_raises_nothing(tmp_path, given):
    assert not Site(FABSCOPE, tmp_path, 48, 1, rails=4).try_sound(given, "gpu", by_sysfs=True)


@pytest.mark.parametrize("fault", ["old-firmware", "narrow-pcie", "no-peermem", "low-memlock", "other-order", "off-the-bus", "retries",
                                   "p-keys"])
def test_hosts_that_differ_alike_are_one_finding(hosts, fault):
    hosts.plant(fault, *hosts.gpus(4, 6))
    [finding] = hosts.findings(fabric=True)
    assert finding["hosts"] == ["gpu004", "gpu005", "gpu006"] and finding["summary"].endswith(": gpu[004-006]")
    assert (finding["kind"], finding["severity"]) == (FAULTS[fault].kind, "warning")


@pytest.mark.parametrize("fault", ["old-kernel", "old-firmware", "no-peermem", "ipoib-mtu"])
def test_an_even_split_blames_nobody(hosts, fault):
    hosts.plant(fault, *hosts.gpus(7, 12))
    [finding] = hosts.findings()
    assert brief([finding]) == [(FAULTS[fault].kind, "info", [])] and finding["summary"].endswith(": gpu[007-012]")
    [finding] = hosts.findings("--plan", hosts.save("gpu001"))
    assert (finding["severity"], finding["basis"], len(finding["hosts"])) == ("warning", "measured", 6)


def test_one_newer_host_does_not_make_the_others_old(hosts):
    hosts["gpu003"].adapters[0].firmware = "28.40.1000"
    assert brief(hosts.findings(fabric=True)) == [("firmware", "info", [])]


def test_hosts_that_are_built_with_fewer_adapters_are_no_fault(hosts):
    for host in hosts.gpus(7, 12):
        del host.adapters[2:4]
        host.nccl_conf.clear()
    result = check(*hosts.files())
    assert not result["findings"] and "gpu[007-012]: fewer adapters" in reasons(result, "similar-hosts")


def test_one_model_in_two_roles_is_not_compared(hosts):
    for host in hosts.values():
        host.model = "Model X"
    assert not hosts.findings()


def test_hosts_whose_names_tell_nothing_are_compared_by_model(hosts):
    for host, name in zip(hosts.gpus(1, 12), "ash beech cedar elm fir hazel larch maple oak pine rowan yew".split()):
        host.name = name
    hosts.plant("off-the-bus", hosts["gpu004"])
    assert brief(hosts.findings()) == [("adapter-missing", "warning", ["elm"])]


def test_other_bus_numbers_are_no_fault(hosts):
    for adapter in hosts["gpu004"].adapters:
        adapter.bus += 1
    assert not hosts.findings()


@pytest.mark.parametrize("fault, severity, summary", [
    ("lost-gpu", "warning", "gpu005 has 3 GPUs; similar hosts have 4"),
    ("no-gpus", "warning", "gpu005 has 0 GPUs; similar hosts have 4"),
    ("fallen-gpu", "critical", "gpu005 has 3 of its 4 GPUs: 0000:14:00.0 has fallen off the bus"),
    ("narrow-gpu", "warning", "the GPU at gpu005 0000:14:00.0 has a PCIe link of x4; similar hosts have x16"),
    ("ipoib-down", "warning", "gpu005 mlx5_0 has IPoIB state down, where similar hosts have up"),
    ("no-adapters", "critical", "gpu005 has 0 RDMA ports, where similar hosts have 6"),
])
def test_the_headline_is_the_cause(hosts, fault, severity, summary):
    hosts.plant(fault, hosts["gpu005"])
    [finding] = hosts.findings()
    assert finding["summary"].startswith(summary) and finding["severity"] == severity
    assert fabscope("export", "drain", "--severity", severity, *hosts.files()).stdout == "gpu005\n"


def test_what_all_hosts_gpus_and_interfaces_share_is_their_design(hosts):
    hosts.plant("narrow-gpu", *hosts.gpus(1, 12))
    hosts.plant("ipoib-down", *hosts.gpus(1, 12))
    assert not hosts.findings()
    hosts["gpu005"].adapters[0].ipoib_state = "up"
    assert brief(hosts.findings()) == [("host-setting", "info", [])]


def test_hosts_that_are_built_with_fewer_gpus_are_not_drained(hosts):
    hosts.plant("lost-gpu", *hosts.gpus(7, 12))
    findings = brief(hosts.findings())
    assert ("gpu-missing", "info", []) in findings and {severity for _, severity, _ in findings} == {"info"}


@pytest.mark.parametrize("count, severity", [(1, "warning"), (4, "info")])
def test_a_narrow_gpu_of_a_host_alone(hosts, count, severity):
    for adapter in range(count):
        hosts.plant("narrow-gpu", hosts["gpu001"], adapter=adapter)
    assert [finding["severity"] for finding in check(hosts.save("gpu001"))["findings"] if finding["kind"] == "pcie"] == [severity]


def test_a_narrow_bridge_above_a_gpu_alone(hosts, tmp_path):
    write_root(tmp_path / "root", hosts["gpu002"])
    devices = tmp_path / "root/sys/bus/pci/devices"
    gpu = (devices / "0000:14:00.0").resolve()
    upper = write_function(tmp_path / "root/sys", gpu.parent / "0000:15:00.0", BRIDGE, 0, (2, 8))
    lower = write_function(tmp_path / "root/sys", upper / "0000:16:00.0", BRIDGE, 0)
    (devices / gpu.name).unlink()
    link(devices / gpu.name, gpu.rename(lower / gpu.name))
    findings = check("--host", "--plan", hosts.save("gpu001"), env={"FABSCOPE_ROOT": str(tmp_path / "root")})["findings"]
    assert [finding["summary"] for finding in findings if finding["kind"] == "pcie"] == [
        "the GPU at 0000:14:00.0 has a PCIe link of x8 above the bridge 0000:15:00.0; the plan has x16"]


@pytest.mark.parametrize("name, drains", [("NCCL_DEBUG", False), ("NCCL_IB_TIMEOUT", False), ("NCCL_NET_SHARED_COMMS", False),
                                          ("NCCL_SOCKET_IFNAME", True), ("NCCL_IB_GID_INDEX", True), ("NCCL_IB_TC", True),
                                          ("NCCL_NET", True)])
def test_only_settings_that_choose_nccls_path_drain(hosts, name, drains):
    hosts["gpu005"].nccl_conf[name] = "1"
    for plan in [], ["--plan", hosts.save("gpu001")]:
        [finding] = hosts.findings(*plan)
        assert brief([finding]) == [("nccl-conf", "warning", ["gpu005"]) if drains else ("nccl-conf", "info", [])]
        assert finding["evidence"][0].startswith(f"{name} is 1")


def test_a_limit_that_all_have_is_probably_the_sessions(hosts):
    hosts.plant("low-memlock", *hosts.values())
    assert brief(hosts.findings()) == [("memlock", "info", [])]
    assert brief(check(hosts.save("cpu001"))["findings"])[0] == ("memlock", "warning", ["cpu001"])


def test_a_rail_that_is_down_on_every_host_is_not_spare(hosts):
    hosts.plant("port-down", *hosts.gpus(1, 12))
    assert brief(hosts.findings()) == [("link-missing", "warning", [host.name for host in hosts.gpus(1, 12)])]


def test_a_second_port_is_not_spare_if_similar_hosts_use_it(hosts):
    for host in hosts.gpus(2, 12):
        host.adapters[5].state = 4
    assert brief(hosts.findings()) == [("link-missing", "warning", ["gpu001"])]


@pytest.mark.parametrize("value, found", [
    ("mlx5", None), ("mlx5_0:1,mlx5_1:1", None), ("^mlx5_4", None), ("=mlx5", "names mlx5, which the host does not have"),
    ("mlx5_0:2", "names mlx5_0:2, which the host"), ("mlx5_0,mlx5_5", "names mlx5_5, which is not Active"),
    ("^mlx5", "leaves NCCL no adapter"),
])
def test_nccl_ib_hca_is_read_as_nccl_reads_it(hosts, value, found):
    hosts["gpu001"].nccl_conf["NCCL_IB_HCA"] = value
    summaries = [finding["summary"] for finding in check(hosts.save("gpu001"))["findings"] if finding["kind"] == "nccl-conf"]
    assert [found in summary for summary in summaries] == [True] * bool(found)


def test_silences_and_on_take_a_hosts_name(hosts, tmp_path):
    hosts.plant("old-kernel", *hosts.gpus(4, 6))
    hosts.plant("no-driver", hosts["gpu009"])
    (tmp_path / "site.conf").write_text("silence host-software gpu005\nsilence adapter-unusable gpu[008-009]\n")
    result = check("-c", tmp_path / "site.conf", *hosts.files(fabric=True))
    assert brief(result["findings"]) == [("host-software", "warning", ["gpu004", "gpu006"])] and len(result["silenced"]) == 2
    for name, kinds in ("gpu005", ["host-software"]), ("gpu009", ["adapter-unusable"]), ("gpu001", []):
        assert [finding["kind"] for finding in hosts.findings("--on", name, fabric=True)] == kinds
    assert fabscope("export", "drain", *hosts.files(fabric=True)).stdout == "gpu009\n"
    assert fabscope("export", "drain", "--kind", "host-software", *hosts.files()).stdout == "gpu[004-006]\n"


def test_keys_do_not_depend_on_the_order_of_hosts_or_on_the_fabric(hosts):
    for number, fault in enumerate(["no-driver", "old-firmware", "narrow-pcie", "low-memlock", "acs"], 1):
        hosts.plant(fault, *hosts.gpus(2 * number, 2 * number + number % 2))
    keys = sorted(finding["key"] for finding in hosts.findings())
    for name in reversed(list(hosts)):
        hosts[name] = hosts.pop(name)
    assert len(keys) == 5 and keys == sorted(finding["key"] for finding in hosts.findings())
    assert keys == sorted(finding["key"] for finding in hosts.findings(fabric=True))


@pytest.mark.parametrize("memory", [False, True])
def test_a_down_port_confirms_the_subnets_missing_link(hosts, tmp_path, memory):
    for host in hosts.values():
        for adapter in host.adapters:
            adapter.description = None
    before = hosts.files(fabric=True)[1].rename(tmp_path / "before.txt")
    arguments = ["--memory", before] * memory
    hosts.plant("port-down", hosts["gpu005"], hosts["cpu002"])
    both, [of_gpu, _] = hosts.findings(*arguments, fabric=True), check(*arguments, tmp_path / "fabric.txt")["findings"]
    assert brief(both) == [("link-missing", "critical", ["cpu002"]), ("link-missing", "warning", ["gpu005"])]
    assert (both[1]["key"], both[1]["basis"]) == (of_gpu["key"], "measured") and "leaf001" in both[1]["action"]


@pytest.mark.parametrize("fault, kind", [("port-down", "link-missing"), ("no-driver", "adapter-unusable")])
@pytest.mark.parametrize("name", ["gpu005", "gpu012"])
def test_a_host_without_its_storage_link_is_one_finding(hosts, tmp_path, name, fault, kind):
    storage = Fabric(36, 2, "NDR")
    leaf = storage.add_switch("leaf", "storage1")
    leaf.guid += 1 << 32
    for host in hosts.gpus(1, 12):
        storage.add_hca(host.name, leaf, 4)
        storage.hcas[-1].guid, host.adapters[4].lid = host.adapters[4].guid, 0
    storage.take_out(next(node for node in storage.hcas if node.host == name))
    (tmp_path / "storage.txt").write_text(topology_text(storage))
    hosts.plant(fault, hosts[name], adapter=4)
    assert [(finding["kind"], finding["hosts"]) for finding in hosts.findings(tmp_path / "storage.txt", fabric=True)] == [(kind, [name])]


def test_a_dead_leaf_stays_one_finding(hosts, tmp_path):
    before = hosts.files(fabric=True)[1].rename(tmp_path / "before.txt")
    hosts.plant("port-down", *hosts.gpus(1, 12))
    fabric = make_fabric(SOUND, list(hosts.values()))
    fabric.take_out(fabric.switches[0])
    files = hosts.files(fabric=True)
    files[1].write_text(topology_text(fabric))
    findings = [finding for finding in check("--memory", before, *files)["findings"] if finding["severity"] != "info"]
    assert [(finding["kind"], len(finding["hosts"])) for finding in findings] == [("link-missing", 12)]


@pytest.mark.parametrize("seconds, severity, words", [(7200, "warning", "2h after the fabric"), (-300, "info", "5m before the fabric")])
def test_two_views_are_given_with_their_ages(hosts, seconds, severity, words):
    hosts.plant("down-since", hosts["cpu002"])
    hosts["cpu002"].time += seconds
    [finding] = hosts.findings(fabric=True)
    assert brief([finding]) == [("input-conflict", severity, ["cpu002"] * (severity == "warning"))]
    assert "is Down by its host, but up by the fabric" in finding["summary"] and words in finding["summary"]
    assert (measured(finding, "host_time"), measured(finding, "fabric_time")) == ({"value": TIME + seconds}, {"value": TIME})


def test_a_link_that_only_its_host_has_is_one_finding(hosts):
    hosts["gpu005"].adapters[1].is_linked_in_fabric = False
    [finding] = hosts.findings(fabric=True)
    assert finding["kind"] == "link-missing" and "but mlx5_1 is Active by its host" in finding["evidence"][0]


@pytest.mark.parametrize("name, found", [("cpu002.example.org", []), ("CPU002-ib", []), ("ubuntu", ["info"]), ("login1", ["warning"])])
def test_another_name_in_the_fabric(hosts, name, found):
    hosts["cpu002"].adapters[0].description = f"{name} mlx5_1"
    hosts["cpu002"].adapters[0].counters["symbol_errors"] = 50
    findings = hosts.findings("--on", "cpu002", fabric=True)
    assert [finding["severity"] for finding in findings if finding["kind"] == "input-conflict"] == found
    assert [finding["hosts"] for finding in findings if finding["kind"] == "link-errors"] == [["cpu002"]]


def test_hosts_name_their_adapters_as_the_others_are_named(hosts):
    for host in hosts.values():
        for number, adapter in enumerate(host.adapters, 1):
            adapter.description = FACTORY_NAME if host.name == "gpu005" else f"{host.name} HCA-{number}"
    hosts.plant("slow-port", hosts["gpu005"], adapter=2)
    [finding] = hosts.findings(fabric=True)
    assert (finding["ports"][0]["node"], finding["hosts"]) == ("gpu005 HCA-3", ["gpu005"])
    assert fabscope("export", "drain", "--severity", "warning", *hosts.files(fabric=True)).stdout == "gpu005\n"


@pytest.mark.parametrize("seconds, kinds", [(60, ["link-errors"]), (-60, [])])
def test_an_earlier_host_does_not_bring_back_cleared_errors(hosts, tmp_path, seconds, kinds):
    host = hosts["cpu002"]
    host.time += seconds
    host.adapters[0].counters["symbol_errors"] = 900
    host.adapters[0].errors_in_fabric = 1
    (tmp_path / "errors.txt").write_text(errors_text([host]))
    assert [finding["kind"] for finding in hosts.findings(tmp_path / "errors.txt", fabric=True)] == kinds


def test_one_file_on_purpose_names_the_others_without_a_finding(hosts):
    for host in hosts.values():
        host.sends_file = host.name == "cpu001"
        for adapter in host.adapters:
            adapter.description = None
    result = check(*hosts.files(fabric=True))
    assert result["status"] == "ok" and {finding["kind"] for finding in result["findings"]} <= {"transport"}
    assert "cpu[002-004],gpu[001-012],login1,oss[01-04]: in the fabric" in reasons(result, "hosts")


def test_a_host_whose_file_is_cut_has_one_finding(hosts):
    files = hosts.files(fabric=True)
    files[0].write_text(re.sub(r"@fabscope1 cpu002 end.*\n", "", files[0].read_text()))
    [finding] = [finding for finding in check(*files)["findings"] if finding["severity"] != "info"]
    assert finding["kind"] == "incomplete-input" and "cpu002" in finding["summary"]


def test_a_repeated_guid_goes_to_the_host_that_the_fabric_names(hosts):
    clone = hosts["cpu000"] = copy.deepcopy(hosts["cpu003"])
    hosts["cpu003"].adapters[0].description = None
    clone.name, clone.adapters[0].is_in_fabric = "cpu000", False
    clone.adapters[0].counters["symbol_errors"] = 50
    findings = hosts.findings(fabric=True)
    assert brief(findings) == [("duplicate-guid", "warning", ["cpu000", "cpu003"]), ("link-errors", "warning", ["cpu000"])]
    assert len(findings[1]["ports"]) == 1


def test_a_port_with_planes_is_joined_though_its_first_plane_is_lost(tmp_path):
    fabric = build(make_parser(None).parse_args("fattree --hosts 16 --radix 8 --planes 4".split()))
    split(Saboteur(fabric, 0))
    node = fabric.hcas[5]
    fabric.remove(node.links[1])
    node.desc = FACTORY_NAME
    (tmp_path / "fabric.txt").write_text(topology_text(fabric))
    lines = ["host known=1", f"adapter name=mlx5_0 guid={node.guid}", f"port technology=1 num=1 guid={node.guid + 1} state=4 gbps=600",
             "counters symbol_errors=500", "plane state=1", "plane state=4", "plane state=4 errors=symbol_error%20500", "plane state=4",
             "end lines=9"]
    (tmp_path / "host.txt").write_text("".join(f"@fabscope1 node006 {line}\n" for line in lines))
    findings = {finding["kind"]: finding for finding in check(tmp_path)["findings"]}
    assert sorted(findings) == ["link-errors", "plane-lost"] and all(finding["hosts"] == ["node006"] for finding in findings.values())
    assert (findings["link-errors"]["ports"][0]["node"], findings["link-errors"]["ports"][0]["port"]) == ("node006 mlx5_0", 3)


def test_facts_that_were_not_read_are_not_compared_as_zero(hosts):
    [path] = hosts.files()
    text = re.sub(r"(gpu005 host .*?)known=\d+(.*?) kernel=.*", r"\1known=3\2", path.read_text())
    text = re.sub(r"(gpu005 adapter .*?) firmware=.*", r"\1", text)
    text = re.sub(r"(gpu005 port .*?) rate=.*", r"\1", text)
    path.write_text(re.sub(r"gpu005 setting .*", "gpu005 setting origin=2 name=other", text))
    result = check(path)
    assert not result["findings"]
    assert "gpu005: the locked-memory limit was not read" in reasons(result, "host-settings") and "gpu005" in reasons(result, "firmware")


def test_a_prolog_with_a_plan(hosts, tmp_path):
    good, host = hosts.save("gpu001"), hosts["gpu002"]
    hosts.plant("all-ports-slow", host)
    write_root(tmp_path / "root", host)
    env = {"FABSCOPE_ROOT": str(tmp_path / "root"), "FABSCOPE_CONFIG_DIR": "/nonexistent"}
    assert check("--host", env=env)["status"] == "ok"
    printed = fabscope("check", "--host", "--plan", hosts.save("cpu001"), "--plan", good, env=env, status=1).stdout
    assert "Model: the snapshot of gpu001" in printed
    assert "4 ports of this host have rate 200 Gb/sec (2X NDR), where the plan has 400" in printed
    assert "the plan was not used" in fabscope("check", "--host", "--plan", tmp_path / "cpu001", env=env, status=1).stdout
    (tmp_path / "site.conf").write_text("silence link-slow gpu002\n")
    fabscope("check", "--host", "--plan", good, "-c", tmp_path / "site.conf", env=env, status=0)
    (tmp_path / "cut").write_text(good.read_text()[:2000].rpartition("\n")[0] + "\n")
    for wrong in tmp_path / "cut", hosts.files(fabric=True)[1]:
        assert "--plan needs what `snapshot --host` writes" in fabscope("check", "--host", "--plan", wrong, env=env, status=3).stderr
    assert "no host was read" in fabscope("check", "--plan", good, tmp_path / "fabric.txt", status=3).stderr


def test_what_the_plan_has_too_is_accepted(hosts):
    host = hosts["gpu001"]
    for fault, adapter in ("low-memlock", 0), ("acs", 0), ("narrow-pcie", 1), ("slow-port", 2), ("no-rdma-cm", 0), ("nccl-absent", 0):
        hosts.plant(fault, host, adapter=adapter)
    host.adapters[3].state = DOWN
    path = hosts.save("gpu001")
    assert len([finding for finding in check(path)["findings"] if finding["severity"] != "info"]) >= 6
    assert check("--plan", path, path)["status"] == "ok"


@needs_shared
@pytest.mark.parametrize("case, kinds, virtual", [("host-lost-adapter", ["adapter-unusable"], 0), ("host-idle-vfs", [], 3)])
def test_saved_cases(tmp_path, case, kinds, virtual):
    run("tar", "xf", SHARED / "cases" / case / "sys.tar.xz", "-C", tmp_path, status=0)
    result = json.loads(fabscope("check", "--host", "--json", env={"FABSCOPE_SYSFS": str(tmp_path / "sys")}).stdout)
    assert [finding["kind"] for finding in result["findings"]] == kinds
    assert [port["virtual_function_of"] for port in result["ports"] if "virtual_function_of" in port] == ["mlx5_0"] * virtual


@pytest.mark.plain_build
def test_running_out_of_memory_is_reported(hosts, tmp_path):
    for number, fault in enumerate(["no-driver", "port-down", "narrow-pcie", "low-memlock", "no-peermem", "retries", "nccl-absent",
                                    "down-since"], 2):
        hosts.plant(fault, *hosts.gpus(number, number))
    hosts.plant("p-keys", *hosts.gpus(10, 11))
    hosts.plant("no-file", hosts["cpu002"])
    assert faults_without_memory(tmp_path, "check", "--json", "--plan", hosts.save("cpu001"), *hosts.files(fabric=True)) == []
