"""roast against limma's mroast, whose rotations cannot be replayed."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from pygsa.r._quantity import Quantity, monte_carlo_tolerance
from pygsa.r._referee import Referee
from pygsa.r.adapters._limma import CONSTANT_GENES, limma_inputs, member_weights
from pygsa.sets.matched import MatchedSets
from pygsa.stats.fits import Fit

REFERENCE = "limma::mroast"
DIFFERENCES = (
    "The two sides draw their own rotations, so p-values agree within Monte Carlo error.",
    "`padj` adjusts the p-values that are shown. mroast's FDR adjusts mid-p-values, and can be smaller.",
    CONSTANT_GENES,
)


def compare(
    r: Referee, fit: Fit, sets: MatchedSets, table: pd.DataFrame, options: Mapping[str, Any]
) -> Iterator[Quantity]:
    rotations, most = options["permutations"], options["max_permutations"]
    if sets.weights is None:
        theirs = r("limma_mroast", rotations=rotations, **limma_inputs(fit, sets))
    else:
        theirs = r("limma_weighted", rotations=rotations, weights=member_weights(sets), **limma_inputs(fit, sets))
    for name, values in theirs.items():
        sampled = name.startswith("pval")
        tolerance = (
            monte_carlo_tolerance(table[name], values, rotations, rotations, most_draws=most) if sampled else 1e-8
        )
        yield Quantity(name, sets.names, table[name], values, by="limma", atol=tolerance)
    yield Quantity("effect", sets.names, table["effect"], theirs["statistic"], by="limma", atol=1e-8)
