"""The exact rotation test of a set's sum of squared effects, which finds changes in both directions."""

import numpy as np

from pygsa.stats.arrays import TINY, Floats
from pygsa.stats.fits.least_squares import LeastSquares
from pygsa.stats.model import sum_squares
from pygsa.stats.per_gene.moderation import posterior
from pygsa.stats.quadratic.grams import smaller_grams
from pygsa.stats.quadratic.quadratic_forms import positive_probability


def evenly_scaled(fit: LeastSquares) -> Floats:
    """Each gene's effects over its moderated deviation under the null hypothesis.

    No rotation changes that deviation. One that omits the largest effect would favour the real contrast's direction.
    """
    prior_df, prior = fit.prior(fit.project(fit.observed)[1])
    effects = fit.compared_effects
    count = len(effects)
    return effects / np.sqrt(posterior(sum_squares(effects)[None] / count, count, prior_df, prior) + TINY)


def mixed_pvals(stack: Floats) -> Floats:
    """For sets × genes × effects, the chance that a rotation gives the genes a larger sum of squared contrast effects.

    A rotated sum is a mean of the eigenvalues with chi-square weights, so it is larger when Σ(λ − observed)χ² > 0.
    """
    eigenvalues = np.linalg.eigvalsh(smaller_grams(stack))
    # With fewer genes than dimensions, the further eigenvalues are 0.
    zeros = stack.shape[2] - eigenvalues.shape[1]
    least, most = eigenvalues[:, 0] * (not zeros), eigenvalues[:, -1]
    varies = most - least > 1e-12 * most
    observed = np.minimum(np.square(stack[:, :, 0]).sum(axis=1), most * (1 - 1e-15))
    weights = np.column_stack([eigenvalues, np.zeros(len(stack))]) - observed[:, None]
    pvals = np.ones(len(stack))
    pvals[varies] = positive_probability(weights[varies], last_df=zeros)
    return pvals
