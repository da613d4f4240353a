"""Each scoring method: learn what it needs from all rows, then score any block of rows on its own."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, wraps
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pygsa._messages import examples, option
from pygsa.analysis.scores.expression import Expression, Moments
from pygsa.analysis.set_weights import usable_weights
from pygsa.matrix.access import spans
from pygsa.record import mention, warn
from pygsa.sets.matched import MatchedSets
from pygsa.sets.weights import with_values
from pygsa.stats.arrays import Bools, Floats, Ints
from pygsa.stats.scores import kernel_cdf, rank_scores, regression, score_weights
from pygsa.stats.scores.sparse_rows import Rows, add_products, weighted_sums
from pygsa.stats.set_sums import unsigned_indices
from pygsa.stats.threads import map_blocks

Match = Callable[[pd.Index], MatchedSets]

#: Up to this many rows are held at once, and compared in pairs, by the methods that compare rows.
MOST_PAIRED_ROWS = 500
_MOST_PRODUCTS, _MOST_HELD_VALUES = 2**24, 50_000_000
_GENES_PER_TASK = 256


@dataclass(frozen=True, eq=False)
class Scorer:
    """A method that is ready to score."""

    data: Expression
    sets: MatchedSets
    #: From a block's values and its place among all rows to rows × sets.
    score: Callable[[Rows, slice], Floats]
    #: How many values it makes for a row, beyond the scores.
    width: int = 0


def by_halves(method: Callable[..., Scorer]) -> Callable[..., Scorer]:
    """A method for plain sets, as one that scores a signed set's positive members less its negative ones."""

    @wraps(method)
    def signed(data: Expression, match: Match, **options: Any) -> Scorer:
        wholes: list[MatchedSets] = []

        def match_halves(genes: pd.Index) -> MatchedSets:
            wholes.append(usable_weights(method.__name__, "signs", match(genes)))
            return _halves(wholes[0])

        scorer, sets = method(data, match_halves, **options), wholes[0]
        if sets.weights is None:
            return scorer
        # The method leaves out a half that has nothing to compare with, and then the whole set goes.
        places = np.array([pd.Index(scorer.sets.names).get_indexer(names) for names in _half_names(sets)])
        needed = np.array([(way * sets.weights > 0).sum(axis=1) > 0 for way in (1, -1)])
        kept = np.flatnonzero(((places >= 0) == needed).all(axis=0))
        (up, down), (has_up, has_down) = places[:, kept], needed[:, kept]
        # UCell's scores stay between 0 and 1.
        least, halves = 0 if method.__name__ == "ucell" else -np.inf, scorer.score

        def score(rows: Rows, place: slice) -> Floats:
            scores = halves(rows, place)
            return np.maximum(scores[:, up] * has_up - scores[:, down] * has_down, least)

        return Scorer(scorer.data, sets.take(kept), score, scorer.width + len(scorer.sets))

    return signed


@by_halves
def aucell(data: Expression, match: Match, *, max_rank: int | None = None) -> Scorer:
    """Aibar 2017."""
    return _area(data, match, max_rank or int(np.ceil(0.05 * len(data.read.genes))), mean_rank=False)


@by_halves
def ucell(data: Expression, match: Match, *, max_rank: int = 1500) -> Scorer:
    """Andreatta and Carmona 2021."""
    return _area(data, match, max_rank, mean_rank=True)


@by_halves
def ssgsea(data: Expression, match: Match, *, weight: float = 0.25) -> Scorer:
    """Barbie 2009, before rescaling."""
    sets = with_outsiders(match(data.read.genes))
    by_gene, sizes = sets_by_gene(sets), sets.sizes
    return Scorer(data, sets, lambda rows, _: rank_scores.ssgsea_scores(rows, by_gene, sizes, weight), 4 * len(sets))


@by_halves
def gsva(data: Expression, match: Match, *, weight: float = 1.0) -> Scorer:
    """Hänzelmann 2013."""
    data, moments = data.varying()
    sets = with_outsiders(match(data.read.genes))
    by_gene, sizes = sets_by_gene(sets), sets.sizes
    levels = (_paired_levels if data.n <= MOST_PAIRED_ROWS else _binned_levels)(data, moments)

    def score(rows: Rows, place: slice) -> Floats:
        return rank_scores.gsva_scores(levels(rows, place), by_gene, sizes, weight)

    # The walk costs far more than reading a row: count it too, so that a few samples still use every core.
    return Scorer(data, sets, score, 3 * len(sets.genes) + sets.incidence.nnz // 4)


def zscore(data: Expression, match: Match) -> Scorer:
    """Lee 2008."""
    data, moments = data.varying()
    sets = match(data.read.genes)
    weights = sets.weighted.astype(float).sorted_indices()
    sets.incidence.sort_indices()
    lengths = np.sqrt(weights.power(2).sum(axis=1))
    return _standardized(data, sets, weights.data / np.repeat(lengths, sets.sizes), moments)


def plage(data: Expression, match: Match) -> Scorer:
    """Tomfohr 2005."""
    data, moments = data.varying()
    sets = usable_weights("plage", "signs", match(data.read.genes))
    sets.incidence.sort_indices()
    # Streaming pays by skipping zeros. Bulk samples have few, and matrix products of held rows are far quicker.
    bulk = data.n * len(sets.genes) <= min(_MOST_HELD_VALUES, 2 * moments.stored.sum())
    weights = (_components_of_rows if bulk or data.n <= MOST_PAIRED_ROWS else _streamed_components)(data, sets, moments)
    if sets.weights is not None:
        # Signs leave the component as it is, and only say which way is up.
        signs = np.split(sets.weights.sorted_indices().data, sets.weights.indptr[1:-1])
        weights = [score_weights.oriented(own * sign) * sign for own, sign in zip(weights, signs, strict=True)]
    return _standardized(data, sets, np.concatenate([np.empty(0), *weights]), moments)


@by_halves
def control(data: Expression, match: Match, *, control_size: int = 50, bins: int = 25, rng: int = 0) -> Scorer:
    """Satija 2015, as scanpy has it."""
    sets = match(data.read.genes)
    if not len(sets):
        return _linear(data, sets, sets.incidence, np.empty(0))
    controls = score_weights.control_genes(data.moments().means, sets.incidence, control_size, bins, rng)
    found = np.diff(controls.indptr) > 0
    sets, controls = _only(sets, found, "no other gene is expressed like theirs"), controls[np.flatnonzero(found)]
    return _linear(data, sets, _row_means(sets.incidence) - _row_means(controls), np.zeros(len(sets)))


def ulm(data: Expression, match: Match) -> Scorer:
    """Badia-i-Mompel 2022: a regression for each set."""
    data, sets = _for_regression(data, match)
    return Scorer(data, sets, regression.Regression(sets.weighted.astype(float), jointly=False), 2 * len(sets))


def mlm(data: Expression, match: Match) -> Scorer:
    """Badia-i-Mompel 2022: one regression on all sets."""
    data, sets = _for_regression(data, match)
    weights, fix = sets.weighted.astype(float), f"Leave some sets out, or use {option('method', 'ulm')}."
    if len(sets) > len(sets.genes) - 2:
        raise ValueError(
            f"mlm fits all sets at once, and {len(sets):,} are too many for {len(sets.genes):,} genes. {fix}"
        )
    if len(sets) and len(same := regression.redundant(weights)):
        raise ValueError(
            f"mlm fits all sets at once, and on the measured genes it cannot tell {examples(sets.names[same])} from "
            f"the others. {fix}"
        )
    return Scorer(data, sets, regression.Regression(weights, jointly=True), 3 * len(sets))


SCORERS: dict[str, Callable[..., Scorer]] = {
    method.__name__: method  # type: ignore[misc]
    for method in (aucell, ucell, ssgsea, gsva, zscore, plage, control, ulm, mlm)
}
#: The methods that see only the order of genes within a row.
RANKS_ONLY = ("aucell", "ucell", "ssgsea")
#: The methods that standardise each gene, so that its own scale does not matter.
SCALE_FREE = ("gsva", "zscore", "plage")
#: The methods that fit a line through a row's genes, which takes a few members, and is no worse for many.
REGRESSIONS = ("ulm", "mlm")


def _for_regression(data: Expression, match: Match) -> tuple[Expression, MatchedSets]:
    if not (seen := data.moments().stored > 0).all():
        mention("silent_genes", f"Left out {(~seen).sum():,} of {len(seen):,} genes that are 0 in every row.")
    if seen.sum() < 3:
        raise ValueError(
            f"A regression across genes needs at least 3 that are not always 0, and there are {seen.sum()}."
        )
    data = replace(data, read=data.read.keep(seen))
    sets = match(data.read.genes)
    return data, _only(sets, regression.spreads(sets.weighted.astype(float)) > 0, "they hold every gene")


def _half_names(sets: MatchedSets) -> tuple[np.ndarray, np.ndarray]:
    return sets.names, sets.names + " (negative members)"


def _halves(sets: MatchedSets) -> MatchedSets:
    """The positive members of each set that has any, and then likewise the negative ones."""
    if sets.weights is None:
        return sets
    incidence = sparse.vstack([sets.weights > 0, sets.weights < 0], format="csr")
    names, descriptions = np.concatenate(_half_names(sets)), np.tile(sets.descriptions, 2)
    both = replace(sets, names=names, descriptions=descriptions, incidence=incidence, weights=None)
    return both.take(np.flatnonzero(both.sizes))


def _area(data: Expression, match: Match, max_rank: int, *, mean_rank: bool) -> Scorer:
    sets, max_rank = match(data.read.genes), max(2, min(max_rank, len(data.read.genes)))
    by_gene, sizes = sets_by_gene(sets), sets.sizes

    def score(rows: Rows, _: slice) -> Floats:
        return rank_scores.area_scores(rows, by_gene, sizes, max_rank, mean_rank=mean_rank)

    return Scorer(data, sets, score)


def _paired_levels(data: Expression, moments: Moments) -> Callable[[Rows, slice], Floats]:
    by_gene = data.by_gene()

    def compare(genes: slice) -> Floats:
        return kernel_cdf.pairwise_levels(by_gene[genes], moments.deviations[genes])

    parts = map_blocks(compare, spans(len(by_gene), _GENES_PER_TASK), data.n_jobs, "Comparing samples")
    levels = np.ascontiguousarray(np.vstack(list(parts)).T)
    return lambda _, place: levels[place]


def _binned_levels(data: Expression, moments: Moments) -> Callable[[Rows, slice], Floats]:
    scale = moments.means, moments.deviations, data.n
    shape = len(moments.means), kernel_cdf.GRID_POINTS
    counts = data.total(shape, lambda rows, counts: kernel_cdf.add_to_grid(rows, *scale, counts), "Counting values")
    grid = kernel_cdf.grid_levels(counts, moments.stored, *scale)
    return lambda rows, _: kernel_cdf.interpolated_levels(rows, grid, *scale)


def _components_of_rows(data: Expression, sets: MatchedSets, moments: Moments) -> list[Floats]:
    by_gene = data.by_gene()
    by_gene -= moments.means[:, None]
    by_gene /= moments.deviations[:, None]
    return score_weights.first_components(by_gene.T, sets.incidence, data.n_jobs)


def _streamed_components(data: Expression, sets: MatchedSets, moments: Moments) -> list[Floats]:
    # Centring a gene before multiplying keeps its digits, but fills in its zeros: do so only where they are few.
    origin = np.where(np.abs(moments.means) > 3 * moments.deviations, moments.means, 0)
    weights = []
    for batch in score_weights.batches(sets.sizes, _MOST_PRODUCTS):
        some = sets.take(batch)
        add = partial(add_products, *unsigned_indices(some.incidence), origin)
        squares = some.sizes**2
        products = data.total((squares.sum(),), add, "Finding components")
        for i, square in enumerate(np.split(products, np.cumsum(squares))[:-1]):
            genes = some.members(i)
            offsets, deviations = (moments.means - origin)[genes], moments.deviations[genes]
            centered = square.reshape(len(genes), -1) - data.n * np.outer(offsets, offsets)
            weights.append(score_weights.first_component(centered / np.outer(deviations, deviations)))
    return weights


def _standardized(data: Expression, sets: MatchedSets, weights: Floats, moments: Moments) -> Scorer:
    """The scorer that applies a weight for each member of each set to standardised genes."""
    scaled = with_values(sets.incidence, weights / moments.deviations[sets.incidence.indices])
    return _linear(data, sets, scaled, scaled @ moments.means)


def _linear(data: Expression, sets: MatchedSets, weights: Any, offsets: Floats) -> Scorer:
    transposed = sparse.csr_array(weights.T, dtype=np.float64)
    by_gene, values = unsigned_indices(transposed), transposed.data
    return Scorer(data, sets, lambda rows, _: weighted_sums(rows, by_gene, values, offsets))


def _row_means(incidence: sparse.csr_array) -> sparse.csr_array:
    sizes = np.diff(incidence.indptr)
    return with_values(incidence, np.repeat(1 / sizes, sizes))


def sets_by_gene(sets: MatchedSets) -> tuple[Ints, Ints]:
    """The sets that hold each gene, as kernels take them."""
    return unsigned_indices(sets.incidence.T.tocsr())


def with_outsiders(sets: MatchedSets) -> MatchedSets:
    """The sets that leave some gene out."""
    return _only(sets, sets.sizes < len(sets.genes), "they hold every gene")


def _only(sets: MatchedSets, comparable: Bools, reason: str) -> MatchedSets:
    if not comparable.all():
        left_out = examples(sets.names[~comparable])
        warn("no_comparison", f"Left out the sets {left_out}, which have nothing to compare with: {reason}.")
    return sets.take(np.flatnonzero(comparable))
