"""A climb's first population, which leans towards its set's tail.

Most statistics rise along one direction in the space of draws, which the plain draws show. How far a draw lies that way
costs almost nothing to find, so the first population is picked from a far larger pool, the further the likelier.
Weights undo the preference: a poor direction costs precision, and biases nothing.
"""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from pygsa.stats.arrays import TINY, Floats, Ints
from pygsa.stats.climbs import POPULATION, Start, pick
from pygsa.stats.draws import Draws
from pygsa.stats.first_round import FirstRound

# A pool has this many draws for each that is picked.
_POOL_PER_PICK = 24
#: The most draws in a pool.
POOL = _POOL_PER_PICK * POPULATION
# With more coordinates the pool would cost more than it saves, and with fewer draws no direction shows.
_MOST_COORDINATES, _DRAWS_PER_COORDINATE = 300, 3
# The log of a draw's preference rises this much with each deviation that it predicts, and up to this many deviations.
_LEAN, _FURTHEST = 2.9, 2.5

#: From some sets, a count and a generator to their first populations.
Starts = Callable[[Ints, int, np.random.Generator], Start]


def can_lean(source: Draws, draws: int) -> bool:
    """Whether so many plain draws show directions that are worth following."""
    return source.space is not None and source.width <= min(_MOST_COORDINATES, draws / _DRAWS_PER_COORDINATE)


def plain_starts(source: Draws) -> Starts:
    """First populations that lean nowhere."""

    def start(sets: Ints, count: int, generator: np.random.Generator) -> Start:
        places = np.tile(np.arange(count), (len(sets), 1))
        return Start(source.fresh(generator, count)[places], np.full(places.shape, 1 / count), places)

    return start


def leaning_starts(source: Draws, first: FirstRound, rows: Ints, signs: Floats | None) -> Starts:
    """For the sets in the ascending ``rows``. Each leans to the tail of its sign, or without signs to both."""
    space, pool = source.space, source.fresh(source.aside(2), POOL)
    assert space
    slopes = _slopes(space.coordinates(first.draws).astype(float), first.distances(rows))
    slopes = (slopes * (1 if signs is None else signs[rows, None])).astype(np.float32)
    points = space.coordinates(pool)

    def start(sets: Ints, count: int, generator: np.random.Generator) -> Start:
        # Relabelled, the pool is as good as a new one.
        order = space.relabel(generator)
        predicted = slopes[rows.searchsorted(sets)][:, np.argsort(order)] @ points[: _POOL_PER_PICK * count].T
        np.clip(np.abs(predicted, out=predicted) if signs is None else predicted, 0, _FURTHEST, out=predicted)
        chances = np.exp(np.multiply(predicted, _LEAN, out=predicted), out=predicted)
        places = pick(chances, count, generator)
        weights = chances.mean(axis=1, keepdims=True) / np.take_along_axis(chances, places, axis=1).astype(float)
        return Start(pool.take(places, axis=0).take(order, axis=-1), weights / count, places)

    return start


def _slopes(points: Floats, statistics: Floats) -> Floats:
    """Sets × coordinates, for standardised statistics, less the share that chance would explain."""
    points, deviations, count = points - points.mean(axis=0), statistics.std(axis=0), len(points)
    products = points.T @ statistics / np.where(deviations, deviations, np.inf)
    inverse, rank = linalg.pinvh(points.T @ points, rtol=1e-9, return_rank=True)
    slopes = inverse @ products
    explained = np.minimum((slopes * products).sum(axis=0) / count, 1)
    by_chance = (1 - explained) * rank / (count - 1 - rank)
    return (slopes * np.maximum(1 - by_chance / (explained + TINY), 0)).T
