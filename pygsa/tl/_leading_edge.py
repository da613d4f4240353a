"""The genes behind the significant sets."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from pygsa._docstrings import RESULTS, documented
from pygsa.analysis.findings import as_results, listed_genes, row_names, significant
from pygsa.analysis.table import plain
from pygsa.stats.graphs.set_similarity import similarity


@dataclass(frozen=True, eq=False, repr=False)
class LeadingEdge:
    """The genes that drive significant sets, as :func:`leading_edge` returns them.

    ``genes`` counts the sets that each gene drives, and ``table`` has those sets. ``matrix`` says which gene drives
    which set, and ``similarity`` how alike each two sets are.
    """

    #: A row per gene: how many ``sets`` it drives, how many of those are ``up`` and ``down``, and the ``gene_sets``.
    genes: pd.DataFrame
    #: The rows of the result table that were used, strongest first.
    table: pd.DataFrame

    # These two can be far larger than the table, so they are only made when asked for.
    @cached_property
    def matrix(self) -> pd.DataFrame:
        """Genes × sets, ``True`` where the gene drives the set, in the order of ``genes`` and ``table``."""
        genes, incidence = listed_genes(self.table)
        drives = incidence.astype(bool).T.tocsr()[genes.get_indexer(self.genes.index)].toarray()
        return pd.DataFrame(drives, index=self.genes.index, columns=row_names(self.table), copy=False)

    @cached_property
    def similarity(self) -> pd.DataFrame:
        """Sets × sets: the Jaccard index of their driving genes."""
        names, incidence = row_names(self.table), listed_genes(self.table)[1]
        shared, sizes = (incidence @ incidence.T).toarray(), np.diff(incidence.indptr)
        jaccard = similarity("jaccard", shared, sizes[:, None], sizes, len(self.genes))
        return pd.DataFrame(jaccard, index=names, columns=names, copy=False)

    def __repr__(self) -> str:
        return f"<LeadingEdge: {len(self.genes):,} genes drive {len(self.table):,} sets>"


@documented(RESULTS)
def leading_edge(
    table: pd.DataFrame, *, alpha: float = 0.05, column: str = "padj", top: int | None = None
) -> LeadingEdge:
    """Find the genes that drive several significant sets at once (Subramanian et al. 2005).

    It reads the table's ``genes`` column, so it works after any test. For GSEA those genes are the leading edge, and
    for over-representation they are the picked genes. A gene may recur only because it is annotated to many sets, so a
    high count is a lead, and not evidence.

    Parameters
    ----------
    table
        A result table. If it holds several analyses, a set's name is followed by the analysis in brackets.
    alpha, column
        Use the sets whose value in ``column`` is at most ``alpha``. ``alpha=1`` takes every row.
    top
        Use at most this many sets, strongest first.

    Returns
    -------
    A :class:`LeadingEdge`, whose ``genes`` lists the genes that recur most first. :func:`pygsa.pl.leading_edge` draws
    it.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> table = pygsa.tl.moderated_test(adata, "hallmark", design)
    >>> pygsa.tl.leading_edge(table).genes[["sets", "up", "down"]].head(3)
           sets  up  down
    gene
    IL6       7   7     0
    CA2       5   5     0
    ICAM1     5   5     0
    """
    table = significant(as_results(table), alpha, column, top)
    names = row_names(table)
    genes, incidence = listed_genes(table)
    # Among genes that recur equally often, those of stronger sets were seen first.
    order = np.argsort(-np.bincount(incidence.indices, minlength=len(genes)), kind="stable")
    drives = incidence.T.tocsr()[order]
    counts = {way: drives @ (table["direction"] == way).to_numpy(dtype=np.int64) for way in ("up", "down")}
    driven = names.to_numpy()[drives.indices].tolist()
    listed = np.array([";".join(driven[start:end]) for start, end in pairwise(drives.indptr)], dtype=object)
    columns = {"sets": np.diff(drives.indptr).astype(np.int64), **counts, "gene_sets": listed}
    return LeadingEdge(plain(pd.DataFrame(columns, index=pd.Index(genes[order].tolist(), name="gene"))), plain(table))
