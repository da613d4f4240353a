"""A pathway's graph, coloured by change."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import CenteredNorm
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csgraph

from pygsa._docstrings import PLOTS, documented
from pygsa._messages import check_choice, check_count
from pygsa.pl import _style
from pygsa.sets.identifiers import as_identifiers
from pygsa.sets.pathways import Pathways
from pygsa.stats.arrays import Floats, Ints

# For each sign: its name, arrow, line and colour.
_EDGES = {
    1: ("activates", "-|>", "-", "#444444"),
    -1: ("inhibits", "|-|,widthA=0,widthB=0.4", "-", _style.PALETTE[2]),
    0: ("linked", "-", ":", "#999999"),
}


@documented(PLOTS)
def pathway_graph(
    changes: pd.Series | pd.DataFrame,
    pathways: Pathways,
    *,
    gene_set: str,
    top: int = 40,
    cmap: _style.Cmap = None,
    ax: Axes | None = None,
    show: bool = False,
) -> Axes:
    """Draw one pathway, with each gene coloured by its change, or grey if it was not measured.

    Parameters
    ----------
    changes
        A signed value by gene, or the table of :func:`pygsa.tl.gene_stats`, whose ``effect`` is drawn.
    top
        The most genes to draw. In a larger pathway they are the most changed ones, and their neighbours.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> targets = ["CXCL8", "CXCL2", "IL6", "ICAM1", "SOD2", "TNFAIP3", "NFKBIA"]
    >>> edges = [("NFKBIA", "RELA", -1), *[("RELA", gene, 1) for gene in targets]]
    >>> pathways = pygsa.Pathways({"NF-kB": edges})
    >>> ax = pygsa.pl.pathway_graph(pygsa.tl.gene_stats(adata, design), pathways, gene_set="NF-kB")
    """
    if not isinstance(pathways, Pathways):
        raise ValueError("pathway_graph needs pathways with edges. Read them with io.read_pathways.")
    check_choice("pathway", gene_set, pathways)
    check_count("top", top)
    if isinstance(changes, pd.DataFrame):
        check_choice("column", "effect", changes.columns)
        changes = changes["effect"]
    if (genes := as_identifiers(changes.index)).has_duplicates:
        raise ValueError("changes has several values for a gene. Take one cell type or contrast at a time.")
    graph, title = pathways.graph(gene_set), pathways.descriptions[gene_set] or gene_set
    values = changes.set_axis(genes).reindex(graph.genes).to_numpy(dtype=float)
    shown = _most_changed(graph.links, np.nan_to_num(np.abs(values), nan=-1), top)
    ax = _style.axes(ax, 9, 6.5)
    if not len(shown):
        return _style.say(ax, "This pathway has no genes.", show)
    links, signs = graph.links[shown][:, shown], graph.signs[shown][:, shown].toarray()
    points = _layout(links)
    scale = ScalarMappable(CenteredNorm(halfrange=np.nan_to_num(np.abs(values)).max() or 1), cmap or _style.DIVERGING)
    boxes = [_box(ax, point, graph.genes[i], values[i], scale) for point, i in zip(points, shown, strict=True)]
    for source, target in zip(*links.nonzero(), strict=True):
        if signs[source, target] or (source < target and not signs[target, source]):
            _, arrow, line, color = _EDGES[int(signs[source, target])]
            look: dict[str, Any] = {
                "arrowstyle": arrow,
                "linestyle": line,
                "color": color,
                "linewidth": 0.7,
                "mutation_scale": 9,
            }
            ends = {"patchA": boxes[source], "patchB": boxes[target], "connectionstyle": "arc3,rad=0.12"}
            ax.add_artist(FancyArrowPatch(points[source], points[target], zorder=1, **look, **ends))
    keys = [
        Line2D([], [], ls=line, color=color, marker=m)
        for (*_, line, color), m in zip(_EDGES.values(), ">| ", strict=True)
    ]
    _style.legend(ax, keys, [edge[0] for edge in _EDGES.values()])
    _style.colorbar(ax, scale, "change")
    part = f" ({len(shown)} of {len(values)} genes)" if len(shown) < len(values) else ""
    ax.set_title(_style.wrap(title, 70) + part, loc="left")
    ax.set(xlim=(points[:, 0].min() - 1, points[:, 0].max() + 1), ylim=(points[:, 1].min() - 1, points[:, 1].max() + 1))
    ax.set_axis_off()
    return _style.done(ax, show)


def _box(ax: Axes, point: Floats, gene: str, value: float, scale: ScalarMappable) -> Any:
    fill = _style.MUTED if np.isnan(value) else scale.to_rgba(np.array(value))
    frame = {"boxstyle": "round,pad=0.25", "facecolor": fill, "edgecolor": "#666666", "linewidth": 0.5}
    place: dict[str, Any] = {"ha": "center", "va": "center", "size": _style.SMALL, "zorder": 2, "bbox": frame}
    label = ax.text(point[0], point[1], _style.wrap(gene, 10, 2), color=_style.ink_on(fill), **place)
    return label.get_bbox_patch()


def _most_changed(links: sparse.csr_array, change: Floats, count: int) -> Ints:
    """Half the places go to the most changed genes, and the rest to those that touch most of them."""
    strongest = np.zeros(len(change), dtype=int)
    strongest[np.argsort(-change, kind="stable")[: -(-count // 2)]] = 1
    return np.sort(np.lexsort((-change, -(links @ strongest), -strongest))[:count])


def _layout(links: sparse.csr_array) -> Floats:
    """Places whose distances follow the graph's (stress majorisation), moved onto a grid so that no names overlap."""
    distances = csgraph.shortest_path(links, unweighted=True)
    distances[np.isinf(distances)] = distances[np.isfinite(distances)].max() + 1
    weights = np.divide(1, distances**2, out=np.zeros_like(distances), where=distances > 0)
    solve = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights)
    points = np.random.default_rng(0).normal(size=(len(distances), 2))
    for _ in range(300):
        pull = weights * distances / (np.linalg.norm(points[:, None] - points, axis=2) + 1e-9)
        points = solve @ (pull.sum(axis=1)[:, None] * points - pull @ points)
    columns = max(round(np.sqrt(2 * len(points))), 2)
    rows = -(-3 * len(points) // columns)
    grid = np.array([(column + row % 2 / 2, row) for row in range(rows) for column in range(columns)])
    # Ranks spread the crowded middle and pull in the loose genes.
    points = points.argsort(axis=0).argsort(axis=0) / len(points) * grid.max(axis=0)
    return grid[linear_sum_assignment(np.square(points[:, None] - grid).sum(axis=2))[1]]
