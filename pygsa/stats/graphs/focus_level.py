"""Family-wise error control on a graph of nested terms, by the focus level method (Goeman and Mansmann 2008).

The terms of the focus level are tested as by Holm. Below a rejected one, its descendants are cut into disjoint pieces,
the atoms, and a descendant is rejected once every union of atoms that holds its own is. A term above a rejected one
is rejected with it. A focus term keeps its share of the error rate until all of its descendants are rejected.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy import sparse

from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.graphs.term_graph import TermGraph


@dataclass(frozen=True, eq=False)
class Branch:
    """One term and what lies below it."""

    term: int
    descendants: list[int]
    atoms: list[frozenset[int]]
    #: For each descendant, a bit for each atom that lies inside it.
    unions: list[int]


def find_focus(graph: TermGraph, members: sparse.csr_array, most_atoms: int) -> list[Branch]:
    """The most general terms whose branches, and all branches within them, have at most so many atoms."""
    below, small = graph.lineage.T.tocsr().sorted_indices(), np.zeros(len(graph), dtype=bool)
    genes: dict[int, frozenset[int]] = {}
    branches = {}
    for level in np.unique(graph.level)[::-1]:
        for term in np.flatnonzero((graph.level == level) & ~(graph.children @ ~small)).tolist():
            descendants = [other for other in _row(below, term) if other != term]
            sets = [genes[other] for other in descendants]
            if len(atoms := _atoms(sets)) <= most_atoms:
                unions = [sum(1 << place for place, atom in enumerate(atoms) if atom <= own) for own in sets]
                small[term], genes[term] = True, frozenset(_row(members, term))
                branches[term] = Branch(term, descendants, atoms, unions)
    return [branches[term] for term in np.flatnonzero(small & ~(graph.parents @ small)).tolist()]


def focus_level(
    graph: TermGraph, focus: list[Branch], pvals: Floats, genes: int, test: Callable[[sparse.csr_array], Floats]
) -> Floats:
    """Each term's adjusted p-value. ``test`` gives the p-values of a Boolean matrix of sets × genes."""
    if not focus:
        return np.ones(len(graph))
    unions, above, count = _Unions(focus, genes, test), graph.lineage.T.tocsr(), len(focus)
    tops = np.array([branch.term for branch in focus])
    # No adjusted p-value under 1 rests on a union whose own is over this limit, which rises as branches are finished.
    limit = 0.0
    while limit < 1 / max(count, 1):
        limit = 1.25 / max(count, 1)
        # A term's level is the least share of the error rate that rejects it. What one branch rejects helps another.
        levels, known = np.full(len(graph), np.inf), np.zeros(0)
        levels[tops] = pvals[tops]
        while not np.array_equal(known, known := np.minimum(levels, limit)):
            np.minimum.at(levels, unions.terms, unions.closed(levels, limit))
            levels = np.minimum.reduceat(levels[above.indices], above.indptr[:-1])
        finished = np.sort(np.maximum.reduceat(levels[above[tops].indices], above[tops].indptr[:-1]))
        count = int((finished > limit).sum())
    # Holm's steps, at which one branch after another gives up its share.
    steps = np.append(0, np.maximum.accumulate(finished * np.arange(len(focus), 0, -1)))
    before = np.searchsorted(finished, levels)
    return np.minimum(np.maximum(steps[before], levels * np.maximum(len(focus) - before, 1)), 1)


class _Unions:
    """Every union of each branch's atoms, end to end, and as many of their p-values as have been needed."""

    def __init__(self, focus: list[Branch], genes: int, test: Callable[[sparse.csr_array], Floats]) -> None:
        counts = np.array([len(branch.atoms) for branch in focus])
        starts, owner = np.cumsum(2**counts) - 2**counts, np.repeat(np.arange(len(focus)), 2**counts)
        self._bits, self._counts = np.arange(len(owner)) - starts[owner], counts[owner]
        self._first_atom, self._tops = (np.cumsum(counts) - counts)[owner], np.array([b.term for b in focus])[owner]
        atoms = [atom for branch in focus for atom in branch.atoms]
        held, ends = np.fromiter(chain(*atoms), np.int32), np.cumsum([0, *map(len, atoms)])
        self._atoms = sparse.csr_array((np.ones(len(held), bool), held, ends), (len(atoms), genes))
        self._pvals, self._test = np.full(len(owner), np.nan), test
        #: Each descendant, once for each of its branches, and the place of its union.
        self.terms = np.array([term for branch in focus for term in branch.descendants], dtype=np.intp)
        self._places = np.array([at + bits for at, b in zip(starts, focus, strict=True) for bits in b.unions], np.intp)

    def closed(self, levels: Floats, limit: float) -> Floats:
        """For each of ``terms``, the level that rejects all unions that hold its own. Over the limit, it is a bound."""
        largest, wanted, most = levels[self._tops], np.zeros(len(self._tops), dtype=bool), self._counts.max()
        # A union falls untested with any term that it holds.
        implied = np.full(len(largest), np.inf)
        np.minimum.at(implied, self._places, levels[self.terms])
        for atom in range(most):
            here = np.flatnonzero(implied <= limit)
            np.minimum.at(implied, self._with(atom, here), implied[here])

        def test(places: Ints) -> None:
            places = places[(largest[places] <= limit) & (implied[places] > largest[places])]
            largest[places] = np.maximum(largest[places], np.minimum(self._tested(places), implied[places]))

        # A term's own union is the likeliest to fail, and then none above it needs a test.
        test(np.unique(self._places))
        wanted[self._places] = largest[self._places] <= limit
        for atom in range(most):
            wanted[self._with(atom, np.flatnonzero(wanted))] = True
        places = np.flatnonzero(wanted)
        missing = self._counts[places] - np.bitwise_count(self._bits[places])
        for here in (places[missing == count] for count in range(most)):
            for atom in range(most):
                largest[here] = np.maximum(largest[here], largest[self._with(atom, here)])
            test(here)
        return largest[self._places]

    def _with(self, atom: int, places: Ints) -> Ints:
        """The places of these unions with one more atom, where they lack it."""
        return places + ((atom < self._counts[places]) * ~self._bits[places] & 1 << atom)

    def _tested(self, places: Ints) -> Floats:
        if (new := places[np.isnan(self._pvals[places])]).size:
            row, atom = np.nonzero(self._bits[new, None] >> np.arange(self._counts.max()) & 1)
            positions = row.astype(np.int32), (self._first_atom[new][row] + atom).astype(np.int32)
            chosen = sparse.csr_array((np.ones(len(row), bool), positions), (len(new), self._atoms.shape[0]))
            self._pvals[new] = self._test(chosen @ self._atoms)
        return self._pvals[places]


def _atoms(sets: list[frozenset[int]]) -> list[frozenset[int]]:
    """Disjoint pieces that cover the sets: again and again, the smallest of what is left of them."""
    atoms = []
    while sets := sorted(filter(None, sets), key=len):
        atoms.append(sets[0])
        sets = [rest - atoms[-1] for rest in sets[1:]]
    return atoms


def _row(matrix: sparse.csr_array, row: int) -> list[int]:
    return matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]].tolist()
