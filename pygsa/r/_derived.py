"""The columns that every set test derives from others. They are checked here, so that no adapter can forget them."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from pygsa.analysis.score_rows import LOPSIDED_LIMIT, NEEDED_PERMUTATIONS
from pygsa.r._quantity import DERIVED, Quantity
from pygsa.sets.matched import MatchedSets
from pygsa.stats.arrays import TINY
from pygsa.stats.fits import Fit


def derived(table: pd.DataFrame, data: Any, sets: MatchedSets, options: Mapping[str, Any]) -> Iterator[Quantity]:
    """The checks of one analysis's rows. ``data`` is its fit or gene table."""
    yield _sizes(table, sets)
    for column in table:
        if column.startswith("padj") and (source := column.replace("padj", "pval", 1)) in table:
            yield adjustment(table, column, source)
    if "log2err" in table:
        # The error of log₂ p is at most that of a single exceedance, and grows with the root of the halvings below it.
        stated = table.dropna(subset="log2err")
        half = 1 + np.sqrt(-np.log2(stated["pval"].clip(TINY, 1))) / 8
        yield Quantity("log2err, in range", stated["gene_set"], stated["log2err"], half, by=DERIVED, atol=half)
    if "permutations" in table:
        yield _draws(table, data, options)


def _sizes(table: pd.DataFrame, sets: MatchedSets) -> Quantity:
    """Each set's count of measured genes, from its list of names."""
    measured = set(sets.genes)
    counts = [len(measured.intersection(sets.collection[name])) for name in table["gene_set"]]
    return Quantity("size", table["gene_set"], table["size"], counts, by=DERIVED)


def _draws(table: pd.DataFrame, data: Any, options: Mapping[str, Any]) -> Quantity:
    """A set gets the permutations that were asked for, or all that exist. Unasked, only a lopsided set gets any."""
    drawn, asked = table["permutations"].to_numpy(), options.get("permutations")
    least, most = (asked, options["max_permutations"]) if asked else (NEEDED_PERMUTATIONS, LOPSIDED_LIMIT)
    expected = np.where((drawn == 0) & (not asked), 0, np.clip(drawn, least, most))
    if isinstance(data, Fit) and (drawn < expected).any():
        expected = np.where(drawn < expected, np.minimum(expected, data.draws(0).available or least), expected)
    return Quantity("permutations", table["gene_set"], drawn, expected, by=DERIVED)


def adjustment(table: pd.DataFrame, column: str, source: str) -> Quantity:
    """One column of false discovery rates, against SciPy's."""
    known = table[source].dropna().clip(0, 1)
    adjusted = pd.Series(false_discovery_control(known), known.index).reindex(table.index)
    return Quantity(column, table["gene_set"], table[column], adjusted, by=DERIVED, rtol=1e-12)
