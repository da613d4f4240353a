"""camera against limma's camera and, for a ranking, cameraPR."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from pygsa._messages import option
from pygsa.analysis.gene_tables import scores_of
from pygsa.r._quantity import OWN_R, Quantity
from pygsa.r._referee import Referee, set_indices, study_in_r
from pygsa.r.adapters._limma import CONSTANT_GENES, limma_inputs, member_weights
from pygsa.sets.matched import MatchedSets
from pygsa.stats.fits import Fit

REFERENCE = "limma::camera, cameraPR"
DIFFERENCES = (
    "By default each set's correlation is estimated. limma's fixed 0.01 (`correlation=0.01`) rejects too often for "
    "strongly correlated sets.",
    "A set that holds every gene has p = 1 and a note, where limma gives NaN. It is not compared.",
    "limma's camera takes no gene weights. Weighted sets are compared with the test's definition, written with `lm`.",
    CONSTANT_GENES,
)


def compare(
    r: Referee, data: Fit | pd.DataFrame, sets: MatchedSets, table: pd.DataFrame, options: Mapping[str, Any]
) -> Iterator[Quantity]:
    sets = sets.take(np.flatnonzero(sets.sizes < len(sets.genes)))
    if not len(sets):
        return
    table, correlation = table.loc[sets.names], options["correlation"]
    assumed = 0.01 if correlation is None else correlation
    if sets.weights is not None and not isinstance(data, Fit):
        inputs = {"scores": scores_of(data), "sets": set_indices(sets), "correlation": assumed}
        theirs = r("weighted_camera", weights=member_weights(sets), **inputs)
    elif sets.weights is not None and data.model.kind != "survival":
        theirs = r("weighted_camera", weights=member_weights(sets), correlation=correlation, **limma_inputs(data, sets))
    elif sets.weights is not None:
        raise ValueError("R has no counterpart to camera with weighted sets and survival. Validate plain sets.")
    elif not isinstance(data, Fit):
        theirs = r("limma_camera_preranked", scores=scores_of(data), sets=set_indices(sets), correlation=assumed)
    elif data.model.kind != "survival":
        theirs = r("limma_camera", correlation=correlation, **limma_inputs(data, sets))
    elif correlation is not None:
        scores = r("gene_statistic", study=study_in_r(data), statistic="cox")["statistic"]
        theirs = r("limma_camera_preranked", scores=scores, sets=set_indices(sets), correlation=correlation)
    else:
        raise ValueError(
            f"limma estimates no correlation for survival. Validate with a fixed one: {option('correlation', 0.01)}."
        )
    by = "limma" if sets.weights is None else OWN_R
    yield Quantity("pval", sets.names, table["pval"], theirs["pval"], by=by, rtol=1e-8)
    yield Quantity("is up", sets.names, table["direction"] == "up", theirs["up"], by=by)
    if theirs.get("correlation") is not None:
        several = sets.sizes > 1
        ours = table["correlation"][several]
        yield Quantity("correlation", sets.names[several], ours, theirs["correlation"][several], by=by, atol=1e-10)
