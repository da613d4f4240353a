"""A set's mean against the other genes', with samples as the replicates and its variance moderated across sets."""

import math
from typing import Any

import numpy as np
from scipy import sparse, special

from pygsa.stats.arrays import TINY, Floats
from pygsa.stats.model import sum_squares

# The prior's degrees of freedom, as a share of the residual ones and at most. Sets share their noise, so however many
# there are, together they say less than the samples do.
_PRIOR_SHARE, _MOST_PRIOR_DF = 0.75, 3
# A set's variance that is rarer than this under the prior is drawn less towards it.
_UNUSUAL = 0.1
# How many sets without common genes it takes to learn half of how variance changes with size.
_SETS_FOR_A_SLOPE = 5
# Rows of residuals that are taken at a time, so that their values stay in cache.
_ROWS = 40


class Contrasts:
    """Each set's mean less the mean of the other genes. A member counts by its weight, which may be negative."""

    def __init__(self, members: sparse.csr_array) -> None:
        count, self.sizes = members.shape[1], np.diff(members.indptr)
        weights = members.astype(float)
        self._ends = members.indptr[:-1]
        # Once values are centred, the other genes' sum is minus the members', so the members alone give the difference.
        others = np.maximum(count - self.sizes, 1)
        weights.data += np.repeat(self._sums(weights.data) / others, self.sizes)
        weights.data *= np.repeat((self.sizes < count) / self._sums(np.abs(members.data, dtype=float)), self.sizes)
        self.weights = weights
        self._moments: dict[tuple[int, bool], Floats] = {}
        #: The variance of each difference for independent genes of variance 1. It is 0 where there are no other genes.
        self.independent = self.moment(2) - self.moment(1) ** 2 / count
        #: How many sets of the average size the genes in use would fill: 1 for one set, or for copies of it.
        self.distinct = max(np.count_nonzero(np.bincount(members.indices)) * len(self.sizes) / max(members.nnz, 1), 1)

    def __call__(self, values: Floats) -> Floats:
        """From rows × genes to rows × sets."""
        return (self.weights @ np.subtract(values.T, values.mean(axis=1), order="C")).T

    def moment(self, power: int, *, signed: bool = True) -> Floats:
        """Each set's sum of this power of its weights."""
        if (power, signed) not in self._moments:
            data = self.weights.data if signed else np.abs(self.weights.data)
            self._moments[power, signed] = self._sums(math.prod([data] * power))
        return self._moments[power, signed]

    def _sums(self, entries: Any) -> Floats:
        return np.add.reduceat(entries, self._ends)


class SetNoise:
    """How much each set's difference varies between samples that the design treats alike, from residuals × genes.

    ``least`` is the variance that each difference would have if its genes were independent.
    """

    def __init__(self, contrasts: Contrasts, residuals: Floats, df: int, least: Floats) -> None:
        self._squares = np.empty((len(residuals), len(least)))
        for start in range(0, len(residuals), _ROWS):
            np.square(contrasts(residuals[start : start + _ROWS]), out=self._squares[start : start + _ROWS])
        by_row = sum_squares(residuals.T)
        self._by_row = by_row / (by_row.sum() / df + TINY)
        self._own = own = np.maximum(self._squares.sum(axis=0) / df, least + TINY)
        prior_df = min(_PRIOR_SHARE * df, _MOST_PRIOR_DF)
        prior = _trend(own, contrasts) * np.exp(_log_bias(_MOST_PRIOR_DF) - _log_bias(df))
        kept = (
            prior_df * (1 - 1 / contrasts.distinct) * np.minimum(special.fdtrc(df, prior_df, own / prior) / _UNUSUAL, 1)
        )
        self._moderated, self.df = (df * own + kept * prior) / (df + kept), df + kept
        self._quantiles: dict[float, Floats] = {}

    def variance(self, shares: Floats) -> Floats:
        """The moderated variance. ``shares`` weighs the squared residuals into one that allows for unequal spread."""
        # The samples that weigh most in the contrast may be noisier in every gene, or in this set alone.
        return self._moderated * np.maximum(shares @ self._squares / self._own, max(float(shares @ self._by_row), 1))

    def margin(self, shares: Floats, confidence: float) -> Floats:
        """Half the width of a confidence interval."""
        if confidence not in self._quantiles:
            self._quantiles[confidence] = special.stdtrit(self.df, (1 + confidence) / 2)
        return self._quantiles[confidence] * np.sqrt(self.variance(shares))


def _trend(variances: Floats, contrasts: Contrasts) -> Floats:
    """The typical variance of a set of each size: a line through the logs, which few sets hardly tilt."""
    independent = np.log(contrasts.independent + TINY)
    usable = contrasts.independent > 0
    if not usable.any():
        return variances
    inflation, size = (np.log(variances) - independent)[usable], np.log(contrasts.sizes)
    size -= size[usable].mean()
    slope = size[usable] @ inflation / (size[usable] @ size[usable] + 1e-12)
    slope *= (contrasts.distinct - 1) / (contrasts.distinct - 1 + _SETS_FOR_A_SLOPE)
    return np.exp(independent + inflation.mean() + slope * size)


def _log_bias(df: float) -> float:
    """How far the log of a variance on so many degrees of freedom falls short, on average (Smyth 2004)."""
    return special.digamma(df / 2) - np.log(df / 2)


def against_random_sets(contrasts: Contrasts, scores: Floats) -> Floats:
    """Each set's difference in scores as a normal score, among random sets of its size.

    The saddlepoint approximation (Barndorff-Nielsen 1986) follows the scores' own distribution far into its tails,
    where a t test would mistake a few strongly changed genes for a finding.
    """
    if not (deviation := scores.std()):
        return np.zeros(len(contrasts.sizes))
    standard = (scores - scores.mean()) / deviation
    # Nearby scores are merged, which hardly changes their distribution.
    bins = np.round(standard * 16).astype(np.intp)
    counts, sums = (np.bincount(bins - bins.min(), each) for each in (None, standard))
    shares, values = counts[counts > 0] / len(scores), sums[counts > 0] / counts[counts > 0]
    tilts = np.geomspace(0.02, 30, 120)
    tilts = np.concatenate([-tilts[::-1], tilts])
    exponents = np.outer(tilts, values) + np.log(shares)
    peaks = exponents.max(axis=1)
    tilted = np.exp(np.maximum(exponents - peaks[:, None], -600))
    totals = tilted.sum(axis=1)
    cumulant, tilted = peaks + np.log(totals), tilted / totals[:, None]
    means = tilted @ values
    spread = np.sqrt(np.einsum("tv,tv->t", tilted, np.square(values - means[:, None])))
    root = np.sign(tilts) * np.sqrt(2 * (tilts * means - cumulant))
    correction = np.log(np.maximum(tilts * spread / root, 1 / np.e)) / root
    # Unequal weights act as fewer genes. Drawing without replacement narrows the spread, so the mean is widened.
    size = np.maximum(contrasts.moment(2) / np.sqrt(contrasts.moment(4) + TINY), 1)
    mean = contrasts(standard[None])[0] / np.sqrt(contrasts.independent + TINY) / size
    # As one complex curve, the two share the search for each mean's place.
    curves = np.interp([mean, -mean], means, root + 1j * correction)
    as_is, mirrored = size * curves.real + curves.imag / size
    # Members of negative weight meet the scores' skew from the other side.
    positive = (1 + contrasts.moment(3) / (contrasts.moment(3, signed=False) + TINY)) / 2
    return positive * as_is - (1 - positive) * mirrored
