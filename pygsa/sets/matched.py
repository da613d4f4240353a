"""Gene sets laid over the genes of one data set."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from pygsa.sets.weights import absolute, unless_plain, with_values
from pygsa.stats.arrays import TINY, Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class MatchedSets:
    """The sets to test. There may be none."""

    names: np.ndarray
    descriptions: np.ndarray
    genes: pd.Index
    #: Boolean, sets × genes. A row's indices are in no particular order.
    incidence: sparse.csr_array
    #: The collection that they came from, for tests that need its graph.
    collection: Mapping[str, tuple[str, ...]]
    #: Sets × genes, with the entries of ``incidence``. ``None`` where every member weighs 1.
    weights: sparse.csr_array | None = None

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(self.incidence.indptr).astype(np.int64)

    @property
    def signed(self) -> bool:
        """Whether any member has a negative weight."""
        return self.weights is not None and bool((self.weights.data < 0).any())

    @cached_property
    def weighted(self) -> sparse.csr_array:
        """The matrix to sum genes with: the incidence, or the weights, scaled to a mean size of 1 in each set.

        Either way, a sum over ``sizes`` is a mean, and the unit of the weights does not matter.
        """
        if self.weights is None:
            return self.incidence
        scales = self.sizes / np.maximum(absolute(self.weights).sum(axis=1), TINY)
        return with_values(self.weights, self.weights.data * np.repeat(scales, self.sizes))

    def members(self, row: int) -> Ints:
        """Positions of one set's genes."""
        return self.incidence.indices[self.incidence.indptr[row] : self.incidence.indptr[row + 1]]

    def take(self, rows: Ints) -> "MatchedSets":
        """Only these sets."""
        weights = None if self.weights is None else unless_plain(self.weights[rows])
        names, descriptions = self.names[rows], self.descriptions[rows]
        return replace(self, names=names, descriptions=descriptions, incidence=self.incidence[rows], weights=weights)

    def take_genes(self, columns: Ints) -> "MatchedSets":
        """Only these genes, by position. A set may be left empty."""
        weights = None if self.weights is None else unless_plain(self.weights[:, columns])
        return replace(self, genes=self.genes[columns], incidence=self.incidence[:, columns], weights=weights)

    def drivers(self, scores: Floats, signs: Floats | None = None, *, eligible: Bools | None = None) -> list[str]:
        """The ``genes`` column: each set's eligible members that score in its direction, strongest first.

        A set whose sign is 0, as all are by default, lists members of both directions. A member's score counts times
        its weight.
        """
        if self.weights is not None:
            # Each member becomes a gene of its own, since a gene weighs differently in each set.
            at, count = self.weights.indices, self.weights.nnz
            entries = sparse.csr_array(
                (np.ones(count, bool), np.arange(count), self.weights.indptr), (len(self), count)
            )
            apart = replace(self, genes=self.genes[at], incidence=entries, weights=None)
            return apart.drivers(
                scores[at] * self.weights.data, signs, eligible=None if eligible is None else eligible[at]
            )
        # Without eligible genes to go by, one that did not move at all drives nothing.
        counted = scores != 0 if eligible is None else eligible
        # A byte for each member: one bit says that it may be listed, and two others which way it moved.
        ways = (counted * (1 + 2 * (scores > 0) + 4 * (scores < 0))).astype(np.uint8)
        signs = np.zeros(len(self)) if signs is None else np.asarray(signs)
        wanted = ((signs == 0) + 2 * (signs > 0) + 4 * (signs < 0)).astype(np.uint8)
        listed = (ways.take(self.incidence.indices) & np.repeat(wanted, self.sizes)) > 0
        return self._joined(np.abs(scores), listed, None)

    def strongest(
        self, strength: Floats, *, rows: Ints | None = None, among: Bools | None = None, counts: Ints | None = None
    ) -> list[str]:
        """Members joined by ``;``, strongest first, ties by name: those ``among`` some genes, the first ``counts``."""
        sets = self if rows is None else self.take(rows)
        return sets._joined(strength, None if among is None else among.take(sets.incidence.indices), counts)

    def _joined(self, strength: Floats, listed: Bools | None, counts: Ints | None) -> list[str]:
        """``listed`` picks from the entries of the incidence matrix."""
        names, genes, bounds = self.genes.to_numpy(), self.incidence.indices, self.incidence.indptr
        if listed is not None:
            # Taking by position is several times quicker than by a mask that is true at random.
            places = np.flatnonzero(listed)
            genes, bounds = genes.take(places), np.searchsorted(places, bounds)
        order = np.flatnonzero(np.bincount(genes))
        order = order[np.argsort(-strength[order])]
        if np.any(strength[order[1:]] == strength[order[:-1]]):
            order = order[np.lexsort((names[order].astype(str), -strength[order]))]
        # One sort puts every set's members in order: the set's number is the high part of the key.
        key_type = np.int32 if len(self) * len(order) < 2**31 else np.int64
        rank = np.empty(len(names), dtype=key_type)
        rank[order] = np.arange(len(order))
        firsts = np.repeat(np.arange(len(self), dtype=key_type) * len(order), np.diff(bounds))
        ranked = names[order].take(np.sort(firsts + rank.take(genes)) - firsts).tolist()
        starts, stops = bounds[:-1], bounds[1:] if counts is None else np.minimum(bounds[1:], bounds[:-1] + counts)
        return [";".join(ranked[start:stop]) for start, stop in zip(starts.tolist(), stops.tolist(), strict=True)]
