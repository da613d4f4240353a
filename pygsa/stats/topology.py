"""Arithmetic on one pathway's graph."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import splu

from pygsa.stats.arrays import Bools, Floats

_FARTHEST = 10


def accumulation_weights(signs: sparse.csr_array) -> Floats | None:
    """How much a unit change in each gene adds to the pathway's total accumulation (Tarca 2009).

    A gene passes its perturbation to those downstream in equal signed parts. The total is linear in the changes, so
    one solve serves every resample. ``None`` means that a loop passes on all that it gets, and there is no solution.
    """
    downstream = np.diff(signs.indptr)
    passed = sparse.csr_array(
        (signs.data / np.repeat(downstream, downstream), signs.indices, signs.indptr), signs.shape
    )
    try:
        system = splu((sparse.eye_array(len(downstream), format="csr") - passed).tocsc())
    except RuntimeError:
        return None
    if np.abs(system.U.diagonal()).min() < 1e-10:
        return None
    return np.round(system.solve(np.ones(len(downstream))) - 1, 13)


def pair_weights(links: sparse.csr_array, measured: Bools) -> Floats:
    """For pairs of measured genes, in ``tril_indices`` order: inverse distances (Rahnenführer 2004) that sum to 1."""
    nodes = np.flatnonzero(measured)
    distances = csgraph.dijkstra(links, indices=nodes, unweighted=True, limit=_FARTHEST)[:, nodes]
    weights = 1 / np.minimum(distances[np.tri(len(nodes), k=-1, dtype=bool)], _FARTHEST)
    return weights / weights.sum() if weights.size else weights


def heaviest_part(links: sparse.csr_array, change: Floats) -> Bools:
    """The connected part with the most change, made of changed genes and those that link two of them."""
    changed = change > 0
    inside = changed | (links @ changed.astype(int) >= 2)
    if not changed.any():
        return inside
    # Cutting the other genes' links leaves each of them a part of its own, with no change in it.
    kept = links.copy()
    kept.data = inside[kept.indices] & np.repeat(inside, np.diff(kept.indptr))
    kept.eliminate_zeros()
    parts = csgraph.connected_components(kept, directed=False)[1]
    return parts == np.argmax(np.bincount(parts, weights=change))
