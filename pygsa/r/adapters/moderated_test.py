"""The moderated test against its definition, in R, on limma's gene statistics."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from pygsa.r._quantity import DERIVED, OWN_R, Quantity
from pygsa.r._referee import Referee
from pygsa.r.adapters._limma import limma_inputs, member_weights
from pygsa.sets.matched import MatchedSets
from pygsa.stats.fits import Fit

REFERENCE = "its definition in plain R, on limma::eBayes"
DIFFERENCES = (
    "The method is pygsa's own, so no package has it. R solves each set's saddlepoint exactly, where pygsa "
    "interpolates: the normal scores behind `pval_genes` are compared to within 0.5% and 0.005.",
)


def compare(
    r: Referee, fit: Fit, sets: MatchedSets, table: pd.DataFrame, options: Mapping[str, Any]
) -> Iterator[Quantity]:
    if fit.model.kind == "survival" or (sets.sizes == len(sets.genes)).any():
        raise ValueError("The R reference takes neither survival nor a set that holds every gene.")
    given = limma_inputs(fit, sets)
    theirs = r("moderated_by_definition", **given, weights=member_weights(sets), confidence=options["confidence"])
    z = theirs.pop("among_genes")
    for name, values in theirs.items():
        yield Quantity(name, sets.names, table[name], values, by=OWN_R, rtol=1e-7, atol=1e-12 * (name[0] != "p"))
    # A set of the most extreme genes has no saddlepoint.
    solved = ~np.isnan(z)
    table, z = table[solved], z[solved]
    ours = -special.ndtri(table["pval_genes"] / 2)
    yield Quantity("pval_genes, as a normal score", table.index, ours, np.abs(z), by=OWN_R, rtol=5e-3, atol=5e-3)
    agree = (table["statistic"] * z > 0) & (table["statistic"] * table["effect"] > 0)
    larger, clear = np.where(agree, table[["pval_samples", "pval_genes"]].max(axis=1), 1), np.abs(z) > 5e-3
    yield Quantity("pval", table.index[clear], table["pval"][clear], larger[clear], by=DERIVED)
