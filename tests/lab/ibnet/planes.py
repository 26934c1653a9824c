"""Splits a fabric into planes, as XDR hardware does, and takes planes away."""

from collections.abc import Callable

from .fabric import FIRST_HOST_LID, PLANES, End, Fabric, Link, Node, PlanError, Record
from .faults import Saboteur

CHIP_PORTS = 148
TO_NEXT_CHIP, TO_PREVIOUS_CHIP = 145, 146  # planes.c tells a chip's plane by these


def add_link(fabric: Fabric, a: End, b: End, speed: str) -> Link:
    link = Link(a, b, 1, speed)
    link.plug()
    fabric.links.append(link)
    return link


def make_chips(fabric: Fabric, switch: Node) -> list[Node]:
    """The first keeps the switch's name in the simulator; the others are NAME-u2 and so on."""
    chips = [Node(switch.name + f"-u{plane + 1}" * (plane > 0), f"MF0;{switch.desc}:Q3400_RA/U{plane + 1}",
                  switch.guid + plane, CHIP_PORTS, switch.role, chassis=switch.guid) for plane in range(PLANES)]
    for plane, chip in enumerate(chips):
        add_link(fabric, End(chip, TO_NEXT_CHIP), End(chips[(plane + 1) % PLANES], TO_PREVIOUS_CHIP), fabric.speed)
    return chips


def split(saboteur: Saboteur) -> None:
    """Each cable becomes a link of one lane in each plane. A cable that has a fault gets no other."""
    fabric = saboteur.fabric
    if fabric.radix >= TO_NEXT_CHIP or len(fabric.switches) * PLANES >= FIRST_HOST_LID:
        raise PlanError(f"with planes, the radix is below {TO_NEXT_CHIP} and there are fewer than "
                        f"{FIRST_HOST_LID // PLANES} switches")
    if any(link.width != PLANES for link in fabric.links) or any(node.chassis for node in fabric.switches):
        raise PlanError(f"with planes, all links are {PLANES}x and no switch is a director")
    cables, fabric.links = fabric.links, []
    chips = {switch: make_chips(fabric, switch) for switch in fabric.switches}
    fabric.switches = [chip for own in chips.values() for chip in own]
    fabric.planes = PLANES
    for adapter in fabric.hcas:
        adapter.ports, adapter.links = PLANES, {}

    def plane_of(end: End, plane: int) -> End:
        return End(chips[end.node][plane], end.port) if end.node.is_switch else End(end.node, plane + 1)

    for cable in cables:
        links = [add_link(fabric, plane_of(cable.a, plane), plane_of(cable.b, plane), cable.speed) for plane in range(PLANES)]
        if cable in saboteur.used:
            saboteur.used.update(links)


def is_management(link: Link) -> bool:
    return link.a.node.chassis is not None and link.a.node.chassis == link.b.node.chassis


def lose_link(saboteur: Saboteur, wanted: Callable[[Link], bool]) -> Record:
    link = saboteur.take(lambda x: wanted(x) and not is_management(x))
    chassis = link.b.node.chassis
    saboteur.used.update(x for x in saboteur.fabric.links if x.b.node.chassis == chassis and x.b.port == link.b.port)
    saboteur.fabric.remove(link)
    return {**link.record(), "plane": link.b.node.guid % PLANES + 1}


def lose_chip(saboteur: Saboteur) -> Record:
    fabric = saboteur.fabric
    for chip in saboteur.shuffled(fabric.switches):
        links = {link for other in fabric.switches if other.chassis == chip.chassis for link in other.links.values()}
        if not links & saboteur.used:
            saboteur.used |= links
            return {"node": chip.name, "guid": f"{chip.guid:#018x}", "plane": chip.guid % PLANES + 1,
                    "links": [link.record() for link in fabric.take_out(chip)]}
    raise PlanError("no switch is left")


PLANE_FAULTS: dict[str, Callable[[Saboteur], Record]] = {
    "dead-chip": lose_chip,
    "lost-plane": lambda saboteur: lose_link(saboteur, lambda link: not link.is_trunk),
    "lost-trunk-plane": lambda saboteur: lose_link(saboteur, lambda link: link.is_trunk),
}
