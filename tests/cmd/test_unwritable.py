"""The commands that report on a fabric, when their output cannot be written: they fail, and lose nothing."""

import csv
import io
import os
import resource
import signal

import pytest

from opa_support import THRESHOLDS, StandIn
from support import FABSCOPE, ROOT, fabscope, mksnapshot, run

EXAMPLE = ROOT / "examples/faulty-fabric"
EXPORTS = [["export", name, EXAMPLE] for name in ("slurm", "dot", "graphml", "ibnetdiscover", "plan")] + \
    [["export", "drain", "--json", EXAMPLE]]


def label(words):
    return " ".join(word for word in words if isinstance(word, str)) if isinstance(words, list) else None


def unwritable(how, runner, *words):
    """Runs fabscope with a `full` disk or a `closed` pipe for its output, and checks that it fails."""
    if how == "full":
        target = os.open("/dev/full", os.O_WRONLY)
    else:
        reader, target = os.pipe()
        os.close(reader)
    done = runner("bash", "-c", f'exec "$@" >&{target}', "-", FABSCOPE, *words, pass_fds=[target])
    os.close(target)
    if how == "full" or done.returncode != -signal.SIGPIPE:
        assert done.returncode == (1 if words[0] == "report" else 3), done.stderr
        assert done.stderr.count("No space left" if how == "full" else "Broken pipe") == 1
    return done


@pytest.mark.parametrize("how", ["full", "closed"])
@pytest.mark.parametrize("words", [
    *(["report", EXAMPLE, "-o", "all", "-o", "pathusage", "-d", "9", form] for form in ("-q", "-x", "--json", "--csv")),
    ["check", EXAMPLE, "--html", "-"], *EXPORTS, ["diff", "--json", EXAMPLE, EXAMPLE],
    ["paths", "--json", "node001,node016", EXAMPLE], ["whatif", "--json", "-s", "spine001", EXAMPLE],
], ids=label)
def test_standard_output(how, words):
    unwritable(how, run, *words)


@pytest.mark.parametrize("how", ["full", "closed"])
def test_the_page_is_written_though_the_verdict_is_not(how, tmp_path):
    unwritable(how, run, "check", EXAMPLE, "--html", tmp_path / "page")
    assert "</html>" in (tmp_path / "page").read_text()


def little_space():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))


@pytest.mark.parametrize("words", [["check", EXAMPLE, "--html"], ["snapshot", EXAMPLE, "-o"],
                                   *([*words, "-o"] for words in EXPORTS)], ids=label)
def test_a_file_that_does_not_fit_leaves_the_old_one(words, tmp_path):
    (tmp_path / "old").write_text("old")
    done = fabscope(*words, tmp_path / "old", preexec_fn=little_space, status=3)
    assert "old: File too large" in done.stderr and ("spine002" in done.stdout) == (words[0] == "check")
    assert os.listdir(tmp_path) == ["old"] and (tmp_path / "old").read_text() == "old"
    assert "No space left" in fabscope(*words, "/dev/full", status=3).stderr


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    with StandIn(mksnapshot(tmp_path_factory.mktemp("live"), "--hosts", 4)[0]) as fabric:
        yield fabric


@pytest.mark.parametrize("how", ["full", "closed"])
@pytest.mark.parametrize("words", ["-o errors -C", "-o errors -C --csv", "-o errors -a --json", "-o errors -a -x -M",
                                   "-o snapshot -s -a", "-o snapshot -s -a --csv"])
def test_no_counter_is_cleared_whose_report_is_lost(live, how, words):
    done = unwritable(how, live.run, "report", "-q", "-c", THRESHOLDS, *words.split())
    assert done.queries and not done.sets
    assert how == "closed" or "no counter was cleared" in done.stderr


@pytest.mark.parametrize("closed", [">&-", "<&- >&-"])
@pytest.mark.parametrize("words", ["-C", "-C --json", "-a"])
def test_no_device_takes_the_place_of_a_closed_output(live, closed, words):
    done = live.run("sh", "-c", f'exec "$0" report -q -c {THRESHOLDS} -o errors {words} {closed}', FABSCOPE, status=1)
    assert done.queries and not done.sets and "Bad file descriptor" in done.stderr


def test_a_traced_program_gets_its_streams_closed():
    probe = "test ! -e /proc/self/fd/0 && test ! -e /proc/self/fd/1 && test -e /proc/self/fd/2"
    run("sh", "-c", 'exec "$0" trace sh -c "$1" <&- >&-', FABSCOPE, probe, status=0)


def test_a_clear_has_its_row_in_the_table(live):
    done = live.ours("-o", "errors", "-F", "lid:1:port:1", "-C", "--csv", status=0)
    *_, errors, clear = csv.DictReader(io.StringIO(done.stdout), strict=True)
    assert (errors["links_checked"], clear["cleared_ports"], clear["cleared_counters.link_downed"]) == ("1", "2", "1")
    assert len(done.sets) == 2 and None not in [*clear, *clear.values(), *errors.values()]
