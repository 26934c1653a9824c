"""The hardware model's registers, read at fixed offsets that owe nothing to the database that it uses."""

import math
import struct
from collections import Counter

import pytest
from iblab import subnet
from phylab import EXCHANGES, exchanges, harmful, needs_register_database, phy, queries, registers
from support import LAB, needs_shared

pytestmark = [pytest.mark.plain_build, needs_register_database]

PPCNT, PDDR, PPHCR, PMLP, PLIB, PMAOS, MTMP, MFCR, MFSM, FORE = (
    0x5008, 0x5031, 0x503E, 0x5002, 0x500A, 0x5012, 0x900A, 0x9001, 0x9003, 0x9007)
IB_NUMBER, MICROWATTS = 1 << 14, 1 << 29
PORTS = 8


@pytest.fixture(scope="module")
def net(tmp_path_factory):
    with subnet(tmp_path_factory.mktemp("registers"), f"fattree --hosts 12 --radix {PORTS}") as made:
        yield made


def mad(attribute, modifier=0, data=b"", mgmt_class=0x0A, method=1, key=0):
    return struct.pack(">4B12xH2xIQ", 1, mgmt_class, 1, method, attribute, modifier, key) + data


def get(register, *words, block=0, **options):
    return mad(0x51, register, struct.pack(f">H2x{len(words)}I", block, *words), **options)


def group(port, number, flags=0, **options):
    return get(PPCNT, port << 16 | IB_NUMBER | number, flags, **options)


def page(port, number):
    return get(PDDR, port << 16 | IB_NUMBER, number)


def send(net, *requests, options=(), then=(), model="instant"):
    """A request is a node and a MAD. A reply is a MAD, or None."""
    words = [f"{net.lid(node)}:{request.hex()}" for node, request in requests]
    lines = net.run(LAB / "send-mads", *options, *words, *then, model=registers(net, model), status=0).stdout.split()
    return [None if line == "silent" else bytes.fromhex(line) for line in lines]


def read(net, *requests):
    """The registers themselves."""
    replies = send(net, *requests)
    assert [status(reply) for reply in replies] == [0] * len(requests)
    return [reply[36:] for reply in replies]


def status(reply):
    return reply and at(reply, 4, "H")


def at(data, offset, form):
    values = struct.unpack_from(f">{form}", data, offset)
    return values if len(values) > 1 else values[0]


def local(port):
    return 2 * (PORTS - port) + 1


def light(module, lane_map):
    """The microwatts received and sent, by the port's lanes."""
    entries = [lane_map[4 + 4 * lane:8 + 4 * lane] for lane in range(4)]
    return ([at(module, 0x58 + 2 * entry[0 if lane_map[0] & 0x80 else 1], "H") for entry in entries],
            [at(module, 0x68 + 2 * entry[1], "H") for entry in entries])


@needs_shared
def test_the_values_that_mstlink_printed_give_the_bytes_that_it_read(net):
    phy(net, "init", "--ndr", "--fec", 7)
    given = {
        "PPCNT/Physical_Layer_Statistical_Counters": """time_since_last_clear=600000+0 phy_symbol_errors=11+0 phy_effective_errors=22+0
            raw_ber_coef,raw_ber_magnitude=3+0/1e7+0 effective_ber_coef,effective_ber_magnitude=2+0/1e13+0
            symbol_fec_ber_coef,symbol_ber_magnitude=0+0/1e13+0 """
        + " ".join(f"phy_raw_errors_lane{lane}={101 + lane}+0" for lane in range(4)),
        "PPCNT/Physical_Layer_Counters": "link_down_events=5 successful_recovery_events=6",
        "PPCNT/RS_FEC_Histogram_group": " ".join(f"hist{n}={1000 - n}+0" for n in range(16)),
        "PDDR/Troubleshooting_info_page": f"Monitor_opcodes/monitor_opcode=15 status_message='{b'stand-in text'.hex()}",
        "PDDR/Module_info_page": f"""cable_type=2 cable_identifier=8 temperature={55 * 256} voltage=33000
            vendor_name='{b'STANDIN'.ljust(16).hex()} vendor_pn='{b'PN-1'.ljust(16).hex()} tx_bias_lane0=4000 tx_bias_lane1=4500
            rx_power_lane0=1000uW rx_power_lane1=500uW rx_power_lane2=250uW rx_power_lane3=2000uW
            rx_power_high_th=5000uW rx_power_low_th=100uW""",
        "PMLP": "width=4 " + " ".join(f"lane_module_mapping{n}/{way}_lane={n}" for n in range(4) for way in ("tx", "rx")),
    }
    for name, fields in given.items():
        phy(net, "fields", "node002", name, 1, "blank", *fields.split())
    phy(net, "fields", "node002", "PPHCR", 1, "hist_max_measurement=0")
    phy(net, "set", "node002", 1, "blame=1", "reason=23", "remote-reason=2")
    wanted = exchanges()
    replies = send(net, *(("node002", exchange.request) for exchange in wanted.values()))
    assert len(replies) == 9
    for (title, exchange), reply in zip(wanted.items(), replies):
        # Past the end of a short register, the record holds what was in mstlink's memory.
        size = 4 + {"PMLP": 64, "PPHCR": 80}.get(title, 220)
        assert reply[32:32 + size].hex() == exchange.reply[:size].hex(), title
    assert [query.request for query in queries(net)] == [exchange.request.hex() for exchange in wanted.values()]


@needs_shared
def test_recorded_replies_are_replayed_for_one_port(net):
    phy(net, "init", "--ndr")
    phy(net, "replay", "leaf001", 2, EXCHANGES)
    replayed, other = read(net, ("leaf001", group(2, 0x16)), ("leaf001", group(1, 0x16)))
    assert replayed[4:] == exchanges()["PPCNT group 0x16"].reply[8:] != other[4:]
    assert at(replayed, 0, "I") == 2 << 16 | IB_NUMBER | 0x16


def test_ports_lanes_and_light_of_twin_port_cages(net):
    phy(net, "init", "--ndr")
    phy(net, "set", "leaf001", 2, "tx=0,-3,-6,3")
    phy(net, "set", "node002", 1, "loss=10")
    phy(net, "device", "node003", "whole-dbm")
    plib, first_map, lane_map, module, by_local, in_dbm, far_map, far, old, no_cage, state = read(
        net, ("leaf001", get(PLIB, local(2) << 16)), ("leaf001", get(PMLP, local(1) << 16)), ("leaf001", get(PMLP, local(2) << 16)),
        ("leaf001", page(2, 3 | MICROWATTS)), ("leaf001", get(PDDR, local(1) << 16, 3 | MICROWATTS)), ("leaf001", page(2, 3)),
        ("node002", get(PMLP, 1 << 16)), ("node002", page(1, 3 | MICROWATTS)), ("node003", page(1, 3 | MICROWATTS)),
        ("spine001", page(8, 3)), ("spine001", get(PMAOS, 3 << 16)))
    assert at(plib, 2, "H") == 2 and module[8:] == by_local[8:]
    assert [sorted(found[5:20:4]) for found in (first_map, lane_map)] == [[0, 1, 2, 3], [4, 5, 6, 7]]
    assert light(module, lane_map)[1] == [1000, 501, 251, 1995] and light(far, far_map)[0] == [100, 50, 25, 200]
    assert light(in_dbm, lane_map)[1] == [0, 0x10000 - 3, 0x10000 - 6, 3]
    assert at(far, 0x90, "HH") == (5000, 100) and at(old, 0x90, "hh") == (7, -10)
    assert (no_cage[0xC] >> 4, state[3]) == (4, 2)


def test_counts_agree_with_each_other_and_grow(net):
    phy(net, "init", "--ndr", "--fec", 14, "--age", 1000)
    phy(net, "set", "leaf001", 2, "raw=4e-4")
    asked = [("leaf001", group(2, 0x16)), ("leaf001", group(2, 0x23)), ("node002", group(1, 0x22))]
    rates, histogram, retries = read(net, *asked)
    ms, bits, symbol, raw = at(rates, 8, "4Q")
    assert 1e6 < ms < 2e6 and bits == pytest.approx(ms * 425e6, rel=1e-5) and raw == pytest.approx(4e-4 * bits) and not symbol
    assert sum(at(rates, 0x28, "4Q")) == pytest.approx(raw) and at(rates, 0x6A, "BB") == (4, 4)
    assert 4e-9 <= at(rates, 0x84, "Q") / bits <= 8e-9  # as real ports with this raw rate have
    assert sum(n * count for n, count in enumerate(at(histogram, 8, "8Q"))) == pytest.approx(raw, rel=0.02)
    assert at(retries, 0x30, "Q") == pytest.approx(at(rates, 0x84, "Q"), rel=0.02)
    phy(net, "set", "leaf001", 2, "raw=1e-9", "--now")
    # One program reads before a change and after it.
    before, after = (reply[36:] for reply in send(net, asked[0], then=["--then", LAB / "lab", "phy", "skip", 3600]))
    assert at(before, 0x20, "Q") > raw and at(after, 8, "Q") - at(before, 8, "Q") >= 3.6e6
    assert (at(after, 0x20, "Q") - at(before, 0x20, "Q")) / (at(after, 0x10, "Q") - at(before, 0x10, "Q")) == pytest.approx(1e-9, rel=1e-3)
    # Sound ports differ.
    sound = read(net, *((leaf, group(port, 0x16)) for leaf in ("leaf002", "leaf003") for port in range(1, PORTS + 1)))
    decades = {math.floor(math.log10(at(found, 0x20, "Q") / at(found, 0x10, "Q"))) for found in sound}
    assert len(decades) >= 3 and max(decades) <= -6


def test_devices_that_refuse_or_fall_silent(net):
    phy(net, "init")
    phy(net, "device", "leaf001", "block-access=0")
    phy(net, "device", "leaf002", "refuse=PPHCR,PPCNT:35")
    phy(net, "device", "node003,node004", "silent-after=1")
    info = send(net, ("leaf001", mad(0x17)), ("leaf002", mad(0x17)))
    assert [at(reply, 160, "I") for reply in info] == [0, 1 << 20]
    cases = [("leaf001", group(1, 0x16), 12), ("leaf002", group(1, 0x16), 0), ("leaf002", group(1, 0x23), 20),
             ("leaf002", get(PPHCR, 1 << 16), 20), ("leaf002", group(9, 0x16), 28), ("leaf002", group(1, 0x16, block=1), 0),
             ("leaf002", group(1, 0x16, block=2), 28), ("node002", get(PLIB, 1 << 16), 20), ("node002", get(FORE), 20),
             ("node003", group(1, 0x16), 0), ("node004", group(1, 0x16), None), ("node002", group(1, 0x16), 0)]
    assert [status(reply) for reply in send(net, *(case[:2] for case in cases))] == [case[2] for case in cases]
    assert Counter(query.outcome for query in queries(net)) == {"answered": 4, "refused": 7, "silent": 1} and not harmful(net)


def test_keys(net):
    phy(net, "init")
    phy(net, "keys", net.folder)
    keys = {kind: dict(line.split() for line in (net.folder / f"guid2{kind}key").read_text().splitlines() if line) for kind in ("vs", "pm")}
    vs, pm = (int(keys[kind][net.guid("leaf001")], 16) for kind in ("vs", "pm"))
    requests = [request for key in (0, vs, pm) for request in (
        group(1, 0x16, key=key), mad(0x17, key=key), mad(0x12, 0, bytes(33) + b"\1", mgmt_class=4, key=key))]
    assert [status(reply) for reply in send(net, *(("leaf001", request) for request in requests))] == [
        None, None, None, 0, 0, None, None, None, 0]


def test_the_log_shows_each_kind_of_harm(net):
    phy(net, "init")
    requests = group(1, 0x16, method=2), group(1, 0x16, 1 << 31), get(MTMP, 0, 0, 1 << 30), get(MTMP), page(1, 9)
    send(net, *(("leaf001", request) for request in requests))
    assert [query.register for query in harmful(net)] == ["PPCNT", "PPCNT", "MTMP", "PDDR"]
    send(net, ("leaf001", group(1, 0x16)), ("leaf002", group(1, 0x16)), ("leaf001", group(2, 0x16)), options=["--at-once"],
         model="register-latency=2000")
    assert [(query.guid, query.index) for query in harmful(net)] == [(net.guid("leaf001"), 2)]


def test_fans_and_heat(net):
    phy(net, "init")
    phy(net, "device", "leaf001", "fan11=900", "fan2=30000", "temperature=107.5")
    present, faults, speed, heat = read(net, *(("leaf001", request) for request in (get(MFCR), get(FORE), get(MFSM, 11 << 24), get(MTMP))))
    assert (at(present, 4, "H"), at(faults, 0, "H"), at(faults, 4, "H"), at(speed, 6, "H")) == (0xFFF, 1 << 11, 1 << 2, 900)
    assert (at(heat, 6, "h"), at(heat, 0xE, "h")) == (860, 840)


def test_links_that_fall(tmp_path):
    with subnet(tmp_path, f"fattree --hosts 12 --radix {PORTS}") as net:
        phy(net, "init", "--ndr")

        def state(node, port):
            """The status code, the reason, the cable's type, and whether any light comes."""
            code, down, module = read(net, *((node, page(port, number)) for number in (1, 6, 3 | MICROWATTS)))
            return at(code, 0xE, "H"), down[0xF], module[0xC] >> 4, any(at(module, 0x58 + (port + 1) % 2 * 8, "4H"))

        assert state("leaf002", 5) == (0, 0, 2, True)
        truth = phy(net, "fault", "pulled-plug", "leaf002", 5)
        assert [(end["node"], end["port"]) for end in truth["affected"]] == [
            ("leaf002", 5), ("spine001", 3), ("leaf002", 6), ("spine001", 4)]
        net.lab("disable", "leaf003", 1)
        net.lab("sweep")
        assert [state(*end) for end in (("leaf002", 6), ("spine001", 3), ("leaf003", 1))] == [
            (1024, 23, 4, False), (57, 4, 2, False), (1, 22, 2, True)]
        net.lab("relink", "leaf002")
        net.lab("sweep")
        assert state("leaf002", 5) == (0, 23, 2, True)


def test_faults_show_in_the_registers_and_in_no_classic_counter(tmp_path):
    kinds = "dirty-fibre weak-laser dead-lane hot-module bad-twin-module pulled-plug".split()
    with subnet(tmp_path, f"fattree --hosts 32 --radix {PORTS}") as net:
        truth = {fault["kind"]: fault for fault in phy(net, "init", "--ndr", "--faults", ",".join(kinds))}
        errors = net.run("ibqueryerrors", "--threshold-file", "/dev/null", status=0).stdout
        assert "0 bad nodes found" in errors

        def ends(kind, which):
            """Each one's raw rate, temperature, least light received and least light sent."""
            for node, port in ((end["node"], end["port"]) for end in truth[kind][which]):
                number = port if node.startswith("node") else local(port)
                rates, module, lane_map = read(net, (node, group(port, 0x16)), (node, page(port, 3 | MICROWATTS)),
                                               (node, get(PMLP, number << 16)))
                yield at(rates, 0x20, "Q") / at(rates, 0x10, "Q"), at(module, 0x54, "h") / 256, *map(min, light(module, lane_map))

        fibre = list(ends("dirty-fibre", "at"))
        assert fibre[0][0] > 1e-5 and fibre[0][2] < 400 and min(end[3] for end in fibre) > 900
        assert min(end[3] for end in ends("weak-laser", "at")) < 600 and min(end[3] for end in ends("dead-lane", "at")) == 0
        assert all(end[1] > 75 for end in ends("hot-module", "at"))
        twin = [end[0] for end in ends("bad-twin-module", "affected")]
        assert min(max(twin[:2]), max(twin[2:])) > 1e-5
