"""Plots of one set's genes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from pygsa._messages import check_choice, check_count, examples
from pygsa.analysis.background import without_silent_genes
from pygsa.analysis.findings import analyses, level_columns
from pygsa.analysis.gene_tables import scores_of
from pygsa.analysis.options import Mask, Normalize, SetsLike, Shared
from pygsa.analysis.profiles import sample_order, standardized
from pygsa.analysis.run import Run, begin, check_design_fits
from pygsa.analysis.set_names import title_of
from pygsa.analysis.signed_walks import walks
from pygsa.analysis.study import Study
from pygsa.analysis.translated import genes_of
from pygsa.design import Design
from pygsa.methods import METHODS
from pygsa.pl import _style
from pygsa.sets.matched import MatchedSets
from pygsa.stats.arrays import Ints
from pygsa.stats.per_gene.gene_scores import gene_scorer
from pygsa.stats.per_set.running_sum import curve, extremes


def running_score(
    data: Any,
    sets: SetsLike,
    design: Design | None = None,
    *,
    gene_set: str,
    level: str | None = None,
    statistic: str = "moderated_t",
    weight: float = 1,
    collapse: str | None = None,
    key: str = "rank_genes_groups",
    layer: str | None = None,
    mask: Mask = None,
    gene_symbols: str | None = None,
    normalize: Normalize = "auto",
    ax: Axes | None = None,
) -> Axes:
    """GSEA's running sum for one set, above a tick for each member and a strip that shows the genes' scores.

    Give it what you gave :func:`pygsa.tl.gsea` (or ``gsea_preranked``, with no design), and its extreme is the table's
    enrichment score. Coloured ticks are the leading edge. ``level`` picks one of several analyses, such as a cell type.
    """
    method = METHODS["gsea_preranked" if design is None else "gsea"]
    shared = Shared(layer, mask, gene_symbols, normalize, collapse=collapse, key=key)
    run = begin(data, sets, design, shared, method)
    prepared = _pick(run.inputs, "level", level)
    matched, title = _one_set(run, gene_set, genes_of(prepared))
    prepared, matched = without_silent_genes(method, prepared, matched, {})
    if not len(matched):
        raise ValueError(f"No gene of {gene_set!r} varies, so it has no running sum. Choose a set that was tested.")
    if isinstance(prepared, Study):
        check_design_fits(method, prepared.model)
    scores = gene_scorer(prepared.fit, statistic).observed if isinstance(prepared, Study) else scores_of(prepared)
    (walk,) = walks(matched)
    matched, scores = walk.sets, walk.scores(scores)
    sums, walked = curve(matched.members(0), scores, weight), extremes(matched.incidence, scores, weight)
    score, order = float(walked.score[0]), np.argsort(-scores)
    ranks: Ints = np.flatnonzero(np.isin(order, matched.members(0)))
    leading = ranks[: walked.before_peak[0]] if score > 0 else ranks[len(ranks) - walked.after_trough[0] :]
    color = _style.UP if score > 0 else _style.DOWN if score < 0 else _style.MIXED

    ax = _style.axes(ax, 6, 3.8)
    ax.plot(sums, color=color, linewidth=1.8)
    ax.axhline(0, color=_style.MUTED, linewidth=0.8, zorder=0)
    low, span = float(sums.min()), max(float(np.ptp(sums)), 0.1)
    ax.vlines(ranks + 0.5, low - 0.2 * span, low - 0.06 * span, color="#999999", linewidth=0.7)
    if score:
        ax.vlines(leading + 0.5, low - 0.2 * span, low - 0.06 * span, color=color, linewidth=0.9)
    most = np.quantile(np.abs(scores), 0.99) or 1
    strip = (0, len(scores), low - 0.28 * span, low - 0.22 * span)
    ax.imshow(scores[order][None], _style.DIVERGING, vmin=-most, vmax=most, extent=strip, aspect="auto")
    ax.set(xlim=(0, len(scores)), ylim=(strip[2], low + 1.05 * span), ylabel="running sum")
    ax.set_yticks([tick for tick in ax.get_yticks() if low - 0.03 * span <= tick <= low + 1.05 * span])
    ends = prepared.model.levels if isinstance(prepared, Study) else ()
    sides = [f"higher in {name}" for name in ends[::-1]] or ["highest score", "lowest score"]
    if walk.way < 0 or walk.tie_order is not None:
        sides = ["as the signs say", "against the signs"]
    if walk.tie_order is not None:
        ax.xaxis.set_major_formatter(lambda place, _: f"{place / 2:.0f}")  # each place is listed twice
    ax.set_xlabel(f"← {_style.wrap(sides[0], 26, 1)}      gene rank      {_style.wrap(sides[1], 26, 1)} →", size=9)
    ax.set_title(f"{_style.wrap(title, 60)}\nES = {score:.2f}, {len(ranks):,} genes", size=10)
    return ax


def set_heatmap(
    adata: AnnData,
    sets: SetsLike,
    design: Design,
    *,
    gene_set: str,
    top: int = 40,
    level: str | None = None,
    statistic: str = "moderated_t",
    layer: str | None = None,
    mask: Mask = None,
    gene_symbols: str | None = None,
    normalize: Normalize = "auto",
    ax: Axes | None = None,
) -> Axes:
    """One set's ``top`` strongest genes in every sample, with samples in order of the outcome.

    It shows the values that a test sees: pooled and normalised, with the effects of blocks and covariates removed, as z
    scores. ``level`` picks one level of the design's ``by``.
    """
    check_count("top", top)
    run = begin(adata, sets, design, Shared(layer, mask, gene_symbols, normalize))
    study = _pick(run.inputs, "level", level)
    matched, title = _one_set(run, gene_set, study.genes)
    scores = pd.Series(gene_scorer(study.fit, statistic).observed, study.genes).iloc[matched.members(0)].sort_index()
    genes = scores[scores.abs().nlargest(top).index].sort_values(ascending=False, kind="stable").index
    groups = sample_order(study.model)[1]

    ax = _style.axes(ax, 7, max(2.5, 1.3 + 0.14 * len(genes)))
    values = standardized(study, genes)
    image = ax.imshow(values, _style.DIVERGING, vmin=-2.5, vmax=2.5, aspect="auto", interpolation="nearest")
    names, sizes = zip(*groups, strict=True)
    ends = np.cumsum(sizes) - 0.5
    for end in ends[:-1]:
        ax.axvline(end, color="black", linewidth=1)
    labels = [_style.wrap(name, 36 if len(names) < 3 else 18) for name in names]
    ax.set_xticks(ends - np.array(sizes) / 2, labels, rotation=90 if len(names) > 4 else 0, size=9)
    _style.label_rows(ax, list(genes), 24, 1)
    _style.colorbar(ax, image, "z score")
    ax.set_title(_heading(title, len(genes), len(scores)), size=10)
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    return ax


def gene_influence(
    table: pd.DataFrame, *, gene_set: str | None = None, level: str | None = None, top: int = 25, ax: Axes | None = None
) -> Axes:
    """The ``top`` genes that weigh most in a set's global test, each with a mark at what chance would give it.

    ``table`` is from :func:`pygsa.tl.gene_influence`. If it holds several sets or levels, name one of each.
    """
    check_count("top", top)
    if not isinstance(table, pd.DataFrame) or "influence" not in table:
        raise ValueError("This plots the table that tl.gene_influence(adata, sets, design, gene_set) returns.")
    if table.empty:
        return _style.say(_style.axes(ax), "No gene to show")
    for option, names, chosen in (("level", level_columns(table), level), ("gene_set", ["gene_set"], gene_set)):
        parts = {name or None: part for name, part in table.groupby(analyses(table, names).to_numpy())}
        table = _pick(parts, option, chosen)
    shown = table.nlargest(top, "influence")

    ax = _style.axes(ax, 5.5, max(2.5, 1.3 + 0.17 * len(shown)))
    colors = [_style.DIRECTION_COLORS[direction] for direction in shown["direction"]]
    ax.barh(range(len(shown)), shown["influence"], color=colors, height=0.7)
    chance = ax.plot(shown["expected_influence"], range(len(shown)), "|", color="black", markeredgewidth=1.5)
    key = {way: Patch(color=color) for way, color in _style.DIRECTION_COLORS.items() if color in colors}
    _style.legend(ax, [*key.values(), *chance], [*key, "expected"])
    _style.label_rows(ax, list(shown["gene"]), 24, 1)
    ax.set_xlabel("influence")
    ax.set_title(_heading(shown["gene_set"].iloc[0], len(shown), len(table)), size=10)
    return ax


def _heading(title: str, shown: int, size: int) -> str:
    return _style.wrap(title, 55) + (f"\nthe {shown:,} strongest of {size:,} genes" if shown < size else "")


def _pick(choices: Mapping[str | None, Any], option: str, chosen: str | None) -> Any:
    """The choice that an option names, or the only one, which may have no name."""
    if chosen is None and len(choices) == 1:
        return next(iter(choices.values()))
    if chosen is None:
        raise ValueError(f"This plot shows one at a time. Pick one with {option}=: {examples(choices, 30)}.")
    if None in choices:
        raise ValueError(f"{option}={chosen!r} picks one of several analyses, and there is only one. Drop it.")
    check_choice(option, str(chosen), choices)
    return choices[str(chosen)]


def _one_set(run: Run, name: str, genes: pd.Index) -> tuple[MatchedSets, str]:
    """The set over the measured genes, and what to call it."""
    name = str(name)
    alone = run.subset([name])
    if not genes.isin(alone[name]).any():
        raise ValueError(
            f"No gene of {name!r} is in the data. It has {examples(alone[name])}; the data has {examples(genes)}. "
            "Choose a set that was tested, and give the test's gene_symbols=."
        )
    matched = alone.match(genes)
    return matched, title_of(matched.names[0], matched.descriptions[0])
