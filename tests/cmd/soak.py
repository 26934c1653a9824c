"""A seeded script of faults and repairs in the simulator, which keeps its own record of what it did.

It goes in rounds. The faults of one round share no link, host or switch, so what the time line must say of each is plain.
"""

import os
import random
import re
import signal
import subprocess
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from importlib.machinery import SourceFileLoader
from types import ModuleType
from unittest.mock import patch

from support import LAB

HOSTS, RAILS, RADIX = 16, 2, 8
MANAGERS = ["gpu001-0", "gpu001-1"]  # the daemon attaches to the first, so its host and leaf stay up
SPARED = {"gpu001", "leaf001", "leaf002"}
WEIGHTS = {"pull": 5, "flap": 4, "retrain": 3, "errors": 3, "host-off": 3, "host-reboot": 3, "switch-off": 4, "switch-reboot": 4}


@dataclass(frozen=True, order=True)
class End:
    node: str  # as the simulator calls it
    port: int
    guid: str = field(compare=False)

    @property
    def device(self):
        return self.node.partition("-")[0]


def links_of(net):
    """Each link once, with its end at a switch last."""
    guids = {name: guid for guid, name in re.findall(r'^\w+guid=(0x\w+).*\n\w+ \d+ "(.*?)"', net, re.M)}
    links = set()
    for line in net.splitlines():
        if heading := re.match(r'\w+ \d+ "(.*?)"', line):
            node = heading[1]
        elif cable := re.match(r'\[(\d+)\]\s*"(.*?)"\[(\d+)\]', line):
            links.add(tuple(sorted([End(node, int(cable[1]), guids[node]), End(cable[2], int(cable[3]), guids[cable[2]])])))
    return sorted(links)


def name_of(link):
    return " ".join(sorted(f"{end.guid}/{end.port}" for end in link))


@dataclass
class Fault:
    kind: str
    subject: str  # a link's name, or a device
    links: list  # that it touches
    claims: set  # the links, hosts and switches that no other fault may touch meanwhile
    repair: tuple = ()  # a command of the lab
    repaired: tuple = ()  # the event that the repair is
    needs_alarm: bool = False
    planted: float = 0  # seconds since 1970


class QuickLab:
    """The commands of `lab`, without the processes that each starts. Those would take most of a run's time."""

    def __init__(self, subnet):
        self.env = {name: subnet.attached[name] for name in ("LAB", "LAB_MODEL")}
        self.devices = ModuleType(__name__)
        with patch.dict(os.environ, self.env):
            SourceFileLoader(__name__, str(LAB / "devices")).exec_module(self.devices)
        self.devices.console = self.console

    def console(self, line):
        deadline, reply = time.monotonic() + 60, ""
        with open(self.devices.LAB / "ibsim.out") as output:
            output.seek(0, os.SEEK_END)
            (self.devices.LAB / "ibsim.in").write_text(line + "\n")
            while not (reply := reply + output.read()).endswith("sim> "):
                assert time.monotonic() < deadline, line
                time.sleep(0.002)
        return reply.removesuffix("sim> ")

    def __call__(self, *words):
        with patch.dict(os.environ, self.env):
            assert self.devices.main(*map(str, words)) == 0


class Manager:
    """An OpenSM that can start again, which the lab's own cannot."""

    def __init__(self, subnet):
        self.subnet, self.process, self.node = subnet, None, None
        files = ["partition_config_file", "qos_policy_file", "prefix_routes_file", "torus_config", "per_module_logging_file", "log_file"]
        settings = [f"{name} {subnet.folder / name}" for name in files] + [f"dump_files_dir {subnet.folder}", "sweep_interval 0"]
        (subnet.folder / "opensm.conf").write_text("\n".join(settings) + "\n")

    def start(self, node):
        folder = self.subnet.folder
        self.subnet("exec", "true")  # frees the simulator's slots of clients that were killed
        env = {**self.subnet.attached, "SIM_HOST": node, "OSM_CACHE_DIR": str(folder), "OSM_TMP_DIR": str(folder)}
        self.node = node
        self.process = subprocess.Popen(["opensm", "-F", folder / "opensm.conf"], env=env, cwd=folder, stdin=subprocess.DEVNULL,
                                        stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def sweep(self):
        self.process.send_signal(signal.SIGHUP)

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()
            self.subnet("exec", "true")
        self.process = None


class Script:
    def __init__(self, subnet, manager, net, seed):
        self.lab, self.manager, self.random = QuickLab(subnet), manager, random.Random(seed)
        self.links = links_of(net)
        self.links_at = defaultdict(list)
        for link in self.links:
            for end in link:
                self.links_at[end.device].append(link)
        self.faults = []
        self.record = defaultdict(list)  # by subject: (kind, detail), in order
        self.errors = Counter()  # by end: what its counter holds
        self.count = 0

    def note(self, subject, kind, detail=None):
        self.record[subject].append((kind, detail))

    def links_that_are_up(self):
        down = {link for fault in self.faults if fault.kind in ("pull", "host-off", "switch-off") for link in fault.links}
        return [link for link in self.links if link not in down]

    def candidates(self, kind):
        """Yields a subject, its links and its claims."""
        if kind.startswith(("host", "switch")):
            for device, links in sorted(self.links_at.items()):
                if device not in SPARED and device.startswith("gpu") == kind.startswith("host"):
                    hosts = {end.device for link in links for end in link if end.device.startswith("gpu")}
                    yield device, links, {*links, *hosts, *(["a switch"] if kind.startswith("switch") else [])}
            return
        for link in self.links:
            if link[0].device.startswith("gpu"):
                if link[0].device not in SPARED:
                    yield name_of(link), [link], {link, link[0].device}
            else:
                yield name_of(link), [link], {link, *(("uplink of", end.device) for end in link if kind in ("pull", "flap", "retrain"))}

    def choose(self, kind, taken):
        free = [candidate for candidate in self.candidates(kind) if not candidate[2] & taken]
        return Fault(kind, *self.random.choice(free)) if free else None

    def plant(self, fault):
        kind, subject = fault.kind, fault.subject
        end = self.random.choice(fault.links[0])
        at, fault.planted = (end.node, end.port), time.time()
        if kind == "pull":
            self.lab("unlink", *at)
            self.note(subject, "link-down")
            fault.repair, fault.repaired, fault.needs_alarm = ("relink", *at), ("link-up",), True
        elif kind == "flap":
            self.lab("retrain", *at, "4x")
            self.note(subject, "link-flapped", 1)
        elif kind == "retrain":
            self.lab("retrain", *at, "1x")
            self.note(subject, "link-retrained", "1x HDR")
            fault.repair, fault.repaired, fault.needs_alarm = ("retrain", *at, "4x"), ("link-retrained", "4x HDR"), True
        elif kind == "errors":
            count = self.random.randrange(200, 400)
            self.errors[end] += count
            self.lab.console(f'PerformanceSet "{end.node}"[{end.port}] PortCounters.PortRcvErrors={self.errors[end]}')
            self.note(subject, "errors-began", count)
            fault.repaired, fault.needs_alarm = ("errors-ended", count), True
        elif kind.endswith("reboot"):
            self.lab("reboot", subject)
            self.note(subject, "node-restarted", len(fault.links))
        else:
            self.lab("off", subject)
            self.note(subject, "node-gone", len(fault.links))
            fault.repair, fault.repaired, fault.needs_alarm = ("on", subject), ("node-back", len(fault.links)), kind == "switch-off"
        if kind.startswith(("host", "switch")):
            self.errors = Counter({end: count for end, count in self.errors.items() if end.device != subject})
        if fault.repaired:
            self.faults.append(fault)
        self.count += 1

    def repair(self, fault):
        if fault.repair:
            self.lab(*fault.repair)
            self.count += 1
        self.note(fault.subject, *fault.repaired)
        self.faults.remove(fault)

    def plan_round(self, size):
        """The actions, each a method and its fault. Errors end by themselves: their repair only waits for that."""
        taken = {claim for fault in self.faults for claim in fault.claims}
        actions = [(self.repair, fault) for fault in self.faults if self.random.random() < 0.6]
        # Switches choose first, since they need the most links free.
        for kind in sorted(self.random.choices(list(WEIGHTS), list(WEIGHTS.values()), k=size), key=lambda kind: "switch" not in kind):
            if fault := self.choose(kind, taken):
                taken |= fault.claims
                actions.append((self.plant, fault))
        self.random.shuffle(actions)
        return actions

    def stop_manager(self):
        self.manager.stop()
        self.note("manager", "manager-gone")
        self.count += 1

    def start_manager(self):
        node = self.random.choice(MANAGERS)
        self.note("manager", "manager-back" if node == self.manager.node else "manager-moved")
        self.manager.start(node)
        self.count += 1
