"""Cheap stand-ins for set statistics that need a pass over all genes.

A gene's score is very nearly a linear function of the permuted outcome. Once that function is known, a set's own
scores, and the mean and spread of all the others, take a few small products, for which single precision is ample.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg, sparse

from pygsa.stats.arrays import TINY, Floats
from pygsa.stats.draws import BLOCK, Draws
from pygsa.stats.jit import kernel
from pygsa.stats.rare_tails import Statistic
from pygsa.stats.resampling import Sketches

# With more samples, learning the function would take more draws than it saves.
_MOST_COORDINATES = 2000
# The share of the scores' variance that a linear function must explain.
_LEAST_EXPLAINED = 0.9
# The distribution of all genes' standardised scores is tabulated out to this many deviations, in steps of 0.005.
_REACH, _PLACES = 6, 2401


@dataclass(frozen=True)
class Sketch:
    coordinates: Callable[[Any], Floats]
    #: Genes × coordinates.
    slopes: Floats
    #: The mean of the slopes over the genes, and their covariance.
    mean: Floats
    covariance: Floats
    #: The share of genes above each place in the table, once a draw's scores are standardised.
    above: Floats

    def of_sets(self, sets: sparse.csr_array, statistic: Callable[[Floats, Floats, Floats], Floats]) -> Sketches:
        """``statistic`` takes, for each draw, one set's scores times their weights, and the mean and spread of all."""

        def of_set(row: int) -> Statistic:
            own = slice(sets.indptr[row], sets.indptr[row + 1])
            slopes = (self.slopes[sets.indices[own]] * sets.data[own, None]).astype(np.float32)

            def rough(draws: Any) -> Floats:
                points: Floats = self.coordinates(draws).astype(np.float32)
                spread = np.sqrt(np.maximum(np.vecdot(points @ self.covariance, points), 1e-30))
                return statistic(points @ slopes.T, points @ self.mean, spread).astype(float)

            return rough

        return of_set


def learn_sketch(scores_of: Callable[[Any], Floats], draws: Draws, counts: Floats | None = None) -> Sketch | None:
    """Regress the gene scores on the draws, if that fits. ``counts`` weighs the genes in their mean and spread."""
    if draws.coordinates is None:
        return None
    generator = np.random.default_rng(np.random.SeedSequence(draws.seed, spawn_key=(0, 1)))
    dimensions = draws.coordinates(draws.fresh(generator, 1)).shape[1]
    if dimensions > _MOST_COORDINATES:
        return None
    blocks = [draws.fresh(generator, BLOCK) for _ in range(3 + 2 * dimensions // BLOCK)]
    points, scores = (np.vstack([part(block) for block in blocks]) for part in (draws.coordinates, scores_of))
    products = points.T @ scores
    slopes = linalg.pinvh(points.T @ points, rtol=1e-9) @ products
    total = np.vdot(scores, scores)
    if not total - np.vdot(slopes, products) < (1 - _LEAST_EXPLAINED) * total * (1 - dimensions / len(points)):
        return None
    shares = np.full(slopes.shape[1], 1 / slopes.shape[1]) if counts is None else counts / counts.sum()
    mean = slopes @ shares
    centered = (slopes - mean[:, None]) * np.sqrt(shares)
    some = points[:BLOCK] @ (slopes - mean[:, None])
    standard = np.sort(some / (np.sqrt(np.square(some) @ shares)[:, None] + TINY), axis=None)
    above = 1 - np.searchsorted(standard, np.linspace(-_REACH, _REACH, _PLACES)) / len(standard)
    covariance = centered @ centered.T
    return Sketch(draws.coordinates, slopes.T, mean.astype(np.float32), covariance.astype(np.float32), above)


def rough_extremes(sketch: Sketch, scores: Floats, mean: Floats, spread: Floats, weight: float) -> Floats:
    """The peak and the trough of a set's running sum in each draw, from what :meth:`Sketch.of_sets` gives."""
    scores, extremes = np.sort(scores, axis=1), np.empty((2, len(scores)))
    rises = np.abs(scores) if weight == 1 else np.abs(scores) ** weight
    _walk(scores, rises, mean, spread, sketch.above, len(sketch.slopes), extremes)
    return extremes


@kernel
def _walk(scores: Floats, rises: Floats, mean: Floats, spread: Floats, above: Floats, genes: int, out: Floats) -> None:
    size = scores.shape[1]
    fall = 1 / max(genes - size, 1)
    for draw in range(len(scores)):
        total = 1e-300
        for member in range(size):
            total += rises[draw, member]
        scale, rise = (_PLACES - 1) / (2 * _REACH * spread[draw]), 1 / total
        height = peak = trough = 0.0
        for member in range(size - 1, -1, -1):
            place = min(max((scores[draw, member] - mean[draw]) * scale + _PLACES / 2, 0.0), _PLACES - 1.0)
            fallen = (genes * above[np.uint64(place)] - 0.5) * fall
            trough = min(trough, height - fallen)
            height += rises[draw, member] * rise
            peak = max(peak, height - fallen)
            height += fall
        out[0, draw], out[1, draw] = peak, trough
