"""Plots of the components from PCA, CCA and PLS."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.patches import Circle
from matplotlib.ticker import MaxNLocator

from pygsa._messages import check_count
from pygsa.analysis.multivariate.fits import Components, PairedComponents, component_name
from pygsa.pl import _style
from pygsa.pl._fits import aligned, categories, check_fit, point_size, scatter_groups
from pygsa.pl._trees import draw_clustered, heatmap_height

_ANY, _PAIRED = "tl.pca, tl.cca or tl.pls", "tl.cca or tl.pls"


def scree(fit: Components, *, top: int = 20, ax: Axes | None = None) -> Axes:
    """The share of the variance in each of the first components. Those that a PCA did not keep are grey."""
    check_fit(fit, Components, _ANY)
    check_count("top", top)
    table = (fit.summary if fit.spectrum is None else fit.spectrum).iloc[:top]
    ax, numbers = _style.axes(ax, 5.5, 3.5), np.arange(1, len(table) + 1)
    if isinstance(fit, PairedComponents):
        first = ax.bar(numbers - 0.2, table["variance_ratio"], 0.4, color=_style.DOWN)
        second = ax.bar(numbers + 0.2, table["other_variance_ratio"], 0.4, color=_style.UP)
        _style.legend(ax, [first[0], second[0]], ["first block", "second block"])
    else:
        ax.bar(numbers, table["variance_ratio"], color=np.where(numbers <= len(fit.summary), _style.DOWN, _style.MUTED))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
    ax.set(xlabel="Component", ylabel="Share of the variance", xlim=(0.4, len(table) + 0.6))
    return ax


def samples(
    fit: Components,
    *,
    color: pd.Series | None = None,
    components: tuple[int, int] = (1, 2),
    other: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """The samples on two components, of the second block if ``other``, coloured by a column of ``obs``.

    A PLS-DA separates its training samples even in noise, so the title gives its held-out error.
    """
    check_fit(fit, *((PairedComponents, _PAIRED) if other else (Components, _ANY)))
    prefix = "other_" if other else ""
    scores = getattr(fit, f"{prefix}scores")
    ax = _style.axes(ax, 5.8, 4.3)
    if lone := scores.shape[1] == 1 and tuple(components) == (1, 2):
        x, y = scores.iloc[:, 0].to_numpy(), np.arange(len(scores), dtype=float)
    else:
        x, y = (scores[component_name(fit, number)].to_numpy() for number in components)
    values = None if color is None else aligned(color, scores.index)
    if values is None:
        ax.scatter(x, y, point_size(len(x)), color=_style.DOWN, linewidth=0)
    elif pd.api.types.is_numeric_dtype(values) and values.nunique() > len(_style.PALETTE):
        numbers = values.to_numpy(dtype=float, na_value=np.nan)
        shades = colormaps[_style.SEQUENTIAL].with_extremes(bad=_style.MUTED)
        points = ax.scatter(x, y, point_size(len(x)), numbers, cmap=shades, linewidth=0, plotnonfinite=True)
        _style.colorbar(ax, points, values.name or "")
    else:
        groups = categories(values, scores.index)
        _style.legend(ax, scatter_groups(ax, x, y, groups), groups.categories, values.name or "")
    shares = fit.summary[f"{prefix}variance_ratio"]
    titles = [f"Component {number} ({shares.iloc[number - 1]:.0%})" for number in components[: 2 - lone]]
    ax.set(xlabel=titles[0], ylabel="Sample" if lone else titles[1])
    if fit.params.get("discriminant"):
        error = fit.params["performance"].get("balanced_error_rate")
        ax.set_title("Not cross-validated" if error is None else f"Held-out balanced error {error:.0%}", fontsize=10)
    return ax


def loadings(
    fit: Components, component: int = 1, *, top: int = 20, other: bool = False, ax: Axes | None = None
) -> Axes:
    """The variables that make up a component: the largest loadings of a PCA, or the largest weights of a CCA or PLS."""
    check_fit(fit, *((PairedComponents, _PAIRED) if other else (Components, _ANY)))
    check_count("top", top)
    if isinstance(fit, PairedComponents):
        values, what = fit.selected(component, other=other), "Weight"
    else:
        values, what = fit.loadings[component_name(fit, component)], "Loading"
    values = values[values.abs().nlargest(top).index].sort_values(ascending=False)
    ax = _style.axes(ax, 5, 1 + 0.2 * max(len(values), 4))
    ax.barh(range(len(values)), values, color=np.where(values > 0, _style.UP, _style.DOWN))
    ax.axvline(0, color=_style.MIXED, linewidth=0.8)
    _style.label_rows(ax, list(values.index), lines=1)
    ax.set_xlabel(f"{what} in component {component}")
    return ax


def correlation_circle(
    fit: Components, *, components: tuple[int, int] = (1, 2), top: int = 10, ax: Axes | None = None
) -> Axes:
    """Each variable at its correlations with two components. Variables near the rim and each other go together.

    Each block's ``top`` outermost variables are named where there is room. A sparse fit shows only those it selected.
    """
    check_fit(fit, Components, _ANY)
    check_count("top", top, minimum=0)
    columns = [component_name(fit, number) for number in components]
    tables = _used_correlations(fit, columns)
    ax = _style.axes(ax, 6.6, 5.4)
    for radius in (0.5, 1):
        ax.add_patch(Circle((0, 0), radius, fill=False, color=_style.MUTED))
    ax.axhline(0, color=_style.MUTED, linewidth=0.6, zorder=0)
    ax.axvline(0, color=_style.MUTED, linewidth=0.6, zorder=0)
    labels = [f"Correlation with component {number}" for number in components]
    ax.set(xlim=(-1.25, 1.25), ylim=(-1.1, 1.1), aspect="equal", xlabel=labels[0], ylabel=labels[1])
    handles, wanted = [], []
    for table, shade, marker in zip(tables, _style.PALETTE, _style.MARKERS, strict=False):
        size = point_size(len(table)) / 1.5
        x, y = table.to_numpy().T
        handles.append(ax.scatter(x, y, size, color=shade, marker=marker, linewidth=0, alpha=0.7))
        wanted += [(name, *table.loc[name], shade) for name in (table**2).sum(axis=1).nlargest(top).index]
    if len(handles) > 1:
        _style.legend(ax, handles, ["first block", "second block"])
    _name_points(ax, wanted)
    return ax


def cross_block_heatmap(fit: PairedComponents, *, top: int = 40, ax: Axes | None = None) -> Axes:
    """The correlations between the blocks that the components carry (González et al. 2012), clustered.

    Each block's ``top`` most strongly linked variables are shown; for a sparse fit, from those that it selected.
    """
    check_fit(fit, PairedComponents, _PAIRED)
    check_count("top", top)
    tables = _used_correlations(fit, list(fit.scores.columns))
    rows, columns = (table.loc[(table**2).sum(axis=1).nlargest(top).index] for table in tables)
    # Ridge scores are not quite uncorrelated, so the product goes through their own correlations.
    implied = rows @ np.linalg.pinv(fit.scores.corr()) @ columns.to_numpy().T
    implied.columns = columns.index
    ax = _style.axes(ax, float(np.clip(0.2 * len(columns) + 3, 5, 12)), heatmap_height(len(rows)))
    return draw_clustered(ax, implied, 1, "Correlation through the components", columns_are="variables")


def _used_correlations(fit: Components, columns: list[str]) -> list[pd.DataFrame]:
    if not isinstance(fit, PairedComponents):
        return [fit.correlations[columns]]
    sides = (fit.correlations, fit.weights), (fit.other_correlations, fit.other_weights)
    return [table.loc[(weights[columns] != 0).any(axis=1), columns] for table, weights in sides]


def _name_points(ax: Axes, points: list[tuple[Any, ...]]) -> None:
    """Put each name on a side of its point where it covers no earlier name."""
    taken: list[Any] = []
    for name, x, y, shade in points:
        outward = 1 if x > 0 else -1
        for side, lift in ((outward, 0), (-outward, 0), (outward, 8), (outward, -8)):
            look: dict[str, Any] = {
                "ha": "left" if side > 0 else "right",
                "va": "center",
                "fontsize": _style.SMALL - 1,
                "color": shade,
            }
            text = ax.annotate(_style.wrap(name, 20, 1), (x, y), (4 * side, lift), textcoords="offset points", **look)
            if not (box := text.get_window_extent().padded(1)).count_overlaps(taken):
                taken.append(box)
                break
            text.remove()
