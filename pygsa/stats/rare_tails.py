"""Tail probabilities too small to count, by multilevel splitting (Au and Beck 2001).

Of a population of null draws, the eighth that is furthest into a set's tail is kept. Small random changes that stay
beyond the level so reached turn it into a new population, and so on until the observed statistic is passed. The
probability is the product of the shares that were kept. Nothing is assumed about the shape of the tail.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from pygsa.stats.arrays import TINY, Floats
from pygsa.stats.draws import Draws

#: From a block of draws to one set's statistics, signed so that its tail is the upper one.
Statistic = Callable[[Any], Floats]

# A population is the steps of its chains. The first run has the fewest chains, and a second as many as it needs.
_STEPS, _FEWEST_CHAINS, _MOST_CHAINS = 8, 96, 900
# Chains from one parent stay a little alike, which adds to their variance, and more so with each level. Measured on
# repeated runs.
_INFLATION, _INFLATION_PER_LEVEL = 1.3, 0.25
# The share of changes that are kept when chains move fastest.
_BEST_ACCEPTED = 0.37
# A sketch is checked against the real statistic on this many draws for each factor of ten in the tail, and then on
# twice as many until it adds little variance.
_CHECKS_PER_DIGIT, _MOST_CHECKS, _SKETCH_VARIANCE = 7, 128, 0.02
# A sketch is dropped if the real statistic lags by this share of its rise, or if normal errors of the size that was
# seen would make the tail this many times as large.
_MOST_LAG, _MOST_UNSEEN = 0.2, 2


class Estimate(NamedTuple):
    #: 0 if the search failed.
    probability: float
    #: The variance of its logarithm.
    variance: float
    #: How many draws it took.
    cost: int


def tail_probability(
    statistic: Statistic, sketch: Statistic | None, target: float, draws: Draws, least: float, wanted: float
) -> Estimate:
    """The chance that a null draw reaches the target, with about the ``wanted`` variance unless it is below ``least``.

    The climb is made on ``sketch``, if there is one: a cheap approximation, whose errors near the target are measured
    and allowed for. Every set takes the same random numbers, so none has a say in another's estimate.
    """
    generator = np.random.default_rng(np.random.SeedSequence(draws.seed, spawn_key=(0, 0)))
    climbs = [_Climb(sketch or statistic, draws, _FEWEST_CHAINS, least, generator)]
    climbs[0].reach(target)
    errors = _sketch_errors(statistic, climbs[0], target) if sketch else np.zeros(1)
    if sketch and not _is_faithful(climbs[0], errors, target, least):
        return Estimate(0, 1, climbs[0].cost)
    goal = climbs[0].center(target - errors)
    shortfall = climbs[0].variance(goal) / wanted - 1
    if shortfall > 0.25 and climbs[0].beyond(target - errors).mean() > least / 4:
        chains = int(np.clip(shortfall * _FEWEST_CHAINS, _FEWEST_CHAINS / 2, _MOST_CHAINS))
        climbs.append(_Climb(sketch or statistic, draws, chains, least / 10, generator))
        climbs[1].reach(target - np.median(errors))
    shares = np.array([climb.chains for climb in climbs]) / sum(climb.chains for climb in climbs)
    by_error = shares @ [climb.beyond(target - errors) for climb in climbs]
    variance = shares**2 @ [climb.variance(goal) for climb in climbs] + _variance_of_mean(by_error)
    # A climb that passed ``least`` without a sight of the target shows only that the chance is smaller still.
    probability = by_error.mean() or TINY * (climbs[0].mass <= least)
    return Estimate(probability, variance, sum(climb.cost for climb in climbs))


class _Climb:
    """One population, raised level by level. With their weights, the draws that it drops stand for all null draws."""

    def __init__(
        self, statistic: Statistic, source: Draws, chains: int, least: float, generator: np.random.Generator
    ) -> None:
        self._statistic, self._source, self._least, self._generator = statistic, source, least, generator
        self.chains, self.cost, self._stride = chains, _STEPS * chains, 0.2
        self.draws = source.fresh(generator, _STEPS * chains)
        self.values = statistic(self.draws)
        self.start = self.values.mean()
        #: Each level so far: its values, the level that some went on from, and the probability of the whole.
        self._dropped: list[tuple[Floats, float, float]] = []
        self.mass = 1.0

    def reach(self, goal: float) -> None:
        """Climb until the goal is common, or too rare to matter, or the population is one tie."""
        while (self.values >= goal).sum() < self.chains and self.mass > self._least:
            lower = self.values[self.values < self.values.max()]
            if not lower.size:
                return
            level = min(np.partition(self.values, -self.chains - 1)[-self.chains - 1], lower.max())
            survivors = np.flatnonzero(self.values > level)
            self._dropped.append((self.values, level, self.mass))
            self.mass *= len(survivors) / len(self.values)
            self._spread(np.resize(self._generator.permutation(survivors), self.chains), level)

    def beyond(self, limits: Floats) -> Floats:
        """The probability of reaching each limit."""
        found = np.zeros(len(limits))
        for values, level, mass in self._levels():
            found += mass / len(values) * (values[values <= level] >= limits[:, None]).sum(axis=1)
        return found

    def center(self, limits: Floats) -> float:
        """Their mean, each counting as often as it is reached."""
        return float(np.average(limits, weights=self.beyond(limits) + TINY))

    def variance(self, goal: float) -> float:
        """That of the logarithm of ``beyond(goal)``, from how the chains differ at each level."""
        total = 0.0
        for depth, (values, level, _) in enumerate(self._levels()):
            passed = values >= goal if goal <= level else values > level
            inflation = _INFLATION + _INFLATION_PER_LEVEL * depth if depth else 1
            total += inflation * _variance_of_mean(passed.reshape(_STEPS, -1).mean(axis=0))
            if goal <= level:
                break
        return total

    def _levels(self) -> list[tuple[Floats, float, float]]:
        return [*self._dropped, (self.values, np.inf, self.mass)]

    def _spread(self, parents: np.ndarray, level: float) -> None:
        assert self._source.nudge
        draws, values = self.draws[parents], self.values[parents]
        self.draws, self.values = np.empty_like(self.draws), np.empty_like(self.values)
        for first in range(0, len(self.values), self.chains):
            tried = self._source.nudge(self._generator, draws, self._stride)
            found = self._statistic(tried)
            kept = found > level
            draws[kept], values[kept] = tried[kept], found[kept]
            self.draws[first : first + self.chains], self.values[first : first + self.chains] = draws, values
            self._stride = min(self._stride * (kept.mean() + 0.1) / (_BEST_ACCEPTED + 0.1), 1)
        self.cost += len(self.values)


def _sketch_errors(statistic: Statistic, climb: _Climb, target: float) -> Floats:
    """The real statistic less the sketch, in draws whose real statistic is about at the target."""
    errors, goal, fewest = np.empty(0), target, int(_CHECKS_PER_DIGIT * max(-np.log10(climb.mass), 2))
    while len(errors) < _MOST_CHECKS:
        # A chain that stands still repeats its draw.
        values, places = np.unique(climb.values, return_index=True)
        nearest = np.argsort(np.abs(values - goal), kind="stable")[: max(fewest, 2 * len(errors))]
        if len(nearest) <= len(errors):
            break
        errors = statistic(climb.draws[places[nearest]]) - values[nearest]
        climb.reach(target - np.median(errors))
        goal = climb.center(target - errors)
        if _variance_of_mean(climb.beyond(target - errors)) <= _SKETCH_VARIANCE:
            break
    return errors


def _is_faithful(climb: _Climb, errors: Floats, target: float, least: float) -> bool:
    """Whether the real statistic followed the sketch up, so closely that errors too rare to be seen cannot matter."""
    # Only errors upwards can hide draws that reach the target.
    middle = np.median(errors)
    unseen = middle + np.sqrt(2 * np.mean(np.maximum(errors - middle, 0) ** 2)) * special.ndtri(
        1 - 0.5 ** np.arange(1.5, 20)
    )
    if_normal = climb.beyond(target - unseen) @ 0.5 ** np.arange(1, 20)
    followed = -middle <= _MOST_LAG * (np.median(climb.values) - climb.start)
    return bool(followed and if_normal <= _MOST_UNSEEN * max(climb.beyond(target - errors).mean(), least))


def _variance_of_mean(values: Floats) -> float:
    """Relative to the mean's square. Where all are 0, as if one were not."""
    return float(values.var() / max(len(values) - 1, 1) / values.mean() ** 2) if values.any() else 1.0
