"""A host as `snapshot --host` writes it: see docs/host-format.md."""

from collections.abc import Iterator
from urllib.parse import quote

from .site import ACTIVE, DOWN, OFF_THE_BUS, Adapter, Host

KNOWS_ADAPTERS, KNOWS_FUNCTIONS, KNOWS_MODULES, KNOWS_NCCL_CONF, KNOWS_MEMLOCK = 1, 2, 8, 16, 32
IS_GPU, HAS_RDMA, HAS_NUMA_NODE, HAS_ERRORS, IS_OFF_BUS = 1, 2, 4, 8, 32
GPU_BELOW_SWITCH, GPU_IN_NODE, GPU_IN_SYSTEM = 1, 4, 5
FROM_NCCL_CONF, FROM_MODULES = 1, 3


def record(kind: str, **values: object) -> str:
    return " ".join([kind, *(f"{key.rstrip('_')}={value if isinstance(value, int) else quote(str(value), safe='/():,=')}"
                             for key, value in values.items() if value or kind == "counters")])


def function_record(host: Host, adapter: Adapter) -> str:
    gpus = [other for other in host.adapters if other.has_gpu and not adapter.parent]
    nearest = min(gpus, key=lambda other: (other is not adapter, other.numa_node != adapter.numa_node), default=None)
    path = nearest and (GPU_BELOW_SWITCH if nearest is adapter else GPU_IN_NODE
                        if nearest.numa_node == adapter.numa_node else GPU_IN_SYSTEM)
    speed, width = (0, 0) if adapter.parent or adapter.pcie == OFF_THE_BUS else adapter.pcie
    bridge = {} if adapter.upper_pcie >= adapter.pcie else {
        "bridge": adapter.address(1), "bridge_speed": adapter.upper_pcie[0], "bridge_width": adapter.upper_pcie[1],
        "bridge_best_speed": 32, "bridge_best_width": 16}
    return record("function", address=adapter.address(), physical=adapter.parent and adapter.parent.address(), driver=adapter.driver,
                  class_=0x020000 if adapter.is_ethernet else 0x020700, vendor_id=0x15B3, device_id=0x1021 if adapter.name else 0x101D,
                  flags=HAS_RDMA | HAS_NUMA_NODE | HAS_ERRORS | IS_OFF_BUS * (adapter.pcie == OFF_THE_BUS), numa_node=adapter.numa_node,
                  speed=speed, width=width, best_speed=32, best_width=16,
                  **bridge, **dict(zip(("correctable_errors", "nonfatal_errors", "fatal_errors"), adapter.pcie_errors)),
                  gpu=nearest and nearest.address(4), gpu_path=path, acs=adapter.has_gpu and 1 + adapter.acs_redirects,
                  acs_bridge=adapter.has_gpu and adapter.acs_redirects and adapter.address(2))


def gpu_record(adapter: Adapter) -> str:
    is_off = adapter.gpu_pcie == OFF_THE_BUS
    bridge = {} if adapter.upper_pcie[1] >= adapter.gpu_pcie[1] or is_off else {
        "bridge": adapter.address(1), "bridge_width": adapter.upper_pcie[1], "bridge_best_width": 16}
    return record("function", address=adapter.address(4), driver=adapter.gpu_driver, class_=0x030200, vendor_id=0x10DE, device_id=0x2330,
                  flags=IS_GPU | HAS_ERRORS | IS_OFF_BUS * is_off, width=0 if is_off else adapter.gpu_pcie[1], best_width=16, **bridge,
                  fatal_errors=adapter.gpu_fatal_errors)


def port_record(index: int, adapter: Adapter) -> str:
    infiniband = {} if adapter.is_ethernet else {
        "guid": adapter.guid and adapter.guid + 1, "lid": adapter.lid if adapter.state == ACTIVE else 0xFFFF,
        "p_keys": b"".join(key.to_bytes(2, "little") for key in adapter.p_keys).hex()}
    if infiniband and adapter.ipoib_state != "absent":
        infiniband |= {"netdev": f"ib{index}", "netdev_mtu": adapter.ipoib_mtu, "ipoib_mode": 1 + (adapter.ipoib_mode == "connected"),
                       "ipoib_state": 1 + ["down", "no-carrier", "up"].index(adapter.ipoib_state)}
    return record("port", adapter=index, technology=3 if adapter.is_ethernet else 1, num=1, state=adapter.state, phys_state=5
                  if adapter.state > DOWN else 2,
                  rate=adapter.rate, gbps=adapter.rate.split()[0], lanes=adapter.lanes if adapter.state > DOWN else 4, **infiniband)


def records(host: Host) -> Iterator[str]:
    yield record("host", time=host.time, known=KNOWS_ADAPTERS | KNOWS_FUNCTIONS | KNOWS_MODULES | KNOWS_NCCL_CONF | KNOWS_MEMLOCK,
                 model=host.model, kernel=host.kernel, memlock=host.memlock, cm_node=host.cm_node)
    for adapter in sorted(host.adapters, key=Adapter.address):
        yield function_record(host, adapter)
        if adapter.has_gpu:
            yield gpu_record(adapter)
    for adapter in host.devices:
        yield record("adapter", name=adapter.name, function=adapter.address(), guid=adapter.guid, system_guid=adapter.guid, model="MT4129",
                     psid=adapter.psid,
                     firmware=adapter.firmware, driver=adapter.driver, driver_version=host.modules["mlx5_core"],
                     verbs_node=adapter.verbs_node)
    for index, adapter in enumerate(host.devices):
        yield port_record(index, adapter)
        yield record("counters", **adapter.counters)
    for origin, settings in (FROM_MODULES, host.modules), (FROM_NCCL_CONF, host.nccl_conf):
        yield from (record("setting", origin=origin, name=name, value=value) for name, value in settings.items())


def snapshot_text(host: Host) -> str:
    lines = list(records(host))
    return "".join(f"@fabscope1 {host.name} {line}\n" for line in [*lines, f"end lines={len(lines) + 1}"])
