"""Goeman's global test."""

import pandas as pd
from anndata import AnnData

from pygsa.analysis.options import Mask, Normalize, Rng, SetsLike, Shared, resampling
from pygsa.analysis.run import begin, run_test
from pygsa.analysis.score_rows import (
    Weights,
    adjusted_genes,
    check_permutations,
    for_lopsided,
    score_rows,
    storable_weights,
    with_permuted,
    with_set_sums,
)
from pygsa.analysis.table import Rows
from pygsa.design import Design
from pygsa.methods import METHODS
from pygsa.sets.matched import MatchedSets
from pygsa.stats.arrays import Ints
from pygsa.stats.fits import Fit
from pygsa.stats.quadratic.grams import map_sets
from pygsa.stats.quadratic.lopsided import linear_parts, lopsided_sets
from pygsa.stats.quadratic.score_permutations import global_null, permutation_test
from pygsa.stats.quadratic.score_tests import GlmNull, null_model
from pygsa.stats.resampling import Resampling, Splitting


def global_test(
    adata: AnnData,
    sets: SetsLike,
    design: Design,
    *,
    model: str = "auto",
    scale: bool = False,
    directional: bool | float = False,
    weights: Weights = None,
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
    """Test whether samples with similar expression of a set have similar outcomes.

    The null hypothesis is self-contained: no gene of the set is associated with the outcome, given the covariates
    and blocks. Samples are the replicates. The test is strongest against many small effects, in either direction.

    Parameters
    ----------
    model
        The model of the outcome: ``"linear"`` (any design; survival through its martingale residuals),
        ``"logistic"``, ``"multinomial"``, ``"poisson"`` or ``"cox"``. ``"auto"`` is the outcome's own model, as in
        globaltest, given 10 samples per class (or 20 events) for each coefficient of the null model, no separation
        and at most 400 samples (400 / (classes − 1)). Otherwise it is linear, which holds its level at any size.
        Cox's asymptotic p-value is a normal approximation.
    scale
        Give every gene the same variance. By default, genes that vary more count for more.
    directional
        Favour genes that change together, by adding their sum to the set as one more gene. A number is its weight.
    weights
        A weight from 0 up for each gene, by name. Genes that are not named have weight 1.
    permutations
        0 gives the asymptotic p-value, whose numerical error stays relative however small it is. But where a few
        samples stand out both in the outcome and in a set's expression, that p-value is too small: unless ``model``
        is named, that set is permuted in the linear model, and its note says so.

    Returns
    -------
    The result table. ``statistic`` is globaltest's: in the linear model, the percentage of the set's adjusted variance
    that the outcome explains. ``expected`` and ``std_dev`` are its moments under the null hypothesis, and ``effect``
    is ``statistic / expected``. ``direction`` is up or down when genes of that direction hold 80% of the influence.
    ``genes`` are those with more influence than expected, and ``model`` is the model used.

    References
    ----------
    Goeman, van de Geer, de Kort and van Houwelingen (2004), Bioinformatics 20, 93. Goeman and others (2005),
    Bioinformatics 21, 1950. Goeman, van Houwelingen and Finos (2011), Biometrika 98, 381.
    """
    shared = Shared(layer, mask, gene_symbols, normalize, min_size, max_size, n_jobs, key_added)
    plan = resampling(permutations, max_permutations, rng, n_jobs)
    run = begin(adata, sets, design, shared, METHODS["global_test"])
    return run_test(
        METHODS["global_test"],
        compute,
        run,
        sets,
        design,
        shared,
        model=model,
        scale=scale,
        directional=directional,
        weights=storable_weights(run.by_label(weights)),
        plan=plan,
    )


def compute(
    fit: Fit,
    sets: MatchedSets,
    *,
    model: str,
    scale: bool,
    directional: bool | float,
    weights: Weights,
    plan: Resampling,
) -> Rows:
    check_permutations(plan)
    null = null_model(fit.model, model)
    x = adjusted_genes(fit, sets.genes, scale, weights)
    tested, incidence = with_set_sums(x, sets.incidence, directional)
    if plan.permutations:
        null_for = global_null(tested, incidence, fit.model, null)
        return score_rows(
            fit, sets, x, null, *permutation_test(null_for, len(sets), fit.model, plan, split=Splitting())
        )
    results = map_sets(null.test_genes, tested, incidence, plan.n_jobs, side=null.side)
    asymptotic = score_rows(fit, sets, x, null, results, None)
    if model != "auto" or null.name == "cox":
        return asymptotic

    def permuted(chosen: Ints) -> Rows:
        name, own = "linear" if isinstance(null, GlmNull) else null.name, for_lopsided(plan.rng, plan.n_jobs)
        return compute(
            fit, sets.take(chosen), model=name, scale=scale, directional=directional, weights=weights, plan=own
        )

    lopsided = lopsided_sets(fit.model, null.residuals, linear_parts, tested, incidence, plan.n_jobs)
    return with_permuted(asymptotic, lopsided, permuted)
