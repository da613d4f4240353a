"""Precision weights that are estimated from the data: for each count, and for each sample."""

import numpy as np

from pygsa.stats.arrays import Floats
from pygsa.stats.fits.regression import Regression
from pygsa.stats.model import Model, sum_squares
from pygsa.stats.per_gene.lowess import lowess

_SPAN = 0.5
# Sample weights are drawn towards 1 as if by this many more genes, as in limma.
_PRIOR_GENES = 10
_MOST_ROUNDS, _TOLERANCE = 50, 1e-3


def voom_values(counts: Floats, libraries: Floats) -> Floats:
    """The log2 counts per million that voom's weights belong to."""
    values = (counts + 0.5) * (1e6 / (libraries[:, None] + 1))
    return np.log2(values, out=values)


def voom_weights(x: Floats, libraries: Floats, model: Model, samples: Floats | None = None) -> Floats:
    """The precision of each of those values, from the trend of variance with the fitted count (Law 2014).

    ``samples`` are weights on the samples, as a column, which the result includes.
    """
    fit, depths = Regression(x, model, samples), np.log2((libraries[:, None] + 1) / 1e6)
    curve = lowess(fit.means + depths.mean(), fit.noise.own_variance**0.25, _SPAN)
    weights = fit.residuals / -fit.roots + x + depths
    del fit
    # Gene by gene, since interp is quickest where each value lies near the last.
    np.square(np.interp(weights.T, *curve).T, out=weights)
    return np.divide(1 if samples is None else samples, np.square(weights, out=weights), out=weights)


def quality_weights(x: Floats, model: Model, weights: Floats | None = None, start: Floats | None = None) -> Floats:
    """A column of weights by REML: a sample whose genes all stray further counts less (Ritchie 2006).

    ``weights`` are those that the values have already. The result leaves them out, and has a geometric mean of 1.
    """
    logs = np.zeros(model.n) if start is None else np.log(start[:, 0])
    if model.residual_df < 2:
        return np.ones((model.n, 1))
    for _ in range(_MOST_ROUNDS):
        own = np.exp(logs)[:, None]
        fit = Regression(x, model, own if weights is None else own * weights)
        used = (fit.totals > 0) & (fit.gene_df >= 2)
        squares = np.square(fit.residuals)
        inverse_variances = used * fit.gene_df / (sum_squares(fit.residuals) + 1e-13 * fit.totals + 1e-300)
        expected = np.broadcast_to(fit.present - fit.leverages, x.shape) @ used
        score = squares @ inverse_variances - expected + _PRIOR_GENES * (own[:, 0] - 1)
        step = np.linalg.solve(_information(fit.common, expected), score - score.mean())
        logs -= np.clip(step - step.mean(), -1, 1)
        logs -= logs.mean()
        if np.ptp(step) < _TOLERANCE:
            break
    return np.exp(logs)[:, None]


def _information(common: Regression, expected: Floats) -> Floats:
    """Twice the information on the log variances, with each gene's own variance profiled out, as for a typical gene."""
    whitened = common.whiten(np.diag(1 / common.roots[:, 0]))
    left = whitened - common.basis @ common.basis.T
    spare = np.diag(left)
    genes = np.sqrt(np.maximum(expected, 0) / np.maximum(spare, 1e-8))
    return (np.square(left) - np.outer(spare, spare) / spare.sum()) * np.outer(genes, genes) + _PRIOR_GENES * np.eye(
        len(spare)
    )
