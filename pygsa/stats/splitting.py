"""Which sets get multilevel splitting, on what statistic, and for how long."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.climbs import POPULATION, Statistics
from pygsa.stats.draws import BLOCK, Draws, NullFor
from pygsa.stats.rare_tails import Estimate, Tails, tail_probabilities
from pygsa.stats.threads import map_blocks

# Work is reckoned in the draws of a climb, each of which serves one set. A pass over this many genes costs about as
# much as one, and so does a plain draw of this many sets.
_GENES_PER_DRAW, _SETS_PER_DRAW = 50, 25
# Plain draws serve all sets at once, so another round of them pays while it costs less than this for each open set,
# without a head start and with one.
_PLAIN_PER_SET = 700, 300
# Hardly any set needs fewer draws than this.
_LEAST_DRAWS = 8 * POPULATION
# Up to this many sets climb side by side, with up to this many numbers in their populations.
_SETS_AT_ONCE, _MOST_NUMBERS = 40, 2**22


@dataclass(frozen=True)
class Splitting:
    """What the driver needs to know to follow a test's sets one at a time."""

    #: The genes that a draw must pass over even for a lone set, beside its own.
    other_genes: int = 0
    #: Prepares sketches that spare it that pass, if it can.
    sketches: Callable[[], Statistics | None] = lambda: None
    #: Where sets stand twice, for a second p-value, the row at which those start. They get what the others leave.
    second_from: float = np.inf

    @property
    def price(self) -> int:
        """The work of one draw without a sketch."""
        return 1 + self.other_genes // _GENES_PER_DRAW

    def pays(self, plain_draws: int, sets: int, leaning: bool) -> bool:
        """Whether splitting does more for so many open sets than as many plain draws again."""
        return plain_draws * (self.price + sets / _SETS_PER_DRAW) >= _PLAIN_PER_SET[leaning] * sets


def split_sets(
    rows: Ints, tails: Tails, null_for: NullFor, split: Splitting, source: Draws, budget: int, n_jobs: int | None
) -> dict[int, Estimate]:
    """Estimate these sets' tails in turn until the budget is spent: on sketches, and where those fail, without.

    A set whose search fails or is not reached has no estimate.
    """
    found: dict[int, Estimate] = {}
    most = min(_SETS_AT_ONCE, _MOST_NUMBERS // (POPULATION * source.width))
    left, sketches = budget, split.sketches()
    for way, price in *([(sketches, 1)] if sketches else []), (None, split.price):
        if left < price * _LEAST_DRAWS:
            break
        # Few sets still make enough batches for the threads to share.
        at_once = max(min(most // price, len(rows) // 4), 1)
        runs = np.split(rows, 1 + np.flatnonzero(np.diff(tails.near[rows])))
        batches = [run[at : at + at_once] for run in runs for at in range(0, len(run), at_once)]
        work = partial(_estimate, tails, null_for, way, source)
        for some, estimates in zip(batches, map_blocks(work, batches, n_jobs, "Refining small p-values"), strict=False):
            found |= zip(some.tolist(), estimates, strict=True)
            left -= sum(price * each.draws + split.price * each.checks for each in estimates)
            if left < 0:
                break
        # The odd set whose sketch failed is not left at the floor merely for coming last.
        rows, left = np.array([row for row in found if not found[row].probability], int), max(left, budget // 4)
    return {row: each for row, each in found.items() if each.probability}


def _estimate(
    tails: Tails, null_for: NullFor, sketches: Statistics | None, source: Draws, batch: Ints
) -> list[Estimate]:
    null_of = cache(lambda *sets: null_for(np.array(sets)))

    def one_by_one(sets: Ints, draws: Any) -> Floats:
        return np.array([null_of(row)(own)[:, 0] for row, own in zip(sets.tolist(), draws, strict=True)])

    def together(sets: Ints, draws: Any) -> Floats:
        """For one draw of each set."""
        # The pass over all genes is most of the work, so one function serves the whole batch.
        every = np.vstack([null_of(*batch)(draws[at : at + BLOCK, 0]) for at in range(0, len(draws), BLOCK)])
        return every[sets[:, None] == batch][:, None]

    if sketches:
        return tail_probabilities(batch, tails, source, sketches, real=together)
    return tail_probabilities(batch, tails, source, one_by_one)
