"""Each fault, planted while the daemon runs, is an alarm with the key of a live check, and ends when it is removed."""

import json
import sys
from functools import partial

import pytest
from monitor import Daemon, Subnet, until
from support import FABSCOPE, LAB, check, run

sys.path.insert(0, str(LAB))
from ibnet.faults import FAULTS as GENERATED  # noqa: E402

TREE, RAILS = "fattree --hosts 32 --radix 16", "rail --hosts 4"
UNITS = dict.fromkeys(["half-unit", "half-uplinks"], "rail --hosts 12 --rails 4 --radix 8")  # these need rails
MODEL = "instant cables firmware"
CABLE = ("leaf002", 9)


def end(record):
    return record["node"], record["port"]


def replay(fault):
    """The lab's commands that make one of mknet's faults, and those that undo it."""
    kind = fault["kind"]
    if kind in ("dead-leaf", "dead-spine"):
        return [("off", fault["node"])], [("on", fault["node"])]
    if kind in ("rack-off", "host-off"):
        adapters = [link["a"]["node"] for link in fault["links"]]
        hosts = dict.fromkeys(adapter.partition("-")[0] for adapter in adapters)
        return [("off", host) for host in hosts], [("on", host) for host in hosts]
    if kind == "half-unit":
        leaves = sorted({link["a"]["node"] for link in fault["links"] if link["a"]["node"].startswith("leaf")})
        return [("off", leaf) for leaf in leaves], [("on", leaf) for leaf in leaves]
    if kind in ("missing", "absent", "half-uplinks"):
        return [[(verb, *end(link["a"])) for link in fault.get("links", [fault])] for verb in ("unlink", "relink")]
    if kind == "swap":
        return [[("unlink", *end(link["a"])) for link in links] + [("link", *end(link["a"]), *end(link["b"])) for link in links]
                for links in (fault["actual"], fault["expected"])]
    if kind in ("width", "speed"):
        return [[("retrain", *end(fault["a"]), *["4x"] * (kind == "speed"), fault[rate])] for rate in ("actual", "expected")]
    if kind == "dupdesc":
        return [("plant", fault["node"], "name", fault["actual"])], [("mend", fault["node"])]
    assert kind == "errors"
    return [[("set", *end(fault["at"]), *(f"{name}={count * times}" for name, count in fault["counters"].items()))]
            for times in (1, 0)]


def planted(node, *fault):
    return [("plant", node, *fault)], [("mend", node)]


def hung(node):
    """The simulator counts each lost MAD as a receive error, so the node is restarted, as a real one would be."""
    return [("drop", node, "all", 100)], [("off", node), ("drop", node, "all", 0), ("on", node)]


# A word in braces is that node's LID. The kind is the one that a live check must find.
MODELLED = {
    "disabled port": ("link-missing", [("disable", *CABLE)], [("enable", *CABLE)]),
    "flapping link": ("link-flapping", [("retrain", *CABLE, "4x")] * 11,
                      [("set", *place, "LinkDownedCounter=0") for place in (CABLE, ("spine001", 5))]),
    "hung leaf": ("node-unresponsive", *hung("leaf003")),
    "hung host": ("node-unresponsive", *hung("node020")),
    "no manager": ("subnet-manager", [("stop-sm",)], [("start-sm",)]),
    "route to another host": ("route-broken", *planted("leaf002", "route", "{node020}", 1)),
    "hole in a table": ("route-broken", *planted("leaf002", "route", "{node020}", 255)),
    "p-key": ("default-p-key", *planted("node020", "p-key", 1, 0, "0x8001")),
    "mtu": ("link-mtu", *planted("leaf002", "mtu", 9, 512)),
    "lanes": ("link-vl", *planted("leaf002", "patch", "1:0x15:9:344:4:1")),
    "hot cable": ("cable", *planted("leaf002", "cable", 9, 22, 90)),
    "old firmware": ("firmware", *planted("node020", "firmware", "28.12.1000")),
    "no lid": ("invalid-lid", *planted("node020", "patch", "1:0x15:1:128:16:0")),
    "shared lid": ("duplicate-lid", *planted("node020", "patch", "1:0x15:1:128:16:{node021}")),
    "inactive link": ("link-inactive", *planted("leaf002", "patch", "1:0x15:9:260:4:2")),
}


def above_info(items):
    return {item["key"] for item in items if item["severity"] != "info"}


class Watch:
    def __init__(self, subnet, daemon):
        self.subnet, self.daemon, self.seen = subnet, daemon, None

    def do(self, commands):
        for command in commands:
            self.subnet(*(str(word).format_map(self) for word in command))

    def __getitem__(self, node):
        return self.subnet("lid", node).strip()

    def live(self):
        command = [FABSCOPE, "check", "--json", "--cables", "--timeout", 60000, "--memory", self.daemon.state]
        done = run(LAB / "lab", "exec", *command, env={**self.subnet.env, "HARDWARE": MODEL}, cwd=self.subnet.folder)
        assert done.returncode in (0, 1, 2), done.stderr
        return json.loads(done.stdout)["findings"]

    def active(self):
        return [alarm for alarm in self.daemon.alarms() if alarm["active"]]

    def agrees(self, sound, kind):
        """A finding that is only info need be no alarm, but the daemon must know of it."""
        news = [finding for finding in self.live() if finding["key"] not in sound]
        alarms = self.active()
        known = {item["key"] for item in alarms + check("--state-dir", self.daemon.state)["findings"]}
        self.seen = {name: [(item["key"], item["severity"], item["summary"]) for item in items]
                     for name, items in (("live", news), ("alarms", alarms))}
        telling = [finding["key"] for finding in news if kind in (None, finding["kind"])]
        return any(key in known for key in telling) and above_info(alarms) == above_info(news)

    def has_ended(self, keys):
        self.seen = [(alarm["key"], alarm["severity"], alarm["summary"]) for alarm in self.active()]
        return not any(key in keys or severity != "info" for key, severity, _ in self.seen)

    def holds(self, condition):
        """It comes true, and still is once the daemon has had time to raise what it was holding back."""
        try:
            until(lambda: condition() and not self.daemon.await_sweeps(12) and condition(), 30)
        except AssertionError as error:
            raise AssertionError(json.dumps(self.seen, indent=1)) from error


def watch_fault(folder, shape, kind, plant, remove, options=()):
    net = run(LAB / "mknet", *shape.split(), status=0).stdout
    # OpenSM ignores a trap that comes often, so it must also look by itself, as it does at a site.
    with Subnet(folder, net=net, options=["--sm-opt", "sweep_interval 1"]) as subnet, \
            Daemon(subnet, folder, "--rediscover", 1, "--timeout", 60000, *options, interval="0.1", env={"HARDWARE": MODEL}) as daemon:
        watch = Watch(subnet, daemon)
        daemon("rediscover")
        sound = watch.live()
        assert not above_info(sound) and not above_info(watch.active())
        watch.do(plant)
        watch.holds(partial(watch.agrees, {finding["key"] for finding in sound}, kind))
        keys = {alarm["key"] for alarm in watch.active()}
        watch.do(remove)
        watch.holds(partial(watch.has_ended, keys))


# Counts cannot be taken back, so their alarms end with the quiet time.
SOON_QUIET = ["--quiet-time", 8]


@pytest.mark.parametrize("shape, kind", [(UNITS.get(kind, TREE), kind) for kind in GENERATED]
                         + [(RAILS, "absent"), (RAILS, "host-off")])
@pytest.mark.plain_build
def test_a_generated_fault(tmp_path, shape, kind):
    run(LAB / "mknet", *shape.split(), "--faults", kind, "--truth", tmp_path / "truth.json", status=0)
    [fault] = json.loads((tmp_path / "truth.json").read_text())["faults"]
    watch_fault(tmp_path, shape, None, *replay(fault), SOON_QUIET if kind == "errors" else [])


@pytest.mark.parametrize("name", MODELLED)
def test_a_modelled_fault(tmp_path, name):
    watch_fault(tmp_path, TREE, *MODELLED[name], SOON_QUIET if name == "flapping link" else [])
