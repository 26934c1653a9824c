"""NVIDIA's register database (prm_dbs in mstflint), as the table that hardware_layout.c reads.

A row is a name and two numbers: a field's first bit, counted from the top of the register, and its
width; or a constant, and 0.

    switch/PDDR/Module_info_page/voltage 688 16
    switch/PDDR/page_select=Module_info_page 3 0
"""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, parse

DATABASES = Path(__file__).resolve().parents[3] / "build/peers/usr/share/mstflint/prm_dbs"
REGISTERS = "PPCNT PDDR PPHCR PMLP PLIB PMAOS MTMP MFCR MFSM MFSL FORE".split()
Row = tuple[str, int, int]

# What Debian's copy, of 2022, lacks. The places are those of mstflint 4.36, in the database's
# notation, but counted from the start of the register. The names are ours.
NEWER_FIELDS = [
    ("PPCNT/Physical_Layer_Counters/link_down_events", "0xc8.0", "0x4.0"),
    ("PPCNT/Physical_Layer_Counters/successful_recovery_events", "0xcc.0", "0x4.0"),
    ("PPCNT/Physical_Layer_Counters/unintentional_link_down_events", "0xf8.0", "0x4.0"),
    ("PPCNT/Physical_Layer_Counters/intentional_link_down_events", "0xfc.0", "0x4.0"),
    ("PPCNT/Physical_Layer_Statistical_Counters/raw_ber_coef_lane0", "0x74.16", "0x0.4"),
    ("PPCNT/Physical_Layer_Statistical_Counters/raw_ber_magnitude_lane0", "0x74.24", "0x0.8"),
    ("PPCNT/Physical_Layer_Statistical_Counters/raw_ber_coef_lane1", "0x74.0", "0x0.4"),
    ("PPCNT/Physical_Layer_Statistical_Counters/raw_ber_magnitude_lane1", "0x74.8", "0x0.8"),
    ("PPCNT/Physical_Layer_Statistical_Counters/raw_ber_coef_lane2", "0x78.16", "0x0.4"),
    ("PPCNT/Physical_Layer_Statistical_Counters/raw_ber_magnitude_lane2", "0x78.24", "0x0.8"),
    ("PPCNT/Physical_Layer_Statistical_Counters/raw_ber_coef_lane3", "0x78.0", "0x0.4"),
    ("PPCNT/Physical_Layer_Statistical_Counters/raw_ber_magnitude_lane3", "0x78.8", "0x0.8"),
    ("PDDR/link_down_info/down_intent", "0x8.4", "0x0.4"),
]


def bits(text: str) -> int:
    """The database writes bytes in hex, a dot, and bits."""
    whole, _, rest = text.partition(".")
    return 8 * int(whole or "0", 16) + int(rest or "0")


def position(offset_text: str, size_text: str) -> tuple[int, int]:
    """The first bit and the width. Within a word, the database counts from the lowest bit."""
    offset, width = bits(offset_text), bits(size_text)
    return offset if width >= 32 else offset // 32 * 32 + 32 - offset % 32 - width, width


def constants(field: Element) -> dict[str, int]:
    pairs = (item.split("=") for item in field.get("enum", "").split(",") if item)
    return {name: int(value, 0) for name, value in pairs}


def flatten(nodes: dict[str, Element], node: str, path: str, start: int) -> Iterator[Row]:
    for field in nodes[node].iter("field"):
        offset, width = position(field.attrib["offset"], field.attrib["size"])
        first, inner = start + offset, field.get("subnode")
        name = f"{path}/{field.get('selected_by', field.attrib['name'])}"
        if not inner:
            yield name, first, width
            yield from ((f"{name}={word}", value, 0) for word, value in constants(field).items())
        elif "high_bound" in field.attrib:
            count = int(field.attrib["high_bound"]) + 1
            for index in range(count):
                yield from flatten(nodes, inner, f"{name}{index}", first + index * width // count)
        else:
            yield from flatten(nodes, inner, path if nodes[inner].get("attr_is_union") else name, first)


def rows_of(kind: str) -> Iterator[Row]:
    nodes = {node.attrib["name"]: node for node in parse(DATABASES / kind / "ext/register_access_table.adb").iter("node")}
    ids = constants(nodes["access_reg_summary_ctrl_ext"][0])
    for field in nodes["access_reg_summary_ext"]:
        if (register := field.get("selected_by", "")) in REGISTERS:
            yield f"{kind}/{register}/id", ids[register], 0
            yield f"{kind}/{register}/bytes", bits(field.attrib["size"]) // 8, 0
            yield from flatten(nodes, field.attrib["subnode"], f"{kind}/{register}", 0)
    yield from ((f"{kind}/{name}", *position(offset, size)) for name, offset, size in NEWER_FIELDS)


def table() -> list[Row]:
    """In the order of strcmp()."""
    return sorted({*rows_of("switch"), *rows_of("hca")})
