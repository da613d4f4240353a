"""Plots of the components from PCA, CCA and PLS."""

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.patches import Circle
from matplotlib.ticker import MaxNLocator

from pygsa._docstrings import PLOTS, documented
from pygsa._messages import check_count
from pygsa.analysis.multivariate.fits import Components, PairedComponents, component_name
from pygsa.pl import _style
from pygsa.pl._fits import aligned, as_fit, categories, column_of, name_points, point_size, scatter_groups
from pygsa.pl._trees import draw_clustered, heatmap_height

_ANY, _PAIRED = "tl.pca, tl.cca or tl.pls", "tl.cca or tl.pls"
_MOST_NAMED = 24


@documented(PLOTS)
def scree(
    fit: Components | AnnData, *, key: str | None = None, top: int = 20, ax: Axes | None = None, show: bool = False
) -> Axes:
    """Draw the share of the variance that each component explains. Those that a PCA did not keep are grey.

    Parameters
    ----------
    top
        How many components to show.

    Examples
    --------
    >>> ax = pygsa.pl.scree(pygsa.tl.pca(pygsa.datasets.golub(), 3))
    """
    fit = as_fit(fit, key, Components, _ANY)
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
    return _style.done(ax, show)


@documented(PLOTS)
def samples(
    fit: Components | AnnData,
    *,
    key: str | None = None,
    color: str | pd.Series | None = None,
    labels: bool | None = None,
    components: tuple[int, int] = (1, 2),
    other: bool = False,
    cmap: _style.Cmap = None,
    ax: Axes | None = None,
    show: bool = False,
) -> Axes:
    """Draw the samples on two components, to see how they group and to spot outliers.

    A PLS-DA separates the samples that it was fitted to even in pure noise, so the title gives its error in held-out
    samples.

    Parameters
    ----------
    color
        What to colour the samples by, such as ``adata.obs["genotype"]``. With an AnnData, the column's name is enough.
    labels
        Whether to name the samples. By default they are named if there are at most 24.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> ax = pygsa.pl.samples(pygsa.tl.pca(adata), color=adata.obs["subtype"])
    """
    color = column_of(fit, color)
    fit = as_fit(fit, key, PairedComponents if other else Components, _PAIRED if other else _ANY)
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
        shades = colormaps.get_cmap(cmap or _style.SEQUENTIAL).with_extremes(bad=_style.MUTED)
        points = ax.scatter(x, y, point_size(len(x)), numbers, cmap=shades, linewidth=0, plotnonfinite=True)
        _style.colorbar(ax, points, values.name or "")
    else:
        groups = categories(values, scores.index)
        _style.legend(ax, scatter_groups(ax, x, y, groups), groups.categories, values.name or "")
    shares = fit.summary[f"{prefix}variance_ratio"]
    word = "Component " if isinstance(fit, PairedComponents) else "PC"
    titles = [f"{word}{number} ({shares.iloc[number - 1]:.0%} of the variance)" for number in components[: 2 - lone]]
    ax.set(xlabel=titles[0], ylabel="Sample" if lone else titles[1])
    if labels or (labels is None and len(x) <= _MOST_NAMED):
        ax.margins(0.14, 0.08)
        ax.autoscale_view()
        name_points(ax, [(*point, _style.MIXED) for point in zip(scores.index, x, y, strict=True)])
    if fit.params.get("discriminant"):
        error = fit.params["performance"].get("balanced_error_rate")
        ax.set_title("Not cross-validated" if error is None else f"Held-out balanced error {error:.0%}", fontsize=10)
    return _style.done(ax, show)


@documented(PLOTS)
def loadings(
    fit: Components | AnnData,
    component: int = 1,
    *,
    key: str | None = None,
    top: int = 20,
    other: bool = False,
    ax: Axes | None = None,
    show: bool = False,
) -> Axes:
    """Draw the variables that make up a component: the largest loadings of a PCA, or weights of a CCA or PLS.

    Parameters
    ----------
    component
        The component, counted from 1.
    top
        How many variables to show.

    Examples
    --------
    >>> ax = pygsa.pl.loadings(pygsa.tl.pca(pygsa.datasets.golub()), 1)
    """
    fit = as_fit(fit, key, PairedComponents if other else Components, _PAIRED if other else _ANY)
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
    return _style.done(ax, show)


@documented(PLOTS)
def correlation_circle(
    fit: Components | AnnData,
    *,
    key: str | None = None,
    components: tuple[int, int] = (1, 2),
    top: int = 10,
    ax: Axes | None = None,
    show: bool = False,
) -> Axes:
    """Draw each variable at its correlations with two components.

    Variables that are near the rim and near each other go together. A sparse fit shows only those that it selected.

    Parameters
    ----------
    top
        How many of each block's outermost variables to name, where there is room.

    Examples
    --------
    >>> ax = pygsa.pl.correlation_circle(pygsa.tl.pls(pygsa.datasets.golub(), "subtype", keep=10, folds=None))
    """
    fit = as_fit(fit, key, Components, _ANY)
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
    name_points(ax, wanted)
    return _style.done(ax, show)


@documented(PLOTS)
def cross_block_heatmap(
    fit: PairedComponents | AnnData,
    *,
    key: str | None = None,
    top: int = 40,
    cmap: _style.Cmap = None,
    ax: Axes | None = None,
    show: bool = False,
) -> Axes:
    """Draw which variables of one block go with which of the other, as a clustered heatmap.

    It shows the part of their correlations that the components carry (González et al. 2012).

    Parameters
    ----------
    fit
        The result of :func:`pygsa.tl.cca` or :func:`pygsa.tl.pls`, or an AnnData together with ``key``.
    top
        How many of each block's most strongly linked variables to show. A sparse fit shows only those that it selected.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> fit = pygsa.tl.pls(adata[:, :10], adata[:, 10:20], mode="canonical", folds=None)
    >>> ax = pygsa.pl.cross_block_heatmap(fit)
    """
    fit = as_fit(fit, key, PairedComponents, _PAIRED)
    check_count("top", top)
    tables = _used_correlations(fit, list(fit.scores.columns))
    rows, columns = (table.loc[(table**2).sum(axis=1).nlargest(top).index] for table in tables)
    # Ridge scores are not quite uncorrelated, so the product goes through their own correlations.
    implied = rows @ np.linalg.pinv(fit.scores.corr()) @ columns.to_numpy().T
    implied.columns = columns.index
    ax = _style.axes(ax, float(np.clip(0.2 * len(columns) + 3, 5, 12)), heatmap_height(len(rows)))
    draw_clustered(ax, implied, 1, "Correlation through the components", cmap, columns_are="variables")
    return _style.done(ax, show)


def _used_correlations(fit: Components, columns: list[str]) -> list[pd.DataFrame]:
    if not isinstance(fit, PairedComponents):
        return [fit.correlations[columns]]
    sides = (fit.correlations, fit.weights), (fit.other_correlations, fit.other_weights)
    return [table.loc[(weights[columns] != 0).any(axis=1), columns] for table, weights in sides]
