"""Whether a fault leaves a trace: something in the faulty fabric alone that no sound one would show.

It goes by the generator's own knowledge, and knows nothing of fabscope's rules. docs/test-fabrics.md gives the list.
"""

from collections import Counter
from typing import Any

from .fabric import Fabric, Node
from .irregular import FACTORY_ADAPTER, FACTORY_SWITCH

Fault = dict[str, Any]


class Traces:
    """Made from the sound fabric, before its faults are applied to it."""

    def __init__(self, fabric: Fabric, topology: str) -> None:
        self.fabric, self.topology = fabric, topology
        self.nodes = {node.name: node for node in fabric.switches + fabric.hcas}
        self.adapters = Counter(node.host for node in fabric.hcas)
        self.degrees = {node: sum(link.is_trunk for link in node.links.values()) for node in fabric.switches}
        self.uppers = {node: {link.b.node for link in node.links.values() if link.a.node is node} for node in fabric.switches}

    def ends(self, link: Fault) -> tuple[Node, Node]:
        return self.nodes[link["a"]["node"]], self.nodes[link["b"]["node"]]

    def similar(self, node: Node) -> list[Node]:
        return [other for other in self.fabric.switches if other.role == node.role and other is not node]

    def count_hosts(self) -> int:
        """Those with several adapters that are still there. Fewer than three make no pattern."""
        return len({node.host for node in self.fabric.hcas if node.links and self.adapters[node.host] > 1})

    def is_enclosed(self, end: Fault, role: str) -> bool:
        """Whether the nearest ports in use on both sides of this one lead to nodes of this role."""
        node = self.nodes[end["node"]]
        before = [port for port in node.links if port < end["port"]]
        after = [port for port in node.links if port > end["port"]]
        return bool(before and after) and all(node.links[port].far_end(node).node.role == role for port in (max(before), min(after)))

    def missing(self, fault: Fault) -> bool:
        lower, upper = self.ends(fault)
        if lower.role == "switch":
            is_even = len(set(self.degrees.values())) == 1
            return is_even or any(max(node.links, default=0) > fault[side]["port"] and self.is_enclosed(fault[side], "switch")
                                  for side, node in (("a", lower), ("b", upper)))
        # Leaves for special purposes are often each built in their own way.
        return len(self.similar(lower)) >= (1 if lower.role in ("leaf", "spine") else 2)

    def host_off(self, links: list[Fault]) -> bool:
        """Hosts that are off are told from ports that were never used only by hosts on both sides."""
        return any(self.is_enclosed(link["b"], "hca") for link in links)

    def absent(self, fault: Fault) -> bool:
        host = self.ends(fault)[0].host
        if self.adapters[host] == 1:
            return self.host_off([fault])
        return any(node.host == host and node.links for node in self.fabric.hcas) and self.count_hosts() > 2

    def dead(self, fault: Fault) -> bool:
        dead = self.nodes[fault["node"]]
        trunks = [link for link in fault["links"] if all(node.is_switch for node in self.ends(link))]
        neighbours = {node for link in trunks for node in self.ends(link) if node in self.fabric.switches}
        if not neighbours or dead.role == "switch":
            return bool(neighbours) and len(set(self.degrees.values())) == 1
        if dead.role not in ("leaf", "spine", "core") or (dead.chassis and any(node.chassis for node in neighbours)):
            return False  # a director may have empty slots
        if dead.desc != FACTORY_SWITCH and any(other.name > dead.name for other in self.similar(dead)):
            return True
        far_ends = [link["b" if link["a"]["node"] == dead.name else "a"] for link in trunks]
        return len({end["node"] for end in far_ends if self.is_enclosed(end, dead.role)}) > 1

    def swap(self, fault: Fault) -> bool:
        (one, top), (two, other_top) = map(self.ends, fault["expected"])
        if one.role == "hca":  # no site need number its hosts in the order of their ports
            return all(self.adapters[node.host] > 1 and node.desc != FACTORY_ADAPTER for node in (one, two)) and self.count_hosts() > 2
        if one.role == "switch":  # a ring with two cables swapped is still a ring, and a dragonfly's global cables follow no rule
            return self.topology == "torus" and min(self.degrees.values()) > 2 and len(self.degrees) > 9
        return one.role in ("leaf", "spine") and any(
            sum(self.uppers[other] == self.uppers[node] for other in self.similar(node)) > 1 and len(self.uppers[node]) > 1
            for node in (one, two))

    def is_left_by(self, fault: Fault) -> bool:
        kind = fault["kind"]
        if kind.startswith("dead"):
            return self.dead(fault)
        if kind in ("host-off", "rack-off"):
            return self.host_off(fault["links"])
        if kind in ("missing", "absent", "swap"):
            return bool(getattr(self, kind)(fault))
        return True
