"""One snapshot of a whole site, and `--anonymize` on it."""

import ipaddress
import itertools
import os
import re
import struct
from collections import Counter

import pytest
from host_listings import adapter, hosts_in, payload, saved_hosts, write_sysfs
from site_files import EXAMPLE, write_infiniband, write_roce
from support import check, fabscope

FAULTS = [word for name in ("pfc", "mtu", "gid-moved", "trust", "rail-swap", "crc", "weak-light", "ecn") for word in ("--fault", name)]


def write_mixed(folder):
    write_roce(folder, "--rails", 2, *FAULTS)
    return write_infiniband(folder)


SITES = {
    "mixed": write_mixed,
    "hosts alone": lambda folder: write_roce(folder, "--only", "hosts", "--no-lldpd", "--fault", "gid-missing"),
    "leaves by LLDP": lambda folder: write_roce(folder, "--only", "hosts", "--rails", 2, "--one-subnet", "--fault", "source-routing"),
    "switches alone": lambda folder: write_roce(folder, "--only", "switches", "--fault", "trunk-down"),
    "bonds": lambda folder: write_roce(folder, "--bond", "--system", "cumulus", "--upper-system", "nexus", "--fault", "host-link-down"),
}


@pytest.fixture(scope="module", params=SITES)
def site(request, tmp_path_factory):
    return SITES[request.param](tmp_path_factory.mktemp("acme-site"))


def save(tmp_path, *arguments, name="site.fab"):
    fabscope("snapshot", *arguments, "-o", tmp_path / name, status=0)
    return tmp_path / name


def version(path):
    return struct.unpack_from("<I", path.read_bytes(), 12)[0]


def test_a_snapshot_gives_the_findings_of_its_files(site, tmp_path):
    saved = save(tmp_path, site)
    assert version(saved) == 2
    assert check(saved) == check(site) and check(site)["findings"]
    assert check(save(tmp_path, saved, name="again.fab")) == check(site)


def test_one_subnet_alone_stays_open_to_the_first_release(tmp_path):
    assert version(save(tmp_path, EXAMPLE)) == 1


def test_a_snapshot_takes_further_files(tmp_path):
    site = write_infiniband(tmp_path / "site")
    saved = save(tmp_path, site / "compute", site / "ibstat.txt")
    assert {f["key"] for f in check(saved, site / "storage")["findings"]} == {f["key"] for f in check(site)["findings"]}


def test_switches_are_not_assembled_twice(tmp_path):
    site = write_roce(tmp_path / "site")
    assert "holds these Ethernet switches already" in fabscope("check", save(tmp_path, site), site / "switches", status=3).stderr


def outline(result):
    return Counter((f["kind"], f["severity"], len(f["ports"]), len(f["hosts"])) for f in result["findings"])


def test_anonymizing_keeps_the_findings(site, tmp_path):
    hidden, plain = check(save(tmp_path, "--anonymize", site)), check(site)
    assert outline(hidden) == outline(plain)
    assert {row["check"] for row in hidden["not_checked"]} == {row["check"] for row in plain["not_checked"]}


def varint(number):
    return bytes([number & 127 | 128]) + varint(number >> 7) if number > 127 else bytes([number])


def spellings(number):
    return [varint(number), f"{number:x}".encode(), number.to_bytes(8, "big"), number.to_bytes(8, "little")]


def test_anonymizing_leaves_no_name_or_address(site, tmp_path):
    plain, hidden = (payload(save(tmp_path, *words, site, name=f"{len(words)}.fab").read_bytes()) for words in ([], ["--anonymize"]))
    text = plain.decode(errors="replace")
    names = r"acme-site|(?:gpu|node|leaf|spine|edge|core)\d{3}|compute|storage|SONiC|(?:\w\w:){5}\w\w"
    secrets = {word.encode() for word in re.findall(names, text)}
    secrets |= {word.encode() for word in re.findall(r"(?:gid|address|source|serial)=(\w{10,})", text)}
    secrets |= {form for word in re.findall(r"(?:guid|mac)=(0x\w+)", text) for form in spellings(int(word, 16))}
    secrets |= {form for f in check(site)["findings"] for port in f["ports"]
                if int(port["guid"], 16) for form in spellings(int(port["guid"], 16))}
    assert len(secrets) > 20
    assert [secret for secret in secrets if secret in hidden] == []


def host_text(name, *lines):
    rows = ["host known=0xff", "adapter name=acme_hca0 guid=0x1234567890abcdef description=gpu7%20acme_hca0",
            "port technology=3 num=1 state=4 netdev=acme0", *lines]
    return "".join(f"@fabscope1 {name} {row}\n" for row in (*rows, f"end lines={len(rows) + 1}"))


def test_addresses_keep_their_subnets_and_their_kinds(tmp_path):
    given = [ipaddress.ip_address(text) for text in (
        "::ffff:10.1.2.3", "::ffff:10.1.2.2", "::ffff:10.1.3.200", "::ffff:10.200.0.1", "::ffff:192.168.7.1", "::ffff:169.254.9.9",
        "2001:db8:1::5", "2001:db8:1::6", "2001:db8:2::5", "fe80::1234:5678:90ab:cdef", "::ffff:127.0.0.1")]
    (tmp_path / "host").write_text(host_text("gpu7", *(f"gid index={i} gid={a.packed.hex()}" for i, a in enumerate(given))))
    host, = saved_hosts("--anonymize", tmp_path / "host").values()
    got = [ipaddress.ip_address(bytes.fromhex(gid["gid"])) for gid in host["gid"]]

    def kind(a):
        return bool(a.ipv4_mapped), (a.ipv4_mapped or a).is_link_local, (a.ipv4_mapped or a).is_loopback, (a.ipv4_mapped or a).is_multicast
    assert list(map(kind, got)) == list(map(kind, given)) and set(got) & set(given) == {given[-1]}
    for one, other in (*itertools.combinations(range(4), 2), *itertools.combinations(range(6, 9), 2)):
        assert (int(got[one]) ^ int(got[other])).bit_length() == (int(given[one]) ^ int(given[other])).bit_length()
    assert got[4].packed[12] != got[0].packed[12]
    assert int(got[9]) % 2**64 == int(host["adapter"][0]["guid"], 16)


def test_settings_keep_their_sense_and_lose_their_names(tmp_path):
    settings = {"NCCL_IB_HCA": "=mlx5_0:1,acme_hca0:1", "NCCL_SOCKET_IFNAME": "^docker,acme0", "NCCL_IB_GID_INDEX": "3",
                "NCCL_DEBUG": "WARN",
                "NCCL_TOPO_FILE": "/home/acme/topo.xml", "NCCL_COMM_ID": "gpu7.acme.example:4000", "NCCL_IB_ADDR_RANGE": "10.9.8.0/24",
                "ACME_TOKEN": "10.9.8.7:99"}
    (tmp_path / "host").write_text(host_text("gpu7", *(f"setting origin=1 name={name} value={value}" for name, value in settings.items()),
                                             "setting origin=2 name=net.ipv4.conf.acme0.arp_ignore value=1"))
    (name, host), = saved_hosts("--anonymize", tmp_path / "host").items()
    got = {row["name"]: row["value"] for row in host["setting"]}
    device, netdev = host["adapter"][0]["name"], host["port"][0]["netdev"]
    assert not re.search(r"acme|gpu7|10\.9\.", str(host), re.IGNORECASE)
    assert host["adapter"][0]["description"] == f"{name} {device}"
    assert {"NCCL_IB_HCA": f"=mlx5_0:1,{device}:1", "NCCL_SOCKET_IFNAME": f"^docker,{netdev}", "NCCL_IB_GID_INDEX": "3",
            "NCCL_DEBUG": "WARN",
            "NCCL_COMM_ID": f"{name}:4000", f"net.ipv4.conf.{netdev}.arp_ignore": "1"}.items() <= got.items()
    assert ipaddress.ip_network(got["NCCL_IB_ADDR_RANGE"], strict=False).prefixlen == 24


def test_hosts_that_anonymize_themselves_stay_apart(tmp_path):
    own = adapter(1, 0)
    (write_sysfs(tmp_path, [own]) / "mlx5_0/node_guid").write_text(own.colons)
    env = {**os.environ, "FABSCOPE_SYSFS": str(tmp_path)}
    text = "".join(fabscope("snapshot", "--host", "--anonymize", env=env, status=0).stdout for _ in range(3))
    hosts = hosts_in(text)
    assert len({host["adapter"][0]["guid"] for host in hosts.values()}) == 3
    assert os.uname().nodename.split(".")[0] not in hosts and f"{own.guid:x}" not in text
