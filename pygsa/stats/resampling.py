"""The resampling driver: counts exceedances, and samples on for the sets that have few."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from pygsa._messages import check_count, tool
from pygsa.record import warn
from pygsa.stats.arrays import Bools, Floats, Ints
from pygsa.stats.draws import Draws
from pygsa.stats.multiple_testing import benjamini_hochberg
from pygsa.stats.threads import map_blocks

#: ``magnitude`` compares absolute values; ``upper`` is one-sided; ``doubled`` is twice the smaller tail;
#: ``same_sign`` compares a statistic only with the draws of its own sign.
Tail = Literal["magnitude", "upper", "doubled", "same_sign"]
#: Given the indices of the sets still wanted, a function from a block of draws to their statistics, draws × sets.
NullFor = Callable[[Ints], Callable[[Any], Floats]]

#: The note on a p-value that no number of permutations could lower.
DESIGN_FLOOR = "p is at its floor: the design allows no smaller one"

#: A set's p-value is settled once it has this many exceedances (Besag and Clifford 1991).
ENOUGH = 10
_FDR = 0.05
# With more exceedances than this, the floor adds far less to a p-value than chance does.
_NEAR_FLOOR = 2
# By default, promising sets get at least this multiple of the first round, so that they can be told apart.
_LEAST_GROWTH = 10


@dataclass(frozen=True)
class Resampling:
    """How many draws to make, from which seed and on how many threads."""

    permutations: int
    max_permutations: int | None
    rng: int
    n_jobs: int | None


@dataclass
class Tally:
    """Counts for each set, the observed arrangement not included."""

    tail: Tail
    source: Draws
    #: Draws at least as large as the observed statistic, and at most as large.
    above: Ints
    below: Ints
    #: Draws compared with the statistic, and draws made.
    compared: Ints
    drawn: Ints

    @property
    def exceedances(self) -> Ints:
        return np.minimum(self.above, self.below) if self.tail == "doubled" else self.above

    @property
    def pval(self) -> Floats:
        """Once every other arrangement is drawn, this is the exact p-value."""
        return self._pval_at(self.exceedances)

    @property
    def exact(self) -> Bools:
        return self.drawn == (self.source.available if self.source.available is not None else -1)

    @property
    def floor(self) -> Floats:
        """The smallest p-value that these draws could have given."""
        return self._pval_at(self.exact * int(self.source.mirrored and self.tail == "magnitude"))

    @property
    def at_floor(self) -> Bools:
        return self.pval <= self.floor

    @property
    def notes(self) -> np.ndarray:
        """For the table's ``note`` column."""
        reasons = [DESIGN_FLOOR, "p is at its floor: more permutations could lower it"]
        return np.select([self.at_floor & self.exact, self.at_floor], reasons, "")

    def _pval_at(self, exceedances: Ints) -> Floats:
        sides = 2 if self.tail == "doubled" else 1
        return np.minimum(1, sides * (exceedances + 1) / (self.compared + 1))


class NullMoments:
    """The mean and spread of each set's null draws, as a ``watch``. The observed statistic counts as one of them."""

    def __init__(self, observed: Floats) -> None:
        self._observed, self._count = observed, 1
        # Distances from the observed statistic, which keeps the squares small.
        self._sums, self._squares = np.zeros((2, len(observed)))

    def watch(self, null: Floats) -> None:
        distances = null - self._observed
        self._count += len(null)
        self._sums += distances.sum(axis=0)
        self._squares += np.einsum("ij,ij->j", distances, distances)

    @property
    def mean(self) -> Floats:
        return self._observed + self._sums / self._count

    @property
    def deviation(self) -> Floats:
        return np.sqrt(np.maximum(self._squares / self._count - (self._sums / self._count) ** 2, 0))

    @property
    def z_scores(self) -> Floats:
        """The observed statistics in null deviations from the null mean; 0 where the null does not vary."""
        varies = self.deviation > tie_slack(self._observed)
        return (self._observed - self.mean) / np.where(varies, self.deviation, np.inf)


def resample(
    observed: Floats,
    null_for: NullFor,
    draws: Draws,
    plan: Resampling,
    *,
    tail: Tail,
    watch: Callable[[Floats], object] | None = None,
) -> Tally:
    """Compare each set's statistic with its null draws.

    Every set gets ``permutations`` draws, which ``watch`` sees block by block, in order. Sets with few exceedances
    then get rounds that double their count. Stopping only once a set has enough exceedances keeps its p-value valid.
    """
    permutations, max_permutations = plan.permutations, plan.max_permutations
    check_count("permutations", permutations)
    if max_permutations is not None:
        check_count("max_permutations", max_permutations, minimum=permutations)
    tally = Tally(tail, draws, *np.zeros((4, len(observed)), dtype=np.int64))
    active, done, goal = np.arange(len(observed)), 0, permutations
    while active.size and (spans := draws.spans(done, goal)):
        _run_round(tally, observed, active, null_for(active), spans, plan.n_jobs, watch if done == 0 else None)
        done = spans[-1].stop
        active = active[tally.exceedances[active] < ENOUGH]
        if max_permutations is not None:
            goal = min(2 * done, max_permutations)
        elif done < _LEAST_GROWTH * permutations:
            goal = min(2 * done, _LEAST_GROWTH * permutations)
        else:
            goal = min(2 * done, _draws_wanted(tally, active))
    _warn_if_design_is_too_small(tally)
    return tally


def tie_slack(observed: Floats) -> Floats:
    """How far a draw may fall short and still tie: an arrangement equal to the observed one differs by rounding."""
    return 1e-9 * np.abs(observed) + 1e-13


def _run_round(
    tally: Tally,
    observed: Floats,
    active: Ints,
    null: Callable[[Any], Floats],
    spans: list[range],
    n_jobs: int | None,
    watch: Callable[[Floats], object] | None,
) -> None:
    target, tail = observed[active], tally.tail
    size, sign = np.abs(target), np.sign(target)
    slack = tie_slack(target)

    def count(span: range) -> tuple[Ints, Floats | None]:
        statistics = null(tally.source.block(span))
        counts = np.zeros((3, len(active)), dtype=np.int64)
        counts[2] = len(statistics)
        if tail == "same_sign":
            towards = statistics * sign
            counts[0], counts[2] = (towards >= size - slack).sum(axis=0), (towards >= 0).sum(axis=0)
        elif tail == "magnitude":
            counts[0] = (np.abs(statistics) >= size - slack).sum(axis=0)
        else:
            counts[0], counts[1] = (
                (statistics >= target - slack).sum(axis=0),
                (statistics <= target + slack).sum(axis=0),
            )
        return counts, statistics if watch else None

    totals = np.zeros((3, len(active)), dtype=np.int64)
    for counts, statistics in map_blocks(count, spans, n_jobs, f"Resampling {len(active):,} sets"):
        totals += counts
        if watch and statistics is not None:
            watch(statistics)
    for column, total in zip((tally.above, tally.below, tally.compared), totals, strict=True):
        column[active] += total
    tally.drawn[active] = spans[-1].stop


def _draws_wanted(tally: Tally, active: Ints) -> int:
    """The draws at which a set could pass the FDR cut alone, or 0 if no set fails it merely for the floor's sake."""
    sets = len(tally.drawn)
    without_floor, near = tally.pval, active[tally.exceedances[active] <= _NEAR_FLOOR]
    without_floor[near] = np.maximum(without_floor - tally.floor, 0)[near]
    held_back = (benjamini_hochberg(without_floor) <= _FDR) & (benjamini_hochberg(tally.pval) > _FDR)
    floors = tally.floor[active][held_back[active]]
    if not floors.size or floors.max() <= _FDR / sets:
        return 0
    # A set that is compared with hardly any of its draws must not keep the run going.
    return int(min(1.01 * floors.max() * tally.drawn.max(), 8) * sets / _FDR)


def _warn_if_design_is_too_small(tally: Tally) -> None:
    if tally.source.available is None or not tally.exact.any():
        return
    smallest, blocked = float(tally.floor[tally.exact].min()), bool(benjamini_hochberg(tally.pval).min() > _FDR)
    if smallest > 0.01 or (blocked and (tally.at_floor & tally.exact).any()):
        needed = int(np.ceil(smallest * len(tally.drawn) / _FDR))
        unless = f" unless {needed:,} sets get the smallest p" if smallest <= _FDR else ""
        verdict = f"This test cannot reach 5% FDR in this design{unless}. " if blocked else ""
        warn(
            "out_of_reach" if blocked else "few_arrangements",
            f"{verdict}The samples can be arranged in only {tally.source.available + 1:,} ways, so the smallest "
            f"attainable p is {smallest:.3g}. {tool('tl.moderated_test')} and {tool('tl.fry')} have no such limit.",
            smallest=smallest,
        )
