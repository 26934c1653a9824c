"""Reads other people's C headers through the compiler: where members lie, and what constants are."""

import re

from support import run


def constants(folder, source, flags, expressions):
    """The value of each expression."""
    lines = "".join(f'printf("%llu\\n", (unsigned long long)({expression}));\n' for expression in expressions)
    (folder / "constants.c").write_text(f"{source}\n#include <stdio.h>\nint main(void) {{\n{lines}}}\n")
    run("gcc", "-w", *flags, folder / "constants.c", "-o", folder / "constants", status=0)
    return dict(zip(expressions, map(int, run(folder / "constants", status=0).stdout.split())))


class Types:
    """The types that `source` declares, from their DWARF entries."""

    def __init__(self, folder, source, flags):
        (folder / "types.c").write_text(source)
        run("gcc", "-w", "-c", "-gdwarf-5", "-fno-eliminate-unused-debug-types", *flags, folder / "types.c",
            "-o", folder / "types.o", status=0)
        self.entries, parents = {}, {}
        for line in run("readelf", "--debug-dump=info", folder / "types.o", status=0).stdout.splitlines():
            if found := re.match(r" <(\d+)><(\w+)>: .*\(DW_TAG_(\w+)\)", line):
                depth = int(found[1])
                entry = self.entries[int(found[2], 16)] = parents[depth] = {"tag": found[3], "children": []}
                if depth:
                    parents[depth - 1]["children"].append(entry)
            elif found := re.match(r" +<\w+> +DW_AT_(\w+) *: (.*)", line):
                entry[found[1]] = found[2].split(": ")[-1].strip("<> \t")

    def target(self, entry):
        return self.entries[int(entry["type"], 16)]

    def named(self, name):
        return next(entry for entry in self.entries.values() if entry["tag"] == "typedef" and entry["name"] == name)

    def bits(self, entry):
        if "bit_size" in entry or "byte_size" in entry:
            return int(entry["bit_size"], 0) if "bit_size" in entry else 8 * int(entry["byte_size"], 0)
        size = self.bits(self.target(entry))
        for dimension in entry["children"]:
            size *= int(dimension.get("upper_bound", "-1"), 0) + 1
        return size

    def members(self, entry, path=(), start=0):
        """The path, first bit and width of each member, at every depth."""
        while entry["tag"] in ("typedef", "member", "volatile_type"):
            entry = self.target(entry)
        for member in (child for child in entry["children"] if child["tag"] == "member"):
            offset = start + int(member.get("data_bit_offset", "0"), 0) + 8 * int(member.get("data_member_location", "0"), 0)
            inner = (*path, member.get("name", ""))
            yield inner, offset, self.bits(member)
            yield from self.members(member, inner, offset)
