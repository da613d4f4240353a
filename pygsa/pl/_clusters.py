"""Plots of trees and k-means clusters."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from pygsa._docstrings import PLOTS, documented
from pygsa._messages import check_choice, check_count
from pygsa.analysis.multivariate.blocks import Data, as_adata, read_block
from pygsa.analysis.multivariate.fits import Clusters, Tree
from pygsa.analysis.multivariate.memory import check_memory
from pygsa.analysis.options import Mask, Normalize, Shared
from pygsa.pl import _style
from pygsa.pl._fits import as_fit, categories, column_of, scatter_groups
from pygsa.pl._trees import draw_clustered, draw_tree, heatmap_height, name_columns
from pygsa.stats.multivariate import trees
from pygsa.stats.multivariate.distances import DISTANCES
from pygsa.stats.multivariate.kmeans import CRITICAL
from pygsa.stats.multivariate.latent import standardize


@documented(PLOTS)
def dendrogram(
    tree: Tree | AnnData,
    *,
    key: str | None = None,
    color: str | pd.Series | None = None,
    ax: Axes | None = None,
    show: bool = False,
) -> Axes:
    """Draw a tree of samples or genes, with its clusters in colour and a ring on each item that sways it.

    Parameters
    ----------
    tree
        The result of :func:`pygsa.tl.hclust`, or an AnnData together with ``key``.
    color
        A category to mark the leaves with, such as ``adata.obs["genotype"]``. With an AnnData, the column's name is
        enough.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> ax = pygsa.pl.dendrogram(pygsa.tl.hclust(adata, linkage="ward"), color=adata.obs["subtype"])
    """
    source, tree = tree, as_fit(tree, key, Tree, "tl.hclust")
    color = column_of(source, color, "obs" if tree.params["axis"] == "samples" else "var")
    items = tree.items
    ax = _style.axes(ax, float(np.clip(0.13 * len(items) + 2, 5, 12)), 4)
    codes = tree.labels.cat.codes.to_numpy() if "cluster" in items else None
    # When the leaves take the colours, the branches stay grey so that a colour has one meaning.
    draw_tree(ax, tree.linkage, codes if color is None else None)
    handles: list[Any] = []
    labels: list[object] = []
    if color is not None:
        groups = categories(color, items.index)
        handles += scatter_groups(ax, items["leaf"].to_numpy(), np.zeros(len(items)), groups, clip_on=False)
        labels += list(groups.categories)
    elif codes is not None and tree.k <= len(_style.PALETTE):
        handles += [Line2D([], [], color=shade) for shade in _style.colors(tree.k)]
        labels += [f"cluster {name}" for name in tree.labels.cat.categories]
    if codes is not None and 1 < tree.k < len(items):
        ax.axhline(tree.linkage[len(items) - tree.k - 1 :, 2][:2].mean(), color=_style.MUTED, linestyle="--", zorder=0)
    if "sways" in items and items["sways"].any():
        swaying = items[items["sways"]]
        handles.append(
            ax.scatter(swaying["leaf"], swaying["height"], 70, facecolor="none", edgecolor="black", zorder=4)
        )
        labels.append("sways the tree")
    if handles:
        _style.legend(ax, handles, labels)
    name_columns(ax, items.sort_values("leaf").index, tree.params["axis"])
    ax.set(ylabel=f"{tree.params['distance']} distance, {tree.params['linkage']}".capitalize())
    ax.spines["bottom"].set_visible(False)
    ax.tick_params(axis="x", length=0, pad=6)
    return _style.done(ax, show)


@documented(PLOTS)
def clustered_heatmap(
    adata: Data,
    *,
    color: str | pd.Series | None = None,
    top: int | None = 50,
    distance: str = "euclidean",
    linkage: str = "average",
    scale: bool = True,
    modality: str | None = None,
    layer: str | None = None,
    mask: Mask = None,
    gene_symbols: str | None = None,
    normalize: Normalize = "auto",
    cmap: _style.Cmap = None,
    ax: Axes | None = None,
    show: bool = False,
) -> Axes:
    """Draw a heatmap of the most variable genes, with genes and samples each ordered by their own tree.

    Parameters
    ----------
    adata
        An AnnData, a table of samples × variables, or a MuData together with ``modality``.
    color
        A category to show as a bar over the samples: a column of ``obs``, or a Series.
    top
        How many of the most variable genes to show, or ``None`` for all.
    distance, linkage
        How to build the trees, as in :func:`pygsa.tl.hclust`.
    scale
        Show each gene in its own standard deviations. Otherwise it is only centred.
    modality
        The modality to draw, if the data is a MuData.

    Examples
    --------
    >>> ax = pygsa.pl.clustered_heatmap(pygsa.datasets.golub(), color="subtype", top=20)
    """
    source = as_adata(adata, modality)
    check_choice("distance", distance, DISTANCES)
    check_choice("linkage", linkage, trees.LINKAGES)
    if top is not None:
        check_count("top", top, minimum=2)
    block = read_block(source, Shared(layer, mask, gene_symbols, normalize))
    varying = np.count_nonzero(np.ptp(block.values, axis=0))
    block = block.only(
        columns=np.sort(np.argsort(-block.values.var(axis=0), kind="stable")[: min(top or varying, varying)])
    )
    if len(block.names) < 2:
        raise ValueError("A clustered heatmap needs at least 2 genes that vary.")
    check_memory(trees.bytes_needed(max(block.values.shape), linkage), "This heatmap", "Show fewer samples or genes.")
    values = standardize(block.values, scale)[0].T
    ax = _style.axes(ax, float(np.clip(0.12 * len(block.samples) + 3.5, 6, 12)), heatmap_height(len(block.names)))
    color = column_of(source, color)
    limit = float(np.quantile(np.abs(values), 0.99)) or 1
    label = "Standard deviations from the gene's mean" if scale else "Difference from the gene's mean"
    table = pd.DataFrame(values, block.names, block.samples)
    groups = None if color is None else categories(color, block.samples)
    draw_clustered(ax, table, limit, label, cmap, distance=distance, linkage=linkage, groups=groups)
    return _style.done(ax, show)


@documented(PLOTS)
def choice_of_k(
    clusters: Clusters | AnnData,
    *,
    key: str | None = None,
    measure: str | None = None,
    ax: Axes | None = None,
    show: bool = False,
) -> Axes:
    """Draw how well each number of clusters fits, and ring the one that :func:`pygsa.tl.kmeans` chose.

    Parameters
    ----------
    clusters
        The result of :func:`pygsa.tl.kmeans` with a rule for k, or an AnnData together with ``key``.
    measure
        The column of its ``diagnostics`` to draw. By default, the one that the rule used.

    Examples
    --------
    >>> ax = pygsa.pl.choice_of_k(pygsa.tl.kmeans(pygsa.datasets.golub(), "elbow"))
    """
    clusters = as_fit(clusters, key, Clusters, "tl.kmeans")
    if (table := clusters.diagnostics) is None or not isinstance(rule := clusters.params["k"], str):
        raise ValueError("No choice of k was made. Run tl.kmeans with k='bic', 'aic', 'elbow' or 'gmeans'.")
    titles = {
        "within_ss": "Within-cluster sum of squares",
        "explained": "Share of the sum of squares explained",
        "aic": "AIC",
        "bic": "BIC",
        "anderson_darling": "Largest Anderson–Darling statistic",
    }
    measure = measure or {"elbow": "within_ss", "gmeans": "anderson_darling"}.get(rule, rule)
    check_choice("measure", measure, [name for name in titles if name in table])
    ax, chosen = _style.axes(ax, 5, 3.5), table[table["chosen"]]
    ax.plot(table["k"], table[measure], marker="o", color=_style.DOWN)
    ax.scatter(chosen["k"], chosen[measure], 160, facecolor="none", edgecolor=_style.UP, linewidth=2)
    if measure == "anderson_darling":
        ax.axhline(CRITICAL, color=_style.MUTED, linestyle="--", zorder=0)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="Clusters", ylabel=titles[measure], title=f"k = {chosen['k'].item()}, by {rule}")
    return _style.done(ax, show)
