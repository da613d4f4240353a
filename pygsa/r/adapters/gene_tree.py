"""The tree of a set's genes against globaltest's covariates."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from pygsa import tl
from pygsa.design import Design
from pygsa.r._quantity import Quantity
from pygsa.r._referee import Referee
from pygsa.r.adapters._inside import in_globaltest, one_set

REFERENCE = "globaltest::covariates, inheritance"
DIFFERENCES = (
    "Clusters are matched by their genes, so the two trees must be the same.",
    "In the Cox model, globaltest clusters genes without centring them, so it is given adjusted genes.",
    "The p-values differ from globaltest's where those of `global_test` do: for lopsided genes, and in tiny designs.",
)


def compare(r: Referee, data: Any, sets: Any, design: Design, **options: Any) -> Iterator[Quantity]:
    table, fit, x = one_set(r, tl.gene_tree, data, sets, design, options)
    asked = in_globaltest(fit, options.get("model", "auto")) | {"directional": options.get("directional", False)}
    theirs = pd.DataFrame(r("globaltest_covariates", x=fit.model.residualize(x.to_numpy()), **asked)).set_index("genes")
    keys = [" ".join(map(str, sorted(x.columns.get_indexer(genes.split(";")) + 1))) for genes in table["genes"]]
    theirs = theirs.assign(z=(theirs["statistic"] - theirs["expected"]) / theirs["std_dev"]).reindex(keys)
    for column, values in theirs.items():
        close = {"pval": (1e-4, 1e-8), "fwer": (1e-4, 1e-8 * len(keys)), "z": (1e-4, 1e-4)}.get(column, (1e-4, 0))
        by = "stats" if column == "height" else "globaltest"
        yield Quantity(column, table["genes"], table[column], values, by=by, rtol=close[0], atol=close[1])
