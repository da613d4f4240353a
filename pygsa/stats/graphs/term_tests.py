"""Tests of terms from which some members have been removed: Fisher's, Kolmogorov-Smirnov, Welch's t and others.

A test covers several draws of the genes' values at once. A *node* is one term in one draw, numbered
``draw * terms + term``. A gene that is removed from a node also leaves that node's universe.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, lru_cache

import numpy as np
from scipy import sparse, special

from pygsa.stats.arrays import Bools, Floats, Ints
from pygsa.stats.graphs.random_sums import binned, sum_tail
from pygsa.stats.per_set.counts import hypergeometric

# With fewer pairs of a member and another gene than this, the Kolmogorov-Smirnov tail is exact, as in R.
_EXACT_PAIRS = 10_000


class TermTest(ABC):
    """``members`` is terms × genes. ``values`` is draws × genes, and larger values are more interesting."""

    def __init__(self, members: sparse.csr_array, values: np.ndarray) -> None:
        self.members, self.values = members, values
        self.terms, self.universe = members.shape
        self.sizes = np.tile(np.diff(members.indptr), len(values))

    @abstractmethod
    def without(self, nodes: Ints, removed: sparse.csr_array) -> tuple[Floats, Floats]:
        """The statistic and p-value of each node, without the members in its row of ``removed``."""

    @cached_property
    def classic(self) -> tuple[Floats, Floats]:
        """The statistic and p-value of every node, with all its members."""
        nothing = sparse.csr_array((len(self.sizes), self.universe), dtype=bool)
        return self.without(np.arange(len(self.sizes)), nothing)

    @property
    def in_graph(self) -> Bools:
        """The nodes that count as children of their parents."""
        return np.ones(len(self.sizes), dtype=bool)

    def at_entries(self, values: np.ndarray, nodes: Ints, matrix: sparse.csr_array) -> np.ndarray:
        """From draws × genes, the value for each entry of a nodes × genes matrix."""
        if len(values) == 1:
            return values[0][matrix.indices]
        return values.ravel()[np.repeat(nodes // self.terms * self.universe, np.diff(matrix.indptr)) + matrix.indices]


class FisherTest(TermTest):
    """Over-representation of the picked genes, whose value is ``True``. The statistic is their count."""

    def __init__(self, members: sparse.csr_array, values: Bools) -> None:
        super().__init__(members, values)
        self.hits = self.hits_in(members)
        self.picked = np.repeat(values.sum(axis=1), self.terms)

    @property
    def in_graph(self) -> Bools:
        return self.hits > 0

    @cached_property
    def classic(self) -> tuple[Floats, Floats]:
        # Within a draw, thousands of terms share a few hundred pairs of hits and size.
        draw, base = np.arange(len(self.hits)) // self.terms, self.universe + 1
        _, first, same = np.unique(
            (draw * base + self.sizes) * base + self.hits, return_index=True, return_inverse=True
        )
        return self.hits.astype(float), self.of_totals(first, self.hits[first], self.sizes[first])[same]

    def hits_in(self, genes: sparse.csr_array) -> Ints:
        """For each node, the picked genes in its term's row."""
        return (genes @ self.values.T.astype(np.int32)).T.ravel()

    def without(self, nodes: Ints, removed: sparse.csr_array) -> tuple[Floats, Floats]:
        hits = self.hits[nodes] - row_sums(self.at_entries(self.values, nodes, removed), removed)
        return hits, self.of_totals(nodes, hits, self.sizes[nodes] - np.diff(removed.indptr))

    def of_totals(self, nodes: Ints, hits: np.ndarray, sizes: np.ndarray) -> Floats:
        """The p-value when the nodes' hits and members count for only this much, rounded down."""
        pvals, some = np.ones(len(nodes)), hits >= 1
        nodes, hits, sizes = nodes[some], hits[some].astype(np.int64), sizes[some].astype(np.int64)
        picked, universe = self.picked[nodes] - self.hits[nodes] + hits, self.universe - self.sizes[nodes] + sizes
        pvals[some] = hypergeometric(hits, sizes, picked, universe)
        return pvals


class KolmogorovSmirnovTest(TermTest):
    """One-sided: how far the members' share runs ahead of the other genes', from the largest value down."""

    def without(self, nodes: Ints, removed: sparse.csr_array) -> tuple[Floats, Floats]:
        marked = self.members[nodes % self.terms].astype(np.int8) + removed
        counts, starts = np.diff(marked.indptr), marked.indptr[:-1]
        sizes, others = counts - np.diff(removed.indptr).astype(np.int64), self.universe - counts.astype(np.int64)
        # One sort of packed numbers orders each node's members by rank, and keeps with each whether it stays.
        row = np.repeat(np.arange(len(nodes)), counts)
        packed = np.sort(row << 32 | self.at_entries(self._ranks, nodes, marked) << 1 | (marked.data == 1))
        stays = packed & 1
        ahead = np.cumsum(stays)
        ahead -= (ahead - stays)[starts][row]
        others_ahead = ((packed & 0xFFFFFFFF) >> 1) - (np.arange(len(row)) - starts[row] + 1)
        # Within a run of ties the last member leads most, so the order of tied genes cannot matter.
        lead = np.maximum(np.maximum.reduceat(ahead * others[row] - others_ahead * sizes[row], starts), 0)
        pairs = sizes * others
        distance = lead / np.maximum(pairs, 1)
        pvals = np.exp(-2 * distance**2 * pairs / np.maximum(sizes + others, 1))
        exact = np.flatnonzero((lead > 0) & (pairs < _EXACT_PAIRS))
        pvals[exact] = list(map(_smirnov_tail, sizes[exact].tolist(), others[exact].tolist(), lead[exact].tolist()))
        return distance, pvals

    @cached_property
    def _ranks(self) -> Ints:
        return _count_at_least(self.values)


class WelchTest(TermTest):
    """One-sided: the members' mean against the other genes'. A side with one gene is tested by that gene's rank."""

    def without(self, nodes: Ints, removed: sparse.csr_array) -> tuple[Floats, Floats]:
        members = self.members[nodes % self.terms]
        staying = members > removed
        sizes, others = np.diff(staying.indptr), self.universe - np.diff(members.indptr)
        centered = self.values - self.values.mean(axis=1, keepdims=True)
        own, inside = self.at_entries(centered, nodes, staying), self.at_entries(centered, nodes, members)
        total, squares = ((centered**power).sum(axis=1)[nodes // self.terms] for power in (1, 2))
        with np.errstate(divide="ignore", invalid="ignore"):
            mean, other_mean = row_sums(own, staying) / sizes, (total - row_sums(inside, members)) / others
            spread = row_sums((own - np.repeat(mean, sizes)) ** 2, staying)
            other_spread = np.maximum(squares - row_sums(inside**2, members) - others * other_mean**2, 0)
            error, other_error = spread / sizes / (sizes - 1), other_spread / others / (others - 1)
            df = (error + other_error) ** 2 / (error**2 / (sizes - 1) + other_error**2 / (others - 1))
            testable = (sizes > 1) & (others > 1) & (spread + other_spread > 1e-12 * squares)
            t = np.where(testable, (mean - other_mean) / np.sqrt(error + other_error), 0)
        pvals = np.where(testable, special.stdtr(df, -t), 1)
        for row in np.flatnonzero(np.minimum(sizes, others) == 1).tolist():
            values = self.values[nodes[row] // self.terms]
            rivals = np.delete(values, _row(members, row)) >= values[_row(staying, row), None]
            pvals[row] = (1 + rivals.sum()) / (sizes[row] + others[row] + 1)
        return t, pvals


class SumTest(TermTest):
    """One-sided: the sum of the members' scores against that of as many random genes."""

    def without(self, nodes: Ints, removed: sparse.csr_array) -> tuple[Floats, Floats]:
        staying = self.members[nodes % self.terms] > removed
        sums, sizes = row_sums(self.at_entries(self.values, nodes, staying), staying), np.diff(staying.indptr)
        pvals = np.ones(len(nodes))
        for draw in np.unique(nodes // self.terms).tolist():
            rows, scores = np.flatnonzero(nodes // self.terms == draw), self.values[draw]
            center, spread = scores.mean(), scores.std() or 1
            bins, values = binned((scores - center) / spread)
            in_bin = sparse.csr_array((np.ones(len(bins)), (np.arange(len(bins)), bins)))
            counts = np.bincount(bins) - (removed[rows] @ in_bin).toarray()
            # Scores on a lattice, such as counts, reach their own sum from half a step below it.
            steps = np.diff(np.unique(scores))
            reached = sums[rows] - sizes[rows] * center - (steps.min() / 2 if steps.size else 0)
            pvals[rows] = sum_tail(values, counts, sizes[rows], reached / spread)
            # One gene has only its rank.
            for row in rows[sizes[rows] == 1].tolist():
                pvals[row] = np.mean(np.delete(scores, _row(removed, row)) >= sums[row])
        return sums, pvals


class SetTest(TermTest):
    """Any test of the members themselves, for one draw. It gives a row for each set, from its statistic to its p."""

    def __init__(self, members: sparse.csr_array, test: Callable[[sparse.csr_array], Floats]) -> None:
        super().__init__(members, np.empty((1, 0)))
        self._test = test

    def without(self, nodes: Ints, removed: sparse.csr_array) -> tuple[Floats, Floats]:
        results = self._test(self.members[nodes] > removed)
        return results[:, 0], results[:, -1]


#: The tests that need only a value for each gene.
TESTS: dict[str, type[TermTest]] = {"fisher": FisherTest, "ks": KolmogorovSmirnovTest, "t": WelchTest, "sum": SumTest}


def row_sums(entries: np.ndarray, matrix: sparse.csr_array) -> Floats:
    """Each row's sum, had the matrix held these entries."""
    sums, filled = np.zeros(matrix.shape[0]), np.diff(matrix.indptr) > 0
    sums[filled] = np.add.reduceat(entries, matrix.indptr[:-1][filled], dtype=float)
    return sums


def _row(matrix: sparse.csr_array, row: int) -> Ints:
    return matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]


def _count_at_least(values: Floats) -> Ints:
    """For each value, how many of its row are at least as large."""
    return np.array([len(row) - np.searchsorted(np.sort(row), row) for row in values], dtype=np.int64)


@lru_cache(maxsize=1 << 16)
def _smirnov_tail(members: int, others: int, lead: int) -> float:
    """The share of orderings in which, at some point, members so far × others - others so far × members ≥ lead."""
    # Reading an ordering backwards swaps the two sides, so the loop can be over the shorter.
    short, long = sorted((members, others))
    # Orderings are lattice paths. Counting those that reach the lead, not the rest, keeps small tails accurate.
    paths, reached = np.ones(long + 1), np.zeros(long + 1)
    for step in range(1, short + 1):
        edge = max((step * long - lead) // short + 1, 0)
        reached[:edge] = paths[:edge]
        paths, reached = np.cumsum(paths), np.cumsum(reached)
    return reached[-1] / paths[-1]
