"""camera against limma's camera and, for a ranking, cameraPR."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from pygsa._messages import option
from pygsa.analysis.gene_tables import scores_of
from pygsa.r._quantity import OWN_R, Quantity
from pygsa.r._referee import Referee, set_indices, study_in_r
from pygsa.r.adapters._limma import CONSTANT_GENES, VALUE_WEIGHTS, limma_inputs, member_weights, weighs_values
from pygsa.sets.matched import MatchedSets
from pygsa.stats.fits import Fit

REFERENCE = "limma::camera, cameraPR"
DIFFERENCES = (
    "By default each set's correlation is estimated. limma's fixed 0.01 (`correlation=0.01`) rejects too often for "
    "strongly correlated sets.",
    "A set that holds every gene has p = 1 and a note, where limma gives NaN. It is not compared.",
    "limma's camera takes no gene weights. Weighted sets are compared with the test's definition, written with `lm`.",
    f"{VALUE_WEIGHTS} With a fixed `correlation`, the two agree.",
    CONSTANT_GENES,
)


def compare(
    r: Referee, data: Fit | pd.DataFrame, sets: MatchedSets, table: pd.DataFrame, options: Mapping[str, Any]
) -> Iterator[Quantity]:
    sets = sets.take(np.flatnonzero(sets.sizes < len(sets.genes)))
    if not len(sets):
        return
    table, correlation = table.loc[sets.names], options["correlation"]
    given: dict[str, Any] = {"sets": set_indices(sets)}
    if not isinstance(data, Fit):
        given["x"], correlation = scores_of(data), 0.01 if correlation is None else correlation
    elif weighs_values(data) and correlation is not None and sets.weights is None:
        given["x"] = data.z_scores  # limma's own run, below, checks these through the p-values
    elif data.model.kind != "survival":
        given = limma_inputs(data, sets)
    elif correlation is not None:
        given["x"] = r("gene_statistic", study=study_in_r(data), statistic="cox")["statistic"]
    else:
        raise ValueError(
            f"limma estimates no correlation for survival. Validate with a fixed one: {option('correlation', 0.01)}."
        )
    defined = r("camera_by_definition", members=member_weights(sets), correlation=correlation, **given)
    yield Quantity("direction", sets.names, table["direction"] == "up", defined["statistic"] > 0, by=OWN_R)
    if sets.weights is None:
        if isinstance(data, Fit) and data.model.kind != "survival":
            theirs = r("limma_camera", correlation=correlation, **limma_inputs(data, sets, takes_weights=True))
        else:
            theirs = r("limma_camera_preranked", scores=given["x"], sets=given["sets"], correlation=correlation)
        del defined["pval"]
        yield Quantity("pval", sets.names, table["pval"], theirs["pval"], by="limma", rtol=1e-8)
        yield Quantity("is up", sets.names, table["direction"] == "up", theirs["up"], by="limma")
        if correlation is None:
            estimates = np.where(sets.sizes > 1, theirs["correlation"], defined.pop("correlation"))
            yield Quantity("correlation", sets.names, table["correlation"], estimates, by="limma", atol=1e-10)
    for column, values in defined.items():
        yield Quantity(column, sets.names, table[column], values, by=OWN_R, rtol=1e-8, atol=1e-10 * (column != "pval"))
