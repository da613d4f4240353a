"""Hierarchical clustering."""

from pygsa.analysis.multivariate.blocks import Data, as_adata, block_options
from pygsa.analysis.multivariate.fits import Tree
from pygsa.analysis.multivariate.stored import check_free_key, store_clusters
from pygsa.analysis.multivariate.trees import grow, items_for_trees
from pygsa.analysis.options import Mask, Normalize
from pygsa.stats.multivariate.distances import distances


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
    """Cluster samples or genes into a tree.

    Parameters
    ----------
    adata
        An AnnData, a frame of samples × variables, or a MuData with ``modality``.
    axis
        What to cluster: ``"samples"`` or ``"genes"``.
    distance
        ``"euclidean"``, ``"manhattan"``, ``"correlation"`` (1 − r) or ``"mahalanobis"``, whose covariance is shrunk
        (Ledoit and Wolf 2004) when there are too many variables to estimate it.
    linkage
        ``"single"``, ``"complete"``, ``"average"``, ``"centroid"`` or ``"ward"`` (R's ``ward.D2``) merge clusters;
        ``"diana"`` divides them (Kaufman and Rousseeuw 1990).
    k
        Cut the tree into this many clusters.
    scale
        Give each gene mean 0 and variance 1 first.
    influence
        Rebuild the tree without each item in turn, to find those that sway it.
    max_memory
        The gigabytes that the distances may take. By default, what is free.
    key_added
        Keep the tree in ``uns``, and with ``k`` the clusters in ``obs`` or ``var``.

    Returns
    -------
    The tree. ``items`` has each item's ``leaf`` position and the ``height`` at which it joins, and with ``k`` its
    ``cluster``. ``influence`` adds ``tree_change`` (1 − the cophenetic correlation of the trees with and without the
    item), ``moved`` (the other items that then change among the k clusters, or 2) and ``sways`` (the change is above
    0.1, or over a tenth of the items move). ``params["cophenetic"]`` is the correlation of heights with distances.
    """
    options = block_options(layer, mask, gene_symbols, normalize)
    options |= {"axis": axis, "distance": distance, "linkage": linkage, "k": k, "scale": scale, "influence": influence}
    options |= {"max_memory": max_memory, "modality": modality, "n_jobs": n_jobs, "key_added": key_added}
    source = as_adata(adata, modality)
    check_free_key(adata, modality, key_added)
    block, items = items_for_trees(source, options, [distance], [linkage])
    tree = grow(distances(items, distance), block, options)
    store_clusters(source, key_added, tree, block)
    return tree
