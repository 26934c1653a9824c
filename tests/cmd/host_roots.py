"""Writes a GPU server's /sys, /proc, /dev and /etc for FABSCOPE_ROOT, and parses what `snapshot --host` makes of them."""

import os
import struct
from pathlib import Path
from typing import Any
from urllib.parse import unquote

EMPTY_GID = ":".join(["0000"] * 8)
LINK_COUNTERS = ("symbol_error link_error_recovery link_downed port_rcv_errors local_link_integrity_errors excessive_buffer_overrun_errors "
                 "port_rcv_remote_physical_errors port_xmit_discards port_xmit_constraint_errors port_rcv_constraint_errors").split()
MLX5_COUNTERS = ("rx_icrc_encapsulated req_transport_retries_exceeded req_rnr_retries_exceeded local_ack_timeout_err packet_seq_err "
                 "out_of_sequence implied_nak_seq_err duplicate_request out_of_buffer rnr_nak_retry_err roce_adp_retrans").split()
LIMITS = ("Limit                     Soft Limit           Hard Limit           Units     \n"
          "Max open files            1024                 524288               files     \n"
          "Max locked memory         {:<20} unlimited            bytes     ")

Record = dict[str, Any]


def write(folder: Path, files: dict[str, Any]) -> None:
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else f"{text}\n".encode())


def link(path: Path, target: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    target.mkdir(parents=True, exist_ok=True)
    path.symlink_to(os.path.relpath(target, path.parent))


def config_space(acs_control: int) -> bytes:
    """A PCIe switch's lower port, with the extended capabilities AER and then ACS."""
    space = bytearray(4096)
    struct.pack_into("<HHHH", space, 0, 0x1000, 0xc030, 0, 0x10)
    space[0x0b], space[0x0a], space[0x0e], space[0x34] = 6, 4, 1, 0x40
    struct.pack_into("<BBH", space, 0x40, 0x10, 0, 0x62)
    struct.pack_into("<I", space, 0x100, 0x0001 | 1 << 16 | 0x148 << 20)
    struct.pack_into("<IHH", space, 0x148, 0x000d | 1 << 16, 0x5f, acs_control)
    return bytes(space)


class Root:
    """Each of `slots` PCIe switches holds a GPU and an adapter."""

    def __init__(self, folder: Path, name: str = "gpu01", slots: int = 2, serial: int = 1, roce: bool = False, table_size: int = 4):
        self.folder, self.sys, self.name, self.serial = folder, folder / "sys", name, serial
        self.roce, self.table_size = roce, table_size
        self.env = {**os.environ, "FABSCOPE_ROOT": str(folder)}
        write(folder, {"proc/sys/kernel/hostname": f"{name}.example.org", "proc/sys/kernel/osrelease": "6.8.0-52-generic",
                       "proc/self/limits": LIMITS.format("unlimited"), "etc/hostname": name,
                       "sys/class/dmi/id/product_name": "Model G8 ", "sys/class/misc/rdma_cm/dev": "10:121",
                       "sys/module/mlx5_core/version": "24.10-1.1.4", "sys/module/nvidia/version": "550.90.07",
                       **{f"sys/module/{module}/refcnt": 1 for module in ("ib_uverbs", "mlx5_ib", "rdma_ucm", "nvidia_peermem", "ext4")}})
        self.device_node("rdma_cm")
        self.function(["pci0000:00", "0000:00:1f.0"], 0x030000, 0x1a03, 0x2000)  # the management controller's VGA
        for slot in range(slots):
            self.add_slot(slot, numa_node=slot * 2 // slots)

    def device_node(self, name: str) -> None:
        write(self.folder, {f"dev/infiniband/{name}": b""})
        (self.folder / "dev/infiniband" / name).chmod(0o666)

    def pci(self, address: str) -> Path:
        return (self.sys / "bus/pci/devices" / address).resolve()

    def port(self, slot: int) -> Path:
        return self.sys / f"class/infiniband/mlx5_{slot}/ports/1"

    def function(self, path: list[str], kind: int, vendor: int, device: int, driver: str = "", numa_node: int = 0) -> Path:
        folder = self.sys.joinpath("devices", *path)
        write(folder, {"class": f"0x{kind:06x}", "vendor": f"0x{vendor:04x}", "device": f"0x{device:04x}", "numa_node": numa_node,
                       **{f"{which}_link_speed": "32.0 GT/s PCIe" for which in ("current", "max")},
                       **{f"{which}_link_width": 16 for which in ("current", "max")},
                       "aer_dev_correctable": "RxErr 0\nBadTLP 0\nTOTAL_ERR_COR 0", "aer_dev_nonfatal": "DLP 0\nTOTAL_ERR_NONFATAL 0",
                       "aer_dev_fatal": "DLP 0\nTOTAL_ERR_FATAL 0"})
        if kind >> 8 == 0x0604:
            write(folder, {"config": config_space(0)})
        link(self.sys / "bus/pci/devices" / path[-1], folder)
        if driver:
            link(folder / "driver", self.sys / "bus/pci/drivers" / driver)
        return folder

    def add_slot(self, slot: int, numa_node: int) -> None:
        """Slot 0 has the buses 10 to 14: the adapter is 0000:13:00.0, and the GPU 0000:14:00.0."""
        bus = [f"0000:{0x10 + 8 * slot + offset:02x}" for offset in range(5)]
        above = [f"pci{bus[0]}", f"{bus[0]}:01.0", f"{bus[1]}:00.0"]
        for path in above[:2], above, [*above, f"{bus[2]}:00.0"], [*above, f"{bus[2]}:01.0"]:
            self.function(path, 0x060400, 0x1000, 0xc030, "pcieport", numa_node)
        self.function([*above, f"{bus[2]}:01.0", f"{bus[4]}:00.0"], 0x030200, 0x10de, 0x2330, "nvidia", numa_node)
        self.add_adapter(slot, self.function([*above, f"{bus[2]}:00.0", f"{bus[3]}:00.0"], 0x020000 if self.roce else 0x020700,
                                             0x15b3, 0x1021, "mlx5_core", numa_node))

    def add_adapter(self, slot: int, function: Path) -> None:
        name, guid = f"mlx5_{slot}", f"0200:00{self.serial >> 16:02x}:{self.serial & 0xffff:04x}:{slot:04x}"
        device, netdev = function / "infiniband" / name, f"{'rail' if self.roce else 'ib'}{slot}"
        write(device, {"node_guid": guid, "sys_image_guid": guid, "node_desc": f"{self.name} {name}", "hca_type": "MT4129",
                       "board_id": "MT_0000000838", "fw_ver": "28.39.1002"})
        link(device / "device", function)
        link(self.sys / "class/infiniband" / name, device)
        write(self.sys, {f"class/infiniband_verbs/uverbs{slot}/ibdev": name})
        self.device_node(f"uverbs{slot}")
        interface: Record = {"type": 1, "mtu": 4200} if self.roce else {"type": 32, "mtu": 4092, "mode": "datagram", "operstate": "up"}
        write(function / "net" / netdev, {"dev_port": 0, **interface})
        link(self.sys / "class/net" / netdev, function / "net" / netdev)
        port = device / "ports/1"
        write(port, {"state": "4: ACTIVE", "phys_state": "5: LinkUp", "rate": "400 Gb/sec (4X NDR)",
                     "link_layer": "Ethernet" if self.roce else "InfiniBand", "lid_mask_count": 0,
                     "lid": hex(0 if self.roce else 10 + slot), "sm_lid": hex(not self.roce),
                     **{f"counters/{counter}": 0 for counter in LINK_COUNTERS},
                     **{f"hw_counters/{counter}": 0 for counter in MLX5_COUNTERS},
                     **{f"gids/{index}": EMPTY_GID for index in range(self.table_size)},
                     **{f"pkeys/{index}": "0x0000" if index else "0xffff" for index in range(1 if self.roce else self.table_size // 2)}})
        if not self.roce:
            return write(port, {"gids/0": f"fe80:0000:0000:0000:{guid}"})
        for index in range(4):
            gid = f"fe80:0000:0000:0000:{guid}" if index < 2 else f"0000:0000:0000:0000:0000:ffff:0a{slot:02x}:{self.serial:04x}"
            self.add_gid(slot, index, gid, index % 2 + 1, netdev)

    def add_gid(self, slot: int, index: int, gid: str, version: int, netdev: str) -> None:
        write(self.port(slot), {f"gids/{index}": gid, f"gid_attrs/ndevs/{index}": netdev,
                                f"gid_attrs/types/{index}": "RoCE v2" if version == 2 else "IB/RoCE v1"})


def records(text: str) -> dict[str, list[Record]]:
    """One host's records by their kind, as docs/host-format.md describes them. A part is also a member of its port."""
    found: dict[str, list[Record]] = {}
    record: Record = {}
    port: Record = {}
    for line in text.splitlines():
        _, host, kind, *words = line.split(" ")
        if kind != "more":
            record = {"host": host} if kind == "host" else {}
            found.setdefault(kind, []).append(record)
            if kind in ("port", "interface"):
                port = record
            elif kind in ("counters", "growth"):
                port[kind] = record
        for key, value in (word.split("=", 1) for word in words):
            record[key.rstrip("+")] = (record[key[:-1]] if key.endswith("+") else "") + unquote(value)
    return found
