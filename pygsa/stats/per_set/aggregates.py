"""Summaries of gene statistics over sets."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from pygsa.stats.arrays import TINY, Floats, Ints
from pygsa.stats.jit import kernel
from pygsa.stats.per_set.running_sum import tie_spans
from pygsa.stats.set_sums import set_sums, unsigned_indices

AGGREGATES = ("mean", "median", "maxmean")
TRANSFORMS = ("raw", "absolute", "squared", "sqrt", "rank", "log_p")


def transformed(scores: Floats, transform: str, pvals: Callable[[Floats], Floats]) -> Floats:
    """Each row of gene statistics on another scale. Ranks run from -1 to 1."""
    if transform == "raw":
        return scores
    if transform == "rank":
        return np.array([_ranks(row) for row in scores])
    if transform == "log_p":
        return -np.log(np.maximum(pvals(scores), TINY))
    return np.abs(scores) ** {"absolute": 1, "squared": 2, "sqrt": 0.5}[transform]


def over_sets(incidence: sparse.csr_array, values: Floats, aggregate: str) -> Floats:
    """From draws × genes to draws × sets. But for the median, the incidence matrix may hold weights."""
    sizes = np.diff(incidence.indptr)
    if incidence.dtype != bool and aggregate == "maxmean":
        # A negative member is a positive one of the negated values.
        incidence = sparse.hstack([incidence.copy().maximum(0), (-incidence).maximum(0)], format="csr")
        values = np.hstack([values, -values])
    if aggregate != "median":
        return _averaged(lambda part: set_sums(incidence, part) / sizes, values, aggregate)
    by_gene, values = unsigned_indices(incidence.T.tocsr()), np.ascontiguousarray(values)
    # Counting down from half its size, a set passes 0 and, if its size is even, 1 at its middle members.
    left, middles = np.tile(sizes // 2 + 1, (len(values), 1)).astype(np.int32), np.zeros((len(values), len(sizes), 2))
    _find_middles(*by_gene, np.argsort(values), values, left, middles)
    return np.where(sizes % 2, middles[..., 0], (middles[..., 0] + middles[..., 1]) / 2)


def over_prefixes(values: Floats, sizes: Ints, aggregate: str) -> Floats:
    """The aggregate of each row's first k values, for each k in ``sizes``."""
    if aggregate != "median":
        return _averaged(lambda part: np.cumsum(part, axis=1)[:, sizes - 1] / sizes, values, aggregate)
    distinct, which = np.unique(sizes, return_inverse=True)
    return np.column_stack([_median(values[:, :size]) for size in distinct])[:, which]


def over_weighted_prefixes(values: Floats, weights: sparse.csr_array, aggregate: str) -> Floats:
    """The aggregate of each row's first values under each set's weights, taken from lowest to highest."""
    sizes = np.diff(weights.indptr)
    rows = np.repeat(np.arange(len(sizes)), sizes)
    entries = (
        weights.data[np.lexsort((weights.data, rows))],
        np.arange(len(rows)) - weights.indptr[rows],
        weights.indptr,
    )
    return over_sets(sparse.csr_array(entries, (len(sizes), values.shape[1])), values, aggregate)


def _averaged(means: Callable[[Floats], Floats], values: Floats, aggregate: str) -> Floats:
    if aggregate == "mean":
        return means(values)
    up, down = means(np.maximum(values, 0)), means(np.maximum(-values, 0))
    return np.maximum(up, down) * np.sign(up - down)


def _ranks(scores: Floats) -> Floats:
    order, ranks = np.argsort(-scores), np.empty(len(scores))
    # Genes that differ only by rounding error tie, in every permutation alike.
    starts, stops = tie_spans(scores[order], 1e-10)
    ranks[order] = (len(scores) - starts - stops) / len(scores)
    return ranks


@kernel
def _find_middles(indptr: Ints, holders: Ints, orders: Ints, values: Floats, left: Ints, middles: Floats) -> None:
    """One walk up the ranked genes serves every set, so none needs a sort of its own."""
    for draw in range(len(orders)):
        for gene in orders[draw]:
            for row in holders[indptr[gene] : indptr[gene + 1]]:
                left[draw, row] -= 1
                if np.uint32(left[draw, row]) < 2:
                    middles[draw, row, left[draw, row]] = values[draw, gene]


def _median(values: Floats) -> Floats:
    # A vectorised sort is several times quicker than np.median's selection.
    ordered, size = np.sort(values), values.shape[-1]
    return (ordered[..., (size - 1) // 2] + ordered[..., size // 2]) / 2
