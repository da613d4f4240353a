"""Five tests of each set, each aimed at one kind of signal, and their Cauchy combination (Liu and Xie 2020)."""

from collections.abc import Callable

import numpy as np
from scipy import sparse, special

from pygsa.stats.arrays import TINY, Bools, Floats, Ints
from pygsa.stats.model import Model, sum_squares
from pygsa.stats.quadratic.grams import map_genes, map_sets, smaller_grams, traces
from pygsa.stats.quadratic.kernel_features import MOST_SAMPLES, feature_test, kernel_features
from pygsa.stats.quadratic.kernels import even_grams, nonlinear_kernels, permutation_floor
from pygsa.stats.quadratic.score_tests import LinearNull, adjusted_kernels
from pygsa.stats.quadratic.spectra import kernel_eigenvalues

#: Each test, and its weight. The others cover for one another, but none of them sees a small common shift.
SIGNALS = {"shift": 0.46, "mixed": 0.12, "sparse": 0.1, "components": 0.27, "nonlinear": 0.05}
#: The numbers of leading principal components that are tried.
COMPONENT_COUNTS = np.array([1, 2, 4, 8, 16, 32])
# An outcome is lopsided beyond these. Groups of 1 to 2, and three equal classes, are just inside.
_MOST_SKEWNESS, _MOST_KURTOSIS = 0.75, 3.25
# A gene is tied if more than this share of its values repeat another.
_MOST_TIED = 0.2
# A p-value of 1 would be minus infinity on the Cauchy scale, and veto any evidence from the others.
_LARGEST_P = 0.999
# Near p = 0.05, a combination of correlated tests rejects up to a tenth too often. Shrinking it takes that back.
_SHRINKAGE = 0.9
_MOST_PASSED = 0.9


def cauchy_scores(pvals: Floats) -> Floats:
    """P-values as standard Cauchy variables. Any weighted mean of them has nearly the same upper tail."""
    return 1 / np.tan(np.pi * np.clip(pvals, 1e-300, _LARGEST_P))


def cauchy_pvals(scores: Floats) -> Floats:
    return np.arctan2(1, scores) / np.pi


def combine(tests: dict[str, Floats]) -> tuple[Floats, np.ndarray]:
    """Each set's p-value, and the kind of signal that fits it best."""
    pvals = np.array([tests[name] for name in SIGNALS])
    scores = {name: cauchy_scores(tests[name]) for name in SIGNALS}
    # Uncorrelated genes have no components worth the name, so that test's weight passes to the one of all genes.
    # The correlations do not involve the outcome, so this costs nothing under the null hypothesis.
    passed = _MOST_PASSED * tests["independence"] ** 4
    scores["components"] = (1 - passed) * scores["components"] + passed * scores["mixed"]
    total = np.sum([weight * scores[name] for name, weight in SIGNALS.items()], axis=0)
    combined = np.where(pvals.min(axis=0) < 1, cauchy_pvals(_SHRINKAGE * total), 1)
    # Components are a way to see any linear signal, not a kind of their own.
    linear = np.array(["shift", "mixed", "sparse"], dtype=object)
    best_linear = linear[np.argmin([tests[name] for name in linear], axis=0)]
    return combined, np.where(np.array(list(SIGNALS))[pvals.argmin(axis=0)] == "nonlinear", "nonlinear", best_linear)


def comparable_genes(x: Floats, model: Model, n_jobs: int | None) -> tuple[Floats, Bools]:
    """Adjusted genes of length 1, or 0 if constant, and which of them ties may have left skewed.

    A few odd samples in a gene can meet a few odd outcomes far more often than the F test allows. So where the outcome
    is lopsided, each gene is replaced by the normal scores of its midranks.
    """
    outcome = (model.tested - model.tested.mean(axis=0)) / (model.tested.std(axis=0) + TINY)
    skewness, kurtosis = np.abs(np.mean(outcome**3, axis=0)).max(), np.mean(outcome**4, axis=0).max()
    if model.kind != "survival" and skewness <= _MOST_SKEWNESS and kurtosis <= _MOST_KURTOSIS:
        return map_genes(lambda genes: _unit_columns(genes, model), x, n_jobs), np.zeros(x.shape[1], dtype=bool)

    def has_ties(genes: Floats) -> Floats:
        return (np.diff(np.sort(genes, axis=0), axis=0) == 0).sum(axis=0) > _MOST_TIED * model.n

    def ranked(genes: Floats) -> Floats:
        adjusted = _unit_columns(genes, model)
        # Tied genes are ranked before adjustment, which would give all their ties the covariates' order. In the others,
        # rounding keeps values tied that differ only by its arithmetic.
        scores = _normal_scores(np.where(has_ties(genes), genes, np.round(adjusted, 10)))
        return _unit_columns(scores, model) * adjusted.any(axis=0)

    scores = map_genes(ranked, x, n_jobs)
    return scores, scores.any(axis=0) & (map_genes(has_ties, x, n_jobs) > 0)


def _normal_scores(x: Floats) -> Floats:
    """Of each column's midranks. SciPy's rankdata and a quantile per value take over twice as long."""
    order, places = np.argsort(x.T), np.arange(len(x))
    steps = np.diff(np.take_along_axis(x.T, order, axis=1), prepend=-np.inf, append=np.inf) > 0
    firsts = np.maximum.accumulate(steps[:, :-1] * places, axis=1)
    lasts = places[-1] - np.maximum.accumulate(steps[:, :0:-1] * places, axis=1)[:, ::-1]
    scores = np.empty(order.shape)
    np.put_along_axis(scores, order, special.ndtri(np.arange(1, 2 * len(x)) / (2 * len(x)))[firsts + lasts], axis=1)
    return scores.T


def signal_tests(x: Floats, incidence: sparse.csr_array, null: LinearNull, n_jobs: int | None) -> dict[str, Floats]:
    """A p-value per set for each of ``SIGNALS``, and three more numbers. Adjusted genes have length 1 or 0.

    ``count`` is the best number of components, ``explained`` the share of the set's variance along the outcome, and
    ``independence`` the sum of squared correlations that chance would give over the actual one, at most 1.
    """
    nonlinear_pvals = _nonlinear_test(null)

    def tests(stack: Floats) -> Floats:
        products, grams = stack @ null.basis, smaller_grams(stack)
        eigenvalues, vectors = np.linalg.eigh(grams)
        explained = np.square(products).sum(axis=(1, 2)) / null.basis.shape[1]
        mixed = null.test_spectra(explained, eigenvalues)
        if grams.shape[1] < stack.shape[2]:
            on_components = np.square(vectors.mT @ products).sum(axis=2) / np.maximum(eigenvalues, 1e-100)
        else:
            on_components = np.square(vectors.mT @ null.basis).sum(axis=2)
        nonlinear = nonlinear_pvals(stack, grams, eigenvalues, vectors)
        components, count = _component_test(eigenvalues[:, ::-1], on_components[:, ::-1], null)
        genes = eigenvalues.sum(axis=1)
        by_chance = genes + genes * (genes - 1) / null.model.null_df
        independence = np.clip(by_chance / (np.square(eigenvalues).sum(axis=1) + TINY), 0, 1)
        shift = _column_pvals(stack.sum(axis=1).T, null)
        return np.column_stack([shift, mixed[:, 3], components, nonlinear, count, mixed[:, 0] / 100, independence])

    columns = map_sets(tests, x, incidence, n_jobs, side=len(x)).T
    results = dict(
        zip(("shift", "mixed", "components", "nonlinear", "count", "explained", "independence"), columns, strict=True)
    )
    results["nonlinear"] = np.maximum(results["nonlinear"], permutation_floor(null.model))
    varies = x.any(axis=0)
    scores, counts = (
        incidence @ (cauchy_scores(_column_pvals(x, null)) * varies),
        incidence @ varies.astype(float),
    )
    return results | {"sparse": np.where(counts > 0, cauchy_pvals(scores / np.maximum(counts, 1)), 1)}


def _unit_columns(x: Floats, model: Model) -> Floats:
    adjusted = model.residualize(x)
    return adjusted / np.sqrt(np.maximum(sum_squares(adjusted), TINY))


def _column_pvals(columns: Floats, null: LinearNull) -> Floats:
    """The F test of each adjusted column."""
    totals = sum_squares(columns)
    return np.where(totals > 1e-20, null.explained_pvals(sum_squares(null.basis.T @ columns) / (totals + TINY), 1), 1)


def _nonlinear_test(null: LinearNull) -> Callable[..., Floats]:
    """A function from a stack of sets, their inner products and eigenpairs to p-values for a level diagonal.

    A normal outcome spends part of its length on the diagonal, where it adds no variance, and a two-valued one does
    not. The statistic is drawn towards its mean by enough to cover that.
    """
    model, df = null.model, null.model.null_df
    if model.n > MOST_SAMPLES:

        def pval(genes: Floats, gram: Floats, values: Floats, vectors: Floats) -> float:
            known = (gram, values, vectors) if len(genes) < model.n else None
            features = kernel_features(genes, model, linear=False, known=known)
            return float(feature_test(features, null, level=True)[0][3])

        return lambda *stacks: np.array(list(map(pval, *stacks)))
    curved = nonlinear_kernels(model)

    def pvals(stack: Floats, *_: Floats) -> Floats:
        adjusted = adjusted_kernels(curved(even_grams(stack, model)), model)
        mean, explained = traces(adjusted) / df, traces(adjusted @ null.residuals, null.residuals)
        drawn_in = mean + (explained - mean) * np.sqrt((df - 2) / (df + 2))
        return null.test_spectra(drawn_in, kernel_eigenvalues(adjusted, model.nuisance, drawn_in))[:, 3]

    return pvals


def tried_counts(eigenvalues: Floats, df: int) -> tuple[Ints, Ints]:
    """From descending eigenvalues, the numbers of components that are tried in each set, and its rank."""
    ranks = (eigenvalues > 1e-9 * eigenvalues[:, :1]).sum(axis=1)
    # A set with few genes is tried in full, and half the degrees of freedom are left to estimate the variance.
    return np.clip(np.minimum(COMPONENT_COUNTS, ranks[:, None]), 1, df // 2), ranks


def _component_test(eigenvalues: Floats, explained: Floats, null: LinearNull) -> tuple[Floats, Floats]:
    """F tests of the outcome on each number of leading components, combined, and the number that does best."""
    counts, ranks = tried_counts(eigenvalues, null.model.null_df)
    pvals = null.explained_pvals(np.take_along_axis(explained.cumsum(axis=1), counts - 1, axis=1), counts)
    distinct = np.diff(counts, axis=1, prepend=0) > 0
    combined = cauchy_pvals((cauchy_scores(pvals) * distinct).sum(axis=1) / distinct.sum(axis=1))
    return np.where(ranks > 0, combined, 1), counts[np.arange(len(counts)), pvals.argmin(axis=1)] * (ranks > 0)
