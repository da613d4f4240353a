"""Counts as shallow as cells keep their genes, and their depth does not pass for a change."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pygsa import Design, pp, tl
from pygsa.stats.per_gene.linear_values import shallow_counts
from tests import simulate_cells
from tests.storage import with_x

EACH = Design("condition", reference="control", independent=True)


def cells(seed=0, treated_depth=1.0, n=600, depth=0.5):
    """Cells of one kind, whose depths vary widely. Only ten genes are strong."""
    rng, adata = np.random.default_rng(seed), simulate_cells.cells(n)
    means = depth * np.exp(rng.normal(0, 0.8, 300)) * np.where(np.arange(300) < 290, 1, 50)
    depths = np.exp(rng.normal(0, 0.4, n)) * np.where(adata.obs["condition"] == "treated", treated_depth, 1)
    return with_x(adata, rng.poisson(depths[:, None] * means).astype(float))


def in_form(adata, form):
    x = adata.X / np.random.default_rng(0).uniform(1, 3, adata.n_vars) if "TPM" in form else adata.X
    x = x if form == "counts" else x / x.sum(axis=1, keepdims=True) * (1e6 if "TPM" in form else 1e4)
    return with_x(adata, np.log1p(x) if "log" in form else x)[:, : -5 if "some" in form else None]


def with_rare_group(adata, size):
    adata.obs["condition"] = np.where(np.arange(adata.n_obs) < size, "treated", "control")
    return adata


@pytest.mark.parametrize("form", ["counts", "scaled", "log", "TPM", "log TPM"])
@pytest.mark.parametrize(("rare", "needed"), [(300, 20), (30, 20), (12, 12), (4, 10)])
def test_every_form_keeps_the_same_genes_and_a_rare_groups_markers(form, rare, needed):
    adata = with_rare_group(cells(), rare)
    adata.X[:, :2] = np.arange(600)[:, None] < [needed - 1, needed]
    # Equal depths leave nothing to thin.
    adata.X[:, -1] += adata.X.sum(axis=1).max() - adata.X.sum(axis=1)
    table = tl.gene_stats(in_form(adata, form), EACH)
    assert set(table.index) == set(adata.var_names[np.count_nonzero(adata.X, axis=0) >= needed])
    assert table["pval"].idxmin() == "g1"


@pytest.mark.parametrize("treated_depth", [1, 0.75])
def test_log_normalised_cells_give_the_results_of_their_counts(treated_depth):
    adata = cells(treated_depth=treated_depth)
    pd.testing.assert_frame_equal(tl.gene_stats(in_form(adata, "log"), EACH), tl.gene_stats(adata, EACH))


def test_a_slight_gap_in_depth_does_not_lower_every_gene_of_thousands_of_cells():
    assert abs(tl.gene_stats(cells(treated_depth=0.93, n=8000), EACH)["statistic"].mean()) < 0.15


def test_a_subset_of_log_normalised_genes_keeps_its_common_change():
    adata = cells()
    adata.X[adata.obs["condition"] == "treated", :60] *= 2
    assert tl.gene_stats(in_form(adata, "log")[:, :60], EACH)["statistic"].mean() > 2


@pytest.mark.parametrize("form", ["counts", "log"])
def test_cells_with_several_reads_per_gene_keep_their_genes(form):
    assert len(tl.gene_stats(in_form(cells(depth=3), form), EACH)) == 300


@pytest.mark.parametrize("total", [1e4, 1e6])
@pytest.mark.parametrize("treated_depth", [1, 0.5])
def test_cells_with_no_read_in_a_subset_of_genes_do_not_hide_the_gap_in_depth(treated_depth, total):
    means = []
    for seed in range(8):
        adata = cells(seed, treated_depth, depth=0.12)
        adata = with_x(adata, np.log1p(adata.X / adata.X.sum(axis=1, keepdims=True) * total))[:, :40]
        assert not adata.X.any(axis=1).all()
        means.append(tl.gene_stats(adata, EACH)["statistic"].mean())
    assert abs(np.mean(means)) < 0.2


def test_a_cell_that_thinning_would_empty_does_not_stop_the_test():
    adata = cells(treated_depth=0.3)
    few = np.flatnonzero(adata.obs["condition"] == "control")[:40]
    adata.X[few] = adata.X[:, 0] = 0
    adata.X[few, -1] = 2
    # This gene is too rare to be kept, so its reads do not save a cell.
    adata.X[few[:9], 0] = 5
    adata.X[few[-1], -1] = 1
    assert list(tl.gene_stats(adata, EACH).index[[0, -1]]) == ["g1", "g299"]


@pytest.mark.parametrize("kind", ["two groups", "contrasts", "classes"])
def test_stray_reads_in_a_rare_group_do_not_pass_for_a_change(kind):
    adata = with_rare_group(simulate_cells.cells(400, 4000), 12)
    adata = with_x(adata, np.random.default_rng(0).poisson(0.05, adata.shape).astype(float))
    if kind != "two groups":
        adata.obs.loc[adata.obs_names[200:], "condition"] = "other"
    table = tl.gene_stats(adata, Design("condition", independent=True) if kind == "classes" else EACH)
    assert table["padj"].min() > 0.05
    assert (table["pval"] < 0.001).mean() < 0.0015 < 0.02 < (table["pval"] < 0.05).mean()


def test_equal_groups_keep_the_p_values_of_the_t_distribution():
    adata = cells()
    adata.obs["condition"] = np.tile(["control", "treated"], 300)
    table = tl.gene_stats(adata, EACH, statistic="t")
    np.testing.assert_allclose(table["pval"], 2 * stats.t.sf(table["statistic"].abs(), 598))


def test_pools_of_which_some_are_shallow_are_thinned_at_a_small_gap():
    rng, means = np.random.default_rng(0), []
    for _ in range(10):
        depths = np.tile(np.geomspace(5, 2000, 30), 2) * np.repeat([0.5, 1], 30)
        counts = rng.poisson(depths[:, None] * rng.lognormal(-1.5, 1.8, 1000)).astype(float)
        adata = with_rare_group(with_x(simulate_cells.cells(60, 1000), counts), 30)
        means.append(tl.gene_stats(adata, EACH)["statistic"].mean())
    assert abs(np.mean(means)) < 0.05


def test_values_with_gaps_that_were_never_reads_are_not_taken_for_counts():
    rng = np.random.default_rng(0)
    assert shallow_counts(rng.lognormal(0, 0.3, (60, 1000)) * (rng.random((60, 1000)) < 0.3)) is None


@pytest.mark.parametrize(("n", "depth"), [(29, 0.5), (200, 3)], ids=["few samples", "deep samples"])
def test_other_counts_keep_the_rule_of_ten_reads(n, depth):
    adata = cells(n=n, depth=depth)
    libraries = adata.X.sum(axis=1, keepdims=True)
    enough = (adata.X / libraries >= 10 / np.median(libraries)).sum(axis=0) >= 10 + 0.7 * (n // 2 - 10)
    assert list(pp.log_cpm(adata, min_samples=n // 2).var_names) == list(adata.var_names[enough])


@pytest.mark.parametrize("form", ["counts", "log", "TPM", "log TPM", "log, some genes"])
@pytest.mark.parametrize("treated_depth", [1, 0.75, 0.4])
def test_error_rates_hold_whatever_the_groups_depths(treated_depth, form):
    genes = [tl.gene_stats(in_form(cells(seed, treated_depth), form), EACH) for seed in range(8)]
    assert min(map(len, genes)) > 290
    assert np.mean([(table["pval"] < 0.05).mean() for table in genes]) == pytest.approx(0.05, abs=0.015)
    assert abs(np.mean([table["statistic"].mean() for table in genes])) < 0.2


def test_weak_genes_that_change_are_found():
    table = tl.gene_stats(simulate_cells.cells(), EACH)
    assert set(table["statistic"].nlargest(15).index) <= {f"g{i}" for i in range(20)}


def test_tmm_does_not_undo_the_scaling_by_depth():
    assert (pp.log_cpm(cells()).obs["tmm_factor"] == 1).all()


def test_a_model_of_shallow_counts_gives_its_own_samples_their_scores():
    fit = tl.pls(adata := cells(n=80), "condition")
    np.testing.assert_allclose(fit.transform(adata[5:9]), fit.scores[5:9], atol=1e-8)


def test_tmm_still_corrects_shallow_samples_that_share_enough_genes():
    rng, adata = np.random.default_rng(0), simulate_cells.cells(40, 3000)
    means = np.tile(np.where(np.arange(3000) < 300, 20.0, 0.1), (40, 1))
    means[:20, 0] += means[0].sum()
    adata = with_x(adata, rng.poisson(means).astype(float))
    factors = pp.log_cpm(adata).obs["tmm_factor"].to_numpy()
    assert factors[20:].mean() / factors[:20].mean() == pytest.approx(2, rel=0.03)
    fit = tl.pls(adata, "condition")
    np.testing.assert_allclose(fit.transform(adata[5:9]), fit.scores[5:9], atol=1e-8)


def test_a_permuted_mean_of_log_p_treats_the_data_as_it_treats_each_draw():
    adata = with_rare_group(cells(), 30)
    adata.X[:, -1] += adata.X.sum(axis=1).max() - adata.X.sum(axis=1)
    genes = tl.gene_stats(adata, EACH, statistic="t")[:20]
    plain = 2 * stats.t.sf(genes["statistic"].abs(), 598)
    assert (genes["pval"] > 1.01 * plain).any()
    table = tl.mean_test(adata, {"a": genes.index}, EACH, transform="log_p", permutations=10, max_permutations=10)
    assert table["statistic"].item() == pytest.approx(-np.log(plain).mean())
