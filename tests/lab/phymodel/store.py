"""$LAB/phy: the model's own state, and a file for each device that hardware_registers.c answers from."""

import fcntl
import os
import pickle
import struct
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from . import database
from .parts import Device, Plant, Port, Refusal
from .physics import advance, recount
from .registers import device_text


def now() -> float:
    """The time of a program under jumping_clock.c, if JUMPING_CLOCK is set here too."""
    path = os.environ.get("JUMPING_CLOCK")
    skipped, behind = struct.unpack("qq", Path(path).read_bytes()[:16]) if path else (0, 0)
    return time.time() + float(skipped - behind) / 1e9


class Store:
    def __init__(self, lab: Path, plant: Plant) -> None:
        self.folder, self.plant = lab / "phy", plant

    def create(self, age: float) -> None:
        self.folder.mkdir(exist_ok=True)
        for flag in ("ndr", "pm-keys"):
            (self.folder / flag).unlink(missing_ok=True)
        rows = database.table()
        (self.folder / "layout").write_text("".join(f"{name} {first} {width}\n" for name, first, width in rows))
        for selector in ("switch/PPCNT/grp=", "switch/PDDR/page_select="):
            register = selector.split("/")[1]
            self.plant.pages |= {f"{register}/{name.removeprefix(selector)}": value for name, value, _ in rows if name.startswith(selector)}
        if self.plant.generation == "NDR":
            (self.folder / "ndr").touch()
        start = now()
        for device in self.plant.devices.values():
            device.since, device.age = start, age
        self.publish(self.plant.devices.values(), self.plant.ports(), always=True)
        self.save()

    def save(self) -> None:
        (self.folder / "state").write_bytes(pickle.dumps(self.plant))

    def publish(self, devices: Iterable[Device], changed: Iterable[Port] = (), always: bool = False) -> None:
        """Readers wait meanwhile. One that saw an old rate past the time of its change could see a count fall."""
        devices = list(devices)
        with open(self.folder / "lock", "a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            lock.write(".")  # tells them to read the files again
            moment = now()
            for device in devices:
                advance(device, moment - device.since)
                device.since = moment
            for port in changed:
                recount(self.plant, port, always)
            for device in devices:
                (self.folder / f"{device.guid:016x}").write_text(device_text(self.plant, device))

    def publish_ports(self, ports: Iterable[Port], always: bool) -> None:
        """With all that their change can touch: the ports on their modules, and the peers of those."""
        plant = self.plant
        near = [user for port in ports for user in plant.sharing(port)]
        changed = {port.place: port for port in [*near, *filter(None, map(plant.peer, near))]}
        self.publish({name: plant.devices[name] for name, _ in changed}.values(), changed.values(), always)


@contextmanager
def opened(lab: Path) -> Iterator[Store]:
    if not (lab / "phy/state").exists():
        raise Refusal("this lab has no physical layer; `lab phy init` gives it one")
    with open(lab / "phy/state", "rb") as state:
        fcntl.flock(state, fcntl.LOCK_EX)
        store = Store(lab, pickle.load(state))
        yield store
        store.save()
