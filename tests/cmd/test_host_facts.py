"""What `snapshot --host` reads of a machine."""

import glob
import ipaddress
import json
import lzma
import os
import platform
import re
import resource
import shutil
import tarfile

import pytest
from host_listings import saved_hosts
from host_roots import EMPTY_GID, LIMITS, Root, config_space, link, records, write
from support import FABSCOPE, FIELD, LAB, ROOT, SHARED, check, fabscope, needs_shared, run

ADAPTER, GPU = "0000:13:00.0", "0000:14:00.0"


def facts(root, *options):
    return records(fabscope("snapshot", "--host", *options, env=root if isinstance(root, dict) else root.env, status=0, timeout=60).stdout)


def function(root, address=ADAPTER):
    return next(record for record in facts(root)["function"] if record["address"] == address)


def gaps(found):
    return [gap["text"] for gap in found.get("gap", [])]


def saved_sys(folder):
    return {**os.environ, "FABSCOPE_SYSFS": str(folder)}


def test_a_sound_server(tmp_path):
    root = Root(tmp_path)
    write(tmp_path, {"etc/nccl.conf": "# ours\nNCCL_IB_HCA==mlx5_0,mlx5_1\r\nNCCL_IB_HCA=later\nTOKEN=secret\nNCCL_IB_TC=106"})
    write(root.port(1), {"pkeys/1": "0x0000", "pkeys/2": "0x8012", "pkeys/3": "0x0000"})
    found = facts(root)
    [host] = found["host"]
    assert (host["host"], host["model"], host["kernel"], host["memlock"], host["cm_node"]) == (
        "gpu01", "Model G8", "6.8.0-52-generic", str(2**64 - 1), "1")
    assert [(f["address"], f.get("gpu"), f.get("numa_node", "0")) for f in found["function"]] == [
        (ADAPTER, GPU, "0"), (GPU, None, "0"), ("0000:1b:00.0", "0000:1c:00.0", "1"), ("0000:1c:00.0", None, "1")]
    assert found["function"][0] == {"address": ADAPTER, "driver": "mlx5_core", "class": "0x20700", "vendor_id": "0x15b3",
                                    "device_id": "0x1021", "flags": "0xe", "speed": "32", "width": "16", "best_speed": "32",
                                    "best_width": "16", "gpu": GPU, "gpu_path": "1", "acs": "1"}
    assert found["adapter"][1] == {"name": "mlx5_1", "description": "gpu01 mlx5_1", "function": "0000:1b:00.0", "guid": "0x200000000010001",
                                   "system_guid": "0x200000000010001", "model": "MT4129", "psid": "MT_0000000838", "firmware": "28.39.1002",
                                   "driver": "mlx5_core", "driver_version": "24.10-1.1.4", "verbs_node": "1"}
    assert found["port"][1].items() >= {"guid": "0x200000000010001", "lid": "11", "sm_lid": "1", "p_keys": "ffff00001280", "netdev": "ib1",
                                        "netdev_mtu": "4092", "ipoib_mode": "1"}.items()
    assert {setting["name"]: setting.get("value") for setting in found["setting"]} == {
        "ib_uverbs": None, "mlx5_core": "24.10-1.1.4", "mlx5_ib": None, "nvidia": "550.90.07", "nvidia_peermem": None, "rdma_ucm": None,
        "NCCL_IB_HCA": "=mlx5_0,mlx5_1", "NCCL_IB_TC": "106"}
    assert not gaps(found)


def test_a_saved_sys_is_not_mixed_with_this_machine(tmp_path):
    found = facts(saved_sys(Root(tmp_path).sys))
    assert not found["host"][0].keys() & {"kernel", "memlock", "cm_node"} and "verbs_node" not in found["adapter"][0]


def test_this_machine_gives_a_snapshot_without_adapters():
    def lower_limit():
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (4096, resource.getrlimit(resource.RLIMIT_MEMLOCK)[1]))

    if glob.glob("/sys/class/infiniband/*"):
        pytest.skip("no test asks a real adapter")
    [host] = records(fabscope("snapshot", "--host", preexec_fn=lower_limit, status=0).stdout)["host"]
    assert (host["kernel"], host["memlock"]) == (platform.release(), "4096")


def test_pcie_errors_and_a_narrow_link_further_up(tmp_path):
    root = Root(tmp_path, slots=1)
    write(root.pci("0000:11:00.0"), {"current_link_width": 4})
    write(root.pci(ADAPTER), {"aer_dev_correctable": "RxErr 7\nBadTLP 5\nTOTAL_ERR_COR 11", "aer_dev_fatal": "DLP 1\nTOTAL_ERR_FATAL 1"})
    assert function(root).items() >= {"width": "16", "bridge": "0000:11:00.0", "bridge_width": "4", "bridge_best_width": "16",
                                      "correctable_errors": "11", "fatal_errors": "1"}.items()
    write(root.pci(ADAPTER), {"current_link_width": 63, "current_link_speed": "Unknown", "numa_node": -1})
    assert function(root).keys() & {"width", "speed", "bridge"} == set() and function(root)["flags"] == "0x2a"
    write(root.pci(ADAPTER), {"power/runtime_status": "suspended"})
    assert function(root)["flags"] == "0xa"


@pytest.mark.parametrize("path, numa_node, grade", [
    (["pci0000:10", "0000:10:01.0", "0000:11:00.0", "0000:12:02.0", "0000:15:00.0", "0000:16:00.0"], 0, 2),
    (["pci0000:10", "0000:10:02.0"], 0, 3), (["pci0000:80", "0000:80:01.0"], 0, 4), (["pci0000:80", "0000:80:01.0"], 1, 5)])
def test_the_way_to_the_nearest_gpu(tmp_path, path, numa_node, grade):
    root = Root(tmp_path, slots=1)
    root.function([*path, "0000:90:00.0"], 0x020700, 0x15b3, 0x1021, numa_node=numa_node)
    assert function(root, "0000:90:00.0").items() >= {"gpu": GPU, "gpu_path": str(grade)}.items()


@pytest.mark.parametrize("bridge, config, want", [
    ("0000:12:00.0", config_space(0x1d), {"acs": "2", "acs_bridge": "0000:12:00.0"}),
    ("0000:12:01.0", config_space(0x04), {"acs": "2", "acs_bridge": "0000:12:01.0"}),
    ("0000:12:01.0", config_space(0x11), {"acs": "1"}),
    ("0000:10:01.0", config_space(0x1d), {"acs": "1"}),  # above the switch, where this traffic does not go
    ("0000:12:01.0", config_space(0x1d)[:64], {}),  # all that a user may read
    ("0000:12:01.0", b"\xff" * 4096, {}),
], ids=range(6))
def test_access_control(tmp_path, bridge, config, want):
    root = Root(tmp_path, slots=1)
    write(root.pci(bridge), {"config": config})
    found = facts(root)
    assert {key: value for key, value in found["function"][0].items() if key.startswith("acs")} == want
    assert ["ACS" in text for text in gaps(found)] == [True] * (not want)


@pytest.mark.parametrize("control, words", [(0x1d, "ReqRedir+ CmpltRedir+"), (0x04, "ReqRedir+ CmpltRedir-"),
                                            (0x11, "ReqRedir- CmpltRedir-")])
def test_lspci_reads_our_configuration_space_alike(tmp_path, control, words):
    space = config_space(control)
    (tmp_path / "dump").write_text("12:00.0 bridge\n" + "".join(f"{at:02x}: {space[at:at + 16].hex(' ')}\n" for at in range(0, 4096, 16)))
    assert words in re.search("ACSCtl:.*", run("lspci", "-vvv", "-F", tmp_path / "dump", status=0).stdout)[0]


def test_functions_without_an_rdma_device(tmp_path):
    root = Root(tmp_path, slots=1, roce=True)
    above = ["pci0000:80", "0000:80:01.0"]
    root.function([*above, "0000:81:00.0"], 0x020700, 0x15b3, 0x1021)
    root.function([*above, "0000:82:00.0"], 0x020800, 0x8086, 0x24f0, "vfio-pci")
    root.function([*above, "0000:83:00.0"], 0x020000, 0x8086, 0x1521, "igb")
    link(root.function([*above, "0000:13:00.2"], 0x020000, 0x15b3, 0x101e, "mlx5_core") / "physfn", root.pci(ADAPTER))
    second = root.function([*above, "0000:13:00.1"], 0x020000, 0x15b3, 0x1021, "mlx5_core")
    for netdev in root.pci(ADAPTER) / "net/rail0", second / "net/rail1":
        link(netdev / "master", root.sys / "devices/virtual/net/bond0")
    others = [f for f in facts(root)["function"] if f["address"] not in (ADAPTER, GPU)]
    assert [(f["address"], f.get("driver"), f.get("physical"), f["flags"]) for f in others] == [
        ("0000:13:00.1", "mlx5_core", None, "0x1e"), ("0000:13:00.2", "mlx5_core", ADAPTER, "0xe"),
        ("0000:81:00.0", None, None, "0xe"), ("0000:82:00.0", "vfio-pci", None, "0xe")]
    assert [f["address"] for f in facts(root, "--ca", "mlx5_0")["function"]] == [ADAPTER, GPU]


def test_a_host_whose_only_adapter_is_lost_is_judged(tmp_path):
    root = Root(tmp_path, slots=1)
    shutil.rmtree(root.pci(ADAPTER) / "infiniband")
    shutil.rmtree(root.sys / "class/infiniband")
    assert "adapter" not in facts(root)
    assert fabscope("check", "--host", env=root.env).returncode < 3


def test_device_nodes_limits_and_dma_buf(tmp_path):
    root = Root(tmp_path, slots=4)
    (tmp_path / "dev/infiniband/uverbs1").unlink()
    (tmp_path / "dev/infiniband/uverbs2").chmod(0o600)
    shutil.rmtree(root.sys / "class/infiniband_verbs/uverbs3")
    shutil.rmtree(root.sys / "class/misc")
    write(tmp_path, {"proc/self/limits": LIMITS.format(65536),
                     "proc/driver/nvidia/version": "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  550.90.07  Release Build"})
    found = facts(root)
    assert [adapter["verbs_node"] for adapter in found["adapter"]] == ["1", "3", "4", "2"]
    assert found["host"][0].items() >= {"cm_node": "2", "memlock": "65536", "has_dma_buf": "1"}.items()
    write(tmp_path, {"proc/sys/kernel/osrelease": "5.4.0-150-generic"})
    assert "has_dma_buf" not in facts(root)["host"][0]


def test_gid_tables_with_holes(tmp_path):
    def indexes():
        return [int(gid.get("index", 0)) for gid in facts(root)["gid"]]

    root = Root(tmp_path, slots=1, roce=True, table_size=256)
    write(root.port(0).parent.parent, {"tc/1/traffic_class": "Global tclass=106"})
    (root.port(0) / "gids/4").unlink()
    (root.port(0) / "gids/4").mkdir()  # so that its read fails
    for index in 20, 200:
        root.add_gid(0, index, f"2001:0db8:0000:0000:0000:0000:0000:{index:04x}", 2, "rail0.7")
    found = facts(root)
    assert found["gid"][3] == {"index": "3", "roce_version": "2", "gid": "00000000000000000000ffff0a000001", "netdev": "rail0"}
    assert found["port"][0].items() >= {"netdev": "rail0", "netdev_mtu": "4200", "mtu": "4096", "forced_tos": "106"}.items()
    assert indexes() == [0, 1, 2, 3, 20]
    write(tmp_path, {"etc/nccl.conf": "NCCL_IB_GID_INDEX=200"})
    assert indexes() == [0, 1, 2, 3, 20, 200]
    write(tmp_path, {"etc/nccl.conf": ""})
    write(root.port(0), {f"gids/{index}": EMPTY_GID for index in (0, 1, 2, 3, 20)})  # as a container sees it
    assert indexes() == [200]
    write(root.port(0).parent.parent, {"node_type": "4: RNIC"})
    assert "roce_version" not in facts(root)["gid"][0]


@pytest.mark.parametrize("timeouts, out_of_sequence, more", [
    ("local_ack_timeout_err", "out_of_sequence", {"roce_adp_retrans": "roce_adp_retrans"}),
    ("to_retransmits", "oos_drop_count", {"max_retry_exceeded": "req_transport_retries_exceeded"}),
    ("RTO", "Rcvd Out of order packets", {"RetransSegs": "retransmitted_packets", "cnpHandled": "rp_cnp_handled"}),
    ("tx_rdma_ack_timeout", "resp_rx_outouf_seq", {"rx_rdma_ecn_pkts": "np_ecn_marked_roce_packets"}),
    ("RcTimeOut", "RcSeqNak", {"RcResend": "retransmitted_packets", "RcDupRew": "duplicate_request"}),
], ids=["mlx5", "bnxt_re", "irdma", "ionic", "hfi1"])
def test_each_drivers_counters(tmp_path, timeouts, out_of_sequence, more):
    root = Root(tmp_path, slots=1)
    names = {timeouts: "local_ack_timeout_err", out_of_sequence: "out_of_sequence", **more}
    shutil.rmtree(root.port(0) / "hw_counters")
    write(root.port(0) / "hw_counters", {file: count for count, file in enumerate(names, 1)})
    assert {key: value for key, value in facts(root)["counters"][0].items() if value != "0"} == {
        key: str(count) for count, key in enumerate(names.values(), 1)}


@needs_shared
def test_the_counter_names_of_real_ionic_and_mlx5_devices(tmp_path):
    root = Root(tmp_path, slots=2)
    devices = json.loads((FIELD / "roce/rdma-statistic-ionic-mlx5.json").read_text())
    for slot, device in enumerate((devices[0], devices[-1])):
        shutil.rmtree(root.port(slot) / "hw_counters")
        write(root.port(slot) / "hw_counters", dict.fromkeys(device, 5))
    assert [list(counters.values()).count("5") for counters in facts(root)["counters"]] == [11, 12]


@needs_shared
def test_a_real_h100_server(tmp_path):
    with tarfile.open(fileobj=lzma.open(FIELD / "host/h100-class-infiniband.tar.xz")) as archive:
        archive.extractall(tmp_path / "class/infiniband")
    found = facts(saved_sys(tmp_path))
    ports = {adapter["name"]: port for adapter, port in zip(found["adapter"], found["port"])}
    assert ports.pop("mlx5_bond_0")["technology"] == "3"
    assert [(port["technology"], port["rate"]) for port in ports.values()] == [("1", "400 Gb/sec (4X NDR)")] * 8
    assert ports["mlx5_0"]["counters"]["roce_adp_retrans"] == "3"
    assert "9 adapters show no PCI function, such as mlx5_0" in gaps(found)


@needs_shared
def test_the_saved_cases(tmp_path):
    def of_case(name):
        run("tar", "-xf", SHARED / "cases" / name / "sys.tar.xz", f"--one-top-level={name}", cwd=tmp_path, status=0)
        return facts(saved_sys(tmp_path / name / "sys"))

    found = of_case("host-lost-adapter")
    assert {f["address"] for f in found["function"]} - {adapter["function"] for adapter in found["adapter"]} == {"0000:40:00.0"}
    assert ["physical" in f for f in of_case("host-idle-vfs")["function"]] == [False, True, True, True]


def hang(path):
    """A read of a pipe that nobody writes to never ends."""
    path.unlink()
    os.mkfifo(path)


def test_an_adapter_that_hangs_is_named_and_the_others_are_checked(tmp_path):
    root = Root(tmp_path, slots=3)
    write(tmp_path, {"etc/nccl.conf": "NCCL_IB_HCA==mlx5_0,mlx5_1"})
    hang(root.port(1) / "counters/symbol_error")
    write(root.port(2), {"counters/port_rcv_errors": 500})
    result = check("--host", "--interval", "0.01", env=root.env, timeout=60)
    assert [(finding["kind"], finding["severity"], finding["ports"][0]["node"]) for finding in result["findings"]] == [
        ("node-unresponsive", "critical", "mlx5_1"), ("link-errors", "warning", "mlx5_2")]
    assert result["findings"][0]["summary"] == "mlx5_1 did not answer within 3 seconds, when asked for counters/symbol_error"
    assert "nccl.conf" not in json.dumps(result["findings"])


def test_a_host_whose_adapters_all_hang_still_gives_a_snapshot(tmp_path):
    root = Root(tmp_path, slots=6)
    for slot in range(1, 6):
        hang(root.port(slot) / "state")
    found = facts(root)
    assert ["is_hung" in adapter for adapter in found["adapter"]] == [False] + [True] * 5
    assert gaps(found) == [*(f"mlx5_{slot} did not answer within 3 seconds, when asked for state" for slot in (1, 2, 3)),
                           "after 3 hangs the rest was not read, from mlx5_4 on"]


def test_where_the_snapshot_goes(tmp_path):
    for name, serial in ("gpu01", 1), ("localhost", 2), ("localhost", 3):
        root = Root(tmp_path / f"root{serial}", name, slots=1, serial=serial)
        fabscope("snapshot", "--host", "--interval", "0.01", "-o", f"{tmp_path}/hosts/", env=root.env, status=0)
    assert sorted(os.listdir(tmp_path / "hosts")) == ["0x0200000000020000.txt", "0x0200000000030000.txt", "gpu01.txt"]
    found = records((tmp_path / "hosts/gpu01.txt").read_text())
    assert int(found["host"][0]["growth_ms"]) >= 10 and found["port"][0]["growth"]["symbol_errors"] == "0"
    dump = shutil.copy(ROOT / "examples/faulty-fabric/ibnetdiscover.txt", tmp_path / "hosts/0x0200000000030000.txt")
    for words, reason in ((["-o", tmp_path / "hosts"], "will not replace"), ([dump], "takes no file")):
        assert reason in fabscope("snapshot", "--host", *words, env=root.env, status=3).stderr


SAVED = ("state", "phys_state", "mtu", "technology")  # what the reader of saved ibv_devinfo must find too


def incomplete(path):
    return [finding["summary"] for finding in check(path)["findings"] if finding["kind"] == "incomplete-input"]


GUEST = """
timeout 60 ibv_rc_pingpong -d rxe0 -g 1 -r 1 -n 50 >/dev/null & await-port 18515
tc qdisc add dev roce1 root netem duplicate 30%
timeout 60 ibv_rc_pingpong -d rxe1 -g 1 -r 1 -n 50 localhost >/dev/null; wait
ip link set roce1 mtu 4200
ip link add idle type veth peer name idle1 && rdma link add rxe2 type rxe netdev idle
chmod 600 /dev/infiniband/uverbs2
setpriv --reuid 65534 --regid 65534 --clear-groups "$0" snapshot --host >ours
for device in rxe0 rxe1 rxe2; do ibv_devinfo -v -d $device >$device; done
rdma -j link >links
rdma -j statistic show link >statistics
"""


@pytest.mark.plain_build
@pytest.mark.skipif(platform.machine() != "x86_64", reason="the guest runs the host's programs")
def test_a_real_kernels_tools_agree(tmp_path):
    tmp_path.chmod(0o755)
    shutil.copy(FABSCOPE, tmp_path)
    run(LAB / "vm", "run", "--timeout", 300, "--", "bash", "-c", GUEST, "./fabscope", cwd=tmp_path, timeout=900, status=0)
    found = records((tmp_path / "ours").read_text())
    links, statistics = ({row["ifname"]: row for row in json.loads((tmp_path / name).read_text())} for name in ("links", "statistics"))
    assert [adapter["name"] for adapter in found["adapter"]] == sorted(links) == ["rxe0", "rxe1", "rxe2"]
    assert [adapter["verbs_node"] for adapter in found["adapter"]] == ["1", "1", "4"]
    assert found["host"][0].items() >= {"host": "lab", "cm_node": "1", "memlock": str(2**64 - 1)}.items()
    assert {"rdma_rxe", "ib_uverbs"} <= {setting["name"] for setting in found["setting"]}
    for index, (adapter, port) in enumerate(zip(found["adapter"], found["port"])):
        name = adapter["name"]
        devinfo = (tmp_path / name).read_text()
        told = dict(re.findall(r"^\s*(\w+):\s+(.*)", devinfo, re.MULTILINE))
        assert (int(adapter["guid"], 16), int(adapter["system_guid"], 16)) == tuple(
            int(told[key].replace(":", ""), 16) for key in ("node_guid", "sys_image_guid"))
        assert (told["state"][-2], told["phys_state"][-2], told["link_layer"]) == (port["state"], port["phys_state"], "Ethernet")
        assert told["active_mtu"].split()[0] == port["mtu"]
        assert (links[name]["netdev"], links[name]["state"]) == (port["netdev"], {"4": "ACTIVE", "1": "DOWN"}[port["state"]])
        gids = [gid for gid in found["gid"] if int(gid.get("port", 0)) == index]
        listed = re.findall(r"GID\[ *(\d+)\]:\s+(\S+), RoCE v(\d)", devinfo)
        assert [(gid.get("index", "0"), gid["gid"], gid["roce_version"]) for gid in gids] == [
            (at, ipaddress.IPv6Address(gid).packed.hex(), version) for at, gid, version in listed]
        saved, = saved_hosts(tmp_path / name).values()
        assert "gap" not in saved and saved["adapter"][0]["guid"] == adapter["guid"]
        assert [saved["port"][0][key] for key in SAVED] == [port[key] for key in SAVED]
        assert [gid["gid"] for gid in saved.get("gid", [])] == [gid["gid"] for gid in gids] and not incomplete(tmp_path / name)
        assert port["counters"] == {ours: str(statistics[name][theirs]) for ours, theirs in {
            "req_transport_retries_exceeded": "retry_exceeded_err", "req_rnr_retries_exceeded": "retry_rnr_exceeded_err",
            "packet_seq_err": "rcvd_seq_err", "out_of_sequence": "out_of_seq_request", "duplicate_request": "duplicate_request",
            "out_of_buffer": "send_rnr_err", "rnr_nak_retry_err": "rcvd_rnr_err"}.items()}
    assert int(found["port"][0]["counters"]["duplicate_request"]) > 0
