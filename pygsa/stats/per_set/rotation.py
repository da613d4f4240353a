"""Rotation tests (Langsrud 2005; Wu 2010).

With the nuisance removed, a gene has one effect along the contrast and d along the residuals. For normal data and a
true null, every direction in that space is as good a contrast as the real one, however few the samples are.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy import special

from pygsa.stats.arrays import TINY, Floats, Ints
from pygsa.stats.fits.least_squares import LeastSquares
from pygsa.stats.per_gene.moderation import posterior
from pygsa.stats.per_gene.z_scores import bailey
from pygsa.stats.quadratic.grams import smaller_grams, traces

# The degrees of freedom left to a variance that omits the largest effect, as a share of the residual ones.
_ROBUST_DF_SHARE = 0.92


class Effects:
    """Each gene's effects, the contrast's first, and the prior of its variance."""

    def __init__(self, fit: LeastSquares) -> None:
        self.values, self.df = fit.effects, fit.df
        self._totals = fit.totals
        self._prior_df, prior = fit.prior(fit.project(fit.observed)[1])
        self._prior = np.broadcast_to(prior[0], self._totals.shape)
        self._total_df = fit.total_df(self._prior_df).item()

    def scorer(self, genes: Ints, dtype: type = np.float64) -> Callable[[Floats], Floats]:
        """A function from unit vectors, each taken for the contrast, to these genes' moderated t as z scores."""
        # In units of each gene's length, so that single precision has the range for any data.
        totals = np.where(self._totals > 0, self._totals, 1)[genes]
        values: Floats = (self.values[:, genes] / np.sqrt(totals)).astype(dtype)
        # The moderated variance falls in a straight line with the squared effect, from its value at none.
        slope = 1 / (self.df + self._prior_df.item())
        prior = np.minimum(self._prior[genes] / totals, 1e30)[None]
        at_none: Floats = posterior(np.full_like(prior, 1 / self.df), self.df, self._prior_df, prior).astype(dtype)
        least = 1e-30 + 4 * float(np.finfo(dtype).eps) * slope

        def z_scores(directions: Floats) -> Floats:
            effect = directions.astype(dtype) @ values
            variance = np.square(effect)
            variance *= -slope
            variance += at_none
            effect /= np.sqrt(np.maximum(variance, least, out=variance), out=variance)
            return bailey(effect, self._total_df)

        return z_scores

    def standardized(self) -> Floats:
        """The effects over a deviation that treats all alike, yet omits the largest, which may be a real change."""
        largest = _mean_largest_chi_square(self.df + 1)
        variance = np.maximum(self._totals - np.square(self.values).max(axis=0), 0) / (self.df + 1 - largest)
        variance = posterior(variance[None], _ROBUST_DF_SHARE * self.df, self._prior_df, self._prior)
        return self.values / np.sqrt(variance + 1e-26 * self._totals + TINY)


@cache
def _mean_largest_chi_square(count: int) -> float:
    """By quadrature over its quantiles."""
    nodes, weights = special.roots_sh_legendre(128)
    return float(np.sum(count * nodes ** (count - 1) * special.chdtri(1, 1 - nodes) * weights))


def mixed_pvals(stack: Floats) -> Floats:
    """For sets × genes × effects, the chance that a rotation gives the genes a larger sum of squared contrast effects.

    The rotated sum lies between the extreme eigenvalues. It is taken to be beta there, with its exact two moments.
    """
    dimensions = stack.shape[2]
    grams = smaller_grams(stack)
    eigenvalues = np.linalg.eigvalsh(grams)
    # With fewer genes than dimensions, the further eigenvalues are 0.
    least, most = eigenvalues[:, 0] * (grams.shape[1] == dimensions), eigenvalues[:, -1]
    varies = most - least > 1e-12 * most
    least, span = least[varies], (most - least)[varies]
    mean = traces(grams)[varies] / dimensions
    variance = 2 * (traces(grams, grams)[varies] / dimensions - mean**2) / (dimensions + 2) / span**2
    mean = (mean - least) / span
    observed = (np.square(stack[varies, :, 0]).sum(axis=1) - least) / span
    concentration = mean * (1 - mean) / variance - 1
    pvals = np.ones(len(stack))
    pvals[varies] = special.betainc((1 - mean) * concentration, mean * concentration, np.clip(1 - observed, 1e-16, 1))
    return pvals
