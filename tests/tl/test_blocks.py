"""The input and the storage that all multivariate tools share."""

from functools import partial

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from pygsa import pp, tl
from pygsa.analysis.stored import FORMAT_VERSION
from tests import simulate
from tests.simulate_blocks import as_adata, blobs, linked

TOOLS = {
    "hclust": partial(tl.hclust, k=3, influence=True),
    "kmeans": partial(tl.kmeans, k="bic", axis="genes", max_k=3, restarts=1),
    "pca": partial(tl.pca, n_components=3),
    "cca": partial(tl.cca, other="lipids", method="sparse", keep=[5, None], other_keep=3, permutations=9, folds=2),
    "pls": partial(tl.pls, other="lipids", folds=2),
    "plsda": partial(tl.pls, other="diet", keep=[5, None], folds=2),
}
each_tool = pytest.mark.parametrize("tool", TOOLS.values(), ids=TOOLS)


def assert_same(one, other):
    assert type(one) is type(other) and one.parts().keys() == other.parts().keys()
    for name, table in one.parts().items():
        if isinstance(table, pd.DataFrame):
            loose = {"check_index_type": False, "check_column_type": False, "check_categorical": False}
            pd.testing.assert_frame_equal(table, getattr(other, name), check_dtype=False, **loose)


@each_tool
@pytest.mark.parametrize("form", ["h5ad", "zarr"])
def test_results_survive_a_file(tool, form, tmp_path):
    adata = linked(21)
    fit = tool(adata, mask=simulate.gene_names(50), key_added="fit")
    getattr(adata, f"write_{form}")(tmp_path / "data")
    back = tl.stored_fit(getattr(anndata, f"read_{form}")(tmp_path / "data"), "fit")
    assert_same(fit, back)
    assert back.params["format_version"] == FORMAT_VERSION and repr(back) == repr(fit)
    if hasattr(fit, "predict"):
        assert (back.predict(adata).to_numpy() == fit.predict(adata).to_numpy()).all()
        assert back.performance.to_dict() == fit.performance.to_dict()


@each_tool
def test_the_input_is_unchanged_and_its_storage_does_not_matter(tool):
    adata, before = linked(21), linked(21)
    fit = tool(adata)
    np.testing.assert_array_equal(adata.X, before.X)
    assert repr(adata) == repr(before) and adata.obs.equals(before.obs)
    adata.layers["kept"], adata.X = sparse.csc_matrix(adata.X), np.zeros(adata.shape)
    assert_same(fit, tool(adata, layer="kept"))


@each_tool
def test_a_constant_gene_is_harmless_and_a_missing_value_is_named(tool):
    adata = linked(21)
    adata.X[:, 30] = 0.1
    tables = [table for table in tool(adata, scale=True).parts().values() if isinstance(table, pd.DataFrame)]
    assert not any(table.isna().any(axis=None) for table in tables)
    adata.X[3, 7] = np.nan
    with pytest.raises(ValueError, match=r"non-finite.*'g7'.*'s3'"):
        tool(adata)


def test_every_form_of_the_second_block_gives_the_same():
    adata = linked()
    lipids = adata.obsm["lipids"]
    adata.obs, adata.obsm["plain"] = adata.obs.join(lipids), lipids.to_numpy()
    shuffled = lipids.sample(frac=1, random_state=0)
    expected = tl.pls(adata, "lipids", folds=None).scores
    for other in (shuffled, anndata.AnnData(shuffled), list(lipids), "plain"):
        np.testing.assert_allclose(tl.pls(adata, other, folds=None).scores, expected, atol=1e-10)


def test_modalities_of_a_mudata_are_blocks():
    mudata = pytest.importorskip("mudata")
    adata = linked()
    both = mudata.MuData({"rna": adata.copy(), "lipids": anndata.AnnData(adata.obsm["lipids"][::-1])})
    del both["rna"].obsm["lipids"]
    both.obs["pen"] = adata.obs["cage"]
    fit = tl.pls(both, "lipids", modality="rna", block="pen", key_added="pls")
    assert_same(fit, tl.pls(adata, "lipids", block="cage"))
    assert both["rna"].obsm["pls"].shape == (40, 2) and not both["lipids"].obsm
    with pytest.raises(ValueError, match=r"modality=.*'rna'"):
        tl.pca(both)


def test_samples_and_genes_that_were_left_out_keep_their_rows(caplog):
    adata = linked()
    lipids = adata.obsm["lipids"][2:].copy()
    lipids.iloc[0, 0] = np.nan
    fit = tl.pls(adata, lipids, mask=simulate.gene_names(60)[5:], key_added="pls")
    assert "Left out 3 samples" in caplog.text
    assert np.isnan(adata.obsm["pls"][:3]).all() and not adata.varm["pls"][:5].any()
    np.testing.assert_array_equal(adata.obsm["pls"][3:], fit.scores)
    np.testing.assert_array_equal(adata.varm["pls_weights"][5:], fit.weights)


def test_set_scores_are_a_block():
    adata = simulate.study(shift=3)
    scores = tl.score(adata, simulate.sets(), method="ssgsea")
    assert set(tl.pls(scores, adata.obs["group"], keep=2).selected().index) == {"up", "down"}
    assert set(tl.pls(adata, scores, other_keep=2).selected(other=True).index) == {"up", "down"}


def test_counts_become_log_cpm(caplog):
    counts = simulate.counts()
    np.testing.assert_allclose(tl.pca(counts).scores, tl.pca(pp.log_cpm(counts, min_samples=2)).scores)
    assert "holds counts" in caplog.text


def test_cells_are_not_replicates():
    rng = np.random.default_rng(0)
    cells = as_adata(rng.normal(size=(600, 5)), donor=np.arange(600) // 60, sick=np.arange(600) < 300)
    with pytest.raises(ValueError, match=r"block=.*independent=True"):
        tl.pls(cells, "sick")
    assert tl.pls(cells, "sick", block="donor").held_out["fold"].nunique() == 10
    with pytest.raises(ValueError, match="counts of single cells"):
        tl.pca(as_adata(rng.poisson(0.3, (600, 50))))


@pytest.mark.parametrize(
    ("other", "options", "message"),
    [
        ("lipid", {}, "Did you mean 'lipids'"),
        (np.zeros((40, 2)), {}, "aligned by name"),
        (pd.Series(np.arange(40.0)), {}, "share no sample name"),
        (pd.Series([1.0, 2], ["s0", "s0"]), {}, "more than once"),
        (pd.Series(1.5, [f"s{i}" for i in range(40)]), {}, "Nothing in the second block varies"),
        ("weight", {"folds": "diet", "block": "cage"}, "split a block"),
        ("weight", {"keep": 0}, "keep must be a whole number"),
        ("weight", {"keep": 5, "algorithm": "simpls"}, "dense regression only"),
        ("weight", {"key_added": "a/b"}, "without '/'"),
    ],
)
def test_bad_input_is_explained(other, options, message):
    with pytest.raises(ValueError, match=message):
        tl.pls(linked(), other, **options)


@pytest.mark.parametrize("key", ["lipids", "diet", "neighbors", "X_pca", "pca"])
def test_a_key_never_overwrites_the_users_own_data(key):
    adata = linked()
    adata.uns["neighbors"], adata.uns["pca"], adata.obsm["X_pca"] = {"k": 15}, {"variance": [1]}, np.zeros((40, 1))
    with pytest.raises(ValueError, match="clashes"):
        tl.pls(adata, "lipids", key_added=key)
    tl.pca(adata, 2, key_added="X_pca")
    assert adata.obsm["X_pca"].shape == (40, 2) == (40, len(adata.uns["pca"]["variance"]))


def test_a_fit_of_a_later_format_is_refused():
    adata = linked()
    tl.pca(adata, 2, key_added="pca")
    adata.uns["pca"]["params"]["format_version"] += 1
    with pytest.raises(ValueError, match="newer format"):
        tl.stored_fit(adata, "pca")


def test_a_fit_prints_what_it_found():
    adata = blobs(30, 20)
    assert repr(tl.hclust(adata)).endswith("30 samples, euclidean distance, average linkage, not cut")
    assert repr(tl.kmeans(adata, 3)).endswith("30 samples, k=3, cluster sizes 10, 10, 10")
    assert "comp11" not in (text := repr(tl.pca(adata))) and text.endswith("20 components in all")


def test_a_new_fit_leaves_nothing_of_the_old_one():
    adata = linked()
    tl.hclust(adata, k=2, key_added="tree")
    tl.hclust(adata, linkage="ward", key_added="tree")
    assert "tree" not in adata.obs and tl.stored_fit(adata, "tree").params["linkage"] == "ward"


def test_normalize_false_holds_for_both_blocks():
    adata = simulate.counts()
    other = adata[:, :30].copy()
    plain = tl.pls(adata, other.to_df(), normalize=False).other_scores
    np.testing.assert_allclose(tl.pls(adata, other, normalize=False).other_scores, plain)
    assert tl.pls(adata, other).other_scaling["mean"].max() < 20


def test_the_second_block_can_be_a_column_that_is_still_on_disk(tmp_path):
    pytest.importorskip("xarray")
    pytest.importorskip("dask")
    adata = linked()
    adata.obs["dose"] = adata.X[:, 0]
    adata.write_h5ad(tmp_path / "data.h5ad")
    lazy = anndata.experimental.read_lazy(tmp_path / "data.h5ad")
    np.testing.assert_allclose(tl.pls(lazy, "dose").scores, tl.pls(adata, "dose").scores)


@pytest.mark.parametrize("name", ["pca", "cca", "pls"])
def test_correlations_are_those_of_each_variable_with_the_first_blocks_scores(name):
    adata = linked(21)
    fit = TOOLS[name](adata)
    sides = {"correlations": adata.to_df(), "other_correlations": adata.obsm["lipids"]}
    for table in sides.keys() & fit.parts().keys():
        np.testing.assert_allclose(getattr(fit, table), fit.scores.apply(sides[table].corrwith), atol=1e-12)


def test_a_second_block_keeps_the_order_of_its_numbers_and_levels():
    rng, samples = np.random.default_rng(0), [f"s{i}" for i in range(12)]
    other = pd.DataFrame(
        {
            "diet": pd.Categorical(["sun", "fish", "lin"] * 4, ["sun", "unused", "lin", "fish"]),
            "weight": pd.array(rng.integers(20, 40, 12), dtype="Int64"),
            "mutant": [True, False] * 6,
            7: rng.normal(size=12),
        },
        samples,
    )
    scaling = tl.pls(pd.DataFrame(rng.normal(size=(12, 30)), samples), other, folds=None).other_scaling
    assert list(scaling.index) == ["diet=sun", "diet=lin", "diet=fish", "weight", "mutant=False", "mutant=True", "7"]
    np.testing.assert_allclose(scaling["mean"], [*[1 / 3] * 3, other["weight"].mean(), 0.5, 0.5, other[7].mean()])
