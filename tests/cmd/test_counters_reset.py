"""`counters` resets only what was asked and safely printed, and says so."""

import json

import pytest
from iblab import SET, SMP, subnet
from opa_support import StandIn
from support import FABSCOPE, mksnapshot


@pytest.fixture(scope="module")
def net(tmp_path_factory):
    with subnet(tmp_path_factory.mktemp("reset"), "fattree --hosts 8 --radix 8 --levels 2") as made:
        yield made


@pytest.fixture(scope="module")
def opa(tmp_path_factory):
    with StandIn(mksnapshot(tmp_path_factory.mktemp("opa"), "--hosts", 8)[0]) as fabric:
        yield fabric


@pytest.fixture(params=["infiniband", "omni-path"])
def shell(request):
    """Runs `counters` on a leaf; the result also has the number of Sets that were sent."""
    fabric = request.getfixturevalue("net" if request.param == "infiniband" else "opa")

    def run(options, rest, status):
        if request.param == "omni-path":
            done = fabric.run("sh", "-c", f'exec "$0" counters {options} leaf0000 {rest}', FABSCOPE, status=status)
            return done, len(done.sets)
        done = fabric.run("sh", "-c", f'exec "$0" counters -t 60000 {options} leaf001 {rest}', FABSCOPE, model="instant",
                          status=status)
        return done, sum(mad.method == SET for mad in fabric.sent()) if fabric.log.exists() else 0
    return run


@pytest.mark.parametrize("options", ["-r", "-r --json", "-r -x", "-r -a", "-R --json"])
@pytest.mark.parametrize("output", [">/dev/full", ">&-"])
def test_nothing_is_reset_if_the_output_cannot_be_written(shell, options, output):
    done, sets = shell(options, f"2,3 {output}", 3)
    assert sets == 0 and "cannot write the output" in done.stderr and ": reset " not in done.stderr


@pytest.mark.parametrize("options", ["-r", "-R", "-r --json", "-R --json"])
def test_a_reset_is_announced(shell, options):
    done, sets = shell(options, "1-3,5", 0)
    assert sets and done.stderr.count(": reset Port") == 1 and "ports 1-3,5\n" in done.stderr
    if "--json" in options:
        result = json.loads(done.stdout)
        assert result["reset"] == [1, 2, 3, 5] and len(result["ports"]) == (4 if "-r" in options else 0)
    else:
        assert "reset" not in done.stdout and bool(done.stdout) == (options == "-r")


def test_reading_announces_no_reset(shell):
    done, sets = shell("--json", "2", 0)
    assert (sets, done.stderr, json.loads(done.stdout)["reset"]) == (0, "", [])


def test_a_single_port_stays_single_with_all_ports(shell):
    done, sets = shell("-r -a --json", "3", 0)
    result = json.loads(done.stdout)
    assert (sets, result["reset"], [block["port"] for block in result["ports"]]) == (1, [3], [3])


def test_omni_path_keeps_the_ports_that_were_not_named(tmp_path):
    errors = [word for port in (1, 2, 3) for word in ("--set", f"leaf0000:{port}:RcvErrors=7")]
    with StandIn(mksnapshot(tmp_path, "--hosts", 8)[0], *errors) as fabric:
        fabric.fabscope("counters", "-R", "-a", "leaf0000", 2, status=0)
        result = json.loads(fabric.fabscope("counters", "--json", "leaf0000", "1-3", status=0).stdout)
    assert [block["counters"]["PortRcvErrors"] for block in result["ports"]] == [7, 0, 7]


def test_a_mask_and_all_ports_are_named(net):
    done = net.fabscope("counters", "-R", "leaf001", 255, "0xf", model="instant", status=0)
    assert f"reset PortCounters (mask 0xf) of LID {net.lid('leaf001')}, all ports\n" in done.stderr


def test_a_port_that_refuses_is_not_announced(net):
    done = net.fabscope("counters", "-R", "--json", "leaf001", "8-9", model="instant", status=3)
    assert json.loads(done.stdout)["reset"] == [8] and "port 8\n" in done.stderr and "cannot reset" in done.stderr


def test_a_port_that_is_left_out_of_a_sum_is_not_reset(net):
    fire_code_on_port_3 = f"instant fec=2 patch={SMP}:0x33:*:3:32:16:1"
    done = net.fabscope("counters", "-T", "-r", "-a", "--json", "leaf001", "2-4", model=fire_code_on_port_3, status=3)
    result = json.loads(done.stdout)
    assert (result["ports"][0]["sum_of"], result["reset"], result["unread"]) == ([2, 4], [2, 4], [3])
    assert sorted(mad.first_word >> 16 for mad in net.sent() if mad.method == SET) == [2, 4]
    assert "port 3 (its kind of FEC" in done.stderr
