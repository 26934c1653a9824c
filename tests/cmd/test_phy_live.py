"""`check` reads NVIDIA's registers from the hardware model, and names the part."""

import json
from collections import Counter

import pytest
from iblab import serious, subnet
from phylab import EXCHANGES, exchanges, harmful, needs_register_database, phy, queries, registers
from support import check as check_files
from support import needs_shared, run

pytestmark = needs_register_database

LINKED_PORTS = 2 * (24 + 24)
BY_INFINIBAND_NUMBER = 0x40  # in the third byte of a register


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with subnet(tmp_path_factory.mktemp("phy"), "fattree --hosts 24 --radix 8") as made:
        yield made


@pytest.fixture
def net(lab):
    phy(lab, "init", "--ndr", "--seed", 1)
    return lab


def check(net, *options, model="instant"):
    result = net.check(*options, model=registers(net, model))
    assert not harmful(net)
    return result


def unchecked(result, topic):
    return " ".join(item["reason"] for item in result["not_checked"] if item["check"] == topic)


def asked(net):
    return Counter((query.register, query.page) for query in queries(net))


def blamed(result):
    return [(finding["kind"], finding.get("part"), finding["ports"][0]["node"].split()[0], finding["ports"][0]["port"])
            for finding in serious(result)]


def test_a_sound_fabric_gives_its_rates_and_little_else(net):
    result = check(net)
    assert not serious(result) and not unchecked(result, "bit-error-rates")
    counts = asked(net)
    assert counts.pop(("PPCNT", 0x16)) == LINKED_PORTS
    assert {register for register, _ in counts} <= {"MTMP", "FORE", "PDDR", "PLIB", "PMLP"}
    assert "--cables" in unchecked(result, "cables")

    result = check(net, "--cables")
    assert not serious(result) and not unchecked(result, "cables")
    assert asked(net)["PDDR", 3] >= LINKED_PORTS


@pytest.mark.plain_build
def test_each_reading_can_be_left_out(net):
    phy(net, "set", "leaf001", 3, "raw=1e-4")
    parts = {"histograms": ("PPCNT", 0x23), "retransmissions": ("PPCNT", 0x22), "status": ("PDDR", 1),
             "reasons": ("PDDR", 6), "modules": ("PDDR", 3), "sensors": ("MTMP", 0), "rates": ("PPCNT", 0x16)}
    check(net)
    assert set(parts.values()) <= set(asked(net))
    for name, query in parts.items():
        result = check(net, "--skip", name)
        assert query not in asked(net), name
        assert name == "rates" or "skipped" in json.dumps(result["not_checked"])
    result = check(net, "--skip", "phy")
    assert not asked(net) and not serious(result) and unchecked(result, "bit-error-rates")


@needs_shared
def test_requests_and_replies_are_those_of_mstlink(net):
    phy(net, "replay", "leaf001", 1, EXCHANGES)
    # The recorded rates are sound, so the port is followed up for its symbol errors.
    result = check(net, model=f"instant patch=4:18:{net.lid('leaf001')}:1:32:16:500")
    sent = {query.request[:16] + "0" * 16 + query.request[32:] for query in queries(net) if query.guid == net.guid("leaf001")}
    for title, exchange in exchanges().items():
        request = bytearray(exchange.request)
        if title == "PMLP":
            request[37] = 15  # the switch's own number for port 1
        else:
            request[38] |= BY_INFINIBAND_NUMBER
        assert request.hex() in sent, title
    assert "status code 15" in json.dumps(serious(result))


@pytest.mark.parametrize("fault, kind, part", [
    ("dirty-fibre", "link-signal", "fibre"), ("weak-laser", "link-signal", "module"), ("hot-module", "link-signal", "module"),
    ("bad-twin-module", "link-signal", "module"), ("slow-fan", "fan", "fan"), ("hot-switch", "temperature", "switch")])
def test_the_part_is_named(net, fault, kind, part):
    truth = phy(net, "fault", fault, "leaf002", 5)
    (found_kind, found_part, *place), = blamed(check(net))
    assert (found_kind, found_part) in ((kind, part), ("link-errors", part))
    assert place in [[end["node"], end["port"]] for end in truth["at"]]


@pytest.mark.plain_build
def test_light_in_whole_dbm_tells_the_same(net):
    phy(net, "device", "all", "whole-dbm")
    phy(net, "set", "leaf002", 5, "loss=,7,,", "raw=3e-5")
    assert [found[1] for found in blamed(check(net))] == ["fibre"]


@pytest.mark.plain_build
def test_lost_light_is_found_before_it_makes_errors(net):
    phy(net, "set", "leaf002", 5, "loss=,5,,", "raw=1e-9")
    assert not serious(check(net))
    assert blamed(check(net, "--cables")) == [("cable", "fibre", "leaf002", 5)]


def test_the_warm_modules_of_a_switch_are_one_finding_or_its_fans(net):
    for port in 1, 3, 5, 7:
        phy(net, "set", "leaf003", port, "temperature=72", "raw=1e-9")
    assert [found[:3] for found in blamed(check(net, "--cables"))] == [("cable", "switch", "leaf003")]
    phy(net, "device", "leaf003", "fan2=100", "temperature=110")
    assert blamed(check(net, "--cables")) == [("fan", "fan", "leaf003", 0)]


def test_recent_growth_outweighs_the_lifetime(net):
    phy(net, "set", "leaf001", 3, "raw=1e-4", "effective=0", "retry=0")
    phy(net, "set", "leaf001", 3, "raw=1e-9", "--now")
    phy(net, "set", "leaf004", 5, "raw=1e-4", "effective=0", "--now")

    def links(result):
        return [{(port["node"], port["port"]) for port in finding["ports"]} for finding in serious(result)]
    once, twice = links(check(net)), links(check(net, "--interval", 0.2))
    assert len(once) == len(twice) == 1 and ("leaf001", 3) in once[0] and ("leaf004", 5) in twice[0]


@pytest.mark.plain_build
@pytest.mark.parametrize("reason, kind, words", [
    (0, "host-reboots", "probably rebooted"), (17, "host-reboots", "ordered down"), (23, "host-reboots", "pulled out"),
    (2, "link-flapping", "too many bit errors"), (25, "link-flapping", "too hot")])
def test_the_reason_for_a_link_down_replaces_the_guess(net, reason, kind, words):
    phy(net, "set", "leaf001", 2, f"reason={reason}")
    result = check(net, model=f"instant patch=4:18:{net.lid('leaf001')}:2:56:8:20")
    finding, = (finding for finding in result["findings"] if finding["kind"] in ("host-reboots", "link-flapping"))
    assert finding["kind"] == kind and words in json.dumps(finding)


@pytest.mark.plain_build
@pytest.mark.parametrize("setting, words", [("silent-after=0", "fell silent"), ("latency=150000", "answered slowly")])
def test_a_model_is_tried_on_one_device_and_then_left_alone(net, setting, words):
    phy(net, "device", "switches", setting)
    phy(net, "set", "node007", 1, "raw=1e-4")
    result = check(net, model="")
    switches = {row["guid"] for row in net.truth["nodes"] if not row["node"].startswith("node")}
    to_switches = [query for query in queries(net) if query.guid in switches]
    assert len({query.guid for query in to_switches}) == 1 and len(to_switches) <= 4
    assert words in unchecked(result, "bit-error-rates") and [found[2] for found in blamed(result)] == ["node007"]


@pytest.mark.plain_build
def test_a_device_that_falls_silent_later_is_left_alone_too(net):
    phy(net, "device", "switches", "silent-after=12")
    result = check(net)
    assert "unanswered" in unchecked(result, "bit-error-rates")
    unanswered = Counter(query.guid for query in queries(net) if query.outcome == "silent")
    assert max(unanswered.values()) <= 3


def test_what_a_device_does_not_offer_is_not_asked_for_and_is_named(net):
    phy(net, "device", "adapters", "block-access=0")
    phy(net, "device", "switches", "refuse=PPHCR")
    phy(net, "set", "leaf001", 5, "raw=1e-4")
    phy(net, "set", "leaf002", 7, "raw=1e-4")
    result = check(net)
    assert not any(query.guid == net.guid("node003") for query in queries(net))
    assert set(Counter(query.guid for query in queries(net) if query.register == "PPHCR").values()) == {1}
    assert "23 more" in unchecked(result, "bit-error-rates") and "histogram" in unchecked(result, "physical-layer")
    assert len(serious(result)) == 2


def test_one_device_that_refuses_does_not_stop_its_model(net):
    for switch in "leaf002", "leaf003":
        phy(net, "device", switch, "refuse=PPCNT")
    phy(net, "set", "leaf004", 5, "raw=1e-4")
    result = check(net)
    assert len(serious(result)) == 1 and "leaf002 port 1 and 15 more" in unchecked(result, "bit-error-rates")


def test_light_is_judged_without_the_order_of_the_lanes_too(net):
    phy(net, "set", "leaf002", 5, "rx=-11", "raw=1e-8")
    phy(net, "set", "leaf003", 5, "temperature=-20")
    phy(net, "device", "all", "refuse=PLIB")
    result = check(net, "--cables")
    assert {found[2] for found in blamed(result)} == {"leaf002", "leaf003"} and "order of the lanes" in unchecked(result, "cables")


@pytest.mark.plain_build
@pytest.mark.parametrize("near, far, part, words", [
    (["loss=10,,,"], ["temperature=72"], "fibre", "airflow"), (["loss=,,,9"], ["tx=,-4,,"], "fibre", "needs replacing too"),
    (["tx=-6"], ["tx=-6"], "module", "other link down too")])
def test_two_faults_of_one_link_are_both_named(net, near, far, part, words):
    phy(net, "set", "leaf002", 5, *near)
    phy(net, "set", "spine001", 2, *far)
    finding, = serious(check(net))
    assert finding["part"] == part and words in finding["action"]


def test_a_snapshot_holds_what_was_read_at_suspect_ports(net):
    phy(net, "set", "leaf002", 5, "loss=10,,,")
    net.fabscope("snapshot", "--skip", "routes", "-o", "suspect.fab", model=registers(net, "instant"), status=0)
    assert [found[1] for found in blamed(check_files(net.folder / "suspect.fab"))] == ["fibre"]


def test_keys_are_read_beside_the_m_keys_and_reach_no_output(net):
    folder = net.folder / "keys"
    folder.mkdir()
    phy(net, "keys", folder)
    result = check(net)
    assert "VS_Key" in unchecked(result, "bit-error-rates") and "PM key" in json.dumps(result)

    (folder / "guid2mkey").write_text("")
    options = "--m-key-file", folder / "guid2mkey"
    result = check(net, "-v", *options)
    assert not serious(result) and not unchecked(result, "bit-error-rates")
    model = registers(net, "instant")
    net.fabscope("counters", *options, "leaf001", 1, model=model, status=0)
    net.fabscope("snapshot", *options, "-o", "keys.fab", model=model, status=0)
    stored = run("zstd", "-dc", input=(net.folder / "keys.fab").read_bytes()[44:], text=False, status=0).stdout
    for name in "guid2vskey", "guid2pmkey":
        keys = [int(line.split()[1], 16) for line in (folder / name).read_text().splitlines() if line.strip()]
        assert keys and not any(f"{key:x}" in json.dumps(result) or key.to_bytes(8, "little") in stored for key in keys)
        assert net.fabscope("snapshot", *options, "-o", folder / name, model=model).returncode == 3


@pytest.mark.parametrize("fault, part, words", [("pulled-plug", "plug", "pulled out"), ("dead-lane", "module", "no light")])
def test_a_dark_port_differs_from_an_empty_one(tmp_path, fault, part, words):
    with subnet(tmp_path, "fattree --hosts 24 --radix 8") as net:
        truth, = phy(net, "init", "--ndr", "--seed", 2, "--faults", fault)
        finding, = serious(check(net, "--plan", "plan.csv"))
    first = finding["ports"][0]
    assert finding["part"] == part and words in json.dumps(finding["evidence"])
    assert [first["node"].split()[0], first["port"]] in [[end["node"], end["port"]] for end in truth["at"]]
