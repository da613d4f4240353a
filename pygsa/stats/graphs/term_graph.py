"""Directed graphs of terms, held as Boolean terms × terms matrices."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from pygsa.stats.arrays import Bools, Ints


@dataclass(frozen=True, eq=False)
class TermGraph:
    """A graph without cycles."""

    #: Each row holds a term's direct parents.
    parents: sparse.csr_array
    #: Each row holds the term itself and all its ancestors.
    lineage: sparse.csr_array
    #: The number of terms on the longest path from a root to each term.
    level: Ints

    @staticmethod
    def from_parents(parents: sparse.csr_array) -> "TermGraph":
        level = _levels(parents)
        return TermGraph(parents, _lineage(parents, level), level)

    def __len__(self) -> int:
        return len(self.level)

    @cached_property
    def children(self) -> sparse.csr_array:
        return self.parents.T.tocsr()

    def take(self, terms: Ints | Bools) -> "TermGraph":
        """Only these terms, at their old levels."""
        return TermGraph(self.parents[terms][:, terms], self.lineage[terms][:, terms], self.level[terms])


def on_cycles(parents: sparse.csr_array) -> Bools:
    """Which terms are their own ancestors."""
    groups = csgraph.connected_components(parents, connection="strong")[1]
    return (np.bincount(groups)[groups] > 1) | parents.diagonal()


def _levels(parents: sparse.csr_array) -> Ints:
    level = np.zeros(parents.shape[0], dtype=np.int64)
    this_deep = np.ones(len(level), dtype=bool)
    while this_deep.any():
        level += this_deep
        this_deep = parents @ this_deep
    return level


def _lineage(parents: sparse.csr_array, level: Ints) -> sparse.csr_array:
    order = np.argsort(level, kind="stable")
    ordered, itself = parents[order][:, order], sparse.eye_array(len(level), dtype=bool, format="csr")[order]
    done = itself[:0]
    # Every parent is on an earlier level, so each level's rows come from those already done.
    for stop in np.cumsum(np.bincount(level)[1:]):
        start = done.shape[0]
        done = sparse.vstack([done, itself[start:stop] + ordered[start:stop, :start] @ done], format="csr")
    return done[np.argsort(order)]
