"""Headless Chromium, for the tests of the report."""

import os
import shutil
import time

import pytest

_FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--disable-dev-shm-usage"),
)
LAPTOP, PHONE = (1366, 650), (375, 700)


def start():
    """A browser. Without one the test is skipped, or fails if PYGSA_REQUIRE_BROWSER=1."""
    give_up = pytest.fail if os.environ.get("PYGSA_REQUIRE_BROWSER") == "1" else pytest.skip
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    driver = shutil.which("chromedriver")
    if not program or not driver:
        give_up("the report was NOT tested in a browser: put chromium and chromedriver on PATH")
    try:
        from selenium import webdriver
    except ImportError:
        give_up("the report was NOT tested in a browser: install selenium")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in (*_FLAGS, *(["--no-sandbox"] if as_root else [])):
        options.add_argument(flag)
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


def load(browser, path, size=LAPTOP, address=""):
    """Open a file in a window whose visible part has this size."""
    metrics = {"width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    # From one address to another in the same file, a browser would not load it again.
    browser.get("about:blank")
    browser.get(path.as_uri() + address)


def find(browser, selector):
    return browser.find_elements("css selector", selector)


def click(browser, selector, place=0):
    find(browser, selector)[place].click()


def texts(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
    return browser.execute_script(script, selector)


def listed(browser):
    """The sets in the table."""
    return texts(browser, "#results tbody a")


def open_set(browser, name):
    click(browser, "#results tbody a", listed(browser).index(name))


def search(browser, query):
    """Paste over what is in the search box, and give the sets found."""
    browser.execute_script("const box = document.getElementById('search'); box.focus(); box.select()")
    browser.execute_cdp_cmd("Input.insertText", {"text": query})
    return listed(browser)


def pick(browser, menu, text):
    click(browser, f"{menu} option", texts(browser, f"{menu} option").index(text))


def eventually(condition):
    """What the condition gives once it is true, for what a browser does in its own time."""
    for _ in range(600):
        if found := condition():
            return found
        time.sleep(0.05)
    pytest.fail("the browser never got there")
