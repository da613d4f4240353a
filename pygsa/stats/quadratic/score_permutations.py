"""The permutation form of the global and kernel tests."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from pygsa.stats.apart import resample_sets
from pygsa.stats.arrays import TINY, Floats, Ints
from pygsa.stats.draws import NullFor, sample_permutations
from pygsa.stats.fits.cox import Cox, cox_df
from pygsa.stats.model import Model, sum_squares
from pygsa.stats.quadratic.score_tests import GlmNull, Null
from pygsa.stats.resampling import Resampling
from pygsa.stats.set_sums import set_sums, used_genes
from pygsa.stats.splitting import Splitting
from pygsa.stats.tally import NullMoments, Tally

# With more samples than this, nearly all the time goes into one matrix product.
_MANY_SAMPLES = 300
# With more sets for each gene than this, those that nearly tie in some draw would hold most genes.
_MOST_OVERLAP = 5


def permuted_residuals(model: Model, residuals: Floats, orders: Ints) -> Floats:
    """Columns × draws × samples, adjusted afresh and of length 1 in each draw.

    A permutation moves part of the residuals onto the covariates, where no adjusted gene can match it. Left so, the
    null statistics would be too small.
    """
    permuted = residuals.T[:, orders]
    if model.covariate_basis.size:
        permuted -= permuted @ model.covariate_basis @ model.covariate_basis.T
        lengths = np.sqrt(np.square(permuted).sum(axis=(0, 2)))
        # A draw that lies wholly on the covariates has no direction. It counts as a tie, which errs on the safe side.
        permuted[:, lengths < 1e-8] = residuals.T[:, None]
        permuted /= np.where(lengths < 1e-8, 1, lengths)[:, None]
    return permuted


def as_percentages(diagonals: Floats, model: Model, null: Null) -> Callable[[Floats, Floats], Floats]:
    """A function from rᵀKr (draws × sets) and the permuted residuals to statistics, given each K's diagonal."""
    if not isinstance(null, GlmNull):
        scales = 100 / np.maximum(diagonals.sum(axis=0), 100 * TINY)
        return lambda forms, _: forms * scales
    # Where samples differ in variance, the form is compared with its own diagonal terms.
    return lambda forms, permuted: 100 / model.null_df * forms / (np.square(permuted).sum(axis=0) @ diagonals + TINY)


def global_null(x: Floats, incidence: sparse.csr_array, model: Model, null: Null, *, rough: bool = False) -> NullFor:
    """The global test's statistic for permuted outcomes. A ``rough`` one takes half as long, in single precision."""
    if null.name == "cox":
        return _cox_null(x, incidence, model)

    squares = sum_squares(x)
    # Outside a GLM only the diagonal's sum counts.
    own = sum(np.square(adjuster @ x) for adjuster in null.adjusters) if isinstance(null, GlmNull) else squares[None]

    def null_for(active: Ints) -> Callable[[Ints], Floats]:
        used, members = used_genes(incidence[active])
        by_gene = np.ascontiguousarray(x.T[used])
        if rough:
            lengths = np.sqrt(squares[used, None]) + TINY  # so that values in any unit are in range
            by_gene = np.divide(by_gene, lengths, out=np.empty(by_gene.shape, np.float32))
        percent = as_percentages(set_sums(members, np.take(own, used, axis=1)), model, null)

        def statistics(orders: Ints) -> Floats:
            permuted = permuted_residuals(model, null.residuals, orders)
            columns = (by_gene @ column.T for column in permuted.astype(by_gene.dtype, copy=False))
            first, *others = (products * lengths for products in columns) if rough else columns
            explained = np.square(first, out=first)
            for products in others:
                explained += np.square(products, out=products)
            return percent(set_sums(members, explained.T), permuted)

        return statistics

    return null_for


def screened_null(x: Floats, incidence: sparse.csr_array, model: Model, null: Null) -> NullFor:
    """:func:`global_null` for counting exceedances: where it pays, only draws that nearly tie are exact."""
    exact_for = global_null(x, incidence, model, null)
    if model.n <= _MANY_SAMPLES or null.name == "cox" or incidence.nnz > _MOST_OVERLAP * x.shape[1]:
        return exact_for
    rough_for = global_null(x, incidence, model, null, rough=True)

    def null_for(active: Ints) -> Callable[[Ints], Floats]:
        # Splitting follows one set at a time, and compares its draws with each other.
        if len(active) == 1:
            return exact_for(active)
        rough = rough_for(active)
        observed = rough(model.observed_order)[0]

        def statistics(orders: Ints) -> Floats:
            found = rough(orders)
            # Even in sparse or heavy-tailed genes, rounding moves a percentage by under a fifth of this margin.
            if (close := np.abs(found - observed) <= 2e-5 * (observed + 0.1)).any():
                draws, sets = np.flatnonzero(close.any(axis=1)), np.flatnonzero(close.any(axis=0))
                found[np.ix_(draws, sets)] = exact_for(active[sets])(orders[draws])
            return found

        return statistics

    return null_for


def _cox_null(x: Floats, incidence: sparse.csr_array, model: Model) -> NullFor:
    """Squared Cox scores less their information, summed over each set, on the scale of the asymptotic statistic."""
    score, deviation = Cox(x, model).parts(model.observed_order)
    informed = (score[0] != 0) | (deviation[0] != 1)
    expected = np.maximum(incidence @ (deviation[0] ** 2 * informed), TINY)

    def null_for(active: Ints) -> Callable[[Ints], Floats]:
        used, members = used_genes(incidence[active])
        parts = Cox(x[:, used], model).parts

        def statistics(orders: Ints) -> Floats:
            score, deviation = parts(orders)
            excess = np.where((score != 0) | (deviation != 1), score**2 - deviation**2, 0)
            return 100 / cox_df(model) * (1 + set_sums(members, excess) / expected[active])

        return statistics

    return null_for


def permutation_test(
    null_for: NullFor, count: int, model: Model, plan: Resampling, *, split: Splitting | None = None
) -> tuple[Floats, Tally]:
    """For ``count`` sets, a row of statistic, permutation mean, permutation deviation and p-value, and the tally."""
    for_all = null_for(np.arange(count))
    observed = for_all(model.observed_order)[0]
    moments = NullMoments(observed)
    tally = resample_sets(
        observed,
        lambda active: for_all if len(active) == count else null_for(active),
        sample_permutations(model, plan.rng),
        plan,
        # Outside survival, statistics are squares, so a draw that mirrors the outcome ties with it and sets the floor.
        tail="magnitude" if model.event is None else "upper",
        watch=moments.watch,
        split=split,
    )
    return np.column_stack([observed, moments.mean, moments.deviation, tally.pval]), tally
