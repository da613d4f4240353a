import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats
from threadpoolctl import threadpool_info, threadpool_limits

from pygsa import Design, tl
from pygsa.design.encode import encode
from pygsa.stats.draws import Draws, sample_permutations
from pygsa.stats.fits.least_squares import LeastSquares
from pygsa.stats.model import Model
from pygsa.stats.resampling import Resampling, resample
from pygsa.stats.tally import NullMoments
from pygsa.stats.threads import map_blocks, thread_count, threads_for
from tests import simulate
from tests.memory import peak_bytes

NORMAL = Draws(lambda generator, span: generator.normal(size=(len(span), 1)), seed=1)


def against_normal(observed, **options):
    settings = {"tail": "upper", "permutations": 1000, "max_permutations": None, "n_jobs": 2} | options
    plan = Resampling(settings.pop("permutations"), settings.pop("max_permutations"), 0, settings.pop("n_jobs"))
    return resample(
        np.asarray(observed, float), lambda active: lambda z: np.tile(z, len(active)), NORMAL, plan, **settings
    )


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 1)), min_size=3, max_size=6))
def test_a_small_design_gives_every_other_arrangement_once(samples):
    labels, blocks = np.array(samples).T
    blocks = pd.factorize(blocks)[0]
    allowed = {
        tuple(labels[list(order)])
        for order in itertools.permutations(range(len(labels)))
        if (blocks[list(order)] == blocks).all()
    }
    assume(len(allowed) > 1)
    model = Model("continuous", labels * 1.0, labels[:, None] * 1.0, np.empty((len(labels), 0)), blocks)
    orders = sample_permutations(model, 0).first(10_000)
    assert (np.sort(orders) == np.arange(len(labels))).all()
    assert sorted(map(tuple, labels[orders])) == sorted(allowed - {tuple(labels)})


def test_blocks_that_start_anywhere_give_each_of_many_arrangements_once():
    labels = np.arange(14.0) % 2
    draws = sample_permutations(Model("two_groups", labels, labels[:, None], np.empty((14, 0)), np.zeros(14, int)), 0)
    orders = np.concatenate([draws.block(span) for span in draws.spans(0, 1000) + draws.spans(1000, 10_000)])
    assert len({tuple(row) for row in [labels, *labels[orders]]}) == len(orders) + 1 == 3432
    np.testing.assert_array_equal(orders, draws.first(10_000))


def test_only_the_default_keeps_small_work_on_one_thread():
    assert [threads_for(100, n_jobs) for n_jobs in (None, 3, -1)] == [1, 3, thread_count(None)]
    assert threads_for(10**7, None) == thread_count(None)


def test_random_permutations_stay_in_their_blocks_and_are_uniform():
    obs = simulate.study(n=60).obs
    model = encode(Design("dose", block="stage"), obs)
    orders = sample_permutations(model, 0).first(4000)
    assert (model.blocks[orders] == model.blocks).all()
    assert stats.chisquare(np.bincount(orders[:, 0])[::3]).pvalue > 0.001


def test_permuted_fits_are_freedman_and_lanes():
    adata = simulate.study(genes=40)
    model = encode(Design("dose", covariates=["age", "sex"]), adata.obs)
    order = sample_permutations(model, 0).first(1)
    effect, variance = LeastSquares(adata.X, model).project(order)
    residuals = model.residualize(adata.X)
    adata.X = adata.X - residuals + residuals[np.argsort(order[0])]
    refitted = tl.gene_stats(adata, Design("dose", covariates=["age", "sex"]), statistic="t")
    np.testing.assert_allclose((effect / np.sqrt(variance))[0], refitted["statistic"], rtol=1e-9)


@pytest.mark.parametrize(("tail", "sides"), [("upper", 1), ("magnitude", 2), ("doubled", 2), ("same_sign", 2)])
def test_each_tail_estimates_its_probability(tail, sides):
    observed = np.array([0.5, 1.5] if sides == 1 else [0.5, -1.5])
    tally = against_normal(observed, tail=tail, permutations=20_000, max_permutations=20_000)
    np.testing.assert_allclose(tally.pval, sides * stats.norm.sf(np.abs(observed)), atol=0.012)


def test_only_promising_sets_go_on_and_until_they_can_pass_the_fdr():
    tally = against_normal([9, *[0] * 1999])
    assert set(tally.drawn[1:]) == {1000}
    assert tally.pval[0] * 2000 <= 0.05 < 2 * tally.pval[0] * 2000
    assert list(tally.notes[:2]) == ["p is at its floor: more permutations could lower it", ""]


@pytest.mark.parametrize(("exceedances", "goes_on"), [(2, True), (3, False)])
def test_sampling_goes_on_only_for_a_set_near_the_floor(exceedances, goes_on):
    # Among these sets, the first ten would pass 5% FDR but for the one that is added to their exceedances.
    observed = (np.arange(5000 / (exceedances + 0.5)) < 10).astype(float)

    def null_for(active):
        return lambda numbers: np.repeat(numbers[:, None] < exceedances, len(active), axis=1).astype(float)

    draws = Draws(lambda _, span: np.array(span), seed=0)
    tally = resample(observed, null_for, draws, Resampling(1000, None, 0, 1), tail="upper")
    assert (tally.exceedances[0], tally.drawn[0] > 10_000) == (exceedances, goes_on)


def test_equal_limits_give_a_fixed_count():
    tally = against_normal([9], permutations=99, max_permutations=99)
    assert (tally.drawn[0], tally.pval[0]) == (99, 0.01)
    with pytest.raises(ValueError, match="max_permutations must be a whole number of at least 99"):
        against_normal([9], permutations=99, max_permutations=50)


def test_sequential_p_values_hold_their_level():
    observed = np.random.default_rng(0).random(100_000)

    def null_for(active):
        return lambda seeds: np.random.default_rng(seeds).random((len(seeds), len(active)))

    draws = Draws(lambda generator, span: generator.integers(2**60, size=len(span)), seed=0)
    pvals = resample(observed, null_for, draws, Resampling(40, 3000, 0, 1), tail="upper").pval
    for alpha in (0.001, 0.01, 0.05):
        assert (pvals <= alpha).mean() <= alpha + 3 * np.sqrt(alpha / len(pvals))


def test_null_moments_count_the_observed_value():
    values = np.random.default_rng(0).normal(1e6, 1, (50, 3))
    moments = NullMoments(values[0])
    moments.watch(values[1:20])
    moments.watch(values[20:])
    np.testing.assert_allclose(moments.z_scores, stats.zscore(values)[0], rtol=1e-7)


def test_memory_does_not_grow_with_the_permutation_count(adata):
    sets = simulate.sets(random=300)

    def peak(count):
        return peak_bytes(
            lambda: tl.gsea(adata, sets, simulate.GROUPS, permutations=count, max_permutations=count, n_jobs=1)
        )

    assert peak(12_000) < 1.2 * peak(1500)


def test_the_pool_keeps_order_stops_on_an_error_and_restores_blas():
    started = []

    def work(item):
        started.append(item)
        return 1 / (item - 5)

    with threadpool_limits(2, "blas"):  # from one thread, a limit that stayed would not show
        before = threadpool_info()
        assert list(map_blocks(work, range(5), 2, "")) == [1 / (item - 5) for item in range(5)]
        with pytest.raises(ZeroDivisionError):
            list(map_blocks(work, range(1000), 2, ""))
        assert threadpool_info() == before
    assert len(started) < 30
