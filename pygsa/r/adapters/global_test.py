"""The global test against globaltest's."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pygsa._messages import option
from pygsa.analysis.options import pick
from pygsa.analysis.score_rows import gene_scales, with_set_sums
from pygsa.r._quantity import DERIVED, OWN_R, Fault, Quantity, monte_carlo_tolerance
from pygsa.r._referee import Referee, set_indices, study_in_r
from pygsa.r.adapters._inside import in_globaltest, question
from pygsa.r.adapters._kernels import LOPSIDED_SETS, by_definition, by_route, effect_ratio, testable
from pygsa.sets.matched import MatchedSets
from pygsa.sets.ontology import Ontology
from pygsa.stats.arrays import TINY, Floats
from pygsa.stats.draws import sample_permutations
from pygsa.stats.fits import Fit
from pygsa.stats.model import Model

REFERENCE = "globaltest::gt"
_FAR_TAIL = "globaltest's p-values lose their relative accuracy below 1e-8. There their logarithms must agree to 5%."
_SERIES = (
    "globaltest's p-values can be wrong in the third digit above 0.99, and by a factor of two with a few degrees of "
    "freedom. Those are checked against base R."
)
_STRATA = (
    "With strata, globaltest fits a Cox model's covariates without them, and its standard deviation is larger than the "
    "statistic's in simulation. pygsa's is checked against that simulation, and against the definition in base R."
)
_OFF_FOCUS = "globaltest may not reject a term with its descendants, unless one of them is at the focus level."
DIFFERENCES = (
    f"{_OFF_FOCUS} pygsa does. It also chooses the focus level itself, and gives that to R.",
    'With few samples for each coefficient, under separation and above 400 samples, `model="auto"` is the linear '
    "model, where globaltest keeps the outcome's own. R is asked for the model that pygsa used.",
    "Where a few samples stand out both in the outcome and in expression, globaltest's asymptotic p-values are too "
    'small, and `model="auto"` permutes that set.',
    LOPSIDED_SETS,
    _FAR_TAIL,
    _SERIES,
    _STRATA,
    "globaltest permutes residuals without adjusting them again, which makes p too small under covariates, and has no "
    "linear model of several classes, of several formula columns or of survival. Those are checked against base R.",
    "In globaltest's multinomial model, `directional` has no effect and weights can reach the wrong genes, so R is "
    "given genes that are already weighted, and their sum as one more gene.",
)
# globaltest stops fitting its logistic and Poisson null models early.
_TOLERANCES = {"linear": 1e-10, "cox": 1e-7, "multinomial": 1e-7, "logistic": 1e-4, "poisson": 1e-4}


def compare(
    r: Referee, fit: Fit, sets: MatchedSets, table: pd.DataFrame, options: Mapping[str, Any]
) -> Iterator[Quantity]:
    if options.get("offset") is not None:
        raise ValueError(f"validate has no route for {option('offset')}. The tests check it against globaltest.")
    fit = replace(fit, x=fit.x * gene_scales(fit, sets.genes, options["scale"], options["weights"]))
    for part in by_route(sets, table, options):
        yield from _compare(r, fit, *part)
    yield effect_ratio(table)
    if options.get("comparative"):
        yield from _comparative(r, fit, sets, table, options["comparative"])
    if options.get("focus_level"):
        yield from _focus_level(r, fit, sets, table, options)


def _comparative(r: Referee, fit: Fit, sets: MatchedSets, table: pd.DataFrame, draws: int) -> Iterator[Quantity]:
    asked = in_globaltest(fit, "linear")
    theirs = r(
        "globaltest_comparative", x=fit.x, sets=set_indices(sets), **pick(asked, ("outcome", "null")), draws=draws
    )
    atol = monte_carlo_tolerance(np.maximum(table["comparative"], 1 / draws), theirs, draws, draws)
    yield Quantity("comparative", sets.names, table["comparative"], theirs, by="globaltest", atol=atol)


def _focus_level(
    r: Referee, fit: Fit, sets: MatchedSets, table: pd.DataFrame, options: Mapping[str, Any]
) -> Iterator[Quantity]:
    assert isinstance(sets.collection, Ontology)
    graph, focus, ours = sets.collection.graph(sets.names), table["focus"].to_numpy(), table["fwer"].to_numpy()
    asked = in_globaltest(fit, options["model"]) | {"directional": options["directional"]}
    theirs = r("globaltest_focus_level", x=fit.x, **focus_inputs(sets, focus), **asked)
    fault = Fault(np.where(graph.lineage.T @ focus | graph.lineage @ focus, "", _OFF_FOCUS), "fwer, of its children")
    yield Quantity("fwer", sets.names, ours, theirs, by="globaltest", rtol=1e-4, atol=1e-8 * focus.sum(), fault=fault)
    aside = np.flatnonzero(fault.reason != "")
    least = [ours[graph.children[[term]].indices].min() for term in aside]
    yield Quantity("fwer, of its children", sets.names[aside], ours[aside], least, by=DERIVED)


def focus_inputs(sets: MatchedSets, focus: np.ndarray) -> dict[str, Any]:
    """An ontology's terms and their focus level, as the R function ``globaltest_focus_level`` takes them."""
    assert isinstance(sets.collection, Ontology)
    lineage = sets.collection.graph(sets.names).lineage
    above = [np.setdiff1d(row, term) + 1 for term, row in enumerate(np.split(lineage.indices, lineage.indptr[1:-1]))]
    return {"sets": set_indices(sets), "above": above, "focus": np.flatnonzero(focus) + 1}


def _compare(
    r: Referee, fit: Fit, sets: MatchedSets, table: pd.DataFrame, options: Mapping[str, Any]
) -> Iterator[Quantity]:
    model, name = fit.model, table["model"].iloc[0]
    fit, sets, table = testable(fit, sets, table)
    if not len(sets):
        return
    x, incidence = with_set_sums(fit.x, sets.incidence, options["directional"])
    summed = replace(sets, incidence=incidence)
    linear = name == "linear" or (name in ("logistic", "poisson") and not model.adjusted)
    in_globaltest = not (linear and (model.tested.shape[1] > 1 or model.kind == "survival"))
    in_globaltest &= not (options["permutations"] and model.adjusted)
    if not (linear or in_globaltest):
        raise ValueError(
            f"globaltest cannot permute a {name} model with covariates or blocks. Use {option('model', 'linear')}."
        )
    if linear and (options["permutations"] or not in_globaltest):
        yield from by_definition(r, fit, summed, table, options, x)
    if not in_globaltest:
        return
    given = {"x": fit.x, "sets": set_indices(sets), "directional": options["directional"]}
    if name == "multinomial":
        given = {"x": x, "sets": set_indices(summed)}
    if options["weights"] is None and name != "multinomial":
        # R's own standardising changes nothing in standardised genes, unless it means something else by the word.
        given["standardize"] = options["scale"]
    theirs = r("globaltest_gt", **given, **question(model, name), model=name, permutations=options["permutations"])
    rtol = _TOLERANCES["linear" if linear else name]
    stratified, ours = name == "cox" and model.block_count > 1, table["pval"].to_numpy()
    moments = ("statistic",) if options["permutations"] else ("statistic", "expected", "std_dev")
    for column in moments:
        wrong = stratified and (column == "std_dev" or model.covariates.size)
        fault = Fault(_STRATA if wrong else "", f"{column}, by definition")
        yield Quantity(column, sets.names, table[column], theirs[column], by="globaltest", rtol=rtol, fault=fault)
    pvalues = partial(Quantity, "pval", sets.names, ours, theirs["pval"], by="globaltest")
    if options["permutations"]:
        yield pvalues(atol=_sampling_error(model, ours, theirs, options))
    elif name == "cox":
        yield pvalues(rtol=1e-6, fault=Fault(_STRATA if stratified else "", "pval, by definition"))
        if stratified:
            exact = r("cox_global_by_definition", study=study_in_r(replace(fit, x=x)), sets=set_indices(summed))
            for column, values in exact.items():
                yield Quantity(f"{column}, by definition", sets.names, table[column], values, by=OWN_R, rtol=1e-6)
    else:
        tolerance = np.select([theirs["pval"] > 1e-4, theirs["pval"] > 1e-8], [max(rtol, 1e-6), 0.02], 0.1)
        far = theirs["pval"] < 1e-8
        rough = linear & ~far & ((theirs["pval"] > 0.98) | (model.null_df < 12))
        settled_by = np.where(far, "pval, log10 in the far tail", "pval, by definition")
        yield pvalues(rtol=tolerance, fault=Fault(np.select([far, rough], [_FAR_TAIL, _SERIES], ""), settled_by))
        logs = np.log10(np.maximum([ours[far], theirs["pval"][far]], TINY))
        yield Quantity("pval, log10 in the far tail", sets.names[far], *logs, by="globaltest", rtol=0.05)
        if (rows := np.flatnonzero(rough)).size:
            yield from by_definition(r, fit, summed.take(rows), table.iloc[rows], options, x)


def _sampling_error(model: Model, ours: Floats, theirs: Mapping[str, Floats], options: Mapping[str, Any]) -> Any:
    count, available = options["permutations"], sample_permutations(model, 0).available
    both_enumerate = available is not None and available < count
    most = options["max_permutations"]
    return 1e-12 if both_enumerate else monte_carlo_tolerance(ours, theirs["pval"], count, count, most_draws=most)
