"""The signed weights of a set's members."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from pygsa._messages import examples
from pygsa.stats.arrays import Floats, Ints

_MARKED = re.compile(r"\s*(\S*\w)([+-])\s*")


def split_marks(spellings: list[Any]) -> tuple[list[Any], Floats]:
    """Each spelling without UCell's closing ``+`` or ``-``, and the sign that it gives."""
    bare, signs = list(spellings), np.ones(len(spellings))
    for i, text in enumerate(spellings):
        if isinstance(text, str) and text.rstrip().endswith(("+", "-")) and (marked := _MARKED.fullmatch(text)):
            bare[i], signs[i] = marked[1], -1 if marked[2] == "-" else 1
    return bare, signs


def checked_weights(name: Any, weights: Mapping[Any, Any] | Iterable[Any]) -> Floats:
    """One set's weights as numbers."""
    given = list(weights.values() if isinstance(weights, Mapping) else weights)
    try:
        numbers = np.array(given, dtype=float)
    except (TypeError, ValueError):
        raise ValueError(f"The weights of {name!r} must be numbers, but begin {examples(given)}.") from None
    if numbers.ndim != 1 or not np.isfinite(numbers).all():
        raise ValueError(f"Some genes of {name!r} have no weight, or an infinite one. Give each gene one number.")
    return numbers


def mean_weights(rows: Ints, columns: Ints, weights: Floats, shape: tuple[int, int]) -> sparse.csr_array:
    """Sets × genes. A gene listed twice in a set gets the mean, so one that is both up and down is no member."""
    sums, counts = (sparse.csr_array((values, (rows, columns)), shape) for values in (weights, np.ones(len(weights))))
    sums.data /= counts.data
    sums.eliminate_zeros()
    return sums


def unless_plain(weights: sparse.csr_array | None) -> sparse.csr_array | None:
    """The weights, or ``None`` if all are 1 and so say nothing."""
    return None if weights is None or (weights.data == 1).all() else weights


def with_values(matrix: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    """Other values at the same entries. SciPy sorts indices in place, so these are copies."""
    return sparse.csr_array((values, matrix.indices.copy(), matrix.indptr.copy()), matrix.shape)


def absolute(matrix: sparse.csr_array) -> sparse.csr_array:
    """The weights without their signs. Unlike ``abs``, it leaves the matrix's own entries in their order."""
    return with_values(matrix, np.abs(matrix.data))
