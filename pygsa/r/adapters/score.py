"""GSVA, ssGSEA, z-score and PLAGE against the GSVA package."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from anndata import AnnData

from pygsa import tl
from pygsa._messages import check_choice
from pygsa.analysis.options import READING, SetsLike, Shared, as_gene_sets, pick
from pygsa.analysis.scores.expression import expression
from pygsa.analysis.scores.scorers import MOST_PAIRED_ROWS, RANKS_ONLY, SCALE_FREE
from pygsa.analysis.translated import in_names_of
from pygsa.r._quantity import OWN_R, Fault, Quantity
from pygsa.r._referee import Referee, set_indices
from pygsa.stats.scores.kernel_cdf import pairwise_levels

REFERENCE = "GSVA::gsva"
DIFFERENCES = (
    "R walks through tied genes in the order of its rows, so its GSVA and ssGSEA scores change when the rows are "
    "shuffled. pygsa treats tied genes alike. In a sample with ties, R's differences are marked, and the scores "
    "are also checked against the papers' definitions with each tie as one step.",
    "R leaves the sign of a PLAGE score to the linear algebra library. pygsa's rises with the set's mean.",
    "Counts become log expression first, for R too: its Poisson kernel is not used.",
    f"With over {MOST_PAIRED_ROWS} rows, pygsa estimates GSVA's kernel on a grid. Validate on at most that many.",
)
_WEIGHTS = {"gsva": 1.0, "ssgsea": 0.25, "zscore": 1.0, "plage": 1.0}
_TIES = "R orders tied genes by their row"


def compare(r: Referee, data: AnnData, sets: SetsLike, design: None, **given: Any) -> Iterator[Quantity]:
    options = (tl.score.__kwdefaults__ or {}) | {"method": "gsva"} | given
    method = options["method"]
    check_choice("scoring method of the GSVA package", method, _WEIGHTS)
    if method == "gsva" and data.n_obs > MOST_PAIRED_ROWS:
        raise ValueError(f"With over {MOST_PAIRED_ROWS} rows, GSVA's kernel is binned. Validate on a subset of them.")
    if as_gene_sets(sets).weighted:
        raise ValueError("The GSVA package has no weighted sets. Validate their halves, from sets.split().")
    ours = r.ours(tl.score, data, sets, **options)
    if ours.empty:
        return
    values = expression(
        data, Shared.among(pick(options, READING)), ranks_only=method in RANKS_ONLY, scale_free=method in SCALE_FREE
    )
    if values.missing is not None:
        raise ValueError("The GSVA package takes no missing values. Validate on the genes that have every value.")
    if method not in RANKS_ONLY:
        values, moments = values.varying()
    x = values.by_gene()
    named = in_names_of(as_gene_sets(sets), values.read.genes, data, Shared.among(pick(options, READING)))
    members = set_indices(named.subset(ours.columns).match(values.read.genes))
    weight = _WEIGHTS[method] if options["weight"] is None else float(options["weight"])
    settings = {"method": method, "weight": weight, "rescale": bool(options["rescale"])}
    theirs = np.reshape(r("gsva_scores", x=x, sets=members, **settings), ours.shape)
    tied: Any = np.zeros(len(ours), dtype=bool)
    if method == "plage":
        theirs = theirs * np.sign((theirs * ours.to_numpy()).sum(axis=0))
    elif method != "zscore":
        ranked = pairwise_levels(x, moments.deviations) if method == "gsva" else x
        tied = (np.diff(np.sort(ranked, axis=0), axis=0) < 1e-13).any(axis=0)
        # Rescaling passes one sample's difference on to all of them.
        tied |= method == "ssgsea" and bool(options["rescale"]) and tied.any()
    labels = [f"{name} in {sample}" for sample in ours.index for name in ours.columns]
    fault = Fault(np.repeat(np.where(tied, _TIES, ""), ours.shape[1]), "score, ties by definition")
    yield Quantity("score", labels, ours, theirs, by="GSVA", rtol=1e-9, atol=1e-9, fault=fault)
    if tied.any():
        exact = np.reshape(r("scores_with_ties", levels=ranked, sets=members, **settings), ours.shape)
        yield Quantity("score, ties by definition", labels, ours, exact, by=OWN_R, rtol=1e-9, atol=1e-9)
