"""Where the readings of a site are of different times, or several of them show one event."""

import copy
import json

import pytest
from support import check, fabscope
from test_host_rules import DOWN, FABRIC_TIME, SOUND, TIME, Hosts, brief, make_fabric, reasons, snapshot_text, topology_text
from test_sonic import START, dump, switch, write

HOUR, DAY = 3600, 86400
LONG_AGO = TIME - 30 * DAY


@pytest.fixture
def hosts(tmp_path):
    return Hosts(tmp_path)


def other_hosts(tmp_path, name):
    (tmp_path / name).mkdir()
    return Hosts(tmp_path / name)


def states(result):
    return [(finding["kind"], state) for state in ("fixed", "not_rechecked") for finding in result[state]]


@pytest.mark.parametrize("age, is_stale", [(HOUR, False), (2 * HOUR, True), (30 * DAY, True)])
def test_a_file_that_is_older_than_the_others_is_named_and_its_host_is_not_resumed(hosts, age, is_stale):
    hosts["gpu005"].time -= age
    findings = hosts.findings()
    assert brief(findings) == [("host-unread", "warning", [])] * is_stale
    assert all("the file of gpu005 is " in finding["summary"] for finding in findings)
    resumed = fabscope("export", "resume", "--drained", "gpu[004-005]", *hosts.files()).stdout
    assert resumed == ("gpu004\n" if is_stale else "gpu[004-005]\n")


@pytest.mark.parametrize("age, count", [(DAY, 0), (3 * DAY, 1)])
def test_all_files_may_be_older_than_the_fabric(hosts, age, count):
    for host in hosts.values():
        host.time -= age
    assert not hosts.findings()
    assert brief(hosts.findings(fabric=True)) == [("host-unread", "warning", [])] * count


def test_a_clock_in_the_future_makes_no_file_stale(hosts):
    hosts["gpu005"].time = 2**33
    assert not hosts.findings(fabric=True)


@pytest.mark.parametrize("fault", ["narrow-pcie", "no-driver", "port-down", "port-init", "link-errors", "no-peermem", "retries"])
def test_a_stale_fault_says_its_age_and_drains_nobody(hosts, fault):
    hosts.plant(fault, hosts["gpu005"])
    hosts["gpu005"].time = LONG_AGO
    findings = hosts.findings()
    assert len(findings) == 2 and all("30d older" in f["summary"] and f["severity"] == "warning" and not f["hosts"] for f in findings)
    assert fabscope("export", "drain", *hosts.files()).stdout == ""


def test_of_hosts_with_one_fault_only_those_read_now_are_drained(hosts):
    hosts.plant("narrow-pcie", *hosts.gpus(4, 6))
    hosts["gpu005"].time = LONG_AGO
    [finding] = [f for f in hosts.findings() if f["kind"] == "pcie"]
    assert finding["hosts"] == ["gpu004", "gpu006"] and "gpu005 by a reading that is 30d older" in finding["summary"]


def test_a_stale_file_does_not_hide_what_the_fabric_shows(hosts):
    hosts.plant("off-the-bus", hosts["gpu005"])
    hosts["gpu005"].time = LONG_AGO
    assert ("link-missing", "warning", ["gpu005"]) in brief(hosts.findings(fabric=True))


@pytest.mark.parametrize("age, state", [(-60, "fixed"), (60, "not_rechecked"), (30 * DAY, "not_rechecked")])
def test_a_reading_from_before_the_fault_is_no_fix(hosts, tmp_path, age, state):
    earlier = other_hosts(tmp_path, "earlier")
    earlier.plant("narrow-pcie", earlier["gpu005"])
    hosts["gpu005"].time -= age
    assert states(check(*hosts.files(), "--since", *earlier.files())) == [("pcie", state)]


@pytest.mark.parametrize("period, has_growth", [(DAY, True), (21 * DAY, False)])
def test_readings_weeks_apart_give_no_growth(hosts, tmp_path, period, has_growth):
    before = copy.deepcopy(hosts["gpu005"])
    before.time -= period
    hosts.plant("link-errors", hosts["gpu005"])
    result = check(*hosts.files(), write(tmp_path / "before.txt", snapshot_text(before)))
    assert result["findings"][0]["kind"] == "link-errors"
    assert ('"growth"' in json.dumps(result["findings"])) == has_growth
    assert ("an earlier reading was not used" in reasons(result, "files")) != has_growth


def write_switches(folder, *, ages=(0, 0), period=60, errors=True):
    """leaf1 and leaf2, of which the first has errors."""
    for number, age in enumerate(ages, 1):
        for database, rows in switch(number).items():
            rows = rows if errors or database not in ("COUNTERS", "LATER") else switch(2)[database]
            write(folder / f"leaf{number}.json", dump(rows, START - 200 * DAY - age - period * (database == "COUNTERS")))
    return folder


def test_a_stale_switch_is_named_and_so_is_the_age_of_its_faults(tmp_path):
    site = write_switches(tmp_path / "site", ages=(30 * DAY, 0))
    fabscope("snapshot", site, "-o", tmp_path / "site.fab")
    for given in (site, tmp_path / "site.fab"):
        summaries = {f["kind"]: f["summary"] for f in check(given)["findings"]}
        assert summaries.keys() == {"incomplete-input", "link-errors"}
        assert all("leaf1" in summary and "30d older" in summary for summary in summaries.values())


def test_errors_are_not_stale_because_the_far_end_is(tmp_path):
    [finding] = [f for f in check(write_switches(tmp_path, ages=(0, 30 * DAY)))["findings"] if f["kind"] == "link-errors"]
    assert "older" not in finding["summary"]


@pytest.mark.parametrize("age, state", [(0, "fixed"), (30 * DAY, "not_rechecked")])
def test_a_stale_switch_shows_no_fix(tmp_path, age, state):
    now = write_switches(tmp_path / "now", ages=(age, 0), errors=False)
    assert states(check(now, "--since", write_switches(tmp_path / "earlier"))) == [("link-errors", state)]


def test_readings_of_a_switch_weeks_apart_give_no_growth(tmp_path):
    result = check(write_switches(tmp_path, period=21 * DAY))
    assert [f["kind"] for f in result["findings"]] == ["link-errors"] and '"growth"' not in json.dumps(result["findings"])


def write_site(folder, *, down=(), dead_leaf=None, off=None):
    """Twelve hosts with four rails on compute, and on three leaves of storage. `down` has hosts and adapters, by index."""
    hosts, names = copy.deepcopy(SOUND[:12]), [[f"cp-leaf{a + 1:02}" for a in range(4)] + [f"st-leaf{h // 4 + 1:02}"] for h in range(12)]
    links = {"cp": [], "st": []}
    for h, host in enumerate(hosts):
        host.time += 180
        for a, (adapter, leaf) in enumerate(zip(host.adapters, names[h])):
            adapter.lid = 20 + 5 * h + a
            if (h, a) in down or leaf == dead_leaf:
                adapter.state = DOWN
            elif h != off:
                links[leaf[:2]].append((leaf, h % 4 + 1 if a == 4 else h + 1, f"{host.name} {adapter.name}", adapter))
        write(folder / "hosts" / f"{host.name}.txt", snapshot_text(host))
    for base, (prefix, subnet) in enumerate((("cp", "compute"), ("st", "storage")), 1):
        write(folder / f"{subnet}.topo", FABRIC_TIME + subnet_text(prefix, base << 12, links[prefix]))
    return folder


def subnet_text(prefix, base, links):
    leaves, spines = sorted({link[0] for link in links}), [f"{prefix}-spine01", f"{prefix}-spine02"]
    lid = {name: int(name[-2:]) + 8 * (name in spines) for name in leaves + spines}
    ports, adapters = {name: [] for name in lid}, ""

    def switch_end(name, port):
        return f'"S-{base + lid[name]:016x}"[{port}]\t\t# "{name}" lid {lid[name]} 4xNDR\n'

    for leaf, port, name, a in links:
        ports[leaf].append(f'[{port}]\t"H-{a.guid:016x}"[1]({a.guid:x})\t\t# "{name}" lid {a.lid} {a.lanes}xNDR\n')
        adapters += f'\nCa\t1 "H-{a.guid:016x}"\t\t# "{name}"\n[1]({a.guid:x})\t'
        adapters += switch_end(leaf, port).replace("# ", f"# lid {a.lid} lmc 0 ").replace("4xNDR", f"{a.lanes}xNDR")
    for leaf in leaves:
        for uplink, spine in enumerate(spines, 33):
            ports[leaf].append(f"[{uplink}]\t" + switch_end(spine, lid[leaf]))
            ports[spine].append(f"[{lid[leaf]}]\t" + switch_end(leaf, uplink))
    return "".join(f'\nSwitch\t64 "S-{base + lid[name]:016x}"\t\t# "{name}" enhanced port 0 lid {lid[name]} lmc 0\n' + "".join(lines)
                   for name, lines in ports.items()) + adapters


def gpus(first, last):
    return [f"gpu{number:03}" for number in range(first, last + 1)]


@pytest.mark.parametrize("leaf, subnet, names", [("cp-leaf02", "compute", gpus(1, 12)), ("st-leaf02", "storage", gpus(5, 8))])
def test_a_dead_leaf_is_one_finding_with_the_hosts_whose_ports_are_down(tmp_path, leaf, subnet, names):
    site = write_site(tmp_path / "site", dead_leaf=leaf)
    [finding] = check(site)["findings"]
    assert (finding["subnet"], finding["basis"], finding["hosts"]) == (subnet, "measured", names)
    assert leaf in finding["summary"] and "has power" in finding["action"]
    fabscope("snapshot", "--anonymize", site, "-o", tmp_path / "hidden.fab", status=0)
    [hidden] = check(tmp_path / "hidden.fab")["findings"]
    assert "a leaf" in hidden["summary"] and len(hidden["hosts"]) == len(names)


def test_a_dead_leaf_does_not_take_in_a_lone_port_elsewhere(tmp_path):
    findings = check(write_site(tmp_path, dead_leaf="st-leaf02", down=[(11, 4)]))["findings"]
    leaf, port = sorted((f for f in findings if f["severity"] != "info"), key=lambda f: f["hosts"])
    assert "4 ports are down by their hosts, such as gpu005 mlx5_4" in leaf["evidence"] and port["summary"].endswith("no link to storage")
    assert (leaf["hosts"], port["hosts"]) == (gpus(5, 8), ["gpu012"])


@pytest.mark.parametrize("given", [["compute.topo", "storage.topo"], ["compute.topo"]])
def test_a_host_with_all_links_down_is_one_finding(tmp_path, given):
    write_site(tmp_path, down=[(5, adapter) for adapter in range(5)])
    [finding] = check(tmp_path / "hosts", *(tmp_path / name for name in given))["findings"]
    assert brief([finding]) == [("link-missing", "critical", ["gpu006"])] and finding["summary"] == "gpu006 is running, but has no link"


def test_a_host_that_is_up_after_the_dump_is_a_conflict_and_not_absent(tmp_path):
    findings = check(write_site(tmp_path, off=5))["findings"]
    assert brief(findings) == [("input-conflict", "warning", [])] * 2
    for finding in findings:
        assert "is Active by its host, but absent by the fabric; the host was read at " in json.dumps(finding)


@pytest.mark.parametrize("silent", [[], ["gpu009"]])
def test_hosts_on_which_the_command_failed_are_not_also_unread(hosts, tmp_path, silent):
    failed = ["gpu003", "gpu007"]
    fabric = hosts.files(fabric=True)[1]
    lines = [f"{name}: ssh: connect to host {name} port 22: No route to host" for name in failed]
    lines += [f"{name}: {line}" for name, host in hosts.items() if host.sends_file and name not in failed + silent
              for line in snapshot_text(host).splitlines()]
    findings = check(write(tmp_path / "pdsh.txt", "\n".join(lines)), fabric)["findings"]
    assert [f["kind"] for f in findings].count("incomplete-input") == 1
    assert [f["summary"].split()[0] for f in findings if f["kind"] != "incomplete-input"] == silent


def test_anonymizing_keeps_a_gap_in_the_numbers_but_not_the_numbers(tmp_path):
    sound = copy.deepcopy(SOUND)
    for number, host in enumerate(sound[:12], 731):
        host.name = f"gpu{number}"
    dump_file = write(tmp_path / "fabric.txt", topology_text(make_fabric(sound, sound[:2] + sound[10:])))
    fabscope("snapshot", "--anonymize", dump_file, "-o", tmp_path / "hidden.fab", status=0)
    plain, hidden = ([(f["severity"], f["summary"][:11], f["hosts"]) for f in check(given)["findings"]]
                     for given in (dump_file, tmp_path / "hidden.fab"))
    assert plain == [("warning", "8 hosts of ", [f"gpu{number}" for number in range(733, 741)])]
    assert [(*row[:2], [name[-5:] for name in row[2]]) for row in hidden] == [(*plain[0][:2], [f"{n:05}" for n in range(103, 111)])]
