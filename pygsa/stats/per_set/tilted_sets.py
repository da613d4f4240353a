"""How often a random gene set reaches an enrichment score, by importance sampling.

At any one cut of the ranking, "the running sum is above the score" is a linear condition on the members. So sets that
just meet it are best drawn with exponentially tilted chances. A mixture over the cuts covers the whole tail, and each
set is weighted by its exact probability as a plain random set, over that under the mixture.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import special

from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.per_set.random_sets import Ranking, draw_by_bin

# Genes share a chance within bins: this many of equal width, and this many more that narrow towards the top.
_EVEN_BINS, _TOP_BINS = 32, 36
_NEWTON_STEPS = 4
# Chances are whole numbers of about this many slots, which makes a draw one look-up.
_SLOTS = 1024
# A cut with less than this share of the likeliest one's probability is left out, and this many must remain.
_LEAST_SHARE, _FEWEST_CUTS = 0.003, 3
# Independent chances describe a set badly if it holds more than this share of all genes, or that share of a bin's.
_MOST_OF_GENES, _MOST_INCLUDED = 0.08, 0.8
# Beyond this -log p, the cuts are too far apart to cover the tail.
_MOST_DEPTH = 50
# Sets share a mixture when their sizes and scores round alike, in steps of these factors.
_STEPS = np.log([1.5, 1.04])


class Mixture(NamedTuple):
    #: Each cut's share of the draws.
    shares: Floats
    #: Bins × cuts: the logarithm of the chance that a gene comes from the bin.
    log_chances: Floats
    #: The bin of each slot, cut after cut, and where each cut's slots start.
    table: Ints
    bounds: Ints


class Bins:
    """A ranking in stretches of neighbouring genes."""

    def __init__(self, ranking: Ranking) -> None:
        self.genes = genes = len(ranking.weights)
        edges = np.append(np.geomspace(2, genes / 3, _TOP_BINS), np.linspace(0, genes, _EVEN_BINS + 1)[1:])
        self.stops = np.unique(ranking.stops[np.clip(edges.astype(int), 1, genes) - 1])
        self.starts = np.append(0, self.stops[:-1])
        self.sizes = self.stops - self.starts
        self.weights = np.add.reduceat(ranking.weights / ranking.weights.mean(), self.starts) / self.sizes
        # Past the genes stands infinity, which an overdrawn bin's negative count of genes left then reads.
        self._log_factorials = np.append(special.gammaln(np.arange(genes + 1) + 1), np.full(genes, np.inf))
        self._mixture = cache(self._new_mixture)

    def mixture(self, size: int, target: float) -> Mixture | None:
        """The likely cuts for about this size and score, or ``None`` if that is too extreme for tilting."""
        if not 0 < target < 1 or size > _MOST_OF_GENES * self.genes:
            return None
        # Near 1, what counts is a score's distance from it.
        rounded = np.exp(np.round(np.log([size, -np.log1p(-target)]) / _STEPS) * _STEPS)
        return self._mixture(rounded[0], -np.expm1(-rounded[1]))

    def _new_mixture(self, size: float, target: float) -> Mixture | None:
        # The share of a set's weight that must come before each cut, first as if no member stood there.
        before = np.tri(len(self.stops))[self.stops / self.genes < 1 - target]
        places, tilt, share = self.stops[: len(before)], np.zeros(len(before)), self.stops[: len(before)] / self.genes
        with np.errstate(all="ignore"):
            for step in range(_NEWTON_STEPS + 1):
                needed = target + np.maximum(places - size * share, 0) / (self.genes - size)
                excess = self.weights * (before - needed[:, None])
                chances = self.sizes * np.exp(tilt[:, None] * excess)
                totals = chances.sum(axis=1)
                share = np.vecdot(chances, before) / totals
                if step < _NEWTON_STEPS:
                    # Newton's method on the log of what is gained before the cut over what is lost after it.
                    moved = chances * excess
                    gains = moved * before
                    up, down = gains.sum(axis=1), (gains - moved).sum(axis=1)
                    slope = np.vecdot(gains, excess) / up - np.vecdot(gains - moved, excess) / down
                    tilt = np.maximum(tilt + np.log(down / up) / slope, 0)
            chances /= totals[:, None]
            # Chernoff's bound for each cut.
            bounds = np.where(np.isfinite(chances).all(axis=1), size * np.log(totals / self.genes), -np.inf)
        if bounds.max(initial=-np.inf) < -_MOST_DEPTH:
            return None
        shares = np.exp(bounds - bounds.max())
        likely = np.flatnonzero(shares >= _LEAST_SHARE)
        # If the likely cuts end abruptly, where the score goes out of reach, the best of them may lie between two.
        if len(likely) < _FEWEST_CUTS or not shares[likely[-1] + 1 :].any():
            return None
        shares, chances = shares[likely], chances[likely]
        if (shares @ chances * size / self.sizes).max() > _MOST_INCLUDED * shares.sum():
            return None
        slots = np.maximum(np.round(_SLOTS * chances), 1).astype(np.int64)
        table = np.repeat(np.arange(slots.size, dtype=np.uint16) % len(self.sizes), slots.ravel())
        totals = slots.sum(axis=1)
        return Mixture(shares / shares.sum(), np.log(slots.T / totals), table, np.append(0, np.cumsum(totals)))

    def draw(self, mixture: Mixture, size: int, count: int, generator: np.random.Generator) -> tuple[Ints, Floats]:
        """Sets, and weights whose mean over any of them estimates the share of all sets that those stand for."""
        cuts = mixture.shares.cumsum()[:-1].searchsorted((generator.random() + np.arange(count)) / count)
        sets, counts = draw_by_bin(self.starts, self.sizes, mixture.table, mixture.bounds, cuts, size, generator)
        # Both probabilities are those of a set's genes in the order drawn.
        logs = self._log_factorials
        plain = (logs[self.sizes] - logs[self.sizes - counts]).sum(axis=1) - (
            logs[self.genes] - logs[self.genes - size]
        )
        with np.errstate(over="ignore"):
            return sets, 1 / (np.exp(counts @ mixture.log_chances - plain[:, None]) @ mixture.shares)
