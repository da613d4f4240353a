"""Scores of scaled, linear and incomplete matrices, and tests of scores where depth differs."""

import anndata
import numpy as np
import pandas as pd
import pytest

from pygsa import Design, pp, tl
from pygsa.analysis.scores.scorers import SCORERS
from tests import simulate, simulate_cells, storage
from tests.storage import with_x
from validation.matrix_forms import PAIRED_ARMS, cell_forms, log_normalized, per_million, thin_arm, with_arms

SETS = simulate.sets()


@pytest.fixture(scope="module")
def cells():
    return simulate_cells.cells()


@pytest.fixture(scope="module")
def uneven():
    """Each donor's cells in two arms. Arm b has half the reads, and g0-g19 are a third higher in it."""
    adata = simulate_cells.cells(n=3000, genes=300, depth=0.6)
    adata = with_arms(adata, np.random.default_rng(1).random(3000) < 0.5)
    x = adata.X.toarray().astype(int)
    x[adata.obs["arm"] == "a", :20] = np.random.default_rng(2).binomial(x[adata.obs["arm"] == "a", :20], 0.75)
    return thin_arm(with_x(adata, type(adata.X)(x)), 0.5)


@pytest.mark.parametrize("method", ["aucell", "ucell", "ssgsea", "control", "ulm"])
def test_scaled_cells_are_scored_from_a_layer_or_refused(cells, method):
    scaled = cell_forms(cells)["scaled, counts in a layer"]
    pd.testing.assert_frame_equal(tl.score(scaled, SETS, method=method), tl.score(cells, SETS, method=method))
    del scaled.layers["counts"]
    with pytest.raises(ValueError, match=r"scaled gene by gene.*Keep the counts in a layer"):
        tl.score(scaled, SETS, method=method)
    assert tl.score(scaled, SETS, method=method, normalize=False).notna().all(axis=None)


def test_methods_that_standardise_genes_take_scaled_cells(cells):
    forms = cell_forms(cells)
    scaled = with_x(cells, forms["scaled, counts in a layer"].X)
    np.testing.assert_allclose(*(tl.score(x, SETS, method="zscore") for x in (scaled, cells)), atol=1e-3)


def test_linear_values_are_logged_as_their_counts_are(cells):
    counts = simulate.counts()
    for adata, x in ((counts, counts.X), (cells, cells.X.toarray())):
        ours = tl.score(with_x(adata, per_million(x)), SETS, method="zscore")
        np.testing.assert_allclose(ours, tl.score(adata, SETS, method="zscore"), atol=1e-4)


@pytest.mark.parametrize("method", ["aucell", "ucell", "ssgsea", "ulm", "mlm"])
def test_a_row_with_gaps_scores_as_it_would_without_those_genes(adata, method):
    gappy = with_x(adata, np.where(np.random.default_rng(0).random(adata.shape) < 0.2, np.nan, adata.X))
    sets = {name: genes for name, genes in SETS.items() if name != "both"}
    scores = tl.score(gappy, sets, method=method, rescale=False)
    alone = gappy[3, ~np.isnan(gappy.X[3])]
    np.testing.assert_allclose(scores.iloc[[3]], tl.score(alone, sets, method=method, rescale=False), rtol=1e-10)


@pytest.mark.parametrize("method", SCORERS)
def test_gaps_move_scores_little_and_a_set_with_no_values_has_no_score(adata, method, caplog):
    x = np.where(np.random.default_rng(0).random(adata.shape) < 0.1, np.nan, adata.X)
    x[0, :20] = np.nan
    sets = {name: genes for name, genes in SETS.items() if name != "both"}
    scores, whole = (tl.score(data, sets, method=method) for data in (with_x(adata, x), adata))
    assert np.argwhere(scores.isna()).tolist() == [[0, 0]] and "genes that it has" in caplog.text
    assert scores["up"].corr(whole["up"]) > 0.93
    assert scores["up"].std() == pytest.approx(whole["up"].std(), rel=0.15)


def test_a_z_score_sums_the_genes_that_are_there(adata, tmp_path):
    gappy = with_x(adata, np.where(np.random.default_rng(0).random(adata.shape) < 0.2, np.nan, adata.X))
    up = gappy.to_df()[SETS["up"]]
    expected = ((up - up.mean()) / up.std()).sum(axis=1) / np.sqrt(up.count(axis=1))
    for kept in (gappy, storage.backed(gappy, tmp_path, np.asarray)):
        np.testing.assert_allclose(tl.score(kept, SETS, method="zscore")["up"], expected, rtol=1e-10)


@pytest.mark.parametrize("method", ["zscore", "ucell"])
@pytest.mark.parametrize(
    "form",
    ["counts", "log-normalised", "corrected, then log-normalised", "scaled, counts in a layer", "rounded", "unscaled"],
)
def test_depth_is_not_taken_for_biology_and_biology_is_still_found(uneven, method, form):
    others = {"rounded": log_normalized(uneven.X).toarray().round(2), "unscaled": uneven.X.log1p()}
    adata = with_x(uneven, others[form]) if form in others else cell_forms(uneven)[form]
    tl.score(adata, SETS, method=method, key_added="scores", **{"max_rank": 150} if method == "ucell" else {})
    scores = tl.get_scores(adata, "scores")
    table, as_given = (tl.gene_stats(scores, PAIRED_ARMS, normalize=normalize) for normalize in ("auto", False))
    random = table.index.str.startswith("random")
    assert (as_given["pval"][random] < 0.01).sum() >= 5 and (table["pval"][random] < 0.01).sum() <= 1
    assert table.loc["up", "effect"] > 0 and table.loc["up", "pval"] < 0.01


@pytest.mark.parametrize("how", ["auto", "mean"])
def test_scores_that_were_pooled_first_give_the_same_test(uneven, how, tmp_path):
    adata = uneven.copy()
    adata.obs.loc[adata.obs["library"] == adata.obs["library"].iloc[0], "arm"] = None
    tl.score(adata, SETS, method="zscore", key_added="scores")
    scores = tl.get_scores(adata, "scores")
    expected = tl.gene_stats(scores, PAIRED_ARMS)
    pp.pseudobulk(scores, "library", how=how).write_h5ad(tmp_path / "pooled.h5ad")
    pooled = anndata.read_h5ad(tmp_path / "pooled.h5ad")[::-1, 1:]
    for design in (Design("arm", reference="a", block="donor"), PAIRED_ARMS):
        pd.testing.assert_frame_equal(*(t.drop(columns="padj") for t in (tl.gene_stats(pooled, design), expected[1:])))


def test_scores_of_cells_without_counts_are_not_tested_unasked(uneven):
    adata = with_x(uneven, cell_forms(uneven)["scaled, counts in a layer"].X)
    tl.score(adata, SETS, method="zscore", key_added="scores")
    scores = tl.get_scores(adata, "scores")
    for given, design in ((scores, PAIRED_ARMS), (pp.pseudobulk(scores, "library"), Design("arm", reference="a"))):
        with pytest.raises(ValueError, match=r"scaled gene by gene.*depth would pass for biology"):
            tl.gene_stats(given, design)
        assert len(tl.gene_stats(given, design, normalize=False)) == scores.n_vars


def test_scores_that_were_not_stored_are_refused_only_where_depth_may_have_moved_them(uneven):
    scores = anndata.AnnData(tl.score(uneven, SETS, method="zscore"), obs=uneven.obs)
    with pytest.raises(ValueError, match=r"depth could pass for biology.*key_added"):
        tl.gene_stats(scores, PAIRED_ARMS)
    rng = np.random.default_rng(0)
    shuffled = with_arms(scores, rng.random(scores.n_obs) < 0.5)
    shifted = with_x(scores, rng.normal(size=scores.shape) + (scores.obs[["arm"]] == "b").to_numpy())
    assert tl.gene_stats(shuffled, PAIRED_ARMS)["padj"].min() > 0.05
    assert tl.gene_stats(shifted, PAIRED_ARMS)["padj"].max() < 0.05


def test_pearson_residuals_are_scored_from_the_counts(cells):
    sc = pytest.importorskip("scanpy")
    residuals = cells[:, np.ravel(cells.X.sum(axis=0)) > 0].copy()
    residuals.layers["counts"] = residuals.X.copy()
    expected = tl.score(residuals, SETS)
    sc.experimental.pp.normalize_pearson_residuals(residuals)
    pd.testing.assert_frame_equal(tl.score(residuals, SETS), expected)


def test_the_response_to_depth_follows_cells_into_files_and_subsets_but_not_changed_scores(uneven, tmp_path):
    adata = uneven.copy()
    tl.score(adata, SETS, method="zscore", key_added="scores")
    some = (adata.obs["cell_type"] == "T").to_numpy()
    expected = tl.gene_stats(tl.get_scores(adata, "scores")[some], PAIRED_ARMS)
    adata[some].copy().write_h5ad(tmp_path / "t.h5ad")
    scores = tl.get_scores(anndata.read_h5ad(tmp_path / "t.h5ad"), "scores")
    pd.testing.assert_frame_equal(tl.gene_stats(scores, PAIRED_ARMS), expected)
    scores.X = scores.X + 100
    with pytest.raises(ValueError, match="depth could pass for biology"):
        tl.gene_stats(scores, PAIRED_ARMS)


def test_scores_are_tested_on_their_own_variance(adata):
    adata = adata.copy()
    tl.score(adata, SETS, method="gsva", key_added="scores")
    scores = tl.get_scores(adata, "scores")
    expected = tl.gene_stats(scores, simulate.GROUPS, statistic="t")
    pd.testing.assert_frame_equal(tl.gene_stats(scores, simulate.GROUPS), expected)
