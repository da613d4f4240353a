"""The two regressions of a mediation analysis, for many mediators at once."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from pygsa.stats.arrays import Floats
from pygsa.stats.fits.least_squares import LeastSquares, residual_variance
from pygsa.stats.model import Model, sum_squares
from pygsa.stats.quadratic.grams import leading_eigenpairs, smaller_grams

# The product's distribution is averaged over this many quantiles of its more precise factor.
_QUANTILES = 256


@dataclass(frozen=True)
class Paths:
    """Exposure → mediator (a) and mediator → outcome given the exposure (b), with their standard errors."""

    a: Floats
    error_a: Floats
    b: Floats
    error_b: Floats
    #: The exposure's whole effect on the outcome.
    total: float
    #: The residual degrees of freedom of path a. Path b has one less.
    df: int

    @staticmethod
    def fit(mediators: Floats, outcome: Floats, model: Model) -> "Paths":
        """For samples × mediators. The model holds the exposure and the covariates."""
        fit = LeastSquares(np.column_stack([mediators, outcome]), model)
        effect, variance = fit.project(model.observed_order)
        left = fit.residuals
        # A mediator that the exposure explains whole leaves only rounding error, which says nothing about path b.
        squares = np.where(sum_squares(left) > 1e-20 * fit.totals, sum_squares(left), np.inf)[:-1]
        b, df = left[:, -1] @ left[:, :-1] / squares, model.residual_df
        unexplained = residual_variance(sum_squares(left)[-1:], b * (left[:, -1] @ left[:, :-1]), df - 1)
        slopes, errors = effect[0] * model.effect_scale, np.sqrt(variance[0]) * model.effect_scale
        return Paths(slopes[:-1], errors[:-1], b, np.sqrt(unexplained / squares) + 1e-125, float(slopes[-1]), df)

    @property
    def pval_a(self) -> Floats:
        return 2 * special.stdtr(self.df, -np.abs(self.a / self.error_a))

    @property
    def pval_b(self) -> Floats:
        return 2 * special.stdtr(self.df - 1, -np.abs(self.b / self.error_b))


def product_interval(paths: Paths, level: float) -> tuple[Floats, Floats]:
    """Quantiles of the product of two normal variables, one for each path (MacKinnon, Lockwood and Williams 2004).

    Each error is widened as from a normal to a t interval, so that a path known exactly leaves the other's t interval.
    """
    tail = (1 - level) / 2
    errors = np.stack([paths.error_a, paths.error_b])
    errors *= special.stdtrit([[paths.df], [paths.df - 1]], tail) / special.ndtri(tail)
    ratios = np.stack([paths.a, paths.b]) / errors
    vague, precise = np.take_along_axis(ratios, np.argsort(np.abs(ratios), axis=0), axis=0)
    grid = special.ndtri((np.arange(_QUANTILES) + 0.5) / _QUANTILES)
    factors = precise[:, None] + grid / grid.std()
    limits = []
    for target in (tail, 1 - tail):
        reach = 10 * np.sqrt(vague**2 + precise**2 + 1)
        low, high = vague * precise - reach, vague * precise + reach
        for _ in range(22):
            middle = (low + high) / 2
            below = special.ndtr((middle[:, None] - factors * vague[:, None]) / np.abs(factors)).mean(axis=1) < target
            low, high = np.where(below, middle, low), np.where(below, high, middle)
        limits.append((low + high) / 2 * errors.prod(axis=0))
    return limits[0], limits[1]


def first_components(stack: Floats) -> Floats:
    """Each set's first principal component over the samples, signed to go with the set's mean."""
    first = leading_eigenpairs(smaller_grams(stack))[1]
    if stack.shape[1] < stack.shape[2]:
        first = np.einsum("sgn,sg->sn", stack, first)
    return first * np.where(np.einsum("sgn,sn->s", stack, first) < 0, -1, 1)[:, None]
