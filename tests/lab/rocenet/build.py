"""Cables a sound fabric, and gives it the counts of one that has been in use."""

from __future__ import annotations

import argparse
import random
from dataclasses import dataclass

from .fabric import (DESIGNS, MAC_BASE, MODELS, PERIOD, SYSTEMS, Adapter, Fabric, Host, Model, PlanError, Port, Switch,
                     connect)

UPTIME = 20 * 86400
QUANTA_BITS = 65535 * 512  # the longest that one frame can pause a link, in bit times


@dataclass
class Options:
    hosts: int = 16
    rails: int = 1
    down: int = 8
    spines: int = 2
    bundle: int = 1
    pod: int = 0
    cores: int = 2
    spare: int = 2
    storage: int = 0
    bond: bool = False
    peer_links: int = 0
    design: str = "nvidia"
    system: str = "sonic"
    upper_system: str = ""
    tos: str = "nccl"
    mtu: int = 9000
    no_ecn: bool = False
    one_subnet: bool = False
    no_lldpd: bool = False
    quiet: bool = False
    seed: int = 1


HELP = {
    "hosts": "compute hosts", "rails": "adapters of each, on a leaf for each", "down": "hosts on a leaf",
    "spines": "of a pod", "bundle": "links from a leaf to each spine", "pod": "leaves of a pod; 0 for two tiers",
    "cores": "above each spine of a pod", "spare": "unused ports of each switch",
    "storage": "hosts of another model, on leaves of their own", "bond": "each adapter is a bond to a pair of leaves",
    "peer_links": "between the two leaves of a pair, as for MLAG",
    "design": "priorities and DSCPs", "system": "of the leaves", "upper_system": "of the other switches, if it differs",
    "tos": "where the hosts' ToS is set; a job's is in no file", "mtu": "of the hosts", "no_ecn": "ECN is off everywhere",
    "one_subnet": "all rails share an IP subnet", "no_lldpd": "the hosts neither hear nor send LLDP",
    "quiet": "no traffic, pauses or old errors", "seed": "of the counts and the faults",
}
CHOICES = {"design": list(DESIGNS), "system": list(SYSTEMS), "upper_system": list(SYSTEMS), "tos": ["nccl", "forced", "job"]}


def add_options(parser: argparse.ArgumentParser) -> None:
    for name, default in vars(Options()).items():
        flag = "--" + name.replace("_", "-")
        if isinstance(default, bool):
            parser.add_argument(flag, action="store_true", help=HELP[name])
        else:
            parser.add_argument(flag, type=type(default), default=default, choices=CHOICES.get(name),
                                help=HELP[name] + (" (default %(default)s)" if default else ""))


def options_of(args: argparse.Namespace) -> Options:
    return Options(**{name: getattr(args, name) for name in vars(Options())})


class Builder:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.design = DESIGNS[options.design]
        self.fabric = Fabric(self.design)
        self.ecn = 0 if options.no_ecn else 1 << self.design.priority
        self.next_mac = MAC_BASE
        self.next_address = 0xAC10_0000  # 172.16.0.0, in pairs for the links between switches
        self.counts = {"leaf": 0, "spine": 0, "core": 0, "sleaf": 0}

    def mac(self) -> int:
        self.next_mac += 1
        return self.next_mac

    def switch(self, role: str, tier: int) -> Switch:
        self.counts[role] += 1
        system = self.options.system if tier == 1 else self.options.upper_system or self.options.system
        self.fabric.switches.append(Switch(f"{role}{self.counts[role]:03}", system, tier, self.mac()))
        return self.fabric.switches[-1]

    def switch_port(self, switch: Switch, gbps: int = 400) -> Port:
        system, number = SYSTEMS[switch.system], len(switch.ports) + 1
        name = system.port_name.format(number=number, lane=4 * (number - 1))
        # SONiC gives all its ports the switch's own address.
        mac = switch.mac if switch.system == "sonic" else self.mac()
        switch.ports.append(Port(switch, name, number, mac, gbps, system.mtu, self.design.switch_pfc, self.design.dscp_map, self.ecn))
        return switch.ports[-1]

    def trunk(self, lower: Switch, upper: Switch, links: int) -> None:
        for _ in range(links):
            up, down = self.switch_port(lower), self.switch_port(upper)
            up.address, down.address = self.next_address, self.next_address + 1
            self.next_address += 2
            up.light = down.light = (0.5,) * 4
            connect(up, down)

    def host(self, name: str, model: Model, leaves: list[list[Switch]], network: int, number: int) -> None:
        """`leaves` has, for each adapter, its leaf or its pair of leaves."""
        options, design = self.options, self.design
        shares_subnet = options.one_subnet and len(leaves) > 1
        host = Host(name, model, not options.no_lldpd, arp_ignore=int(shares_subnet))
        if options.tos == "forced":
            host.forced_tos = design.tos
        elif options.tos == "nccl" and model is not MODELS["storage"]:
            host.nccl = {"NCCL_IB_GID_INDEX": 3, "NCCL_IB_TC": design.tos}
        for rail, ends in enumerate(leaves):
            is_bond = len(ends) > 1
            device = f"{model.adapter.rstrip('_')}_bond_{rail}" if is_bond else f"{model.adapter}{rail}"
            address = 10 << 24 | (network + rail) << 16 | number + 1
            adapter = Adapter(host, device, 0x0200_E700_0000_0000 | self.mac() & 0xFFFF_FFFF, f"bond{rail}" if is_bond else f"eth{rail}",
                              address, 11 if shares_subnet else 16, has_source_rule=shares_subnet)
            for member, leaf in enumerate(ends):
                port = Port(adapter, f"eth{rail * len(ends) + member}", member + 1, self.mac(), model.gbps, options.mtu,
                            design.host_pfc, design.dscp_map, self.ecn)
                port.pause = not design.host_pfc  # as drivers leave it
                adapter.ports.append(port)
                connect(port, self.switch_port(leaf, model.gbps))
            host.adapters.append(adapter)
        self.fabric.hosts.append(host)

    def leaves(self, role: str, prefix: str, model: Model, hosts: int, rails: int, network: int) -> list[Switch]:
        down, members = self.options.down, 2 if self.options.bond else 1
        made: list[Switch] = []
        for first in range(0, hosts, down):
            unit = [[self.switch(role, 1) for _ in range(members)] for _ in range(rails)]
            for number in range(first, min(first + down, hosts)):
                self.host(f"{prefix}{number + 1:04}", model, unit, network, number)
            made += [leaf for pair in unit for leaf in pair]
        for leaf in made:
            while len(leaf.ports) < down:
                self.switch_port(leaf, model.gbps)
        return made

    def build(self) -> Fabric:
        options = self.options
        if min(options.hosts, options.rails, options.down, options.bundle, options.cores) < 1 or options.rails > 16:
            raise PlanError("counts must be at least 1, and there are at most 16 rails")
        model = MODELS["broadcom" if options.design == "broadcom" else "nvidia"]
        leaves = self.leaves("leaf", "gpu", model, options.hosts, options.rails, 0)
        storage = self.leaves("sleaf", "store", MODELS["storage"], options.storage, 1, 64)
        size = options.pod or len(leaves)
        pods = []
        for first in range(0, len(leaves), size):
            pods.append([self.switch("spine", 2) for _ in range(options.spines)])
            for leaf in leaves[first:first + size]:
                for spine in pods[-1]:
                    self.trunk(leaf, spine, options.bundle)
        for spine in pods[-1]:
            for leaf in storage:
                self.trunk(leaf, spine, 1)
        for spine in (spine for pod in pods for spine in pod if len(pods) > 1):
            while len(spine.ports) < size * options.bundle + len(storage):
                self.switch_port(spine)
        for plane in range(options.spines if len(pods) > 1 else 0):
            for core in [self.switch("core", 3) for _ in range(options.cores)]:
                for pod in pods:
                    self.trunk(pod[plane], core, max(size * options.bundle // options.cores, 1))
        for one, other in zip((leaves + storage)[::2], (leaves + storage)[1::2]):
            for _ in range(options.peer_links * options.bond):
                connect(self.switch_port(one), self.switch_port(other))
        for switch in self.fabric.switches:
            for _ in range(options.spare):
                self.switch_port(switch)
        return self.fabric


def pause(sender: Port, priority: int, share: float, old_seconds: float = 0) -> None:
    """The port stops its peer for that share of the period, and has done so earlier for `old_seconds`."""
    assert sender.peer
    # A pause is renewed when half of it has passed.
    frames_a_second = 2 * sender.gbps * 1e9 / QUANTA_BITS
    for port, side in ((sender, "xmit"), (sender.peer, "rcv")):
        port.count(f"{side}_pfc_{priority}", int(old_seconds * frames_a_second), int(share * PERIOD * frames_a_second))
        port.count(f"{side}_pfc_us_{priority}", int(old_seconds * 1e6), int(share * PERIOD * 1e6))


def wear(fabric: Fabric, dice: random.Random) -> None:
    """What weeks of jobs, restarts and cabling work leave on a sound fabric."""
    design, chance = fabric.design, dice.random
    for port in fabric.ports():
        peer = port.peer
        if not peer:
            continue
        new = int(chance() * 0.6 * port.gbps * 1.25e8 * PERIOD)
        old = int((0.05 + chance() / 5) * port.gbps * 1.25e8 * UPTIME)
        port.count("xmit_bytes", old, new)
        peer.count("rcv_bytes", old, new)
        port.count("link_downed", dice.randrange(4))
        port.raw_ber = 10 ** (-11 + 2.7 * chance())
        if port.light:
            level = 2 * chance() - 1.5
            port.light = tuple(round(level + chance() / 2, 2) for _ in port.light)
        if chance() < 0.05:
            port.count("crc_errors", dice.randint(1, 8))
            port.count("fec_uncorrectable_blocks", dice.randint(1, 40))
        if chance() < 0.3:
            port.count("rcv_discards", dice.randrange(50_000), dice.randrange(20))
        if isinstance(port.device, Adapter) and port.ecn:
            port.count("np_ecn_marked_roce_packets", dice.randrange(10**8), dice.randrange(10**5))
        if design.host_pfc and chance() < 0.5:
            pause(port, design.priority, 0.02 * chance() ** 3, 600 * chance() ** 3)
        if isinstance(port.device, Switch) and chance() < 0.1:
            lossy = 0 if design.host_pfc else design.priority
            port.count(f"xmit_drops_{lossy}", dice.randrange(5000), dice.randrange(30))


def build(options: Options) -> Fabric:
    fabric = Builder(options).build()
    if not options.quiet:
        wear(fabric, random.Random(options.seed))
    return fabric
