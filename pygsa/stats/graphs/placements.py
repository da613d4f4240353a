"""Total accumulation when a pathway's changes are put on random genes of it."""

import numpy as np

from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.draws import Draws
from pygsa.stats.jit import kernel


def placements(changes: Floats, most: int, seed: int) -> Draws:
    """Each draw holds ``most`` uniform numbers, which choose genes, and as many of the changes, with replacement."""

    def make(generator: np.random.Generator, span: range) -> Floats:
        return np.stack([generator.random((len(span), most)), generator.choice(changes, (len(span), most))], axis=1)

    def nudge(generator: np.random.Generator, draws: Floats, strides: Floats) -> None:
        anew = generator.random(draws.shape[1:]) < strides[:, None, None, None]
        np.copyto(draws, make(generator, range(draws.shape[1])), where=anew)

    return Draws(make, seed, nudge=nudge)


def placed_totals(indptr: Ints, weights: Floats, hits: Ints, block: Floats) -> Floats:
    """Draws × pathways: ``hits`` changes on distinct genes of each pathway, times those genes' weights."""
    totals = np.zeros((len(block), len(hits)))
    _place(indptr.astype(np.int64), weights, hits.astype(np.int64), block, np.empty_like(weights), totals)
    return totals


@kernel
def _place(indptr: Ints, weights: Floats, hits: Ints, block: Floats, left: Floats, totals: Floats) -> None:
    for draw in range(len(block)):
        for gene in range(len(weights)):
            left[gene] = weights[gene]
        for row in range(len(hits)):
            for placed in range(hits[row]):
                first = indptr[row] + placed
                chosen = first + int(block[draw, 0, placed] * (indptr[row + 1] - first))
                totals[draw, row] += left[chosen] * block[draw, 1, placed]
                left[chosen] = left[first]
