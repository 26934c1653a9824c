"""SNMP walks as people bring them: whole, cut, joined, respelt, and of real switches."""

import lzma
import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from failing_malloc import faults_without_memory
from support import FIELD, LAB, PEERS, check, fabscope, needs_shared, run

LIBRARIES = ":".join(map(str, PEERS.glob("usr/lib/*-linux-gnu")))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """32 hosts with 2 rails, under 8 leaves and 4 spines."""
    folder = tmp_path_factory.mktemp("site")
    run(LAB / "mkroce", folder, "--system", "arista", "--hosts", 32, "--rails", 2, "--spines", 4, "--mtu", 9214,
        "--quiet", "--readings", 1, status=0)
    return folder


def texts(result):
    return [finding["summary"] for finding in result["findings"]] + [entry["reason"] for entry in result["not_checked"]]


def with_walk(site, folder, name, change):
    shutil.copytree(site / "switches", folder / "switches")
    path = folder / f"switches/{name}.walk"
    path.write_text(change(path.read_text()))
    return check(folder / "switches")


@pytest.mark.parametrize("change", [
    lambda text: re.sub(r"(?m)^\.1\.", "iso.", text),
    lambda text: text.replace(".1.3.6.1.2.1.2.2.1.8.", "IF-MIB::ifOperStatus.").replace(
        ".1.3.6.1.2.1.1.3.0", "DISMAN-EVENT-MIB::sysUpTimeInstance"),
    lambda text: text.replace("\n", "\r\n"),
    lambda text: "admin@noc:~$ snmpbulkwalk -On leaf001 .1\nCannot find module (IF-MIB): At line 0 in (none)\n" + text + "admin@noc:~$ ",
    lambda text: re.sub(r"(?m)^\.", "leaf001: .", text),
    lambda text: re.sub(r'STRING: "(\w.+)"', r"STRING: \1", text) + "End of MIB\n",
])
def test_other_spellings_give_the_same_result(site, tmp_path, change):
    result, clean = with_walk(site, tmp_path, "leaf001", change), check(site / "switches")
    assert (result["fabric"], texts(result)) == (clean["fabric"], texts(clean))


def test_walks_joined_in_one_file_stay_apart(site, tmp_path):
    (tmp_path / "all").write_text("".join(f"=== {path.stem} ===\n{path.read_text()}" for path in sorted(site.glob("switches/*"))))
    result, clean = check(tmp_path / "all"), check(site / "switches")
    assert (result["fabric"], texts(result)) == (clean["fabric"], texts(clean))


def cut_before(mark, end=""):
    return lambda text: text[:text.index(mark)] + end


@pytest.mark.parametrize("change, words", [
    (cut_before(".1.3.6.1.2.1.2.2.1.8.3 "), "in the middle of a table"),
    (cut_before(".1.3.6.1.2.1.2.2.1.14.1 "), "in the middle of a table"),
    (cut_before(".1.0.8802.1.1.2.1.4.1.1.7.0.5."), "in the middle of a table"),
    (cut_before(".1.3.6.1.2.1.2.2.1.2.4 ", ".1.3.6.1"), "in the middle of a line"),
    (cut_before(".1.3.6.1.2.1.2.2.1.2.4 ", "Timeout: No Response from 192.0.2.1\n"), "did not answer"),
    (lambda text: "# walk started 2026-03-01T10:00:00Z\n" + text, "last line is missing"),
    (lambda text: "Timeout: No Response from 192.0.2.1\n", "did not answer"),
])
def test_a_cut_walk_is_the_only_finding(site, tmp_path, change, words):
    findings = with_walk(site, tmp_path, "leaf003", change)["findings"]
    assert [finding["kind"] for finding in findings] == ["incomplete-input"], findings
    assert "leaf003.walk" in findings[0]["summary"] and words in findings[0]["summary"]


def test_a_walk_without_lldp_says_how_to_get_it(site, tmp_path):
    result = with_walk(site, tmp_path, "leaf003", lambda text: re.sub(r"(?m)^\.1\.0\.8802.*\n", "", text))
    assert result["findings"] == []
    assert any("leaf003" in text and "1.0.8802.1.1.2" in text for text in texts(result))


@pytest.mark.parametrize("with_hosts", [False, True])
@pytest.mark.parametrize("left_out", ["leaf003", "leaf00[12]", "spine002", "spine*", "leaf*", "*00[1-4]"])
def test_devices_without_a_file_are_not_missing(site, left_out, with_hosts):
    files = [path for path in site.glob("switches/*") if not path.match(f"{left_out}.walk")]
    assert check(*files, *[site / "hosts"] * with_hosts)["findings"] == []


def test_memory_misses_no_switch_that_is_only_unread(tmp_path):
    run(LAB / "mkroce", tmp_path, "--system", "arista", "--hosts", 32, "--pod", 2, "--mtu", 9214, "--quiet", status=0)
    fabscope("snapshot", tmp_path / "hosts", tmp_path / "switches", "-o", tmp_path / "all.fab", status=0)
    findings = check("--memory", tmp_path / "all.fab", *tmp_path.glob("switches/leaf*"))["findings"]
    assert [finding for finding in findings if finding["kind"] == "link-missing"] == []


def test_rails_without_a_link_between_them_are_one_sound_fabric(tmp_path):
    for rail in range(2):
        rows = ["1.3.6.1.2.1.2.2.1.2.{0} = STRING: swp{0}", "1.3.6.1.2.1.2.2.1.8.{0} = INTEGER: 1",
                f"1.0.8802.1.1.2.1.4.1.1.7.0.{{0}}.1 = STRING: eth{rail}", "1.0.8802.1.1.2.1.4.1.1.9.0.{0}.1 = STRING: gpu{0}",
                "1.0.8802.1.1.2.1.4.1.1.12.0.{0}.1 = Hex-STRING: 01"]
        (tmp_path / f"rail-{'ab'[rail]}.walk").write_text("".join(f".{row.format(port)}\n" for row in rows for port in range(1, 5)))
    result = check(tmp_path)
    assert (result["findings"], result["fabric"]["links"], len(result.get("subnets", [0]))) == ([], 8, 1)


def test_no_secret_is_kept_or_shown(site, tmp_path):
    text = (site / "switches/leaf001.walk").read_text()
    first, rest = text.split(".1.3.6.1.2.1.31.1.1.1.18.1 = ")
    (tmp_path / "walk").write_text(
        f"noc$ snmpbulkwalk -c hunter2 leaf001\n{first}.1.3.6.1.2.1.31.1.1.1.18.1 = STRING: uplink\nsnmpbulkwalk -c hunter2 leaf001\n"
        + rest.partition("\n")[2] + '.1.3.6.1.6.3.18.1.1.1.2.1 = STRING: "hunter2"\nsnmpbulkwalk: Unknown user name hunter2\n')
    saved = fabscope("snapshot", tmp_path / "walk", "-o", "-", text=False).stdout
    plain = run("zstd", "-dcf", input=saved[saved.find(b"\x28\xb5\x2f\xfd"):], text=False).stdout
    assert b"uplink" in plain and b"hunter2" not in plain + saved
    assert "hunter2" not in fabscope("check", "-v", tmp_path / "walk", status=1).stdout


@pytest.mark.plain_build
def test_running_out_of_memory_is_reported(tmp_path):
    run(LAB / "mkroce", tmp_path / "site", "--system", "cumulus", "--hosts", 4, "--down", 2, "--quiet", status=0)
    files = [*tmp_path.glob("site/switches/leaf*"), tmp_path / "site/hosts/gpu0001.txt"]
    assert faults_without_memory(tmp_path, "check", "--json", *files) == []


@needs_shared
def test_the_real_onyx_has_no_fault():
    result = check(FIELD / "roce/onyx-sn2100.snmpwalk.xz")
    assert result["fabric"]["switches"] == 1
    # Its ports do count transmit discards.
    assert {(finding["kind"], finding["severity"]) for finding in result["findings"]} <= {("packets-dropped", "info")}
    assert any("1.0.8802.1.1.2" in text for text in texts(result))


def walk_recording(recording, oids):
    """snmpsim serves it on loopback to the real client. It leaves root's rights, so its folder is open to all."""
    with tempfile.TemporaryDirectory() as name, socket.socket(type=socket.SOCK_DGRAM) as probe:
        folder = Path(name)
        folder.chmod(0o777)
        (folder / "data").mkdir()
        (folder / "data/public.snmprec").write_bytes(recording)
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
        probe.close()
        user = ["--process-user=nobody", "--process-group=nogroup"] * (os.getuid() == 0)
        with subprocess.Popen(["/usr/bin/python3", PEERS / "usr/bin/snmpsimd", f"--data-dir={folder}/data", f"--cache-dir={folder}/cache",
                               f"--agent-udpv4-endpoint={address}", "--logging-method=null", *user],
                              env={**os.environ, "PYTHONPATH": str(PEERS / "usr/lib/python3/dist-packages")}) as agent:
            def walk(oid):
                return run("snmpbulkwalk", "-v2c", "-c", "public", "-On", "-Cr50", "-t", 1, address, oid,
                           env={**os.environ, "LD_LIBRARY_PATH": LIBRARIES, "MIBS": "", "SNMP_PERSISTENT_DIR": name}).stdout

            try:
                deadline = time.monotonic() + 60
                while not walk("1.3.6.1.2.1.1.5"):
                    assert agent.poll() is None and time.monotonic() < deadline
                return "".join(map(walk, oids))
            finally:
                agent.kill()


@needs_shared
def test_the_real_nexus_has_its_worst_port_first(tmp_path):
    recording = lzma.decompress((FIELD / "roce/nexus5000.snmprec.xz").read_bytes())
    (tmp_path / "walk").write_text(walk_recording(recording, ["1.3.6.1.2.1.1", "1.3.6.1.2.1.2", "1.3.6.1.2.1.31", "1.3.6.1.2.1.10.7",
                                                              "1.0.8802.1.1.2", "1.2.840.10006.300.43.1.2.1.1.13"]))
    result = check(tmp_path / "walk")
    errors = [finding["summary"] for finding in result["findings"] if finding["severity"] != "info"]
    assert "5548-01 Ethernet1/22 to NWPU-CA-5548-02" in errors[0]
    assert sorted(int(re.search(r"5548-01 Ethernet1/(\d+)", summary)[1]) for summary in errors) == [3, 4, 19, 21, 22, 23]
    assert "port-channel" not in " ".join(texts(result))
    assert (result["fabric"]["switches"], result["fabric"]["links"]) == (8, 8)
