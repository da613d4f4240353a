"""Counts as shallow as cells keep their genes, and their depth does not pass for a change."""

import numpy as np
import pytest

from pygsa import Design, pp, tl
from tests import simulate_cells
from tests.storage import with_x

EACH = Design("condition", reference="control", independent=True)


def cells(seed=0, treated_depth=1.0, n=600, depth=0.5):
    """Cells of one kind, whose depths vary widely. Only ten genes are strong."""
    rng, adata = np.random.default_rng(seed), simulate_cells.cells(n)
    means = depth * np.exp(rng.normal(0, 0.8, 300)) * np.where(np.arange(300) < 290, 1, 50)
    depths = np.exp(rng.normal(0, 0.4, n)) * np.where(adata.obs["condition"] == "treated", treated_depth, 1)
    return with_x(adata, rng.poisson(depths[:, None] * means).astype(float))


@pytest.mark.parametrize("form", ["counts", "TPM"])
def test_a_gene_is_kept_if_the_smallest_group_can_expect_ten_cells_with_it(form):
    adata = cells()
    adata.X[:, :2] = np.arange(600)[:, None] < [19, 20]
    if form == "TPM":
        adata.X /= np.random.default_rng(0).uniform(1, 3, 300)
        adata.X *= 1e6 / adata.X.sum(axis=1, keepdims=True)
    seen = np.count_nonzero(adata.X, axis=0)
    assert set(tl.gene_stats(adata, EACH).index) == set(adata.var_names[seen >= 20]) > {"g1"}
    adata.obs["condition"] = np.where(np.arange(600) < 30, "treated", "control")
    assert set(tl.gene_stats(adata, EACH).index) == set(adata.var_names[seen >= 200])


@pytest.mark.parametrize(("n", "depth"), [(29, 0.5), (200, 3)], ids=["few samples", "deep samples"])
def test_other_counts_keep_the_rule_of_ten_reads(n, depth):
    adata = cells(n=n, depth=depth)
    libraries = adata.X.sum(axis=1, keepdims=True)
    enough = (adata.X / libraries >= 10 / np.median(libraries)).sum(axis=0) >= 10 + 0.7 * (n // 2 - 10)
    assert list(pp.log_cpm(adata, min_samples=n // 2).var_names) == list(adata.var_names[enough])


@pytest.mark.parametrize("treated_depth", [1, 0.75, 0.4])
def test_error_rates_hold_whatever_the_groups_depths(treated_depth):
    genes = [tl.gene_stats(cells(seed, treated_depth), EACH) for seed in range(8)]
    assert min(map(len, genes)) > 290
    assert np.mean([(table["pval"] < 0.05).mean() for table in genes]) == pytest.approx(0.05, abs=0.015)
    assert abs(np.mean([table["statistic"].mean() for table in genes])) < 0.2


def test_weak_genes_that_change_are_found():
    table = tl.gene_stats(simulate_cells.cells(), EACH)
    assert set(table["statistic"].nlargest(15).index) <= {f"g{i}" for i in range(20)}


def test_tmm_does_not_undo_the_scaling_by_depth():
    assert (pp.log_cpm(cells()).obs["tmm_factor"] == 1).all()


def test_tmm_still_corrects_shallow_samples_that_share_enough_genes():
    rng, adata = np.random.default_rng(0), simulate_cells.cells(40, 3000)
    means = np.tile(np.where(np.arange(3000) < 300, 20.0, 0.1), (40, 1))
    means[:20, 0] += means[0].sum()
    adata = with_x(adata, rng.poisson(means).astype(float))
    factors = pp.log_cpm(adata).obs["tmm_factor"].to_numpy()
    assert factors[20:].mean() / factors[:20].mean() == pytest.approx(2, rel=0.03)
    fit = tl.pls(adata, "condition")
    np.testing.assert_allclose(fit.transform(adata[5:9]), fit.scores[5:9], atol=1e-8)
