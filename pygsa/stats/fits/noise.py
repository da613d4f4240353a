"""The residuals that an effect is judged against, and all that follows from them alone."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from pygsa.stats.arrays import TINY, Bools, Floats
from pygsa.stats.model import sum_squares
from pygsa.stats.per_gene.moderation import fit_prior, posterior, trend_at, trend_basis

# Below this share of a gene's sum of squares, its residual one is rounding error.
_LEAST_RESIDUAL = 1e-13


@dataclass(frozen=True, eq=False)
class Noise:
    """Residual rows × genes. A gene with missing values has fewer degrees of freedom than the design's ``df``."""

    rows: Floats
    df: int
    gene_df: Floats
    #: Each gene's sum of squares before the fit, and its mean if variances follow a trend in it.
    totals: Floats
    means: Floats | None
    #: From such rows to ``df`` independent ones.
    coordinates: Callable[[Floats], Floats]
    #: What tests have derived from the residuals, for the next contrast.
    derived: dict[Hashable, Any] = field(default_factory=dict)

    @cached_property
    def varies(self) -> Bools:
        """Which genes say something about the variance."""
        return (self.totals > 0) & (self.gene_df > 0.5)

    @cached_property
    def own_variance(self) -> Floats:
        """Each gene's estimate from its own residuals."""
        squares = np.maximum(sum_squares(self.rows), _LEAST_RESIDUAL * self.totals + 1e-250)
        return squares / np.maximum(self.gene_df, 0.5)

    @cached_property
    def prior(self) -> tuple[Floats, Floats]:
        """Its degrees of freedom, 1 × 1, and its variance, 1 × genes."""
        used, means = self.varies, self.means
        df = self.gene_df[used] if len(self.gene_df) > 1 else self.gene_df.item()
        prior_df, fitted = fit_prior(
            self.own_variance[None, used], df, None if means is None else trend_basis(means[used])
        )
        prior = np.full((1, len(used)), fitted.flat[0])
        prior[:, used] = fitted
        if means is not None and fitted.size > 1 and not used.all():
            prior[0, ~used] = np.exp(trend_at(means[used], np.log(fitted[0]), means[~used]))
        return prior_df, prior

    @cached_property
    def variance(self) -> Floats:
        """A variance on ``df`` for every gene: its moderated one stands in for the degrees of freedom that it lacks.

        Moderating this gives just what moderating its own estimate does, so that tests need know of one ``df`` only.
        """
        if np.all(self.gene_df == self.df):
            return self.own_variance
        has = np.where(self.gene_df > 0.5, self.gene_df, 1e-300)
        filled = (
            has * self.own_variance + (self.df - has) * posterior(self.own_variance, has, *self.prior)[0]
        ) / self.df
        return np.where(self.totals > 0, filled, self.own_variance)

    @cached_property
    def residuals(self) -> Floats:
        """The rows, on the scale of ``variance``."""
        return self._rescaled(self.rows)

    @cached_property
    def effects(self) -> Floats:
        """Likewise, as ``df`` independent rows."""
        return self._rescaled(self.coordinates(self.rows))

    def _rescaled(self, rows: Floats) -> Floats:
        if self.gene_df.tolist() == [self.df]:
            return rows
        return rows * (np.sqrt(self.df * self.variance) / (np.sqrt(sum_squares(rows)) + TINY**0.5) * self.varies)
