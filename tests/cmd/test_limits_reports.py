"""The limits of `report` from both sides, and the inputs whose size it must bear."""

import csv
import io
import json
import os
import sys

import pytest

from differential import folder_of
from support import capped, fabscope, mksnapshot
from test_report import REPORTS
from test_report_routes import altered  # noqa: F401

pytestmark = pytest.mark.plain_build


def report(*words, status=0, **options):
    return fabscope("report", *words, status=status, preexec_fn=capped, **options)


def data(name, *words, **options):
    return json.loads(report("-o", name, "--json", *words, **options).stdout)["reports"][name]


def chain(length, lids=2):
    """Two hosts, with LIDs 1 and 2, at the ends of a row of switches."""
    def end(n, host):
        return f'"H-{0x1000 + host:016x}"[1]({0x2000 + host:x}) # "h{host}" lid {host} 4xHDR' if n in (0, length + 1) \
            else f'"S-{n:016x}"[{3 - host}] # "s{n}" lid {n + 2} 4xHDR'

    text = "".join(f'Switch 2 "S-{n:016x}" # "s{n}" base port 0 lid {n + 2} lmc 0\n[1] {end(n - 1, 1)}\n[2] {end(n + 1, 2)}\n\n'
                   for n in range(1, length + 1))
    for host, n in (1, 1), (2, length):
        text += (f'Ca 1 "H-{0x1000 + host:016x}" # "h{host}"\n'
                 f'[1]({0x2000 + host:x}) "S-{n:016x}"[{host}] # lid {host} lmc 0 "s{n}" lid {n + 2} 4xHDR\n\n')
    table = "".join(f"0x{lid:04x} : {min(lid, 2):03}\n" for lid in range(1, lids + 1))
    return text + "".join(f"dump_ucast_routes: Switch 0x{n:016x}\n{table}" for n in range(1, length + 1))


def test_any_number_of_reports_is_each_one_once():
    words = [folder_of("sound") / "fabric.xml", *(word for name in REPORTS for word in ("-o", name))]
    assert report(*words, *words[1:] * 100).stdout == report(*words).stdout


@pytest.mark.parametrize("switches, broken", [(64, 0), (65, 2)])
def test_switches_on_a_route(switches, broken):
    fabric = chain(switches)
    assert data("pathusage", "-", input=fabric)["incomplete_routes"] == broken
    assert data("validatecreditloops", "-", input=fabric)["summary"]["incomplete_routes"] == broken
    [route] = data("route", "-", "-S", "lid:1", "-D", "lid:2", input=fabric)["pairs"][0]["routes"]
    assert (route["complete"], route["links_traversed"]) == (not broken, 0 if broken else switches + 1)


@pytest.mark.parametrize("switches, errors", [(130, set()), (131, {"HopsExceeded"})])
def test_switches_on_a_route_of_validatepgs(altered, switches, errors):  # noqa: F811
    def give_groups(row):
        for switch in row:
            switch.groups = switch.groups or [1]

    sys.modules["generator"].MAX_HOPS = 255
    found = data("validatepgs", altered(f"--shape ring --hosts {switches} --per-switch 1 --omit qos,cables,stats", give_groups))
    assert {result["error"] for switch in found["switches"] for result in switch.get("results", [])} == errors


def test_members_of_a_point(tmp_path):
    words = [mksnapshot(tmp_path, "--hosts", 64)[0], "-Q", "-F", "nodepairpatfile:-"]
    pairs = "n*:n*\n" * ((1 << 24) // (2 * 64 * 64))
    assert data("lids", *words, input=pairs)["reported_lid_count"] == 64
    assert "over 16777216 members" in report(*words, input=pairs + "n00003*:n00002*\n", status=1).stderr


def test_bad_lines_of_a_limits_file():
    words = [folder_of("sound") / "fabric.xml", "-o", "errors", "-c", "-"]
    assert report(*words, input="LinkDowned 1\n" + "what\n" * 20).stderr.count("the line is ignored") == 20
    assert "input:22: over 20 bad lines" in report(*words, input="LinkDowned 1\n" + "what\n" * 21, status=1).stderr


def test_a_pattern_for_each_of_many_nodes(tmp_path):
    count = 100000
    (tmp_path / "fabric").write_text("".join(f'Switch 1 "S-{n + 1:016x}" # "switch{n} a" base port 0 lid 1 lmc 0\n' for n in range(count)))
    patterns = "".join(f"switch{n} *\n" for n in range(1, count))
    found = data("brnodes", tmp_path / "fabric", "-d", 0, "-Q", "-F", "nodepatfile:-", input=patterns)
    assert found["switches"]["matching_switches"] == count - 1


def test_a_long_csv_table_waits_in_a_file(tmp_path):
    (tmp_path / "fabric").write_text(chain(40, 14000))
    (tmp_path / "spare").mkdir()
    words = [tmp_path / "fabric", "-o", "linear", "-o", "portusage", "--csv"]
    text = report(*words, env={**os.environ, "TMPDIR": str(tmp_path / "spare")}).stdout
    heading, *rows = csv.reader(io.StringIO(text))
    lid = heading.index("entry.lid")
    assert len(text) > 33 << 20 and {len(row) for row in rows} == {len(heading)} and not os.listdir(tmp_path / "spare")
    assert [int(row[lid], 16) for row in rows if row[lid]] == list(range(1, 14001)) * 40 and rows[-1][0] == "portusage"
    nowhere = {**os.environ, "TMPDIR": str(tmp_path / "absent")}
    done = report(*words, env=nowhere, status=1)
    assert "TMPDIR" in done.stderr and not done.stdout
    assert report(*words, "-F", "nodepat:s1*", env=nowhere).stdout.count("\n") > 11 * 14000
