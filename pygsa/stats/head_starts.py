"""A climb's first population, which leans towards its set's tail.

Most statistics rise along one direction in the space of draws, which the plain draws show. How far a draw lies that way
costs almost nothing to find, so the first population is picked from a far larger pool, the further the likelier.
Weights undo the preference: a poor direction costs precision, and biases nothing.
"""

from collections.abc import Callable
from typing import Self

import numpy as np
from scipy import linalg

from pygsa.stats.arrays import TINY, Floats, Ints
from pygsa.stats.climbs import POPULATION, Start, pick
from pygsa.stats.draws import Draws, Space

#: The most draws in a pool.
POOL = 24 * POPULATION
# With more coordinates the pool would cost more than it saves, and with fewer draws no direction shows.
_MOST_COORDINATES, _DRAWS_PER_COORDINATE = 300, 3
# The log of a draw's preference rises this much with each deviation that it predicts, and up to this many deviations.
_LEAN, _FURTHEST = 2.9, 2.5

#: From some sets and a generator to their first populations.
Starts = Callable[[Ints, np.random.Generator], Start]


def plain_starts(source: Draws) -> Starts:
    """First populations that lean nowhere."""

    def start(sets: Ints, generator: np.random.Generator) -> Start:
        places = np.tile(np.arange(POPULATION), (len(sets), 1))
        return Start(source.fresh(generator, POPULATION)[places], np.full(places.shape, 1 / POPULATION), places)

    return start


class Directions:
    """Regresses each set's null statistics on the coordinates of their draws, as a ``watch``."""

    def __init__(self, source: Draws, space: Space, observed: Floats) -> None:
        self._source, self._space, self._observed, self._count = source, space, observed, 0
        # A column of ones comes first.
        width = 1 + source.width
        self._gram, self._products = np.zeros((width, width)), np.zeros((width, len(observed)))

    @classmethod
    def if_learnable(cls, source: Draws, observed: Floats, draws: int) -> Self | None:
        most = min(_MOST_COORDINATES, draws / _DRAWS_PER_COORDINATE)
        return cls(source, source.space, observed) if source.space and source.width <= most else None

    def watch(self, null: Floats) -> None:
        draws = self._source.block(range(self._count, self._count + len(null)))
        points = np.column_stack([np.ones(len(null)), self._space.coordinates(draws)])
        self._count += len(null)
        self._gram += points.T @ points
        self._products += points.T @ (null - self._observed)

    def starts(self, deviations: Floats, signs: Floats | None) -> Starts:
        """``signs`` says which tail each set's start leans to. Without them it leans to both."""
        slopes = (self._slopes(deviations) * (1 if signs is None else signs[:, None])).astype(np.float32)
        pool = self._source.fresh(self._source.aside(2), POOL)
        points = self._space.coordinates(pool)

        def start(sets: Ints, generator: np.random.Generator) -> Start:
            # Relabelled, the pool is as good as a new one.
            order = self._space.relabel(generator)
            predicted = slopes[sets][:, np.argsort(order)] @ points.T
            np.clip(np.abs(predicted, out=predicted) if signs is None else predicted, 0, _FURTHEST, out=predicted)
            chances = np.exp(np.multiply(predicted, _LEAN, out=predicted), out=predicted)
            places = pick(chances, POPULATION, generator)
            picked = np.take_along_axis(chances, places, axis=1).astype(float)
            weights = chances.mean(axis=1, keepdims=True) / picked / POPULATION
            return Start(pool.take(places, axis=0).take(order, axis=-1), weights, places)

        return start

    def _slopes(self, deviations: Floats) -> Floats:
        """Sets × coordinates, for standardised statistics, less the share that chance would explain."""
        means = self._gram[0, 1:] / self._count
        gram = self._gram[1:, 1:] - np.outer(means, self._gram[0, 1:])
        products = (self._products[1:] - np.outer(means, self._products[0])) / np.where(deviations, deviations, np.inf)
        inverse, rank = linalg.pinvh(gram, rtol=1e-9, return_rank=True)
        slopes = inverse @ products
        explained = np.minimum((slopes * products).sum(axis=0) / self._count, 1)
        by_chance = (1 - explained) * rank / (self._count - 1 - rank)
        return (slopes * np.maximum(1 - by_chance / (explained + TINY), 0)).T
