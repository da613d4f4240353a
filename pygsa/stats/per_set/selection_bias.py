"""Over-representation when some genes are picked more readily than others (Young and others 2010)."""

import numpy as np
from scipy import interpolate, optimize, special, stats

from pygsa.stats.arrays import Bools, Floats, Ints

_KNOTS = 6
# No gene's chance is taken for less than this share of the average, or one hit would make any set significant.
_LEAST_SHARE = 0.02


def chances_of_pick(covariate: Floats, picked: Bools) -> Floats:
    """Each gene's chance of being picked: the monotone cubic spline in the covariate's rank that fits best."""
    knots = np.concatenate([np.zeros(3), np.linspace(0, 1, _KNOTS), np.ones(3)])
    bumps = interpolate.BSpline.design_matrix((stats.rankdata(covariate) - 0.5) / len(picked), knots, 3).toarray()
    # Running sums of B-splines only fall, or from the other end only rise, and so does any positive sum of them.
    fits = [
        (steps, *optimize.nnls(steps, picked.astype(float))) for steps in (bumps.cumsum(1), bumps[:, ::-1].cumsum(1))
    ]
    steps, coefficients, _ = min(fits, key=lambda fit: fit[2])
    return np.clip(steps @ coefficients, _LEAST_SHARE * picked.mean(), 1)


def wallenius(hits: Ints, size: Ints, picked: int, universe: int, odds: Floats) -> Floats:
    """P(X ≥ hits) when genes are picked one by one, and a member is ``odds`` times as likely as another to be next.

    Let every gene wait for an exponential time, at its odds for a rate. The set gets its hits if that many members
    have come before ``picked - hits + 1`` other genes have, which is one integral over two order statistics.
    """
    pvals, open_ = np.ones(len(hits)), (hits > 0) & (picked - hits < universe - size)
    # Each side's rank, its count of genes and its log rate, as sides × sets × 1.
    rank, count = np.array([[hits, picked - hits + 1], [size, universe - size]])[:, :, open_, None]
    log_rate = np.log([odds[open_], np.ones(open_.sum())])[..., None]
    # The density is that of the later rank, which is the narrower, so that the other side's tail is smooth beside it.
    of_members = rank[0] >= rank[1]
    (k, other_k), (n, other_n), (rate, other_rate) = (np.where(of_members, a, a[::-1]) for a in (rank, count, log_rate))

    def log_integrand(log_time: Floats) -> Floats:
        time, other_time = np.exp(log_time + rate), np.exp(log_time + other_rate)
        density = (k - 1) * np.log(-np.expm1(-time)) - (n - k + 1) * time + log_time + rate
        come, yet = other_k, other_n - other_k + 1
        shapes = np.where(of_members, [yet, come], [come, yet])
        tail = special.betainc(*shapes, np.where(of_members, np.exp(-other_time), -np.expm1(-other_time)))
        with np.errstate(divide="ignore"):
            return density + np.log(tail) - special.betaln(k, n - k + 1)

    typical = np.log(-np.log1p(-rank / (count + 1))) - log_rate
    low, high = typical.min(axis=0) - 32 / k - 1, typical.max(axis=0) + 4
    # The integrand is log-concave, so a coarse grid finds where it matters.
    for points in (24, 24, 24, 128):
        grid = low + (high - low) * np.linspace(0, 1, points)
        logs, step = log_integrand(grid), (high - low) / (points - 1)
        matters = logs >= logs.max(axis=1, keepdims=True) - 30
        low = np.where(matters, grid, np.inf).min(axis=1, keepdims=True) - step
        high = np.where(matters, grid, -np.inf).max(axis=1, keepdims=True) + step
    pvals[open_] = np.minimum(np.exp(logs).sum(axis=1) * step[:, 0], 1)
    return pvals
