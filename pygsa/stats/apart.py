"""Resampling in which no set has a say in another's p-value.

The driver shares its budget for splitting among all sets. That will not do where permutations only stand in for a
formula, whose p-value for a set is the same in any collection.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from pygsa.stats.arrays import Floats
from pygsa.stats.draws import Draws, NullFor
from pygsa.stats.resampling import ENOUGH, Resampling, resample
from pygsa.stats.splitting import Splitting
from pygsa.stats.tally import Tally
from pygsa.stats.threads import map_blocks


class Apart(Resampling):
    """The sets share plain draws up to the limit. Each that is still open then gets splitting, as if it were alone."""


def resample_sets(observed: Floats, null_for: NullFor, draws: Draws, plan: Resampling, **options: Any) -> Tally:
    """As ``resample``, for a plan that may be :class:`Apart`."""
    tally = resample(observed, null_for, draws, plan, **options)
    if not isinstance(plan, Apart):
        return tally

    def alone(row: int) -> Tally:
        null, own = null_for(np.array([row])), replace(plan, max_permutations=None, n_jobs=1)
        return resample(observed[[row]], lambda _: null, draws, own, tail=tally.tail, split=Splitting())

    rows = np.flatnonzero((tally.exceedances < ENOUGH) & ~tally.exact).tolist()
    for row, found in zip(rows, map_blocks(alone, rows, plan.n_jobs, "Refining small p-values"), strict=True):
        tally.estimate[row], tally.variance[row] = found.estimate[0], found.variance[0]
    return tally
