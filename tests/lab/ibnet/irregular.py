"""What real fabrics have, and textbooks do not. None of it is a fault. What does not fit a shape is left out."""

from collections.abc import Callable

from .fabric import HCA_GUID_BASE, SPEEDS, Dice, End, Fabric, Link, Node, numbered

FACTORY_ADAPTER = "MT4123 ConnectX6   Mellanox Technologies"
FACTORY_SWITCH = "Quantum Mellanox Technologies"


def of_role(fabric: Fabric, *roles: str) -> list[Node]:
    return [switch for switch in fabric.switches if switch.role in roles]


def uplinks(switch: Node) -> list[Link]:
    return [link for _, link in sorted(switch.links.items()) if link.a.node is switch]


def hosts_on(switch: Node) -> list[str | None]:
    return [link.a.node.host for _, link in sorted(switch.links.items()) if link.a.node.role == "hca"]


def has_room(switch: Node) -> bool:
    return len(switch.links) < switch.ports


def remove_hosts(fabric: Fabric, dice: Dice, hosts: list[str | None]) -> None:
    """Sites either number their hosts without a gap, or by the place in the rack."""
    for node in [node for node in fabric.hcas if node.host in hosts]:
        fabric.take_out(node)
    if dice.below(2):
        return
    left = list(dict.fromkeys(str(node.host) for node in fabric.hcas))
    names = {old: numbered(old.rstrip("0123456789"), i, len(left)) for i, old in enumerate(left)}
    for node in fabric.hcas:
        old = str(node.host)
        node.host, node.name, node.desc = names[old], node.name.replace(old, names[old]), node.desc.replace(old, names[old])


def half_filled(fabric: Fabric, dice: Dice) -> None:
    for leaf in list(dice.shuffled(of_role(fabric, "leaf", "switch")))[:2]:
        hosts = hosts_on(leaf)
        if len(hosts) > 2:
            remove_hosts(fabric, dice, hosts[dice.between(2, len(hosts) - 1) :])


def spare_leaf(fabric: Fabric, dice: Dice) -> None:
    """A leaf that is cabled, and waits for its hosts."""
    leaves = [leaf for leaf in of_role(fabric, "leaf") if fabric.hcas[0].host not in hosts_on(leaf)]
    if len(leaves) > 2:
        remove_hosts(fabric, dice, hosts_on(dice.choice(leaves)))


def thin_leaf(fabric: Fabric, dice: Dice) -> None:
    """The last leaf has half the hosts or less, and so gets half the uplinks."""
    leaves = of_role(fabric, "leaf")
    if len(leaves) < 4 or len(uplinks(leaves[-1])) < 4 or fabric.hcas[0].name != fabric.hcas[0].host:
        return
    last, keep = leaves[-1], max(map(len, map(hosts_on, leaves))) // 2
    remove_hosts(fabric, dice, hosts_on(last)[keep:])
    for link in uplinks(last)[1::2]:
        if len(link.b.node.links) > 2:
            fabric.remove(link)
    last.role = "thin"


def service_leaves(fabric: Fabric, dice: Dice, role: str, family: str) -> list[Node]:
    leaves, added = of_role(fabric, "leaf"), []
    if len(leaves) < 2 or len(uplinks(leaves[0])) < 2:
        return []
    count = dice.between(1, len(uplinks(leaves[0])) // 2)
    tops = of_role(fabric, "core") if dice.below(2) else []
    for number in range(dice.between(1, min(4, len(leaves) - 1))):
        room = [switch for switch in tops or of_role(fabric, "spine") if has_room(switch)][-count:]
        if len(room) < count:
            break
        added.append(fabric.add_switch(role, f"{role}-sw{number + 1}"))
        for top in room:
            fabric.connect(added[-1], top, a_from=fabric.radix - count + 1)
        for _ in range(dice.between(max(1, count // 2), min(2 * count, fabric.radix - count))):
            fabric.add_hca(f"{family}{sum(str(n.host).startswith(family) for n in fabric.hcas) + 1:02d}", added[-1])
    return added


def storage(fabric: Fabric, dice: Dice) -> None:
    """Leaves with few uplinks, for appliances that may be a generation older."""
    links = [link for leaf in service_leaves(fabric, dice, "storage", "oss") for link in leaf.links.values() if not link.is_trunk]
    if len(links) >= 4 and len(links) < len(fabric.hcas) // 4 and dice.below(2):
        for link in links:
            link.speed = SPEEDS[SPEEDS.index(link.speed) - 1]


def management(fabric: Fabric, dice: Dice) -> None:
    service_leaves(fabric, dice, "mgmt", "admin")


def managers(fabric: Fabric, dice: Dice) -> None:
    """Up to three hosts on spines or cores."""
    for number in range(dice.between(1, min(3, len(fabric.hcas) // 8 + 1))):
        if room := list(filter(has_room, of_role(fabric, "spine", "core"))):
            fabric.add_hca(f"ufm{number + 1}", dice.choice(room[:2]))


def logins(fabric: Fabric, dice: Dice) -> None:
    """Hosts with one adapter, wherever a leaf has room."""
    for number in range(dice.between(1, 3)):
        if room := list(filter(has_room, of_role(fabric, "leaf"))):
            fabric.add_hca(f"login{number + 1}", dice.choice(room))


def director(fabric: Fabric, _: Dice) -> None:
    """The two top tiers are one chassis."""
    boards = of_role(fabric, "spine", "core") if of_role(fabric, "core") else of_role(fabric, "leaf", "spine")
    for board in boards:
        board.chassis = boards[0].guid + 1
        board.desc = f"MF0;director:CS8500/{board.role[0].upper()}{board.name[-3:]}/U1"


def factory_adapters(fabric: Fabric, dice: Dice) -> None:
    """Some adapters, and some whole hosts, were up before they had a name."""
    hosts = {node.host for node in fabric.hcas if not dice.below(20)}
    for node in fabric.hcas:
        if node.host in hosts or not dice.below(20):
            node.desc = FACTORY_ADAPTER


def factory_switches(fabric: Fabric, _: Dice) -> None:
    for switch in fabric.switches:
        switch.desc = FACTORY_SWITCH


def sharp(fabric: Fabric, _: Dice) -> None:
    """Each switch has an aggregation node behind one more port."""
    for switch in fabric.switches:
        switch.ports += 1
        node = Node(f"{switch.name}-sharp", "Mellanox Technologies Aggregation Node",
                    HCA_GUID_BASE + (switch.guid & 0xFFFFFFF) + (1 << 32), 1, "sharp", f"{switch.name}-sharp")
        link = Link(End(node, 1), End(switch, switch.ports), fabric.width, fabric.speed)
        link.plug()
        fabric.hcas.append(node)
        fabric.links.append(link)


IRREGULARITIES: dict[str, Callable[[Fabric, Dice], None]] = {
    "half-filled": half_filled,
    "spare-leaf": spare_leaf,
    "thin-leaf": thin_leaf,
    "storage": storage,
    "management": management,
    "managers": managers,
    "logins": logins,
    "director": director,
    "factory-adapters": factory_adapters,
    "factory-switches": factory_switches,
    "sharp": sharp,
}
