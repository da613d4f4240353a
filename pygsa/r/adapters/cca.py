"""CCA against cancor, and its penalised forms against R written from the papers."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pygsa import tl
from pygsa._messages import check_choice, option
from pygsa.r._quantity import OWN_R, Quantity
from pygsa.r._referee import Referee
from pygsa.r.adapters._multivariate import TOLERANCE, both_blocks, paired_inputs, sparse_components, up_to_sign

REFERENCE = "stats::cancor, mixOmics::rcc; ridge and sparse CCA in plain R"
DIFFERENCES = (
    "Scores have variance 1, where `cancor` gives them length 1.",
    "Redundant variables share their weight, where `cancor` drops the later ones. Then only scores are compared.",
    "Too many variables are an error, where `cancor` returns correlations of 1.",
    "`correlation` is that of the scores. mixOmics' `cor` is regularised, and so smaller: its scores are compared.",
)


def compare(r: Referee, data: Any, sets: Any, design: None, **options: Any) -> Iterator[Quantity]:
    """The second block stands in the place of the sets, or is given as ``other=``. ``against="mixOmics"`` asks rcc."""
    against = options.pop("against", None)
    check_choice("reference", against, (None, "mixOmics"))
    other = options.pop("other", sets)
    fit = r.ours(tl.cca, data, other, **{"folds": None, "permutations": 0} | options)
    blocks, chosen = both_blocks(fit, data, other, (tl.cca.__kwdefaults__ or {}) | options), fit.params["chosen"]
    by = "stats" if chosen["ridge"] == chosen["other_ridge"] == 0 and fit.params["variant"] != "sparse" else OWN_R
    names = ["scores", "other_scores", "weights", "other_weights"]
    if against is not None:
        if fit.params["variant"] == "sparse":
            raise ValueError(f"mixOmics has no sparse CCA. Leave out {option('against')}.")
        ridges = [chosen["ridge"], chosen["other_ridge"]]
        by, theirs = against, r("mixomics_components", **paired_inputs(fit, blocks), mode="canonical", ridges=ridges)
    elif fit.params["variant"] == "sparse":
        if chosen["ridge"] < np.inf:
            raise ValueError(
                f"The R reference of sparse CCA is soft thresholding, as in the paper. Leave out {option('ridge')}."
            )
        theirs = sparse_components(r, fit, blocks, canonical=True)
    else:
        inputs = paired_inputs(fit, blocks)
        theirs = r("canonical_pairs", **inputs, ridge=chosen["ridge"], other_ridge=chosen["other_ridge"])
        for name, block, ridge in (("weights", inputs["x"], "ridge"), ("other_weights", inputs["y"], "other_ridge")):
            if chosen[ridge] == 0 and np.linalg.matrix_rank(block, rtol=1e-10) < block.shape[1]:
                names.remove(name)
    correlation = np.sum(theirs["scores"] * theirs["other_scores"], axis=0) / (len(fit.scores) - 1)
    yield Quantity("correlation", fit.summary.index, fit.summary["correlation"], correlation, by=by, rtol=TOLERANCE)
    yield from up_to_sign(fit, theirs, names, by)
