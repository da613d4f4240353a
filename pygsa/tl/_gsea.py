"""Gene set enrichment analysis with permuted samples."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from anndata import AnnData

from pygsa._docstrings import TESTS, documented
from pygsa._messages import check_choice, option
from pygsa.analysis.leading_edges import leading_edges
from pygsa.analysis.options import Mask, Normalize, Rng, SetsLike, resampling
from pygsa.analysis.run import Call
from pygsa.analysis.signed_walks import in_order, walks
from pygsa.analysis.table import Rows, note_no_competitors, rows
from pygsa.design import Design
from pygsa.methods import GSEA
from pygsa.sets.matched import MatchedSets
from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.climbs import Statistics
from pygsa.stats.fits import Fit
from pygsa.stats.per_gene.gene_scores import gene_scorer
from pygsa.stats.per_set.normalized_scores import NullScores
from pygsa.stats.per_set.permuted_walks import RESOLUTION, Walker
from pygsa.stats.per_set.running_sum import extremes, larger_extreme
from pygsa.stats.per_set.sketched_walks import sketched_walker
from pygsa.stats.resampling import Resampling, resample
from pygsa.stats.sketches import Sketched, learn_sketch
from pygsa.stats.splitting import Splitting


@documented(TESTS)
def gsea(
    adata: AnnData,
    sets: SetsLike,
    design: Design,
    *,
    statistic: str = "moderated_t",
    weight: float = 1,
    score: str = "subramanian",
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
    """Find the gene sets whose genes gather at the top or the bottom of the ranking of all genes.

    This is gene set enrichment analysis (GSEA). Genes are ranked by differential expression, and a running sum down the
    ranking rises at each member of the set and falls at each other gene. Its furthest point from 0 is the enrichment
    score. The members between that point and its end of the ranking are the leading edge.

    The score is competitive, since it compares the set with other genes. Its p-value comes from shuffling the samples,
    which keeps the correlation between genes: the null hypothesis is that expression is unrelated to the outcome, and
    samples are the replicates. Three or four samples a group can be shuffled in too few ways to give small p-values, so
    for such a study use :func:`moderated_test`.

    The test is two-sided, and tied genes make one step of the sum. In a signed set, a negative member counts from the
    other end of the ranking, so up means active. The sizes of weights are not used.

    Parameters
    ----------
    statistic
        What ranks the genes, as in :func:`gene_stats`. The Broad Institute's programs use ``"signal_to_noise"``.
    weight
        A member raises the running sum in proportion to ``|statistic| ** weight``. With 0, all count the same.
    score
        ``"subramanian"`` is the usual enrichment score. ``"mootha"`` is its forerunner, in which all members count the
        same. That one is one-sided, and finds only sets that are up.

    Returns
    -------
    {result_table}

    ``statistic`` is the enrichment score (ES), ``effect`` the normalised enrichment score (NES) and ``genes`` the
    leading edge. ``fdr`` and ``fwer`` are the false discovery rate and family-wise error rate as the paper defines
    them, from the first ``permutations`` shuffles.

    {permutation_columns}

    References
    ----------
    Subramanian et al. (2005), PNAS 102, 15545; Mootha et al. (2003), Nature Genetics 34, 267.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> table = pygsa.tl.gsea(adata, "hallmark", design)
    >>> table.set_index("gene_set").nlargest(3, "effect")[["size", "direction", "effect"]].round(2)
                                    size direction  effect
    gene_set
    HALLMARK_COAGULATION              37        up    1.88
    HALLMARK_INFLAMMATORY_RESPONSE    62        up    1.82
    HALLMARK_COMPLEMENT               62        up    1.77
    """
    call = Call(adata, sets, design, layer, mask, gene_symbols, normalize, min_size, max_size, n_jobs, key_added)
    plan = resampling(permutations, max_permutations, rng, n_jobs)
    return call.test(GSEA, compute, statistic=statistic, weight=weight, score=score, plan=plan)


def compute(fit: Fit, sets: MatchedSets, *, statistic: str, weight: float, score: str, plan: Resampling) -> Rows:
    check_choice("score", score, ("subramanian", "mootha"))
    if statistic in ("f", "moderated_f"):
        raise ValueError(
            f"gsea ranks genes from up to down, and F has no sign. Use {option('statistic', 'moderated_t')}."
        )
    mootha = score == "mootha"
    weight = 0 if mootha else weight
    scorer, draws = gene_scorer(fit, statistic), fit.draws(plan.rng)

    def scored(peak: Floats, trough: Floats, sizes: Ints) -> Floats:
        others = len(sets.genes) - sizes
        return np.round(peak, 12) * np.sqrt(sizes * others) if mootha else larger_extreme(peak, trough) * (others > 0)

    def null_for(active: Ints) -> Callable[[Ints], Floats]:
        groups, sizes = walks(sets.take(active)), sets.sizes[active]
        walkers = [Walker(group.sets.incidence, weight) for group in groups]

        def null(orders: Ints) -> Floats:
            scores = scorer.permuted(orders)
            parts = zip(groups, walkers, strict=True)
            return in_order(groups, [scored(*walk(group.scores(scores)), sizes[group.rows]) for group, walk in parts])

        return null

    def sketches() -> Statistics | None:
        if (sketch := learn_sketch(scorer.permuted, draws)) is None:
            return None
        walk = sketched_walker(sketch, weight)

        def rough(some: Sketched) -> Floats:
            peak, trough = walk(some)
            return scored(peak, trough, some.sizes)

        return sketch.of_sets(sets.weighted.astype(float).sign(), rough)

    observed, edges = np.empty(len(sets)), np.empty(len(sets), dtype=object)
    for group in walks(sets):
        scores = group.scores(scorer.observed)
        walked = extremes(group.sets.incidence, scores, weight, RESOLUTION * np.abs(scores).max())
        observed[group.rows] = scored(walked.peak, walked.trough, sets.sizes[group.rows])
        edges[group.rows] = leading_edges(group.sets, scores, walked, observed[group.rows])
    null = NullScores(observed)
    tally = resample(
        observed,
        null_for,
        draws,
        plan,
        tail="upper" if mootha else "same_sign",
        watch=null.watch,
        split=Splitting(len(sets.genes), sketches),
    )
    all_sets = null_for(np.arange(len(sets)))
    fdr, fwer = null.error_rates(
        draws.spans(0, plan.permutations), lambda span: all_sets(draws.block(span)), plan.n_jobs
    )
    return rows(
        sets,
        statistic=observed,
        effect=null.normalize(observed),
        pval=tally,
        genes=edges,
        note=note_no_competitors(sets),
        fdr=fdr,
        fwer=fwer,
    )
