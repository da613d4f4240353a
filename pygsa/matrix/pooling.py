"""Summing the rows of each group, such as the cells of a sample."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pygsa.matrix.access import DiskView, column_spans, is_dask, native, sparse_format
from pygsa.matrix.streaming import accumulate
from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.threads import map_blocks


def group_codes(obs: pd.DataFrame, keys: list[str]) -> Ints:
    """A code from 0 for each combination of the keys that occurs, in sorted order, and -1 where one is missing."""
    grouped = obs[keys].rename_axis(index=None).groupby(keys, observed=True, sort=True)
    return grouped.ngroup().fillna(-1).to_numpy(dtype=np.intp)


def first_rows(groups: Ints) -> Ints:
    """The first row of each group."""
    codes, first = np.unique(groups, return_index=True)
    return first[codes >= 0]


def first_variation(column: pd.Series, groups: Ints, first: Ints) -> int | None:
    """The first row whose value is not that of its group's first row, if any."""
    # A column that describes cells nearly always gives itself away in its first rows.
    for stop in (1000, len(column)):
        values, members = pd.factorize(column.iloc[:stop])[0], groups[:stop]
        rows = np.flatnonzero(members >= 0)
        if (differs := values[rows] != values[first[members[rows]]]).any():
            return int(rows[differs.argmax()])
    return None


def column_sums(matrix: Any, n_jobs: int | None = None) -> Floats:
    """Each column's sum. An array in memory needs no compiled loop for that."""
    if isinstance(matrix, np.ndarray):
        return matrix.sum(axis=0, dtype=np.float64)
    return pool(matrix, np.zeros(matrix.shape[0], dtype=np.intp), n_jobs)[0][0]


def pool(matrix: Any, groups: Ints, n_jobs: int | None) -> tuple[Floats, bool]:
    """Each group's sum of rows in float64, and whether they were all counts. Rows of group -1 are left out."""
    from pygsa.stats.per_gene.pooling import add_by_group

    groups = groups.astype(np.intp, copy=False)
    if sparse.issparse(matrix) or (isinstance(matrix, np.ndarray) and matrix.flags.c_contiguous):
        sums = np.zeros((groups.max() + 1, matrix.shape[1]))
        return sums, add_by_group(native(matrix), groups, sums, n_jobs)
    # A matrix that is stored by column is read by column.
    if is_dask(matrix) and matrix.numblocks[1] > 1:
        edges = np.cumsum([0, *matrix.chunks[1]])
        return _joined([pool(matrix[:, start:stop], groups, n_jobs) for start, stop in pairwise(edges)])
    if sparse_format(matrix) == "csc" and not is_dask(matrix) and not isinstance(matrix, DiskView):
        parts = map_blocks(lambda at: pool(matrix[:, at], groups, 1), column_spans(matrix), n_jobs, "Pooling")
        return _joined(list(parts))
    return pool_prepared(matrix, groups, lambda block: block, n_jobs)


def pool_prepared(matrix: Any, groups: Ints, prepare: Callable[[Any], Any], n_jobs: int | None) -> tuple[Floats, bool]:
    """Likewise for the values that ``prepare`` makes of each block of the rows that have a group."""
    from pygsa.stats.per_gene.pooling import add_by_group

    def of_kept(block: Any, rows: slice) -> tuple[Any, Ints]:
        kept = groups[rows] >= 0
        return native(prepare(block if kept.all() else block[np.flatnonzero(kept)])), groups[rows][kept]

    def add(part: tuple[Any, Ints], totals: Floats) -> None:
        # A last row counts the blocks that held other values than counts.
        totals[-1] += not add_by_group(*part, totals[:-1], 1)

    totals = accumulate(matrix, (groups.max() + 2, matrix.shape[1]), of_kept, add, n_jobs, "Pooling")
    return totals[:-1], not totals[-1].any()


def _joined(parts: list[tuple[Floats, bool]]) -> tuple[Floats, bool]:
    return np.hstack([sums for sums, _ in parts]), all(counts for _, counts in parts)
