"""Devices, ports and modules, and how a sound fabric is fitted with them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import NamedTuple

from ibnet.fabric import Dice

Place = tuple[str, int]  # a node's name and a port
COPPER, AOC, TRANSCEIVER = MEDIA = ("copper", "aoc", "transceiver")
LANES = 4
DARK = -40.0  # dBm


class Refusal(Exception):
    """What was asked for does not fit this fabric."""


class Model(NamedTuple):
    device_id: int
    firmware: str


SWITCHES = {"HDR": Model(0xD2F0, "27.2012.1010"), "NDR": Model(0xD2F2, "31.2012.1068")}
ADAPTERS = {"HDR": Model(0x101B, "20.39.1002"), "NDR": Model(0x1021, "28.39.1002")}
AGGREGATION_NODE = Model(0xCF09, "0.0.0")

# The share of a real NDR fabric's 30,458 ports in each decade of raw rate, from 1e-11 up.
RAW_DECADES = (0.024, 0.223, 0.374, 0.351, 0.025, 0.003)
# A sound port stays below this share of the vendor's limits, whose warning level is half.
SOUND_SHARE = 0.2


class Chance(Dice):
    def uniform(self, least: float, most: float) -> float:
        return least + (most - least) * (self.below(1 << 30) + 0.5) / (1 << 30)

    def log_uniform(self, least: float, most: float) -> float:
        return math.exp(self.uniform(math.log(least), math.log(most)))

    def scatter(self, decades: float) -> float:
        """A factor around 1, whose logarithm has this deviation."""
        return math.pow(10, decades * NormalDist().inv_cdf(self.uniform(0, 1)))


@dataclass
class Module:
    """What is in a cage. An NDR switch has two ports on each."""

    index: int
    lanes: int
    ports: list[int] = field(default_factory=list)
    medium: str = ""  # none if the cage was never filled
    serial: str = ""
    metres: int = 0
    present: bool = False
    temperature: float = 0
    volts: float = 0
    sensitivity: float = 0  # the dBm at which a lane has a raw rate of 2.4e-4
    sent: list[float] = field(default_factory=list)  # dBm, by the module's lanes
    bias: list[float] = field(default_factory=list)  # mA


@dataclass
class Port:
    node: str
    number: int
    local: int
    module: Module
    peer: Place | None = None
    speed: str = ""
    width: int = LANES
    fec: int = 0
    tx_lanes: list[int] = field(default_factory=list)  # the module's lane, for each of the port's
    rx_lanes: list[int] = field(default_factory=list)
    # The receiver, by the port's lanes.
    loss: list[float] = field(default_factory=list)  # dB, on the way here
    noise: list[float] = field(default_factory=list)  # the raw rate with plenty of light
    bursts: float = 0  # the share of errors that spoil two symbols
    long_bursts: float = 0  # bursts of eight symbols, for each bit
    # The link.
    up: bool = False
    unplugged: bool = False
    silent: bool = False  # it sends nothing: it is disabled, or its device is off
    last_down: dict[str, int] = field(default_factory=dict)
    link_downs: list[int] = field(default_factory=lambda: [0, 0])  # unintended, intended
    # What a test has set, which goes before the physics.
    given: dict[str, list[float]] = field(default_factory=dict)
    # Each count at the device's `since`, and its growth in a second.
    counts: dict[str, tuple[float, float]] = field(default_factory=dict)

    @property
    def place(self) -> Place:
        return self.node, self.number


@dataclass
class Device:
    name: str
    guid: int
    is_switch: bool
    is_internal: bool  # a switch's aggregation node
    port_count: int
    ports: dict[int, Port] = field(default_factory=dict)
    modules: list[Module] = field(default_factory=list)
    options: dict[str, str] = field(default_factory=dict)  # for hardware_registers.c
    temperature: float = 0
    fans: list[int] = field(default_factory=list)  # rpm
    since: float = 0
    age: float = 0  # seconds from the last clear to `since`
    fields: dict[tuple[str, int], list[str]] = field(default_factory=dict)  # given by a test, by page and port
    replies: list[str] = field(default_factory=list)


@dataclass
class Plant:
    seed: int
    generation: str
    devices: dict[str, Device] = field(default_factory=dict)
    pages: dict[str, int] = field(default_factory=dict)  # the numbers of groups and pages, by name

    def device(self, name: str) -> Device:
        if name not in self.devices:
            raise Refusal(f"no node is called {name}")
        return self.devices[name]

    def port(self, name: str, number: int) -> Port:
        if number not in self.device(name).ports:
            raise Refusal(f"{name} has no port {number} with a cage")
        return self.devices[name].ports[number]

    def peer(self, port: Port) -> Port | None:
        return self.port(*port.peer) if port.peer else None

    def ports(self) -> Iterator[Port]:
        return (port for device in self.devices.values() for port in device.ports.values())

    def sharing(self, port: Port) -> list[Port]:
        """The ports on its module, itself included."""
        return [self.port(port.node, number) for number in port.module.ports]

    def chance(self, *what: object) -> Chance:
        return Chance("/".join(map(str, (self.seed, *what))))


def limits(plant: Plant, port: Port) -> tuple[float, float]:
    """The vendor's error levels for the raw and the effective rate."""
    retransmits = port.fec >= 12
    if port.speed == "NDR":
        copper = 1e-6 if retransmits else 1e-7
        return copper if port.module.medium == COPPER else 1e-5, 1e-11 if retransmits else 1e-13
    if port.speed == "HDR":
        return 1e-5 if plant.generation == "HDR" else 1e-7, 1e-13
    return 1e-12, 1e-13


def renew_device(plant: Plant, device: Device) -> None:
    chance = plant.chance("device", device.name)
    device.temperature = chance.uniform(45, 72)
    speed = chance.between(7000, 11000)
    device.fans = [speed + chance.between(-400, 400) for _ in range(12 if device.is_switch else 0)]


def renew_module(plant: Plant, node: str, module: Module) -> None:
    chance = plant.chance("module", node, module.index)
    module.present = bool(module.medium)
    module.temperature, module.volts = chance.uniform(38, 63), chance.uniform(3.22, 3.34)
    module.sensitivity = chance.uniform(-8.5, -6.5)
    power, bias = chance.uniform(0.3, 2.3), chance.uniform(7, 9)
    module.sent = [power + chance.uniform(-0.5, 0.5) for _ in range(module.lanes)]
    module.bias = [bias + chance.uniform(-0.2, 0.2) for _ in range(module.lanes)]


def sound_raw_rate(chance: Chance) -> float:
    draw, exponent = chance.uniform(0, 1), -11.0
    for share in RAW_DECADES:
        exponent += min(max(draw / share, 0), 1)
        draw -= share
    return math.pow(10, exponent)


def renew_port(plant: Plant, port: Port) -> None:
    chance = plant.chance("port", *port.place)
    raw_limit, effective_limit = limits(plant, port)
    raw = min(sound_raw_rate(chance) * raw_limit / 1e-5, SOUND_SHARE * raw_limit)
    # The lanes of a real sound port differ by a factor of five.
    weights = [chance.scatter(0.3) for _ in range(LANES)]
    port.noise = [raw * LANES * weight / sum(weights) for weight in weights]
    loss = chance.uniform(0.3, 1.5)
    port.loss = [loss + chance.uniform(0, 0.5) for _ in range(LANES)]
    port.bursts = 1e-4 * chance.scatter(0.4)
    # Fitted to the real fabric's effective rates, which depend little on the raw ones.
    long_bursts = 7e-17 * math.pow(raw / 5e-9, 0.3) * chance.scatter(0.9)
    port.long_bursts = min(long_bursts, SOUND_SHARE * effective_limit / 2)
    port.given = {}


def read_net(plant: Plant, text: str) -> dict[Place, tuple[Place, int, str]]:
    """Adds the devices of an ibsim net file. Returns each linked port's peer, width and speed."""
    links, guid, name = {}, 0, ""
    for line in text.splitlines():
        if cable := re.match(r'\[(\d+)\]\S*\s*"([^"]*)"\[(\d+)\](?:.* (\d+)x(\w+))?', line):
            links[name, int(cable[1])] = (cable[2], int(cable[3])), int(cable[4] or LANES), cable[5] or "SDR"
        elif given := re.match(r"(?:switch|ca)guid=(\w+)", line):
            guid = int(given[1], 16)
        elif node := re.match(r'(Switch|Ca|Hca)\s+(\d+)\s+"([^"]*)"', line):
            name = node[3]
            if not guid:
                raise Refusal(f"the net file gives no GUID for {name}")
            plant.devices[name] = Device(name, guid, node[1] == "Switch", "Aggregation Node" in line, int(node[2]))
            guid = 0
    return links


def local_number(device: Device, number: int) -> int:
    """A switch has two local ports for each, so that it can be split, and in another order."""
    if not device.is_switch:
        return number
    local = 2 * (device.port_count - number) + 1
    return local + 1 if local == number else local


def add_cages(plant: Plant, device: Device, internal: set[Place]) -> None:
    per_cage = 2 if device.is_switch and plant.generation == "NDR" else 1
    for number in range(1, device.port_count + 1):
        if device.is_internal or (device.name, number) in internal:
            continue
        if not device.modules or len(device.modules[-1].ports) == per_cage:
            device.modules.append(Module(len(device.modules), LANES * per_cage))
        device.modules[-1].ports.append(number)
        device.ports[number] = Port(device.name, number, local_number(device, number), device.modules[-1])


def map_lanes(plant: Plant, port: Port) -> None:
    """A fibre joins lanes of one number at both ends, so a sender's order is its receiver's too."""
    def order(receiver: Place) -> list[int]:
        return list(plant.chance("lanes", *receiver).shuffled(range(LANES)))

    first = LANES * port.module.ports.index(port.number)
    ends = [port.peer or port.place, port.place]
    if plant.chance("symmetric", *min(ends)).below(2):
        ends = [min(ends)] * 2
    port.tx_lanes, port.rx_lanes = ([first + lane for lane in order(end)] for end in ends)


def fill_cages(plant: Plant, start: Port, medium: str) -> None:
    """All the modules that cables join to this one are of one kind."""
    chance = plant.chance("cable", *start.place)
    metres = chance.between(1, 3) if medium == COPPER else chance.choice([5, 10, 20, 30, 50])
    serial, todo = chance.below(10**8), [start]
    while todo:
        port = todo.pop()
        if port.module.medium:
            continue
        own = chance.below(10**8) if medium == TRANSCEIVER else serial
        port.module.medium, port.module.metres, port.module.serial = medium, metres, f"MT24{own:08d}"
        todo += filter(None, map(plant.peer, plant.sharing(port)))


def build(text: str, seed: int, generation: str, media: list[str], fec: int) -> Plant:
    """`media` is that of the hosts' cables, and then that of the switches'."""
    plant = Plant(seed, generation)
    links = read_net(plant, text)
    internal = {place for place, (peer, _, _) in links.items() if plant.device(peer[0]).is_internal}
    for device in plant.devices.values():
        model = AGGREGATION_NODE if device.is_internal else (SWITCHES if device.is_switch else ADAPTERS)[generation]
        device.options = {"id": hex(model.device_id), "firmware": model.firmware, "block-access": str(int(not device.is_internal))}
        add_cages(plant, device, internal)
        renew_device(plant, device)
    for port in plant.ports():
        port.peer, port.width, port.speed = links.get(port.place, (None, LANES, generation))
        port.width, port.up = min(port.width, LANES), bool(port.peer)
        if generation == "NDR" and port.speed in ("FDR", "EDR", "HDR"):
            port.speed = "NDR"  # as the hardware model's `ndr` has it
        port.fec = {"NDR": fec, "HDR": fec, "EDR": 2}.get(port.speed, 0)
        map_lanes(plant, port)
    for port in plant.ports():
        if port.peer and not port.module.medium:
            is_trunk = plant.devices[port.node].is_switch and plant.devices[port.peer[0]].is_switch
            fill_cages(plant, port, media[-1] if is_trunk else media[0])
    for device in plant.devices.values():
        for module in device.modules:
            renew_module(plant, device.name, module)
        for port in device.ports.values():
            renew_port(plant, port)
    return plant
