import re

from . import ROOT, example, omni_path
from .snapshots import payload

POINTS = [b"", b"nodepat:leaf*:port:1", b"", b"route:nodetype:FI:nodetype:FI", b"", b"nodepatfile:n*\nleaf*\n", b"",
          b"nodepairpatfile:n*:n*\n", b"", b"portstate:active", b"cabinfvendsnpat:*"]


def seeds(fabscope: str) -> list[bytes]:
    """Every report, in every format, on both fabrics."""
    registry = re.search(r'names\[\] = \{(.*?)"none"', (ROOT / "src/report/registry.c").read_text(), re.S)
    assert registry
    xml, topology = omni_path()
    fabrics = [payload(fabscope, xml), payload(fabscope, example())]
    return [bytes([number, form, 10 if form % 2 else 4, form]) + POINTS[(number + form) % len(POINTS)] + b"\0"
            + (topology if re.match("verify|links|nodes", name) else b"") + b"\0" + fabric
            for number, name in enumerate(re.findall(r'"(\w+)"', registry[1])) for form in range(4) for fabric in fabrics]
