"""Cables between switches that are down, in fabrics too small or too damaged for a majority to show them."""

import pytest
from plan_support import by_names, mknet, of_kind, places
from support import check, mksnapshot


def missing(result):
    return {place for finding in of_kind(result, "link-missing") for place in places(finding)}


def test_only_the_serial_numbers_tell(tmp_path):
    recipe = "--shape ring --hosts 22 --per-switch 9 --fault down=4 --down-ports --omit routes,groups,qos,stats"
    snapshot, truth = mksnapshot(tmp_path, *recipe.split())
    lost = [{(end["guid"], end["port"]) for end in (fault, fault["peer"])} for fault in truth["faults"]]
    named = missing(check(snapshot, status=1))
    assert named <= set().union(*lost)
    # The link inside the generator's one chassis has no cable to report.
    assert sum(not link & named for link in lost) <= 1


@pytest.mark.parametrize("options, in_doubt", [
    ("torus --radix 8 --hosts 29 --dims 2x4", False),
    ("fattree --radix 12 --hosts 12 --oversub 3 --levels 3", False),
    ("dragonfly --hosts 103 --groups 3 --group-size 4", True),
    ("dragonfly --radix 12 --hosts 69 --groups 4 --group-size 2", True),
])
def test_an_uneven_design_is_sound(tmp_path, options, in_doubt):
    result = check(mknet(tmp_path, *options.split()).topology, status=0)
    assert ("missing-links" in [item["check"] for item in result["not_checked"]]) == in_doubt


@pytest.mark.parametrize("bundles", [[(5, 4)] * 2, [(5, 4)] * 4, [(5, 4), (4, 5), (5, 4)]])
def test_uplinks_that_do_not_divide_among_the_spines(tmp_path, bundles):
    links, taken = [], [0, 0]
    for leaf, counts in enumerate(bundles):
        links += [(f"h{leaf}-{i} mlx5_0", 1, f"l{leaf}", i) for i in range(1, 10)]
        for port, spine in enumerate([0] * counts[0] + [1] * counts[1], 10):
            taken[spine] += 1
            links.append((f"l{leaf}", port, f"s{spine}", taken[spine]))
    check(by_names(tmp_path / "f", links), status=0)


@pytest.mark.parametrize("near, far, status", [
    ([31, 32, 34], [31, 32, 34], 1), ([31, 32, 34], [31, 32, 33], 0), ([31, 33], [31, 33], 0), ([31, 33, 35], [31, 33, 35], 0),
])
def test_a_gap_between_two_switches(tmp_path, near, far, status):
    hosts = [(f"{leaf}{i} mlx5_0", 1, leaf, i) for leaf in "ab" for i in (1, 2)]
    result = check(by_names(tmp_path / "f", hosts + [("a", x, "b", y) for x, y in zip(near, far)]), status=status)
    assert [port for _, port in missing(result)] == [33, 33] * status


@pytest.mark.parametrize("leaves", [2, 8])
def test_the_leaves_below_a_switch_that_has_gone(tmp_path, leaves):
    links = []
    for pod in range(3):
        spines = [spine for spine in range(4) if (pod, spine) != (1, 2)]
        for leaf in range(leaves):
            links += [(f"h{pod}-{leaf} mlx5_0", 1, f"l{pod}-{leaf}", 1)]
            links += [(f"l{pod}-{leaf}", 10 + spine, f"s{pod}-{spine}", leaf + 1) for spine in spines]
        links += [(f"s{pod}-{spine}", 20, f"c{spine}", pod + 1) for spine in spines]
    found = of_kind(check(by_names(tmp_path / "f", links), status=1), "link-missing")
    assert len(found) == 1
    named = {(port["node"], port["port"]) for f in found for port in f["ports"]}
    assert named == {(f"l1-{leaf}", 12) for leaf in range(leaves)} | {("c2", 2)}
