from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pygsa
from tests import simulate

GENES = pd.Index([f"g{i}" for i in range(1000)])
SETS = {"first": list(GENES[:60]), "last": list(GENES[-60:])}


@pytest.fixture
def markers():
    z = np.random.default_rng(0).normal(size=len(GENES)) + 5 * (np.arange(len(GENES)) < 40)
    pvals = 2 * stats.norm.sf(np.abs(z))
    return pd.DataFrame({"p_val": pvals, "avg_log2FC": z / 5, "p_val_adj": np.minimum(1000 * pvals, 1)}, GENES)


@pytest.mark.parametrize("kept", ["p_val < 0.01", "abs(avg_log2FC) >= 0.1", "abs(avg_log2FC) > 0.25"])
def test_filtered_markers_are_no_universe_and_no_ranking(markers, kept, tmp_path):
    markers.query(kept).to_csv(path := tmp_path / "markers.csv")
    for data in (path, markers.query(kept), pygsa.io.read_ranking(path)):
        for test in (pygsa.tl.ora, pygsa.tl.gsea_preranked, pygsa.tl.camera, pygsa.tl.mean_test):
            with pytest.raises(ValueError, match=r"is filtered.*universe="):
                test(data, SETS)
        pd.testing.assert_frame_equal(pygsa.tl.ora(data, SETS, universe=GENES), pygsa.tl.ora(markers, SETS))


def test_fdr_counts_the_genes_that_the_table_left_out(markers):
    whole = markers.drop(columns="p_val_adj").rename(columns={"p_val": "pvalue", "avg_log2FC": "logFC"})
    hits = whole.query("pvalue < 0.05")
    with pytest.raises(ValueError, match="no pval is above"):
        pygsa.tl.ora(hits, SETS)
    pd.testing.assert_frame_equal(pygsa.tl.ora(hits, SETS, universe=GENES), pygsa.tl.ora(whole, SETS))


def test_a_report_on_filtered_markers_says_that_it_lacks_the_universe(markers, tmp_path):
    hits = markers.query("p_val < 0.01")
    pygsa.report(pygsa.tl.ora(hits, SETS, universe=GENES), tmp_path / "report.html", data=hits, sets=SETS)
    assert "were not recorded" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("kept", ["logFC > 0", "logFC < 0"])
def test_half_a_table_is_filtered_too(markers, kept):
    table = markers.rename(columns={"avg_log2FC": "logFC"}).query(kept)
    with pytest.raises(ValueError, match="every gene moves the same way"):
        pygsa.tl.ora(table, SETS)


def test_a_whole_table_without_a_direction_is_not_filtered():
    adata = simulate.study()
    adata.obs["tissue"] = np.resize(["liver", "lung", "skin"], adata.n_obs)
    design, sets = pygsa.Design("tissue"), {"first": list(adata.var_names[:30])}
    table = pygsa.tl.gene_stats(adata, design)
    assert len(table) >= 100 and (table["effect"] > 0).all()
    pd.testing.assert_frame_equal(pygsa.tl.ora(table, sets, top=40), pygsa.tl.ora(adata, sets, design, top=40))


def test_positive_markers_alone_are_tested_against_the_universe(markers):
    positive = markers.query("avg_log2FC > 0.25")
    whole = pygsa.tl.ora(markers, SETS, direction="up")
    np.testing.assert_array_equal(pygsa.tl.ora(positive, SETS, universe=GENES, direction="up")["pval"], whole["pval"])


RANKED_TESTS = (pygsa.tl.gsea_preranked, pygsa.tl.camera, pygsa.tl.mean_test, partial(pygsa.tl.ora, top=40))


@pytest.mark.parametrize("form", ["p_val", "p_val_adj", "signed"])
def test_pvalues_are_no_ranking_under_any_name(markers, form, tmp_path):
    scores = markers.assign(signed=markers["p_val"] * np.sign(markers["avg_log2FC"]))[form].rename("score")
    scores.to_csv(path := tmp_path / "genes.rnk", sep="\t", header=False)
    for data, test in product((scores, scores.to_frame(), path), RANKED_TESTS):
        with pytest.raises(ValueError, match="look like p-values"):
            test(data, SETS)


def test_the_advice_on_scores_between_0_and_1_works(markers, tmp_path):
    for name, scores in (("pval", markers["p_val"]), ("effect", 1 - markers["p_val"])):
        scores.rename(name).to_csv(path := tmp_path / "genes.rnk", sep="\t", index_label="gene")
        for data in (scores.rename(name), path):
            assert pygsa.tl.ora(data, SETS, top=40)["gene_set"][0] == "first"
    assert pygsa.tl.gsea_preranked(path, SETS, direction="up")["gene_set"][0] == "first"


@pytest.mark.parametrize("scale", [1, 0.37])
def test_one_samples_counts_are_no_ranking(scale):
    counts = pd.Series(np.random.default_rng(0).lognormal(4, 2, len(GENES)).round() * scale, GENES)
    with pytest.raises(ValueError, match="expression of one sample"):
        pygsa.tl.gsea_preranked(counts, SETS)


def test_ordinary_rankings_pass(markers):
    z = 5 * markers["avg_log2FC"]
    for scores in (z, z / z.abs().max(), np.tanh(z), z**2, z.rank(), -np.log10(markers["p_val"])):
        assert pygsa.tl.camera(scores.rename(None), SETS)["gene_set"][0] == "first"


@pytest.mark.parametrize("rows", [25, 90, 300])
@pytest.mark.parametrize("both_ends", [False, True])
def test_the_top_of_a_table_or_ranking_is_refused(markers, rows, both_ends):
    table = markers.set_axis(["pvals", "logfoldchanges", "pvals_adj"], axis=1).assign(scores=5 * markers["avg_log2FC"])
    top = table.sort_values("scores", key=np.abs if both_ends else None).tail(rows)
    for data in (top, top["scores"]) if rows != 90 else (top,):
        with pytest.raises(ValueError, match="is filtered"):
            pygsa.tl.gsea_preranked(data, SETS)


def test_genes_without_an_adjusted_pvalue_leave_the_universe(markers):
    table = markers.set_axis(["pvalue", "log2FoldChange", "padj"], axis=1)
    table.iloc[500:, 2] = np.nan
    sets = {"first": list(GENES[:60]), "expressed": list(GENES[20:420])}
    whole, tested = (pygsa.tl.ora(data, sets) for data in (table, table.dropna()))
    pd.testing.assert_frame_equal(whole, tested)
    assert pygsa.tl.ora(table, sets, top=40)["expected"].max() == 400 * 40 / 1000


def test_the_share_of_tied_scores_is_reported(caplog):
    pygsa.tl.gsea_preranked(pd.Series([3.0, 1, 1, 1, -2], list("abcde")), {"two": ["a", "b"]}, min_size=2)
    assert "60.0% of the genes have the same score" in caplog.text
