import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

from pygsa import Design, tl
from pygsa.stats.quadratic import kernel_features, omnibus
from pygsa.stats.quadratic.kernel_features import MOST_SAMPLES
from pygsa.tl import _kernel_test, _omnibus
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


def with_and_without_short_cut(method, monkeypatch, *inputs, **options):
    def table():
        return method(*inputs, min_size=1, normalize=False, **options).sort_values("gene_set")

    found = table()
    for module in _kernel_test, omnibus:
        monkeypatch.setattr(module, "MOST_SAMPLES", N)
    return found, table()


@pytest.mark.parametrize("kernel", ["gaussian", "quadratic"])
@pytest.mark.parametrize(("size", "bandwidth"), [(1, 1), (4, 0.5), (30, 1), (30, 1e6)])
def test_the_leading_terms_give_nearly_the_whole_kernels_results(kernel, size, bandwidth, monkeypatch):
    adata, sets = study(3, size)
    adata.X[: N // 2, :size] += 0.2
    adata.X[: N // 2, size : 2 * size] = 7 + 1.15 * (adata.X[: N // 2, size : 2 * size] - 7)
    options = {"kernel": kernel, "bandwidth": bandwidth}
    found, whole = with_and_without_short_cut(tl.kernel_test, monkeypatch, adata, sets, DESIGN, **options)
    np.testing.assert_allclose(np.log(found["pval"]), np.log(whole["pval"]), rtol=0.1, atol=0.1)
    for column in "statistic", "effect", "std_dev":
        np.testing.assert_allclose(found[column], whole[column], rtol=0.05)


@pytest.mark.parametrize("outcome", ["case", "class"])
@pytest.mark.parametrize(("method", "column"), [(tl.omnibus, "pval_nonlinear"), (tl.kernel_test, "pval")])
def test_interactions_in_a_large_set_are_seen_as_by_the_whole_kernel(method, column, outcome, monkeypatch):
    adata, sets = study(3, 100)
    adata.obs["class"] = pd.Categorical(np.arange(N) * 4 // N)
    # Five pairs in each set are correlated in one half of the samples, and the other way round in the other.
    first, second, sign = np.arange(0, 300, 20), np.arange(1, 300, 20), np.where(adata.obs[["case"]], 0.5, -0.5)
    adata.X[:, first] += sign * (adata.X[:, second] - 7)
    design = Design(outcome, covariates=["age"], independent=True)
    found, whole = with_and_without_short_cut(method, monkeypatch, adata, sets, design)
    np.testing.assert_allclose(np.log(found[column]), np.log(whole[column]), rtol=0.1, atol=0.2)


@pytest.mark.parametrize("block_size", [2, 6, 167])
def test_the_level_holds_within_blocks(block_size):
    adata, sets = study(150, 30)
    adata.obs["block"], adata.obs["case"] = pd.Categorical(np.arange(N) // block_size), np.arange(N) % 2 == 0
    design = Design("case", block="block", independent=True)
    assert 0.4 < tl.kernel_test(adata, sets, design, normalize=False)["pval"].mean() < 0.6
    assert (tl.omnibus(adata, sets, design, normalize=False)["pval_nonlinear"] < 0.05).mean() < 0.1


@pytest.mark.parametrize("bandwidth", [1e-4, 0.02, 1e12])
def test_extreme_genes_and_bandwidths_give_p_values(bandwidth):
    adata, sets = study(4, 15)
    adata.X[:, :15] = 7
    adata.X[0, 15:30] = 1e6
    adata.X[:, 30:45] = np.arange(N)[:, None] % 2
    table = tl.kernel_test(adata, sets, DESIGN, bandwidth=bandwidth, normalize=False)
    assert table["pval"].between(1e-3, 1).all()
    assert np.isfinite(table[["statistic", "effect", "std_dev"]]).all(axis=None)


@pytest.mark.parametrize(("share", "noise"), [(0.5, np.random.Generator.normal), (0.1, np.random.Generator.lognormal)])
def test_the_level_holds_and_a_change_in_spread_is_found(share, noise):
    adata, sets = study(300, 8, share=share, noise=noise)
    adata.X[: int(share * N), :8] = 7 + 1.5 * (adata.X[: int(share * N), :8] - 7)
    for method, column in (tl.omnibus, "pval_nonlinear"), (tl.kernel_test, "pval"):
        pvals = method(adata, sets, DESIGN, min_size=1, normalize=False).set_index("gene_set")[column]
        assert pvals.pop("set0") < 1e-4
        assert 0.02 < (pvals < 0.05).mean() < 0.085


@pytest.mark.parametrize("kernel", ["gaussian", "quadratic"])
@pytest.mark.parametrize("kept", [0, 10**9])
def test_permutations_agree_with_the_asymptotic_test(kept, kernel, monkeypatch):
    adata, sets = study(4, 15)
    adata.X[:, :15] = 7
    monkeypatch.setattr(kernel_features, "MOST_KEPT", kept)
    asymptotic, permuted = (
        tl.kernel_test(adata, sets, DESIGN, kernel=kernel, normalize=False, permutations=count).sort_values("gene_set")
        for count in (0, 600)
    )
    np.testing.assert_allclose(permuted["statistic"], asymptotic["statistic"], rtol=1e-9)
    np.testing.assert_allclose(permuted["pval"], asymptotic["pval"], atol=0.07)


def test_permuting_a_few_sets_at_a_time_changes_nothing(monkeypatch):
    adata, sets = study(4, 15, share=0.05, noise=lambda rng, size: rng.random(size) < 0.01)
    together = tl.omnibus(adata, sets, DESIGN, normalize=False)
    monkeypatch.setattr(_omnibus, "MOST_KEPT", 2)
    assert together["permutations"].all()
    pd.testing.assert_frame_equal(tl.omnibus(adata, sets, DESIGN, normalize=False), together)


@pytest.mark.parametrize("method", [tl.omnibus, tl.kernel_test])
def test_no_matrix_has_an_entry_for_each_pair_of_samples(method):
    adata, sets = study(1, 20, n=5000)
    method(*study(1, 20), DESIGN, normalize=False)
    assert peak_bytes(lambda: method(adata, sets, DESIGN, normalize=False)) < 5000**2
