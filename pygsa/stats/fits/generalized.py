"""A contrast of a regression with weights, repeated measures, missing values or other contrasts."""

from collections.abc import Callable, Hashable
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import linalg

from pygsa.stats.arrays import Bools, Floats, Ints
from pygsa.stats.draws import Draws, random_directions
from pygsa.stats.fits.base import Derived, Fit
from pygsa.stats.fits.least_squares import LeastSquares, residual_variance
from pygsa.stats.fits.noise import Noise
from pygsa.stats.fits.regression import Regression
from pygsa.stats.fits.subjects import Stratum, fits_every_gene, stratum
from pygsa.stats.model import Contrast, sum_squares


@dataclass(frozen=True, eq=False)
class Generalized(LeastSquares):
    """Each gene's effect along one contrast, beside residual rows that vary as it does if it is null.

    Such samples cannot be exchanged, so a draw is a rotation (Langsrud 2005): a random direction among those rows
    takes the contrast's place. The variance prior stays that of the data.
    """

    _: KW_ONLY
    regression: Regression
    #: With subjects, whether to judge the effect against all residuals, in place of those of its stratum.
    pooled: bool = False

    @cached_property
    def features(self) -> tuple[str, ...]:
        regression = self.regression
        has = {
            "subjects": regression.model.subjects is not None,
            "weights": regression.weights is not None,
            "missing": regression.by_gene and regression.missing.any(),
        }
        return tuple(name for name, there in has.items() if there)

    @property
    def ordinary(self) -> Fit:
        assert isinstance(self.model, Contrast)
        return LeastSquares(self.x, self.model.alone(), self.trend)

    @cached_property
    def for_genes(self) -> Fit:
        if self.pooled or self._stratum is None or not fits_every_gene(self._stratum.noise, self.regression.noise):
            return self
        return replace(self, pooled=True)

    @property
    def noise(self) -> Noise:
        return self.regression.noise if self.pooled or self._stratum is None else self._stratum.noise

    @property
    def df(self) -> int:
        return self.noise.df

    @property
    def gene_df(self) -> Floats:
        return np.where(self.noise.gene_df > 0.5, self.noise.gene_df, 0)

    @property
    def estimable(self) -> Bools:
        return self._contrast[2]

    @cached_property
    def totals(self) -> Floats:
        return (sum_squares(self._contrast[0]) + self.df * self.noise.variance) * (self.noise.totals > 0)

    @property
    def varies(self) -> Bools:
        return self.noise.varies

    @property
    def effects(self) -> Floats:
        return np.vstack([self._contrast[0], self.noise.effects])

    @property
    def compared_effects(self) -> Floats:
        return self._rotated if self._stratum is None else self.effects

    @property
    def effect_scale(self) -> float | Floats:
        errors = self._contrast[1]
        return self.model.effect_scale * (errors if self.regression.by_gene else errors.item())

    @cached_property
    def gap_scales(self) -> Floats | None:
        # Of the noise that a set's genes share, a gene's effect keeps as much as the gene has of the samples, and its
        # residuals only as much as it has of their degrees of freedom. In a small study, that is far less.
        own, whole = self.noise.gene_df, self.regression.model
        if np.all(own == self.df):
            return None
        own, fitted = np.clip(own, 1, self.df), 1 + whole.covariate_basis.shape[1] + whole.tested_basis.shape[1]
        return np.sqrt((own + fitted) / (self.df + fitted) * self.df / own)

    @property
    def residuals(self) -> Floats:
        return self.noise.residuals if self.gap_scales is None else self.noise.residuals * self.gap_scales

    @property
    def residual_shares(self) -> Floats:
        if self._stratum is not None and not self.pooled:
            return self._stratum.shares
        direction = self.regression.direction(self.model.tested_basis)[:, 0]
        return np.square(direction) / np.maximum(1 - self.regression.common.leverages[:, 0], 1e-8)

    def from_residuals(self, name: Hashable, source: object, compute: Callable[[], Derived]) -> Derived:
        kept = self.noise.derived.get(name)
        if kept is None or kept[0] is not source:
            kept = self.noise.derived[name] = source, compute()
        return kept[1]

    @property
    def observed(self) -> np.ndarray:
        return np.eye(len(self._contrast[0]))[None]

    def draws(self, seed: int) -> Draws:
        return random_directions(self.model, len(self._rotated), seed)

    def project(self, orders: np.ndarray) -> tuple[Floats, Floats]:
        # The observed draw has no part along the residuals, which then need not be found.
        rows = self._contrast[0] if orders.shape[2] == len(self._contrast[0]) else self._rotated
        first = orders[:, 0] @ rows
        explained = np.square(first)
        for directions in orders.swapaxes(0, 1)[1:]:
            explained += np.square(directions @ rows)
        effect = first if self.model.signed else np.sqrt(explained / orders.shape[1])
        return effect, residual_variance(self.totals, explained, self.df)

    def unmoderated(self, variance: Floats) -> Floats:
        return variance * (self.noise.own_variance / self.noise.variance)

    def prior(self, variance: Floats) -> tuple[Floats, Floats]:
        return self.noise.prior

    def take(self, genes: Ints) -> Self:
        regression = self.regression.take(genes)
        return replace(self, x=regression.x, regression=regression)

    @cached_property
    def _contrast(self) -> tuple[Floats, Floats, Bools]:
        return self.regression.contrast(self.model.tested_basis)

    @property
    def _matrix(self) -> Floats:
        model = self.regression.model
        return self.from_residuals("model matrix", model, lambda: model.matrix)

    @cached_property
    def _stratum(self) -> Stratum | None:
        return None if self.regression.model.subjects is None else stratum(self.regression, self.model.tested_basis)

    @property
    def _rotated(self) -> Floats:
        # Kept only until the next contrast asks, since a screen's would fill the memory.
        return self.from_residuals("rotated rows", self.model, self._rows_to_rotate)

    def _rows_to_rotate(self) -> Floats:
        """The rows that draws mix: only those of the subjects, or of the groups, that the contrast compares."""
        noise = self.noise if self._stratum is None else self._stratum.noise
        compared = self.model.compared if isinstance(self.model, Contrast) and self._stratum is None else None
        if compared is not None and not compared.all():
            # Other groups may differ in their spread or their correlations, and would then distort the null.
            own = linalg.null_space((self.regression.common.roots[compared] * self._matrix[compared]).T, 1e-9)
            if own.size:
                return np.vstack([self._contrast[0], own.T @ noise.residuals[compared]])
        return np.vstack([self._contrast[0], noise.effects])
