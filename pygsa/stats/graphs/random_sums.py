"""The upper tail of a sum of scores that are drawn without replacement, by Skovgaard's (1987) saddlepoint."""

import numpy as np
from scipy import special

from pygsa.stats.arrays import TINY, Floats, Ints

_BINS = 64


def binned(scores: Floats) -> tuple[Ints, Floats]:
    """Each score's bin, and each bin's mean, rising. Bins are narrow both where scores crowd and where they are few."""
    shares = np.linspace(0, 1, _BINS + 1)
    edges = np.union1d(np.quantile(scores, shares), scores.min() + np.ptp(scores) * shares)
    bins = np.unique(np.searchsorted(edges, scores), return_inverse=True)[1]
    return bins, np.bincount(bins, scores) / np.bincount(bins)


def sum_tail(values: Floats, counts: Floats, sizes: Ints, sums: Floats) -> Floats:
    """For each row of ``counts``, how often that many draws reach that sum. ``values`` rise, and have variance 1."""
    total = counts.sum(axis=1)
    highest, lowest = (
        np.clip(sizes[:, None] - (c.cumsum(axis=1) - c), 0, c)[:, ::way] for way in (-1, 1) for c in [counts[:, ::way]]
    )
    # The chance of the highest sum of all, which has no saddlepoint.
    least = np.exp(_log_choices(counts, highest).sum(axis=1) - _log_choices(total, sizes))
    pvals = np.where(sums <= lowest @ values + 1e-6, 1, least)
    rows = np.flatnonzero((sums > lowest @ values + 1e-6) & (sums < highest @ values - 1e-6))
    counts, share, targets = counts[rows], sizes[rows] / total[rows], np.column_stack([sizes, sums])[rows]
    powers = values ** np.arange(3)[:, None]
    tilt = np.column_stack([special.logit(share), np.zeros(len(rows))])
    at_none = total[rows] * (special.entr(share) + special.entr(1 - share))
    curvature, moving = np.empty((len(rows), 2, 2)), np.arange(len(rows))
    for _ in range(500):
        chances = special.expit(tilt[moving] @ powers[:2])
        taken = counts[moving] * chances
        curvature[moving] = ((taken * (1 - chances)) @ powers.T)[:, [[0, 1], [1, 2]]] + 1e-12 * np.eye(2)
        step = np.linalg.solve(curvature[moving], (targets[moving] - taken @ powers[:2].T)[..., None])[..., 0]
        # Newton's step is cut short where it would change a gene's log odds by much.
        reach = np.abs(step @ powers[:2, [0, -1]]).max(axis=1, initial=0)
        tilt[moving] += step * (np.log1p(reach) / np.maximum(reach, TINY))[:, None]
        if not (moving := moving[reach > 1e-9]).size:
            break
    gain = at_none + (tilt * targets).sum(axis=1) - (counts * np.logaddexp(0, tilt @ powers[:2])).sum(axis=1)
    root = np.sign(tilt[:, 1]) * np.sqrt(2 * np.maximum(gain, 0))
    wald = tilt[:, 1] * np.sqrt(np.abs(np.linalg.det(curvature)) / (total[rows] * share * (1 - share)))
    far = np.abs(root) > 1e-3
    root[far] += np.log(wald[far] / root[far]) / root[far]
    pvals[rows] = np.maximum(special.ndtr(-root), least[rows])
    return pvals


def _log_choices(count: np.ndarray, chosen: np.ndarray) -> Floats:
    return special.gammaln(count + 1) - special.gammaln(chosen + 1) - special.gammaln(count - chosen + 1)
