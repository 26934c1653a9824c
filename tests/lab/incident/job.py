"""A job: its hosts and ranks, who talks to whom, and what became of it."""

import itertools
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

from ibnet.fabric import Fabric, Node


class Rank(NamedTuple):
    number: int
    local: int  # its number on its host, and its GPU's
    host: str
    adapter: Node

    @property
    def device(self) -> str:
        return self.adapter.desc.split()[1]


Pair = tuple[Rank, Rank]  # a sender, and its peer


@dataclass
class Job:
    number: int
    library: str
    hosts: list[str]
    ranks: list[Rank]
    pairs: list[Pair]
    begin: float = 0


@dataclass
class Death:
    """What the job's own processes live through."""
    time: float
    retry_seconds: float  # until a sender gives up
    pairs: list[Pair]  # that are logged
    lids: dict[Node, int]
    dark: list[Node] = field(default_factory=list)  # the adapters of running hosts that lose their link
    dark_seconds: float | None = None  # None if it stays down
    how: str = "fabric"  # or host-dies, crash, out-of-memory
    victim: Rank | None = None


def host_pairs(pattern: str, count: int) -> list[tuple[int, int]]:
    if pattern == "all-to-all":
        return list(itertools.combinations(range(count), 2))
    ring = {(host, (host + 1) % count) for host in range(count)}
    tree = {((host - 1) // 2, host) for host in range(1, count)}
    return sorted(ring | tree if pattern == "ring and tree" else ring)


def choose_job(fabric: Fabric, random: Random) -> Job:
    """It never gets the first host, where the manager runs. NCCL keeps to its rails; MPI's ranks also talk across them."""
    adapters = {str(host): list(nodes) for host, nodes in itertools.groupby(fabric.hcas, lambda node: node.host)}
    free = list(adapters)[1:]
    size = random.randint(4, max(4, len(free) * 2 // 3))
    first = random.randrange(len(free) - size + 1)
    hosts = free[first:first + size] if random.random() < 0.5 else sorted(random.sample(free, size))
    rails, per_adapter = len(adapters[hosts[0]]), random.choice([1, 1, 2])
    per_host = rails * per_adapter
    ranks = [Rank(index * per_host + local, local, host, adapters[host][local // per_adapter])
             for index, host in enumerate(hosts) for local in range(per_host)]
    library = random.choice(["nccl", "nccl", "ucx"])
    pairs = []
    for a, b in host_pairs(random.choice(["ring", "ring and tree", "all-to-all", "all-to-all"]), size):
        for local in range(0, per_host, per_adapter):
            far = random.randrange(per_host) if library == "ucx" else local
            pairs.append((ranks[a * per_host + local + random.randrange(per_adapter)], ranks[b * per_host + far]))
    return Job(random.randrange(10**4, 10**7), library, hosts, ranks, pairs)
