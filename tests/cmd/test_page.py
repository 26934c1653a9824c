"""The page in a browser. Every test also fails on a console message or a request for anything but the page."""

import json
import os
import random
import re
import shutil
import sys

import pytest
from monitor import Daemon, Subnet, until
from page_support import EXAMPLE, GECKODRIVER, IN_FIREFOX, browser
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select
from support import FIELD, LAB, ROOT, check, fabscope, mksnapshot, needs_shared, run

pytest_plugins = ["page_support"]
pytestmark = pytest.mark.plain_build
HOSTILE = "</script><img src=x onerror=alert(1)><!--"


@pytest.mark.skipif(IN_FIREFOX or not (GECKODRIVER.exists() and shutil.which("firefox-esr")), reason="needs Firefox and its driver")
def test_all_of_these_in_firefox():
    """In a process of their own, so that they share one browser however many workers there are."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    files = sorted((ROOT / "tests/cmd").glob("test_page*.py"))
    done = run(sys.executable, "-m", "pytest", "-q", "--tb=short", *files, env={**environment, "FS_BROWSER": "firefox"}, timeout=1200)
    assert done.returncode == 0 and " passed" in done.stdout, done.stdout


def test_the_first_screen_a_finding_and_its_address(page):
    page.open(EXAMPLE)
    verdict = check(EXAMPLE)
    assert page.text("#verdict h1") == "CRITICAL" and "31links" in page.text("#figures")
    assert all(row.endswith(finding["summary"]) for row, finding in zip(page.texts(".topic"), verdict["findings"], strict=True))
    assert page.texts(".omissions dd") == [item["reason"] for item in verdict["not_checked"]]

    whole = page.picture()
    rank, finding = next((i, f) for i, f in enumerate(verdict["findings"]) if f["kind"] == "link-errors")
    page.click(".topic", rank)
    assert page.picture() != whole
    assert page.texts(".evidence li") == finding["evidence"] and finding["action"] in page.text(".action")
    assert page.texts(".ends [scope=col]") == ["leaf003", "spine002"]
    assert "link errorsnot known7,423" in page.texts(".ends tr")

    page.keys("m", "+", Keys.LEFT)
    until(lambda: "box=" in page.driver.current_url)
    shared = page.driver.current_url
    page.driver.back()
    until(lambda: not page.all("#detail")[0].is_displayed())
    page.load(shared)
    assert page.text("#detail h2") == finding["summary"] and page.driver.current_url == shared
    page.keys("j")
    assert page.text("#detail h2") == verdict["findings"][rank + 1]["summary"]


def test_search_the_front_panel_and_the_map(page):
    page.open(EXAMPLE)
    for query, name in [("LEAF003", "leaf003"), ("0x2005a0000000060", "spine002"), ("0200:ca00:0000:00d1", "node013 mlx5_0"),
                        ("lid 21", "node014 mlx5_0"), ("leaf002", "leaf002")]:
        page.enter("#search", query)
        assert page.text("#detail h2") == name
    assert [len(page.all(f".socket.{kind}")) for kind in ("host", "trunk", "empty")] == [4, 3, 1]
    page.click(".socket", 4)
    assert page.texts(".ends [scope=col]") == ["leaf002", "spine001"]
    page.keys(Keys.ESCAPE, "/", "nothing like it")
    assert "No name" in page.text("#search-matches")
    page.keys(Keys.ESCAPE, "m", Keys.ENTER)
    assert re.fullmatch(r"(leaf|spine)\d+", page.text("#detail h2"))


def test_the_mouse_chooses_a_switch_and_drags_the_map(page):
    page.open(EXAMPLE)
    canvas = page.all("#canvas")[0]
    for y in range(-int(canvas.size["height"]) // 2 + 60, 0, 25):
        ActionChains(page.driver, duration=0).move_to_element_with_offset(canvas, 60, y).perform()
        if page.all("#tip")[0].is_displayed():
            break
    assert page.text("#tip") == "spine002"
    ActionChains(page.driver).click().perform()
    assert until(lambda: page.text("#detail h2")) == "spine002"
    address = page.driver.current_url
    ActionChains(page.driver, duration=0).drag_and_drop_by_offset(canvas, 50, 50).perform()
    until(lambda: page.driver.current_url != address)
    assert page.text("#detail h2") == "spine002"


def test_following_a_route(page):
    page.open(EXAMPLE)
    page.click("#tab-route")
    page.enter("#from", "node005")
    page.enter("#to", "node003")
    assert "no working link" in until(lambda: page.text("#outcome"))
    assert page.texts(".hops .link") == ["node005 mlx5_0", "leaf002 port 7"]
    page.click("#reverse")
    until(lambda: "Delivered" in page.text("#outcome"))
    assert page.texts(".hops .link") == ["node003 mlx5_0", "leaf001 port 5", "spine001 port 3", "leaf002 port 1", "node005 mlx5_0"]


def test_routes_through_scrambled_tables_are_those_of_paths(page, tmp_path):
    snapshot, _ = mksnapshot(tmp_path, "--shape", "torus", "--hosts", 49, "--per-switch", 1, "--scramble", 500, "--omit", "qos")
    page.open(snapshot)
    hosts = sorted(set(re.findall(r"<NodeDesc>(n\d+) ", snapshot.read_text())))
    choose, ends = random.Random(1), set()
    for _ in range(12):
        for path in json.loads(fabscope("paths", "--json", ",".join(choose.sample(hosts, 2)), snapshot).stdout)["paths"]:
            view = "#tab=route" + "".join(f"&{side}={path[side]['guid']}:{path[side]['port']}" for side in ("from", "to"))
            page.driver.execute_script("document.getElementById('outcome')?.remove(); location.hash = arguments[0]", view)
            assert ("Delivered" in until(lambda: page.text("#outcome"))) == (path["end"] == "delivered"), path
            shown = [name.split()[0] for name in page.texts(".hops .link")][1:]
            assert set(shown) - set(hosts) == {hop["node"] for hop in path["hops"]}
            assert path["end"] != "delivered" or shown[:-1] == [hop["node"] for hop in path["hops"]]
            ends.add(path["end"])
    assert {"delivered", "loop"} <= ends


@pytest.mark.parametrize("fault, outcome", [("lft-hole", "no entry"), ("lft-wrong", "does not have")])
def test_the_route_that_a_finding_names_is_broken(page, tmp_path, fault, outcome):
    snapshot, _ = mksnapshot(tmp_path, "--hosts", 64, "--fault", fault, "--omit", "qos")
    page.open(snapshot)
    page.click("[data-topic^=route-broken]")
    text = page.text("#detail")
    page.click("#tab-route")
    page.enter("#from", re.search(r"one from (n\d+)", text)[1])
    page.enter("#to", re.search(r"LID \d+", text)[0])
    assert outcome in until(lambda: page.text("#outcome"))


def test_hostile_names_stay_text_under_a_strict_policy(page, tmp_path):
    text = "".join(path.read_text() for path in sorted(EXAMPLE.iterdir(), key=lambda path: path.name != "ibnetdiscover.txt"))
    (tmp_path / "dump").write_text(text.replace("leaf003", HOSTILE))
    page.open(tmp_path / "dump")
    page.enter("#search", "<img")
    assert page.text("#detail h2") == HOSTILE
    page.click(".topic", 1)
    page.click("#tab-repairs")
    page.click("#tab-acceptance")
    assert all(HOSTILE in page.text(part) for part in ("#list", "#repairs", "#acceptance", "#search-matches")) and not page.all("img")

    if page.run("return !!window.trustedTypes") or not IN_FIREFOX:
        assert page.run("try { document.body.innerHTML = '<b>' } catch (error) { return error.name }") == "TypeError"
    style = "Object.assign(document.createElement('style'), {textContent: 'h1{display:none}'})"
    assert page.driver.execute_async_script(f"""addEventListener('securitypolicyviolation', (event) =>
        event.violatedDirective.startsWith('style') && arguments[0](true)); document.head.append({style})""")
    assert page.all("h1")[0].is_displayed()
    page.complaints()
    policy = page.all("meta[http-equiv]")[0].get_attribute("content")
    assert "default-src 'none'" in policy and "unsafe" not in policy


def test_a_torus_with_a_credit_loop_in_each_colouring_and_theme(page, tmp_path):
    snapshot, _ = mksnapshot(tmp_path, "--shape", "torus", "--hosts", 50, "--per-switch", 2, "--fault", "credit-loop,errors,slow-width")
    page.open(snapshot)
    assert page.text("#arrangement") == "Torus or mesh, 5 × 5"
    pictures = set()
    for name in ("speed", "errors", "routes", "traffic", "health"):
        Select(page.all("#colour")[0]).select_by_value(name)
        pictures.add(page.picture())
    page.click("#theme")
    assert len(pictures | {page.picture()}) == 6
    page.click("#theme")
    loop = next(finding for finding in check(snapshot)["findings"] if finding["kind"] == "credit-loop")
    page.click("[data-topic^=credit-loop]")
    assert page.texts(".loop text") == [f"{port['node']}:{port['port']}" for port in loop["ports"]]


@pytest.mark.parametrize("shape, name", [
    ("ring --switches 7 --hosts 14", "Ring or chain"),
    ("torus --dims 4x4x4 --hosts 64 --faults missing=2", "Torus or mesh, 4 × 4 × 4"),
    ("torus --dims 6x5x3 --hosts 90 --faults missing=1", "Torus or mesh, 6 × 5 × 3"),
    ("dragonfly --hosts 40 --groups 5 --group-size 4", "Dragonfly, 5 groups"),
])
def test_layouts(page, tmp_path, shape, name):
    run(LAB / "mknet", *shape.split(), "-o", tmp_path / "net", status=0)
    (tmp_path / "dump").write_text(run(LAB / "lab", "run", "--sm", "none", tmp_path / "net", "--", "ibnetdiscover", status=0).stdout)
    page.open(tmp_path / "dump")
    assert page.text("#arrangement") == name


def test_differences_serials_and_the_printed_work_order(page, tmp_path):
    (tmp_path / "before").mkdir()
    before, _ = mksnapshot(tmp_path / "before", "--hosts", 64, "--topology", tmp_path / "plan.xml")
    after, _ = mksnapshot(tmp_path, "--hosts", 64, "--fault", "down,errors")
    page.open(after, "--since", before, "--plan", tmp_path / "plan.xml")
    page.click("#tab-changes")
    assert {"link-missing", "link-gone"} <= {kind.split()[-1] for kind in page.texts("#list .topic small")}
    assert "Differences" in page.text("#legend")
    page.click("[data-topic^=change]")
    assert page.text("#detail .kind") == "link-gone"

    finding = next(finding for finding in check(after)["findings"] if finding["kind"] == "link-errors")
    place = next(port for port in finding["ports"] if "cable_serial" in port)
    page.enter("#search", place["cable_serial"])
    assert place["cable_serial"] in page.text(".ends") and place["node"] in page.text(".ends")
    assert place["cable_serial"] in "".join(page.printed())
    assert any(place["node"] in row and place["cable_serial"] in row for row in page.texts("#work tr"))


def test_a_narrow_window_needs_no_scrolling_sideways(page):
    page.open(EXAMPLE)
    with page.narrowed(380):
        page.click(".topic", 1)
        assert page.run("return document.documentElement.scrollWidth") <= 380
        assert page.all("#canvas")[0].size["width"] > 340 and page.all("#detail")[0].is_displayed()


def test_a_page_that_was_cut_short_says_so(page):
    page.open(EXAMPLE)
    page.path.write_bytes(page.path.read_bytes()[:-100])
    assert "cut short" in browser.load(page.driver, page.path)


def test_the_live_page_shows_a_flap_at_both_ends(page, tmp_path):
    with Subnet(tmp_path, hosts=12, radix=8) as subnet, Daemon(subnet, tmp_path) as daemon:
        for downs in (3, 5):
            subnet("set", "leaf001", 3, f"LinkDownedCounter={downs}")
            subnet("set", "node003", 1, f"LinkDownedCounter={downs}")
            daemon.settle()
        page.load(daemon.url() + "/fabric")
        page.click("[data-topic^=link-flapping]")
        until(lambda: len(page.all(".history canvas")) == 2)
        assert sorted(page.texts(".flaps")) == ["▼ 5 link-downs at leaf001 port 3", "▼ 5 link-downs at node003 mlx5_0"]
        assert "an alarm has been open since" in page.text(".evidence") and page.all("#live")


@needs_shared
@pytest.mark.parametrize("name", ["ibdiagnet2/ndr-rail", "ibnetdiscover/one-adapter-no-links.txt", "ibnetdiscover/lab-mixed-speeds.txt",
                                  "ibnetdiscover/hdr-director-bringup-lid0.txt"])
def test_field_fabrics(page, name):
    page.open(FIELD / name)
    for finding in check(FIELD / name)["findings"][:4]:
        page.keys("j")
        assert page.text("#detail h2") == finding["summary"]
