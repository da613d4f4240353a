"""The first plain draws, and what they gave for the sets that are still open. Splitting learns from them."""

from functools import cached_property

import numpy as np

from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.draws import Draws

_MOST_DRAWS = 1024


class FirstRound:
    def __init__(self, source: Draws, observed: Floats) -> None:
        self._source, self._observed, self._count = source, observed, 0
        self._blocks: list[tuple[Ints, Floats]] = []

    def keep(self, null: Floats, rows: Ints) -> None:
        """Take the next block of all sets' statistics. A set that is once missing from ``rows`` is forgotten."""
        if self._count < _MOST_DRAWS:
            self._blocks.append((rows, (null[:, rows] - self._observed[rows]).astype(np.float32)))
            self._count += len(null)

    @cached_property
    def draws(self) -> np.ndarray:
        return self._source.first(self._count)

    def distances(self, rows: Ints) -> Floats:
        """Draws × sets: each statistic less the observed one."""
        return np.vstack([block[:, kept.searchsorted(rows)] for kept, block in self._blocks], dtype=float)

    def statistics(self, rows: Ints) -> Floats:
        """Sets × draws."""
        return (self.distances(rows) + self._observed[rows]).T
