"""whatif's single points of failure, beside a search that tries each failure in turn."""

import json
import random

import pytest

from plan_support import as_json, by_names
from support import capped, fabscope
from test_export import expand


def reached(links, switches):
    """The hosts with a cable to the largest part, or to another host."""
    part = {name: name for name in switches}
    for _ in switches:
        for a, _, b, _ in links:
            if a in part and b in part:
                part[a] = part[b] = min(part[a], part[b])
    cables = [(a.split()[0], part.get(b)) for a, _, b, _ in links if " " in a]

    def score(root):
        return sum(at == root for _, at in cables), list(part.values()).count(root) > 1

    best = max(sorted(set(part.values())), key=score, default=None)
    best = best if best and score(best)[0] > 1 else None
    direct = {name.split()[0] for link in links if " " in link[2] for name in (link[0], link[2])}
    return {host for host, at in cables if at == best and best} | direct, {s for s in switches if part[s] == best}


def random_links(chance):
    switches = [f"s{i:02}" for i in range(chance.randint(3, 12))]
    chance.shuffle(switches)
    pairs = [(name, chance.choice(switches[max(0, i - 3):i])) for i, name in enumerate(switches) if i and chance.random() < 0.9]
    pairs += [tuple(chance.sample(switches, 2)) for _ in range(chance.randint(1, 3))]
    pairs += [(f"h{host} mlx5_{n}", chance.choice(switches)) for host in range(chance.randint(3, 12))
              for n in range(chance.choice((1, 1, 2, 3)))]
    pairs += [("h0 mlx5_9", "h1 mlx5_9")] * (chance.random() < 0.3)
    return [(a, 1 if " " in a else i + 1, b, 1 if " " in b else i + 1) for i, (a, b) in enumerate(pairs)]


def test_each_point_cuts_off_what_a_whole_search_finds(tmp_path):
    dividers = 0
    for seed in range(150):
        links = random_links(random.Random(seed))
        switches = {name for link in links for name in (link[0], link[2]) if " " not in name}
        attached, fabric = reached(links, switches)
        points = as_json("whatif", by_names(tmp_path / "f.txt", links, 60))["single_points"]
        found = {frozenset((port["node"], port["port"]) for port in point["ports"]): point for point in points}
        failures = {frozenset([(s, 0)]): ([x for x in links if s not in (x[0], x[2])], switches - {s}) for s in fabric}
        failures |= {frozenset([link[:2], link[2:]]): ([x for x in links if x != link], switches)
                     for link in links if link[0] in fabric}
        assert found.keys() <= failures.keys(), seed
        for place, (rest, left) in failures.items():
            after, new_fabric = reached(rest, left)
            point = found.get(place, {"hosts": "", "host_count": 0, "divides": False})
            assert len(expand(point["hosts"])) == point["host_count"], seed
            # Without a division, only the switch's own hosts count, whatever is the largest part then.
            if point["divides"] or new_fabric & fabric:
                assert set(expand(point["hosts"])) == attached - after, (seed, place)
            dividers += point["divides"]
    assert dividers > 300


@pytest.mark.parametrize("options, length", [([], 20000), (["--cable", "s10000:2"], 10001)])
def test_a_long_chain_is_counted_in_full_within_the_cpu_cap(tmp_path, options, length):
    links = [(f"h{i} mlx5_0", 1, f"s{i}", 1) for i in range(20000)] + [(f"s{i}", 2, f"s{i + 1}", 3) for i in range(19999)]
    fabric = by_names(tmp_path / "f.txt", links, 3)
    points = json.loads(fabscope("whatif", "--json", *options, fabric, preexec_fn=capped).stdout)["single_points"]
    assert len(points) == 2 * length - 1
    assert all(len(expand(point["hosts"])) == point["host_count"] for point in points[:15])
    assert [point["hosts"] for point in points if point["divides"]][-1] is None
    if not options:
        cables = sorted(point["host_count"] for point in points if point["kind"] == "cable")
        assert cables == sorted(min(n, length - n) for n in range(1, length))


@pytest.mark.parametrize("spines, want", [(1, [("switch", "spine0", 0, True)]), (2, [])])
def test_a_lone_spine_between_rails(tmp_path, spines, want):
    links = [(f"h{host} mlx5_{rail}", 1, f"leaf{rail}", host + 1) for host in range(4) for rail in range(3)]
    links += [(f"leaf{rail}", 10 + spine, f"spine{spine}", rail + 1) for rail in range(3) for spine in range(spines)]
    points = as_json("whatif", by_names(tmp_path / "f.txt", links))["single_points"]
    assert [(p["kind"], p["ports"][0]["node"], p["host_count"], p["divides"]) for p in points] == want
