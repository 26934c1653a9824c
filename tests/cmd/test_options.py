"""An option is spelt and checked alike in every command, and in the daemon's file."""

import pytest
from support import ROOT, fabscope

EXAMPLE = ROOT / "examples/faulty-fabric"


def is_taken(folder, place, option, value):
    """Each place fails on something else once it has taken the option, and before it opens a port."""
    if place == "file":
        (folder / "conf").write_text(f"{option} = {value}\n")
        place, flags = "perfmgr -c conf", []
    else:
        flags = [f"--{option}", value]
    last = ["--hook", "absent"] if place.startswith("perfmgr") else ["--absent"]
    message, = fabscope(*place.split(), *flags, *last, cwd=folder, status=3).stderr.splitlines()
    assert "absent" in message or f"{option} takes" in message
    return "absent" in message


@pytest.mark.parametrize("place", ["check", "snapshot", "counters", "top", "perfmgr", "file"])
@pytest.mark.parametrize("option, good, bad", [
    ("port", ["1", "254"], ["0", "255"]),
    ("window", ["1", "0x100"], ["0", "257"]),
    ("max-rate", ["0", "10000000"], ["-1", "10000001"]),
    ("timeout", ["600000", "1.5s", "10 min", "250\xa0ms"], ["0", "600001", "601s", "1,5s"]),
    ("m-key", ["0", "0xffffffffffffffff"], ["0x10000000000000000"]),
])
def test_a_connection_option_has_one_range(tmp_path, place, option, good, bad):
    assert [value for value in good + bad if is_taken(tmp_path, place, option, value)] == good


@pytest.mark.parametrize("place, option", [
    ("check", "interval"), ("top", "interval"), ("perfmgr", "quiet-time"), ("file", "interval"), ("conns", "interval"),
    ("history", "step"),
])
def test_a_duration_has_one_spelling(tmp_path, place, option):
    good, bad = ["90", "0.5", "500ms", "2m", "1.5 hours", "1D"], ["soon", "-1", "nan", "2 weeks"]
    assert [value for value in good + bad if is_taken(tmp_path, place, option, value)] == good


@pytest.mark.parametrize("command", ["check", "counters", "top", "perfmgr"])
def test_a_mistyped_key_is_not_shown(command):
    message = fabscope(command, "--m-key", "0x5ec7e7!", status=3).stderr
    assert "m-key takes" in message and "5ec7e7" not in message


@pytest.mark.parametrize("flags", [["--window", 4], ["--interval", "1s"], ["--cables"], ["--skip", "routes"]])
def test_an_option_for_the_live_fabric_is_refused_beside_a_file(flags):
    assert "live fabric" in fabscope("check", EXAMPLE, *flags, status=3).stderr
