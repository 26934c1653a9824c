"""Plants faults, each with what follows from it, and tells where they are."""

from __future__ import annotations

import random
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from .build import pause
from .fabric import SYSTEMS, Adapter, Fabric, Host, PlanError, Port, Switch, connect

T = TypeVar("T")


class Place(NamedTuple):
    node: str
    labels: tuple[str, ...] = ()  # the names of a switch's port; none for any port


def places_of(port: Port) -> list[Place]:
    """A device that was not read is known only by the names that it announces."""
    if isinstance(port.device, Switch):
        return [Place(port.device.name, (port.name, f"etp{port.number}"))]
    return [Place(port.device.name), Place(f"{port.device.host.name} {port.name}")]


@dataclass
class Fault:
    kind: str  # of the finding that it should give
    places: list[Place]
    has_odd_end: bool = True  # the finding must name one of the places first; else either end of a link will do
    name: str = ""
    spared: tuple[str, ...] = ()  # sound hosts, which no finding may list


def at_port(kind: str, *ports: Port) -> Fault:
    return Fault(kind, [place for port in ports for place in places_of(port)])


def at_link(kind: str, *ports: Port) -> Fault:
    fault = at_port(kind, *ports, *(port.peer for port in ports if port.peer))
    fault.has_odd_end = False
    return fault


def at_host(kind: str, host: Host) -> Fault:
    return Fault(kind, [Place(host.name), *(Place(adapter.name) for adapter in host.adapters)])


def system_of(port: Port) -> str:
    return port.device.system if isinstance(port.device, Switch) else "host"


def joins_pair(port: Port) -> bool:
    return port.peer is not None and not port.address and "host" not in (system_of(port), system_of(port.peer))


def set_ports(host: Host, **settings: object) -> None:
    for port in (port for adapter in host.adapters for port in adapter.ports):
        for name, value in settings.items():
            setattr(port, name, value)


@dataclass
class Saboteur:
    """It plants a fault only where the files that are written can show it. Storage hosts are too few to have a norm."""

    fabric: Fabric
    dice: random.Random
    only: str = ""
    twice: bool = True
    hosts: list[Host] = field(init=False)

    def __post_init__(self) -> None:
        self.hosts = [host for host in self.fabric.hosts if host.name.startswith("gpu")]
        self.priority = self.fabric.design.priority

    def pick(self, items: list[T]) -> T:
        if not items:
            raise PlanError("the fabric or its files have no place for this fault")
        return self.dice.choice(items)

    def need(self, condition: object) -> None:
        self.pick([True] * bool(condition))

    def host(self) -> Host:
        self.need(self.only != "switches")
        return self.pick(self.hosts)

    def adapter(self) -> Adapter:
        return self.pick(self.host().adapters)

    def links(self) -> list[Port]:
        """Both ends of all links but peer links, and those of the storage hosts and their leaves."""
        return [port for port in self.fabric.ports()
                if port.peer and not joins_pair(port)
                and not any(end.device.name.startswith(("store", "sleaf")) for end in (port, port.peer))]

    def is_read(self, port: Port | None) -> bool:
        return port is not None and self.only != ("switches" if system_of(port) == "host" else "hosts")

    def port(self, *systems: str) -> Port:
        """One whose own device is read, and runs one of these systems if any is given."""
        return self.pick([port for port in self.links() if self.is_read(port) and (not systems or system_of(port) in systems)])

    def lossless(self) -> None:
        self.need(self.fabric.design.host_pfc)

    def shows_pfc(self, port: Port) -> bool:
        assert port.peer
        if system_of(port) in ("host", "sonic"):
            return self.is_read(port)
        listens = system_of(port.peer) == "cumulus" or isinstance(port.peer.device, Adapter) and port.peer.device.host.runs_lldpd
        return SYSTEMS[system_of(port)].announces_pfc and listens and self.is_read(port.peer)

    def has_topology(self) -> None:
        self.need(self.hosts[0].runs_lldpd)

    def gid_missing(self) -> Fault:
        adapter = self.adapter()
        adapter.address = 0
        return Fault("roce-gid", [Place(adapter.name)])

    def gid_moved(self) -> Fault:
        adapter = self.adapter()
        adapter.gid_index = self.dice.choice([5, 7])
        return Fault("roce-gid", [Place(adapter.name)])

    def nccl_gid(self) -> Fault:
        host = self.host()
        host.nccl["NCCL_IB_GID_INDEX"] = self.dice.choice([0, 1, 2, 5])
        return at_host("roce-gid", host)

    def pfc(self) -> Fault:
        self.lossless()
        port = self.pick([port for port in self.links() if self.shows_pfc(port)])
        assert port.peer
        port.pfc = self.dice.choice([0, 1 << self.priority - 1])
        if port.peer.pfc and self.dice.random() < 0.5:
            port.peer.count(f"rcv_drops_{self.priority}", 10**5, 5000)  # its pauses are ignored
        return at_port("pfc-mismatch", port)

    def pfc_of_switch(self) -> Fault:
        self.lossless()
        switch = self.pick([port for port in self.links() if system_of(port) != "host" and self.shows_pfc(port)]).device
        for port in switch.ports:
            port.pfc = 1 << self.priority - 1
        return Fault("pfc-mismatch", [Place(switch.name)])

    def link_pause(self) -> Fault:
        self.lossless()
        port = self.pick(self.adapter().ports)
        port.pfc, port.pause = 0, True
        port.count("xmit_pauses", 10**5, 100)
        return at_port("pfc-mismatch", port)

    def trust(self) -> Fault:
        self.lossless()
        port = self.port("host", "sonic")
        port.trusts_dscp = False
        return at_port("roce-class", port)

    def dscp_map(self) -> Fault:
        self.lossless()
        port, dscp = self.port("host", "sonic"), self.fabric.design.dscp
        ports = port.device.ports if self.dice.random() < 0.5 else [port]
        for each in ports:
            each.dscp_map = each.dscp_map[:dscp] + b"\1" + each.dscp_map[dscp + 1:]
        return at_port("roce-class", *ports)

    def tos(self) -> Fault:
        self.lossless()
        host = self.host()
        if host.forced_tos is not None:
            host.forced_tos = 2
        elif host.nccl and self.dice.random() < 0.5:
            host.nccl["NCCL_IB_TC"] = 66
        else:
            self.need(host.nccl or host.adapters[0].ports[0].totals)
            host.nccl.pop("NCCL_IB_TC", None)
            host.lossy_traffic = True
        return at_host("roce-class", host)

    def rail_swap(self) -> Fault:
        self.has_topology()
        host = self.pick(self.hosts)
        self.need(len(host.adapters) > 1 and (self.only != "switches" or len(host.adapters[0].ports) == 1))
        one, other = (self.pick(adapter.ports) for adapter in self.dice.sample(host.adapters, 2))
        first, second = one.peer, other.peer
        assert first and second
        self.need(sum(system_of(port.peer) == "host" for port in first.device.ports if port.peer) > 2)  # so the other hosts outvote it
        connect(one, second)
        connect(other, first)
        return at_link("miswired", one, other)

    def unplug(self, port: Port) -> Fault:
        assert port.peer
        fault = at_link("link-missing", port)
        for end in (port.peer, port):
            end.peer, end.growth = None, {}
        return fault

    def host_link_down(self) -> Fault:
        return self.unplug(self.pick(self.adapter().ports))

    def trunk_down(self) -> Fault:
        self.has_topology()
        return self.unplug(self.pick([port for port in self.links() if port.address and self.is_read(port)]))

    def slow(self) -> Fault:
        self.has_topology()
        port = self.port()
        assert port.peer
        port.gbps = port.peer.gbps = self.dice.choice([100, 200])
        for end in (port, port.peer):
            end.growth = {key: count // 4 for key, count in end.growth.items()}
        return at_link("link-slow", port)

    def one_sided(self) -> Fault:
        self.has_topology()
        port = self.pick([port for port in self.links() if self.is_read(port) and self.is_read(port.peer)])
        assert port.peer
        port.hears = port.bgp_up = port.peer.bgp_up = False
        return at_port("link-one-sided", port)

    def mtu(self) -> Fault:
        port = self.port()
        assert port.peer
        self.need(port.heard or system_of(port) == "host")
        ports = port.device.ports if system_of(port) == "host" else [port]  # a bond's members have its MTU
        for each in ports:
            each.mtu = 1500
            each.count("rcv_too_long", 10**4, 300)
        return at_port("link-mtu", *ports)

    def crc(self) -> Fault:
        port = self.port()
        port.count("crc_errors", self.dice.randrange(10**3, 10**6), self.dice.randrange(10, 5000))
        return at_link("link-errors", port)

    def fec(self) -> Fault:
        port = self.port("host", "sonic")
        port.count("fec_uncorrectable_blocks", self.dice.randrange(10**3, 10**5), self.dice.randrange(5, 500))
        return at_link("link-errors", port)

    def flaps(self) -> Fault:
        port = self.port("host", "sonic")
        assert port.peer
        self.need(port.heard or system_of(port) == "host")
        old = self.dice.randrange(30, 400)
        for end in (port, port.peer):
            end.count("link_downed", old, 2)
        return at_link("link-flapping", port)

    def optical_port(self) -> Port:
        return self.pick([port for port in self.links() if port.light and system_of(port) == "sonic" and self.is_read(port)])

    def weak_light(self) -> Fault:
        port, lane = self.optical_port(), self.dice.randrange(4)
        port.light = tuple(round(self.dice.uniform(-15, -9.5), 2) if at == lane else level for at, level in enumerate(port.light))
        return at_port("cable", port)

    def poor_signal(self) -> Fault:
        port = self.optical_port()
        port.raw_ber = 10 ** self.dice.uniform(-4.8, -3.5)
        return at_link("link-signal", port)

    def lossless_drops(self) -> Fault:
        self.lossless()
        port = self.port("host", "sonic")
        port.count(f"rcv_drops_{self.priority}", self.dice.randrange(10**3, 10**6), self.dice.randrange(10, 10**4))
        return at_port("lossless-drops", port)

    def watchdog(self) -> Fault:
        self.lossless()
        port = self.port("sonic")
        port.count(f"watchdog_fired_{self.priority}", self.dice.randrange(5), self.dice.randint(1, 9))
        port.count(f"xmit_drops_{self.priority}", 10**4, 10**4)
        port.stormed = self.dice.randrange(2) << self.priority
        return at_link("pfc-watchdog", port)

    def spread(self, senders: list[Port], share: float) -> None:
        """Each switch that is paused passes some of it on, to the devices that are further from the root."""
        reached = {port.device for port in senders}
        while senders and share > 0.03:
            for port in senders:
                pause(port, self.priority, share * self.dice.uniform(0.9, 1))
            paused = [device for device in dict.fromkeys(port.peer.device for port in senders if port.peer) if isinstance(device, Switch)]
            reached.update(paused)
            senders = [port for switch in paused for port in switch.ports
                       if port.peer and port.peer.device not in reached and self.dice.random() < 0.7]
            share *= self.dice.uniform(0.5, 0.95)

    def pausing_host(self) -> Fault:
        self.lossless()
        self.need(self.twice and (self.only != "switches" or self.hosts[0].runs_lldpd))
        port = self.pick(self.pick(self.pick(self.hosts).adapters).ports)
        self.spread([port], self.dice.uniform(0.6, 0.97))
        return at_port("pause-source", port) if self.is_read(port) else at_link("pause-source", port)

    def pausing_switch(self) -> Fault:
        self.lossless()
        self.need(self.twice and self.only != "hosts")
        switch = self.pick([switch for switch in self.fabric.switches if not switch.name.startswith("sleaf")])
        linked = [port for port in switch.ports if port.peer]
        self.spread(self.dice.sample(linked, self.dice.randint(1, len(linked))), self.dice.uniform(0.6, 0.95))
        return Fault("pause-source", [Place(switch.name)])

    def source_routing(self) -> Fault:
        host = self.host()
        self.need(host.arp_ignore)
        if self.dice.random() < 0.5:
            host.arp_ignore = 0
        else:
            self.pick(host.adapters).has_source_rule = False
        return at_host("source-routing", host)

    def ecn(self) -> Fault:
        port = self.port("host", "sonic")
        self.need(port.ecn)
        port.ecn = 0
        return at_port("ecn", port)

    def bgp(self) -> Fault:
        port = self.optical_port()
        assert port.peer
        port.bgp_up = port.peer.bgp_up = False
        return at_link("bgp-down", port)

    def fec_mode(self) -> Fault:
        port = self.pick([port for port in self.links()
                          if port.peer and self.is_read(port) and system_of(port) == system_of(port.peer) == "sonic"])
        port.fec = "none"
        return at_port("link-signal", port)

    def discards(self) -> Fault:
        self.need(self.twice)
        port = self.port()
        port.count("rcv_discards", 0, self.dice.randrange(2 * 10**7, 5 * 10**8))
        return at_port("packets-dropped", port)

    def sonic_switch(self) -> Switch:
        self.lossless()
        switch = self.port("sonic").device
        assert isinstance(switch, Switch)
        return switch

    def qos_lost(self) -> Fault:
        switch = self.sonic_switch()
        for port in switch.ports:
            port.pfc = port.ecn = 0
        return Fault("pfc-mismatch", [Place(switch.name)])

    def queue_map(self) -> Fault:
        switch = self.sonic_switch()
        self.need(self.only != "switches" and (self.hosts[0].nccl or self.hosts[0].forced_tos) and self.hosts[0].runs_lldpd)
        switch.maps[self.dice.choice(["TC_TO_QUEUE_MAP", "TC_TO_PRIORITY_GROUP_MAP"])] = {str(self.priority): "0"}
        return Fault("roce-class", [Place(switch.name)])

    def leaf_down(self) -> Fault:
        """Only the hosts tell of it."""
        adapter = self.adapter()
        self.need(self.only == "hosts" and len(adapter.ports) == 1 and len(adapter.host.adapters) > 1)
        assert adapter.ports[0].peer
        ends = [port.peer for port in adapter.ports[0].peer.device.ports if port.peer and system_of(port.peer) == "host"]
        fault = at_link("link-missing", *ends)
        for end in ends:
            self.unplug(end)
        return fault

    def rollout(self, kind: str, change: Callable[[Host], None], most: float = 0.62) -> Fault:
        """A change has reached so many hosts that those without it are no clear majority."""
        self.need(self.only != "switches")
        changed = self.dice.sample(self.hosts, round(len(self.hosts) * self.dice.uniform(0.38, most)))
        for host in changed:
            change(host)
        return Fault(kind, [place for host in changed for place in at_host(kind, host).places], has_odd_end=False,
                     spared=tuple(host.name for host in self.hosts if host not in changed))

    def half_mtu(self) -> Fault:
        return self.rollout("link-mtu", lambda host: set_ports(host, mtu=1500))

    def half_pfc(self) -> Fault:
        self.lossless()
        return self.rollout("pfc-mismatch", lambda host: set_ports(host, pfc=0))

    def half_trust(self) -> Fault:
        self.lossless()
        return self.rollout("roce-class", lambda host: set_ports(host, trusts_dscp=False))

    def half_map(self) -> Fault:
        self.lossless()
        design = self.fabric.design
        lossy = design.dscp_map[:design.dscp] + b"\1" + design.dscp_map[design.dscp + 1:]
        return self.rollout("roce-class", lambda host: set_ports(host, dscp_map=lossy))

    def half_tos(self) -> Fault:
        self.lossless()
        self.need(self.hosts[0].nccl)
        tos = self.dice.choice([0, 66])
        return self.rollout("roce-class", lambda host: host.nccl.update(NCCL_IB_TC=tos), most=0.8)

    def half_gid(self) -> Fault:
        def move(host: Host) -> None:
            for adapter in host.adapters:
                adapter.gid_index = 5
        return self.rollout("roce-gid", move, most=0.8 if self.hosts[0].nccl else 0.62)


FAULTS: dict[str, Callable[[Saboteur], Fault]] = {plant.__name__.replace("_", "-"): plant for plant in (
    Saboteur.gid_missing, Saboteur.gid_moved, Saboteur.nccl_gid, Saboteur.pfc, Saboteur.pfc_of_switch, Saboteur.link_pause,
    Saboteur.trust, Saboteur.dscp_map, Saboteur.tos, Saboteur.rail_swap, Saboteur.host_link_down, Saboteur.trunk_down, Saboteur.slow,
    Saboteur.one_sided, Saboteur.mtu, Saboteur.crc, Saboteur.fec, Saboteur.flaps, Saboteur.weak_light, Saboteur.poor_signal,
    Saboteur.lossless_drops, Saboteur.watchdog, Saboteur.pausing_host, Saboteur.pausing_switch, Saboteur.source_routing, Saboteur.ecn,
    Saboteur.bgp, Saboteur.fec_mode, Saboteur.discards, Saboteur.qos_lost, Saboteur.queue_map, Saboteur.leaf_down, Saboteur.half_mtu,
    Saboteur.half_pfc, Saboteur.half_trust, Saboteur.half_map, Saboteur.half_tos, Saboteur.half_gid)}


def plant(saboteur: Saboteur, name: str) -> Fault:
    fault = FAULTS[name](saboteur)
    fault.name = name
    return fault
