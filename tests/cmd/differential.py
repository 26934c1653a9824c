#!/usr/bin/python3
"""Runs `fabscope report` beside opareport on generated fabrics, and compares stdout and exit status.

    tests/cmd/differential.py --all              the whole matrix
    tests/cmd/differential.py links errors       a seeded sample of these reports' cases
    tests/cmd/differential.py comps -f faults -v plain,-P -d 4,10 --text --all

Each difference is shown with the arguments that repeat it. The fabrics are kept in build/differential.
"""

import argparse
import difflib
import fcntl
import hashlib
import itertools
import json
import random
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import oracle_exceptions
import oracle_routes
from support import FABSCOPE, LAB, OPAREPORT, ROOT

REPORTS = """comps brcomps nodes brnodes ious lids linkinfo links extlinks filinks islinks extislinks slowlinks
    slowconfiglinks slowconnlinks misconfiglinks misconnlinks errors otherports linear mcast mcgroups portusage
    pathusage treepathusage lidusage portgroups quarantinednodes route bfrctrl vfinfo vfmember validateroutes
    validatevlroutes validatepgs validatecreditloops validatevlcreditloops validatemcroutes verifyfis verifysws
    verifynodes verifysms verifylinks verifyextlinks verifyfilinks verifyislinks verifyextislinks verifyall topology
    snapshot all none
    links+errors+brnodes vfinfo+mcgroups+linear+lids portgroups+bfrctrl+mcast+pathusage+vfmember
    validatemcroutes+validatepgs+validateroutes+treepathusage+portusage+otherports""".split()

# The generator's options. A name that ends in "+" is that fabric as opareport itself writes it.
FABRICS = {
    "sound": "--hosts 8",
    "faults": "--hosts 32 --per-switch 8 --fault all",
    "faults+": "--hosts 32 --per-switch 8 --fault all",
    "down-ports": "--hosts 24 --per-switch 6 --fault all --down-ports --seed 2",
    "lmc": "--hosts 12 --lmc 2 --fault all --seed 3",
    "fat3": "--shape fat3 --hosts 16 --per-switch 2 --seed 4",
    "fat3-faults": "--shape fat3 --hosts 24 --per-switch 3 --fault all --seed 5",
    "ring": "--shape ring --hosts 8 --lmc 1",
    "ring-faults": "--shape ring --hosts 20 --per-switch 4 --fault all --seed 6",
    "dateline": "--shape ring --hosts 12 --per-switch 2 --dateline",
    "dateline+": "--shape ring --hosts 12 --per-switch 2 --dateline",
    "torus": "--shape torus --hosts 16",
    "torus-faults": "--shape torus --hosts 32 --fault all --seed 7",
    "bare": "--hosts 8 --omit stats,routes,groups,qos,cables",
    "bare+": "--hosts 8 --omit stats,routes,groups,qos,cables",
    "no-qos": "--hosts 12 --omit qos,groups --fault all --seed 8",
    "no-routes": "--hosts 12 --omit routes,stats --fault all --seed 9",
    "rare": "--hosts 32 --per-switch 4 --fault rare --down-ports --qsfp-dd --own-sls --tidy-buffers --seed 10",
    "rare+": "--hosts 32 --per-switch 4 --fault rare --down-ports --qsfp-dd --own-sls --tidy-buffers --seed 10",
    "rare-fat3": "--shape fat3 --hosts 24 --per-switch 3 --fault rare,offline=9,all --down-ports --lmc 1 --seed 11",
    "rare-torus": "--shape torus --hosts 32 --fault rare,credit-loop --own-sls --seed 12",
    "fields": "--hosts 12 --rare-fields --qsfp-dd --no-multicast --seed 13",
    "fields+": "--hosts 8 --rare-fields --own-sls --seed 14",
    "scrambled": "--hosts 12 --per-switch 3 --scramble 40 --seed 15",
    "scrambled-lmc": "--shape fat3 --hosts 8 --per-switch 2 --lmc 1 --scramble 60 --seed 16",
    "scrambled-ring": "--shape ring --hosts 12 --per-switch 2 --dateline --scramble 30 --seed 17",
    # Long lists: of a multicast entry's ports, a group's members, a switch's LIDs and a port group's ports.
    "wide": "--hosts 96 --fault all --seed 18",
    "wide-ring": "--shape ring --hosts 156 --per-switch 39 --lmc 1 --omit qos,cables",
}

# Each case of a variant takes one of these, chosen by its name.
FOCUS = ["nodepat:leaf*", "nodepat:n0000[0-3]*", "nodepat:*[01]*", "node:n00002 hfi1_0", "nodetype:SW",
         "nodetype:FI", "nodetype:SW:port:1", "nodetype:FI:port:1", "lid:1", "lid:2:node", "lid:1:port:2", "sm",
         "rate:100g", "rate:50g", "portstate:active", "portstate:notactive", "portphysstate:linkup", "led:on",
         "led:off", "ldr", "linkcrc:16b", "linkcrcNE:16b", "linkqual:5", "linkqualLE:3", "linkqualGE:4",
         "cabinftype:optical", "cabinfvendnamepat:Acme*", "cabinflenpat:2m", "cabinfvendsnpat:*3*",
         "cabinfvendpnpat:CU*", "cabinfvendrevpat:A1", "ioctype:SRP", "iocpat:Lab*", "iocguid:0x0011750130000001",
         "ioc:Lab SRP target:port:1", "nodepatfile:nodes.txt", "nodepairpatfile:pairs.txt", "node:absent",
         "nodeguid:{switch}", "nodeguid:{switch}:port:1", "portguid:{host}", "systemguid:{system}",
         "gid:0xfe80000000000000:{host}"]
PLAN_FOCUS = ["labelpat:C00000[1-5]", "lengthpat:15m", "cabledetpat:cop*", "linkdetpat:trunk", "nodedetpat:rack*",
              "portdetpat:socket 2", "smdetpat:pri*", "nodepat:n*", "nodetype:SW", "rate:100g"]
ENDS = ["node:n00000 hfi1_0", "node:n00005 hfi1_0", "nodepat:n0000[2-6]*", "lid:1", "lid:2:node", "nodetype:SW",
        "nodetype:FI", "sm", "systemguid:{system}", "lid:1:port:2"]
VARIANTS = {
    "plain": [], "-P": ["-P"], "-H": ["-H"], "-N": ["-N"], "-v": ["-v"], "-T": ["-T", "plan.xml"],
    "-TN": ["-T", "plan.xml", "-N"], "-TH": ["-T", "plan.xml", "-H"], "-TF": ["-T", "plan.xml", "-F", PLAN_FOCUS],
    "-F": ["-F", FOCUS], "-Q": ["-Q", "-F", FOCUS], "-L": ["-L", "-F", FOCUS], "-c": ["-c", "equal.conf"],
    "-S": ["-S", ENDS, "-D", ENDS],
}
LIMITS = """LinkQualityIndicator 5\nUncorrectableErrors 1\nLinkDowned 3\nRcvErrors 1\nFMConfigErrors 1
ExcessiveBufferOverruns 1\nXmitConstraintErrors 10\nRcvConstraintErrors 10\n"""
FILES = {"limits.conf": LIMITS, "equal.conf": f"# at or above\nThreshold Equal\n{LIMITS}RcvPkts 230000000\n",
         "nodes.txt": "n0000[0-5]*\nleaf0000\nsw0[01]*\n", "pairs.txt": "n0000[0-3]*:n0000[4-7]*\nleaf*:spine*\n"}


def folder_of(fabric):
    """Generates the fabric once; the folder's name covers all that it depends on."""
    recipe = (LAB / "mksnapshot").read_bytes() + repr((FABRICS[fabric], FILES)).encode()
    folder = ROOT / "build/differential" / f"{fabric}-{hashlib.sha256(recipe).hexdigest()[:8]}"
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "fabric.xml").exists():
            xml = subprocess.check_output([LAB / "mksnapshot", *FABRICS[fabric].split(), "--topology", "plan.xml",
                                           "--truth", "truth.json"], cwd=folder)
            if fabric.endswith("+"):
                xml = subprocess.check_output([OPAREPORT, "-q", "-X", "-", "-o", "snapshot"], input=xml)
            for name, text in FILES.items():
                (folder / name).write_text(text)
            (folder / "partial").write_bytes(xml)
            (folder / "partial").rename(folder / "fabric.xml")
    return folder


@dataclass(frozen=True)
class Case:
    report: str
    fabric: str
    variant: str
    detail: int
    xml: bool

    def __str__(self):
        return f"{self.report} -f {self.fabric} -v={self.variant} -d {self.detail} --{'xml' if self.xml else 'text'}"

    def arguments(self, folder):
        words = VARIANTS[self.variant]
        if self.report == "route" and "-S" not in words:
            words = words + VARIANTS["-S"]
        if self.report.startswith("verify") and "-T" not in words and self.variant != "-c":
            words = words + VARIANTS["-T"]
        if "-c" not in words:
            words = words + ["-c", "limits.conf"]
        rng = random.Random(str(self))
        words = [word if isinstance(word, str) else rng.choice(word) for word in words]
        if any("{" in word for word in words):
            plan = (folder / "plan.xml").read_text()
            switch, host = re.findall(r"<NodeGUID>(\w+)", plan)[:2]
            words = [word.format(switch=switch, host=host, system=switch) for word in words]
        reports = [word for report in self.report.split("+") for word in ("-o", report)]
        return ["-q", "-X", "fabric.xml", *reports, "-d", str(self.detail), *["-x"] * self.xml, *words]


def cases(reports=REPORTS, fabrics=FABRICS, variants=VARIANTS, details=range(11), formats=(False, True)):
    return [Case(*row) for row in itertools.product(reports, fabrics, variants, details, formats)]


def sample(report, count, seed=0, **limits):
    """`count` cases of a report, which between them use its fabrics, variants and details evenly."""
    rng = random.Random(f"{seed}/{report}")
    axes = {"fabrics": FABRICS, "variants": VARIANTS, "details": [*range(11), 2, 3, 4], "formats": (False, True)}
    columns = []
    for values in (axes | limits).values():
        column = list(values) * (count // len(values) + 1)
        rng.shuffle(column)
        columns.append(column[:count])
    return list(dict.fromkeys(Case(report, *row) for row in zip(*columns)))


def output_of(command, folder):
    done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=120)
    return done.returncode, done.stdout.decode("latin-1"), done.stderr.decode("latin-1")


def difference(case, lines=12):
    """None if the two programs agree, else what differs."""
    folder = folder_of(case.fabric)
    arguments = case.arguments(folder)
    our_status, ours, our_errors = output_of([FABSCOPE, "report", *arguments], folder)
    crutch = ["-o", "portusage"] * (case.report == "lidusage")
    status, theirs, _ = output_of([OPAREPORT, *oracle_exceptions.arguments(arguments), *crutch], folder)
    if our_status in (0, 1, 2):
        if oracle_exceptions.not_comparable(case, arguments, status) or oracle_routes.crashed(case, status):
            return None
        if oracle_routes.unresolved_end(our_status, theirs):
            return None
        ours, theirs = oracle_exceptions.reconcile(case, arguments, ours, theirs)
        for report in case.report.split("+"):
            if mend := oracle_routes.BY_REPORT.get(report):
                ours, theirs = mend(json.loads((folder / "truth.json").read_text()), ours, theirs)
        if (our_status, ours) == (status, theirs):
            return None
    ours, theirs = ours.splitlines(), theirs.splitlines()
    first = next((i for i, (a, b) in enumerate(zip(ours, theirs)) if a != b), min(len(ours), len(theirs)))
    window = slice(max(0, first - 2), first + 60)
    diff = difflib.unified_diff(theirs[window], ours[window], lineterm="", n=2)
    return "\n".join([f"{case}: status {our_status}, opareport's {status}; line {first + 1} (-opareport +ours)",
                      f"  cd {folder}; {shlex.join(arguments)}", *our_errors.splitlines()[-3:] * (our_status != status),
                      *(line + "$" * line.endswith(" ") for line in itertools.islice(diff, 3, 3 + lines))])


def main():
    def words(text):
        return text.split(",")

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("reports", nargs="*", default=REPORTS, help="default: all; join several in one run with +")
    add("--all", action="store_true", help="every case, not a sample")
    add("-n", "--count", type=int, default=40, help="cases in each report's sample (default 40)")
    add("--seed", type=int, default=0)
    add("-f", "--fabrics", type=words, help=",".join(FABRICS))
    add("-v", "--variants", type=words, help="as in -v=-P,plain: " + ",".join(VARIANTS))
    add("-d", "--details", type=lambda text: [int(word) for word in words(text)])
    add("--text", dest="formats", action="store_const", const=[False])
    add("--xml", dest="formats", action="store_const", const=[True])
    add("-s", "--show", type=int, default=2, help="differences to show for each report (default 2)")
    add("-l", "--lines", type=int, default=12, help="lines to show of each")
    add("-j", "--jobs", type=int, default=1)
    options = parser.parse_args()
    limits = {k: v for k in ("fabrics", "variants", "details", "formats") if (v := getattr(options, k))}
    failed = False
    with ThreadPoolExecutor(options.jobs) as pool:
        for report in options.reports:
            todo = cases([report], **limits) if options.all else sample(report, options.count, options.seed, **limits)
            found = [text for text in pool.map(lambda case: difference(case, options.lines), todo) if text]
            print(*found[:options.show], f"{report}: {len(found)} of {len(todo)} cases differ", sep="\n", flush=True)
            failed |= bool(found)
    return failed


if __name__ == "__main__":
    sys.exit(main())
