"""Goeman's global test."""

from dataclasses import replace
from functools import partial

import pandas as pd
from anndata import AnnData

from pygsa._docstrings import TESTS, documented
from pygsa._messages import check_count, option
from pygsa.analysis.global_extras import along_graph, among_random_sets, with_offset
from pygsa.analysis.global_tests import GlobalTests
from pygsa.analysis.options import Mask, Normalize, Rng, SetsLike, resampling
from pygsa.analysis.run import Call
from pygsa.analysis.score_rows import (
    Weights,
    adjusted_genes,
    check_permutations,
    for_lopsided,
    score_rows,
    with_permuted,
    with_set_sums,
)
from pygsa.analysis.stored import storable_weights
from pygsa.analysis.table import Rows
from pygsa.design import Design
from pygsa.methods import GLOBAL_TEST
from pygsa.sets.matched import MatchedSets
from pygsa.stats.arrays import Ints
from pygsa.stats.fits import Fit
from pygsa.stats.quadratic.grams import map_sets
from pygsa.stats.quadratic.lopsided import linear_parts, lopsided_sets
from pygsa.stats.quadratic.score_permutations import permutation_test, screened_null
from pygsa.stats.quadratic.score_tests import GlmNull
from pygsa.stats.resampling import Resampling
from pygsa.stats.splitting import Splitting


@documented(TESTS)
def global_test(
    adata: AnnData,
    sets: SetsLike,
    design: Design,
    *,
    model: str = "auto",
    scale: bool = False,
    directional: bool | float = False,
    weights: Weights = None,
    offset: str | None = None,
    comparative: int = 0,
    focus_level: int = 0,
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
    """Find the gene sets whose expression is related to the outcome, whichever way their genes go.

    This is Goeman's global test. It asks whether samples with similar expression of the set have similar outcomes, and
    is strongest where many genes change a little. It takes every kind of outcome, including several classes and
    survival. :func:`gene_influence` shows which genes carry a result.

    The null hypothesis is self-contained: no gene of the set is associated with the outcome, given the covariates and
    blocks. Samples are the replicates.

    Parameters
    ----------
    model
        The regression model for the outcome: ``"linear"``, ``"logistic"``, ``"multinomial"``, ``"poisson"`` or
        ``"cox"``. The linear model fits any design, and its p-values can be trusted at any sample size. ``"auto"``
        takes the outcome's own model, as R's globaltest does, where the data allows it (see the notes), and otherwise
        the linear one.
    scale
        Give every gene the same variance. By default, genes that vary more count for more.
    directional
        Favour sets whose genes change the same way, by adding their sum to the set as one more gene. A number gives
        that sum's weight.
    weights
        How much each gene counts, from 0 up, as a dict or Series by gene. Genes that are not named have the weight 1.
    offset
        A column of ``obs`` that is a known part of the model's linear predictor, such as the log of the time at risk
        for a count. Unless the outcome is continuous, it needs a named ``model``.
    comparative
        Draw this many random sets of each size. The column ``comparative`` is the share of them whose z score in the
        linear model is at least the set's own. It tells a set that stands out from one that is merely typical of data
        in which much changes, and is not a p-value.
    focus_level
        For an ontology, control the family-wise error rate along its graph. Testing starts at the most general terms
        whose descendants split into at most this many disjoint pieces: 10 is usual, and each more doubles the work. It
        adds the columns ``fwer``, the adjusted p-value; ``focus``, for the terms where testing starts; and
        ``most_specific``, for those that pass 5% and have no descendant that does.
    permutations
        How many permutations every set gets. By default none: the p-value comes from a formula, which stays accurate
        however small p is. The formula fails where a few samples stand out both in the outcome and in a set's
        expression. Unless you name the ``model``, such a set is permuted anyway, and its note says so.

    Returns
    -------
    {result_table}

    ``statistic`` is that of R's globaltest. In the linear model, it is the percentage of the set's variance that the
    outcome explains, after adjustment. ``expected`` and ``std_dev`` are its mean and standard deviation by chance, and
    ``effect`` is ``statistic / expected``. ``direction`` is up or down if the genes that go that way have 80% of the
    influence. ``genes`` are those with more influence than expected, and ``model`` is the model that was used.

    {permutation_columns}

    Notes
    -----
    ``model="auto"`` takes the outcome's own model if there are 10 samples in each class, or 20 events, for each
    coefficient of the null model; if the covariates do not separate the classes; and if there are at most 400 samples,
    or 400 / (classes − 1). The linear model takes survival through its martingale residuals. The Cox model's formula is
    a normal approximation.

    References
    ----------
    Goeman, van de Geer, de Kort and van Houwelingen (2004), Bioinformatics 20, 93. Goeman and others (2005),
    Bioinformatics 21, 1950. Goeman, van Houwelingen and Finos (2011), Biometrika 98, 381. Goeman and
    Mansmann (2008), Bioinformatics 24, 537.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> table = pygsa.tl.global_test(adata, "hallmark", design)
    >>> table[["gene_set", "direction", "padj"]].head(3)
                         gene_set direction          padj
    0  HALLMARK_KRAS_SIGNALING_UP     mixed  1.301902e-11
    1         HALLMARK_MYOGENESIS     mixed  1.052986e-10
    2   HALLMARK_MTORC1_SIGNALING     mixed  1.052986e-10
    """
    call = Call(adata, sets, design, layer, mask, gene_symbols, normalize, min_size, max_size, n_jobs, key_added)
    run = call.begin(GLOBAL_TEST)
    if permutations and (offset is not None or focus_level):
        raise ValueError(f"{option('offset')} and {option('focus_level')} do not go with {option('permutations')}.")
    # Other tests may share the run, and must not see the offset.
    own = run if offset is None else replace(run, inputs=run.each(partial(with_offset, column=offset, name=model)))
    plan = resampling(permutations, max_permutations, rng, n_jobs)
    table = replace(call, data=own).test(
        GLOBAL_TEST,
        compute,
        model=model,
        scale=scale,
        directional=directional,
        weights=storable_weights(run.by_label(weights)),
        offset=offset,
        comparative=comparative,
        focus_level=focus_level,
        plan=plan,
    )
    run.params = own.params
    return table


def compute(
    fit: Fit,
    sets: MatchedSets,
    *,
    plan: Resampling,
    model: str,
    scale: bool,
    directional: bool | float = False,
    weights: Weights = None,
    offset: str | None = None,
    comparative: int = 0,
    focus_level: int = 0,
) -> Rows:
    check_count("comparative", comparative, minimum=0)
    check_count("focus_level", focus_level, minimum=0)
    check_permutations(plan)
    x = adjusted_genes(fit, sets.genes, scale, weights)
    tests = GlobalTests(fit.model, x, model, directional, plan.rng, plan.n_jobs)
    found = _rows(fit, sets, tests, plan)
    found |= among_random_sets(tests, sets, comparative) if comparative else {}
    found |= along_graph(tests, sets, found["pval"], focus_level) if focus_level else {}
    return found


def _rows(fit: Fit, sets: MatchedSets, tests: GlobalTests, plan: Resampling) -> Rows:
    x, null = tests.x, tests.null
    tested, incidence = with_set_sums(x, sets.incidence, tests.directional)
    if plan.permutations:
        null_for = screened_null(tested, incidence, fit.model, null)
        return score_rows(
            fit, sets, x, null, *permutation_test(null_for, len(sets), fit.model, plan, split=Splitting())
        )
    results = map_sets(null.test_genes, tested, incidence, plan.n_jobs, side=null.side)
    asymptotic = score_rows(fit, sets, x, null, results, None)
    if tests.name != "auto" or null.name == "cox":
        return asymptotic

    def permuted(chosen: Ints) -> Rows:
        named = replace(tests, name="linear" if isinstance(null, GlmNull) else null.name)
        return _rows(fit, sets.take(chosen), named, for_lopsided(plan.rng, plan.n_jobs))

    lopsided = lopsided_sets(fit.model, null.residuals, linear_parts, tested, incidence, plan.n_jobs)
    return with_permuted(asymptotic, lopsided, permuted)
