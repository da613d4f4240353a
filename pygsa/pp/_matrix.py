"""Finding the matrix in an AnnData, and reading it."""

from typing import Any

import numpy as np
from anndata import AnnData
from scipy import sparse

from pygsa._messages import check_choice
from pygsa.stats.arrays import Floats, Ints


def get_matrix(adata: AnnData, layer: str | None) -> Any:
    """``X`` or the named layer, and never ``.raw``."""
    if layer is not None:
        check_choice("layer", layer, [name for name in adata.layers if name is not None])
        return adata.layers[layer]
    if adata.X is None:
        raise ValueError("adata.X is empty. Name the matrix to use with layer=.")
    return adata.X


def is_sparse(matrix: Any) -> bool:
    """Whether the matrix is stored without its zeros."""
    return sparse.issparse(matrix)


def dense_rows(matrix: Any, rows: Ints) -> Floats:
    """A new C-ordered float64 array of these rows, which must be in rising order."""
    part = matrix[rows]
    return np.ascontiguousarray(part.toarray() if sparse.issparse(part) else part, dtype=np.float64)


def holds_counts(values: np.ndarray) -> bool:
    """Whether all values are non-negative whole numbers."""
    # Other data nearly always gives itself away in its first values.
    return all(bool(np.all((part >= 0) & (part == np.rint(part)))) for part in (values.flat[:1000], values))
