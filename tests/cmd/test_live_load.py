"""How hard the live commands press, and how long they wait, as the stand-in and the hardware model see it."""

import json
import sys

import pytest

from iblab import DIRECTED, SA, serious, subnet
from monitor import Daemon
from opa_support import StandIn, needs_oracle
from support import mksnapshot

SM_INFO = 0x20
# A bare client: it sends SA queries with the given transaction IDs, and prints how many were refused.
CLIENT = """
import ctypes, struct, sys
umad = ctypes.CDLL(None)
port = umad.umad_open_port(None, 0)
agent = umad.umad_register(port, 3, 2, 0, None)
refused = 0
for tid in sys.argv[1:]:
    packet = bytes(64) + struct.pack(">BBBBIQH", 1, 3, 2, 1, 0, int(tid), 0x35).ljust(256, b"\\0")
    refused += umad.umad_send(port, agent, packet, 256, 2000, 0) < 0
umad.umad_recv(port, ctypes.create_string_buffer(512), ctypes.byref(ctypes.c_int(256)), 10000)
print(refused)
"""


@pytest.fixture(scope="module")
def snapshot(tmp_path_factory):
    return mksnapshot(tmp_path_factory.mktemp("load"), "--hosts", 24, "--per-switch", 8)[0]


@pytest.fixture(scope="module")
def slow(snapshot):
    """Its devices take long enough for requests to pile up."""
    with StandIn(snapshot, "--delay", "pma=10", "--delay", "sma=5") as fabric:
        yield fabric


def load(queries):
    """The most requests at one device, and the most devices with any."""
    at_devices = [query for query in queries if query.get("service") in ("sma", "pma")]
    return max(query["at_lid"] for query in at_devices), max(query["busy_lids"] for query in at_devices)


@pytest.mark.parametrize("command", ["check", "snapshot -o /dev/null", "report -o errors -M -C", "report -o comps -m",
                                     "counters -a leaf0000"])
def test_omni_path_is_polled_no_harder_than_by_its_manager(slow, command):
    done = slow.fabscope(*command.split(), status=0)
    requests, devices = load(done.queries)
    assert requests == 2 and devices <= 10 and (devices > 1 or command.startswith("counters"))


def test_perfmgr_polls_no_harder(slow, tmp_path):
    slow.log.write_text("")
    with Daemon(None, tmp_path, env=slow.env) as daemon:
        daemon("sweep")
    queries = [json.loads(line) for line in slow.log.read_text().splitlines()]
    requests, devices = load(queries)
    assert requests == 2 and 1 < devices <= 10
    assert all(query["timeout"] >= 200 for query in queries if query.get("service") == "pma")


def test_the_window_sets_how_many_devices_are_asked(slow):
    assert load(slow.fabscope("check", "--window", 4, status=0).queries) == (2, 2)


def test_overdue_requests_count_on_omni_path(snapshot):
    with StandIn(snapshot, "--delay", "pma=300") as fabric:
        done = fabric.ours("-o", "errors", "-M", "-L", "-F", "nodetype:FI", status=0)
    assert load(done.queries) == (1, 10) and not done.stderr


@pytest.mark.parametrize("fault", ["--delay sa:0x11=1300", "--delay pa:0x01=1300", "--lose sa:0x11=1"])
def test_a_slow_omni_path_manager_is_waited_for(snapshot, fault):
    service, attribute = fault.split()[1].split("=")[0].split(":")
    with StandIn(snapshot, *fault.split()) as fabric:
        done = fabric.ours("-o", "errors", status=0)
    asked = [query for query in done.queries if (query["service"], query["attribute"]) == (service, int(attribute, 0))]
    assert "0 Errors found" in done.stdout and not done.stderr and len(asked) == 1


@needs_oracle
def test_the_sa_has_as_long_as_opareport_gives_it(slow):
    ours, theirs = ({(query["timeout"], query["retries"]) for query in done.queries
                     if (query["service"], query["attribute"]) == ("sa", 0x11)}
                    for done in (slow.ours("-o", "links", status=0), slow.oracle("-o", "links", status=0)))
    assert ours == theirs == {(1000, 3)}


def test_the_stand_in_keeps_the_kernels_rules(slow):
    done = slow.run(sys.executable, "-c", CLIENT, *range(20), 7, status=0)
    assert (done.stdout, len(done.held_back)) == ("1\n", 4)


@pytest.fixture(scope="module")
def net(tmp_path_factory):
    with subnet(tmp_path_factory.mktemp("load"), "fattree --hosts 128 --radix 16") as made:
        yield made


def outcomes(net):
    return [mad.outcome for mad in net.sent()]


@pytest.mark.plain_build
def test_the_model_keeps_the_kernels_rules(net):
    assert net.run(sys.executable, "-c", CLIENT, *range(20), 7, model="", status=0).stdout == "1\n"
    assert (outcomes(net).count("held-back"), outcomes(net).count("duplicate-id")) == (4, 1)
    net.run("ibnetdiscover", "-o", 200, "-t", 200, model="latency=50000")
    assert "held-back" in outcomes(net)


@pytest.mark.plain_build
@pytest.mark.parametrize("window", [[], ["--window", 256]], ids=["default", "widest"])
@pytest.mark.parametrize("model", ["ignore=0x10", "loss=20 latency=100"])
def test_the_kernel_holds_nothing_back(net, window, model):
    net.fabscope("snapshot", "--skip", "all", "--timeout", 200, "-o", "live.fab", *window, model=model)
    assert outcomes(net).count("ignored") + outcomes(net).count("lost") > 128
    assert not {"held-back", "duplicate-id"} & set(outcomes(net))


@pytest.mark.plain_build
def test_a_slow_infiniband_manager_is_waited_for(tmp_path):
    with subnet(tmp_path, "fattree --hosts 2 --radix 4") as net:
        assert serious(net.check(model="manager=1300 firmware")) == []
        sent = net.sent()
        assert sum((mad.mgmt_class, mad.attribute) == (DIRECTED, SM_INFO) for mad in sent) == 2  # the sweep, and its review
        assert sum(mad.mgmt_class == SA for mad in sent) == len(net.truth["nodes"])
