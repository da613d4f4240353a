"""Finding the matrix in an AnnData, and reading parts of it, wherever it is kept."""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.abc import CSCDataset, CSRDataset
from scipy import sparse

from pygsa._messages import check_choice, option
from pygsa.stats.arrays import Floats, Ints

#: About how many values are read, or made, at a time.
BLOCK_VALUES = 2**20
_MOST_DENSE_ROWS, _MOST_SPARSE_ROWS = 500, 200
# Rows this close together are quicker to read with those between them than one by one.
_NEARBY = 4


@dataclass(frozen=True, eq=False)
class DiskView:
    """Some rows and columns of a matrix on disk. AnnData itself would load them all at once."""

    whole: Any
    rows: Ints
    columns: Ints | None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), self.whole.shape[1] if self.columns is None else len(self.columns)


def check_anndata(adata: object) -> None:
    """Refuse any other container."""
    if not isinstance(adata, AnnData):
        raise ValueError(
            f"The data must be an AnnData, not a {type(adata).__name__}. Read a file with "
            "pygsa.io.read_expression(path, obs=sample_sheet), or wrap a table that has a row for each sample with "
            "anndata.AnnData(table, obs=sample_sheet)."
        )


def as_frame(table: Any) -> pd.DataFrame:
    """``obs`` or ``var`` in memory: ``anndata.experimental.read_lazy`` leaves them on disk."""
    return table if isinstance(table, pd.DataFrame) else table.to_memory()


def get_matrix(adata: AnnData, layer: str | None) -> Any:
    """``X`` or the named layer, and never ``.raw``. Nothing is loaded: read it with the functions here."""
    if layer is not None:
        check_choice("layer", layer, [name for name in adata.layers if name is not None])
    if adata.is_view:
        whole = get_matrix(adata._adata_ref, layer)
        if not (in_memory(whole) or is_dask(whole)):
            rows, columns = (np.arange(n)[i] for n, i in zip(whole.shape, (adata._oidx, adata._vidx), strict=True))
            return DiskView(whole, rows, None if np.array_equal(columns, np.arange(whole.shape[1])) else columns)
    matrix = adata.X if layer is None else adata.layers[layer]
    if matrix is None:
        raise ValueError(f"adata.X is empty. Name the matrix to use with {option('layer')}.")
    return matrix


def in_memory(matrix: Any) -> bool:
    """Whether the matrix is a NumPy or SciPy one."""
    return isinstance(matrix, np.ndarray) or sparse.issparse(matrix)


def is_dask(matrix: Any) -> bool:
    """Whether the matrix is a Dask array, without importing Dask."""
    return isinstance(matrix, getattr(sys.modules.get("dask.array"), "Array", ()))


def sparse_format(matrix: Any) -> str | None:
    """``"csr"`` or ``"csc"``, or ``None`` for a dense matrix."""
    stored = matrix.whole if isinstance(matrix, DiskView) else matrix._meta if is_dask(matrix) else matrix
    return stored.format if sparse.issparse(stored) or isinstance(stored, CSRDataset | CSCDataset) else None


def is_sparse(matrix: Any) -> bool:
    """Whether the matrix is stored without its zeros."""
    return sparse_format(matrix) is not None


def looks_like_cells(matrix: Any) -> bool:
    """Whether there are more rows than a study of subjects usually has."""
    return matrix.shape[0] > (_MOST_SPARSE_ROWS if is_sparse(matrix) else _MOST_DENSE_ROWS)


def values_per_row(matrix: Any) -> float:
    """How many values a row stores, on average."""
    if isinstance(matrix, DiskView):
        return values_per_row(matrix.whole)
    if is_dask(matrix) or not is_sparse(matrix):
        return matrix.shape[1]
    return (matrix.nnz if in_memory(matrix) else matrix.group["data"].shape[0]) / max(matrix.shape[0], 1)


def spans(count: int, step: int) -> list[slice]:
    """Consecutive slices that cover ``count`` rows or columns."""
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


def column_spans(matrix: Any) -> list[slice]:
    """Blocks of columns, for a CSC matrix."""
    per_column = values_per_row(matrix) * matrix.shape[0] / max(matrix.shape[1], 1)
    return spans(matrix.shape[1], 1 + int(BLOCK_VALUES / max(per_column, 1)))


def read_rows(matrix: Any, rows: slice | Ints) -> Any:
    """These rows in memory, as CSR or a C-ordered array. They may share memory with the matrix."""
    if isinstance(matrix, DiskView):
        block = read_rows(matrix.whole, matrix.rows[rows])
        return block if matrix.columns is None else native(block[:, matrix.columns])
    if is_dask(matrix):
        block = matrix[rows].compute()
    elif isinstance(matrix, CSCDataset):
        block = sparse.hstack([matrix[:, columns][rows] for columns in column_spans(matrix)])
    elif sparse.issparse(matrix) and matrix.format == "csr" and isinstance(rows, slice):
        # SciPy's own slicing tests every value's column, which takes several times as long.
        indptr = matrix.indptr[rows.start : rows.stop + 1]
        held = slice(indptr[0], indptr[-1])
        parts = (matrix.data[held], matrix.indices[held], indptr - indptr[0])
        block = sparse.csr_array(parts, (len(indptr) - 1, matrix.shape[1]))
    elif in_memory(matrix) or isinstance(rows, slice):
        block = matrix[rows]
    else:
        block = _scattered_rows(matrix, rows)
    return native(block.tocsr() if sparse.issparse(block) else block)


def native(block: Any) -> Any:
    """A block in memory, in a layout and number type that compiled loops take."""
    if block.dtype.kind not in "iuf" or not block.dtype.isnative or block.dtype.char in "eg":
        block = block.astype(np.float64)
    return block if sparse.issparse(block) else np.ascontiguousarray(block)


def dense_rows(matrix: Any, rows: Ints) -> Floats:
    """A new C-ordered float64 array of these rows."""
    if not len(rows):
        return np.empty((0, matrix.shape[1]))
    part = read_rows(matrix, np.asarray(rows))
    return np.ascontiguousarray(part.toarray() if sparse.issparse(part) else part, dtype=np.float64)


def holds_counts(values: np.ndarray) -> bool:
    """Whether all values are non-negative whole numbers."""
    # Other data nearly always gives itself away in its first values.
    return all(bool(np.all((part >= 0) & (part == np.rint(part)))) for part in (values.flat[:1000], values))


def _scattered_rows(matrix: Any, rows: Ints) -> Any:
    """Rows of a file, in any order. HDF5 reads only rising positions."""
    first, last = int(rows.min()), int(rows.max())
    if last - first < _NEARBY * len(rows):
        return matrix[first : last + 1][rows - first]
    rising, places = np.unique(rows, return_inverse=True)
    return matrix[rising][places]
