"""Undoing a log and a scaling of rows, to get back the counts."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from pygsa._messages import option
from pygsa.stats.arrays import Floats

_LEVELS, _MOST_LOG_CPM = 20, 21


@dataclass(frozen=True)
class Unlog:
    """The way from a block of rows to linear values. It holds no data, so it can go to other processes."""

    #: Of the log, or ``None`` if none was taken.
    base: float | None = None
    #: The value of a gene without reads.
    floor: float = 0.0

    def linear(self, block: Any) -> sparse.csr_array:
        """A new block, in proportion to expression."""
        if self.floor:
            block = (block.toarray() if sparse.issparse(block) else block).astype(np.float64) - self.floor
            block[np.abs(block) < 1e-5] = 0
        rows = sparse.csr_array(block, dtype=np.float64, copy=True)
        rows.sum_duplicates()
        if self.base is not None:
            np.expm1(rows.data * np.log(self.base), out=rows.data)
        return rows

    def counts_and_units(self, block: Any) -> tuple[sparse.csr_array, Floats]:
        """The block's counts, and what one read was worth in each row: NaN where it was not made from whole counts."""
        from pygsa.stats.per_gene.read_units import to_counts  # which loads numba

        rows = self.linear(block)
        return rows, to_counts(rows.indptr.astype(np.int64), rows.data)

    def rough_counts(self, block: Any) -> sparse.csr_array:
        """For cells whose counts were not whole: values in proportion to them, and of about their size."""
        from pygsa.stats.per_gene.read_units import to_rough_counts  # which loads numba

        rows = self.linear(block)
        to_rough_counts(rows.indptr.astype(np.int64), rows.data)
        return rows

    def counts(self, block: Any) -> sparse.csr_array:
        """The block's counts."""
        rows, units = self.counts_and_units(block)
        if np.isnan(units).any():
            raise ValueError(
                "Some rows are normalised counts and others are not, as when data sets were joined after different "
                f"processing. Name a matrix of counts with {option('layer')}, or take the values as they are with "
                f"{option('normalize', False)}."
            )
        return rows


def voom_counts(x: Floats) -> Floats | None:
    """The counts behind voom's values, which are logs of counts plus a half, scaled by row. ``None`` for other logs."""
    counts = []
    for row in x:
        if not (np.isfinite(row).all() and row.max() < _MOST_LOG_CPM):
            return None
        linear = np.exp2(row)
        lowest = np.unique(linear)[:_LEVELS]
        if len(lowest) < _LEVELS:
            return None
        # The lowest values are whole reads apart. Any large number is close to a whole one, so only they are evidence.
        unit = np.diff(lowest).min()
        if np.abs((reads := lowest / unit - 0.5) - np.rint(reads)).max() > 0.05:
            return None
        counts.append(np.rint(linear * (np.rint(reads[-1]) + 0.5) / lowest[-1] - 0.5))
    return np.array(counts)
