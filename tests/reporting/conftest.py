import pytest

import pygsa
from tests.reporting import browser as chromium


@pytest.fixture(scope="module")
def browser():
    with chromium.start() as driver:
        yield driver


@pytest.fixture
def show(browser, tmp_path):
    """Write a report and open it. Any script error, or any attempt to load something, fails the test."""

    def write_and_open(table, size=chromium.LAPTOP, address="", **options):
        chromium.load(browser, pygsa.report(table, tmp_path / "report.html", **options), size, address)

    yield write_and_open
    assert browser.get_log("browser") == []
