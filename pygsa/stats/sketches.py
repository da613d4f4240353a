"""Cheap stand-ins for set statistics that need a pass over all genes.

A gene's score is very nearly a linear function of the permuted outcome. Once that function is known, a set's own
scores, and the mean and spread of all the others, take a few small products, for which single precision is ample.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse

from pygsa.stats.arrays import TINY, Floats, Ints
from pygsa.stats.climbs import Statistics
from pygsa.stats.draws import BLOCK, Draws, Space
from pygsa.stats.jit import kernel

# With more samples, learning the function would take more draws than it saves.
_MOST_COORDINATES = 2000
# Fewer genes have no smooth spread to compare a set with, and a pass over them costs little.
_FEWEST_GENES = 100
# The share of the scores' variance that a linear function must explain.
_LEAST_EXPLAINED = 0.9
# The spread of all genes is followed along this many of their principal axes. The others add a constant.
_AXES = 23
# The bend is fitted on about this many genes, and with covariates in this many turns.
_BEND_GENES, _TURNS = 100, 2


class Bulk(NamedTuple):
    """All genes' scores, in brief."""

    #: Each is sets × draws.
    mean: Floats
    spread: Floats
    #: Sets × axes × draws.
    along: Floats


class Sketched(NamedTuple):
    """Some sets, each in draws of its own."""

    rows: Ints
    #: Members × draws: each member's score, turned if its weight is negative, set after set.
    scores: Floats
    #: Sets × members: the sizes of the weights.
    members: sparse.csr_array
    bulk: Bulk

    @property
    def sizes(self) -> Ints:
        """As a column."""
        return (self.members.indptr[1:] - self.members.indptr[:-1])[:, None]


@dataclass(frozen=True)
class Sketch:
    space: Space
    #: Genes × coordinates.
    slopes: Floats
    #: The slopes' mean over the genes, and then their axes from least to greatest, each a row of coordinates.
    axes: Floats
    other_variance: float
    #: The draws that it was learnt from, and all genes' scores in them.
    points: Floats
    scores: Floats
    #: How much a score grows faster than its linear part: see :func:`_root`.
    bend: float = 0

    def bulk(self, points: Floats) -> Bulk:
        along = self.axes @ points.swapaxes(1, 2)
        spread = np.sqrt(np.einsum("sad,sad->sd", along[:, 1:], along[:, 1:]) + self.other_variance)
        return Bulk(along[:, 0].copy(), spread, along[:, 1:])

    def of_sets(self, sets: sparse.csr_array, statistic: Callable[[Sketched], Floats]) -> Statistics:
        # Sums in single precision depend on their order, which must not be that of the genes in the data.
        order = np.argsort(np.abs(self.slopes[:, 0]))
        sets = sets.tocsc()[:, order].tocsr()

        # Each thread asks for the same sets many times running.
        @lru_cache(maxsize=16)
        def prepared(*rows: int) -> tuple[Floats, sparse.csr_array]:
            some = sets[list(rows)]
            members = sparse.csr_array((np.abs(some.data), np.arange(some.nnz), some.indptr.astype(int)))
            signs = np.where(some.data < 0, -1, 1).astype(np.float32)
            return self.slopes[order[some.indices]] * signs[:, None], members

        def rough(rows: Ints, draws: Any) -> Floats:
            (slopes, members), points = prepared(*rows.tolist()), self.space.coordinates(draws)

            def linear(at: Floats) -> Floats:
                products = np.empty((members.nnz, at.shape[1]), dtype=np.float32)
                _multiply(members.indptr, slopes, at, products)
                return products

            scores = linear(points)
            if self.bend:
                scores /= _root(self.bend, [scores, *(linear(moved(draws)) for moved in self.space.covariates)])
            return statistic(Sketched(rows, scores, members, self.bulk(points)))

        return rough


def exact_sketch(slopes: Floats, space: Space) -> Sketch:
    """For scores that are exactly linear, and a statistic that needs no other genes."""
    no_axes = np.zeros((1, slopes.shape[1]), dtype=np.float32)
    return Sketch(space, slopes.astype(np.float32), no_axes, 0, np.empty(0), np.empty(0))


def learn_sketch(
    scores_of: Callable[[Any], Floats], draws: Draws, counts: Floats | None = None, *, bent: bool = False
) -> Sketch | None:
    """Regress the gene scores on the draws, if that fits. ``counts`` weighs the genes in their mean and spread.

    ``bent`` follows how a large score outgrows the line. That suits a statistic which does not compare genes.
    """
    if draws.space is None:
        return None
    generator, coordinates = draws.aside(1), draws.space.coordinates
    dimensions = coordinates(draws.fresh(generator, 1)).shape[1]
    if dimensions > _MOST_COORDINATES:
        return None
    blocks = [draws.fresh(generator, BLOCK) for _ in range(3 + 5 * dimensions // 4 // BLOCK)]
    points, scores = (np.vstack([part(b) for b in blocks], dtype=float) for part in (coordinates, scores_of))
    if not bent and scores.shape[1] < _FEWEST_GENES:
        return None
    # A ridge would be quicker, but it magnifies rounding until data read from text takes other climbs.
    inverse = linalg.pinvh(points.T @ points, rtol=1e-9)
    covariates = [np.vstack([moved(block) for block in blocks]) for moved in draws.space.covariates if bent]
    fit = partial(_fit, points, inverse, covariates)
    bend = _best_bend(partial(fit, scores[:, :: 1 + scores.shape[1] // _BEND_GENES]), scores.var()) if bent else 0
    slopes, unexplained = fit(scores, bend)
    if not unexplained < (1 - _LEAST_EXPLAINED) * (1 - dimensions / len(points)):
        return None
    shares = np.full(slopes.shape[1], 1 / slopes.shape[1]) if counts is None else counts / counts.sum()
    mean = slopes @ shares
    centered = (slopes - mean[:, None]) * np.sqrt(shares)
    others = max(dimensions - _AXES, 0)
    variances, axes = linalg.eigh(centered @ centered.T, subset_by_index=(others, dimensions - 1))
    # Every draw is as long as every other, so axes of one common variance add the same to each.
    common = max(np.vdot(centered, centered) - variances.sum(), 0) / max(others, 1)
    axes = np.column_stack([mean, axes * np.sqrt(np.maximum(variances - common, 0))])
    other_variance = float(common * points[0] @ points[0] + 1e-30)
    slopes, axes, points, scores = (np.asarray(part, np.float32, "C") for part in (slopes.T, axes.T, points, scores))
    return Sketch(draws.space, slopes, axes, other_variance, points, scores, bend)


def _root(bend: float, projections: list[Floats]) -> Floats:
    """A t statistic is a projection over this root of what the model leaves. Its bend is one over its df."""
    return np.sqrt(np.maximum(1 - bend * sum(map(np.square, projections)), 1e-4))


def _fit(
    points: Floats, inverse: Floats, covariates: list[Floats], scores: Floats, bend: float
) -> tuple[Floats, float]:
    """Coordinates × genes of slopes, and the share of the variance that they leave."""
    straight = linear = scores / np.sqrt(1 + bend * np.square(scores)) if bend else scores
    # What the covariates take from a gene's residuals follows from its slopes, so the two are found in turns.
    for _ in range(_TURNS if covariates else 0):
        slopes = inverse @ (points.T @ linear)
        linear = straight * _root(bend, [moved @ slopes for moved in covariates])
    products = points.T @ linear
    slopes = inverse @ products
    return slopes, float(1 - np.vdot(slopes, products) / (np.vdot(linear, linear) + TINY))


def _best_bend(fit: Callable[[float], tuple[Floats, float]], variance: float) -> float:
    from scipy.optimize import minimize_scalar

    best = minimize_scalar(lambda bend: fit(bend)[1], bounds=(0, 1 / (variance + TINY)))
    # The search settles only so many digits, and the others would follow the rounding in the data.
    return float(f"{best.x:.5g}")


@kernel
def _multiply(bounds: Ints, slopes: Floats, points: Floats, scores: Floats) -> None:
    # The products are so small that threads would spend their time waiting for Python between them.
    for row in range(len(points)):
        np.dot(slopes[bounds[row] : bounds[row + 1]], points[row].T, scores[bounds[row] : bounds[row + 1]])
