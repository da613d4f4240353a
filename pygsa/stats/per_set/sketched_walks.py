"""Running sums from a sketch: a set's own scores are placed among all genes by the predicted shape of their scores.

Correlated genes move together, so that shape differs from draw to draw. A few clusters of genes show how.
"""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from pygsa.stats.arrays import TINY, Floats, Ints
from pygsa.stats.jit import kernel
from pygsa.stats.sketches import Bulk, Sketch, Sketched

# Standardised scores are counted in bins: this many to a deviation, and this many on either side of the middle one.
_PER_DEVIATION, _SIDE = 24, 66
# The clusters start from the signs of so many axes, and then take so many of Lloyd's steps.
_SIGNS, _STEPS = 5, 5


def sketched_walker(sketch: Sketch, weight: float) -> Callable[[Sketched], Floats]:
    """A function that gives the peaks and the troughs, each sets × draws."""
    centers, shares = _clusters(sketch)

    def shapes(bulk: Bulk) -> Floats:
        """Sets × terms × draws: the mean and three moments of the clusters' scores, alone and times the second."""
        scores = centers @ bulk.along / bulk.spread[:, None]
        squares, terms = np.square(scores), np.ones((len(scores), 2, 5, scores.shape[2]), np.float32)
        terms[:, 0, 1] = bulk.mean / bulk.spread
        for at, powers in enumerate([squares, squares * scores, np.square(squares)], start=2):
            np.matmul(shares, powers, out=terms[:, 0, at])
        np.multiply(terms[:, 0], terms[:, 0, 2, None], out=terms[:, 1])
        return terms.reshape(len(scores), 10, -1)

    known = sketch.bulk(sketch.points[None])
    means, scales = known.mean[0], _PER_DEVIATION / known.spread[0]
    standard = ((row - means[at]) * scales[at] for at, row in enumerate(sketch.scores))
    counts = [np.bincount(row.clip(-_SIDE, _SIDE).astype(int) + _SIDE, minlength=2 * _SIDE + 1) for row in standard]
    by_term = np.ascontiguousarray(linalg.lstsq(shapes(known)[0].T.astype(float), counts, 1e-4)[0].T, np.float32)

    def extremes(some: Sketched) -> Floats:
        rises = some.scores if weight == 1 else np.abs(some.scores) ** np.float32(weight)
        mean, scales = some.bulk.mean, _PER_DEVIATION / some.bulk.spread
        found, falls = np.zeros((2, *mean.shape), np.float32), 1 / np.maximum(len(sketch.slopes) - some.sizes[:, 0], 1)
        _walk(some.members.indptr, some.scores, rises, mean, scales, by_term, shapes(some.bulk), falls, found)
        found[1] *= -1
        return found

    return extremes


def _clusters(sketch: Sketch) -> tuple[Floats, Floats]:
    """Clusters × their loadings on the axes, and their shares of the genes. The genes' order has no say in them."""
    axes = sketch.axes[1:].astype(float)
    lengths = np.linalg.norm(axes, axis=1) + TINY
    places = (sketch.slopes - sketch.axes[0]) @ (axes.T / lengths)
    labels = (places[:, -_SIGNS:] > 0) @ (1 << np.arange(min(_SIGNS, len(axes))))
    for _ in range(_STEPS):
        members = (np.unique(labels)[:, None] == labels).astype(float)
        centers = members @ places / members.sum(axis=1, keepdims=True)
        labels = (places @ centers.T - np.vecdot(centers, centers) / 2).argmax(axis=1)
    return (centers / lengths).astype(np.float32), members.mean(axis=1, dtype=np.float32)


@kernel
def _walk(
    bounds: Ints,
    scores: Floats,
    rises: Floats,
    mean: Floats,
    scales: Floats,
    by_term: Floats,
    shapes: Floats,
    falls: Floats,
    out: Floats,
) -> None:
    # Bins need no sort, and each inner loop runs over the draws, in vector instructions.
    draws, side, count = scores.shape[1], np.float32(_SIDE), len(by_term)
    genes, places = np.empty((count, draws), np.float32), np.empty(draws, np.uint32)
    bins, rise, steps = genes.reshape(-1), np.empty(draws, np.float32), np.empty(draws, np.float32)
    for row in range(len(mean)):
        # The bins count in falls, which are one for each gene. A member gives its own back.
        np.dot(by_term, shapes[row], genes)
        rise[:] = 1e-20
        for member in range(bounds[row], bounds[row + 1]):
            own = rises[member]
            for draw in range(draws):
                rise[draw] += abs(own[draw])
        fall = np.float32(falls[row])
        for draw in range(draws):
            rise[draw] = np.float32(1) / (rise[draw] * fall)
        for member in range(bounds[row], bounds[row + 1]):
            score, own = scores[member], rises[member]
            for draw in range(draws):
                place = np.int32(min(max((score[draw] - mean[row, draw]) * scales[row, draw], -side), side))
                places[draw], steps[draw] = (place + _SIDE) * draws + draw, abs(own[draw]) * rise[draw] + np.float32(1)
            for draw in range(draws):
                bins[places[draw]] -= steps[draw]
        # The trough is the peak from the other end, so that swapping the groups changes no digit.
        for end in range(2):
            height, highest = steps, out[end, row]
            height[:] = 0
            for step in range(count):
                fallen = genes[step if end else count - 1 - step]
                for draw in range(draws):
                    height[draw] -= fallen[draw]
                    highest[draw] = max(highest[draw], height[draw] * fall)
