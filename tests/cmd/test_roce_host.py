"""The Ethernet side of `snapshot --host`: on veth in a network namespace, with a stand-in for the drivers."""

import errno
import json
import os
import platform
import re
import shutil
import struct
import sys

import pytest
from host_roots import records
from support import BUILD, FABSCOPE, LAB, run

sys.path.insert(0, str(LAB))
import nics  # noqa: E402
from nics import Nic  # noqa: E402

STANDIN = BUILD / "libnic-standin.so"
PFC, DSCP_MAP, ECN, PAUSE, NEIGHBOURS, PEER_PFC, PEER_PRIORITY = 1, 2, 4, 8, 32, 64, 128


class Host:
    """Each adapter is on its own veth. Every command gets a fresh namespace."""

    def __init__(self, folder):
        self.folder, self.setup = folder, []
        for name in ("nics", "sys", "bin"):
            (folder / name).mkdir()
        (folder / "nics/log").touch()
        self.env = {**os.environ, "FABSCOPE_SYSFS": f"{folder}/sys", "FS_NICS": f"{folder}/nics",
                    "PATH": f"{folder}/bin:{os.environ['PATH']}",
                    "FABSCOPE_LLDPD_SOCKET": f"{folder}/lldpd", "ASAN_OPTIONS": "exitcode=99:verify_asan_link_order=0"}
        self.lldpcli("echo 'unable to connect to socket: No such file or directory' >&2; exit 1")

    def add(self, index, nic=None, plugged=True):
        mac = f"02:00:00:00:00:{index + 1:02x}"
        self.setup += [f"link add eth{index} address {mac} mtu 9000 up type veth peer name far{index}"]
        self.setup += [f"link set far{index} up"] * plugged
        nics.write_port(self.folder / "sys", f"mlx5_{index}", f"eth{index}", mac)
        if nic:
            nic.write(self.folder / f"nics/eth{index}")
        return self

    def write(self, path, text):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_text(text + "\n")

    def lldpcli(self, script):
        self.write("bin/lldpcli", f"#!/bin/sh\n{script}")
        (self.folder / "bin/lldpcli").chmod(0o755)

    def shell(self, script, status=0):
        self.write("setup", "\n".join(self.setup))
        return run("unshare", "-rn", "sh", "-ec", f"ip -batch setup; export LD_PRELOAD={STANDIN}; {script}",
                   env=self.env, cwd=self.folder, status=status, timeout=60).stdout

    def snapshot(self, options="", before=":"):
        """Its records, and under "ports" the parts of each interface by its name."""
        text = self.shell(f"{before}; {FABSCOPE} snapshot --host {options}")
        return with_ports(text)

    def check(self):
        return json.loads(self.shell(f"{FABSCOPE} check --host --json || [ $? -lt 3 ]"))

    def requests(self):
        return [line.split() for line in (self.folder / "nics/log").read_text().splitlines()]


def with_ports(text):
    found = {**records(text), "ports": {}}
    for piece in re.split(r"(?m)^(?=\S+ \S+ interface )", text)[1:]:
        parts = {kind: items[0] for kind, items in records(piece).items()}
        found["ports"][parts["interface"]["name"]] = parts
    return found


def gaps(found, subject):
    return [gap["text"] for gap in found.get("gap", []) if gap["subject"] == subject]


def number(record, key):
    return int(record.get(key, "0"), 0)


def dscp_map(record, key="dscp_priority"):
    return {dscp: priority for dscp, priority in enumerate(bytes.fromhex(record[key]).ljust(64, b"\0")) if priority != 255}


@pytest.fixture
def host(tmp_path):
    if not STANDIN.exists() or run("unshare", "-rn", "ip", "link", "add", "type", "veth").returncode:
        pytest.skip("needs the roce part, and a network namespace")
    return Host(tmp_path)


def test_dcb_prints_what_we_read(host):
    rows = [(nics.DSCP, 3, 26), (nics.DSCP, 6, 48), (nics.DSCP, 0, 63), (nics.UDP, 5, 4791)]
    host.add(0, Nic(pfc=0x28, pfc_sent=[*range(10, 18)], pfc_received=[2**40 + p for p in range(8)], rows=rows))
    pfc, applications = map(json.loads, host.shell("dcb -j -s pfc show dev eth0; dcb -j -N app show dev eth0").splitlines())
    ours = host.snapshot()["ports"]["eth0"]
    enabled = [p for p in range(8) if pfc["prio_pfc"][p]]
    assert enabled == [3, 5] and number(ours["ethernet"], "pfc") == sum(1 << p for p in enabled)
    assert {key: int(value) for key, value in ours["counters"].items() if "pfc" in key} == {
        f"{name}_{p}": pfc[theirs][p] for p in enabled for name, theirs in (("xmit_pfc", "requests"), ("rcv_pfc", "indications"))}
    assert dscp_map(ours["ethernet"]) == dict(applications["dscp_prio"]) == {26: 3, 48: 6, 63: 0}
    assert ours["ethernet"]["trust"] == "2"


@pytest.mark.parametrize("nic, fec_mode", [
    (Nic(mbps=100000, lanes=4, pfc=0, pause=(True, False), pause_counts=(5, 6), fec_counts=(900, 7)), 2),
    (Nic(mbps=100000, lanes=2, pfc=0, pause=(False, True), pause_counts=(0, 2**33)), 4),
    (Nic(mbps=25000, lanes=1, pfc=0, pause=(True, True), fec="BaseR"), 1),
    (Nic(mbps=200000, lanes=4, pfc=0, pause=(True, True), fec="LLRS"), 3),
    (Nic(mbps=40000, lanes=4, pfc=0, pause=(True, True), fec="None"), 0),
])
def test_ethtool_prints_what_we_read(host, nic, fec_mode):
    nic.counters = {"rx0_packets": 1, "rx_crc_errors_phy": 12, "rx_prio3_buf_discard": 2**63, "rx_bytes_phy": 4000}
    told = dict(re.findall(r"(?m)^\s*([^:\n]+):[ \t]+(\S+)$", host.add(0, nic).shell(
        "ethtool eth0; ethtool -I -a eth0; ethtool -I --show-fec eth0; ethtool -S eth0")))
    ours = host.snapshot()["ports"]["eth0"]
    speeds = [10, 100, 1000, 2500, 5000, 10000, 20000, 25000, 40000, 50000, 56000, 100000, 200000]
    assert f"{speeds[number(ours['interface'], 'speed_active').bit_length() - 1]}Mb/s" == told["Speed"]
    assert ours["ethernet"]["lanes"] == told["Lanes"]
    assert number(ours["ethernet"], "pause") == (told["RX"] == "on") + 2 * (told["TX"] == "on") != 0
    assert (told["Active FEC encoding"], number(ours["phy"], "fec_mode")) == (nic.fec.replace("None", "Off"), fec_mode)
    for key, theirs in {"rcv_pauses": "rx_pause_frames", "xmit_pauses": "tx_pause_frames", "fec_corrected_blocks": "corrected_blocks",
                        "fec_uncorrectable_blocks": "uncorrectable_blocks", "crc_errors": "rx_crc_errors_phy",
                        "rcv_drops_3": "rx_prio3_buf_discard"}.items():
        assert ours["counters"][key] == told[theirs]
    assert 4 * number(ours["counters"], "rcv_data") == int(told["rx_bytes_phy"])


@pytest.mark.parametrize("make, lanes, flags", [(nics.sfp, 1, ()), (nics.qsfp, 4, range(3, 22)), (nics.cmis, 8, range(8, 14))])
def test_ethtool_decodes_the_module_as_we_do(host, make, lanes, flags):
    light = [0.8 - lane / 10 for lane in range(lanes)]
    ours = host.add(0, Nic(module=make(light, celsius=-2.5))).snapshot()["ports"]["eth0"]["cable"]
    # A read of a module's flags clears them.
    for bus, page, offset, size in (map(int, request[2:]) for request in host.requests() if request[1] == "module"):
        assert not set(range(offset, offset + size)) & set(range(134, 154) if page == 0x11 else () if page else flags)
    told = re.findall(r"(?m)^\s*(.*?)\s*: (\S+)", host.shell("ethtool -m eth0"))
    for key, theirs in {"vendor": "Vendor name", "part": "Vendor PN", "serial": "Vendor SN", "revision": "Vendor rev"}.items():
        assert ours[key] == dict(told)[theirs]
    sensors = {"temperature": "Module temperature", "voltage": "Module voltage", "rx": "Laser rx power", "tx": "Laser output power"}
    for key, theirs in sensors.items():
        for side in ("low", "high"):
            assert float(ours[f"{key}_{side}"]) == float(dict(told)[f"{theirs} {side} alarm threshold"])
    for key in ("temperature", "voltage"):
        assert float(ours[key]) == float(dict(told)[sensors[key]])
    for key, pattern in (("rx", "R[a-z]+ signal .*"), ("tx", "Transmit avg.*|Laser output power")):
        powers = struct.unpack("8d", bytes.fromhex(ours[f"{key}_power"]).ljust(64, b"\0"))[:lanes]
        assert list(powers) == [float(value) for name, value in told if re.fullmatch(pattern, name)]
        assert number(ours, f"{key}_known") == 2**lanes - 1


def test_nothing_is_set(host):
    host.add(0, Nic()).snapshot()
    assert {request[1] for request in host.requests()} == {
        nics.DCB, nics.LINK_MODES, nics.PAUSE, nics.FEC, nics.DRIVER, nics.NAMES, nics.VALUES, "module"}


def test_check_reads_only_the_modules_of_ports_with_trouble(host):
    host.add(0, Nic()).add(1, Nic(counters={"rx_crc_errors_phy": 1})).add(2, Nic(), plugged=False).check()
    assert {request[0] for request in host.requests() if request[1] == "module"} == {"eth1", "eth2"}


def test_check_finds_errors_and_weak_light_on_the_interface(host):
    found = host.add(0, Nic()).add(1, Nic(counters={"rx_crc_errors_phy": 5000}, module=nics.qsfp([0.8, 0.8, 0.01, 0.8]))).check()
    text = json.dumps([finding for finding in found["findings"] if finding["kind"] != "roce-gid"])
    assert "5,000 CRC errors" in text and '"rx_power": {"value": 0.01' in text and "eth0" not in text and "mlx5_0" not in text


def test_what_a_driver_refuses_stays_unknown(host):
    errors = {nics.DCB: errno.EIO, nics.PAUSE: errno.EOPNOTSUPP, nics.FEC: errno.EOPNOTSUPP, nics.VALUES: errno.EBUSY,
              "module": errno.EPERM}
    found = host.add(0, Nic()).add(1, Nic(errors=errors)).add(2).snapshot()
    for name in ("eth1", "eth2"):
        port = found["ports"][name]
        assert port["ethernet"].keys() <= {"mac", "lanes"} and not {"phy", "cable"} & port.keys()
        assert "crc_errors" not in port.get("counters", {})
    assert gaps(found, "pfc") == ["did not read PFC and the DSCP map of eth1: Input/output error",
                                  "did not read PFC and the DSCP map of eth2: the driver or the kernel does not offer that"]
    assert gaps(found, "pauses") == ["did not read the pause mode of eth1, eth2: the driver or the kernel does not offer that"]
    assert gaps(found, "cables")[0] == "did not read the modules of eth1: that needs root"
    assert host.check()["status"] != "ok"


@pytest.mark.parametrize("nic, files, expected", [
    (Nic(rows=[]), {}, {"trust": 1, "known": PFC | PAUSE}),
    (Nic(rows=[], driver="bnxt_en"), {}, {"trust": 0}),
    (Nic(rows=[]), {"qos/trust": "dscp"}, {"trust": 2, "known": PFC | PAUSE}),
    (Nic(peer_pfc=0x10, peer_rows=[(nics.UDP, 4, 4791)]), {},
     {"peer_pfc": 0x10, "peer_roce_priority": 4, "known": PFC | DSCP_MAP | PAUSE | PEER_PFC | PEER_PRIORITY}),
    (Nic(), {f"ecn/roce_{role}/enable/{p}": str(int(p in on)) for role, on in (("np", (0, 3)), ("rp", (3, 4))) for p in range(8)},
     {"ecn": 0x08, "known": PFC | DSCP_MAP | PAUSE | ECN}),
])
def test_trust_ecn_and_the_peers_settings(host, nic, files, expected):
    for path, text in files.items():
        host.write(f"sys/class/net/eth0/{path}", text)
    ours = host.add(0, nic).snapshot()["ports"]["eth0"]["ethernet"]
    assert {key: number(ours, key) for key in expected} == expected


def test_pauses_are_not_counted_as_the_other_kind(host):
    ports = host.add(0, Nic(pause_counts=(9, 9))).add(1, Nic(pfc=0, pfc_received=[9] + [0] * 7)).snapshot()["ports"]
    assert not [key for port in ports.values() for key in port["counters"] if "pause" in key or "pfc" in key]


def test_an_interval_gives_growth(host):
    def counters(errors):
        return {"rx_crc_errors_phy": errors, "rx_bits_phy": errors * 10**9, "rx_corrected_bits_phy": errors * 7}

    host.add(0, Nic(counters=counters(100)))
    Nic(counters=counters(130)).write(host.folder / "later/eth0")
    change = f"(timeout 30 sh -c 'until grep -q {nics.FEC} nics/log; do sleep 0.02; done'; cp later/eth0/values nics/eth0) >/dev/null & :"
    port = host.snapshot("--interval 1.5", change)["ports"]["eth0"]
    assert (port["counters"]["crc_errors"], port["growth"]["crc_errors"], port["bit_growth"]["raw"]) == ("130", "30", "210")
    assert float(port["bit_errors"]["raw"]) == pytest.approx(7e-9)


def test_a_driver_that_hangs_is_named_and_the_rest_is_kept(host):
    found = host.add(0, Nic()).add(1, Nic(hangs=nics.DCB)).snapshot()
    assert gaps(found, "roce")[0].startswith("eth1 did not answer in 5 s when asked for PFC")
    assert [number(port["ethernet"], "pfc") for port in found["ports"].values()] == [8, 0]


def test_addresses_rules_and_arp_settings_are_those_of_roce_alone(host):
    host.add(0).add(1, plugged=False)
    host.setup += ["link add eno1 up type veth peer name far9", "address add 192.0.2.9/24 dev eno1", "address add 10.1.0.5/16 dev eth0",
                   "address add 10.2.0.5 peer 10.2.0.4/31 dev eth1", "address add 2001:db8::5/64 dev eth0 nodad",
                   "rule add from 10.1.0.0/17 table 1000",
                   "rule add from 10.1.128.0/17 table 4", "rule add from 192.0.2.9 table 5", "rule add oif eth1 table 6",
                   "rule add not from 10.1.0.5 table 7", "rule add from 10.2.0.5 prohibit"]
    found = host.snapshot(before="echo 2 >/proc/sys/net/ipv4/conf/eth1/arp_ignore")
    assert {name: (port["interface"]["state"], port["interface"]["mtu"]) for name, port in found["ports"].items()} == {
        "eth0": ("4", "9000"), "eth1": ("1", "9000")}
    assert {(address["netdev"], address["address"].lstrip("0"), address["prefix_length"]) for address in found["address"]} == {
        ("eth0", "ffff0a010005", "112"), ("eth1", "ffff0a020005", "127"), ("eth0", "20010db8" + "0" * 23 + "5", "64")}
    assert {(rule["table"], rule.get("prefix_length"), rule.get("netdev")) for rule in found["routing_rule"]} == {
        ("1000", "113", None), ("6", None, "eth1")}
    settings = {setting["name"]: setting["value"] for setting in found["setting"]}
    assert settings["net.ipv4.conf.eth1.arp_ignore"] == "2" and {name.split(".")[3] for name in settings} == {"all", "eth0", "eth1"}


@pytest.mark.parametrize("path, text", [("class/infiniband/mlx5_0/ports/1/gids/0", "fe80:0000:0000:0000:0e42:a1ff:fe00:0001"),
                                        ("class/net/eth0/address", "0c:42:a1:00:00:01")])
def test_another_machines_sysfs_gets_none_of_our_interfaces(host, path, text):
    host.add(0, Nic()).write(f"sys/{path}", text)
    host.setup += ["address add 10.1.0.5/16 dev eth0"]
    host.write("sys/class/infiniband/mlx5_0/ports/1/gids/1", "0000:0000:0000:0000:0000:ffff:0a01:0005")
    host.lldpcli("touch asked")
    found = host.snapshot()
    assert not {"interface", "address", "setting"} & found.keys() and not host.requests() and not (host.folder / "asked").exists()
    assert "no interface of that name and MAC address" in gaps(found, "roce")[0]


def test_a_virtual_function_leads_to_its_physical_port(host):
    host.add(0, Nic()).add(1, Nic(pfc=0xff))
    host.setup += ["link add a_stand_in type veth peer name far9"]
    host.write("sys/class/net/a_stand_in/phys_port_name", "pf0vf0")
    for name in ("a_stand_in", "eth0"):
        (host.folder / "sys/class/net/eth1/device/physfn/net" / name).mkdir(parents=True)
    found = host.snapshot()
    assert list(found["ports"]) == ["eth0"] and [port.get("lower_netdev") for port in found["port"]] == [None, "eth0"]


def entry(name, **more):
    return {"name": name, "via": "LLDP", "chassis": [{"id": [{"type": "mac", "value": "0C:42:A1:00:00:01"}], "name": [{"value": "leaf1"}]}],
            "port": [{"id": [{"type": "ifname", "value": "swp1"}]}], **more}


def test_silence_counts_only_where_lldpd_listens(host):
    modes = enumerate(("RX and TX", "RX only", "TX only"))
    answers = {"neighbors": [entry("eth0"), entry("eno1")],
               "interfaces": [entry(f"eth{n}", via="unknown", status=[{"value": mode}]) for n, mode in modes]}
    for what, entries in answers.items():
        host.write(what, json.dumps({"lldp": [{"interface": entries}]}))
    host.lldpcli('[ "$1 $2" = "-u $FABSCOPE_LLDPD_SOCKET" ] && cat "$6"')
    found = host.add(0, Nic(peer_pfc=0x10)).add(1).add(2).snapshot()
    ports = [port["ethernet"] for port in found["ports"].values()]
    assert [(number(port, "known") & NEIGHBOURS, number(port, "neighbour_count")) for port in ports] == [(32, 1), (32, 0), (0, 0)]
    assert ports[0].items() >= {"peer_chassis": "0c:42:a1:00:00:01", "peer_name": "leaf1", "peer_port": "swp1", "peer_pfc": "0x10"}.items()
    assert "does not listen on every RoCE port, such as eth2" in gaps(found, "neighbours")[0]


@pytest.mark.parametrize("script, advice", [
    ("echo 'unable to connect to socket /run/lldpd.socket: Permission denied' >&2; exit 1", "run as root, or join the group"),
    ("echo 'unable to connect to socket /run/lldpd.socket: Connection refused' >&2; exit 1", "lldpd does not run; start it"),
    ("echo 'LLDP neighbors:'", "was not understood"),
    ("exec sleep 30", "did not answer in 2 s"),
])
def test_a_failure_of_lldpd_says_what_to_do(host, script, advice):
    host.lldpcli(script)
    found = host.add(0).snapshot()
    assert advice in gaps(found, "neighbours")[0] and not number(found["ports"]["eth0"]["ethernet"], "known")


GUEST = """
for n in 0 1 2; do ip link add nic$n address 02:00:00:00:09:0$n type veth peer name far$n; ip link set far$n up; done
ip link add lag type bond mode active-backup
ip link set nic0 master lag; ip link set nic1 master lag; ip link set lag up
ip link add link lag name lag.7 up type vlan id 7; ip address add 10.7.0.1/24 dev lag.7
ip link add red up type vrf table 77; ip link set nic2 master red up; ip address add 10.8.0.1/24 dev nic2
rdma link add rxe2 type rxe netdev lag; rdma link add rxe3 type rxe netdev nic2
FABSCOPE_SYSFS=tagged "$0" snapshot --host >vlan
setpriv --reuid 65534 --regid 65534 --clear-groups "$0" snapshot --host >stacked
for n in 2 3; do rdma link delete rxe$n; done

echo NCCL_IB_GID_INDEX=1 >/etc/nccl.conf
"$0" check --host --json >sound
# The new address takes the next free index, and the old one leaves a hole.
ip address add 198.18.0.2/24 dev roce1; ip address del 192.0.2.2/24 dev roce1; ip address del 2001:db8::2/64 dev roce1
timeout 30 sh -c 'while grep -qs c000 /sys/class/infiniband/rxe1/ports/1/gids/1; do sleep 0.1; done'
"$0" check --host --json >moved
ibv_devinfo -v -d rxe1 >devinfo
"""


@pytest.mark.plain_build
@pytest.mark.skipif(platform.machine() != "x86_64" or not STANDIN.exists(), reason="the guest runs the host's programs")
def test_a_real_kernels_bond_vlan_vrf_and_moved_gid(tmp_path):
    tmp_path.chmod(0o755)
    shutil.copy(FABSCOPE, tmp_path)
    nics.write_port(tmp_path / "tagged", "mlx5_0", "lag.7", "02:00:00:00:09:00")  # Soft-RoCE refuses a VLAN
    run(LAB / "vm", "run", "--timeout", 200, "--", "bash", "-c", GUEST, "./fabscope", cwd=tmp_path, timeout=800, status=0)
    found = with_ports((tmp_path / "stacked").read_text())
    assert {name: (port["ethernet"].get("lag"), port["ethernet"]["mac"][-3:]) for name, port in found["ports"].items()} == {
        "roce0": (None, "101"), "roce1": (None, "102"), "nic0": ("lag", "900"), "nic1": ("lag", "901"), "nic2": (None, "902")}
    vlan = with_ports((tmp_path / "vlan").read_text())
    assert vlan["port"][0]["lower_netdev"] == "lag" and list(vlan["ports"]) == ["nic0", "nic1"]
    assert "net.ipv4.conf.lag/7.arp_ignore" in [setting["name"] for setting in found["setting"]]
    assert {"netdev": "nic2", "table": "77"} in found["routing_rule"]
    assert gaps(found, "cables") == ["did not read the modules of the RoCE ports: that needs root"]

    [index] = re.findall(r"GID\[ *(\d+)\]:\s+::ffff:198.18.0.2", (tmp_path / "devinfo").read_text())
    sound, moved = ([finding for finding in json.loads((tmp_path / name).read_text())["findings"] if finding["kind"] == "roce-gid"]
                    for name in ("sound", "moved"))
    assert not sound and len(moved) == 1 and index != "1"
    assert "rxe1" in moved[0]["summary"] and f"index {index}" in moved[0]["summary"]
