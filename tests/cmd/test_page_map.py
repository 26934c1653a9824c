"""What the page's map draws, and getting around it."""

import re

import pytest
from monitor import until
from page_support import EXAMPLE, IN_FIREFOX, Cluster, faulty_cluster
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select
from support import FIELD, check, needs_shared

pytest_plugins = ["page_support"]
pytestmark = pytest.mark.plain_build
LEAF, SPINE = Cluster.leaf, Cluster.spine


def on_tiles(drawing):
    """By the name on each outlined tile: the other texts on it."""
    tiles = {}
    for box in drawing.outlines:
        texts = [text for text, x, y in drawing.texts if text and box.x < x < box.x + box.width and box.y < y < box.y + box.height]
        if box.width > 40 and texts:
            tiles[texts[0]] = texts[1:]
    return tiles


def rank_of(verdict, words):
    [rank] = [str(rank) for rank, finding in enumerate(verdict["findings"], 1) if words in finding["summary"]]
    return rank


def marked_sockets(page):
    return [int(re.match(r"Port (\d+)", socket.get_attribute("title"))[1]) for socket in page.all(".socket[aria-current=true]")]


def test_the_map_shows_what_is_missing_and_pins_lie_on_their_tiles(page, tmp_path):
    dump = faulty_cluster().dump(tmp_path / "dump")
    page.open(dump)
    verdict, drawing = check(dump), page.drawing()
    tiles = on_tiles(drawing)
    assert tiles[LEAF(2)][0] == "! 11/12 up" and tiles[LEAF(4)][0] == "! 8/12 up"
    assert tiles[LEAF(7)] == ["absent", rank_of(verdict, "absent")]
    assert tiles[SPINE(3)] == ["! lacks 8", rank_of(verdict, f"{SPINE(3)} lacks")]
    assert tiles[LEAF(11)][-1] == tiles[LEAF(12)][-1] == rank_of(verdict, "gpu-18")
    assert sum(text.text.isdigit() for text in drawing.texts) == sum(text.isdigit() for texts in tiles.values() for text in texts)
    # The absent leaf's six spines, spine 3's four leaves, and two more spines of leaf 4.
    assert drawing.dashed_lines.count(page.colour("critical")) == 6 + 4 + 2

    assert {*map(LEAF, range(1, 13)), *map(SPINE, range(1, 7))} <= {text.text for text in drawing.texts}
    width = page.all("#canvas")[0].size["width"]
    across = [x for text, x, _ in drawing.texts if text.startswith("HALL1")]
    assert min(across) < 0.15 * width and max(across) > 0.85 * width

    canvas, [pin] = page.all("#canvas")[0], [text for text in drawing.texts if text.text == rank_of(verdict, "absent")]
    offset = round(pin.x - width / 2), round(pin.y - canvas.size["height"] / 2)
    ActionChains(page.driver, duration=0).move_to_element_with_offset(canvas, *offset).click().perform()
    assert LEAF(7) in until(lambda: page.text("#detail h2"))


def test_an_absent_host_is_a_hollow_dot_until_it_is_silenced(page, tmp_path):
    cluster = Cluster()
    cluster.remove(LEAF(3), 5)
    (tmp_path / "settings").write_text(f"silence link-missing {LEAF(3)} 5\n")
    arguments = cluster.dump(tmp_path / "dump"), "--plan", cluster.plan(tmp_path / "plan.csv")
    for settings, count in ((["--config", tmp_path / "settings"], 0), ([], 1)):
        page.open(*arguments, *settings)
        assert sum(box.width < 20 and box.colour == page.colour("critical") for box in page.drawing().outlines) == count
    page.enter("#search", f"{LEAF(3)}:5")
    assert "expected to lead to gpu-5" in page.text("#detail")


def test_a_callout_gives_way_to_whatever_is_chosen(page, tmp_path):
    cluster = faulty_cluster()
    (tmp_path / "settings").write_text("silence cable\n")

    def callouts():
        return [text.text for text in page.drawing().texts if re.match(r"\d+\. ", text.text)]

    page.open(cluster.dump(tmp_path / "dump"), "--config", tmp_path / "settings")
    assert len(callouts()) == 1
    page.click("[data-topic^=silence-unused]")  # which has no place
    assert not callouts() and not page.all("#silence")
    page.keys(Keys.ESCAPE)
    assert len(callouts()) == 1
    page.click("#tab-route")
    assert not callouts()


def test_front_panels_mark_the_ports_in_question(page, tmp_path):
    dump = faulty_cluster().dump(tmp_path / "dump")
    page.open(dump)
    page.enter("#search", "gpu-5 mlx5_2")
    assert f"Front panel of {LEAF(3)}" in page.texts("#detail h3") and marked_sockets(page) == [5]
    page.click(".ends .link", 1)
    assert page.text("#detail h2") == f"{LEAF(3)} port 5" and marked_sockets(page) == [5]
    page.click("#list .topic", int(rank_of(check(dump), f"{SPINE(3)} lacks")) - 1)
    assert f"Front panel of {SPINE(3)}" in page.texts("#detail h3") and marked_sockets(page) == [3, 7, 8, 9, 10, 18]


def test_switches_that_share_a_name_are_told_apart(page, tmp_path):
    cluster = Cluster()
    page.open(cluster.dump(tmp_path / "dump", lambda name: "Quantum-2 Mellanox Technologies"))
    page.enter("#search", f"{cluster.guids[LEAF(2)]:#x}:9")
    guids = [f"{cluster.guids[name]:#018x}" for name in (LEAF(2), SPINE(1))]
    assert all(guid in name for guid, name in zip(guids, page.texts(".ends [scope=col]"), strict=True))
    assert guids[0] in page.text("#detail h2") and guids[0] in page.text("#detail h3")


def test_exact_matches_come_first_and_a_cut_list_says_so(page, tmp_path):
    cluster = Cluster()
    cluster.guids = dict(zip(cluster.guids, reversed(cluster.guids.values())))
    page.open(cluster.dump(tmp_path / "dump"))
    page.keys("/", "GPU-1")
    assert page.texts("#search-matches bdi") == [f"gpu-{host} mlx5_{rail}" for host in (1, 10, 11) for rail in range(4)]
    assert "first 12 of 44 matches" in page.text("#search-matches .cut")
    page.keys(Keys.ENTER)
    assert page.text("#detail h2") == "gpu-1 mlx5_0"
    page.keys("/", "gpu-24")
    assert len(page.all("#search-matches li")) == 4
    page.click("#search-matches li", 2)
    assert page.text("#detail h2") == "gpu-24 mlx5_2"


def test_a_route_never_outlives_the_names_in_its_boxes(page):
    page.open(EXAMPLE, view="#tab=route")
    page.enter("#from", "node005", Keys.TAB)
    assert page.has_focus("#to")
    page.keys("node013", Keys.TAB)
    until(lambda: "Delivered" in page.text("#outcome"))
    page.enter("#to", "node003", "")
    assert not page.all("#outcome")
    page.keys(Keys.ESCAPE)
    until(lambda: "Delivered" in page.text("#outcome"))
    assert page.all("#to")[0].get_property("value") == "node013 mlx5_0"
    page.enter("#to", "node003", Keys.TAB)
    assert "no working link" in until(lambda: page.text("#outcome")) and page.has_focus("#reverse")
    page.enter("#to", "node999", Keys.TAB)
    assert "node999" in page.text("#route-result [role=alert]") and not page.all("#outcome")
    page.enter("#to", "node009", "")
    page.keys(Keys.ENTER)
    assert until(lambda: page.text("#outcome")) and page.has_focus("#to") and not page.all("[role=alert]")


def test_the_focus_is_never_lost_and_the_keys_are_named(page):
    page.open(EXAMPLE)
    assert page.all("#keys")[0].is_displayed() and {"/", "f", "j", "k", "Esc", "m", "Enter"} <= set(page.texts("#keys kbd"))
    for keys, focus in [(["/", "leaf001", Keys.ENTER], "#detail"), ([Keys.ESCAPE], "#canvas"), (["/", Keys.ESCAPE], "#canvas"),
                        (["j", "j"], "#list [data-topic^=link-errors]"), ([Keys.ESCAPE], "#list [data-topic^=link-errors]"),
                        ([Keys.ENTER], "#list [aria-current=true]")]:
        page.keys(*keys)
        assert page.has_focus(focus), keys
    for start, focus in [(".socket", ".socket[aria-current=true]"), (".ends th:last-child .link", "#detail"), (".close", "#canvas")]:
        page.all(start)[0].send_keys(Keys.ENTER)
        until(lambda: page.has_focus(focus))


def test_the_filter(page):
    def kinds():
        return [text.split()[-1] for text in page.texts("#list .topic small")]

    page.open(EXAMPLE)
    page.keys("f", "LEAF003 spine001")
    assert kinds() == ["link-slow"] and "1 of 4 findings" in page.text("#filtered")
    assert [text.text[:2] for text in page.drawing().texts if re.match(r"\d+\. ", text.text)] == ["3."]
    page.keys(Keys.ENTER, "j", "j")
    assert "2x HDR" in page.text("#detail h2")
    page.load(page.driver.current_url)
    assert kinds() == ["link-slow"] and page.all("#filter")[0].get_property("value") == "LEAF003 spine001"
    page.click("#filtered button")
    for only, expected in [("critical", ["route-broken", "link-errors"]), ("link-missing", ["link-missing"])]:
        Select(page.all("#only")[0]).select_by_value(only)
        until(lambda: kinds() == expected)


def silence_each(page, folder, *arguments):
    """Each finding's lines must silence it, and leave no other finding behind or in its place."""
    def serious(verdict):
        return {finding["summary"] for finding in verdict["findings"] if finding["severity"] != "info"}

    page.open(*arguments)
    before = check(*arguments)
    for finding in before["findings"]:
        page.keys("j")
        (folder / "settings").write_text(page.text("#silence"))
        after = check(*arguments, "--config", folder / "settings")
        assert after["silenced"] and serious(after) <= serious(before) - {finding["summary"]}, page.text("#silence")
        assert not any("silence" in each for each in after["silenced"]), "a line came with a reason of its own"
        assert finding["summary"] not in [each["summary"] for each in after["findings"]]
        assert "silence-unused" not in [each["kind"] for each in after["findings"]]
    return before["findings"]


def test_silence_lines_are_accepted_and_silence_their_finding(page, tmp_path):
    assert len(silence_each(page, tmp_path, EXAMPLE)) == 4
    assert page.text("#silence") == "silence link-missing leaf002 7\n"
    page.click("#copy")
    until(lambda: page.text("#copy") == "Copied")
    page.all("#search")[0].send_keys(Keys.CONTROL, "v")
    assert page.all("#search")[0].get_property("value").strip() == "silence link-missing leaf002 7"

    cluster = faulty_cluster()
    assert len(silence_each(page, tmp_path, cluster.dump(tmp_path / "dump"))) >= 4
    cluster.planned["odd*[name] #1;", 1] = "gpu-99 mlx5_0", 1
    assert len(silence_each(page, tmp_path, tmp_path / "dump", "--plan", cluster.plan(tmp_path / "plan.csv"))) >= 5


def test_a_cable_with_faults_of_two_kinds_gets_a_line_for_each(page, tmp_path):
    (tmp_path / "cables").write_text("Port=6 Lid=0x0002 GUID=0x02005a0000000030 Port Name=leaf003/P6\nSN: S1\nTemperature: 74C\n")
    page.open(EXAMPLE, tmp_path / "cables")
    page.click("[data-topic^=link-slow]")
    assert page.text("#silence").splitlines() == ["silence link-slow leaf003 6", "silence cable leaf003 6"]
    page.click("#tab-acceptance")
    assert "Fail" in page.text("[data-criterion=rates]") and "Fail" in page.text("[data-criterion=modules]")


def test_links_are_ranked_and_coloured_by_the_physical_layer(page, tmp_path):
    cluster = Cluster()
    special = {(LEAF(2), 9): "2.5e-13", (SPINE(2), 7): "4e-11", (LEAF(4), 11): "3e-14"}
    unread = [(LEAF(6), 1), ("gpu-9 mlx5_1", 1), (LEAF(8), 2)]
    entry = "Port={} Lid=0x0002 GUID={:#018x} Port Name=x/P1\nSN: S{}\nTemperature: {}C\nRX1 Power: {} mW\n"
    modules = [entry.format(port, cluster.guids[LEAF(1)], port, *values) for port, values in {1: (40, 1), 2: (66, 0.5)}.items()]
    (tmp_path / "cables").write_text("".join(modules))
    page.open(cluster.dump(tmp_path / "dump"), cluster.rates(tmp_path / "rates", special, unread), tmp_path / "cables")
    assert "highest FEC histogram bin (no data)" in page.texts("#colour option:disabled")

    Select(page.all("#colour")[0]).select_by_value("effective_ber")
    # One unread end is enough: such a leaf must not look like the sound ones, which have no outline or sign.
    assert on_tiles(page.drawing()) == {LEAF(2): ["2"], SPINE(1): ["2"], LEAF(4): ["4"], SPINE(2): ["4"], LEAF(6): ["?"], LEAF(8): ["?"]}
    page.click("#rank")
    assert page.texts("#ranking .topic b")[:3] == ["1. 4e-11", "2. 2.5e-13", "3. 1e-17"] and "Not known for 1 more" in page.text("#ranking")
    page.click("#ranking .topic")
    assert page.texts(".ends [scope=col]") == [SPINE(2), LEAF(4)]
    assert {"effective bit error rate4e-113e-14", "module temperaturenot knownnot known"} <= set(page.texts(".ends tr"))
    for figure, expected in [("rx_power_dbm", ["1. -3.01 dBm", "2. 0 dBm"]), ("cable_temperature", ["1. 66 C", "2. 40 C"])]:
        Select(page.all("#colour")[0]).select_by_value(figure)
        until(lambda: page.texts("#ranking .topic b") == expected)


@needs_shared
@pytest.mark.skipif(IN_FIREFOX, reason="the generated cluster shows the same")
def test_the_map_of_a_real_cluster(page):
    page.open(FIELD / "ibnetdiscover/dgx-ndr-2025.txt.xz")
    tiles = on_tiles(page.drawing())
    assert tiles["A09-P1-IBLEAF-01-01"][0] == "! 17/18 up" and tiles["A09-P1-IBLEAF-01-02"][0] == "! 14/18 up"
    assert tiles["A09-P1-IBLEAF-03-01"] == ["absent", "1"] and tiles["B09-P1-IBLEAF-03-08"][-1] == tiles["B09-P1-IBLEAF-04-08"][-1] == "2"
