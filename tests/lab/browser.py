"""Debian's Chromium and Firefox, headless, for the page's tests and benchmark."""

import os
import shutil
from pathlib import Path
from typing import Any

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.firefox.service import Service as FirefoxService

QUIET = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--no-proxy-server"]
# Without names or a proxy, Firefox's own services reach nothing. What a page logs goes to the driver's log.
QUIET_FIREFOX = {"network.dns.disabled": True, "network.proxy.type": 0, "devtools.console.stdout.content": True,
                 "fission.autostart": False, "dom.ipc.processPrelaunch.enabled": False}

# Resolves to the milliseconds from opening until the map was first drawn, or to the page's complaint.
USABLE = """const done = arguments[0];
(function poll() {
    const [mark] = performance.getEntriesByName("usable"), notice = document.getElementById("notice").textContent;
    mark ? done(mark.startTime) : notice.includes("cannot") ? done(notice) : setTimeout(poll, 20);
})();"""


def start(width: int = 1440, height: int = 900) -> Any:
    options: Any = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or "chromium"
    for argument in [*QUIET, f"--window-size={width},{height}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]:
        options.add_argument(argument)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    options.ignore_local_proxy_environment_variables()
    driver = webdriver.Chrome(service=Service(shutil.which("chromedriver") or "chromedriver"), options=options)
    driver.set_script_timeout(120)
    return driver


def start_firefox(geckodriver: Path, log: Path, width: int = 1440, height: int = 900) -> Any:
    options: Any = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr") or "firefox-esr"
    for argument in ("--headless", f"--width={width}", f"--height={height}"):
        options.add_argument(argument)
    for name, value in QUIET_FIREFOX.items():
        options.set_preference(name, value)
    options.ignore_local_proxy_environment_variables()
    service = FirefoxService(str(geckodriver), log_path=str(log), env={**os.environ, "HOME": str(log.parent)})
    driver = webdriver.Firefox(service=service, options=options)
    driver.set_script_timeout(120)
    return driver


def load(driver: Any, page: Path | str, view: str = "") -> Any:
    driver.get("about:blank")
    driver.get((page.as_uri() if isinstance(page, Path) else page) + view)
    return driver.execute_async_script(USABLE)


def settle(driver: Any) -> None:
    """Wait until what was asked for has been drawn."""
    driver.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(arguments[0])))")
