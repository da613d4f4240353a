"""Every gene regressed on the design, for a block of permutations at once."""

from functools import cached_property

import numpy as np

from pygsa.stats.arrays import Bools, Floats
from pygsa.stats.fits.base import Fit
from pygsa.stats.model import sum_squares
from pygsa.stats.per_gene.moderation import fit_prior, posterior, trend_basis
from pygsa.stats.per_gene.z_scores import hill

# The residual sum of squares is found by subtraction, so below this share of the total it is rounding error.
_LEAST_RESIDUAL = 1e-13


class LeastSquares(Fit):
    """Ordinary least squares.

    Draws follow Freedman and Lane (1983): the null model's residuals are permuted, and the whole model is refitted.
    Permuting the few design columns instead of the many genes gives the same fit from one matrix product.
    """

    @cached_property
    def totals(self) -> Floats:
        """Each gene's sum of squares, without blocks and covariates."""
        return sum_squares(self.adjusted)

    @cached_property
    def varies(self) -> Bools:
        return self.totals > 0

    @cached_property
    def effects(self) -> Floats:
        """Each gene along the tested columns, and then along ``df`` residual directions. A null makes all alike."""
        return np.vstack([self.model.tested_basis.T @ self.adjusted, self.model.residual_effects(self.adjusted)])

    @property
    def compared_effects(self) -> Floats:
        """Likewise, but for one of several comparisons with only the residuals of the groups that it compares."""
        return self.effects

    @property
    def gap_scales(self) -> Floats | None:
        """With missing values, how much each gene's residuals must be widened before they are summed over a set."""
        return None

    @property
    def effect_scale(self) -> float | Floats:
        """What turns the first of ``effects`` into a coefficient, such as a log fold change, for a signed model."""
        return self.model.effect_scale

    @property
    def residuals(self) -> Floats:
        basis = self.model.tested_basis
        return self.adjusted - basis @ (basis.T @ self.adjusted)

    @property
    def residual_shares(self) -> Floats:
        """Weights on the squared rows of ``residuals`` that give the contrast's variance if rows differ in spread.

        This is the HC2 estimator (MacKinnon and White 1985). In a balanced design it is the pooled variance.
        """
        model = self.model
        leverage = 1 / np.bincount(model.blocks)[model.blocks] + sum_squares(model.covariate_basis.T)
        leverage += sum_squares(model.tested_basis.T)
        return np.square(model.tested_basis[:, 0]) / np.maximum(1 - leverage, 1e-8)

    @property
    def z_scores(self) -> Floats:
        effect, variance = self.project(self.observed)
        return hill(effect[0] / np.sqrt(self.moderate(variance)[0][0]), self.moderated_df)

    @property
    def moderated_df(self) -> Floats:
        """The degrees of freedom of each gene's moderated t, or one number for all."""
        prior_df, gene_df = self.prior(self.project(self.observed)[1])[0].item(), self.gene_df
        return np.minimum(gene_df + prior_df, max(float(np.sum(gene_df * self.varies)), self.df))

    def parts(self, draws: np.ndarray) -> tuple[Floats, Floats]:
        effect, variance = self.project(draws)
        return effect, np.sqrt(variance, out=variance)

    def project(self, orders: np.ndarray) -> tuple[Floats, Floats]:
        """The effect and the residual variance, each draws × genes. Their ratio ``effect / √variance`` is t, or √F."""
        model = self.model
        moved = model.tested_basis.T[:, orders]
        # In a small design, a draw can lie wholly on the covariates. Rounding error must not rank the genes then.
        moved[np.square(moved @ model.covariate_basis).sum(axis=2) > 1 - 1e-12] = 0
        first, *others = (column @ self.adjusted for column in moved)
        explained = np.square(first)
        for projection in others:
            explained += np.square(projection, out=projection)
        effect = first if model.signed else np.sqrt(explained / model.tested_basis.shape[1])
        for column in model.covariate_basis.T:
            projection = column[orders] @ self.adjusted
            explained += np.square(projection, out=projection)
        return effect, residual_variance(self.totals, explained, self.df)

    def prior(self, variance: Floats) -> tuple[Floats, Floats]:
        """The variance prior for each draw. Constant genes say nothing about it, and are left out."""
        if self.varies.all():
            return fit_prior(variance, self.df, self._trend_basis)
        prior_df, fitted = fit_prior(variance[:, self.varies], self.df, self._trend_basis)
        prior = np.ones_like(variance)
        prior[:, self.varies] = fitted
        return prior_df, prior

    def unmoderated(self, variance: Floats) -> Floats:
        """Those variances as each gene's own values estimate them."""
        return variance

    def moderate(self, variance: Floats) -> tuple[Floats, Floats]:
        """Moderated variances, and their degrees of freedom for each draw."""
        prior_df, prior = self.prior(variance)
        return posterior(variance, self.df, prior_df, prior), self.total_df(prior_df)

    def total_df(self, prior_df: Floats) -> Floats:
        """The degrees of freedom of a moderated variance, which cannot exceed those of all the genes together."""
        return np.minimum(self.df + prior_df, self.df * max(self.varies.sum(), 1))

    @cached_property
    def _trend_basis(self) -> Floats | None:
        return trend_basis(self.x.mean(axis=0)[self.varies]) if self.trend else None


def residual_variance(totals: Floats, explained: Floats, df: int) -> Floats:
    """What is left of each gene's sum of squares, per degree of freedom, written over ``explained``. It is never 0."""
    variance = np.subtract(totals, explained, out=explained)
    # A constant gene's floor is far from the subnormal numbers, on which arithmetic is slow.
    np.maximum(variance, _LEAST_RESIDUAL * totals + 1e-250, out=variance)
    variance *= 1 / df
    return variance
