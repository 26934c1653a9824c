"""A generated cluster whose plugs can be moved, its installer's sheet, and a person who follows a work order."""

import csv
import random
import re

from plan_support import write_topology
from support import LAB, run

HEADINGS = ["Source Rack", "Source U", "Source Device", "Source Port", "Destination Rack", "Destination U",
            "Destination Device", "Destination Port", "Cable Label", "Length (m)", "Cable Type", "Tray"]
RAILS = ("rail", "--hosts", 16, "--radix", 16, "--rails", 4)


class Cluster:
    """An end is (name, port). Names with a blank are adapters. Each switch gets four spare ports."""

    def __init__(self, folder, shape=RAILS):
        self.folder = folder
        run(LAB / "mknet", *shape, "-o", folder / "unused.net", "--cabling", folder / "built.csv", status=0)
        rows = list(csv.DictReader((folder / "built.csv").read_text().splitlines()))
        self.planned = [((row["a_desc"], int(row["a_port"])), (row["b_desc"], int(row["b_port"]))) for row in rows]
        self.peer = {near: far for link in self.planned for near, far in (link, link[::-1])}
        self.ports = max(port for _, port in self.peer) + 4
        self.names = sorted({name for name, _ in self.peer})
        boxes = sorted({name.split()[0] for name in self.names})
        self.place = {box: (f"R{i % 11 + 1}", str(i // 11 + 1)) for i, box in enumerate(boxes)}

    def topology(self, name="cluster.txt"):
        nodes = {name: (0x0002c90300000000 + 16 * (i + 1), " " not in name, 1 if " " in name else self.ports, name)
                 for i, name in enumerate(self.names)}
        return write_topology(self.folder / name, nodes, [(*a, *b) for a, b in self.peer.items() if a < b])

    def sheet(self, spell=lambda name, port: (name, port)):
        def cells(end):
            return (*self.place[end[0].split()[0]], *spell(*end))

        with open(self.folder / "sheet.csv", "w", newline="") as file:
            csv.writer(file).writerows([HEADINGS, *([*cells(a), *cells(b), f"C{i:04}", i % 7 + 1, "AOC", f"T{i % 3}"]
                                                    for i, (a, b) in enumerate(self.planned))])
        return self.folder / "sheet.csv"

    def unplug(self, end):
        """Gives the cable's other end."""
        far = self.peer.pop(end)
        del self.peer[far]
        return far

    def connect(self, one, other):
        assert one not in self.peer and other not in self.peer, f"{one} or {other} is occupied"
        self.peer[one], self.peer[other] = other, one

    def spare_port(self, chance, switch=None):
        return chance.choice([(name, port) for name in self.names if " " not in name and switch in (None, name)
                              for port in range(self.ports - 3, self.ports + 1) if (name, port) not in self.peer])

    def miswire(self, chance, count):
        """Spoils `count` cables, in rings, in chains that end in a spare port or with no cable, and alone."""
        links = chance.sample(self.planned, count)
        while links:
            size, how = chance.randint(1, 7), chance.choice(["ring", "ring", "chain", "chain", "short", "astray"])
            group, links = links[:size], links[size:]
            # The plugs in switches move. A host with no cable at all would be absent, not miswired.
            group = [(a, b) if " " in a[0] or (" " not in b[0] and chance.random() < 0.5) else (b, a) for a, b in group]
            for stays, _ in group:
                self.unplug(stays)
            for (stays, _), (_, port) in zip(group, group[1:]):
                self.connect(stays, port)
            last, is_trunk = group[-1][0], " " not in group[-1][0][0]
            if how == "ring" and len(group) > 1:
                self.connect(last, group[0][1])
            elif how == "astray" and is_trunk:
                self.connect(self.spare_port(chance, last[0]), self.spare_port(chance, chance.choice([None, group[-1][1][0]])
                                                                               if group[-1][1][0] != last[0] else None))
            elif how != "short" or not is_trunk:
                self.connect(last, self.spare_port(chance))

    def follow(self, rows):
        """Does each row of `export repairs` in turn. A port holds one plug, and a hand holds one too."""
        def end(row, side=""):
            return row[f"{side}device"], int(row[f"{side}port"] or 1)

        in_hand = None
        for row in rows:
            task = row["task"]
            if task == "unplug":
                assert not in_hand and self.unplug(end(row)) == end(row, "far_"), row
                in_hand = end(row, "far_")
                self.peer[in_hand] = None
            elif task == "plug":
                assert in_hand == end(row, "far_") and self.peer.pop(in_hand) is None, row
                self.connect(in_hand, end(row))
                in_hand = None
            elif task == "move":
                assert self.unplug(end(row, "from_")) == end(row, "far_"), row
                self.connect(end(row, "far_"), end(row))
            elif task == "remove":
                assert self.unplug(end(row)) == end(row, "far_"), row
            else:
                assert task == "connect", row
                self.connect(end(row), end(row, "far_"))
        assert not in_hand


def miswired_cluster(folder, seed, count, shape=RAILS):
    cluster = Cluster(folder, shape)
    cluster.miswire(random.Random(seed), count)
    return cluster.sheet(), cluster


def natural(text):
    return [int(piece) if piece.isdigit() else piece for piece in re.split(r"(\d+)", text)]
