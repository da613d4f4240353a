"""Running-sum extremes of every set under a block of permuted rankings."""

import numpy as np
from scipy import sparse

from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.jit import kernel
from pygsa.stats.running_sum import step_weights
from pygsa.stats.set_sums import set_sums, unsigned_indices

# A gene's score and its number share one integer, because sorting values is several times quicker than argsort.
_GENE_BITS = 22
#: Scores closer than this share of the largest are tied: they are equal but for rounding.
RESOLUTION = 2.0**-40


class Walker:
    """Walks down each ranking once, updating the sets that hold each gene, so that no set is ever sorted."""

    def __init__(self, incidence: sparse.csr_array, weight: float) -> None:
        if incidence.shape[1] > 1 << _GENE_BITS:
            raise ValueError(f"GSEA ranks at most {1 << _GENE_BITS:,} genes. Choose fewer with mask=.")
        self._incidence, self._weight = incidence, weight
        self._sets_of_gene = unsigned_indices(incidence.tocsc())
        self._falls = 1 / np.maximum(incidence.shape[1] - np.diff(incidence.indptr), 1)

    def __call__(self, scores: Floats) -> tuple[Floats, Floats]:
        """From draws × genes to peaks and troughs, each draws × sets."""
        weights = step_weights(scores, self._weight)
        keys = np.empty(scores.shape, dtype=np.int64)
        _pack(scores, weights.max(axis=1) if self._weight == 1 else np.abs(scores).max(axis=1), keys)
        keys.sort(axis=1)
        totals = np.ascontiguousarray(set_sums(self._incidence, weights))
        peaks, troughs = np.empty_like(totals), np.empty_like(totals)
        _walk(*self._sets_of_gene, keys, weights, totals, self._falls, np.empty((len(self._falls), 4)), peaks, troughs)
        return peaks, troughs


@kernel
def _pack(scores: Floats, largest: Floats, keys: Ints) -> None:
    for draw in range(len(scores)):
        scale = -1 / (RESOLUTION * (largest[draw] + 1e-200))
        for gene in range(scores.shape[1]):
            keys[draw, gene] = (int(scores[draw, gene] * scale) << _GENE_BITS) + gene


@kernel
def _walk(
    indptr: Ints,
    sets: Ints,
    keys: Ints,
    weights: Floats,
    totals: Floats,
    falls: Floats,
    state: Floats,
    peaks: Floats,
    troughs: Floats,
) -> None:
    # A set's state, in units of weight: its fall per gene; its rise so far, with a fall given back for each member,
    # so that the running sum is rise - position × fall; the peak; the trough.
    genes = keys.shape[1]
    flat = state.reshape(-1)
    for draw in range(len(keys)):
        for row in range(len(falls)):
            state[row, 0] = totals[draw, row] * falls[row]
            state[row, 1] = state[row, 2] = state[row, 3] = 0
        start = stop = 0
        for position in range(genes):
            if position == stop:
                start, stop = position, position + 1
                while stop < genes and (keys[draw, stop] >> _GENE_BITS) - (keys[draw, stop - 1] >> _GENE_BITS) <= 1:
                    stop += 1
            gene = np.uint64(keys[draw, position] & ((1 << _GENE_BITS) - 1))
            weight, first, last = weights[draw, gene], float(start), float(stop)
            for entry in range(indptr[gene], indptr[gene + np.uint64(1)]):
                at = 4 * np.int64(sets[entry])
                fall, rise = flat[at], flat[at + 1]
                before = rise - first * fall
                rise += weight + fall
                after = rise - last * fall
                flat[at + 1] = rise
                flat[at + 2] = after if after > flat[at + 2] else flat[at + 2]
                flat[at + 3] = before if before < flat[at + 3] else flat[at + 3]
        for row in range(len(falls)):
            peaks[draw, row] = state[row, 2] / totals[draw, row]
            troughs[draw, row] = state[row, 3] / totals[draw, row]
