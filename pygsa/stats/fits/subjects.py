"""Repeated measures: the correlation within subjects, and the residuals that suit a contrast."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from pygsa._messages import NotTestableError, option
from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.fits.noise import Noise
from pygsa.stats.fits.regression import Regression, eliminate
from pygsa.stats.model import Model, sum_squares

# The share of genes at each end that the consensus ignores, as in limma.
_TRIM = 0.15
# Each gene's likelihood is computed at this many correlations, and interpolated between them.
_NODES = 14
# A contrast that lies this much in the subjects' means is taken to lie between subjects.
_BETWEEN = 0.9
# The subjects that carry this much of any other contrast are its replicates.
_CARRIED = 0.99


def consensus_correlation(x: Floats, model: Model, weights: Floats | None) -> float:
    """The typical correlation between one subject's rows: a trimmed mean of the genes' REML estimates (Smyth 2005)."""
    assert model.subjects is not None
    most = np.bincount(model.subjects).max()
    # The likelihood is smooth in the log of how much more a subject's mean varies than its rows do about it.
    ends = np.array([1 / (1 - most) + 0.01, 0.99])
    low, high = np.log1p(most * ends / (1 - ends))
    nodes, fine = (np.linspace(low, high, count) for count in (_NODES, 240))

    def correlations(log_ratios: Floats) -> Floats:
        return np.expm1(log_ratios) / (np.expm1(log_ratios) + most)

    deviances = np.empty((_NODES, x.shape[1]))
    for deviance, correlation in zip(deviances, correlations(nodes), strict=True):
        fit = Regression(x, model, weights, correlation)
        deviance[:] = fit.gene_df * np.log(fit.residual_squares + 1e-300) + fit.log_determinant
    deviances = deviances[:, fit.noise.varies & (fit.gene_df > 2) & (np.ptp(deviances, axis=0) > 1e-6)]
    if not deviances.size:
        return 0.0
    from scipy.interpolate import CubicSpline

    curves = deviances.T @ CubicSpline(nodes, np.eye(_NODES))(fine).T
    scores = np.sort(np.arctanh(correlations(fine))[curves.argmin(axis=1)])
    cut = int(_TRIM * len(scores))
    return float(np.tanh(scores[cut : len(scores) - cut].mean()))


@dataclass(frozen=True)
class Stratum:
    """How a contrast varies from subject to subject.

    A contrast is a sum of independent parts, one from each subject: its mean, say, or its change over time. What the
    model leaves of those parts varies as they do, whatever the correlation within subjects is in a gene or a set.
    """

    noise: Noise
    #: For each row of the noise: its share of the contrast, over the share of it that is residual.
    shares: Floats


def stratum(regression: Regression, tested: Floats) -> Stratum:
    """The stratum of these orthonormal columns."""
    assert regression.model.subjects is not None
    direction, basis = regression.direction(tested), regression.basis
    parts = _parts(direction, regression.model.subjects)
    left = parts - basis @ (basis.T @ parts)
    # With visits missing, the model takes a little from many directions. Those that keep over half are residual.
    kept, vectors = np.linalg.eigh(left.T @ left)
    kept, vectors = kept[kept > 0.55], vectors[:, kept > 0.55]
    if not len(kept):
        raise NotTestableError(
            f"Too few subjects: nothing is left to show how the effect varies between them. Add subjects, or check "
            f"that {option('subject')} names individuals and not groups."
        )
    gene_df, directions = np.full(1, float(len(kept))), left @ (vectors / np.sqrt(kept))
    if regression.by_gene:
        gene_df = sum_squares(directions.T) @ regression.present
        gene_df -= sum(sum_squares(regression.fitted_part(column[:, None])) for column in directions.T)
    # A basis that the order of the subjects fixes, since eigenvectors of equal eigenvalues are arbitrary.
    projector = vectors @ vectors.T
    solver, _, independent = eliminate(projector[:, :, None], 1e3)
    ordered = solver[independent[:, 0], :, 0] @ projector
    rows = vectors @ (directions.T @ regression.residuals)
    noise = regression.noise_in(rows, len(kept), gene_df, lambda values: ordered @ values)
    return Stratum(noise, np.square(parts.T @ direction[:, 0]) / np.maximum(np.diag(projector), 0.05))


def _parts(direction: Floats, subjects: Ints) -> Floats:
    """Samples × parts: orthonormal columns, each within one subject, that span a contrast as nearly as may be."""
    members = subjects[:, None] == np.arange(subjects.max() + 1)
    means = members / np.sqrt(members.sum(axis=0))
    if np.square(means.T @ direction).sum() > _BETWEEN * direction.shape[1]:
        return means
    shares = sum_squares(direction.T) @ members / direction.shape[1]
    ordered = np.sort(shares)[::-1]
    least = ordered[np.searchsorted(np.cumsum(ordered), _CARRIED)] / 2
    parts = []
    for rows in members.T[shares >= least]:
        vectors, sizes, _ = np.linalg.svd(direction[rows], full_matrices=False)
        part = np.zeros((len(rows), (sizes > sizes[0] / 2).sum()))
        part[rows] = vectors[:, : part.shape[1]]
        parts.append(part)
    return np.hstack(parts)


def fits_every_gene(own: Noise, whole: Noise) -> bool:
    """Whether one correlation is clearly enough: each gene's variance is then the same in a stratum and outside it."""
    rest_df: Floats = whole.gene_df - own.gene_df
    used = own.varies & (rest_df > 0.5)
    if used.sum() < 100:
        return False
    own_df, rest_df = (np.broadcast_to(df, used.shape)[used] for df in (own.gene_df, rest_df))
    rest = (whole.own_variance * whole.gene_df - own.own_variance * own.gene_df)[used] / rest_df
    logs = np.log(own.own_variance[used] / np.maximum(rest, 1e-300))
    logs -= special.digamma(own_df / 2) - np.log(own_df / 2) - special.digamma(rest_df / 2) + np.log(rest_df / 2)
    excess = np.square(logs) - special.zeta(2, own_df / 2) - special.zeta(2, rest_df / 2)
    # Within these limits, a test at 5% rejects under 6%.
    return bool(logs.mean() < 0.1 and excess.mean() + 2 * excess.std() / np.sqrt(len(logs)) < 0.25)
