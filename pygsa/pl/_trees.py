"""Drawing a tree, and a heatmap ordered by two."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from scipy.cluster import hierarchy

from pygsa.pl import _style
from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.multivariate import trees
from pygsa.stats.multivariate.distances import distances

_MOST_NAMED = 80


def heatmap_height(rows: int) -> float:
    return float(np.clip(0.15 * rows + 2, 4, 12))


def name_columns(ax: Axes, names: pd.Index, what: str) -> None:
    """Label each column, or say how many there are when the labels would overlap."""
    if len(names) <= _MOST_NAMED:
        _style.label_columns(ax, list(names), rotation=90)
    else:
        ax.set(xticks=[], xlabel=f"{len(names):,} {what}", xlim=(-0.5, len(names) - 0.5))


def draw_clustered(
    ax: Axes,
    table: pd.DataFrame,
    limit: float,
    label: str,
    cmap: _style.Cmap,
    *,
    distance: str = "euclidean",
    linkage: str = "average",
    groups: pd.Categorical | None = None,
    columns_are: str = "samples",
) -> None:
    """A signed heatmap with a tree above it and one on its left."""
    orders, bar = [], 0 if groups is None else 0.035
    for values, place, sideways in ((table, (-0.13, 0, 0.125, 1), True), (table.T, (0, 1.005 + bar, 1, 0.12), False)):
        if len(values) < 2:
            orders.append(np.arange(len(values)))
            continue
        merges = trees.build(distances(values.to_numpy(), distance), linkage)
        orders.append(hierarchy.leaves_list(merges))
        side = ax.inset_axes(place)
        draw_tree(side, merges, None, sideways)
        side.set_axis_off()
    table = table.iloc[orders[0], orders[1]]
    image = ax.imshow(table, cmap or _style.DIVERGING, vmin=-limit, vmax=limit, aspect="auto", interpolation="nearest")
    name_columns(ax, table.columns, columns_are)
    ax.yaxis.tick_right()
    if len(table) <= _MOST_NAMED:
        _style.label_rows(ax, list(table.index), 30, 1)
    else:
        ax.set_yticks([])
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    scale = ax.figure.colorbar(image, ax=ax, location="bottom", shrink=0.5, aspect=30, fraction=0.03, pad=0.02)
    scale.set_ticks(MaxNLocator(4, symmetric=True))
    scale.set_label(label, fontsize=_style.SMALL)
    scale.ax.tick_params(labelsize=_style.SMALL)
    if groups is not None:
        shades = to_rgba_array(_style.colors(len(groups.categories)))
        strip = ax.inset_axes((0, 1.005, 1, bar - 0.005))
        strip.imshow(shades[groups.codes[orders[1]]][None], aspect="auto", interpolation="nearest")
        strip.set_axis_off()
        handles = [Patch(color=shade) for shade in shades]
        _style.legend(ax, handles, groups.categories, loc="lower left", bbox_to_anchor=(1, 1), borderaxespad=0.2)


def draw_tree(ax: Axes, merges: Floats, codes: Ints | None, sideways: bool = False) -> None:
    """Drawn merge by merge, because SciPy's own drawing recurses, and fails on a deep tree."""
    count = len(merges) + 1
    place = np.concatenate([np.argsort(hierarchy.leaves_list(merges)), np.zeros(count - 1)])
    height = np.concatenate([np.zeros(count), merges[:, 2]])
    cluster = np.concatenate([np.full(count, -1) if codes is None else codes, np.zeros(count - 1, dtype=int)])
    lines, nodes = [], []
    for node, (a, b) in enumerate(merges[:, :2].astype(int), count):
        place[node], cluster[node] = (place[a] + place[b]) / 2, cluster[a] if cluster[a] == cluster[b] else -1
        lines += [[(place[i], height[i]), (place[i], height[node]), (place[node], height[node])] for i in (a, b)]
        nodes += [a, b]
    shades = np.array([*_style.colors(cluster.max() + 1), _style.MIXED])[cluster[nodes]]
    segments = np.array(lines)[:, :, ::-1] if sideways else np.array(lines)
    ax.add_collection(LineCollection(list(segments), colors=shades, linewidths=1.1 if count <= 200 else 0.5))
    top = 1.03 * height.max() or 1
    if sideways:
        ax.set(xlim=(top, 0), ylim=(count - 0.5, -0.5))
    else:
        ax.set(xlim=(-0.5, count - 0.5), ylim=(0, top))
