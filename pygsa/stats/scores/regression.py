"""Each row regressed, across genes, on the sets' weights (Badia-i-Mompel et al. 2022). Other genes weigh 0."""

import numpy as np
from scipy import linalg, sparse

from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.jit import kernel
from pygsa.stats.scores.sparse_rows import Rows, weighted_sums
from pygsa.stats.set_sums import unsigned_indices

# Sums of squares are found by subtraction, so below this share of the total they are rounding error.
_ROUNDING = 1e-13
# A set with less than this share of its weights' variance to itself cannot be told from the others.
_LEAST_OWN_SHARE = 1e-9
_TILE = 48


class Regression:
    """The t of each set's slope, from a row's non-zeros alone. A row that does not vary scores 0."""

    def __init__(self, weights: sparse.csr_array, *, jointly: bool) -> None:
        self._genes, self._sums = weights.shape[1], weights.sum(axis=1)
        by_gene = sparse.csr_array(weights.T, dtype=np.float64)
        self._by_gene, self._weights = unsigned_indices(by_gene), by_gene.data
        self._spreads = spreads(weights)
        self._inverse = np.linalg.inv(_centered_products(weights)) if jointly else None

    def __call__(self, rows: Rows, _: slice) -> Floats:
        means, totals = np.empty((2, rows.height))
        _row_moments(rows.indptr, rows.values, self._genes, means, totals)
        products = weighted_sums(rows, self._by_gene, self._weights, np.zeros(len(self._sums)))
        products -= np.outer(means, self._sums)
        totals = np.where(totals > _ROUNDING**2 * self._genes * means**2, totals, np.inf)[:, None]
        if self._inverse is None:
            scaled, df = np.divide(products, np.sqrt(self._spreads), out=products), self._genes - 2
            explained = np.square(scaled)
        else:
            slopes, df = _times(products, self._inverse), self._genes - len(self._sums) - 1
            explained = np.einsum("ij,ij->i", slopes, products)[:, None]
            scaled = slopes / np.sqrt(np.diag(self._inverse))
        variance = np.maximum(totals - explained, _ROUNDING * totals) / df
        return np.divide(scaled, np.sqrt(variance, out=variance), out=scaled)


def spreads(weights: sparse.csr_array) -> Floats:
    """Each set's sum of squares of its centred weights: 0 if it holds every gene with one weight."""
    squares = weights.power(2).sum(axis=1)
    centered = squares - weights.sum(axis=1) ** 2 / weights.shape[1]
    return centered * (centered > _ROUNDING * squares)


def redundant(weights: sparse.csr_array) -> Ints:
    """Sets whose weights the others' add up to, so that no joint model can tell them apart."""
    scales = np.sqrt(spreads(weights))
    _, order, rank, _ = linalg.lapack.dpstrf(_centered_products(weights) / np.outer(scales, scales), _LEAST_OWN_SHARE)
    return np.sort(order[rank:] - 1)


def _times(rows: Floats, matrix: Floats) -> Floats:
    """In whole tiles, since BLAS rounds leftover rows differently, and no score may depend on the size of a block."""
    padded = np.pad(rows, ((0, -len(rows) % _TILE), (0, 0)))
    return (padded.reshape(len(padded) // _TILE, _TILE, len(matrix)) @ matrix).reshape(padded.shape)[: len(rows)]


def _centered_products(weights: sparse.csr_array) -> Floats:
    sums = weights.sum(axis=1)
    return (weights @ weights.T).toarray() - np.outer(sums, sums) / weights.shape[1]


@kernel
def _row_moments(indptr: Ints, values: Floats, genes: int, means: Floats, totals: Floats) -> None:
    """Each row's mean and its sum of squares about that, zeros included."""
    for row in range(len(means)):
        own = values[indptr[row] : indptr[row + 1]]
        mean = 0.0
        for value in own:
            mean += value
        mean /= genes
        total = (genes - len(own)) * mean * mean
        for value in own:
            total += (value - mean) * (value - mean)
        means[row], totals[row] = mean, total
