from pathlib import Path

from . import example, omni_path, output
from .files import DUMPS


def payload(fabscope: str, dump: bytes) -> bytes:
    saved = output(fabscope, "snapshot", "-", "-o", "-", data=dump)
    return saved[36:38] + output("zstd", "-dc", data=saved[44:])


def seeds(fabscope: str) -> list[bytes]:
    site = (Path(__file__).parents[2] / "promises/format-2/site.fab").read_bytes()
    return [payload(fabscope, dump) for dump in (example(), omni_path()[0], *DUMPS, site)]
