"""What the adapters of the tools that look inside the global test share."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pygsa._messages import option
from pygsa.analysis.run import Run
from pygsa.analysis.score_rows import gene_scales
from pygsa.design import Design
from pygsa.r._referee import Referee, null_matrix
from pygsa.stats.fits import Fit
from pygsa.stats.model import Model
from pygsa.stats.quadratic.score_tests import null_model


def one_set(
    r: Referee, tool: Callable[..., pd.DataFrame], data: Any, sets: Any, design: Design, options: Mapping[str, Any]
) -> tuple[pd.DataFrame, Fit, pd.DataFrame]:
    """The tool's table, the fit, and samples × the set's genes that vary, scaled and weighted but not adjusted."""
    table = r.ours(tool, run := Run(data), sets, design, **options)
    study, matched = run.only_study(), run.matched(None)
    if len(matched) != 1:
        raise ValueError(f"R looks into one set at a time. Name it with {option('gene_set')}.")
    fit = study.ordinary_fit(tool.__name__)
    x = fit.x * gene_scales(fit, study.genes, options.get("scale", False), run.by_label(options.get("weights")))
    members = np.sort(matched.members(0))
    members = members[fit.model.residualize(x[:, members]).any(axis=0)]
    return table, fit, pd.DataFrame(x[:, members], study.obs.index.astype(str), study.genes[members])


def question(model: Model, name: str) -> dict[str, Any]:
    """The outcome and the null model, as the R function ``globaltest_gt`` takes them."""
    if name != "cox":
        return {"outcome": model.tested[:, 0] if name == "linear" else model.outcome, "null": null_matrix(model)}
    stratum = model.blocks if model.block_count > 1 else None
    null = null_matrix(replace(model, blocks=0 * model.blocks))
    return {"outcome": model.outcome, "event": model.event, "null": null, "stratum": stratum}


def in_globaltest(fit: Fit, name: str) -> dict[str, Any]:
    """The outcome and the model that pygsa used, for the R function ``gt_object``, if globaltest has them."""
    model, name = fit.model, null_model(fit.model, name).name
    if name == "linear" and (model.tested.shape[1] > 1 or model.kind == "survival"):
        raise ValueError("globaltest has no linear model of several classes or of survival, which this design gets.")
    if name == "cox" and model.block_count > 1:
        raise ValueError("globaltest's Cox model is wrong with strata. Validate without blocks.")
    return question(model, name) | {"model": name}
