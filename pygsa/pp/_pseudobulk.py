"""Pooling cells into samples."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pygsa.pp._matrix import holds_counts
from pygsa.stats.arrays import Floats, Ints


@dataclass(frozen=True)
class Pooled:
    """Sums of the rows in each group."""

    sums: Floats
    sizes: Ints
    #: Whether every pooled value was a non-negative whole number.
    counts: bool


def group_codes(obs: pd.DataFrame, keys: list[str]) -> Ints:
    """A code from 0 for each combination of the keys that occurs."""
    return obs.groupby(keys, observed=True, sort=True).ngroup().to_numpy()


def pool(matrix: Any, groups: Ints, n_jobs: int | None = None) -> Pooled:
    """Sum the rows of each group, in one pass. Rows of group -1 are left out."""
    rows = np.flatnonzero(groups >= 0)
    indicator = sparse.csr_array((np.ones(len(rows)), (groups[rows], rows)), (groups.max() + 1, len(groups)))
    sums = indicator @ matrix
    counts = holds_counts(matrix.data if sparse.issparse(matrix) else np.asarray(matrix))
    return Pooled(sums.toarray() if sparse.issparse(sums) else np.asarray(sums), np.bincount(groups[rows]), counts)
