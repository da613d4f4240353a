"""k-means clustering."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pygsa._docstrings import BLOCKS, documented
from pygsa._messages import check_choice, check_count, examples
from pygsa.analysis.multivariate.blocks import Data, as_adata, read_block
from pygsa.analysis.multivariate.fits import AXES, Clusters, check_k, cluster_labels, params_of
from pygsa.analysis.multivariate.stored import check_free_key, store_clusters
from pygsa.analysis.multivariate.trees import oriented
from pygsa.analysis.options import Mask, Normalize, Rng, Shared, as_seed
from pygsa.record import warn
from pygsa.stats.arrays import Floats
from pygsa.stats.draws import renumber
from pygsa.stats.model import sum_squares
from pygsa.stats.multivariate import kmeans as numerics
from pygsa.stats.multivariate.latent import row_coordinates, standardize
from pygsa.stats.multivariate.partitions import cluster_sums
from pygsa.stats.threads import map_blocks, serial_blas, threads_for

RULES = ("elbow", "aic", "bic", "gmeans")


@documented(BLOCKS)
def kmeans(
    adata: Data,
    k: int | str,
    *,
    axis: str = "samples",
    max_k: int = 10,
    restarts: int = 10,
    start: Sequence[str] | None = None,
    scale: bool = False,
    modality: str | None = None,
    layer: str | None = None,
    mask: Mask = None,
    gene_symbols: str | None = None,
    normalize: Normalize = "auto",
    rng: Rng = 0,
    n_jobs: int | None = None,
    key_added: str | None = None,
) -> Clusters:
    """Split samples or genes into k clusters of similar expression, by k-means (Lloyd's algorithm).

    Parameters
    ----------
    k
        The number of clusters, or a rule that chooses it. ``"bic"`` and ``"aic"`` are information criteria for round,
        normal clusters. ``"elbow"`` finds where more clusters stop reducing the log of the within-cluster sum of
        squares. ``"gmeans"`` splits clusters until each looks normal (Hamerly and Elkan 2003). No rule is the default,
        since none is safe: BIC and AIC cut one cloud of correlated genes into several clusters, and G-means needs many
        items to see any.
    max_k
        The most clusters that a rule may choose. It never chooses more than half the number of items.
    restarts
        How many random starts (k-means++) to try. The best result is kept.
    start
        The names of k samples or genes to start from, in place of random ones.
    scale
        Give each gene mean 0 and variance 1 first.
    key_added
        Also store the result in ``uns`` under this key, and the clusters in ``obs`` or ``var``.

    Returns
    -------
    The :class:`Clusters`. ``items`` has the ``cluster`` of each sample or gene, and its ``distance`` from the centre.
    ``diagnostics`` has a row for each k that was tried: the sum of squares ``within_ss``, the share of the total that
    is ``explained``, ``aic``, ``bic`` and ``chosen``. G-means adds the largest ``anderson_darling`` statistic among the
    clusters, and splits a cluster where that is above 1.8692.

    Examples
    --------
    >>> clusters = pygsa.tl.kmeans(pygsa.datasets.golub(), 3)
    >>> clusters.labels.value_counts(sort=False).to_dict()
    {'1': 18, '2': 8, '3': 12}
    """
    shared, seed = Shared(layer, mask, gene_symbols, normalize, n_jobs=n_jobs), as_seed(rng)
    source = as_adata(adata, modality)
    check_free_key(adata, modality, key_added)
    check_choice("axis", axis, AXES)
    check_count("max_k", max_k)
    check_count("restarts", restarts)
    block = read_block(source, shared)
    names, variables = (block.samples, block.names) if axis == "samples" else (block.names, block.samples)
    items = oriented(block, axis, scale)
    centred = standardize(items, False)[0]
    with serial_blas():
        if start is None:
            partitions, tests, best = _partitions(centred, k, max_k, restarts, seed, n_jobs)
        elif all(isinstance(name, str) and name in names for name in start) and len(set(start)) == k:
            points, firsts = row_coordinates(centred), names.get_indexer_for(list(dict.fromkeys(start)))
            partitions, tests, best = [numerics.lloyd(points, points[firsts])], {}, 0
        else:
            raise ValueError(f"start must name k different {axis}, such as {examples(names, 3)}, with k given.")
    squares = sum_squares(centred)
    dimensions, total = int(np.count_nonzero(squares)) or 1, squares.sum()
    diagnostics = pd.DataFrame(
        [(len(p.centers), p.within_ss, *numerics.information_criteria(p, dimensions)) for p in partitions],
        columns=["k", "within_ss", "aic", "bic"],
    )
    diagnostics.insert(2, "explained", np.maximum(1 - diagnostics["within_ss"] / total, 0) if total else 0.0)
    if k in ("aic", "bic"):
        best = int(diagnostics[k].argmin())
    if isinstance(k, str) and diagnostics["k"][best] == max_k:
        warn(
            "most_clusters",
            f"The rule {k!r} chose the most clusters that it may, {max_k}. Raise max_k to see whether it goes on.",
        )
    codes = renumber(partitions[best].labels)
    labels, centers = cluster_labels(codes), cluster_sums(items, codes) / np.bincount(codes)[:, None]
    own = {"k": k, "axis": axis, "max_k": max_k, "restarts": restarts, "start": start, "scale": scale}
    fit = Clusters(
        params=params_of("kmeans", shared, **own, modality=modality, rng=seed),
        items=pd.DataFrame({"cluster": labels, "distance": np.sqrt(sum_squares((items - centers[codes]).T))}, names),
        centers=pd.DataFrame(centers.T, variables, labels.categories),
        diagnostics=diagnostics.assign(**tests, chosen=diagnostics.index == best),
    )
    store_clusters(source, key_added, fit, block)
    return fit


def _partitions(
    centred: Floats, k: int | str, max_k: int, restarts: int, seed: int, n_jobs: int | None
) -> tuple[list[numerics.Partition], dict[str, Any], int]:
    """The partitions tried, the rule's own columns, and the one that it chose unless the choice is by AIC or BIC."""
    points = row_coordinates(centred)

    def best_of_restarts(count: int) -> numerics.Partition:
        return numerics.lloyd(points, int(count), restarts, seed)

    distinct = len({row.tobytes() for row in centred})
    if not isinstance(k, str):
        check_k(k, distinct)
        return [best_of_restarts(k)], {}, 0
    check_choice("rule for k", k, RULES)
    most = max(min(max_k, len(centred) // 2, distinct), 1)
    if k == "gmeans":
        partitions, statistics = zip(*numerics.g_means(points, most), strict=True)
        return list(partitions), {"anderson_darling": [values.max() for values in statistics]}, len(partitions) - 1
    threads = threads_for(points.size, n_jobs)
    tried = list(map_blocks(best_of_restarts, range(1, most + 1), threads, "Trying each k"))
    return tried, {}, numerics.elbow(np.array([partition.within_ss for partition in tried]))
