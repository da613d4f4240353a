"""Tail probabilities too small to count, from climbs that are repeated until they are precise enough."""

import itertools
import math
from functools import partial
from typing import NamedTuple

import numpy as np

from pygsa.stats.arrays import TINY, Floats, Ints
from pygsa.stats.climbs import Climb, Statistics, climb
from pygsa.stats.draws import Draws
from pygsa.stats.head_starts import POOL, Starts

# A search that finds nothing is given up after this many climbs.
_PATIENCE = 3
# An estimate that ends with less than this share of the worth that was wanted is dropped.
_LEAST_WORTH = 0.25
# Below this chance precision is dear and changes no verdict, so no more than this worth is wanted.
_FAR, _WORTH_WHEN_FAR = 1e-7, 8
# The relative variance that each population of a climb usually adds, as measured on repeated runs.
_USUAL_VARIANCE = 0.05
# After a climb on a sketch, some of its draws are checked against the real statistic: as many as it takes to hold
# the errors to the variance that the climbs leave them, and at least this many.
_FEWEST_CHECKS = 3
# A sketch is dropped if the real statistic lags by this share of its rise.
_MOST_LAG = 0.2


class Tails(NamedTuple):
    """What is asked of each set."""

    #: 1 for the upper tail and -1 for the lower, or ``None`` for both.
    signs: Floats | None
    #: How far a draw must reach into that tail.
    targets: Floats
    #: The chance below which its size does not matter.
    least: Floats
    #: The worth that is wanted.
    worth: Floats
    starts: Starts

    def upper(self, statistics: Statistics, sets: Ints, draws: np.ndarray) -> Floats:
        """The statistics, turned so that each set's tail is the upper one."""
        values = statistics(sets, draws)
        return np.abs(values) if self.signs is None else values * self.signs[sets, None]


class Estimate(NamedTuple):
    #: 0 if the search failed.
    probability: float
    #: The count of exceedances that would be as precise: one over the relative variance.
    worth: float
    #: How many draws the climbs took, and how many were checked.
    draws: int
    checks: int


def tail_probabilities(
    sets: Ints, tails: Tails, source: Draws, statistics: Statistics, real: Statistics | None = None
) -> list[Estimate]:
    """Each set's chance that a null draw reaches its target.

    With ``real``, the statistics are only a sketch of it, whose errors near the target are measured and allowed for.
    """
    searches = {row: _Search(tails.targets[row], tails.least[row], tails.worth[row]) for row in sets.tolist()}
    upper = partial(tails.upper, statistics)
    assert source.nudge
    for number in itertools.count():
        going, generator = [searches[row] for row in sets.tolist()], source.aside(0, number)
        start, goals = tails.starts(sets, generator), np.array([search.goal for search in going])
        climbs = climb(upper, sets, start, goals, tails.least[sets] / 4, source.nudge, generator)
        counts = [search.checks for search in going]
        errors = _errors(partial(tails.upper, real), sets, climbs, counts) if real else np.empty((len(sets), 0))
        sets = sets[[search.goes_on_after(new, own) for search, new, own in zip(going, climbs, errors, strict=True)]]
        if not sets.size:
            break
    return [search.estimate for search in searches.values()]


def _errors(real: Statistics, sets: Ints, climbs: list[Climb], counts: list[int]) -> list[Floats]:
    """The real statistic less the sketch, in so many of each set's draws that are about at its goal."""
    draws = [each.near_draws[:count] for each, count in zip(climbs, counts, strict=True)]
    sizes = [len(own) for own in draws]
    found = np.split(real(np.repeat(sets, sizes), np.concatenate(draws)[:, None])[:, 0], np.cumsum(sizes)[:-1])
    return [own - each.near_values[: len(own)] for own, each in zip(found, climbs, strict=True)]


class _Search:
    """What one set's climbs have shown so far."""

    def __init__(self, target: float, least: float, wanted: float) -> None:
        self._target, self._least, self._wanted = target, least, wanted
        self._climbs: list[tuple[Floats, Floats, Ints]] = []
        self._errors = np.empty(0)
        #: For the next climb: the sketch's value at which the real statistic most often reaches the target.
        self.goal, self.checks = target, max(round(wanted / 2.4), _FEWEST_CHECKS)

    def goes_on_after(self, new: Climb, errors: Floats) -> bool:
        """Add a climb to the estimate, and say whether another is needed."""
        self._climbs.append((new.values, new.weights, new.families + len(self._climbs) * POOL))
        self._errors, count = np.concatenate([self._errors, errors]), len(self._climbs)
        # Each error, taken for that of every draw, gives a limit that the sketch must reach.
        limits = np.sort(self._target - self._errors) if errors.size else np.array([self._target])
        values, weights, families = (np.concatenate(part) for part in zip(*self._climbs, strict=True))
        by_limit, by_family = _chances(values, weights / count, families, limits)
        self.goal = limits @ (by_limit + TINY) / (by_limit + TINY).sum()
        probability, worth = by_family.sum(), 0.0
        rise = new.values[-1].mean() - new.values.ravel() @ new.weights.ravel() / new.weights.sum()
        if limits[len(limits) // 2] - self._target > _MOST_LAG * rise:
            probability = 0
        elif probability < self._least / 4 and new.weights[-1].sum() <= self._least:
            # A climb that passed ``least`` without a sight of the target shows only that the chance is smaller still.
            probability, worth = max(probability, TINY), self._wanted
        elif probability:
            usual = _USUAL_VARIANCE * (len(values) - count / 2) / count**2
            of_climbs = _variance_of_climbs(by_family / probability, usual)
            of_errors = _variance_of_mean(by_limit / probability)
            worth, allowed = 1 / (of_climbs + of_errors), 1 / self._wanted
            for_errors = max(allowed - of_climbs * count / (count + 1), allowed / 2)
            self.checks = max(math.ceil(len(limits) * (of_errors / for_errors - 1)), _FEWEST_CHECKS)
        wanted = self._wanted if probability > _FAR else min(self._wanted, _WORTH_WHEN_FAR)
        usable = worth >= _LEAST_WORTH * wanted
        self.estimate = Estimate(probability * usable, worth, values.size, self._errors.size)
        # A climb is worth about one exceedance at the least, unless the sketch is too rough to be of use.
        return worth < wanted and count < max(wanted * (probability > 0), _PATIENCE)


def _chances(values: Floats, weights: Floats, families: Ints, limits: Floats) -> tuple[np.ndarray, np.ndarray]:
    """The chance of reaching each of the ascending limits, and each family's part in the mean of those chances."""
    near = values >= limits[0]
    passed, weights = limits.searchsorted(values[near], "right"), weights[near]
    by_limit = np.bincount(passed, weights, len(limits) + 1)[:0:-1].cumsum()[::-1]
    return by_limit, np.bincount(families[near], weights * passed / len(limits))


def _variance_of_climbs(shares: Floats, usual: float) -> float:
    """The relative variance of a sum over independent families, from their shares in it (Chan and Lai 2013).

    Families may look even by luck, so a variance below the usual one is believed only by half.
    """
    squares = float(shares @ shares)
    seen = squares / max(1 - squares, 0.1)
    return max(seen, (seen + usual) / 2)


def _variance_of_mean(ratios: Floats) -> float:
    """That of the mean of descending ratios, whose mean is 1.

    The largest ratios are seldom seen, so it is raised, by up to four times, to that of a log-normal upper half.
    """
    count = len(ratios)
    seen = max(float(ratios @ ratios) - count, 0) / max(count - 1, 1)
    upper = np.log((ratios[: count // 2] + 1e-3) / (ratios[count // 2] + 1e-3))
    return float(np.clip(np.expm1(upper @ upper / max(len(upper), 1)), seen, 4 * seen) / count)
