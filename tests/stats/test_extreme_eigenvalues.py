import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pygsa.stats.extreme_eigenvalues import extreme_eigenvalues


@given(st.integers(1, 30), st.integers(1, 40), st.sampled_from([1e-30, 1, 1e30]))
def test_they_are_lapacks(size, rank, scale):
    rng = np.random.default_rng(size)
    factors = [
        rng.normal(size=(size, rank)),
        rng.integers(2, size=(size, rank)),
        np.eye(size, rank),
        np.zeros((size, rank)),
    ]
    grams = np.array([scale * factor @ factor.T for factor in factors], dtype=float)
    values = np.linalg.eigvalsh(grams)
    errors = np.abs(np.array(extreme_eigenvalues(grams)).T - values[:, [0, -1]])
    assert (errors <= 1e-14 * np.trace(grams, axis1=1, axis2=2)[:, None]).all()
