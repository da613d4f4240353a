"""fry against limma's."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from pygsa.r._quantity import OWN_R, Quantity
from pygsa.r._referee import Referee, no_counterpart
from pygsa.r.adapters._limma import CONSTANT_GENES, VALUE_WEIGHTS, limma_inputs, member_weights, weighs_values
from pygsa.sets.matched import MatchedSets
from pygsa.stats.fits import Fit
from pygsa.stats.model import Contrast

REFERENCE = "limma::fry"
DIFFERENCES = (
    "limma's mixed p-value is too small in small studies, for two reasons: it scales each gene by a deviation that "
    "omits its largest effect, and it matches only two moments of the null distribution. pygsa scales by a deviation "
    "that no rotation changes, and uses the exact distribution. It is checked against Imhof's integral, and against "
    "limma on the genes so scaled, once the error of two moments is added to it.",
    VALUE_WEIGHTS,
    CONSTANT_GENES,
)


def compare(
    r: Referee, fit: Fit, sets: MatchedSets, table: pd.DataFrame, options: Mapping[str, Any]
) -> Iterator[Quantity]:
    if isinstance(fit.model, Contrast) or weighs_values(fit):
        raise no_counterpart(fit)  # limma's result depends on the basis that it finds for the residuals
    inputs = limma_inputs(fit, sets, takes_weights=sets.weights is None)
    reference = "limma_fry" if sets.weights is None else "limma_weighted"
    inputs |= {} if sets.weights is None else {"weights": member_weights(sets)}
    theirs = r(reference, **inputs)
    yield Quantity("pval", sets.names, table["pval"], theirs["pval"], by="limma", rtol=1e-8)
    yield Quantity("is up", sets.names, table["direction"] == "up", theirs["up"], by="limma")
    mixed = r("fry_mixed", members=member_weights(sets), **limma_inputs(fit, sets))
    yield Quantity("pval_mixed", sets.names, table["pval_mixed"], mixed["exact"], by=OWN_R, rtol=1e-6, atol=1e-7)
    approximated = table["pval_mixed"] + (np.asarray(mixed["beta"]) - mixed["exact"])
    yield Quantity("pval_mixed, by two moments", sets.names, approximated, mixed["limma"], by="limma", atol=1e-7)
    # Both sides find the mean of the largest squared effect by quadrature, each by its own rule.
    for column, values in r("fry_by_definition", members=member_weights(sets), **limma_inputs(fit, sets)).items():
        yield Quantity(column, sets.names, table[column], values, by=OWN_R, rtol=1e-4, atol=1e-4)
