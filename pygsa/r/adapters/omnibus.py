"""The omnibus test's five parts against their definitions in base R."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import cauchy

from pygsa.r._quantity import DERIVED, OWN_R, Quantity
from pygsa.r._referee import Referee, replayed_orders, set_indices, study_in_r
from pygsa.r.adapters._kernels import (
    ESTIMATED,
    IMHOF,
    LOPSIDED_SETS,
    by_route,
    check_whole_kernel,
    kernel_tolerance,
    pvalues,
    sampled_on,
    testable,
)
from pygsa.sets.matched import MatchedSets
from pygsa.stats.fits import Fit
from pygsa.stats.quadratic.kernels import permutation_floor
from pygsa.stats.quadratic.omnibus import SIGNALS

REFERENCE = "base R, from the definition"
DIFFERENCES = (
    "`omnibus` is pygsa's own combination of five known tests. No paper describes it and no R package has it, so this "
    "check shows only that the code computes what the manual says.",
    ESTIMATED,
    LOPSIDED_SETS,
)


def compare(
    r: Referee, fit: Fit, sets: MatchedSets, table: pd.DataFrame, options: Mapping[str, Any]
) -> Iterator[Quantity]:
    check_whole_kernel(fit)
    fit, sets, table = testable(fit, sets, table)
    for part in by_route(sets, table, options):
        yield from _compare(r, fit, *part)


def _compare(
    r: Referee, fit: Fit, sets: MatchedSets, table: pd.DataFrame, options: Mapping[str, Any]
) -> Iterator[Quantity]:
    orders = replayed_orders(fit.model, options) if "lopsided" in options else None
    inputs = {"study": study_in_r(fit), "sets": set_indices(sets), "floor": permutation_floor(fit.model)}
    theirs = r("omnibus_signals", **inputs, orders=orders)
    five, weights = table[[f"pval_{name}" for name in SIGNALS]], np.column_stack([theirs.pop(name) for name in SIGNALS])
    if orders is not None:
        # Some of the five rest on more draws than R replays. Each is judged, and then combined as it is by R's weights.
        combined = cauchy.sf(0.9 * (weights * cauchy.isf(five.clip(upper=0.999))).sum(axis=1))
        yield Quantity("pval, from the five", sets.names, table["pval"], combined, by=DERIVED, rtol=1e-6)
        del theirs["pval"]
    yield Quantity("statistic", sets.names, table["statistic"], -np.log10(five.min(axis=1)), by=DERIVED, rtol=1e-12)
    for column in ("effect", "n_components"):
        yield Quantity(column, sets.names, table[column], theirs.pop(column), by=OWN_R, rtol=1e-8)
    for column, pvals in theirs.items():
        tolerance = IMHOF if column == "pval_mixed" else {"rtol": 1e-6}
        if column in ("pval", "pval_nonlinear") and orders is None:
            tolerance = kernel_tolerance(fit, pvals)
        yield pvalues(column, sets.names, table[column], pvals, sampled_on(pvals, options), **tolerance)
