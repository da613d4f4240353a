"""Plots of a result table."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from pygsa._messages import check_choice, check_count, examples
from pygsa.analysis.findings import (
    analyses,
    analysis_columns,
    as_results,
    check_cut,
    check_distinct,
    passing,
    titles,
    within_analysis,
)
from pygsa.pl import _style
from pygsa.stats.arrays import TINY, Floats

_SHAPES = {"up": "^", "down": "v", "mixed": "o"}
_NOTHING = "No gene set to show"


def dotplot(
    table: pd.DataFrame | Mapping[str, pd.DataFrame],
    *,
    top: int = 15,
    gene_sets: Iterable[str] | None = None,
    by: str | None = None,
    alpha: float = 0.05,
    column: str = "padj",
    ax: Axes | None = None,
) -> Axes:
    """The strongest sets, in one analysis or across several. Significant dots have a black edge.

    For one analysis, a dot's position is the effect, its colour the significance and its area the set's size. Across
    analyses, its colour is the effect and its area the significance; a gap means that the set was not tested there.

    Parameters
    ----------
    table
        A result table, or a dict from a name to each of several.
    top
        How many sets to show. The analyses take turns to choose their strongest.
    gene_sets
        Show these sets instead, in this order.
    by
        The column that names the analyses. Tables made with ``Design(by=...)`` or ``tl.compare`` need none.
    alpha, column
        A row is significant when ``column`` is at most ``alpha``.
    """
    table, places = _side_by_side(table, by)
    table = table.assign(significant=passing(table, alpha, column), strength=_strength(table[column]))
    names = _strongest(table, top) if gene_sets is None else _named(table, gene_sets)
    shown = table[table["gene_set"].isin(names)]
    across = places != [""]
    ax = _style.axes(ax, 5.4 + (0.4 * len(places) if across else 2), _height(len(names)) + across)
    if shown.empty:
        return _style.say(ax, _NOTHING)

    rows, significance = names.get_indexer(shown["gene_set"]), f"−log₁₀ {column}"
    if across:
        x, measure, title = pd.Index(places).get_indexer(shown["where"]), shown["strength"], significance
        colors = _effect_colors(ax, shown)
        _style.label_columns(ax, places)
    else:
        x, measure, title = shown["effect"].to_numpy(), shown["size"], "genes"
        scale = ScalarMappable(Normalize(0, max(shown["strength"].max(), 2)), _style.SEQUENTIAL)
        colors = scale.to_rgba(shown["strength"].to_numpy())
        _style.colorbar(ax, scale, significance, 0.3)
        ax.axvline(0, color=_style.MUTED, linewidth=0.8, zorder=0)
        ax.set(xlabel="effect", xmargin=0.12)
    most = max(measure.max(), 2)
    # Tested scores may come without their sets' sizes.
    areas, edges = (
        _area(measure.to_numpy() + (not (across or measure.any())), most),
        np.where(shown["significant"], "black", _style.MUTED),
    )
    key = {}
    for direction, shape in _SHAPES.items():
        if (own := (shown["direction"] == direction).to_numpy()).any():
            ax.scatter(x[own], rows[own], areas[own], colors[own], marker=shape, edgecolors=edges[own], zorder=2)
            key[direction] = _marker(shape, 50)
    key[f"{column} ≤ {alpha:g}"] = _marker("o", 50, edge="black")
    for value in sorted({max(round(most / 4), 1), round(most)}) if measure.any() else []:
        key[f"{title} = {value}" if across else f"{value} {title}"] = _marker("o", _area(value, most))
    _style.legend(ax, list(key.values()), key, labelspacing=0.7)
    _style.label_rows(ax, titles(shown.drop_duplicates("gene_set").set_index("gene_set", drop=False).loc[names]))
    ax.grid(axis="y", color="#EEEEEE")
    ax.set_axisbelow(True)
    return ax


def barplot(
    table: pd.DataFrame,
    *,
    top: int = 15,
    gene_sets: Iterable[str] | None = None,
    alpha: float = 0.05,
    column: str = "padj",
    ax: Axes | None = None,
) -> Axes:
    """The significance of the strongest sets, coloured by direction. The options are those of :func:`dotplot`."""
    table = as_results(table)
    check_cut(table, alpha, column)
    table = table.assign(label=within_analysis(table, titles(table)))
    if gene_sets is None:
        check_count("top", top)
        # Each analysis has its own adjustment, so the order of p need not be that of the bars.
        shown = (table if column == "pval" else table.sort_values(column, kind="stable")).head(top)
    else:
        table = table.assign(place=_named(table, gene_sets).get_indexer(table["gene_set"]))
        shown = table[table["place"] >= 0].sort_values("place", kind="stable")
    ax = _style.axes(ax, 7, _height(len(shown)))
    if shown.empty:
        return _style.say(ax, _NOTHING)
    colors = [_style.DIRECTION_COLORS[direction] for direction in shown["direction"]]
    ax.barh(range(len(shown)), _strength(shown[column]), color=colors, height=0.7)
    key = {way: Patch(color=color) for way, color in _style.DIRECTION_COLORS.items() if color in colors}
    limit = ax.axvline(-np.log10(alpha), color="black", linestyle="--", linewidth=0.8)
    _style.legend(ax, [*key.values(), limit], [*key, f"{column} = {alpha:g}"])
    _style.label_rows(ax, list(shown["label"]))
    ax.set_xlabel(_style.literal(f"−log₁₀ {column}"))
    return ax


def volcano(
    table: pd.DataFrame, *, top: int = 8, alpha: float = 0.05, column: str = "padj", ax: Axes | None = None
) -> Axes:
    """Every set's effect against its p-value. The ``top`` strongest are named in the margin, where they cannot clash.

    Sets whose ``column`` is at most ``alpha`` are coloured by direction.
    """
    check_count("top", top, minimum=0)
    table = as_results(table)
    significant = passing(table, alpha, column)
    ax = _style.axes(ax, 8 if top else 5, 4.5)
    if table.empty:
        return _style.say(ax, _NOTHING)
    x, y = table["effect"].to_numpy(), _strength(table["pval"])
    key = {f"{column} > {alpha:g}": ax.scatter(x[~significant], y[~significant], 9, _style.MUTED, linewidths=0)}
    for direction, color in _style.DIRECTION_COLORS.items():
        if (own := significant & (table["direction"] == direction).to_numpy()).any():
            key[direction] = ax.scatter(x[own], y[own], 20, color, marker=_SHAPES[direction], linewidths=0)
    names = within_analysis(table, titles(table))
    # Names of points on the left come first, so that their lines pass above the other points.
    for place, row in enumerate(np.argsort(x[:top] >= 0, kind="stable")):
        spot = (1.04, 0.97 - place * min(0.1, 0.95 / top))
        text = _style.wrap(names[row], 40, 2 if top <= 10 else 1)
        line = {
            "arrowstyle": "-",
            "color": _style.DIRECTION_COLORS[table["direction"][row]],
            "lw": 0.4,
            "relpos": (0, 0.5),
        }
        ax.annotate(text, (x[row], y[row]), spot, textcoords=ax.transAxes, va="center", size=8, arrowprops=line)
    _style.legend(ax, list(key.values()), key, loc="lower left", bbox_to_anchor=(0, 1), ncols=4)
    ax.set(xlabel="effect", ylabel="−log₁₀ pval")
    return ax


def _side_by_side(tables: pd.DataFrame | Mapping[str, pd.DataFrame], by: str | None) -> tuple[pd.DataFrame, list[str]]:
    """One table whose column ``where`` names each row's analysis, and those names in order."""
    if isinstance(tables, Mapping) and not tables:
        raise ValueError("The dict of tables is empty. Give {name: table, ...}.")
    parts, places = [], []
    for name, given in tables.items() if isinstance(tables, Mapping) else [("", tables)]:
        table = as_results(given)
        if by is not None:
            check_choice("column", by, table.columns)
        where = analyses(table, dict.fromkeys([*([] if by is None else [by]), *analysis_columns(table)]))
        where = where.map({level: ", ".join(filter(None, (str(name), level))) for level in where.unique()})
        check_distinct(pd.Index(table["gene_set"])[pd.concat([where, table["gene_set"]], axis=1).duplicated()])
        parts.append(table.assign(where=where))
        places += sorted(where.unique()) or [str(name)]
    return as_results(pd.concat(parts, ignore_index=True)), list(dict.fromkeys(places))


def _strongest(table: pd.DataFrame, top: int) -> pd.Index:
    check_count("top", top)
    # Every analysis gets a turn, but one with nothing significant does not push out the findings of another.
    turns = np.lexsort((table.groupby("where").cumcount(), ~table["significant"]))
    return pd.Index(table["gene_set"].iloc[turns].unique()[:top], dtype=object)


def _named(table: pd.DataFrame, gene_sets: Iterable[str]) -> pd.Index:
    names = pd.Index([gene_sets] if isinstance(gene_sets, str) else map(str, gene_sets), dtype=object).unique()
    if len(unknown := names[~names.isin(table["gene_set"])]):
        raise ValueError(f"The table has no set {examples(unknown)}. Its sets are like {examples(table['gene_set'])}.")
    return names


def _effect_colors(ax: Axes, shown: pd.DataFrame) -> np.ndarray:
    effect, direction = shown["effect"].to_numpy(), shown["direction"]
    if shown["method"].nunique() > 1:
        # Each method has its own scale of effects, so only their directions can be compared.
        return np.array([_style.DIRECTION_COLORS[way] for way in direction])
    # An odds ratio is large for a set that goes down too, which red would misstate.
    signed = (np.where(direction == "up", effect, np.where(direction == "down", -effect, -np.abs(effect))) >= 0).all()
    # The scale runs past the largest effect, since its darkest colours would hide the black edges.
    most = 1.3 * np.abs(effect[np.isfinite(effect)]).max(initial=0) or 1
    limits = Normalize(-most if signed or (effect < 0).any() else 0, most)
    scale = ScalarMappable(limits, _style.DIVERGING if signed else _style.SEQUENTIAL)
    _style.colorbar(ax, scale, "effect", 0.3)
    return scale.to_rgba(effect)


def _strength(pvals: pd.Series) -> Floats:
    return -np.log10(np.maximum(pvals.to_numpy(), TINY))


def _area(value: Floats | float, most: float) -> Floats:
    return 20 + 130 * np.asarray(value) / most


def _marker(shape: str, area: Floats | float, edge: str = "none") -> Line2D:
    return Line2D([], [], marker=shape, ms=float(np.sqrt(area)), ls="", color=_style.MUTED, markeredgecolor=edge)


def _height(rows: int) -> float:
    return max(3.4, 1 + 0.3 * rows)
