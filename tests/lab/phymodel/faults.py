"""Physical faults, of a seeded strength. Each changes the parts; physics.py works out the errors."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from .parts import AOC, COPPER, DARK, LANES, TRANSCEIVER, Chance, Plant, Port, Refusal, limits
from .physics import light_for, light_received
from .registers import CHIP_TOO_HOT, FAN_LIMITS, TOO_HOT

WORST_PORT = 4e-4  # the raw rate of a real fabric's worst links that were still up


@dataclass
class Fault:
    """The truth about one, and what must happen to the simulator's links."""

    part: str
    at: list[Port]  # where the part is; for a fan or a switch, any port of the switch
    about: str
    commands: list[list[str]] = field(default_factory=list)  # for `lab`


def peer_of(plant: Plant, port: Port) -> Port:
    assert port.peer
    return plant.port(*port.peer)


def linked(plant: Plant, port: Port) -> list[Port]:
    return [user for user in plant.sharing(port) if user.peer]


def is_trunk(plant: Plant, port: Port) -> bool:
    return all(plant.devices[end.node].is_switch for end in (port, peer_of(plant, port)))


def bad_rate(plant: Plant, port: Port, chance: Chance) -> float:
    """From just beyond the vendor's limit to the worst seen."""
    return chance.log_uniform(1.5 * limits(plant, port)[0], WORST_PORT)


def some_lanes(chance: Chance) -> list[int]:
    return sorted(list(chance.shuffled(range(LANES)))[: chance.choice([1, 1, 1, 2, 2, 4])])


def dimming(plant: Plant, receiver: Port, lanes: list[int], chance: Chance) -> dict[int, float]:
    """The dB that each of these lanes must lose for the port to go bad."""
    rate, light = bad_rate(plant, receiver, chance) * LANES / len(lanes), light_received(plant, receiver)
    return {lane: light[lane] - light_for(receiver, rate * chance.uniform(1, 1.25)) for lane in lanes}


def add_noise(plant: Plant, receiver: Port, lanes: list[int], chance: Chance) -> None:
    rate = bad_rate(plant, receiver, chance) * LANES / len(lanes)
    weights = [chance.scatter(0.25) for _ in lanes]
    for lane, weight in zip(lanes, weights):
        receiver.noise[lane] += rate * weight * len(lanes) / sum(weights)


def weaken(plant: Plant, sender: Port, lanes: list[int], chance: Chance) -> None:
    """Some modules drive a fading laser harder."""
    push = chance.choice([1, chance.uniform(1.1, 1.4)])
    for lane, loss in dimming(plant, peer_of(plant, sender), lanes, chance).items():
        sender.module.sent[sender.tx_lanes[lane]] -= loss
        sender.module.bias[sender.tx_lanes[lane]] *= push


def laser_part(plant: Plant, port: Port) -> tuple[str, list[Port]]:
    """An active cable's modules do not come off."""
    return ("cable", [port, peer_of(plant, port)]) if port.module.medium == AOC else ("module", plant.sharing(port))


def dirty_fibre(plant: Plant, port: Port, chance: Chance) -> Fault:
    """One connector holds the fibres of both directions, so dirt may dim both."""
    peer, about = peer_of(plant, port), []
    for receiver in [port, peer][: chance.choice([1, 1, 2])]:
        for lane, loss in dimming(plant, receiver, some_lanes(chance), chance).items():
            receiver.loss[lane] += loss
            about.append(f"lane {lane} to {receiver.node} loses {loss:.1f} dB more")
    return Fault("fibre", [port, peer], ", ".join(about))


def weak_laser(plant: Plant, port: Port, chance: Chance) -> Fault:
    lanes = some_lanes(chance)
    weaken(plant, port, lanes, chance)
    return Fault(*laser_part(plant, port), f"lanes {lanes} send little light")


def dead_lane(plant: Plant, port: Port, chance: Chance) -> Fault:
    """The link trains at 2x if lanes 0 and 1 work, and else stays down. A host's stays up, or its end could not be read."""
    lane = chance.between(0 if is_trunk(plant, port) and can_fall(plant, [port]) else 2, LANES - 1)
    port.module.sent[port.tx_lanes[lane]] = DARK
    port.module.bias[port.tx_lanes[lane]] *= chance.choice([0, 1.4])
    command = ["retrain", port.node, str(port.number), "2x"] if lane >= 2 else ["fail", port.node, str(port.number)]
    return Fault(*laser_part(plant, port), f"lane {lane} sends no light; the link is {'2x' if lane >= 2 else 'down'}", [command])


def hot_module(plant: Plant, port: Port, chance: Chance) -> Fault:
    """Its receivers get noisy, and its lasers a little weaker."""
    module = port.module
    module.temperature = TOO_HOT + chance.uniform(1, 12)
    droop = chance.uniform(0.2, 1)
    module.sent, module.bias = [light - droop for light in module.sent], [1.1 * bias for bias in module.bias]
    for user in linked(plant, port):
        for receiver in [user, peer_of(plant, user)][: chance.between(1, 2)]:
            add_noise(plant, receiver, list(range(LANES)), chance)
    return Fault("module", plant.sharing(port), f"{module.temperature:.0f} degrees")


def bad_twin_module(plant: Plant, port: Port, chance: Chance) -> Fault:
    """What its two ports share has failed: the lasers' supply, or the signal processor."""
    failed = chance.choice(["lasers", "receivers", "receivers and transmitters"])
    for user in linked(plant, port):
        if failed == "lasers":
            weaken(plant, user, list(range(LANES)), chance)
            continue
        for receiver in [user] if failed == "receivers" else [user, peer_of(plant, user)]:
            add_noise(plant, receiver, list(range(LANES)), chance)
    return Fault("module", plant.sharing(port), f"bad {failed}")


def pulled_plug(plant: Plant, port: Port, _: Chance) -> Fault:
    port.module.present = False
    users = linked(plant, port)
    return Fault("plug", users, f"{port.module.medium} pulled out", [["unlink", user.node, str(user.number)] for user in users])


def bad_copper(plant: Plant, port: Port, chance: Chance) -> Fault:
    ends, lanes = [port, peer_of(plant, port)], some_lanes(chance)
    for receiver in ends[: chance.between(1, 2)]:
        add_noise(plant, receiver, lanes, chance)
    return Fault("cable", ends, f"lanes {lanes} are noisy")


def slow_fan(plant: Plant, port: Port, chance: Chance) -> Fault:
    device = plant.devices[port.node]
    index = chance.below(len(device.fans))
    device.fans[index] = chance.choice([0, chance.between(500, FAN_LIMITS[0] - 200)])
    device.temperature += chance.uniform(2, 12)
    return Fault("fan", [port], f"fan {index} turns at {device.fans[index]} rpm")


def hot_switch(plant: Plant, port: Port, chance: Chance) -> Fault:
    device = plant.devices[port.node]
    device.temperature = CHIP_TOO_HOT + chance.uniform(1, 10)
    return Fault("switch", [port], f"{device.temperature:.0f} degrees")


def can_fall(plant: Plant, ports: list[Port]) -> bool:
    """Whether the first node, where programs attach, still reaches every switch without these links."""
    gone = {end for port in ports for end in (port.place, port.peer)}
    todo = [next(iter(plant.devices))]
    seen = set(todo)
    while todo:
        for port in plant.devices[todo.pop()].ports.values():
            if port.peer and port.up and port.module.present and port.place not in gone and port.peer[0] not in seen:
                seen.add(port.peer[0])
                todo.append(port.peer[0])
    return all(name in seen for name, device in plant.devices.items() if device.is_switch)


def has_medium(*media: str) -> Callable[[Plant, Port], bool]:
    return lambda _, port: port.module.medium in media and port.speed in ("HDR", "NDR") and port.width == LANES


def is_twin(plant: Plant, port: Port) -> bool:
    """Were both its links to lead to one other module, nothing could tell which of the two is bad."""
    peers = [peer_of(plant, user) for user in linked(plant, port)]
    return has_medium(TRANSCEIVER)(plant, port) and len(peers) == 2 and peers[0].module is not peers[1].module


def on_switch(plant: Plant, port: Port) -> bool:
    return plant.devices[port.node].is_switch


class Kind(NamedTuple):
    apply: Callable[[Plant, Port, Chance], Fault]
    fits: Callable[[Plant, Port], bool]


KINDS = {
    "dirty-fibre": Kind(dirty_fibre, has_medium(TRANSCEIVER)),
    "weak-laser": Kind(weak_laser, has_medium(TRANSCEIVER, AOC)),
    "dead-lane": Kind(dead_lane, has_medium(TRANSCEIVER, AOC)),
    "hot-module": Kind(hot_module, has_medium(TRANSCEIVER)),
    "bad-twin-module": Kind(bad_twin_module, is_twin),
    # A host without its plug cannot be asked.
    "pulled-plug": Kind(pulled_plug, lambda plant, port: on_switch(plant, port) and can_fall(plant, linked(plant, port))),
    "bad-copper": Kind(bad_copper, has_medium(COPPER)),
    "slow-fan": Kind(slow_fan, on_switch),
    "hot-switch": Kind(hot_switch, on_switch),
}


def affected(plant: Plant, port: Port) -> list[Port]:
    return [end for user in linked(plant, port) for end in (user, peer_of(plant, user))]


def choose_port(plant: Plant, kind: str, chance: Chance, taken: set[tuple[str, int]]) -> Port:
    """No two faults touch one module. `taken` holds nodes and cages, with -1 for the device itself."""
    for port in chance.shuffled(port for port in plant.ports() if port.up):
        is_device = KINDS[kind].fits is on_switch
        touched = {(port.node, -1)} if is_device else {(end.node, end.module.index) for end in affected(plant, port)}
        if not touched & taken and KINDS[kind].fits(plant, port):
            taken |= touched
            return port
    raise Refusal(f"no place is left for a fault of the kind {kind}")


def truth(plant: Plant, kind: str, port: Port, fault: Fault) -> dict[str, object]:
    def record(end: Port) -> dict[str, object]:
        return {"node": end.node, "guid": f"{plant.devices[end.node].guid:#018x}", "port": 0 if is_device else end.number}

    is_device = KINDS[kind].fits is on_switch
    suffering = fault.at if is_device else affected(plant, port)
    return {"kind": kind, "part": fault.part, "about": fault.about, "at": [record(end) for end in fault.at],
            "affected": [record(end) for end in suffering],
            "down": any(command[0] != "retrain" for command in fault.commands)}
