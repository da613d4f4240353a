"""Scores of rows that lack some genes. Each row is scored on the values that it has, and nothing is imputed."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from pygsa.analysis.scores import scorers
from pygsa.analysis.scores.expression import Expression, Reader
from pygsa.analysis.scores.scorers import SCORERS, Match, Scorer
from pygsa.record import Record, recording, warn
from pygsa.sets.matched import MatchedSets
from pygsa.stats.arrays import Floats
from pygsa.stats.scores import kernel_cdf, rank_scores

_LEAST_GENES = 3


def scorer_for(method: str, data: Expression, match: Match, own: Mapping[str, Any]) -> Scorer:
    """The method, ready to score this data, with or without gaps."""
    if data.missing is None:
        return SCORERS[method](data, match, **own)
    x, genes = np.where(data.missing, np.nan, data.by_gene().T), data.read.genes
    compares_rows = method in (*scorers.SCALE_FREE, "control")
    kept = np.fmax.reduce(x) > np.fmin.reduce(x) if compares_rows else ~data.missing.all(axis=0)
    if not kept.any():
        raise ValueError(f"No gene has values that {method!r} could score: nearly all of them are missing.")
    x, sets = x[:, kept], match(genes[kept])
    if method == "gsva":
        scores = _row_by_row(_walk, _levels(x), sets, own)
    elif compares_rows:
        sets, scores = _linear(method, x, sets, own)
    else:
        scores = _row_by_row(SCORERS[method], x, sets, own)
    empty = int(np.isnan(scores).sum())
    warn(
        "missing_values",
        f"{data.missing.sum():,} values are missing, so each row was scored on the genes that it has."
        + (f" {empty:,} scores are missing, where a row has none of a set's genes." if empty else ""),
        count=int(data.missing.sum()),
    )
    return Scorer(data, sets, lambda _, place: scores[place])


def _held(x: Floats, genes: pd.Index) -> Expression:
    return Expression(np.ascontiguousarray(x), Reader(genes, np.arange(len(genes), dtype=np.int32)), 1)


def _scored(method: Callable[..., Scorer], x: Floats, sets: MatchedSets, own: Mapping[str, Any]) -> pd.DataFrame:
    """Rows × sets for complete values over the sets' genes."""

    def match(genes: pd.Index) -> MatchedSets:
        over = sets if len(genes) == len(sets.genes) else sets.take_genes(sets.genes.get_indexer(genes))
        return over if over.sizes.all() else over.take(np.flatnonzero(over.sizes))

    scorer = method(_held(x, sets.genes), match, **own)
    return pd.DataFrame(scorer.score(scorer.data.read(scorer.data.matrix), slice(0, len(x))), columns=scorer.sets.names)


def _row_by_row(method: Callable[..., Scorer], x: Floats, sets: MatchedSets, own: Mapping[str, Any]) -> Floats:
    scores = np.full((len(x), len(sets)), np.nan)
    # What one row lacks is not worth a message of its own.
    with recording(Record(quiet=True)):
        for row, values in enumerate(x):
            if len(present := np.flatnonzero(~np.isnan(values))) >= _LEAST_GENES:
                found = _scored(method, values[None, present], sets.take_genes(present), own)
                scores[row] = found.reindex(columns=sets.names).to_numpy()[0]
    return scores


def _levels(x: Floats) -> Floats:
    """GSVA's place of each value among those that its gene has."""
    levels, counts = np.full(x.T.shape, np.nan), np.count_nonzero(~np.isnan(x), axis=0)
    for count in np.unique(counts):
        present = ~np.isnan(x.T) & (counts == count)[:, None]
        values = x.T[present].reshape(-1, count)
        levels[present] = kernel_cdf.pairwise_levels(values, values.std(axis=1, ddof=1)).ravel()
    return levels.T


@scorers.by_halves
def _walk(data: Expression, match: Match, *, weight: float = 1.0) -> Scorer:
    sets = scorers.with_outsiders(match(data.read.genes))
    by_gene = scorers.sets_by_gene(sets)
    return Scorer(data, sets, lambda *_: rank_scores.gsva_scores(data.matrix, by_gene, sets.sizes, weight))


def _linear(method: str, x: Floats, sets: MatchedSets, own: Mapping[str, Any]) -> tuple[MatchedSets, Floats]:
    """A missing gene adds nothing to a weighted sum of deviations, which is scaled up for the share that is there."""
    present, means = ~np.isnan(x), np.nanmean(x, axis=0)
    deviations, weights = np.where(present, x - means, 0), sets.weighted.astype(float)
    squares = weights.power(2)
    covered = np.where((found := present @ squares.T) > 0, found, np.nan)
    if method == "zscore":
        return sets, (deviations / np.nanstd(x, axis=0, ddof=1)) @ weights.T / np.sqrt(covered)
    scores = _scored(SCORERS[method], means + deviations, sets, own)
    kept = pd.Index(sets.names).get_indexer(scores.columns)
    centers, shares = scores.to_numpy().mean(axis=0), (covered / squares.sum(axis=1))[:, kept]
    values = centers + (scores.to_numpy() - centers) / shares
    # A component has length 1.
    return sets.take(kept), values / np.sqrt(np.nansum(values**2, axis=0)) if method == "plage" else values
