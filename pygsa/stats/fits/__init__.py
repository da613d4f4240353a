"""Every gene fitted to the design, once. Tests read the fit, and know no more of its kind than which they take."""

from dataclasses import replace

import numpy as np

from pygsa.stats.arrays import Floats
from pygsa.stats.fits.base import Fit
from pygsa.stats.fits.generalized import Generalized
from pygsa.stats.fits.least_squares import LeastSquares
from pygsa.stats.fits.regression import Regression
from pygsa.stats.fits.subjects import consensus_correlation
from pygsa.stats.model import Model

__all__ = ["Fit", "Generalized", "LeastSquares", "as_linear", "fit_model"]


def fit_model(
    x: Floats,
    model: Model,
    *,
    trend: bool = False,
    weights: Floats | None = None,
    correlation: float | None = None,
    shared: bool = False,
) -> Fit:
    """The kind of fit that the model and the data call for.

    ``correlation`` within subjects is estimated unless given. A ``shared`` fit's model may be replaced by a contrast.
    """
    if model.kind == "survival":
        from pygsa.stats.fits.cox import Cox  # which loads numba

        return Cox(x, model, trend)
    if weights is None and model.subjects is None and not shared and not np.isnan(x).any():
        return LeastSquares(x, model, trend)
    if model.subjects is None:
        within: float = 0
    else:
        within = consensus_correlation(x, model, weights) if correlation is None else correlation
    regression = Regression(x, model, weights, within, trend)
    return Generalized(x, model, trend, regression=regression, pooled=correlation is not None)


def as_linear(fit: Fit) -> tuple[LeastSquares, float | Floats]:
    """A linear fit, and what turns its projections into effects. Survival enters through its martingale residuals."""
    if isinstance(fit, LeastSquares):
        return fit, fit.effect_scale
    from pygsa.stats.fits.cox import martingale_residuals  # which loads numba

    excess = martingale_residuals(fit.model)
    model = replace(fit.model, kind="continuous", outcome=excess, tested=excess[:, None], event=None)
    # A gene's Cox score is its product with those residuals, and the log hazard ratio is that over its information.
    return LeastSquares(fit.x, model, fit.trend), 1 / (model.effect_scale * fit.parts(fit.observed)[1][0] ** 2)
