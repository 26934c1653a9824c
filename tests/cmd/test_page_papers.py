"""What the page prints: the acceptance report and the work order."""

import struct

import pytest
from monitor import Daemon, Subnet
from page_support import EXAMPLE, Cluster, faulty_cluster
from support import BUILD, check, mksnapshot

pytest_plugins = ["page_support"]
pytestmark = pytest.mark.plain_build
LEAF = Cluster.leaf


def results(page, *arguments):
    """By criterion."""
    page.open(*arguments, view="#tab=acceptance")
    rows = "[...document.querySelectorAll('[data-criterion]')]"
    return dict(page.run(f"return {rows}.map(row => [row.dataset.criterion, row.cells[1].classList[1]])"))


def having(result, criteria):
    return {key for key in criteria if criteria[key] == result}


def test_what_was_not_checked_never_passes(page, tmp_path):
    cluster = Cluster()
    dump, plan = cluster.dump(tmp_path / "dump"), cluster.plan(tmp_path / "plan.csv")
    assert check(dump)["status"] == "ok"
    criteria = results(page, dump)
    assert having("pass", criteria) - {"other"} == {"read", "addresses"} and not having("fail", criteria)
    assert page.text("#conclusion b") == "Incomplete" and page.text("#burn-in").startswith("None")
    assert page.rows("#not-checked") == [[item["check"], item["reason"]] for item in check(dump)["not_checked"]]

    rates = cluster.rates(tmp_path / "rates", {})
    more = having("pass", results(page, dump, rates, "--plan", plan)) - having("pass", criteria)
    assert more == {"complete", "cabling", "bit-error-rates"}
    cluster.planned = {near: far for near, far in cluster.planned.items() if not far[0].startswith("gpu")}
    criteria = results(page, dump, cluster.rates(rates, {}, [(LEAF(1), 9)]), "--plan", cluster.plan(plan))
    assert criteria["bit-error-rates"] == "unchecked" and "1 of 480 cabled ports" in page.text("#criteria")
    assert criteria["cabling"] != "pass"

    dump.write_text(dump.read_text()[:-3000])
    (tmp_path / "settings").write_text("silence *\n")
    assert not having("pass", results(page, dump)) and not having("pass", results(page, dump, "--config", tmp_path / "settings"))


def test_faults_fail_their_criteria_and_silences_are_exceptions(page, tmp_path):
    cluster = faulty_cluster()
    arguments = (cluster.dump(tmp_path / "dump"), cluster.rates(tmp_path / "rates", {(LEAF(1), 9): "1e-7"}),
                 "--plan", cluster.plan(tmp_path / "plan.csv"))
    assert {"complete", "cabling", "bit-error-rates"} <= having("fail", results(page, *arguments))
    findings = check(*arguments)["findings"]
    assert page.text("#conclusion b") == "Failed"
    assert page.rows("#open-items") == [[str(rank), f["severity"], f["summary"]] for rank, f in enumerate(findings, 1)]

    (tmp_path / "settings").write_text("silence link-missing\n")
    criteria = results(page, *arguments, "--config", tmp_path / "settings")
    silenced = check(*arguments, "--config", tmp_path / "settings")["silenced"]
    assert (criteria["complete"], criteria["cabling"]) == ("waived", "fail")
    assert [row[2] for row in page.rows("#exceptions")] == [finding["summary"] for finding in silenced]
    assert having("fail", results(page, EXAMPLE)) == {"complete", "cabling", "rates", "errors", "routes"}


def test_the_printed_report_has_the_inventory_and_lines_to_sign(page, tmp_path):
    snapshot, _ = mksnapshot(tmp_path, "--hosts", 64, "--omit", "qos")
    results(page, snapshot)
    fabric = check(snapshot)["fabric"]
    for kind, count in (("switch", fabric["switches"]), ("adapter", fabric["adapters"])):
        assert sum(int(row[-1]) for row in page.rows("#devices") if row[0] == kind) == count
    assert sum(int(row[-1]) for row in page.rows("#links")) == fabric["links"]
    sheets = page.printed()
    assert len(sheets) <= 2 and "Acceptance report" in sheets[0] and "Not checked" in sheets[0]
    assert all(words in sheets[-1] for words in ("Delivered by", "Accepted by", "Signature")) and "Work order" not in "".join(sheets)

    page.click("#appendix")
    serials = [row[-1] for row in page.rows("#every-cable")]
    assert len(page.rows("#every-device")) == fabric["switches"] + fabric["adapters"]
    assert len(set(serials)) == len(serials) == sum(int(row[-1]) for row in page.rows("#cables")) > 0


def test_a_burn_in_passes_only_if_it_is_long_and_quiet(page, tmp_path):
    def skip_to(minutes):
        with open(tmp_path / "clock", "r+b") as clock:
            clock.write(struct.pack("q", minutes * 60 * 10**9))
        daemon("sweep")

    def burn_in():
        return results(page, "--state-dir", daemon.state, "-b", "1 day ago")["burn-in"]

    (tmp_path / "clock").write_bytes(struct.pack("qq", 0, 12 * 60 * 10**9))
    with Subnet(tmp_path) as subnet:
        preload = f"{BUILD / 'libjumping-clock.so'}:{subnet.attached['LD_PRELOAD']}"
        with Daemon(subnet, tmp_path, env={"JUMPING_CLOCK": str(tmp_path / "clock"), "LD_PRELOAD": preload}) as daemon:
            daemon.settle()
            skip_to(4)
            assert burn_in() == "unchecked" and "shorter than 10 minutes" in page.text("#criteria")
            skip_to(12)
            assert burn_in() == "pass" and " min" in page.text("#burn-in") and "0 of 16 links carried" in page.text("#burn-in")
            subnet("set", "leaf001", 1, "SymbolErrorCounter=500")
            daemon.settle()
            assert burn_in() == "fail"
