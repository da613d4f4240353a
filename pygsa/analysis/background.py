"""The genes that compete, in a test that compares genes with genes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pygsa.analysis.study import Study
from pygsa.analysis.table import Rows, notes
from pygsa.methods import Method
from pygsa.record import warn
from pygsa.sets.matched import MatchedSets
from pygsa.stats.arrays import Bools


def without_silent_genes(
    method: Method, prepared: Study | pd.DataFrame, sets: MatchedSets, options: Mapping[str, Any]
) -> tuple[Study | pd.DataFrame, MatchedSets]:
    """The input without genes that could hardly be seen to change.

    Left in the background, they would make every set of expressed genes look enriched. A universe is kept as given.
    """
    if not method.samples_genes(options) or options.get("universe") is not None:
        return prepared, sets
    kept = _can_change(prepared)
    if kept.all() or not kept.any():
        return prepared, sets
    sets = sets.take_genes(np.flatnonzero(kept))
    emptied = f", and the {(sets.sizes == 0).sum():,} sets that have no others" if (sets.sizes == 0).any() else ""
    text = f"{method.name} leaves out {(~kept).sum():,} genes that are constant or seldom detected{emptied}."
    warn("silent_genes", text, count=int((~kept).sum()))
    if isinstance(prepared, Study):
        prepared = replace(prepared, fit=prepared.fit.take(np.flatnonzero(kept)), genes=sets.genes)
    else:
        prepared = prepared[kept]
    return prepared, sets.take(np.flatnonzero(sets.sizes))


def with_whole_sizes(rows: Rows, sets: MatchedSets) -> Rows:
    """The rows with each set's ``size`` as every other test reports it: all of its measured genes."""
    # topgo's rows are terms of its own graph, which need not be among the matched sets.
    found = pd.Index(sets.names).get_indexer(rows["gene_set"])
    sizes = np.where(found >= 0, np.append(sets.sizes, 0)[found], rows["size"])
    note = [
        f"{lost} of its genes are constant or seldom detected, and not counted" if lost else ""
        for lost in (sizes - rows["size"]).tolist()
    ]
    return rows | {"size": sizes, "note": notes(rows["note"], np.array(note, dtype=object))}


def _can_change(prepared: Study | pd.DataFrame) -> Bools:
    if isinstance(prepared, Study):
        return (prepared.x != prepared.x[0]).any(axis=0) & ~prepared.seldom_detected
    kept = np.ones(len(prepared), dtype=bool)
    if "statistic" in prepared and "pval" in prepared:
        kept = (prepared["statistic"].to_numpy() != 0) | (prepared["pval"].to_numpy() != 1)
    return kept & (prepared["seldom_detected"].to_numpy() != 1) if "seldom_detected" in prepared else kept
