"""One cluster of cells against others, from each cluster's sums."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from pygsa.stats.arrays import TINY, Bools, Floats, Ints

# Sums of squares are found by subtraction, so below this share of the squares they are rounding error.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class ClusterSums:
    """Each cluster's count of cells, and clusters × variables: the sums of their values and of their squares."""

    sizes: Ints
    sums: Floats
    squares: Floats

    @property
    def deviations(self) -> Floats:
        """Each variable's standard deviation over all cells. It is 0 for a constant one."""
        squares, count = self.squares.sum(axis=0), self.sizes.sum()
        total = squares - self.sums.sum(axis=0) ** 2 / count
        return np.sqrt(total * (total > _ROUNDING * squares) / count)

    def compare(self, cluster: int, others: Bools) -> tuple[Floats, Floats, Floats]:
        """The difference of the means, its t and its two-sided p.

        Welch's t takes a gene that a small cluster never shows for a sure loss, and Student's takes one bright cell for
        a sure gain. So each side has its own variance or the pooled one, whichever is larger.
        """
        within = np.maximum(self.squares - self.sums**2 / self.sizes[:, None], _ROUNDING * self.squares + 1e-250)
        sides = [np.arange(len(self.sizes)) == cluster, others]
        sizes = np.array([[self.sizes[side].sum()] for side in sides])
        dfs = sizes - [[side.sum()] for side in sides]
        means, spreads = (np.array([part[side].sum(axis=0) for side in sides]) for part in (self.sums, within))
        df = max(dfs.sum(), 1)
        variances = np.maximum(spreads / np.maximum(dfs, 1), spreads.sum(axis=0) / df)
        difference = np.subtract(*means / sizes) * (self.deviations > 0) * (dfs.sum() > 0)
        t = difference / np.sqrt((variances / sizes).sum(axis=0))
        return difference, t, np.maximum(2 * special.stdtr(df, -np.abs(t)), TINY)
