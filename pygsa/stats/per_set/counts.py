"""Tests of a 2 × 2 table: ``hits`` of a set's ``size`` genes are among the ``picked`` genes of a ``universe``."""

from functools import lru_cache

import numpy as np
from scipy import special

from pygsa.stats.arrays import Floats, Ints

Counts = Ints | int


def hypergeometric(hits: Counts, size: Counts, picked: Counts, universe: Counts) -> Floats:
    """P(X ≥ hits), which is Fisher's one-sided p-value, with relative accuracy however small it is."""
    k, m, n, total = (np.array(a, dtype=np.int64).ravel() for a in np.broadcast_arrays(hits, size, picked, universe))
    shape = np.broadcast(hits, size, picked, universe).shape
    # Sum away from the mean, where terms only shrink. Below it, 1 - P(X < k) is a tail of the genes not picked.
    low = k * total <= m * n
    k, n = np.where(low, m - k + 1, k), np.where(low, total - n, n)
    tails = np.zeros(len(k))
    possible = k <= np.minimum(m, n)
    tails[possible] = _tail(k[possible], m[possible], n[possible], total[possible])
    return np.where(low, 1 - tails, tails).reshape(shape)


def binomial(hits: Counts, size: Counts, picked: Counts, universe: Counts) -> Floats:
    """P(X ≥ hits) if genes were picked with replacement."""
    return special.bdtrc(np.asarray(hits) - 1, picked, np.divide(size, universe))


def proportion_z(hits: Counts, size: Counts, picked: Counts, universe: Counts) -> Floats:
    """The z test of the set's share of the picked genes against its share of the universe."""
    share = np.divide(size, universe)
    return _normal_tail(hits - picked * share, picked * share * (1 - share))


def chi_square(hits: Counts, size: Counts, picked: Counts, universe: Counts) -> Floats:
    """Pearson's test without continuity correction, one-sided through its signed root."""
    share = np.divide(size, universe)
    return _normal_tail(hits - picked * share, picked * share * (1 - share) * (1 - np.divide(picked, universe)))


def log_odds_ratio(hits: Counts, size: Counts, picked: Counts, universe: Counts) -> Floats:
    """The natural log, with a half added to each cell so that it is always finite (Haldane 1956)."""
    return np.log(
        (hits + 0.5) * (universe - size - picked + hits + 0.5) / ((size - hits + 0.5) * (picked - hits + 0.5))
    )


def _normal_tail(excess: np.ndarray, variance: Floats) -> Floats:
    return special.ndtr(
        np.divide(-excess, np.sqrt(variance), out=np.full(np.shape(excess), np.inf), where=variance > 0)
    )


def _tail(k: Ints, m: Ints, n: Ints, total: Ints) -> Floats:
    logs = _log_factorials(1 << int(total.max(initial=1)).bit_length())
    neither = total - m - n + k
    margins = logs[m] + logs[total - m] + logs[n] + logs[total - n] - logs[total]
    first = np.exp(margins - logs[k] - logs[m - k] - logs[n - k] - logs[neither])
    term, terms = np.ones(len(k)), np.ones(len(k))
    while term.max(initial=0) > 1e-17:
        term = term * ((m - k) * (n - k) / ((k + 1) * (neither + 1)))
        terms, k, neither = terms + term, k + 1, neither + 1
    return (first * terms).astype(float)


@lru_cache(maxsize=2)
def _log_factorials(count: int) -> np.ndarray:
    # Extended precision, because these are about 1e5 and their differences must hold to the last place.
    return np.concatenate([[0], np.cumsum(np.log(np.arange(1, count + 1, dtype=np.longdouble)))])


TESTS = {
    "fisher": hypergeometric,
    "hypergeometric": hypergeometric,
    "binomial": binomial,
    "chi_square": chi_square,
    "z": proportion_z,
}
