"""The gene scores behind a set's maxmean statistic."""

import numpy as np
import pandas as pd
from anndata import AnnData

from pygsa._docstrings import TESTS, documented
from pygsa._messages import check_choice
from pygsa.analysis.options import Mask, Normalize, SetsLike, Shared
from pygsa.analysis.run import begin
from pygsa.analysis.study import Study
from pygsa.analysis.table import plain, stack
from pygsa.design import Design
from pygsa.sets.matched import MatchedSets
from pygsa.stats.per_set.maxmean import steadying_constant
from pygsa.stats.set_sums import used_genes


@documented(TESTS)
def gsa_gene_scores(
    adata: AnnData,
    sets: SetsLike,
    design: Design,
    gene_set: str,
    *,
    s0_percentile: float | None = None,
    layer: str | None = None,
    mask: Mask = None,
    gene_symbols: str | None = None,
    normalize: Normalize = "auto",
    min_size: int = 15,
    max_size: int | None = 500,
) -> pd.DataFrame:
    """Show which genes make a set significant in :func:`gsa`, by the score that it gives each of them.

    Parameters
    ----------
    sets, s0_percentile, min_size, max_size
        As they were given to :func:`gsa`. They matter because the constant that it adds to each gene's standard error
        is estimated from the genes of all tested sets.
    gene_set
        The set to look into.

    Returns
    -------
    A table with a row for each ``gene``, highest ``score`` first. The score is a t statistic, with that constant added
    to its standard error.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> pygsa.tl.gsa_gene_scores(adata, "hallmark", design, "HALLMARK_COMPLEMENT").head(3).round(1)
       gene  score
    0  PLEK    5.0
    1   LYN    4.9
    2  CD36    4.4
    """

    def scored(study: Study, matched: MatchedSets) -> pd.DataFrame:
        check_choice("tested gene set", gene_set, matched.names)
        used, incidence = used_genes(matched.incidence)
        numerators, errors = (part[0] for part in study.fit.take(used).parts(study.fit.observed))
        s0 = steadying_constant(numerators[errors > 1e-100], errors[errors > 1e-100], s0_percentile)
        own = incidence[np.flatnonzero(matched.names == gene_set)].indices
        table = pd.DataFrame({"gene": matched.genes[used[own]], "score": numerators[own] / (errors[own] + s0)})
        return table.sort_values(["score", "gene"], ascending=[False, True])

    run = begin(adata, sets, design, Shared(layer, mask, gene_symbols, normalize, min_size, max_size))
    return plain(stack(run.each_with_sets(scored), run.by, fdr=False).reset_index(drop=True))
