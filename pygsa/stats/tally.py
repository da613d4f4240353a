"""What the draws have shown of each set: its counts, its p-value and that p-value's error."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from pygsa.stats.arrays import Bools, Floats, Ints
from pygsa.stats.draws import Draws

#: ``magnitude`` compares absolute values; ``upper`` is one-sided; ``doubled`` is twice the smaller tail;
#: ``same_sign`` compares a statistic only with the draws of its own sign.
Tail = Literal["magnitude", "upper", "doubled", "same_sign"]

#: The note on a p-value that no number of permutations could lower.
DESIGN_FLOOR = "p is at its floor: the design allows no smaller one"
#: Splitting goes no further than this p-value.
LEAST_PVAL = 1e-8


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
    #: The p-value from splitting and the variance of its logarithm; NaN where it comes from the counts.
    estimate: Floats
    variance: Floats

    @property
    def exceedances(self) -> Ints:
        return np.minimum(self.above, self.below) if self.tail == "doubled" else self.above

    @property
    def pval(self) -> Floats:
        """Once every other arrangement is drawn, this is the exact p-value."""
        return np.where(self.estimated, self.estimate, self._pval_at(self.exceedances))

    @property
    def estimated(self) -> Bools:
        return ~np.isnan(self.estimate)

    @property
    def one_sided(self) -> tuple[Floats, Floats]:
        """The upper and the lower tail of a ``doubled`` test."""
        up, down = ((count + 1) / (self.drawn + 1) for count in (self.above, self.below))
        halves = np.where(self.estimated, self.estimate / 2, np.minimum(up, down))
        return np.where(up <= down, halves, up), np.where(up <= down, down, halves)

    @property
    def log2err(self) -> Floats:
        """The standard error of log₂ p: 0 when p is exact, and NaN at its floor."""
        counted = special.polygamma(1, self.exceedances + 1) - special.polygamma(1, self.compared + 1)
        errors = np.sqrt(np.where(self.estimated, self.variance, np.maximum(counted, 0))) / np.log(2)
        return np.select([self.exact, self.at_floor], [0, np.nan], errors)

    @property
    def least(self) -> float:
        """The smallest p-value that splitting gives."""
        twice = self.tail in ("doubled", "same_sign") or (self.source.mirrored and self.tail == "magnitude")
        return max((1 + twice) / self.source.arrangements, LEAST_PVAL)

    @property
    def exact(self) -> Bools:
        return self.drawn == (self.source.available if self.source.available is not None else -1)

    @property
    def floor(self) -> Floats:
        """The smallest p-value that these draws could have given."""
        counted = self._pval_at(self.exact * int(self.source.mirrored and self.tail == "magnitude"))
        return np.where(self.estimated, self.least, counted)

    @property
    def at_floor(self) -> Bools:
        return self.pval <= self.floor

    @property
    def notes(self) -> np.ndarray:
        """For the table's ``note`` column."""
        split = "p is at its floor: it may be far smaller" if self.least == LEAST_PVAL else DESIGN_FLOOR
        reasons = [DESIGN_FLOOR, split, "p is at its floor: more permutations could lower it"]
        return np.select([self.at_floor & self.exact, self.at_floor & self.estimated, self.at_floor], reasons, "")

    @property
    def columns(self) -> dict[str, np.ndarray]:
        """What the table says of each p-value's draws."""
        return {"log2err": self.log2err, "permutations": self.drawn, "at_floor": self.at_floor}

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


def tie_slack(observed: Floats) -> Floats:
    """How far a draw may fall short and still tie: an arrangement equal to the observed one differs by rounding."""
    return 1e-9 * np.abs(observed) + 1e-13
