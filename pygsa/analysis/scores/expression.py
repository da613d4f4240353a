"""Preparing the input of scores: which genes, on which scale, a block of rows at a time."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from pygsa._messages import examples
from pygsa.analysis.genes import wanted_genes
from pygsa.analysis.options import Normalize, Shared
from pygsa.matrix.access import as_frame, check_anndata, dense_rows, get_matrix, holds_counts, read_rows, spans
from pygsa.matrix.counts import normalize_counts, report_log_cpm
from pygsa.matrix.pooling import pool
from pygsa.matrix.streaming import Totals, accumulate, rows_per_block
from pygsa.record import warn
from pygsa.sets.identifiers import gene_names
from pygsa.stats.arrays import Bools, Floats, Ints
from pygsa.stats.scores.sparse_rows import Rows, deviation_sums, mean_and_deviation, pack

# Bulk and pooled samples have hundreds of counts per gene, and droplet cells about one or less.
_LEAST_DEEP_COUNT = 5
_MOST_TMM_ROWS = 2000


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
                "The data has non-finite values (NaN or infinite), in the genes "
                f"{examples(self.genes[np.unique(rows.genes[~finite])])}. Impute them, or leave them out with mask=."
            )
        if self.depth is not None:
            if rows.values.min(initial=0) < 0 or not np.isfinite(totals).all():
                raise ValueError("Counts must be finite and not negative. For normalised data, use normalize=False.")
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

    @property
    def n(self) -> int:
        return self.matrix.shape[0]

    def by_gene(self) -> Floats:
        """All values, with their zeros, as genes × rows."""
        count = len(self.read.genes)
        values = np.empty((count, self.n))
        for rows in spans(self.n, rows_per_block(self.matrix, count)):
            values[:, rows] = self.read(read_rows(self.matrix, rows)).dense(count).T
        return values

    def total(self, shape: tuple[int, ...], add: Callable[[Rows, Floats], None], label: str) -> Floats:
        """An array that starts at 0, after ``add(rows, array)`` for every block."""
        return accumulate(self.matrix, [shape], partial(_add_block, add), self.n_jobs, label, prepare=self.read)[0]

    def moments(self) -> Moments:
        """The genes' moments, in one pass."""
        origin = self.read(read_rows(self.matrix, slice(0, 1))).dense(len(self.read.genes))[0]
        sums = self.total((len(origin), 4), lambda rows, sums: deviation_sums(rows, origin, sums), "Measuring genes")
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


def expression(adata: AnnData, shared: Shared, *, ranks_only: bool) -> Expression:
    """The values to score. Scaling a row leaves its ranks as they are, so with ``ranks_only`` counts stay counts."""
    check_anndata(adata)
    if not adata.n_obs:
        raise ValueError("The data has no rows to score. Check how it was subset.")
    matrix, genes = get_matrix(adata, shared.layer), gene_names(as_frame(adata.var), shared.gene_symbols)
    wanted, depth = wanted_genes(adata, genes, shared.mask), None
    mean_count = None if ranks_only else _mean_count(matrix, shared.normalize, shared.n_jobs)
    if mean_count is not None:
        deep = mean_count >= _LEAST_DEEP_COUNT
        if deep and adata.n_obs <= _MOST_TMM_ROWS:
            counts = dense_rows(matrix, np.arange(adata.n_obs))
            matrix, expressed, _ = normalize_counts(counts, adata.obs_names, min(2, adata.n_obs))
            report_log_cpm(expressed)
            genes, wanted = genes[expressed], wanted[expressed]
        else:
            depth = 1e6 if deep else 1e4
            warn(
                "normalized",
                f"The matrix holds counts: scaled each row to a total of {depth:,.0f} and took log1p. "
                "normalize=False takes values as they are.",
            )
    columns = np.flatnonzero(wanted)
    columns = columns[np.argsort(genes.to_numpy()[columns].astype(str))]
    places = np.full(len(genes), -1, dtype=np.int32)
    places[columns] = np.arange(len(columns))
    return Expression(matrix, Reader(genes[columns], places, depth), shared.n_jobs)


def _mean_count(matrix: Any, normalize: Normalize, n_jobs: int | None) -> float | None:
    """The mean of all values, if they are to be taken as counts."""
    if not normalize or (normalize == "auto" and not holds_counts(dense_rows(matrix, np.arange(1)))):
        return None
    pooled = pool(matrix, np.zeros(matrix.shape[0], dtype=np.intp), n_jobs)
    return float(pooled.sums.mean() / matrix.shape[0]) if pooled.counts or normalize != "auto" else None


def _add_block(add: Callable[[Rows, Floats], None], totals: Totals, rows: Rows, _: slice) -> None:
    add(rows, totals[0])
