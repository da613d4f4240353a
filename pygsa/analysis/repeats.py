"""Keeping one row for a gene that has several. No rule here can see which of them gives the stronger result."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from pygsa._messages import examples
from pygsa.record import warn
from pygsa.stats.arrays import Bools, Floats, Ints


def most_expressed(genes: pd.Index, means: Callable[[Ints], Floats]) -> Bools:
    """Which rows to keep, given a way to find the mean of those at some positions."""
    return _one_each(genes, "the one with the highest mean", means)


def drawn_by_lot(genes: pd.Index, scores: Floats) -> Bools:
    """Which rows of a gene table to keep.

    The strongest would favour genes with many rows, and so would the first, since tables are sorted. An average would
    favour genes with one. So the gene's name draws a lot, whatever the rows' order and the comparison's direction.
    """

    def merit(rows: Ints) -> Floats:
        own = pd.DataFrame({"gene": genes[rows], "size": np.abs(scores[rows]), "score": scores[rows]}).dropna()
        ranked = own.sort_values(["size", "score"]).groupby("gene")
        lots = pd.Series(pd.util.hash_array(own["gene"].to_numpy()) >> 33, own.index, dtype=np.int64)
        wins = (lots % ranked["size"].transform("size")).eq(ranked.cumcount())
        return wins.reindex(range(len(rows)), fill_value=False).to_numpy(dtype=float)

    return _one_each(genes, "one chosen at random", merit)


def any_picked(genes: pd.Index, picked: Bools) -> Bools:
    """Which rows of a list to keep: a gene is picked under any of its names."""
    return _one_each(genes, "one, and counts as picked if any was", lambda rows: picked[rows].astype(float))


def _one_each(genes: pd.Index, rule: str, merit: Callable[[Ints], Floats]) -> Bools:
    kept = ~genes.duplicated(keep=False)
    if len(rows := np.flatnonzero(~kept)):
        best_first = rows[np.argsort(-merit(rows), kind="stable")]
        winners = best_first[~genes[best_first].duplicated()]
        kept[winners] = True
        warn(
            "repeated_genes",
            f"{len(winners):,} genes have several rows ({examples(sorted(genes[winners]), 3)}). Each keeps {rule}, "
            f"which leaves out {len(rows) - len(winners):,} rows.",
            genes=len(winners),
            rows=len(rows) - len(winners),
        )
    return kept
