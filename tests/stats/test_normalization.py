import numpy as np
import pytest
from scipy.stats import rankdata

from pygsa.stats.per_gene.normalization import _central


@pytest.mark.parametrize("trim", [0.05, 0.3])
def test_trimming_goes_by_ranks_averaged_over_ties(trim):
    rng = np.random.default_rng(0)
    for count in range(300):
        values = rng.integers(rng.integers(1, 12), size=count % 60).astype(float)
        ranks, cut = rankdata(values), np.floor(len(values) * trim)
        np.testing.assert_array_equal(_central(values, trim), (ranks >= cut + 1) & (ranks <= len(values) - cut))
