"""The genes behind the significant sets."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pygsa.stats.set_similarity import similarity
from pygsa.tl._findings import as_results, listed_genes, row_names, significant
from pygsa.tl._table import plain


@dataclass(frozen=True, eq=False, repr=False)
class LeadingEdge:
    """What :func:`leading_edge` returns."""

    #: Genes × sets, ``True`` where the gene drives the set. The most recurrent genes and strongest sets come first.
    matrix: pd.DataFrame
    #: Sets × sets: the Jaccard index of their driving genes.
    similarity: pd.DataFrame
    #: A row per gene: how many ``sets`` it drives, how many of those are ``up`` and ``down``, and the ``gene_sets``.
    genes: pd.DataFrame
    #: The rows of the result table that were used, in the order of the matrix's columns.
    table: pd.DataFrame

    def __repr__(self) -> str:
        return f"<LeadingEdge: {len(self.genes):,} genes drive {len(self.table):,} sets>"


def leading_edge(
    table: pd.DataFrame, *, alpha: float = 0.05, column: str = "padj", top: int | None = None
) -> LeadingEdge:
    """Find the genes that several significant sets owe their result to (Subramanian et al. 2005).

    It reads the ``genes`` column, so it works after any test: that is the leading edge for GSEA, and the picked genes
    for over-representation. A gene also recurs because it is annotated to many sets, so counts are not evidence.

    Parameters
    ----------
    table
        A result table. If it holds several analyses, a set's name is followed by the analysis in brackets.
    alpha, column
        Rows are used when ``column`` is at most ``alpha``. ``alpha=1`` takes every row.
    top
        Use at most this many of them, strongest first.
    """
    table = significant(as_results(table), alpha, column, top)
    names = row_names(table)
    genes, incidence = listed_genes(table)
    shared, sizes = (incidence @ incidence.T).toarray(), np.diff(incidence.indptr)
    jaccard = similarity("jaccard", shared, sizes[:, None], sizes, len(genes))

    # Among genes that recur equally often, those of stronger sets were seen first.
    order = np.argsort(-np.bincount(incidence.indices, minlength=len(genes)), kind="stable")
    drives = incidence.astype(bool).toarray().T[order]
    index = pd.Index(genes[order].tolist(), name="gene")
    counts = {way: drives[:, table["direction"] == way].sum(axis=1) for way in ("up", "down")}
    listed = np.array([";".join(names.to_numpy()[row]) for row in drives], dtype=object)
    return LeadingEdge(
        matrix=pd.DataFrame(drives, index=index, columns=names),
        similarity=pd.DataFrame(jaccard, index=names, columns=names),
        genes=plain(pd.DataFrame({"sets": drives.sum(axis=1), **counts, "gene_sets": listed}, index=index)),
        table=plain(table),
    )
