"""The fixture `page`, and fabrics for it. With FS_BROWSER=firefox it drives Firefox, and else Chromium.

Tests import it before pytest loads it as a plugin, hence PYTEST_DONT_REWRITE.
"""

import base64
import contextlib
import json
import os
import sys
from collections import namedtuple
from urllib.parse import urldefrag

import pytest
from conda_peers import PREFIX
from selenium.webdriver import ActionChains, Keys
from support import LAB, ROOT, fabscope, run

sys.path.append(str(LAB))
import browser  # noqa: E402

EXAMPLE = ROOT / "examples/faulty-fabric"
GECKODRIVER = PREFIX / "bin/geckodriver"
IN_FIREFOX = os.environ.get("FS_BROWSER") == "firefox"

# Has the map drawn again, and returns what the canvas was told to write and to outline in that frame.
RECORD = """const done = arguments[0], g = document.getElementById("canvas").getContext("2d");
const calls = {fillText: [], strokeRect: [], bezierCurveTo: []};
for (const name in calls)
    g[name] = (...given) => {
        calls[name].push([g.strokeStyle, g.getLineDash().length > 0, ...given]);
        Object.getPrototypeOf(g)[name].apply(g, given);
    };
dispatchEvent(new PopStateEvent("popstate"));
(function poll() {
    if (!calls.fillText.length) return setTimeout(poll, 10);
    for (const name in calls) delete g[name];
    done(calls);
})();"""

Text = namedtuple("Text", "text x y")
Outline = namedtuple("Outline", "colour dashed x y width height")
Drawing = namedtuple("Drawing", "texts outlines dashed_lines")


class Page:
    def __init__(self, driver, folder, log):
        self.driver, self.path, self.log, self.allowed = driver, folder / "page.html", log, {"about:blank", "data:,"}

    def open(self, *arguments, view=""):
        done = fabscope("check", "--html", self.path, *arguments)
        assert done.returncode < 3, done.stderr
        self.load(self.path.as_uri() + view)

    def load(self, url):
        self.allowed.add(urldefrag(url).url)
        result = browser.load(self.driver, url)
        assert not isinstance(result, str), result

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector)

    def text(self, selector):
        return " ".join(self.texts(selector))

    def rows(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])].map(row => [...row.cells].map(e => e.textContent))",
                        f"{selector} tbody tr")

    def has_focus(self, selector):
        return self.run("return document.activeElement.matches(arguments[0])", selector)

    def click(self, selector, index=0):
        self.all(selector)[index].click()
        browser.settle(self.driver)

    def keys(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()
        browser.settle(self.driver)

    def enter(self, box, text, key=Keys.ENTER):
        self.run("const box = document.querySelector(arguments[0]); box.focus(); box.select()", box)
        self.keys(text + key)

    def picture(self):
        browser.settle(self.driver)
        return hash(self.run("return document.getElementById('canvas').toDataURL()"))

    def drawing(self):
        browser.settle(self.driver)
        calls = self.driver.execute_async_script(RECORD)
        return Drawing([Text(*call[2:5]) for call in calls["fillText"]], [Outline(*call) for call in calls["strokeRect"]],
                       [call[0] for call in calls["bezierCurveTo"] if call[1]])

    def colour(self, name):
        return self.run("return getComputedStyle(document.body).getPropertyValue(arguments[0]).trim()", f"--{name}")

    def printed(self):
        """The text of each sheet."""
        self.path.with_suffix(".pdf").write_bytes(base64.b64decode(self.driver.print_page()))
        return run("pdftotext", "-layout", self.path.with_suffix(".pdf"), "-", status=0).stdout.split("\f")[:-1]

    @contextlib.contextmanager
    def narrowed(self, width):
        """Shows the page in a frame, since neither browser makes its window so narrow."""
        frame = self.path.with_name("frame.html")
        frame.write_text(f'<link rel="icon" href="data:,"><iframe src="{self.path.name}" width="{width}" height="700"></iframe>')
        self.allowed.add(frame.as_uri())
        self.driver.get(frame.as_uri())
        self.driver.switch_to.frame(0)
        try:
            self.driver.execute_async_script(browser.USABLE)
            assert self.run("return innerWidth") == width
            yield
        finally:
            self.driver.switch_to.default_content()

    def complaints(self):
        """What pages have logged since the last call."""
        if not IN_FIREFOX:
            return [entry["message"] for entry in self.driver.get_log("browser")]
        return [line for line in self.log.readlines() if line.startswith(("JavaScript error: file:", "JavaScript error: http:"))]

    def requests(self):
        """Firefox tells only those of the page that is open."""
        if IN_FIREFOX:
            names = self.run("return ['navigation', 'resource'].flatMap(type => performance.getEntriesByType(type)).map(e => e.name)")
            return {urldefrag(name).url for name in [*names, self.driver.current_url] if name != "document"}
        events = [json.loads(entry["message"])["message"] for entry in self.driver.get_log("performance")]
        return {event["params"]["request"]["url"] for event in events if event["method"] == "Network.requestWillBeSent"}


@pytest.fixture(scope="session")
def browser_and_log(tmp_path_factory):
    path = tmp_path_factory.mktemp("browser") / "log"
    path.touch()
    driver = browser.start_firefox(GECKODRIVER, path) if IN_FIREFOX else browser.start()
    with open(path, errors="replace") as log:
        yield driver, log
    driver.quit()


@pytest.fixture
def page(browser_and_log, tmp_path):
    driver, log = browser_and_log
    page = Page(driver, tmp_path, log)
    page.complaints()
    page.requests()
    yield page
    complaints, requests = page.complaints(), page.requests()
    driver.get("about:blank")
    assert not complaints, complaints
    assert requests and requests <= page.allowed, requests


class Cluster:
    """Hosts with four rails, under 12 leaves and 6 spines with long names. `links` may be changed before it is dumped."""

    def __init__(self):
        self.links = {}
        for leaf in range(12):
            unit, rail = divmod(leaf, 4)
            for slot in range(8):
                self.links[self.leaf(leaf + 1), slot + 1] = f"gpu-{8 * unit + slot + 1} mlx5_{rail}", 1
            for up in range(12):
                self.links[self.leaf(leaf + 1), 9 + up] = self.spine(up // 2 + 1), 2 * leaf + up % 2 + 1
        self.planned = dict(self.links)
        names = dict.fromkeys(name for link in self.links.items() for name, _ in link)
        self.guids = {name: 0x02005A0000000000 + 16 * index for index, name in enumerate(names, 1)}

    @staticmethod
    def leaf(number):
        return f"HALL1-IBLEAF-{number:02}"

    @staticmethod
    def spine(number):
        return f"HALL1-IBSPINE-{number:02}"

    def remove(self, switch, *ports):
        for port in ports:
            del self.links[switch, port]

    def swap(self, one, other):
        self.links[one], self.links[other] = self.links[other], self.links[one]

    def dump(self, path, describe=lambda name: f"MF0;{name}:MQM9700/U1"):
        """As ibnetdiscover prints it. `describe` gives a switch's description."""
        peers, lines = {}, []
        for ends in self.links.items():
            for (name, port), far in (ends, ends[::-1]):
                peers.setdefault(name, {})[port] = far
        lids = {name: lid for lid, name in enumerate(self.guids, 1)}

        def spelt(name):
            is_host = name.startswith("gpu")
            return f'"{"H" if is_host else "S"}-{self.guids[name]:016x}"', f'"{name if is_host else describe(name)}"'

        for name, ports in peers.items():
            is_host, (key, description) = name.startswith("gpu"), spelt(name)
            head = f"Ca\t1 {key}\t# {description}" if is_host else f"Switch\t24 {key}\t# {description} base port 0 lid {lids[name]} lmc 0"
            lines += ["", "vendid=0x2c9", f"devid={'0x1021' if is_host else '0xd2f2'}", head]
            for port, (far, far_port) in sorted(ports.items()):
                guid, lid = (f"({self.guids[name]:x})", f"lid {lids[name]} lmc 0 ") if is_host else ("", "")
                lines.append(f"[{port}]{guid}\t{spelt(far)[0]}[{far_port}]\t# {lid}{spelt(far)[1]} lid {lids[far]} 4xNDR")
        path.write_text("\n".join(lines) + "\n")
        return path

    def plan(self, path):
        rows = [f"{a},{a_port},{b},{b_port}\n" for (a, a_port), (b, b_port) in self.planned.items()]
        path.write_text("a_desc,a_port,b_desc,b_port\n" + "".join(rows))
        return path

    def rates(self, path, special, leave_out=()):
        """ibdiagnet's bit error rates for every port. `special` has the effective and symbol rates of some."""
        ends = [end for link in self.links.items() for end in link if end not in leave_out]
        rows = [f'SW : {port} : {port} : {self.guids[name]:#018x} : 1e-9 : {special.get((name, port), "1e-17")} : '
                f'{special.get((name, port), "1.5e-254")} : "{name}"\n' for name, port in ends]
        path.write_text("Ty : # : #IB : GUID : Raw BER : Effective BER : Symbol BER : Node Desc\n" + "".join(rows))
        return path


def faulty_cluster():
    """Leaf 7 is absent, leaves 2 and 4 lack one and four uplinks, spine 3 lacks six links, and gpu-18 has two rails swapped."""
    cluster = Cluster()
    cluster.remove(cluster.leaf(7), *range(1, 21))
    cluster.remove(cluster.leaf(2), 13)
    cluster.remove(cluster.leaf(4), 13, 14, 17, 19)
    cluster.remove(cluster.leaf(5), 13, 14)
    cluster.remove(cluster.leaf(9), 14)
    cluster.swap((cluster.leaf(11), 2), (cluster.leaf(12), 2))
    return cluster
