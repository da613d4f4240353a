"""The permutation test of any statistic that is made from the genes' scores."""

from collections.abc import Callable
from typing import Any, TypeVar

from scipy import sparse

from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.fits import Fit
from pygsa.stats.resampling import Resampling, resample
from pygsa.stats.splitting import Splitting
from pygsa.stats.tally import Tail, Tally

Scores = TypeVar("Scores")


def permute_samples(
    fit: Fit,
    of_genes: Callable[[Any], Scores],
    of_sets: Callable[[sparse.csr_array, Scores], Floats],
    members: sparse.csr_array,
    plan: Resampling,
    tail: Tail = "magnitude",
) -> tuple[Floats, Tally]:
    """Each set's statistic and its tally. ``of_sets(members, of_genes(draws))`` gives them as draws × sets."""

    def null_for(active: Ints) -> Callable[[Any], Floats]:
        some = members[active]
        return lambda draws: of_sets(some, of_genes(draws))

    observed = of_sets(members, of_genes(fit.observed))[0]
    return observed, resample(
        observed, null_for, fit.draws(plan.rng), plan, tail=tail, split=Splitting(members.shape[1])
    )
