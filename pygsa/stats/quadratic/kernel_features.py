"""Kernels on many samples, as a few columns whose inner products stand for them.

A kernel has an entry for every pair of samples, which is too many in a large study. But the Gaussian kernel is
d(x)·exp(xᵀx′)·d(x′), and the exponential's series is a sum over products of principal components. The products with
the most variance are kept. That choice does not look at the outcome, so the test of what is kept holds its level.
"""

import heapq
from collections.abc import Callable

import numpy as np
from scipy import sparse

from pygsa.stats.arrays import TINY, Floats, Ints
from pygsa.stats.model import Model, sum_squares
from pygsa.stats.quadratic.grams import list_by_set, map_sets
from pygsa.stats.quadratic.kernels import MOST_KEPT
from pygsa.stats.quadratic.score_permutations import permuted_residuals
from pygsa.stats.quadratic.score_tests import Null
from pygsa.stats.resampling import NullFor

#: Up to this many samples, kernels are made in full.
MOST_SAMPLES = 1000
# The products of two or more components that are kept.
_PRODUCTS = 64


def kernel_features(stack: Floats, model: Model, kernel: str, bandwidth: float, *, linear: bool = True) -> Floats:
    """From sets × genes × samples to sets × features × samples, both adjusted. ``linear`` keeps the linear term."""
    found = [_features(genes, model, kernel == "gaussian", bandwidth, linear) for genes in stack]
    return np.reshape(found, (len(stack), 2 + _PRODUCTS + stack.shape[1] * linear, model.n))


def feature_null(
    features_of: Callable[[Floats], Floats],
    x: Floats,
    incidence: sparse.csr_array,
    model: Model,
    null: Null,
    n_jobs: int | None,
) -> NullFor:
    """As ``kernel_null``, in the linear model, for kernels that are given by their features."""

    def percentages(features: Floats, permuted: Floats) -> Floats:
        return 100 * np.square(permuted @ features.T).sum(axis=(0, 2)) / max(np.vdot(features, features), 100 * TINY)

    def null_for(active: Ints) -> Callable[[Ints], Floats]:
        members = incidence[active]
        few = (members.nnz + _PRODUCTS * len(active)) * model.n <= MOST_KEPT
        kept = list_by_set(lambda stack: list(features_of(stack)), x, members, n_jobs) if few else []

        def statistics(orders: Ints) -> Floats:
            permuted = permuted_residuals(model, null.residuals, orders)

            def of_sets(features: Floats | list[Floats]) -> Floats:
                return np.reshape([percentages(each, permuted) for each in features], (-1, len(orders)))

            return (of_sets(kept) if few else map_sets(lambda stack: of_sets(features_of(stack)), x, members, 1)).T

        return statistics

    return null_for


def _features(genes: Floats, model: Model, gaussian: bool, bandwidth: float, linear: bool) -> Floats:
    total = float(np.vdot(genes, genes))
    x = genes * np.sqrt(model.null_df / max(total, TINY * model.null_df) / (bandwidth if gaussian else 1))
    variances, axes = np.linalg.eigh(x @ x.T / model.null_df)
    variances, axes = np.maximum(variances[::-1], 0), axes[:, ::-1]
    products = _largest_products(variances, np.inf if gaussian else 2)
    leading = axes[:, : 1 + max(factors[-1] for factors in products)].T @ x
    rows = np.empty((2 + _PRODUCTS + len(x) * linear, model.n))
    rows[len(products) : _PRODUCTS] = 0
    for row, factors in zip(rows, products, strict=False):
        np.prod(leading[list(factors)], axis=0, out=row)
        row /= np.sqrt(np.prod([factors[: at + 1].count(factor) for at, factor in enumerate(factors)], dtype=float))
    # The other components' squares enter as their sum, which is where a change in spread shows.
    squared = [factors[0] for factors in products if factors[1:] == factors[:1]]
    lengths, others = sum_squares(x), int(np.sum(variances > 1e-9 * variances[0])) - len(squared)
    rows[_PRODUCTS] = (lengths - sum_squares(leading[squared])) * (others > 0) / np.sqrt(2 * max(others, 1))
    rows[_PRODUCTS + 1] = gaussian
    if linear:
        rows[_PRODUCTS + 2 :] = x if gaussian else x * np.sqrt(bandwidth)
    if gaussian:
        # As in even_grams, the average variance is put back along the blocks and covariates.
        leverage = 1 / np.bincount(model.blocks)[model.blocks] + sum_squares(model.covariate_basis.T) - 1 / model.n
        rows *= np.exp(-(lengths + leverage / bandwidth) / 2)
    return model.residualize(rows.T).T * (total > 0)


def _largest_products(variances: Floats, most_factors: float) -> list[tuple[int, ...]]:
    """The factors of the products whose descending variances have the largest product, as ascending numbers."""
    found: list[tuple[int, ...]] = []
    # Narrow kernels have variances over 1. Their products must still be taken in order of degree.
    shares = variances / max(variances.sum(), 1) * 0.99
    waiting: list[tuple[float, tuple[int, ...]]] = [(0, (0, 0))]
    while waiting and len(found) < _PRODUCTS:
        *first, last = factors = heapq.heappop(waiting)[1]
        found.append(factors)
        later = [(*first, last + 1), (*factors, last)]
        later += [(last + 1, last + 1)] * (first == [last])
        for each in later:
            if each[-1] < len(shares) and len(each) <= most_factors and shares[each[-1]] > 1e-9 * shares[0]:
                heapq.heappush(waiting, (-float(np.prod(shares[list(each)])), each))
    return found
