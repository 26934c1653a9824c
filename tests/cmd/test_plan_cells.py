"""Each cell of a plan is compared, refused or reported; and check says which columns it used."""

import pytest

from plan_support import by_names, of_kind
from support import fabscope, measured
from test_plan import HEADING, against, counts, refusal, table

ROW = ["a mlx5_0", 1, "leaf", 1]


@pytest.fixture
def hdr(tmp_path):
    return by_names(tmp_path / "f.txt", [(*ROW, "4xHDR")])


def slow(result):
    return [measured(finding, "rate")["expected"] for finding in of_kind(result, "link-slow")]


@pytest.mark.parametrize("heading, faster, same, planned", [
    *(("Speed", faster, same, "400 Gb/s") for faster, same in [
        ("NDR", "hdr"), ("400G", "200G"), ("NDR 400G", "HDR 200G"), ("IB NDR", "IB HDR"), ("NDR (400G)", "HDR (200G)"),
        ("NDR-400", "HDR-200"), ("NDR InfiniBand", "HDR InfiniBand"), ("400Gb/s NDR", "200Gb/s HDR"), ("NDR400", "NDR200"),
        ("400000", "200000"), ("400.0", "200.0"), ("400\xa0Gbps", "200\u202fGbps"), ("4xNDR", "4xHDR"), ("0.4T", "56G FDR"),
        ("4x NDR 100G", "4x 25Gb"), ("x4 NDR 400G", "FDR10"), ("400000 Mb/s", "n/a"), ("2xXDR", "HDR100")]),
    ("Speed (Gb/s)", "400", "200", "400 Gb/s"),
    ("Data rate", "XDR", "EDR", "800 Gb/s"),
    *(("Width", wider, same, "8x") for wider, same in [("x8", "x4"), ("8X", "4X"), ("8", "4.0"), ("8 lanes", "4\xd7")]),
])
def test_a_rate_is_compared_in_any_spelling(tmp_path, hdr, heading, faster, same, planned):
    assert slow(against(hdr, tmp_path, table([HEADING + [heading], ROW + [faster]]))) == [planned]
    assert slow(against(hdr, tmp_path, table([HEADING + [heading], ROW + [same]]))) == []


@pytest.mark.parametrize("heading, cell", [
    *(("Speed", cell) for cell in ("fast", "TBD", "NDR/HDR", "HDR 400G", "2x200G", "50 GB/s", "400,000", "0", "4e2", "400GbE", "NDRx")),
    *(("Width", cell) for cell in ("wide", "5x", "x16", "0", "4.5", "4x 8x")),
])
def test_a_rate_that_is_not_understood_is_refused_at_its_cell(tmp_path, hdr, heading, cell):
    assert f"plan.csv:3: the {heading.lower()} '{cell}' in column 5 " in refusal(
        hdr, tmp_path, table([HEADING + [heading], [], ROW + [cell]]))


def test_the_rate_in_a_topo_file(tmp_path, hdr):
    assert slow(against(hdr, tmp_path, "HCA\xa0a\n P1\xa0-x4-100G-> SW leaf P1\n")) == ["400 Gb/s"]
    assert slow(against(hdr, tmp_path, "HCA a\n P1 -4x-NDR-> SW leaf P1\n")) == ["400 Gb/s"]
    assert "plan.csv:2: the rate in '-4x-fast->'" in refusal(hdr, tmp_path, "HCA a\n P1 -4x-fast-> SW leaf P1\n")


def test_the_rate_counts_in_a_repeated_row_and_beside_named_columns(tmp_path, hdr):
    assert slow(against(hdr, tmp_path, table([HEADING + ["Speed"], ROW, ROW + ["NDR"], ROW + ["NDR"]]))) == ["400 Gb/s"]
    text = table([["Von", "Buchse", "Nach", "Buchse", "Speed"], ROW + ["NDR"]])
    for columns in ("Von,\xa0Buchse,Nach,Buchse", "1,2,3,4"):
        assert slow(against(hdr, tmp_path, text, "--plan-columns", columns)) == ["400 Gb/s"]


def test_a_rate_that_the_fabric_does_not_tell_is_not_checked(tmp_path):
    fabric = by_names(tmp_path / "f.txt", [(*ROW, "4x???")])
    result = against(fabric, tmp_path, table([HEADING + ["Speed"], ROW + ["NDR"]]))
    assert "planned rates" in [entry["check"] for entry in result["not_checked"]]


@pytest.mark.parametrize("heading, cells", [("Host port", ["OSFP1-1", "OSFP2-1"]), ("HCA/Port", ["OSFP1-1", "OSFP2-1"]),
                                            ("Host port", ["Slot 1", "Slot 2"]), ("Host port", ["1/1", "2/1"]),
                                            ("Host port", ["2", "3"]), ("HCA", ["1", "2"])])
def test_a_host_port_that_is_not_understood_hides_no_rail_swap(tmp_path, heading, cells):
    fabric = by_names(tmp_path / "f.txt", [("gpu mlx5_0", 1, "leaf", 2), ("gpu mlx5_1", 1, "leaf", 1)])
    rows = [["Host", heading, "Switch", "Switch port"]] + [["gpu", cell, "leaf", i] for i, cell in enumerate(cells, 1)]
    result = against(fabric, tmp_path, table(rows))
    [finding] = of_kind(result, "plan-unverified")
    assert (finding["severity"], counts(result), result["plan"]["unverified"]) == ("warning", (0, 0, 0, 0), 2)
    assert finding["evidence"] == [f"plan.csv:2: '{cells[0]}'; the cable is in gpu mlx5_1",
                                   f"plan.csv:3: '{cells[1]}'; the cable is in gpu mlx5_0"]
    assert fabscope("export", "drain", fabric, "--plan", tmp_path / "plan.csv", status=0).stdout == ""


@pytest.mark.parametrize("cell, severity, matched", [("OSFP2-1", "info", 1), ("mlx5_1", "warning", 0)])
def test_a_host_port_beside_the_adapters_name(tmp_path, hdr, cell, severity, matched):
    result = against(hdr, tmp_path, table([HEADING, ["a mlx5_0", cell, "leaf", 1]]))
    assert [f["severity"] for f in of_kind(result, "plan-unverified")] == [severity] and counts(result)[0] == matched


def test_the_columns_are_named(tmp_path, hdr):
    headings = ["Rack", *HEADING, "", "Bandwidth", "Width"]
    [listed] = against(hdr, tmp_path, table([headings, [7, *ROW, "", "NDR", "4x"], headings, [7, *ROW]]))["plan"]["tables"]
    assert listed["line"] == 2 and [tuple(column.values()) for column in listed["columns"]] == [
        (1, "Rack", "a_rack"), (2, HEADING[0], "a_name"), (3, HEADING[1], "a_port"), (4, HEADING[2], "b_name"),
        (5, HEADING[3], "b_port"), (7, "Bandwidth", None), (8, "Width", "width")]
    assert (f"\nColumns used in plan.csv: Rack, {', '.join(HEADING)}, Width; not used: Bandwidth\n"
            in fabscope("check", hdr, "--plan", tmp_path / "plan.csv").stdout)
