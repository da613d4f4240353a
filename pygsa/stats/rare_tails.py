"""Tail probabilities too small to count, from climbs that are repeated until they are precise enough."""

import itertools
import math
from functools import partial
from typing import NamedTuple

import numpy as np

from pygsa.stats.arrays import TINY, Bools, Floats, Ints
from pygsa.stats.climbs import CHAINS, POPULATION, ROUNDING, Climb, Statistics, climb
from pygsa.stats.draws import Draws
from pygsa.stats.first_round import FirstRound
from pygsa.stats.head_starts import POOL, Starts

# A search that finds nothing is given up after this many climbs.
_PATIENCE = 3
# A climb that ends on so few values has found one peak. There may be others, as in a group of three among many
# samples, so at least this many climbs are made.
_FEW_VALUES, _CLIMBS_AMONG_PEAKS = 16, 8
# An estimate that ends with less than this share of the worth that was wanted gives way to a bound.
_LEAST_WORTH = 0.25
# Below this chance precision is dear and changes no verdict, so no more than this worth is wanted.
_FAR, _WORTH_WHEN_FAR = 1e-7, 8
# The relative variance that each population of a climb usually adds, as measured on repeated runs.
_USUAL_VARIANCE = 0.05
# After a climb on a sketch, some of its draws are checked against the real statistic: as many as it takes to hold
# the errors to the variance that the climbs leave them, and at first at least this many.
_FEWEST_CHECKS = 3
# A near set starts from a population of this size. Its furthest plain draws are sketched, and some serve as checks.
_NEAR_POPULATION, _SKETCHED, _PLAIN_CHECKS = 3 * CHAINS, 32, 8
# In a small design the observed arrangement itself counts, though its sketch may fall short by this share of the rise.
_TIED = 1e-3
# A sketch is dropped if it is usually off by this share of its rise, or ever falls short by twice that.
_MOST_BIAS = 0.15
# Where too few draws reach the target, a bound stands in, with this worth. On a sketch it must lie within this factor
# of the least chance that matters.
_BOUND_WORTH, _NEAR_LEAST = 2, 30


class Tails(NamedTuple):
    """What is asked of each set."""

    #: 1 for the upper tail and -1 for the lower, or ``None`` for both.
    signs: Floats | None
    #: How far a draw must reach into that tail.
    targets: Floats
    #: The chance below which its size does not matter.
    least: Floats
    #: The chance above which the plain draws would have reached it more often.
    most: float
    #: The worth that is wanted.
    worth: Floats
    #: Whether plain draws have reached the target, so that a head start alone will often do.
    near: Bools
    starts: Starts
    first: FirstRound

    def upper(self, sets: Ints, values: Floats) -> Floats:
        """Sets × values, turned so that each set's tail is the upper one."""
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
    Either all the sets are near, or none is.
    """
    searches = {
        row: _Search(tails.targets[row], tails.least[row], tails.most, tails.worth[row]) for row in sets.tolist()
    }
    near = tails.near[sets].all()

    def upper(rows: Ints, draws: np.ndarray, of: Statistics = statistics) -> Floats:
        return tails.upper(rows, of(rows, draws))

    assert source.nudge
    for number in itertools.count():
        going, generator = [searches[row] for row in sets.tolist()], source.aside(0, number)
        start = tails.starts(sets, _NEAR_POPULATION if near else POPULATION, generator)
        goals, least = np.array([search.goal for search in going]), tails.least[sets] / 4
        climbs = climb(upper, sets, start, goals, least, source.nudge, generator)
        if not real:
            errors: list[Floats] = [np.empty(0)] * len(sets)
        elif near and not number:
            errors = _plain_errors(upper, sets, tails)
        else:
            errors = _errors(partial(upper, of=real), sets, climbs, [search.checks for search in going])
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


def _plain_errors(sketch: Statistics, sets: Ints, tails: Tails) -> list[Floats]:
    """The same in plain draws, whose real statistics are known. Choosing them by those would favour large errors."""
    real = tails.upper(sets, tails.first.statistics(sets))
    furthest = np.argpartition(-real, min(_SKETCHED, real.shape[1] - 1))[:, :_SKETCHED]
    rough = sketch(sets, tails.first.draws[furthest])
    nearest = np.argsort(np.abs(rough - tails.targets[sets, None]))[:, :_PLAIN_CHECKS]
    return list(np.take_along_axis(np.take_along_axis(real, furthest, 1) - rough, nearest, 1))


class _Search:
    """What one set's climbs have shown so far."""

    def __init__(self, target: float, least: float, most: float, wanted: float) -> None:
        self._target, self._least, self._most, self._wanted = target, least, most, wanted
        self._climbs: list[tuple[Floats, Floats, Ints]] = []
        self._errors, self._usual, self._fewest = np.empty(0), 0.0, 1
        #: For the next climb: the sketch's value at which the real statistic most often reaches the target.
        self.goal, self.checks = target, max(round(wanted / 2.4), _FEWEST_CHECKS)

    def goes_on_after(self, new: Climb, errors: Floats) -> bool:
        """Add a climb to the estimate, and say whether another is needed."""
        self._climbs.append((new.values, new.weights, new.families + len(self._climbs) * POOL))
        self._errors, count = np.concatenate([self._errors, errors]), len(self._climbs)
        values, weights, families = (np.concatenate(part) for part in zip(*self._climbs, strict=True))
        weights /= count
        # The first population adds half as much as another of its size.
        later, first = divmod(len(new.values) - 1, POPULATION)
        self._usual += _USUAL_VARIANCE * (later + POPULATION / (first + 1) / 2)
        if np.count_nonzero(np.diff(np.sort(new.last)) > ROUNDING * np.abs(new.last).max()) < _FEW_VALUES:
            self._fewest = _CLIMBS_AMONG_PEAKS
        rise = abs(min(new.last.mean(), self._target) - np.vdot(values, weights) / weights.sum())
        # Each error, taken for that of every draw, gives a limit that the sketch must reach.
        limits = np.sort(self._target - self._errors) - _TIED * rise if errors.size else np.array([self._target])
        by_limit, by_family = _chances(values, weights, families, limits)
        self.goal, middle = limits @ (by_limit + TINY) / (by_limit + TINY).sum(), limits[len(limits) // 2]
        off = max(abs(middle - self._target), (self._target - limits[0]) / 2)
        astray = bool(errors.size) and (off > _MOST_BIAS * rise or by_family.sum() > self._most)
        probability = by_family.sum() * (not astray)
        worth = self._worth(by_limit / probability, by_family / probability) if probability else 0
        wanted = self._wanted if probability > _FAR else min(self._wanted, _WORTH_WHEN_FAR)
        # A climb is worth about one exceedance at the least, unless the sketch is too rough to be of use.
        goes_on = worth < wanted and count < max(wanted * (probability > 0), _PATIENCE)
        if worth < _LEAST_WORTH * wanted or probability < self._least:
            # The bound is the chance of the furthest draw, or of a limit that allows for far larger errors than seen.
            furthest = values.max() - ROUNDING * abs(values.max())
            limit = min(limits[0] - 2 * (middle - limits[0]) - abs(middle - self._target) / 2, furthest)
            bound = np.inf if astray else weights[values >= limit].sum()
            if bound < self._least / 2:
                # One climb may have been trapped on a side peak, above all if it leapt to the target from there.
                probability, worth, goes_on = TINY, wanted, count < _PATIENCE - (not probability)
            elif worth < _LEAST_WORTH * wanted:
                believed = not errors.size or bound <= _NEAR_LEAST * self._least
                probability, worth = (bound, _BOUND_WORTH) if believed else (0, 0)
        self.estimate = Estimate(probability, worth, values.size, self._errors.size)
        return goes_on or count < self._fewest

    def _worth(self, ratios: Floats, shares: Floats) -> float:
        """From the chances by limit and by family, each over the whole. It also plans the next checks."""
        count, allowed = len(self._climbs), 1 / self._wanted
        of_climbs = _variance_of_climbs(shares, self._usual / count**2)
        of_errors, for_errors = _variance_of_mean(ratios), max(allowed - of_climbs * count / (count + 1), allowed / 2)
        self.checks = max(math.ceil(len(ratios) * (of_errors / for_errors - 1)), 1)
        return 1 / (of_climbs + of_errors)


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
