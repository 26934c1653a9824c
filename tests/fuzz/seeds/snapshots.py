from . import example, omni_path, output
from .files import DUMPS


def payload(fabscope: str, dump: bytes) -> bytes:
    saved = output(fabscope, "snapshot", "-", "-o", "-", data=dump)
    return saved[36:38] + output("zstd", "-dc", data=saved[44:])


def seeds(fabscope: str) -> list[bytes]:
    return [payload(fabscope, dump) for dump in (example(), omni_path()[0], *DUMPS)]
