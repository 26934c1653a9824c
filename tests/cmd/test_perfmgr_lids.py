"""No count lands on another port's total, and none is lost, however LIDs move."""

import os
import re
import signal
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from monitor import Daemon, Subnet, until
from support import BUILD, LAB, mksnapshot

GET_COUNTERS, RESET_COUNTERS, SMP_BY_LID = "4 1", "4 2", "1 1"
HOSTS, SWITCHES = ["node003", "node004", "node007"], ["leaf002", "leaf003"]
DEVICES = 8 + 6


class Fabric:
    """Sends data from one port of some nodes, in amounts that would pass for one another's."""

    def __init__(self, subnet):
        self.subnet, self.sent = subnet, dict.fromkeys(HOSTS + SWITCHES, 10**9)
        self.hold = subnet.folder / "hold"
        self.send()

    def send(self):
        # Each node passes every earlier reading of the others, by less than its link carries in a second.
        base = max(self.sent.values())
        for rank, node in enumerate(self.sent, 1):
            self.sent[node] = base + rank * 10**7
            self.subnet("set", node, 1, f"PortCountersExtended.PortUnicastXmitPkts={self.sent[node]}")

    def give_lids(self, lids):
        """A new OpenSM gives the LIDs out from its file; `lids` maps old ones to new."""
        folder = Path(self.subnet.env["LAB"])
        words = {f"0x{old:04x}": f"0x{new:04x}" for old, new in lids.items()}
        (folder / "guid2lid").write_text(re.sub(r"0x\w+", lambda word: words.get(word[0], word[0]),
                                                (folder / "guid2lid").read_text()))
        self.subnet("exec", "env", f"OSM_CACHE_DIR={folder}", f"OSM_TMP_DIR={folder}", "opensm", "-F",
                    folder / "opensm.conf", "--once", "--console", "off")

    def lid(self, node):
        return int(self.subnet("lid", node))

    def rotate(self, *nodes):
        lids = [self.lid(node) for node in nodes]
        self.give_lids(dict(zip(lids, lids[1:] + lids[:1])))
        assert self.lid(nodes[0]) == lids[1]

    def daemon(self, *options, folder="daemon", hardware="", **more):
        # Here a loss is told at once, so the long timeout only keeps a busy machine from causing more.
        env = {"HARDWARE": f"instant {hardware}", "HOLD_MAD": str(self.hold),
               "LD_PRELOAD": f"{BUILD / 'libhold-mad.so'}:{self.subnet.attached['LD_PRELOAD']}"}
        return Daemon(self.subnet, self.subnet.folder / folder, "--timeout", 600000, *options, env=env, **more)

    def arm(self, mad, nth):
        self.hold.with_suffix(".new").write_text(f"{mad} {nth}")
        self.hold.with_suffix(".new").replace(self.hold)

    @contextmanager
    def held(self):
        until(self.hold.with_suffix(".held").exists)
        try:
            yield
        finally:
            self.hold.with_suffix(".held").unlink()

    @contextmanager
    def in_mid_sweep(self, daemon, mad, nth):
        sweeps = daemon.metric("fabscope_sweeps_total")
        self.arm(mad, nth)
        with daemon.asking("sweep"), self.held():
            yield
        assert daemon.metric("fabscope_sweeps_total") > sweeps


@pytest.fixture
def fabric(tmp_path):
    with Subnet(tmp_path, options=["--sm", "once"]) as subnet:
        yield Fabric(subnet)


def totals(daemon, counter="unicast_xmit_pkts", nodes=HOSTS + SWITCHES):
    """Of port 1, for the nodes that this daemon has ever read."""
    heading, *rows = [line.split("\t") for line in daemon("dump_counters mach").splitlines() if line]
    return {name: int(row[heading.index(counter)].rstrip("+")) for row in rows
            if row[3] == "1" and (name := row[0].removesuffix(" mlx5_0")) in nodes}


def recover(daemon):
    """The daemon must read the topology again by itself."""
    until(lambda: daemon("sweep") and not daemon.metric("fabscope_ports_unread"))


def check_own_or_unread(fabric, daemon, before):
    for node, total in totals(daemon).items():
        assert total in (before[node], fabric.sent[node]), node


@pytest.mark.parametrize("nodes", [HOSTS[:2], SWITCHES, HOSTS, ["node003", "leaf003"]], ids="+".join)
def test_lids_that_move_between_sweeps(fabric, nodes):
    with fabric.daemon() as daemon:
        before = totals(daemon)
        assert before == fabric.sent
        fabric.rotate(*nodes)
        fabric.send()
        daemon("sweep")
        check_own_or_unread(fabric, daemon, before)
        assert "LIDs have changed" in daemon.log()
        recover(daemon)
        assert totals(daemon) == fabric.sent
        assert not [alarm for alarm in daemon.alarms() if alarm["kind"].startswith("link-")]


@pytest.mark.parametrize("mad, nth", [(GET_COUNTERS, 1), (GET_COUNTERS, 8), (SMP_BY_LID, DEVICES + 1)],
                         ids=["before the counters", "among them", "after them"])
def test_lids_that_move_in_mid_sweep(fabric, mad, nth):
    with fabric.daemon() as daemon:
        before = totals(daemon)
        fabric.send()
        with fabric.in_mid_sweep(daemon, mad, nth):
            fabric.rotate(*HOSTS, *SWITCHES)
        check_own_or_unread(fabric, daemon, before)
        recover(daemon)
        assert totals(daemon) == fabric.sent


def test_lids_that_move_before_a_sweep_and_back_after_its_counters(fabric):
    with fabric.daemon() as daemon:
        before = totals(daemon)
        fabric.rotate("node003", "node004")
        fabric.send()
        with fabric.in_mid_sweep(daemon, SMP_BY_LID, DEVICES + 1):
            fabric.rotate("node003", "node004")
        check_own_or_unread(fabric, daemon, before)
        recover(daemon)
        assert totals(daemon) == fabric.sent


def test_at_one_second_the_answer_after_a_sweep_serves_the_next(fabric):
    with fabric.daemon(interval=None) as daemon:
        assert daemon.metric("fabscope_sweep_interval_seconds") == 1
        fabric.arm(GET_COUNTERS, 1)
        with fabric.held():
            fabric.rotate("node003", "node004")
            fabric.send()
        until(lambda: "LIDs have changed" in daemon.log())
        recover(daemon)
        assert totals(daemon) == fabric.sent


def test_a_host_takes_the_lid_of_one_that_left(fabric):
    with fabric.daemon() as daemon:
        before, lids = totals(daemon), (fabric.lid("node003"), fabric.lid("node007"))
        fabric.subnet("unlink", "node003", 1)
        fabric.give_lids(dict(zip(lids, reversed(lids))))
        assert fabric.lid("node007") == lids[0]
        fabric.send()
        daemon("sweep")
        recover(daemon)
        assert totals(daemon) == {**fabric.sent, "node003": before["node003"]}


def test_lids_that_move_while_the_daemon_is_down_and_as_it_starts(fabric):
    with fabric.daemon():
        pass
    fabric.rotate(*HOSTS)
    fabric.send()
    fabric.arm(GET_COUNTERS, 1)
    with fabric.daemon(wait=False) as daemon:
        with fabric.held():
            fabric.rotate("node003", "node004", *SWITCHES)
        until(daemon.url)
        recover(daemon)
        assert totals(daemon) == fabric.sent


def test_what_another_device_said_it_can_do_is_forgotten(fabric):
    """The agent at node004's first LID claims no 64-bit counters, once."""
    narrow = f"patch=4:1:{fabric.lid('node004')}:*:16:16:0:1"
    fabric.arm(GET_COUNTERS, 1)
    with fabric.daemon(hardware=narrow, wait=False) as daemon:
        with fabric.held():
            fabric.rotate("node003", "node004")
        until(daemon.url)
        recover(daemon)
        assert totals(daemon) == fabric.sent


def test_lids_that_move_between_shards(fabric):
    with ExitStack() as stack:
        shards = [stack.enter_context(fabric.daemon("--shard", f"{i}/3", folder=f"shard{i}")) for i in (1, 2, 3)]
        assert sum(bool(totals(daemon)) for daemon in shards) > 1
        fabric.rotate(*HOSTS, *SWITCHES)
        fabric.send()
        for daemon in shards:
            recover(daemon)
        assert sorted(item for daemon in shards for item in totals(daemon).items()) == sorted(fabric.sent.items())


@pytest.mark.parametrize("mad, nth, resets", [(SMP_BY_LID, 1, 0), (SMP_BY_LID, 2 * DEVICES + 1, 0),
                                              (SMP_BY_LID, 2 * DEVICES + 2, 1)],
                         ids=["before the sweep", "before the reset", "after the reset"])
def test_a_reset_goes_only_to_the_device_that_it_is_for(fabric, mad, nth, resets):
    with fabric.daemon("--reset-counters") as daemon:
        fabric.subnet("set", "node003", 1, "PortXmitDiscards=60000")
        fabric.subnet("set", "node004", 1, "PortXmitDiscards=7")
        with fabric.in_mid_sweep(daemon, mad, nth):
            assert fabric.subnet.counter("node003", 1, "PortXmitDiscards") == (0 if resets else 60000)
            fabric.rotate("node003", "node004")
        recover(daemon)
        assert [fabric.subnet.counter(node, 1, "PortXmitDiscards") for node in HOSTS[:2]] == [0, 7]
        assert totals(daemon, "xmit_discards", HOSTS[:2]) == {"node003": 60000, "node004": 7}


def test_a_lid_that_moves_under_the_reset_itself_moves_no_count(fabric):
    with fabric.daemon("--reset-counters") as daemon:
        fabric.subnet("set", "node003", 1, "PortXmitDiscards=60000")
        fabric.subnet("set", "node004", 1, "PortXmitDiscards=7")
        with fabric.in_mid_sweep(daemon, RESET_COUNTERS, 1):
            fabric.rotate("node003", "node004")
        daemon("sweep")
        recover(daemon)
        assert totals(daemon, "xmit_discards", HOSTS[:2]) == {"node003": 60000, "node004": 7}


def test_the_cost_is_two_questions_for_a_device_or_one_at_a_brisk_pace(fabric, tmp_path):
    def questions():
        log.write_text("")
        daemon("sweep")
        return len(re.findall(r"^\w+ 1 1 17 ", log.read_text(), re.MULTILINE))

    log = tmp_path / "mads"
    with fabric.daemon(hardware=f"log={log}") as daemon:
        assert questions() == 2 * DEVICES
        daemon("disable")
        daemon("sweep_time 1")
        until(lambda: questions() == DEVICES)


def test_a_device_that_does_not_say_who_it_is_stays_unread_and_loses_nothing(fabric):
    with fabric.daemon("--rediscover", "1d") as daemon:
        before = totals(daemon)
        fabric.subnet("drop", "node004", 1, 100, 17)
        fabric.send()
        daemon("sweep")
        assert totals(daemon) == {**fabric.sent, "node004": before["node004"]}
        assert daemon.metric("fabscope_ports_unread") == 1
        fabric.subnet("drop", "node004", 1, 0)
        daemon("rediscover")
        recover(daemon)
        assert totals(daemon) == fabric.sent


class LargeFabric(Fabric):
    """Too large for every reading to be proved. The hosts in HOSTS send, and their leaves receive."""

    DEVICES, SAMPLES, UNIT = 256 + 16 + 8, 12, 10**7

    def __init__(self, subnet):
        self.subnet, self.hold, self.log = subnet, subnet.folder / "hold", subnet.folder / "mads"
        self.sent = dict.fromkeys(HOSTS, 0)
        self.send(dict.fromkeys(HOSTS, 1000))

    def send(self, units=None):
        """As a rule each host passes every earlier reading of the others, so nothing falls when two trade LIDs."""
        lead = max(self.sent.values())
        for node, more in (units or {node: lead + rank - self.sent[node] for rank, node in enumerate(HOSTS, 1)}).items():
            self.sent[node] += more
            self.subnet("set", node, 1, f"PortCountersExtended.PortXmitData={self.sent[node] * self.UNIT}")
            self.subnet("set", "leaf001", int(node[4:]), f"PortCountersExtended.PortRcvData={self.sent[node] * self.UNIT}")

    @contextmanager
    def watched(self, *options):
        """A daemon at the default interval, which sweeps only when asked."""
        with self.daemon(*options, hardware=f"log={self.log}", interval=None) as daemon:
            daemon("disable")
            daemon.settle()
            time.sleep(2)  # until then, the answers of the first sweep serve as proof
            yield daemon

    def totals(self, daemon):
        """The management packets are far less than a unit."""
        return {node: total // self.UNIT for node, total in totals(daemon, "xmit_data", HOSTS).items()}

    def asked(self, daemon, mad="1 1 17"):
        """The LIDs to which a sweep sends NodeInfo queries, or these MADs."""
        self.log.write_text("")
        daemon("sweep")
        return [int(lid) for lid in re.findall(rf"^\w+ {mad} \d+ (\d+) ", self.log.read_text(), re.MULTILINE)]

    def check_recovery(self, daemon, before):
        for node, total in self.totals(daemon).items():
            assert total in (before[node], self.sent[node]), node
        recover(daemon)
        assert self.totals(daemon) == self.sent


@pytest.fixture
def large(tmp_path):
    with Subnet(tmp_path, hosts=256, radix=32, options=["--sm", "once"]) as subnet:
        yield LargeFabric(subnet)


@pytest.mark.plain_build
def test_a_large_fabric_costs_a_few_questions_which_reach_every_device_in_turn(large):
    with large.watched() as daemon:
        asked = set()
        for _ in range(large.DEVICES // (large.SAMPLES // 3)):
            if len(asked) == large.DEVICES:
                break
            large.subnet("set", "node100", 1, f"PortXmitWait={10**6 * (1 + len(asked))}")
            lids = large.asked(daemon)
            assert len(lids) == large.SAMPLES
            asked |= set(lids)
        assert len(asked) == large.DEVICES
        large.subnet("plant", "node200", "name", "renamed")
        large.log.write_text("")
        sweeps = daemon.metric("fabscope_sweeps_total")
        daemon.settle()
        assert "renamed" in daemon.page()
        questions = re.findall(r"^\w+ 1 1 17 ", large.log.read_text(), re.MULTILINE)
        assert len(questions) == large.SAMPLES * (daemon.metric("fabscope_sweeps_total") - sweeps)


@pytest.mark.parametrize("counter", ["SymbolErrorCounter=3", "PortCountersExtended.PortRcvPkts=1",
                                     f"PortCountersExtended.PortRcvData={10**15}"], ids=["error", "fall", "leap"])
def test_a_reading_that_does_not_continue_is_proved_before_and_after(large, counter):
    with large.watched() as daemon:
        large.subnet("set", "node250", 1, counter)
        lids = large.asked(daemon)
        assert lids.count(large.lid("node250")) == 2 and len(lids) == large.SAMPLES + 2
        assert not daemon.metric("fabscope_ports_unread")


@pytest.mark.parametrize("nodes, nth", [(HOSTS[:2], 0), (HOSTS, 0), (["leaf001", "leaf002"], 0), (["node003", "leaf003"], 0),
                                        (HOSTS[:2], 1), (HOSTS, 6)], ids=str)
@pytest.mark.plain_build
def test_lids_that_move_on_a_large_fabric(large, nodes, nth):
    with large.watched() as daemon:
        before = large.totals(daemon)
        assert before == large.sent
        large.subnet("set", "leaf001", 1, f"PortCountersExtended.PortRcvData={2 * large.UNIT}")
        large.send()
        if nth:
            with large.in_mid_sweep(daemon, GET_COUNTERS, nth):
                large.rotate(*nodes)
        else:
            large.rotate(*nodes)
            daemon("sweep")
        large.check_recovery(daemon, before)
        assert totals(daemon, "rcv_data", ["leaf002"])["leaf002"] < large.UNIT


def test_one_wrong_answer_has_every_device_asked(large):
    with large.watched() as daemon:
        large.subnet("set", "node250", 1, "SymbolErrorCounter=3")
        large.log.write_text("")
        with large.in_mid_sweep(daemon, GET_COUNTERS, 1):
            large.rotate("node250", "node251")
        assert len(set(re.findall(r"^\w+ 1 1 17 0 (\d+) ", large.log.read_text(), re.MULTILINE))) == large.DEVICES
        recover(daemon)
        assert totals(daemon, "symbol_err_cnt", ["node250", "node251"]) == {"node250": 3, "node251": 0}
        until(lambda: len(large.asked(daemon)) == large.SAMPLES)


def test_twins_that_trade_lids_unseen_do_not_pass_for_reset_afterwards(large):
    """Only the unicast counts of these two differ, and nothing vouches for those."""
    def count(first, second):
        for node, value in zip(twins, (first, second)):
            large.subnet("set", node, 1, f"PortCountersExtended.PortUnicastXmitPkts={10**12 + value}", *alike)

    twins, alike = ["node250", "node251"], []
    count(0, 0)
    with large.watched() as daemon:
        with large.in_mid_sweep(daemon, GET_COUNTERS, 1):
            large.rotate(*twins)
            alike = [f"PortCountersExtended.Port{name}=50000" for name in ("XmitData", "RcvData", "XmitPkts", "RcvPkts")]
            count(100, 200)
        daemon.settle()
        recover(daemon)
        assert all(100 <= total - 10**12 <= 200 for total in totals(daemon, nodes=twins).values())


def test_a_reset_is_proved_on_a_large_fabric(large):
    with large.watched("--reset-counters") as daemon:
        large.subnet("set", "node250", 1, "PortXmitWait=4000000000")
        lid = large.lid("node250")
        large.asked(daemon)
        sent = " ".join(re.findall(rf"^\w+ (1 1 17|4 2 18) \d+ {lid} ", large.log.read_text(), re.MULTILINE))
        assert re.fullmatch("(1 1 17 ){2,}4 2 18 1 1 17", sent)
        assert large.subnet.counter("node250", 1, "PortXmitWait") == 0


def test_a_new_topology_keeps_the_back_off_unless_the_port_has_changed(fabric, tmp_path):
    def tries():
        return len(re.findall(rf"^\w+ 4 1 \d+ \d+ {lid} ", log.read_text(), re.MULTILINE))

    log, lid = tmp_path / "mads", fabric.lid("node004")
    with fabric.daemon(hardware=f"log={log}") as daemon:
        fabric.subnet("drop", "node004", 1, 100, 0x12)
        fabric.subnet("plant", "node004", "patch", "4:0x1d:*:8:8:200")  # as if for another port
        daemon.settle()
        before = tries()
        fabric.subnet("plant", "node008", "name", "renamed")
        daemon.settle()
        assert "renamed" in daemon.page() and daemon.metric("fabscope_ports_unread") == 1 and tries() == before
        fabric.subnet("unlink", "node004")
        daemon("rediscover")
        fabric.subnet("drop", "node004", 1, 0)
        fabric.subnet("mend", "node004")
        fabric.subnet("relink", "node004")
        fabric.give_lids({})
        fabric.send()
        daemon("rediscover")
        daemon("sweep")
        assert totals(daemon) == fabric.sent


def test_the_living_are_read_before_the_newly_dead_are_tried_again(large):
    with Daemon(large.subnet, large.subnet.folder / "daemon", interval=None, env={"HARDWARE": f"log={large.log}"}) as daemon:
        daemon("disable")
        daemon.settle()
        usual, living = Counter(large.asked(daemon, "4 1 18")), large.lid("leaf001")
        for leaf in range(5, 17):
            large.subnet("drop", f"leaf{leaf:03}", "all", 100)
        large.send()
        lids = large.asked(daemon, "4 1 18")
        # The second tries share one deadline, so which of the dead get one depends on the machine.
        second_tries = [turn for turn, lid in enumerate(lids) if lids[:turn].count(lid) >= usual[lid]]
        assert second_tries and lids[:second_tries[0]].count(living) == usual[living] >= 33
        assert large.totals(daemon) == large.sent


@contextmanager
def omni_path(folder, snapshot, *options, daemon_options=(), **more):
    prefix = [LAB / "opa-run-trading", folder / "trade", *options, snapshot, "--", "sh", "-c", 'echo $$ >pid; exec "$@"', "sh"]
    daemon = Daemon(None, folder, *daemon_options, prefix=prefix, **more)
    try:
        yield daemon
    finally:
        os.kill(int((folder / "pid").read_text()), signal.SIGTERM)
    assert daemon.process.wait(30) == 0


@pytest.mark.parametrize("nth", [0, 1], ids=["between sweeps", "in mid-sweep"])
def test_lids_that_move_on_omni_path(tmp_path, nth):
    snapshot, _ = mksnapshot(tmp_path, "--hosts", 4)
    hosts = sorted(set(re.findall(r"<NodeDesc>([^<]* hfi1_\d)<", snapshot.read_text())))[-3:]
    # Each reading adds 1,000, so the last digits tell whose a count is.
    own = {host: rank for rank, host in enumerate(hosts)}
    options = [word for host in hosts
               for word in ("--set", f"{host}:1:XmitPkts={own[host]}", "--grow", f"{host}:1:XmitPkts=1000")]
    with omni_path(tmp_path, snapshot, *options) as daemon:
        before = totals(daemon, "xmit_pkts", hosts)
        (tmp_path / "trade").write_text("\n".join([str(nth), *hosts]))
        daemon("sweep")
        assert totals(daemon, "xmit_pkts", hosts) == before
        assert "LIDs have changed; leaving 3 ports unread" in daemon.log()
        recover(daemon)
        after = totals(daemon, "xmit_pkts", hosts)
        assert {host: total % 1000 for host, total in after.items() if total > before[host]} == own


def test_omni_path_is_swept_every_10_s_unless_told_otherwise(tmp_path):
    def interval_after_reload(text):
        reloads = daemon.log().count("configuration reloaded")
        config.write_text(text)
        os.kill(int((tmp_path / "pid").read_text()), signal.SIGHUP)
        until(lambda: daemon.log().count("configuration reloaded") > reloads)
        return daemon.metric("fabscope_sweep_interval_seconds")

    config = tmp_path / "conf"
    config.write_text("")
    with omni_path(tmp_path, mksnapshot(tmp_path, "--hosts", 4)[0], interval=None, daemon_options=["-c", config]) as daemon:
        assert daemon.metric("fabscope_sweep_interval_seconds") == 10
        assert [interval_after_reload(text) for text in ("interval = 1\n", "# none\n")] == [1, 10]
