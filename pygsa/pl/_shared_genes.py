"""Plots of the genes that significant sets share."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, Normalize, to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Patch
from scipy.cluster import hierarchy

from pygsa import tl
from pygsa._docstrings import PLOTS, documented
from pygsa._messages import check_count
from pygsa.analysis.findings import listed_genes, titles, within_analysis
from pygsa.analysis.stored import table_and_params
from pygsa.pl import _style
from pygsa.pl._tables import Source, strength
from pygsa.tl import LeadingEdge, SetNetwork

_NOTHING = "No significant gene set to show"
_LINES_EACH = 2
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


@documented(PLOTS)
def leading_edge(
    result: LeadingEdge | Source,
    *,
    key: str | None = None,
    top: int = 15,
    genes: int = 40,
    ax: Axes | None = None,
    show: bool = False,
) -> Axes:
    """Draw which genes drive which significant sets, to show where several sets are one finding.

    Parameters
    ----------
    result
        The result of :func:`pygsa.tl.leading_edge`. A test's result table, or an AnnData together with ``key``, is
        passed through that function with its default options.
    top
        How many of the strongest sets to show.
    genes
        How many genes to show. Those that recur most among the sets are chosen.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> ax = pygsa.pl.leading_edge(pygsa.tl.moderated_test(adata, "hallmark", design))
    """
    check_count("top", top)
    check_count("genes", genes)
    if not isinstance(result, LeadingEdge):
        result = tl.leading_edge(table_and_params(result, key)[0], top=top)
    table = result.table
    labels, table = within_analysis(table, titles(table))[:top], table.head(top)
    names, incidence = listed_genes(table)
    drives = pd.DataFrame(incidence.astype(bool).toarray().T, index=names)
    drives = drives.iloc[_recurrent(drives.to_numpy(), genes)]
    ax = _style.axes(
        ax, _style.label_width(labels) + 1.2 + 0.14 * max(len(drives), 10), max(2.5, 1.3 + 0.3 * len(table))
    )
    if drives.empty:
        return _style.say(ax, _NOTHING, show)
    directions = pd.Index(list(_style.DIRECTION_COLORS))
    cells = drives.to_numpy().T * (1 + directions.get_indexer(table["direction"]))[:, None]
    colors = ListedColormap(["#F3F3F3", *_style.DIRECTION_COLORS.values()])
    ax.pcolormesh(*_cell_edges(cells), cells, cmap=colors, vmin=0, vmax=3, edgecolors="white", linewidth=0.5)
    _style.label_rows(ax, labels)
    _style.label_columns(ax, list(drives.index), rotation=90)
    present = _style.directions_in(table)
    _style.legend(ax, [Patch(color=color) for color in present.values()], present, "set")
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    return _style.done(ax, show)


@documented(PLOTS)
def set_network(
    result: SetNetwork | Source,
    *,
    key: str | None = None,
    top: int = 12,
    cmap: _style.Cmap = None,
    ax: Axes | None = None,
    show: bool = False,
) -> Axes:
    """Draw the significant sets grouped into themes, each a cluster of dots around its ringed representative.

    A line joins each theme to the two with which it has most in common, and is wider the more of their sets are linked.
    Sets are coloured by direction. If most have none, or ``cmap`` is given, they are coloured by adjusted p-value.
    Distances mean nothing.

    Parameters
    ----------
    result
        The result of :func:`pygsa.tl.set_network`. A test's result table, or an AnnData together with ``key``, is
        passed through that function with its default options.
    top
        How many of the strongest themes to show.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> ax = pygsa.pl.set_network(pygsa.tl.moderated_test(adata, "go:bp", design))
    """
    check_count("top", top)
    network = result if isinstance(result, SetNetwork) else tl.set_network(table_and_params(result, key)[0])
    themes, nodes = network.themes.head(top), network.nodes[network.nodes["theme"] <= top]
    rows = max(-(-len(themes) // 2), 1)
    ax = _style.axes(ax, 9, 1.1 + 0.85 * rows)
    if nodes.empty:
        return _style.say(ax, _NOTHING, show)

    # Two arcs leave the middle to the links and the sides to the names. Related themes are neighbours on them.
    shares = _linked_shares(nodes, network.edges, len(themes))
    place = np.argsort(_related_order(shares))
    sides, heights = np.where(place < rows, -1, 1), np.where(place < rows, -1, 1) * (place % rows - (rows - 1) / 2)
    centres = sides * (2.2 - 1.9 * (2 * heights / rows) ** 2) + 1j * heights
    # A sunflower's spiral packs any number of sets evenly, with the strongest in the middle.
    rank, crowd = nodes.groupby("theme").cumcount().to_numpy(), max(themes["sets"].max(), 8)
    spots = centres[nodes["theme"] - 1] + 0.38 * np.sqrt((rank + 2 * (rank > 0)) / (crowd + 2)) * np.exp(
        1j * _GOLDEN_ANGLE * rank
    )
    radii = 0.38 * np.sqrt((themes["sets"].to_numpy() + 1) / (crowd + 2)) + 0.07
    closest = np.argsort(np.argsort(-shares, axis=1, kind="stable"), axis=1) < _LINES_EACH
    pairs = np.argwhere(np.triu((closest | closest.T) & (shares > 0)))
    lines = [[(end.real, end.imag) for end in centres[pair]] for pair in pairs]
    ax.add_collection(LineCollection(lines, colors="#B5B5B5", linewidths=0.6 + 4 * shares[tuple(pairs.T)], zorder=1))
    colors, leads = _node_colors(ax, nodes, cmap), nodes["representative"].to_numpy()
    area = min(950 / crowd, 60)
    for own, size, edge, width in ((~leads, area, "white", 0.3), (leads, area + 25, "black", 1.2)):
        ax.scatter(spots.real[own], spots.imag[own], size, colors[own], edgecolors=edge, lw=width, zorder=3)
    for centre, side, label, radius in zip(centres, sides, themes["label"], radii, strict=True):
        ax.add_patch(Circle((centre.real, centre.imag), radius, facecolor="#F4F4F4", edgecolor="#DDDDDD", zorder=2))
        beside, align = centre.real + side * (radius + 0.08), "left" if side > 0 else "right"
        ax.text(beside, centre.imag, _style.wrap(label, 32, 3), ha=align, va="center", size=9)
    ax.set(xlim=(-5.3, 5.3), ylim=(-rows / 2 - 0.8, rows / 2), aspect="equal")
    ax.set_axis_off()
    return _style.done(ax, show)


def _linked_shares(nodes: pd.DataFrame, edges: pd.DataFrame, count: int) -> np.ndarray:
    """Themes × themes: the share of the pairs of their sets that are linked."""
    ends = np.array([nodes["theme"].reindex(edges[end]).to_numpy() - 1 for end in ("source", "target")])
    linked = np.zeros((count, count))
    np.add.at(linked, tuple(ends[:, ~np.isnan(ends).any(axis=0) & (ends[0] != ends[1])].astype(int)), 1)
    sizes = np.bincount(nodes["theme"] - 1)
    return (linked + linked.T) / np.outer(sizes, sizes)


def _related_order(shares: np.ndarray) -> np.ndarray:
    if len(shares) < 3 or not shares.any():
        return np.arange(len(shares))
    distances = 1 - shares[np.triu_indices(len(shares), 1)]
    return hierarchy.leaves_list(hierarchy.linkage(distances, "average", optimal_ordering=True))


def _node_colors(ax: Axes, nodes: pd.DataFrame, cmap: _style.Cmap) -> np.ndarray:
    """Each set's colour, with the key to it under the network."""
    if cmap is None and (nodes["direction"] == "mixed").mean() <= 0.25:
        used = _style.directions_in(nodes)
        dots = [Line2D([], [], marker="o", ls="", color=color) for color in used.values()]
        _style.legend(ax, dots, used, loc="lower center", ncols=3)
        return to_rgba_array(list(nodes["direction"].map(used)))
    strengths = strength(nodes["padj"])
    scale = ScalarMappable(Normalize(0, max(strengths.max(), 2)), cmap or _style.SEQUENTIAL)
    place = ax.inset_axes((-0.9, -np.ceil(nodes["theme"].max() / 2) / 2 - 0.4, 1.8, 0.1), transform=ax.transData)
    ax.figure.colorbar(scale, cax=place, orientation="horizontal").set_label("−log10 FDR", fontsize=_style.SMALL)
    place.tick_params(labelsize=_style.SMALL)
    return scale.to_rgba(strengths)


def _recurrent(drives: np.ndarray, count: int) -> np.ndarray:
    """The genes to show, in an order that keeps a set's genes together. Every set gets some, even if it shares none."""
    order = np.argsort(-drives.sum(axis=1), kind="stable")
    order = order[drives[order].any(axis=1)]
    turn = np.where(drives[order], drives[order].cumsum(axis=0), len(order)).min(axis=1, initial=len(order))
    chosen = order[np.argsort(turn > 2, kind="stable")[:count]]
    return chosen[np.lexsort(~drives[chosen].T[::-1])] if len(chosen) else chosen


def _cell_edges(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.arange(cells.shape[1] + 1) - 0.5, np.arange(cells.shape[0] + 1) - 0.5
