"""Saved ibstat, ibstatus and ibv_devinfo, of one host or of many."""

import shutil
from pathlib import Path

import pytest
from host_listings import adapter, devinfo, ibstat, ibstatus, prefixed, saved_hosts, write_sysfs
from support import PEERS, check, fabscope, run

TOOLS = {"ibstat": ibstat, "ibstatus": ibstatus, "ibv_devinfo": lambda adapters: devinfo(adapters, verbose=True)}


def sound(host):
    return [adapter(host, 0), adapter(host, 1)]


def faulty(host):
    return [adapter(host, 0), adapter(host, 1, state=2, lid=65535)]


def write(folder, name, text):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def faults(result):
    return [(f["kind"], f["ports"][0]["node"]) for f in result["findings"] if f["ports"] and f["severity"] != "info"]


def gaps(result):
    return "\n".join(text for f in result["findings"] if f["kind"] == "incomplete-input" for text in (f["summary"], *f["evidence"]))


@pytest.mark.parametrize("tool", TOOLS)
def test_the_values_are_read(tmp_path, tool):
    adapters = [adapter(1, 10, lid=300), adapter(1, 2, ethernet=True, lanes=2, speed="HDR")]
    host, = saved_hosts(write(tmp_path, "gpu1.txt", TOOLS[tool](adapters))).values()
    assert [a["name"] for a in host["adapter"]] == ["mlx5_2", "mlx5_10"]
    roce, ib = host["port"]
    assert (ib["lid"], ib["sm_lid"], ib["state"], ib["phys_state"], ib["gbps"], ib["technology"]) == ("300", "1", "4", "5", "400", "1")
    assert (int(ib["guid"], 16), roce["gbps"], roce["technology"]) == (adapters[0].guid, "100", "3")
    assert ib["rate"] == ("400 Gb/sec" if tool == "ibstat" else "400 Gb/sec (4X NDR)")
    assert host["host"][0]["known"] == ("0x105" if tool == "ibv_devinfo" else "0x1")
    if tool != "ibstatus":
        assert [host["adapter"][1][key] for key in ("model", "firmware")] == ["MT4129", "28.39.1002"]
    if tool == "ibv_devinfo":
        assert (ib["mtu"], host["adapter"][1]["psid"]) == ("4096", "MT_0000000838")
        assert [(gid.get("index"), gid.get("roce_version")) for gid in host["gid"]] == [(None, "1"), ("1", "2"), ("3", "2"), (None, None)]
        assert host["gid"][2]["gid"] == "00" * 10 + "ffff0a020001"


def test_ibstatus_writes_what_the_tests_write(tmp_path):
    adapters = [adapter(1, 0), adapter(1, 1, state=1, ethernet=True)]
    folder = write_sysfs(tmp_path, adapters)
    script = write(tmp_path, "ibstatus", Path(shutil.which("ibstatus")).read_text().replace("/sys/class/infiniband", str(folder)))
    assert run("sh", script, status=0).stdout == ibstatus(adapters)


def test_ibstat_is_read_as_the_simulator_has_it(tmp_path):
    from iblab import subnet
    with subnet(tmp_path, "fattree --hosts 4 --radix 4 --levels 2") as net:
        whole = net.run("ibstat", status=0).stdout
        one_port = net.run("ibstat", "ibsim0", 1, status=0).stdout
        own = net.run("smpquery", "-D", "nodeinfo", 0, status=0).stdout
    assert [line.partition(":")[0] for line in whole.splitlines()[1:]] == [line.partition(":")[0]
                                                                           for line in ibstat([adapter(1, 0)]).splitlines()[1:]]
    for text, known in (whole, "0x1"), (one_port, None):
        host, = saved_hosts(write(tmp_path, "gpu1.txt", text)).values()
        assert f"{int(host['port'][0]['guid'], 16):#018x}" in own
        assert (host["port"][0]["state"], host["host"][0].get("known"), "gap" in host) == ("4", known, False)


@pytest.mark.parametrize("name, above, want", [
    ("gpu7.txt", "", "gpu7"),
    ("ibstat-gpu7.example.com.out", "", "gpu7"),
    ("gpu7_ibv_devinfo-v.log", "", "gpu7"),
    ("gpu7/ibstat.txt", "", "gpu7"),
    ("mail/ibstat.txt", "", "0x0002c90300070000"),
    ("mail/slurm-4711.out", "", "0x0002c90300070000"),
    ("case12.txt", "[root@gpu7 ~]# ibstat\n", "gpu7"),
    ("case12.txt", "ann@gpu7:~$ sudo /usr/sbin/ibstat\n", "gpu7"),
    ("case12.txt", "gpu7:~ # ibstat\n", "gpu7"),
    ("case12.txt", "[ann@login1 ~]$ ssh root@gpu7.example.com ibstat\n", "gpu7"),
    ("gpu7.txt", "[ann@login1 ~]$ srun ibstat\n", "gpu7"),
    ("gpu7.txt", "[root@localhost ~]# ibstat\n", "gpu7"),
    ("all.txt", "=== gpu7 ===\n$ ibstat\n", "gpu7"),
])
def test_the_host_is_named(tmp_path, name, above, want):
    result = check(write(tmp_path, name, above + ibstat(faulty(7))))
    assert faults(result) == [("link-inactive", f"{want} mlx5_1")] and not gaps(result)


def test_a_guessed_name_gives_way_to_the_fabric(tmp_path):
    topology = write(tmp_path, "fabric", 'Switch\t36 "S-0000000000000001"\t# "leaf" base port 0 lid 1 lmc 0\n'
                     '[1]\t"H-0002c90300070000"[1](2c90300070000)\t# "gpu7 mlx5_0" lid 2 4xNDR\n')
    for name, text in ("case12.txt", ibstat(faulty(7))), ("tasks.txt", prefixed({0: ibstat(faulty(7))})):
        assert list(saved_hosts(topology, write(tmp_path, name, text))) == ["gpu7"]


def test_hosts_without_headings_stay_apart(tmp_path):
    assert list(saved_hosts(write(tmp_path, "rack4.txt", ibstat(sound(1)) + ibstat(sound(2))))) == ["0x0002c90300010000",
                                                                                                    "0x0002c90300020000"]


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize("launcher", [
    "{clush} -R exec -w 'gpu[1-5]' '. ./%h' 2>&1 | grep -v ^clush: | {dshbak} -c",
    "{clush} -R exec -w 'gpu[1-5]' '. ./%h'",
    "{clush} -R exec -b -w 'gpu[1-5]' '. ./%h'",
])
def test_what_clush_and_dshbak_print(tmp_path, tool, launcher):
    for number, adapters in (1, sound(1)), (2, faulty(2)), (5, sound(5)):
        write(tmp_path, f"gpu{number}", f"cat <<'END'\n{TOOLS[tool](adapters)}END\n")
    write(tmp_path, "gpu3", f"echo 'bash: {tool}: command not found' >&2; exit 127")
    write(tmp_path, "gpu4", "")
    command = launcher.format(dshbak=f"perl {PEERS}/usr/bin/dshbak",
                              clush=f"PYTHONPATH={PEERS}/usr/lib/python3/dist-packages python3 {PEERS}/usr/bin/clush --nostdin")
    output = run("sh", "-c", f"exec 2>&1; {command}", cwd=tmp_path, timeout=60).stdout
    result = check(write(tmp_path, "out", f"[root@admin ~]# pdsh -w gpu[1-5] {tool}\n{output}[root@admin ~]# "))
    assert faults(result) == [("link-inactive", "gpu2 mlx5_1")]
    assert "failed on gpu3 (gpu3: " in gaps(result) and "printed nothing on gpu4" in gaps(result)
    assert not any(word in gaps(result) for word in ("gpu1", "gpu2", "gpu5", "admin", "skipped"))


def test_pdsh_names_a_host_that_it_cannot_reach(tmp_path):
    text = "pdsh@admin: gpu2: ssh exited with exit code 255\n" + prefixed({"gpu1": ibstat(sound(1))})
    assert gaps(check(write(tmp_path, "out", text))).endswith("failed on gpu2 (gpu2: ssh exited with exit code 255)")


def test_tasks_of_srun(tmp_path):
    text = prefixed({0: "gpu1\n" + ibstat(sound(1)), 1: ibstat(faulty(2)),
                     2: "slurmstepd: error: execve(): ibstat: No such file or directory\n",
                     4: ibstat(sound(5))}) + "srun: error: gpu3: task 2: Exited with exit code 2\n"
    path = write(tmp_path, "out", text)
    result = check(path)
    assert sorted(saved_hosts(path)) == ["gpu1", "task-1", "task-4"]
    assert faults(result) == [("link-inactive", "task-1 mlx5_1")]
    assert "failed on gpu3 (" in gaps(result) and "printed nothing on task-3" in gaps(result)


def test_filtered_output_that_hosts_share(tmp_path):
    def lines(adapters):
        return "".join(line for line in ibstat(adapters).splitlines(True) if any(word in line for word in ("CA '", "State", "Rate")))
    rule = "-" * 15
    path = write(tmp_path, "out", f"{rule}\ngpu[1-3,5] (4)\n{rule}\n{lines(sound(1))}{rule}\ngpu4\n{rule}\n{lines(faulty(4))}")
    assert sorted(saved_hosts(path)) == [f"gpu{n}" for n in range(1, 6)]
    assert faults(check(path)) == [("link-inactive", "gpu4 mlx5_1")] and not gaps(check(path))


@pytest.mark.parametrize("tool", TOOLS)
def test_cut_output_is_named_and_raises_no_false_fault(tmp_path, tool):
    whole = TOOLS[tool](sound(1))
    second = whole.index("\n", whole.index("mlx5_1"))
    for size in range(second, whole.rindex("active_speed" if tool == "ibv_devinfo" else "ayer:"), 41):
        result = check(write(tmp_path, "gpu1.txt", whole[:size]))
        assert gaps(result) and not faults(result), whole[:size]


def test_a_lost_title_credits_nothing_to_the_adapter_above(tmp_path):
    path = write(tmp_path, "gpu1.txt", ibstat(faulty(1)).replace("CA 'mlx5_1'\n", ""))
    assert "a title is missing" in gaps(check(path)) and not faults(check(path))
    assert "known" not in saved_hosts(path)["gpu1"]["host"][0]


def test_a_tool_that_fails(tmp_path):
    write(tmp_path, "gpu1.txt", ibstat(sound(1)) + "ibpanic: [7] main: stat of IB device 'mlx5_2' failed: No such file or directory\n")
    write(tmp_path, "gpu2.txt", "Failed to get IB devices list: Permission denied\n")
    write(tmp_path, "gpu3.txt", "")
    text = gaps(check(tmp_path))
    assert all(words in text for words in ("output of gpu1 is incomplete: ibpanic", "gpu2.txt was not used", "gpu3.txt was not used"))
    assert "Permission denied" in fabscope("check", tmp_path / "gpu2.txt", status=3).stderr


NO_DEVICES = "No IB devices found\n"
NO_VERBS = "Failed to get IB devices list: Function not implemented\n"


def verdicts(*paths):
    return [(f["kind"], f["severity"], f["hosts"]) for f in check(*paths)["findings"]]


@pytest.mark.parametrize("layout", ["pdsh", "clush -b", "headings", "files"])
@pytest.mark.parametrize("tool, says", [("ibv_devinfo", NO_DEVICES), ("ibv_devinfo", NO_VERBS * 2), ("ibstat", NO_DEVICES),
                                        ("ibstatus", "Fatal error:  No devices\n")])
def test_a_host_without_adapters_is_drained_and_a_login_host_is_not(tmp_path, tool, says, layout):
    outputs = {"login1": says} | {f"gpu{n}": says if n in (1, 4) else TOOLS[tool](sound(n)) for n in range(1, 8)}
    if layout == "pdsh":
        write(tmp_path, "out", prefixed(outputs) + "".join(f"pdsh@admin: {name}: ssh exited with exit code 255\n"
                                                           for name in ("gpu1", "gpu4", "login1")))
    elif layout == "clush -b":
        groups = {"gpu[1,4],login1 (3)": says} | {name: text for name, text in outputs.items() if text != says}
        write(tmp_path, "out", "".join(f"{'-' * 15}\n{name}\n{'-' * 15}\n{text}" for name, text in groups.items())
              + "clush: gpu[1,4],login1 (3): exited with exit code 255\n")
    elif layout == "headings":
        write(tmp_path, "out", "".join(f"=== {name} ===\n{text}" for name, text in outputs.items()))
    else:
        for name, text in outputs.items():
            write(tmp_path, f"{name}.txt", text)
    assert verdicts(tmp_path) == [("adapter-missing", "critical", ["gpu1", "gpu4"])]
    assert fabscope("export", "drain", "--severity", "critical", tmp_path).stdout == "gpu[1,4]\n"


def test_srun_names_the_host_that_has_no_adapter(tmp_path):
    text = prefixed({n: NO_DEVICES if n == 2 else f"gpu{n}\n" + devinfo(sound(n + 1)) for n in range(4)})
    path = write(tmp_path, "out", text + "srun: error: gpu2: task 2: Exited with exit code 255\n")
    assert verdicts(path) == [("adapter-missing", "critical", ["gpu2"])]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("says, severity", [(NO_DEVICES, "critical"), (NO_VERBS, "critical"), (devinfo(sound(2)[:1]), "warning")])
def test_adapters_that_verbs_do_not_see_are_unusable(tmp_path, says, severity, order):
    outputs = {f"gpu{n}": "".join([ibstat(sound(n)), says if n == 2 else devinfo(sound(n))][::order]) for n in range(1, 5)}
    assert verdicts(write(tmp_path, "out", prefixed(outputs))) == [("adapter-unusable", severity, ["gpu2"])]


def test_asking_verbs_for_one_adapter_raises_nothing(tmp_path):
    assert not verdicts(write(tmp_path, "out", prefixed({f"gpu{n}": ibstat(sound(n)) + devinfo(sound(n)[:1]) for n in range(1, 5)})))


@pytest.mark.parametrize("text", [NO_DEVICES + devinfo(sound(1)), devinfo(sound(1)) + NO_DEVICES, NO_DEVICES + "$ date\n"])
def test_no_adapter_on_a_host_that_nothing_names_is_not_passed(tmp_path, text):
    write(tmp_path, "mail/out", text)
    write(tmp_path, "gpu2.txt", devinfo(sound(2)))
    assert [verdict[0] for verdict in verdicts(tmp_path)] == ["incomplete-input"]


def test_the_ports_of_a_management_device_are_planes(tmp_path):
    planes = [adapter(1, 0, name="smi0", port=port, lanes=1, speed="XDR", state=1 if port == 3 else 4) for port in range(1, 5)]
    result = check(write(tmp_path, "gpu1.txt", ibstat([adapter(1, 0, speed="XDR"), *planes])))
    assert faults(result) == [("plane-lost", "gpu1 mlx5_0")]


def test_hosts_of_which_none_has_an_adapter_are_not_ok(tmp_path):
    (tmp_path / "out.txt").write_text("n1: No IB devices found\nn2: No IB devices found\n")
    findings = check(tmp_path / "out.txt")["findings"]
    assert {(finding["kind"], finding["severity"]) for finding in findings} == {("adapter-missing", "warning")}
    assert sorted(host for finding in findings for host in finding["hosts"]) == ["n1", "n2"]
