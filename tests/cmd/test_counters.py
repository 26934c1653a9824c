"""`counters`, beside Debian's perfquery."""

import json
import shlex

import pytest
from iblab import PMA, SET, subnet
from support import FABSCOPE

PLAIN, EXTENDED = 0x12, 0x1D
FROZEN = "instant freeze all-attributes"
DETAILS = """-X -S -D -E -T --oprcvcounters --flowctlcounters --vloppackets --vlopdata --vlxmitflowctlerrors
--vlxmitcounters --swportvlcong --rcvcc --slrcvfecn --slrcvbecn --xmitcc --vlxmittimecc""".split()
FORMS = ["", "-a", "-l", "{sw}", "{sw} 3", "{sw:#x} 0x3", "{ca} 1", "-a {sw}", "-a {ca}", "-a {sw} 3", "-l {sw}",
         "-a -l {sw}", "-l {sw} 255", "{sw} 255", "{sw} 2,3", "-a {sw} 1,3,5", "-a {sw} 2-6", "-l {sw} 2-4",
         "{ca} 255", "{sw} 9", "-G {ca_guid} 1", "-G -a {sw_guid}", "-s 1 -G {sw_guid} 3", "-L -t 500 -y 7 {sw} 3",
         "-C ibsim0 -P 1 {sw} 3", "999 1", "{sw} 010", "-l {sw} 06-010", "-C mlx9_9 {sw} 1", "--bogus"]


@pytest.fixture(scope="module")
def net(tmp_path_factory):
    with subnet(tmp_path_factory.mktemp("counters"), "fattree --hosts 8 --radix 8 --levels 2") as made:
        (made.folder / "perfquery").symlink_to(FABSCOPE)
        guids = {node["node"]: int(node["guid"], 16) for node in made.truth["nodes"]}
        made.words = dict(sw=made.lid("leaf002"), ca=made.lid("node006"), sw_guid=hex(guids["leaf002"]),
                          ca_guid=hex(guids["node006"] + 1))
        made.lab("set", "leaf002", 3, "SymbolErrorCounter=40000", "LinkDownedCounter=7", "PortXmitWait=123456",
                 "PortXmitDiscardDetails.PortInactiveDiscards=11", "PortRcvErrorDetails.PortLoopingErrors=12")
        made.lab("set", "leaf002", 5, "SymbolErrorCounter=30000", "PortXmitDiscardDetails.PortInactiveDiscards=4")
        yield made


def counters(net, line, model=FROZEN, **options):
    return net.fabscope("counters", *line.format(**net.words).split(), model=model, **options)


def values(text):
    return {name: value.lstrip(".") for name, _, value in
            (line.partition(":") for line in text.splitlines() if not line.startswith("#"))}


def transcript(net, program, lines, model):
    """One shell runs them all, since attaching to the lab costs more than a query."""
    script = "".join(f"echo '$' {shlex.quote(line)}; {program} {line.format(**net.words)}; echo status $?\n"
                     for line in lines)
    text = net.run("sh", "-c", script, model=model, status=0).stdout
    return [line for line in text.splitlines(True) if ": iberror: " not in line]  # ours go to stderr


@pytest.mark.parametrize("model, lines", [
    ("", FORMS),
    ("", [f"-x {form}" for form in FORMS[:18]]),
    ("", [f"{option} {{sw}} 3" for option in [*DETAILS, "-c", "-x -D", "-E -D"]] + ["-D", "-D -a {sw}"]),
    ("no-all-ports", ["-a {sw}", "-x -a {sw}", "-a -l {sw}", "{sw} 255"]),
    ("wide-errors patch=4:0x1d:*:*:576:64:5000000000 patch=4:0x1d:*:*:1344:64:77 patch=4:1:*:*:16:1:1",
     ["-x {sw} 3", "-x -a {sw} 1-4", "-x {ca} 1"]),
    ("patch=4:1:*:*:16:16:0x0400", ["-x {sw} 3", "-x -a {sw}", "{sw} 3", "-a {sw}"]),
    ("patch=4:1:*:*:16:16:0", ["-x {sw} 3"]),
    ("fec=2", ["-T {sw} 3", "-T {ca} 1"]),
    ("redirect", ["{sw} 3", "-x {ca} 1"]),
], ids=["plain", "extended", "details", "no-all-ports", "wide", "no-ietf", "no-extended", "rs-fec", "redirect"])
def test_output_and_status_equal_perfquerys(net, model, lines):
    ours = transcript(net, "./perfquery", lines, f"{FROZEN} {model}")
    assert ours == transcript(net, "/usr/sbin/perfquery", lines, f"{FROZEN} {model}")
    assert sum(line.startswith("# ") for line in ours) >= len(lines) - 5
    assert all(mad.method != SET for mad in net.sent())


def test_resets_send_what_perfquery_sends(net):
    lines = ["-R {sw} 1", "-r {sw} 1", "-R {sw} 2 0x0fff", "-R -a {sw}", "-R -a {ca}", "-x -R {sw} 1", "-r -l {sw} 1,2",
             "-D -R {sw} 1", "-E -r {sw} 1 0x3", "-R -x {sw} 1 0x0f"]
    outcomes = []
    for program in "./perfquery", "/usr/sbin/perfquery":
        net.lab("set", "leaf002", 1, "PortRcvErrors=9")
        text = transcript(net, program, lines, FROZEN)
        outcomes.append((text, [(mad.attribute, mad.lid, mad.first_word) for mad in net.sent() if mad.method == SET]))
    net.lab("set", "leaf002", 3, "SymbolErrorCounter=40000", "LinkDownedCounter=7")
    net.lab("set", "leaf002", 5, "SymbolErrorCounter=30000")
    assert outcomes[0] == outcomes[1] and len(outcomes[0][1]) == 11


def test_a_reset_clears_only_what_its_mask_names(net):
    net.lab("set", "leaf001", 2, "SymbolErrorCounter=5", "LinkDownedCounter=6")
    where = f"{net.lid('leaf001')} 2"
    assert "none is reset" in counters(net, f"-R {where} 0", status=0).stderr
    assert not [mad for mad in net.sent() if mad.method == SET]
    assert values(counters(net, f"-r {where} 1").stdout)["SymbolErrorCounter"] == "5"
    after = values(counters(net, where).stdout)
    assert (after["SymbolErrorCounter"], after["LinkDownedCounter"]) == ("0", "6")


@pytest.mark.parametrize("option, attribute, name, offset, bits", [
    ("", PLAIN, "LocalLinkIntegrityErrors", 152, 4), ("", PLAIN, "LinkDownedCounter", 56, 8),
    ("", PLAIN, "PortXmitDiscards", 112, 16), ("", PLAIN, "PortXmitData", 192, 32),
    ("-x", EXTENDED, "PortRcvData", 128, 64), ("-x", EXTENDED, "SymbolErrorCounter", 576, 64),
    ("-D", 0x16, "PortNeighborMTUDiscards", 48, 16),
])
@pytest.mark.parametrize("excess", [-1, 0, 1])
def test_sums_stop_at_the_counters_width(net, option, attribute, name, offset, bits, excess):
    most = 2 ** bits - 1
    parts = {"*": 0, 2: most - 3, 7: 3 + excess}
    model = f"{FROZEN} no-all-ports wide-errors " + " ".join(
        f"patch={PMA}:{attribute}:*:{port}:{offset}:{bits}:{value}" for port, value in parts.items())
    done = counters(net, option + " -a {sw}", model, status=0)
    assert "port 255" in done.stdout.splitlines()[0]
    assert int(values(done.stdout)[name]) == min(most + excess, most)
    assert (f"sum of {name} is at its maximum" in done.stderr) == (excess >= 0)


@pytest.mark.parametrize("ports, want", [("2-3,5", [2, 3, 5]), ("1,1", [1]), ("3-3", [3]), ("5,2", [5, 2])])
def test_port_lists_mean_what_they_say(net, ports, want):
    result = json.loads(counters(net, "--json -a {sw} " + ports, status=0).stdout)
    assert [(block["port"], block["sum_of"]) for block in result["ports"]] == [(255, want)]


@pytest.mark.parametrize("line, word", [
    ("-R -a {sw} 1-5000", "1-5000"), ("-R {sw} abc", "abc"), ("-R {sw} 257", "257"), ("-R {sw} 4-2", "4-2"),
    ("-R {sw} 1,", "1,"), ("-R {sw} 08", "08"),
    ("-R {sw} 1 0xfg", "0xfg"), ("-R node006 mlx5_0", "mlx5_0"), ("-R {sw} 1 1 1", "too many"),
    ("-R 0", "LID"), ("-R nowhere", "nowhere"), ("-R -G 0x1234", "0x1234"), ("-c -R {sw} 1", "reset"),
])
def test_bad_arguments_reset_nothing(net, line, word):
    done = counters(net, line, status=3)
    assert word in done.stderr and len(done.stderr.splitlines()) == 1 and not done.stdout
    assert not net.log.exists() or all(mad.method != SET for mad in net.sent())


def test_an_unreadable_port_is_left_out_and_not_reset(net):
    done = counters(net, "--json -r -a {sw} 7-9", status=3)
    result = json.loads(done.stdout)
    assert (result["unread"], result["ports"][0]["sum_of"]) == ([9], [7, 8]) and "port 9" in done.stderr
    assert sorted(mad.first_word >> 16 for mad in net.sent() if mad.method == SET) == [7, 8]


def test_details_follow_lists_and_sums(net):
    assert values(counters(net, "-D -a {sw}", FROZEN + " no-all-ports").stdout)["PortInactiveDiscards"] == "15"
    assert counters(net, "-E -l {sw} 2-4").stdout.count("# PortRcvErrorDetails") == 3


def test_nodes_go_by_name_and_adapters_need_no_port(net):
    (net.folder / "names").write_text(f'{net.words["sw_guid"]} "rack1-leaf"\n')
    by_lid = counters(net, "{ca} 1", status=0).stdout
    for name in "node006", "NODE006", net.words["ca_guid"], "{ca}":
        assert counters(net, name, status=0).stdout == by_lid
    result = json.loads(counters(net, "--json --node-name-map names rack1-leaf 3", status=0).stdout)
    assert (result["node"], result["lid"]) == ("rack1-leaf", net.words["sw"])
    assert result["ports"][0]["counters"]["SymbolErrorCounter"] == 40000
    assert result["ports"][0]["counters"]["QP1Dropped"] is None


def test_extended_counters_are_asked_for_even_if_not_advertised(net):
    done = counters(net, "-x {sw} 1", FROZEN + " no-extended", status=3)
    assert "does not advertise" in done.stderr and "unsupported attribute" in done.stderr
    assert EXTENDED in [mad.attribute for mad in net.sent()]


def test_the_shared_configuration_is_read(net):
    (net.folder / "good.conf").write_text("# ours\nMLX_EPI=false\n m_key = 0x77\r\ntimeout=80\n")
    (net.folder / "bad.conf").write_text("CA=ibsim0\nPort=one\n")
    counters(net, "-a {ca}", FROZEN + " m-key=0x77", status=3)
    counters(net, "-z good.conf -a {ca}", FROZEN + " m-key=0x77", status=0)
    assert "bad.conf:2" in counters(net, "-z bad.conf", status=3).stderr
