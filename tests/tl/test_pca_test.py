import numpy as np
import pytest
from scipy import stats

from pygsa import Design, tl
from pygsa.tl._pca_test import pca_loadings
from tests import simulate
from tests.simulate import GROUPS


def null_sets(count, size):
    names = simulate.gene_names(count * size)
    return {str(i): names[i * size : (i + 1) * size] for i in range(count)}


def test_one_gene_gets_its_own_test(adata):
    design = Design("group", reference="control", covariates=["age"], block="pair")
    row = tl.pca_test(adata, {"one": ["g25"]}, design, min_size=1).iloc[0]
    gene = tl.gene_stats(adata, design, statistic="t").loc["g25"]
    assert row[["statistic", "pval"]].tolist() == pytest.approx(gene[["statistic", "pval"]].tolist())


def test_every_component_gives_hotellings_test(adata):
    genes = ["g0", "g50", "g51"]
    first, second = (adata[adata.obs["group"] == level, genes].X for level in ("treated", "control"))
    difference = first.mean(axis=0) - second.mean(axis=0)
    t2 = 6 * difference @ np.linalg.solve((np.cov(first.T) + np.cov(second.T)) / 2, difference)
    row = tl.pca_test(adata, {"s": genes}, GROUPS, n_components=3, min_size=1).iloc[0]
    assert row["statistic"] == pytest.approx(t2)
    assert row["pval"] == pytest.approx(stats.f.sf(20 * t2 / (22 * 3), 3, 20))


def test_directions_genes_and_loadings(adata, sets):
    table = tl.pca_test(adata, sets, GROUPS).set_index("gene_set")
    assert table.loc[["up", "down", "both"], "direction"].tolist() == ["up", "down", "mixed"]
    loadings = pca_loadings(adata, sets, GROUPS, "both")["PC1"]
    x = adata[:, loadings.index].X
    np.testing.assert_allclose(loadings.abs(), np.abs(np.linalg.svd(x - x.mean(axis=0))[2][0]))
    assert set(loadings.index[loadings > 0]) == set(sets["up"][10:])
    assert table.loc["both", "genes"] == ";".join(loadings.index[loadings**2 >= 1 / 20])


@pytest.mark.parametrize(
    ("n", "design", "options"),
    [
        (6, GROUPS, {}),
        (6, GROUPS, {"n_components": 0.9}),
        (6, Design("group", reference="control", block="pair"), {"n_components": 5}),
        (9, Design("stage", covariates=["age"]), {"n_components": "kaiser"}),
        (16, Design("days", event="relapse", covariates=["age"]), {"n_components": 2}),
    ],
)
def test_tiny_studies_hold_their_level(n, design, options):
    adata = simulate.study(n, 9000, shift=0)
    adata.X += 0.1 * adata.obs[["age"]].to_numpy() * bool(design.covariates)
    pvals = tl.pca_test(adata, null_sets(1500, 6), design, min_size=1, **options)["pval"]
    assert 0.035 < (pvals < 0.05).mean() < 0.065


def test_wilcoxon_is_exact_at_three_against_three():
    table = tl.pca_test(simulate.study(6, shift=5), simulate.sets(), GROUPS, test="wilcoxon")
    assert table["pval"].min() == pytest.approx(0.1)


def test_selection_is_paid_for_and_finds_a_few_strong_genes():
    adata, options = simulate.study(16, 3000, shift=0), {"permutations": 99, "max_permutations": 99, "supervised": 3}
    assert 0.4 < tl.pca_test(adata, null_sets(100, 30), GROUPS, **options)["pval"].mean() < 0.6
    adata.X[:, :3] += 4 * (adata.obs[["group"]] == "treated").to_numpy()
    row = tl.pca_test(adata, {"few": simulate.gene_names(300)}, GROUPS, **options).iloc[0]
    assert row["pval"] == 0.01
    assert set(row["genes"].split(";")) <= {"g0", "g1", "g2"}


def test_a_supervised_pvalue_too_small_to_count_is_near_the_exact_one():
    adata, sets = simulate.study(18, 40, shift=0), null_sets(4, 10)
    adata.X[:, ::5] += 1.9 * (adata.obs[["group"]] == "treated").to_numpy()
    options = {"supervised": 2, "min_size": 1}
    split = tl.pca_test(adata, sets, GROUPS, **options).iloc[0]
    best = {"best": sets[split["gene_set"]]}
    exact = tl.pca_test(adata, best, GROUPS, permutations=50_000, max_permutations=50_000, **options).iloc[0]
    assert exact["log2err"] == 0 and split["pval"] < 1 / split["permutations"]
    assert 0.5 < split["pval"] / exact["pval"] < 2


@pytest.mark.parametrize(
    "options",
    [{}, {"n_components": "elbow", "scale": True}, {"supervised": 0.5, "permutations": 20}, {"test": "wilcoxon"}],
)
def test_a_constant_set_and_no_sets(options):
    adata = simulate.study()
    adata.X[:, :20] = 3.3
    row = tl.pca_test(adata, {"flat": simulate.gene_names(20)}, GROUPS, **options).iloc[0]
    assert (row["pval"], row["n_components"], row["note"]) == (1, 0, "no gene of the set varies")
    assert tl.pca_test(adata, {"flat": simulate.gene_names(20)}, GROUPS, min_size=30, **options).empty


def test_bad_options_name_their_fix(adata, sets):
    with pytest.raises(ValueError, match="Use 'f'"):
        tl.pca_test(adata, sets, GROUPS, test="wilcoxon", n_components=2)
    with pytest.raises(ValueError, match="count of genes"):
        tl.pca_test(adata, sets, GROUPS, supervised=True)
