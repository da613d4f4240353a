"""The Gaussian kernel's products of two components that its features leave out. Interactions of genes lie there.

They are too many to list, but their statistic needs only one matrix of genes × genes. Its null variance and skewness
are sums over pairs and triples of samples, which are estimated within small random groups. The kernel is bounded, so no
few pairs can decide those sums.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pygsa.stats.arrays import TINY, Floats, Ints
from pygsa.stats.model import sum_squares

# The groups hold about this many pairs, of at most this many samples.
_PAIRS, _MOST_GROUPED = 100_000, 4096
# So many eigenvalues stand for all of the remainder's.
_STAND_INS = 500


class Remainder(NamedTuple):
    """Rᵢⱼ = dᵢ·dⱼ·(xᵢᵀxⱼ)²/2, less the inner products of the ``kept`` rows."""

    #: Genes × samples, the genes' inner products, and d.
    x: Floats
    gram: Floats
    damping: Floats
    kept: Floats
    #: The features are these adjusted rows and, if ``linear``, the damped genes.
    curved: Floats
    linear: bool

    def form(self, residuals: Floats) -> float:
        """Σ rᵢ·rⱼ·Rᵢⱼ over distinct samples."""
        x, gram, damping, kept, *_ = self
        whole = 0.0
        for weights in residuals.T * damping:
            # With positive weights, the product is that of a matrix with itself, which takes half the time.
            least = weights.min()
            weighted = x * np.sqrt(weights - least, dtype=np.float32)
            whole += np.square(weighted @ weighted.T + least * gram).sum() / 2
        diagonal = np.square(damping * sum_squares(x)) / 2 - sum_squares(kept)
        return float(whole - np.square(kept @ residuals.astype(np.float32)).sum() - diagonal @ sum_squares(residuals.T))

    def spectrum(self, eigenvalues: Floats, df: int) -> tuple[Floats, float]:
        """From the features' eigenvalues to those with the remainder, and what to add to its form to match them."""
        x, _, damping, kept, curved, linear = self
        n, groups = len(damping), _groups(len(damping))
        size, distinct = groups.shape[1], 1 - np.eye(groups.shape[1], dtype=np.float32)

        def within_groups(rows: Floats) -> Floats:
            grouped = rows.take(groups, axis=1).transpose(1, 0, 2)
            return grouped.mT @ grouped * distinct

        products, damped = within_groups(x), damping[groups]
        first_order = products * damped[:, :, None] * damped[:, None, :]
        features, left = within_groups(curved) + first_order * linear, first_order * products / 2 - within_groups(kept)
        pairs = groups.size * (size - 1)
        mean = float(left.sum()) / pairs
        left -= mean * distinct
        # The part that follows the features raises their eigenvalues, and the other part gets its own.
        gain = max(float(np.vdot(left, features)) / (float(np.vdot(features, features)) + TINY), 0)
        left -= gain * features
        squares = float(np.vdot(left, left)) * n * (n - 1) / pairs
        cubes = _triangles((1 + gain) * features + left) - (1 + gain) ** 3 * _triangles(features)
        cubes *= n * (n - 1) * (n - 2) / pairs / (size - 2)
        spectrum = np.append(np.zeros(_STAND_INS), (1 + gain) * eigenvalues)[-df:]
        spectrum[:_STAND_INS] += _two_levels(squares, cubes)
        return np.sort(spectrum), mean + gain * eigenvalues.sum() / df


@lru_cache(maxsize=1)
def _groups(n: int) -> Ints:
    used = min(n, _MOST_GROUPED)
    count = max(used**2 // (2 * _PAIRS), 1)
    return np.sort(np.random.default_rng(n).permutation(n)[: used - used % count].reshape(count, -1))


def _triangles(matrices: Floats) -> float:
    return float(np.vdot(matrices @ matrices, matrices))


def _two_levels(squares: float, cubes: float) -> Floats:
    """Values that sum to 0, with these sums of squares and cubes. The high ones are spread evenly among the low."""
    skewness = max(cubes, 0) * math.sqrt(_STAND_INS) / (squares + 1e-30) ** 1.5
    high = max(round(_STAND_INS * (1 - skewness / math.hypot(2, skewness)) / 2), 1)
    values = (np.arange(_STAND_INS) * high % _STAND_INS < high) - high / _STAND_INS
    return values * math.sqrt(squares / (values @ values))
