"""The columns that every set test derives from others. They are checked here, so that no adapter can forget them."""

from collections.abc import Iterator

import pandas as pd
from scipy.stats import false_discovery_control

from pygsa.r._quantity import DERIVED, Quantity
from pygsa.sets.matched import MatchedSets


def sizes(table: pd.DataFrame, sets: MatchedSets) -> Quantity:
    """Each set's count of measured genes, from its list of names."""
    measured = set(sets.genes)
    counts = [len(measured.intersection(sets.collection[name])) for name in table["gene_set"]]
    return Quantity("size", table["gene_set"], table["size"], counts, by=DERIVED)


def adjustments(table: pd.DataFrame) -> Iterator[Quantity]:
    """``padj`` and each ``padj_X``, against SciPy's adjustment of ``pval`` and ``pval_X``."""
    for column in table:
        if column.startswith("padj") and (source := column.replace("padj", "pval", 1)) in table:
            yield adjustment(table, column, source)


def adjustment(table: pd.DataFrame, column: str, source: str) -> Quantity:
    """One column of false discovery rates."""
    known = table[source].dropna().clip(0, 1)
    adjusted = pd.Series(false_discovery_control(known), known.index).reindex(table.index)
    return Quantity(column, table["gene_set"], table[column], adjusted, by=DERIVED, rtol=1e-12)
