"""From counts to log expression."""

import numpy as np
import pandas as pd

from pygsa._messages import NotTestableError, design_field, examples, option
from pygsa.stats.arrays import Bools, Floats
from pygsa.stats.per_gene import normalization


def normalize_counts(counts: Floats, samples: pd.Index, smallest_group: float | None) -> tuple[Floats, Bools, Floats]:
    """Log-CPM of the expressed genes, which genes those are, and the samples' TMM factors."""
    if not (np.isfinite(counts).all() and counts.min() >= 0):
        raise ValueError(
            f"Counts must be finite and not negative. For normalised data, use {option('normalize', False)}."
        )
    _check_libraries(counts, samples)
    kept = np.ones(counts.shape[1], dtype=bool)
    if smallest_group is not None:
        kept = normalization.expressed(counts, smallest_group)
        if not kept.any():
            raise NotTestableError(
                f"The matrix holds counts, but no gene has about 10 of them in {smallest_group:.0f} samples. If rows "
                f"are cells, pool them with {design_field('sample', 'COLUMN')}; to take the values as they are, pass "
                f"{option('normalize', False)}."
            )
        counts = np.ascontiguousarray(counts) if kept.all() else counts.compress(kept, axis=1)
        _check_libraries(counts, samples)
    factors = normalization.tmm_factors(counts)
    return normalization.log_cpm(counts, counts.sum(axis=1) * factors), kept, factors


def _check_libraries(counts: Floats, samples: pd.Index) -> None:
    if (empty := ~counts.any(axis=1)).any():
        raise NotTestableError(
            f"The samples {examples(samples[empty])} have no counts in expressed genes. Remove them, or pass "
            f"{option('normalize', False)} if the values are not counts."
        )
