"""The principal component tests against prcomp and R's analysis of variance."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from pygsa._messages import option
from pygsa.analysis.score_rows import NEEDED_PERMUTATIONS
from pygsa.r._quantity import DERIVED, OWN_R, Quantity
from pygsa.r._referee import Referee, replayed_orders, set_indices, study_in_r
from pygsa.r.adapters._kernels import LOPSIDED_SETS, by_route, pvalues, sampled_on
from pygsa.sets.matched import MatchedSets
from pygsa.stats.fits import Fit

REFERENCE = "stats::prcomp, manova and wilcox.test"
DIFFERENCES = ("A set with no gene that varies has p = 1 and a note, where R stops. It is not compared.", LOPSIDED_SETS)


def compare(
    r: Referee, fit: Fit, sets: MatchedSets, table: pd.DataFrame, options: Mapping[str, Any]
) -> Iterator[Quantity]:
    for part in by_route(sets, table, options):
        yield from _compare(r, fit, *part)


def _compare(
    r: Referee, fit: Fit, sets: MatchedSets, table: pd.DataFrame, options: Mapping[str, Any]
) -> Iterator[Quantity]:
    sets = sets.take(np.flatnonzero(table["n_components"] > 0))
    if not len(sets):
        return
    table, orders = table.loc[sets.names], None
    if options["permutations"]:
        orders = replayed_orders(fit.model, options)
    elif options["supervised"] is not None:
        raise ValueError(f"R replays a fixed count of permutations. Set {option('permutations', NEEDED_PERMUTATIONS)}.")
    theirs = r(
        "component_test",
        study=study_in_r(fit),
        sets=set_indices(sets),
        rule=options["n_components"],
        orders=orders,
        test="f" if options["test"] == "auto" else options["test"],
        supervised=options["supervised"],
        scale=options["scale"],
    )
    t2 = table["statistic"] ** (2 if options["n_components"] == 1 and fit.model.signed else 1)
    yield Quantity("n_components", sets.names, table["n_components"], theirs["components"], by=OWN_R)
    yield Quantity("statistic, squared", sets.names, t2, theirs["t2"], by=OWN_R, rtol=1e-8, atol=1e-12)
    yield Quantity("effect", sets.names, table["effect"], theirs["effect"], by=OWN_R, atol=1e-10)
    yield pvalues("pval", sets.names, table["pval"], theirs["pval"], sampled_on(theirs["pval"], options), rtol=1e-8)
    if options["n_components"] == 1 and fit.model.signed:
        # R's components have no fixed sign, so t is held to the direction of the genes that drive it.
        signed = table[table["direction"] != "mixed"]
        yield Quantity(
            "statistic, sign", signed.index, signed["statistic"] > 0, signed["direction"] == "up", by=DERIVED
        )
