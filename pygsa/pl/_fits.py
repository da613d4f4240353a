"""What the plots of multivariate fits share: checking the fit, and colouring its items by a column."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from pygsa._messages import examples
from pygsa.analysis.multivariate.blocks import text_index
from pygsa.pl import _style
from pygsa.stats.arrays import Floats


def check_fit(fit: object, kind: type, makers: str) -> None:
    """Refuse anything but the result that a plot draws."""
    if not isinstance(fit, kind):
        raise ValueError(
            f"This plot takes the result of {makers}, not a {type(fit).__name__}. "
            "A stored one is pygsa.tl.stored_fit(adata, key)."
        )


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
    looks = zip(_style.colors(len(groups.categories)), _style.markers(len(groups.categories)), strict=True)
    options = {"s": point_size(len(x)), "linewidth": 0, "zorder": 3} | options
    return [
        ax.scatter(x[groups.codes == code], y[groups.codes == code], color=shade, marker=marker, **options)
        for code, (shade, marker) in enumerate(looks)
    ]


def point_size(count: int) -> float:
    return float(np.clip(6000 / count, 3, 32))
