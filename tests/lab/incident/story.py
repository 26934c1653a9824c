"""Plays incidents in one site, one after another, and notes the truth of each. Nothing here asks fabscope anything."""

import json
import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import datetime, timezone
from functools import partial
from pathlib import Path
from random import Random

from ibnet.fabric import Link, Node
from ibnet.options import build, make_parser

from .job import Death, Job, Pair, choose_job
from .logs import Log
from .site import Routes, Site, running_site

TWO_TIERS = ["fattree --hosts 64 --radix 16", "rail --hosts 24 --rails 4 --radix 16", "fattree --hosts 96 --radix 18 --oversub 2",
             "rail --hosts 32 --rails 2 --radix 16"]
THREE_TIERS = ["fattree --hosts 64 --radix 8 --levels 3", "rail --hosts 24 --rails 2 --radix 8 --levels 3"]
SHAPES = [TWO_TIERS[0], THREE_TIERS[1], TWO_TIERS[1], THREE_TIERS[0], TWO_TIERS[2], THREE_TIERS[1], TWO_TIERS[3], THREE_TIERS[0]]
ENGINES = ["minhop", "ftree,minhop", "updn,minhop"]
TIERS = {"host": "hca", "leaf": "leaf", "spine": "spine"}  # a link's tier, and the role of its lower end
SOUND_KINDS = ["host-dies", "crash", "out-of-memory"]
COUNTERS = ["SymbolErrorCounter", "PortRcvErrors"]
MOST_LOGGED = 40  # the launcher ends a job before more senders have given up
SETTLING = (1, 2, 4, 8, 16)  # the daemon sweeps so many seconds after each change
Action = Callable[[], object]


@dataclass
class Incident:
    name: str
    kind: str
    sound: bool  # the fabric was
    suspect: str  # the kind of suspect that is right
    cause: str  # for people
    ports: list[tuple[str, int]]  # node GUIDs and ports: a link's ends, or a switch's port 0
    host: str | None
    time: str
    pairs: int  # of adapters, that the log names
    lids_reassigned: bool
    job_arguments: list[str]
    notes: list[str]


def name_of(link: Link) -> str:
    return f"{link.a.node.desc}:{link.a.port} - {link.b.node.desc}:{link.b.port}"


def date_of(time: float) -> str:
    return datetime.fromtimestamp(time, timezone.utc).strftime("%Y-%m-%dT%H:%M:%S")


def crossings(job: Job, routes: Routes) -> dict[Pair, list[Link]]:
    """A connection needs both directions, since its acknowledgements come back."""
    return {(a, b): routes.path(a.adapter, b.adapter) + routes.path(b.adapter, a.adapter) for a, b in job.pairs
            if a.adapter in routes.lids and b.adapter in routes.lids}


class Story:
    def __init__(self, site: Site, folder: Path, random: Random) -> None:
        self.site, self.folder, self.random, self.fabric = site, folder, random, site.fabric
        # The manager's own link and leaf stay up.
        self.spared = self.fabric.hcas[0].links[1]
        self.pulled: list[Link] = []
        self.agenda: list[tuple[float, Action]] = []
        self.notes: list[str] = []

    def links(self) -> list[Link]:
        return [link for link in self.fabric.links if link is not self.spared and link not in self.pulled]

    def change(self, *words: object) -> None:
        self.site.act(*words)
        self.site.reroute()
        self.agenda += [(self.site.now() + seconds, lambda: None) for seconds in SETTLING]

    def change_link(self, verb: str, link: Link, *rate: str) -> None:
        self.change(verb, link.a.node.name, link.a.port, *rate)

    def plan(self, time: float, action: Callable[..., object], *arguments: object) -> None:
        self.agenda.append((time, partial(action, *arguments)))

    def play_until(self, end: float) -> None:
        while due := [item for item in self.agenda if item[0] <= end]:
            item = min(due, key=lambda item: item[0])
            self.agenda.remove(item)
            self.site.pass_time(item[0])
            item[1]()
        self.site.pass_time(end)

    def add_errors(self, link: Link, least: int, most: int) -> None:
        self.site.count_errors(self.random.choice([link.a, link.b]), self.random.choice(COUNTERS), self.random.randint(least, most))
        self.plan(self.site.now() + 1, lambda: None)

    def age(self) -> None:
        """What the fabric had before the daemon came: errors, links that once flapped, a slow link, and perhaps a lost one."""
        for link in self.random.sample(self.links(), 8):
            self.add_errors(link, 20, 20000)
        for link in self.random.sample(self.links(), 3):
            for _ in range(self.random.randint(1, 6)):
                self.site.act("retrain", link.a.node.name, link.a.port, "4x")
        slow, lost = self.random.sample([link for link in self.links() if link.is_trunk], 2)
        self.change_link("retrain", slow, "1x")
        self.slow = slow
        if self.random.random() < 0.5:
            self.change_link("unlink", lost)
            self.pulled.append(lost)
        self.agenda.clear()

    def flap(self, link: Link) -> None:
        self.change_link("retrain", link, "1x" if link is self.slow else "4x")

    def unrelated_fault(self, job: Job, before: dict[Pair, list[Link]], cause: list[Link], fault_time: float) -> None:
        """Nothing that would have killed the job: errors that it survives, or the loss of something that it does not use."""
        now, kind = self.site.now(), self.random.choice(["errors", "errors", "flap", "flap", "reboot"])
        routes = self.site.routes()
        used = {link for crossed in (before, crossings(job, routes)) for links in crossed.values() for link in links}
        idle = [link for link in self.links() if link not in used and link not in cause and link.a.node.host not in job.hosts
                and link.a.node in routes.lids]
        others = sorted({str(node.host) for node in self.fabric.hcas} - {*job.hosts, str(self.spared.a.node.host)})
        if kind == "errors":
            link = self.random.choice([link for link in self.links() if link not in cause and link.a.node in routes.lids])
            self.add_errors(link, 5, 300)
            what = name_of(link)
        elif kind == "flap" and idle:
            self.flap(link := self.random.choice(idle))
            what = name_of(link)
        else:
            kind, what = "reboot", self.random.choice(others)
            self.change("off", what)
            self.plan(now + self.random.uniform(60, 120), self.change, "on", what)
        self.notes.append(f"unrelated {kind} at {now - fault_time:+.0f} s: {what}")

    def reassign_lids(self) -> None:
        lids = self.site.routes().lids
        moved = [node for node in self.fabric.hcas[1:] if node in lids]
        self.site.give_lids(lids | dict(zip(moved, self.random.sample([lids[node] for node in moved], len(moved)))))
        self.agenda += [(self.site.now() + seconds, lambda: None) for seconds in SETTLING]

    def targets(self, kind: str, crossed: dict[Pair, list[Link]]) -> list[Link | Node]:
        """What a fault of this kind can hit so that the job dies."""
        what, _, tier = kind.partition(" ")
        used = [link for link in dict.fromkeys(link for links in crossed.values() for link in links) if link is not self.spared]
        if what == "reboot":
            return [node for node in dict.fromkeys(link.b.node for link in used) if node.role == tier and node is not self.spared.b.node]
        return [link for link in used if link.a.node.role == TIERS[tier]]

    def logged(self, failed: list[Pair], both_ends: bool) -> list[Pair]:
        """Either end of a connection may be the one that sends, and some jobs are ended at their first error."""
        count = self.random.randint(1, 2) if self.random.random() < 0.25 else MOST_LOGGED
        pairs = []
        for a, b in self.random.sample(failed, min(count, len(failed))):
            pairs += self.random.choice([[(a, b)], [(b, a)], [(a, b), (b, a)]]) if both_ends else [(a, b)]
        return pairs

    def break_fabric(self, kind: str, target: Link | Node, crossed: dict[Pair, list[Link]], death: Death) -> Action | None:
        """Returns the repair, if it takes a person."""
        broken = [target] if isinstance(target, Link) else list(target.links.values())
        death.pairs = self.logged([pair for pair, links in crossed.items() if any(link in broken for link in links)], True)
        death.dark = [link.a.node for link in broken if not link.is_trunk]
        if isinstance(target, Node):
            death.dark_seconds = self.random.uniform(60, 150)
            self.change("off", target.name)
            self.plan(death.time + death.dark_seconds, self.change, "on", target.name)
            return None
        if self.random.random() < 0.4:
            self.add_errors(target, 5, 3000)
        if kind.startswith("down"):
            self.change_link("unlink", target)
            return partial(self.change_link, "relink", target)
        death.dark_seconds = death.retry_seconds + self.random.uniform(2, 8)
        if death.dark_seconds < 15 and self.random.random() < 0.5:
            self.notes.append("the link was back before the next sweep")
            self.site.skip(death.dark_seconds)
            self.flap(target)
        else:
            self.change_link("unlink", target)
            self.plan(death.time + death.dark_seconds, self.change_link, "relink", target)
        return None

    def break_job(self, kind: str, job: Job, death: Death) -> Action | None:
        victim = self.random.choice(self.random.choice(job.pairs))
        death.how, death.victim = kind, victim
        directed = [*job.pairs, *((b, a) for a, b in job.pairs)]
        death.pairs = self.logged([(a, b) for a, b in directed if (b.host == victim.host if kind == "host-dies" else b == victim)], False)
        if kind != "host-dies":
            return None
        self.change("off", victim.host)
        if self.random.random() < 0.6:
            return partial(self.change, "on", victim.host)
        self.notes.append("the host came back by itself")
        self.plan(death.time + self.random.uniform(120, 180), self.change, "on", victim.host)
        return None

    def job_arguments(self, name: str, job: Job, log: Log, state: str) -> list[str]:
        """What the operator knows beside the log. The scheduler's times are right, and in the operator's zone."""
        begin, end, way = date_of(job.begin), date_of(log.end), self.random.random()
        prefix = job.hosts[0].rstrip("0123456789")
        hosts = f"{prefix}[{','.join(host.removeprefix(prefix) for host in job.hosts)}]"
        if log.has_times and way < 0.3:
            return []
        if way < 0.65:
            (self.folder / f"{name}.sacct").write_text(
                f"JobID|JobName|State|ExitCode|Start|End|NodeList\n{job.number}|train|{state}|1:0|{begin}|{end}|{hosts}\n")
            return [f"{name}.sacct"]
        return ["-b", begin, "-e", end, *["--hosts", hosts] * (way < 0.9)]

    def incident(self, name: str, kind: str) -> Incident:
        site, random, self.notes = self.site, self.random, []
        sound = kind in SOUND_KINDS
        # The time that was skipped would have held whole rounds of the daemon's survey.
        site.console("rediscover")
        routes = site.routes()
        job = choose_job(self.fabric, random)
        while not sound and not self.targets(kind, crossings(job, routes)):
            job = choose_job(self.fabric, random)
        job.begin = site.now()
        fault_time = job.begin + random.uniform(180, 420)
        # Half of the unrelated faults come within a minute of the true one.
        offsets = [random.uniform(-60, 60) if random.random() < 0.5 else random.uniform(-150, 90) for _ in range(random.randrange(4))]
        for offset in sorted(offset for offset in offsets if offset < 0):
            self.play_until(fault_time + offset)
            self.unrelated_fault(job, {}, [], fault_time)
        self.play_until(fault_time)
        routes = site.routes()
        crossed = crossings(job, routes)
        if not sound and not self.targets(kind, crossed):  # rerouting has moved the job off that tier
            self.play_until(fault_time + 400)
            return self.incident(name, kind)

        death = Death(site.now(), random.choice([1, 4, 8, 8, 15, 30]), [], routes.lids)
        target = None if sound else random.choice(self.targets(kind, crossed))
        repair = self.break_fabric(kind, target, crossed, death) if target else self.break_job(kind, job, death)
        cause = [target] if isinstance(target, Link) else list(target.links.values()) if target else []
        for offset in (offset for offset in offsets if offset >= 0):
            self.plan(death.time + offset, self.unrelated_fault, job, crossed, cause, death.time)
        log = Log(job, death, random)
        text, state = log.write()
        (self.folder / f"{name}.log").write_text(text)

        self.play_until(max(log.end, death.time + 240))
        if reassigned := random.random() < 0.2:
            self.reassign_lids()
        self.play_until(site.now() + 30)
        site.snapshot(self.folder / f"{name}.fab")
        if repair:
            self.plan(site.now() + 30, repair)
        self.play_until(site.now() + random.uniform(120, 240))

        self.notes.append(f"{job.library} {log.version} under {log.launcher}; errors after {death.retry_seconds} s; "
                          f"{'' if log.has_times else 'no '}times, zone {log.zone:+} h, clock {log.skew:+.0f} s")
        host = death.victim.host if death.victim else None
        if isinstance(target, Link):
            suspect, words, ends = "link", name_of(target), [(end.node, end.port) for end in (target.a, target.b)]
        elif target:
            suspect, words, ends = "switch", target.name, [(target, 0)]
        else:
            suspect, words, ends = "host" if kind == "host-dies" else "process", str(host), []
        pairs = len({frozenset((a.adapter, b.adapter)) for a, b in death.pairs}) if log.names_peers else 0
        return Incident(name, kind, sound, suspect, words, [(f"{node.guid:#018x}", port) for node, port in ends], host, date_of(death.time),
                        pairs, reassigned, self.job_arguments(name, job, log, state), self.notes)


def kinds_for(shape: str) -> list[str]:
    """Three tiers have more places for a fault, and only they have the upper ones, so those count twice."""
    upper = ["flap spine", "down spine", "reboot core"] * 2 if shape in THREE_TIERS else ["reboot spine", "flap leaf", "down leaf"]
    return ["flap host", "down host", "flap leaf", "down leaf", "reboot leaf", "reboot spine", "host-dies", *SOUND_KINDS, *upper]


def play(seed: str, number: int, count: int, folder: Path) -> None:
    """Leaves in the folder the daemon's store, each incident's log and snapshot, and truth.json."""
    random, shape = Random(f"{seed}/{number}"), SHAPES[number % len(SHAPES)]
    fabric, engine, kinds = build(make_parser(None).parse_args(shape.split())), random.choice(ENGINES), kinds_for(shape)
    random.shuffle(kinds)
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch, running_site(fabric, engine, Path(scratch)) as site:
        story = Story(site, folder, random)
        story.age()
        site.start_daemon(folder / "state")
        story.play_until(site.now() + 300)
        incidents = [story.incident(f"{index + 1:02}", kinds[index % len(kinds)]) for index in range(count)]
        site.stop_daemon()
    truth = {"seed": seed, "shape": shape, "engine": engine, "incidents": [asdict(incident) for incident in incidents]}
    (folder / "truth.json").write_text(json.dumps(truth, indent=1) + "\n")
