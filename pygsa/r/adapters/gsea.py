"""GSEA against fgsea's enrichment score of limma's statistics, under the same permutations."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from pygsa.r._quantity import OWN_R, Quantity
from pygsa.r._referee import Referee, replayed_orders, set_indices, study_in_r
from pygsa.sets.matched import MatchedSets
from pygsa.stats.fits import Fit

REFERENCE = "fgsea::calcGseaStat, with gene statistics from limma"
DIFFERENCES = (
    "Tied genes make one step of the running sum, where fgsea takes them in input order. The check gives fgsea the "
    "order of each tie that equals one step, and compares leading edges only for weighted sets without a tie.",
    "NES counts the observed score among the permuted ones, so that it exists when no permuted score shares its sign.",
)


def compare(
    r: Referee, fit: Fit, sets: MatchedSets, table: pd.DataFrame, options: Mapping[str, Any]
) -> Iterator[Quantity]:
    if sets.signed:
        raise ValueError("fgsea has no signed sets. Validate their halves, from sets.split().")
    # fgsea refuses a set of all genes.
    sets = sets.take(np.flatnonzero(sets.sizes < len(sets.genes)))
    if not len(sets):
        return
    table, mootha = table.loc[sets.names], options["score"] == "mootha"
    theirs = r(
        "fgsea_replayed",
        study=study_in_r(fit),
        sets=set_indices(sets),
        orders=replayed_orders(fit.model, options),
        statistic=options["statistic"],
        weight=0 if mootha else options["weight"],
        upper_only=mootha,
    )
    scale = np.sqrt(sets.sizes * (len(sets.genes) - sets.sizes)) if mootha else 1
    yield Quantity(
        "statistic", sets.names, table["statistic"], theirs["statistic"] * scale, by="fgsea", atol=1e-9 * scale
    )
    yield Quantity("effect", sets.names, table["effect"], theirs["effect"], by="fgsea", atol=1e-8)
    yield Quantity("pval", sets.names, table["pval"], theirs["pval"], by="fgsea", rtol=1e-12)
    for column in ("fdr", "fwer"):
        yield Quantity(column, sets.names, table[column], theirs[column], by=OWN_R, rtol=1e-12)
    known = np.isfinite(theirs["leading_edge"]) & (theirs["statistic"] != 0)
    lengths = table["genes"].str.count(";") + (table["genes"] != "")
    yield Quantity("genes, count", sets.names[known], lengths[known], theirs["leading_edge"][known], by="fgsea")
