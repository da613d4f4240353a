"""Hierarchical clustering."""

from pygsa._docstrings import BLOCKS, documented
from pygsa.analysis.multivariate.blocks import Data, as_adata
from pygsa.analysis.multivariate.fits import Tree
from pygsa.analysis.multivariate.stored import check_free_key, store_clusters
from pygsa.analysis.multivariate.trees import TreeOptions, grow, items_for_trees
from pygsa.analysis.options import Mask, Normalize, Shared
from pygsa.stats.multivariate.distances import distances


@documented(BLOCKS)
def hclust(
    adata: Data,
    *,
    axis: str = "samples",
    distance: str = "euclidean",
    linkage: str = "average",
    k: int | None = None,
    scale: bool = False,
    influence: bool = False,
    max_memory: float | None = None,
    modality: str | None = None,
    layer: str | None = None,
    mask: Mask = None,
    gene_symbols: str | None = None,
    normalize: Normalize = "auto",
    n_jobs: int | None = None,
    key_added: str | None = None,
) -> Tree:
    """Cluster samples or genes into a tree, in which the most alike are joined first.

    :func:`pygsa.pl.dendrogram` draws it.

    Parameters
    ----------
    distance
        ``"euclidean"``, ``"manhattan"``, ``"correlation"`` (1 − r) or ``"mahalanobis"``, whose covariance is shrunk
        (Ledoit and Wolf 2004) when there are too many variables to estimate it.
    linkage
        How to measure the distance between clusters when merging them: ``"single"``, ``"complete"``, ``"average"``,
        ``"centroid"`` or ``"ward"`` (R's ``ward.D2``). ``"diana"`` starts from one cluster and divides it instead
        (Kaufman and Rousseeuw 1990).
    k
        Cut the tree into this many clusters.
    scale
        Give each gene mean 0 and variance 1 first.
    key_added
        Also store the tree in ``uns`` under this key, and with ``k`` the clusters in ``obs`` or ``var``.

    Returns
    -------
    The :class:`Tree`. Its ``items`` has a row for each sample or gene, with its position as a ``leaf``, the ``height``
    at which it joins the tree and, with ``k``, its ``cluster``. ``params["cophenetic"]`` is the correlation of the
    tree's heights with the distances, which says how faithful the tree is.

    ``influence=True`` adds three columns. ``tree_change`` is 1 less the correlation between the trees with and without
    the item. ``moved`` counts the other items that then change cluster, among k clusters or else 2. ``sways`` marks the
    items whose change is above 0.1, or that move over a tenth of the others.

    Examples
    --------
    >>> import pandas as pd
    >>> adata = pygsa.datasets.golub()
    >>> tree = pygsa.tl.hclust(adata, linkage="ward", k=2)
    >>> pd.crosstab(tree.labels, adata.obs["subtype"])
    subtype  ALL  AML
    cluster
    1         25    0
    2          2   11
    """
    shared = Shared(layer, mask, gene_symbols, normalize, n_jobs=n_jobs)
    options = TreeOptions(axis, k, scale, influence, max_memory, modality)
    source = as_adata(adata, modality)
    check_free_key(adata, modality, key_added)
    block, items = items_for_trees(source, shared, options, [distance], [linkage])
    tree = grow(distances(items, distance, n_jobs), block, shared, options, distance, linkage)
    store_clusters(source, key_added, tree, block)
    return tree
