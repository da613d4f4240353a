"""The competitive test that allows for correlation."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from pygsa._docstrings import TESTS, documented
from pygsa._messages import NotTestableError, keyword, tool
from pygsa.analysis.gene_tables import scores_of
from pygsa.analysis.options import Mask, Normalize, SetsLike
from pygsa.analysis.run import Call
from pygsa.analysis.table import Rows, note_no_competitors, rows
from pygsa.design import Design
from pygsa.methods import CAMERA
from pygsa.sets.matched import MatchedSets
from pygsa.stats.fits import Fit
from pygsa.stats.per_set.competitive import effective_sizes, set_against_rest, variance_inflation

_ASSUMED_CORRELATION = 0.01


@documented(TESTS)
def camera(
    adata: Any,
    sets: SetsLike,
    design: Design | None = None,
    *,
    correlation: float | None = None,
    collapse: str | None = None,
    key: str = "rank_genes_groups",
    layer: str | None = None,
    mask: Mask = None,
    gene_symbols: str | None = None,
    normalize: Normalize = "auto",
    min_size: int = 15,
    max_size: int | None = 500,
    n_jobs: int | None = None,
    key_added: str | None = None,
) -> pd.DataFrame:
    """Find the gene sets that change more than other genes, allowing for the correlation between a set's genes.

    This is limma's camera. Genes of one pathway tend to rise and fall together, so they are less evidence than as many
    independent genes would be. The test compares the moderated t statistics of the set's genes (for survival, their Cox
    scores) with those of the other genes, and widens its error to match that correlation.

    The null hypothesis is competitive: the set's genes change as much as the others, on average. Samples are the
    replicates, unless the correlation is fixed.

    For weighted sets, it tests the slope of the genes' scores on their weights, so up means active. That is decoupler's
    univariate linear model, with the correlation between a regulator's targets allowed for.

    Parameters
    ----------
    adata
        An AnnData with a design. Without a design, a ranking as in :func:`gsea_preranked`, whose scores are compared as
        they are.
    correlation
        The mean correlation between a set's genes. By default it is estimated for each set from the samples. A number
        fixes it for all sets, as limma does with 0.01; that finds more sets, but treats genes as the replicates. A
        ranking has no samples, so there the default is 0.01.

    Returns
    -------
    {result_table}

    ``statistic`` is t, and ``effect`` is the mean score of the set's genes less that of the other genes.
    ``correlation`` is the value that was estimated or assumed. A negative estimate is reported, but counts as 0.

    References
    ----------
    Wu and Smyth (2012), Camera: a competitive gene set test accounting for inter-gene correlation, NAR 40, e133.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> table = pygsa.tl.camera(adata, "hallmark", design)
    >>> table[["gene_set", "direction", "padj"]].head(3)
                      gene_set direction      padj
    0     HALLMARK_COAGULATION        up  0.021012
    1      HALLMARK_COMPLEMENT        up  0.021012
    2  HALLMARK_UV_RESPONSE_UP        up  0.058181
    """
    call = Call(adata, sets, design, layer, mask, gene_symbols, normalize, min_size, max_size, n_jobs, key_added)
    return call.or_ranking(key, collapse).test(CAMERA, compute, correlation=correlation, n_jobs=n_jobs)


def compute(data: Fit | pd.DataFrame, sets: MatchedSets, *, correlation: float | None, n_jobs: int | None) -> Rows:
    if correlation is not None and not 0 <= correlation < 1:
        raise ValueError(
            f"{keyword('correlation')} must be from 0 to below 1, or None to estimate it, not {correlation!r}."
        )
    if len(sets.genes) < 3:
        raise NotTestableError(
            f"camera compares a set with other genes, and needs at least 3. Use {tool('tl.fry')} instead."
        )
    df, sizes = len(sets.genes) - 2, effective_sizes(sets.weighted)
    scores = data.z_scores if isinstance(data, Fit) else scores_of(data)
    if isinstance(data, Fit) and correlation is None:
        inflation = data.from_residuals(
            "inflation", sets, lambda: variance_inflation(sets.weighted, data.residuals, n_jobs)
        )
        df, unit = min(data.df, df), "samples"
        used = (inflation - 1) / np.where(sizes > 1, sizes - 1, np.inf)
    else:
        used, unit = np.full(len(sets), _ASSUMED_CORRELATION if correlation is None else float(correlation)), "genes"
        inflation = 1 + (sizes - 1) * used
    difference, t = set_against_rest(sets.weighted, scores, np.maximum(inflation, 1))
    return rows(
        sets,
        statistic=t,
        effect=difference,
        pval=2 * special.stdtr(df, -np.abs(t)),
        scores=scores - scores.mean(),
        note=note_no_competitors(sets),
        unit=unit,
        correlation=used,
    )
