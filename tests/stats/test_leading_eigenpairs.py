import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from pygsa.stats.quadratic.grams import leading_eigenpairs


def awkward_grams(size, rank, scale):
    rng = np.random.default_rng(size)
    factors = [
        rng.normal(size=(size, rank)),
        rng.integers(2, size=(size, rank)),
        np.eye(size, rank),
        np.eye(size, rank) * (1 + 1e-7 * rng.random(rank)),
        np.outer((-1) ** np.arange(size), np.ones(rank)),
        np.zeros((size, rank)),
    ]
    return np.array([scale * factor @ factor.T for factor in factors], dtype=float)


@settings(deadline=None)
@given(st.integers(1, 90), st.integers(1, 120), st.sampled_from([1e-30, 1, 1e30]))
def test_leading_eigenpairs(size, rank, scale):
    grams = awkward_grams(size, rank, scale)
    (values, vectors), slack = leading_eigenpairs(grams), 1e-13 * np.trace(grams, axis1=1, axis2=2)
    assert (np.abs(values - np.linalg.eigvalsh(grams)[:, -1]) <= slack).all()
    assert (np.abs(np.einsum("sij,sj->si", grams, vectors) - values[:, None] * vectors).max(axis=1) <= slack).all()
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), values > 0)
