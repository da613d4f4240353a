"""GSA against the R package under the same permutations, and against its definition where the package cannot serve."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from pygsa.analysis.options import pick
from pygsa.r._quantity import OWN_R, Fault, Quantity
from pygsa.r._referee import Referee, replayed_orders, set_indices, study_in_r
from pygsa.sets.matched import MatchedSets
from pygsa.stats.arrays import Floats
from pygsa.stats.fits import Fit
from pygsa.stats.fits.least_squares import LeastSquares
from pygsa.stats.model import Model
from pygsa.stats.per_set.maxmean import steadying_constant

REFERENCE = "GSA::GSA, GSA.func"
_QUANTITATIVE = "For a continuous outcome, GSA's standard errors pair samples with the wrong outcomes."
_ABSMEAN = 'GSA standardises "absmean" by the mean and deviation of the signed scores, not of their sizes.'
_CLIPPED = "For several classes, GSA clips the maxmean score at zero."
_FEW_GENES = 110
DIFFERENCES = (
    f"{_QUANTITATIVE} pygsa uses those of ordinary regression.",
    _ABSMEAN,
    f"{_CLIPPED} pygsa keeps negative scores, so that its p-values run up to 1.",
    "Where those faults apply, and for covariates, which GSA lacks, the check also computes the paper's definition "
    'from `lm.fit`, with pygsa\'s s0. Those quantities are marked "by definition".',
    "p-values count the observed arrangement and its ties, (b + 1)/(B + 1). GSA's can be 0.",
    'With `restandardize="data"`, permuted scores are standardised against the data too. `GSA()` uses the catalog for '
    "them, so the check calls `GSA.func` on each permutation.",
    "Set sizes count distinct measured genes. GSA counts the listed names, repeats included, before matching.",
    "A set that moves less than other genes in both directions has a maxmean of the wrong sign, which GSA can call "
    "significant. pygsa reports the same score and tails, but a `pval` of at least 0.5.",
    f"With up to {_FEW_GENES} genes in the sets, GSA often cannot estimate s0, and gets pygsa's percentile.",
    "A lone set is standardised against all measured genes. GSA stops with an error.",
)


def compare(
    r: Referee, fit: Fit, sets: MatchedSets, table: pd.DataFrame, options: Mapping[str, Any]
) -> Iterator[Quantity]:
    model, score, basis = fit.model, options["score"], options["restandardize"]
    used = np.unique(sets.incidence.indices)
    if basis == "catalog" and np.all(sets.sizes == len(used)):
        basis = "data"
    orders = replayed_orders(model, options)
    shared = {"sets": set_indices(sets), "orders": orders, "score": score, "restandardize": basis}

    def quantities(theirs: Mapping[str, Floats], by: str, reason: str = "") -> Iterator[Quantity]:
        tails = {"pval_up": theirs["above"], "pval_down": theirs["below"]}
        columns = {name: (count + 1) / (len(orders) + 1) for name, count in tails.items()}
        one_sided = score == "absmean" or not model.signed
        columns["pval"] = columns["pval_up"] if one_sided else np.minimum(2 * np.minimum(*columns.values()), 1)
        if score == "maxmean" and not one_sided:
            # pygsa's own rule for a set that moves less than other genes both ways only ever raises p to a half.
            columns["pval"] = np.where(table["pval"] == 0.5, np.maximum(columns["pval"], 0.5), columns["pval"])
        for column, values in (pick(theirs, ("statistic", "effect")) | columns).items():
            second = f"{column}, by definition"
            name, fault = (second, None) if by == OWN_R else (column, Fault(reason, second))
            yield Quantity(name, sets.names, table[column], values, by=by, atol=1e-10, fault=fault)

    response, fault = _response(model, basis), _fault(model, score, basis)
    asks_gsa = response is not None and len(sets) > 1
    if model.kind == "survival" and (not asks_gsa or score == "absmean"):
        raise ValueError("GSA checks survival only without covariates or blocks, for several sets, and not absmean.")
    if asks_gsa:
        percentile = options["s0_percentile"]
        if percentile is None and len(used) <= _FEW_GENES:
            percentile = _chosen_percentile(fit.take(used))
        inputs = {"x": fit.x.T, "event": model.event, "s0_percentile": percentile, **(response or {})}
        yield from quantities(r("gsa_replayed", **inputs, **shared), "GSA", fault)
    if not asks_gsa or fault:
        effects, variances = (part[0] for part in LeastSquares(fit.x[:, used], model).project(fit.observed))
        varies = variances > 1e-200
        s0 = steadying_constant(effects[varies], np.sqrt(variances[varies]), options["s0_percentile"])
        yield from quantities(r("gsa_by_definition", study=study_in_r(fit), s0=s0, **shared), OWN_R)


def _chosen_percentile(fit: Fit) -> int:
    """The percentile of the standard errors that pygsa takes for s0."""
    numerators, errors = (part[0] for part in fit.parts(fit.observed))
    numerators, errors = numerators[errors > 1e-100], errors[errors > 1e-100]
    return int(np.abs(np.percentile(errors, range(101)) - steadying_constant(numerators, errors)).argmin())


def _response(model: Model, basis: str | None) -> dict[str, Any] | None:
    """The outcome as GSA codes it, if it has this design."""
    if model.covariate_basis.size:
        return None
    if model.block_count > 1:
        pairs = model.kind == "two_groups" and model.n == 2 * model.block_count
        if not (pairs and np.all(np.bincount(model.blocks, model.outcome) == 1)):
            return None
        return {"type": "Two class paired", "y": (model.blocks + 1) * (2 * model.outcome - 1)}
    # GSA's score for several classes is a multiple of ours, which only restandardising cancels.
    types = {"two_groups": "Two class unpaired", "continuous": "Quantitative", "survival": "Survival"}
    if basis is not None:
        types["classes"] = "Multiclass"
    return {"type": types[model.kind], "y": model.outcome + bool(model.levels)} if model.kind in types else None


def _fault(model: Model, score: str, basis: str | None) -> str:
    if model.kind == "continuous":
        return _QUANTITATIVE
    if score == "absmean" and basis is not None:
        return _ABSMEAN
    return _CLIPPED if model.kind == "classes" and score == "maxmean" else ""
