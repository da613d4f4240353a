"""Plots of one set's genes."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from pygsa._docstrings import PLOTS, documented
from pygsa._messages import check_count
from pygsa.analysis.options import Mask, Normalize, SetsLike, Shared
from pygsa.analysis.profiles import removed_effects, sample_order, standardized
from pygsa.analysis.set_names import title_of
from pygsa.analysis.study import Study
from pygsa.design import Design
from pygsa.pl import _style
from pygsa.pl._one_set import as_tested, gene_scores, rows_named

_MOST_NAMED = 48


@documented(PLOTS)
def set_heatmap(
    adata: AnnData,
    sets: SetsLike,
    design: Design | None = None,
    *,
    gene_set: str,
    key: str | None = None,
    top: int = 40,
    level: str | None = None,
    statistic: str = "moderated_t",
    layer: str | None = None,
    mask: Mask = None,
    gene_symbols: str | None = None,
    normalize: Normalize = "auto",
    cmap: _style.Cmap = None,
    ax: Axes | None = None,
    show: bool = False,
) -> Axes:
    """Draw a heatmap of one set's most changed genes, with the samples in order of the outcome.

    It shows the values that a test sees: pooled and normalised, and with the effects of blocks and covariates removed.
    Each gene is shown as z scores, and a missing value is grey.

    Parameters
    ----------
    key
        The ``key_added`` of a stored result, which supplies the design and the test's options.
    top
        How many genes to show, at most.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> ax = pygsa.pl.set_heatmap(adata, "hallmark", design, gene_set="HALLMARK_COMPLEMENT", top=20)
    """
    check_count("top", top)
    if design is None and key is None:
        raise ValueError("A heatmap needs the test's design, or the key of its stored result.")
    tested = as_tested(adata, sets, design, Shared(layer, mask, gene_symbols, normalize, key=key), level, None)
    if not isinstance(study := tested.given, Study):
        raise ValueError(f"{key!r} holds a ranking or its test, which has no samples to show. Pass a design instead.")
    matched, title = tested.one_set(str(gene_set))
    scores = gene_scores(study, tested.params.get("statistic", statistic))
    scores = pd.Series(scores, study.genes).iloc[matched.members(0)].sort_index()
    genes = scores[scores.abs().nlargest(top).index].sort_values(ascending=False, kind="stable").index
    order, groups = sample_order(study.model)

    named = len(order) <= _MOST_NAMED
    ax = _style.axes(
        ax, float(np.clip(2.4 + 0.16 * len(order), 4.2, 7.5)), max(3, 1.5 + 0.6 * named + 0.14 * len(genes))
    )
    # A few samples cannot give a large z score.
    limit, shades = 2.5 if len(order) > 12 else 2, colormaps.get_cmap(cmap or _style.DIVERGING)
    look: dict[str, Any] = {"vmin": -limit, "vmax": limit, "aspect": "auto", "interpolation": "nearest"}
    image = ax.imshow(standardized(study, genes), shades.with_extremes(bad=_style.MUTED), **look)
    _name_groups(ax, groups)
    _style.label_columns(ax, list(study.obs.index[order]) if named else [], rotation=90)
    ax.set_xlim(-0.5, len(order) - 0.5)
    _style.label_rows(ax, list(genes), 24, 1)
    _style.colorbar(ax, image, "z score")
    if removed := removed_effects(study, tested.run.design):
        ax.set_xlabel(_style.wrap(f"The effects of {removed} were removed.", 50), size=_style.SMALL)
    ax.set_title(_heading(title, len(genes), len(scores)), size=10)
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    return _style.done(ax, show)


def _name_groups(ax: Axes, groups: list[tuple[str, int]]) -> None:
    """Lines between the groups' columns, and their names on top: upright, unless they fit side by side."""
    names, sizes = [name for name, _ in groups], np.array([size for _, size in groups])
    ends = np.cumsum(sizes) - 0.5
    for end in ends[:-1]:
        ax.axvline(end, color="black", linewidth=1)
    inches = 0.8 * ax.get_window_extent().width / ax.figure.dpi
    spare = inches * sizes / sizes.sum() - [0.08 * len(name) for name in names]
    fits = (spare[1:] + spare[:-1] > 0.2).all()
    # Small groups side by side would print one name on the next.
    room = sizes.sum() * 0.14 / inches * np.arange(len(groups))
    middles = np.maximum.accumulate(ends - sizes / 2 - room) + room
    above = ax.secondary_xaxis("top")
    above.set_xticks(
        np.minimum(middles, ends[-1] - room[::-1]), [_style.wrap(name, 36 if fits else 20, 1) for name in names]
    )
    above.tick_params(length=0, labelsize=9, labelrotation=0 if fits else 90)
    above.spines[:].set_visible(False)


@documented(PLOTS)
def gene_influence(
    table: pd.DataFrame,
    *,
    gene_set: str | None = None,
    level: str | None = None,
    top: int = 25,
    ax: Axes | None = None,
    show: bool = False,
) -> Axes:
    """Draw the genes that weigh most in a set's global test, each with a mark at what chance would give it.

    Parameters
    ----------
    table
        The result of :func:`pygsa.tl.gene_influence`.
    gene_set
        The set to draw, if the table has several.
    top
        How many genes to show.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> ax = pygsa.pl.gene_influence(pygsa.tl.gene_influence(adata, "hallmark", design, "HALLMARK_COMPLEMENT"))
    """
    check_count("top", top)
    if not isinstance(table, pd.DataFrame) or "influence" not in table:
        raise ValueError("This plots the table that tl.gene_influence(adata, sets, design, gene_set) returns.")
    if table.empty:
        return _style.say(_style.axes(ax), "No gene to show", show)
    table = rows_named(table, level=level, gene_set=gene_set)
    shown = table.nlargest(top, "influence")

    ax = _style.axes(ax, 5.5, max(2.5, 1.3 + 0.17 * len(shown)))
    colors = [_style.DIRECTION_COLORS[direction] for direction in shown["direction"]]
    ax.barh(range(len(shown)), shown["influence"], color=colors, height=0.7)
    chance = ax.plot(shown["expected_influence"], range(len(shown)), "|", color="black", markeredgewidth=1.5)
    key = {way: Patch(color=color) for way, color in _style.directions_in(shown).items()}
    _style.legend(ax, [*key.values(), *chance], [*key, "expected"])
    _style.label_rows(ax, list(shown["gene"]), 24, 1)
    ax.set_xlabel("influence")
    ax.set_title(_heading(title_of(shown["gene_set"].iloc[0], ""), len(shown), len(table)), size=10)
    return _style.done(ax, show)


def _heading(title: str, shown: int, size: int) -> str:
    return _style.wrap(title, 55) + (f"\nthe {shown:,} strongest of {size:,} genes" if shown < size else "")
