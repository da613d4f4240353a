"""A set's mean against the other genes', with samples as the replicates and its variance moderated across sets."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from pygsa.stats.arrays import TINY, Floats
from pygsa.stats.model import sum_squares

# Sets share their noise, so however many there are, together they say little more than the samples do.
_MOST_PRIOR_DF = 4
# A set's variance that is rarer than this under the prior is drawn less towards it.
_UNUSUAL = 0.05
# How many sets without common genes it takes to learn half of how variance changes with size.
_SETS_FOR_A_SLOPE = 5
# Rows of residuals that are taken at a time, so that their values stay in cache.
_ROWS = 40


@dataclass(frozen=True)
class Contrasts:
    """For each set, weights on the genes that sum to 0: its mean, less the mean of the other genes."""

    #: Sets × genes: 1 at each member, or its signed weight.
    members: sparse.csr_array

    def __call__(self, values: Floats) -> Floats:
        """From rows × genes to rows × sets."""
        centered = values - values.mean(axis=1, keepdims=True)
        return (self.members @ centered.T).T * self.scale

    @property
    def sizes(self) -> Floats:
        return np.diff(self.members.indptr).astype(float)

    @property
    def scale(self) -> Floats:
        """What turns a sum of centred values into the difference of means. It is 0 where there are no other genes."""
        count, sizes = self.members.shape[1], self.sizes
        return count / (sizes * np.maximum(count - sizes, 1)) * (sizes < count)

    @property
    def independent_variance(self) -> Floats:
        """The variance of each difference, for independent genes of variance 1."""
        return self.scale

    @property
    def distinct(self) -> float:
        """How many sets of the average size the genes in use would fill: 1 for one set, or for copies of it."""
        return np.count_nonzero(np.bincount(self.members.indices)) / self.sizes.mean()


@dataclass(frozen=True)
class Noise:
    """How much each set's difference varies between samples that the design treats alike."""

    variance: Floats
    df: Floats


def set_noise(contrasts: Contrasts, residuals: Floats, df: int, shares: Floats, least: Floats) -> Noise:
    """The moderated variance of each set's difference, from residuals × genes.

    ``shares`` weighs the squared residuals into a variance that holds when samples differ in spread, and ``least`` is
    the variance that each difference would have if its genes were independent.
    """
    pooled, robust = np.zeros((2, len(least)))
    for start in range(0, len(residuals), _ROWS):
        squares = np.square(contrasts(residuals[start : start + _ROWS]))
        pooled += squares.sum(axis=0) / df
        robust += shares[start : start + _ROWS] @ squares
    by_row = sum_squares(residuals.T)
    # The samples that weigh most in the contrast may be noisier in every gene, or in this set alone.
    everywhere = shares @ by_row / (by_row.sum() / df + TINY)
    own = np.maximum(pooled, least + TINY)
    unequal = np.maximum(robust / own, max(everywhere, 1))
    prior_df = min(df, _MOST_PRIOR_DF) * (1 - 1 / contrasts.distinct)
    prior = _trend(own, contrasts, df)
    kept = prior_df * np.minimum(special.fdtrc(df, max(prior_df, 1), own / prior) / _UNUSUAL, 1)
    return Noise((df * own + kept * prior) / (df + kept) * unequal, df + kept)


def _trend(variances: Floats, contrasts: Contrasts, df: int) -> Floats:
    """The typical variance of a set of each size: a line through the logs, which for few sets has the slope of 1/size."""
    independent = np.log(contrasts.independent_variance + TINY)
    usable = contrasts.scale > 0
    if not usable.any():
        return variances
    inflation, size = (np.log(variances) - independent)[usable], np.log(contrasts.sizes)
    size -= size[usable].mean()
    slope = size[usable] @ inflation / (size[usable] @ size[usable] + 1e-12)
    slope *= (contrasts.distinct - 1) / (contrasts.distinct - 1 + _SETS_FOR_A_SLOPE)
    # The log of a variance on few degrees of freedom is biased low.
    return np.exp(independent + inflation.mean() + slope * size - special.digamma(df / 2) + np.log(df / 2))


def against_random_sets(contrasts: Contrasts, scores: Floats) -> Floats:
    """Each set's difference in scores as a normal score, among random sets of its size.

    The saddlepoint approximation (Barndorff-Nielsen 1986) follows the scores' own distribution far into its tails,
    where a t test would mistake a few strongly changed genes for a finding.
    """
    if not (deviation := scores.std()):
        return np.zeros(len(contrasts.sizes))
    standard = (scores - scores.mean()) / deviation
    # Nearby scores are merged, which hardly changes their distribution.
    bins = np.unique(np.round(standard * 16), return_inverse=True)[1]
    shares = np.bincount(bins) / len(scores)
    values = np.bincount(bins, standard) / np.bincount(bins)
    tilts = np.geomspace(0.02, 30, 120)
    tilts = np.concatenate([-tilts[::-1], tilts])
    exponents = np.outer(tilts, values) + np.log(shares)
    cumulant = special.logsumexp(exponents, axis=1)
    tilted = np.exp(exponents - cumulant[:, None])
    means = tilted @ values
    spread = np.sqrt(np.einsum("tv,tv->t", tilted, np.square(values - means[:, None])))
    root = np.sign(tilts) * np.sqrt(2 * (tilts * means - cumulant))
    correction = np.log(np.maximum(tilts * spread / root, 1 / np.e)) / root
    # Drawing without replacement narrows the spread, which is undone by widening the mean.
    size = np.sqrt(contrasts.sizes)
    mean = contrasts(standard[None])[0] / np.sqrt(contrasts.independent_variance + TINY) / size
    return size * np.interp(mean, means, root) + np.interp(mean, means, correction) / size
