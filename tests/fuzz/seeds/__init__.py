"""Each target's first inputs: module NAME has `seeds(fabscope)`, for target_NAME.c."""

import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
EXAMPLE = ROOT / "examples/faulty-fabric"


def output(*command: object, data: bytes = b"") -> bytes:
    return subprocess.run([str(word) for word in command], input=data, stdout=subprocess.PIPE, check=True).stdout


def example() -> bytes:
    return b"".join(path.read_bytes() for path in sorted(EXAMPLE.iterdir()))


def omni_path() -> tuple[bytes, bytes]:
    """A small fabric with every fault: its snapshot XML and its topology XML."""
    with tempfile.NamedTemporaryFile() as topology:
        xml = output(ROOT / "tests/lab/mksnapshot", "--hosts", 4, "--fault", "all", "--topology", topology.name)
        return xml, Path(topology.name).read_bytes()
