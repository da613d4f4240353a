"""The report as its reader meets it, in a browser: the first screen, a set's panel, and finding things."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import pygsa
from pygsa import Design, tl
from pygsa.sets import catalog
from tests import results, simulate
from tests.reporting import browser as chromium
from tests.reporting.browser import click, find, listed, open_set, pick, search, texts

SETS = simulate.sets()
QUICK = {"permutations": 200, "max_permutations": 200}


def grid(browser):
    """For each set in the grid, from the top, what its cells show."""
    lines = browser.execute_script(
        """return [...document.querySelectorAll(".grid .line")].map((line) => [
            line.querySelector("title").textContent,
            [...line.querySelectorAll(".cell")].map((cell) => cell.querySelector("text")?.textContent ?? "not tested"),
        ])"""
    )
    return dict(lines)


def boxes(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map(e => e.getBoundingClientRect().toJSON())"
    return browser.execute_script(script, selector)


def overlap(a, b):
    return (
        min(a["right"], b["right"]) - max(a["left"], b["left"])
        > 2
        < min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])
    )


def test_the_first_screen_draws_a_dozen_distinct_themes_and_the_samples(browser, show):
    adata, sets = pygsa.datasets.golub(), pygsa.datasets.go("BP")
    table = tl.moderated_test(adata, sets, Design("subtype", reference="ALL"), key_added="result")
    show(adata, sets=sets)
    names = [name.split(" (+")[0] for name in texts(browser, ".themes a > title")]
    assert len(names) == 12 and len(find(browser, ".samples .sample")) == adata.n_obs
    assert max(box["bottom"] for box in boxes(browser, ".themes a, .samples svg")) < chromium.LAPTOP[1]
    assert "log2 fold change against other genes" in texts(browser, ".themes text")
    rows = table.set_index("description").loc[names]
    for (way, a), (other_way, b) in combinations(zip(rows["direction"], rows["genes"].str.split(";"), strict=True), 2):
        assert way != other_way or len({*a} & {*b}) < 0.5 * min(len(a), len(b))
    marks = [(box["left"] + box["right"]) / 2 for box in boxes(browser, ".themes a circle")]
    assert np.corrcoef(marks, rows["effect"])[0, 1] > 0.9999
    click(browser, ".themes a", 3)
    assert texts(browser, "#detail-title") == [names[3]]


def test_a_swapped_label_is_named_among_the_samples(browser, show):
    adata = simulate.study(n=40, shift=3)
    adata.obs.loc["s7", "group"] = "control"
    tl.fry(adata, SETS, simulate.GROUPS, key_added="result")
    show(adata)
    assert "s7" in texts(browser, ".samples text") and "control (21)" in texts(browser, ".samples text")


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
        click(browser, "#close")
    assert "Genes measured20 of 21" in texts(browser, ".facts")[0]
    assert texts(browser, ".heatmap .genes text") == drivers
    assert texts(browser, ".heatmap .names text") == ["control", "treated"]
    assert texts(browser, ".heatmap .scale text") == ["−2.5", "2.5 (z score)"]
    assert "permutations 200" in texts(browser, ".extras")[0]
    assert "alone decides what passes" in texts(browser, ".extras")[0], "the second FDR is explained"


def test_genes_with_too_few_values_are_not_ranked(browser, show):
    adata = simulate.study()
    adata.X[(adata.obs["group"] == "control").to_numpy(), ::5] = np.nan
    tl.gsea(adata, SETS, simulate.GROUPS, key_added="gsea", **QUICK)
    show(adata, sets=SETS)
    open_set(browser, "up")
    assert "240 genes, from the highest score to the lowest" in texts(browser, ".running-sum text")


def test_a_running_sum_that_would_contradict_the_table_is_left_out(browser, show):
    adata = simulate.study()
    table = tl.gsea(adata, SETS, simulate.GROUPS, weight=0, **QUICK)
    show(table, data=adata, sets=SETS, design=simulate.GROUPS)
    open_set(browser, "both")
    assert find(browser, ".ranking") and not find(browser, ".running-sum")


def test_a_heatmap_names_six_uneven_groups_apart_and_says_what_it_removed(browser, show):
    adata = simulate.study(n=120)
    adata.obs["tissue"] = np.repeat([f"a tissue called {name}" for name in "ABCDEF"], [2, 2, 2, 2, 12, 100])
    tl.global_test(adata, SETS, Design("tissue", covariates=["age"]), key_added="result")
    show(adata, address="#set=up")
    names = boxes(browser, ".heatmap .names text")
    assert len(names) == 6 and not any(overlap(*pair) for pair in combinations(names, 2))
    assert "The effects of age were removed." in texts(browser, ".heatmap text")


@pytest.mark.parametrize("with_sets", [True, False])
def test_translated_genes_keep_their_plots(browser, show, with_sets):
    ids, sets = list(catalog.table("mouse", "ensembl"))[:3000], pygsa.datasets.hallmark()
    adata = simulate.study(n=8, genes=len(ids))
    adata.var_names = ids
    table = tl.moderated_test(adata, sets, simulate.GROUPS, key_added="result")
    show(adata, sets=sets if with_sets else None)
    assert not find(browser, "#doubts") and "orthologues" in texts(browser, "#done")[0]
    click(browser, "#results tbody a")
    assert texts(browser, ".heatmap .genes text") == table["genes"].iloc[0].split(";")[:20]


def cell_types():
    """One set that passes everywhere, one in B alone, one that only T tested, and one that goes opposite ways."""
    genes = {"everywhere": "ab", "specific": "cd", "opposed": "ef", "untested": "gh"}
    table = results.table(genes, pval=[1e-5, 1e-4, 1e-3, 1e-9], padj=[1e-4, 1e-3, 1e-2, 1e-8])
    flat = table.assign(pval=[1e-5, 0.9, 0.04, 1e-9], padj=[1e-4, 0.9, 0.2, 1e-8], effect=[2, 0.1, 1, 3])
    against = flat.assign(direction=["up", "up", "down", "up"], effect=[2, 0.1, -1, 3], padj=[1e-4, 0.9, 0.04, 1e-8])
    return results.by_level(**{"10": flat.head(3), "2": against, "1": table.head(3)})


def test_the_grid_shows_each_sets_own_result_in_each_analysis(browser, show):
    show(cell_types())
    assert texts(browser, ".grid .column text") == ["1", "2", "10"]
    assert grid(browser) == {
        "everywhere": ["▲ 2", "▲ 2", "▲ 2"],
        "specific": ["▲ 2", "△ 0.1", "△ 0.1"],
        "opposed": ["▲ 2", "▼ −1", "△ 1"],
        "untested": ["not tested", "▲ 3", "not tested"],
    }
    pick(browser, "#order", "most shared")
    assert next(iter(grid(browser))) == "everywhere"
    pick(browser, "#order", "most specific")
    assert list(grid(browser)) == ["specific", "opposed", "everywhere", "untested"]
    click(browser, ".grid a.cell", 4)
    assert texts(browser, "#detail-title, .where") == ["opposed", "2"]


def test_folding_never_hides_a_set_from_an_analysis_where_it_has_its_own_theme(browser, show):
    alike, apart = results.table({"A": "xy", "B": "xy", "C": "xy"}), results.table({"A": "xy", "B": "pq", "C": "xy"})
    show(results.by_level(one=alike, two=apart), address="#fold=true")
    assert list(grid(browser)) == ["A", "B"]


def test_methods_are_compared_by_their_agreement_and_never_on_one_scale(browser, show):
    tables = [results.table({"A": "x", "B": "y"}, method=name, effect=effect) for name, effect in
              (("ora", [9, 1]), ("gsea", [2, 3]))]  # fmt: skip
    show(pd.concat([tables[0].assign(padj=[0.01, 0.01]), tables[1].assign(padj=[0.5, 0.02])]), address="#sort=-effect")
    assert texts(browser, ".grid .column text") == ["ora", "gsea"]
    assert list(grid(browser).items()) == [("B", ["▲", "▲"]), ("A", ["▲", "△"])]
    assert texts(browser, "#results td:nth-child(5)") == ["3NES", "2NES", "9log odds ratio", "1log odds ratio"]
    open_set(browser, "B")
    assert "−log10 FDR" in texts(browser, ".across text")


def test_choosing_a_level(browser, show):
    adata = simulate.study()
    table = tl.gsea(adata, SETS, Design("group", reference="control", by="sex"), key_added="gsea", **QUICK)
    show(adata, sets=SETS)
    pick(browser, "#analysis", "M")
    assert find(browser, ".themes") and not find(browser, ".grid")
    assert sorted(texts(browser, ".samples .sample title")) == sorted(adata.obs_names[adata.obs["sex"] == "M"])
    assert sorted(listed(browser)) == sorted(SETS)
    open_set(browser, "up")
    drivers = table.set_index(["sex", "gene_set"])["genes"]["M", "up"]
    assert texts(browser, "#detail p.genes")[0] == drivers.replace(";", ", ")
    assert find(browser, ".running-sum")
    click(browser, ".across a")
    assert texts(browser, ".where") == ["F"]
    assert browser.switch_to.active_element.get_attribute("id") == "detail-title"


def test_search_matches_words_phrases_and_whole_genes(browser, show):
    genes = {
        "T cell activation": ["CD3E"],
        "mast cell transport": ["TP53BP1"],
        "cell death in T lymphocytes": ["TP53", "BAX"],
        "HALLMARK_CYTOTOXIC_T_CELLS": ["HLA-A"],
        "peroxide catabolism": ["CAT"],
        "protein localization": ["CATSPER1"],
        "GO:0006281": ["TP53", "BAX"],
    }
    show(results.table(genes, description=[""] * 6 + ["DNA repair"]))
    for query, names in {
        "t cell": ["T cell activation", "Cytotoxic T cells"],
        "cell T": ["T cell activation", "cell death in T lymphocytes", "Cytotoxic T cells"],
        '"t cell" hla-a': ["Cytotoxic T cells"],
        "tp53": ["cell death in T lymphocytes", "DNA repair"],
        "repair, bax": ["DNA repair"],
        "locali": ["protein localization"],
        "(": [],
        "0006281": ["DNA repair"],
    }.items():
        assert search(browser, query) == names, query
    assert texts(browser, ".why") == ["GO:0006281"]
    assert search(browser, "CAT") == ["peroxide catabolism"]
    assert texts(browser, ".why") == ["driven by CAT"] and texts(browser, "mark") == ["CAT"]


def test_sorting_and_filters(browser, show):
    genes = {"Apoptosis": ["TP53", "BAX"], "DNA repair": ["TP53", "BAX"], "cycle": ["TP53BP1"]}
    show(results.table(genes, size=[100, 9, 20], padj=[0.01, 0.02, 0.5]))
    for control, names in [
        ("[data-sort=size]", ["Apoptosis", "cycle", "DNA repair"]),
        ("[data-sort=size]", ["DNA repair", "cycle", "Apoptosis"]),
        ("[data-sort=title]", ["Apoptosis", "cycle", "DNA repair"]),
        ("#only-themes", ["Apoptosis", "cycle"]),
        ("#only-passing", ["Apoptosis"]),
    ]:
        click(browser, control)
        assert listed(browser) == names
    assert search(browser, "repair") == ["DNA repair"], "a theme is shown by its strongest set that matches"


def test_every_row_can_be_reached(browser, show):
    show(results.table({f"s{i}": [f"g{i}"] for i in range(70)}))
    click(browser, "#more")
    assert len(listed(browser)) == 70


def test_names_stay_text(browser, show):
    first, second, third, fourth = results.AWKWARD
    adata = simulate.study()
    adata.var_names = [*results.AWKWARD, *adata.var_names[4:]]
    adata.obs_names = [*results.AWKWARD, *adata.obs_names[4:]]
    adata.obs[first] = np.where(adata.obs["group"] == "treated", second, third)
    adata.obs[second] = adata.obs["sex"] + first
    sets = pygsa.GeneSets(dict.fromkeys(results.AWKWARD, results.AWKWARD), {first: second}, source=second)
    tl.camera(adata, sets, Design(first, reference=third, by=second), min_size=2, key_added="result")
    show(adata, sets=sets, title=first)
    assert set(listed(browser)) == set(results.AWKWARD)
    open_set(browser, first)
    browser.refresh()
    assert fourth in "".join(texts(browser, "#detail p.genes"))
    assert browser.title == first
    assert not find(browser, "img") and len(find(browser, "script")) == 2


def test_a_phone_sorts_by_effect_and_clips_nothing(browser, show):
    table = results.table({"REACTOME_" + "LONG_" * 30: ["G" * 90], "many": simulate.gene_names(400)}, effect=[1, 2])
    show(results.by_level(**{"B cells": table, "T cells": table}), chromium.PHONE)
    click(browser, "[data-sort=effect]")
    open_set(browser, "many")
    assert listed(browser)[:2] == ["many", "many"]
    for part in find(browser, "html, #detail, .scroll"):
        assert part.get_property("scrollWidth") <= part.get_property("clientWidth")
    (genes,) = find(browser, "#detail p.genes")
    assert genes.get_property("scrollHeight") == genes.get_property("clientHeight")


def test_a_table_alone_with_gaps_and_an_empty_one(browser, show):
    table = results.table({"A": "xy", "B": "", "C": "z"}, effect=[np.inf, np.nan, 1], pval=[0, np.nan, 0.5])
    for name in "AB":
        show(table)
        open_set(browser, name)
        assert find(browser, ".volcano")
    show(table.head(0))
    assert texts(browser, "#count") == ["Showing 0 of 0"]


def test_of_many_analyses_the_strongest_get_columns_and_plots(browser, show, monkeypatch):
    monkeypatch.setattr("pygsa.reporting._payload._MOST_PLOTTED", 3)
    adata = simulate.study(n=240)
    adata.obs["site"] = [f"site {i // 6}" for i in range(240)]
    table = tl.fry(adata, SETS, Design("group", reference="control", by="site"), key_added="result")
    show(adata, sets=SETS)
    assert len(find(browser, ".grid .column")) == 24 and "24 of 40 analyses" in texts(browser, ".grid figcaption")[0]
    assert "about 2 of the 40" in texts(browser, "#doubts")[0]
    click(browser, "#results tbody a")
    assert find(browser, ".heatmap")
    weakest = table["site"].drop_duplicates().iloc[-1]
    show(adata, sets=SETS, address=f"#set=up&in={weakest}")
    assert not find(browser, ".heatmap") and "left out, to keep the file small" in texts(browser, "#detail")[0]
