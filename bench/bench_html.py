"""The web page: its size, its cost to `check`, and how fast it answers in Chromium without a GPU."""

import sys
import tempfile
from pathlib import Path
from typing import Any

from harness import FABSCOPE, LAB, bound, generated_snapshot, measure

sys.path.append(str(LAB))
import browser  # noqa: E402

# Each gives the milliseconds from an input until the frame that answers it has been drawn, for each input.
TIMED = """const done = arguments[0], times = [];
const canvas = document.getElementById("canvas"), search = document.getElementById("search");
const press = (key) => canvas.dispatchEvent(new KeyboardEvent("keydown", { key }));
const drawn = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
async function time(action) {
    await new Promise((resolve) => setTimeout(resolve, 50));
    const start = performance.now();
    action();
    await drawn();
    times.push(performance.now() - start);
}
(async () => { %s })().then(() => done(times));"""
PANNING = """for (let zoom = 0; zoom < 10; zoom++) {
    for (const key of ["ArrowLeft", "ArrowUp", "ArrowRight", "ArrowDown"]) await time(() => press(key));
    await time(() => press("+"));
}"""
SEARCHING = """search.focus();
for (const text of ["n27000", "leaf0900", "0x00117501", "20000", "no such"])
    for (let length = 1; length <= text.length; length++)
        await time(() => { search.value = text.slice(0, length); search.dispatchEvent(new Event("input")); });"""


def slowest(driver: Any, script: str) -> float:
    """The slowest input, each taken at its best of three runs, as `measure` does."""
    runs: list[list[float]] = []
    for _ in range(3):
        runs.append(driver.execute_async_script(TIMED % ('press("0");' + script)))
    return max(min(run[step] for run in runs) for step in range(len(runs[0])))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        page, statuses = Path(folder, "page.html"), (0, 1, 2)
        check = [FABSCOPE, "check", generated_snapshot(10368)]
        added = measure([*check, "--html", page], statuses=statuses).seconds - measure(check, statuses=statuses).seconds
        bound("page, 10,368 hosts: size", page.stat().st_size / 1e6, 5, "MB")
        bound("page, 10,368 hosts: time added to check", added, 1, "s")
        driver = browser.start()
        try:
            bound("page, 10,368 hosts: from opening to the drawn map", min(browser.load(driver, page) for _ in range(3)) / 1e3, 2, "s")
            measure([FABSCOPE, "check", generated_snapshot(27648), "--html", page], 1, statuses)
            opened = browser.load(driver, page) / 1e3
            print(f"page, 27,648 hosts: {page.stat().st_size / 1e6:.1f} MB, drawn after {opened:.1f} s", flush=True)
            bound("page, 27,648 hosts: slowest step of panning or zooming", slowest(driver, PANNING), 100, "ms")
            bound("page, 27,648 hosts: slowest key of a search", slowest(driver, SEARCHING), 100, "ms")
        finally:
            driver.quit()


if __name__ == "__main__":
    main()
