"""Saved `ethtool -S` and `lldpctl` JSON."""

import json

import pytest
from failing_malloc import faults_without_memory
from support import FIELD, LAB, PEERS, check, fabscope, needs_shared, run

MLX5 = {"rx_packets": 9, "rx0_packets": 9, "rx_packets_phy": 9, "rx_crc_errors_phy": 0, "tx_prio7_bytes": 0, "rx_prio3_pause": 0,
        "module_bad_shorted": 0}


def ethtool(errors=0, counters=MLX5):
    return "NIC statistics:\n" + "".join(f"     {name}: {value}\n" for name, value in (counters | {"rx_crc_errors_phy": errors}).items())


def lldpctl(*neighbours, indent=2, **port):
    """In the format json, for (interface, switch, its port)."""
    entries = [{name: {"via": "LLDP", "rid": "1", "port": {"id": {"type": "ifname", "value": far}, **port}, "chassis": {
        switch: {"id": {"type": "local", "value": switch}, "descr": 'a "[{', "capability": {"type": "Bridge", "enabled": True}}}}}
        for name, switch, far in neighbours]
    return json.dumps({"lldp": {"interface": entries[0] if len(entries) == 1 else entries} if entries else {}}, indent=indent) + "\n"


def prefixed(**outputs):
    """Interleaved, line by line."""
    lines = [(number, f"{host}: {line}\n") for host, text in outputs.items() for number, line in enumerate(text.splitlines())]
    return "".join(line for _, line in sorted(lines))


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def errors_of(result):
    """The places that have CRC errors."""
    return {(port["host"], port["label"]): port["measurements"]["crc_errors"]["value"] for finding in result["findings"]
            for port in finding["ports"] if port.get("measurements", {}).get("crc_errors", {}).get("value")}


def said(result):
    return json.dumps([result["findings"], result["not_checked"]])


@pytest.mark.parametrize("files", [
    {"gpu2/ens1f0np0.txt": ethtool(70), "gpu2/ens2f0np0.txt": ethtool(), "gpu1/ens1f0np0.txt": ethtool()},
    {"gpu2/ethtool/ens1f0np0": ethtool(70)},
    {"gpu2/ethtool_-S_ens1f0np0": ethtool(70)},
    {"ens1f0np0/gpu2": ethtool(70)},
    {"ethtool-S-gpu2-ens1f0np0.txt": ethtool(70)},
    {"gpu2.example.org.ens1f0np0.stats": ethtool(70).replace("\n", "\r\n")},
    {"gpu2_ens1f0np0.txt": "rx_crc_errors_phy: 70"},
    {"x": f"[root@gpu2 ~]# ethtool -S eth5\n{ethtool()}"
          "[root@gpu2 ~]# ethtool -S ens1f0np0 | grep crc\n  rx_crc_errors_phy: 70\n[root@gpu2 ~]# "},
    {"x": f"ann@login:~$ ssh gpu1 ethtool -S ens1f0np0\n{ethtool()}ann@login:~$ ssh gpu2 sudo ethtool -S ens1f0np0\n{ethtool(70)}"},
    {"gpu2.txt": f"== eth5 ==\n{ethtool()}== ens1f0np0 ==\n{ethtool(70)}"},
    {"gpu2.txt": prefixed(eth5=ethtool(), ens1f0np0=ethtool(70))},
    {"x": f"gpu1\neth5\n{ethtool()}gpu2\neth5\n{ethtool()}ens1f0np0\n{ethtool(70)}"},
    {"ens1f0np0.txt": prefixed(gpu1=ethtool(), gpu2=ethtool(70))},
    {"x": "".join(f"$ pdsh -w gpu[1-2] ethtool -S {name}\n" + prefixed(gpu1=ethtool(), gpu2=ethtool(errors))
                  for name, errors in (("eth5", 0), ("ens1f0np0", 70)))},
    {"x": prefixed(gpu2=f"{lldpctl(('eth5', 'leaf1', 'swp1'))}ens1f0np0\n{ethtool(70)}")},
    {"x": prefixed(gpu1=f"eth5\n{ethtool()}", gpu2=f"eth5\n{ethtool()}ens1f0np0\n{ethtool(70)}")},
    {"ens1f0np0.txt": "".join(f"---------------\n{hosts}\n---------------\n{ethtool(n)}"
                              for hosts, n in (("gpu[1,3] (2)", 0), ("gpu2", 70)))},
    {"gpu2/ens1f0np0.before": ethtool(20), "gpu2/ens1f0np0.later.txt": "root@gpu2:~# ethtool -S ens1f0np0\n" + ethtool(70)},
])
def test_host_and_interface_are_found(tmp_path, files):
    result = check(write(tmp_path / "saved", files))
    assert errors_of(result) == {("gpu2", "ens1f0np0"): 70}
    assert [finding["summary"] for finding in result["findings"]] == ["gpu2 ens1f0np0 has errors"]


@pytest.mark.parametrize("name, text, message", [
    ("gpu1.txt", ethtool() * 2, "gpu1.txt:9: a second ethtool -S starts here, and nothing tells of which interface"),
    ("x", "$ for i in eth0 eth1; do ethtool -S $i; done\n" + ethtool() * 2, "x:10: a second ethtool -S"),
    ("x", "rx_crc_errors_phy: 0\nrx_crc_errors_phy: 5\n", "x:2: a second ethtool -S"),
    ("x", lldpctl(("eth0", "leaf1", "swp1")) + lldpctl(("eth0", "leaf1", "swp2")), "eth0 is listed a second time"),
    ("x", "---\nLLDP neighbors:\n---\nInterface:    eth0, via: LLDP\n", "save `lldpctl -f json0`"),
    ("x", "NIC statistics:\n     rx_packets: 4\n", "it has no port counter of mlx5, bnxt_en, ice or ionic"),
    ("x", lldpctl(("eth0", "leaf1", "swp1")).replace('"LLDP"', '"unknown"'), "it lists the host's own interfaces"),
    ("x", lldpctl(("eth0", "leaf1", "swp1"))[:200], "x:2: this JSON was not used: it is cut short"),
    ("x", lldpctl(("eth0", "leaf1", "swp1")).replace('"1",', '"1"'), "x:7: this JSON was not used"),
])
def test_what_is_ambiguous_or_of_no_use_is_refused(tmp_path, name, text, message):
    assert message in fabscope("check", write(tmp_path, {name: text}) / name, status=3).stderr


@pytest.mark.parametrize("name", ["rx_crc_errors_phy", "rx_fcs_err_frames", "rx_crc_errors.nic", "frames_rx_bad_fcs"])
def test_each_drivers_crc_errors(tmp_path, name):
    text = f"NIC statistics:\n     [0]: {name}: 999\n     {name}: 70\n"
    assert errors_of(check(write(tmp_path, {"gpu1/eth0": text}))) == {("gpu1", "eth0"): 70}


def test_the_names_of_mlx5s_counters_tell_its_pfc(tmp_path):
    files = {f"gpu{n}/eth0": ethtool() for n in range(1, 7)}
    sound = check(write(tmp_path, files))
    assert not sound["findings"] and "neighbours" in said(sound)
    odd = ethtool().replace("rx_prio3_pause", "rx_prio4_pause")
    [finding] = check(write(tmp_path, {"gpu4/eth0": odd}))["findings"]
    assert finding["hosts"] == ["gpu4"] and "pfc" in finding["kind"]
    assert check(write(tmp_path, {"gpu4/eth0": odd.partition("module")[0]}))["findings"] == [finding]
    assert not check(write(tmp_path, {"gpu4/eth0": odd.partition("rx_prio4")[0]}))["findings"]


def test_filtered_output_says_what_it_lacks(tmp_path):
    assert "has no count of CRC errors" in said(check(write(tmp_path, {"gpu1/eth0": "rx_prio3_pause: 0\n"})))


@pytest.mark.parametrize("indent", [2, None])
def test_neighbours_join_counters_and_draw_the_leaves(tmp_path, indent):
    heard = {host: lldpctl(("eth0", "leaf1", f"swp{n}"), ("eth1", "leaf2", f"swp{n}"), indent=indent)
             for n, host in enumerate(("gpu1", "gpu2"), 1)}
    result = check(write(tmp_path, {"lldp.txt": prefixed(**heard) + "pdsh@admin: gpu3: ssh exited with exit code 127\n",
                                    "gpu2/eth1.txt": ethtool(70)}))
    assert (result["fabric"]["switches"], result["fabric"]["links"]) == (2, 4)
    [summary] = [finding["summary"] for finding in result["findings"] if finding["kind"] == "link-errors"]
    assert "gpu2 eth1" in summary and "leaf2 swp2" in summary and "failed on gpu3" in said(result)


def test_a_gigabit_neighbour_is_the_management_network(tmp_path):
    slow = {"auto-negotiation": {"supported": True, "current": "1000BaseTFD - Four-pair Category 5 UTP, full duplex mode"}}
    result = check(write(tmp_path, {"gpu1.json": lldpctl(("eth0", "leaf1", "swp1")) + lldpctl(("eno1", "office", "g1"), **slow)}))
    assert (result["fabric"]["switches"], result["fabric"]["links"]) == (1, 1)


def test_a_host_that_heard_nothing_is_no_ok(tmp_path):
    result = check(write(tmp_path, {"gpu1.json": lldpctl(("eth0", "leaf1", "swp1")), "gpu2.json": lldpctl()}))
    assert result["status"] != "ok" and "lldpd has heard no neighbour" in said(result)


def test_mlxlinks_json_in_the_same_file_is_still_its_own(tmp_path):
    failed = '{\n"result" : null,\n"status" : {\n"code" : 1,\n"message" : "no such device"\n}\n}\n'
    result = check(write(tmp_path, {"gpu1.json": lldpctl(("eth0", "leaf1", "swp1")) + failed + lldpctl(("eth1", "leaf2", "swp1"))}))
    assert result["fabric"]["links"] == 2 and "mlxlink failed: no such device" in said(result)


@pytest.mark.plain_build
def test_a_lack_of_memory_is_reported(tmp_path):
    text = f"{lldpctl(('eth0', 'leaf1', 'swp1'))}eth0\n{ethtool(70)}eth1\n{ethtool(80)}"
    saved = write(tmp_path / "saved", {"x": prefixed(gpu1=text), "gpu2/eth0.txt": ethtool(90)})
    assert not faults_without_memory(tmp_path, "check", saved)


@needs_shared
@pytest.mark.parametrize("name", ["ethtool-mlx5_core.txt", "ethtool-bnxt_en.txt", "ethtool-ice.txt", "lldpctl-huawei.json",
                                  "lldpctl-breakout.json"])
def test_real_files_raise_nothing(name):
    result = check(FIELD / "roce" / name)
    assert result["status"] == "ok" and result["fabric"]["links"] == name.startswith("lldp") and "no count of CRC" not in said(result)


COLLECT = """
for host in $(cat hosts.list); do
    for format in json json0; do
        mkdir -p $format
        ssh $host lldpctl -u /run/lab/$host/lldpd -f $format >$format/$host.json
    done
    ssh $host lldpcli -u /run/lab/$host/lldpd -f json show neighbors details | sed "s/^/$host: /" >>prefixed
done
ssh gpu01 lldpcli -u /run/lab/gpu01/lldpd -f json0 show interfaces >own.json
ssh gpu01 'lldpcli -u $FABSCOPE_LLDPD_SOCKET configure ports eth1 lldp status tx-only'
ssh gpu01 'lldpcli -u $FABSCOPE_LLDPD_SOCKET -f json show interfaces' >own-too.json
"""


@pytest.mark.plain_build
@pytest.mark.skipif(not (PEERS / "usr/sbin/lldpd").exists(), reason="needs lldpd")
def test_the_real_lldpds_formats_agree(tmp_path):
    done = run(LAB / "roce-lab", "--faulty", tmp_path, "sh", "-ec", COLLECT, timeout=200)
    if done.returncode == 77:
        pytest.skip(done.stderr)
    assert done.returncode == 0, done.stderr
    results = [check(tmp_path / name) for name in ("json0", "json", "prefixed")]
    assert all(result["findings"] == results[0]["findings"] for result in results)
    assert (results[0]["fabric"]["switches"], results[0]["fabric"]["links"]) == (4, 16)
    summaries = " ".join(finding["summary"] for finding in results[0]["findings"])
    assert "gpu02" in summaries and "leaf3 swp1" in summaries, summaries
    for name in ("own.json", "own-too.json"):
        assert "it lists the host's own interfaces" in fabscope("check", tmp_path / name, status=3).stderr
