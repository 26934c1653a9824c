"""A simulated InfiniBand subnet for a test, and the hardware model over it."""

import csv
import json
import os
from collections import namedtuple
from contextlib import contextmanager

from support import BUILD, FABSCOPE, LAB, fabscope, run

MODEL = BUILD / "libhardware.so"
SMP, DIRECTED, SA, PMA = 0x01, 0x81, 0x03, 0x04
GET, SET, GET_TABLE = 0x01, 0x02, 0x12
Sent = namedtuple("Sent", "outcome mgmt_class method attribute modifier lid sl first_word")


class Subnet:
    def __init__(self, folder, directory, truth):
        self.folder, self.truth = folder, truth
        self.env = {**os.environ, "LAB": directory}
        self.log = folder / "mads.log"
        self.lids = {}

    def lab(self, *words):
        return run(LAB / "lab", *words, env=self.env, status=0).stdout

    def lid(self, node):
        if node not in self.lids:
            self.lids[node] = int(self.lab("lid", node))
        return self.lids[node]

    def guid(self, node):
        return next(row["guid"] for row in self.truth["nodes"] if row["node"] == node)

    def planned_links(self):
        rows = csv.DictReader((self.folder / "plan.csv").read_text().splitlines())
        return {frozenset((int(row[f"{end}_guid"], 16), int(row[f"{end}_port"])) for end in "ab") for row in rows}

    def ports_in(self, snapshot):
        """The record of each port that is up, by its node's name and its number."""
        systems = report(self.folder / snapshot, "comps")["systems"]
        return {(node["node_desc"], port["port_num"]): port for system in systems
                for node in system["nodes"] for port in node["ports"] if port["port_state"] != "Down"}

    def environment(self, model):
        """`model` holds the hardware model's settings; None is the bare simulator."""
        if model is None:
            return self.env
        self.log.unlink(missing_ok=True)
        return {**self.env, "LAB_PRELOAD": str(MODEL), "HARDWARE": f"log={self.log} {model}"}

    def run(self, *command, model=None, **options):
        done = run(LAB / "lab", "exec", *command, env=self.environment(model), cwd=self.folder, **options)
        done.stderr = "".join(line for line in done.stderr.splitlines(True) if "sim_connect" not in line)
        return done

    def fabscope(self, command, *arguments, model=None, **options):
        # Where a loss is told at once, a long timeout keeps a busy machine from causing retries.
        patience = ["--timeout", 60000] if model is None or "instant" in model else []
        return self.run(FABSCOPE, command, *patience, *arguments, model=model, **options)

    def check(self, *arguments, **options):
        done = self.fabscope("check", "--json", *arguments, **options)
        assert done.returncode in (0, 1, 2), done.stderr
        return json.loads(done.stdout)

    def sent(self):
        """What the latest command under the model sent."""
        rows = (line.split() for line in self.log.read_text().splitlines(True) if line.endswith("\n"))
        return [Sent(row[0], *map(int, row[1:])) for row in rows]


@contextmanager
def subnet(folder, shape, *options):
    """`shape` is mknet's arguments, or the text of a net file; `options` are the lab's."""
    net, truth = folder / "fabric.net", folder / "truth.json"
    if "\n" in shape:
        net.write_text(shape)
        truth.write_text("{}")
    else:
        run(LAB / "mknet", *shape.split(), "-o", net, "--truth", truth, "--cabling", folder / "plan.csv", status=0)
    directory = run(LAB / "lab", "up", *options, net, status=0).stdout.strip()
    made = Subnet(folder, directory, json.loads(truth.read_text()))
    try:
        yield made
    finally:
        made.lab("down")


def report(snapshot, name):
    done = fabscope("report", "-X", snapshot, "-o", name, "-d", 9, "--json", status=0)
    return json.loads(done.stdout)["reports"][name]


def links_in(snapshot):
    """Each link's record, by the set of its ends."""
    return {frozenset((int(port["node_guid"], 16), port["port_num"]) for port in link["ports"]): link
            for link in report(snapshot, "links")["links"]}


def serious(result):
    return [finding for finding in result["findings"] if finding["severity"] != "info"]
