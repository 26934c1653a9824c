"""A simulated InfiniBand subnet for a benchmark."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import BUILD, FABSCOPE, LAB, Command

RECORD = 320  # bytes for each MAD that the hardware model records


class Subnet:
    def __init__(self, folder: Path, directory: str) -> None:
        self.folder, self.directory = folder, directory

    def lab(self, *words: object, model: str | None = None) -> str:
        env = {**os.environ, "LAB": self.directory}
        if model is not None:
            env.update(LAB_PRELOAD=str(BUILD / "libhardware.so"), HARDWARE=model)
        done = subprocess.run([LAB / "lab", *map(str, words)], env=env, cwd=self.folder, text=True,
                              stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        if done.returncode not in (0, 1, 2):
            raise SystemExit(f"{words} exited with {done.returncode}: {done.stderr[-2000:]}")
        return done.stderr

    def seconds(self, command: Command, runs: int = 1, model: str | None = None) -> float:
        """The fastest run, timed inside the lab so that attaching to it does not count."""
        timed = ["bash", "-c", 'TIMEFORMAT=@%3R; time "$@"', "-", *command]
        return min(float(self.lab("exec", *timed, model=model).rsplit("@", 1)[1]) for _ in range(runs))

    def seconds_to_stop(self, after: float) -> float:
        """From Ctrl-C, which comes in mid-sweep, to the end of `snapshot`."""
        saved = self.folder / "interrupted.fab"
        interrupted: Command = ["timeout", "-s", "INT", after, FABSCOPE, "snapshot", "-o", saved]
        taken = self.seconds(["sh", "-c", '"$@"; [ $? = 124 ] || exit 9', "-", *interrupted]) - after
        if list(self.folder.glob(f"{saved.name}*")):
            raise SystemExit("an interrupted snapshot left a file")
        return taken

    def record(self, command: Command, model: str = "") -> tuple[Path, int]:
        """The MADs that a command sends, and their count."""
        path = self.folder / "mads"
        path.unlink(missing_ok=True)
        self.lab("exec", *command, model=f"{model} instant record={path}")
        return path, path.stat().st_size // RECORD


@contextmanager
def subnet(hosts: int, *options: str) -> Iterator[Subnet]:
    with tempfile.TemporaryDirectory() as name:
        net = Path(name, "fabric.net")
        subprocess.run([LAB / "mknet", "fattree", "--hosts", str(hosts), "-o", net], check=True)
        up = [str(LAB / "lab"), "up", "--engine", "ftree", "--timeout", "1800", *options, str(net)]
        directory = subprocess.check_output(up, text=True)
        made = Subnet(Path(name), directory.strip())
        try:
            yield made
        finally:
            made.lab("down")
