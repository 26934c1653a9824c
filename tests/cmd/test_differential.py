"""A seeded sample of the comparison with opareport: see differential.py."""

import pytest

import differential
from support import SANITIZED


@pytest.mark.parametrize("report", differential.REPORTS)
def test_same_output_as_opareport(report):
    cases = differential.sample(report, 3 if SANITIZED else 6, seed=int(SANITIZED))
    assert not [text for text in map(differential.difference, cases) if text]


@pytest.mark.parametrize("fabric", ["wide", "wide-ring"])
def test_long_lists_wrap_as_in_opareport(fabric):
    """A switch of the ring has a multicast entry of exactly 40 ports, which ends in an empty line."""
    assert not differential.difference(differential.Case("mcast+mcgroups+portgroups+vfmember", fabric, "plain", 4, False))


def test_a_changed_byte_is_noticed(monkeypatch):
    def spoilt(command, folder):
        status, output, errors = output_of(command, folder)
        return status, output.replace("Total: 6", "Total: 7") if "report" in command else output, errors

    output_of = differential.output_of
    monkeypatch.setattr(differential, "output_of", spoilt)
    assert "Total: 7" in differential.difference(differential.Case("pathusage", "sound", "plain", 0, False))
