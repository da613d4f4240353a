"""Efron and Tibshirani's (2007) set scores, and the constant that steadies their gene scores (Tusher 2001)."""

from collections.abc import Callable

import numpy as np
from scipy import sparse, special

from pygsa._messages import keyword
from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.set_sums import set_sums, used_genes
from pygsa.stats.sketches import Sketched

_LEVELS = np.linspace(0, 1, 21)
_BINS = 100


def steadying_constant(numerators: Floats, errors: Floats, percentile: float | None = None) -> float:
    """The s0 in ``numerator / (error + s0)``: a percentile of the positive errors.

    By default it is the one at which the scores' spread depends least on the error.
    """
    if percentile is not None and not 0 <= percentile <= 100:
        raise ValueError(f"{keyword('s0_percentile')} must be from 0 to 100, not {percentile!r}.")
    if not len(errors):
        return 1.0
    if percentile is not None:
        return float(np.percentile(errors, percentile))
    order = np.argsort(errors)
    numerators, errors = numerators[order], errors[order]
    edges = np.unique(np.quantile(errors, np.linspace(0, 1, _BINS + 1)))
    bins = np.maximum(np.searchsorted(edges, errors) - 1, 0)
    _, firsts, bins, sizes = np.unique(bins, return_index=True, return_inverse=True, return_counts=True)
    candidates = np.append(0, np.quantile(errors, _LEVELS[1:]))
    scores = np.full((len(candidates), len(sizes), sizes.max()), np.inf)
    scores[:, bins, np.arange(len(errors)) - firsts[bins]] = numerators / (errors + candidates[:, None])
    spreads = _medians(np.abs(scores - _medians(scores, sizes)[..., None]), sizes)
    variation = spreads.std(axis=1) / (spreads.mean(axis=1) + 1e-300)
    return float(np.quantile(errors, _LEVELS[np.argmin(variation)]))


def set_scorer(
    incidence: sparse.csr_array, basis: Floats | None, score: str, signed: bool
) -> Callable[[Floats], Floats]:
    """A function from gene scores (draws × genes) to set scores (draws × sets).

    ``basis`` counts how often each gene stands in the collection that set means are standardised against.
    """
    sizes = np.diff(incidence.indptr)
    used, members = used_genes(incidence)

    def standardized(values: Floats) -> Floats:
        """It overwrites the values."""
        means = set_sums(members, values.T[used].T)
        means /= sizes
        if basis is None:
            return means
        count = basis.sum()
        center = values @ basis / count
        squares = np.square(values, out=values) @ basis
        spread = np.sqrt(np.maximum(squares - count * center**2, 0) / max(count - 1, 1))
        means -= center[:, None]
        means /= np.where(spread > 1e-7 * np.abs(center), spread, np.inf)[:, None]
        return means

    def set_scores(scores: Floats) -> Floats:
        if score != "maxmean":
            means = standardized(np.abs(scores) if score == "absmean" else scores.copy())
            return means if basis is None else means * np.sqrt(sizes)
        if not signed:
            return standardized(scores.copy())
        positive = np.maximum(scores, 0)
        down, up = standardized(positive - scores), standardized(positive)
        return np.maximum(up, down) * np.sign(up - down)

    return set_scores


def rough_scores(some: Sketched, score: str, standardize: bool) -> Floats:
    """Each set's score from its own gene scores, if the other genes' are normal with their mean and spread."""
    (mean, spread, _), sizes = some.bulk, some.sizes
    sums, absolute = (np.add.reduceat(part, some.members.indptr[:-1]) for part in (some.scores, np.abs(some.scores)))
    parts = np.array([absolute + sums, absolute - sums]) / (2 * sizes)
    means = np.array([mean, -mean])
    share, height = special.ndtr(means / spread), spread * np.exp(-((mean / spread) ** 2) / 2) / np.sqrt(2 * np.pi)
    centers, squares = means * share + height, (mean**2 + spread**2) * share + means * height
    if score != "maxmean":
        sign = 1 if score == "absmean" else -1
        parts, centers, squares = parts[0] + sign * parts[1], centers[0] + sign * centers[1], squares.sum(axis=0)
    if standardize:
        parts = (parts - centers) / np.sqrt(np.maximum(squares - centers**2, 1e-30))
    if score != "maxmean":
        return parts * np.sqrt(sizes if standardize else 1)
    return parts.max(axis=0) * np.sign(parts[0] - parts[1])


def _medians(padded: Floats, sizes: Ints) -> Floats:
    """Medians along the last axis, whose rows hold ``sizes`` values and then infinities."""
    ordered, row = np.sort(padded), np.arange(len(sizes))
    return (ordered[:, row, (sizes - 1) // 2] + ordered[:, row, sizes // 2]) / 2
