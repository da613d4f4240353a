"""The rotation test in closed form."""

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import special

from pygsa._docstrings import TESTS, documented
from pygsa.analysis.options import Mask, Normalize, SetsLike
from pygsa.analysis.run import Call
from pygsa.analysis.table import Rows, note_where, rows
from pygsa.design import Design
from pygsa.methods import FRY
from pygsa.sets.matched import MatchedSets
from pygsa.sets.weights import with_values
from pygsa.stats.arrays import TINY
from pygsa.stats.fits.least_squares import LeastSquares, residual_variance
from pygsa.stats.model import sum_squares
from pygsa.stats.multiple_testing import benjamini_hochberg
from pygsa.stats.per_set.mixed import evenly_scaled, mixed_pvals
from pygsa.stats.per_set.rotation import Effects
from pygsa.stats.quadratic.grams import map_sets


@documented(TESTS)
def fry(
    adata: AnnData,
    sets: SetsLike,
    design: Design,
    *,
    layer: str | None = None,
    mask: Mask = None,
    gene_symbols: str | None = None,
    normalize: Normalize = "auto",
    min_size: int = 15,
    max_size: int | None = 500,
    n_jobs: int | None = None,
    key_added: str | None = None,
) -> pd.DataFrame:
    """Find the gene sets whose genes go up or down together, whatever the other genes do.

    This is limma's fry: a t test on the mean of the set's genes, each scaled by its own standard deviation. It is what
    :func:`roast` would give with infinitely many rotations, so it is quick, has no randomness, and suits small studies.

    The null hypothesis is self-contained: the set's genes do not change on average. Samples are the replicates. Where a
    treatment changes much of the genome, most sets will pass; :func:`moderated_test` then shows which stand out.

    Members count by their weights, as with limma's ``gene.weights``, so for a signed set, up means active. As in limma,
    the result depends a little on the order of the samples, and is valid in any order.

    Returns
    -------
    {result_table}

    ``statistic`` is t, and ``effect`` is the mean change of the set's genes, each in its own standard deviations.
    ``pval`` is two-sided. ``pval_mixed`` and ``padj_mixed`` also find sets in which some genes rise while others fall.
    That p-value is exact, and so differs from limma's, which is too small in small studies.

    References
    ----------
    Giner and Smyth (2016), FRY: a fast approximation to ROAST gene set test with mean aggregated set statistics,
    F1000Research 5, 2605.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> table = pygsa.tl.fry(adata, "hallmark", design)
    >>> table[["gene_set", "direction", "padj"]].head(3)
                      gene_set direction          padj
    0     HALLMARK_COAGULATION        up  5.785744e-07
    1      HALLMARK_COMPLEMENT        up  1.597038e-06
    2  HALLMARK_UV_RESPONSE_UP        up  1.328058e-04
    """
    call = Call(adata, sets, design, layer, mask, gene_symbols, normalize, min_size, max_size, n_jobs, key_added)
    return call.test(FRY, compute, n_jobs=n_jobs)


def compute(fit: LeastSquares, sets: MatchedSets, *, n_jobs: int | None) -> Rows:
    effects = Effects(fit)
    scales, weights = effects.robust_scales(), sets.weighted
    scaled = effects.contrast * scales
    means = weights @ scaled / sets.sizes
    noise = with_values(weights, weights.data * scales[weights.indices]) @ effects.residuals
    total = means**2 + sum_squares(noise.T) / sets.sizes**2
    t = means / np.sqrt(residual_variance(total, means**2, effects.df))
    mixed = np.maximum(map_sets(mixed_pvals, evenly_scaled(fit), sets.weighted, n_jobs), TINY)
    return rows(
        sets,
        statistic=t,
        effect=sets.weighted @ (scaled * fit.effect_scale) / sets.sizes,
        pval=2 * special.stdtr(effects.df, -np.abs(t)),
        scores=scaled,
        note=note_where(total == 0, "the set's mean has no variance"),
        pval_mixed=mixed,
        padj_mixed=benjamini_hochberg(mixed),
    )
