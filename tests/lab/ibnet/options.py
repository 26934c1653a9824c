"""mknet's command line."""

import argparse
import math
from pathlib import Path

from .fabric import MAX_UNICAST_LID, PLANES, SPEEDS, WIDTHS, Dice, Fabric, PlanError
from .faults import FAULTS
from .irregular import IRREGULARITIES
from .planes import PLANE_FAULTS
from .shapes import build_dragonfly, build_fattree, build_rail, build_ring, build_torus


def positive(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= MAX_UNICAST_LID:
        raise argparse.ArgumentTypeError(f"'{text}' is not a number from 1 to {MAX_UNICAST_LID}")
    return int(text)


def dimensions(text: str) -> list[int]:
    dims = [positive(part) for part in text.split("x")]
    if math.prod(dims) > MAX_UNICAST_LID:
        raise argparse.ArgumentTypeError("more switches than a subnet has LIDs")
    return dims


def fault_counts(text: str) -> dict[str, int]:
    counts: dict[str, int] = {}
    for item in text.split(","):
        kind, _, count = item.partition("=")
        if kind not in FAULTS | PLANE_FAULTS:
            raise argparse.ArgumentTypeError(f"unknown fault '{kind}'; use {', '.join(FAULTS | PLANE_FAULTS)}")
        counts[kind] = positive(count or "1")
    return counts


def irregularities(text: str) -> list[str]:
    for name in text.split(","):
        if name not in IRREGULARITIES:
            raise argparse.ArgumentTypeError(f"unknown irregularity '{name}'; use {', '.join(IRREGULARITIES)}")
    return text.split(",")


def make_parser(about: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mknet", description=about, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    topologies = parser.add_subparsers(dest="topology", required=True)

    def topology(name: str, build: object, radix: int, about: str) -> argparse.ArgumentParser:
        sub = topologies.add_parser(name, help=about, description=about)
        sub.set_defaults(build=build)
        sub.add_argument("--hosts", type=positive, required=True)
        sub.add_argument("--radix", type=positive, default=radix,
                         help="ports per switch (default %(default)s)")
        sub.add_argument("--width", type=int, choices=WIDTHS, default=4)
        sub.add_argument("--speed", choices=SPEEDS, default="HDR",
                         help="default HDR; NDR needs ibsim 0.12")
        sub.add_argument("--faults", type=fault_counts, default={}, metavar="KIND=N,...",
                         help=", ".join(FAULTS) + "; with planes also " + ", ".join(PLANE_FAULTS))
        sub.add_argument("--planes", type=int, choices=(1, PLANES), default=1,
                         help="split each port into planes, and each switch into chips, as XDR does")
        sub.add_argument("--irregular", type=irregularities, default=[], metavar="NAME,...",
                         help="sound, as in real fabrics: " + ", ".join(IRREGULARITIES))
        sub.add_argument("--seed", type=int, default=1, help="chooses where the faults fall")
        sub.add_argument("-o", "--output", type=Path, help="net file (default: standard output)")
        sub.add_argument("--truth", type=Path, help="JSON: counts, faults and nodes as built")
        sub.add_argument("--cabling", type=Path, help="CSV: the cabling as planned, fault-free")
        return sub

    fattree = topology("fattree", build_fattree, 36, "two- or three-level fat tree")
    rail = topology("rail", build_rail, 64, "rail-optimised GPU cluster")
    rail.add_argument("--rails", type=positive, default=8, help="HCAs per host (default 8)")
    for sub in (fattree, rail):
        sub.add_argument("--levels", type=int, choices=(2, 3), help="default: the fewest that fit")
        sub.add_argument("--oversub", type=positive, default=1,
                         help="host ports per leaf uplink (default 1)")
    ring = topology("ring", build_ring, 36, "ring of switches")
    ring.add_argument("--switches", type=positive, default=6)
    torus = topology("torus", build_torus, 36, "torus of any dimension")
    torus.add_argument("--dims", type=dimensions, default=[4, 4], metavar="XxYxZ")
    dragonfly = topology("dragonfly", build_dragonfly, 36, "dragonfly")
    dragonfly.add_argument("--groups", type=positive, default=5)
    dragonfly.add_argument("--group-size", type=positive, default=4, help="switches per group")
    dragonfly.add_argument("--global-links", type=positive, default=1,
                           help="cables between each two groups")
    return parser


def build(args: argparse.Namespace) -> Fabric:
    """The sound fabric."""
    if not 2 <= args.radix <= 254:
        raise PlanError("--radix must be from 2 to 254")
    fabric = Fabric(args.radix, args.width, args.speed)
    args.build(fabric, args)
    dice = Dice(f"irregular {args.seed}")
    for name, apply in IRREGULARITIES.items():
        if name in args.irregular:
            apply(fabric, dice)
    if len(fabric.hcas) + len(fabric.switches) > MAX_UNICAST_LID:
        raise PlanError("more nodes than a subnet has LIDs")
    return fabric
