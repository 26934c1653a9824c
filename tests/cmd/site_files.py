"""The files of a small site: two InfiniBand subnets, their hosts' ibstat, and a RoCE fabric."""

import re

from host_listings import adapter, ibstat, prefixed
from support import LAB, ROOT, run

EXAMPLE = ROOT / "examples/faulty-fabric"


def storage_topology():
    """The example's cables again, between other switches and each host's second adapter."""
    text = (EXAMPLE / "ibnetdiscover.txt").read_text()
    for old, new in ("2005a", "2005b"), ("200ca", "200cb"), ("mlx5_0", "mlx5_1"), ("leaf", "edge"), ("spine", "core"):
        text = text.replace(old, new)
    return text


def adapters_of(host, **changes):
    """As both subnets know them, and a third that is in neither. `changes` are to that one."""
    lid = int(re.search(rf'"node{host:03} mlx5_0" lid (\d+)', (EXAMPLE / "ibnetdiscover.txt").read_text())[1])
    return [adapter(host, 0, guid=0x0200ca0000000000 + 16 * host, lid=lid, speed="HDR"),
            adapter(host, 1, guid=0x0200cb0000000000 + 16 * host, lid=lid, speed="HDR"),
            adapter(host, 2, **{"speed": "HDR", **changes})]


def write_infiniband(folder):
    """Beside the example's faults, node007's third adapter is not active, and node016 sent nothing."""
    (folder / "compute").mkdir(parents=True)
    (folder / "storage").mkdir()
    for path in EXAMPLE.iterdir():
        (folder / "compute" / path.name).write_bytes(path.read_bytes())
    (folder / "storage/ibnetdiscover.txt").write_text(storage_topology())
    outputs = {f"node{n:03}": ibstat(adapters_of(n, state=2 if n == 7 else 4)) for n in range(1, 16)}
    text = re.sub(r"(Port GUID: 0x0200c[ab]\w+)0\n", r"\g<1>1\n", prefixed(outputs))
    (folder / "ibstat.txt").write_text(text + "node016: bash: ibstat: command not found\n")
    return folder


def write_roce(folder, *arguments):
    run(LAB / "mkroce", folder, *arguments, status=0)
    return folder
