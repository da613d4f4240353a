"""ScorePAGE against its definition in base R."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from pygsa.analysis.graphs import graphs_of
from pygsa.r._quantity import OWN_R, Quantity, errors_allowed, monte_carlo_tolerance
from pygsa.r._referee import Referee, null_matrix
from pygsa.sets.matched import MatchedSets
from pygsa.stats.fits import Fit

REFERENCE = "base R, from the definition"
DIFFERENCES = ()


def compare(
    r: Referee, fit: Fit, sets: MatchedSets, table: pd.DataFrame, options: Mapping[str, Any]
) -> Iterator[Quantity]:
    graphs = [{"links": graph.links.toarray() * 1, "at": at + 1} for graph, at in graphs_of(sets, "scorepage")]
    nuisance, draws = null_matrix(fit.model), options["permutations"]
    inputs = {"x": fit.x, "nuisance": nuisance, "graphs": graphs, "similarity": options["similarity"]}
    theirs = r("scorepage_by_definition", **inputs, draws=draws)
    yield Quantity("statistic", sets.names, table["statistic"], theirs["statistic"], by=OWN_R, rtol=1e-10, atol=1e-13)
    pvals = table["pval"].to_numpy(), theirs["pval"]
    atol = monte_carlo_tolerance(*pvals, draws, draws, most_draws=options["max_permutations"])
    yield Quantity("pval", sets.names, *pvals, by=OWN_R, atol=atol)
    atol = errors_allowed(len(sets)) * 2**0.5 * theirs["effect_error"]
    yield Quantity("effect", sets.names, table["effect"], theirs["effect"], by=OWN_R, atol=atol)
