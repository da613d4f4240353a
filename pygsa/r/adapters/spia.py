"""SPIA against its definition in base R."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from pygsa.analysis.graphs import graphs_of
from pygsa.analysis.selection import Selection, fold_changes, select
from pygsa.r._quantity import OWN_R, Quantity, errors_allowed, monte_carlo_tolerance
from pygsa.r._referee import Referee
from pygsa.sets.matched import MatchedSets
from pygsa.stats.fits import Fit

REFERENCE = "base R, from the definition"
DIFFERENCES = (
    "The R package SPIA is for academic use only, and is not used. The check takes pygsa's picked genes and covers the "
    'paper\'s test; the p-value of `permute="samples"` is checked by simulation instead.',
)


def compare(
    r: Referee, data: Fit | pd.DataFrame, sets: MatchedSets, table: pd.DataFrame, options: Mapping[str, Any]
) -> Iterator[Quantity]:
    rules = Selection(**{name: options[name] for name in ("top", "fraction", "padj", "lfc")})
    changes, draws = fold_changes(*select(data, sets.genes, rules, options["statistic"])), options["permutations"]
    graphs = [{"signs": graph.signs.toarray(), "at": at + 1} for graph, at in graphs_of(sets, "spia")]
    theirs = r("spia_by_definition", changes=changes, graphs=graphs, draws=draws)
    yield Quantity(
        "accumulation", sets.names, table["accumulation"], theirs["accumulation"], by=OWN_R, rtol=1e-9, atol=1e-10
    )
    yield Quantity("pval_ora", sets.names, table["pval_ora"], theirs["pval_ora"], by=OWN_R, rtol=1e-10)
    tails = table["pval_perturbation"].to_numpy() / 2, theirs["pval_perturbation"] / 2
    atol = monte_carlo_tolerance(*tails, draws, draws, most_draws=options["max_permutations"])
    yield Quantity("pval_perturbation, one tail", sets.names, *tails, by=OWN_R, atol=atol)
    yield Quantity("hits", sets.names, table["hits"], theirs["hits"], by=OWN_R)
    centered, slack = (
        theirs["accumulation"] - (theirs["low"] + theirs["high"]) / 2,
        (theirs["high"] - theirs["low"]) / 2,
    )
    yield Quantity("statistic", sets.names, table["statistic"], centered, by=OWN_R, atol=slack + 1e-9)
    spread = np.where(theirs["spread"] > 1e-12, theirs["spread"], np.inf)
    rtol = errors_allowed(len(sets)) * np.sqrt(2) * theirs["spread_error"] / spread + 5 / draws
    yield Quantity("effect", sets.names, table["effect"], table["statistic"] / spread, by=OWN_R, rtol=rtol)
    if options["permute"] == "genes":
        # Fisher's combination of the two that were checked above.
        combined = special.chdtrc(4, -2 * np.log(theirs["pval_ora"] * table["pval_perturbation"]))
        combined = np.where(theirs["flat"], theirs["pval_ora"], combined)
        yield Quantity("pval", sets.names, table["pval"], combined, by=OWN_R, rtol=1e-9)
