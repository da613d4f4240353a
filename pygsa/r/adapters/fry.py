"""fry against limma's."""

from collections.abc import Iterator, Mapping
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from pygsa.r._quantity import OWN_R, Fault, Quantity
from pygsa.r._referee import Referee
from pygsa.r.adapters._limma import CONSTANT_GENES, limma_inputs, member_weights
from pygsa.sets.matched import MatchedSets
from pygsa.stats.fits import Fit

REFERENCE = "limma::fry"
_SMALL_SETS = (
    "For a set with no more genes than residual degrees of freedom, limma's mixed test overlooks the directions in "
    "which the set has no variance, so its p-value is too large."
)
DIFFERENCES = (
    f"{_SMALL_SETS} Listing each gene several times changes nothing in the test but makes limma see them, and the "
    'check does so for "pval_mixed, genes repeated".',
    CONSTANT_GENES,
)


def compare(
    r: Referee, fit: Fit, sets: MatchedSets, table: pd.DataFrame, options: Mapping[str, Any]
) -> Iterator[Quantity]:
    inputs = limma_inputs(fit, sets)
    reference = "limma_fry" if sets.weights is None else "limma_weighted"
    inputs |= {} if sets.weights is None else {"weights": member_weights(sets)}
    theirs = r(reference, **inputs)
    yield Quantity("pval", sets.names, table["pval"], theirs["pval"], by="limma", rtol=1e-8)
    yield Quantity("is up", sets.names, table["direction"] == "up", theirs["up"], by="limma")
    small = sets.sizes <= fit.model.residual_df
    fault = Fault(np.where(small, _SMALL_SETS, ""), "pval_mixed, genes repeated")
    yield Quantity(
        "pval_mixed", sets.names, table["pval_mixed"], theirs["pval_mixed"], by="limma", rtol=1e-8, fault=fault
    )
    if small.any():
        for name in inputs.keys() & {"sets", "weights"}:
            inputs[name] = [np.tile(own, fit.model.n // len(own) + 1) for own in compress(inputs[name], small)]
        mixed = r(reference, **inputs)["pval_mixed"]
        yield Quantity(
            "pval_mixed, genes repeated", sets.names[small], table["pval_mixed"][small], mixed, by="limma", rtol=1e-8
        )
    # Both sides find the mean of the largest squared effect by quadrature, each by its own rule.
    for column, values in r("fry_by_definition", members=member_weights(sets), **limma_inputs(fit, sets)).items():
        yield Quantity(column, sets.names, table[column], values, by=OWN_R, rtol=1e-4, atol=1e-4)
