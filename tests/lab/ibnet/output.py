"""A fabric as the simulator's input, as a cabling plan, as a dump, and as the truth."""

import argparse
import csv
import io
import json
from collections.abc import Iterator, Sequence

from .fabric import FIRST_HOST_LID, HCA_DEVICE_ID, SWITCH_DEVICE_ID, VENDOR_ID, Fabric, Node, Record


def net_lines(fabric: Fabric, commands: Sequence[str]) -> Iterator[str]:
    """ibsim reads width and speed from the text after the last 'lid' of a port line."""
    yield "# ibsim net file written by mknet; clients attach to the first node"
    if fabric.planes > 1:
        yield f"# planes {fabric.planes}"
    for node in fabric.hcas + fabric.switches:
        yield ""
        yield f"vendid={VENDOR_ID:#x}"
        if node.chassis:
            yield f"sysimgguid={node.chassis:#018x}"
        if node.is_switch:
            yield f"devid={SWITCH_DEVICE_ID:#x}"
            yield f"switchguid={node.guid:#018x}"
            yield f'Switch {node.ports} "{node.name}" # "{node.desc}" enhanced port 0'
        else:
            yield f"devid={HCA_DEVICE_ID:#x}"
            yield f"caguid={node.guid:#018x}"
            yield f'Ca {node.ports} "{node.name}" # "{node.desc}"'
        for port, link in sorted(node.links.items()):
            peer = link.far_end(node)
            yield f'[{port}] "{peer.node.name}"[{peer.port}] # lid 0 {link.width}x{link.speed}'
    yield ""
    yield from (f"do {command}" for command in [*plane_lids(fabric), *commands])


def plane_lids(fabric: Fabric) -> Iterator[str]:
    """OpenSM keeps the LIDs that it finds, and planes.c needs those of one port in a row."""
    if fabric.planes == 1:
        return
    for lid, chip in enumerate(fabric.switches, 1):
        yield f'Baselid "{chip.name}"[0] {lid}'
    for index, adapter in enumerate(fabric.hcas):
        for plane in range(fabric.planes):
            yield f'Baselid "{adapter.name}"[{plane + 1}] {FIRST_HOST_LID + index * fabric.planes + plane}'


def cabling_csv(fabric: Fabric) -> str:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow("a_desc a_port b_desc b_port width speed a_guid b_guid".split())
    for link in fabric.links:
        a, b = link.a, link.b
        if a.node.role == "sharp":
            continue
        writer.writerow([a.node.desc, a.port, b.node.desc, b.port, f"{link.width}x", link.speed,
                         f"{a.node.guid:#018x}", f"{b.node.guid:#018x}"])
    return out.getvalue()


def truth_json(fabric: Fabric, args: argparse.Namespace, faults: list[Record]) -> str:
    """What a perfect discovery of the faulty fabric would find, and what was done to it."""
    hcas = [node for node in fabric.hcas if node.links]
    truth = {
        "topology": args.topology,
        "seed": args.seed,
        "width": f"{fabric.width}x",
        "speed": fabric.speed,
        "counts": {
            "hosts": len({node.host for node in hcas}),
            "hcas": len(hcas),
            "switches": len(fabric.switches),
            "links": len(fabric.links),
        },
        "faults": faults,
        "nodes": [
            {"node": n.name, "desc": n.desc, "guid": f"{n.guid:#018x}", "role": n.role,
             "host": n.host}
            for n in hcas + fabric.switches
        ],
    }
    return json.dumps(truth, indent=1) + "\n"


def topology_text(fabric: Fabric) -> str:
    """As ibnetdiscover prints it, for runs that are too many for the simulator."""
    nodes = [node for node in fabric.switches + fabric.hcas if node.links]
    lids = {node: lid for lid, node in enumerate(nodes, 1)}

    def ident(node: Node) -> str:
        return f'"{"S" if node.is_switch else "H"}-{node.guid:016x}"'

    def port_of(node: Node, port: int) -> str:
        return f"[{port}]" + ("" if node.is_switch else f"({node.guid + (1 if fabric.planes > 1 else port):x}) ")

    lines = []
    for node in nodes:
        lines += ["", f"vendid={VENDOR_ID:#x}", f"devid={SWITCH_DEVICE_ID if node.is_switch else HCA_DEVICE_ID:#x}",
                  f"sysimgguid={node.chassis or node.guid:#x}"]
        if node.is_switch:
            lines += [f"switchguid={node.guid:#x}({node.guid:x})",
                      f'Switch\t{node.ports} {ident(node)}\t\t# "{node.desc}" enhanced port 0 lid {lids[node]} lmc 0']
        else:
            lines += [f"caguid={node.guid:#x}", f'Ca\t{node.ports} {ident(node)}\t\t# "{node.desc}"']
        for port, link in sorted(node.links.items()):
            far = link.far_end(node)
            own = "" if node.is_switch else f"lid {lids[node]} lmc 0 "
            lines.append(f"{port_of(node, port)}\t{ident(far.node)}{port_of(*far)}\t\t"
                         f'# {own}"{far.node.desc}" lid {lids[far.node]} {link.width}x{link.speed}')
    return "\n".join(lines) + "\n"
