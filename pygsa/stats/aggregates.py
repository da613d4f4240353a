"""Summaries of gene statistics over sets."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from pygsa.stats.arrays import TINY, Floats, Ints
from pygsa.stats.set_sums import set_sums

AGGREGATES = ("mean", "median", "maxmean")
TRANSFORMS = ("raw", "absolute", "squared", "sqrt", "rank", "log_p")


def transformed(scores: Floats, transform: str, pvals: Callable[[Floats], Floats]) -> Floats:
    """Each row of gene statistics on another scale. Ranks run from -1 to 1."""
    if transform == "raw":
        return scores
    if transform == "rank":
        from scipy.stats import rankdata

        # Rounding lets genes that differ only by rounding error tie, in every permutation alike.
        return (2 * rankdata(np.round(scores, 10), axis=-1) - 1) / scores.shape[-1] - 1
    if transform == "log_p":
        return -np.log(np.maximum(pvals(scores), TINY))
    return np.abs(scores) ** {"absolute": 1, "squared": 2, "sqrt": 0.5}[transform]


def over_sets(incidence: sparse.csr_array, values: Floats, aggregate: str) -> Floats:
    """From draws × genes to draws × sets."""
    sizes = np.diff(incidence.indptr)
    if aggregate != "median":
        return _averaged(lambda part: set_sums(incidence, part) / sizes, values, aggregate)
    medians = np.empty((len(values), len(sizes)))
    for size in np.unique(sizes):
        rows = np.flatnonzero(sizes == size)
        members = incidence.indices[incidence.indptr[rows, None] + np.arange(size)]
        for draw, row in enumerate(values) if members.size > 10_000 else [(slice(None), values)]:
            medians[draw, rows] = _median(row.take(members, axis=-1))
    return medians


def over_prefixes(values: Floats, sizes: Ints, aggregate: str) -> Floats:
    """The aggregate of each row's first k values, for each k in ``sizes``."""
    if aggregate != "median":
        return _averaged(lambda part: np.cumsum(part, axis=1)[:, sizes - 1] / sizes, values, aggregate)
    distinct, which = np.unique(sizes, return_inverse=True)
    return np.column_stack([_median(values[:, :size]) for size in distinct])[:, which]


def _averaged(means: Callable[[Floats], Floats], values: Floats, aggregate: str) -> Floats:
    if aggregate == "mean":
        return means(values)
    up, down = means(np.maximum(values, 0)), means(np.maximum(-values, 0))
    return np.maximum(up, down) * np.sign(up - down)


def _median(values: Floats) -> Floats:
    # A vectorised sort is several times quicker than np.median's selection.
    ordered, size = np.sort(values), values.shape[-1]
    return (ordered[..., (size - 1) // 2] + ordered[..., size // 2]) / 2
