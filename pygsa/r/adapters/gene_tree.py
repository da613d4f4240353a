"""The tree of a set's genes against globaltest's covariates."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pygsa import tl
from pygsa.design import Design
from pygsa.r._quantity import OWN_R, Fault, Quantity
from pygsa.r._referee import Referee, study_in_r
from pygsa.r.adapters._inside import in_globaltest, one_set

REFERENCE = "globaltest::covariates, inheritance"
_FEW = "With few degrees of freedom, globaltest's p-values are inexact. They are then checked against base R."
DIFFERENCES = (
    _FEW,
    "Clusters are matched by their genes, so the two trees must be the same.",
    "In the Cox model, globaltest clusters genes without centring them, so it is given adjusted genes.",
    "Lopsided clusters are permuted by default, and then differ from globaltest. Name a `model` to compare them.",
)


def compare(r: Referee, data: Any, sets: Any, design: Design, **options: Any) -> Iterator[Quantity]:
    table, fit, x = one_set(r, tl.gene_tree, data, sets, design, options)
    asked = in_globaltest(fit, options.get("model", "auto")) | {"directional": options.get("directional", False)}
    theirs = pd.DataFrame(r("globaltest_covariates", x=fit.model.residualize(x.to_numpy()), **asked)).set_index("genes")
    keys = [" ".join(map(str, sorted(x.columns.get_indexer(genes.split(";")) + 1))) for genes in table["genes"]]
    theirs = theirs.assign(z=(theirs["statistic"] - theirs["expected"]) / theirs["std_dev"]).reindex(keys)
    rough = asked["model"] == "linear" or not fit.model.adjusted
    rough = rough and asked["model"] != "cox" and fit.model.tested.shape[1] == 1 and fit.model.null_df < 12
    for column, values in theirs.items():
        atol = {"pval": 1e-8, "fwer": 1e-8 * len(keys), "z": 1e-4}.get(column, 0)
        # As for global_test, globaltest's p-values above 0.99 can be wrong in the third digit.
        rtol = np.where((column == "pval") & (theirs["pval"] > 0.98), 0.01, 1e-4)
        by, fault = "stats" if column == "height" else "globaltest", Fault(_FEW * rough, f"{column}, by definition")
        yield Quantity(column, table["genes"], table[column], values, by=by, rtol=rtol, atol=atol, fault=fault)
    if rough:
        study, clusters = study_in_r(replace(fit, x=x.to_numpy())), [np.array(key.split(), dtype=int) for key in keys]
        exact = r("inheritance_by_definition", study=study, clusters=clusters, directional=float(asked["directional"]))
        for column, values in exact.items():
            name = f"{column}, by definition"
            yield Quantity(name, table["genes"], table[column], values, by=OWN_R, rtol=1e-5, atol=1e-9 * len(keys))
