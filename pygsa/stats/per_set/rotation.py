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

# The degrees of freedom left to a variance that omits the largest effect, as a share of the residual ones.
_ROBUST_DF_SHARE = 0.92


class Effects:
    """Each gene's effects, the contrast's first, and the prior of its variance."""

    def __init__(self, fit: LeastSquares) -> None:
        self._fit, self.df = fit, fit.df
        (self.contrast,), variance = fit.project(fit.observed)
        self._totals = fit.totals
        if fit.gap_scales is not None:
            self._totals = fit.totals + fit.df * variance[0] * (np.square(fit.gap_scales) - 1) * (fit.totals > 0)
        self._prior_df, prior = fit.prior(variance)
        self._prior = np.broadcast_to(prior[0], self._totals.shape)
        self._total_df = fit.total_df(self._prior_df).item()

    def scorer(self, genes: Ints, dtype: type = np.float64) -> Callable[[Floats], Floats]:
        """A function from unit vectors, each taken for the contrast, to these genes' moderated t as z scores."""
        slopes: Floats = self.slopes(genes).astype(dtype)
        return lambda directions: self.z_scores(directions.astype(dtype) @ slopes.T)

    def slopes(self, genes: Ints) -> Floats:
        """Genes × effects, each over the moderated deviation that it would have if the contrast explained nothing."""
        totals = np.where(self._totals > 0, self._totals, 1)[None, genes]
        at_none = posterior(totals / self.df, self.df, self._prior_df, self._prior[genes])[0]
        # The least variance keeps the results within the range of single precision.
        deviations = np.sqrt(np.maximum(at_none, 1e-30 * totals[0]))
        return np.column_stack([self.contrast[genes], self.residuals[genes]]) / deviations[:, None]

    def z_scores(self, effects: Floats) -> Floats:
        """From products of ``slopes`` and unit vectors, which it overwrites."""
        # The moderated variance falls in a straight line with the squared effect.
        variance = np.square(effects)
        variance *= -1 / (self.df + self._prior_df.item())
        variance += 1
        effects /= np.sqrt(np.maximum(variance, 4 * np.finfo(effects.dtype).eps, out=variance), out=variance)
        return bailey(effects, self._total_df)

    @property
    def residuals(self) -> Floats:
        """Genes × residual effects."""
        fit = self._fit
        scales = 1 if fit.gap_scales is None else fit.gap_scales[:, None]
        return fit.from_residuals("effects by gene", None, lambda: np.multiply(fit.effects[1:].T, scales, order="C"))

    def robust_scales(self) -> Floats:
        """One over a deviation that treats all effects alike, yet omits the largest, which may be a real change."""
        largest = self._fit.from_residuals("largest effect", None, lambda: np.square(self.residuals).max(axis=1))
        left = np.maximum(self._totals - np.maximum(largest, np.square(self.contrast)), 0)
        variance = left / (self.df + 1 - _mean_largest_chi_square(self.df + 1))
        variance = posterior(variance[None], _ROBUST_DF_SHARE * self.df, self._prior_df, self._prior)[0]
        return 1 / np.sqrt(variance + 1e-26 * self._totals + TINY)


@cache
def _mean_largest_chi_square(count: int) -> float:
    """By quadrature over its quantiles."""
    nodes, weights = special.roots_sh_legendre(128)
    return float(np.sum(count * nodes ** (count - 1) * special.chdtri(1, 1 - nodes) * weights))
