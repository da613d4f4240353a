"""Clusters of cells: their marker genes, and whether the cells bear out a set that their markers point to."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from pygsa._messages import NotTestableError, examples
from pygsa.analysis.genes import wanted_genes
from pygsa.analysis.options import Shared
from pygsa.analysis.table import Rows, note_where, notes
from pygsa.design.columns import level_text
from pygsa.matrix.access import as_frame, spans
from pygsa.matrix.contents import recognize
from pygsa.matrix.streaming import accumulate
from pygsa.record import mention, warn
from pygsa.sets.gene_sets import GeneSets
from pygsa.stats.arrays import Bools, Floats, Ints
from pygsa.stats.multiple_testing import benjamini_hochberg
from pygsa.stats.per_gene.clusters import ClusterSums

if TYPE_CHECKING:
    from pygsa.analysis.scores.expression import Expression

# Below this, the cells leave no doubt, and the markers' own p-value stands, which keeps the order of the best sets.
_BEYOND_DOUBT = 1e-6
_CELLS_AT_ONCE = 512


@dataclass(frozen=True, eq=False)
class Clusters:
    """Cells, and the cluster that each is in. Cells without one count among the rest."""

    data: "Expression"
    codes: Ints
    names: pd.Index
    #: The cluster that the others are compared with, or ``None`` for all the rest.
    reference: str | None = None

    @staticmethod
    def of(data: "Expression", labels: pd.Series, reference: str | None = None) -> "Clusters":
        """From each cell's label."""
        codes, levels = pd.factorize(labels, sort=True)
        names = pd.Index([level_text(level) for level in levels], dtype=object)
        return Clusters(data, np.where(codes < 0, len(names), codes), names, reference)

    def markers(self, name: str) -> pd.DataFrame:
        """A test of each gene in one cluster. The effect is the difference in mean expression."""
        effect, t, pval = self._compare(self._gene_sums, name)
        columns = {"statistic": t, "effect": effect, "pval": pval, "padj": benjamini_hochberg(pval)}
        return pd.DataFrame(columns, self.data.read.genes)

    def all_markers(self) -> pd.DataFrame:
        """Every cluster's, as one gene table."""
        tables = [self.markers(name).rename_axis("gene").assign(group=name, against_rest=True) for name in self.names]
        return pd.concat(tables)

    def confirm(self, results: Mapping[Any, Rows], sets: GeneSets, labels: pd.Series | None) -> dict[Any, Rows]:
        """Each cluster's rows, with a p-value that also asks the cells.

        A test of markers takes genes for independent and alike. They are neither, so it finds sets even in random
        clusters. But there a set's score is no different from cell to cell, and that test is as strict as it says.
        ``labels`` holds the names that the sets have for the data's genes, if those differ.
        """
        names = pd.Index(np.concatenate([rows["gene_set"] for rows in results.values()])).unique()
        genes = self.data.read.genes if labels is None else pd.Index(labels.reindex(self.data.read.genes))
        sums = self._set_sums(sets.weights[sets.names.get_indexer(names)], sets.genes.get_indexer(genes))
        mention(
            "cells_asked", "A set passes only if the cells of its cluster also differ from the others in its score."
        )
        confirmed = {}
        for level, rows in results.items():
            on_cells = self._compare(sums, level)[2][names.get_indexer(rows["gene_set"])]
            doubted = on_cells > np.maximum(rows["pval"], _BEYOND_DOUBT)
            overruled = note_where((rows["pval"] <= 0.05) & (on_cells > 0.05), "the cells do not bear it out")
            changed = {"pval": np.where(doubted, on_cells, rows["pval"]), "note": notes(rows["note"], overruled)}
            changed |= {"at_floor": rows["at_floor"] & ~doubted} if "at_floor" in rows else {}
            confirmed[level] = rows | changed | {"pval_markers": rows["pval"], "pval_cells": on_cells}
        return confirmed

    def _compare(self, sums: ClusterSums, name: str) -> tuple[Floats, Floats, Floats]:
        every, own = np.arange(len(sums.sizes)), self.names.get_loc(name)
        others = every != own if self.reference in (None, name) else every == self.names.get_loc(self.reference)
        return sums.compare(own, others)

    @cached_property
    def _gene_sums(self) -> ClusterSums:
        return self._sums(len(self.data.read.genes), lambda cells: cells)

    def _set_sums(self, weights: sparse.csr_array, columns: Ints) -> ClusterSums:
        """A cell's score is the sum of the members' standardised values, each less the cell's mean over all genes."""
        deviations = self._gene_sums.deviations
        scales = np.divide(1, deviations, out=np.zeros_like(deviations), where=deviations > 0)
        members = weights[:, np.maximum(columns, 0)] @ sparse.diags_array(1.0 * (columns >= 0) * (scales > 0))
        by_gene = sparse.csr_array(sparse.diags_array(scales) @ members.T)
        shares = members.sum(axis=1) / max(np.count_nonzero(scales), 1)
        return self._sums(len(shares), partial(_set_scores, by_gene, scales, shares))

    def _sums(self, width: int, values: Callable[[sparse.csr_array], Any]) -> ClusterSums:
        from pygsa.stats.per_gene.pooling import add_by_group

        read, codes, sizes = self.data.read, self.codes, np.bincount(self.codes)
        shape = 2, len(sizes), width

        def of_block(block: Any, rows: slice) -> Floats:
            cells, totals = read(block).matrix(len(read.genes)), np.zeros(shape)
            for part in spans(cells.shape[0], _CELLS_AT_ONCE):
                own, some = codes[rows][part], values(cells[part])
                add_by_group(some, own, totals[0], 1)
                add_by_group(some**2, own, totals[1], 1)
            return totals

        def add(sums: Floats, totals: Floats) -> None:
            totals += sums

        totals = accumulate(self.data.matrix, shape, of_block, add, self.data.n_jobs, "Comparing cells")
        return ClusterSums(sizes, *totals)


def read_cells(matrix: Any, genes: pd.Index, used: Bools, depth: float | None, n_jobs: int | None) -> "Expression":
    """The used genes of a matrix, with each cell scaled to this depth and logged, if there is one."""
    from pygsa.analysis.scores.expression import Expression, Reader  # which loads numba

    return Expression(matrix, Reader(genes, np.arange(len(genes)), depth).keep(used), n_jobs)


def in_column(adata: AnnData, column: str, shared: Shared) -> Clusters:
    """The clusters that a column of ``obs`` names."""
    held = recognize(adata, shared.layer, shared.normalize)
    depth = 1e4 if held.kind in ("counts", "linear") else None
    if depth:
        warn("normalized", f"The matrix holds {held.words}: scaled each cell to a total of 10,000 and took log1p.")
    cells = read_cells(held.matrix, *wanted_genes(adata, replace(shared, universe=None)), depth, shared.n_jobs)
    clusters = Clusters.of(cells, as_frame(adata.obs)[column])
    if not 2 <= len(clusters.names) <= adata.n_obs / 2:
        raise NotTestableError(
            f"{column!r} must name two or more clusters of several cells, and has {len(clusters.names):,} values in "
            f"{adata.n_obs:,} cells: {examples(clusters.names)}."
        )
    return clusters


def _set_scores(by_gene: sparse.csr_array, scales: Floats, shares: Floats, cells: sparse.csr_array) -> Floats:
    from pygsa.stats.scores import sparse_rows
    from pygsa.stats.set_sums import unsigned_indices

    packed = sparse_rows.Rows(*unsigned_indices(cells), cells.data)
    sums = sparse_rows.weighted_sums(packed, unsigned_indices(by_gene), by_gene.data, np.zeros(len(shares)))
    return sums - np.outer(cells @ scales, shares)
