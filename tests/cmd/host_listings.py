"""Writes what ibstat, ibstatus and ibv_devinfo print, and reads back the hosts that fabscope makes of it."""

import itertools
import re
import struct
from collections import defaultdict
from types import SimpleNamespace
from urllib.parse import unquote

from support import fabscope, run

SPEEDS = {"SDR": (1, 2.5), "HDR": (64, 50), "NDR": (128, 100), "XDR": (256, 200)}
WIDTH_CODES = {1: 1, 2: 16, 4: 2}


def adapter(host, index, **changes):
    """One port of an adapter."""
    a = SimpleNamespace(**{"name": f"mlx5_{index}", "port": 1, "guid": 0x0002c90300000000 | host << 16 | index, "state": 4,
                           "lid": host * 16 + index,
                           "lanes": 4, "speed": "NDR", "ethernet": False, "firmware": "28.39.1002", "address": f"10.{index}.0.{host}",
                           **changes})
    a.lid, a.sm_lid = (0, 0) if a.ethernet else (a.lid, 1)
    a.gbps = f"{a.lanes * SPEEDS[a.speed][1]:g}"
    a.layer = "Ethernet" if a.ethernet else "InfiniBand"
    a.phys = (2, "Polling") if a.state == 1 else (5, "LinkUp")
    a.colons = ":".join(re.findall("....", f"{a.guid:016x}"))
    return a


def cards(adapters):
    return [list(ports) for _, ports in itertools.groupby(adapters, lambda a: a.name)]


def ibstat(adapters):
    text = ""
    for ports in cards(adapters):
        a = ports[0]
        text += (f"CA '{a.name}'\n\tCA type: MT4129\n\tNumber of ports: {len(ports)}\n\tFirmware version: {a.firmware}\n"
                 "\tHardware version: 0\n"
                 f"\tNode GUID: {a.guid:#018x}\n\tSystem image GUID: {a.guid:#018x}\n")
        for a in ports:
            text += (f"\tPort {a.port}:\n\t\tState: {['Down', 'Initializing', 'Armed', 'Active'][a.state - 1]}\n"
                     f"\t\tPhysical state: {a.phys[1]}\n"
                     f"\t\tRate: {a.gbps}\n\t\tBase lid: {a.lid}\n\t\tLMC: 0\n\t\tSM lid: {a.sm_lid}\n\t\tCapability mask: 0xa751e848\n"
                     f"\t\tPort GUID: {a.guid:#018x}\n\t\tLink layer: {a.layer}\n")
    return text


def kernel_values(a):
    return {"gids/0": f"fe80:0000:0000:0000:{a.colons}", "lid": hex(a.lid), "sm_lid": hex(a.sm_lid),
            "state": f"{a.state}: {['DOWN', 'INIT', 'ARMED', 'ACTIVE'][a.state - 1]}", "phys_state": f"{a.phys[0]}: {a.phys[1]}",
            "rate": f"{a.gbps} Gb/sec ({a.lanes}X {a.speed})", "link_layer": a.layer}


def write_sysfs(root, adapters):
    for a in adapters:
        for name, text in kernel_values(a).items():
            path = root / f"class/infiniband/{a.name}/ports/{a.port}" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text + "\n")
    return root / "class/infiniband"


def ibstatus(adapters):
    keys = ["default gid:\t", "base lid:\t", "sm lid:\t\t", "state:\t\t", "phys state:\t", "rate:\t\t", "link_layer:\t"]
    return "".join(f"Infiniband device '{a.name}' port {a.port} status:\n"
                   + "".join(f"\t{key} {value}\n" for key, value in zip(keys, kernel_values(a).values())) + "\n" for a in adapters)


def devinfo(adapters, verbose=False):
    text = ""
    for ports in cards(adapters):
        a = ports[0]
        text += (f"hca_id:\t{a.name}\n\ttransport:\t\t\tInfiniBand (0)\n\tfw_ver:\t\t\t\t{a.firmware}\n\tnode_guid:\t\t\t{a.colons}\n"
                 f"\tsys_image_guid:\t\t\t{a.colons}\n\tvendor_id:\t\t\t0x02c9\n\tvendor_part_id:\t\t\t4129\n\thw_ver:\t\t\t\t0x0\n"
                 f"\tboard_id:\t\t\tMT_0000000838\n\tphys_port_cnt:\t\t\t{len(ports)}\n")
        if verbose:
            text += "\tdevice_cap_flags:\t\t0x00000002\n\t\t\t\t\tBAD_PKEY_CNTR\n\trss_caps:\n"
            text += "\tcq moderation caps:\n\t\tmax_cq_count:\t65535\n\n"
        for a in ports:
            text += (f"\t\tport:\t{a.port}\n\t\t\tstate:\t\t\tPORT_{['DOWN', 'INIT', 'ARMED', 'ACTIVE'][a.state - 1]} ({a.state})\n"
                     f"\t\t\tmax_mtu:\t\t4096 (5)\n\t\t\tactive_mtu:\t\t4096 (5)\n\t\t\tsm_lid:\t\t\t{a.sm_lid}\n"
                     f"\t\t\tport_lid:\t\t{a.lid}\n"
                     f"\t\t\tport_lmc:\t\t0x00\n\t\t\tlink_layer:\t\t{a.layer}\n")
            if verbose:
                code, gbps = SPEEDS[a.speed]
                text += (f"\t\t\tgid_tbl_len:\t\t8\n\t\t\tactive_width:\t\t{a.lanes}X ({WIDTH_CODES[a.lanes]})\n"
                         f"\t\t\tactive_speed:\t\t{gbps:.1f} Gbps ({code})\n"
                         f"\t\t\tphys_state:\t\t{'POLLING' if a.state == 1 else 'LINK_UP'} ({a.phys[0]})\n"
                         f"\t\t\tGID[  0]:\t\tfe80:0000:0000:0000:{a.colons}{', RoCE v1' * a.ethernet}\n")
            if verbose and a.ethernet:
                text += f"\t\t\tGID[  1]:\t\tfe80::{a.colons}, RoCE v2\n\t\t\tGID[  3]:\t\t::ffff:{a.address}, RoCE v2\n"
            text += "\n"
    return text


def prefixed(outputs):
    """The lines of several hosts in turn, each behind its host's name."""
    rows = itertools.zip_longest(*([f"{name}: {line}" for line in text.splitlines(True)] for name, text in outputs.items()))
    return "".join(line for row in rows for line in row if line)


def payload(snapshot):
    """All that a snapshot holds, uncompressed."""
    assert struct.unpack_from("<I", snapshot, 12)[0] in (1, 2)
    return run("zstd", "-d", input=snapshot[44:], text=False, status=0).stdout


def hosts_in(text):
    """By host and by record, the values of each line of hosts' snapshots."""
    hosts = defaultdict(lambda: defaultdict(list))
    for name, record, rest in re.findall(r"@fabscope1 (\S+) (\S+)(.*)", text):
        hosts[unquote(name)][record].append({key: unquote(value) for key, value in re.findall(r" (\w+)=(\S*)", rest)})
    return {name: dict(records) for name, records in hosts.items()}


def saved_hosts(*paths):
    return hosts_in(payload(fabscope("snapshot", *paths, "-o", "-", text=False, status=0).stdout).decode(errors="replace"))
