"""`check --interval` tells where congestion starts, and claims nothing about load that it did not read."""

import pytest
from iblab import PMA, subnet

COUNTERS, EXTENDED = 0x12, 0x1D
XMIT_WAIT, XMIT_DATA, WIDE_XMIT_DATA = "320:32", "192:32", "64:64"


@pytest.fixture(scope="module")
def net(tmp_path_factory):
    with subnet(tmp_path_factory.mktemp("congestion"), "fattree --hosts 8 --radix 8 --levels 2") as made:
        yield made


def grows(net, node, port, attribute, field, amount):
    """The counter is 0 when it is first read, and `amount` from then on."""
    patch = f"patch={PMA}:{attribute}:{net.lid(node)}:{port}:{field}"
    return f"{patch}:{amount} {patch}:0:1"


def congestion(net, more=""):
    """node001 waits for leaf001."""
    model = f"instant freeze {grows(net, 'node001', 1, COUNTERS, XMIT_WAIT, 2**32 - 2)} {more}"
    result = net.check("--interval", 0.01, model=model)
    finding, = (finding for finding in result["findings"] if finding["kind"] == "congestion")
    return finding, [row["reason"] for row in result["not_checked"] if row["check"] == "congestion"]


def test_a_full_port_is_the_root(net):
    finding, unchecked = congestion(net, grows(net, "leaf001", 3, EXTENDED, WIDE_XMIT_DATA, 2**50))
    assert "starts at leaf001 port 3" in finding["summary"] and "100% full" in finding["evidence"][0] and not unchecked


def test_no_port_is_full_only_if_all_were_read(net):
    finding, unchecked = congestion(net)
    assert "starts at node001" in finding["summary"] and "no port of it is full" in finding["action"] and not unchecked


def test_a_saturated_counter_leaves_the_load_unknown(net):
    finding, _ = congestion(net, f"no-extended patch={PMA}:{COUNTERS}:{net.lid('leaf001')}:3:{XMIT_DATA}:{2**32 - 1}")
    assert "the load on 1 port of the next switch is unknown" in finding["action"]


def test_a_switch_without_xmit_wait_is_not_checked(net):
    finding, unchecked = congestion(net, f"patch={PMA}:1:{net.lid('leaf001')}:*:16:16:0x0300")
    assert "the load on 7 ports of the next switch is unknown" in finding["action"]
    assert unchecked == ["PortXmitWait or the link's rate is unknown on 8 ports"]


def test_one_reading_asks_for_no_traffic(net):
    net.check(model="instant")
    assert {COUNTERS, EXTENDED} & {mad.attribute for mad in net.sent() if mad.mgmt_class == PMA} == {COUNTERS}
