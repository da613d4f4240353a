"""The kernel test against its definition in base R."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from pygsa._messages import option
from pygsa.analysis.score_rows import gene_scales
from pygsa.r._quantity import Quantity
from pygsa.r._referee import Referee
from pygsa.r.adapters import global_test
from pygsa.r.adapters._kernels import (
    ESTIMATED,
    LOPSIDED_SETS,
    by_definition,
    by_route,
    check_whole_kernel,
    effect_ratio,
    testable,
)
from pygsa.sets.matched import MatchedSets
from pygsa.stats.fits import Fit

REFERENCE = "base R, from the definition; globaltest::gt for the linear kernel"
DIFFERENCES = (
    "An asymptotic p-value that a small design holds at its floor must lie between R's and that floor.",
    ESTIMATED,
    LOPSIDED_SETS,
)


def compare(
    r: Referee, fit: Fit, sets: MatchedSets, table: pd.DataFrame, options: Mapping[str, Any]
) -> Iterator[Quantity]:
    if options["kernel"] == "linear":
        yield from global_test.compare(r, fit, sets, table, {**options, "weights": None, "directional": False})
        return
    if callable(options["kernel"]) or options["model"] not in ("auto", "linear"):
        raise ValueError(
            f"R checks the named kernels in the linear model. Leave out {option('model')}, and name a kernel."
        )
    check_whole_kernel(fit)
    fit, sets, table = testable(fit, sets, table)
    x = fit.x * gene_scales(fit, sets.genes, options["scale"], None)
    for part in by_route(sets, table, options):
        yield from by_definition(r, fit, *part, x, options["kernel"])
    yield effect_ratio(table)
