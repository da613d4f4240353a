"""Plots that look inside a test: its clusters of genes, its samples, its scores and its two directions."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from pygsa._docstrings import PLOTS, documented
from pygsa.analysis.options import Mask, Normalize, SetsLike, Shared
from pygsa.design import Design
from pygsa.methods import METHODS
from pygsa.pl import _style
from pygsa.pl._one_set import as_tested, rows_named

# More rows than this are drawn without their names.
_MOST_NAMED = 80


@documented(PLOTS)
def gene_tree(
    table: pd.DataFrame,
    *,
    gene_set: str | None = None,
    level: str | None = None,
    alpha: float = 0.05,
    zoom: bool = True,
    ax: Axes | None = None,
    show: bool = False,
) -> Axes:
    """Draw a set's tree of genes, with its significant branches in black and a bar for each tip's p-value.

    Parameters
    ----------
    table
        The result of :func:`pygsa.tl.gene_tree`.
    gene_set
        The set to draw, if the table has several.
    alpha
        The family-wise error rate at which a branch is significant.
    zoom
        Draw a cluster as one tip unless something within it is significant. ``False`` draws every gene.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> ax = pygsa.pl.gene_tree(pygsa.tl.gene_tree(adata, "hallmark", design, "HALLMARK_COAGULATION"))
    """
    table = _one_part(table, "parent", "tl.gene_tree", level=level, gene_set=gene_set).set_index("node")
    found, rows = table["fwer"] <= alpha, table.to_dict("index")
    halves = table.sort_values("pval", ascending=False).reset_index().groupby("parent")["node"].agg(list).to_dict()
    tips: list[int] = []
    forks: list[int] = []
    waiting = list(halves[-1])
    while waiting:
        below = halves.get(node := waiting.pop(), [])
        opened = below and not (zoom and not found[below].any())
        (forks if opened else tips).append(node)
        waiting += below if opened else []
    strength = -np.log10(table["pval"][tips].to_numpy())
    width = max(strength.max(), 1)
    # The tree stands to the left of the bars, on their scale.
    places = {node: (0.0, float(row)) for row, node in enumerate(tips)}
    lines, ends = [], []
    for node in reversed(forks):
        x = -width * (0.04 + 0.76 * rows[node]["height"] / (table["height"].max() or 1))
        places[node] = x, np.mean([places[half][1] for half in halves[node]]).item()
        lines += [[places[half], (x, places[half][1]), places[node]] for half in halves[node]]
        ends += halves[node]

    ax = _style.axes(ax, 7, max(2.6, 1.4 + 0.16 * min(len(tips), _MOST_NAMED)))
    ax.add_collection(LineCollection(lines, colors=np.where(found[ends], "black", _style.MUTED), linewidths=1.2))
    colors = table["direction"][tips].map(_style.DIRECTION_COLORS)
    ax.barh(
        range(len(tips)), strength, color=list(zip(colors, np.where(found[tips], 1, 0.35), strict=True)), height=0.7
    )
    labels = [_cluster_name(rows[node]["genes"].split(";")) for node in tips]
    _name_rows(ax, labels)
    ax.yaxis.tick_right()
    ax.tick_params(axis="y", length=0)
    ax.set(xlim=(-0.83 * width, 1.02 * width), xlabel="−log₁₀ p")
    ax.set_xticks([tick for tick in ax.get_xticks() if 0 <= tick <= width])
    ax.spines["left"].set_visible(False)
    ax.spines["bottom"].set_bounds(0, width)
    ax.xaxis.label.set_x(0.72)
    key: dict[str, Any] = {way: Patch(color=color) for way, color in _style.directions_in(table.loc[tips]).items()}
    key |= {f"FWER ≤ {alpha:g}": Line2D([], [], color="black"), "not significant": Line2D([], [], color=_style.MUTED)}
    _style.legend(ax, list(key.values()), key, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=5, columnspacing=1)
    ax.set_title(_style.wrap(table["gene_set"].iloc[0], 55), size=10, pad=26)
    return _style.done(ax, show)


@documented(PLOTS)
def sample_influence(
    table: pd.DataFrame,
    *,
    gene_set: str | None = None,
    level: str | None = None,
    ax: Axes | None = None,
    show: bool = False,
) -> Axes:
    """Draw a bar for how much each sample supports a set's global test.

    A sample whose bar points left looks like the samples with another outcome.

    Parameters
    ----------
    table
        The result of :func:`pygsa.tl.sample_influence`.
    gene_set
        The set to draw, if the table has several.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> ax = pygsa.pl.sample_influence(pygsa.tl.sample_influence(adata, "hallmark", design, "HALLMARK_COMPLEMENT"))
    """
    table = _one_part(table, "outcome", "tl.sample_influence", level=level, gene_set=gene_set)
    table = table.sort_values(["outcome", "z"], ascending=[True, False])
    codes, outcomes = pd.factorize(table["outcome"])
    colors = np.array(_style.colors(len(outcomes)))
    ax = _style.axes(ax, 5.5, max(2.5, 1.3 + 0.14 * min(len(table), _MOST_NAMED)))
    ax.barh(range(len(table)), table["z"], color=colors[codes], height=0.7)
    ax.axvline(0, color="black", linewidth=0.8)
    _name_rows(ax, list(table["sample"]))
    _style.legend(ax, [Patch(color=color) for color in colors], outcomes, "outcome")
    ax.set_xlabel("support for the test, as a z score")
    ax.set_title(_style.wrap(table["gene_set"].iloc[0], 55), size=10)
    return _style.done(ax, show)


@documented(PLOTS)
def set_density(
    data: Any,
    sets: SetsLike,
    design: Design | None = None,
    *,
    gene_set: str,
    ranks: bool = False,
    level: str | None = None,
    statistic: str = "moderated_t",
    collapse: str | None = None,
    key: str | None = None,
    layer: str | None = None,
    mask: Mask = None,
    gene_symbols: str | None = None,
    normalize: Normalize = "auto",
    ax: Axes | None = None,
    show: bool = False,
) -> Axes:
    """Draw the distribution of one set's gene scores beside that of all other genes, with a tick for each member.

    Parameters
    ----------
    ranks
        Draw each gene's rank, from the highest score down, in place of its score.
    key
        The ``key_added`` of a stored result, which supplies the design and the test's options. Or else the key of
        scanpy's ``rank_genes_groups``.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> ax = pygsa.pl.set_density(adata, "hallmark", design, gene_set="HALLMARK_COMPLEMENT")
    """
    from scipy.stats import gaussian_kde, rankdata

    shared = Shared(layer, mask, gene_symbols, normalize, collapse=collapse, key=key)
    tested = as_tested(data, sets, design, shared, level, None)
    matched, title, scores = tested.scored(gene_set, METHODS["camera"], statistic)
    scores = rankdata(-scores) if ranks else scores
    own, grid = scores[matched.members(0)], np.linspace(scores.min(), scores.max(), 300)
    groups = {"the set": (own, _style.UP), "other genes": (np.delete(scores, matched.members(0)), _style.MIXED)}

    ax = _style.axes(ax, 6, 3.4)
    for values, color in groups.values():
        if len(np.unique(values)) > 1:
            curve = gaussian_kde(values)
            # Ranks end sharply, so what spills over an end is folded back.
            density = curve(grid) + ranks * (curve(2 * grid[0] - grid) + curve(2 * grid[-1] - grid))
            ax.fill_between(grid, density, facecolor=(color, 0.2), edgecolor=color)
    ax.vlines(own, 0, 0.05, transform=ax.get_xaxis_transform(), color=_style.UP, linewidth=0.7)
    labels = [f"{name} ({len(values):,})" for name, (values, _) in groups.items()]
    _style.legend(ax, [Patch(facecolor=(color, 0.2), edgecolor=color) for _, color in groups.values()], labels)
    ax.set(xlabel="gene rank" if ranks else "gene score", ylabel="density", ylim=(0, None))
    ax.set_title(_style.wrap(title, 55), size=10)
    return _style.done(ax, show)


@documented(PLOTS)
def fdr_by_direction(
    table: pd.DataFrame, *, level: str | None = None, ax: Axes | None = None, show: bool = False
) -> Axes:
    """Draw the false discovery rate at each cut-off on p, for the sets that go up and for those that go down.

    Parameters
    ----------
    table
        The result of :func:`pygsa.tl.gsa`.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> ax = pygsa.pl.fdr_by_direction(pygsa.tl.gsa(adata, "hallmark", design))
    """
    table = _one_part(table, "padj_up", "tl.gsa", level=level)
    ax, ways = _style.axes(ax, 5.5, 3.6), ("up", "down")
    for way in ways:
        rows = table[table["direction"] != {"up": "down", "down": "up"}[way]].sort_values(f"pval_{way}")
        ax.plot(rows[f"pval_{way}"], rows[f"padj_{way}"], ".-", color=_style.DIRECTION_COLORS[way], linewidth=1)
    _style.legend(ax, list(ax.lines), ways)
    ax.set(xscale="log", xlabel="one-sided p-value", ylabel="false discovery rate", ylim=(0, 1.02))
    return _style.done(ax, show)


def _one_part(table: pd.DataFrame, column: str, maker: str, **chosen: str | None) -> pd.DataFrame:
    """The rows of one analysis and one set, from the kind of table that has this column."""
    if not isinstance(table, pd.DataFrame) or column not in table or table.empty:
        raise ValueError(f"This plots the rows that {maker} returns.")
    return rows_named(table, **chosen)


def _name_rows(ax: Axes, names: list[str]) -> None:
    _style.label_rows(ax, names, 34, 1)
    if len(names) > _MOST_NAMED:
        ax.set_yticks([])


def _cluster_name(genes: list[str]) -> str:
    return ", ".join(genes) if len(genes) <= 3 else f"{genes[0]}, {genes[1]} and {len(genes) - 2:,} more"
