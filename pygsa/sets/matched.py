"""Gene sets laid over the genes of one data set."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import sparse

from pygsa.stats.arrays import Bools, Floats, Ints

if TYPE_CHECKING:
    from pygsa.sets.gene_sets import GeneSets


@dataclass(frozen=True, eq=False)
class MatchedSets:
    """The sets to test. There may be none."""

    names: np.ndarray
    descriptions: np.ndarray
    genes: pd.Index
    #: Boolean, sets × genes. A row's indices are in no particular order.
    incidence: sparse.csr_array
    #: The collection that they came from, for tests that need its graph.
    collection: "GeneSets"

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(self.incidence.indptr).astype(np.int64)

    def members(self, row: int) -> Ints:
        """Positions of one set's genes."""
        return self.incidence.indices[self.incidence.indptr[row] : self.incidence.indptr[row + 1]]

    def take(self, rows: Ints) -> "MatchedSets":
        """Only these sets."""
        return replace(
            self, names=self.names[rows], descriptions=self.descriptions[rows], incidence=self.incidence[rows]
        )

    def drivers(self, scores: Floats, signs: Floats | None = None, *, eligible: Bools | None = None) -> list[str]:
        """The ``genes`` column: each set's eligible members that score in its direction, strongest first.

        A set whose sign is 0, as all are by default, lists members of both directions.
        """
        signs = np.zeros(len(self)) if signs is None else np.sign(signs)
        texts = np.full(len(self), "", dtype=object)
        for sign, strength in ((1, scores), (-1, -scores), (0, np.abs(scores))):
            if (rows := np.flatnonzero(signs == sign)).size:
                counted = strength > 0 if eligible is None else eligible & ((strength > 0) | (sign == 0))
                texts[rows] = self.strongest(strength, rows=rows, among=counted)
        return texts.tolist()

    def strongest(
        self, strength: Floats, *, rows: Ints | None = None, among: Bools | None = None, counts: Ints | None = None
    ) -> list[str]:
        """Members joined by ``;``, strongest first, ties by name: those ``among`` some genes, the first ``counts``."""
        names = self.genes.to_numpy()
        order = np.arange(len(names)) if among is None else np.flatnonzero(among)
        order = order[np.argsort(-strength[order])]
        if np.any(np.diff(strength[order]) == 0):
            order = order[np.lexsort((names[order].astype(str), -strength[order]))]
        incidence = self.incidence if rows is None else self.incidence[rows]
        # Converting between row and column order sorts each set's members in linear time.
        ranked = incidence[:, order].tocsc().tocsr()
        starts, stops = ranked.indptr[:-1], ranked.indptr[1:]
        if counts is not None:
            stops = np.minimum(stops, starts + counts)
        listed = names[order][ranked.indices].tolist()
        return [";".join(listed[start:stop]) for start, stop in zip(starts.tolist(), stops.tolist(), strict=True)]
