"""A set against all other genes, allowing for the correlation within it (Wu and Smyth 2012).

The incidence matrix may hold weights, of mean size 1 in each set. The test is then that of the slope of the genes'
scores on the weights, with 0 for the other genes, which for weights of 1 is the difference of two means.
"""

import numpy as np
from scipy import sparse

from pygsa.stats.arrays import TINY, Floats
from pygsa.stats.model import sum_squares
from pygsa.stats.threads import map_blocks

# Taken at a time, so that their values stay in cache.
_SAMPLES = 40


def variance_inflation(incidence: sparse.csr_array, residuals: Floats, n_jobs: int | None) -> Floats:
    """How many times larger the variance of each set's mean is than for independent genes, from samples × genes."""
    lengths = np.sqrt(sum_squares(residuals))
    scales = 1 / (lengths + TINY) * (lengths > 0)

    def squared_sums(start: int) -> Floats:
        # SciPy's product, since compiling or loading a kernel would cost a first call more than the whole test.
        return sum_squares((incidence @ (residuals[start : start + _SAMPLES] * scales).T).T)

    squares = sum(map_blocks(squared_sums, range(0, len(residuals), _SAMPLES), n_jobs, "Correlating"))
    # Constant genes have no correlation, and must not dilute that of the others.
    return squares / np.maximum(_squared(incidence) @ np.sign(lengths), TINY)


def set_against_rest(incidence: sparse.csr_array, scores: Floats, inflation: Floats) -> tuple[Floats, Floats]:
    """The members' mean score less that of the other genes, and its pooled t. Both are 0 where there are no others."""
    count, sizes = len(scores), np.diff(incidence.indptr)
    squares = _totals(_squared(incidence))
    # The sum of squares of the centred weights, of which a plain set of all genes has none.
    spread = squares - _totals(incidence) ** 2 / count
    spread = np.where(sizes < count, spread, np.inf)
    centered = scores - scores.mean()
    products = incidence @ centered
    slope = products / spread
    total = centered @ centered
    within = np.maximum(total - slope * products, 1e-14 * total + TINY) / (count - 2)
    variance = within * (1 / spread + (inflation - 1) / squares)
    return slope * squares / sizes, slope / np.sqrt(np.where(sizes < count, variance, 1))


def effective_sizes(incidence: sparse.csr_array) -> Floats:
    """The inflation of each set's variance if its genes, turned by their signs, were one. Without weights, its size."""
    return np.diff(incidence.indptr) ** 2 / _totals(_squared(incidence))


def _totals(incidence: sparse.csr_array) -> Floats:
    if incidence.dtype == bool:
        return np.diff(incidence.indptr).astype(float)
    return incidence @ np.ones(incidence.shape[1])


def _squared(incidence: sparse.csr_array) -> sparse.csr_array:
    if incidence.dtype == bool:
        return incidence
    return sparse.csr_array((incidence.data**2, incidence.indices, incidence.indptr), incidence.shape)
