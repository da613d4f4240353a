"""The strongest terms in their place on the ontology's graph."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle

from pygsa._docstrings import PLOTS, documented
from pygsa._messages import check_choice, check_count, examples
from pygsa.analysis.findings import as_results
from pygsa.analysis.stored import table_and_params
from pygsa.pl import _style
from pygsa.pl._layers import place
from pygsa.pl._tables import Source, p_name
from pygsa.sets.ontology import Ontology
from pygsa.stats.arrays import TINY, Floats

# The room for one term in inches, and the share of it that the box fills.
_CELL, _BOX = np.array([1.35, 1.1]), np.array([0.92, 0.55])
_FONT = 7.5
_MOST_TERMS = 200
_EDGE_STYLES = {"is a": "-", "part of": "--", "regulates": ":", "other": "-."}


@documented(PLOTS)
def go_graph(
    table: Source,
    ontology: Ontology,
    *,
    key: str | None = None,
    top: int = 5,
    gene_sets: Iterable[str] | None = None,
    column: str = "pval",
    cmap: _style.Cmap = None,
    ax: Axes | None = None,
    show: bool = False,
) -> Axes:
    """Draw the strongest terms in their place in the ontology, with all the terms above them, coloured by p-value.

    The chosen terms have a heavy border, and terms that were not tested are white. An edge that a longer path
    implies is left out. Without ``ax``, the figure grows with the graph, so that the text stays legible.

    Parameters
    ----------
    table
        The result of one analysis, by any test, that had the ontology as its gene sets. Or an AnnData together with
        ``key``.
    ontology
        That ontology.
    top
        How many terms to choose, by p-value.
    gene_sets
        Choose these terms instead.
    column
        The p-values to colour by, such as ``"padj"`` or ``"pval_classic"``.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> go = pygsa.datasets.go("CC")
    >>> ax = pygsa.pl.go_graph(pygsa.tl.topgo(adata, go, design), go, top=2)
    """
    pvals, chosen = _choose(table_and_params(table, key)[0], ontology, top, gene_sets, column)
    if not chosen:
        return _style.say(_style.axes(ax), "No term to show", show)
    terms = ontology.ancestors(chosen)
    if len(terms) > _MOST_TERMS:
        raise ValueError(f"With their ancestors, these are {len(terms):,} terms, too many to read. Choose fewer.")
    graph = ontology.graph(terms)
    # A term's lineage holds itself, so an edge is implied when two of its parents lead to the same one.
    lower, upper = ((graph.parents.astype(int) @ graph.lineage).multiply(graph.parents) == 1).nonzero()
    x, routes = place(graph.level - 1, list(zip(upper, lower, strict=True)))
    across = np.concatenate([x, *routes])
    left, right, depth = across.min() - 0.5, across.max() + 0.5, graph.level.max()
    size = _CELL * [right - left, depth]
    ax = _style.axes(ax, size[0] + 1.5, max(size[1] + 0.1, 3))
    ax.set(xlim=(left, right), ylim=(depth + 0.5, 0.5), aspect=_CELL[1] / _CELL[0])
    ax.set_axis_off()

    edges = ontology.edges
    relation = edges[edges["child"].isin(terms)].groupby(["child", "parent"])["relation"].min().map(_kind)
    kinds = [relation[terms[child], terms[parent]] for child, parent in zip(lower, upper, strict=True)]
    for route, parent, kind in zip(routes, upper, kinds, strict=True):
        heights = graph.level[parent] + np.arange(len(route))[:, None] + _BOX[1] * np.array([-0.5, 0.5])
        ax.plot(np.repeat(route, 2)[1:-1], heights.ravel()[1:-1], _EDGE_STYLES[kind], color=_style.MIXED, lw=0.8)
    entries: dict[str, Patch | Line2D] = {"chosen": Patch(facecolor="white", edgecolor="black", linewidth=2)}
    entries |= {
        kind: Line2D([], [], ls=ls, color=_style.MIXED, lw=0.8) for kind, ls in _EDGE_STYLES.items() if kind in kinds
    }
    _style.legend(ax, list(entries.values()), entries)
    shown = pvals.reindex(terms)
    scale = ScalarMappable(Normalize(0, np.fmax(-np.log10(shown.min()), 2)), cmap or "YlOrRd")
    _style.colorbar(ax, scale, f"−log10 {p_name(column)}", min(1.5 / size[1], 0.4))

    # Given axes can be of any size, and the text must fit its boxes.
    ax.figure.figure.draw_without_rendering()  # type: ignore[union-attr]
    font = _FONT * min(ax.get_window_extent().width / ax.figure.dpi / size[0], 1.3)
    for term, center in zip(terms, np.column_stack([x, graph.level]), strict=True):
        _box(ax, center, term, ontology.descriptions[term], shown[term], scale, term in chosen, font)
    return _style.done(ax, show)


def _choose(
    table: pd.DataFrame, ontology: Ontology, top: int, gene_sets: Iterable[str] | None, column: str
) -> tuple[pd.Series, list[str]]:
    """Each tested term's p-value, and the terms to show."""
    if not isinstance(ontology, Ontology):
        raise ValueError(f"go_graph needs the Ontology that was tested, not a {type(ontology).__name__}.")
    table = as_results(table)
    check_choice("column of p-values", column, [name for name in table if str(name).startswith(("pval", "padj"))])
    check_count("top", top)
    if (repeated := table["gene_set"].duplicated()).any():
        raise ValueError(
            f"The table holds several analyses: {examples(table['gene_set'][repeated], 1)} stands more than once. "
            "Pass the rows of one group or method."
        )
    pvals = table.set_index("gene_set")[column].clip(lower=TINY)
    if gene_sets is None:
        return pvals, list(table["gene_set"].head(top))
    return pvals, [gene_sets] if isinstance(gene_sets, str) else list(gene_sets)


def _kind(relation: str) -> str:
    return next((kind for kind in _EDGE_STYLES if relation.replace("_", " ").endswith(kind)), "other")


def _box(
    ax: Axes, center: Floats, term: str, name: str, pval: float, scale: ScalarMappable, chosen: bool, font: float
) -> None:
    tested = not np.isnan(pval)
    fill = tuple(scale.to_rgba(np.array([-np.log10(pval)]))[0]) if tested else (1, 1, 1, 1)
    edge, width = ("black", font / 4) if chosen else (_style.MIXED, 0.5)
    ax.add_patch(Rectangle(tuple(center - _BOX / 2), *_BOX, facecolor=fill, edgecolor=edge, linewidth=width, zorder=3))
    look: dict[str, Any] = {
        "ha": "center",
        "va": "center",
        "color": _style.ink_on(fill),
        "zorder": 4,
        "in_layout": False,
    }
    ax.text(center[0], center[1] - 0.06, _style.wrap(name or term, 20, 3), fontsize=font, linespacing=1, **look)
    facts = [_style.wrap(term, 13, 1)] * bool(name) + [f"p {pval:.2g}"] * tested
    ax.text(center[0], center[1] + 0.2, "  ".join(facts), fontsize=0.85 * font, **look)
