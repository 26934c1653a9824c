"""`report` on the Omni-Path stand-in, with the options and formats that opareport lacks."""

import csv
import io

import pytest

from opa_support import StandIn
from support import FABSCOPE, mksnapshot


@pytest.fixture(scope="module")
def fabric(tmp_path_factory):
    with StandIn(mksnapshot(tmp_path_factory.mktemp("live"), "--hosts", 4)[0], "--set", "leaf0000:1:22=0xfb80") as made:
        yield made


def test_a_negative_number_is_no_formula(fabric):
    rows = csv.reader(io.StringIO(fabric.ours("-o", "cablehealth", "--csv", status=0).stdout))
    assert [cell for row in rows for cell in row if "-4.5" in cell] == ["-4.5000"]


def test_the_options_of_every_live_command(fabric):
    assert "SLtoSC" in fabric.ours("-o", "nodes", "-d", 4, "--sl-maps", status=0).stdout
    words = ["-o", "errors", "-o", "linear"]
    whole, part = fabric.ours(*words, status=0), fabric.ours(*words, "--skip", "counters,routes", status=0)
    assert (whole.stdout.count("skipped"), part.stdout.count("skipped")) == (0, 2) and len(part.queries) < len(whole.queries)


def test_a_port_that_cannot_be_opened(fabric, tmp_path):
    (tmp_path / "opareport").symlink_to(FABSCOPE)
    assert "absent0" in fabric.ours("--ca", "absent0", status=3).stderr
    assert "absent0" in fabric.run(tmp_path / "opareport", "--ca", "absent0", status=1).stderr
