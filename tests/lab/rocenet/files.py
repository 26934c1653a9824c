"""Writes what a site would bring."""

from __future__ import annotations

from pathlib import Path

from .fabric import Fabric
from .host_text import host_text
from .sonic_text import sonic_files
from .walk_text import walk_text


def write_hosts(fabric: Fabric, folder: Path, twice: bool) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for host in fabric.hosts:
        (folder / f"{host.name}.txt").write_text(host_text(host, fabric.design, twice))


def write_switches(fabric: Fabric, folder: Path, twice: bool) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for switch in fabric.switches:
        if switch.system == "sonic":
            (folder / switch.name).mkdir(exist_ok=True)
            for name, text in sonic_files(switch, twice).items():
                (folder / switch.name / name).write_text(text)
            continue
        (folder / f"{switch.name}.walk").write_text(walk_text(switch, not twice))
        if twice:
            (folder / f"{switch.name}.2.walk").write_text(walk_text(switch, True))


def write(fabric: Fabric, folder: Path, twice: bool = True, only: str = "") -> None:
    """Fills `hosts` and `switches` in the folder, or only one of them."""
    if only != "switches":
        write_hosts(fabric, folder / "hosts", twice)
    if only != "hosts":
        write_switches(fabric, folder / "switches", twice)
