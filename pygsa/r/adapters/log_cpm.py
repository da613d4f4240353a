"""The expression filter, TMM and log-CPM against edgeR."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from anndata import AnnData

from pygsa import pp
from pygsa.matrix.access import dense_rows, get_matrix
from pygsa.r._quantity import Quantity
from pygsa.r._referee import Referee

REFERENCE = "edgeR::filterByExpr, calcNormFactors, cpm"
DIFFERENCES = ()


def compare(r: Referee, data: AnnData, sets: None, design: None, **options: Any) -> Iterator[Quantity]:
    ours = r.ours(pp.log_cpm, data, **options)
    counts = dense_rows(get_matrix(data, options.get("layer")), np.arange(data.n_obs))
    theirs = r("edger_log_cpm", counts=counts.T, min_samples=options.get("min_samples"))
    kept = data.var_names.isin(ours.var_names)
    yield Quantity("kept", data.var_names, kept, theirs["kept"], by="edgeR")
    yield Quantity("tmm_factor", data.obs_names, ours.obs["tmm_factor"], theirs["factors"], by="edgeR", rtol=1e-10)
    if np.array_equal(kept, theirs["kept"]):
        # Each gene is shown by the sample in which the two sides are furthest apart.
        worst = np.arange(ours.n_vars), np.abs(ours.X.T - theirs["values"]).argmax(axis=1)
        yield Quantity("log_cpm", ours.var_names, ours.X.T[worst], theirs["values"][worst], by="edgeR", atol=1e-10)
