"""Nothing that was promised disappears: see docs/compatibility.md.

With FS_PROMISE=1, as `make promises` sets, what is new is added to the lists and schemas first.
"""

import json
import os
import re
import shutil
import sqlite3
from collections import defaultdict
from contextlib import closing

import pytest
from json_samples import every_sample
from jsonschema import Draft202012Validator
from support import BUILD, ROOT, check, fabscope, run

PROMISES = ROOT / "tests/promises"
FORMAT_1 = PROMISES / "format-1"
COUNTER_ROWS = ROOT / "src/model/counter_rows.h"
ADDING = "FS_PROMISE" in os.environ
JSON_TYPES = {dict: "object", list: "array", str: "string", int: "number", float: "number", bool: "boolean"}


def assert_kept(name, present):
    path = PROMISES / f"{name}.txt"
    promised = set(path.read_text().splitlines())
    if ADDING:
        promised |= present
        path.write_text("".join(f"{line}\n" for line in sorted(promised)))
    assert promised
    assert not promised - present, f"promised, but gone: {sorted(promised - present)}"


def commands():
    return re.findall(r"^  (\w+) ", fabscope("--help", status=0).stdout, re.MULTILINE)


def flags_of(command):
    return fabscope(command, "--list-options", status=0).stdout.splitlines()


@pytest.mark.plain_build
def test_flags():
    assert_kept("flags", {f"{command} {flag}" for command in commands() for flag in flags_of(command)})
    assert_kept("words", {f"{command} {word}" for command in commands() for word in fabscope(command, "--list-words").stdout.split()})


@pytest.mark.plain_build
def test_symbols():
    def exported(library):
        rows = run("nm", "-D", "--defined-only", BUILD / library, status=0).stdout.splitlines()
        return {row.split()[2] for row in rows if row.split()[1] != "A"}

    ours = exported("libfabscope.so")
    declared = re.findall(r"^\w.*?\b(fabscope_\w+)\(", (ROOT / "include/fabscope/fabscope.h").read_text(), re.MULTILINE)
    assert {name.partition("@@FABSCOPE_")[0] for name in ours if "@@" in name} == set(declared) and len(ours) == len(declared)
    assert_kept("symbols", ours | {name for name in exported("libfabscope-trace.so") if name.startswith("fabscope")})


def counter_rows():
    return re.findall(r'^FS_COUNTER\w*\((\d+), \w+, "(\w+)"', COUNTER_ROWS.read_text(), re.MULTILINE)


def test_counters_keep_the_numbers_that_stored_files_hold():
    assert_kept("counter-numbers", {f"{key} {number}" for number, key in counter_rows()})


def test_json_keys_in_the_source():
    """Fields and counters that no sample need show. The data inside the web page is no promise."""
    def source(pattern):
        return "".join(path.read_text() for path in ROOT.glob(pattern) if path.parent.name != "page")

    text = source("src/**/*.c") + source("trace/*.c")
    keys = re.findall(r'(?:\(&?[\w.>-]*(?:json|note)|fs_fields_\w+\(&?\w+),\s*"(\w+)"', text)
    keys += [f"report {name}" for name in re.findall(r'\b[A-Z_]{4,}\(\s*(?:FS_\w+, )?"([A-Z]\w+)"', source("src/report/**/*.c"))]
    keys += [f"counter {key}" for _, key in counter_rows()]
    keys += [f"metric {name}" for name in re.findall(r'\.metric = "(\w+)"', COUNTER_ROWS.read_text())]
    assert {"vendor_err", "wait_microseconds", "report EnhancedPort0", "counter rcv_becn", "metric symbol_error"} <= set(keys)
    assert_kept("json-keys", set(keys))


def fields(value, path=""):
    """Each field's path, as jq writes it."""
    if isinstance(value, dict):
        for key, member in value.items():
            yield f"{path}.{key}"
            yield from fields(member, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from fields(item, f"{path}[]")


def thinned(value):
    """The value with one item of each shape left in its lists, and its own shape."""
    if isinstance(value, dict):
        members = {key: thinned(member) for key, member in value.items()}
        return {key: kept for key, (kept, _) in members.items()}, hash(tuple((key, shape) for key, (_, shape) in members.items()))
    if isinstance(value, list):
        items = {shape: kept for kept, shape in map(thinned, value)}
        return list(items.values()), hash(frozenset(items))
    return value, type(value)


def describe(schema, value):
    """Adds to `schema` the fields that it lacks. It never changes what is there."""
    if value is None:
        return
    schema.setdefault("type", [JSON_TYPES[type(value)], "null"])
    if isinstance(value, dict):
        for key, member in value.items():
            describe(schema.setdefault("properties", {}).setdefault(key, {}), member)
    elif isinstance(value, list):
        for item in value:
            describe(schema.setdefault("items", {}), item)


def schema_text(schema, indent=""):
    """A field that has no members takes one line."""
    if not isinstance(schema, dict) or not any(isinstance(member, dict) for member in schema.values()):
        return json.dumps(schema)
    lines = (f"{indent} {json.dumps(key)}: {schema_text(member, indent + ' ')}" for key, member in schema.items())
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


@pytest.mark.plain_build
def test_json_fields_schemas_and_metrics(tmp_path):
    samples, pages = defaultdict(list), []
    for name, document in every_sample(tmp_path, pages):
        samples[name].append(document)
    samples = {name: thinned(documents)[0] for name, documents in samples.items()}

    for path in (ROOT / "schemas").glob("*.schema.json"):
        schema, documents = json.loads(path.read_text()), samples[path.name.removesuffix(".schema.json")]
        complete = json.loads(path.read_text())
        for document in documents:
            describe(complete, document)
        if ADDING:
            path.write_text(schema_text(schema := complete) + "\n")
        assert schema == complete, f"{path.name} lacks a field: run `make promises`"
        Draft202012Validator.check_schema(schema)
        validator = Draft202012Validator(schema)
        for document in documents:
            validator.validate(document)
        assert not validator.is_valid({})
    assert all((ROOT / f"schemas/{name}.schema.json").exists() for name in samples)
    assert_kept("json", {f"{name} {field}" for name in samples for document in samples[name] for field in fields(document)})

    types = {f"{name} {kind}" for name, kind in re.findall(r"^# TYPE (\S+) (\S+)", pages[0], re.MULTILINE)}
    labels = {f"{name} {{{label}}}" for name, inside in re.findall(r"^(\w+)\{(.*)\}", pages[0], re.MULTILINE)
              for label in re.findall(r'(\w+)="(?:[^"\\]|\\.)*"', inside)}
    assert_kept("metrics", types | labels)


def test_an_infiniband_snapshot_of_format_1_opens():
    result = check(FORMAT_1 / "infiniband.fab")
    assert (result["fabric"]["switches"], result["fabric"]["adapters"], result["fabric"]["links"]) == (6, 16, 31)
    assert (result["routes"]["pairs"], result["routes"]["broken"]) == (240, 24)
    errors = next(finding for finding in result["findings"] if finding["kind"] == "link-errors")
    assert {(port["node"], port["port"]) for port in errors["ports"]} == {("leaf003", 8), ("spine002", 6)}
    assert "7,074" in " ".join(errors["evidence"])


@pytest.mark.parametrize("report", ["brcomps", "links", "errors", "linear", "mcast", "portgroups", "bfrctrl"])
def test_an_omni_path_snapshot_of_format_1_reads_as_its_source(report):
    saved, source = (fabscope("report", "-X", FORMAT_1 / name, "-o", report, "-d", 4, status=0).stdout.splitlines()
                     for name in ("omni-path.fab", "omni-path.xml.xz"))
    assert saved == source and len(saved) > 8


def test_a_site_of_format_2_opens():
    result = check(PROMISES / "format-2/site.fab")
    places = {(finding["kind"], port["node"]) for finding in result["findings"] for port in finding["ports"]}
    assert {("link-errors", "leaf003"), ("link-slow", "edge003"), ("link-inactive", "node007 mlx5_2")} <= places
    assert any("failed on node016" in finding["summary"] for finding in result["findings"])
    assert any(kind == "link-errors" and node.startswith("gpu") for kind, node in places)


@pytest.fixture
def state(tmp_path):
    shutil.copy(FORMAT_1 / "history.db", tmp_path)
    return tmp_path


def test_a_history_of_format_1_opens(state):
    samples = json.loads(fabscope("history", "--state-dir", state, "--json", "--errors", "leaf001:1", status=0).stdout)["samples"]
    assert [(row["node"], row["port"], row["counters"]["symbol_errors"]) for row in samples] == [("leaf001", 1, 4000)]
    result = check("--state-dir", state, "-b", "@1")
    assert result["fabric"]["adapters"] == 8
    assert result["findings"][0]["kind"] == "link-errors"


def test_a_history_of_format_2_opens(tmp_path):
    def read(*words):
        return json.loads(fabscope(*words, "--json", "--state-dir", tmp_path, status=0).stdout)

    shutil.copy(PROMISES / "format-2/history.db", tmp_path)
    ever = "-b", "@1", "-e", "@4000000000"
    parts = {finding["kind"]: finding.get("part") for finding in check("--state-dir", tmp_path, *ever)["findings"]}
    assert parts["link-signal"] == "fibre" and "link-under-repair" in parts
    assert [(repair["state"], repair["note"]) for repair in read("repair", "list")["repairs"]] == [("isolated", "ticket 7")]
    assert read("history", "--phy", *ever, "leaf001:2")["readings"][0]["rx_power_dbm"] == -8.2
    assert len(read("history", "--events", *ever)["events"]) == 9


def test_a_wrong_guid_in_format_1_is_refused(state):
    with closing(sqlite3.connect(state / "history.db")) as db, db:
        db.execute("UPDATE ports SET guid = guid + 2048 WHERE slot = 3")
    for command in (["history"], ["check", "-b", "@1"]):
        assert "list of ports is damaged" in fabscope(*command, "--state-dir", state, status=3).stderr


def test_newer_formats_are_refused(state):
    data = bytearray((FORMAT_1 / "infiniband.fab").read_bytes())
    data[12:16] = (1000).to_bytes(4, "little")
    (state / "newer.fab").write_bytes(data)
    assert re.search("newer.fab.*1000.*newer", fabscope("check", state / "newer.fab", status=3).stderr)
    with closing(sqlite3.connect(state / "history.db")) as db:
        db.execute("PRAGMA user_version = 1000")
    assert "newer history format" in fabscope("history", "--state-dir", state, status=3).stderr
