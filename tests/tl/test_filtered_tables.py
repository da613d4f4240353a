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
