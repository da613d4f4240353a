"""What the multivariate methods share: scaling, principal axes, signs and folds."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.model import sum_squares

# Folds for tuning, inside each fold that measures performance.
_TUNING_FOLDS = 5
# As shares of the largest singular value: what counts as 0, and what a matrix of products gives to ten digits.
_NULL, _ACCURATE = 1e-10, 1e-3


class Scaling(NamedTuple):
    """Each column's centre and unit, as learnt from some rows."""

    mean: Floats
    unit: Floats

    def apply(self, values: Floats) -> Floats:
        return (values - self.mean) / self.unit


def standardize(values: Floats, scale: bool, rows: Ints | None = None, *, copy: bool = True) -> tuple[Floats, Scaling]:
    """A centred copy of the rows, with unit variance if ``scale``. A constant column becomes exactly 0."""
    centred = np.array(values, dtype=np.float64, copy=copy) if rows is None else values[rows]
    mean = centred.mean(axis=0)
    centred -= mean
    spread = np.sqrt(sum_squares(centred) / max(len(centred) - 1, 1))
    constant = spread <= 1e-13 * np.abs(mean)
    centred[:, constant] = 0
    unit = np.where(constant | (not scale), 1, spread)
    if scale:
        centred *= 1 / unit
    return centred, Scaling(mean, unit)


def principal_axes(x: Floats, most: int | None = None) -> tuple[Floats, Floats, Floats]:
    """The singular value decomposition without its null part: left vectors, values, and right vectors as columns.

    With ``most``, only that many of the leading axes.
    """
    wide = x.shape[1] > x.shape[0]
    rows = x if wide else x.T
    # The smaller matrix of products is several times quicker to decompose, but loses the digits of small values.
    products, size = rows @ rows.T, len(rows)
    if most is not None and 4 * most < size:
        short = linalg.eigh(products, subset_by_index=(size - most, size - 1), check_finite=False)[1]
    else:
        short = np.linalg.eigh(products).eigenvectors
    short = np.ascontiguousarray(short[:, ::-1][:, :most])
    long = short.T @ rows
    values = np.sqrt(sum_squares(long.T))
    largest = values.max(initial=0)
    rank = int(np.sum(values > _NULL * largest))
    if (values[:rank] > _ACCURATE * largest).all():
        # Equal values come out in the order of their rounding errors.
        short, values, long = short[:, :rank], np.minimum.accumulate(values[:rank]), long[:rank].T
        long /= values
    else:
        # LAPACK is several times quicker on the tall form.
        long, values, short = np.linalg.svd(rows.T, full_matrices=False)
        rank = int(np.sum(values[:most] > _NULL * largest))
        short, values, long = short[:rank].T, values[:rank], long[:, :rank]
    return (short, values, long) if wide else (long, values, short)


def row_coordinates(x: Floats) -> Floats:
    """The same rows, with the same inner products, in no more columns than there are rows."""
    if x.shape[1] <= x.shape[0]:
        return x
    values, vectors = np.linalg.eigh(x @ x.T)
    return vectors * np.sqrt(np.where(values > 1e-14 * values[-1], values, 0))


def signs(columns: Floats) -> Floats:
    """For each column, the sign that makes its largest entry positive. Among equals, the last one decides."""
    size = np.abs(columns[::-1])
    largest = np.argmax(size >= (1 - 1e-9) * size.max(axis=0), axis=0)
    return np.where(columns[::-1][largest, np.arange(columns.shape[1])] < 0, -1.0, 1.0)


def unit_length(columns: Floats) -> Floats:
    """A vector, or each column, at length 1. Zero stays zero."""
    length = np.linalg.norm(columns, axis=0)
    return columns / np.where(length > 0, length, 1)


def residuals(values: Floats, orthonormal_rows: Floats) -> Floats:
    """What is left of a vector, or of each column, once these directions are taken out."""
    return values - orthonormal_rows.T @ (orthonormal_rows @ values)


def assign_folds(blocks: Ints, classes: Ints | None, count: int, seed: int) -> Ints:
    """A fold for each sample. Blocks stay whole, and are dealt out class by class so that folds are alike."""
    _, first, codes = np.unique(blocks, return_index=True, return_inverse=True)
    order = np.random.default_rng(seed).permutation(len(first))
    if classes is not None:
        order = order[np.argsort(classes[first][order], kind="stable")]
    return (np.argsort(order) % count)[codes]


def splits(folds: Ints) -> list[tuple[Ints, Ints]]:
    """The training and held-out rows of each fold."""
    return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in np.unique(folds)]


def tuning_splits(rows: Ints, blocks: Ints, classes: Ints | None, seed: int) -> list[tuple[Ints, Ints]]:
    """Likewise for folds within these rows alone."""
    folds = assign_folds(blocks[rows], None if classes is None else classes[rows], _TUNING_FOLDS, seed)
    return [(rows[train], rows[test]) for train, test in splits(folds)]
