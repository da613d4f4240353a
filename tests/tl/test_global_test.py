from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData, read_h5ad
from scipy import stats

from pygsa import Design, tl
from tests import simulate
from tests.simulate import GROUPS

ADJUSTED = Design("group", reference="control", covariates=["age"])
SURVIVAL = Design("days", event="relapse")
UP = simulate.gene_names(20)


def by_name(table):
    return table.set_index("gene_set").sort_index()


@pytest.mark.parametrize("design", [GROUPS, ADJUSTED, Design("dose", block="sex"), Design("stage")])
def test_one_gene_has_its_own_t_or_f_test(adata, design):
    genes = ["g0", "g25", "g100"]
    table = by_name(tl.global_test(adata, {gene: [gene] for gene in genes}, design, min_size=1, model="linear"))
    expected = tl.gene_stats(adata, design, statistic="t")["pval"]
    np.testing.assert_allclose(table["pval"], expected[table.index], rtol=1e-8)


def test_a_p_value_below_1e_50_is_accurate():
    adata = simulate.study(80, shift=12)
    adata.X[:, 1:20] = adata.X[:, :1] * np.arange(1, 20)
    expected = stats.ttest_ind(adata.X[::2, 0], adata.X[1::2, 0]).pvalue
    assert expected < 1e-50
    assert tl.global_test(adata, {"up": UP}, GROUPS)["pval"].item() == pytest.approx(expected, rel=1e-8, abs=0)


def test_directions_and_driving_genes(adata, sets):
    table = by_name(tl.global_test(adata, sets | {"diluted": UP[:3] + simulate.gene_names(80)[60:]}, GROUPS))
    assert table.loc[["up", "down", "both"], "direction"].tolist() == ["up", "down", "mixed"]
    assert set(table.loc["diluted", "genes"].split(";")[:3]) == set(UP[:3])


def test_small_designs_are_enumerated():
    adata = simulate.study(8)
    x = adata.X[:, 50:70] - adata.X[:, 50:70].mean(axis=0)
    null = np.array([np.square(x[list(group)].sum(axis=0)).sum() for group in combinations(range(8), 4)])
    expected = np.mean(null >= np.square(x[1::2].sum(axis=0)).sum() - 1e-9)
    row = tl.global_test(adata, {"set": adata.var_names[50:70]}, GROUPS, permutations=1000).iloc[0]
    assert row["pval"] == pytest.approx(expected)
    assert row["expected"] == pytest.approx(100 / 7)
    assert row["std_dev"] == pytest.approx(np.std(null / null.mean()) * 100 / 7)


@pytest.mark.parametrize("method", ["global_test", "kernel_test"])
@pytest.mark.parametrize("count", [1, 40])
@pytest.mark.parametrize("classes", [2, 3])
def test_permuting_leaves_the_statistic_of_an_adjusted_glm_as_it_is(method, count, classes):
    adata, sets = confounded_null(np.random.default_rng(0), 90, 1)
    adata.obs["class"] = pd.Categorical(np.arange(90) % (2 * classes - 2) % classes)
    design = Design("class", covariates="z0", reference=0 if classes == 2 else None)
    model = "logistic" if classes == 2 else "multinomial"
    test = partial(getattr(tl, method), adata, dict(list(sets.items())[:count]), design, model=model)
    formula, permuted = by_name(test()), by_name(test(permutations=20, max_permutations=20))
    np.testing.assert_allclose(permuted["statistic"], formula["statistic"], rtol=1e-9)


def confounded_null(rng, n, covariates):
    """Groups and genes that both follow the covariates, and 40 sets of correlated genes."""
    group = np.arange(n) % 2
    z = rng.normal(size=(n, covariates)) + group[:, None]
    x = (
        rng.normal(size=(n, 600))
        + np.repeat(rng.normal(size=(n, 40)), 15, axis=1)
        + z @ rng.normal(size=(covariates, 600))
    )
    obs = pd.DataFrame(z, index=map(str, range(n))).add_prefix("z").assign(case=group == 1, pair=np.arange(n) // 2)
    return AnnData(x, obs=obs), {f"set{i}": [str(gene) for gene in range(15 * i, 15 * i + 15)] for i in range(40)}


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("global_test", {}),
        ("global_test", {"permutations": 99, "max_permutations": 99}),
        ("kernel_test", {}),
        ("omnibus", {}),
    ],
)
@pytest.mark.parametrize(
    "design", [Design("case", covariates=["z0", "z1", "z2"]), Design("case", covariates="z0", block="pair")]
)
def test_the_level_holds_under_confounding(method, options, design):
    rng = np.random.default_rng(0)
    count = len(design.covariates)
    tables = [getattr(tl, method)(*confounded_null(rng, 14, count), design, **options) for _ in range(30)]
    assert 0.025 < (pd.concat(tables)["pval"] <= 0.05).mean() < 0.07


@pytest.mark.parametrize(
    ("n", "design", "expected"),
    [
        (6, GROUPS, "logistic"),
        (24, ADJUSTED, "linear"),
        (40, ADJUSTED, "logistic"),
        (420, ADJUSTED, "linear"),
        (60, Design("group", reference="control", block="pair"), "linear"),
        (24, Design("stage"), "linear"),
        (30, Design("stage"), "multinomial"),
        (16, SURVIVAL, "linear"),
        (40, SURVIVAL, "cox"),
        (40, Design("dose"), "linear"),
    ],
)
def test_the_default_model(n, design, expected):
    assert tl.global_test(simulate.study(n), {"up": UP}, design)["model"].item() == expected


def test_separation():
    adata = simulate.study(60)
    adata.obs["age"] += 100 * (adata.obs["group"] == "treated")
    assert tl.global_test(adata, {"up": UP}, ADJUSTED)["model"].item() == "linear"
    with pytest.raises(ValueError, match="model='linear'"):
        tl.global_test(adata, {"up": UP}, ADJUSTED, model="logistic")


@pytest.mark.parametrize("permutations", [0, 50])
@pytest.mark.parametrize(
    ("design", "model"), [(ADJUSTED, "logistic"), (Design("stage"), "multinomial"), (SURVIVAL, "cox")]
)
def test_constant_genes_change_nothing_and_alone_give_p_1(adata, design, model, permutations):
    adata.X[:, 100:120] = 7.3
    flat = simulate.gene_names(120)[100:]
    sets = {"flat": flat, "padded": UP + flat, "up": UP}
    table = by_name(tl.global_test(adata, sets, design, model=model, permutations=permutations, scale=True))
    assert table.loc["flat", "pval"] == 1
    assert "no variance" in table.loc["flat", "note"]
    numbers = table[["statistic", "expected", "std_dev", "pval"]]
    np.testing.assert_allclose(numbers.loc["padded"], numbers.loc["up"], rtol=1e-7)


@pytest.mark.parametrize("factor", [1, 1e-60, 1e60])
@pytest.mark.parametrize(
    ("design", "model"), [(GROUPS, "linear"), (ADJUSTED, "logistic"), (Design("stage", covariates=["age"]), "linear")]
)
def test_single_precision_on_many_samples_changes_no_p_value(monkeypatch, design, model, factor):
    adata = simulate.study(n=320, genes=120, shift=0.15)
    # Genes that are 0 or 1 tie with the observed statistic in many draws.
    adata.X[:, 60:] = adata.X[:, 60:] > np.quantile(adata.X[:, 60:], 0.97, axis=0)
    adata.X *= factor
    genes = simulate.gene_names(120)
    sets = {f"s{i}": genes[i : i + 1 + i % 3] for i in range(118)}
    options = {"model": model, "normalize": False, "min_size": 1, "permutations": 500, "max_permutations": 500}
    found = by_name(tl.global_test(adata, sets, design, **options))
    monkeypatch.setattr("pygsa.stats.quadratic.score_permutations._MANY_SAMPLES", 320)
    exact = by_name(tl.global_test(adata, sets, design, **options))
    assert found["pval"].equals(exact["pval"]) and not found["expected"].equals(exact["expected"])
    np.testing.assert_allclose(found["statistic"], exact["statistic"], rtol=1e-10, atol=1e-20)
    np.testing.assert_allclose(found[["expected", "std_dev"]], exact[["expected", "std_dev"]], rtol=1e-6)


@pytest.mark.parametrize("factor", [1e-30, 1e30])
@pytest.mark.parametrize(("design", "model"), [(GROUPS, "linear"), (ADJUSTED, "logistic"), (SURVIVAL, "cox")])
def test_units_do_not_matter(adata, sets, design, model, factor):
    expected = by_name(tl.global_test(adata, sets, design, model=model))
    adata.X = adata.X * factor
    found = by_name(tl.global_test(adata, sets, design, model=model, normalize=False))
    np.testing.assert_allclose(found["pval"], expected["pval"], rtol=1e-7)


def test_weight_0_drops_a_gene_and_weights_are_stored(adata, tmp_path):
    weights = pd.Series(0.0, index=UP[:5])
    weighted = tl.global_test(adata, {"up": UP}, GROUPS, weights=weights, key_added="gt")
    assert weighted["pval"].item() == pytest.approx(
        tl.global_test(adata, {"up": UP[5:]}, GROUPS)["pval"].item(), rel=1e-10, abs=0
    )
    adata.write_h5ad(tmp_path / "data.h5ad")
    pd.testing.assert_frame_equal(tl.repeat(read_h5ad(tmp_path / "data.h5ad"), "gt", {"up": UP}), weighted)


def test_directional_favours_a_common_shift(sets):
    adata = simulate.study(shift=0.5)
    plain, directional = (by_name(tl.global_test(adata, sets, GROUPS, directional=on))["pval"] for on in (False, True))
    assert directional["up"] < plain["up"]
    assert directional["both"] > plain["both"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "cox"}, "survival design"),
        ({"model": "poisson"}, "whole numbers"),
        ({"model": "logit"}, "logistic"),
        ({"directional": -1}, "directional must"),
        ({"scale": "no"}, "scale"),
        ({"weights": {"g1": -1}}, "'g1'"),
        ({"weights": {"g1": np.nan}}, "'g1'"),
        ({"weights": pd.Series([1, 2], ["g1", "g1"])}, "'g1'"),
        ({"weights": {"TP53": 1}}, "TP53"),
        ({"weights": [1, 2]}, "dict or Series"),
        ({"permutations": -1}, "permutations"),
        ({"max_permutations": 100}, "Set permutations"),
    ],
)
def test_bad_options(adata, sets, options, message):
    with pytest.raises(ValueError, match=message):
        tl.global_test(adata, sets, GROUPS, **options)


def test_influences_add_up_to_the_set(adata, sets):
    genes = tl.gene_influence(adata, sets, ADJUSTED, "both")
    whole = by_name(tl.global_test(adata, sets, ADJUSTED)).loc["both"]
    assert np.average(genes["statistic"], weights=genes["weight"]) == pytest.approx(whole["statistic"])
    ratio = genes["influence"].sum() / genes["expected_influence"].sum()
    assert ratio == pytest.approx(whole["statistic"] / whole["expected"])
    assert whole["genes"].startswith(";".join(genes["gene"][:5]))
    assert set(genes["gene"][genes["direction"] == "up"]) == set(UP[10:])
    alone = tl.gene_stats(adata, ADJUSTED, statistic="t")["pval"]
    np.testing.assert_allclose(genes["pval"], alone[genes["gene"]], rtol=1e-8)


def test_influence_takes_a_gene_list_levels_and_other_models(adata, sets):
    table = tl.gene_influence(adata, UP, Design("days", event="relapse", by="sex"), model="cox")
    assert table.groupby("sex").size().tolist() == [20, 20]
    assert table["direction"].iloc[0] == "up"
    assert set(tl.gene_influence(adata, sets, Design("stage"))["gene_set"]) == set(sets)
    with pytest.raises(ValueError, match="Did you mean 'both'"):
        tl.gene_influence(adata, sets, GROUPS, "boht")
