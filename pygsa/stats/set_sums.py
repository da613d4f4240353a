"""Sums of gene values over sets, for a block of draws at once."""

import numpy as np
from scipy import sparse

from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.jit import kernel


def set_sums(incidence: sparse.csr_array, values: Floats) -> Floats:
    """From draws × genes to draws × sets. It is quickest on the transpose of a C-ordered genes × draws array.

    An incidence matrix that is not Boolean holds the members' weights.
    """
    by_gene = np.ascontiguousarray(values.T, dtype=np.float64)
    if incidence.dtype != bool:
        return (incidence @ by_gene).T
    sums = np.zeros((incidence.shape[0], len(values)))
    _add_rows(*unsigned_indices(incidence), by_gene, sums)
    return sums.T


def unsigned_indices(matrix: sparse.csr_array) -> tuple[Ints, Ints]:
    """``indptr`` and ``indices`` in the one type that kernels take: unsigned, so numba skips its wrap-around check."""
    indptr, indices = (part.astype(np.int32, copy=False).view(np.uint32) for part in (matrix.indptr, matrix.indices))
    return indptr, indices


def used_genes(incidence: sparse.csr_array) -> tuple[Ints, sparse.csr_array]:
    """The genes that any set holds, and the incidence over those alone: a self-contained test needs no others."""
    used = np.flatnonzero(np.bincount(incidence.indices, minlength=incidence.shape[1]))
    return used, incidence if len(used) == incidence.shape[1] else incidence[:, used]


@kernel
def _add_rows(indptr: Ints, indices: Ints, by_gene: Floats, sums: Floats) -> None:
    for row in range(len(sums)):
        genes = indices[indptr[row] : indptr[row + 1]]
        whole = len(genes) - len(genes) % 4
        # Four genes per pass, because storing the sums costs more than adding to them.
        for at in range(0, whole, 4):
            a, b, c, d = genes[at], genes[at + 1], genes[at + 2], genes[at + 3]
            for draw in range(sums.shape[1]):
                sums[row, draw] += by_gene[a, draw] + by_gene[b, draw] + by_gene[c, draw] + by_gene[d, draw]
        for at in range(whole, len(genes)):
            a = genes[at]
            for draw in range(sums.shape[1]):
                sums[row, draw] += by_gene[a, draw]
