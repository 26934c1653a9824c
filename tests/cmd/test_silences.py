"""Silences that are mistyped or match nothing, and no-break spaces in what people type."""

import re

import pytest

from plan_support import as_json, of_kind, routed
from support import ROOT, check, fabscope

EXAMPLE = ROOT / "examples/faulty-fabric"


@pytest.fixture
def config(tmp_path):
    return tmp_path / "check.conf"


@pytest.mark.parametrize("kind, nearest", [("link-error", "link-errors"), ("link_slow", "link-slow"), ("lnk-slo*", "link-slow")])
def test_an_unknown_kind_is_an_error(config, kind, nearest):
    config.write_text(f"\nsilence {kind} leaf002\n")
    assert (f"{config}:2: there is no kind of finding '{kind}'; the nearest is '{nearest}'"
            in fabscope("check", "-c", config, EXAMPLE, status=3).stderr)


def test_every_documented_kind_can_be_silenced(config):
    page = (ROOT / "docs/findings.md").read_text().partition("## Links")[2].partition("## Captures")[0]
    kinds = re.findall("`(.*?)`", "".join(re.findall(r"^\| (`[^|]*)\|", page, re.MULTILINE)))
    config.write_text("".join(f"silence {kind}\n" for kind in kinds))
    assert len(kinds) > 30 and of_kind(check("-c", config, EXAMPLE, status=0), *kinds) == []


def test_a_silence_that_matches_nothing_is_reported(config):
    config.write_text("silence link-missing leaf002\nsilence link-* leaf002\nsilence link-slow leaf999\nsilence pcie\n")
    [finding] = of_kind(check("-c", config, EXAMPLE), "silence-unused")
    assert finding["evidence"] == [f"{config}:3: silence link-slow leaf999", f"{config}:4: silence pcie"]
    assert finding["severity"] == "info"
    assert of_kind(as_json("paths", "-c", config, "node001,node002", EXAMPLE), "silence-unused") == [finding]
    assert fabscope("export", "drain", "--config", config, EXAMPLE, status=0).stderr.count("matches no finding") == 2
    config.write_text("silence link-missing leaf002\n")
    assert of_kind(check("-c", config, EXAMPLE), "silence-unused") == []


@pytest.mark.parametrize("space", [b"\xc2\xa0", b"\xe2\x80\xaf"])
def test_a_no_break_space_in_settings_is_a_space(config, space):
    text = b" symbol_errors = 65000 \nsilence link-missing leaf002 \nsilence route-* \n"
    config.write_bytes(text)
    plain = check("-c", config, EXAMPLE)
    config.write_bytes(text.replace(b" ", space))
    assert check("-c", config, EXAMPLE) == plain and plain["silenced"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_settings_as_windows_saves_them(config, encoding):
    text = "symbol_errors = 65000\nsilence link-missing 'leaf002'\n"
    config.write_text(text)
    plain = check("-c", config, EXAMPLE)
    config.write_text(text, encoding=encoding, newline="\r\n")
    assert check("-c", config, EXAMPLE) == plain and plain["silenced"]


@pytest.mark.parametrize("words", [("paths", "a mlx5_0, b c", "--adapters", "mlx5_0, mlx5_1"),
                                   ("whatif", "--cable", "a mlx5_0", "--cable", "b, c"), ("whatif", "--switch", "leaf "),
                                   ("export", "slurm", "--adapters", "mlx5_1, mlx5_0")])
def test_a_no_break_space_in_a_list_is_a_space(tmp_path, words):
    files = routed(tmp_path, [(f"{host} mlx5_0", 1, "leaf", i) for i, host in enumerate("abcde", 1)])
    plain, pasted = (fabscope(*(word.replace(" ", space) for word in words), *files) for space in " \xa0")
    assert plain.returncode != 3 and (pasted.returncode, pasted.stdout) == (plain.returncode, plain.stdout)
