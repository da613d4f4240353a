"""Gene set analysis by the maxmean statistic."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from anndata import AnnData

from pygsa._docstrings import TESTS, documented
from pygsa._messages import check_choice
from pygsa.analysis.options import Mask, Normalize, Rng, SetsLike, resampling
from pygsa.analysis.run import Call
from pygsa.analysis.table import Rows, note_where, notes, rows
from pygsa.design import Design
from pygsa.methods import GSA
from pygsa.sets.matched import MatchedSets
from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.climbs import Statistics
from pygsa.stats.fits import Fit
from pygsa.stats.multiple_testing import benjamini_hochberg
from pygsa.stats.per_set.maxmean import rough_scores, set_scorer, steadying_constant
from pygsa.stats.resampling import Resampling, resample
from pygsa.stats.set_sums import used_genes
from pygsa.stats.sketches import learn_sketch
from pygsa.stats.splitting import Splitting
from pygsa.stats.tally import NullMoments


@documented(TESTS)
def gsa(
    adata: AnnData,
    sets: SetsLike,
    design: Design,
    *,
    score: str = "maxmean",
    restandardize: str | None = "catalog",
    s0_percentile: float | None = None,
    layer: str | None = None,
    mask: Mask = None,
    gene_symbols: str | None = None,
    normalize: Normalize = "auto",
    min_size: int = 15,
    max_size: int | None = 500,
    permutations: int = 1000,
    max_permutations: int | None = None,
    rng: Rng = 0,
    n_jobs: int | None = None,
    key_added: str | None = None,
) -> pd.DataFrame:
    """Find the gene sets that move further in one direction than others do, even if only some of their genes move.

    This is Efron and Tibshirani's GSA. Each gene gets a t statistic, with a small constant added to its standard error
    so that genes which hardly vary do not dominate. A set's score sums those up, and is then measured against the
    scores of other genes, which the paper calls restandardising.

    The null hypothesis is competitive: the set is no more related to the outcome than other genes are. Samples are the
    replicates, and the p-value comes from shuffling them.

    Parameters
    ----------
    score
        ``"maxmean"`` averages the rises and the falls of the set's genes separately, and keeps the larger. ``"mean"``
        averages the genes' scores, and ``"absmean"`` their sizes.
    restandardize
        The genes that a set is measured against: those of all tested sets, counted as often as they occur
        (``"catalog"``), or all measured genes (``"data"``). The catalog is GSA's choice, but makes a set's result
        depend on the other sets, so with few sets prefer the data. A lone set is always measured against the data.
        ``None`` makes the test self-contained.
    s0_percentile
        Take this percentile of the genes' standard errors as the added constant, in place of estimating it.

    Returns
    -------
    {result_table}

    ``statistic`` is the set's score, and ``effect`` is that score over its usual size (the root mean square) when
    samples are shuffled. ``pval_up`` and ``pval_down`` test each direction, and ``pval`` is twice the smaller. For
    ``"absmean"``, and for designs without a direction, it is ``pval_up``. A set that moves less than other genes in
    both directions gets at least 0.5. ``padj_up`` and ``padj_down`` are each direction's false discovery rate.

    {permutation_columns}

    References
    ----------
    Efron and Tibshirani (2007), On testing the significance of sets of genes, Annals of Applied Statistics 1, 107.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> table = pygsa.tl.gsa(adata, "hallmark", design)
    >>> table.set_index("gene_set").nlargest(3, "effect")[["size", "direction", "effect"]].round(2)
                                    size direction  effect
    gene_set
    HALLMARK_UV_RESPONSE_UP           66        up    2.55
    HALLMARK_COMPLEMENT               62        up    2.31
    HALLMARK_XENOBIOTIC_METABOLISM    47        up    1.99
    """
    call = Call(adata, sets, design, layer, mask, gene_symbols, normalize, min_size, max_size, n_jobs, key_added)
    plan = resampling(permutations, max_permutations, rng, n_jobs)
    return call.test(GSA, compute, score=score, restandardize=restandardize, s0_percentile=s0_percentile, plan=plan)


def compute(
    fit: Fit, sets: MatchedSets, *, score: str, restandardize: str | None, s0_percentile: float | None, plan: Resampling
) -> Rows:
    check_choice("score", score, ("maxmean", "mean", "absmean"))
    check_choice("restandardize option", restandardize, ("catalog", "data", None))
    model, (used, incidence) = fit.model, used_genes(sets.incidence)
    alone = restandardize == "catalog" and bool(np.all(sets.sizes == len(used)))
    if restandardize == "data" or alone:
        used, incidence = np.arange(len(sets.genes)), sets.incidence
    listed = np.bincount(incidence.indices, minlength=len(used)).astype(float)
    basis = None if restandardize is None else np.ones(len(used)) if restandardize == "data" or alone else listed
    parts = fit.take(used).parts
    numerators, errors = (part[0] for part in parts(fit.observed))
    informative = (listed > 0) & (errors > 1e-100)
    s0 = steadying_constant(numerators[informative], errors[informative], s0_percentile)

    def scores_of(orders: Ints) -> Floats:
        scores, denominators = parts(orders)
        denominators += s0
        return np.divide(scores, denominators, out=scores)

    def null_for(active: Ints) -> Callable[[Ints], Floats]:
        set_scores = set_scorer(incidence[active], basis, score, model.signed)
        return lambda orders: set_scores(scores_of(orders))

    def sketches() -> Statistics | None:
        sketch = learn_sketch(scores_of, draws, basis, bent=basis is None)
        rough = partial(rough_scores, score=score, standardize=basis is not None)
        return sketch.of_sets(incidence, rough) if sketch else None

    draws = fit.draws(plan.rng)
    observed = null_for(np.arange(len(sets)))(fit.observed)[0]
    moments, signed = NullMoments(observed), model.signed and score != "absmean"
    tally = resample(
        observed,
        null_for,
        draws,
        plan,
        tail="doubled" if signed else "upper",
        watch=moments.watch,
        split=Splitting(len(used), sketches),
    )
    gene_scores = np.zeros(len(sets.genes))
    gene_scores[used] = numerators / (errors + s0)
    quiet = np.zeros(len(sets), dtype=bool)
    if signed and score == "maxmean":
        # Where both parts fall short of the basis, the larger is negative, and its size is no sign of a change.
        sides = np.maximum(np.outer([1, -1], gene_scores[used]), 0)
        quiet = set_scorer(incidence, basis, score, signed=False)(sides).max(axis=0) < 0
    return rows(
        sets,
        statistic=observed,
        effect=observed / (np.hypot(moments.mean, moments.deviation) + 1e-300),
        sign=observed * signed,
        pval=np.maximum(tally.pval, 0.5 * quiet),
        genes=sets.drivers(gene_scores, observed * signed),
        note=notes(
            np.where(quiet, "it moves less than other genes in both directions", tally.notes),
            note_where(alone, "the only set, so it is compared with all measured genes"),
        ),
        hypothesis="self-contained" if restandardize is None else "competitive",
        pval_up=tally.one_sided[0],
        pval_down=tally.one_sided[1],
        padj_up=benjamini_hochberg(tally.one_sided[0]),
        padj_down=benjamini_hochberg(tally.one_sided[1]),
        **tally.columns,
    )
