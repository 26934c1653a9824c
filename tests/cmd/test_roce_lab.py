"""A fabric of real lldpd and snmpd in network namespaces, collected with the commands that docs/roce.md shows."""

import csv
import os
import re

import pytest
from support import FABSCOPE, LAB, ROOT, check, fabscope, run


def collect(folder, *options):
    blocks = re.findall(r"^```sh\n(.*?)^```", (ROOT / "docs/roce.md").read_text(), re.MULTILINE | re.DOTALL)
    commands = [block for block in blocks if "snmpbulkwalk" in block or "snapshot --host" in block]
    assert len(commands) == 2
    done = run(LAB / "roce-lab", *options, folder, "bash", "-ec", "".join(commands), timeout=150,
               env={**os.environ, "PATH": f"{FABSCOPE.parent}:{os.environ['PATH']}"})
    if done.returncode == 77:
        pytest.skip(done.stderr)
    assert done.returncode == 0, done.stderr
    return folder / "roce"


def cables(*files):
    rows = csv.DictReader(fabscope("export", "plan", *files, status=0).stdout.splitlines())
    return {frozenset((row[f"{end}_name"], row[f"{end}_port"][-1] if " " not in row[f"{end}_name"] else "")
                      for end in "ab") for row in rows}


def test_a_sound_fabric_is_drawn_right_from_any_part_of_its_files(tmp_path):
    folder = collect(tmp_path)
    uplinks = {frozenset({(f"leaf{leaf}", str(4 + spine)), (f"spine{spine}", str(leaf))}) for leaf in range(1, 5) for spine in (1, 2)}

    def host_links(device):
        return {frozenset({(f"gpu0{host + 1} {device}{rail}", ""), (f"leaf{host // 4 * 2 + rail + 1}", str(host % 4 + 1))})
                for host in range(8) for rail in (0, 1)}

    hosts, walks = sorted(folder.glob("*.txt")), sorted(folder.glob("*.walk"))
    assert cables(folder) == uplinks | host_links("mlx5_")
    assert cables(*hosts) == host_links("mlx5_")
    assert cables(*walks) == uplinks | host_links("eth")
    for files in ([folder], hosts, walks, walks[1:], walks[:4] + hosts[:3], walks[4:] + hosts):
        assert check(*files)["findings"] == [], files
    assert any("lies above" in entry["reason"] for entry in check(*hosts)["not_checked"])


def test_four_faults_are_each_found_at_their_place(tmp_path):
    findings = check(collect(tmp_path, "--faulty"))["findings"]
    places = {finding["kind"]: {(port["node"], port["port"]) for port in finding["ports"]} for finding in findings}
    assert len(findings) == 4, [finding["summary"] for finding in findings]
    assert {("gpu02 mlx5_0", 1), ("gpu02 mlx5_1", 1)} <= places["miswired"]
    assert places["link-missing"] == {("leaf2", 6), ("spine2", 2)}
    assert places["link-mtu"] == {("leaf4", 3), ("gpu07 mlx5_1", 1)}
    assert places["pfc-mismatch"] == {("leaf3", 1), ("gpu05 mlx5_0", 1)}
