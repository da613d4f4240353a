"""Each scoring method: learn what it needs from all rows, then score any block of rows on its own."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pygsa._messages import examples, log
from pygsa.analysis.scores.expression import Expression, Moments
from pygsa.matrix.access import spans
from pygsa.sets.matched import MatchedSets
from pygsa.stats.arrays import Bools, Floats, Ints
from pygsa.stats.scores import kernel_cdf, rank_scores, score_weights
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


def aucell(data: Expression, match: Match, *, max_rank: int | None = None) -> Scorer:
    """Aibar 2017."""
    return _area(data, match, max_rank or int(np.ceil(0.05 * len(data.read.genes))), mean_rank=False)


def ucell(data: Expression, match: Match, *, max_rank: int = 1500) -> Scorer:
    """Andreatta and Carmona 2021."""
    return _area(data, match, max_rank, mean_rank=True)


def ssgsea(data: Expression, match: Match, *, weight: float = 0.25) -> Scorer:
    """Barbie 2009, before rescaling."""
    sets = _with_outsiders(match(data.read.genes))
    by_gene, sizes = _by_gene(sets), sets.sizes
    return Scorer(data, sets, lambda rows, _: rank_scores.ssgsea_scores(rows, by_gene, sizes, weight), 4 * len(sets))


def gsva(data: Expression, match: Match, *, weight: float = 1.0) -> Scorer:
    """Hänzelmann 2013."""
    data, moments = data.varying()
    sets = _with_outsiders(match(data.read.genes))
    by_gene, sizes = _by_gene(sets), sets.sizes
    levels = (_paired_levels if data.n <= MOST_PAIRED_ROWS else _binned_levels)(data, moments)

    def score(rows: Rows, place: slice) -> Floats:
        return rank_scores.gsva_scores(levels(rows, place), by_gene, sizes, weight)

    # The walk costs far more than reading a row: count it too, so that a few samples still use every core.
    return Scorer(data, sets, score, 3 * len(sets.genes) + sets.incidence.nnz // 4)


def zscore(data: Expression, match: Match) -> Scorer:
    """Lee 2008."""
    data, moments = data.varying()
    sets = match(data.read.genes)
    return _standardized(data, sets, np.repeat(1 / np.sqrt(sets.sizes), sets.sizes), moments)


def plage(data: Expression, match: Match) -> Scorer:
    """Tomfohr 2005."""
    data, moments = data.varying()
    sets = match(data.read.genes)
    sets.incidence.sort_indices()
    # Streaming pays by skipping zeros. Bulk samples have few, and matrix products of held rows are far quicker.
    bulk = data.n * len(sets.genes) <= min(_MOST_HELD_VALUES, 2 * moments.stored.sum())
    weights = (_components_of_rows if bulk or data.n <= MOST_PAIRED_ROWS else _streamed_components)(data, sets, moments)
    return _standardized(data, sets, np.concatenate([np.empty(0), *weights]), moments)


def control(data: Expression, match: Match, *, control_size: int = 50, bins: int = 25, rng: int = 0) -> Scorer:
    """Satija 2015, as scanpy has it."""
    sets = match(data.read.genes)
    if not len(sets):
        return _linear(data, sets, sets.incidence, np.empty(0))
    controls = score_weights.control_genes(data.moments().means, sets.incidence, control_size, bins, rng)
    found = np.diff(controls.indptr) > 0
    sets, controls = _only(sets, found, "no other gene is expressed like theirs"), controls[np.flatnonzero(found)]
    return _linear(data, sets, _row_means(sets.incidence) - _row_means(controls), np.zeros(len(sets)))


SCORERS: dict[str, Callable[..., Scorer]] = {
    method.__name__: method  # type: ignore[misc]
    for method in (aucell, ucell, ssgsea, gsva, zscore, plage, control)
}
#: The methods that see only the order of genes within a row.
RANKS_ONLY = ("aucell", "ucell", "ssgsea")


def _area(data: Expression, match: Match, max_rank: int, *, mean_rank: bool) -> Scorer:
    sets, max_rank = match(data.read.genes), max(2, min(max_rank, len(data.read.genes)))
    by_gene, sizes = _by_gene(sets), sets.sizes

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
        add = partial(_add_products, unsigned_indices(some.incidence), origin)
        squares = some.sizes**2
        products = data.total((squares.sum(),), add, "Finding components")
        for i, square in enumerate(np.split(products, np.cumsum(squares))[:-1]):
            genes = some.members(i)
            offsets, deviations = (moments.means - origin)[genes], moments.deviations[genes]
            centered = square.reshape(len(genes), -1) - data.n * np.outer(offsets, offsets)
            weights.append(score_weights.first_component(centered / np.outer(deviations, deviations)))
    return weights


def _add_products(by_set: tuple[Ints, Ints], origin: Floats, rows: Rows, products: Floats) -> None:
    add_products(rows, by_set, origin, products)


def _standardized(data: Expression, sets: MatchedSets, weights: Floats, moments: Moments) -> Scorer:
    """The scorer that applies a weight for each member of each set to standardised genes."""
    genes = sets.incidence.indices
    scaled = sparse.csr_array((weights / moments.deviations[genes], genes, sets.incidence.indptr), sets.incidence.shape)
    return _linear(data, sets, scaled, scaled @ moments.means)


def _linear(data: Expression, sets: MatchedSets, weights: Any, offsets: Floats) -> Scorer:
    transposed = sparse.csr_array(weights.T, dtype=np.float64)
    by_gene, values = unsigned_indices(transposed), transposed.data
    return Scorer(data, sets, lambda rows, _: weighted_sums(rows, by_gene, values, offsets))


def _row_means(incidence: sparse.csr_array) -> sparse.csr_array:
    sizes = np.diff(incidence.indptr)
    return sparse.csr_array((np.repeat(1 / sizes, sizes), incidence.indices, incidence.indptr), incidence.shape)


def _by_gene(sets: MatchedSets) -> tuple[Ints, Ints]:
    return unsigned_indices(sets.incidence.T.tocsr())


def _with_outsiders(sets: MatchedSets) -> MatchedSets:
    return _only(sets, sets.sizes < len(sets.genes), "they hold every gene")


def _only(sets: MatchedSets, comparable: Bools, reason: str) -> MatchedSets:
    if not comparable.all():
        log.warning(
            f"Left out the sets {examples(sets.names[~comparable])}, which have nothing to compare with: {reason}."
        )
    return sets.take(np.flatnonzero(comparable))
