"""Every gene fitted to the design, once. Tests read the fit, and know no more of its kind than which they take."""

from pygsa.stats.arrays import Floats
from pygsa.stats.fits.base import Fit
from pygsa.stats.fits.least_squares import LeastSquares
from pygsa.stats.model import Model

__all__ = ["Fit", "LeastSquares", "fit_model"]


def fit_model(x: Floats, model: Model, *, trend: bool = False) -> Fit:
    """The kind of fit that the model calls for."""
    if model.kind == "survival":
        from pygsa.stats.fits.cox import Cox  # which loads numba

        return Cox(x, model, trend)
    return LeastSquares(x, model, trend)
