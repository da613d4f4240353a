"""The kernel test."""

from collections.abc import Callable
from functools import partial
from numbers import Real

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.linalg import lapack

from pygsa._docstrings import TESTS, documented
from pygsa._messages import check_choice, keyword, option
from pygsa.analysis.options import Mask, Normalize, Rng, SetsLike, resampling
from pygsa.analysis.run import Call
from pygsa.analysis.score_rows import (
    adjusted_genes,
    check_permutations,
    for_lopsided,
    gene_scales,
    gene_shares,
    score_rows,
    spread_shares,
    with_permuted,
)
from pygsa.analysis.table import Rows, note_where, notes
from pygsa.design import Design
from pygsa.methods import KERNEL_TEST
from pygsa.sets.matched import MatchedSets
from pygsa.stats.arrays import TINY, Floats, Ints
from pygsa.stats.fits import Fit
from pygsa.stats.model import sum_squares
from pygsa.stats.quadratic.grams import map_sets, traces
from pygsa.stats.quadratic.kernel_features import MOST_SAMPLES, feature_null, feature_test, kernel_features
from pygsa.stats.quadratic.kernels import KERNELS, even_grams, kernel_matrices, kernel_null, permutation_floor
from pygsa.stats.quadratic.lopsided import is_lopsided, lopsided_check
from pygsa.stats.quadratic.score_permutations import permutation_test
from pygsa.stats.quadratic.score_tests import LinearNull, adjusted_kernels, null_model
from pygsa.stats.resampling import Resampling
from pygsa.stats.splitting import Splitting
from pygsa.stats.tally import DESIGN_FLOOR
from pygsa.tl import _global_test

Kernel = str | Callable[[Floats], Floats]


@documented(TESTS)
def kernel_test(
    adata: AnnData,
    sets: SetsLike,
    design: Design,
    *,
    kernel: Kernel = "gaussian",
    bandwidth: float = 1.0,
    model: str = "auto",
    scale: bool = False,
    layer: str | None = None,
    mask: Mask = None,
    gene_symbols: str | None = None,
    normalize: Normalize = "auto",
    min_size: int = 15,
    max_size: int | None = 500,
    permutations: int = 0,
    max_permutations: int | None = None,
    rng: Rng = 0,
    n_jobs: int | None = None,
    key_added: str | None = None,
) -> pd.DataFrame:
    """Find the gene sets that are related to the outcome in any smooth way, even one that is not a straight line.

    It can see a set of which too much and too little both raise a risk, or one that varies more in one group. It is the
    :func:`global_test` with another measure, called a kernel, of how alike two samples are.

    The null hypothesis is self-contained: the set is not associated with the outcome, given the covariates and blocks.
    Samples are the replicates.

    Parameters
    ----------
    kernel
        ``"gaussian"``, exp(−‖x − x′‖²/c); ``"quadratic"``, (xᵀx′ + c)²; or ``"linear"``, xᵀx′, which is the global
        test. These use expression that is centred and adjusted for the covariates. You may also give a function, which
        gets one set's expression as it is, samples × genes, and returns a positive semi-definite matrix of samples ×
        samples. It must not look at the outcome.
    bandwidth
        The constant c, as a multiple of the set's mean squared distance between samples (Gaussian) or of its total
        variance (quadratic). Larger values bring the test nearer to the linear one.
    model, scale, permutations
        As in :func:`global_test`. For kernels other than the linear, ``"auto"`` means the linear model, whose p-values
        are the most reliable, and ``"cox"`` takes no permutations.

    Returns
    -------
    {result_table}

    The other columns are the columns of :func:`global_test`. In the linear model, ``statistic`` is the percentage of
    the differences between samples, as the kernel measures them, that goes with the outcome. ``genes`` are those whose
    level or spread follows the outcome more than expected.

    Notes
    -----
    Large studies use two approximations in the linear model. Above 300 samples, the p-value rests on estimated
    eigenvalues, and is good to a few percent. Above 1,000, the smallest terms of the Gaussian or quadratic kernel
    are left out, so that the time grows with the number of samples and not with its square. Permuted p-values and
    the quadratic kernel then see less of an interaction between a few genes in a large set.

    References
    ----------
    Liu, Lin and Ghosh (2007), Biometrics 63, 1079. Liu, Ghosh and Lin (2008), BMC Bioinformatics 9, 292.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> table = pygsa.tl.kernel_test(adata, "hallmark", design)
    >>> table[["gene_set", "direction", "padj"]].head(3)
                         gene_set direction          padj
    0  HALLMARK_KRAS_SIGNALING_UP     mixed  1.572159e-12
    1   HALLMARK_MTORC1_SIGNALING     mixed  2.693120e-11
    2     HALLMARK_UV_RESPONSE_UP     mixed  9.250768e-11
    """
    call = Call(adata, sets, design, layer, mask, gene_symbols, normalize, min_size, max_size, n_jobs, key_added)
    plan = resampling(permutations, max_permutations, rng, n_jobs)
    return call.test(KERNEL_TEST, compute, kernel=kernel, bandwidth=bandwidth, model=model, scale=scale, plan=plan)


def compute(
    fit: Fit, sets: MatchedSets, *, kernel: Kernel, bandwidth: float, model: str, scale: bool, plan: Resampling
) -> Rows:
    _check(kernel, bandwidth)
    check_permutations(plan)
    permutations, n_jobs = plan.permutations, plan.n_jobs
    if kernel == "linear":
        return _global_test.compute(fit, sets, model=model, scale=scale, plan=plan)
    null = null_model(fit.model, "linear" if model == "auto" else model)
    if permutations and null.name == "cox":
        raise ValueError(
            f"This kernel permutes survival through its martingale residuals. Use {option('model', 'linear')}."
        )
    x = adjusted_genes(fit, sets.genes, scale)
    strength = np.maximum(gene_shares(x, fit, null)[0], spread_shares(x, fit, null) * sum_squares(x))
    genes = sets.strongest(strength, among=strength * fit.model.null_df > sum_squares(x))
    # Each kernel is made once. Its row of results ends with whether the set needs permutations.
    check = lopsided_check(fit.model, null.residuals) if model == "auto" and is_lopsided(null.residuals) else None
    if isinstance(kernel, str) and isinstance(null, LinearNull) and fit.model.n > MOST_SAMPLES:
        features_of = partial(kernel_features, model=fit.model, kernel=kernel, bandwidth=bandwidth)
        given, null_for = x, feature_null(features_of, x, sets.incidence, fit.model, null, n_jobs)

        def tested(stack: Floats) -> Floats:
            found = np.zeros((len(stack), 5))
            for row, features in zip(found, map(features_of, stack), strict=True):
                row[:4], eigenvalues = feature_test(features, null)
                if check:
                    row[4:] = check(sum_squares(features.rows).astype(float)[None], sum_squares(eigenvalues[:, None]))
            return found
    else:
        if isinstance(kernel, str):
            given, kernels_of = x, lambda stack: kernel_matrices(even_grams(stack, fit.model), kernel, bandwidth)
        else:
            given, kernels_of = _own_kernel(kernel, fit, sets.genes, scale)
        null_for = kernel_null(kernels_of, given, sets.incidence, fit.model, null, n_jobs)

        def tested(stack: Floats) -> Floats:
            kernels = kernels_of(stack)
            lopsided: Floats = np.zeros(len(stack))
            if check:
                adjusted = adjusted_kernels(kernels, fit.model)
                lopsided = check(np.einsum("sii->si", adjusted), traces(adjusted, adjusted))
            return np.column_stack([null.test_kernels(kernels), lopsided])

    asymptotic = partial(map_sets, tested, given, sets.incidence, n_jobs, side=max(null.side, fit.model.n))
    if permutations:
        results, tally = permutation_test(null_for, len(sets), fit.model, plan, split=Splitting())
        if fit.model.n > MOST_SAMPLES or not isinstance(null, LinearNull):
            # Draws spare themselves the remainder, or the model's weights. The statistic that is shown has them.
            results[:, 0] = asymptotic()[:, 0]
        return score_rows(fit, sets, x, null, results, tally, genes)
    results = asymptotic()
    results[:, 3], floored = _held_to_floor(results[:, 3], fit, sets, x, n_jobs)
    found = score_rows(fit, sets, x, null, results, None, genes)
    found |= {"at_floor": floored, "note": notes(found["note"], note_where(floored, DESIGN_FLOOR))}

    def permuted(chosen: Ints) -> Rows:
        own = for_lopsided(plan.rng, n_jobs)
        return compute(fit, sets.take(chosen), kernel=kernel, bandwidth=bandwidth, model=model, scale=scale, plan=own)

    return with_permuted(found, results[:, 4] > 0, permuted)


def _held_to_floor(
    pvals: Floats, fit: Fit, sets: MatchedSets, x: Floats, n_jobs: int | None
) -> tuple[Floats, np.ndarray]:
    """In a small design, a p-value goes below what permutations can give only as far as the linear kernel's does."""
    floor, least = permutation_floor(fit.model), np.zeros(len(pvals))
    below = np.flatnonzero(pvals < floor)
    least[below] = np.minimum(floor, map_sets(LinearNull(fit.model).test_genes, x, sets.incidence[below], n_jobs)[:, 3])
    return np.maximum(pvals, least), pvals < least


def _check(kernel: Kernel, bandwidth: float) -> None:
    if not callable(kernel):
        check_choice("kernel", kernel, KERNELS)
    if not isinstance(bandwidth, Real) or not (0 < bandwidth < np.inf or (bandwidth == 0 and kernel == "quadratic")):
        raise ValueError(
            f"{keyword('bandwidth')} must be a positive number (or 0, for the quadratic kernel), not {bandwidth!r}."
        )


def _own_kernel(
    kernel: Callable[[Floats], Floats], fit: Fit, genes: pd.Index, scale: bool
) -> tuple[Floats, Callable[[Floats], Floats]]:
    """Gene numbers to stack in place of the genes, which tells a set from its padding, and such stacks' kernels."""
    x, n = fit.x, fit.model.n
    if scale:
        x = (x - x.mean(axis=0)) * gene_scales(fit, genes, scale, None)

    def checked(numbers: Floats) -> Floats:
        matrix = np.asarray(kernel(x[:, np.sort(numbers[numbers > 0]).astype(int) - 1]), dtype=float)
        if matrix.shape != (n, n) or not np.isfinite(matrix).all():
            raise ValueError(
                f"kernel must return {n} × {n} finite numbers, one per pair of samples. Its shape was {matrix.shape}."
            )
        # A Cholesky factor exists only if no eigenvalue is below minus the slack.
        slack = 1e-6 * np.abs(matrix).max()
        if np.abs(matrix - matrix.T).max() > slack or lapack.dpotrf(matrix + (n * slack + TINY) * np.eye(n))[1]:
            raise ValueError(
                "kernel must return a symmetric, positive semi-definite matrix: similarities, not distances."
            )
        return (matrix + matrix.T) / 2

    def kernels_of(stack: Floats) -> Floats:
        return np.array([checked(numbers) for numbers in stack[:, :, 0]]).reshape(-1, n, n)

    return np.arange(1.0, x.shape[1] + 1)[None], kernels_of
