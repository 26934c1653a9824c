"""Dumps of the subnets of one site, which share their hosts."""

import re

from support import ROOT

EXAMPLE = ROOT / "examples/faulty-fabric"
HOSTS = [f"gpu{n:02}" for n in range(1, 25)]


def topology(number, prefix, device, hosts=HOSTS, without=(), per_leaf=6, first_lid=1, leaves=None, slow=()):
    """ibnetdiscover's output for a fat tree with two spines. With `leaves`, only those and their own spine are reached."""
    leaf_count, lids = -(-len(hosts) // per_leaf), iter(range(first_lid, 1 << 15))
    spines = [("S", number << 48 | 0x2000 + n * 16, f"{prefix}-spine{n + 1}", next(lids)) for n in range(2)]
    links = []
    for n in range(leaf_count):
        leaf = ("S", number << 48 | 0x1000 + n * 16, f"{prefix}-leaf{n + 1}", next(lids))
        for port, host in enumerate(hosts[n * per_leaf:(n + 1) * per_leaf], 1):
            adapter = ("H", number << 48 | 0x100000 + (n * per_leaf + port) * 16, f"{host} {device}", next(lids))
            if host not in without and (leaves is None or n in leaves):
                links.append((leaf, port, adapter, 1, "2xHDR" if host in slow else "4xHDR"))
        for s, spine in enumerate(spines):
            if leaves is None or n in leaves and s == min(leaves) * 2 // leaf_count:
                links += [(leaf, per_leaf + 1 + 2 * s + i, spine, 2 * n + 1 + i, "4xHDR") for i in range(2)]
    ends = {}
    for a, a_port, b, b_port, rate in links:
        ends.setdefault(a, {})[a_port] = (b, b_port, rate)
        ends.setdefault(b, {})[b_port] = (a, a_port, rate)
    lines = ["#", "# Topology file: generated on Fri Dec 25 15:05:46 2026", "#"]
    for (kind, guid, name, lid), ports in sorted(ends.items(), key=lambda item: item[0][0] == "H"):
        if kind == "S":
            lines += ["", "vendid=0x2c9", "devid=0xd2f0", f"switchguid=0x{guid:x}({guid:x})",
                      f'Switch\t{max(40, 2 * leaf_count)} "S-{guid:016x}"\t\t# "{name}" enhanced port 0 lid {lid} lmc 0']
        else:
            lines += ["", "vendid=0x2c9", "devid=0x101b", f"caguid=0x{guid:x}", f'Ca\t1 "H-{guid:016x}"\t\t# "{name}"']
        for port, ((far_kind, far_guid, far_name, far_lid), far_port, rate) in sorted(ports.items()):
            near = f"[{port}]" + (f"({guid + 1:x}) " if kind == "H" else "")
            far = f'"{far_kind}-{far_guid:016x}"[{far_port}]' + (f"({far_guid + 1:x}) " if far_kind == "H" else "")
            lines.append(f'{near}\t{far}\t\t# {f"lid {lid} lmc 0 " if kind == "H" else ""}"{far_name}" lid {far_lid} {rate}')
    return "\n".join(lines) + "\n"


def compute(**options):
    return topology(2, "c", "mlx5_0", **options)


def storage(**options):
    return topology(4, "s", "mlx5_4", **{"per_leaf": 8, **options})


def write(folder, files):
    """Returns `folder`."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def twin(text):
    """The same text of the example's fabric, for one with other GUIDs and names."""
    return re.sub(r"(leaf|spine|node)(?=\d)", r"x\1", text.replace("2005a", "2006b").replace("200ca", "200db"))


def example_files():
    return {path.name: path.read_text() for path in EXAMPLE.iterdir()}


def of_subnet(result, name, member="findings"):
    """As the subnet's own run would give them."""
    return [{key: value for key, value in item.items() if key != "subnet"} for item in result[member] if item.get("subnet") == name]
