"""The precision weights of a run: the user's, those that came with the data, or estimated ones."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from pygsa._messages import check_choice, examples, option
from pygsa.design import Design
from pygsa.design.columns import numbers
from pygsa.matrix.access import dense_rows, get_matrix
from pygsa.matrix.contents import mark_of
from pygsa.matrix.logs import Logs
from pygsa.record import mention, warn
from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.model import Model
from pygsa.stats.per_gene.precision import quality_weights, voom_values, voom_weights

ESTIMATED = ("voom", "quality", "voom_quality")
# A sample with under this share of the typical weight is worth a look.
_POOR = 0.5


@dataclass(frozen=True, eq=False)
class Weights:
    """Where weights come from: a column of the samples, a layer whose rows are theirs, or an estimate."""

    name: str
    source: str
    layer: Any = None
    rows: Ints | None = None

    @property
    def of_quality(self) -> bool:
        return self.source == "estimate" and self.name != "voom"


def weights_of(adata: AnnData, design: Design, rows: Ints, layer: str | None) -> Weights | None:
    """The weights that the design asks for or, if it names none, that the data's reader left for its ``X``."""
    name = design.weights
    if name is None and layer is None and design.event is None:
        name = mark_of(adata).get("weights")
        name = name if name in adata.layers else None
    if name in adata.obs.columns or (name == "n_cells" and design.sample is not None):
        return Weights(str(name), "column")
    if name is None or (name == "none" and name not in adata.layers):
        return None
    if name not in adata.layers:
        check_choice("weights", name, [*ESTIMATED, "none", *adata.layers, *adata.obs.select_dtypes("number")])
        return Weights(name, "estimate")
    if design.sample is not None:
        raise ValueError(
            f"The layer {name!r} weighs single values, which {option('sample')} pools. Use {option('subject')} to keep "
            f"the rows apart, or drop the weights with {option('weights', 'none')}."
        )
    return Weights(name, "layer", get_matrix(adata, name), rows)


def weighed(
    weights: Weights, values: Logs, obs: pd.DataFrame, members: Ints, columns: Ints, model: Model
) -> tuple[Logs, Floats]:
    """The values to fit, and their weights: samples × 1 or samples × genes. A value of weight 0 becomes missing."""
    if weights.source == "estimate":
        return _estimated(weights.name, values, obs.index, replace(model, subjects=None))
    if weights.rows is None:
        given = numbers(obs[weights.name])[:, None]
    else:
        given = dense_rows(weights.layer, weights.rows[members])[:, columns]
        given = np.where(np.isnan(given), 0, given)
    if not (np.isfinite(given).all() and given.min() >= 0):
        raise ValueError(
            f"Weights must be finite and not negative, but {weights.name!r} has {given.min():g} to {given.max():g}."
        )
    what = "sample" if weights.rows is None else "value"
    text = f"Each {what} counts by its weight in {weights.name!r}. {option('weights', 'none')} weighs all alike."
    mention("weights", text, name=weights.name, source=weights.source)
    return replace(values, x=np.where(given > 0, values.x, np.nan)) if not given.all() else values, given


def _estimated(name: str, values: Logs, samples: pd.Index, model: Model) -> tuple[Logs, Floats]:
    if name == "quality":
        weights = quality = quality_weights(values.x, model)
    elif values.counts is None or values.libraries is None:
        raise ValueError(
            f"{option('weights', name)} needs counts, and the matrix does not hold them. Use "
            f"{option('weights', 'quality')}, or name the counts with {option('layer')}."
        )
    else:
        # The weights take the place of the trend.
        x, libraries = voom_values(values.counts, values.libraries), values.libraries
        values, weights = replace(values, x=x, trend=False), voom_weights(x, libraries, model)
        mention(
            "weights", "Each count is weighted by its precision, as voom predicts it.", name=name, source="estimate"
        )
        if name == "voom":
            return values, weights
        # Each kind is estimated twice, given the other.
        first = quality_weights(x, model, weights)
        weights = voom_weights(x, libraries, model, first) / first
        quality = quality_weights(x, model, weights, start=first)
        weights *= quality
    shares = pd.Series(quality[:, 0], samples)
    poor = shares[shares < _POOR * shares.median()].sort_values()
    warn(
        "quality_weights",
        f"Samples are weighted by their quality, from {shares.min():.2g} to {shares.max():.2g}."
        + (f" These count for under half of a typical one: {examples(poor.index)}." if len(poor) else "")
        + " Such weights favour samples that happen to agree, so in a small study p-values come out too small.",
        samples=list(map(str, samples)),
        weights=shares.tolist(),
    )
    return values, weights
