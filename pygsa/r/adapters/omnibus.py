"""The omnibus test's five parts against their definitions in base R."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from pygsa.r._quantity import Quantity
from pygsa.r._referee import Referee, set_indices, study_in_r
from pygsa.r.adapters._kernels import IMHOF, testable
from pygsa.sets.matched import MatchedSets
from pygsa.stats.kernels import permutation_floor
from pygsa.tl._study import Study

REFERENCE = "stats::anova, manova, prcomp and integrate, from the definition"
DIFFERENCES = ()


def compare(
    r: Referee, study: Study, sets: MatchedSets, table: pd.DataFrame, options: Mapping[str, Any]
) -> Iterator[Quantity]:
    study, sets, table = testable(study, sets, table)
    theirs = r("omnibus_signals", study=study_in_r(study), sets=set_indices(sets), floor=permutation_floor(study.model))
    for column, pvals in theirs.items():
        tolerance = IMHOF if column in ("pval", "pval_mixed", "pval_nonlinear") else {"rtol": 1e-6}
        yield Quantity(column, sets.names, table[column], pvals, **tolerance)
