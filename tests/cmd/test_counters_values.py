"""`counters` beside perfquery, with a value of its own in every counter of every attribute."""

import json
import random
import shlex

import pytest
from conda_peers import NEW_DIAGS, needs_new_diags
from iblab import PMA, subnet
from support import FABSCOPE

ATTRIBUTES = {
    "": 0x12, "-x": 0x1D, "-X": 0x36, "-S": 0x37, "-D": 0x16, "-E": 0x15, "-T": 0x1F, "-c": 0x10,
    "--oprcvcounters": 0x17, "--flowctlcounters": 0x18, "--vloppackets": 0x19, "--vlopdata": 0x1A,
    "--vlxmitflowctlerrors": 0x1B, "--vlxmitcounters": 0x1C, "--swportvlcong": 0x30, "--rcvcc": 0x31,
    "--slrcvfecn": 0x32, "--slrcvbecn": 0x33, "--xmitcc": 0x34, "--vlxmittimecc": 0x35,
}
# An agent's CapabilityMask, and the model's other settings.
AGENTS = {"all-ports": (0x9300, "wide-errors"), "port-by-port": (0x9200, "wide-errors"), "old": (0x0400, ""),
          "rs-fec": (0xD200, "fec=2")}
HAS_QP1_DROPPED = 0x8000
FULL_PORT = 4  # every counter of it is at its maximum
PEERS = [pytest.param("/usr/sbin/perfquery", id="debian"),
         pytest.param(NEW_DIAGS / "perfquery", id="conda-forge", marks=needs_new_diags)]


@pytest.fixture(scope="module")
def net(tmp_path_factory):
    with subnet(tmp_path_factory.mktemp("values"), "fattree --hosts 4 --radix 4 --levels 2") as made:
        (made.folder / "perfquery").symlink_to(FABSCOPE)
        yield made


def contents(port):
    """An attribute's 192 bytes. Each digit is 5, 6 or 7: no field is 0, and two ports' sum fits in 4 bits and up."""
    dice = random.Random(str(port))
    return bytes.fromhex("".join("f" if port == FULL_PORT else dice.choice("567") for _ in range(384)))


def model(option, agent):
    capabilities, more = AGENTS[agent]
    patches = [f"patch={PMA}:1:*:*:16:16:{capabilities}"]
    for port in "*", 2, 3, FULL_PORT:
        for start, end in [(4, 8), *((at, at + 8) for at in range(8, 192, 8))]:
            value = contents(port)[start:end].hex()
            patches.append(f"patch={PMA}:{ATTRIBUTES[option]}:*:{port}:{8 * start}:{8 * (end - start)}:0x{value}")
    return f"instant all-attributes {more} {' '.join(patches)}"


def outputs(net, program, option, agent, forms):
    """The lines that each form prints. One shell runs them all, since attaching to the lab costs more than a query."""
    script = "".join(f"{shlex.quote(str(program))} {option} {form.format(net.lid('leaf001'))}; echo =\n" for form in forms)
    text = net.run("sh", "-ec", script, model=model(option, agent), status=0).stdout
    return dict(zip(forms, (part.splitlines() for part in text.split("=\n"))))


def counts(lines):
    pairs = (line.split(":.", 1) if ":." in line else line.split(":", 1) for line in lines if not line.startswith("#"))
    return {name: int(value.lstrip(".")) for name, value in pairs if "Select" not in name}


def without_qp1(lines):
    """perfquery prints VL15Dropped under the name QP1Dropped too."""
    return [line for line in lines if not line.startswith("QP1Dropped")]


@pytest.mark.parametrize("peer", PEERS)
@pytest.mark.parametrize("agent", ["all-ports", "port-by-port", "old"])
@pytest.mark.parametrize("option", ["", "-x"])
def test_every_mode_prints_what_perfquery_prints(net, peer, agent, option):
    forms = ["{} 2", "{} 2,3", "-a {} 2,3", "-a {} 1-3", "-a {} 3-4", "-a {}", "-l {} 2-4", "-a -l {}", "-r {} 3", "-r -a {} 2,3"]
    ours, theirs = (outputs(net, program, option, agent, forms) for program in ("./perfquery", peer))
    trim = list if option else without_qp1
    for form in forms:
        assert trim(ours[form]) == trim(theirs[form]), form
    assert agent == "old" or all(counts(ours["{} 2"]).values())


@pytest.mark.parametrize("peer", PEERS)
@pytest.mark.parametrize("option, agent", [*((option, "port-by-port") for option in ATTRIBUTES), ("-T", "rs-fec")])
def test_every_attribute_is_perfquerys_and_adds_up(net, peer, option, agent):
    singles = ["{} 2", "{} 3", f"{{}} {FULL_PORT}"]
    theirs = outputs(net, peer, option, agent, singles)
    ours = outputs(net, "./perfquery", option, agent, singles + ([] if option == "-c" else ["-a {} 2,3"]))
    trim = list if option else without_qp1
    for form in singles:
        # perfquery cuts the last four lanes off this one.
        length = len(ours[form]) - 4 if (option, agent) == ("-T", "port-by-port") else None
        assert trim(ours[form])[:length] == trim(theirs[form]), form
    if option != "-c":
        one, other, most = (counts(ours[form]) for form in singles)
        assert one != other and all(one.values())
        assert counts(ours["-a {} 2,3"]) == {name: min(one[name] + other[name], most[name]) for name in one}


@pytest.mark.parametrize("agent", ["port-by-port", "old"])
def test_qp1_dropped_and_vl15_dropped_are_two_counters(net, agent):
    """OpenSM's ib_types.h has them at bytes 20 and 22, as test_lab_encodings.py checks."""
    qp1, vl15 = (sum(int.from_bytes(contents(port)[at:at + 2], "big") for port in (2, 3)) for at in (20, 22))
    offered = AGENTS[agent][0] & HAS_QP1_DROPPED
    text, result = outputs(net, f"{FABSCOPE}", "", agent, ["counters -a {} 2,3", "counters --json -a {} 2,3"]).values()
    assert (counts(text)["QP1Dropped"], counts(text)["VL15Dropped"]) == (qp1 if offered else 0, vl15)
    counters = json.loads("".join(result))["ports"][0]["counters"]
    assert (counters["QP1Dropped"], counters["VL15Dropped"]) == (qp1 if offered else None, vl15)
