"""A host's /sys, /proc, /dev and /etc, for FABSCOPE_ROOT."""

import os
import struct
from pathlib import Path

from .site import ABSENT, ACTIVE, DOWN, FORBIDDEN, UNLIMITED, UNREGISTERED, Adapter, Host

COUNTER_FILES = {"symbol_errors": "counters/symbol_error", "link_downed": "counters/link_downed"}
STATES = {1: "1: DOWN", 2: "2: INIT", 4: "4: ACTIVE"}
BRIDGE, GPU = (0x060400, 0x1000, 0xC030), (0x030200, 0x10DE, 0x2330)


def write(folder: Path, files: dict[str, object]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else f"{text}\n".encode())


def link(path: Path, target: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    target.mkdir(parents=True, exist_ok=True)
    if not path.is_symlink():
        path.symlink_to(os.path.relpath(target, path.parent))


def write_function(sys: Path, folder: Path, identity: tuple[int, int, int], numa_node: int, pcie: tuple[int, int] = (32, 16)) -> Path:
    write(folder, {"class": f"{identity[0]:#08x}", "vendor": f"{identity[1]:#06x}", "device": f"{identity[2]:#06x}", "numa_node": numa_node,
                   "current_link_speed": f"{pcie[0]}.0 GT/s PCIe" if pcie[0] else "Unknown", "current_link_width": pcie[1],
                   "max_link_speed": "32.0 GT/s PCIe", "max_link_width": 16})
    link(sys / "bus/pci/devices" / folder.name, folder)
    return folder


def write_errors(function: Path, counts: tuple[int, int, int]) -> None:
    write(function, {f"aer_dev_{name}": f"TOTAL_ERR_{total} {count}" for name, total, count
                     in zip(("correctable", "nonfatal", "fatal"), ("COR", "NONFATAL", "FATAL"), counts)})


def write_slot(sys: Path, adapter: Adapter) -> Path:
    """The bridges above the adapter, and its GPU. Returns the adapter's folder."""
    root_port = write_function(sys, sys / f"devices/pci0000:{adapter.bus:02x}" / adapter.address(0), BRIDGE, adapter.numa_node)
    upper = write_function(sys, root_port / adapter.address(1), BRIDGE, adapter.numa_node, adapter.upper_pcie)
    lower = [write_function(sys, upper / f"0000:{adapter.bus + 2:02x}:0{port}.0", BRIDGE, adapter.numa_node)
             for port in range(1 + adapter.has_gpu)]
    for port in lower:  # with ACS as its only extended capability
        write(port, {"config": (bytes(0x100) + struct.pack("<IHH", 0x1000D, 0x5F, 0x1D * adapter.acs_redirects)).ljust(4096, b"\0")})
    if adapter.has_gpu:
        gpu = write_function(sys, lower[1] / adapter.address(4), GPU, adapter.numa_node, adapter.gpu_pcie)
        write_errors(gpu, (0, 0, adapter.gpu_fatal_errors))
        if adapter.gpu_driver:
            link(gpu / "driver", sys / "bus/pci/drivers" / adapter.gpu_driver)
    identity = (0x020000 if adapter.is_ethernet else 0x020700, 0x15B3, 0x1021 if adapter.name else 0x101D)
    return write_function(sys, lower[0] / adapter.address(), identity, adapter.numa_node, (0, 0) if adapter.parent else adapter.pcie)


def write_device_node(root: Path, name: str, state: int) -> None:
    if state not in (UNREGISTERED, ABSENT):
        write(root, {f"dev/infiniband/{name}": b""})
        (root / "dev/infiniband" / name).chmod(0o600 if state == FORBIDDEN else 0o666)


def write_device(root: Path, function: Path, index: int, adapter: Adapter) -> None:
    def grouped(guid: int) -> str:
        return guid.to_bytes(8, "big").hex(":", 2)

    sys, device = root / "sys", function / "infiniband" / adapter.name
    write(device, {"node_guid": grouped(adapter.guid), "sys_image_guid": grouped(adapter.guid), "hca_type": "MT4129",
                   "board_id": adapter.psid, "fw_ver": adapter.firmware})
    write(device / "ports/1", {
        "state": STATES[adapter.state], "phys_state": "5: LinkUp" if adapter.state > DOWN else "2: Polling", "rate": adapter.rate,
        "link_layer": "Ethernet" if adapter.is_ethernet else "InfiniBand", "lid": hex(adapter.lid if adapter.state == ACTIVE else 0xFFFF),
        "gids/0": f"fe80:0000:0000:0000:{grouped(adapter.guid and adapter.guid + 1)}",
        **{f"pkeys/{at}": f"{key:#06x}" for at, key in enumerate(adapter.p_keys)},
        **{COUNTER_FILES.get(name, f"hw_counters/{name}"): count for name, count in adapter.counters.items()}})
    link(device / "device", function)
    link(sys / "class/infiniband" / adapter.name, device)
    if not adapter.is_ethernet and adapter.ipoib_state != "absent":
        write(function / f"net/ib{index}", {"dev_port": 0, "type": 32, "mtu": adapter.ipoib_mtu, "mode": adapter.ipoib_mode,
                                            "operstate": "up" if adapter.ipoib_state == "up" else "down",
                                            "flags": "0x1002" if adapter.ipoib_state == "down" else "0x1003"})
        link(sys / f"class/net/ib{index}", function / f"net/ib{index}")
    if adapter.verbs_node != UNREGISTERED:
        write(sys, {f"class/infiniband_verbs/uverbs{index}/ibdev": adapter.name})
    write_device_node(root, f"uverbs{index}", adapter.verbs_node)


def write_root(root: Path, host: Host) -> None:
    sys, limit = root / "sys", "unlimited" if host.memlock == UNLIMITED else host.memlock
    write(root, {"proc/sys/kernel/hostname": host.name, "proc/sys/kernel/osrelease": host.kernel,
                 "sys/class/dmi/id/product_name": host.model,
                 "proc/self/limits": f"Max locked memory         {limit:<20} unlimited            bytes",
                 "etc/nccl.conf": "\n".join(f"{name}={value}" for name, value in host.nccl_conf.items())})
    for module, version in host.modules.items():
        write(sys / "module" / module, {"version": version} if version else {"refcnt": 1})
    if host.cm_node != UNREGISTERED:
        write(sys, {"class/misc/rdma_cm/dev": "10:121"})
    write_device_node(root, "rdma_cm", host.cm_node)
    (sys / "bus/pci/devices").mkdir(parents=True)
    for adapter in host.adapters:
        function = write_slot(sys, adapter)
        write_errors(function, adapter.pcie_errors)
        if adapter.driver:
            link(function / "driver", sys / "bus/pci/drivers" / adapter.driver)
        if adapter.parent:
            link(function / "physfn", function.parent / adapter.parent.address())
        if adapter.has_device:
            write_device(root, function, host.devices.index(adapter), adapter)
