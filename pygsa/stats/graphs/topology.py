"""Arithmetic on pathways' graphs."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import splu

from pygsa.stats.arrays import Bools, Floats, Ints

_FARTHEST = 10
# Pairs of genes are scored in strips of this many rows, which stay in cache and waste little above the diagonal.
_STRIP = 24


def accumulation_weights(signs: sparse.csr_array) -> Floats | None:
    """How much a unit change in each gene adds to the pathway's total accumulation (Tarca 2009).

    A gene passes its perturbation to those downstream in equal signed parts. The total is linear in the changes, so
    one solve serves every resample. ``None`` means that a loop passes on all that it gets, and there is no solution.
    """
    shares = sparse.diags_array(1 / np.maximum(np.diff(signs.indptr), 1)) @ signs
    try:
        system = splu(sparse.csc_array(sparse.eye_array(signs.shape[0]) - shares.T))
    except RuntimeError:
        return None
    if np.abs(system.U.diagonal()).min() < 1e-10:
        return None
    return np.round(system.solve(np.ones(signs.shape[0]), trans="T") - 1, 13)


def pair_weights(links: sparse.csr_array, measured: Bools) -> Floats:
    """Inverse distances between measured genes (Rahnenführer 2004), below the diagonal and summing to 1."""
    distances = csgraph.dijkstra(links, indices=np.flatnonzero(measured), unweighted=True, limit=_FARTHEST)[:, measured]
    weights = np.tri(len(distances), k=-1) / np.clip(distances, 1, _FARTHEST)
    weights /= weights.sum() or 1
    return weights


class PairSums:
    """For lists of genes, each pathway's weighted sum of dot products, with the list's first genes in its places."""

    def __init__(self, weights: Sequence[Floats]) -> None:
        sizes = np.array([len(own) for own in weights])
        self._count, self._strips = len(sizes), []
        for start, stop in pairwise([*range(0, sizes.max(), _STRIP), sizes.max()]):
            rows = np.flatnonzero(sizes > start)
            strip = np.zeros((len(rows), stop - start, stop), dtype=weights[0].dtype)
            for padded, row in zip(strip, rows.tolist(), strict=True):
                own = weights[row][start:stop, :stop]
                padded[: len(own), : own.shape[1]] = own
            self._strips.append((start, stop, rows, strip.reshape(len(rows), -1)))

    def __call__(self, profiles: Floats, lists: Ints) -> Floats:
        """From genes × samples and draws × genes to draws × pathways."""
        drawn, sums = profiles[lists[:, : self._strips[-1][1]]], np.zeros((self._count, len(lists)))
        for start, stop, rows, strip in self._strips:
            products = drawn[:, start:stop] @ drawn[:, :stop].mT
            sums[rows] += strip @ products.reshape(len(lists), -1).T
        return sums.T


def heaviest_part(links: sparse.csr_array, change: Floats) -> Bools:
    """The connected part with the most change, made of changed genes and those that link two of them."""
    inside = (change > 0) | (links @ (change > 0).astype(int) >= 2)
    parts = np.full(len(change), -1)
    parts[inside] = csgraph.connected_components(links[inside][:, inside], directed=False)[1]
    totals = np.bincount(parts + 1, weights=change)[parts + 1]
    return (parts == parts[np.argmax(totals)]) & (totals > 0)
