"""Plots of the genes that significant sets share."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from pygsa import tl
from pygsa._messages import check_count
from pygsa.analysis.findings import listed_genes, titles, within_analysis
from pygsa.pl import _style
from pygsa.tl import LeadingEdge, SetNetwork

_NOTHING = "No significant gene set to show"
_MOST_LINKS = 5000
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


def leading_edge(result: LeadingEdge | pd.DataFrame, *, top: int = 15, genes: int = 40, ax: Axes | None = None) -> Axes:
    """Which genes drive which sets: the ``top`` strongest sets against the ``genes`` that recur most among them.

    ``result`` is from :func:`pygsa.tl.leading_edge`, or a result table to pass through it with the default options.
    """
    check_count("top", top)
    check_count("genes", genes)
    table = (result if isinstance(result, LeadingEdge) else tl.leading_edge(result, top=top)).table
    labels, table = within_analysis(table, titles(table))[:top], table.head(top)
    names, incidence = listed_genes(table)
    drives = pd.DataFrame(incidence.astype(bool).toarray().T, index=names)
    drives = drives.iloc[_recurrent(drives.to_numpy(), genes)]
    ax = _style.axes(ax, 4.2 + 0.14 * max(len(drives), 10), max(2.5, 1.3 + 0.3 * len(table)))
    if drives.empty:
        return _style.say(ax, _NOTHING)
    directions = pd.Index(list(_style.DIRECTION_COLORS))
    cells = drives.to_numpy().T * (1 + directions.get_indexer(table["direction"]))[:, None]
    colors = ListedColormap(["#F3F3F3", *_style.DIRECTION_COLORS.values()])
    ax.pcolormesh(*_cell_edges(cells), cells, cmap=colors, vmin=0, vmax=3, edgecolors="white", linewidth=0.5)
    _style.label_rows(ax, labels)
    _style.label_columns(ax, list(drives.index), rotation=90)
    present = directions[directions.isin(table["direction"])]
    _style.legend(ax, [Patch(color=_style.DIRECTION_COLORS[way]) for way in present], present, "set")
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    return ax


def set_network(result: SetNetwork | pd.DataFrame, *, top: int = 12, ax: Axes | None = None) -> Axes:
    """The ``top`` strongest themes, each a cluster of sets around its ringed representative, with their links.

    ``result`` is from :func:`pygsa.tl.set_network`, or a result table to pass through it with the default options.
    Clusters stand in order of strength, and the distance between them means nothing. Of more than 5,000 links, an even
    sample is drawn.
    """
    check_count("top", top)
    network = result if isinstance(result, SetNetwork) else tl.set_network(result)
    themes, nodes = network.themes.head(top), network.nodes[network.nodes["theme"] <= top]
    rows = max(-(-len(themes) // 2), 1)
    ax = _style.axes(ax, 9, 0.8 + 0.85 * rows)
    if nodes.empty:
        return _style.say(ax, _NOTHING)

    # Two arcs leave the middle to the links and the sides to the names.
    sides, heights = np.arange(len(themes)) % 2 * 2 - 1, (rows - 1) / 2 - np.arange(len(themes)) // 2
    centres = sides * (2.2 - 1.9 * (2 * heights / rows) ** 2) + 1j * heights
    # A sunflower's spiral packs any number of sets evenly, with the strongest in the middle.
    rank, crowd = nodes.groupby("theme").cumcount().to_numpy(), max(themes["sets"].max(), 8)
    spots = centres[nodes["theme"] - 1] + 0.42 * np.sqrt(rank / crowd) * np.exp(1j * _GOLDEN_ANGLE * rank)
    points = np.column_stack([spots.real, spots.imag])
    ends = np.column_stack([nodes.index.get_indexer(network.edges[end]) for end in ("source", "target")])
    ends = ends[(ends >= 0).all(axis=1)]
    # More lines would only darken the same bundles.
    ends = ends[:: max(-(-len(ends) // _MOST_LINKS), 1)]
    faint = float(np.clip(8 / np.sqrt(len(ends) + 1), 0.03, 0.6))
    ax.add_collection(LineCollection(list(points[ends]), colors="#999999", linewidths=0.5, alpha=faint, zorder=1))
    colors, leads = nodes["direction"].map(_style.DIRECTION_COLORS), nodes["representative"].to_numpy()
    area = min(1100 / crowd, 60)
    for own, size, edge, width in ((~leads, area, "white", 0.3), (leads, area + 25, "black", 1.2)):
        ax.scatter(spots.real[own], spots.imag[own], size, list(colors[own]), edgecolors=edge, lw=width, zorder=2)
    for centre, side, label, count in zip(centres, sides, themes["label"], themes["sets"], strict=True):
        beside = centre.real + side * (0.42 * np.sqrt((count - 1) / crowd) + 0.15)
        ax.text(beside, centre.imag, _style.wrap(label, 32, 3), ha="left" if side > 0 else "right", va="center", size=9)
    key = {way: color for way, color in _style.DIRECTION_COLORS.items() if color in set(colors)}
    dots = [Line2D([], [], marker="o", ls="", color=color) for color in key.values()]
    _style.legend(ax, dots, key, loc="lower center", ncols=3)
    ax.set(xlim=(-5.3, 5.3), ylim=(-rows / 2 - 0.5, rows / 2), aspect="equal")
    ax.set_axis_off()
    return ax


def _recurrent(drives: np.ndarray, count: int) -> np.ndarray:
    """The genes to show, in an order that keeps a set's genes together. Every set gets some, even if it shares none."""
    order = np.argsort(-drives.sum(axis=1), kind="stable")
    order = order[drives[order].any(axis=1)]
    turn = np.where(drives[order], drives[order].cumsum(axis=0), len(order)).min(axis=1, initial=len(order))
    chosen = order[np.argsort(turn > 2, kind="stable")[:count]]
    return chosen[np.lexsort(~drives[chosen].T[::-1])] if len(chosen) else chosen


def _cell_edges(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.arange(cells.shape[1] + 1) - 0.5, np.arange(cells.shape[0] + 1) - 0.5
