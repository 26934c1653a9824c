"""Holds what `fabscope explain` says against the truth."""

import json
import shlex
import subprocess
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .site import ENVIRONMENT, FABSCOPE, PATIENCE
from .story import Incident

ENOUGH_PAIRS, SHORT_LIST = 8, 5
Answer = dict[str, Any]


@dataclass
class Marks:
    kind: str
    counts: Counter[str] = field(default_factory=Counter)
    misses: list[str] = field(default_factory=list)


def is_cause(incident: Incident, suspect: Answer) -> bool:
    if suspect["kind"] != incident.suspect:
        return False
    if incident.sound:
        return bool(suspect["hosts"] == [incident.host])
    named = {(port["guid"], port["port"]) for port in suspect["ports"]}
    return bool(named) and named <= {(guid, port) for guid, port in incident.ports}


def place_of_cause(incident: Incident, answer: Answer) -> int | None:
    return next((place for place, suspect in enumerate(answer["suspects"], 1) if is_cause(incident, suspect)), None)


def blames_cable(answer: Answer) -> bool:
    return answer["verdict"]["cause"] == "fabric" and any(suspect["kind"] == "link" for suspect in answer["suspects"][:1])


def explain(arguments: list[str]) -> Answer:
    """A run that gives no answer is a miss like any other."""
    done = subprocess.run([FABSCOPE, "explain", "--json", *arguments], env=ENVIRONMENT, stdin=subprocess.DEVNULL, capture_output=True,
                          text=True, timeout=PATIENCE)
    if done.returncode not in (0, 1, 2):
        return {"verdict": {"cause": f"exit status {done.returncode} {done.stderr.strip()[:200]}"}, "suspects": []}
    answer: Answer = json.loads(done.stdout)
    return answer


def describe(what: str, incident: Incident, arguments: list[str], answer: Answer) -> str:
    first = "".join(f", {suspect['kind']} {suspect['name']}" for suspect in answer["suspects"][:1])
    return "\n    ".join([f"{what}: {incident.kind}, {incident.cause}, at {incident.time}; {incident.pairs} pairs named"
                          + "; LIDs reassigned" * incident.lids_reassigned, *incident.notes,
                          f"said: {answer['verdict']['cause']}{first}; place of the cause: {place_of_cause(incident, answer)}",
                          shlex.join(["TZ=UTC", str(FABSCOPE), "explain", *arguments])])


def judge(folder: Path, incident: Incident) -> Marks:
    marks, log = Marks(incident.kind), str(folder / f"{incident.name}.log")
    job = [str(folder / word) if word.endswith(".sacct") else word for word in incident.job_arguments]

    def mark(column: str, hit: bool, miss: str | None) -> None:
        marks.counts[column] += hit
        if miss:
            marks.misses.append(describe(miss, incident, arguments, answer))

    marks.counts["incidents"] += 1
    arguments = ["--state-dir", str(folder / "state"), *job, log]
    answer = explain(arguments)
    leads, verdict = place_of_cause(incident, answer) == 1, answer["verdict"]["cause"]
    right, blamed = leads and verdict == ("not-fabric" if incident.sound else "fabric"), incident.sound and blames_cable(answer)
    mark("first", right, None if right else "cable blamed" if blamed else "not first")
    marks.counts.update({"undecided": leads and verdict == "undecided", "blamed": blamed})

    arguments = ["--fabric", str(folder / f"{incident.name}.fab"), log]
    answer = explain(arguments)
    blamed = incident.sound and blames_cable(answer)
    mark("blamed", blamed, "cable blamed from a snapshot" if blamed else None)
    if incident.pairs >= ENOUGH_PAIRS and not incident.lids_reassigned:
        listed = (place_of_cause(incident, answer) or SHORT_LIST + 1) <= SHORT_LIST
        marks.counts["snapshots"] += 1
        mark("in five", listed, None if listed else "not in five")
    return marks
