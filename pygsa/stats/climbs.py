"""Multilevel splitting (Au and Beck 2001), for several sets side by side.

Of a population of null draws, the share that is furthest into a set's tail is kept. Small random changes that stay
beyond the level so reached turn it into a new population, and so on until the goal is passed. The probability of a
level is the product of the shares that were kept. Nothing is assumed about the shape of the tail.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.draws import Nudge

#: From some sets and a block of draws for each to their statistics, as sets × draws.
Statistics = Callable[[Ints, np.ndarray], Floats]

# A population is the steps of its chains.
STEPS, CHAINS = 8, 64
POPULATION = STEPS * CHAINS
# Once this share of a population reaches the goal, another level would add too little for its cost.
_COMMON = 3 / 64
# A climb keeps up to this many draws.
_NEAREST = 24
#: Values that differ by less than this share may be one statistic, summed in another order.
ROUNDING = 1e-6
# The share of changes that are kept when chains move fastest, and the stride to start from.
_BEST_ACCEPTED, _FIRST_STRIDE = 0.5, 0.3


class Start(NamedTuple):
    """Each set's first population."""

    #: Each is sets × draws. A weight is the probability that a draw stands for, and equal draws are one family.
    draws: np.ndarray
    weights: Floats
    families: Ints


class Climb(NamedTuple):
    """Every population of one set's climb. With their weights, its draws stand for all null draws."""

    #: A draw that was kept has no weight, since the next population stands for it.
    values: Floats
    weights: Floats
    #: The family of the first population that each descends from. Families are independent, as plain draws are.
    families: Ints
    #: The values of the last population.
    last: Floats
    #: The different draws of the last population that are nearest to the goal, and their values.
    near_draws: np.ndarray
    near_values: Floats


def climb(
    statistics: Statistics,
    sets: Ints,
    start: Start,
    goals: Floats,
    least: Floats,
    nudge: Nudge,
    generator: np.random.Generator,
) -> list[Climb]:
    """Climb until a set's goal is common, or rarer than ``least``, or its population is one tie.

    Every set takes the same random numbers, so none has a say in another's climb.
    """
    # The draws that were tried stay where they are, and a population is their places in that pool.
    draws, weights, families = start
    values = np.hstack([statistics(sets, block) for block in np.split(draws, draws.shape[1] // CHAINS, axis=1)])
    pool = draws.reshape(-1, *draws.shape[2:])
    places: Ints = np.arange(len(pool)).reshape(values.shape)
    strides, going = np.full(len(sets), _FIRST_STRIDE), np.arange(len(sets))
    populations: list[list[tuple[Floats, Floats, Ints]]] = [[] for _ in sets]
    found: dict[int, Climb] = {}
    while True:
        tops = values.max(axis=1, keepdims=True)
        below_top = np.where(values < tops - ROUNDING * np.abs(tops), values, -np.inf).max(axis=1)
        levels = np.minimum(np.partition(values, -CHAINS - 1, axis=1)[:, -CHAINS - 1], below_top)
        rare = (values >= goals[going, None]).mean(axis=1) < _COMMON
        goes_on = rare & (weights.sum(axis=1) > least[going]) & (levels > -np.inf)
        kept = weights * ((values > levels[:, None]) & goes_on[:, None])
        dropped = weights - kept
        for row, at in enumerate(going.tolist()):
            populations[at].append((values[row], dropped[row], families[row]))
            if not goes_on[row]:
                near, whole = _nearest(values[row], goals[at]), map(np.hstack, zip(*populations[at], strict=True))
                found[at] = Climb._make([*whole, values[row], pool[places[row, near]], values[row, near]])
        if not goes_on.any():
            return [found[at] for at in range(len(sets))]
        going, levels, strides, kept = going[goes_on], levels[goes_on], strides[goes_on], kept[goes_on]
        parents = np.flatnonzero(goes_on)[:, None], pick(kept, CHAINS, generator)
        weights = (kept.sum(axis=1, keepdims=True) / POPULATION).repeat(POPULATION, axis=1)
        families, draws = np.tile(families[parents], STEPS), pool[places[parents]]
        of_going = partial(statistics, sets[going])
        pool, places, values = _spread(of_going, draws, values[parents], levels, strides, nudge, generator)


def pick(chances: Floats, count: int, generator: np.random.Generator) -> Ints:
    """So many places in each row, each as often as its share of the chances says, rounded up or down at random."""
    marks = (np.arange(count) + generator.random()) / count
    return np.array([sums.searchsorted(marks * sums[-1], "right") for sums in chances.cumsum(axis=1, dtype=float)])


def _nearest(values: Floats, goal: float) -> Ints:
    # A chain that stands still repeats its draw.
    distinct, firsts = np.unique(values, return_index=True)
    return firsts[np.argsort(np.abs(distinct - goal), stable=True)[:_NEAREST]]


def _spread(
    statistics: Callable[[np.ndarray], Floats],
    parents: np.ndarray,
    values: Floats,
    levels: Floats,
    strides: Floats,
    nudge: Nudge,
    generator: np.random.Generator,
) -> tuple[np.ndarray, Ints, Floats]:
    """The next population: a pool of draws, each set's places in it, and their values. It adapts ``strides``."""
    tried = np.empty((STEPS + 1, *parents.shape), parents.dtype)
    tried[0], pool = parents, tried.reshape(-1, *parents.shape[2:])
    numbers = np.arange(len(pool)).reshape(STEPS + 1, *values.shape)
    all_places, all_values = [numbers[0]], [values]
    for step in range(1, STEPS + 1):
        # Written so, it is one copy and not two.
        pool[: step * values.size].take(all_places[-1], axis=0, out=tried[step], mode="clip")
        nudge(generator, tried[step], strides)
        found = statistics(tried[step])
        kept = found > levels[:, None]
        all_places.append(np.where(kept, numbers[step], all_places[-1]))
        all_values.append(np.where(kept, found, all_values[-1]))
        np.minimum(strides * (kept.sum(axis=1) / CHAINS + 0.1) / (_BEST_ACCEPTED + 0.1), 1, out=strides)
    return pool, np.hstack(all_places[1:]), np.hstack(all_values[1:])
