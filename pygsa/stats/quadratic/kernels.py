"""Similarities between samples, for the kernel test (Liu, Lin and Ghosh 2007)."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import sparse

from pygsa.stats.arrays import TINY, Floats, Ints
from pygsa.stats.draws import NullFor, sample_permutations
from pygsa.stats.model import Model
from pygsa.stats.quadratic.grams import map_sets, sample_grams
from pygsa.stats.quadratic.score_permutations import as_percentages, permuted_residuals
from pygsa.stats.quadratic.score_tests import GlmNull, Null, adjusted_kernels

KERNELS = ("gaussian", "quadratic", "linear")
#: Kernels are kept between blocks of permutations while they hold no more numbers than this, and else made anew.
MOST_KEPT = 30_000_000
# Up to this many sets, multiplying each kernel by the draws is quicker than listing the draws' pairs of samples.
_FEW_SETS = 30


def even_grams(stack: Floats, model: Model) -> Floats:
    """Inner products of adjusted genes, with the average variance put back along the blocks and covariates.

    Adjustment alone sets samples of one block apart and shrinks those of high leverage. A linear kernel does not see
    that pattern, but any other would take it for signal. The result is scaled so that a sample's variance is 1.
    """
    totals = np.einsum("sgi,sgi->s", stack, stack)
    scales = np.sqrt(model.null_df / np.maximum(totals, TINY * model.null_df))
    grams = sample_grams(stack * scales[:, None, None])
    if model.adjusted:
        np.add(grams, model.nuisance @ model.nuisance.T - 1 / model.n, out=grams, where=(totals > 0)[:, None, None])
    return grams


def kernel_matrices(grams: Floats, kernel: str, bandwidth: float) -> Floats:
    """The Gaussian or quadratic kernel from even inner products, which it overwrites."""
    if kernel == "quadratic":
        grams += bandwidth
        return np.square(grams, out=grams)
    # This is minus the squared distance over its mean, which is 2.
    halves = np.einsum("sii->si", grams) / 2
    grams -= halves[:, :, None]
    grams -= halves[:, None, :]
    if bandwidth != 1:
        grams /= bandwidth
    return np.exp(grams, out=grams)


def nonlinear_kernels(model: Model) -> Callable[[Floats], Floats]:
    """A function from even inner products, which it overwrites, to the Gaussian kernel without its linear term.

    Its diagonal is chosen to be level after adjustment, as in Székely and Rizzo's U-centring. Only pairs of samples
    then count, and the statistic's variance does not depend on the shape of the outcome's distribution.
    """
    nuisance, places = model.nuisance, np.arange(model.n)
    leveller = np.linalg.pinv(np.square(np.eye(model.n) - nuisance @ nuisance.T), rcond=1e-9, hermitian=True)

    def kernels_of(grams: Floats) -> Floats:
        halves = np.einsum("sii->si", grams) / 2
        damping = np.exp(-halves)
        kernels = grams - halves[:, :, None]
        kernels -= halves[:, None, :]
        np.exp(kernels, out=kernels)
        grams *= damping[:, :, None]
        grams *= damping[:, None, :]
        kernels -= grams
        along = kernels @ nuisance
        along -= nuisance @ (nuisance.T @ along) / 2
        adjusted_diagonals = kernels[:, places, places] - 2 * (along * nuisance).sum(axis=2)
        kernels[:, places, places] += 1 - adjusted_diagonals @ leveller
        return kernels

    return kernels_of


def permutation_floor(model: Model) -> float:
    """The smallest p-value that rearranging the outcome can give, or 0 if there are very many arrangements.

    Only the normality of genes can justify a smaller one, and that argument covers linear kernels alone.
    """
    draws = sample_permutations(replace(model, covariates=model.covariates[:, :0]), 0)
    return 0 if draws.available is None else (1 + draws.mirrored) / (1 + draws.available)


def kernel_null(
    kernels_of: Callable[[Floats], Floats],
    x: Floats,
    incidence: sparse.csr_array,
    model: Model,
    null: Null,
    n_jobs: int | None,
) -> NullFor:
    """The kernel test's statistic for permuted outcomes. ``kernels_of`` takes stacks of the columns of ``x``."""

    def adjusted(stack: Floats) -> Floats:
        return adjusted_kernels(kernels_of(stack), model)

    def diagonals(kernels: Floats) -> Floats:
        if isinstance(null, GlmNull):
            return np.einsum("scij,cij->si", null.adjusters @ kernels[:, None], null.adjusters)
        return np.einsum("sii->si", kernels)

    def percentages(kernels: Floats) -> Callable[[Floats], Floats]:
        percent = as_percentages(diagonals(kernels).T, model, null)
        return lambda permuted: percent(np.einsum("scdi,cdi->ds", permuted @ kernels[:, None], permuted), permuted)

    def remade(members: sparse.csr_array) -> Callable[[Floats], Floats]:
        return lambda permuted: map_sets(lambda s: percentages(adjusted(s))(permuted).T, x, members, 1, side=model.n).T

    def whole(members: sparse.csr_array) -> Callable[[Floats], Floats]:
        return percentages(map_sets(adjusted, x, members, n_jobs, side=model.n))

    def packed(members: sparse.csr_array) -> Callable[[Floats], Floats]:
        """A quadratic form is linear in the kernel's entries, so a block of draws is one product for all sets."""
        rows, columns = np.triu_indices(model.n)
        counts = 2 - (rows == columns)

        def pack(stack: Floats) -> Floats:
            kernels = adjusted(stack)
            return np.hstack([diagonals(kernels), kernels[:, rows, columns] * counts])

        own, entries = np.split(map_sets(pack, x, members, n_jobs, side=model.n).T, [model.n])
        percent = as_percentages(own, model, null)
        return lambda permuted: percent(sum(each[:, rows] * each[:, columns] for each in permuted) @ entries, permuted)

    def null_for(active: Ints) -> Callable[[Ints], Floats]:
        fits = len(active) == 1 or len(active) * model.n**2 <= 2 * MOST_KEPT
        statistics = (remade if not fits else whole if len(active) <= _FEW_SETS else packed)(incidence[active])
        return lambda orders: statistics(permuted_residuals(model, null.residuals, orders))

    return null_for
