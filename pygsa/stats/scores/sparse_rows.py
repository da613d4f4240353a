"""A block of rows as its non-zero values, and the sums that scores need of it."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.jit import kernel


class Rows(NamedTuple):
    """CSR parts in the one set of types that kernels take. No value is 0, and a row holds a gene only once."""

    indptr: Ints
    genes: Ints
    values: Floats

    @property
    def height(self) -> int:
        return len(self.indptr) - 1

    def matrix(self, gene_count: int) -> sparse.csr_array:
        """The block as a matrix."""
        return sparse.csr_array((self.values, self.genes, self.indptr), (self.height, gene_count))


def pack(block: Any, places: Ints) -> tuple[Rows, Floats]:
    """The non-zeros of a CSR or dense block, and each row's total over all of its columns.

    Column j becomes gene ``places[j]``, or is left out if that is -1.
    """
    if sparse.issparse(block):
        indptr, columns, data = block.indptr, block.indices, block.data
    else:
        flat = np.flatnonzero(block != 0)
        indptr = np.searchsorted(flat, np.arange(len(block) + 1) * block.shape[1])
        columns = flat - np.repeat(np.arange(len(block)) * block.shape[1], np.diff(indptr))
        data = block.ravel()[flat]
    ends, totals = np.zeros(len(indptr), np.uint32), np.zeros(len(indptr) - 1)
    genes, values = np.empty(len(data), np.uint32), np.empty(len(data))
    columns = columns.astype(np.int32, copy=False).view(np.uint32)
    if not _pack(indptr.astype(np.int64), columns, data, places, ends, genes, values, totals):
        merged = block.astype(np.float64)
        merged.sum_duplicates()
        return pack(merged, places)
    return Rows(ends, genes[: ends[-1]], values[: ends[-1]]), totals


def mean_and_deviation(sums: Floats, origin: Floats, n: int) -> tuple[Floats, Floats]:
    """Each gene's mean and standard deviation. With one of the rows as origin, a constant gene has exactly 0."""
    zeros = n - sums[:, 0]
    first, second = sums[:, 2] - zeros * origin, sums[:, 3] + zeros * origin**2
    return sums[:, 1] / n, np.sqrt(np.maximum(second - first**2 / n, 0) / max(n - 1, 1))


def weighted_sums(rows: Rows, by_gene: tuple[Ints, Ints], weights: Floats, offsets: Floats) -> Floats:
    """``rows @ W - offsets``, for a genes × sets CSR matrix W with these indices and weights."""
    sums = np.tile(-offsets, (rows.height, 1))
    _add_weighted(*rows, *by_gene, weights, sums)
    return sums


@kernel
def _pack(
    indptr: Ints, columns: Ints, data: Floats, places: Ints, ends: Ints, genes: Ints, values: Floats, totals: Floats
) -> bool:
    """False if a row stores a column twice, which SciPy allows."""
    last_row = np.full(len(places), -1, np.int32)
    filled, repeated = np.uint64(0), False
    for row in range(len(totals)):
        total = 0.0
        for at in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            column, value = columns[at], np.float64(data[at])
            repeated |= last_row[column] == row
            last_row[column] = row
            total += value
            genes[filled], values[filled] = places[column], value
            filled += np.uint64((places[column] >= 0) & (value != 0))
        ends[row + 1], totals[row] = filled, total
    return not repeated


@kernel
def add_deviations(origin: Floats, rows: Rows, sums: Floats) -> None:
    """Add to genes × 4 sums: the count and the sum of non-zeros, and their distances from ``origin`` and squares."""
    for at in range(len(rows.genes)):
        gene, value = rows.genes[at], rows.values[at]
        distance = value - origin[gene]
        sums[gene, 0] += 1
        sums[gene, 1] += value
        sums[gene, 2] += distance
        sums[gene, 3] += distance * distance


@kernel
def _add_weighted(
    indptr: Ints, genes: Ints, values: Floats, starts: Ints, holders: Ints, weights: Floats, sums: Floats
) -> None:
    for row in range(len(sums)):
        total = sums[row]
        for at in range(indptr[row], indptr[row + 1]):
            gene, value = genes[at], values[at]
            for entry in range(starts[gene], starts[gene + 1]):
                total[holders[entry]] += value * weights[entry]


@kernel
def add_products(starts: Ints, members: Ints, origin: Floats, rows: Rows, products: Floats) -> None:
    """Add each set's lower triangle of gene × gene products about ``origin``. Sets' squares lie end to end."""
    indptr, genes, values = rows
    places, found = np.empty(len(origin) + 1, np.uint32), np.empty(len(origin) + 1)
    # A few rows at a time, so that a set's square stays in the cache for all of them.
    tile = np.empty((16, len(origin)))
    for first in range(0, len(indptr) - 1, len(tile)):
        height = min(len(tile), len(indptr) - 1 - first)
        for row in range(height):
            for gene in range(len(origin)):
                tile[row, gene] = -origin[gene]
            for at in range(indptr[first + row], indptr[first + row + 1]):
                tile[row, genes[at]] += values[at]
        corner = 0
        for which in range(len(starts) - 1):
            own = members[starts[which] : starts[which + 1]]
            for row in range(height):
                count = 0
                for place in range(len(own)):
                    places[count], found[count] = place, tile[row, own[place]]
                    count += found[count] != 0
                for i in range(count):
                    line, value = products[corner + places[i] * len(own) :], found[i]
                    for j in range(i + 1):
                        line[places[j]] += value * found[j]
            corner += len(own) ** 2
