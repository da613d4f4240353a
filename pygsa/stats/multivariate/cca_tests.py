"""In how many dimensions two blocks are linked, by permutation."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.draws import renumber, sample_permutations
from pygsa.stats.model import Model
from pygsa.stats.multivariate.cca import Penalty, Problem, whitening
from pygsa.stats.multivariate.latent import principal_axes, row_coordinates, standardize, unit_length
from pygsa.stats.multivariate.sparse_pairs import soft_threshold
from pygsa.stats.resampling import Resampling, resample

# The test statistic of a sparse pair is its covariance after this many rounds. Any fixed number gives a valid test.
_TEST_ROUNDS = 3
# Pairs after one with a p-value above this cannot be significant, and are not tested.
_HOPELESS = 0.5
_MOST_SHUFFLED_VALUES = 2**21

#: From a block of permutations of y's rows to a statistic for each.
Statistic = Callable[[Ints], Floats]


def permutation_test(problem: Problem, penalty: Penalty, permutations: int, n_jobs: int | None) -> Floats:
    """For pair k, the p-value of the hypothesis that the link between the blocks has fewer than k dimensions.

    The first is exact, provided that the penalty was not chosen by looking at how the rows are paired. None is smaller
    than those before it.
    """
    problem = _exchangeable(problem)
    x, y = (standardize(block, problem.scale)[0] for block in (problem.x, problem.y))
    pvals = np.ones(problem.count)
    if not (x.any() and y.any()):
        return pvals

    def test(statistic: Statistic, n: int, observed: Floats | None = None) -> Floats:
        model = _distinct_rows(renumber(problem.blocks[:n]))
        return resample(
            statistic(model.observed_order) if observed is None else observed,
            lambda wanted: lambda orders: np.repeat(statistic(orders)[:, None], len(wanted), axis=1),
            sample_permutations(model, problem.seed),
            Resampling(permutations, permutations, problem.seed, n_jobs),
            tail="upper",
        ).pval

    x_axes, y_axes = principal_axes(x)[:2], principal_axes(y)[:2]
    if penalty == Penalty() and not problem.sparse:
        # Each classical pair is tested among the canonical variables that earlier pairs leave.
        left, values, right = np.linalg.svd(x_axes[0].T @ y_axes[0])
        u, v = x_axes[0] @ left, y_axes[0] @ right.T
        for pair in range(min(problem.count, len(values))):
            pvals[pair] = test(_largest_correlation(u, v), len(u)).item()
            if pvals[pair] > _HOPELESS:
                break
            u, v = (_without(u[:, 0], block[:, 1:]) for block in (u, v))
        return np.maximum.accumulate(pvals)

    if problem.sparse:
        first = _sparse_covariance(x, y, penalty)
    else:
        first = _largest_correlation(_whitened(*x_axes, penalty.ridge), _whitened(*y_axes, penalty.other_ridge))
    pvals[0] = test(first, len(x)).item()
    # Removing a penalised pair leaves a part of its dimension, which would pass for the next one. So nothing is
    # removed: correlation k is compared with the permuted *first*. Under the hypothesis, all but k − 1 dimensions of
    # one block are independent of the other. Their own first correlation is no less than correlation k as observed,
    # and no more than the whole block's in any permutation, so this p-value is at least their exact one.
    u, v = (_whitened(left, values, _testing_ridge(values, len(x))) for left, values in (x_axes, y_axes))
    later = np.linalg.svd(u.T @ v, compute_uv=False)[1 : problem.count]
    if later.size and pvals[0] <= _HOPELESS:
        pvals[1 : 1 + len(later)] = test(_largest_correlation(u, v), len(x), later)
    return np.maximum.accumulate(pvals)


def _without(variate: Floats, block: Floats) -> Floats:
    """A centred block that is orthogonal to the variate, with the same inner products in one row fewer.

    The variate has used up a dimension of the samples. Permutations would spread the block over it again, and so make
    chance correlations look smaller than they are. A reflection moves that dimension into the last row.
    """
    last = unit_length((np.arange(len(block)) == len(block) - 1) - 1 / len(block))
    mirror = unit_length(variate + np.copysign(1, variate @ last) * last)
    return (block - 2 * np.outer(mirror, mirror @ block))[:-1]


def _testing_ridge(singular_values: Floats, n: int) -> float:
    """The mean variance, times the share of the samples' dimensions that the block fills: little for few variables."""
    return float(np.sum(singular_values**2) / (n - 1) ** 2)


def _whitened(left: Floats, singular_values: Floats, ridge: float) -> Floats:
    return left * (singular_values * whitening(singular_values, len(left), ridge))


def _largest_correlation(u: Floats, v: Floats) -> Statistic:
    """The largest singular value of the product of two whitened blocks."""

    def largest(orders: Ints) -> Floats:
        cross = u.T @ v[orders]
        squares = cross.mT @ cross if v.shape[1] <= u.shape[1] else cross @ cross.mT
        return np.sqrt(np.maximum(np.linalg.eigvalsh(squares)[:, -1], 0))

    return _in_parts(largest, v.size)


def _in_parts(statistic: Statistic, values: int) -> Statistic:
    """The same statistic, holding few shuffled copies of a block with this many values."""
    step = max(1, _MOST_SHUFFLED_VALUES // values)
    return lambda orders: np.concatenate([statistic(orders[at : at + step]) for at in range(0, len(orders), step)])


def _sparse_covariance(x: Floats, y: Floats, penalty: Penalty) -> Statistic:
    """The covariance of a soft-thresholded pair, which also stands in for an elastic net with a finite ridge."""
    x_small, y_small = row_coordinates(x), row_coordinates(y)

    def variate(block: Floats, targets: Floats, keep: int | None) -> Floats:
        return (block @ unit_length(soft_threshold(targets @ block, keep).T)).T

    def covariance(orders: Ints) -> Floats:
        """A row per permutation throughout, so that each round is a few matrix products."""
        shuffled = y_small[orders]
        cross = x_small.T @ shuffled
        u = (shuffled @ np.linalg.eigh(cross.mT @ cross).eigenvectors[:, :, -1:])[:, :, 0]
        for _ in range(_TEST_ROUNDS):
            t = variate(x, u, penalty.keep)
            in_y_order = np.take_along_axis(t, np.argsort(orders, axis=1), axis=1)
            u = np.take_along_axis(variate(y, in_y_order, penalty.other_keep), orders, axis=1)
        return np.einsum("ij,ij->i", t, u)

    return _in_parts(covariance, y_small.size)


def _exchangeable(problem: Problem) -> Problem:
    """Rows are shuffled within their blocks, unless one side is constant there: then the blocks' means are."""
    first, sizes = np.unique(problem.blocks, return_index=True, return_counts=True)[1:]
    if len(first) == len(problem.blocks):
        return replace(problem, blocks=np.zeros_like(problem.blocks))
    if any(np.array_equal(side, side[first][problem.blocks]) for side in (problem.y, problem.x)):
        average = (problem.blocks == np.arange(len(first))[:, None]) / sizes[:, None]
        return replace(problem, x=average @ problem.x, y=average @ problem.y, blocks=np.zeros_like(first))
    # Shuffling cannot move the blocks' means, which would otherwise take up pairs that are then not tested.
    within = _distinct_rows(problem.blocks).residualize
    return replace(problem, x=within(problem.x), y=within(problem.y))


def _distinct_rows(blocks: Ints) -> Model:
    """A model with these blocks, in which every order of the rows is another arrangement."""
    rows = np.arange(len(blocks), dtype=float)
    return Model("numeric", rows, rows[:, None], np.empty((len(blocks), 0)), blocks)
