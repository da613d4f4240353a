"""What the adapters of the multivariate tools share."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from pygsa.analysis.multivariate.fits import Components, PairedComponents
from pygsa.analysis.multivariate.two_blocks import Blocks, Pairing, read_blocks
from pygsa.analysis.options import Shared, pick
from pygsa.r._quantity import Quantity
from pygsa.r._referee import Referee
from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.multivariate.latent import standardize

TOLERANCE = 1e-8
_MOST_SHOWN = 100


def both_blocks(fit: PairedComponents, data: Any, other: Any, options: Mapping[str, Any]) -> Blocks:
    """The blocks and folds that the fit saw."""
    pairing = Pairing(**pick({**options, "rng": fit.params["rng"]}, Pairing.__annotations__))
    return read_blocks(data, other, Shared.among(options), pairing, resampled=False)


def shown(count: int) -> Ints:
    """Up to 100 evenly spread positions, which keeps recordings small. The scores depend on all the others."""
    return np.unique(np.linspace(0, count - 1, _MOST_SHOWN).astype(int))


def paired_inputs(fit: PairedComponents, blocks: Blocks) -> dict[str, Any]:
    """The arguments that the R functions for two standardised blocks share."""
    x, y = (standardize(side.values, fit.params["scale"])[0] for side in (blocks.x, blocks.y))
    return {
        "x": x,
        "y": y,
        "count": len(fit.summary),
        "shown": shown(x.shape[1]) + 1,
        "other_shown": shown(y.shape[1]) + 1,
    }


def sparse_components(r: Referee, fit: PairedComponents, blocks: Blocks, *, canonical: bool) -> dict[str, Floats]:
    """R's components at the penalties that the fit chose."""
    chosen = fit.params["chosen"]
    return r(
        "sparse_components",
        **paired_inputs(fit, blocks),
        keep=chosen["keep"] or len(blocks.x.names),
        other_keep=chosen["other_keep"] or len(blocks.y.names),
        canonical=canonical,
        unit_scores=fit.params["method"] == "cca",
    )


def up_to_sign(fit: Components, theirs: Mapping[str, Floats], names: list[str], by: str) -> Iterator[Quantity]:
    """The named tables, with one sign per component, which is taken from the scores."""
    flip = np.sign(np.sum(fit.scores.to_numpy() * theirs["scores"], axis=0))
    for name in names:
        table = getattr(fit, name)
        yield cells(name, table if name.endswith("scores") else table.iloc[shown(len(table))], theirs[name] * flip, by)


def cells(name: str, ours: pd.DataFrame, theirs: Floats, by: str) -> Quantity:
    """A table, to 1e-8 of each column's largest value."""
    labels = [f"{row}, {column}" for row in ours.index for column in ours.columns]
    size = np.broadcast_to(np.abs(theirs).max(axis=0), ours.shape).ravel()
    return Quantity(name, labels, ours.to_numpy(), theirs, by=by, atol=TOLERANCE * size)
