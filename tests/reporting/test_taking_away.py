"""Links, downloads, the clipboard and printing, in a browser."""

import re
from base64 import b64decode
from urllib.parse import urlsplit
from zipfile import ZipFile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from defusedxml import ElementTree
from matplotlib.image import imread

import pygsa
from pygsa import tl
from tests import results, simulate
from tests.reporting.browser import click, eventually, find, listed, open_set, pick, search, texts

SETS = simulate.sets()
SMALL = results.table({"alpha & omega": "xy", "alpha=2": "xy", "beta": "z"}, effect=[1.0, 3.0, 2.0])
ESCAPE, ENTER = "\ue00c", "\ue007"


@pytest.fixture
def download(browser, tmp_path):
    """Click a button, and give the file that it saves."""
    folder = tmp_path / "downloads"
    browser.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(folder)})

    def fetch(selector, suffix):
        before = set(folder.glob("*"))
        click(browser, selector)
        (path,) = eventually(lambda: [path for path in {*folder.glob(f"*.{suffix}")} - before if path.stat().st_size])
        return path

    return fetch


def view(browser):
    return listed(browser), texts(browser, "dialog[open] :is(h2, .where)")


def test_a_link_back_and_reload_all_restore_the_view(browser, show):
    table = results.by_level(B=SMALL, T=SMALL)
    show(table)
    everything = view(browser)
    pick(browser, "#analysis", "T")
    find(browser, "#search")[0].send_keys("alpha")
    click(browser, "[data-sort=effect]")
    open_set(browser, "alpha & omega")
    opened = ["alpha=2", "alpha & omega"], ["alpha & omega", "T"]
    assert view(browser) == opened
    browser.refresh()
    assert view(browser) == opened
    address = urlsplit(browser.current_url).fragment
    for names in (opened[0], opened[0][::-1], list(SMALL["gene_set"]), everything[0]):
        browser.back()
        assert view(browser) == (names, [])
    show(table, address=f"#{address}")
    assert view(browser) == opened and find(browser, "#search")[0].get_property("value") == "alpha"


def test_a_stale_link_shows_the_whole_report(browser, show):
    show(results.by_level(B=SMALL, T=SMALL), address="#set=gone&analysis=NK&order=x&sort=colour")
    assert len(listed(browser)) == 6 and not find(browser, "dialog[open]") and find(browser, ".grid")


def test_a_link_within_the_page_keeps_the_search(browser, show):
    show(SMALL, address="#search=beta")
    click(browser, "nav a", -1)
    assert listed(browser) == ["beta"] and browser.current_url.endswith("#search=beta")
    assert browser.execute_script("return scrollY") > 0


def test_the_keyboard_keeps_its_place(browser, show):
    show(SMALL)
    link = find(browser, "#results tbody a")[0]
    link.send_keys(ENTER)
    find(browser, ".related a")[0].send_keys(ENTER)
    assert browser.switch_to.active_element.text == "alpha=2"
    browser.switch_to.active_element.send_keys(ESCAPE)
    eventually(lambda: "set=" not in browser.current_url)
    assert browser.switch_to.active_element == link


def test_the_filtered_table_downloads_whole_and_exact(browser, show, download, tmp_path):
    rng = np.random.default_rng(0)
    names = ["SEPT2", "1E5", "=1+1", "-x", *results.AWKWARD, *(f"set {i}" for i in range(60))]
    genes = {name: ["MARCH1", "=A1"][: 1 + i % 2] for i, name in enumerate(names)}
    table = results.table(genes, effect=rng.normal(size=68) / 3, description='a "tab"\there', at_floor=False)
    table = results.by_level(**{"007": table.assign(own=[np.nan, np.inf, *rng.random(66) * 1e-300])})
    table.loc[60:, "padj"] = 0.5
    show(table, address="#passing=true")
    expected = table.head(60)

    workbook = download("#save-xlsx", "xlsx")
    assert ZipFile(workbook).testzip() is None
    sheet = openpyxl.load_workbook(workbook).active
    heading, *lines = sheet.values
    whole = (
        expected.astype(object)
        .where(expected.notna() & expected.ne(""), None)
        .assign(own=[None, "Infinity", *expected["own"][2:]])
    )
    whole["own"] = whole["own"].astype(object)
    assert list(heading) == list(table) and [list(line) for line in lines] == whole.to_numpy().tolist()
    assert {cell.data_type for cell in sheet["B"]} == {"s"}

    pygsa.io.write_table(expected, tmp_path / "written.tsv")
    ours, written = (
        pd.read_csv(path, sep="\t", float_precision="round_trip", dtype={"cell": str})
        for path in (download("#save-tsv", "tsv"), tmp_path / "written.tsv")
    )
    pd.testing.assert_frame_equal(ours, written, check_exact=True, check_dtype=False)


def test_every_figure_saves_as_svg_and_png(browser, show, download):
    adata = simulate.study()
    tl.gsea(adata, SETS, pygsa.Design("group", reference="control", by="sex"), max_permutations=1000, key_added="gsea")
    for address, kinds in [
        ("", ["grid", "samples"]),
        ("#analysis=F", ["themes"]),
        ("#set=up&in=F", ["running-sum", "heatmap", "across"]),
    ]:
        show(adata, sets=SETS, address=address)
        for kind in kinds:
            saved = download(f".{kind} .tools :first-child", "svg")
            drawing = ElementTree.parse(saved).getroot()
            words = [node.text for node in drawing.iter("{http://www.w3.org/2000/svg}text")]
            assert words == texts(browser, f".{kind} text")
            assert not re.search(r"var\(|href", saved.read_text("utf-8")), "it needs nothing of the page"
            image = imread(download(f".{kind} .tools :last-child", "png"))
            assert image.shape[1] == 4 * int(drawing.get("width"))
            assert (image[..., 3] == 1).all() and np.ptp(image[..., :3], axis=2).max() > 0.3, "opaque, and in colour"


def test_genes_methods_and_the_link_go_to_the_clipboard(browser, show):
    def copied(selector):
        click(browser, selector)
        eventually(lambda: texts(browser, selector)[0] == "Copied")
        return browser.execute_script("return navigator.clipboard.readText()")

    permissions = ["clipboardReadWrite", "clipboardSanitizedWrite"]
    browser.execute_cdp_cmd("Browser.grantPermissions", {"permissions": permissions})
    show(SMALL)
    assert copied("#methods .copy") == texts(browser, "#paragraph")[0]
    open_set(browser, "alpha=2")
    assert copied("h3 .copy").split() == ["x", "y"]
    assert copied("#panel > .tools .copy") == browser.current_url


def printed(browser):
    """How many pages there are, and the text that is laid out for them."""
    watch = "addEventListener('beforeprint', () => (window.onPaper = document.body.innerText))"
    browser.execute_script(watch)
    pages = len(re.findall(rb"/Type /Page\b", b64decode(browser.execute_cdp_cmd("Page.printToPDF", {})["data"])))
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    browser.execute_cdp_cmd("Page.printToPDF", {})
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})
    return pages, browser.execute_script("return onPaper")


def test_an_open_set_prints_alone_and_whole(browser, show):
    show(results.table({"few": "xy", "many": simulate.gene_names(3000)} | {f"s{i}": "z" for i in range(99)}))
    open_set(browser, "few")
    pages, text = printed(browser)
    assert pages == 1 and "x, y" in text and "All sets" not in text and "Close" not in text
    click(browser, "#close")
    open_set(browser, "many")
    assert printed(browser)[0] >= 3


def test_a_filtered_table_prints_whole_and_says_what_it_is(browser, show):
    show(results.table({f"{word} {i}": [f"g{i}"] for i in range(40) for word in ("death", "life")}))
    search(browser, "death")
    text = printed(browser)[1]
    assert "Sets that match “death”" in text and "Showing 40 of 40" in text and "All sets" not in text
    assert len(listed(browser)) == 25
