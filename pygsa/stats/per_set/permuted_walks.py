"""Running-sum extremes of every set under a block of permuted rankings."""

import numpy as np
from scipy import sparse

from pygsa._messages import option
from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.jit import kernel
from pygsa.stats.per_set.running_sum import step_weights
from pygsa.stats.set_sums import set_sums, unsigned_indices, used_genes

# A gene's score and its number share one integer, because sorting values is several times quicker than argsort.
_GENE_BITS = 22
_NO_SET = (1 << _GENE_BITS) - 1
#: Scores closer than this share of the largest are tied: they are equal but for rounding.
RESOLUTION = 2.0**-40
# Sets are walked in batches of at most this many, whose running sums stay in cache and whose numbers fit 16 bits.
_BATCH = 11_000
# Rankings are walked about this many scores at a time. Larger arrays are fetched from the system anew for each block.
_PIECE = 140_000


class Walker:
    """Walks down each ranking once, updating the sets that hold each gene, so that no set is ever sorted."""

    def __init__(self, incidence: sparse.csr_array, weight: float) -> None:
        if incidence.shape[1] > _NO_SET:
            raise ValueError(f"GSEA ranks at most {_NO_SET:,} genes. Choose fewer with {option('mask')}.")
        self._weight = weight
        genes, (self._used, incidence) = incidence.shape[1], used_genes(incidence)
        # The genes that are in no set share the last number.
        self._numbers = np.full(genes, _NO_SET)
        self._numbers[self._used] = np.arange(len(self._used))
        rows = np.array_split(np.arange(incidence.shape[0]), 1 + incidence.shape[0] // _BATCH)
        self._batches = [_batch(incidence[part], genes) for part in rows]

    def __call__(self, scores: Floats) -> tuple[Floats, Floats]:
        """From draws × genes to peaks and troughs, each draws × sets."""
        pieces = np.array_split(scores, 1 + scores.size // _PIECE)
        peaks, troughs = np.concatenate([self._extremes(piece) for piece in pieces if len(piece)], axis=1)
        return peaks, troughs

    def _extremes(self, scores: Floats) -> Floats:
        keys = np.empty(scores.shape, dtype=np.int64)
        largest = np.maximum(scores.max(axis=1), -scores.min(axis=1))
        _pack(scores, largest, self._numbers, keys)
        keys.sort(axis=1)
        weights = step_weights(scores.take(self._used, axis=1), self._weight, largest[:, None])
        genes, by_gene, extremes = len(self._used), np.asfortranarray(weights), []
        entries, steps = np.zeros((genes + 2, 2), dtype=np.uint32), np.empty((genes, 3))
        for incidence, indptr, sets, falls in self._batches:
            totals = np.ascontiguousarray(set_sums(incidence, by_gene))
            extremes.append(np.empty((2, *totals.shape)))
            _walk(indptr, sets, keys, weights, totals, falls, entries, steps, np.empty(4 * len(falls)), extremes[-1])
        return np.concatenate(extremes, axis=2)


def _batch(incidence: sparse.csr_array, genes: int) -> tuple[sparse.csr_array, Ints, Ints, Floats]:
    """The sets; the sets of each gene, with one spare entry to read ahead into; and each set's fall per gene."""
    indptr, sets = unsigned_indices(incidence.tocsc())
    falls = 1 / np.maximum(genes - np.diff(incidence.indptr), 1)
    return incidence, indptr, np.append(sets, sets.dtype.type(0)).astype(np.uint16), falls


@kernel
def _pack(scores: Floats, largest: Floats, numbers: Ints, keys: Ints) -> None:
    for draw in range(len(scores)):
        scale = -1 / (RESOLUTION * (largest[draw] + 1e-200))
        for gene in range(scores.shape[1]):
            keys[draw, gene] = (int(scores[draw, gene] * scale) << _GENE_BITS) + numbers[gene]


@kernel
def _walk(
    indptr: Ints,
    sets: Ints,
    keys: Ints,
    weights: Floats,
    totals: Floats,
    falls: Floats,
    entries: Ints,
    steps: Floats,
    state: Floats,
    extremes: Floats,
) -> int:
    # A set's state, in units of weight: its fall per gene; its rise so far, with a fall given back for each member,
    # so that the running sum is rise - position × fall; the peak; the trough.
    genes, one, ahead = keys.shape[1], np.uint64(1), 0
    for draw in range(len(keys)):
        for row in range(len(falls)):
            state[4 * row] = totals[draw, row] * falls[row]
            state[4 * row + 1] = state[4 * row + 2] = state[4 * row + 3] = 0
        # The genes that are in a set are listed first, so that the walk never waits for memory.
        ranking, start, stop, count = keys[draw], 0, 0, 0
        for position in range(genes):
            entries[np.uint64(count), 0] = position
            count += ranking[position] & _NO_SET != _NO_SET
        for step in range(count):
            position = int(entries[step, 0])
            if position >= stop:
                start, stop = position, position + 1
                while start > 0 and (ranking[start] >> _GENE_BITS) - (ranking[start - 1] >> _GENE_BITS) <= 1:
                    start -= 1
                while stop < genes and (ranking[stop] >> _GENE_BITS) - (ranking[stop - 1] >> _GENE_BITS) <= 1:
                    stop += 1
            gene = np.uint64(ranking[position] & _NO_SET)
            entries[step, 0], entries[step, 1] = indptr[gene], indptr[gene + one]
            steps[step, 0], steps[step, 1], steps[step, 2] = weights[draw, gene], start, stop
        entries[count, 0] = entries[count + 1, 0] = 0
        for step in range(count):
            weight, first, last = steps[step, 0], steps[step, 1], steps[step, 2]
            ahead += sets[entries[step + 2, 0]]  # read, and returned, only to bring it into cache
            for entry in range(np.uint64(entries[step, 0]), np.uint64(entries[step, 1])):
                at = 4 * np.int64(sets[entry])
                fall, rise = state[at], state[at + 1]
                before = rise - first * fall
                rise += weight + fall
                after = rise - last * fall
                state[at + 1] = rise
                state[at + 2] = after if after > state[at + 2] else state[at + 2]
                state[at + 3] = before if before < state[at + 3] else state[at + 3]
        for row in range(len(falls)):
            extremes[0, draw, row] = state[4 * row + 2] / totals[draw, row]
            extremes[1, draw, row] = state[4 * row + 3] / totals[draw, row]
    return ahead
