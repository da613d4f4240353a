import json
import re
from html import unescape
from itertools import pairwise

import anndata
import numpy as np
import pytest

import pygsa
from pygsa import Design, tl
from pygsa.analysis.run import Run
from pygsa.methods import METHODS
from pygsa.tl.lineup import Entry
from tests import results, simulate

SETS = simulate.sets()


@pytest.fixture
def words(tmp_path):
    """Write a report, and give its text without markup or script."""

    def write(table, **options):
        page = pygsa.report(table, tmp_path / "report.html", **options).read_text(encoding="utf-8")
        return " ".join(unescape(re.sub(r"(?s)<(script|style).*?</\1>|<[^>]*>", " ", page)).split())

    return write


def run(name, adata, design):
    """Any method's result on the planted study, stored, and the sets that it took."""
    sets, method = SETS, METHODS[name]
    options = {key: 30 for key in ("permutations", "max_permutations") if Entry(method).defaults.get("permutations")}
    options = {key: value for key, value in options.items() if key in Entry(method).defaults}
    if name == "topgo":
        sets = pygsa.datasets.go("CC")
        options["namespace"] = "CC"
        adata.var_names = pygsa.datasets.golub().var_names[: adata.n_vars]
    if name in ("spia", "scorepage"):
        sets = pygsa.Pathways({key: [(*pair, 1) for pair in pairwise(genes)] for key, genes in SETS.items()})
    getattr(tl, method.name)(
        adata, sets, design, key_added="result", **options | ({"top": 40} if "top" in Entry(method).defaults else {})
    )
    return sets


@pytest.mark.parametrize("by", [None, "sex"])
@pytest.mark.parametrize("name", [name for name, method in METHODS.items() if method.kinds])
def test_every_method(words, name, by):
    adata = simulate.study()
    sets = run(name, adata, Design("group", reference="control", by=by))
    text = words(adata, sets=sets)
    assert METHODS[name].title in text
    assert ("Up means higher in treated" in text) == ("differ between" in text) == (name != "scorepage")
    assert ("12 samples (6 treated, 6 control)" if by else "24 samples (12 treated, 12 control)") in text
    assert ("counts genes as independent" in text) == (METHODS[name].unit == "genes")
    assert ("That the FDR holds" in text) == ("expected to be false" not in text) == (name == "topgo")
    assert "differ from those tested" not in text
    assert METHODS[name].citation in text and METHODS[name].meaning in text
    assert METHODS[name].title in words(adata.uns["result"]["table"])


@pytest.mark.parametrize(
    ("design", "expected"),
    [
        (
            Design("group", group="control"),
            "between control and treated (group)? Global test (global_test) on 24 samples",
        ),
        (Design("stage", group="late", reference="rest"), "between late and the rest"),
        (Design("stage"), "among the 3 levels of stage"),
        (Design("dose", covariates=["age", "sex"]), "adjusted for age, sex"),
        (Design("dose"), "Up means higher where dose is higher"),
        (Design("days", event="relapse"), "higher where the event comes sooner"),
        (Design.formula("~ dose * sex", test="dose:sex"), "respond to dose:sex"),
    ],
)
def test_the_question(words, design, expected):
    adata = simulate.study()
    assert expected in words(tl.global_test(adata, SETS, design), data=adata, sets=SETS, design=design)


def test_a_stored_result_gives_the_same_report_after_saving(words, tmp_path, caplog):
    adata = simulate.counts()
    adata.layers["counts"], adata.X = adata.X, np.zeros(adata.shape)
    adata.var["symbol"], adata.var_names = adata.var_names, [f"id{i}" for i in range(adata.n_vars)]
    options = {"layer": "counts", "gene_symbols": "symbol", "mask": np.arange(adata.n_vars) != 5, "rng": 7}
    tl.gsea(adata, SETS, Design("group", reference="control", covariates=["age"]), key_added="gsea", **options)
    adata.write_h5ad(tmp_path / "data.h5ad")
    caplog.clear()
    text = words(adata, key="gsea", sets=SETS)
    assert not caplog.records, "the test has already said what it did to the data"
    for fact in ("TMM log-CPM", "seed was 7", f"pygsa {pygsa.__version__}", "Subramanian", "layer='counts'"):
        assert fact in text
    again = words(anndata.read_h5ad(tmp_path / "data.h5ad"), sets=SETS)
    assert again == text


def test_mediation_has_its_own_question_and_samples(words):
    adata = simulate.study()
    adata.obs.loc["s0", "dose"] = np.nan
    tl.mediate(adata, SETS, simulate.GROUPS, outcome="dose", key_added="result")
    text = words(adata, sets=SETS)
    assert "link group (treated) to dose? Mediation analysis (mediate) on 23 samples (12 treated, 11 control)" in text
    assert "through the set raises dose" in text
    assert "MacKinnon" in text


def test_results_of_several_methods(words):
    adata = simulate.study()
    tl.two_stage(adata, SETS, simulate.GROUPS, key_added="both")
    tl.compare(adata, SETS, simulate.GROUPS, {"top 5%": {"method": "ora"}, "fry": {}}, key_added="compared")
    assert "screen, then competitive test (two_stage) on 24 samples" in words(adata, key="both", sets=SETS)
    text = words(adata, key="compared", sets=SETS)
    assert "all analyses fry top 5%" in text
    assert "of 30 tests pass" in text


def test_a_theme_is_placed_only_where_it_passes(words):
    found = results.table({"A": "xy"})
    assert "1 of 2 pass in B x, y" in words(results.by_level(B=found, T=found.assign(pval=0.04, padj=0.3)))


def test_the_methods_paragraph_states_only_what_was_done(words):
    adata = simulate.study(shift=3)
    ranking, picked = tl.gene_stats(adata, simulate.GROUPS), "Genes were picked at a false discovery rate of 5%"
    for name in ("ora", "gsea_preranked"):
        given = Run(ranking)
        text = words(getattr(tl, name)(given, SETS), data=ranking, params=given.params)
        assert (picked in text) == (name == "ora")
        assert "min_size=15" in text and not re.search("rank_genes_groups|moderated_t|normalize=", text)


def test_a_ranking_and_a_gene_list(words):
    ranking = tl.gene_stats(simulate.study(), simulate.GROUPS)["statistic"]
    assert "in the gene ranking" in words(tl.gsea_preranked(ranking, SETS), data=ranking, sets=SETS)
    picked, universe = SETS["up"], list(ranking.index)
    table = tl.ora(picked, SETS, universe=universe)
    text = words(table, data=picked, sets=SETS, params={"universe": universe})
    assert "Sets that pass 20 300 " in text
    assert "Up means" not in text
    assert "(the universe) were not recorded" in words(table, data=picked, sets=SETS)


@pytest.mark.parametrize(
    ("padj", "verdict"),
    [
        ([0.01, 0.01, 0.01], "3 of 3 gene sets pass a false discovery rate (FDR) of 5%, in 2 themes. A "),
        ([0.01, 0.2, 0.2], "1 of 3 gene sets passes a false discovery rate (FDR) of 5%, in 1 theme. The dashed"),
        ([0.2, 0.2, 0.2], "None of 3 gene sets passes a false discovery rate (FDR) of 5%. The strongest themes"),
    ],
)
def test_the_verdict_is_honest(words, padj, verdict):
    assert verdict in words(results.table({"A": "xy", "B": "xy", "C": "z"}, padj=padj))


def test_a_design_too_small_to_pass_is_named_as_the_cause(words):
    text = words(tl.gsea(simulate.study(n=6, shift=4), SETS, simulate.GROUPS))
    assert "None of 15 gene sets" in text
    assert "The smallest possible p-value was reached" in text


@pytest.mark.parametrize("by", [None, "sex"])
def test_an_empty_table(words, by):
    adata = simulate.study()
    table = tl.camera(adata, SETS, Design("group", reference="control", by=by), min_size=200, key_added="none")
    assert "No gene set was tested" in words(table)
    assert "No gene set was tested" in words(adata, sets=SETS)


def test_a_skipped_level_is_named(words):
    adata = simulate.study()
    adata.obs["site"] = ["rare"] * 2 + ["usual"] * 22
    tl.camera(adata, SETS, Design("group", reference="control", by="site"), key_added="result")
    assert "rare was not tested. Too few samples" in words(adata)


def test_other_data_than_was_tested_is_pointed_out(words):
    adata = simulate.study()
    tl.camera(adata, SETS, simulate.GROUPS, key_added="result")
    assert "differ from those tested" in words(adata[:, 5:].copy(), sets=SETS)
    assert "differ from those tested" in words(adata, sets={"up": SETS["up"]})


def test_refusals_leave_files_alone(tmp_path):
    adata, path = simulate.study(), tmp_path / "sets.gmt"
    pygsa.io.write_gmt(pygsa.GeneSets(SETS), path)
    before = path.read_bytes()
    with pytest.raises(ValueError, match="key_added"):
        pygsa.report(adata, path)
    for key in ("one", "two"):
        table = tl.camera(adata, SETS, simulate.GROUPS, key_added=key)
    with pytest.raises(ValueError, match="'one', 'two'"):
        pygsa.report(adata, path)
    adata.uns["one"]["params"]["format_version"] += 1
    with pytest.raises(ValueError, match="newer format"):
        pygsa.report(adata, path, key="one")
    with pytest.raises(ValueError, match="overwrite the input"):
        pygsa.report(table, path, sets=path)
    assert path.read_bytes() == before


def test_five_thousand_of_the_largest_sets_stay_under_ten_megabytes(tmp_path):
    rng, genes = np.random.default_rng(0), np.array(simulate.gene_names(20_000), dtype=object)
    sets = {f"GO:{i:07}": genes[rng.choice(len(genes), 500, replace=False)] for i in range(5000)}
    table = results.table(sets, size=500, description="positive regulation of a process with a rather long name")
    table["padj"] = np.linspace(0, 1, len(table))
    adata = simulate.study(n=50, genes=len(genes))
    path = pygsa.report(table, tmp_path / "report.html", data=adata, sets=sets, design=simulate.GROUPS)
    assert path.stat().st_size < 10_000_000
    payload = re.search(r'(?s)<script id="payload"[^>]*>(.*?)</script>', path.read_text(encoding="utf-8"))[1]
    assert json.loads(payload)["sets"]["name"] == list(sets)


def test_a_report_quotes_the_record_and_logs_nothing_again(caplog, tmp_path):
    adata = simulate.counts()
    tl.fry(adata, simulate.sets(), simulate.GROUPS, key_added="fry")
    (step,) = (step for step in adata.uns["fry"]["params"]["record"].values() if step["kind"] == "normalized")
    assert caplog.messages == [step["text"]] and step["facts"]["held"] == "counts"
    page = pygsa.report(adata, tmp_path / "report.html").read_text("utf-8")
    assert page.count(step["text"]) == 1 and caplog.messages == [step["text"]]
