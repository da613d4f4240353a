"""The report as its reader meets it, in a browser."""

from itertools import combinations

import numpy as np
import pytest

import pygsa
from pygsa import Design, tl
from tests import results, simulate
from tests.reporting import browser as chromium

SETS = simulate.sets()
QUICK = {"permutations": 200, "max_permutations": 200}


@pytest.fixture(scope="module")
def browser():
    with chromium.start() as driver:
        yield driver


@pytest.fixture
def show(browser, tmp_path):
    """Write a report and open it. Any script error, or any attempt to load something, fails the test."""
    yield lambda table, size=chromium.LAPTOP, **options: chromium.load(
        browser, pygsa.report(table, tmp_path / "report.html", **options), size
    )
    assert browser.get_log("browser") == []


def find(browser, selector):
    return browser.find_elements("css selector", selector)


def texts(browser, selector):
    return browser.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector
    )


def listed(browser):
    return [name.removesuffix("\xa0†") for name in texts(browser, "#results tbody button")]


def open_set(browser, name):
    find(browser, "#results tbody button")[listed(browser).index(name)].click()


def test_the_first_screen_shows_a_dozen_distinct_themes(browser, show):
    adata, sets = pygsa.datasets.golub(), pygsa.datasets.go("BP")
    table = tl.gsea(adata, sets, Design("subtype", reference="ALL"), key_added="gsea", **QUICK)
    show(adata, sets=sets)
    cards = [card for card in find(browser, ".card")[:13] if card.is_displayed()]
    assert len(cards) == 12
    assert max(card.rect["y"] + card.rect["height"] for card in cards) < chromium.LAPTOP[1]
    drivers = table.set_index("description")["genes"].str.split(";").map(set)
    for a, b in combinations((drivers[card.get_attribute("title")] for card in cards), 2):
        assert len(a & b) < 0.5 * min(len(a), len(b))
    cards[3].click()
    assert texts(browser, "#detail-title") == [cards[3].get_attribute("title")]


@pytest.mark.parametrize("options", [{}, {"weight": 0, "statistic": "wilcoxon"}, {"score": "mootha"}])
def test_a_click_shows_the_genes_and_a_running_sum_that_reaches_the_score(browser, show, options):
    adata, sets = simulate.study(shift=0.8), SETS | {"up": [*SETS["up"], "unmeasured"]}
    table = tl.gsea(adata, sets, simulate.GROUPS, key_added="gsea", **QUICK, **options).set_index("gene_set")
    show(adata, sets=sets)
    for name in ("down", "random1", "up"):
        open_set(browser, name)
        drivers = list(filter(None, table.loc[name, "genes"].split(";")))
        shown = ", ".join(texts(browser, "#detail p.genes")).split(", ")
        assert shown[: len(drivers)] == drivers
        assert sorted(shown) == sorted(SETS[name])
        assert find(browser, "#detail .running-sum")
        find(browser, "#detail form button")[0].click()
    assert "20 of its 21 genes measured" in texts(browser, "#detail")[0]
    assert texts(browser, ".heatmap text") == [*drivers, "control", "treated"]
    assert "permutations 200" in texts(browser, "#detail .extras")[0]
    assert "0" in texts(browser, ".running-sum text")


def test_a_running_sum_that_would_contradict_the_table_is_left_out(browser, show):
    adata = simulate.study()
    table = tl.gsea(adata, SETS, simulate.GROUPS, weight=0, **QUICK)
    show(table, data=adata, sets=SETS, design=simulate.GROUPS)
    open_set(browser, "both")
    assert find(browser, ".ranking") and not find(browser, ".running-sum")


def test_search_sort_and_filters(browser, show):
    genes = {"Apoptosis": ["TP53", "BAX"], "GO:0006281": ["TP53", "BAX"], "cycle": ["TP53BP1"]}
    show(results.table(genes, description=["", "DNA repair", ""], size=[100, 9, 20], padj=[0.01, 0.02, 0.5]))
    search = find(browser, "#search")[0]
    for query, names in {
        "tp53": ["Apoptosis", "DNA repair"],
        "repair bax": ["DNA repair"],
        "0006281": ["DNA repair"],
        "(": [],
    }.items():
        search.clear()
        search.send_keys(query)
        assert listed(browser) == names
    search.send_keys("\b")
    for control, names in [
        ("[data-sort=size]", ["Apoptosis", "cycle", "DNA repair"]),
        ("[data-sort=size]", ["DNA repair", "cycle", "Apoptosis"]),
        ("[data-sort=title]", ["Apoptosis", "cycle", "DNA repair"]),
        ("#only-themes", ["Apoptosis", "cycle"]),
        ("#only-passing", ["Apoptosis"]),
    ]:
        find(browser, control)[0].click()
        assert listed(browser) == names


def test_every_row_can_be_reached(browser, show):
    show(results.table({f"s{i}": [f"g{i}"] for i in range(70)}))
    find(browser, "#more")[0].click()
    assert len(listed(browser)) == 70


def test_choosing_a_level(browser, show):
    adata = simulate.study()
    table = tl.gsea(adata, SETS, Design("group", reference="control", by="sex"), key_added="gsea", **QUICK)
    show(adata, sets=SETS)
    find(browser, "#analysis option")[2].click()
    assert [view.is_displayed() for view in find(browser, ".view")] == [False, False, True]
    assert sorted(listed(browser)) == sorted(SETS)
    open_set(browser, "up")
    assert texts(browser, "#detail p.genes")[0] == table.set_index(["sex", "gene_set"])["genes"]["M", "up"].replace(
        ";", ", "
    )
    assert find(browser, ".running-sum")
    find(browser, "#detail li button")[-1].click()
    assert texts(browser, "#detail-title + p") == ["F"]


def test_names_stay_text(browser, show):
    first, second, third, fourth = results.AWKWARD
    adata = simulate.study()
    adata.var_names = [*results.AWKWARD, *adata.var_names[4:]]
    adata.obs[first], adata.obs[second] = (
        np.where(adata.obs["group"] == "treated", second, third),
        adata.obs["sex"] + first,
    )
    sets = pygsa.GeneSets(dict.fromkeys(results.AWKWARD, results.AWKWARD), {first: second}, source=second)
    tl.camera(adata, sets, Design(first, reference=third, by=second), min_size=2, key_added="result")
    show(adata, sets=sets, title=first)
    assert set(listed(browser)) == set(results.AWKWARD)
    open_set(browser, first)
    assert fourth in texts(browser, "#detail p.genes")[0]
    assert browser.title == first
    assert not find(browser, "img") and len(find(browser, "script")) == 2


def test_a_phone_needs_no_sideways_scrolling(browser, show):
    table = results.table({"REACTOME_" + "LONG_" * 30: ["G" * 90]})
    show(results.by_level(**{"B cells": table, "T cells": table}), chromium.PHONE)
    find(browser, ".card")[0].click()
    for part in ("html", "#detail", "#sets .scroll"):
        element = find(browser, part)[0]
        assert element.get_property("scrollWidth") <= element.get_property("clientWidth")


def test_a_table_alone_with_gaps_and_an_empty_one(browser, show):
    table = results.table({"A": "xy", "B": "", "C": "z"}, effect=[np.inf, np.nan, 1], pval=[0, np.nan, 0.5])
    for name in "AB":
        show(table)
        open_set(browser, name)
        assert find(browser, ".volcano")
    show(table.head(0))
    assert texts(browser, "#count") == ["Showing 0 of 0"]
