"""What the plots of multivariate fits share: checking the fit, and colouring its items by a column."""

from typing import Any, TypeVar

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes

from pygsa import tl
from pygsa._messages import check_choice, examples
from pygsa.analysis.multivariate.blocks import text_index
from pygsa.pl import _style
from pygsa.stats.arrays import Floats

Kind = TypeVar("Kind")


def as_fit(source: object, key: str | None, kind: type[Kind], makers: str) -> Kind:
    """The result that a plot draws: the one given, or the one that an AnnData holds under the key."""
    fit = tl.stored_fit(source, key) if isinstance(source, AnnData) and key is not None else source
    if not isinstance(fit, kind):
        raise ValueError(
            f"This plot takes the result of {makers}, or an AnnData and the key= of a stored one, "
            f"not this {type(fit).__name__}."
        )
    return fit


def column_of(source: object, color: str | pd.Series | None, axis: str = "obs") -> pd.Series | None:
    """The values to colour by, which may be named as a column of an AnnData."""
    if not (isinstance(color, str) and isinstance(source, AnnData)):
        return color  # type: ignore[return-value]
    check_choice(f"{axis} column", color, getattr(source, axis).columns)
    return getattr(source, axis)[color]


def name_points(ax: Axes, points: list[tuple[Any, ...]]) -> None:
    """Put each (name, x, y, colour) beside its point, where it stays inside the axes and covers no other name."""
    taken: list[Any] = []
    for name, x, y, shade in points:
        outward = 1 if x > 0 else -1
        for side, lift in ((outward, 0), (-outward, 0), (outward, 8), (outward, -8), (-outward, 8), (-outward, -8)):
            text = ax.annotate(_style.wrap(name, 20, 1), (x, y), (4 * side, lift), textcoords="offset points")
            text.set(ha="left" if side > 0 else "right", va="center", fontsize=_style.SMALL - 1, color=shade)
            box = text.get_window_extent().padded(1)
            if not box.count_overlaps(taken) and ax.bbox.x0 <= box.x0 and box.x1 <= ax.bbox.x1:
                taken.append(box)
                break
            text.remove()


def aligned(values: pd.Series, names: pd.Index) -> pd.Series:
    """The values of these samples or genes."""
    if not isinstance(values, pd.Series) or not names.isin(index := text_index(values.index)).any():
        raise ValueError(f"color must be a Series with a value for {examples(names, 3)}, such as adata.obs['group'].")
    return values if index.equals(names) else values.set_axis(index).reindex(names)


def categories(values: pd.Series, names: pd.Index) -> pd.Categorical:
    """The values of these items as categories, with one for those that have none."""
    groups = pd.Categorical(aligned(values, names)).remove_unused_categories()
    return groups.add_categories("(missing)").fillna("(missing)") if groups.isna().any() else groups


def scatter_groups(ax: Axes, x: Floats, y: Floats, groups: pd.Categorical, **options: Any) -> list[Any]:
    """Points with a colour and a marker for each category."""
    options = {"s": point_size(len(x)), "linewidth": 0, "zorder": 3} | options
    return [
        ax.scatter(x[groups.codes == code], y[groups.codes == code], color=shade, marker=marker, **options)
        for code, (shade, marker) in enumerate(_style.looks(len(groups.categories)))
    ]


def point_size(count: int) -> float:
    return float(np.clip(6000 / count, 3, 32))
