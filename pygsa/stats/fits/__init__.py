"""Every gene fitted to the design, once. Tests read the fit, and know no more of its kind than which they take."""

import numpy as np

from pygsa.stats.arrays import Floats
from pygsa.stats.fits.base import Fit
from pygsa.stats.fits.generalized import Generalized
from pygsa.stats.fits.least_squares import LeastSquares
from pygsa.stats.fits.regression import Regression
from pygsa.stats.fits.subjects import consensus_correlation
from pygsa.stats.model import Model

__all__ = ["Fit", "Generalized", "LeastSquares", "fit_model"]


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
        within = 0.0
    else:
        within = consensus_correlation(x, model, weights) if correlation is None else correlation
    regression = Regression(x, model, weights, within, trend)
    return Generalized(x, model, trend, regression=regression, pooled=correlation is not None)
