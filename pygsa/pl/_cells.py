"""Plots of cells once they are pooled."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

from pygsa._docstrings import PLOTS, documented
from pygsa._messages import check_choice, check_count, examples
from pygsa.analysis.findings import as_results, titles
from pygsa.analysis.options import SetsLike, as_gene_sets
from pygsa.analysis.set_names import titles_of
from pygsa.design import Design
from pygsa.design.columns import as_text, is_numeric
from pygsa.matrix.access import as_frame, check_anndata
from pygsa.matrix.contents import MARK, recognize
from pygsa.matrix.pooled_samples import pool_samples
from pygsa.matrix.pooling import first_rows, group_codes
from pygsa.pl import _style
from pygsa.pl._fits import categories, column_of, scatter_groups
from pygsa.record import Record, recording
from pygsa.tl import score

_PANELS_ACROSS, _MOST_NAMED = 3, 8


@documented(PLOTS)
def pseudobulk(
    pooled: AnnData, *, color: str | None = None, min_cells: int = 10, ax: Axes | None = None, show: bool = False
) -> Axes:
    """Draw each pseudobulk sample's number of cells against its counts, to spot those too small or shallow to test.

    Parameters
    ----------
    pooled
        The result of :func:`pygsa.pp.pseudobulk`.
    color
        A column of its ``obs``, such as the cell type or the condition.
    min_cells
        Where to draw the line below which a test leaves a sample out.

    Examples
    --------
    >>> import anndata, numpy as np
    >>> cells = anndata.AnnData(np.ones((100, 50)), obs={"donor": np.repeat(["a", "b", "c"], [60, 35, 5])})
    >>> ax = pygsa.pl.pseudobulk(pygsa.pp.pseudobulk(cells, "donor"))
    """
    check_anndata(pooled)
    check_count("min_cells", min_cells)
    if "n_cells" not in pooled.obs:
        raise ValueError("This plots the pooled samples that pp.pseudobulk(adata, 'donor', by='cell_type') returns.")
    if recognize(pooled, None).kind != "counts":
        raise ValueError("These samples are means, and have no counts to show. Pool the layer that holds counts.")
    cells, counts = pooled.obs["n_cells"].to_numpy(), np.maximum(np.ravel(pooled.X.sum(axis=1)), 1)
    groups = categories(column_of(pooled, color) if color else pd.Series("", pooled.obs_names), pooled.obs_names)

    ax = _style.axes(ax, 6.4 if color else 5, 4)
    dots = scatter_groups(ax, cells, counts, groups, s=26, alpha=0.8, linewidth=None, zorder=1)
    ax.set(xscale="log", yscale="log", xlabel="cells", ylabel="counts")
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.xaxis.set_minor_formatter(LogFormatter())
    ax.axvline(min_cells, color=_style.MIXED, linestyle="--", linewidth=0.8, zorder=0)
    few = pooled.obs_names[cells < min_cells]
    ax.set_title(f"{len(few):,} of {len(cells):,} samples have fewer than {min_cells} cells", size=10)
    if 0 < len(few) <= _MOST_NAMED:
        names = "\n".join([f"Under {min_cells} cells:", *(_style.wrap(name, 30, 1) for name in few)])
        ax.text(
            0.98, 0.02, names, transform=ax.transAxes, ha="right", va="bottom", size=_style.SMALL, color=_style.MIXED
        )
    if color:
        _style.legend(ax, dots, groups.categories, color)
    return _style.done(ax, show)


@documented(PLOTS)
def trends(
    adata: AnnData,
    sets: SetsLike,
    design: Design,
    *,
    gene_sets: pd.DataFrame | Iterable[str],
    top: int = 6,
    bins: int = 10,
    level: str | None = None,
    layer: str | None = None,
    gene_symbols: str | None = None,
    show: bool = False,
) -> Figure:
    """Draw sets along pseudotime, or any other number that each cell has, with a line for each donor and their mean.

    Cells are cut into bins of equal count and pooled by donor, and each pool gets the sets' z scores.

    Parameters
    ----------
    adata, sets, design
        As for :func:`pygsa.tl.trend`.
    gene_sets
        The names of the sets to draw, or a result table, whose ``top`` strongest sets are drawn.
    top
        How many sets to draw from a result table.
    bins
        How many points each line has at most. A donor needs the design's ``min_cells``, or 5, in a bin.
    level
        One level of the design's ``by``, such as a lineage.

    Returns
    -------
    The matplotlib figure, with a panel for each set.

    Examples
    --------
    Made-up cells from four donors, in which the first set rises with time:

    >>> import anndata, numpy as np
    >>> rng = np.random.default_rng(0)
    >>> cells = anndata.AnnData(rng.poisson(5, (600, 200)))
    >>> cells.var_names = [f"g{i}" for i in range(200)]
    >>> sets = {"first": cells.var_names[:20], "second": cells.var_names[20:40]}
    >>> cells.obs["donor"], cells.obs["time"] = rng.choice(list("abcd"), 600), rng.random(600)
    >>> cells.X[:, :20] += rng.poisson(3 * cells.obs[["time"]], (600, 20))
    >>> figure = pygsa.pl.trends(cells, sets, pygsa.Design("time", sample="donor"), gene_sets=["first", "second"])
    """
    check_anndata(adata)
    check_count("top", top)
    check_count("bins", bins, minimum=2)
    collection, (cells, groups) = as_gene_sets(sets), _bins(as_frame(adata.obs), design, bins, level)
    if isinstance(gene_sets, pd.DataFrame):
        table = as_results(gene_sets)
        table = table[table[design.by] == str(level)] if design.by in table else table
        names, headings = list(table["gene_set"][:top]), titles(table[:top])
    else:
        names = [gene_sets] if isinstance(gene_sets, str) else list(dict.fromkeys(gene_sets))
        headings = titles_of(names, collection.subset(names).descriptions.values())
    if not names:
        raise ValueError("There is no set to draw. Give gene_sets= some names, or a table that has rows.")
    with recording(Record(quiet=True)):
        x, _, held = pool_samples(adata, recognize(adata, layer), groups, None)
    pooled = AnnData(x, var=as_frame(adata.var), uns={MARK: {"holds": held.kind}})
    chosen = collection.subset(names)
    scores = score(pooled, chosen, method="zscore", gene_symbols=gene_symbols, min_size=1, max_size=None)
    if absent := [name for name in names if name not in scores]:
        raise ValueError(f"No gene of {examples(absent)} is expressed in these cells. Choose sets that were tested.")
    pools = cells.iloc[first_rows(groups[groups >= 0])].assign(at=cells.groupby(groups[groups >= 0])["at"].mean().array)

    across, down = min(len(names), _PANELS_ACROSS), -(-len(names) // _PANELS_ACROSS)
    figure = plt.figure(figsize=(0.6 + 2.8 * across, 0.6 + 2.2 * down), layout="constrained")
    for place, (name, heading) in enumerate(zip(names, headings, strict=True), 1):
        ax, own = _style.axes(figure.add_subplot(down, across, place)), pools.assign(score=scores[name].to_numpy())
        for _, donor in own.sort_values("at").groupby("donor"):
            (thin,) = ax.plot(donor["at"], donor["score"], ".-", color=_style.MUTED, linewidth=0.9, markersize=3)
        mean = own.groupby("bin")[["at", "score"]].mean()
        (thick,) = ax.plot(mean["at"], mean["score"], color=_style.PALETTE[0], linewidth=2.4)
        ax.set_title(_style.wrap(heading, 34), size=9)
        ax.tick_params(labelsize=_style.SMALL)
    figure.supxlabel(_style.literal(design.outcome), size=10)
    figure.supylabel("set score", size=10)
    labels = [_style.literal(f"each {' and '.join(design.sample_columns)}"), "mean"]
    figure.legend([thin, thick], labels, loc="outside upper right", ncols=2, frameon=False, fontsize=_style.SMALL)
    _style.done(ax, show)
    return figure


def _bins(obs: pd.DataFrame, design: Design, bins: int, level: str | None) -> tuple[pd.DataFrame, np.ndarray]:
    """The cells to draw, with their ``donor``, ``bin`` and place ``at``; and for all cells, their pool or -1."""
    for column in filter(None, [design.outcome, *design.sample_columns, design.by]):
        check_choice("obs column", column, obs.columns)
    if design.sample is None or not is_numeric(obs[design.outcome]):
        raise ValueError("Give the design of tl.trend, such as Design('dpt_pseudotime', sample='donor').")
    at = obs[design.outcome].to_numpy(dtype=float, na_value=np.nan)
    cells = pd.DataFrame({"at": at, "donor": group_codes(obs, list(design.sample_columns))})
    wanted = np.isfinite(at) & (cells["donor"] >= 0)
    if design.by is not None:
        levels = pd.Series(as_text(obs[design.by]))
        if level is None:
            raise ValueError(f"This plot shows one at a time. Pick one with level=: {examples(levels.unique(), 30)}.")
        check_choice("level", str(level), levels.dropna().unique())
        wanted &= levels == str(level)
    cells = cells[wanted]
    cells = cells.assign(bin=(bins * (cells["at"].rank() - 0.5) // len(cells)))
    cells = cells[cells.groupby(["donor", "bin"])["at"].transform("size") >= (design.min_cells or 5)]
    if cells["bin"].nunique() < 2:
        raise ValueError(f"Too few cells differ in {design.outcome!r} to fill {bins} bins for any donor. Lower bins.")
    groups = np.full(len(obs), -1)
    groups[cells.index] = cells.groupby(["donor", "bin"]).ngroup()
    return cells, groups
