"""Gene statistics with contrasts, weights, subjects or missing values, and what was estimated for them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pygsa.analysis.gene_results import gene_table
from pygsa.analysis.study import Study
from pygsa.design import Design
from pygsa.r._quantity import Quantity
from pygsa.r._referee import Referee, design_matrix
from pygsa.stats.fits import Generalized

DIFFERENCES = (
    "With `subject=`, limma takes one correlation for every gene. Unless the data bears that out, pygsa judges each "
    "gene by how its effect varies between subjects. The effects are the same, and the statistics are then compared as "
    "`subject_correlation=` gives them.",
    "A gene that lacks a whole group or block has no effect for a contrast that needs it. limma then drops a column of "
    "the design, and may report another contrast in its place, so such genes are not compared.",
)


def compare_genes(
    r: Referee, study: Study, design: Design, table: pd.DataFrame, labels: Any, skipped: tuple[str, ...]
) -> Iterator[Quantity]:
    fit = study.fit
    assert isinstance(fit, Generalized)
    regression, model = fit.regression, fit.model
    weights = None if regression.weights is None else np.broadcast_to(regression.weights, fit.x.shape).T
    given = {"x": fit.x.T, "design": design_matrix(model), "weights": weights, "block": model.subjects}
    theirs = r(
        "limma_general", **given, tested=model.tested.shape[1], correlation=regression.correlation, trend=fit.trend
    )
    remark, kept = "", fit.estimable
    if model.subjects is not None and not getattr(fit.for_genes, "pooled", False):
        pooled = gene_table(replace(fit, pooled=True), study.genes)
        table, remark = pooled.assign(effect=table["effect"].to_numpy()), ", at one correlation"
    for name, values in theirs.items():
        if name in skipped:
            continue
        ours, atol = table[name].to_numpy()[kept], 1e-10 * (name != "pval")
        yield Quantity(
            name + remark * (name != "effect"), labels[kept], ours, values[kept], by="limma", rtol=1e-8, atol=atol
        )
    if model.subjects is not None and design.subject_correlation is None:
        # limma stops each gene's search after 20 steps, and pygsa interpolates its likelihood.
        estimate = r("limma_duplicate_correlation", **given)
        yield Quantity("correlation", ["consensus"], [regression.correlation], estimate, by="limma", atol=0.01)
    if design.weights == "quality" and "quality" not in study.obs and weights is not None and np.isfinite(fit.x).all():
        estimates = r("limma_array_weights", x=fit.x.T, design=given["design"])
        yield Quantity("weights", study.obs.index, weights[0], estimates, by="limma", rtol=5e-3)
