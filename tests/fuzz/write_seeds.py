"""Writes each target's first inputs into FOLDER/TARGET. Usage: write_seeds.py FABSCOPE FOLDER"""

import importlib
import sys
from pathlib import Path

for source in Path(__file__).parent.glob("target_*.c"):
    target = source.stem.removeprefix("target_")
    folder = Path(sys.argv[2], target)
    folder.mkdir(parents=True, exist_ok=True)
    for number, data in enumerate(importlib.import_module(f"seeds.{target}").seeds(sys.argv[1])):
        (folder / f"seed-{number}").write_bytes(data)
