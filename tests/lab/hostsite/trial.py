"""Plants a fault in one host, runs `check`, and says what is wrong with the result."""

import copy
import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

from ibnet.fabric import Dice
from ibnet.output import topology_text

from .faults import FAULTS
from .lines import snapshot_text
from .root import write_root
from .site import Host, make_fabric, make_hosts

# What `check` is given: all hosts' files, the fabric too, or the one host and a good one as its plan.
INPUTS = ("hosts", "fabric", "plan")


def errors_text(hosts: list[Host]) -> str:
    """As ibqueryerrors prints it; empty if the fabric shows none."""
    return "".join(f'Errors for "{host.name} {adapter.name}"\n'
                   f'   GUID {adapter.guid + 1:#x} port 1: [SymbolErrorCounter == {adapter.errors_in_fabric}]\n'
                   "\n## Summary: 1 nodes checked, 1 bad nodes found\n##          1 ports checked, 1 ports have errors beyond threshold\n"
                   for host in hosts for adapter in host.adapters if adapter.errors_in_fabric)


def applies(name: str, given: str, model: str) -> bool:
    fault = FAULTS[name]
    return not (fault.needs_fabric and given != "fabric" or fault.needs_similar and given == "plan" or fault.needs_gpus and model != "gpu")


class Site:
    def __init__(self, fabscope: Path, folder: Path, count: int, seed: int, rails: int = 8) -> None:
        self.fabscope, self.folder, self.seed = fabscope.resolve(), folder, seed
        self.sound = make_hosts(count, seed, rails)

    def run(self, *arguments: str, host: Host | None = None) -> str:
        """With `host`, on a sysfs of that host."""
        env = {**os.environ, "FABSCOPE_MEMORY_DIR": "/nonexistent", "FABSCOPE_CONFIG_DIR": "/nonexistent"}
        if host:
            shutil.rmtree(self.folder / "root", ignore_errors=True)
            write_root(self.folder / "root", host)
            env["FABSCOPE_ROOT"] = str(self.folder / "root")
        done = subprocess.run([self.fabscope, *arguments], cwd=self.folder, env=env, capture_output=True, text=True, timeout=120)
        if done.returncode not in (0, 1, 2):
            raise SystemExit(f"fabscope {' '.join(arguments)} exited with {done.returncode}: {done.stderr}")
        return done.stdout

    def snapshot_by_sysfs(self, host: Host) -> str:
        """It gets the host's time, beside which the other files are not stale."""
        return re.sub(r" time=\d+", f" time={host.time}", self.run("snapshot", "--host", "-o", "-", host=host), count=1)

    def check(self, hosts: list[Host], given: str, subject: Host, by_sysfs: bool) -> list[dict[str, Any]]:
        """With `by_sysfs`, fabscope itself reads `subject`."""
        fabric = make_fabric(self.sound, hosts) if given == "fabric" else None
        files = {"fabric.txt": topology_text(fabric), "errors.txt": errors_text(hosts)} if fabric else {}
        arguments: list[str] = []
        if given == "plan":
            good = next(host for host in self.sound if host.model == subject.model and host.name != subject.name)
            (self.folder / "good.txt").write_text(snapshot_text(good))
            arguments, hosts = ["--plan", "good.txt"], [subject]
        if given == "plan" and by_sysfs:
            return list(json.loads(self.run("check", "--json", "--host", *arguments, host=subject))["findings"])
        files["hosts.txt"] = "".join(self.snapshot_by_sysfs(host) if by_sysfs and host is subject else snapshot_text(host)
                                     for host in hosts if host.sends_file)
        for name, text in files.items():
            (self.folder / name).write_text(text)
        return list(json.loads(self.run("check", "--json", *arguments, *(name for name in files if files[name])))["findings"])

    def try_sound(self, given: str, model: str, by_sysfs: bool) -> list[str]:
        subject = Dice(self.seed).choice([host for host in self.sound if host.name.startswith(model)])
        return [f"false: {finding['summary']}" for finding in self.check(self.sound, given, subject, by_sysfs)
                if not is_aside(finding, given)]

    def try_fault(self, name: str, given: str, model: str, by_sysfs: bool) -> list[str]:
        """Empty if the fault is the only finding, is at its host, and lists just that host."""
        dice, fault = Dice(f"{self.seed}/{name}/{model}"), FAULTS[name]
        sound = dice.choice([host for host in self.sound if host.name.startswith(model)])
        victim = copy.deepcopy(sound)
        fault.plant(victim, dice.choice([adapter for adapter in victim.adapters if adapter.is_in_fabric]))
        findings = [finding for finding in self.check([victim if host is sound else host for host in self.sound], given, victim, by_sysfs)
                    if not is_aside(finding, given)]
        right = [finding for finding in findings if finding["kind"] == fault.kind and finding["severity"] != "info"
                 and {port["host"] for port in finding["ports"] if "host" in port} == {victim.name}
                 and finding["hosts"] == [victim.name] * fault.drains][:1]
        return [f"missed at {victim.name}"] * (not right) + [f"false: {finding['summary']}" for finding in findings if finding not in right]


def is_aside(finding: dict[str, Any], given: str) -> bool:
    """A host that is read alone shows its routine retries, as info."""
    return given == "plan" and finding["kind"] == "transport" and finding["severity"] == "info"
