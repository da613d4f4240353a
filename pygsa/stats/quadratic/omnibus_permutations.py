"""The omnibus test's five p-values from permutations, for sets whose genes stay skewed as normal scores.

A p-value per draw would cost too much, so ``sparse`` and ``components`` use simpler statistics of the same aim.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse

from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.draws import NullFor
from pygsa.stats.quadratic.grams import as_components, map_sets, smaller_grams
from pygsa.stats.quadratic.kernel_features import MOST_SAMPLES, feature_null, kernel_features
from pygsa.stats.quadratic.kernels import even_grams, kernel_null, nonlinear_kernels
from pygsa.stats.quadratic.omnibus import COMPONENT_COUNTS, SIGNALS, tried_counts
from pygsa.stats.quadratic.score_permutations import global_null, permuted_residuals
from pygsa.stats.quadratic.score_tests import LinearNull
from pygsa.stats.set_sums import set_sums, used_genes

#: About how many components and products a set needs beside its genes.
ROWS_PER_SET = 100
# Keeps a sum of exponentials finite. No permutation comes near it.
_MOST_EXPONENT = 600


def signals_null(x: Floats, incidence: sparse.csr_array, null: LinearNull, n_jobs: int | None) -> NullFor:
    """Statistics for permuted outcomes: those of every set for the first of ``SIGNALS``, then the second, and so on."""
    model, count = null.model, incidence.shape[0]
    by_signal = {
        "shift": global_null(set_sums(incidence, x), sparse.eye_array(count, dtype=bool, format="csr"), model, null),
        "mixed": global_null(x, incidence, model, null),
        "sparse": _sparse_null(x, incidence, null),
        "components": _components_null(x, incidence, null, n_jobs),
        "nonlinear": _nonlinear_null(x, incidence, null, n_jobs),
    }

    def null_for(active: Ints) -> Callable[[Ints], Floats]:
        signals, sets = np.divmod(active, count)
        parts = [by_signal[name](sets[signals == i]) for i, name in enumerate(SIGNALS) if i in signals]
        return lambda orders: np.hstack([part(orders) for part in parts])

    return null_for


def _nonlinear_null(x: Floats, incidence: sparse.csr_array, null: LinearNull, n_jobs: int | None) -> NullFor:
    model = null.model
    if model.n > MOST_SAMPLES:
        return feature_null(partial(kernel_features, model=model, linear=False), x, incidence, model, null, n_jobs)
    curved = nonlinear_kernels(model)
    return kernel_null(lambda stack: curved(even_grams(stack, model)), x, incidence, model, null, n_jobs)


def _chi_squares(rows: Floats, orders: Ints, null: LinearNull) -> Floats:
    """Rows of length 1 × draws: the score statistic of each against each permuted outcome."""
    permuted = permuted_residuals(null.model, null.residuals, orders)
    return null.model.null_df * len(permuted) * np.square(rows @ permuted.mT).sum(axis=0)


def _sparse_null(x: Floats, incidence: sparse.csr_array, null: LinearNull) -> NullFor:
    """The logarithm of the sum of the genes' likelihood ratios, which the strongest few decide."""

    def null_for(active: Ints) -> Callable[[Ints], Floats]:
        used, members = used_genes(incidence[active])
        by_gene = np.ascontiguousarray(x.T[used])
        return lambda orders: np.log(
            set_sums(members, np.exp(np.minimum(_chi_squares(by_gene, orders, null) / 2, _MOST_EXPONENT)).T)
        )

    return null_for


def _components_null(x: Floats, incidence: sparse.csr_array, null: LinearNull, n_jobs: int | None) -> NullFor:
    """The best of the numbers of components, each as Wilson and Hilferty's z of its chi-square."""
    df, most = null.model.null_df, min(COMPONENT_COUNTS[-1], null.model.null_df // 2)

    def leading(stack: Floats) -> Floats:
        """Components × samples, of length 1 as far as they are tried and 0 from there on."""
        eigenvalues, vectors = np.linalg.eigh(smaller_grams(stack))
        counts, _ = tried_counts(eigenvalues[:, ::-1], df)
        found = as_components(stack, vectors.mT[:, ::-1][:, :most], counts[:, -1])
        return np.pad(found, ((0, 0), (0, most - found.shape[1]), (0, 0)))

    components = map_sets(leading, x, incidence, n_jobs)

    def null_for(active: Ints) -> Callable[[Ints], Floats]:
        rows = components[active]
        counts = np.clip(rows.any(axis=2).sum(axis=1)[:, None], 1, COMPONENT_COUNTS)[:, :, None]
        within, degrees = 1.0 * (np.arange(most) < counts), counts * null.basis.shape[1]

        def statistics(orders: Ints) -> Floats:
            sums = within @ _chi_squares(rows.reshape(-1, len(x)), orders, null).reshape(len(rows), most, -1)
            return ((np.cbrt(sums / degrees) - 1 + 2 / (9 * degrees)) * np.sqrt(4.5 * degrees)).max(axis=1).T

        return statistics

    return null_for
