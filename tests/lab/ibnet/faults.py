"""Faults, which a seed places."""

import itertools
from collections.abc import Callable, Iterator
from typing import cast

from .fabric import SPEEDS, WIDTHS, Dice, Fabric, Link, Node, PlanError, Record

RACK = 8


class Saboteur(Dice):
    """Applies faults.  No link is hit twice; the first HCA (the SM's) is left alone."""

    def __init__(self, fabric: Fabric, seed: int) -> None:
        super().__init__(seed)
        self.fabric = fabric
        self.used: set[Link | Node] = set(fabric.hcas[0].links.values())
        self.commands: list[str] = []

    def candidates(self, wanted: Callable[[Link], bool]) -> Iterator[Link]:
        return self.shuffled(x for x in self.fabric.links if x not in self.used and x.a.node.role != "sharp" and wanted(x))

    def take(self, wanted: Callable[[Link], bool] = lambda _: True) -> Link:
        for link in self.candidates(wanted):
            self.used.add(link)
            return link
        raise PlanError("no suitable link is left")

    def remove_all(self, links: list[Link]) -> Record:
        for link in links:
            self.fabric.remove(link)
        return {"links": [link.record() for link in links]}

    def dead(self, wanted: Callable[[Node], bool]) -> Record:
        """A switch is off. Its hosts go with it."""
        fabric = self.fabric
        for switch in self.shuffled(filter(wanted, fabric.switches)):
            place = fabric.switches.index(switch)
            if self.used & set(switch.links.values()):
                continue
            links = fabric.take_out(switch)
            if fabric.switches_connected():
                return {"node": switch.name, "guid": f"{switch.guid:#018x}", "links": [link.record() for link in links]}
            fabric.switches.insert(place, switch)
            for link in links:
                link.plug()
                fabric.links.append(link)
        raise PlanError("no such switch can go without splitting the fabric")

    def dead_leaf(self) -> Record:
        return self.dead(lambda switch: switch.role not in ("spine", "core"))

    def dead_spine(self) -> Record:
        return self.dead(lambda switch: switch.role in ("spine", "core"))

    def units(self) -> list[list[Node]]:
        """The sets of several leaves that serve the same hosts, two or more with a name."""
        by_hosts: dict[frozenset[str | None], list[Node]] = {}
        for switch in self.fabric.switches:
            adapters = [link.a.node for link in switch.links.values() if link.a.node.role == "hca"]
            hosts = {node.host for node in adapters if node.name != node.host}
            if sum(node.desc.startswith(str(node.host)) for node in adapters if node.host in hosts) > 1:
                by_hosts.setdefault(frozenset(hosts), []).append(switch)
        return [leaves for leaves in by_hosts.values() if len(leaves) > 1]

    def half_unit(self) -> Record:
        """Half the leaves of a unit are off, while another unit shows what its hosts should have."""
        units = [leaves for leaves in self.units() if len(leaves) > 2]
        for leaves in self.shuffled(units if len(units) > 1 else []):
            dead = list(self.shuffled(leaves))[: len(leaves) // 2]
            if not any(self.used & {leaf, *leaf.links.values()} for leaf in leaves):
                self.used.update(leaves)
                records = [self.dead(lambda switch: switch is leaf) for leaf in dead]
                return {"links": [link for record in records for link in cast(list[Record], record["links"])]}
        raise PlanError("there are no two units of four rails or more")

    def half_uplinks(self) -> Record:
        """A leaf loses half its uplinks. Its hosts' other leaves have them all, however few hosts those are."""
        for leaves in self.shuffled(self.units()):
            uplinks = [[link for _, link in sorted(leaf.links.items()) if link.is_trunk] for leaf in leaves]
            links = self.choice(uplinks)
            lost = links[: len(links) // 2]
            are_alike = len(set(map(len, uplinks))) == 1
            if lost and are_alike and not self.used & set(links) and all(len(x.b.node.links) > len(lost) for x in lost):
                self.used |= set(links)
                return self.remove_all(lost)
        raise PlanError("no leaves serve the same hosts")

    def links_of_hosts(self, hosts: set[str | None]) -> list[Link]:
        return [link for node in self.fabric.hcas if node.host in hosts for link in node.links.values()]

    def host_off(self) -> Record:
        for link in self.candidates(lambda x: x.a.node.role == "hca"):
            links = self.links_of_hosts({link.a.node.host})
            if not self.used & set(links):
                return self.remove_all(links)
        raise PlanError("no host is left")

    def rack_off(self) -> Record:
        """Eight hosts or more that are side by side on one switch."""
        for switch in self.shuffled(self.fabric.switches):
            ends = (link.a.node for _, link in sorted(switch.links.items()))
            hosts = list(dict.fromkeys(node.host for node in ends if node.role == "hca"))
            if len(hosts) < RACK:
                continue
            count = self.between(RACK, len(hosts))
            first = self.below(len(hosts) - count + 1)
            links = self.links_of_hosts(set(hosts[first : first + count]))
            if not self.used & set(links):
                return self.remove_all(links)
        raise PlanError("no switch has so many hosts")

    def width(self) -> Record:
        link = self.take(lambda x: x.width > 1)
        expected = link.width
        link.width = WIDTHS[self.below(WIDTHS.index(expected))]
        return {**link.record(), "expected": f"{expected}x", "actual": f"{link.width}x"}

    def speed(self) -> Record:
        link = self.take(lambda x: x.speed != SPEEDS[0])
        expected = link.speed
        slower = [s for s in SPEEDS[: SPEEDS.index(expected)] if s != "FDR10"]
        link.speed = slower[self.below(len(slower))]
        return {**link.record(), "expected": expected, "actual": link.speed}

    def missing(self) -> Record:
        for link in self.candidates(lambda x: x.is_trunk):
            link.unplug()
            redundant = self.fabric.switches_connected()
            link.plug()
            if redundant:
                self.fabric.remove(link)
                return link.record()
        raise PlanError("no link can go without splitting the fabric")

    def absent(self) -> Record:
        link = self.take(lambda x: x.a.node.role == "hca" and x.a.node not in self.used)
        self.fabric.remove(link)
        return link.record()

    def swap(self) -> Record:
        """Exchange the upper ends of two cables of one tier that share no switch."""
        for one in self.candidates(lambda _: True):
            for two in self.candidates(lambda _: True):
                nodes = {one.a.node, one.b.node, two.a.node, two.b.node}
                roles = [(x.a.node.role, x.b.node.role) for x in (one, two)]
                if len(nodes) < 4 or roles[0] != roles[1]:
                    continue
                expected = [one.record(), two.record()]
                self.exchange(one, two)
                if self.fabric.switches_connected():
                    self.used |= {one, two}
                    return {"expected": expected, "actual": [one.record(), two.record()]}
                self.exchange(one, two)
        raise PlanError("no two cables can be swapped")

    @staticmethod
    def exchange(one: Link, two: Link) -> None:
        one.b, two.b = two.b, one.b
        one.plug()
        two.plug()

    def dupdesc(self) -> Record:
        free = (n for n in self.fabric.hcas[1:] if n.links and n not in self.used and n.desc.startswith(str(n.host)))
        pair = list(itertools.islice(self.shuffled(free), 2))
        if len(pair) < 2:
            raise PlanError("no two HCAs are left")
        original, copy = pair
        self.used |= {original, copy}
        expected, copy.desc = copy.desc, original.desc
        return {"node": copy.name, "same_as": original.name, "expected": expected,
                "actual": copy.desc}

    def errors(self) -> Record:
        """A bad cable as its receiving end sees it."""
        link = self.take()
        end = (link.a, link.b)[self.below(2)]
        counters = {
            "SymbolErrorCounter": 1000 + self.below(60000),
            "LinkErrorRecoveryCounter": 1 + self.below(50),
            "PortRcvErrors": 100 + self.below(900),
        }
        self.commands += [
            f'PerformanceSet "{end.node.name}"[{end.port}] PortCounters.{name}={value}'
            for name, value in counters.items()
        ]
        return {**link.record(), "at": end.record(), "counters": counters}


FAULTS: dict[str, Callable[[Saboteur], Record]] = {
    "dead-leaf": Saboteur.dead_leaf,
    "dead-spine": Saboteur.dead_spine,
    "half-unit": Saboteur.half_unit,
    "rack-off": Saboteur.rack_off,
    "host-off": Saboteur.host_off,
    "half-uplinks": Saboteur.half_uplinks,
    "missing": Saboteur.missing,
    "absent": Saboteur.absent,
    "swap": Saboteur.swap,
    "width": Saboteur.width,
    "speed": Saboteur.speed,
    "dupdesc": Saboteur.dupdesc,
    "errors": Saboteur.errors,
}


def apply_faults(saboteur: Saboteur, wanted: dict[str, int],
                 known: dict[str, Callable[[Saboteur], Record]] = FAULTS) -> list[Record]:
    faults: list[Record] = []
    for kind, inject in known.items():
        for _ in range(wanted.get(kind, 0)):
            try:
                faults.append({"kind": kind, **inject(saboteur)})
            except PlanError as error:
                raise PlanError(f"cannot add a '{kind}' fault: {error}") from None
    return faults
