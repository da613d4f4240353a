"""Five tests of each set, each aimed at one kind of signal, and their Cauchy combination (Liu and Xie 2020)."""

import numpy as np
from scipy import sparse

from pygsa.stats.arrays import TINY, Floats
from pygsa.stats.grams import map_sets, sample_grams, smaller_grams
from pygsa.stats.kernels import even_grams, nonlinear_kernels
from pygsa.stats.model import sum_squares
from pygsa.stats.score_tests import LinearNull

#: Each kind of signal, and its weight in the combination.
SIGNALS = {"shift": 0.3, "mixed": 0.25, "sparse": 0.15, "components": 0.15, "nonlinear": 0.15}
#: The numbers of leading principal components that are tried.
COMPONENT_COUNTS = np.array([1, 2, 4, 8, 16, 32])
# A p-value of 1 would be minus infinity on the Cauchy scale, and veto any evidence from the others.
_LARGEST_P = 0.9


def cauchy_scores(pvals: Floats) -> Floats:
    """P-values as standard Cauchy variables. Any weighted mean of them has nearly the same upper tail."""
    return 1 / np.tan(np.pi * np.clip(pvals, 1e-300, _LARGEST_P))


def cauchy_pvals(scores: Floats) -> Floats:
    return np.arctan2(1, scores) / np.pi


def signal_tests(x: Floats, incidence: sparse.csr_array, null: LinearNull, n_jobs: int | None) -> dict[str, Floats]:
    """A p-value per set for each of ``SIGNALS``, with ``count`` and ``explained``. Adjusted genes have length 1 or 0.

    ``count`` is the best number of components, and ``explained`` the share of the set's variance along the outcome.
    """

    def tests(stack: Floats) -> Floats:
        products, grams = stack @ null.basis, smaller_grams(stack)
        eigenvalues, vectors = np.linalg.eigh(grams)
        explained = np.square(products).sum(axis=(1, 2)) / null.basis.shape[1]
        mixed = null.test_spectra(explained, eigenvalues)
        if grams.shape[1] < stack.shape[2]:
            on_components = np.square(vectors.mT @ products).sum(axis=2) / np.maximum(eigenvalues, 1e-100)
            grams = sample_grams(stack)
        else:
            on_components = np.square(vectors.mT @ null.basis).sum(axis=2)
        nonlinear = null.test_kernels(nonlinear_kernels(even_grams(grams, null.model)))[:, 3]
        components, count = _component_test(eigenvalues[:, ::-1], on_components[:, ::-1], null)
        shift = _column_pvals(stack.sum(axis=1).T, null)
        return np.column_stack([shift, mixed[:, 3], components, nonlinear, count, mixed[:, 0] / 100])

    columns = map_sets(tests, x, incidence, n_jobs, side=len(x)).T
    results = dict(zip(("shift", "mixed", "components", "nonlinear", "count", "explained"), columns, strict=True))
    varies = x.any(axis=0)
    scores, counts = incidence @ (cauchy_scores(_column_pvals(x, null)) * varies), incidence @ varies.astype(float)
    return results | {"sparse": np.where(counts > 0, cauchy_pvals(scores / np.maximum(counts, 1)), 1)}


def _column_pvals(columns: Floats, null: LinearNull) -> Floats:
    """The F test of each adjusted column."""
    totals = sum_squares(columns)
    return np.where(totals > 1e-20, null.explained_pvals(sum_squares(null.basis.T @ columns) / (totals + TINY), 1), 1)


def _component_test(eigenvalues: Floats, explained: Floats, null: LinearNull) -> tuple[Floats, Floats]:
    """F tests of the outcome on each number of leading components, combined, and the number that does best."""
    ranks = (eigenvalues > 1e-9 * eigenvalues[:, :1]).sum(axis=1)
    # A set with few genes is tried in full, and half the degrees of freedom are left to estimate the variance.
    counts = np.clip(np.minimum(COMPONENT_COUNTS, ranks[:, None]), 1, null.model.null_df // 2)
    pvals = null.explained_pvals(np.take_along_axis(explained.cumsum(axis=1), counts - 1, axis=1), counts)
    distinct = np.diff(counts, axis=1, prepend=0) > 0
    combined = cauchy_pvals((cauchy_scores(pvals) * distinct).sum(axis=1) / distinct.sum(axis=1))
    return np.where(ranks > 0, combined, 1), counts[np.arange(len(counts)), pvals.argmin(axis=1)] * (ranks > 0)
