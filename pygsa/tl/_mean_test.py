"""Tests of aggregated gene statistics."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from pygsa._docstrings import TESTS, documented
from pygsa._messages import check_choice, option
from pygsa.analysis.gene_tables import scores_of
from pygsa.analysis.options import Mask, Normalize, Rng, SetsLike, resampling
from pygsa.analysis.run import Call
from pygsa.analysis.table import Rows, note_no_competitors, rows
from pygsa.design import Design
from pygsa.methods import MEAN_TEST
from pygsa.sets.matched import MatchedSets
from pygsa.sets.weights import absolute
from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.climbs import Statistics
from pygsa.stats.fits import Fit
from pygsa.stats.per_gene.gene_scores import gene_scorer
from pygsa.stats.per_set.aggregates import (
    AGGREGATES,
    TRANSFORMS,
    over_prefixes,
    over_sets,
    over_weighted_prefixes,
    transformed,
)
from pygsa.stats.per_set.random_sets import set_draws
from pygsa.stats.resampling import Resampling, resample
from pygsa.stats.set_sums import used_genes
from pygsa.stats.sketches import Sketched, learn_sketch
from pygsa.stats.splitting import Splitting
from pygsa.stats.tally import NullMoments, Tail


@documented(TESTS)
def mean_test(
    adata: Any,
    sets: SetsLike,
    design: Design | None = None,
    *,
    statistic: str = "t",
    aggregate: str = "mean",
    transform: str = "raw",
    permute: str | None = None,
    collapse: str | None = None,
    key: str = "rank_genes_groups",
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
    """Test each gene set by a summary of its genes' statistics, by default their mean t.

    The options cover a family of simple published tests, which differ in the statistic, in how it is summed up, and in
    what is shuffled.

    If samples are shuffled, the null hypothesis is self-contained: none of the set's genes is related to the outcome.
    The unit is the sample. If genes are shuffled it is competitive, and a set of correlated genes looks more
    significant than it is. The table's ``hypothesis`` and ``unit`` say which. Members count by their weights, except in
    a median, so for a signed set, up means active.

    Parameters
    ----------
    adata
        An AnnData with a design. Without a design, a ranking as in :func:`gsea_preranked`.
    aggregate
        How to sum up a set: ``"mean"``, ``"median"`` or ``"maxmean"``, which averages the rises and the falls
        separately and keeps the larger.
    transform
        What to do to each gene's statistic first. ``"raw"`` and ``"rank"`` keep its direction, and the test is
        two-sided. Ranks are among all genes, from -1 to 1, which makes the test competitive. ``"absolute"``,
        ``"squared"``, ``"sqrt"`` (of the absolute value) and ``"log_p"`` (-ln p) also find sets in which some genes
        rise while others fall.
    permute
        What to shuffle: ``"samples"``, the default with a design, or ``"genes"``.

    Returns
    -------
    {result_table}

    ``statistic`` is the summary. ``effect`` is Tian's normalised score: how far the summary is from what chance gives,
    in standard deviations.

    {permutation_columns}

    References
    ----------
    Tian et al. (2005), PNAS 102, 13544; Pavlidis et al. (2002), Pacific Symposium on Biocomputing 7, 474.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> table = pygsa.tl.mean_test(adata, "hallmark", design)
    >>> table.set_index("gene_set").nlargest(3, "effect")[["size", "direction", "effect"]].round(2)
                             size direction  effect
    gene_set
    HALLMARK_COAGULATION       37        up    5.39
    HALLMARK_COMPLEMENT        62        up    5.30
    HALLMARK_UV_RESPONSE_UP    66        up    4.69
    """
    call = Call(adata, sets, design, layer, mask, gene_symbols, normalize, min_size, max_size, n_jobs, key_added)
    plan = resampling(permutations, max_permutations, rng, n_jobs)
    return call.or_ranking(key, collapse).test(
        MEAN_TEST, compute, statistic=statistic, aggregate=aggregate, transform=transform, permute=permute, plan=plan
    )


def compute(
    data: Fit | pd.DataFrame,
    sets: MatchedSets,
    *,
    statistic: str,
    aggregate: str,
    transform: str,
    permute: str | None,
    plan: Resampling,
) -> Rows:
    check_choice("aggregate", aggregate, AGGREGATES)
    check_choice("transform", transform, TRANSFORMS)
    check_choice("permute option", permute, (None, "samples", "genes"))
    if isinstance(data, Fit):
        if transform == "log_p" and statistic in ("signal_to_noise", "log_fold_change"):
            raise ValueError(
                f"{statistic!r} has no p-value of its own. With {option('transform', 'log_p')}, use "
                f"{option('statistic', 't')}."
            )
        scorer = gene_scorer(data, statistic)
        scores, pvals = scorer.observed, scorer.pvals
        signed = data.model.signed and statistic not in ("f", "moderated_f")
    elif permute == "samples":
        raise ValueError(
            f"A ranking has no samples to permute. Give an AnnData and a design, or use {option('permute', 'genes')}."
        )
    else:
        scores, pvals, signed = *_table_scores(data, transform), True
    values = transformed(scores[None], transform, pvals)[0]
    signed = signed and transform in ("raw", "rank")
    # A change in either direction has no sign for a weight to turn.
    weighted = sets.weighted if signed else absolute(sets.weighted)
    observed = over_sets(weighted, values[None], aggregate)[0]
    by_samples = isinstance(data, Fit) and permute != "genes"

    def null_for(active: Ints) -> Callable[[Ints], Floats]:
        if not (isinstance(data, Fit) and by_samples):
            # Drawing from the sorted values keeps the order of the input out of the result.
            pool, sizes = np.sort(values), sets.sizes[active]
            if sets.weights is not None:
                weights = weighted[active]
                return lambda genes: over_weighted_prefixes(pool[genes], weights, aggregate)
            return lambda genes: over_prefixes(pool[genes[:, : sizes.max()]], sizes, aggregate)
        members, own = weighted[active], scorer
        used, over_used = used_genes(members)
        # Unless genes are ranked or share a prior, only the sets' own count. Copying them pays when they are few.
        if transform != "rank" and not scorer.pooled and 2 * len(used) < len(scores):
            members, own = over_used, gene_scorer(data.take(used), statistic)
        return lambda orders: over_sets(members, transformed(own.permuted(orders), transform, own.pvals), aggregate)

    def sketches() -> Statistics | None:
        if (sketch := learn_sketch(scorer.permuted, draws, bent=transform != "rank")) is None:
            return None

        def rough_pvals(t: Floats) -> Floats:
            # The scorer's own take every gene at once, since each may have its own degrees of freedom.
            return 2 * special.stdtr(data.df, -np.abs(t))

        def rough(some: Sketched) -> Floats:
            if transform == "rank":
                mean, spread = (part.repeat(some.sizes[:, 0], axis=0) for part in some.bulk[:2])
                values = special.erf((some.scores - mean) / (np.sqrt(2) * spread))
            else:
                values = transformed(some.scores, transform, rough_pvals)
            return over_sets(some.members, values.T, aggregate).T

        return sketch.of_sets(weighted, rough)

    tail: Tail
    longest = int(sets.sizes.max(initial=1))
    if isinstance(data, Fit) and by_samples:
        draws, tail = data.draws(plan.rng), "magnitude" if signed or transform != "rank" else "upper"
    else:
        draws = set_draws(len(values), longest, plan.rng)
        tail = "doubled" if signed else "upper"
    null = NullMoments(observed)
    tally = resample(
        observed,
        null_for,
        draws,
        plan,
        tail=tail,
        watch=null.watch,
        split=Splitting(len(scores), sketches) if by_samples else Splitting(),
    )
    sign = signed * (np.round(observed, 12) if by_samples else tally.below - tally.above)
    competitive = not by_samples or transform == "rank"
    strength = scores - scores.mean() * (not by_samples) if signed else values - values.min(initial=0)
    return rows(
        sets,
        statistic=observed,
        effect=null.z_scores,
        sign=sign,
        pval=tally,
        scores=strength,
        note=note_no_competitors(sets) if competitive else "",
        hypothesis="competitive" if competitive else "self-contained",
        unit="samples" if by_samples else "genes",
    )


def _table_scores(table: pd.DataFrame, transform: str) -> tuple[Floats, Callable[[Floats], Floats]]:
    """A gene table's scores, and the function that gives their p-values."""
    if transform != "log_p":
        return scores_of(table), np.positive
    if "pval" not in table or not table["pval"].between(0, 1).all():
        raise ValueError(
            f"{option('transform', 'log_p')} needs a p-value for every gene. Give a gene table with a 'pval' column."
        )
    return table["pval"].to_numpy(dtype=float), np.positive
