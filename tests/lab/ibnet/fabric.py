"""Nodes and cables."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

T = TypeVar("T")
Record = dict[str, object]

WIDTHS = (1, 2, 4, 8, 12)
SPEEDS = ("SDR", "DDR", "QDR", "FDR10", "FDR", "EDR", "HDR", "NDR")  # NDR: ibsim >= 0.12
MAX_UNICAST_LID = 0xBFFF
VENDOR_ID = 0x2C9  # tools ask for the FDR10 attribute only on device ids they know
SWITCH_DEVICE_ID = 0xD2F0
HCA_DEVICE_ID = 0x101B
SWITCH_GUID_BASE = 0x0200_5A00_0000_0000  # locally administered, so never a real device
HCA_GUID_BASE = 0x0200_CA00_0000_0000
PLANES = 4
FIRST_HOST_LID = 512  # with planes; the chips' LIDs are below it


class PlanError(Exception):
    """The requested fabric cannot be built."""


@dataclass(eq=False)
class Node:
    name: str  # the id that simulator console commands and SIM_HOST use
    desc: str
    guid: int
    ports: int
    role: str
    host: str | None = None  # None on switches
    chassis: int | None = None  # a system GUID that it shares with others
    links: dict[int, Link] = field(default_factory=dict, repr=False)

    @property
    def is_switch(self) -> bool:
        return self.host is None


class End(NamedTuple):
    node: Node
    port: int

    def record(self) -> Record:
        return {"node": self.node.name, "guid": f"{self.node.guid:#018x}", "port": self.port}


@dataclass(eq=False)
class Link:
    a: End  # the HCA, or the switch nearer to the hosts
    b: End
    width: int
    speed: str

    @property
    def is_trunk(self) -> bool:
        return self.a.node.is_switch

    def far_end(self, node: Node) -> End:
        return self.b if self.a.node is node else self.a

    def plug(self) -> None:
        for end in (self.a, self.b):
            end.node.links[end.port] = self

    def unplug(self) -> None:
        for end in (self.a, self.b):
            del end.node.links[end.port]

    def record(self) -> Record:
        return {"a": self.a.record(), "b": self.b.record()}


@dataclass
class Fabric:
    radix: int
    width: int
    speed: str
    hcas: list[Node] = field(default_factory=list)
    switches: list[Node] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    planes: int = 1

    def add_switch(self, role: str, name: str) -> Node:
        guid = self.switches[-1].guid + 0x10 if self.switches else SWITCH_GUID_BASE + 0x10
        self.switches.append(Node(name, name, guid, self.radix, role))
        return self.switches[-1]

    def add_switches(self, role: str, count: int) -> list[Node]:
        return [self.add_switch(role, numbered(role, i, count)) for i in range(count)]

    def add_hca(self, host: str, switch: Node, rail: int | None = None) -> None:
        guid = self.hcas[-1].guid + 0x10 if self.hcas else HCA_GUID_BASE + 0x10
        name = host if rail is None else f"{host}-{rail}"
        self.hcas.append(Node(name, f"{host} mlx5_{rail or 0}", guid, 1, "hca", host))
        self.connect(self.hcas[-1], switch)

    def connect(self, a: Node, b: Node, a_from: int = 1) -> None:
        """Cable the lowest free ports; on `a`, the lowest at or above `a_from`."""
        link = Link(free_port(a, a_from), free_port(b, 1), self.width, self.speed)
        link.plug()
        self.links.append(link)

    def take_out(self, node: Node) -> list[Link]:
        """Remove a switch or an adapter, and return its former links."""
        links = list(node.links.values())
        for link in links:
            self.remove(link)
        (self.switches if node.is_switch else self.hcas).remove(node)
        return links

    def remove(self, link: Link) -> None:
        link.unplug()
        self.links.remove(link)

    def switches_connected(self) -> bool:
        seen = {self.switches[0]}
        todo = [self.switches[0]]
        while todo:
            node = todo.pop()
            for link in node.links.values():
                peer = link.far_end(node).node
                if peer.is_switch and peer not in seen:
                    seen.add(peer)
                    todo.append(peer)
        return len(seen) == len(self.switches)


def numbered(prefix: str, index: int, count: int) -> str:
    return f"{prefix}{index + 1:0{max(3, len(str(count)))}d}"


def free_port(node: Node, start: int) -> End:
    for port in range(start, node.ports + 1):
        if port not in node.links:
            return End(node, port)
    raise PlanError(f"{node.name} needs more than {node.ports} ports")


class Dice:
    """A hash rather than `random`, so that a seed's choices survive Python upgrades."""

    def __init__(self, seed: int | str) -> None:
        self.seed = seed
        self.draws = 0

    def below(self, limit: int) -> int:
        self.draws += 1
        digest = hashlib.sha256(f"{self.seed}/{self.draws}".encode()).digest()
        return int.from_bytes(digest[:8], "big") % limit

    def between(self, least: int, most: int) -> int:
        return least + self.below(most - least + 1)

    def choice(self, items: Sequence[T]) -> T:
        return items[self.below(len(items))]

    def shuffled(self, items: Iterable[T]) -> Iterator[T]:
        pool = list(items)
        while pool:
            i = self.below(len(pool))
            pool[i], pool[-1] = pool[-1], pool[i]
            yield pool.pop()
