"""Several hierarchical clusterings of the same data, side by side."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform

from pygsa._docstrings import BLOCKS, documented
from pygsa._messages import check_count
from pygsa.analysis.multivariate.blocks import Data, as_adata
from pygsa.analysis.multivariate.fits import Tree
from pygsa.analysis.multivariate.trees import TreeOptions, grow, items_for_trees
from pygsa.analysis.options import Mask, Normalize, Shared
from pygsa.stats.arrays import Floats
from pygsa.stats.multivariate import trees
from pygsa.stats.multivariate.distances import DISTANCES
from pygsa.stats.multivariate.distances import distances as condensed_distances
from pygsa.stats.multivariate.partitions import adjusted_rand, silhouette


class TreeComparison(NamedTuple):
    """What :func:`compare_trees` returns. Each choice is named like ``"euclidean, ward"``."""

    #: A row per choice, best silhouette first.
    summary: pd.DataFrame
    #: The adjusted Rand index between the clusters of each two choices.
    agreement: pd.DataFrame
    trees: dict[str, Tree]


@documented(BLOCKS)
def compare_trees(
    adata: Data,
    *,
    k: int = 2,
    axis: str = "samples",
    distances: Sequence[str] = DISTANCES,
    linkages: Sequence[str] = trees.LINKAGES,
    scale: bool = False,
    influence: bool = False,
    max_memory: float | None = None,
    modality: str | None = None,
    layer: str | None = None,
    mask: Mask = None,
    gene_symbols: str | None = None,
    normalize: Normalize = "auto",
    n_jobs: int | None = None,
) -> TreeComparison:
    """See whether a clustering depends on the choice of distance and linkage.

    It runs :func:`hclust` with every pair of them, cuts each tree into ``k`` clusters, and compares the clusters.

    Parameters
    ----------
    k
        The number of clusters to cut each tree into.
    distances, linkages
        The choices to try, as :func:`hclust` names them. By default, all.

    Returns
    -------
    A named tuple. ``trees`` holds each tree under a name such as ``"euclidean, ward"``, and ``agreement`` the adjusted
    Rand index between the clusters of each two, which is 1 where they are the same.

    ``summary`` has a row for each tree, best silhouette first: the ``cophenetic`` correlation of its heights with the
    distances, its mean ``silhouette`` under its own distance, the size of its ``smallest`` cluster, and its mean
    ``agreement`` with the others. ``influence=True`` adds ``swayed_by``, the items that sway it, joined by ``;``.

    Examples
    --------
    >>> found = pygsa.tl.compare_trees(pygsa.datasets.golub(), distances=["euclidean"], linkages=["average", "ward"])
    >>> found.summary[["silhouette", "smallest", "agreement"]].round(2)
                        silhouette  smallest  agreement
    euclidean, average        0.18         1      -0.03
    euclidean, ward           0.11        13      -0.03
    """
    shared = Shared(layer, mask, gene_symbols, normalize, n_jobs=n_jobs)
    options = TreeOptions(axis, k, scale, influence, max_memory, modality)
    check_count("k", k, minimum=2)
    distances, linkages = ([given] if isinstance(given, str) else list(given) for given in (distances, linkages))
    if len(set(distances)) * len(set(linkages)) < 2:
        raise ValueError("Give at least two distances or linkages to compare. tl.hclust builds one tree.")
    block, items = items_for_trees(as_adata(adata, modality), shared, options, distances, linkages)
    grown: dict[str, Tree] = {}
    rows: dict[str, dict[str, object]] = {}
    for distance in dict.fromkeys(distances):
        pairs = condensed_distances(items, distance, n_jobs)
        choices = {f"{distance}, {linkage}": {"distance": distance, "linkage": linkage} for linkage in linkages}
        grown |= {name: grow(pairs, block, shared, options, **choice) for name, choice in choices.items()}
        square = squareform(pairs)
        rows |= {name: choice | _describe(grown[name], square) for name, choice in choices.items()}
        del square
    rand = adjusted_rand([tree.labels.array.codes for tree in grown.values()])
    summary = pd.DataFrame.from_dict(rows, orient="index").assign(agreement=(rand.sum(axis=0) - 1) / (len(rand) - 1))
    agreement = pd.DataFrame(rand, list(grown), list(grown))
    return TreeComparison(summary.sort_values("silhouette", ascending=False, kind="stable"), agreement, grown)


def _describe(tree: Tree, square: Floats) -> dict[str, object]:
    codes = tree.labels.array.codes
    row = {
        "cophenetic": tree.params["cophenetic"],
        "silhouette": silhouette(square, codes),
        "smallest": np.bincount(codes).min(),
    }
    if "sways" in tree.items:
        strongest = tree.items.query("sways").sort_values(["moved", "tree_change"], ascending=False)
        row["swayed_by"] = ";".join(strongest.index)
    return row
