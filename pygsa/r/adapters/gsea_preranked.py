"""Preranked GSEA against fgsea's multilevel algorithm."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pygsa.analysis.gene_tables import scores_of
from pygsa.r._quantity import OWN_R, Fault, Quantity, errors_allowed, monte_carlo_tolerance
from pygsa.r._referee import Referee, set_indices
from pygsa.sets.matched import MatchedSets
from pygsa.stats.arrays import TINY, Floats

REFERENCE = "fgsea::fgseaMultilevel"
DIFFERENCES = (
    "Tied genes make one step of the running sum, where fgsea takes them in input order. A set with a tied member is "
    "also checked by plain sampling in base R.",
    "fgsea rounds its weights, so scores agree to 1e-5, and less closely for sets of a few genes.",
    "A score of 0 has an empty leading edge, where fgsea can list every member.",
    "Where few random sets share a score's sign, fgsea gives no p-value, and pygsa goes on sampling until it has one.",
)
_DRAWS, _PLAIN_DRAWS = 10_000, 2000
_TIES, _ONE_SIDED = "fgsea's result depends on the order of tied genes", "fgsea drew too few sets of this sign"
_EQUAL_SCORES = "without weights, with few genes or near 0, many scores are equal, and fgsea parts them by rounding"


def compare(
    r: Referee, data: pd.DataFrame, sets: MatchedSets, table: pd.DataFrame, options: Mapping[str, Any]
) -> Iterator[Quantity]:
    if sets.signed:
        raise ValueError("fgsea has no signed sets. Validate their halves, from sets.split().")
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
    ties = np.where(sets.incidence @ scores.duplicated(keep=False).to_numpy(), _TIES, "")
    discrete = (
        (sets.sizes <= 3) | (options["weight"] == 0) | ((options["direction"] != "both") & (theirs["pval"] > 0.8))
    )
    unsampled = np.select([np.isnan(theirs["pval"]), ties != "", discrete], [_ONE_SIDED, _TIES, _EQUAL_SCORES], "")
    lengths = table["genes"].str.count(";") + (table["genes"] != "")
    # A p-value at the floor has no error of its own, and its true value is at least as uncertain as the other side's.
    errors = np.array([table["log2err"], theirs["log2err"]])
    errors = np.where(np.isnan(errors), np.nan_to_num(errors[::-1]), errors)
    allowed = errors_allowed(len(sets)) * np.hypot(np.minimum(errors[0], _most_error(theirs["pval"])), errors[1]) + 1e-9
    fgsea = partial(Quantity, labels=sets.names, by="fgsea")
    rounding, fault = 1e-5 * np.maximum(15 / sets.sizes, 1), Fault(ties, "statistic, by definition")
    yield fgsea("statistic", ours=table["statistic"], theirs=theirs["statistic"], atol=rounding, fault=fault)
    if options["weight"]:  # without weights, a running sum often reaches its extreme twice
        clear = (ties == "") & (theirs["statistic"] != 0)
        yield Quantity("genes, count", sets.names[clear], lengths[clear], theirs["leading_edge"][clear], by="fgsea")
    fault = Fault(unsampled, "effect, by definition")
    yield fgsea("effect", ours=table["effect"], theirs=theirs["effect"], rtol=0.05, fault=fault)
    fault = Fault(unsampled, "pval, by definition")
    yield fgsea("pval, log2", ours=np.log2(table["pval"]), theirs=np.log2(theirs["pval"]), atol=allowed, fault=fault)
    if (doubtful := np.flatnonzero(unsampled != "")).size:
        yield from _by_definition(r, scores.to_numpy(), sets.take(doubtful), table.iloc[doubtful], options)


def _most_error(pvals: Floats) -> Floats:
    """A bound on the standard error of log₂ p, which grows with the root of the halvings that lead down to p."""
    return 0.5 + 0.25 * np.sqrt(-np.log2(np.clip(np.nan_to_num(pvals, nan=1), TINY, 1)))


def _by_definition(
    r: Referee, scores: Floats, sets: MatchedSets, table: pd.DataFrame, options: Mapping[str, Any]
) -> Iterator[Quantity]:
    """Plain sampling, with each tie as one step. It bounds a p-value under its own floor only from above."""
    settings = {"weight": options["weight"], "direction": options["direction"], "draws": _PLAIN_DRAWS}
    theirs = r("preranked_by_definition", scores=scores, sets=set_indices(sets), **settings)
    own, draws = partial(Quantity, labels=sets.names, by=OWN_R), np.maximum(theirs["same_sign"], 1)
    yield own("statistic, by definition", ours=table["statistic"], theirs=theirs["statistic"], atol=1e-9)
    rtol = 0.05 + errors_allowed(len(sets)) * 0.5 / np.sqrt(draws)
    yield own("effect, by definition", ours=table["effect"], theirs=theirs["effect"], rtol=rtol)
    ours = np.maximum(table["pval"].to_numpy(), (theirs["pval"] * (draws + 1) < 10) / (draws + 1))
    atol = monte_carlo_tolerance(ours, theirs["pval"], draws, draws)
    yield own("pval, by definition", ours=ours, theirs=theirs["pval"], atol=atol)
