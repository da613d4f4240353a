"""The strongest sets as dots, in one analysis or across several."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from pygsa._docstrings import PLOTS, documented
from pygsa.analysis.findings import has_intervals
from pygsa.pl import _style
from pygsa.pl._tables import NOTHING, Source, chosen_sets, line_up, p_name, sign_is_direction
from pygsa.stats.arrays import Floats


@documented(PLOTS)
def dotplot(
    table: Source | Mapping[str, pd.DataFrame],
    *,
    key: str | None = None,
    top: int = 15,
    gene_sets: Iterable[str] | None = None,
    sort: str | None = None,
    by: str | None = None,
    order: Iterable[object] | None = None,
    alpha: float = 0.05,
    column: str = "padj",
    cmap: _style.Cmap = None,
    ax: Axes | None = None,
    show: bool = False,
) -> Axes:
    """Draw the strongest sets as dots, in one analysis or across several cell types, contrasts or methods.

    For one analysis, a dot's position shows the effect, its colour the significance and its area the set's size. Across
    analyses, its colour shows the effect and its area the significance, and a cross means that the set was not tested
    there. Significant dots have a black edge. If the sign of the effect is not the direction of the change, as with an
    odds ratio, triangles point up or down.

    Parameters
    ----------
    table
        A result table, a dict from a name to each of several, or an AnnData together with ``key``.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> table = pygsa.tl.moderated_test(adata, "hallmark", design)
    >>> ax = pygsa.pl.dotplot(table)
    >>> ax.figure.savefig("hallmarks.pdf")
    """
    found = line_up(table, key, alpha, column, by, order)
    labels, places = chosen_sets(found.table, top, gene_sets, sort), found.places
    shown = found.table[found.table["gene_set"].isin(labels.index)]
    across, significance = len(places) > 1, f"−log10 {p_name(column)}"
    width = _style.label_width(labels) + (2.1 + 0.36 * len(places) if across else 4.6)
    ax = _style.axes(ax, width, _style.rows_height(len(labels), least=3.9) + 0.7 * across)
    if shown.empty:
        return _style.say(ax, NOTHING, show)

    rows = labels.index.get_indexer(shown["gene_set"])
    if across:
        x, measure = pd.Index(places).get_indexer(shown["where"]), shown["strength"].to_numpy()
        colors, entries = _effect_colors(ax, shown, found.effect, cmap)
        entries |= _mark_untested(ax, x, rows, (len(labels), len(places)))
        _style.label_columns(ax, places)
    else:
        x, measure, entries = shown["effect"].to_numpy(), shown["size"].to_numpy(), {}
        scale = ScalarMappable(Normalize(0, max(shown["strength"].max(), 2)), cmap or _style.SEQUENTIAL)
        colors = scale.to_rgba(shown["strength"].to_numpy())
        _style.colorbar(ax, scale, significance, 0.28)
        if has_intervals(shown):
            ax.hlines(rows, shown["low"], shown["high"], color=_style.MIXED, linewidth=0.9, zorder=1)
        ax.axvline(0, color=_style.MUTED, linewidth=0.8, zorder=0)
        ax.set(xlabel=found.effect, xmargin=0.1)
        ax.set_title(_style.wrap(places[0]), size=10)
        ax.grid(axis="y", color="#EEEEEE")

    ways = list(_style.directions_in(shown))
    pointed = ways != ["mixed"] and shown["method"].nunique() == 1 and not sign_is_direction(shown)
    shapes = shown["direction"].map(_style.SHAPES).to_numpy() if pointed else np.full(len(shown), "o")
    most = max(np.nanmax(measure, initial=0), 2)
    areas, edges = (
        _area(measure if across or measure.any() else measure + 1, most),
        np.where(shown["significant"], "black", _style.MUTED),
    )
    for shape in np.unique(shapes):
        own = shapes == shape
        ax.scatter(x[own], rows[own], areas[own], colors[own], marker=shape, edgecolors=edges[own], lw=0.9, zorder=2)
    usual = _style.SHAPES[ways[0]] if pointed else "o"
    entries = {way: _marker(_style.SHAPES[way], 70) for way in ways if pointed} | entries
    entries[f"{p_name(column)} ≤ {alpha:g}"] = _marker(usual, 70, edge="black")
    # Tested scores may come without their sets' sizes.
    for value in _round_values(most) if measure.any() else []:
        name = f"{p_name(column)} {10.0**-value:.0g}" if across else f"{value:,.0f} genes"
        entries[name] = _marker(usual, _area(value, most))
    _style.legend(ax, list(entries.values()), entries, labelspacing=1, handlelength=2)
    _style.label_rows(ax, list(labels))
    ax.set_axisbelow(True)
    return _style.done(ax, show)


@documented(PLOTS)
def effects(
    table: Source | Mapping[str, pd.DataFrame],
    *,
    key: str | None = None,
    top: int = 8,
    gene_sets: Iterable[str] | None = None,
    sort: str | None = None,
    by: str | None = None,
    order: Iterable[object] | None = None,
    alpha: float = 0.05,
    column: str = "padj",
    ax: Axes | None = None,
    show: bool = False,
) -> Axes:
    """Draw each set's effect in each contrast or cell type, with its confidence interval if the test gives one.

    It shows whether a set that is significant in one analysis really changes less in the others. Filled marks are
    significant.

    Parameters
    ----------
    table
        A result table, a dict from a name to each of several, or an AnnData together with ``key``.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> halves = {"first": adata[::2], "second": adata[1::2]}
    >>> tables = {name: pygsa.tl.moderated_test(half, "hallmark", design) for name, half in halves.items()}
    >>> ax = pygsa.pl.effects(tables)
    """
    found = line_up(table, key, alpha, column, by, order)
    if found.table["method"].nunique() > 1:
        raise ValueError("Each method has its own scale of effects. Pass one method's rows, or use pl.dotplot.")
    labels, places = chosen_sets(found.table, top, gene_sets, sort), found.places
    shown, count = found.table[found.table["gene_set"].isin(labels.index)], len(places)
    height = _style.rows_height(len(labels) * max(1, 0.4 * count + 0.3), least=1.4 + 0.2 * count)
    ax = _style.axes(ax, _style.label_width(labels) + 5, height)
    if shown.empty:
        return _style.say(ax, NOTHING, show)

    entries = {}
    for i, (place, (color, shape)) in enumerate(zip(places, _style.looks(count), strict=True)):
        own = shown[shown["where"] == place]
        y = labels.index.get_indexer(own["gene_set"]) + 0.8 * ((i + 0.5) / count - 0.5)
        inks = np.full(len(own), color) if count > 1 else own["direction"].map(_style.DIRECTION_COLORS).to_numpy()
        if has_intervals(own):
            ax.hlines(y, own["low"], own["high"], colors=list(inks), linewidth=1.2)
        fills = list(np.where(own["significant"], inks, "white"))
        ax.scatter(own["effect"], y, 30, marker=shape, facecolors=fills, edgecolors=list(inks), zorder=3)
        entries[place] = Line2D([], [], color=color, marker=shape, markersize=5.5)
    if count == 1:
        ax.set_title(_style.wrap(places[0]), size=10)
        ways = _style.directions_in(shown)
        entries = {way: Line2D([], [], color=ink, marker="o", markersize=5.5) for way, ink in ways.items()}
    if not shown["significant"].all():
        hollow = Line2D([], [], ls="", marker="o", markersize=5.5, color=_style.MIXED, markerfacecolor="white")
        entries[f"{p_name(column)} > {alpha:g}"] = hollow
    for row in range(0, len(labels), 2):
        ax.axhspan(row - 0.5, row + 0.5, color="#F4F4F4", linewidth=0, zorder=0)
    ax.axvline(0, color=_style.MIXED, linewidth=0.8, zorder=1)
    _style.legend(ax, list(entries.values()), entries)
    _style.label_rows(ax, list(labels))
    ax.set_xlabel(found.effect)
    return _style.done(ax, show)


def _effect_colors(
    ax: Axes, shown: pd.DataFrame, name: str, cmap: _style.Cmap
) -> tuple[np.ndarray, dict[str, Patch | Line2D]]:
    """Each dot's colour, and any entries for the legend."""
    if shown["method"].nunique() > 1:
        # Each method has its own scale of effects, so only their directions can be compared.
        used = _style.directions_in(shown)
        colors = to_rgba_array(list(shown["direction"].map(used)), np.where(shown["significant"], 1, 0.4))
        return colors, {way: _marker("o", 70, color=used[way]) for way in used}
    effect, signed = shown["effect"].to_numpy(), sign_is_direction(shown)
    # The scale runs past the largest effect, since its darkest colours would hide the black edges.
    most = 1.15 * np.abs(effect[np.isfinite(effect)]).max(initial=0) or 1
    limits = Normalize(-most if signed or (effect < 0).any() else 0, most)
    scale = ScalarMappable(limits, cmap or (_style.DIVERGING if signed else _style.SEQUENTIAL))
    _style.colorbar(ax, scale, name, 0.28)
    return scale.to_rgba(effect), {}


def _mark_untested(ax: Axes, x: np.ndarray, rows: np.ndarray, shape: tuple[int, int]) -> dict[str, Patch | Line2D]:
    untested = np.ones(shape, dtype=bool)
    untested[rows, x] = False
    if not untested.any():
        return {}
    return {"not tested": ax.plot(*np.nonzero(untested)[::-1], "x", color=_style.MUTED, markersize=4)[0]}


def _round_values(most: float) -> list[int]:
    """For the legend of sizes, the last three of 1, 2, 5, 10, 20, … that are not far past the largest."""
    series = (digit * 10**power for power in range(int(np.log10(most)) + 2) for digit in (1, 2, 5))
    return [value for value in series if value <= 1.15 * most][-3:]


def _area(value: Floats | float, most: float) -> Floats:
    return 35 + 215 * np.asarray(value) / most


def _marker(shape: str, area: Floats | float, edge: str = "none", color: str = _style.MUTED) -> Line2D:
    return Line2D([], [], marker=shape, ms=float(np.sqrt(area)), ls="", color=color, markeredgecolor=edge)
