"""k-means against R's, from the same starts."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pygsa import tl
from pygsa.analysis.multivariate.blocks import as_adata, read_block
from pygsa.analysis.multivariate.trees import oriented
from pygsa.analysis.options import Shared
from pygsa.r._quantity import Quantity
from pygsa.r._referee import Referee
from pygsa.r.adapters._multivariate import TOLERANCE

REFERENCE = "stats::kmeans"
DIFFERENCES = (
    "Both sides run Lloyd's algorithm from the same items. R's default, Hartigan and Wong's, can end elsewhere.",
)


def compare(r: Referee, data: Any, sets: None, design: None, **options: Any) -> Iterator[Quantity]:
    if options.get("start") is None:
        # R cannot replay k-means++, so both sides start from the most central item of each cluster that it found.
        start = tl.kmeans(data, **options).items.groupby("cluster", observed=True)["distance"].idxmin()
        options |= {"k": len(start), "start": list(start)}
    fit = r.ours(tl.kmeans, data, **options)
    options, names = (tl.kmeans.__kwdefaults__ or {}) | options, fit.items.index
    block = read_block(as_adata(data, options["modality"]), Shared.among(options))
    items = oriented(block, options["axis"], options["scale"])
    theirs = r("stats_kmeans", x=items, start=names.get_indexer(options["start"]) + 1)
    yield Quantity("cluster", names, fit.labels.astype(int), theirs["cluster"], by="stats")
    yield Quantity(
        "distance",
        names,
        fit.items["distance"],
        theirs["distance"],
        by="stats",
        rtol=TOLERANCE,
        atol=1e-12 * np.ptp(items),
    )
    yield Quantity(
        "within_ss", ["total"], fit.parts()["diagnostics"]["within_ss"], theirs["within_ss"], by="stats", rtol=TOLERANCE
    )
