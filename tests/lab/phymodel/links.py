"""Follows what `devices` does to links, and notes at each end why a link fell."""

from dataclasses import dataclass
from pathlib import Path

from .parts import TRANSCEIVER, Place, Plant, Port
from .store import now, opened

ALIGNMENT_LOST, PEER_TRAINS, BY_MANAGEMENT, PULLED_OUT, PEER_DISABLED, PEER_RESET = 4, 21, 22, 23, 33, 37
OURS, THEIRS = 1, 2
INTENDED, UNINTENDED = 1, 2


@dataclass
class Links:
    down: set[Place]
    unplugged: set[Place]  # the end at which each cable was pulled
    disabled: set[Place]
    off: set[str]
    rates: dict[Place, tuple[int, str | None]]
    # Since the last call.
    fallen: set[Place]
    restarted: set[str]


def cause(port: Port, peer: Port, links: Links) -> dict[str, int]:
    """Only a peer that still has a link can tell its reason."""
    if not port.module.present:
        return {"reason": PULLED_OUT, "blame": OURS, "intent": UNINTENDED}
    if port.place in links.disabled:
        return {"reason": BY_MANAGEMENT, "intent": INTENDED}
    if peer.place in links.disabled:
        return {"reason": PEER_DISABLED, "remote-reason": BY_MANAGEMENT, "blame": THEIRS, "intent": INTENDED}
    if peer.node in links.restarted:
        return {"reason": PEER_RESET, "blame": THEIRS, "intent": INTENDED}
    if port.place in links.down:
        return {"reason": ALIGNMENT_LOST, "blame": OURS, "intent": UNINTENDED}
    return {"reason": PEER_TRAINS, "blame": THEIRS, "intent": UNINTENDED}


def state_of(port: Port) -> tuple[object, ...]:
    return port.up, port.unplugged, port.silent, port.width, port.speed


def move_plug(plant: Plant, port: Port) -> None:
    """A twin-port transceiver stays in while its other port has a fibre."""
    users = [user for user in plant.sharing(port) if user.peer]
    pulled = [user.unplugged for user in users]
    port.module.present = not (all(pulled) if port.module.medium == TRANSCEIVER or any(user.up for user in users) else any(pulled))


def follow(lab: Path, links: Links) -> None:
    with opened(lab) as store:
        plant, changed, replugged = store.plant, [], []
        for port in plant.ports():
            before = state_of(port)
            if port.peer and port.unplugged != (port.place in links.unplugged):
                replugged.append(port)
            port.up = bool(port.peer) and port.place not in links.down
            port.unplugged = port.place in links.unplugged
            port.silent = port.place in links.disabled or port.node in links.off
            width, speed = links.rates.get(port.place, (port.width, None))
            port.width, port.speed = min(width, len(port.noise)), speed or port.speed
            if state_of(port) != before or port.place in links.fallen or port.node in links.restarted:
                changed.append(port)
        for port in replugged:
            # A module that was taken out stays out until its last link is back.
            if port.module.present or not port.unplugged:
                move_plug(plant, port)
        for port in changed:
            if port.node in links.restarted:
                port.counts, port.last_down, port.link_downs = {}, {}, [0, 0]
            elif port.place in links.fallen and (peer := plant.peer(port)):
                port.last_down = cause(port, peer, links)
                port.link_downs[port.last_down["intent"] == INTENDED] += 1
        for name in links.restarted & set(plant.devices):
            plant.devices[name].since, plant.devices[name].age = now(), 0
        store.publish_ports(changed, always=False)
