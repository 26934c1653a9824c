"""Fat trees, rails, tori and dragonflies, each as regular as it can be."""

import argparse
import itertools
import math
from collections.abc import Sequence

from .fabric import Fabric, Link, Node, PlanError, free_port, numbered


def fan_in(fabric: Fabric, lower: Sequence[Node], uplinks: int, role: str, total: int) -> None:
    """Join `lower` through the fewest new switches that keep the wiring uniform."""
    count = upper_count(len(lower), uplinks, fabric.radix)
    first = sum(switch.role == role for switch in fabric.switches)
    upper = [fabric.add_switch(role, numbered(role, first + i, total)) for i in range(count)]
    for switch, top in itertools.product(lower, upper):
        for _ in range(uplinks // count):
            fabric.connect(switch, top, a_from=fabric.radix - uplinks + 1)


def upper_count(lower: int, uplinks: int, radix: int) -> int:
    for count in range(min(2, uplinks), uplinks + 1):
        if uplinks % count == 0 and lower * (uplinks // count) <= radix:
            return count
    raise PlanError("too many hosts for this number of levels and this radix")


def build_clos(fabric: Fabric, leaves: list[Node], uplinks: int, levels: int | None) -> None:
    radix, half = fabric.radix, fabric.radix // 2
    if (levels or (2 if len(leaves) <= radix else 3)) == 2:
        fan_in(fabric, leaves, uplinks, "spine", uplinks)
        return
    pods = [leaves[i : i + half] for i in range(0, len(leaves), half)]
    spines = fabric.add_switches("spine", len(pods) * uplinks)
    for number, pod in enumerate(pods):
        own = spines[number * uplinks : (number + 1) * uplinks]
        for leaf, spine in itertools.product(pod, own):
            fabric.connect(leaf, spine, a_from=radix - uplinks + 1)
    for plane in range(uplinks):
        fan_in(fabric, spines[plane::uplinks], half, "core", uplinks * half)


def leaf_split(fabric: Fabric, oversubscription: int) -> tuple[int, int]:
    uplinks = fabric.radix // (oversubscription + 1)
    if uplinks < 1:
        raise PlanError("the oversubscription leaves no uplinks")
    return uplinks * oversubscription, uplinks


def build_fattree(fabric: Fabric, args: argparse.Namespace) -> None:
    down, up = leaf_split(fabric, args.oversub)
    leaves = fabric.add_switches("leaf", math.ceil(args.hosts / down))
    for i in range(args.hosts):
        fabric.add_hca(numbered("node", i, args.hosts), leaves[i // down])
    build_clos(fabric, leaves, up, args.levels)


def build_rail(fabric: Fabric, args: argparse.Namespace) -> None:
    """Hosts come in units; HCA r of every host of a unit lands on that unit's leaf r."""
    down, up = leaf_split(fabric, args.oversub)
    leaves = fabric.add_switches("leaf", math.ceil(args.hosts / down) * args.rails)
    for i, rail in itertools.product(range(args.hosts), range(args.rails)):
        leaf = leaves[i // down * args.rails + rail]
        fabric.add_hca(numbered("gpu", i, args.hosts), leaf, rail)
    build_clos(fabric, leaves, up, args.levels)


def spread_hosts(fabric: Fabric, hosts: int) -> int:
    """Attach hosts evenly to all switches; return the first port above them."""
    count = len(fabric.switches)
    for i in range(hosts):
        fabric.add_hca(numbered("node", i, hosts), fabric.switches[i * count // hosts])
    return math.ceil(hosts / count) + 1


def wire_torus(fabric: Fabric, dims: Sequence[int], hosts: int) -> None:
    """Along axis k the port first+2k leads forward and first+2k+1 leads back."""
    grid = {
        point: fabric.add_switch("switch", "sw-" + "-".join(map(str, point)))
        for point in itertools.product(*map(range, dims))
    }
    first = spread_hosts(fabric, hosts)
    for (point, switch), (axis, size) in itertools.product(grid.items(), enumerate(dims)):
        if size == 1 or (size == 2 and point[axis] == 1):
            continue
        peer = grid[(*point[:axis], (point[axis] + 1) % size, *point[axis + 1 :])]
        port = first + 2 * axis
        link = Link(free_port(switch, port), free_port(peer, port + 1), fabric.width, fabric.speed)
        link.plug()
        fabric.links.append(link)


def build_ring(fabric: Fabric, args: argparse.Namespace) -> None:
    wire_torus(fabric, [args.switches], args.hosts)


def build_torus(fabric: Fabric, args: argparse.Namespace) -> None:
    wire_torus(fabric, args.dims, args.hosts)


def build_dragonfly(fabric: Fabric, args: argparse.Namespace) -> None:
    """A full mesh inside each group, and --global-links cables between each two groups."""
    groups = [
        [fabric.add_switch("switch", f"g{g + 1:02d}s{s + 1:02d}") for s in range(args.group_size)]
        for g in range(args.groups)
    ]
    spread_hosts(fabric, args.hosts)
    for group in groups:
        for a, b in itertools.combinations(group, 2):
            fabric.connect(a, b)
    gateways = [itertools.cycle(group) for group in groups]
    for left, right in itertools.combinations(gateways, 2):
        for _ in range(args.global_links):
            fabric.connect(next(left), next(right))
