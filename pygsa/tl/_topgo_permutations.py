"""Tests along the graph, run again from the start under permuted samples."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pygsa.stats.arrays import TINY, Floats, Ints
from pygsa.stats.decorrelation import Algorithm
from pygsa.stats.draws import BLOCK, Draws, sample_permutations
from pygsa.stats.resampling import Tally, resample
from pygsa.stats.term_tests import TESTS
from pygsa.tl._selection import Selection, tie_order
from pygsa.tl._study import Study
from pygsa.tl._topgo_inputs import GeneValues, Namespace, towards

# How many members of terms, summed over draws, are worked on at once. It bounds memory and the time of a step.
_MEMBERS_AT_ONCE = 2_000_000


def permutation_test(
    study: Study,
    spaces: list[Namespace],
    genes: GeneValues,
    method: Algorithm,
    observed: Floats,
    permutations: int,
    max_permutations: int | None,
    rng: int,
    n_jobs: int | None,
) -> Tally:
    """Count, for each reported term, the permutations in which its p-value is at most the observed one."""
    values_under = permuted_values(study, genes, method.test)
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

    source = sample_permutations(study.model, rng)
    first_block = _draws_at_once(sum(space.members.nnz for space in spaces))
    # Picking among both directions gives the same genes when the groups swap, but an upper tail has no mirror image.
    draws = _ShortFirstBlocks(source.make, source.seed, source.available, False, min(first_block, BLOCK))
    options = {"permutations": permutations, "max_permutations": max_permutations, "n_jobs": n_jobs}
    return resample(-np.log(observed), null_for, draws, tail="upper", **options)  # type: ignore[arg-type]


def permuted_values(study: Study, genes: GeneValues, test: str) -> Callable[[Ints], np.ndarray]:
    """A function from permutations to each one's scores or picked genes, draws × genes.

    Each draw picks as many genes as the data did. A cut-off such as padj=0.05 would pass none under most
    permutations, and then a single hit would make any term significant.
    """
    rules = genes.selection
    by_count = rules.top is not None or rules.fraction is not None
    # These two statistics borrow their p-values from t, so t is what a cut-off on padj picks by.
    borrowed = test == "fisher" and not by_count and genes.statistic in ("signal_to_noise", "log_fold_change")
    scorer = study.scorer("t" if borrowed else genes.statistic)
    if test != "fisher":
        return lambda orders: towards(scorer.permuted(orders), rules.direction)
    if rules.lfc and study.model.kind == "survival":
        raise ValueError("lfc= cannot be repeated under permutations of survival times. Pick with top= or padj=.")
    fold_changes = study.scorer("log_fold_change") if rules.lfc else None
    weakest = np.abs(scorer.observed[genes.values]).min() if by_count or rules.padj else TINY
    same_count, ties = Selection(top=int(genes.values.sum()), direction=rules.direction), tie_order(study.genes)

    def picked(orders: Ints) -> np.ndarray:
        statistics = scorer.permuted(orders)
        if fold_changes and rules.lfc:
            # Both cut-offs are eased in proportion, until enough genes pass.
            allowed = np.abs(fold_changes.permuted(orders)) / rules.lfc
            statistics = np.sign(statistics) * (
                np.minimum(np.abs(statistics) / weakest, allowed) if weakest > TINY else allowed
            )
        return np.array([same_count.pick({"statistic": row}, ties) for row in statistics])

    return picked


@dataclass(frozen=True)
class _ShortFirstBlocks(Draws):
    """Draws in shorter blocks at first, while each runs the whole graph, so that Ctrl-C need not wait."""

    first_length: int = BLOCK

    def spans(self, start: int, stop: int) -> list[range]:
        length = self.first_length if start == 0 else min(4 * self.first_length, BLOCK)
        return [
            span[first : first + length] for span in super().spans(start, stop) for first in range(0, len(span), length)
        ]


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
