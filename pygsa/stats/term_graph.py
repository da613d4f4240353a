"""Directed graphs of terms, given as a Boolean matrix whose rows hold each term's parents."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from pygsa.stats.arrays import Bools, Ints


def on_cycles(parents: sparse.csr_array) -> Bools:
    """Which terms are their own ancestors."""
    component = connected_components(parents, connection="strong")[1]
    return (np.bincount(component)[component] > 1) | parents.diagonal()


def levels(parents: sparse.csr_array) -> Ints:
    """The number of terms on the longest path from a root to each term, in a graph without cycles."""
    level = np.zeros(parents.shape[0], dtype=np.int64)
    this_deep = np.ones(len(level), dtype=bool)
    while this_deep.any():
        level += this_deep
        this_deep = parents @ this_deep
    return level


def ancestor_matrix(parents: sparse.csr_array, level: Ints) -> sparse.csr_array:
    """A Boolean matrix whose rows hold each term and all its ancestors."""
    order = np.argsort(level, kind="stable")
    ordered, itself = parents[order][:, order], sparse.eye_array(len(level), dtype=bool, format="csr")[order]
    above = itself[:0]
    # Every parent is on an earlier level, so each level's rows come from those already done.
    for stop in np.cumsum(np.bincount(level)[1:]):
        start = above.shape[0]
        above = sparse.vstack([above, itself[start:stop] + ordered[start:stop, :start] @ above], format="csr")
    return above[np.argsort(order)]
