"""The rotation test in closed form."""

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import special

from pygsa.analysis.options import Mask, Normalize, SetsLike, Shared
from pygsa.analysis.run import run_test
from pygsa.analysis.table import Rows, note_where, rows
from pygsa.design import Design
from pygsa.methods import METHODS
from pygsa.sets.matched import MatchedSets
from pygsa.sets.weights import with_values
from pygsa.stats.arrays import TINY
from pygsa.stats.fits.least_squares import LeastSquares, residual_variance
from pygsa.stats.model import sum_squares
from pygsa.stats.multiple_testing import benjamini_hochberg
from pygsa.stats.per_set.mixed import evenly_scaled, mixed_pvals
from pygsa.stats.per_set.rotation import Effects
from pygsa.stats.quadratic.grams import map_sets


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
    """Ask whether each set's genes change together, by a t test on their standardised mean.

    This is what :func:`roast` gives with infinitely many rotations, once each gene is scaled by a robust, moderated
    standard deviation. The null hypothesis is self-contained, and its unit is the sample. It has no floor on p and no
    randomness, which makes it the first choice for small studies. As in limma, the robust deviation depends a little
    on the order of the samples; the test is valid in any order. Members count by their weights, as with limma's
    ``gene.weights``, so for a signed set up means active.

    Returns
    -------
    The result table. ``statistic`` is t, and ``effect`` the members' mean coefficient in their standard deviations.
    ``pval`` is two-sided. ``pval_mixed`` and ``padj_mixed`` test the sum of squared effects, which finds changes in
    both directions. That p-value is exact, and so differs from limma's, which is too small in small studies.

    References
    ----------
    Giner and Smyth (2016), FRY: a fast approximation to ROAST gene set test with mean aggregated set statistics,
    F1000Research 5, 2605.
    """
    shared = Shared(layer, mask, gene_symbols, normalize, min_size, max_size, n_jobs, key_added)
    return run_test(METHODS["fry"], _compute, adata, sets, design, shared, n_jobs=n_jobs)


def _compute(fit: LeastSquares, sets: MatchedSets, *, n_jobs: int | None) -> Rows:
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
        sign=t,
        pval=2 * special.stdtr(effects.df, -np.abs(t)),
        genes=sets.drivers(scaled, t),
        note=note_where(total == 0, "the set's mean has no variance"),
        pval_mixed=mixed,
        padj_mixed=benjamini_hochberg(mixed),
    )
