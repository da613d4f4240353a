"""Tests along the graph, run again from the start under permuted samples."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pygsa._messages import option
from pygsa.analysis.selection import Selection
from pygsa.analysis.terms import GeneValues, Namespace, towards
from pygsa.stats.arrays import TINY, Floats, Ints
from pygsa.stats.draws import BLOCK, Draws
from pygsa.stats.fits import Fit
from pygsa.stats.graphs.decorrelation import Algorithm
from pygsa.stats.graphs.term_tests import TESTS
from pygsa.stats.per_gene.gene_scores import gene_scorer
from pygsa.stats.resampling import Resampling, resample
from pygsa.stats.tally import Tally

# How many members of terms, summed over draws, are worked on at once. It bounds memory and the time of a step.
_MEMBERS_AT_ONCE = 2_000_000


def permutation_test(
    fit: Fit,
    spaces: list[Namespace],
    genes: GeneValues,
    method: Algorithm,
    observed: Floats,
    plan: Resampling,
) -> Tally:
    """Count, for each reported term, the permutations in which its p-value is at most the observed one."""
    values_under = permuted_values(fit, genes, method.test)
    starts = np.cumsum([0, *(len(space.sets) for space in spaces)])

    def null_for(active: Ints) -> Callable[[Ints], Floats]:
        parts = np.split(active, np.searchsorted(active, starts[1:-1]))
        nulls = [
            _null(space, space.shown[part - start], method)
            for space, part, start in zip(spaces, parts, starts, strict=False)
            if part.size
        ]

        def null(orders: Ints) -> Floats:
            values = values_under(orders)
            return -np.log(np.maximum(np.hstack([pvals(values) for pvals in nulls]), TINY))

        return null

    source = fit.draws(plan.rng)
    length = 1 << (_draws_at_once(sum(space.members.nnz for space in spaces)).bit_length() - 1)
    draws = _ShortBlocks(source.make, source.seed, source.available, length=length)
    return resample(-np.log(observed), null_for, draws, plan, tail="upper")


def permuted_values(fit: Fit, genes: GeneValues, test: str) -> Callable[[Ints], np.ndarray]:
    """A function from permutations to each one's scores or picked genes, draws × genes.

    Each draw picks as many genes as the data did. A cut-off such as padj=0.05 would pass none under most
    permutations, and then a single hit would make any term significant.
    """
    rules = genes.selection
    if test != "fisher":
        scores = gene_scorer(fit, genes.statistic).permuted
        return lambda orders: towards(scores(orders), rules.direction)
    by_count, by_padj = bool(rules.top or rules.fraction), bool(rules.padj or rules.is_default)
    # These two statistics borrow their p-values from t, so t is what a cut-off on padj picks by.
    borrowed = by_padj and genes.statistic in ("signal_to_noise", "log_fold_change")
    if borrowed and by_count:
        raise ValueError(
            f"With permutations, {genes.statistic} picks by {option('padj')} or by a count. Give one of them."
        )
    if rules.lfc and fit.model.kind == "survival":
        raise ValueError(
            f"{option('lfc')} cannot be repeated under permutations of survival times. Pick with {option('top')} or "
            f"{option('padj')}."
        )
    scorer = gene_scorer(fit, "t" if borrowed else genes.statistic)
    fold_changes = gene_scorer(fit, "log_fold_change") if rules.lfc else None
    weakest = np.abs(scorer.observed[genes.values]).min()
    same_count = Selection(top=int(genes.values.sum()), direction=rules.direction)

    def picked(orders: Ints) -> np.ndarray:
        statistics = scorer.permuted(orders)
        if fold_changes and rules.lfc:
            # Both cut-offs are eased in proportion, until enough genes pass.
            allowed = np.abs(fold_changes.permuted(orders)) / rules.lfc
            if by_count or by_padj:
                allowed = np.minimum(allowed, np.abs(statistics) / weakest)
            statistics = np.sign(statistics) * allowed
        return np.array([same_count.pick({"statistic": row}, genes.table.index) for row in statistics])

    return picked


@dataclass(frozen=True)
class _ShortBlocks(Draws):
    """The same draws in shorter blocks, since each runs a whole algorithm and Ctrl-C waits for a block."""

    #: A power of two. Later rounds need less of the graph, and take longer blocks.
    length: int = BLOCK

    def spans(self, start: int, stop: int) -> list[range]:
        length = min(self.length if start == 0 else 4 * self.length, BLOCK)
        stop = stop if self.available is None else min(stop, self.available)
        cuts = [start, *range(start - start % length + length, stop, length), stop]
        return [range(first, last) for first, last in pairwise(cuts) if first < last]

    def block(self, span: range) -> Ints:
        skipped = span.start % BLOCK
        return super().block(range(span.start - skipped, span.stop))[skipped:]


def _null(space: Namespace, terms: Ints, method: Algorithm) -> Callable[[np.ndarray], Floats]:
    """A function from draws of the genes' values to these terms' p-values, on only as much graph as they need."""
    needed = np.flatnonzero(method.needed_for(space.graph, np.isin(np.arange(len(space.graph)), terms)))
    graph, members, columns = space.graph.take(needed), space.members[needed], np.searchsorted(needed, terms)
    step = _draws_at_once(members.nnz)

    def pvals(values: np.ndarray) -> Floats:
        batches = (
            values[first : first + step].compress(space.universe, axis=1) for first in range(0, len(values), step)
        )
        return np.vstack([method.pvals(graph, TESTS[method.test](members, batch))[:, columns] for batch in batches])

    return pvals


def _draws_at_once(members: int) -> int:
    return max(_MEMBERS_AT_ONCE // max(members, 1), 1)
