"""A simulated subnet with a store for repairs.

node001 runs the manager and the commands. Each leaf has two hosts in ports 1 and 2, and its ports 3 and 4 lead to
spine001 and spine002. node003 has two adapters, one on leaf002 and one on leaf003.
"""

import json
import subprocess
from contextlib import contextmanager

from monitor import Daemon, Subnet, until
from support import BUILD, FABSCOPE, fabscope

SET, DIRECTED, PORT_INFO, NODE_INFO = 0x02, 0x81, 0x15, 0x11
RECORD_SIZE, MAD_AT = 320, 64


class RepairLab(Subnet):
    def __init__(self, folder, **options):
        super().__init__(folder, **{"rename": [("node005 mlx5_0", "node003 mlx5_1")], **options})
        self.state, self.recorded, self.hold = folder / "daemon/state", folder / "mads", folder / "hold"
        self.state.parent.mkdir(exist_ok=True)

    def environment(self, model="", host=None):
        """With `firmware` the model answers NVIDIA's class, which the simulator would pass to OpenSM, and crash it."""
        self.recorded.unlink(missing_ok=True)
        env = {**self.attached, "HARDWARE": f"instant firmware record={self.recorded} {model}",
               "FABSCOPE_MEMORY_DIR": str(self.state), "SUDO_USER": "ann"}
        return {**env, "SIM_HOST": host} if host else env

    def fabscope(self, *words, model="", host=None, **options):
        return fabscope(*words, env=self.environment(model, host), cwd=self.folder, **options)

    def repair(self, *words, status=0, **options):
        # Here a loss is told at once, so the long timeout only keeps a busy machine from causing retries.
        return self.fabscope("repair", "--timeout", 60000, *words, status=status, **options)

    def step(self, *words, **options):
        return json.loads(self.repair(*words, "--json", **options).stdout)

    def restore(self, link, *words, **options):
        """OpenSM passes over a trap that comes too often, so it is told to sweep."""
        result = self.step("restore", link, "--yes", "--wait", 0, *words, **options)
        self.bring_up(result["ports"][0]["node"], result["ports"][0]["port"])
        return result

    def bring_up(self, node, port):
        until(lambda: self.port_state(node, port)[1] == "LinkUp")
        self("sweep")

    def verify(self, link, *words, **options):
        return self.step("verify", link, "--for", "50ms", *words, **options)

    def repairs(self):
        return self.step("list", "--all")["repairs"]

    def findings(self, *words, **options):
        """Those of a live check, but for what any such small subnet has."""
        done = self.fabscope("check", "--json", "--timeout", 60000, *words, **options)
        return [finding for finding in json.loads(done.stdout)["findings"]
                if finding["kind"] not in ("subnet-manager", "route-imbalance")]

    def kinds(self, *words, **options):
        return sorted(finding["kind"] for finding in self.findings(*words, **options))

    def mads(self):
        """What the latest command sent."""
        data = self.recorded.read_bytes() if self.recorded.exists() else b""
        return [data[at + MAD_AT:at + RECORD_SIZE] for at in range(0, len(data), RECORD_SIZE)]

    def sets(self):
        return [mad for mad in self.mads() if mad[3] == SET]

    def port_state(self, node, port):
        """As infiniband-diags reads it: the logical and the physical state."""
        lines = self("exec", "smpquery", "portinfo", self("lid", node).strip(), port).splitlines()
        fields = {line.partition(":")[0]: line.partition(":")[2].lstrip(".") for line in lines}
        return fields["LinkState"], fields["PhysLinkState"]

    @contextmanager
    def held(self, mad, *words, model=""):
        """A repair command that is held up, during the block, just before it sends this MAD: "CLASS METHOD NTH"."""
        self.hold.write_text(mad)
        env = {**self.environment(model), "HOLD_MAD": str(self.hold)}
        env["LD_PRELOAD"] = f"{BUILD / 'libhold-mad.so'}:{env['LD_PRELOAD']}"
        with self.started(*words, env=env) as process:
            until(lambda: self.hold.with_suffix(".held").exists() or process.poll() is not None)
            assert process.poll() is None, process.communicate()
            try:
                yield process
            finally:
                self.hold.with_suffix(".held").unlink()
            process.out, process.err = process.communicate(timeout=120)

    @contextmanager
    def started(self, *words, env):
        command = [str(word) for word in (FABSCOPE, "repair", "--timeout", 60000, *words)]
        with subprocess.Popen(command, env=env, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            try:
                yield process
            finally:
                process.kill()

    def daemon(self, *options, **more):
        return Daemon(self, self.state.parent, "--timeout", 60000, *options, **more)


def attribute(mad):
    return int.from_bytes(mad[16:18], "big")


def during_the_watch(lab, link, change, *words, **options):
    """Makes the change just before the second sweep. Gives the finished command."""
    lab.repair("verify", link, "--for", "10ms", status=None, **options)
    second_sweep = [at for at, mad in enumerate(lab.mads()) if mad[1] == DIRECTED and (attribute(mad), mad[7]) == (NODE_INFO, 0)][-1]
    count = sum(mad[1] == DIRECTED for mad in lab.mads()[:second_sweep])
    with lab.held(f"{DIRECTED} 1 {count + 1}", "verify", link, "--for", "10ms", *words, **options) as process:
        change()
    return process
