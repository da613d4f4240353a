import itertools

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import stats

from pygsa import Design, tl
from pygsa.stats.multiple_testing import ADJUSTMENTS
from pygsa.stats.per_gene.gene_adjustments import empirical_null
from pygsa.stats.per_gene.gene_scores import STATISTICS
from pygsa.stats.per_gene.moderation import fit_prior, trend_basis
from tests import simulate
from tests.simulate import GROUPS


def two_groups(control, treated):
    obs = pd.DataFrame({"group": ["control"] * len(control) + ["treated"] * len(treated)}).rename(index=str)
    return AnnData(np.array([*control, *treated], dtype=float).reshape(len(obs), -1), obs)


@pytest.mark.parametrize(
    ("statistic", "design", "reference"),
    [
        ("t", GROUPS, lambda x: stats.ttest_ind(x[1::2], x[::2])),
        ("welch", GROUPS, lambda x: stats.ttest_ind(x[1::2], x[::2], equal_var=False)),
        ("paired_t", Design("group", reference="control", block="pair"), lambda x: stats.ttest_rel(x[1::2], x[::2])),
        ("f", Design("stage"), lambda x: stats.f_oneway(x[::3], x[1::3], x[2::3])),
        ("f", GROUPS, lambda x: stats.f_oneway(x[::2], x[1::2])),
    ],
)
def test_statistics_agree_with_scipy(adata, statistic, design, reference):
    table, expected = tl.gene_stats(adata, design, statistic=statistic), reference(adata.X)
    np.testing.assert_allclose(table[["statistic", "pval"]].T, [expected.statistic, expected.pvalue], rtol=1e-8)


def test_wilcoxon_corrects_its_variance_for_ties():
    row = tl.gene_stats(two_groups([0, 0, 0, 1], [0, 1, 1, 2]), GROUPS, statistic="wilcoxon", normalize=False).iloc[0]
    assert row["statistic"] == pytest.approx((22.5 - 18) / np.sqrt(16 / 12 * (9 - 84 / 56)))
    assert row["pval"] == pytest.approx(stats.mannwhitneyu([0, 1, 1, 2], [0, 0, 0, 1], use_continuity=False).pvalue)


@pytest.mark.parametrize(
    ("control", "treated", "expected"),
    [([1, 3, 5], [2, 6, 10], 3 / 6), ([9, 10, 11], [19, 20, 21], 10 / 6), ([0, 0, 0], [4.1, 5.1, 6.1], 5.1 / 1.22)],
)
def test_signal_to_noise_raises_small_deviations(control, treated, expected):
    table = tl.gene_stats(two_groups(control, treated), GROUPS, statistic="signal_to_noise", normalize=False)
    assert table["statistic"].item() == pytest.approx(expected)


@pytest.mark.parametrize("statistic", [name for name in STATISTICS if name not in ("cox", "paired_t")])
def test_a_constant_gene_scores_zero_and_leaves_the_others_alone(adata, statistic):
    adata.X[:, 0] = 0.1
    table = tl.gene_stats(adata, GROUPS, statistic=statistic)
    assert list(table.iloc[0]) == [0, 0, 1, 1]
    np.testing.assert_allclose(table["pval"][1:], tl.gene_stats(adata[:, 1:], GROUPS, statistic=statistic)["pval"])


def test_a_statistic_that_cannot_adjust_is_refused(adata):
    with pytest.raises(ValueError, match="'welch' needs two groups without covariates"):
        tl.gene_stats(adata, Design("group", reference="control", covariates=["age"]), statistic="welch")


def test_the_variance_prior_is_recovered_with_its_trend():
    rng = np.random.default_rng(0)
    means = rng.uniform(0, 10, 50_000)
    variances = np.exp(-0.3 * means) * rng.f(4, 8, len(means))
    prior_df, prior = fit_prior(variances[None], 4, trend_basis(means))
    assert prior_df.item() == pytest.approx(8, rel=0.06)
    np.testing.assert_allclose(prior[0], np.exp(-0.3 * means), rtol=0.05)


def test_adjustments_on_a_worked_example():
    pvals = np.array([0.04, 0.01, 0.03, 0.5])
    expected = {
        "bonferroni": [0.16, 0.04, 0.12, 1],
        "holm": [0.09, 0.04, 0.09, 0.5],
        "bh": stats.false_discovery_control(pvals),
        "by": stats.false_discovery_control(pvals, method="by"),
    }
    for name, adjust in ADJUSTMENTS.items():
        np.testing.assert_allclose(adjust(pvals), expected[name])


def test_max_t_steps_down_through_every_arrangement():
    adata = simulate.study(n=8, genes=40, shift=3)[:, 35:].copy()
    groups = [np.isin(np.arange(8), chosen) for chosen in itertools.combinations(range(8), 4)]
    null = np.abs([stats.ttest_ind(adata.X[group], adata.X[~group]).statistic for group in groups])
    table = tl.gene_stats(adata, GROUPS, statistic="t", adjust="max_t")
    size = table["statistic"].abs().to_numpy()
    raw = np.array([(null[:, size <= t].max(axis=1) >= t - 1e-9).mean() for t in size])
    np.testing.assert_allclose(table["padj"], [raw[size >= t].max() for t in size])


def test_the_empirical_null_undoes_inflation():
    z = np.random.default_rng(0).normal(0.4, 1.6, 20_000)
    z[:200] = 12
    pvals = empirical_null(2 * stats.norm.sf(np.abs(z)), np.sign(z))
    assert (pvals[200:] < 0.05).mean() == pytest.approx(0.05, abs=0.01)
    assert pvals[:200].max() < 1e-9


def test_a_few_correlated_columns_from_two_pairs_do_not_pass_for_many_replicates():
    rng, adata = np.random.default_rng(0), simulate.study(4, genes=40)
    adata.X = np.array([[0], [1], [0.5], [1.55]]) + rng.normal(0, 1e-3, adata.shape)
    pvals = tl.gene_stats(adata, Design("group", reference="control", block="pair"))["pval"]
    np.testing.assert_allclose(pvals, stats.ttest_rel(adata.X[1::2], adata.X[::2]).pvalue, rtol=1e-6)
