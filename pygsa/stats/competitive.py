"""A set against all other genes, allowing for the correlation within it (Wu and Smyth 2012)."""

import numpy as np
from scipy import sparse

from pygsa.stats.arrays import TINY, Floats
from pygsa.stats.model import sum_squares


def variance_inflation(incidence: sparse.csr_array, residuals: Floats) -> Floats:
    """How many times larger the variance of each set's mean is than for independent genes, from samples × genes."""
    from pygsa.stats.set_sums import set_sums

    lengths = np.sqrt(sum_squares(residuals))
    sums = set_sums(incidence, residuals / (lengths + TINY))
    # Constant genes have no correlation, and must not dilute that of the others.
    return sum_squares(sums) / np.maximum(incidence @ (lengths > 0).astype(float), 1)


def set_against_rest(incidence: sparse.csr_array, scores: Floats, inflation: Floats) -> tuple[Floats, Floats]:
    """The members' mean score less that of the other genes, and its pooled t. Both are 0 where there are no others."""
    count, sizes = len(scores), np.diff(incidence.indptr)
    others = np.maximum(count - sizes, 1)
    centered = scores - scores.mean()
    difference = (incidence @ centered) * count / (sizes * others) * (sizes < count)
    total = centered @ centered
    within = np.maximum(total - difference**2 * sizes * others / count, 1e-14 * total + TINY) / (count - 2)
    return difference, difference / np.sqrt(within * (inflation / sizes + 1 / others))
