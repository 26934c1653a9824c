"""The snapshots of many hosts, as they arrive: mixed, cut, damaged, repeated."""

import itertools
import json
import os
import random
import re
import shutil

import pytest
from host_roots import Root, config_space, records, write
from support import FABSCOPE, LAB, PEERS, ROOT, check, fabscope, measured, run

NAMES = ["gpu01", "gpu02", "gpu03"]
SAMPLE = ROOT / "tests/promises/format-1/host.txt"


def faulty_root(folder, name, serial):
    """Each host has one fault, so that a finding shows that it was read."""
    root = Root(folder / name, name, slots=1, serial=serial)
    write(root.port(0), {"counters/port_rcv_errors": 500 + serial})
    return root


@pytest.fixture(scope="module")
def hosts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("roots")
    texts = [fabscope("snapshot", "--host", env=faulty_root(folder, name, serial).env, status=0).stdout
             for serial, name in enumerate(NAMES, 1)]
    return [re.sub(r"time=\d+", "time=1800000000", text).splitlines() for text in texts]


def text_of(lines):
    return "".join(f"{line}\n" for line in lines)


def mixed(hosts, prefix=lambda index: "", seed=1):
    turns = [index for index, lines in enumerate(hosts) for _ in lines]
    random.Random(seed).shuffle(turns)
    left = [iter(lines) for lines in hosts]
    return [prefix(index) + next(left[index]) for index in turns]


def judged(result):
    return sorted(port["host"] for finding in result["findings"] if finding["kind"] == "link-errors" for port in finding["ports"])


def complaints(result):
    return "\n".join(line for finding in result["findings"] if finding["kind"] in ("incomplete-input", "input-conflict")
                     for line in (finding["summary"], *finding["evidence"]))


@pytest.mark.parametrize("prefix", ["", "gpu0{n}: ", "gpu0{n}.example.org: ", "  {i}: "])
def test_mixed_lines(hosts, prefix):
    result = check("-", input=text_of(mixed(hosts, lambda index: prefix.format(i=index, n=index + 1))))
    assert (judged(result), complaints(result)) == (NAMES, "")


def test_long_values_go_on_in_short_lines(tmp_path):
    root, devices = Root(tmp_path, "g" * 60, slots=1), ", ".join(f"mlx5_{n}" for n in range(900))
    write(tmp_path, {"etc/nccl.conf": f"NCCL_IB_HCA={devices}"})
    write(root.port(0), {f"pkeys/{index}": hex(0x8001 + index) for index in range(300)})
    text = fabscope("snapshot", "--host", env=root.env, status=0).stdout
    assert max(map(len, text.splitlines())) <= 900
    found = records(text)
    assert found["setting"][-1]["value"] == devices
    assert bytes.fromhex(found["port"][0]["p_keys"])[-2:] == (0x8001 + 299).to_bytes(2, "little")
    assert not complaints(check("-", input=text))


def edit(old, new):
    return lambda lines: text_of(lines).replace(old, new, 1).splitlines()


@pytest.mark.parametrize("damage, reason", [
    (lambda lines: lines[:-2], "it is cut short"),
    (lambda lines: lines[1:], "its start is missing"),
    (lambda lines: lines[:2] + lines[3:], "but should have"),
    (lambda lines: lines[:3] + lines[2:], "but should have"),
    (edit("width=16", "width=1x6"), 'damaged at "width=1x6"'),
    (edit("width=16", "width=99999999999"), "damaged"),
    (edit("speed=32", "speed=nan"), "damaged"),
    (edit("speed=32", "speed=32,0"), "damaged"),
    (edit("speed=32", "speed=1e300"), 'a record "function"'),
    (edit("name=mlx5_0", "name="), 'a record "adapter"'),
    (edit("name=mlx5_0", "name=m" + " name+=xx" * 70000), "damaged"),
    (edit(" state=4", " state=9"), 'a record "port"'),
    (edit(" num=1", " num=1 adapter=7"), 'a record "port"'),
    (edit("gpu02 counters", "gpu02 phy bin_count=200"), 'a record "port"'),
    (edit("gpu02 adapter", "gpu02 counters"), "out of place"),
    (edit("width=16", "wid@fabscope1 gpu09 adapter name=mlx5_0"), "damaged"),
    (edit("width=16", "wid\0\0\0th=16"), "but should have"),
    (edit("@fabscope1 gpu02 function", "\1\2@fabscope1 gpu02 function"), "but should have"),
    (edit("@fabscope1", "@fabscope2"), "format version 2"),
], ids=range(19))
@pytest.mark.parametrize("prefix", ["", "gpu0{}: "])
def test_a_damaged_snapshot_is_named_and_the_rest_is_used(hosts, damage, reason, prefix):
    result = check("-", input=text_of(mixed([hosts[0], damage(hosts[1]), hosts[2]], lambda index: prefix.format(index + 1))))
    assert judged(result) == ["gpu01", "gpu03"]
    assert re.search(f"the snapshot of gpu02 was not used: .*{reason}", complaints(result))


def test_a_cut_at_any_byte_never_passes_as_whole(hosts):
    whole, last = text_of(hosts[0]), text_of(hosts[1])
    for size in [*range(1, 24, 4), *range(24, len(last), 151), *range(len(last) - 6, len(last) - 1)]:
        result = check("-", input=whole + last[:size])
        assert judged(result) == ["gpu01"] and "cut short" in complaints(result), size


def test_what_a_later_release_adds_is_passed_over(hosts):
    lines = [hosts[0][0] + " colour=red", "@fabscope1 gpu01 fan speed=fast", "@fabscope1 gpu01 more speed+=er", *hosts[0][1:-1]]
    result = check("-", input=text_of([*lines, f"@fabscope1 gpu01 end lines={len(lines) + 1} sum=7"]))
    assert (judged(result), complaints(result)) == (["gpu01"], "")


@pytest.mark.parametrize("as_folder", [True, False])
def test_files_that_are_empty_cut_or_failed(tmp_path, hosts, as_folder):
    write(tmp_path, {"gpu01.txt": b"", "gpu02.txt": text_of(hosts[1]), "gpu03.txt": text_of(hosts[2][:4]),
                     "gpu04.txt": "bash: fabscope: command not found",
                     "stderr.txt": "\n".join(f"pdsh@admin: gpu0{n}: ssh exited with exit code 255" for n in (5, 6))})
    result = check(*([tmp_path] if as_folder else sorted(tmp_path.iterdir())))
    assert judged(result) == ["gpu02"]
    for words in "gpu01.txt was not used: the file is empty", "gpu03 was not used", "gpu04.txt was not used", "failed on gpu[05-06]":
        assert words in complaints(result)
    assert "the file is empty" in fabscope("check", tmp_path / "gpu01.txt", ROOT / "examples/faulty-fabric", status=3).stderr


def test_a_snapshot_that_is_repeated_counts_once(hosts):
    result = check("-", input=text_of(hosts[0] + hosts[1] + hosts[0] + hosts[1]))
    assert (judged(result), complaints(result)) == (["gpu01", "gpu02"], "")
    assert "on 2 hosts (gpu[01-02]): its snapshot was given more than once" in json.dumps(result["not_checked"])


def test_two_hosts_of_one_name(hosts):
    twin = [line.replace("gpu02", "gpu01") for line in hosts[1]]
    for lines in hosts[0] + twin, mixed([hosts[0], twin], lambda index: f"{index}: "):
        result = check("-", input=text_of(lines))
        assert judged(result) == ["gpu01", "gpu01"] and "two hosts are called gpu01" in complaints(result)
    # Without prefixes the second one's start and the first one's end can add up to a whole snapshot.
    lines = hosts[0][:3] + twin[:3] + hosts[0][3:] + twin[3:]
    result = check("-", input=text_of(lines + hosts[2]))
    assert judged(result) == ["gpu03"] and "mixed with those of another host of that name" in complaints(result)


def test_hosts_called_localhost_take_the_names_that_pdsh_gives(hosts):
    nameless = [[re.sub(r"^(\S+) \S+", r"\1 localhost", line) for line in lines] for lines in hosts]
    assert judged(check("-", input=text_of(mixed(nameless, lambda index: f"{NAMES[index]}: ")))) == NAMES


def test_two_readings_give_growth_in_any_order(tmp_path, hosts):
    write(tmp_path, {"later": text_of(hosts[0]).replace("time=1800000000", "time=1800000600").replace("rcv_errors=501", "rcv_errors=901"),
                     "earlier": text_of(hosts[0]).replace("width=16", "width=4", 1)})
    for files in itertools.permutations(tmp_path.iterdir()):
        [finding] = check(*files)["findings"]
        assert measured(finding, "rcv_errors") == {"value": 901, "growth": 400, "limit": 10}


def test_an_earlier_record_does_not_bring_back_what_is_gone(tmp_path):
    root = Root(tmp_path / "root", slots=2)
    write(root.port(1), {"counters/port_rcv_errors": 700})
    earlier = re.sub(r"time=\d+", "time=1700000000", fabscope("snapshot", "--host", env=root.env, status=0).stdout)
    (root.sys / "class/infiniband/mlx5_1").unlink()
    shutil.rmtree(root.pci("0000:1b:00.0") / "infiniband")
    write(tmp_path, {"earlier": earlier, "later": fabscope("snapshot", "--host", env=root.env, status=0).stdout})
    assert (judged(check(tmp_path / "earlier")), judged(check(tmp_path / "earlier", tmp_path / "later"))) == (["gpu01"], [])


def test_partial_records_add_up(tmp_path):
    root = faulty_root(tmp_path, "gpu01", 1)
    root.add_slot(1, numa_node=0)
    write(root.port(1), {"counters/port_rcv_errors": 700})
    write(root.pci("0000:1b:00.0"), {"current_link_width": 4})
    for adapter in "mlx5_0", "mlx5_1":
        fabscope("snapshot", "--host", "--ca", adapter, "-o", tmp_path / adapter, env=root.env, status=0)
    for files in itertools.permutations(tmp_path.glob("mlx5_*")):
        result = check(*files)
        assert sorted((finding["ports"][0]["node"], finding["kind"]) for finding in result["findings"]) == [
            ("gpu01 mlx5_0", "link-errors"), ("gpu01 mlx5_1", "link-errors"), ("gpu01 mlx5_1", "pcie")]


def test_ibstat_adds_to_a_snapshot_and_does_not_overrule_it(tmp_path, hosts):
    ibstat = ["CA 'mlx5_0'", "CA type: MT4129", "Number of ports: 1", "Node GUID: 0x0200000000010000", "Port 1:", "State: Down",
              "Physical state: Polling", "Rate: 10", "Port GUID: 0x0200000000010000", "Link layer: InfiniBand"]
    write(tmp_path, {"snapshot": text_of(hosts[0]), "ibstat.txt": text_of(ibstat)})
    assert [finding["kind"] for finding in check(tmp_path / "ibstat.txt")["findings"]] == ["link-missing"]
    assert [finding["kind"] for finding in check(tmp_path)["findings"]] == ["link-errors"]


def test_hosts_gaps_are_folded(tmp_path):
    root = Root(tmp_path, slots=1)
    write(root.pci("0000:12:00.0"), {"config": config_space(0)[:64]})
    text = fabscope("snapshot", "--host", env=root.env, status=0).stdout
    site = "".join(text.replace("gpu01", f"gpu{n:03}").replace("0x200000000010000", hex(1 << 57 | n)) for n in range(1, 501))
    assert [row["reason"] for row in check("-", input=site)["not_checked"] if "ACS" in row["reason"]] == [
        "on 500 hosts (gpu[001-500]): access control (ACS) between the adapters and the GPUs could not be read; that needs root"]


def test_a_snapshot_of_format_1_opens():
    findings = {finding["kind"]: finding for finding in check(SAMPLE)["findings"]}
    assert measured(findings["link-errors"], "symbol_errors") == {"value": 65535, "at_least": True, "limit": 10}
    assert (findings["link-errors"]["ports"][0]["node"], measured(findings["pcie"], "pcie_width")["value"]) == ("gpu01 mlx5_1", 8)
    assert "incomplete-input" not in findings


def test_the_keys_of_format_1_are_still_written(tmp_path):
    written = records(fabscope("snapshot", "--host", env=Root(tmp_path).env, status=0).stdout)
    for kind in "host", "adapter", "port", "counters", "gid":
        assert records(SAMPLE.read_text())[kind][0].keys() <= written[kind][0].keys()


def test_the_example_in_the_docs_is_read():
    example = re.search("```\n(.*?)```", (ROOT / "docs/host-format.md").read_text(), re.DOTALL)[1]
    assert judged(check("-", input=example)) == ["gpu01"]


def shown(launcher, nodes):
    """The docs' commands that collect with this launcher, for other hosts."""
    text = "".join((ROOT / "docs" / page).read_text() for page in ("hosts.md", "guide.md"))
    commands = set(re.findall(rf"^({launcher} .*snapshot --host.*?) *(?:#.*)?$", text, re.MULTILINE))
    assert commands
    return sorted(command.replace("gpu[001-064]", nodes) for command in commands)


def stand_in(folder, script):
    """A `fabscope` that gives each host its own root."""
    write(folder, {"bin/fabscope": f'#!/bin/sh\n{script}\nFABSCOPE_ROOT="{folder}/$host" exec {FABSCOPE} "$@"'})
    (folder / "bin/fabscope").chmod(0o755)
    return {**os.environ, "PATH": f"{folder}/bin:{os.environ['PATH']}"}


@pytest.mark.plain_build
def test_a_real_srun_collects_as_the_docs_say(tmp_path):
    if not (PEERS / "usr/sbin/slurmd-wlm").exists():
        pytest.skip("slurmd is not unpacked")
    for serial, name in enumerate(("node001", "node002"), 1):
        root = faulty_root(tmp_path / "roots", name, serial)
        write(root.folder, {"proc/sys/kernel/hostname": "localhost",
                            "etc/nccl.conf": "".join(f"NCCL_{n}={'x' * 3000}\n" for n in range(20))})
    commands = [*shown("srun", "node[001-002,009]"), "srun -w node001,node002 fabscope snapshot --host >unlabelled.txt"]
    done = run(LAB / "with-slurm", PEERS, tmp_path, "bash", "-c", "\n".join(commands),
               env=stand_in(tmp_path / "roots", "host=$SLURMD_NODENAME"), timeout=120)
    if done.returncode == 77:
        pytest.skip("needs namespaces of its own")
    for name in "hosts", "unlabelled.txt", "hosts.txt":
        result = check(tmp_path / name)
        assert judged(result) == ["node001", "node002"]
        assert ("the command failed on node009" in complaints(result)) if name == "hosts.txt" else not complaints(result)


@pytest.mark.plain_build
@pytest.mark.parametrize("launcher", ["pdsh", "clush"])
def test_a_real_pdsh_or_clush_collects_as_the_docs_say(tmp_path, launcher):
    for serial, name in enumerate(NAMES, 1):
        faulty_root(tmp_path, name, serial)
    # Both run the command here, in place of ssh. pdsh does not tell it for which host.
    env = stand_in(tmp_path, 'for host in gpu01 gpu02 gpu03; do mkdir "taken-$host" 2>/dev/null && break; done')
    write(tmp_path, {"clustershell/defaults.conf": "[task.default]\ndistant_workername: exec"})
    env |= {"PDSH_RCMD_TYPE": "exec", "XDG_CONFIG_HOME": str(tmp_path)}
    [command] = shown(launcher, "gpu[01-03]")
    run("bash", "-c", command, env=env, cwd=tmp_path, status=0, timeout=60)
    result = check(tmp_path / "hosts.txt")
    assert (judged(result), complaints(result)) == (NAMES, "")


@pytest.mark.plain_build
@pytest.mark.parametrize("pipe", ["", "| dshbak", "| dshbak -c"])
def test_pdsh_names_the_hosts_that_failed(tmp_path, pipe):
    for serial, name in enumerate(NAMES, 1):
        faulty_root(tmp_path, name, serial)
    command = f"pdsh -R exec -w 'gpu[01-05]' env FABSCOPE_ROOT=%h {FABSCOPE} snapshot --host {pipe}"
    run("bash", "-c", f"({command}) >hosts.txt 2>&1", cwd=tmp_path, timeout=60)
    result = check(tmp_path / "hosts.txt")
    assert judged(result) == NAMES and "the command failed on gpu[04-05]" in complaints(result)
