"""Gene tests in many samples with zeros, where a few stray reads in a small group can look like a large change."""

import numpy as np

from pygsa.stats.arrays import TINY, Floats
from pygsa.stats.fits import Fit
from pygsa.stats.per_gene.normalization import MANY_SAMPLES

_LEAST_EMPTY_SHARE = 0.01


def allowing_for_skew(fit: Fit, statistic: str, observed: Floats) -> Floats:
    """The statistics to take p-values from. The allowance follows the observed effects, so it is not for null draws."""
    fit, is_f = fit.for_genes, statistic in ("f", "moderated_f")
    if not (is_f or statistic in ("t", "moderated_t", "paired_t")) or fit.model.kind == "survival" or not _sparse(fit):
        return observed
    if fit.model.signed and not is_f:
        return np.sign(observed) * _without_skew(fit, np.abs(observed))
    return _without_skew(fit, np.sqrt(observed)) ** 2


def _sparse(fit: Fit) -> bool:
    """Whether there are many samples, and many values without a read. Those share their gene's lowest value."""
    if not fit.trend or fit.model.n < MANY_SAMPLES:
        return False
    lowest = fit.from_residuals("at the lowest", fit.x, lambda: np.mean(fit.x <= np.fmin.reduce(fit.x) + 1e-9))
    return bool(lowest > _LEAST_EMPTY_SHARE + 1 / fit.model.n)


def _without_skew(fit: Fit, roots: Floats) -> Floats:
    """Each gene's t, or the root of its F, without the part that is due to a long tail.

    Over permutations, an effect's skewness is the product of the gene's and the design's, taken along the effect. The
    cube root of Wilson and Hilferty (1931) takes it out. A short tail is left alone, and equal groups have no skewness.
    """
    n, basis = fit.model.n, fit.model.tested_basis
    genes = fit.model.residualize(np.where(np.isnan(fit.x), fit.means, fit.x))
    skew = _skewness(genes) * _skewness(basis @ (basis.T @ genes)) * np.sqrt(n - 1) / (n - 2)
    # F is a mean over the tested columns, and its root is shorter than the effect by the root of their number.
    skew, roots = np.maximum(skew, 0), roots * (width := np.sqrt(basis.shape[1]))
    cube_root = np.cbrt(1 + skew * roots / 2)
    return np.minimum(roots, 3 * roots / (cube_root**2 + cube_root + 1) + skew / 6) / width


def _skewness(centered: Floats) -> Floats:
    squares = np.square(centered)
    return (squares * centered).mean(axis=0) / (squares.mean(axis=0) ** 1.5 + TINY)
