"""Kernels on many samples, as a few rows whose inner products stand for them.

A kernel has an entry for every pair of samples, which is too many in a large study. But the Gaussian kernel is
d(x)·exp(xᵀx′)·d(x′), and the exponential's series is a sum over products of principal components. The products with
the most variance are kept. That choice does not look at the outcome, so the test of what is kept holds its level.
The other products of two components are in ``kernel_remainder.py``.
"""

import heapq
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from pygsa.stats.arrays import TINY, Floats, Ints
from pygsa.stats.draws import NullFor
from pygsa.stats.model import Model, sum_squares
from pygsa.stats.quadratic.grams import list_by_set, map_sets
from pygsa.stats.quadratic.kernel_remainder import Remainder
from pygsa.stats.quadratic.kernels import MOST_KEPT
from pygsa.stats.quadratic.score_permutations import permuted_residuals
from pygsa.stats.quadratic.score_tests import LinearNull, Null

#: Up to this many samples, kernels are made in full.
MOST_SAMPLES = 1000
# The products of two or more components that are kept. Fewer do beside a remainder, if those of three are slight: that
# is, up to this sum of squared variances.
_PRODUCTS, _FEW_PRODUCTS, _SLIGHT = 64, 24, 0.25
# Features have single precision, which is far finer than the terms left out. This share of a variance is rounding.
_ROUNDING = 1e-6
# With more blocks than this, taking their means is quicker than a product with their indicators.
_FEW_BLOCKS = 100
# Blocks and covariates make a pattern of their own in the remainder. It is slight up to this mean leverage.
_MOST_LEVERAGE = 0.05


class Features(NamedTuple):
    """One set's kernel: ``rows.T @ rows``, plus ``rest`` times the identity, without the blocks and covariates."""

    rows: Floats
    #: The mean diagonal of the terms left out. It keeps the statistic on the whole kernel's scale, and does not move p.
    rest: float
    remainder: Remainder | None = None


def kernel_features(
    genes: Floats,
    model: Model,
    kernel: str = "gaussian",
    bandwidth: float = 1,
    *,
    linear: bool = True,
    remainder: bool = True,
    known: tuple[Floats, Floats, Floats] | None = None,
) -> Features:
    """From adjusted genes × samples, whose inner products, eigenvalues and eigenvectors may be ``known``.

    ``linear`` keeps the linear term, and ``remainder`` adds one where the kernel and the design allow it.
    """
    gaussian, total = kernel == "gaussian", float(np.vdot(genes, genes))
    if not total:
        return Features(np.zeros((1, model.n), dtype=np.float32), 0)
    remainder &= gaussian and bool(model.leverage.mean() <= _MOST_LEVERAGE)
    width = bandwidth if gaussian else 1
    scale = model.null_df / total / width
    x = np.multiply(genes, math.sqrt(scale), out=np.empty(genes.shape, dtype=np.float32))
    gram, lengths = scale * known[0] if known else (x @ x.T).astype(float), sum_squares(x)
    variances, axes = known[1:] if known else np.linalg.eigh(gram)
    # Narrow kernels have variances over 1. Their products must still be taken in order of degree.
    shares = variances[variances > _ROUNDING * variances[-1]][::-1] / variances.sum() * 0.99 / max(width, 1)
    count = _FEW_PRODUCTS if remainder and np.vdot(gram, gram) < _SLIGHT * model.null_df**2 else _PRODUCTS
    products = _largest_products(shares.tolist(), count, np.inf if gaussian else 2)
    leading = axes[:, ::-1][:, : 1 + max(map(max, products))].T.astype(np.float32) @ x
    # As in even_grams, the average variance is put back along the blocks and covariates.
    damping = np.exp(-gaussian * (lengths + (model.leverage - 1 / model.n) / bandwidth) / 2, dtype=np.float32)
    rows = np.empty((2 + len(products) + len(x) * linear, model.n), dtype=np.float32)
    curved = rows[: 2 + len(products)]
    _fill_curved(curved, products, leading, damping, lengths, len(shares))
    if linear:
        np.multiply(x, damping if gaussian else math.sqrt(bandwidth), out=rows[len(curved) :])
    second_order, squares = curved[1 : 2 + sum(len(each) == 2 for each in products)].copy(), sum_squares(rows.T)
    _adjust(rows, model)
    rows[sum_squares(rows.T) <= (10 * _ROUNDING) ** 2 * squares] = 0
    whole = 1 if gaussian else np.mean(1 + bandwidth * lengths + lengths**2 / 2)
    rest = float(whole - squares.sum(dtype=float) / model.n)
    left_out = Remainder(x, gram, damping, second_order, curved, linear) if remainder else None
    return Features(rows, rest if linear and rest > 10 * _ROUNDING * whole else 0, left_out)


def feature_test(features: Features, null: LinearNull, *, level: bool = False) -> tuple[Floats, Floats]:
    """A row as the null model's tests give it, and the features' eigenvalues. The diagonal may be made ``level``."""
    rows, df = features.rows, null.model.null_df
    spectrum = eigenvalues = np.linalg.eigvalsh((rows @ rows.T).astype(float))
    explained = np.square(rows @ null.residuals.astype(np.float32), dtype=float).sum()
    if level:
        even = (1 - null.model.leverage) * eigenvalues.sum() / df
        explained -= (sum_squares(rows) - even) @ sum_squares(null.residuals.T)
    if features.remainder:
        spectrum, shift = features.remainder.spectrum(eigenvalues, df)
        explained += features.remainder.form(null.residuals) + shift
    statistic, expected, deviation, pval = null.test_spectra(explained[None], spectrum[None])[0]
    share = (spectrum.sum() + TINY) / (eigenvalues.sum() + df * features.rest + TINY)
    return np.array([expected + share * (statistic - expected), expected, share * deviation, pval]), eigenvalues


def feature_null(
    features_of: Callable[..., Features],
    x: Floats,
    incidence: sparse.csr_array,
    model: Model,
    null: Null,
    n_jobs: int | None,
) -> NullFor:
    """As ``kernel_null``, in the linear model, for each set's features. A remainder would cost too much per draw."""

    def prepared(stack: Floats) -> list[tuple[Floats, float]]:
        """Scaled to percentages, and in double precision, in which equal arrangements tie."""
        found = []
        for genes in stack:
            rows, rest, _ = features_of(genes, remainder=False)
            scale = 100 / max(np.square(rows, dtype=float).sum() + model.null_df * rest, 100 * TINY)
            found.append((rows.astype(float) * math.sqrt(scale), rest * scale))
        return found

    def null_for(active: Ints) -> Callable[[Ints], Floats]:
        members = incidence[active]
        few = (members.nnz + _PRODUCTS * len(active)) * model.n <= MOST_KEPT
        kept = list_by_set(prepared, x, members, n_jobs) if few or len(active) == 1 else []

        def statistics(orders: Ints) -> Floats:
            permuted = permuted_residuals(model, null.residuals, orders)

            def of_sets(sets: list[tuple[Floats, float]]) -> Floats:
                forms = [np.square(permuted @ rows.T).sum(axis=(0, 2)) + rest for rows, rest in sets]
                return np.reshape(forms, (-1, len(orders)))

            return (of_sets(kept) if kept else map_sets(lambda stack: of_sets(prepared(stack)), x, members, 1)).T

        return statistics

    return null_for


def _fill_curved(
    rows: Floats, products: list[tuple[int, ...]], leading: Floats, damping: Floats, lengths: Floats, rank: int
) -> None:
    """The constant term, the sum of the squares that are not listed, and the products. All are damped."""
    squared = [factors[0] for factors in products if factors[1:] == factors[:1]]
    others = rank - len(squared)
    rows[0] = damping
    # This sum is where a change in spread shows.
    rows[1] = damping * (lengths - sum_squares(leading[squared])) / math.sqrt(2 * others) if others else 0
    made: dict[tuple[int, ...], Floats] = {(first,): damping * leading[first] for first in squared}
    for row, factors in zip(rows[2:], products, strict=True):
        made[factors] = np.multiply(made[factors[:-1]], leading[factors[-1]], out=row)
        row /= math.sqrt(factors.count(factors[-1]))


def _adjust(rows: Floats, model: Model) -> None:
    if model.block_count > _FEW_BLOCKS:
        rows[:] = model.residualize(rows.T).T
    else:
        nuisance = model.nuisance.astype(np.float32)
        rows -= np.dot(rows @ nuisance, nuisance.T)


def _largest_products(variances: list[float], count: int, most_factors: float) -> list[tuple[int, ...]]:
    """The factors whose descending variances have the largest product, as ascending numbers, by degree."""
    found: list[tuple[int, ...]] = []
    waiting: list[tuple[float, tuple[int, ...]]] = [(0, (0, 0))]
    while waiting and len(found) < count:
        *first, last = factors = heapq.heappop(waiting)[1]
        found.append(factors)
        for each in [(*first, last + 1), (*factors, last)] + [(last + 1, last + 1)] * (first == [last]):
            if each[-1] < len(variances) and len(each) <= most_factors:
                heapq.heappush(waiting, (-math.prod(variances[factor] for factor in each), each))
    return sorted(found, key=len)
