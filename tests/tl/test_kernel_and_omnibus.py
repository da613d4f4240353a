import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy.spatial.distance import cdist

from pygsa import Design, datasets, tl
from pygsa.stats.quadratic import kernels
from tests import simulate
from tests.simulate import GROUPS

ADJUSTED = Design("group", reference="control", covariates=["age"])
CASE = Design("case")


def planted(kind, strength=1.0, n=40, count=120, size=30, share=0.5, noise=np.random.Generator.normal):
    """Independent sets, each with the same kind of signal. At strength 1, the best test finds about three in four."""
    rng = np.random.default_rng(0)
    case = np.arange(n) < share * n
    x = noise(rng, size=(n, count, size))
    if kind == "nonlinear":
        x[case] *= 1 + 0.17 * strength
    else:
        patterns = {"shift": 0.16, "mixed": 0.28 * (-1) ** np.arange(size), "sparse": 1.05 * (np.arange(size) < 2)}
        x[case] += strength * patterns[kind]
    adata = AnnData(x.reshape(n, -1), obs=pd.DataFrame({"case": case}, index=map(str, range(n))))
    return adata, {f"set{i}": adata.var_names[i * size : (i + 1) * size] for i in range(count)}


def leukaemia(rng, size):
    """Standardised real genes, with the samples shuffled for each set."""
    x = datasets.golub().X.astype(float)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    return np.stack([rng.permutation(rng.choice(x, size[2], replace=False, axis=1)) for _ in range(size[1])], axis=1)


def power(table):
    return (table["pval"] <= 0.05).mean()


def pvals(table):
    return table.set_index("gene_set")["pval"].sort_index()


def gaussian(x):
    distances = cdist(x, x, "sqeuclidean")
    return np.exp(-distances / distances[np.triu_indices(len(x), 1)].mean())


@pytest.mark.parametrize("permutations", [0, 100])
def test_own_kernels_equal_the_named_ones(adata, sets, permutations):
    # A fixed count, since only the linear kernel goes on to split its tail.
    count = {"permutations": permutations, "max_permutations": permutations or None}

    def run(design, kernel):
        return pvals(tl.kernel_test(adata, sets, design, kernel=kernel, **count))

    np.testing.assert_allclose(run(GROUPS, gaussian), run(GROUPS, "gaussian"), rtol=1e-7)
    expected = pvals(tl.global_test(adata, sets, ADJUSTED, **count))
    np.testing.assert_allclose(run(ADJUSTED, lambda x: x @ x.T + 3), expected, rtol=1e-7)
    np.testing.assert_allclose(run(ADJUSTED, "linear"), expected, rtol=1e-12)


@pytest.mark.parametrize(("design", "model"), [(ADJUSTED, "logistic"), (Design("days", event="relapse"), "cox")])
@pytest.mark.parametrize("kernel", ["gaussian", "quadratic"])
def test_a_very_wide_kernel_is_the_global_test(adata, sets, design, model, kernel):
    wide = tl.kernel_test(adata, sets, design, kernel=kernel, bandwidth=1e6, model=model)
    np.testing.assert_allclose(pvals(wide), pvals(tl.global_test(adata, sets, design, model=model)), rtol=1e-3)


@pytest.mark.parametrize("model", ["linear", "multinomial"])
def test_kernels_too_large_to_keep_give_the_same_permutation_test(adata, sets, monkeypatch, model):
    design = Design("stage", covariates="age")
    kept = tl.kernel_test(adata, sets, design, permutations=100, model=model)
    monkeypatch.setattr(kernels, "MOST_KEPT", 0)
    pd.testing.assert_frame_equal(tl.kernel_test(adata, sets, design, permutations=100, model=model), kept)


def test_a_few_kernels_give_the_same_permutation_test_as_many(adata, sets, monkeypatch):
    def table(few):
        monkeypatch.setattr(kernels, "_FEW_SETS", few)
        return tl.kernel_test(adata, sets, Design("stage", covariates="age"), permutations=100, max_permutations=100)

    pd.testing.assert_frame_equal(table(0), table(len(sets)))


@pytest.mark.parametrize("model", ["linear", "logistic"])
def test_permutations_leave_the_statistic_as_it_is(adata, sets, model):
    asymptotic, permuted = (
        tl.kernel_test(adata, sets, ADJUSTED, model=model, permutations=count).sort_values("gene_set")["statistic"]
        for count in (0, 20)
    )
    np.testing.assert_allclose(permuted, asymptotic, rtol=1e-9)


def test_a_permuted_p_value_goes_below_the_draws_floor():
    adata, sets = planted("nonlinear", strength=3.3, count=5)
    asymptotic, permuted = (pvals(tl.kernel_test(adata, sets, CASE, permutations=count)) for count in (0, 1000))
    assert asymptotic.max() < 1e-4
    np.testing.assert_allclose(np.log10(permuted), np.log10(np.maximum(asymptotic, 1e-8)), atol=1)


def test_a_change_in_spread_needs_a_kernel():
    adata, sets = planted("nonlinear", strength=3, count=40)
    assert power(tl.kernel_test(adata, sets, CASE)) > 0.9
    assert power(tl.global_test(adata, sets, CASE)) < 0.2


def test_three_against_three_goes_no_lower_than_the_linear_test():
    adata, sets = planted("mixed", strength=3, n=6)
    kernel, linear = pvals(tl.kernel_test(adata, sets, CASE)), pvals(tl.global_test(adata, sets, CASE))
    assert (kernel >= np.minimum(linear, 0.1) * (1 - 1e-9)).all()
    assert (kernel < 0.05).mean() > 0.3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": "rbf"}, "gaussian"),
        ({"bandwidth": 0}, "bandwidth must"),
        ({"bandwidth": "median"}, "bandwidth must"),
        ({"kernel": lambda x: x.T @ x[:, :3]}, "24 × 24"),
        ({"kernel": lambda x: np.full((24, 24), np.nan)}, "finite"),
        ({"kernel": lambda x: cdist(x, x)}, "not distances"),
    ],
)
def test_bad_kernels(adata, sets, options, message):
    with pytest.raises(ValueError, match=message):
        tl.kernel_test(adata, sets, GROUPS, **options)


@pytest.mark.parametrize(("kind", "strength"), [("shift", 1.5), ("mixed", 1.2), ("sparse", 1.1), ("nonlinear", 2.5)])
def test_omnibus_is_near_the_best_single_test_on_real_correlation(kind, strength):
    adata, sets = planted(kind, strength, n=38, count=400, noise=leukaemia)
    best = max(power(test(adata, sets, CASE)) for test in (tl.fry, tl.global_test, tl.kernel_test))
    found = power(tl.omnibus(adata, sets, CASE))
    assert found > 0.5
    assert found >= best - 0.1


@pytest.mark.parametrize(
    ("kind", "direction"), [("shift", "up"), ("mixed", "mixed"), ("sparse", "up"), ("nonlinear", "mixed")]
)
def test_omnibus_names_the_kind_of_signal(kind, direction):
    table = tl.omnibus(*planted(kind, strength=2 if kind == "sparse" else 1.5, count=60), CASE)
    assert (table["signal"] == kind).mean() > 0.7
    assert table["direction"].mode().item() == direction
    if kind == "sparse":
        assert (table["genes"].str.split(";").str[0].astype(int) % 30 < 2).all()


def test_omnibus_finds_a_signal_on_a_minor_component():
    rng = np.random.default_rng(0)
    adata, sets = planted("mixed", strength=2, count=40)
    adata.X += 3 * np.repeat(rng.normal(size=(40, 40)), 30, axis=1)
    table = tl.omnibus(adata, sets, CASE)
    assert power(table) > 0.9 > 0.3 > power(tl.global_test(adata, sets, CASE))
    assert (table["n_components"] > 1).all()


def test_omnibus_holds_its_level_for_uneven_groups_and_skewed_genes():
    table = tl.omnibus(
        *planted("shift", strength=0, n=30, count=1500, size=15, share=0.13, noise=np.random.Generator.lognormal), CASE
    )
    assert 0.025 < power(table) < 0.06


def test_omnibus_in_the_smallest_design(sets):
    table = tl.omnibus(simulate.study(3), sets, Design("dose"))
    assert table["pval"].between(0, 1, inclusive="right").all()
