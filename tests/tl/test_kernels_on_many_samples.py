import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

from pygsa import Design, tl
from pygsa.stats.quadratic import kernel_features
from pygsa.stats.quadratic.kernel_features import MOST_SAMPLES
from pygsa.tl import _kernel_test
from tests.memory import peak_bytes

N = MOST_SAMPLES + 2
DESIGN = Design("case", covariates=["age"], independent=True)


def study(count, size, n=N, share=0.5, noise=np.random.Generator.normal):
    """Independent sets of correlated genes, with nothing planted."""
    rng = np.random.default_rng(0)
    x = 7 + noise(rng, size=(n, count, size)) + 0.6 * noise(rng, size=(n, count, 1))
    obs = pd.DataFrame({"case": np.arange(n) < share * n, "age": rng.normal(size=n)}, index=map(str, range(n)))
    adata = AnnData(x.reshape(n, -1), obs=obs)
    return adata, {f"set{i}": adata.var_names[i * size : (i + 1) * size] for i in range(count)}


@pytest.mark.parametrize("kernel", ["gaussian", "quadratic"])
@pytest.mark.parametrize(("size", "bandwidth"), [(1, 1), (4, 0.5), (30, 1)])
def test_the_leading_terms_give_nearly_the_whole_kernels_p_value(kernel, size, bandwidth, monkeypatch):
    adata, sets = study(3, size)
    adata.X[: N // 2, :size] += 0.2
    adata.X[: N // 2, size : 2 * size] = 7 + 1.15 * (adata.X[: N // 2, size : 2 * size] - 7)

    def log_pvals():
        table = tl.kernel_test(adata, sets, DESIGN, kernel=kernel, bandwidth=bandwidth, min_size=1, normalize=False)
        return np.log(table.sort_values("gene_set")["pval"])

    found = log_pvals()
    monkeypatch.setattr(_kernel_test, "MOST_SAMPLES", N)
    np.testing.assert_allclose(found, log_pvals(), rtol=0.1, atol=0.1)


@pytest.mark.parametrize(("share", "noise"), [(0.5, np.random.Generator.normal), (0.1, np.random.Generator.lognormal)])
def test_the_level_holds_and_a_change_in_spread_is_found(share, noise):
    adata, sets = study(300, 8, share=share, noise=noise)
    adata.X[: int(share * N), :8] = 7 + 1.5 * (adata.X[: int(share * N), :8] - 7)
    for method, column in (tl.omnibus, "pval_nonlinear"), (tl.kernel_test, "pval"):
        pvals = method(adata, sets, DESIGN, min_size=1, normalize=False).set_index("gene_set")[column]
        assert pvals.pop("set0") < 1e-4
        assert 0.02 < (pvals < 0.05).mean() < 0.085


@pytest.mark.parametrize("kept", [0, 10**9])
def test_permutations_agree_with_the_asymptotic_test(kept, monkeypatch):
    adata, sets = study(4, 15)
    adata.X[:, :15] = 7
    monkeypatch.setattr(kernel_features, "MOST_KEPT", kept)
    asymptotic, permuted = (
        tl.kernel_test(adata, sets, DESIGN, normalize=False, permutations=count).sort_values("gene_set")
        for count in (0, 600)
    )
    np.testing.assert_allclose(permuted["statistic"], asymptotic["statistic"], rtol=1e-9)
    np.testing.assert_allclose(permuted["pval"], asymptotic["pval"], atol=0.07)


@pytest.mark.parametrize("method", [tl.omnibus, tl.kernel_test])
def test_no_matrix_has_an_entry_for_each_pair_of_samples(method):
    adata, sets = study(1, 20, n=5000)
    method(*study(1, 20), DESIGN, normalize=False)
    assert peak_bytes(lambda: method(adata, sets, DESIGN, normalize=False)) < 5000**2
