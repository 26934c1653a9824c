"""`check --html` as a command: the file, and the data in it."""

import base64
import json
import re
import zlib

import pytest
from site_files import write_infiniband, write_roce
from support import ROOT, check, fabscope, mksnapshot

EXAMPLE = ROOT / "examples/faulty-fabric"


def model(text):
    return json.loads(zlib.decompress(base64.b64decode(re.search('id="block0">([^<]*)<', text)[1])))


def test_the_page_holds_what_check_decided_and_leaves_the_text_alone(tmp_path):
    page = tmp_path / "page.html"
    assert fabscope("check", "--html", page, EXAMPLE, status=2).stdout == fabscope("check", EXAMPLE).stdout
    data, verdict = model(page.read_text()), check(EXAMPLE)
    assert {key: data[key] for key in verdict} == verdict
    assert sum(peer >= 0 for peer in data["ports"]["peer"]) == 2 * verdict["fabric"]["links"]
    assert sorted(count for count in data["ports"]["errors"] if count > 0) == [7074 + 23 + 326]
    assert fabscope("check", "--html", "-", EXAMPLE, status=2).stdout == page.read_text()


def test_a_plan_and_an_earlier_snapshot(tmp_path):
    (tmp_path / "before").mkdir()
    before, _ = mksnapshot(tmp_path / "before", "--hosts", 64, "--topology", tmp_path / "plan.xml")
    after, _ = mksnapshot(tmp_path, "--hosts", 64, "--fault", "down")
    data = model(fabscope("check", "--html", "-", "--since", before, "--plan", tmp_path / "plan.xml", after).stdout)
    assert data["diff"]["changes"] == json.loads(fabscope("diff", "--json", before, after).stdout)["changes"]
    assert len(data["planned_only"]) == 1


@pytest.mark.parametrize("options, message", [
    (["--html", "absent/page.html"], "absent/page.html"),
    (["--html", "/dev/full"], "No space left"),
    (["--html", "page.html", "--since", "absent.fab"], "absent.fab"),
    (["--html", "page.html", "absent.fab"], "absent.fab"),
    (["--html", "-", "--json"], "cannot share standard output"),
])
def test_a_failure_is_named_and_keeps_the_old_page(tmp_path, options, message):
    (tmp_path / "page.html").write_text("old")
    assert message in fabscope("check", *options, EXAMPLE, cwd=tmp_path, status=3).stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"page.html": "old"}


def test_the_silence_lines_of_a_site_silence_their_findings(tmp_path):
    faults = [word for name in ("crc", "pfc", "gid-moved", "trunk-down") for word in ("--fault", name)]
    site = write_infiniband(write_roce(tmp_path / "site", "--rails", 2, *faults))
    host = site / "hosts/gpu0002.txt"
    host.write_text(host.read_text().replace("6.8.0-45", "5.4.0-1"))
    data = model(fabscope("check", "--html", "-", site).stdout)
    assert {"host-software", "link-inactive", "pfc-mismatch"} <= {finding["kind"] for finding in data["findings"]}
    (tmp_path / "site.conf").write_text("".join(data["silence_lines"]))
    assert [finding["summary"] for finding in check(site, "-c", tmp_path / "site.conf")["findings"] if finding["ports"]] == []
