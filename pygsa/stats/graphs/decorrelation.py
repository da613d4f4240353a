"""Tests along a graph of terms, which keep a term from taking credit for the genes of its relatives.

elim and weight are from Alexa, Rahnenführer and Lengauer (2006), and parent-child from Grossmann et al. (2007).
Terms of one level never depend on each other, so each level is one batch, over all draws. "Nodes" are as in
``term_tests``. Every algorithm gives a p-value for each node.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pygsa._messages import check_choice, check_count, check_numbers, check_share, option
from pygsa.stats.arrays import TINY, Bools, Floats, Ints
from pygsa.stats.graphs.term_graph import TermGraph
from pygsa.stats.graphs.term_tests import TESTS, FisherTest, TermTest, row_sums
from pygsa.stats.per_set.counts import hypergeometric

ALGORITHMS = ("classic", "elim", "weight", "weight01", "lea", "parentchild")
# lea leaves a term alone above this p-value.
_HOPELESS = 0.9
# weight takes p-values below this to be alike.
_NEGLIGIBLE = 1e-50
# P-values that are equal in exact arithmetic must compare as equal.
_ROUNDING = 1 + 1e-12


@dataclass(frozen=True)
class Algorithm:
    """One algorithm with its test and settings, under the names of ``tl.topgo``'s keywords."""

    algorithm: str
    test: str = "fisher"
    cutoff: float = 0.01
    depth: int = 2
    join: str = "union"

    def __post_init__(self) -> None:
        check_numbers(Algorithm.__annotations__, vars(self))
        check_choice("algorithm", self.algorithm, ALGORITHMS)
        check_choice("test", self.test, [*TESTS, "globaltest"])
        check_choice("way to join parents", self.join, ("union", "intersection"))
        check_count("depth", self.depth)
        check_share("cutoff", self.cutoff, 0.01)
        if self.algorithm in ("weight", "parentchild") and self.test != "fisher":
            raise ValueError(
                f"{self.algorithm} counts genes, so it needs {option('test', 'fisher')}. "
                "For scores, use weight01 or elim."
            )

    def pvals(self, graph: TermGraph, test: TermTest) -> Floats:
        """The p-values, as draws × terms."""
        if self.algorithm == "elim":
            pvals = elim(graph, test, self.cutoff)
        elif self.algorithm == "weight01":
            pvals = weight01(graph, test)
        elif self.algorithm == "lea":
            pvals = lea(graph, test, self.depth)
        elif self.algorithm == "weight" and isinstance(test, FisherTest):
            pvals = weight(graph, test)
        elif self.algorithm == "parentchild" and isinstance(test, FisherTest):
            pvals = parent_child(graph, test, self.join)
        else:
            pvals = test.classic[1]
        return pvals.reshape(len(test.values), len(graph))

    def needed_for(self, graph: TermGraph, wanted: Bools) -> Bools:
        """The terms that the p-values of the wanted ones depend on."""
        if self.algorithm in ("weight", "parentchild"):
            wanted = wanted | graph.children @ wanted
        if self.algorithm in ("weight", "elim"):
            return graph.lineage @ wanted
        for _ in range({"weight01": 1, "lea": self.depth}.get(self.algorithm, 0)):
            wanted = wanted | graph.parents @ wanted
        return wanted


def elim(graph: TermGraph, test: TermTest, cutoff: float) -> Floats:
    """From the bottom up, remove the genes of each significant term from all its ancestors."""
    pvals, level = test.classic[1].copy(), np.tile(graph.level, len(test.values))
    losers = takers = np.zeros(0, dtype=np.int64)
    for current in np.unique(graph.level)[::-1]:
        here = level[losers] == current
        _retest(pvals, test, losers[here], takers[here])
        significant = np.flatnonzero((level == current) & (pvals <= cutoff * _ROUNDING))
        if significant.size:
            row, above = _linked(graph.lineage, significant)
            losers, takers = np.append(losers[~here], above), np.append(takers[~here], significant[row])
    return pvals


def weight01(graph: TermGraph, test: TermTest) -> Floats:
    """Test each term without the genes of its children, as topGO does whatever their p-values."""
    pvals, children = test.classic[1].copy(), np.flatnonzero(test.in_graph)
    row, parents = _linked(graph.parents, children)
    _retest(pvals, test, parents, children[row])
    return pvals


def lea(graph: TermGraph, test: TermTest, depth: int) -> Floats:
    """Test each term without the genes of near descendants that do at least as well, and keep the worse result."""
    near = graph.children
    for _ in range(min(depth, graph.level.max()) - 1):
        near = graph.children + near @ graph.children
    classic = test.classic[1]
    pvals, nodes = classic.copy(), np.flatnonzero(classic <= _HOPELESS)
    row, below = _linked(near, nodes)
    better = classic[below] <= classic[nodes[row]] * _ROUNDING
    _retest(pvals, test, nodes[row[better]], below[better])
    return np.maximum(pvals, classic)


def parent_child(graph: TermGraph, test: FisherTest, join: str) -> Floats:
    """Test each term among the genes of its parents."""
    pool = graph.parents.astype(np.int32) @ test.members
    parent_counts = np.diff(graph.parents.indptr)
    pool.data = pool.data >= (1 if join == "union" else np.repeat(parent_counts, np.diff(pool.indptr)))
    universe, picked = np.tile(pool.sum(axis=1), len(test.values)), test.hits_in(pool)
    pvals, tested = np.ones(len(universe)), test.in_graph & (universe > 0)
    pvals[tested] = hypergeometric(test.hits[tested], test.sizes[tested], picked[tested], universe[tested])
    return pvals


def weight(graph: TermGraph, test: FisherTest) -> Floats:
    """Compare each term with its children, and weigh down the genes of whichever side does worse."""
    pvals, level = test.classic[1].copy(), np.tile(graph.level, len(test.values))
    hits, sizes, shrink = test.hits.astype(float), test.sizes.astype(float), np.full(len(pvals), np.inf)
    # Each entry lowers, in a loser, the weight of a taker's genes. Logs to base 2 keep a weight of a half exact.
    losers = takers = np.zeros(0, dtype=np.int64)
    logs = np.zeros(0)
    for current in np.unique(graph.level)[::-1]:
        nodes = np.flatnonzero((level == current) & test.in_graph)
        row, children = _linked(graph.children, nodes)
        row, children = row[test.in_graph[children]], children[test.in_graph[children]]
        here = level[losers] == current
        lowered = _genes_of(test, np.searchsorted(nodes, losers[here]), takers[here], len(nodes), logs[here])
        losers, takers, logs = losers[~here], takers[~here], logs[~here]
        while nodes.size:
            hits[nodes], sizes[nodes] = _weighted_totals(test, nodes, lowered)
            pvals[nodes] = test.of_totals(nodes, hits[nodes], sizes[nodes])
            ratio, damping = _compare(pvals[nodes[row]], pvals[children])
            wins = ratio > 1
            beaten = np.bincount(row[wins], minlength=len(nodes)) > 0
            settled = ~beaten[row]
            np.minimum.at(shrink, children[settled], (damping * ratio)[settled])

            nodes, row = nodes[beaten], (np.cumsum(beaten) - 1)[row]
            winners, log_factors = children[wins], np.log2(damping[wins] / ratio[wins])
            lowered = lowered[beaten] + _genes_of(test, row[wins], winners, len(nodes), log_factors)
            win, above = _linked(graph.lineage, nodes[row[wins]])
            win, above = win[level[above] < current], above[level[above] < current]
            losers, takers = np.append(losers, above), np.append(takers, winners[win])
            logs = np.append(logs, log_factors[win])
            row, children = row[~settled & ~wins], children[~settled & ~wins]
    worse = np.flatnonzero(np.isfinite(shrink))
    pvals[worse] = test.of_totals(worse, hits[worse] * shrink[worse], sizes[worse] * shrink[worse])
    return pvals


def _compare(parent: Floats, child: Floats) -> tuple[Floats, Floats]:
    """How many times better each child does than its parent, a tie counting as two, and a damping for small p."""
    small = child <= _NEGLIGIBLE
    ratio = np.where(np.abs(parent - child) <= small * _NEGLIGIBLE, 2, parent / (child + small * _NEGLIGIBLE))
    return ratio, 1 / (1 - (np.log(np.maximum(parent, TINY)) + np.log(np.maximum(child, TINY))) / 2)


def _weighted_totals(test: FisherTest, nodes: Ints, log_weights: sparse.csr_array) -> tuple[Floats, Floats]:
    """The weight of each node's hits, and of its members. Those without an entry weigh 1."""
    weights, picked = np.exp2(log_weights.data), test.at_entries(test.values, nodes, log_weights)
    hits = test.hits[nodes] - row_sums(picked, log_weights) + row_sums(weights * picked, log_weights)
    return hits, test.sizes[nodes] - np.diff(log_weights.indptr) + row_sums(weights, log_weights)


def _retest(pvals: Floats, test: TermTest, losers: Ints, takers: Ints) -> None:
    """Replace the p-value of each loser by that without the genes of its takers."""
    if losers.size:
        nodes, row = np.unique(losers, return_inverse=True)
        pvals[nodes] = test.without(nodes, _genes_of(test, row, takers, len(nodes), np.ones(len(row), bool)))[1]


def _genes_of(test: TermTest, rows: Ints, nodes: Ints, count: int, values: np.ndarray) -> sparse.csr_array:
    """A count × genes matrix, where each node adds its value to its genes in its row."""
    positions = rows.astype(np.int32), (nodes % test.terms).astype(np.int32)
    return sparse.csr_array((values, positions), (count, test.terms)) @ test.members


def _linked(links: sparse.csr_array, nodes: Ints) -> tuple[Ints, Ints]:
    """For each link from one of the nodes: that node's position among them, and the node that it leads to."""
    terms = nodes % links.shape[0]
    found = links[terms]
    row = np.repeat(np.arange(len(nodes)), np.diff(found.indptr))
    return row, (nodes - terms)[row] + found.indices
