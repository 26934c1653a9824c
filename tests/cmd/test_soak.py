"""The daemon under a long run of faults, repairs and `kill -9`: see soak.py.

`make soak` sets FS_SOAK_EVENTS to 2000. FS_SOAK_SEED gives another run.
"""

import json
import os
import re
import time
from collections import Counter, defaultdict
from datetime import datetime
from pathlib import Path

import pytest
from monitor import Daemon, Subnet, get, until
from soak import HOSTS, MANAGERS, RADIX, RAILS, Manager, Script
from support import LAB, check, run

EVENTS = int(os.environ.get("FS_SOAK_EVENTS", 60))
SEED = int(os.environ.get("FS_SOAK_SEED", 1))
INTERVAL, QUIET = 0.1, 2
OPTIONS = ["--quiet-time", QUIET, "--alarm-window", 2 * QUIET]
NEW_FAULTS_IN_ROUND = 10
LONGEST_PAUSE = 0.1  # between two actions, so that they fall at every point of a sweep
PATIENCE = 60
# Memory is measured in one process, so no kill falls into this part of a run. The sample is too short to show a trend.
SPARED_PART, MEASURED_PART = (0.45, 0.95), (0.6, 0.95)
MOST_GROWTH_KB, LONG_RUN = 1024, 1000


def entry_of(event):
    """The subject, kind and detail, as the script would note the event."""
    kind, details, ports = event["kind"], event["details"], event["ports"]
    if kind.startswith("node-"):
        return ports[0].get("host") or ports[0]["node"], (kind, details["links"])
    if not kind.startswith(("link-", "errors-")):
        return "manager" if kind.startswith("manager-") else "daemon", (kind, None)
    detail = {"link-flapped": details.get("link_downs"), "link-retrained": details.get("rate")}.get(kind)
    if kind.startswith("errors-"):
        detail = sum(details["errors"].values())
    return " ".join(sorted(f"{port['guid']}/{port['port']}" for port in ports[:2])), (kind, detail)


def record_of(events):
    """The script cannot know how OpenSM will route, and alarms are held to other rules."""
    record = defaultdict(list)
    for event in events:
        if not event["kind"].startswith(("alarm-", "routes-")):
            subject, entry = entry_of(event)
            record[subject].append(entry)
    return record


class Soak:
    def __init__(self, subnet, script, folder):
        self.subnet, self.script, self.folder = subnet, script, folder
        self.events, self.last_id, self.memory = [], 0, []
        self.daemon = None
        self.start()

    def start(self):
        if self.daemon:
            self.script.note("daemon", "unwatched")
        self.script.note("daemon", "daemon-started")
        # The packet counters must run, as real ones do: they show a link that has come up.
        self.daemon = Daemon(self.subnet, self.folder, *OPTIONS, interval=INTERVAL, env={"HARDWARE": "instant"})

    def kill(self):
        self.daemon.kill()
        self.script.count += 1
        self.subnet("exec", "true")  # frees its slots in the simulator

    def follow(self):
        page = json.loads(get(f"{self.daemon.url()}/events?after={self.last_id}"))
        self.events += page["events"]
        self.last_id = page["last_id"]

    def lags(self):
        """What the script has done and the time line has not told. Anything else that it tells is a failure at once."""
        self.follow()
        told, behind = record_of(self.events), {}
        ending = {fault.subject: [fault.repaired] for fault in self.script.faults if fault.kind == "errors"}
        for subject in {*told, *self.script.record}:
            done = self.script.record[subject]
            assert told[subject] == (done + ending.get(subject, []))[:len(told[subject])], subject
            if len(told[subject]) < len(done):
                behind[subject] = done[len(told[subject]):]
        return behind

    def unread(self):
        page = self.daemon.page()
        read = set(re.findall(r'^infiniband_\w+_port_link_downed_total\{guid="0x0*(\w+)",port="(\d+)"', page, re.M))
        # An adapter's metrics go by its port's GUID, which follows the node's.
        return [end for link in self.script.links_that_are_up() for end in link
                if (f"{int(end.guid, 16) + ('-' in end.node):x}", str(end.port)) not in read]

    def has_alarm(self, fault, events, alarms):
        """An alarm that was open before takes new errors without a word, and then ends a whole quiet time after them."""
        if fault.kind == "errors":
            alarms = alarms + [event for event in events if event["kind"] == "alarm-ended" and event["details"]["finding"] == "link-errors"
                               and datetime.fromisoformat(event["time"]).timestamp() > fault.planted + QUIET - 2 * INTERVAL]
        places = {(port["guid"], port["port"]) for alarm in alarms for port in alarm["ports"]}
        return any((end.guid, end.port) in places or (end.device == fault.subject and (end.guid, 0) in places)
                   for link in fault.links for end in link)

    def unalarmed(self, faults, since):
        """The faults for which no alarm is open, nor has been since that event."""
        alarms = [alarm for alarm in self.daemon.alarms() if alarm["active"]]
        self.follow()
        alarms += [event for event in self.events[since:] if event["kind"] in ("alarm-raised", "alarm-changed", "alarm-resumed")]
        return [(fault.kind, fault.subject) for fault in faults if not self.has_alarm(fault, self.events[since:], alarms)]

    def await_none(self, what, probe):
        deadline = time.monotonic() + PATIENCE
        while left := probe():
            assert time.monotonic() < deadline, f"{what}: {left}"
            time.sleep(0.1)

    def part(self, bounds):
        return bounds[0] * EVENTS <= self.script.count < bounds[1] * EVENTS

    def play(self, actions, kills=False):
        script, since = self.script, len(self.events)
        dies_at = script.random.randrange(len(actions) + 1) if kills else None
        returns_at = script.random.randint(dies_at, len(actions)) if kills else None
        for turn in range(len(actions) + 1):
            if turn == dies_at:
                self.kill()
            if turn == returns_at:
                self.start()
            for action, fault in actions[turn:turn + 1]:
                print(script.count, action.__name__, fault.kind, fault.subject, "(killed)" * (self.daemon.process.poll() is not None))
                action(fault)
                time.sleep(script.random.uniform(0, LONGEST_PAUSE))
        script.manager.sweep()
        planted = [fault for action, fault in actions if action == script.plant and fault.needs_alarm]
        self.await_none("not in the time line", self.lags)
        self.await_none("no alarm", lambda: self.unalarmed(planted, since))
        self.await_none("not read", self.unread)
        if self.part(MEASURED_PART):
            self.memory.append(int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{self.daemon.process.pid}/status").read_text())[1]))

    def lose_manager(self):
        print(self.script.count, "the manager stops")
        self.script.stop_manager()
        self.await_none("not in the time line", self.lags)
        self.await_none("no alarm", lambda: [] if any(alarm["kind"] == "subnet-manager" for alarm in self.daemon.alarms()) else "manager")
        self.script.start_manager()
        self.await_none("not in the time line", self.lags)
        self.await_none("not read", self.unread)

    def run(self):
        script, rounds = self.script, 0
        self.await_none("not read", self.unread)
        while script.count < EVENTS:
            # The first rounds make sure that even the sample has one of each.
            kills = rounds == 1 or (script.random.random() < 0.25 and not self.part(SPARED_PART))
            self.play(script.plan_round(NEW_FAULTS_IN_ROUND), kills)
            if rounds == 2 or script.random.random() < 0.05:
                self.lose_manager()
            rounds += 1
        self.play([(script.repair, fault) for fault in script.faults])


@pytest.fixture
def soak(tmp_path):
    net = run(LAB / "mknet", "rail", "--hosts", HOSTS, "--rails", RAILS, "--radix", RADIX, status=0).stdout
    with Subnet(tmp_path, net=net, options=["--sm", "none"]) as subnet:
        manager, soak = Manager(subnet), None
        try:
            manager.start(MANAGERS[0])
            until(lambda: check(env=subnet.attached, cwd=tmp_path)["status"] == "ok")
            soak = Soak(subnet, Script(subnet, manager, net, SEED), tmp_path / "daemon")
            yield soak
        finally:
            if soak:
                soak.daemon.kill()
            manager.stop()


def test_the_time_line_is_the_scripts_record_and_no_alarm_is_stuck(soak):
    soak.run()
    soak.await_none("stuck", lambda: [alarm["summary"] for alarm in soak.daemon.alarms()])
    soak.daemon.process.terminate()
    assert soak.daemon.process.wait(30) == 0
    soak.script.note("daemon", "daemon-stopped")

    events = json.loads(soak.daemon.history("--events", "--json").stdout)["events"]
    assert dict(record_of(events)) == {subject: done for subject, done in soak.script.record.items() if done}
    assert sorted(event["id"] for event in events) == list(range(1, len(events) + 1))
    lives = defaultdict(list)
    for event in events:
        if event["kind"].startswith("alarm-"):
            lives[event["details"]["alarm"]].append(event["kind"].removeprefix("alarm-"))
    for number, life in lives.items():
        assert re.fullmatch(r"raised( changed| ended| resumed)* cleared", " ".join(life)), number
    assert lives

    print(f"{soak.script.count} actions;", dict(Counter(event["kind"] for event in events)))
    if EVENTS >= LONG_RUN:
        early, late = soak.memory[:len(soak.memory) // 4], soak.memory[-len(soak.memory) // 4:]
        print(f"memory: at most {max(early)} kB, and later {max(late)} kB")
        assert max(late) - max(early) <= MOST_GROWTH_KB
