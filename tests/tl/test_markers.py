import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pygsa import io, tl
from tests import simulate, simulate_cells, storage

scanpy = pytest.importorskip("scanpy")
SETS = simulate.sets(random=3)


@pytest.fixture
def treated(cells):
    """In these, T cells have more of the set "up" than B cells do."""
    return simulate_cells.logged(cells[cells.obs["condition"] == "treated"])


def row(table, cluster, name="up"):
    return table[(table.iloc[:, 0] == cluster) & (table["gene_set"] == name)].squeeze()


@pytest.mark.parametrize("order", [["B", "T"], ["T", "B"]])
@pytest.mark.parametrize("groups", ["all", ["B", "T"], ["T", "B"]])
def test_logistic_regression_of_two_groups_has_the_right_signs(treated, order, groups):
    treated.obs["cell_type"] = pd.Categorical(treated.obs["cell_type"], order)
    scanpy.tl.rank_genes_groups(treated, "cell_type", groups=groups, method="logreg")
    (listed,) = treated.uns["rank_genes_groups"]["names"].dtype.names
    assert row(tl.gsea_preranked(treated, SETS), listed)["direction"] == {"T": "up", "B": "down"}[listed]
    if listed == "T":
        assert row(tl.ora(treated, SETS), "T")["statistic"] >= 15
    del treated.obs["cell_type"]
    with pytest.raises(ValueError, match="only the cells can tell"):
        tl.gsea_preranked(treated, SETS)


def test_a_cluster_is_not_described_by_the_genes_that_it_lacks(treated, tmp_path):
    scanpy.tl.rank_genes_groups(treated, "cell_type")
    frame = scanpy.get.rank_genes_groups_df(treated, None)
    names = {"group": "cluster", "names": "gene", "logfoldchanges": "avg_log2FC", "pvals": "p_val"}
    frame.rename(columns=names)[list(names.values())].to_csv(tmp_path / "seurat.csv", index=False)
    for markers in (treated, frame, tmp_path / "seurat.csv", io.read_ranking(tmp_path / "seurat.csv")):
        table = tl.ora(markers, SETS, top=20)
        assert row(table, "T")["statistic"] >= 15
        assert row(table, "B")["statistic"] == 0
        assert row(tl.ora(markers, SETS, top=20, direction="both"), "B")["statistic"] >= 15


def test_two_named_groups_are_compared_in_both_directions(treated):
    scanpy.tl.rank_genes_groups(treated, "cell_type", groups=["B"], reference="T")
    picked = scanpy.get.rank_genes_groups_df(treated, "B", pval_cutoff=0.05)["names"].isin(SETS["up"]).sum()
    assert row(tl.ora(treated, SETS), "B")[["direction", "statistic"]].tolist() == ["down", picked]


@pytest.mark.parametrize("method", ["t-test", "wilcoxon"])
def test_random_clusters_have_no_sets_though_their_markers_point_to_many(method):
    rng = np.random.default_rng(0)
    means = np.sort(np.exp(rng.normal(-2.5, 2, 2000))) * rng.lognormal(0, 0.3, (400, 1))
    adata = anndata.AnnData(np.log1p(rng.poisson(means)), var=pd.DataFrame(index=simulate.gene_names(2000)))
    # Like real sets, each has genes of a similar level.
    sets = {
        i: rng.choice(adata.var_names[start:][:200], 120, replace=False) for i, start in enumerate(range(0, 1800, 18))
    }
    tables = []
    for _ in range(3):
        adata.obs["cluster"] = pd.Categorical(rng.choice(list("abcd"), 400, p=[0.6, 0.25, 0.1, 0.05]))
        scanpy.tl.rank_genes_groups(adata, "cluster", method=method)
        tables += [tl.gsea_preranked(adata, sets, min_pval=1e-5, permutations=200), tl.ora(adata, sets, top=100)]
    table = pd.concat(tables)
    rates = (table[["pval_markers", "pval"]] < 0.05).groupby(table["method"]).mean()
    assert rates.loc["gsea_preranked", "pval_markers"] > 0.2
    assert rates["pval"].max() < 0.06
    assert (table["padj"] < 0.05).mean() < 0.002


def test_the_test_of_cells_is_a_t_test_of_their_scores(treated):
    x = treated.X.toarray()
    x = x / x.std(axis=0)
    scores = (x - x.mean(axis=1, keepdims=True))[:, treated.var_names.isin(SETS["random0"])].sum(axis=1)
    b, t = (scores[treated.obs["cell_type"] == name] for name in "BT")
    pooled = (len(b) * b.var() + len(t) * t.var()) / (len(scores) - 2)
    error = np.sqrt(sum(max(side.var(ddof=1), pooled) / len(side) for side in (b, t)))
    expected = 2 * stats.t.sf(abs(b.mean() - t.mean()) / error, len(scores) - 2)
    assert row(tl.camera(treated, SETS, key="cell_type"), "T", "random0")["pval_cells"] == pytest.approx(expected)


def test_one_call_gives_each_cluster_its_sets_from_counts_logs_or_a_file(cells, treated, tmp_path):
    sets = SETS | {"three markers": ["g0", "g1", "g2"], "signed": ["g3", "g4", "g5", "g100-"]}
    table = tl.marker_sets(treated, sets, "cell_type")
    found = table[table["padj"] < 0.05]
    assert set(found["cell_type"]) == {"T"}
    assert {"up", "three markers", "signed"} <= set(found["gene_set"])
    counts = cells[cells.obs["condition"] == "treated"].copy()
    for form in (counts, storage.FORMS["backed_csr"](counts, tmp_path)):
        pd.testing.assert_frame_equal(tl.marker_sets(form, sets, "cell_type"), table, atol=1e-9, rtol=1e-6)
    with pytest.raises(ValueError, match="two or more clusters"):
        tl.marker_sets(treated, sets, "quality")


def test_markers_without_their_cells_are_tested_with_a_warning(treated, caplog):
    scanpy.tl.rank_genes_groups(treated, "cell_type")
    treated.obs["cell_type"] = treated.obs["donor"]
    assert "pval_cells" not in tl.camera(treated, SETS)
    assert "Run rank_genes_groups again" in caplog.text
