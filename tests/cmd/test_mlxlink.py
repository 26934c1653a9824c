"""mlxlink's output: what is read of it, which port it goes to, and that snapshots keep it."""

import json
from textwrap import indent

import pytest
from mlxlink_outputs import BINS, NOISY, REASONS, SOUND, UNPLUGGED, as_json, as_text, sections, text
from support import FIELD, ROOT, check, fabscope, needs_shared

TOPOLOGY = ROOT / "examples/faulty-fabric/ibnetdiscover.txt"
FULL = {**SOUND, **REASONS}
# node013 is cabled to leaf004 port 1 by a cable of one piece. node014 and port 2 have a transceiver each.
CABLES = "".join(f"Port={port} Lid={lid:#x} GUID={guid:#018x} Port Name=x\nSN: {serial}\n" for port, lid, guid, serial in (
    (1, 20, 0x0200ca00000000d1, "AOC-1"), (1, 21, 0x0200ca00000000e1, "TX-1"), (2, 8, 0x02005a0000000040, "TX-2")))
ONE_PIECE = {"Cable Type": "Active cable (active copper / optics)", "Vendor Serial Number": "AOC-1"}


def link(*words, **options):
    done = fabscope("link", "--json", *words, **options)
    assert done.returncode < 3, done.stderr
    return json.loads(done.stdout)


def end_of(content):
    return link("-", input=content)["ends"][0]


def saved(folder, name, content):
    path = folder / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(content)
    return path


def test_every_value_is_read():
    end = end_of(as_text(FULL))
    assert (end["physical_state"], end["rate"], end["fec"]) == ("LinkUp", "4x HDR", "RS(544,514) with retransmission")
    assert end["state"] is None, "mlxlink's Active is not the subnet manager's"
    assert (end["status"]["code"], end["status"]["text"]) == (0, "No issue was observed.")
    rates = end["bit_errors"]
    assert [(rates[kind]["rate"], rates[kind]["errors"]) for kind in ("raw", "effective", "symbol")] == [(8e-9, 10**7), (2e-15, 3), (0, 0)]
    assert rates["seconds"] == 6000 and [lane["errors"] for lane in rates["lanes"]] == [n * 10**6 for n in (1, 2, 3, 4)]
    assert rates["lanes"][0]["rate"] == pytest.approx(10**6 / (53.125e9 * 6000))
    assert end["histogram"] == {"correctable": 15, "bins": [{"up_to": n, "codewords": count} for n, count in enumerate(BINS)]}
    down = end["link_down"]
    assert (down["dropped_by"], down["local_reason"]["code"], down["remote_reason"]["code"]) == ("this-end", 23, 2)
    assert end["module"] == {
        "kind": "transceiver", "vendor": "Lumen", "part": "LX-200", "revision": "A2", "serial": "SN-A", "metres": 30,
        "temperature": 48, "temperature_limits": {"low": -5, "high": 75}, "voltage": pytest.approx(3.2759),
        "voltage_limits": {"low": 2.97, "high": 3.63}, "tx_limits_dbm": {"low": -6.9, "high": 7},
        "rx_limits_dbm": {"low": -9.9, "high": 7}, "lanes_are_of_port": True,
        "lanes": [{"lane": n + 1, "tx_dbm": 1.5 - n / 4, "rx_dbm": rx, "bias_ma": 6.5 + n / 4}
                  for n, rx in enumerate((0.5, 0.25, -0.5, 0))]}
    assert end["not_read"] == ["counters", "retransmission"]


FORMS = {
    "json": as_json(FULL),
    "json on one line": as_json(FULL, None),
    "json with braces on their own lines": as_json(FULL).replace(": {", " :\n{"),
    "colour": as_text(FULL, colour=True),
    "crlf and a mark": "\ufeff" + as_text(FULL).replace("\n", "\r\n"),
    "indented, under a title": "Port of the week\n" + as_text(FULL).replace("\n", "\n    "),
    "no blank lines, no last newline": as_text(FULL).replace("\n\n", "\n").replace("Opcode            : 2\n", "Opcode : 2\n$"),
    "double-spaced": as_text({**FULL, "EYE Opening Info": {"State": "Down"}}).replace("\n", "\n\n"),
    "quoted json": "Ann wrote:\n" + indent(as_json(FULL), "> "),
    **{f"behind {margin}": indent(as_text(FULL), margin, bool) for margin in (
        "> ", ">> ", "> > ", "[2026-12-01 10:00:01] ", "2026-12-01T10:00:01.123+01:00 ", "Dec  1 10:00:01 ", "10:00:01: ",
        "[Tue Dec 01 10:00:01.123 2026] ", "[   12.345678] ", "> [10:00:01] ")},
    "another section": as_text({**FULL, "EYE Opening Info": {"State": "Down", "Temperature [C]": "99"}}),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same(form):
    assert link("-", input=FORMS[form]) == link("-", input=as_text(FULL))


@pytest.mark.parametrize("printed, fec", [
    ("No FEC", "no FEC"), ("Firecode FEC", "Fire code"), ("Standard RS-FEC - RS(528,514)", "RS(528,514)"),
    ("Standard_RS-FEC - (544,514)", "RS(544,514)"), ("Standard LL RS-FEC - RS(271,257)", "low-latency RS"),
    ("Ethernet_Consortium_LL_50G_RS_FEC_PLR -(272,257+1)", "low-latency RS with retransmission"), ("N/A", None)])
def test_names_of_codes(printed, fec):
    assert end_of(text({"FEC": printed}))["fec"] == fec


@pytest.mark.parametrize("printed, lanes", [
    ("0,0,0,0 [0..0]", [None] * 4), ("-40,-40,-40,-40 [-40..-40]", [None] * 4), ("N/A", [None] * 4),
    ("-40,-40,-40,-40 [-9..4]", [-40] * 4), ("0,0,0,0 [-9..4]", [0] * 4), ("0,-40,0,1 [-9..4]", [0, -40, 0, 1])])
def test_a_reading_that_is_missing_is_not_taken_for_light(printed, lanes):
    assert [lane["rx_dbm"] for lane in end_of(text({"Rx Power Current [dBm]": printed}))["module"]["lanes"]] == lanes


@pytest.mark.parametrize("content, words", [
    (text({"Raw Physical BER": "4E-x"}), ':29: Raw Physical BER is "4E-x"'),
    (text({"Temperature [C]": "48,5 [-5..75]"}), "Temperature [C] is"),
    (text({"Speed": "IB-ZDR"}), "IB-ZDR"),
    (text().replace("Bin 3 ", "Bon 3 "), "lacks bins"),
    (text({"Raw Physical BER": "5E-10"}).partition("5E-10")[0] + "5E-1", "Raw Physical BER is cut short"),
    (text() + as_json(SOUND)[:900], "JSON that begins here is cut short"),
    (text() + as_json(SOUND).replace('"Rev": ', '"Rev" '), "this JSON was not used"),
    (as_json(SOUND).replace('"code": 0', '"code": 1').replace("success", "No such register"), "mlxlink failed: No such register"),
    (text() + "-E- Failed to open device\n", "Failed to open device"),
], ids=range(9))
def test_what_is_damaged_is_named(content, words):
    result = check("-", input=content)
    assert [finding["kind"] for finding in result["findings"] if words in finding["summary"]] == ["incomplete-input"], result["findings"]


@pytest.mark.parametrize("content, words", [
    ('{\n "result" : null,\n "status" : {\n "code" : 1,\n "message" : "Failed to open device"\n }\n}\n', "mlxlink failed: Failed to open"),
    (as_json(SOUND)[:900], "cut short"),
    ('{\n "result" : {\n "total": 4\n }\n}\n', "no reading of a network port"),
    ('{"result": {"output": ' + '{"a": ' * 200000 + "\n", "1048576"),
], ids=range(4))
def test_an_output_without_a_reading_is_an_error(content, words):
    assert words in fabscope("check", "-", input=content, status=3).stderr


def test_a_lone_port_is_judged():
    assert check("-", input=text())["status"] == "ok"
    for faulty, kind in ((NOISY, "link-signal"), ({"Temperature [C]": "80 [-5..75]"}, "cable"),
                         ({"Link Down Counter": "90"}, "link-flapping")):
        found = check("-", input="root@gpu12:~# mlxlink -d mlx5_3 -c\n" + text(faulty))["findings"]
        assert [(finding["kind"], finding["ports"][0]["node"]) for finding in found] == [(kind, "gpu12 mlx5_3")]
    assert check("-", input=as_json(UNPLUGGED))["status"] == "warning"


@pytest.mark.parametrize("form", [as_text, as_json])
@pytest.mark.parametrize("changes, cable, finding, doubt", [
    ({}, "HDR,EDR,SDR", None, None),
    ({"Speed": "IB-SDR"}, "HDR,EDR,SDR", "runs at 4x SDR; the port and its cable allow 4x HDR", None),
    ({"Speed": "IB-EDR"}, "EDR,SDR", None, None),
    ({"Speed": "IB-EDR"}, "", None, "which speeds"),
    ({"Width": "2x"}, "HDR", None, "2x is right only"),
    ({"Width": "1x"}, "HDR", "on only one lane", None)])
def test_a_slow_lone_port_is_found_or_not_checked(form, changes, cable, finding, doubt):
    speeds = {"Enabled Link Speed": "HDR,EDR,SDR", "Supported Cable Speed": cable}
    supported = {name: f"0x00000061 ({names})" if form is as_text else names.split(",") for name, names in speeds.items()}
    for result in (judge("-", input=form({**sections(changes), "Supported Info": supported})) for judge in (check, link)):
        assert [finding in item["summary"] for item in result["findings"] if item["kind"] == "link-slow"] == [True] * bool(finding)
        assert [doubt in item["reason"] for item in result["not_checked"] if item["check"] == "link-rates"] == [True] * bool(doubt)


def test_a_port_that_goes_by_its_file_is_no_host_to_drain(tmp_path):
    assert not any(finding["hosts"] for finding in check(saved(tmp_path, "out.txt", text(NOISY)))["findings"])


def placed(folder, name, content):
    """The ports at which the outputs' heat is found; None for one that stands alone."""
    files = [TOPOLOGY, saved(folder, "fabric.cables", CABLES), saved(folder, name, content)]
    result = check(*files)
    assert "fabric-split" not in {finding["kind"] for finding in result["findings"]}
    ports = [finding["ports"][0] for finding in result["findings"] if finding["kind"] == "cable"]
    alone = [item for item in result["not_checked"] if "a port of its own" in item["reason"]]
    assert len(alone) == sum(not port["node"] for port in ports)
    return sorted((f"{port['node']}:{port['port']}" if port["node"] else None for port in ports), key=str)


def hot(changes=None, **more):
    return text({"Temperature [C]": "80 [-5..75]", **(changes or {})}, **more)


HOST = "node003 mlx5_0:1"


@pytest.mark.parametrize("above, port", [
    ("[root@node003 ~]# mlxlink -d mlx5_0 -m", HOST),
    ("ann@node003.example.org:~/x$ sudo /usr/bin/mstlink -m --device=mlx5_0 | tee out\n[sudo] password for ann:", HOST),
    ("root@node001:~# ssh root@node003 'mlxlink -d mlx5_0'", HOST),
    ("$ mlxlink -d lid-7 -m", HOST),
    ("# mlxlink -d /dev/mst/SW_MT54000_Quantum_lid-0x0008 -p 6", "leaf004:6"),
    ("mlxlink --port 7 -d lid-8,mlx5_0,1", "leaf004:7"),
    ("mlxlink -d lid-8", "leaf004:1"),
    ("mlxlink -d lid-8 -p 3/2", None),
    ("mlxlink -d lid-8 -p 9", None),
    ("mlxlink -d lid-999", None),
    ("mlxlink -d mlx5_0", None),
    ("root@node003:~# mlxlink -d mlx5_1", None),
    ("root@node003:~# mlxlink -d 04:00.0", None),
    ("root@node003:~# srun -w node004 mlxlink -d mlx5_0", None),
    ("root@node003:~# ssh -p 22 node004 mlxlink -d mlx5_0", None),
    ("root@node003:~# for d in 1 0; do mlxlink -d mlx5_$d; done", None),
    ("root@node003:~# mlxlink -d lid-8 -p $port", None),
    ("root@node003:~# mlxlink -d mlx5_0 >/dev/null; mlxlink -d mlx5_1", None),
    ("root@node003:~# mlxlink -d mlx5_0 >/dev/null; cat old.txt", None),
    ("root@node003:~# mlxlink -d mlx5_0\nroot@node003:~# cat old.txt", None),
])
def test_a_command_line_places_it(tmp_path, above, port):
    assert placed(tmp_path, "out.txt", f"{above}\n{hot()}") == [port]


@pytest.mark.parametrize("name, above, port", [
    ("node003_mlx5_0.json", "", HOST), ("mlxlink-node003-mlx5_0.module.txt", "", HOST), ("node003/mlx5_0.txt", "", HOST),
    ("leaf004:6.txt", "", "leaf004:6"), ("node003.txt", "mlxlink -d mlx5_0\n", HOST),
    ("node004_mlx5_0.txt", "root@node003:~# mlxlink -d mlx5_0\n", HOST),
    ("node003.txt", "", None), ("node003_mlx5_0-7.txt", "", None), ("node003_mlx5_00.txt", "", None), ("leaf004:60.txt", "", None),
    ("leaf004:6.txt", "mlxlink -d mlx5_0\n", None), ("node003_mlx5_0.txt", "mlxlink -d mlx5_1\n", None),
    ("node003_mlx5_0.txt", "root@node003:~# for d in 0 1; do mlxlink -d mlx5_$d; done\n", None),
])
def test_the_files_name_places_it(tmp_path, name, above, port):
    assert placed(tmp_path, name, above + hot()) == [port]


@pytest.mark.parametrize("above, output, port", [
    ("", hot(serial="TX-1"), "node014 mlx5_0:1"),
    ("", hot(serial="TX-2"), "leaf004:2"),
    ("", hot(ONE_PIECE), None),  # either plug
    ("root@node013:~# mlxlink -d 04:00.0\n", hot(ONE_PIECE), "node013 mlx5_0:1"),
    ("mlxlink -d /dev/mst/mt4123_pciconf0\n", hot(ONE_PIECE), "node013 mlx5_0:1"),
    ("admin@leaf004:~$ mlxlink -d /dev/mst/mt54000_pciconf0 -p 1\n", hot(ONE_PIECE), "leaf004:1"),
    ("root@node005:~# mlxlink -d 04:00.0\n", hot(serial="TX-1"), None),
    ("root@node014:~# mlxlink -d mlx5_0\n", hot(serial="TX-9"), None),
    ("root@node003:~# mlxlink -d mlx5_0\n", hot({"Speed": "200G"}), None),
], ids=range(9))
def test_a_serial_number_places_it_or_rules_a_port_out(tmp_path, above, output, port):
    assert placed(tmp_path, "out.txt", above + output) == [port]


@pytest.mark.parametrize("margin", ["> ", "[2026-12-01 10:00:01] "])
def test_a_command_line_and_hosts_are_read_behind_a_margin(tmp_path, margin):
    for typed in ("root@node003:~# mlxlink -d mlx5_0\n" + hot(), "$ pdsh -w node003 mlxlink -d mlx5_0\n" + indent(hot(), "node003: ")):
        assert placed(tmp_path, "out.txt", indent(typed, margin, bool)) == [HOST]


def test_several_outputs_in_one_file(tmp_path):
    typed = f"root@node003:~# mlxlink -d mlx5_0\n{hot()}\n=== next ===\n{hot()}mlxlink -d lid-8 -p 6 --json\n"
    assert placed(tmp_path, "out.txt", typed + as_json(sections({"Temperature [C]": "80 [-5..75]"}))) == [None, "leaf004:6", HOST]
    for form in (hot(), as_json(sections({"Temperature [C]": "80 [-5..75]"}))):
        mixed = "".join(f"{host}: {line}\n" for line in form.splitlines() for host in ("node003", "node004"))
        assert placed(tmp_path, "out.txt", "ann@node001:~$ pdsh -w node[003-004] mlxlink -d mlx5_0\n" + mixed) == [HOST, "node004 mlx5_0:1"]


TWICE = "".join("root@node003:~# mlxlink -d mlx5_0\n" + output for output in (as_text(FULL), text({
    "Time Since Last Clear [Min]": "110.0", "Bin 5": ["[5]", "9"],
    "Raw Physical Errors Per Lane": ["1000000", "2000000", "3000000", "16750000"]})))


def test_two_readings_of_a_port_give_its_growth():
    end = end_of(TWICE)
    assert end["bit_errors"]["raw"]["recent"] and end["bit_errors"]["raw"]["rate"] == pytest.approx(1e-7)
    assert end["histogram"]["bins"][5] == {"up_to": 5, "codewords": 9, "growth": 7}
    assert end["link_down"]["local_reason"]["code"] == 23


def test_of_two_files_the_worse_reading_counts(tmp_path):
    one = saved(tmp_path, "a/node003_mlx5_0.txt", text(NOISY))
    other = saved(tmp_path, "b/node003_mlx5_0.txt", as_text(sections({"Rx Power Current [dBm]": "1,-6,1,1 [-9.9..7]"}, FULL)))
    for files in ((one, other), (other, one)):
        end = link("node003", TOPOLOGY, *files)["ends"][0]
        assert end["bit_errors"]["raw"]["rate"] == 4e-4 and end["link_down"]["local_reason"]["code"] == 23
        assert [lane["rx_dbm"] for lane in end["module"]["lanes"]] == [0.5, -6, -0.5, 0]


def test_a_snapshot_keeps_it_all(tmp_path):
    output, snapshot, hidden = saved(tmp_path, "out.txt", TWICE), tmp_path / "f.fab", tmp_path / "hidden.fab"
    alone = saved(tmp_path, "secret-host.txt", text(NOISY, serial="SN-B"))
    fabscope("snapshot", TOPOLOGY, output, alone, "-o", snapshot, status=0)
    fabscope("snapshot", "--anonymize", snapshot, "-o", hidden, status=0)
    for port in ("node003", alone):
        assert link(port, snapshot)["ends"] == link(port, TOPOLOGY, output, alone)["ends"]
    before, after = link("7", snapshot)["ends"][0], link("7", hidden)["ends"][0]
    assert after["module"].pop("serial") != before["module"].pop("serial") and after["status"]["code"] == 0
    assert all(after[key] == before[key] for key in ("bit_errors", "histogram", "link_down", "module", "fec"))
    said = json.dumps([check(hidden), link("7", hidden)])
    assert "link-signal" in said and not any(word in said for word in ("secret-host", "SN-", "node003"))


def test_readings_are_no_change(tmp_path):
    for name, changes in (("old", {}), ("new", {**NOISY, "Temperature [C]": "70 [-5..75]", "Status Opcode": "15", "Bin 9": ["[9]", "4"]})):
        fabscope("snapshot", TOPOLOGY, saved(tmp_path, "node003_mlx5_0.txt", text(changes)), "-o", tmp_path / name, status=0)
    same, changed = (fabscope("diff", "-v", "--json", "old", name, cwd=tmp_path, status=0).stdout for name in ("old", "new"))
    assert json.loads(changed)["changes"] == json.loads(same)["changes"] == []


@needs_shared
def test_real_outputs():
    sound = link(FIELD / "phy/mlxlink-hdr.json")
    assert (sound["status"], sound["ends"][0]["rate"], sound["ends"][0]["fec"]) == ("ok", "4x HDR", "RS(544,514) with retransmission")
    empty = link(FIELD / "phy/mlxlink-no-cable.json")
    assert (empty["status"], empty["ends"][0]["state"], empty["ends"][0]["cage_is_empty"]) == ("warning", "Down", True)
    twice = (FIELD / "phy/mlxlink-100gbe-module.txt").read_text()
    first, last = link("-", input=twice[:twice.rindex("[root@")]), link("-", input=twice)
    optical, copper = first["ends"][0]["module"], last["ends"][0]["module"]
    assert (first["status"], last["status"], last["technology"]) == ("ok", "ok", "ethernet")
    assert (optical["kind"], optical["temperature"], optical["lanes"]) == ("active optical cable", 38, [])
    assert (copper["kind"], copper["temperature"], copper["serial"]) == ("copper cable", None, "MT1625VS03361")
