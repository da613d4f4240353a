"""Preparing the input of scores: which genes, on which scale, a block of rows at a time."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from pygsa._messages import examples, option
from pygsa.analysis.genes import wanted_genes
from pygsa.analysis.options import Shared
from pygsa.matrix.access import check_anndata, dense_rows, in_memory, read_rows, spans
from pygsa.matrix.contents import UNKNOWN, Contents, are_sparse_cells, cannot_tell, no_unscaled, origin_of, recognize
from pygsa.matrix.logs import as_counts_if_possible, on_log_scale
from pygsa.matrix.pooling import column_sums
from pygsa.matrix.streaming import accumulate, rows_per_block
from pygsa.record import mention, warn
from pygsa.stats.arrays import Bools, Floats, Ints
from pygsa.stats.scores.sparse_rows import Rows, add_deviations, mean_and_deviation, pack

# Bulk and pooled samples have hundreds of counts per gene, and droplet cells about one or less.
_LEAST_DEEP_COUNT = 5
_MOST_HELD_ROWS = 2000


@dataclass(frozen=True, eq=False)
class Reader:
    """Turns a block of the matrix into the values to score. It holds no data, so it can go to other processes."""

    #: Sorted by name, so that nothing can depend on their order in the data.
    genes: pd.Index
    #: For each column of the matrix, its place in ``genes``, or -1.
    places: Ints
    #: The total that each row's counts are scaled to before log1p; ``None`` takes values as they are.
    depth: float | None = None

    def __call__(self, block: Any, _: slice | None = None) -> Rows:
        rows, totals = pack(block, self.places)
        if not (finite := np.isfinite(rows.values)).all():
            raise ValueError(
                "The data has non-finite values, in the genes "
                f"{examples(self.genes[np.unique(rows.genes[~finite])])}. Leave them out with {option('mask')}. Scores "
                f"can pass over NaN in up to {_MOST_HELD_ROWS:,} rows, but never over infinite values."
            )
        if self.depth is not None:
            if rows.values.min(initial=0) < 0 or not np.isfinite(totals).all():
                raise ValueError(
                    f"Counts must be finite and not negative. For normalised data, use {option('normalize', False)}."
                )
            lengths = np.diff(rows.indptr)
            np.log1p(rows.values * np.repeat(self.depth / np.where(lengths, totals, 1), lengths), out=rows.values)
        return rows

    def keep(self, kept: Bools) -> "Reader":
        """The reader of only these genes."""
        places = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)[self.places]
        return replace(self, genes=self.genes[kept], places=places.astype(np.int32))


@dataclass(frozen=True, eq=False)
class Moments:
    """For each gene, over all rows."""

    means: Floats
    deviations: Floats
    #: How many of its values are not 0.
    stored: Floats


@dataclass(frozen=True, eq=False)
class Expression:
    """A matrix, wherever it is kept, and how to read it."""

    matrix: Any
    read: Reader
    n_jobs: int | None
    #: What the matrix holds, if it is one of the data's own.
    held: Contents | None = None
    #: Rows × genes, where there are gaps. The matrix has 0 in them.
    missing: Bools | None = None

    @property
    def n(self) -> int:
        return self.matrix.shape[0]

    def by_gene(self) -> Floats:
        """All values, with their zeros, as genes × rows."""
        count = len(self.read.genes)
        values = np.empty((count, self.n))
        for rows in spans(self.n, rows_per_block(self.matrix, count)):
            values[:, rows] = self.read(read_rows(self.matrix, rows)).matrix(count).toarray().T
        return values

    def total(self, shape: tuple[int, ...], add: Callable[[Rows, Floats], None], label: str) -> Floats:
        """An array that starts at 0, after ``add(rows, array)`` for every block."""
        return accumulate(self.matrix, shape, self.read, add, self.n_jobs, label)

    def moments(self) -> Moments:
        """The genes' moments, in one pass."""
        origin = self.read(read_rows(self.matrix, slice(0, 1))).matrix(len(self.read.genes)).toarray()[0]
        sums = self.total((len(origin), 4), partial(add_deviations, origin), "Measuring genes")
        return Moments(*mean_and_deviation(sums, origin, self.n), sums[:, 0])

    def varying(self) -> tuple["Expression", Moments]:
        """Only the genes that can be standardised, and their moments."""
        moments = self.moments()
        if not (varies := moments.deviations > 0).any():
            raise ValueError(
                "This method compares rows with each other, and no gene varies among them. Score several samples "
                "together, or use 'ssgsea', 'aucell' or 'ucell', which look at each row alone."
            )
        if not varies.all():
            warn(
                "silent_genes", f"Left out {(~varies).sum():,} of {len(varies):,} genes that are the same in every row."
            )
        kept = Moments(moments.means[varies], moments.deviations[varies], moments.stored[varies])
        return replace(self, read=self.read.keep(varies)), kept


def expression(adata: AnnData, shared: Shared, *, ranks_only: bool, scale_free: bool) -> Expression:
    """The values to score, for a method that may see only ranks within a row, or may standardise each gene.

    Scaling a row leaves its ranks as they are, so with ``ranks_only`` counts and linear values need no logs.
    """
    check_anndata(adata)
    if not adata.n_obs:
        raise ValueError("The data has no rows to score. Check how it was subset.")
    held = recognize(adata, shared.layer, shared.normalize)
    # Scaled values would do for a method that standardises genes, but cells' response to depth needs the unscaled.
    if held.kind == "scaled" and (origin := origin_of(adata, held)):
        warn("origin", f"The matrix holds {held.words}, so {origin[0]} was scored in its place.", held=held.kind)
        held = origin[1]
    elif held.kind == "scaled" and not scale_free:
        raise no_unscaled(adata, "its genes can no longer be compared with each other")
    genes, wanted = wanted_genes(adata, shared)
    matrix, depth = held.matrix, None
    if held.kind == "intensities" or (held.kind in ("counts", "linear", "unknown") and not ranks_only):
        matrix, kept, depth = _logged(held, adata.obs_names, shared.n_jobs)
        genes, wanted = genes[kept], wanted[kept]
    elif not held.stated and held.kind != "unknown":
        mention("held", f"The matrix holds {held.words}, which were scored as they are.", held=held.kind)
    columns = np.flatnonzero(wanted)
    columns = columns[np.argsort(genes.to_numpy()[columns].astype(str))]
    places = np.full(len(genes), -1, dtype=np.int32)
    places[columns] = np.arange(len(columns))
    data = Expression(
        matrix, Reader(genes[columns], places, depth), shared.n_jobs, held if matrix is held.matrix else None
    )
    if not _has_gaps(matrix):
        return data
    x = dense_rows(matrix, np.arange(adata.n_obs))
    missing = np.isnan(x[:, columns])
    return replace(data, matrix=np.where(np.isnan(x), 0, x), held=None, missing=missing if missing.any() else None)


def _logged(held: Contents, samples: pd.Index, n_jobs: int | None) -> tuple[Any, Bools, float | None]:
    """A matrix, the genes that it keeps, and the total to scale its rows to before log1p, if they are not logs yet."""
    if held.kind == "unknown":
        raise cannot_tell(UNKNOWN)
    matrix, count = held.matrix, len(samples)
    means = column_sums(matrix, n_jobs) / count
    # Cells that were normalised no longer show their depth.
    deep = not means.mean() < _LEAST_DEEP_COUNT if held.kind == "counts" else not are_sparse_cells(matrix)
    if held.kind == "intensities" or (deep and (count <= _MOST_HELD_ROWS or held.kind == "linear")):
        x = dense_rows(matrix, np.arange(count))
        logs = on_log_scale(*as_counts_if_possible(x, held), samples, min(2, count))
        return logs.x, logs.kept, None
    depth = 1e6 if deep else 1e4
    warn(
        "normalized",
        f"The matrix holds {held.words}: scaled each row to a total of {depth:,.0f} and took log1p. "
        f"{option('normalize', False)} takes values as they are.",
        held=held.kind,
    )
    return matrix, np.ones(matrix.shape[1], dtype=bool), depth


def _has_gaps(matrix: Any) -> bool:
    """Whether a matrix that is small enough to hold has NaN."""
    if matrix.shape[0] > _MOST_HELD_ROWS:
        return False
    parts = spans(matrix.shape[0], rows_per_block(matrix))
    blocks = [matrix] if in_memory(matrix) else (read_rows(matrix, rows) for rows in parts)
    return any(np.isnan(block.data if sparse.issparse(block) else block).any() for block in blocks)
