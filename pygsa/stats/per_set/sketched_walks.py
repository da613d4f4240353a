"""Running sums from a sketch: a set's own scores are placed among all genes by the usual shape of their scores."""

from collections.abc import Callable

import numpy as np

from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.jit import kernel
from pygsa.stats.sketches import Sketch, Sketched

# Standardised scores are counted in bins: this many to a deviation, and this many on either side of the middle one.
_PER_DEVIATION, _SIDE = 24, 66


def sketched_walker(sketch: Sketch, weight: float) -> Callable[[Sketched], Floats]:
    """A function that gives the peaks and the troughs, each sets × draws."""
    bins = np.clip(sketch.standard * _PER_DEVIATION, -_SIDE, _SIDE).astype(int) + _SIDE
    genes = (np.bincount(bins.ravel(), minlength=2 * _SIDE + 1) / len(bins)).astype(np.float32)

    def extremes(some: Sketched) -> Floats:
        rises = some.scores if weight == 1 else np.abs(some.scores) ** np.float32(weight)
        found = np.zeros((2, *some.mean.shape), dtype=np.float32)
        bounds, scales = some.members.indptr.astype(np.int64), _PER_DEVIATION / some.spread
        _walk(bounds, some.scores, rises, some.mean, scales, genes, len(sketch.slopes), found)
        found[1] *= -1
        return found

    return extremes


@kernel
def _walk(
    bounds: Ints, scores: Floats, rises: Floats, mean: Floats, scales: Floats, genes: Floats, total: int, out: Floats
) -> None:
    # Bins need no sort, and each inner loop runs over the draws, in vector instructions.
    draws, side = scores.shape[1], np.float32(_SIDE)
    bins, places = np.empty(len(genes) * draws, np.float32), np.empty(draws, np.uint32)
    rise, steps = np.empty(draws, np.float32), np.empty(draws, np.float32)
    for row in range(len(mean)):
        fall = np.float32(1 / max(total - bounds[row + 1] + bounds[row], 1))
        bins[:], rise[:] = 0, 1e-30
        for member in range(bounds[row], bounds[row + 1]):
            own = rises[member]
            for draw in range(draws):
                rise[draw] += abs(own[draw])
        for draw in range(draws):
            rise[draw] = np.float32(1) / rise[draw]
        for member in range(bounds[row], bounds[row + 1]):
            score, own = scores[member], rises[member]
            for draw in range(draws):
                place = np.int32(min(max((score[draw] - mean[row, draw]) * scales[row, draw], -side), side))
                places[draw], steps[draw] = (place + _SIDE) * draws + draw, abs(own[draw]) * rise[draw] + fall
            for draw in range(draws):
                bins[places[draw]] += steps[draw]
        # The trough is the peak from the other end, so that swapping the groups changes no digit.
        for end in range(2):
            height, highest = steps, out[end, row]
            height[:] = 0
            for step in range(len(genes)):
                at = step if end else len(genes) - 1 - step
                fallen, risen = genes[at] * fall, bins[at * draws : (at + 1) * draws]
                for draw in range(draws):
                    height[draw] += risen[draw] - fallen
                    highest[draw] = max(highest[draw], height[draw])
