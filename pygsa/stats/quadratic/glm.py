"""Null models for classes and counts: the outcome regressed on the blocks and covariates alone."""

from dataclasses import dataclass

import numpy as np
from scipy import special
from scipy.linalg import helmert

from pygsa.stats.arrays import Floats
from pygsa.stats.model import Model
from pygsa.stats.per_gene.newton import maximize


@dataclass(frozen=True)
class GlmFit:
    """A count has one column. Classes have one fewer than their number: orthonormal contrasts of their indicators."""

    #: Samples × columns.
    residuals: Floats
    #: Samples × columns × columns.
    covariances: Floats

    @property
    def separated(self) -> bool:
        """Whether some outcome is predicted with certainty, as happens when a coefficient runs off to infinity."""
        return bool(np.linalg.eigvalsh(self.covariances).min() < 1e-9)


def fit_glm(model: Model, *, counts: bool) -> GlmFit:
    """The Poisson model of counts, or the multinomial model of classes, which for two is the logistic model."""
    z, y = model.nuisance, model.outcome
    contrasts = np.ones((1, 1)) if counts else -helmert(len(model.levels)).T
    columns = contrasts.shape[1]
    # An offset adds to the log of a count's mean, or to the log odds of the second class.
    offset = np.zeros(model.n) if model.offset is None else model.offset - model.offset.mean()

    def evaluate(coefficients: Floats) -> tuple[float, GlmFit]:
        predictor = z @ coefficients.reshape(-1, columns) @ contrasts.T
        predictor[:, -1] += offset
        if counts:
            predictor = np.minimum(predictor + np.log(y.mean()), 300)
            means = np.exp(predictor)
            return float(y @ predictor[:, 0] - means.sum()), GlmFit(y[:, None] - means, means[..., None])
        logs, codes = special.log_softmax(predictor, axis=1), y.astype(int)
        chances = np.exp(logs)
        means = chances @ contrasts
        offsets = contrasts - means[:, None]
        covariances = offsets.mT @ (chances[..., None] * offsets)
        return logs[np.arange(model.n), codes].sum(), GlmFit(contrasts[codes] - means, covariances)

    def derivatives(coefficients: Floats) -> tuple[float, Floats, Floats]:
        likelihood, fit = evaluate(coefficients)
        information = np.einsum("ic,iab,id->cadb", z, fit.covariances, z, optimize=True)
        return likelihood, (z.T @ fit.residuals).ravel(), information.reshape(len(coefficients), -1)

    return evaluate(maximize(derivatives, z.shape[1] * columns))[1]
