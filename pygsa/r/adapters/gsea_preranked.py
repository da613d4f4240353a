"""Preranked GSEA against fgsea's multilevel algorithm."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from pygsa.analysis.gene_tables import scores_of
from pygsa.r._quantity import Quantity, errors_allowed
from pygsa.r._referee import Referee
from pygsa.sets.matched import MatchedSets

REFERENCE = "fgsea::fgseaMultilevel"
DIFFERENCES = (
    "Tied genes make one step of the running sum, where fgsea takes them in input order. A difference for a set with "
    "a tied member is reported as R's.",
    "fgsea rounds its weights, so scores agree to 1e-5, and less closely for sets of a few genes.",
    "A score of 0 has an empty leading edge, where fgsea can list every member.",
    "Where few random sets share a score's sign, fgsea gives no p-value, and pygsa goes on sampling until it has one.",
)
_DRAWS = 10_000


def compare(
    r: Referee, data: pd.DataFrame, sets: MatchedSets, table: pd.DataFrame, options: Mapping[str, Any]
) -> Iterator[Quantity]:
    sets = sets.take(np.flatnonzero(sets.sizes < len(sets.genes)))
    if not len(sets):
        return
    table, scores = table.loc[sets.names], pd.Series(scores_of(data), sets.genes)
    theirs = r(
        "fgsea_multilevel",
        scores=scores,
        sets={name: sets.genes[np.sort(sets.members(row))].to_numpy() for row, name in enumerate(sets.names)},
        weight=options["weight"],
        score_type={"both": "std", "up": "pos", "down": "neg"}[options["direction"]],
        least=options["min_pval"],
        draws=_DRAWS,
    )
    tied = sets.incidence @ scores.duplicated(keep=False).to_numpy()
    fault = np.where(tied, "fgsea's result depends on the order of tied genes", "")
    rounding = 1e-5 * np.maximum(15 / sets.sizes, 1)
    yield Quantity("statistic", sets.names, table["statistic"], theirs["statistic"], atol=rounding, fault=fault)
    if options["weight"]:  # without weights, a running sum often reaches its extreme twice
        lengths = table["genes"].str.count(";") + (table["genes"] != "")
        no_edge = np.where(table["statistic"] == 0, "a score of 0 has no leading edge", fault)
        yield Quantity("leading edge size", sets.names, lengths, theirs["leading_edge"], fault=no_edge)
    fault = np.where(np.isnan(theirs["pval"]), "fgsea drew too few sets of this sign", fault)
    yield Quantity("effect", sets.names, table["effect"], theirs["effect"], rtol=0.05, fault=fault)
    # A p-value at the floor has no error of its own, and its true value is at least as uncertain as the other side's.
    errors = np.array([table["log2err"], theirs["log2err"]])
    error = np.hypot(*np.where(np.isnan(errors), np.nan_to_num(errors[::-1]), errors))
    allowed = errors_allowed(len(sets)) * error + 1e-9
    yield Quantity("log2 pval", sets.names, np.log2(table["pval"]), np.log2(theirs["pval"]), atol=allowed, fault=fault)
