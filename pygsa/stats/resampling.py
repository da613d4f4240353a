"""The resampling driver: counts exceedances, and samples on for the sets that have few."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from pygsa._messages import check_count, tool
from pygsa.record import mention, warn
from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.draws import Draws, NullFor
from pygsa.stats.first_round import FirstRound
from pygsa.stats.head_starts import can_lean, leaning_starts, plain_starts
from pygsa.stats.multiple_testing import benjamini_hochberg
from pygsa.stats.rare_tails import Tails
from pygsa.stats.splitting import Splitting, split_sets
from pygsa.stats.tally import NullMoments, Tail, Tally, tie_slack
from pygsa.stats.threads import map_blocks

#: A set's p-value is settled once it has this many exceedances (Besag and Clifford 1991).
ENOUGH = 10
_FDR = 0.05
# With more exceedances than this, the floor adds far less to a p-value than chance does.
_NEAR_FLOOR = 2
# By default, promising sets get at least this multiple of the first round, so that they can be told apart.
_LEAST_GROWTH = 10
# Up to this many arrangements, trying them all takes no longer than splitting.
_FEW_ARRANGEMENTS = 20_000
# Splitting's first turn spends about this multiple of ``permutations``, in draws for one set each.
_SPLITTING_BUDGET = 4000
# An estimate is as precise as some count of exceedances, its worth. The sets that no draw has matched, which are the
# dear ones, share this much worth, within these limits for each. A set wants less as its count nearly settles it.
_SHARED_WORTH, _LEAST_WORTH, _MOST_WORTH = 600, ENOUGH, 24
# A set is near if this share of the plain draws reached its statistic.
_NEAR_SHARE = 0.002
# A search stops as soon as it looks precise, so its real variance is this much larger. Measured on repeated runs.
_STOPPING_INFLATION = 1.2


@dataclass(frozen=True)
class Resampling:
    """How many draws to make, from which seed and on how many threads."""

    permutations: int
    max_permutations: int | None
    rng: int
    n_jobs: int | None


def resample(
    observed: Floats,
    null_for: NullFor,
    draws: Draws,
    plan: Resampling,
    *,
    tail: Tail,
    watch: Callable[[Floats], object] | None = None,
    split: Splitting | None = None,
) -> Tally:
    """Compare each set's statistic with its null draws.

    Every set gets ``permutations`` draws, which ``watch`` sees block by block, in order. Sets with few exceedances
    then get rounds that double their count. Stopping only once a set has enough exceedances keeps its p-value valid.

    With ``split``, and no limit in the plan, p-values that stay open are estimated by splitting instead.
    """
    permutations, max_permutations = plan.permutations, plan.max_permutations
    check_count("permutations", permutations)
    if max_permutations is not None:
        check_count("max_permutations", max_permutations, minimum=permutations)
    counts, estimates = np.zeros((4, len(observed)), dtype=np.int64), np.full((2, len(observed)), np.nan)
    tally = Tally(tail, draws, *counts, *estimates)  # type: ignore[call-arg]
    few = draws.available is not None and draws.available < _FEW_ARRANGEMENTS
    refiner = None
    if split and draws.nudge and max_permutations is None and not few:
        first, leaning = FirstRound(draws, observed), can_lean(draws, permutations)
        split = replace(split, sketches=cache(split.sketches))
        refiner = _Refiner(tally, observed, null_for, split, NullMoments(observed), first, leaning)
    watchers = [each for each in (watch, refiner and refiner.watch) if each]
    active, done, goal = np.arange(len(observed)), 0, permutations
    least_draws = _FEW_ARRANGEMENTS if few else _LEAST_GROWTH * permutations
    budget, refined = _SPLITTING_BUDGET * permutations, False
    while active.size and (spans := draws.spans(done, goal)):
        _run_round(tally, observed, active, null_for(active), spans, plan.n_jobs, watchers if done == 0 else [])
        done = spans[-1].stop
        active = active[tally.exceedances[active] < ENOUGH]
        if refiner and active.size:
            if not refined and (done >= least_draws or refiner.split.pays(done, len(active), refiner.leaning)):
                refiner.estimate(active, budget, plan.n_jobs)
                refined = True
            elif done == least_draws:
                # The sets that the budget did not reach are milder, so most of them have been matched by now.
                stuck = (tally.exceedances[active] == 0) & (active < refiner.split.second_from)
                if stuck.any():
                    refiner.estimate(active[stuck], 4 * budget if refiner.cheap else budget // 4, plan.n_jobs)
            active = active[~tally.estimated[active]]
        if max_permutations is not None:
            goal = min(2 * done, max_permutations)
        elif done < least_draws:
            goal = min(2 * done, least_draws)
        else:
            goal = min(2 * done, _draws_wanted(tally, active))
    if tally.estimated.any():
        mention("splitting", "P-values too small to count were estimated by multilevel splitting.")
    _warn_if_design_is_too_small(tally)
    return tally


def _run_round(
    tally: Tally,
    observed: Floats,
    active: Ints,
    null: Callable[[Any], Floats],
    spans: list[range],
    n_jobs: int | None,
    watchers: list[Callable[[Floats], object]],
) -> None:
    target, tail = observed[active], tally.tail
    size, sign = np.abs(target), np.sign(target)
    slack = tie_slack(target)

    def count(span: range) -> tuple[Ints, Floats]:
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
        return counts, statistics

    for counts, statistics in map_blocks(count, spans, n_jobs, f"Resampling {len(active):,} sets"):
        for column, more in zip((tally.above, tally.below, tally.compared), counts, strict=True):
            column[active] += more
        for watch in watchers:
            watch(statistics)
    tally.drawn[active] = spans[-1].stop


@dataclass(frozen=True)
class _Refiner:
    """Learns from the first round of plain draws, and then puts the open sets to splitting."""

    tally: Tally
    observed: Floats
    null_for: NullFor
    split: Splitting
    moments: NullMoments
    first: FirstRound
    leaning: bool

    @property
    def cheap(self) -> bool:
        """Whether a set takes only milliseconds, as it does with both a head start and a sketch."""
        return self.leaning and self.split.sketches() is not None

    def watch(self, null: Floats) -> None:
        self.moments.watch(null)
        self.first.keep(null, np.flatnonzero(self.tally.exceedances < ENOUGH))

    def estimate(self, active: Ints, budget: int, n_jobs: int | None) -> None:
        """Estimate as many of these sets' p-values as the budget allows, the most extreme first."""
        tally, observed, counted = self.tally, self.observed, self.tally.exceedances
        signs = {"same_sign": np.sign(observed), "doubled": np.where(tally.above <= tally.below, 1, -1)}
        sign = None if tally.tail == "magnitude" else signs.get(tally.tail, np.ones(len(observed)))
        targets = (np.abs(observed) if sign is None else observed * sign) - tie_slack(observed)
        # From the chance of the tail to the p-value.
        factor = (2 if tally.tail == "doubled" else 1) * (tally.drawn + 1) / (tally.compared + 1)
        starts = leaning_starts(tally.source, self.first, active, sign) if self.leaning else plain_starts(tally.source)
        share = _SHARED_WORTH / max(np.sum(counted == 0), 1)
        wanted = np.clip(share, _LEAST_WORTH, _MOST_WORTH) * (1 - counted / ENOUGH)
        near = self.leaning & (counted >= _NEAR_SHARE * tally.drawn)
        most = 4 * ENOUGH / tally.drawn.max()
        tails = Tails(sign, targets, tally.least / factor, most, wanted, near, starts, self.first)
        keys = -np.abs(self.moments.z_scores[active]), counted[active], active >= self.split.second_from
        rows = active[np.lexsort(keys)]
        for row, found in split_sets(rows, tails, self.null_for, self.split, tally.source, budget, n_jobs).items():
            # An estimate stands for further plain draws and their exceedances, which join the rest in (b + 1)/(B + 1).
            worth, draws = counted[row] + found.worth, tally.drawn[row] + found.worth / max(found.probability, 1e-100)
            tally.estimate[row] = min(max(factor[row] * (worth + 1) / (draws + 1), tally.least), 1)
            tally.variance[row] = _STOPPING_INFLATION / worth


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
