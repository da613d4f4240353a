"""Plots that compare methods."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from pygsa import tl
from pygsa._docstrings import PLOTS, documented
from pygsa._messages import check_choice
from pygsa.analysis.stored import table_and_params
from pygsa.pl import _style
from pygsa.pl._tables import Source, p_name


@documented(PLOTS)
def overlap(
    table: Source,
    *,
    key: str | None = None,
    alpha: float = 0.05,
    column: str = "pval",
    cmap: _style.Cmap = None,
    ax: Axes | None = None,
    show: bool = False,
) -> Axes:
    """Draw how many significant sets each pair of methods has in common.

    A cell's colour shows that number as a share of the sets that the row's method found.

    Parameters
    ----------
    table
        The result of :func:`pygsa.tl.compare`, the counts that :func:`pygsa.tl.overlap` makes of it, or an AnnData
        together with ``key``.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> ax = pygsa.pl.overlap(pygsa.tl.compare(adata, "hallmark", design, ["moderated_test", "camera", "fry"]))
    """
    table = table_and_params(table, key)[0]
    counted = isinstance(table, pd.DataFrame) and list(table.index) == list(table.columns)
    counts = table if counted else tl.overlap(table, alpha=alpha, column=column)
    side = 0.55 * len(counts)
    ax = _style.axes(ax, 3 + side, 1.8 + side)
    if counts.empty:
        return _style.say(ax, "No method to compare", show)
    values = counts.to_numpy()
    shares = values / np.maximum(values.diagonal(), 1)[:, None]
    image = ax.imshow(shares, cmap=cmap or "Blues", vmin=0, vmax=1, aspect="auto")
    for (row, place), count in np.ndenumerate(values):
        ink = _style.ink_on(image.to_rgba(shares)[row, place])
        ax.text(place, row, f"{count:,}", ha="center", va="center", color=ink, size=_style.SMALL)
    _style.label_rows(ax, list(counts.index), 24)
    _style.label_columns(ax, list(counts.columns))
    _style.colorbar(ax, image, "share of the row's sets", 1)
    ax.set_title(
        _style.literal(f"Sets {'' if counted else f'with {p_name(column)} ≤ {alpha:g} '}that both find"), size=10
    )
    return _style.done(ax, show)


@documented(PLOTS)
def calibration(result: Any, *, kind: str = "rates", ax: Axes | None = None, show: bool = False) -> Axes:
    """Draw how often each method finds sets when there is nothing to find.

    A valid test stays on or under the dashed line.

    Parameters
    ----------
    result
        What :func:`pygsa.tl.calibrate` returns.
    kind
        ``"rates"`` shows the rate at each alpha with its interval, and ``"curve"`` the rate at every threshold.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> ax = pygsa.pl.calibration(pygsa.tl.calibrate(adata, "hallmark", design, ["moderated_test", "ora"], rounds=20))
    """
    check_choice("kind", kind, ("rates", "curve"))
    if not (hasattr(result, "summary") and hasattr(result, "pvals")):
        raise ValueError(f"This plots what tl.calibrate returns, not a {type(result).__name__}.")
    return _style.done((_rates if kind == "rates" else _curves)(result, ax), show)


def _rates(result: Any, ax: Axes | None) -> Axes:
    summary = result.summary
    methods, alphas = pd.Index(summary["method"].unique()), sorted(summary["alpha"].unique())
    ax = _style.axes(ax, max(5, 2.5 + 0.7 * len(methods)), 4)
    handles = []
    for i, (alpha, (color, shape)) in enumerate(zip(alphas, _style.looks(len(alphas)), strict=True)):
        rows = summary[summary["alpha"] == alpha]
        x = methods.get_indexer(rows["method"]) + 0.15 * (i - (len(alphas) - 1) / 2)
        ax.vlines(x, rows["low"], rows["high"], color=color)
        handles += ax.plot(x, rows["rate"], shape, color=color, markersize=5)
        ax.axhline(alpha, color=color, linestyle="--", linewidth=0.8)
    units = summary.groupby("method")["unit"].first()
    _style.label_columns(ax, [f"{method} ({units[method]})" for method in methods], 32)
    _style.legend(ax, handles, [f"{alpha:g}" for alpha in alphas], "alpha")
    ax.set(ylabel="false positive rate", ylim=(0, None))
    return ax


def _curves(result: Any, ax: Axes | None) -> Axes:
    ax = _style.axes(ax, 6, 4)
    thresholds, count = np.geomspace(1e-3, 1, 120), len(result.pvals)
    handles = []
    for pvals, (color, shape) in zip(result.pvals.values(), _style.looks(count), strict=True):
        known = np.sort(pvals[np.isfinite(pvals)])
        rates = np.searchsorted(known, thresholds, side="right") / max(len(known), 1)
        handles += ax.plot(thresholds, np.where(rates > 0, rates, np.nan), color=color, marker=shape, markevery=20)
    handles += ax.plot(thresholds, thresholds, color="black", linestyle="--", linewidth=0.8)
    _style.legend(ax, handles, [*result.pvals, "nominal"])
    ax.set(xscale="log", yscale="log", xlabel="alpha", ylabel="false positive rate")
    return ax
