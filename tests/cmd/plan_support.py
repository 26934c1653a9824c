"""Small InfiniBand fabrics as topology text, for the tests of plans, shapes, diffs and exports."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from support import LAB, fabscope, run


@dataclass
class Net:
    topology: Path  # as ibnetdiscover would print it
    net: Path  # for the simulator
    plan: Path
    truth: dict


def mknet(folder, *arguments, name="fabric"):
    net, plan, truth = (folder / f"{name}.{kind}" for kind in ("net", "csv", "json"))
    run(LAB / "mknet", *arguments, "-o", net, "--cabling", plan, "--truth", truth, status=0)
    text = net.read_text()
    nodes = {ident: (int(guid, 16), kind == "Switch", int(ports), desc) for guid, kind, ports, ident, desc
             in re.findall(r'guid=(\w+)\n(Switch|Ca) (\d+) "(.*?)" # "(.*?)"', text)}
    links, at = [], None
    for line in text.splitlines():
        if found := re.match(r'(?:Switch|Ca) \d+ "(.*?)"', line):
            at = found[1]
        elif (found := re.match(r'\[(\d+)\] "(.*?)"\[(\d+)\] # lid 0 (\w+)', line)) and at < found[2]:
            links.append((at, int(found[1]), found[2], int(found[3]), found[4]))
    topology = write_topology(folder / f"{name}.txt", nodes, links)
    return Net(topology, net, plan, json.loads(truth.read_text()))


def write_topology(path, nodes, links, first_lid=1, system=None):
    """`nodes` maps an id to (GUID, is a switch, ports, name); a link is (id, port, id, port[, rate])."""
    lids = {ident: first_lid + i for i, ident in enumerate(nodes)}
    ports = {ident: {} for ident in nodes}
    for a, a_port, b, b_port, *rate in links:
        ports[a][a_port] = (b, b_port, rate[0] if rate else "4xHDR")
        ports[b][b_port] = (a, a_port, rate[0] if rate else "4xHDR")

    def ident_of(node):
        return f'"{"S" if nodes[node][1] else "H"}-{nodes[node][0]:016x}"'

    def port_of(node, number):
        return f"[{number}]" + ("" if nodes[node][1] else f"({nodes[node][0] + number:x})")

    lines = []
    for node, (guid, is_switch, count, name) in nodes.items():
        if not ports[node]:
            continue
        lines += ["", "vendid=0x2c9", f"sysimgguid={(system or {}).get(node, guid):#x}"]
        if is_switch:
            lines += [f"switchguid={guid:#x}({guid:x})",
                      f'Switch\t{count} {ident_of(node)}\t\t# "{name}" enhanced port 0 lid {lids[node]} lmc 0']
        else:
            lines += [f"caguid={guid:#x}", f'Ca\t{count} {ident_of(node)}\t\t# "{name}"']
        for number, (far, far_port, rate) in sorted(ports[node].items()):
            own = "" if is_switch else f"lid {lids[node] + 1000 * (number - 1)} lmc 0 "
            far_lid = lids[far] + (0 if nodes[far][1] else 1000 * (far_port - 1))
            lines.append(f'{port_of(node, number)}\t{ident_of(far)}{port_of(far, far_port)}\t\t'
                         f'# {own}"{nodes[far][3]}" lid {far_lid} {rate}')
    path.write_text("\n".join(lines) + "\n", errors="surrogateescape")
    return path


def by_names(path, links, ports=40, **options):
    """A fabric from links between names. Those with a blank are adapters; GUIDs follow the names."""
    names = sorted({link[i] for link in links for i in (0, 2)})
    nodes = {name: (0x0002c90300000000 + 16 * (i + 1), " " not in name, 1 if " " in name else ports, name)
             for i, name in enumerate(names)}
    return write_topology(path, nodes, links, **options)


def routed(folder, links, ports=40, without=()):
    """by_names(), and a dump of tables with the shortest routes, but for the switches in `without`."""
    topology, tables = by_names(folder / "topology", links, ports), folder / "tables"
    names = sorted({link[i] for link in links for i in (0, 2)})
    inlets = {name: [] for name in names}
    for a, a_port, b, b_port in links:
        inlets[a].append((b, b_port))
        inlets[b].append((a, a_port))
    entries = {name: [] for name in names if " " not in name}
    for lid, name in enumerate(names, 1):
        exits, queue = {name: 0}, [name]
        for at in queue:
            for far, port in inlets[at]:
                if far in entries and far not in exits:
                    exits[far] = port
                    queue.append(far)
        for switch in exits.keys() & entries.keys():
            entries[switch].append(f"{lid:#06x} {exits[switch]:03}\n")
    tables.write_text("".join(
        f"Unicast lids [0x0-{len(names):#x}] of switch Lid {i + 1} guid {0x0002c90300000000 + 16 * (i + 1):#018x} ({name}):\n"
        f"{''.join(entries[name])}{len(entries[name])} valid lids dumped\n"
        for i, name in enumerate(names) if name in entries and name not in without))
    return topology, tables


def as_json(command, *arguments, status=None):
    done = fabscope(command, "--json", *arguments, status=status)
    assert done.returncode in (0, 1, 2), done.stderr
    return json.loads(done.stdout)


def of_kind(result, *kinds):
    return [finding for finding in result["findings"] if finding["kind"] in kinds]


def places(finding):
    return {(port["guid"], port["port"]) for port in finding["ports"]}


def ends(*links):
    """The places of links as mknet's truth gives them."""
    return {(link[side]["guid"], link[side]["port"]) for link in links for side in "ab"}
