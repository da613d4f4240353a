"""Headless Chromium, for the tests of the report."""

import os
import shutil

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


def load(browser, path, size=LAPTOP):
    """Open a file in a window whose visible part has this size."""
    metrics = {"width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    browser.get(path.as_uri())
