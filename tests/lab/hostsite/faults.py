"""The faults that can be planted in one host. Each changes the host, and with that what the fabric shows of it."""

from collections.abc import Callable
from typing import NamedTuple

from .site import ABSENT, DOWN, FORBIDDEN, INIT, OFF_THE_BUS, UNREGISTERED, Adapter, Host

Planter = Callable[[Host, Adapter], object]


class Fault(NamedTuple):
    kind: str  # of the finding
    plant: Planter
    needs_gpus: bool = False
    needs_fabric: bool = False
    needs_similar: bool = False  # a plan cannot tell
    drains: bool = True


def of_adapter(**values: object) -> Planter:
    return lambda host, adapter: vars(adapter).update(values)


def of_all_adapters(**values: object) -> Planter:
    return lambda host, adapter: [vars(each).update(values) for each in host.adapters if each.is_in_fabric]


def of_host(**values: object) -> Planter:
    return lambda host, adapter: vars(host).update(values)


def lose_device(host: Host, lost: Adapter) -> None:
    """The kernel numbers the devices that it finds, and rdma-ndd follows."""
    lost.has_device = False
    for number, adapter in enumerate(host.devices):
        adapter.name = f"mlx5_{number}"
        adapter.description = None


def lose_driver(host: Host, adapter: Adapter) -> None:
    lose_device(host, adapter)
    adapter.driver = ""


def lose_function(host: Host, adapter: Adapter) -> None:
    lose_device(host, adapter)
    host.adapters.remove(adapter)


def lose_gpus(host: Host, adapter: Adapter) -> None:
    """Their driver does not load without them."""
    for each in host.adapters:
        each.has_gpu = False
    del host.modules["nvidia"], host.modules["nvidia_peermem"]


def lose_ipoib(host: Host, adapter: Adapter) -> None:
    del host.modules["ib_ipoib"]
    for each in host.adapters:
        each.ipoib_state = "absent"


def lose_verbs(host: Host, adapter: Adapter) -> None:
    del host.modules["ib_uverbs"]
    for each in host.adapters:
        each.verbs_node = UNREGISTERED


def lose_cm(host: Host, adapter: Adapter) -> None:
    del host.modules["rdma_ucm"]
    host.cm_node = UNREGISTERED


def swap_names(host: Host, adapter: Adapter) -> None:
    other = next(each for each in host.adapters if each is not adapter)
    adapter.name, other.name = other.name, adapter.name
    adapter.description = other.description = None


def lose_link(host: Host, adapter: Adapter) -> None:
    adapter.state, adapter.counters["link_downed"] = DOWN, 1


def spoil_link(host: Host, adapter: Adapter) -> None:
    adapter.counters |= {"symbol_errors": 900, "packet_seq_err": 80_000_000}
    adapter.errors_in_fabric = 850


def name_adapter(name: Callable[[Host], str]) -> Planter:
    return lambda host, adapter: host.nccl_conf.update(NCCL_IB_HCA=f"{host.nccl_conf['NCCL_IB_HCA']},{name(host)}")


FAULTS = {
    "no-driver": Fault("adapter-unusable", lose_driver),
    "no-rdma-device": Fault("adapter-unusable", lose_device),
    "no-verbs-module": Fault("adapter-unusable", lose_verbs),
    "no-verbs-node": Fault("adapter-unusable", of_adapter(verbs_node=ABSENT)),
    "verbs-node-mode": Fault("adapter-unusable", of_all_adapters(verbs_node=FORBIDDEN)),
    "no-rdma-cm": Fault("adapter-unusable", lose_cm),
    "link-layer": Fault("adapter-unusable", of_adapter(is_ethernet=True, state=DOWN)),
    "off-the-bus": Fault("adapter-missing", lose_function),
    "fallen-adapter": Fault("adapter-missing", of_adapter(pcie=OFF_THE_BUS)),
    "no-adapters": Fault("adapter-missing", lambda host, adapter: host.adapters.clear()),
    "other-order": Fault("adapter-order", swap_names, needs_gpus=True),
    "port-down": Fault("link-missing", lose_link),
    "port-init": Fault("link-inactive", of_adapter(state=INIT)),
    "slow-port": Fault("link-slow", of_adapter(lanes=2)),
    "all-ports-slow": Fault("link-slow", of_all_adapters(lanes=2)),
    "link-errors": Fault("link-errors", spoil_link),
    "narrow-pcie": Fault("pcie", of_adapter(pcie=(32, 8))),
    "slow-pcie": Fault("pcie", of_adapter(pcie=(8, 16))),
    "narrow-bridge": Fault("pcie", of_adapter(upper_pcie=(32, 4))),
    "fatal-pcie-error": Fault("pcie", of_adapter(pcie_errors=(0, 0, 1))),
    "pcie-errors": Fault("pcie", of_adapter(pcie_errors=(250_000, 0, 0)), needs_similar=True),
    "numa-node": Fault("pcie", of_adapter(numa_node=3)),
    "acs": Fault("gpudirect", of_all_adapters(acs_redirects=True), needs_gpus=True),
    "lost-gpu": Fault("gpu-missing", of_adapter(has_gpu=False), needs_gpus=True),
    "no-gpus": Fault("gpu-missing", lose_gpus, needs_gpus=True),
    "fallen-gpu": Fault("gpu-missing", of_adapter(gpu_pcie=OFF_THE_BUS), needs_gpus=True),
    "gpu-no-driver": Fault("gpu-missing", of_adapter(gpu_driver=""), needs_gpus=True),
    "narrow-gpu": Fault("pcie", of_adapter(gpu_pcie=(32, 4)), needs_gpus=True),
    "fatal-gpu-error": Fault("pcie", of_adapter(gpu_fatal_errors=1), needs_gpus=True),
    "no-peermem": Fault("gpudirect", lambda host, adapter: host.modules.pop("nvidia_peermem"), needs_gpus=True),
    "old-firmware": Fault("firmware", of_adapter(firmware="28.34.4000")),
    "old-driver": Fault("host-software", lambda host, adapter: host.modules.update(mlx5_core="5.8-3.0.7")),
    "kernels-driver": Fault("host-software", lambda host, adapter: host.modules.update(mlx5_core="")),
    "old-kernel": Fault("host-software", of_host(kernel="5.4.0-150-generic")),
    "no-ipoib-module": Fault("host-setting", lose_ipoib),
    "low-memlock": Fault("memlock", of_host(memlock=8 << 20)),
    "other-memlock": Fault("memlock", of_host(memlock=64 << 30)),
    "ipoib-mode": Fault("host-setting", of_adapter(ipoib_mode="connected", ipoib_mtu=65520)),
    "ipoib-mtu": Fault("host-setting", of_adapter(ipoib_mtu=1500)),
    "ipoib-down": Fault("host-setting", of_adapter(ipoib_state="down", ipoib_mtu=1024)),
    "ipoib-no-carrier": Fault("host-setting", of_adapter(ipoib_state="no-carrier")),
    "ipoib-absent": Fault("host-setting", of_adapter(ipoib_state="absent")),
    "p-keys": Fault("host-setting", of_adapter(p_keys=(0x7FFF,))),
    "nccl-absent": Fault("nccl-conf", name_adapter(lambda host: "mlx5_40"), needs_gpus=True),
    "nccl-down": Fault("nccl-conf", name_adapter(lambda host: next(each.name for each in host.devices if each.state == DOWN)),
                       needs_gpus=True),
    "nccl-differs": Fault("nccl-conf", lambda host, adapter: host.nccl_conf.update(NCCL_IB_SL="1"), needs_gpus=True),
    "retries": Fault("transport", lambda host, adapter: adapter.counters.update(packet_seq_err=5_000_000), needs_similar=True),
    "no-file": Fault("host-unread", lambda host, adapter: [of_host(sends_file=False)(host, adapter),
                                                           of_all_adapters(description=None)(host, adapter)],
                     needs_fabric=True, drains=False),
    "down-since": Fault("input-conflict", of_adapter(state=DOWN, is_linked_in_fabric=True), needs_fabric=True),
    "slow-since": Fault("input-conflict", of_adapter(lanes=2, lanes_in_fabric=4), needs_fabric=True),
}
