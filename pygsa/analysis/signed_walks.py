"""Running sums of signed sets, as those of plain sets along a rearranged ranking.

A member with a negative weight stands at its mirror place: the k-th gene from the bottom counts as the k-th from the
top. Random genes are then still at random places, however lopsided the scores are, so the null of plain sets holds.
Two members may want one place, so each place is listed twice: once for either sign.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from pygsa.sets.matched import MatchedSets
from pygsa.stats.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Walk:
    """Some of the sets without their signs, and the ranking to walk them along."""

    #: Their places among all the sets.
    rows: Ints
    sets: MatchedSets
    #: -1 for mostly negative sets, which walk the ranking backwards, so that negating a set only turns its result.
    way: int = 1
    #: For sets of both signs, the order in which tied genes take their mirror places.
    tie_order: Ints | None = None

    def scores(self, scores: Floats) -> Floats:
        """From the genes' scores, along the last axis, to those of the columns of ``sets``."""
        scores = scores if self.way > 0 else -scores
        if self.tie_order is None:
            return scores
        # The quicker sort settles ties differently from machine to machine, which is harmless only for null draws.
        order = self.tie_order[np.argsort(scores[..., self.tie_order], stable=scores.ndim == 1)]
        mirrored = np.empty_like(scores)
        np.put_along_axis(mirrored, order, np.take_along_axis(scores, order[..., ::-1], -1), -1)
        return np.concatenate([scores, mirrored], axis=-1)


def walks(sets: MatchedSets) -> list[Walk]:
    """The sets in groups that share a ranking. Plain sets make one group, on the ranking as it is."""
    if sets.weights is None or not sets.signed:
        return [Walk(np.arange(len(sets)), sets)]
    # By name alone, so that the order of the input does not matter, and gene families do not stay together.
    tie_order = np.argsort(pd.util.hash_array(sets.genes.to_numpy(), categorize=False))
    signs = sets.weights.sign()[:, tie_order].sorted_indices()
    balance = signs.sum(axis=1)
    ways = np.where(balance == 0, signs.data[signs.indptr[:-1]], np.sign(balance))
    mixed, found = np.abs(balance) < sets.sizes, []
    for way, both in sorted(set(zip(ways.astype(int).tolist(), mixed.tolist(), strict=True))):
        rows = np.flatnonzero((ways == way) & (mixed == both))
        some = replace(sets.take(rows), weights=None)
        if both:
            turned = way * sets.weights[rows]
            twice = sparse.hstack([turned > 0, turned < 0], format="csr")
            some = replace(some, genes=sets.genes.append(sets.genes), incidence=twice)
        found.append(Walk(rows, some, way, tie_order if both else None))
    return found


def in_order(groups: list[Walk], parts: list[np.ndarray]) -> np.ndarray:
    """Each group's values as one array, with the sets along the last axis in their first order."""
    if len(parts) == 1:
        return parts[0]
    return np.concatenate(parts, axis=-1)[..., np.argsort(np.concatenate([group.rows for group in groups]))]
