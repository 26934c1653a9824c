"""A sound site: GPU hosts on rails, CPU hosts, a login host, and storage servers that send no file."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from statistics import NormalDist

from ibnet.fabric import Dice, Fabric, Node

UNLIMITED = 2**64 - 1
DOWN, INIT, ACTIVE = 1, 2, 4
USABLE, UNREGISTERED, ABSENT, FORBIDDEN = 1, 2, 3, 4
OFF_THE_BUS = (0, 63)  # the PCIe link of a device that reads as all ones
FACTORY_NAME = "MT4129 ConnectX7   Mellanox Technologies"
HOSTS_PER_LEAF = 32
TIME = 1_780_000_000


@dataclass
class Adapter:
    """A PCI function with one port. It has a PCIe switch of its own, which a GPU may share."""

    name: str
    bus: int
    guid: int
    function: int = 0
    parent: Adapter | None = None  # of a virtual function
    has_gpu: bool = False
    gpu_pcie: tuple[int, int] = (32, 16)
    gpu_driver: str = "nvidia"
    gpu_fatal_errors: int = 0
    is_in_fabric: bool = True
    numa_node: int = 0
    driver: str = "mlx5_core"
    has_device: bool = True
    is_ethernet: bool = False
    psid: str = "MT_0000000838"
    firmware: str = "28.39.1002"
    pcie: tuple[int, int] = (32, 16)  # GT/s and lanes
    upper_pcie: tuple[int, int] = (32, 16)  # above its switch
    pcie_errors: tuple[int, int, int] = (0, 0, 0)  # correctable, nonfatal and fatal
    acs_redirects: bool = False
    verbs_node: int = USABLE
    state: int = ACTIVE
    lanes: int = 4
    lid: int = 1
    p_keys: tuple[int, ...] = (0xFFFF,)
    ipoib_mode: str = "datagram"
    ipoib_mtu: int = 4092
    ipoib_state: str = "up"  # or "no-carrier", "down" or "absent"
    counters: dict[str, int] = field(default_factory=lambda: {"symbol_errors": 0, "link_downed": 0, "packet_seq_err": 0,
                                                              "out_of_sequence": 0})

    # What the fabric shows, if that is not the same.
    description: str | None = None
    lanes_in_fabric: int | None = None
    is_linked_in_fabric: bool | None = None
    errors_in_fabric: int = 0

    def address(self, offset: int = 3) -> str:
        """With the offsets 0 to 4: the root port, the switch's upper and lower ports, the adapter and the GPU."""
        return f"0000:{self.bus + offset:02x}:00.{self.function if offset == 3 else 0}"

    @property
    def rate(self) -> str:
        return f"{100 * self.lanes} Gb/sec ({self.lanes}X NDR)" if self.state > DOWN else "10 Gb/sec (4X SDR)"


@dataclass
class Host:
    name: str
    model: str
    adapters: list[Adapter]
    kernel: str = "6.8.0-52-generic"
    modules: dict[str, str] = field(default_factory=lambda: dict.fromkeys(("ib_ipoib", "ib_uverbs", "mlx5_ib", "rdma_ucm"), "")
                                    | {"mlx5_core": "24.10-1.1.4"})
    nccl_conf: dict[str, str] = field(default_factory=dict)
    memlock: int = UNLIMITED
    cm_node: int = USABLE
    time: int = TIME
    sends_file: bool = True

    @property
    def devices(self) -> list[Adapter]:
        return sorted((adapter for adapter in self.adapters if adapter.has_device), key=lambda adapter: (len(adapter.name), adapter.name))


def routine_count(dice: Dice, median: float) -> int:
    """Load and uptime spread the counts of sound hosts over three orders of magnitude."""
    return int(median * math.exp(1.2 * NormalDist().inv_cdf(dice.between(1, 9999) / 10000)))


def gpu_host(name: str, guid: int, rails: int, has_virtual: bool) -> Host:
    """Beside its rails it has a card for storage, whose second port is spare, and an Ethernet chip that RDMA does not use."""
    adapters = [Adapter(f"mlx5_{rail}", 0x10 + 8 * rail, guid + 0x10 * rail, has_gpu=True, numa_node=2 * rail // rails)
                for rail in range(rails)]
    for function, state in enumerate((ACTIVE, DOWN)):
        adapters.append(Adapter(f"mlx5_{rails + function}", 0xA0, guid + 0x100 + 0x10 * function, function, is_in_fabric=False, numa_node=1,
                                psid="MT_0000000834", firmware="28.37.1014", state=state, lanes=2))
    adapters.append(Adapter("", 0xB0, 0, is_in_fabric=False, numa_node=1, has_device=False, is_ethernet=True))
    adapters += [Adapter(f"mlx5_{rails + 2 + index}", 0xA0, 0, 2 + index, adapters[rails], is_in_fabric=False, numa_node=1, state=DOWN)
                 for index in range(2 * has_virtual)]
    host = Host(name, "Model G8", adapters, nccl_conf={"NCCL_IB_HCA": "=" + ",".join(f"mlx5_{rail}" for rail in range(rails)),
                                                       "NCCL_IB_TIMEOUT": "20"})
    host.modules |= {"nvidia": "550.90.07", "nvidia_peermem": ""}
    return host


def cpu_host(name: str, guid: int) -> Host:
    """Its model has older software than the GPU hosts, and other settings."""
    host = Host(name, "Model C2", [Adapter("mlx5_0", 0x40, guid, firmware="28.36.1010", ipoib_mtu=2044)], kernel="5.14.0-427.el9.x86_64")
    host.modules["mlx5_core"] = "23.10-2.1.3"
    return host


def make_hosts(count: int, seed: int = 0, rails: int = 8) -> list[Host]:
    """Three quarters of `count` have GPUs. The login host and the storage servers come on top."""
    dice, gpus, digits = Dice(f"hosts/{seed}"), 3 * count // 4, max(3, len(str(count)))
    guids = iter(range(0x0200_CA00_0000_1000, 0x0200_CB00_0000_0000, 0x1000))
    hosts = [gpu_host(f"gpu{index + 1:0{digits}}", next(guids), rails, not dice.below(4)) for index in range(gpus)]
    hosts += [cpu_host(f"cpu{index + 1:0{digits}}", next(guids)) for index in range(count - gpus)]
    hosts += [Host("login1", "Model L1", [Adapter("mlx5_0", 0x20, next(guids))], kernel="6.1.0-28-amd64")]
    hosts += [Host(f"oss{index + 1:02}", "Model S4", [Adapter("mlx5_0", 0x20, next(guids))], sends_file=False) for index in range(4)]
    for host in hosts:
        is_busy = dice.below(3)
        for adapter in host.adapters:
            adapter.gpu_pcie = (32 if is_busy else 2, 16)
        for adapter in host.devices:
            if adapter.state == ACTIVE:
                adapter.counters |= {counter: is_busy and routine_count(dice, 300) for counter in ("packet_seq_err", "out_of_sequence")}
                adapter.pcie_errors = (routine_count(dice, 1), 0, 0)
            if adapter.is_in_fabric and host.sends_file and not dice.below(16):
                adapter.description = dice.choice([FACTORY_NAME, f"localhost {adapter.name}", ""])
    return hosts


def make_fabric(sound: list[Host], hosts: list[Host]) -> Fabric:
    """Cables the `sound` hosts, and then shows what `hosts`, the same ones with their faults, have left. It sets their LIDs."""
    fabric = Fabric(4 * HOSTS_PER_LEAF, 4, "NDR")
    leaves: dict[tuple[str, int, int], Node] = {}
    nodes: dict[tuple[str, str], Node] = {}
    seen: dict[str, int] = {}
    for host in sound:
        index = seen[host.model] = seen.get(host.model, -1) + 1
        for rail, adapter in enumerate(adapter for adapter in host.adapters if adapter.is_in_fabric):
            key = (host.model if host.name[:3] in ("gpu", "cpu") else "", index // HOSTS_PER_LEAF, rail)
            if key not in leaves:
                leaves[key] = fabric.add_switch("leaf", f"leaf{len(leaves) + 1:03}")
            fabric.add_hca(host.name, leaves[key], rail)
            nodes[host.name, adapter.address()] = fabric.hcas[-1]
    for spine in fabric.add_switches("spine", 8):
        for leaf in leaves.values():
            fabric.connect(leaf, spine, HOSTS_PER_LEAF + 1)
    shown = {}
    for host in hosts:
        for adapter in (adapter for adapter in host.devices if adapter.is_in_fabric):
            if adapter.state > DOWN and not adapter.is_ethernet if adapter.is_linked_in_fabric is None else adapter.is_linked_in_fabric:
                node = nodes.pop((host.name, adapter.address()))
                node.guid, node.desc = adapter.guid, f"{host.name} {adapter.name}" if adapter.description is None else adapter.description
                node.links[1].width = adapter.lanes_in_fabric or adapter.lanes
                shown[node] = adapter
    for node in nodes.values():
        fabric.take_out(node)
    for lid, node in enumerate(fabric.switches + fabric.hcas, 1):
        if node in shown:
            shown[node].lid = lid
    return fabric
