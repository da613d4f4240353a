"""The significance of a result's sets, as bars and as a volcano."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from pygsa._docstrings import PLOTS, documented
from pygsa._messages import check_count
from pygsa.pl import _style
from pygsa.pl._tables import NOTHING, Lineup, Source, chosen_sets, line_up, p_name, strength
from pygsa.stats.arrays import Floats


@documented(PLOTS)
def barplot(
    table: Source,
    *,
    key: str | None = None,
    top: int = 15,
    gene_sets: Iterable[str] | None = None,
    alpha: float = 0.05,
    column: str = "padj",
    ax: Axes | None = None,
    show: bool = False,
) -> Axes:
    """Draw the significance of the strongest sets as bars, coloured by direction.

    Parameters
    ----------
    top
        How many sets to show.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> ax = pygsa.pl.barplot(pygsa.tl.moderated_test(adata, "hallmark", design), top=10)
    """
    found = line_up(table, key, alpha, column)
    rows = found.table.assign(label=_row_labels(found))
    if gene_sets is None:
        check_count("top", top)
        # Each analysis has its own adjustment, so the order of p need not be that of the bars.
        shown = (rows if column == "pval" else rows.sort_values(column, kind="stable")).head(top)
    else:
        rows["place"] = chosen_sets(found.table, top, gene_sets, None).index.get_indexer(rows["gene_set"])
        shown = rows[rows["place"] >= 0].sort_values("place", kind="stable")
    ax = _style.axes(ax, _style.label_width(shown["label"]) + 4.4, _style.rows_height(len(shown)))
    if shown.empty:
        return _style.say(ax, NOTHING, show)
    colors = [_style.DIRECTION_COLORS[direction] for direction in shown["direction"]]
    ax.barh(range(len(shown)), shown["strength"], color=colors, height=0.7)
    entries = {way: Patch(color=color) for way, color in _style.directions_in(shown).items()}
    limit = ax.axvline(-np.log10(alpha), color="black", linestyle="--", linewidth=0.8)
    _style.legend(ax, [*entries.values(), limit], [*entries, f"{p_name(column)} = {alpha:g}"])
    _style.label_rows(ax, list(shown["label"]))
    ax.set_xlabel(_style.literal(f"−log10 {p_name(column)}"))
    return _style.done(ax, show)


@documented(PLOTS)
def volcano(
    table: Source,
    *,
    key: str | None = None,
    top: int = 8,
    alpha: float = 0.05,
    column: str = "padj",
    ax: Axes | None = None,
    show: bool = False,
) -> Axes:
    """Draw every set's effect against its p-value, with the significant sets coloured by direction.

    Parameters
    ----------
    top
        How many of the strongest sets to name.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> ax = pygsa.pl.volcano(pygsa.tl.moderated_test(adata, "hallmark", design))
    """
    check_count("top", top, minimum=0)
    found = line_up(table, key, alpha, column)
    if found.table["method"].nunique() > 1:
        raise ValueError("Each method has its own scale of effects. Pass one method's rows, or use pl.dotplot.")
    rows = found.table.assign(label=_row_labels(found), y=strength(found.table["pval"]))
    named = rows[np.isfinite(rows["effect"] + rows["y"])].head(top)
    sides = dict(list(named.groupby(np.where(named["effect"] < 0, -1, 1))))
    margins = sum(_style.label_width(part["label"], 34) for part in sides.values())
    ax = _style.axes(ax, 4.6 + margins, max(4.2, 1 + 0.3 * max(map(len, sides.values()), default=0)))
    if rows.empty:
        return _style.say(ax, NOTHING, show)
    rest, entries = rows[~rows["significant"]], {}
    entries[f"{p_name(column)} > {alpha:g}"] = ax.scatter(rest["effect"], rest["y"], 10, _style.MUTED, linewidths=0)
    for direction, color in _style.DIRECTION_COLORS.items():
        if len(own := rows[rows["significant"] & (rows["direction"] == direction)]):
            entries[direction] = ax.scatter(own["effect"], own["y"], 18, color, linewidths=0)
    ax.set(xlabel=found.effect, ylabel="−log10 p")
    for side, part in sides.items():
        _name_in_margin(ax, part, int(side))
    _style.legend(ax, list(entries.values()), entries, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4)
    return _style.done(ax, show)


def _row_labels(found: Lineup) -> pd.Series:
    return found.table["label"] + (" (" + found.table["where"] + ")" if len(found.places) > 1 else "")


def _name_in_margin(ax: Axes, rows: pd.DataFrame, side: int) -> None:
    """Names at the height of their points, or as near as they fit, so that the lines are level and do not cross."""
    edge = 1.03
    if side < 0:
        # The axis is in the left margin, so room is made inside it.
        edge = min(_style.label_width(rows["label"], 34) * ax.figure.dpi / ax.get_window_extent().width, 0.42)
        low, high = ax.get_xlim()
        ax.set_xticks([tick for tick in ax.get_xticks() if low <= tick <= high])
        ax.set_xlim(high - (high - low) / (0.98 - edge), high)
    rows = rows.assign(outward=side * rows["effect"]).sort_values(["y", "outward"], ascending=[False, True])
    heights = _apart(np.interp(rows["y"], ax.get_ylim(), (0, 1)), min(0.085, 0.95 / len(rows)))
    line = {"arrowstyle": "-", "color": "#999999", "lw": 0.5, "relpos": (side < 0, 0.5), "shrinkB": 2.5}
    for label, x, y, height in zip(rows["label"], rows["effect"], rows["y"], heights, strict=True):
        spot, align = (edge, height), "right" if side < 0 else "left"
        look: dict[str, Any] = {"ha": align, "va": "center", "size": _style.SMALL, "linespacing": 0.95}
        ax.annotate(_style.wrap(label, 34), (x, y), spot, textcoords=ax.transAxes, arrowprops=line, **look)


def _apart(heights: Floats, gap: float) -> Floats:
    """Falling heights from 0 to 1, moved until they are so far apart."""
    steps = gap * np.arange(len(heights))
    return np.maximum(np.minimum.accumulate(heights + steps) - steps, gap / 2 + steps[::-1])
