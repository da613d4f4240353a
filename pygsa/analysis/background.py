"""The genes that compete, in a test that compares genes with genes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pygsa._messages import NotTestableError
from pygsa.analysis.gaps import only_groups, testable_in_sets
from pygsa.analysis.study import Study
from pygsa.analysis.table import Rows, notes
from pygsa.methods import Method
from pygsa.record import warn
from pygsa.sets.matched import MatchedSets
from pygsa.stats.arrays import Bools, Ints


def without_silent_genes(
    method: Method, prepared: Study | pd.DataFrame, sets: MatchedSets, options: Mapping[str, Any]
) -> tuple[Study | pd.DataFrame, MatchedSets]:
    """The input without genes that have too few values or, where genes compete, could hardly be seen to change.

    Left in the background, they would make every set of expressed genes look enriched. A universe is kept as given.
    """
    kept = testable_in_sets(prepared.fit) if isinstance(prepared, Study) else np.ones(len(prepared), dtype=bool)
    if not kept.any():
        raise NotTestableError("No gene has enough values for this comparison. Add samples, or drop a covariate.")
    competes = method.samples_genes(options) and options.get("universe") is None
    silent = kept & ~(_can_change(prepared) & _can_be_picked(prepared, options)) if competes else kept
    if silent.any() and (kept & ~silent).any():
        kept = kept & ~silent
        count = int((sets.incidence @ kept.astype(float) == 0).sum())
        emptied = f", and the {count:,} sets that have no others" if count else ""
        text = f"{method.name} leaves out {silent.sum():,} genes that are constant or seldom detected{emptied}."
        warn("silent_genes", text, count=int(silent.sum()))
    if kept.all():
        return prepared, sets

    def smaller() -> MatchedSets:
        over_kept = sets.take_genes(np.flatnonzero(kept))
        return over_kept.take(np.flatnonzero(over_kept.sizes))

    if not isinstance(prepared, Study):
        return prepared[kept], smaller()
    fit = prepared.fit.take(np.flatnonzero(kept))
    left = fit.from_residuals("sets", sets, smaller)
    return replace(prepared, fit=fit, genes=left.genes), left


def with_whole_sizes(rows: Rows, sets: MatchedSets, prepared: Study | pd.DataFrame) -> Rows:
    """The rows with each set's ``size`` as every other test reports it, all of its measured genes, and a note why."""
    # topgo's rows are terms of its own graph, which need not be among the matched sets.
    found = pd.Index(sets.names).get_indexer(rows["gene_set"])
    sizes = np.where(found >= 0, np.append(sets.sizes, 0)[found], rows["size"])
    silent, remarks = sizes - rows["size"], [rows["note"]]

    def count(genes: Bools) -> Ints:
        return np.append(sets.incidence @ genes.astype(int), 0)[found]

    if isinstance(prepared, Study) and not (tested := testable_in_sets(prepared.fit)).all():
        groups, silent = only_groups(prepared.fit, prepared.genes, tested), silent - count(~tested)
        for group in sorted(set(groups) - {""}):
            named = np.append(sets.strongest(np.ones(len(groups)), among=groups == group), "")[found]
            remarks.append(_not_counted(count(groups == group), f"are seen only in {group} (" + named + ")"))
        remarks.append(_not_counted(count(~tested & (groups == "")), "have too few values"))
    remarks.append(_not_counted(silent, "are constant or seldom detected"))
    return rows | {"size": sizes, "note": notes(*remarks)}


def _not_counted(counts: Ints, why: Any) -> np.ndarray:
    return np.where(counts > 0, counts.astype(str).astype(object) + " of its genes " + why + ", and not counted", "")


def _can_change(prepared: Study | pd.DataFrame) -> Bools:
    if isinstance(prepared, Study):
        x = prepared.x
        varies = prepared.fit.from_residuals("varies", x, lambda: np.fmax.reduce(x) > np.fmin.reduce(x))
        return varies & ~prepared.seldom_detected
    kept = np.ones(len(prepared), dtype=bool)
    if "statistic" in prepared and "pval" in prepared:
        kept = (prepared["statistic"].to_numpy() != 0) | (prepared["pval"].to_numpy() != 1)
    if "effect" in prepared:
        # An exact test, such as edgeR's, also gives p = 1 to genes that vary. Their fold change shows that they do.
        kept |= np.abs(prepared["effect"].to_numpy(dtype=float)) > 1e-9
    return kept & (prepared["seldom_detected"].to_numpy() != 1) if "seldom_detected" in prepared else kept


def _can_be_picked(prepared: Study | pd.DataFrame, options: Mapping[str, Any]) -> Bools | bool:
    """DESeq2 gives weakly expressed genes no adjusted p-value, so a cut-off on that never picks them."""
    if not isinstance(prepared, pd.DataFrame) or "padj" not in options or options.get("test") in ("ks", "t"):
        return True
    by_padj = options["padj"] is not None or all(options[rule] is None for rule in ("top", "fraction", "lfc"))
    needed = [name for name, used in (("padj", by_padj), ("effect", options["lfc"])) if used and name in prepared]
    return prepared[needed].notna().all(axis=1).to_numpy()
