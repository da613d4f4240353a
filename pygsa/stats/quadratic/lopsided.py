"""When an asymptotic p-value cannot be trusted.

The tests of quadratic forms are exact if either the outcome or the genes are normal. They fail when a few samples hold
much of the outcome and a few hold much of a kernel's diagonal, since those meet by chance more often than allowed for.
Neither measure depends on which sample has which outcome, so choosing a test by them costs nothing.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from pygsa.stats.arrays import TINY, Bools, Floats
from pygsa.stats.model import Model, sum_squares
from pygsa.stats.quadratic.grams import map_genes, map_sets, smaller_grams, traces

#: From a stack of sets to the diagonals of their adjusted kernels, and those kernels' sums of squares.
KernelParts = Callable[[Floats], tuple[Floats, Floats]]

# About twice the share by which the statistic's variance is understated. In simulations, false positives pass 6% at
# 0.05, or 0.2% at 0.001, from here on.
_MOST_EXCESS = 0.15
# Normal genes are safe however uneven chance makes a diagonal, so it must be this many deviations beyond theirs.
_BEYOND_CHANCE = 1.5
# A test of the most extreme gene looks further into the tail, and bears less.
_MOST_GENE_EXCESS = 0.025


def linear_parts(stack: Floats) -> tuple[Floats, Floats]:
    """The ``KernelParts`` of adjusted genes' inner products."""
    grams = smaller_grams(stack)
    return np.square(stack).sum(axis=1), traces(grams, grams)


def lopsided_sets(
    model: Model, residuals: Floats, parts: KernelParts, x: Floats, incidence: sparse.csr_array, n_jobs: int | None
) -> Bools:
    """Which sets need permutations, each judged on its own genes."""
    if not (is_lopsided(residuals) and incidence.shape[0]):
        return np.zeros(incidence.shape[0], dtype=bool)
    check = lopsided_check(model, residuals)
    return map_sets(lambda stack: check(*parts(stack)), x, incidence, n_jobs, side=model.n).astype(bool)


def is_lopsided(residuals: Floats) -> bool:
    """Whether any set could need permutations for this outcome. The diagonal's share of a kernel is at most 1."""
    return _outcome_excess(residuals) > _MOST_EXCESS


def lopsided_check(model: Model, residuals: Floats) -> Callable[[Floats, Floats], Floats]:
    """A function from ``KernelParts`` to 1 for each set that needs permutations, and 0 for the others."""
    weight, df, level = _outcome_excess(residuals), model.null_df, 1 - model.leverage
    by_chance = 2 * (level @ level) / (df * (df + 2))

    def check(diagonals: Floats, squares: Floats) -> Floats:
        mean = diagonals.sum(axis=1) / df
        spread = squares - df * mean**2
        uneven = np.square(diagonals - mean[:, None] * level).sum(axis=1)
        shares = np.where(spread > 1e-9 * squares, uneven / np.maximum(spread, TINY), 0)
        # The relative error of Mardia's kurtosis, in as many dimensions as the kernel has in effect.
        rank = np.maximum((df * mean) ** 2 / np.maximum(squares, TINY), 1)
        excess = shares - by_chance * np.exp(_BEYOND_CHANCE * np.sqrt((2 + 4 / rank) / df))
        return 1.0 * (weight * excess > _MOST_EXCESS)

    return check


def sets_of_lopsided_genes(residuals: Floats, x: Floats, tied: Bools, incidence: sparse.csr_array) -> Bools:
    """Which sets need permutations even as normal scores, because ties leave their genes skewed.

    Genes have length 1 or 0, and are measured as the outcome is.
    """

    def excess_of(genes: Floats) -> Floats:
        squares = np.square(genes)
        return np.maximum(sum_squares(squares) - 3 / (len(x) + 2), np.square((squares * genes).sum(axis=0)) / 2)

    excess = np.where(tied, map_genes(excess_of, x, 1), 0) if tied.any() else np.zeros(len(tied))
    return _outcome_excess(residuals) * (incidence @ excess) > _MOST_GENE_EXCESS * (incidence @ sum_squares(x))


def _outcome_excess(residuals: Floats) -> float:
    """Mardia's excess kurtosis per column or, if larger, half his squared skewness. The residuals have length 1."""
    n, columns = residuals.shape
    kurtosis = columns * n * np.square(np.square(residuals).sum(axis=1)).sum() - (columns + 2) * (n - 1) / (n + 1)
    skewness = columns**2 * n * sum(np.square(residuals.T * column @ residuals).sum() for column in residuals.T)
    return float(max(kurtosis, skewness / 2))
