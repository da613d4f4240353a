"""Trees against hclust and diana."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.cluster import hierarchy

from pygsa import tl
from pygsa.analysis.multivariate.blocks import as_adata
from pygsa.analysis.multivariate.trees import TreeOptions, items_for_trees
from pygsa.analysis.options import Shared, pick
from pygsa.r._quantity import OWN_R, Quantity
from pygsa.r._referee import Referee
from pygsa.r.adapters._multivariate import TOLERANCE, shown

REFERENCE = "stats::hclust, cluster::diana"
DIFFERENCES = (
    "Centroid linkage takes and reports plain distances. R is given their squares, and its heights are rooted.",
    "Where distances tie exactly, several trees are right, and the two sides may pick different ones.",
)


def compare(r: Referee, data: Any, sets: None, design: None, **options: Any) -> Iterator[Quantity]:
    tree = r.ours(tl.hclust, data, **options)
    options = (tl.hclust.__kwdefaults__ or {}) | options
    distance, linkage, k = options["distance"], options["linkage"], options["k"] or 2
    own = TreeOptions(**pick(options, TreeOptions.__annotations__))
    items = items_for_trees(as_adata(data, own.modality), Shared.among(options), own, [distance], [linkage])[1]
    cophenetic, heights = hierarchy.cophenet(tree.linkage), np.sort(tree.linkage[:, 2])
    pairs, close = shown(len(cophenetic)), {"rtol": TOLERANCE, "atol": 1e-12 * heights[-1]}
    theirs = r("cluster_tree", x=items, distance=distance, linkage=linkage, k=k, pairs=pairs + 1)
    # R has no distance that is shrunk as pygsa's Mahalanobis distance is.
    by = OWN_R if distance == "mahalanobis" else "cluster" if linkage == "diana" else "stats"
    yield Quantity("height", [f"merge {i + 1}" for i in range(len(heights))], heights, theirs["height"], by=by, **close)
    yield Quantity(
        "cophenetic", [f"pair {i + 1}" for i in pairs], cophenetic[pairs], theirs["cophenetic"], by=by, **close
    )
    yield Quantity("cluster", tree.items.index, tree.cut(k).labels.astype(int), theirs["cluster"], by=by)
