"""PLS against the pls package, and its sparse and canonical forms against R written from the papers."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from pygsa import tl
from pygsa._messages import check_choice, option
from pygsa.r._quantity import OWN_R, Quantity
from pygsa.r._referee import Referee
from pygsa.r.adapters._multivariate import both_blocks, cells, paired_inputs, shown, sparse_components, up_to_sign

REFERENCE = "pls::plsr, mixOmics::pls, spls, plsda, splsda; sparse and canonical PLS in plain R"
DIFFERENCES = (
    "`scale=True` scales the responses too, inside each fold. `plsr` scales only the predictors, so it is given scaled "
    "responses.",
    "SIMPLS weights have length 1, as those of NIPALS do. `plsr` gives its scores length 1 instead.",
)


def compare(r: Referee, data: Any, sets: Any, design: None, **options: Any) -> Iterator[Quantity]:
    """The second block stands in the place of the sets, or is given as ``other=``. ``against="mixOmics"`` asks that."""
    against = options.pop("against", None)
    check_choice("reference", against, (None, "mixOmics"))
    other = options.pop("other", sets)
    fit = r.ours(tl.pls, data, other, **options)
    options = (tl.pls.__kwdefaults__ or {}) | options
    blocks, canonical = both_blocks(fit, data, other, options), options["mode"] == "canonical"
    if against is not None:
        if options["algorithm"] == "simpls":
            raise ValueError(f"mixOmics has no SIMPLS. Leave out {option('against')}.")
        keeps = {name: fit.params["chosen"][name] for name in ("keep", "other_keep") if fit.params["chosen"].get(name)}
        given = paired_inputs(fit, blocks) | keeps | {"mode": options["mode"]}
        if blocks.classes is not None:
            given |= {"classes": blocks.y.values.argmax(axis=1), "scale": options["scale"]}
        theirs = r("mixomics_components", **given)
        yield from up_to_sign(fit, theirs, ["scores", "other_scores", "weights", "other_weights"], against)
        return
    if canonical or options["keep"] is not None or options["other_keep"] is not None:
        theirs = sparse_components(r, fit, blocks, canonical=canonical)
        yield from up_to_sign(fit, theirs, ["scores", "other_scores", "weights", "other_weights"], OWN_R)
        return
    # Each fold of a tuned model has its own number of components.
    folds = blocks.folds if fit.tuning is None else None
    x, y = blocks.x.values, blocks.y.values
    model = {"count": len(fit.summary), "algorithm": options["algorithm"], "scale": options["scale"]}
    theirs = r("pls_regression", x=x, y=y, **model, folds=folds, shown=shown(x.shape[1]) + 1)
    yield from up_to_sign(fit, theirs, ["scores", "weights"], "pls")
    fitted = fit.predict(blocks.adata[blocks.x.samples], classes=False)
    yield cells("fitted", fitted, theirs["fitted"], "pls")
    if folds is None or fit.held_out is None:
        return
    if blocks.classes is None:
        held_out = pd.DataFrame(np.reshape(fit.held_out["predicted"].to_numpy(), y.shape), *fitted.axes)
        yield cells("held_out", held_out, theirs["held_out"], "pls")
    else:
        yield Quantity(
            "held_out", fitted.index, fit.held_out["predicted"].cat.codes, theirs["held_out"].argmax(axis=1), by="pls"
        )
