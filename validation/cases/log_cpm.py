"""Count normalisation against edgeR."""

from functools import partial

import numpy as np

from tests import simulate
from validation.case import Case

counts = partial(simulate.counts, n=6, genes=120)


def mostly_zeros():
    """So sparse that every upper quartile is 0, with many tied ratios."""
    adata = counts()
    adata.X = adata.X // 20 * (np.random.default_rng(1).random(adata.shape) < 0.25)
    return adata


CASES = [
    Case("all_genes", "log_cpm", counts),
    Case("filtered", "log_cpm", counts, min_samples=3),
    Case("large_groups", "log_cpm", partial(simulate.counts, n=16, genes=70), min_samples=14),
    Case("most_samples", "log_cpm", partial(simulate.counts, n=8, genes=150), min_samples=7),
    Case("mostly_zeros", "log_cpm", mostly_zeros),
]
