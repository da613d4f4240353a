import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pygsa import tl
from pygsa.stats.draws import random_directions
from pygsa.stats.fits.least_squares import LeastSquares
from pygsa.stats.per_gene import z_scores
from pygsa.stats.per_set.mixed import mixed_pvals
from pygsa.stats.per_set.rotation import Effects
from tests import simulate
from tests.simulate import GROUPS, one_study


@pytest.mark.parametrize("basis", ["catalog", "data"])
@pytest.mark.parametrize("score", ["maxmean", "mean", "absmean"])
def test_gsa_scores_follow_their_definition(adata, sets, score, basis):
    genes = tl.gene_stats(adata, GROUPS, statistic="t")
    listed = [gene for members in sets.values() for gene in members]
    errors = genes["effect"] / genes["statistic"]
    t = genes["effect"] / (errors + errors[list(set(listed))].median())

    def standardized(values):
        pool = values[listed] if basis == "catalog" else values
        return np.array([(values[members].mean() - pool.mean()) / pool.std() for members in sets.values()])

    if score == "maxmean":
        up, down = standardized(t.clip(lower=0)), standardized((-t).clip(lower=0))
        expected = np.where(up > down, up, -down)
    else:
        expected = standardized(t if score == "mean" else t.abs()) * np.sqrt(
            [len(members) for members in sets.values()]
        )
    table = tl.gsa(adata, sets, GROUPS, score=score, restandardize=basis, s0_percentile=50, permutations=10)
    np.testing.assert_allclose(table.set_index("gene_set").loc[list(sets), "statistic"], expected)


def test_gsa_compares_a_lone_set_with_the_data(adata, sets):
    lone, against_data = (tl.gsa(adata, {"up": sets["up"]}, GROUPS, restandardize=b) for b in ("catalog", "data"))
    pd.testing.assert_frame_equal(lone.drop(columns="note"), against_data.drop(columns="note"))
    assert lone["pval"].item() < 0.001


def test_camera_on_a_ranking_without_correlation_is_the_t_test(adata, sets):
    ranking = tl.gene_stats(adata, GROUPS)["statistic"]
    for row in tl.camera(ranking, sets, correlation=0).itertuples():
        expected = stats.ttest_ind(ranking[sets[row.gene_set]], ranking.drop(sets[row.gene_set]))
        assert (row.statistic, row.pval, row.unit) == (pytest.approx(expected[0]), pytest.approx(expected[1]), "genes")


def test_camera_estimates_the_mean_correlation_of_residuals(adata, sets):
    adata.X[:, :20] += np.random.default_rng(1).normal(size=(24, 1))
    residuals = pd.DataFrame(adata.X[:, :20]).groupby(np.arange(24) % 2).transform(lambda x: x - x.mean())
    row = tl.camera(adata, sets, GROUPS).set_index("gene_set").loc["up"]
    assert row["correlation"] == pytest.approx((residuals.corr().to_numpy().sum() - 20) / 380)
    assert row["unit"] == "samples"


@pytest.mark.parametrize("method", [tl.fry, tl.roast])
def test_rotation_gives_three_against_three_a_test(method, sets):
    table = method(simulate.study(n=6, shift=3), sets, GROUPS).set_index("gene_set")
    assert table.loc["up", "pval"] < 0.002 and table.loc["down", "direction"] == "down"
    assert table.loc["both", "pval_mixed"] < 0.002 < 0.05 < table.loc["both", "pval"]


def test_roast_on_one_gene_is_its_t_test(adata):
    sets = {gene: [gene] for gene in adata.var_names[40:50]}
    table = tl.roast(adata, sets, GROUPS, min_size=1, permutations=20_000, max_permutations=20_000)
    expected = tl.gene_stats(adata, GROUPS, statistic="t").loc[table["gene_set"], "pval"]
    np.testing.assert_allclose(table["pval"], expected, atol=0.015)


@pytest.mark.parametrize("genes", [1, 4, 40])
def test_frys_mixed_p_is_uniform_for_small_and_large_sets(genes):
    pvals = mixed_pvals(np.random.default_rng(genes).normal(size=(4000, genes, 12)))
    assert stats.kstest(pvals, "uniform").pvalue > 0.001


def test_hills_z_scores_have_the_tail_of_t():
    t = np.linspace(-6, 6, 25)
    np.testing.assert_allclose(z_scores.hill(t, 8), stats.norm.ppf(stats.t.cdf(t, 8)), atol=1e-4)


@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
def test_rotations_in_single_precision_match_double_on_any_scale(unit):
    study = one_study(simulate.study(), GROUPS)
    x = study.x * unit
    x[:, 0], x[:, 1] = 0, x[:, 1] * 1e-6
    effects, genes = Effects(LeastSquares(x, study.model)), np.arange(x.shape[1])
    directions = random_directions(study.model, study.fit.df + 1, 0).first(200)[:, 0]
    single, double = (effects.scorer(genes, dtype)(directions) for dtype in (np.float32, np.float64))
    assert single.dtype == np.float32 and not single[:, 0].any()
    np.testing.assert_allclose(single, double, atol=2e-3)
    assert np.abs(single - double).mean() < 2e-5


def test_baileys_z_scores_are_limmas():
    # limma::zscoreT(c(-6, 0.5, 2), 8, approx = TRUE, method = "bailey")
    expected = [-3.590023061945545, 0.481069799063024, 1.747729095237603]
    np.testing.assert_allclose(z_scores.bailey(np.array([-6, 0.5, 2]), 8), expected, rtol=1e-13)


def test_gsa_does_not_call_a_set_changed_for_moving_less_than_the_others():
    adata = simulate.study(genes=2000, shift=0)
    adata.X[1::2, 200:] += np.random.default_rng(1).normal(size=1800)
    sets = {f"s{i}": adata.var_names[50 * i : 50 * i + 50] for i in range(40)}
    unchanged = tl.gsa(adata, sets, GROUPS).set_index("gene_set").loc[["s0", "s1", "s2", "s3"]]
    assert (unchanged[["pval_up", "pval_down"]].min(axis=1) < 0.05).all()
    assert (unchanged["pval"] >= 0.5).all()


@pytest.mark.parametrize("n", [4, 6])
def test_frys_mixed_p_holds_its_rate_far_into_the_tail(n):
    rng, adata = np.random.default_rng(n), simulate.study(n, genes=50_000)
    adata.X = rng.normal(size=adata.shape) * np.sqrt(4 / rng.chisquare(4, adata.n_vars))
    sets = {f"s{i}": genes for i, genes in enumerate(np.reshape(adata.var_names, (-1, 10)))}
    pvals = tl.fry(adata, sets, simulate.GROUPS, min_size=1)["pval_mixed"]
    # The two-moment approximation, on robustly scaled genes, gives about 450 and 80.
    assert 200 < (pvals < 0.05).sum() < 300 and 3 <= (pvals < 0.002).sum() < 22
