"""Empirical Bayes moderation of gene variances (Smyth 2004), with an optional mean-variance trend (Law 2014)."""

import numpy as np
from scipy import special

from pygsa.stats.arrays import Floats

# Variances are raised to this share of their median before logs are taken, so that a near-zero one cannot rule the fit.
_LEAST_SHARE = 1e-5
_LEAST_GENES_AT_ONE_DF = 100


def trend_basis(means: Floats) -> Floats:
    """Orthonormal natural cubic splines of the genes' mean expression, with fewer columns for few genes."""
    return np.linalg.qr(_splines(means, means)).Q


def trend_at(means: Floats, fitted: Floats, others: Floats) -> Floats:
    """A trend that was fitted at these means, at other means."""
    return _splines(means, others) @ np.linalg.lstsq(_splines(means, means), fitted)[0]


def _splines(means: Floats, at: Floats) -> Floats:
    columns = min(1 + sum(len(means) >= least for least in (3, 6, 30)), len(np.unique(means)))
    if columns < 2:
        return np.ones((len(at), 1))
    low, width = means.min(), np.ptp(means)
    x, knots = (at - low) / width, np.unique(np.quantile((means - low) / width, np.linspace(0, 1, columns)))
    cubes = np.maximum(x[:, None] - knots, 0) ** 3
    cubes = (cubes[:, :-1] - cubes[:, -1:]) / (1 - knots[:-1])
    return np.column_stack([np.ones_like(x), x, cubes[:, :-1] - cubes[:, -1:]])


def fit_prior(variances: Floats, df: float | Floats, trend: Floats | None = None) -> tuple[Floats, Floats]:
    """The prior's degrees of freedom and variance for each row of draws × genes, by the moments of log variances.

    Both broadcast against ``variances``, which must be positive. Infinite degrees of freedom mean one common variance.
    """
    genes = variances.shape[1]
    fitted_columns = 1 if trend is None else trend.shape[1]
    # With one degree of freedom each, a few columns cannot show how much their variances differ, or that they are
    # correlated, as scores are. They often look like one variance, measured many times over.
    if genes <= fitted_columns or (genes < _LEAST_GENES_AT_ONE_DF and trend is None and np.max(df) <= 1):
        return np.zeros((len(variances), 1)), np.ones((len(variances), 1))
    # The median is at most twice the mean, so it seldom needs to be found.
    means = variances.mean(axis=1, keepdims=True)
    if np.any(variances.min(axis=1, keepdims=True) < 2 * _LEAST_SHARE * means):
        variances = np.maximum(variances, _LEAST_SHARE * np.median(variances, axis=1, keepdims=True))
        means = variances.mean(axis=1, keepdims=True)
    # Genes share a few degrees of freedom, unless they are fractions.
    halves, places = np.unique(np.divide(df, 2), return_inverse=True)
    logs = np.log(variances)
    logs -= (special.digamma(halves) - np.log(halves))[places]
    center = logs.mean(axis=1, keepdims=True) if trend is None else (logs @ trend) @ trend.T
    logs -= center
    excess = np.vecdot(logs, logs)[:, None] / (genes - fitted_columns) - special.zeta(2, halves)[places].mean()
    finite = excess > 0
    half_df = _inverse_trigamma(np.where(finite, excess, 1))
    bias = np.where(finite, special.digamma(half_df) - np.log(half_df), 0)
    prior = np.exp(center + bias)
    if trend is None:
        prior = np.where(finite, prior, means)
    return np.where(finite, 2 * half_df, np.inf), prior


def posterior(variances: Floats, df: float | Floats, prior_df: Floats, prior: Floats) -> Floats:
    """Each variance drawn towards the prior."""
    own_share = df / (df + prior_df)
    moderated = variances * own_share
    moderated += prior * (1 - own_share)
    return moderated


def _inverse_trigamma(values: Floats) -> Floats:
    # Newton's method on 1/trigamma, which is convex and nearly straight, converges from above (Smyth 2004, appendix).
    roots = 0.5 + 1 / values
    for _ in range(60):
        trigamma = special.zeta(2, roots)
        step = trigamma * (1 - trigamma / values) / (-2 * special.zeta(3, roots))
        roots = roots + step
        if np.all(np.abs(step) <= 1e-10 * roots):
            break
    return roots
