"""GSEA's running sum."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from pygsa._docstrings import PLOTS, documented
from pygsa.analysis.findings import at_floor, effect_name
from pygsa.analysis.options import Mask, Normalize, SetsLike, Shared
from pygsa.analysis.run import check_design_fits
from pygsa.analysis.signed_walks import walks
from pygsa.analysis.study import Study
from pygsa.design import Design
from pygsa.methods import METHODS
from pygsa.pl import _style
from pygsa.pl._one_set import Tested, as_tested
from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.per_set.running_sum import curve, extremes

_GSEA = ("gsea", "gsea_preranked")


@dataclass(frozen=True, eq=False)
class _Curve:
    title: str
    sums: Floats
    score: float
    #: The places of the members along the ranking, and of those in the leading edge.
    ranks: Ints
    leading: Ints
    #: The genes' scores, from the highest down.
    ranking: Floats
    #: Whether signs have rearranged the ranking.
    signed: bool
    genes: int


@documented(PLOTS)
def running_score(
    data: Any,
    sets: SetsLike,
    design: Design | None = None,
    *,
    gene_set: str | Iterable[str],
    table: pd.DataFrame | None = None,
    key: str | None = None,
    level: str | None = None,
    statistic: str = "moderated_t",
    weight: float = 1,
    collapse: str | None = None,
    layer: str | None = None,
    mask: Mask = None,
    gene_symbols: str | None = None,
    normalize: Normalize = "auto",
    cmap: _style.Cmap = None,
    ax: Axes | None = None,
    show: bool = False,
) -> Axes:
    """Draw GSEA's enrichment plot: the running sum, a tick for each member of the set, and the scores of all genes.

    Give it what you gave :func:`pygsa.tl.gsea` or :func:`pygsa.tl.gsea_preranked`. The curve's furthest point from 0 is
    then the enrichment score of the result, and the coloured ticks are the leading edge.

    Parameters
    ----------
    gene_set
        A set's name, or a list of names.
    table
        The test's result, whose NES and FDR are then written on the plot.
    key
        The ``key_added`` of a stored result, which supplies the table, the design and the test's options. Or else the
        key of scanpy's ``rank_genes_groups``.
    weight
        The weight that the test was given.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> ax = pygsa.pl.running_score(adata, "hallmark", design, gene_set="HALLMARK_COMPLEMENT")
    """
    shared = Shared(layer, mask, gene_symbols, normalize, collapse=collapse, key=key)
    tested = as_tested(data, sets, design, shared, level, table)
    weight = tested.params.get("weight", weight)
    names = list(gene_set) if pd.api.types.is_list_like(gene_set) else [gene_set]
    if not names:
        raise ValueError("gene_set is empty. Name a set that was tested.")
    curves = {str(name): _curve(tested, str(name), statistic, weight) for name in names}
    first, several = next(iter(curves.values())), len(curves) > 1
    way = "up" if first.score > 0 else "down" if first.score < 0 else "mixed"
    colors = _style.colors(len(curves)) if several else [_style.DIRECTION_COLORS[way]]

    ax = _style.axes(ax, 5.6, 4.2 + 0.5 * len(curves) * several)
    low = min(float(own.sums.min()) for own in curves.values())
    span = max(max(float(own.sums.max()) for own in curves.values()) - low, 0.1)
    floor, rug, lines = low - 0.05 * span, (0.07 if several else 0.14) * span, []
    for own, color in zip(curves.values(), colors, strict=True):
        # A signed set walks a ranking that lists each gene twice.
        stretch = own.genes / len(own.ranking)
        lines += ax.plot(stretch * np.arange(len(own.sums)), own.sums, color=color, linewidth=1.7)
        for ranks, ink in ((own.ranks, _style.MUTED), (own.leading, color)):
            ax.vlines(stretch * (ranks + 0.5), floor - rug, floor, color=ink, linewidth=0.7)
        floor -= rug + 0.015 * span
    ax.axhline(0, color=_style.MUTED, linewidth=0.8, zorder=0)
    ax.set(xlim=(0, first.genes), ylim=(floor, low + 1.05 * span))
    ticks = [tick for tick in ax.get_yticks() if low - 0.03 * span <= tick <= low + 1.05 * span]
    bottom = _draw_ranking(ax, first, floor, span, cmap)
    ax.set(xlim=(0, first.genes), ylim=(bottom, low + 1.05 * span), yticks=ticks)
    ax.set_ylabel("running enrichment score", y=(low + 0.5 * span - bottom) / (low + 1.05 * span - bottom))
    _label_ranks(ax, tested, any(own.signed for own in curves.values()))
    results = [_result(tested, name, own) for name, own in curves.items()]
    if several:
        box = _style.legend(ax, lines, results, loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0.3)
        for text, own, result in zip(box.get_texts(), curves.values(), results, strict=True):
            text.set_text(f"{_style.wrap(own.title, 75, 1)}\n{result}")
    else:
        ax.set_title(f"{_style.wrap(first.title, 55)}\n{results[0]}", size=10)
    return _style.done(ax, show)


def _draw_ranking(ax: Axes, drawn: _Curve, top: float, span: float, cmap: _style.Cmap) -> float:
    """The genes' scores from this height down, as a strip of colour and as an outline. Gives where they end."""
    scores, strip, bottom = drawn.ranking, top - 0.05 * span, top - 0.42 * span
    most = np.quantile(np.abs(scores), 0.99) or 1
    extent = (0, drawn.genes, strip, top)
    ax.imshow(scores[None], cmap or _style.DIVERGING, vmin=-most, vmax=most, extent=extent, aspect="auto")
    below = ax.inset_axes((0, bottom, drawn.genes, strip - bottom), transform=ax.transData, facecolor="none")
    below.fill_between(np.linspace(0, 1, len(scores)), scores, color=_style.MUTED, linewidth=0)
    below.set(xlim=(0, 1), xticks=[])
    below.set_ylabel("gene\nscore", size=_style.SMALL)
    below.locator_params(axis="y", nbins=3)
    below.tick_params(labelsize=_style.SMALL)
    below.spines[:].set_visible(False)
    return bottom


def _curve(tested: Tested, name: str, statistic: str, weight: float) -> _Curve:
    method = METHODS["gsea" if isinstance(tested.given, Study) else "gsea_preranked"]
    if isinstance(tested.given, Study):
        check_design_fits(method, tested.given.model)
    matched, title, by_gene = tested.scored(name, method, statistic)
    (walk,) = walks(matched)
    scores = walk.scores(by_gene)
    members, walked = walk.sets.members(0), extremes(walk.sets.incidence, scores, weight)
    score, order = float(walked.score[0]), np.argsort(-scores)
    ranks = np.flatnonzero(np.isin(order, members))
    leading = ranks[: walked.before_peak[0]] if score > 0 else ranks[len(ranks) - walked.after_trough[0] :]
    signed = walk.way < 0 or walk.tie_order is not None
    sums = curve(members, scores, weight)
    return _Curve(title, sums, score, ranks, leading if score else ranks[:0], scores[order], signed, len(matched.genes))


def _result(tested: Tested, name: str, drawn: _Curve) -> str:
    """The table's verdict on the set, or without a table what the curve itself shows."""
    rows = tested.rows_of(name)
    if rows is None:
        return f"ES = {drawn.score:.2f}, {len(drawn.ranks):,} genes".replace("-", "−")
    row, sign = rows.iloc[0], "≤" if at_floor(rows)[0] else "="
    classic = row["method"] in _GSEA and tested.params.get("score") != "mootha"
    if classic and not np.isclose(row["statistic"], drawn.score, atol=1e-3):
        raise ValueError(
            f"The table's enrichment score for {name!r} is {row['statistic']:.3f}, and this curve's {drawn.score:.3f}. "
            "Give the plot the data and options that the test had, or the key of its stored result."
        )
    effect = effect_name([row["method"]], tested.run.design)
    return f"{effect} = {row['effect']:.2f}, FDR {sign} {row['padj']:.2g}, {len(drawn.ranks):,} genes".replace(
        " -", " −"
    )


def _label_ranks(ax: Axes, tested: Tested, signed: bool) -> None:
    ends = tested.given.model.levels[:2] if isinstance(tested.given, Study) else ()
    sides = [f"higher in {name}" for name in ends[::-1]] or ["highest score", "lowest score"]
    left, right = (
        _style.wrap(side, 26, 1) for side in (["as the signs say", "against the signs"] if signed else sides)
    )
    ax.set_xlabel(f"← {left}      gene rank      {right} →", size=9)
