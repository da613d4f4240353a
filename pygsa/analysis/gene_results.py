"""A test for each gene of a fit."""

import numpy as np
import pandas as pd

from pygsa._messages import check_choice
from pygsa.analysis.gaps import only_groups
from pygsa.stats.arrays import TINY
from pygsa.stats.fits import Fit
from pygsa.stats.multiple_testing import ADJUSTMENTS, benjamini_hochberg
from pygsa.stats.per_gene.gene_adjustments import empirical_null, max_t
from pygsa.stats.per_gene.gene_scores import gene_scorer
from pygsa.stats.per_gene.stray_reads import allowing_for_skew


def gene_table(
    fit: Fit,
    genes: pd.Index,
    statistic: str = "moderated_t",
    adjust: str = "bh",
    permutations: int = 1000,
    rng: int = 0,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """The table of ``tl.gene_stats`` for a fit of these genes."""
    check_choice("adjustment", adjust, [*ADJUSTMENTS, "max_t", "empirical_null"])
    scorer = gene_scorer(fit, statistic)
    pvals = np.clip(scorer.pvals(allowing_for_skew(fit, statistic, scorer.observed)), TINY, 1)
    tested = fit.estimable & ~np.isnan(pvals)
    columns = {"statistic": scorer.observed[tested], "effect": scorer.effect[tested], "pval": pvals[tested]}
    if adjust == "max_t":
        columns["padj"] = max_t(scorer, fit.draws(rng), permutations, n_jobs)[tested]
    elif adjust == "empirical_null":
        empirical = empirical_null(columns["pval"], np.sign(columns["effect"]) if fit.model.signed else None)
        columns |= {"padj": benjamini_hochberg(empirical), "pval_empirical": empirical}
    else:
        columns["padj"] = ADJUSTMENTS[adjust](columns["pval"])
    index = pd.Index(genes.to_numpy(), name="gene")
    if tested.all():
        return pd.DataFrame(columns, index)
    table = pd.DataFrame(columns, np.flatnonzero(tested)).reindex(range(len(genes))).set_axis(index)
    groups = only_groups(fit, genes, tested)
    return table.assign(note=np.select([tested, groups == ""], ["", "too few values"], "seen only in " + groups))
