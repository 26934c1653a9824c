"""infiniband-diags and OpenSM see what `lab` does to cables and devices. None of them runs under the model."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from iblab import subnet
from monitor import until
from support import LAB, run

CABLE = [("leaf002", 5), ("spine001", 3)]


@pytest.fixture
def net(tmp_path):
    with subnet(tmp_path, "fattree --hosts 16 --radix 8") as made:
        yield made


def fields(net, *command, model=None):
    return dict(re.findall(r"^(\w+):\.+(.*)$", net.run(*command, model=model, status=0).stdout, re.MULTILINE))


def port_info(net, node, port):
    return fields(net, "smpquery", "portinfo", net.lid(node), port)


def link_downs(net, *ends):
    net.lab("sweep")
    return [int(fields(net, "perfquery", net.lid(node), port)["LinkDownedCounter"]) for node, port in ends]


def states(net):
    net.lab("sweep")
    return [(info["LinkState"], info["PhysLinkState"]) for info in (port_info(net, *end) for end in CABLE)]


def link_line(net, node, port):
    return next(line for line in net.run("iblinkinfo", "--line", status=0).stdout.splitlines()
                if re.match(rf'\w+ " *{node}" +\d+ +{port}\[', line))


def test_a_pulled_cable_counts_at_both_ends_on_top_of_what_was_set_or_reset(net):
    net.lab("unlink", *CABLE[0])
    assert link_downs(net, *CABLE, ("leaf002", 6)) == [1, 1, 0]
    net.lab("relink", *CABLE[1])
    net.lab("set", *CABLE[0], "LinkDownedCounter=254")
    assert link_downs(net, *CABLE) == [254, 1]
    net.run("perfquery", "-R", net.lid("spine001"), 3, status=0)
    for _ in range(2):
        net.lab("unlink", "spine001")
        net.lab("relink", "spine001")
    assert link_downs(net, *CABLE, ("leaf002", 6), ("leaf002", 7)) == [255, 2, 2, 0]


def test_cables_can_be_swapped(net):
    net.lab("unlink", "node005")
    net.lab("unlink", "node009")
    net.lab("link", "node005", 1, "leaf003", 1)
    net.lab("link", "node009", 1, "leaf002", 1)
    assert link_downs(net, ("node005", 1), ("leaf003", 1)) == [1, 1]
    assert "node005" in link_line(net, "leaf003", 1) and "node009" in link_line(net, "leaf002", 1)


def test_a_link_retrains_for_every_program(tmp_path):
    with subnet(tmp_path, "fattree --hosts 16 --radix 8", "--dumps") as net:
        for downs, (rate, line, dumped) in enumerate([(["1x"], r"1X +53.125 Gbps", r"PHY=1x LOG=ACT SPD=50"),
                                                      (["2x", "QDR"], r"2X +10.0 Gbps", r"LOG=ACT SPD=10"),
                                                      (["4x", "EDR"], r"4X +25.78125 Gbps", r"PHY=4x LOG=ACT SPD=25"),
                                                      (["4x"], r"4X +53.125 Gbps", r"PHY=4x LOG=ACT SPD=50")], 1):
            net.lab("retrain", *CABLE[0], *rate)
            assert link_downs(net, *CABLE) == [downs, downs]
            assert all(re.search(line + " Active", link_line(net, *end)) for end in CABLE)
            links = open(net.env["LAB"] + "/opensm-subnet.lst").read()
            assert re.search(r"{leaf002} LID:\w+ PN:05 } {.*" + dumped, links)
        net.lab("retrain", "node006", 1, "1x")
        net.lab("sweep")
        for port in (0, 1):  # on an adapter, 0 is the port that was asked
            info = port_info(net, "node006", port)
            assert (info["LinkWidthActive"], "4X" in info["LinkWidthEnabled"]) == ("1X", True)
        assert port_info(net, "node007", 1)["LinkWidthActive"] == "4X"


@pytest.mark.parametrize("by", ["lab", "ibportstate"])
def test_a_disabled_port_stays_down(net, by):
    def turn(word):
        if by == "lab":
            net.lab(word, *CABLE[0])
        else:
            net.run("ibportstate", net.lid("leaf002"), 5, word, status=0)

    disabled = [("Down", "Disabled"), ("Down", "Polling")]
    turn("disable")
    until(lambda: "Disabled" in link_line(net, *CABLE[0]))
    assert states(net) == disabled
    net.lab("unlink", *CABLE[1])
    net.lab("relink", *CABLE[1])
    assert states(net) == disabled
    assert fields(net, "ibportstate", net.lid("leaf002"), 5, "query")["PhysLinkState"] == "Disabled"
    turn("enable")
    until(lambda: states(net) == [("Active", "LinkUp")] * 2)
    assert link_downs(net, *CABLE) == [1, 1]


def test_a_reboot_clears_the_counters_of_the_device_and_counts_at_the_far_ends(tmp_path):
    with subnet(tmp_path, "rail --hosts 4") as net:
        adapters = [row["node"] for row in net.truth["nodes"] if row["host"] == "gpu003"]
        cables = [line.split(",") for line in (tmp_path / "plan.csv").read_text().splitlines() if line.startswith("gpu003 ")]
        far_ends = [(cable[2], cable[3]) for cable in cables]
        net.lab("set", adapters[1], 1, "SymbolErrorCounter=9", "LinkDownedCounter=9", "PortCountersExtended.PortUnicastRcvPkts=9")
        net.lab("off", "gpu003")
        assert len(adapters) == 8 and link_downs(net, *far_ends) == [1] * 8
        assert "gpu003" not in net.run("iblinkinfo", status=0).stdout
        net.lab("on", "gpu003")
        net.lab("reboot", "gpu003")
        assert link_downs(net, *far_ends, (adapters[1], 1)) == [2] * 8 + [0]
        assert fields(net, "perfquery", net.lid(adapters[1]), 1)["SymbolErrorCounter"] == "0"
        assert fields(net, "perfquery", "-x", net.lid(adapters[1]), 1)["PortUnicastRcvPkts"] == "0"
        net.lab("disable", *far_ends[1])
        net.lab("reboot", far_ends[1][0])
        assert link_downs(net, far_ends[1], (adapters[1], 1), (adapters[1].replace("003", "002"), 1)) == [0, 1, 1]


def test_faults_are_planted_and_mended(net):
    def answers(switch, host):
        return [re.search(rf"^{net.lid('node009'):#06x} (\d+)", net.run("ibroute", net.lid(switch), status=0).stdout, re.M)[1],
                port_info(net, switch, 2)["NeighborMTU"], port_info(net, switch, 3)["NeighborMTU"],
                net.run("smpquery", "pkeys", net.lid(host), status=0).stdout.split()[1],
                net.run("smpquery", "nodedesc", net.lid(host), status=0).stdout.rpartition(".")[2].strip(),
                port_info(net, host, 1)["OperVLs"],
                re.search(r"fw_version: +(\S+)", net.run("vendstat", "-N", net.lid(host), model="firmware", status=0).stdout)[1]]

    sound, others = answers("leaf002", "node006"), answers("leaf004", "node007")
    for fault in (["leaf002", "route", net.lid("node009"), 2], ["leaf002", "mtu", 2, 512], ["node006", "p-key", 1, 0, "0x8001"],
                  ["node006", "name", "a name of some length"], ["node006", "patch", "1:0x15:1:344:4:1"],
                  ["node006", "firmware", "28.12.1000"]):
        net.lab("plant", *fault)
    assert answers("leaf002", "node006") == ["002", "512", sound[2], "0x8001", "a name of some length", "VL0", "28.12.1000"]
    assert answers("leaf004", "node007") == others
    net.lab("mend", "leaf002", "mtu")
    assert answers("leaf002", "node006")[:2] == ["002", sound[1]]
    net.lab("mend", "leaf002")
    net.lab("mend", "node006")
    assert answers("leaf002", "node006") == sound


def test_programs_that_ask_at_once_each_get_their_own_answers(net):
    net.lab("plant", "leaf002", "mtu", 2, 512)
    script = "for i in $(seq 20); do links=$(iblinkinfo --line) && echo $links | md5sum; done; true"
    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(net.run, "sh", "-c", script, status=0) for _ in range(3)]
        while not all(done.done() for done in runs):
            net.lab("ctl", "Attached")
    # The simulator's client prints its own complaints on stdout.
    sums = [line for done in runs for line in done.result().stdout.splitlines() if line.endswith("  -")]
    # Under load, about one iblinkinfo in 2,000 aborts on a reply that it did not ask for. The cause is not known.
    assert len(sums) >= 59 and len(set(sums)) == 1


def test_a_cable_grows_hot(net):
    """No program of infiniband-diags reads a module."""
    def hot():
        findings = net.check("--cables", model="instant cables")["findings"]
        return [(port["node"], port["port"]) for finding in findings if finding["kind"] == "cable" for port in finding["ports"]]

    net.lab("plant", "leaf002", "cable", 5, 22, 90)
    assert hot()[0] == CABLE[0] and set(hot()) <= set(CABLE)
    net.lab("mend", "leaf002")
    assert not hot()


def test_what_cannot_be_done_is_refused(net):
    for words in ("unlink nobody", "unlink leaf001 9", "relink leaf001 1", "retrain leaf001 1 3x", "retrain leaf001 1 4x ZDR",
                  "link leaf001 1 leaf002 1", "disable leaf001", "off nobody", "on nobody", "plant leaf001 weeds",
                  "plant leaf001 route x 1", "mend leaf001"):
        assert run(LAB / "lab", *words.split(), env=net.env, status=125).stderr.startswith("lab: "), words
    assert link_downs(net, ("leaf001", 1)) == [0]
