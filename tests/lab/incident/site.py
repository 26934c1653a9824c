"""A simulated subnet with OpenSM and the daemon, on a clock that skips the time in which nothing happens."""

import mmap
import os
import re
import signal
import struct
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from ibnet.fabric import End, Fabric, Link, Node
from ibnet.output import net_lines

LAB = Path(__file__).resolve().parents[1]
ROOT = LAB.parents[1]
BUILD = ROOT / os.environ.get("FS_BUILD", "build")
FABSCOPE = BUILD / "fabscope"
# Nothing here may read this machine's own settings.
ENVIRONMENT = {**os.environ, "TZ": "UTC", "FABSCOPE_CONFIG_DIR": "/nonexistent", "FABSCOPE_MEMORY_DIR": "/nonexistent",
               "PATH": f"{os.environ['PATH']}:/usr/sbin:{ROOT}/build/peers/usr/sbin"}
PATIENCE, MANAGER_PATIENCE = 120, 10
QUIET_INTERVAL = 60  # seconds between sweeps while nothing happens
HEAD_START = 2 * 86400  # the clock begins so far in the past that it never reaches the present
NO_TIMEOUT = ["--timeout", "600000"]  # a loss is told at once here, and a jump of the clock must not look like one


def await_true(what: str, condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited in vain for {what}")
        time.sleep(0.005)


def port_guid(adapter: Node) -> int:
    return adapter.guid + 1


class Routes:
    """The LIDs and forwarding tables of one moment, as dump_fts prints them."""

    def __init__(self, fabric: Fabric, dump: str) -> None:
        by_guid = {node.guid: node for node in fabric.switches} | {port_guid(node): node for node in fabric.hcas}
        self.lids: dict[Node, int] = {}
        self.exits: dict[tuple[Node, int], int] = {}
        for table in dump.split("Unicast lids")[1:]:
            switch = by_guid[int(re.findall(r" guid (0x\w+)", table)[0], 16)]
            for lid, port, guid in re.findall(r"^(0x\w+) (\d+) : \(.* portguid (0x\w+)", table, re.M):
                self.lids[by_guid[int(guid, 16)]] = int(lid, 16)
                self.exits[switch, int(lid, 16)] = int(port)

    def path(self, source: Node, target: Node) -> list[Link]:
        links = [source.links[1]]
        node = links[0].far_end(source).node
        while node is not target:
            links.append(node.links[self.exits[node, self.lids[target]]])
            node = links[-1].far_end(node).node
            if len(links) > len(self.lids):
                raise RuntimeError(f"the route from {source.name} to {target.name} loops")
        return links


class Site:
    """OpenSM, the daemon and the tools run on the fabric's first adapter."""

    def __init__(self, fabric: Fabric, engine: str, scratch: Path, stack: ExitStack) -> None:
        self.fabric, self.scratch, self.stack = fabric, scratch, stack
        self.errors: Counter[tuple[End, str]] = Counter()
        self.state: Path | None = None
        self.skipped = 0.0
        self.env = {**ENVIRONMENT, "HARDWARE": "instant", "LAB_PRELOAD": str(BUILD / "libhardware.so")}
        (scratch / "fabric.net").write_text("\n".join(net_lines(fabric, [])) + "\n")
        self.env["LAB"] = self.run([LAB / "lab", "up", "--sm", "none", "fabric.net"], self.env).strip()
        stack.callback(self.run, [LAB / "lab", "down"], self.env)
        self.attached = dict(line.split("=", 1) for line in self.run([LAB / "lab", "exec", "env", "-0"], self.env).split("\0") if line)

        (scratch / "clock").write_bytes(struct.pack("qq", 0, HEAD_START * 10**9))
        with open(scratch / "clock", "r+b") as file:
            self.clock = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")
        self.clocked = {**self.attached, "JUMPING_CLOCK": str(scratch / "clock"),
                        "LD_PRELOAD": f"{BUILD / 'libjumping-clock.so'}:{self.attached['LD_PRELOAD']}"}

        # `lab` would start several processes for each action, so its `devices` runs in this one.
        os.environ.update({name: self.attached[name] for name in ("LAB", "LAB_MODEL")})
        self.devices: Any = ModuleType(__name__)
        SourceFileLoader(__name__, str(LAB / "devices")).exec_module(self.devices)
        self.devices.console = self.simulator

        files = ["partition_config_file", "qos_policy_file", "prefix_routes_file", "torus_config", "per_module_logging_file", "log_file"]
        settings = [f"{name} {scratch / name}" for name in files]
        settings += [f"dump_files_dir {scratch}", f"routing_engine {engine}", "sweep_interval 0", "force_log_flush TRUE"]
        (scratch / "opensm.conf").write_text("\n".join(settings) + "\n")
        (scratch / "log_file").touch()
        self.start_manager()

    def run(self, command: list[object], env: dict[str, str]) -> str:
        done = subprocess.run([str(word) for word in command], env=env, cwd=self.scratch, stdin=subprocess.DEVNULL,
                              capture_output=True, text=True, timeout=PATIENCE)
        if done.returncode:
            raise RuntimeError(f"{command} exited with {done.returncode}: {done.stderr}")
        return done.stdout

    def start(self, command: list[object], env: dict[str, str], log: Path) -> subprocess.Popen[bytes]:
        with open(log, "ab") as output:
            process = subprocess.Popen([str(word) for word in command], env=env, cwd=self.scratch, stdin=subprocess.DEVNULL,
                                       stdout=output, stderr=output)
        self.stack.callback(process.wait)
        self.stack.callback(process.kill)
        return process

    def simulator(self, line: str) -> str:
        folder, parts = Path(self.env["LAB"]), []
        with open(folder / "ibsim.out") as output:
            def prompted() -> bool:
                parts.append(output.read())
                return "".join(parts).endswith("sim> ")
            output.seek(0, os.SEEK_END)
            (folder / "ibsim.in").write_text(line + "\n")
            await_true(line, prompted)
        return "".join(parts).removesuffix("sim> ")

    def act(self, *words: object) -> None:
        """One of `lab`'s commands for cables and devices."""
        if self.devices.main(*map(str, words)):
            raise RuntimeError(f"the lab refused {words}")
        if words[0] == "on":
            self.errors = Counter({(end, counter): count for (end, counter), count in self.errors.items()
                                   if words[1] not in (end.node.name, end.node.host)})

    def count_errors(self, end: End, counter: str, more: int) -> None:
        self.errors[end, counter] += more
        self.simulator(f'PerformanceSet "{end.node.name}"[{end.port}] PortCounters.{counter}={self.errors[end, counter]}')

    def manager_sweeps(self) -> int:
        return (self.scratch / "log_file").read_bytes().count(b"SUBNET UP")

    def start_manager(self) -> None:
        before = self.manager_sweeps()
        env = {**self.attached, "OSM_CACHE_DIR": str(self.scratch), "OSM_TMP_DIR": str(self.scratch)}
        self.manager = self.start(["opensm", "-F", "opensm.conf"], env, self.scratch / "opensm.out")
        await_true("OpenSM to start", lambda: self.manager_sweeps() > before)

    def stop_manager(self) -> None:
        self.manager.kill()
        self.manager.wait()
        self.run([LAB / "lab", "exec", "true"], self.env)  # frees its slot in the simulator

    def manager_swept(self) -> bool:
        """The request is repeated, since OpenSM overlooks a signal that comes just before it goes to sleep."""
        before, begin, asked = self.manager_sweeps(), time.monotonic(), 0
        while self.manager_sweeps() == before:
            waited = time.monotonic() - begin
            if self.manager.poll() is not None or waited > MANAGER_PATIENCE:
                return False
            if waited >= asked:
                self.manager.send_signal(signal.SIGHUP)
                asked += 1
            time.sleep(0.005)
        return True

    def reroute(self) -> None:
        """Twice, because the first sweep to end may have begun before the latest change."""
        if not (self.manager_swept() and self.manager_swept()):
            # On the simulator, OpenSM stops sweeping on rare occasions. A new one keeps the LIDs.
            print(f"incidents: OpenSM did not sweep (exit status {self.manager.poll()}), and is started again", file=sys.stderr)
            self.stop_manager()
            self.start_manager()

    def give_lids(self, lids: dict[Node, int]) -> None:
        """A new OpenSM gives them out from its file."""
        self.stop_manager()
        (self.scratch / "guid2lid").write_text("".join(f"{node.guid if node.is_switch else port_guid(node):#018x} {lid:#06x} {lid:#06x}\n\n"
                                                       for node, lid in lids.items()))
        self.start_manager()
        if any(lids.get(node, lid) != lid for node, lid in self.routes().lids.items()):
            raise RuntimeError("OpenSM did not give out the new LIDs")

    def routes(self) -> Routes:
        return Routes(self.fabric, self.run(["dump_fts"], self.attached))

    def snapshot(self, path: Path) -> None:
        self.run([FABSCOPE, "snapshot", *NO_TIMEOUT, "-o", path], self.clocked)
        path.chmod(0o644)  # umad2sim's open() loses the mode of a new file

    def start_daemon(self, state: Path) -> None:
        self.state, log = state, state.with_name("perfmgr.log")
        options = ["--state-dir", state, "--listen", "none", "--interval", QUIET_INTERVAL, *NO_TIMEOUT]
        self.daemon = self.start([FABSCOPE, "perfmgr", *options], self.clocked, log)
        await_true("the daemon to start", lambda: "watching" in log.read_text() or self.daemon.poll() is not None)
        self.console("sweep")

    def stop_daemon(self) -> None:
        self.daemon.terminate()
        if self.daemon.wait(PATIENCE):
            raise RuntimeError(f"the daemon exited with {self.daemon.returncode}")

    def console(self, command: str) -> None:
        self.run([FABSCOPE, "console", "--state-dir", self.state, command], ENVIRONMENT)

    def now(self) -> float:
        return time.time() + self.skipped - HEAD_START

    def skip(self, seconds: float) -> None:
        self.skipped += seconds
        self.clock[0] = int(self.skipped * 10**9)

    def pass_time(self, until: float) -> None:
        """The daemon sweeps on the way, and at that time."""
        while (left := until - self.now()) > 0:
            self.skip(min(left, QUIET_INTERVAL))
            self.console("sweep")


@contextmanager
def running_site(fabric: Fabric, engine: str, scratch: Path) -> Iterator[Site]:
    with ExitStack() as stack:
        yield Site(fabric, engine, scratch, stack)
