"""Each gene's part in the global test against globaltest's test of that gene alone."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from pygsa import tl
from pygsa.design import Design
from pygsa.r._quantity import OWN_R, Quantity
from pygsa.r._referee import Referee, study_in_r
from pygsa.r.adapters._inside import in_globaltest, one_set

REFERENCE = "globaltest::gt, for each gene"
DIFFERENCES = ()


def compare(r: Referee, data: Any, sets: Any, design: Design, **options: Any) -> Iterator[Quantity]:
    table, fit, x = one_set(r, tl.gene_influence, data, sets, design, options)
    alone, table = list(np.arange(1, x.shape[1] + 1)[:, None]), table.set_index("gene").loc[x.columns]
    asked = in_globaltest(fit, options.get("model", "auto"))
    theirs = r("globaltest_gt", x=x.to_numpy(), sets=alone, **asked)
    theirs["z"] = (theirs["statistic"] - theirs["expected"]) / theirs["std_dev"]
    defined = r("influences_by_definition", study=study_in_r(replace(fit, x=x.to_numpy())))
    if asked["model"] != "linear" and (fit.model.adjusted or asked["model"] != "logistic"):
        del defined["influence"]
    for column, values in defined.items():
        yield Quantity(column, x.columns, table[column], values, by=OWN_R, rtol=1e-8, atol=1e-12)
    for column, values in theirs.items():
        atol = 1e-4 if column == "z" else 1e-8
        yield Quantity(column, x.columns, table[column], values, by="globaltest", rtol=1e-4, atol=atol)
