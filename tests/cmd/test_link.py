"""`fabscope link`: one cable on one screen."""

import json
import re

import pytest
from iblab import PMA, subnet
from mlxlink_outputs import NOISY, REASONS, SOUND, as_text, sections, text
from monitor import Daemon, Subnet, until
from phylab import harmful, needs_register_database, phy, queries, registers
from support import ROOT, check, fabscope

EXAMPLE = ROOT / "examples/faulty-fabric"
FORWARDING_TABLE, CABLE_INFO = 0x19, 0xff60


def link(*words, **options):
    return json.loads(fabscope("link", "--json", *words, **options).stdout)


def row(screen, label):
    """The two cells of the first row with this label."""
    line = next(line for line in screen.splitlines() if line[:18].strip() == label)
    return [" ".join(cell.split()) for cell in (line[18:50], line[50:])]


def assert_fits(screen, lines=50):
    assert max(map(len, screen.splitlines())) <= 80 and len(screen.splitlines()) <= lines, screen


@pytest.fixture
def bad_link(tmp_path):
    """The files of a link whose lane 3 loses light on the way to node013."""
    bins = {f"Bin {n}": [f"[{n}]", str(10 ** (13 - n))] for n in range(14)}
    (tmp_path / "node013_mlx5_0.txt").write_text(as_text(sections(
        {**NOISY, **bins, "Rx Power Current [dBm]": "0.5,0.25,-11,0 [-9.9..7]"}, {**SOUND, **REASONS})))
    (tmp_path / "leaf004:1.txt").write_text(text({"Tx Power Current [dBm]": "2,2,2,2 [-6.9..7]"}, serial="SN-B"))
    return [EXAMPLE, *tmp_path.glob("*.txt")]


def test_both_ends_are_side_by_side(bad_link):
    done = fabscope("link", "node013", *bad_link)
    screen = done.stdout
    assert_fits(screen)
    assert done.returncode in (1, 2) and screen.startswith(("WARNING", "CRITICAL")) and "Do: Clean" in screen
    assert row(screen, "raw") == ["4e-4 ABOVE 1e-7 to 1e-5", "8e-9 limit 1e-7 to 1e-5"]
    assert row(screen, "raw, by lane")[0] == "3e-9 6e-9 2e-3 1e-8"
    assert row(screen, "lane 3") == ["2.0 -11.0 13.0", "1.0 -0.5 1.5"], "sent at the other end, received here, and the loss"
    assert row(screen, "serial number") == ["SN-A", "SN-B"]
    assert [row(screen, label)[0] for label in ("1 to 10", "11", "13", "14 to 15")] == ["############# 1.1e12", "### 100", "# 1", "0"]
    assert row(fabscope("link", "-v", "node013", *bad_link).stdout, "7") == ["####### 1e6", "0"]
    assert "Not read at leaf004 port 1: last link-down" in screen
    assert row(fabscope("link", "leaf004:1", *bad_link).stdout, "serial number") == ["SN-B", "SN-A"]


def test_the_findings_are_checks_own_and_of_this_link_only(bad_link, tmp_path):
    everything = check(*bad_link)["findings"]
    for port, kinds in (("leaf003:6", ["link-slow"]), ("spine002:6", ["link-errors"]), ("leaf003:1", [])):
        found = link(port, *bad_link)["findings"]
        assert [finding["kind"] for finding in found] == kinds and all(finding in everything for finding in found)
    assert [fabscope("link", port, EXAMPLE).returncode for port in ("leaf003:1", "leaf003:6", "spine002:6", "leaf003:9")] == [0, 1, 2, 3]
    (tmp_path / "conf").write_text("silence link-slow leaf003:6\n")
    assert len(link("spine001:6", EXAMPLE, "-c", tmp_path / "conf", status=0)["silenced"]) == 1


def test_a_port_without_a_link_is_not_sound(tmp_path):
    assert row(fabscope("link", "leaf002:7", EXAMPLE, status=2).stdout, "Should lead to")[0] == "spine002 port 3"
    roomy = (EXAMPLE / "ibnetdiscover.txt").read_text().replace("Switch\t8", "Switch\t12")
    assert [finding["summary"] for finding in link("leaf004:12", "-", input=roomy, status=1)["findings"]] == ["leaf004 port 12 has no link"]
    assert "says nothing of" in fabscope("link", "leaf004:12", "-", input=roomy[:1500], status=3).stderr


def test_foreign_text_stays_text_and_in_its_column():
    topology = (EXAMPLE / "ibnetdiscover.txt").read_text().replace("node013 mlx5_0", "n\u00f6de\x07" + "x" * 50 + " mlx5_0")
    content = topology + "mlxlink -d lid-20\n" + text({"Vendor Name": "\x1b]0;title\x07" + "\u00e9" * 90, "Status Opcode": "9999",
                                                       "Recommendation": "\x9b2J " * 20})
    screen = fabscope("link", "leaf004:1", "-", input=content).stdout
    assert_fits(screen, 70)
    assert not re.search("[\x00-\x09\x1b\x9b]", screen) and "\\x1b]0;title" in screen
    assert row(screen, "Module")[0] == "-"


@pytest.mark.parametrize("words, message", [
    ([], "needs a port"), ([EXAMPLE / "ibnetdiscover.txt"], "name one before the file"),
    (["leaf004:1", EXAMPLE, "--interval", 1], "live fabric")])
def test_bad_usage(words, message):
    assert message in fabscope("link", *words, status=3).stderr


@pytest.fixture(scope="module")
def net(tmp_path_factory):
    with subnet(tmp_path_factory.mktemp("link"), "fattree --hosts 16 --radix 8") as made:
        yield made


@needs_register_database
def test_live_it_asks_only_the_two_ends(net):
    phy(net, "init", "--ndr")
    phy(net, "set", "leaf002", 3, "loss=,,11,")
    net.lab("set", "leaf002", 3, "PortRcvErrors=4")
    done = net.fabscope("link", "--json", "leaf002:3", "--interval", 0.05, model=registers(net, "instant"))
    result, sent = json.loads(done.stdout), net.sent()
    near, far = result["ends"]
    assert done.returncode in (1, 2) and result["findings"][0]["part"] == "fibre"
    assert near["not_read"] == far["not_read"] == [] and near["counters"]["rcv_errors"] == {"value": 4, "growth": 0}
    assert far["module"]["lanes"][2]["tx_dbm"] - near["module"]["lanes"][2]["rx_dbm"] == pytest.approx(11, abs=0.1)
    assert near["bit_errors"]["recent_seconds"] > 0 and "growth" in near["histogram"]["bins"][0]
    assert {int(query.guid, 16) for query in queries(net)} == {int(end["guid"], 16) for end in (near, far)} and not harmful(net)
    assert {query.index for query in queries(net) if query.register in ("PPCNT", "PDDR")} == {near["port"], far["port"]}
    assert {mad.lid for mad in sent if mad.mgmt_class == PMA} == {near["lid"], far["lid"]}
    assert not any(mad.attribute in (FORWARDING_TABLE, CABLE_INFO) for mad in sent if mad.mgmt_class != PMA)
    assert_fits(net.fabscope("link", "leaf002:3", model=registers(net, "instant")).stdout)
    assert net.fabscope("link", "leaf002:4", model=registers(net, "instant")).returncode == 0

    net.fabscope("snapshot", "-o", "live.fab", model=registers(net, "instant"))
    saved = link("leaf002:3", net.folder / "live.fab")["ends"][0]
    assert saved["not_read"] == [] and saved["retransmission"]["sent"] > 0 and saved["module"] == near["module"]


@needs_register_database
def test_live_a_dark_port_tells_why(tmp_path):
    with subnet(tmp_path, "fattree --hosts 16 --radix 8") as fabric:
        phy(fabric, "init")
        fabric.fabscope("snapshot", "-o", "before.fab", status=0)
        fabric.lab("unlink", "leaf002", 3)
        done = fabric.fabscope("link", "leaf002:3", "--memory", "before.fab", model=registers(fabric, "instant"))
    assert done.returncode in (1, 2) and row(done.stdout, "Should lead to")[0].startswith("node007")
    assert "pulled" in row(done.stdout, "Last link-down")[0] and "empty" in row(done.stdout, "Module")[0]


@needs_register_database
def test_live_the_far_end_of_a_dark_port_tells_why(tmp_path):
    with subnet(tmp_path, "fattree --hosts 24 --radix 8") as fabric:
        phy(fabric, "init", "--ndr", "--seed", 41, "--media", "transceiver")
        phy(fabric, "fault", "pulled-plug", "leaf002", 5)
        found = json.loads(fabric.fabscope("link", "--json", "spine001:2", model=registers(fabric, "instant")).stdout)["findings"]
        assert found[0]["action"].startswith("Plug the cable in again at leaf002") and not harmful(fabric)
        assert len({query.guid for query in queries(fabric)}) <= 3


def test_it_names_what_was_not_judged_of_this_link_only(tmp_path):
    def doubts(*words, **options):
        return " ".join(item["reason"] for item in link(*words, **options)["not_checked"])

    dark = text({"Rx Power Current [dBm]": "-40,-40,-40,-40 [-9.9..7]"})
    screen = fabscope("link", "-", input=dark).stdout
    assert row(screen, "not trusted")[0] == "dark, yet the link is up" and "Not checked: 1 module shows no light" in screen
    assert "no lane sends light" in doubts("-", input=text({"Tx Power Current [dBm]": "-40,-40,-40,-40 [-6.9..7]"}))
    assert "too few bits" in doubts("-", input=text({"Time Since Last Clear [Min]": "0.1"}))
    only_rates = doubts("-", input=as_text({title: values for title, values in SOUND.items() if "BER" in title}))
    assert "no limits" in only_rates and "no width or speed" in only_rates
    (tmp_path / "node013_mlx5_0.txt").write_text(dark)
    files = EXAMPLE, tmp_path / "node013_mlx5_0.txt"
    assert "no light" in doubts("leaf004:1", *files) and "no light" not in doubts("leaf004:2", *files)


def test_a_device_without_registers_gives_its_module_as_older_ones_do(net):
    result = json.loads(net.fabscope("link", "--json", "leaf003:2", model="instant firmware cables").stdout)
    assert result["status"] == "ok" and all(end["module"]["serial"] and "bit_errors" in end["not_read"] for end in result["ends"])
    assert {mad.modifier for mad in net.sent() if mad.attribute == CABLE_INFO} == {1, 2}


@pytest.mark.plain_build
def test_a_store_gives_the_trend(tmp_path):
    with Subnet(tmp_path) as fabric, Daemon(fabric, tmp_path / "daemon") as daemon:
        daemon.settle()
        fabric("set", "leaf001", 2, "PortRcvErrors=500")
        daemon.settle()
        stored = link("leaf001:2", "--state-dir", daemon.state)
        live = link("leaf001:2", "--memory", daemon.state, env=fabric.attached, cwd=tmp_path)
        screen = fabscope("link", "leaf001:2", "--state-dir", daemon.state).stdout
    for result in (stored, live):
        assert [sum(filter(None, end["trend"]["link_errors"])) for end in result["ends"]] == [500, 0]
        assert result["findings"][0]["kind"] == "link-errors"
    assert re.fullmatch(r"[_ ]*#[_ ]* 500 in all", row(screen, "link errors")[0])
    assert link("leaf001:2", EXAMPLE)["ends"][0]["trend"] is None


@needs_register_database
@pytest.mark.plain_build
def test_the_trend_has_each_ends_own_signal(tmp_path):
    def rates():
        ends = link("leaf001:2", "--state-dir", daemon.state)["ends"]
        return [[rate for rate in end["trend"]["raw_ber"] if rate] for end in ends]

    with Subnet(tmp_path) as fabric:
        fabric("phy", "init")
        fabric("phy", "set", "leaf001", 2, "raw=2e-8")
        settings = {"HARDWARE": "freeze instant " + registers(fabric)}
        with Daemon(fabric, tmp_path / "daemon", "--phy-interval", "200ms", interval="100ms", env=settings) as daemon:
            until(lambda: len(rates()[0]) > 2)
            fabric("phy", "set", "leaf001", 2, "raw=3e-4", "--now")
            until(lambda: rates()[0][-1] > 2e-4)
            near, far = rates()
            screen = fabscope("link", "leaf001:2", "--state-dir", daemon.state).stdout
    assert near[0] == pytest.approx(2e-8, rel=0.1) and max(far) < 1e-5
    assert re.fullmatch(r"\..*# 2e-8 > [23](\.\d)?e-4", row(screen, "raw rate")[0]), screen
    assert "Not checked" not in screen
    assert_fits(screen, 55)
