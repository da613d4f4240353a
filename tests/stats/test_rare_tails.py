from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import stats

from pygsa import Design, tl
from pygsa.stats import resampling
from pygsa.stats.climbs import Climb
from pygsa.stats.draws import random_directions, sample_permutations
from pygsa.stats.first_round import FirstRound
from pygsa.stats.graphs.placements import placements
from pygsa.stats.head_starts import leaning_starts
from pygsa.stats.model import Model
from pygsa.stats.per_set.random_sets import set_draws
from pygsa.stats.rare_tails import _Search
from pygsa.stats.resampling import Resampling, resample
from pygsa.stats.splitting import Splitting
from pygsa.stats.tally import LEAST_PVAL
from tests import simulate
from validation import small_pvalues

DEFAULT = Resampling(1000, None, 0, 1)
WITHOUT_SKETCHES = Splitting()
LABELS = np.arange(60.0) % 2


def groups(labels=LABELS, blocks=None):
    blocks = np.zeros(len(labels), int) if blocks is None else blocks
    return Model("two_groups", labels, labels[:, None], np.empty((len(labels), 0)), blocks)


def tally_of(statistic, observed, draws, plan=DEFAULT, tail="upper", split=WITHOUT_SKETCHES):
    def null_for(active):
        return lambda block: np.repeat(statistic(block)[:, None], len(active), axis=1)

    return resample(np.array(observed, float), null_for, draws, plan, tail=tail, split=split)


def assert_near(tally, truth):
    assert tally.estimated.all() and (tally.log2err < 0.5).all()
    assert (np.abs(np.log2(tally.pval / truth)) < 3 * tally.log2err).all()


@pytest.mark.parametrize("rows", [4, 40])
@pytest.mark.parametrize(("tail", "sign"), [("upper", 1), ("magnitude", -1), ("doubled", -1), ("same_sign", -1)])
def test_a_rotation_has_the_beta_tail(rows, tail, sign):
    truth = np.array([1e-4, 1e-6])
    observed = sign * np.sqrt(stats.beta.isf(truth * (1 + (tail == "upper")), 0.5, (rows - 1) / 2))
    assert_near(tally_of(lambda axes: axes[:, 0, 1], observed, random_directions(groups(), rows, 0), tail=tail), truth)


def test_a_count_has_the_hypergeometric_tail_and_within_pairs_the_binomial():
    def count(orders):
        return LABELS[orders] @ LABELS

    observed = np.array([22, 25])
    assert_near(
        tally_of(count, observed, sample_permutations(groups(), 0)), stats.hypergeom.sf(observed - 1, 60, 30, 30)
    )
    paired = sample_permutations(groups(blocks=np.arange(60) // 2), 0)
    assert_near(tally_of(count, observed + 3, paired), stats.binom.sf(observed + 2, 30, 0.5))


def test_sampled_genes_have_the_hypergeometric_tail_and_stay_distinct():
    def count(lists):
        assert (np.diff(np.sort(lists, axis=1), axis=1) > 0).all()
        return (lists[:, :20] < 30).sum(axis=1).astype(float)

    observed = np.array([13, 15])
    assert_near(tally_of(count, observed, set_draws(120, 50, 0)), stats.hypergeom.sf(observed - 1, 120, 30, 20))


def test_placed_changes_have_the_binomial_tail():
    draws, observed = placements(np.array([0.0, 1]), 30, 0), np.array([25, 28])
    tally = tally_of(lambda block: (block[:, 1] == (block[:, 0] < 0.5)).sum(axis=1).astype(float), observed, draws)
    assert_near(tally, stats.binom.sf(observed - 1, 30, 0.5))


def test_the_stated_error_is_the_real_one_and_the_level_holds():
    observed = [np.sqrt(stats.beta.isf(2e-5, 0.5, 9.5))]
    tallies = [
        tally_of(lambda axes: axes[:, 0, 1], observed, random_directions(groups(), 20, seed)) for seed in range(100)
    ]
    errors = np.log2([tally.pval[0] / 1e-5 for tally in tallies])
    assert 0.6 < errors.std() / np.mean([tally.log2err for tally in tallies]) < 1.15
    # The rate of false positives, over the level.
    assert 0.85 < np.mean(2**-errors) < 1.07


@pytest.mark.parametrize("pval", [1e-6, 1e-12])
@pytest.mark.parametrize(("offset", "noise"), [(0, 0.01), (0.03, 0.03), (0, 0.1), (0, 0.2), (0, 3)])
def test_a_sketch_is_corrected_by_the_real_statistic_or_else_dropped(offset, noise, pval):
    def sketches():
        return lambda _, axes: offset + (axes[..., 0, 1] + noise * axes[..., 0, 2:11].sum(axis=-1)) / (1 + noise**2)

    observed, draws = [np.sqrt(stats.beta.isf(2 * pval, 0.5, 19.5))], random_directions(groups(), 40, 0)
    tally = tally_of(lambda axes: axes[:, 0, 1], observed, draws, split=Splitting(1000, sketches))
    assert (
        tally.pval[0] == LEAST_PVAL
        if pval < LEAST_PVAL
        else abs(np.log2(tally.pval[0] / pval)) < 3 * tally.log2err[0] < 2
    )
    if noise < 0.05:
        # Too dear to do without the sketch.
        assert tally_of(lambda axes: axes[:, 0, 1], observed, draws, split=Splitting(10**9, sketches)).estimated[0]


def test_a_tail_on_the_far_side_of_the_head_start_is_found():
    # The statistic rises mostly along one axis, but nine in ten of its extremes lie along another.
    def statistic(axes):
        return np.maximum(axes[:, 0, 1], np.where(np.abs(axes[:, 0, 2]) > 0.3, 1.1 * np.abs(axes[:, 0, 2]), -1))

    truth = stats.beta.sf(0.55**2, 0.5, 19.5) / 2 + stats.beta.sf(0.5**2, 0.5, 19.5)
    pvals = [tally_of(statistic, [0.55], random_directions(groups(), 40, seed)).pval[0] for seed in range(30)]
    assert 0.9 < np.mean(pvals) / truth < 1.25


def test_a_head_start_stands_for_all_draws_and_favours_the_tail():
    source, values = sample_permutations(groups(), 0), np.random.default_rng(0).normal(size=60)
    values = (values - values.mean()) / np.std(LABELS[source.first(4096)] @ values)
    first, rows = FirstRound(source, np.zeros(1)), np.array([0])
    for span in source.spans(0, 1000):
        first.keep((LABELS[source.block(span)] @ values)[:, None], rows)
    starts, plain = leaning_starts(source, first, rows, -np.ones(1)), LABELS[source.first(20_000)] @ values
    populations = [starts(rows, 512, source.aside(seed)) for seed in range(20)]
    draws, weights, _ = map(np.hstack, zip(*populations, strict=True))
    found = LABELS[draws[0]] @ values
    assert (found < -2).mean() > 0.3
    for limit in -2, -1, 9:
        assert weights[0, found < limit].sum() / 20 == pytest.approx((plain < limit).mean(), rel=0.15)


@pytest.mark.parametrize("stride", [0, 1])
def test_swaps_stay_in_blocks_and_make_every_arrangement_as_likely(stride):
    blocks, outcome = np.array([0, 1, 0, 1, 0]), np.array([0.0, 1, 2, 4, 9])
    source = sample_permutations(Model("continuous", outcome, outcome[:, None], np.empty((5, 0)), blocks), 0)
    orders, generator = source.fresh(source.aside(0), 12_000)[None], source.aside(1)
    before = orders.copy()
    source.nudge(generator, orders, np.array([stride]))
    assert (orders != before).any(axis=2).mean() > 0.7 and (blocks[orders] == blocks).all()
    counts = np.unique(orders[0], axis=0, return_counts=True)[1]
    assert len(counts) == 12 and stats.chisquare(counts).pvalue > 0.01


def test_the_sketch_of_roast_is_its_statistic_for_signed_sets_too():
    adata, weights = simulate.study(n=12, genes=60), np.random.default_rng(0).normal(size=60)
    sets = pd.DataFrame({"source": np.repeat(["a", "b"], [20, 40]), "target": adata.var_names, "weight": weights})
    question, rows = small_pvalues.Question.of("roast", adata, sets, simulate.GROUPS), np.arange(4)
    draws = question.draws.first(64)
    sketched = question.split.sketches()(rows, np.array([draws] * 4))
    np.testing.assert_allclose(sketched, question.null_for(rows)(draws).T, atol=1e-4)


def test_the_floors_are_those_of_splitting_and_of_the_design():
    tally = tally_of(lambda axes: axes[:, 0, 1], [0.99], random_directions(groups(), 40, 0))
    assert tally.pval[0] == LEAST_PVAL and tally.at_floor[0] and np.isnan(tally.log2err[0])
    for n, arrangements in (16, 12_870), (20, 184_756), (24, 2_704_156):
        labels = LABELS[:n]
        tally = tally_of(lambda orders, y=labels: y[orders] @ y, [n / 2], sample_permutations(groups(labels), 0))
        assert tally.exact[0] == (n == 16) == (tally.log2err[0] == 0)
        assert 1 <= tally.pval[0] * arrangements < (1.0001 if n == 16 else 2)


def test_a_sketch_that_runs_out_of_room_is_not_taken_for_the_floor():
    def sketches():
        return lambda _, axes: 0.4 * np.tanh(axes[..., 0, 1] / 0.4)

    observed, draws = [np.sqrt(stats.beta.isf(2e-6, 0.5, 19.5))], random_directions(groups(), 40, 0)
    tally = tally_of(lambda axes: axes[:, 0, 1], observed, draws, split=Splitting(1000, sketches))
    assert abs(np.log2(tally.pval[0] / 1e-6)) < 3 * tally.log2err[0] < 2


def test_a_peak_that_no_climb_finds_gets_a_bound_near_the_floor_of_the_design():
    labels, decoy = LABELS[:24], (np.arange(24) < 12).astype(float)

    def statistic(orders):
        return np.maximum(labels[orders] @ decoy, 13 * (labels[orders] @ labels == 12))

    assert 1 <= tally_of(statistic, [13], sample_permutations(groups(labels), 0)).pval[0] * 2_704_156 < 4


@pytest.mark.parametrize(("method", "options"), [("mean_test", {}), ("gsa", {"restandardize": None})])
def test_scores_that_outgrow_their_line_keep_their_p_values(method, options):
    # Few cases and mostly zeros: a draw that gathers a gene's few large values gives it a huge t.
    rng = np.random.default_rng(0)
    x = np.maximum(rng.normal(size=(34, 200)) + 0.5 * rng.normal(size=(34, 1)) - 1, 0)
    x[:3, :100] += rng.exponential(np.linspace(0.2, 1.5, 100), size=(3, 100))
    obs = pd.DataFrame({"case": np.arange(34) < 4}, index=np.arange(34).astype(str))
    adata = AnnData(x, obs=obs, var=pd.DataFrame(index=simulate.gene_names(200)))
    sets = {f"set{at}": adata.var_names[at : at + 15] for at in range(10, 90, 5)}
    found, exact = (
        getattr(tl, method)(adata, sets, Design("case"), normalize=False, max_permutations=most, **options).set_index(
            "gene_set"
        )["pval"]
        for most in (None, 50_000)
    )
    errors = np.log2(found / exact)[exact < 1e-3]
    assert len(errors) >= 5 and errors.between(-0.8, 1.2).all()


def test_the_sketch_of_a_mean_follows_t_to_its_extremes():
    adata, sets = simulate.study(n=16, genes=300, shift=4), {"a": simulate.gene_names(20)}
    question = small_pvalues.Question.of("mean_test", adata, sets, simulate.GROUPS)
    sketched = question.split.sketches()(np.array([0]), np.arange(16)[None, None])
    assert abs(question.observed[0]) > 5 and sketched[0] == pytest.approx(question.observed, rel=0.01)


def skewed_study():
    """Mostly zeros, with a very skewed outcome and covariate."""
    rng = np.random.default_rng(0)
    x = np.maximum(rng.normal(size=(40, 100)) + 0.8 * rng.normal(size=(40, 1)) - 1, 0)
    obs = pd.DataFrame({"dose": rng.lognormal(0, 1.5, 40), "age": rng.lognormal(size=40)}, index=map(str, range(40)))
    adata = AnnData(x, obs=obs, var=pd.DataFrame(index=simulate.gene_names(100)))
    return adata, {"a": adata.var_names[:20]}, Design("dose", covariates=["age"])


def test_the_sketch_of_a_mean_follows_the_covariates():
    question = small_pvalues.Question.of("mean_test", *skewed_study())
    draws, rows = question.draws.first(5000), np.array([0])
    sketched = question.split.sketches()(rows, draws[None])[0]
    np.testing.assert_allclose(sketched, question.null_for(rows)(draws)[:, 0], atol=0.01)


def test_the_sketch_of_a_running_sum_follows_the_shape_of_correlated_genes():
    # A program that raises a third of the genes and lowers another third gives some draws three humps.
    adata, rng = simulate.study(n=40, genes=3000, shift=0), np.random.default_rng(0)
    adata.X = rng.normal(size=adata.shape) + rng.normal(size=(40, 1)) * np.tile([1.5, -1.5, 0], 1000)
    sets = {"a": adata.var_names[:150:3].union(adata.var_names[2:60:3])}
    question = small_pvalues.Question.of("gsea", adata, sets, simulate.GROUPS)
    draws, rows = question.draws.first(640), np.array([0])
    real = question.null_for(rows)(draws)[:, 0]
    errors = (real - question.split.sketches()(rows, draws[None])[0])[real > np.quantile(real, 0.8)]
    assert errors.std() < 0.01


@pytest.mark.parametrize(("top", "trapped"), [(0.9, 1), (1.5, 2)])
def test_a_climb_that_is_trapped_on_a_side_peak_is_not_taken_for_the_floor(top, trapped):
    def climb(furthest, chance):
        values, weights = np.repeat([0, furthest], 512), np.repeat([1 - chance, chance], 512) / 512
        return Climb(values, weights, np.arange(1024) % 512, np.linspace(0, top, 512), np.empty(0), np.empty(0))

    search = _Search(target=1, least=1e-8, most=0.04, wanted=10)
    assert all(search.goes_on_after(climb(top, 1e-9), np.empty(0)) for _ in range(trapped))
    search.goes_on_after(climb(1.5, 1e-4), np.empty(0))
    assert search.estimate.probability == pytest.approx(1e-4 / (1 + trapped), rel=1e-3)


@pytest.mark.parametrize(("statistic", "missing"), [("welch", 0), ("t", 0.1)])
def test_log_p_splits_where_each_gene_has_its_own_degrees_of_freedom(statistic, missing):
    adata = simulate.study(n=60, shift=0.5)
    adata.X[np.random.default_rng(0).random(adata.shape) < missing] = np.nan
    table = tl.mean_test(adata, simulate.sets(), simulate.GROUPS, statistic=statistic, transform="log_p")
    assert table["pval"].iloc[0] < 5e-5


@pytest.mark.parametrize("method", ["gsa", "mean_test"])
def test_the_last_digit_of_the_data_does_not_change_the_climbs(method):
    adata, design = simulate.study(), Design("group", reference="control", covariates=["age", "sex"])
    first = getattr(tl, method)(adata, simulate.sets(), design)["pval"]
    adata.X = np.nextafter(adata.X, np.random.default_rng(0).choice([-np.inf, np.inf], adata.shape))
    assert first.min() < 1e-5
    np.testing.assert_allclose(getattr(tl, method)(adata, simulate.sets(), design)["pval"], first, rtol=1e-6)


@pytest.mark.parametrize("method", ["gsea", "gsa"])
def test_the_order_of_the_genes_does_not_change_the_sketch(method):
    adata, rows = simulate.study(), np.arange(3)
    shuffled = adata[:, np.random.default_rng(0).permutation(adata.n_vars)].copy()
    questions = [
        small_pvalues.Question.of(method, each, simulate.sets(), simulate.GROUPS) for each in (adata, shuffled)
    ]
    first, second = (each.split.sketches()(rows, np.array([each.draws.first(64)] * 3)) for each in questions)
    assert (first == second).mean() > 0.95


def test_a_set_among_few_genes_is_split_on_its_real_statistic():
    adata = simulate.study(n=40, genes=25, shift=0)
    question = small_pvalues.Question.of("gsea", adata, {"a": adata.var_names[:15]}, simulate.GROUPS)
    assert question.split.sketches() is None


def test_a_limit_keeps_to_counting_and_the_budget_goes_to_the_furthest_sets(monkeypatch):
    draws, observed = random_directions(groups(), 40, 0), np.linspace(0.65, 0.7, 20)
    counted = tally_of(lambda axes: axes[:, 0, 1], observed, draws, replace(DEFAULT, max_permutations=3000))
    assert set(counted.pval) == {1 / 3001}
    monkeypatch.setattr(resampling, "_SPLITTING_BUDGET", 10)
    tally = tally_of(lambda axes: axes[:, 0, 1], observed, draws)
    assert 0 < tally.estimated.sum() < 20 and list(tally.estimated) == sorted(tally.estimated)
    assert set(tally.drawn[~tally.estimated]) == {10_000}


def test_a_set_that_the_budget_left_at_the_floor_has_a_second_turn(monkeypatch):
    # The far sets come first and spend the budget.
    truth = np.append(np.full(6, 1e-12), [2e-6, 1e-6])
    observed, draws = np.sqrt(stats.beta.isf(2 * truth, 0.5, 19.5)), random_directions(groups(), 40, 0)
    monkeypatch.setattr(resampling, "_SPLITTING_BUDGET", 100)
    tally = tally_of(lambda axes: axes[:, 0, 1], observed, draws, split=Splitting(10**4, lambda: first_axis))
    assert tally.drawn[0] == 1000 and set(tally.drawn[-2:]) == {10_000}
    assert (np.abs(np.log2(tally.pval / truth)[-2:]) < 1).all()


def test_with_a_sketch_the_second_turn_reaches_more_sets_than_the_first(monkeypatch):
    truth = np.geomspace(3e-7, 3e-6, 160)
    observed, draws = np.sqrt(stats.beta.isf(2 * truth, 0.5, 19.5)), random_directions(groups(), 40, 0)
    monkeypatch.setattr(resampling, "_SPLITTING_BUDGET", 200)
    tally = tally_of(lambda axes: axes[:, 0, 1], observed, draws, split=Splitting(10**4, lambda: first_axis))
    assert not tally.at_floor.any()
    assert (np.abs(np.log2(tally.pval / truth)[tally.estimated]) < 3 * tally.log2err[tally.estimated]).all()


def first_axis(_, axes):
    return axes[..., 0, 1]


@pytest.mark.parametrize("sketches", [lambda: None, lambda: lambda _, axes: 0.03 + 0.9 * axes[..., 0, 1] + noise(axes)])
def test_a_set_that_plain_draws_have_reached_gets_a_fair_estimate(sketches):
    observed, split = [np.sqrt(stats.beta.isf(1e-2, 0.5, 19.5))], Splitting(1000, sketches)
    tallies = [
        tally_of(lambda axes: axes[:, 0, 1], observed, random_directions(groups(), 40, seed), split=split)
        for seed in range(60)
    ]
    errors = np.log2([tally.pval[0] / 5e-3 for tally in tallies if tally.estimated[0]])
    assert len(errors) > 50 and errors.std() < 0.35 and 0.88 < np.mean(2**-errors) < 1.07


def noise(axes):
    return 0.1 * axes[..., 0, 2]


@pytest.mark.parametrize("method", ["gsea", "gsa", "mean_test", "roast", "global_test", "pca_test"])
def test_no_test_sticks_at_its_floor_whatever_the_threads_or_the_reference(method):
    adata, sets = simulate.study(n=60, shift=0.5), simulate.sets()
    run, options = getattr(tl, method), {"permutations": 1000}
    table = run(adata, sets, simulate.GROUPS, n_jobs=1, **options)
    assert table["pval"].iloc[0] < 5e-5 and not table["note"].str.contains("more permutations").any()
    swapped = run(adata, sets, Design("group", reference="treated"), n_jobs=2, **options)
    np.testing.assert_allclose(swapped["pval"], table["pval"], rtol=1e-4)


@pytest.mark.parametrize(
    ("method", "design"),
    [
        ("gsea", simulate.GROUPS),
        ("gsa", Design("dose", block="stage")),
        ("mean_test", Design("days", event="relapse")),
        ("global_test", simulate.GROUPS),
    ],
)
def test_estimates_agree_with_many_plain_draws(method, design):
    adata, sets = simulate.study(n=40, genes=200, shift=0.3), {"a": simulate.gene_names(20)}
    sets["b"] = adata.var_names[40:130]
    question = small_pvalues.Question.of(method, adata, sets, design)
    assert question.by_default(question.observed * 9, 0).estimated.any()
    found = small_pvalues.compared(question, *small_pvalues.plain_draws(question, 100_000), ranks=[50], seeds=5)
    assert found.loc["rank 50", "log2 error"] < 0.65


def test_a_ranking_with_many_strong_sets_leaves_none_at_the_floor_of_its_draws():
    rng, genes = np.random.default_rng(0), np.array(simulate.gene_names(3000))
    scores = pd.Series(rng.normal(size=3000) + (np.arange(3000) < 300), genes)
    sets = {f"set{at}": rng.choice(genes[:300], 25, replace=False) for at in range(120)} | {"long": genes[-500:]}
    table = tl.mean_test(scores, sets)
    assert (table["pval"] < 1e-4).sum() > 60 and not table["note"].str.contains("more permutations").any()
