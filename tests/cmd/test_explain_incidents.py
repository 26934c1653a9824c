"""A sample of the incidents by which `make score` judges `explain`."""

import json
import os

import pytest
from support import BUILD, LAB, run

pytestmark = pytest.mark.plain_build


def incidents(*arguments, **options):
    return run(LAB / "incidents", *arguments, env={**os.environ, "FS_BUILD": str(BUILD)}, **options)


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("incidents")
    return folder, incidents("--seed", 2, "-n", 8, "-v", "--keep", folder)


def totals(done):
    [row] = [line.split()[1:] for line in done.stdout.splitlines() if line.startswith("all ")]
    return dict(zip(["incidents", "first", "undecided", "blamed", "snapshots", "in five"], map(int, row)))


def test_each_cause_is_found_and_a_wrong_truth_is_noticed(kept):
    folder, done = kept
    assert done.returncode == 0, done.stdout + done.stderr
    assert totals(done)["first"] == 8 and totals(done)["in five"] == totals(done)["snapshots"] > 0

    for path in folder.glob("*/truth.json"):
        truth = json.loads(path.read_text())
        for incident in truth["incidents"]:
            incident.update(host="another", ports=[[guid, port + 1] for guid, port in incident["ports"]])
        path.write_text(json.dumps(truth))
    assert totals(incidents("--replay", folder, status=1))["first"] == 0
