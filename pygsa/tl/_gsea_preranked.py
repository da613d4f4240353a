"""Gene set enrichment analysis of a ranking."""

from typing import Any

import numpy as np
import pandas as pd

from pygsa._docstrings import TESTS, documented
from pygsa._messages import check_choice, check_count, keyword
from pygsa.analysis.gene_tables import scores_of
from pygsa.analysis.leading_edges import leading_edges
from pygsa.analysis.options import Rng, SetsLike, as_seed
from pygsa.analysis.run import Call
from pygsa.analysis.signed_walks import in_order, walks
from pygsa.analysis.table import Rows, note_no_competitors, note_where, notes, rows
from pygsa.methods import GSEA_PRERANKED
from pygsa.sets.matched import MatchedSets
from pygsa.stats.arrays import Floats
from pygsa.stats.per_set.multilevel import Null, upper_tails
from pygsa.stats.per_set.random_sets import Ranking
from pygsa.stats.per_set.running_sum import extremes


@documented(TESTS)
def gsea_preranked(
    scores: Any,
    sets: SetsLike,
    *,
    weight: float = 1,
    direction: str = "both",
    min_pval: float = 1e-50,
    collapse: str | None = None,
    key: str = "rank_genes_groups",
    gene_symbols: str | None = None,
    min_size: int = 15,
    max_size: int | None = 500,
    permutations: int = 2000,
    rng: Rng = 0,
    n_jobs: int | None = None,
    key_added: str | None = None,
) -> pd.DataFrame:
    """Find the gene sets whose genes gather at one end of a ranking that you already have.

    This is preranked GSEA, as in fgsea, for the results of DESeq2, edgeR, limma or scanpy. :func:`gsea` explains the
    enrichment score.

    The null hypothesis is competitive: the set is a random draw from the ranked genes. Its unit is the gene, so a set
    of correlated genes looks more significant than it is. If you have the samples, prefer :func:`moderated_test`.

    Tied genes make one step of the running sum, so the order of the input never matters. In a signed set, a negative
    member counts from the other end of the ranking, so up means active. The sizes of weights are not used.

    Parameters
    ----------
    scores
        A Series indexed by gene, a table of differential expression results, a ranking file, or an AnnData that holds
        scanpy's ``rank_genes_groups``, which gives one analysis for each group. Give every gene that was tested, and
        not only the significant ones.
    weight
        A member raises the running sum in proportion to ``|score| ** weight``. With 0, all count the same.
    direction
        ``"both"`` finds sets at either end of the ranking, and is two-sided. ``"up"`` looks only at the top and
        ``"down"`` only at the bottom. For scores that have no sign, use ``"up"``.
    min_pval
        Smaller p-values are reported as this one, with a note.
    gene_symbols
        The column of the table, or of an AnnData's ``var``, that names the genes.
    permutations
        How many random sets of each size to draw. They give the NES and the larger p-values; smaller p-values are
        refined by fgsea's multilevel method. If there are at most 20,000 possible sets, all are used.

    Returns
    -------
    {result_table}

    ``statistic`` is the enrichment score (ES), ``effect`` the normalised enrichment score (NES) and ``genes`` the
    leading edge. ``log2err`` is the standard error of log₂ p: 0 where p is exact, and missing where a note says why.
    ``at_floor`` marks a p-value that is the smallest the test could give.

    References
    ----------
    Subramanian et al. (2005), PNAS 102, 15545; Korotkevich et al. (2021), bioRxiv 060012.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> ranking = pygsa.tl.gene_stats(adata, design)["statistic"]
    >>> table = pygsa.tl.gsea_preranked(ranking, "hallmark")
    >>> table.set_index("gene_set").nlargest(3, "effect")[["size", "direction", "effect"]].round(2)
                                      size direction  effect
    gene_set
    HALLMARK_TNFA_SIGNALING_VIA_NFKB    84        up    2.95
    HALLMARK_INFLAMMATORY_RESPONSE      62        up    2.47
    HALLMARK_HEME_METABOLISM            57        up    2.30
    """
    call = Call(
        scores,
        sets,
        None,
        gene_symbols=gene_symbols,
        min_size=min_size,
        max_size=max_size,
        n_jobs=n_jobs,
        key_added=key_added,
    )
    return call.or_ranking(key, collapse).test(
        GSEA_PRERANKED,
        compute,
        weight=weight,
        direction=direction,
        min_pval=min_pval,
        permutations=permutations,
        rng=as_seed(rng),
        n_jobs=n_jobs,
    )


def compute(
    table: pd.DataFrame,
    sets: MatchedSets,
    *,
    weight: float,
    direction: str,
    min_pval: float,
    permutations: int,
    rng: int,
    n_jobs: int | None,
) -> Rows:
    check_choice("direction", direction, ("both", "up", "down"))
    check_count("permutations", permutations)
    if not 1e-250 <= min_pval <= 1e-5:
        raise ValueError(f"{keyword('min_pval')} must be between 1e-250 and 1e-5, not {min_pval!r}.")

    def of_plain_sets(scores: Floats, sets: MatchedSets) -> Rows:
        walked = extremes(sets.incidence, scores, weight)
        everything = sets.sizes == len(scores)
        observed = {"both": walked.score, "up": walked.peak, "down": walked.trough}[direction]
        observed = np.where(everything | (np.abs(observed) < 1e-12), 0, observed)

        pval, variance, mean = np.ones(len(sets)), np.zeros(len(sets)), np.ones(len(sets))
        # A trough is a peak of the reversed ranking, so negating the scores changes nothing but signs.
        sides = {sign: side for sign in (1, -1) if (side := np.flatnonzero(sign * observed > 0)).size}
        questions = []
        for sign, side in sides.items():
            order, positions = np.argsort(-sign * scores), np.empty(len(scores), dtype=np.intp)
            positions[order] = np.arange(len(scores))
            ranking = Ranking.of(sign * scores[order], weight)
            null = Null(ranking, direction == "both", weight >= 1, permutations, min_pval, rng)
            questions.append((null, [positions[sets.members(row)] for row in side.tolist()]))
        for side, tails in zip(sides.values(), upper_tails(questions, n_jobs), strict=True):
            pval[side], variance[side], mean[side] = tails.pval, tails.variance, tails.mean
        floored = pval <= min_pval
        return rows(
            sets,
            statistic=observed,
            effect=observed / np.where(mean > 0, mean, np.nan),
            pval=pval,
            genes=leading_edges(sets, scores, walked, observed),
            note=notes(
                note_where(floored, f"p is at its floor: lower {keyword('min_pval')}"),
                note_where(np.isnan(variance) & ~floored, "p is rough: no random set scored this high"),
                note_no_competitors(sets),
            ),
            log2err=np.sqrt(variance) / np.log(2),
            at_floor=floored,
        )

    scores, groups = scores_of(table), walks(sets)
    parts = [of_plain_sets(group.scores(scores), group.sets) for group in groups]
    return {name: in_order(groups, [part[name] for part in parts]) for name in parts[0]}
