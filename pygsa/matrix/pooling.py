"""Summing the rows of each group, such as the cells of a sample."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pygsa.matrix.access import DiskView, column_spans, is_dask, native, sparse_format
from pygsa.matrix.streaming import Totals, accumulate
from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.threads import map_blocks


@dataclass(frozen=True)
class Pooled:
    """Sums of the rows in each group."""

    sums: Floats
    sizes: Ints
    #: Whether every pooled value was a non-negative whole number.
    counts: bool


def group_codes(obs: pd.DataFrame, keys: list[str]) -> Ints:
    """A code from 0 for each combination of the keys that occurs, in sorted order, and -1 where one is missing."""
    grouped = obs[keys].rename_axis(index=None).groupby(keys, observed=True, sort=True)
    return grouped.ngroup().fillna(-1).to_numpy(dtype=np.intp)


def first_rows(groups: Ints) -> Ints:
    """The first row of each group."""
    first = np.full(groups.max() + 2, len(groups))
    np.minimum.at(first, groups, np.arange(len(groups)))
    return first[:-1]


def first_variation(column: pd.Series, groups: Ints, first: Ints) -> int | None:
    """The first row whose value is not that of its group's first row, if any."""
    # A column that describes cells nearly always gives itself away in its first rows.
    for stop in (1000, len(column)):
        values, members = pd.factorize(column.iloc[:stop])[0], groups[:stop]
        rows = np.flatnonzero(members >= 0)
        if (differs := values[rows] != values[first[members[rows]]]).any():
            return int(rows[differs.argmax()])
    return None


def pool(matrix: Any, groups: Ints, n_jobs: int | None = None) -> Pooled:
    """Sum the rows of each group in float64, in one pass. Rows of group -1 are left out."""
    sizes = np.bincount(groups[groups >= 0])
    sums, counts = _sums(matrix, groups.astype(np.intp, copy=False), len(sizes), n_jobs)
    return Pooled(sums, sizes, counts)


def pool_prepared(matrix: Any, groups: Ints, prepare: Callable[[Any], Any], n_jobs: int | None) -> Floats:
    """As :func:`pool`, for the values that ``prepare`` makes of each block of the rows that have a group."""
    from pygsa.stats.per_gene.pooling import add_by_group

    def add(totals: Totals, block: Any, rows: slice) -> None:
        add_by_group(block, groups[rows][groups[rows] >= 0], totals[0], 1)

    def of_kept(block: Any, rows: slice) -> Any:
        return native(prepare(block if (kept := groups[rows] >= 0).all() else block[np.flatnonzero(kept)]))

    return accumulate(matrix, [(groups.max() + 1, matrix.shape[1])], add, n_jobs, "Pooling", prepare=of_kept)[0]


def _sums(matrix: Any, groups: Ints, count: int, n_jobs: int | None) -> tuple[Floats, bool]:
    from pygsa.stats.per_gene.pooling import add_by_group

    if sparse.issparse(matrix) or (isinstance(matrix, np.ndarray) and matrix.flags.c_contiguous):
        sums = np.zeros((count, matrix.shape[1]))
        return sums, add_by_group(native(matrix), groups, sums, n_jobs)
    # A matrix that is stored by column is read by column.
    if is_dask(matrix) and matrix.numblocks[1] > 1:
        edges = np.cumsum([0, *matrix.chunks[1]])
        return _joined([_sums(matrix[:, start:stop], groups, count, n_jobs) for start, stop in pairwise(edges)])
    if sparse_format(matrix) == "csc" and not is_dask(matrix) and not isinstance(matrix, DiskView):
        parts = map_blocks(lambda at: _sums(matrix[:, at], groups, count, 1), column_spans(matrix), n_jobs, "Pooling")
        return _joined(list(parts))

    def add(totals: Totals, block: Any, rows: slice) -> None:
        totals[1][0] += not add_by_group(block, groups[rows], totals[0], 1)

    sums, other_blocks = accumulate(matrix, [(count, matrix.shape[1]), (1,)], add, n_jobs, "Pooling")
    return sums, not other_blocks[0]


def _joined(parts: list[tuple[Floats, bool]]) -> tuple[Floats, bool]:
    return np.hstack([sums for sums, _ in parts]), all(counts for _, counts in parts)
