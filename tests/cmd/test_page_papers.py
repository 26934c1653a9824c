"""What the page prints: the acceptance report and the work order."""

import csv
import struct

import pytest
from monitor import Daemon, Subnet
from page_support import EXAMPLE, Cluster, faulty_cluster
from support import BUILD, FIELD, check, fabscope, mksnapshot, needs_shared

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

    (tmp_path / "settings").write_text("silence link-missing until 2099-01-15 because ticket 12\n")
    criteria = results(page, *arguments, "--config", tmp_path / "settings")
    silenced = check(*arguments, "--config", tmp_path / "settings")["silenced"]
    assert (criteria["complete"], criteria["cabling"]) == ("waived", "fail")
    assert [row[2] for row in page.rows("#exceptions")] == [
        f"{f['summary']}Silenced until {f['silence']['until']}: ticket 12" for f in silenced]
    assert having("fail", results(page, EXAMPLE)) == {"complete", "rates", "errors", "routes"}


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


def miswired_cluster(folder):
    """The arguments for a cluster with a chain of three plugs and an absent leaf, whose plan has racks."""
    cluster = faulty_cluster()
    cluster.swap((LEAF(1), 1), (LEAF(1), 2))
    cluster.swap((LEAF(1), 2), (LEAF(1), 3))
    rows = [f"{a},{a_port},R{a[-2:]},{40 - a_port % 2},{b},{b_port},C-{number}\n"
            for number, ((a, a_port), (b, b_port)) in enumerate(cluster.planned.items())]
    (folder / "plan.csv").write_text("a_desc,a_port,a_rack,a_height,b_desc,b_port,label\n" + "".join(rows))
    return cluster.dump(folder / "dump"), "--plan", folder / "plan.csv"


def test_the_work_order_is_that_of_export_repairs(page, tmp_path):
    arguments = miswired_cluster(tmp_path)
    rows = list(csv.DictReader(fabscope("export", "repairs", *arguments).stdout.splitlines()))
    assert all(any(row[column] for row in rows) for column in ("rack", "height", "label", "from_device", "now", "planned"))
    page.open(*arguments)
    sheets = page.printed()
    assert "Work order" in sheets[0] and "C-0" in sheets[0] and len(sheets) <= 3 and "0x0000000000000000" not in "".join(sheets)
    for row, (step, task, where, other) in zip(rows, page.rows("#work"), strict=True):
        assert step == f"☐ {row['step']}" and all(row[column] in task for column in ("instruction", "now", "planned", "bring"))
        for prefix, cell in (("", where), ("from_", where), ("far_", other)):
            assert not row[f"{prefix}port"] or f"{row[f'{prefix}device']} port {row[f'{prefix}port']}" in cell
            assert all(row[prefix + column] in cell for column in ("device", "rack", "height", "label"))
    assert "1 of 4, in this order" in page.texts(".tag") and "a guess" not in page.texts(".tag")

    page.open(arguments[0], view="#tab=repairs")
    guesses = [bool(row["guess"]) for row in csv.DictReader(fabscope("export", "repairs", arguments[0]).stdout.splitlines())]
    assert ["a guess" in task for _, task, _, _ in page.rows("#work")] == guesses and any(guesses)
    page.click("#work .link")
    assert page.all("#detail")[0].is_displayed() and page.has_focus("#detail")


def test_the_papers_fit_a_narrow_window(page, tmp_path):
    page.open(*miswired_cluster(tmp_path))
    with page.narrowed(400):
        for tab in ("repairs", "acceptance"):
            page.click(f"#tab-{tab}")
            if tab == "acceptance":
                page.click("#appendix")
            spare = page.run(f"return [...document.querySelectorAll('html, #{tab}')].map(e => e.clientWidth - e.scrollWidth)")
            assert spare == [0, 0] and page.all(f"#{tab} td")[0].is_displayed()


@needs_shared
def test_the_miswires_of_a_real_cluster_are_on_the_first_sheet(page):
    plans = [f"--plan={FIELD}/cabling/hdr-directors-switch-to-{name}" for name in ("host.ndt", "switch.ndt.xz")]
    page.open(FIELD / "ibnetdiscover/hdr-directors-no-tabs.txt.xz", *plans)
    [sheet] = page.printed()
    assert "ibp203s0f1" in sheet and "Move the plug" in sheet and "0x0000000000000000" not in sheet
