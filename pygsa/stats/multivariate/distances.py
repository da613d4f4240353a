"""Distances between the rows of a matrix, in SciPy's condensed form."""

from functools import reduce
from operator import iadd

import numpy as np
from scipy.spatial.distance import cdist, pdist, squareform

from pygsa.stats.arrays import Floats
from pygsa.stats.model import sum_squares
from pygsa.stats.multivariate.latent import principal_axes, standardize
from pygsa.stats.threads import map_blocks, serial_blas

DISTANCES = ("euclidean", "manhattan", "mahalanobis", "correlation")
# A squared distance under this share of the rows' squared lengths has lost over four digits to cancellation.
_CLOSE = 1e-4
_LEAST_COLUMNS = 512


def distances(items: Floats, distance: str, n_jobs: int | None = None) -> Floats:
    """The condensed distances between rows."""
    if distance == "manhattan":
        # Pieces of long rows stay in cache, and threads can share them.
        pieces = np.array_split(items, max(items.shape[1] // max(len(items), _LEAST_COLUMNS), 1), axis=1)
        parts = map_blocks(lambda piece: pdist(np.ascontiguousarray(piece), "cityblock"), pieces, n_jobs, "Distances")
        return reduce(iadd, parts)
    with serial_blas():
        if distance == "correlation":
            # Between p standardised values, the squared distance is 2(p − 1)(1 − r), and cannot round to below zero.
            return _squared(standardize(items.T, True)[0].T) / (2 * (items.shape[1] - 1))
        pairs = _squared(whiten(items) if distance == "mahalanobis" else items)
    return np.sqrt(pairs, out=pairs)


def _squared(items: Floats) -> Floats:
    """Long rows, such as samples, go through one matrix product: pdist takes seconds on a thousand of them."""
    if items.shape[1] <= len(items):
        return pdist(np.ascontiguousarray(items), "sqeuclidean")
    # With a row as the origin, whole numbers stay whole, and their ties exact.
    moved = items - items[0]
    both = np.add.outer(*[sum_squares(moved.T)] * 2)
    squares = both - 2 * (moved @ moved.T)
    for row, close in enumerate(np.triu(squares < _CLOSE * both, 1)):
        squares[row, close] = cdist(items[[row]], items[close], "sqeuclidean")[0]
    return squareform(squares, checks=False)


def whiten(items: Floats) -> Floats:
    """Coordinates in which Euclidean distance is Mahalanobis distance.

    From n − 1 variables on, the plain covariance would make all n items equally far apart. The correlation matrix is
    then shrunk towards the identity by Ledoit and Wolf's (2004) rule, which here needs only singular values.
    """
    scaled = standardize(items, True)[0]
    n, p = len(scaled), np.count_nonzero(scaled.any(axis=0))
    left, values, _ = principal_axes(scaled)
    shrinkage = 0.0
    if p >= n - 1 and p > 1:
        squares = np.sum((values**2 / n) ** 2)
        noise = (np.sum(sum_squares(scaled.T) ** 2) / n - squares) / n
        shrinkage = float(np.clip(noise / (squares - np.sum(values**2 / n) ** 2 / p), 0, 1))
    return left * values / np.sqrt((1 - shrinkage) * values**2 / (n - 1) + shrinkage)
