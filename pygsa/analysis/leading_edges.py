"""The genes that drive an enrichment score."""

import numpy as np

from pygsa.sets.matched import MatchedSets
from pygsa.stats.arrays import Floats
from pygsa.stats.per_set.running_sum import Extremes


def leading_edges(sets: MatchedSets, scores: Floats, walked: Extremes, signs: Floats) -> np.ndarray:
    """The ``genes`` column: the members between the extreme of each set's sign and its end of the ranking."""
    edges = np.full(len(sets), "", dtype=object)
    for side, strength, counts in ((signs > 0, scores, walked.before_peak), (signs < 0, -scores, walked.after_trough)):
        edges[side] = sets.strongest(strength, rows=np.flatnonzero(side), counts=counts[side])
    return edges
