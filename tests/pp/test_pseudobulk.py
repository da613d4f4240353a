import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import pygsa
from pygsa.matrix import access
from pygsa.stats.per_gene import pooling
from tests import simulate_cells, storage


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(access, "BLOCK_VALUES", 20_000)
    monkeypatch.setattr(pooling, "_VALUES_PER_TASK", 20_000)


def by_hand(adata, keys, how="sum"):
    return adata.to_df().astype(float).groupby([adata.obs[key] for key in keys], observed=True).agg(how).to_numpy()


@pytest.mark.parametrize("form", storage.FORMS)
def test_every_form_gives_the_same_sums(cells, form, tmp_path):
    kept = storage.FORMS[form](cells, tmp_path)
    pooled = pygsa.pp.pseudobulk(kept, "donor", by="cell_type")
    assert pooled.X.dtype == np.float64
    np.testing.assert_array_equal(pooled.X, by_hand(cells, ["donor", "cell_type"]))
    rows = np.array([3, 4, 90, 599])
    np.testing.assert_array_equal(access.dense_rows(access.get_matrix(kept, None), rows), cells.X[rows].toarray())


def test_four_cells_from_two_samples():
    obs = pd.DataFrame({"sample": list("aabb"), "condition": list("xxyy"), "depth": [1, 2, 3, 3]}, index=list("pqrs"))
    obs["sample"] = pd.Categorical(obs["sample"], ["a", "unused", "b"])
    pooled = pygsa.pp.pseudobulk(anndata.AnnData(np.arange(8).reshape(4, 2), obs=obs), "sample", by="condition")
    assert pooled.X.tolist() == [[2, 4], [10, 12]]
    assert pooled.obs.to_dict("list") == {"sample": ["a", "b"], "condition": ["x", "y"], "n_cells": [2, 2]}


def test_a_column_that_varies_only_late_is_not_carried():
    obs = pd.DataFrame({"sample": "a", "late": np.arange(1500) == 1499, "missing": np.nan}, map(str, range(1500)))
    assert list(pygsa.pp.pseudobulk(anndata.AnnData(np.ones((1500, 1)), obs=obs), "sample").obs) == [
        *("sample", "missing", "n_cells")
    ]


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
@pytest.mark.parametrize(("dtype", "large"), [(np.float32, 2**24), (np.uint8, 255), (bool, 1)])
def test_sums_outgrow_the_type_of_the_input(layout, dtype, large):
    obs = pd.DataFrame({"sample": "a"}, index=list("pqr"))
    adata = anndata.AnnData(layout(np.array([[large], [1], [1]], dtype=dtype)), obs=obs)
    assert pygsa.pp.pseudobulk(adata, "sample").X[0, 0] == large + 2


def test_other_values_are_averaged_whatever_the_threads_and_blocks(cells, tmp_path, caplog):
    logged = simulate_cells.logged(cells)
    logged.X.data -= 5
    one = pygsa.pp.pseudobulk(logged, "donor", n_jobs=1).X
    assert "averaged" in caplog.text
    np.testing.assert_allclose(one, by_hand(logged, ["donor"], "mean"), rtol=1e-13)
    for other in (logged, storage.FORMS["backed_csr"](logged, tmp_path), storage.FORMS["csc"](logged, tmp_path)):
        np.testing.assert_array_equal(pygsa.pp.pseudobulk(other, "donor", n_jobs=2).X, one)


@pytest.mark.parametrize("form", ["dense", "csr_array", "csc", "backed_csr", "dask_csr"])
def test_a_fractional_count_is_summed_like_the_rest(cells, form, tmp_path):
    adata = cells.copy()
    adata.X.data[-1] = 0.5
    assert pygsa.pp.pseudobulk(storage.FORMS[form](adata, tmp_path), "donor").X.sum() == adata.X.sum()
    adata.obs.loc["c599", "donor"] = None
    (tmp_path / "second").mkdir()
    pooled = pygsa.pp.pseudobulk(storage.FORMS[form](adata, tmp_path / "second"), "donor")
    np.testing.assert_array_equal(pooled.X, by_hand(cells[:599], ["donor"]))


def test_small_samples_are_left_out(cells, caplog):
    adata = cells[(cells.obs["donor"] != "d1") | (np.arange(600) < 30)]
    pooled = pygsa.pp.pseudobulk(adata, ["donor", "condition"], min_cells=20)
    assert "Left out 1 of 8 samples" in caplog.text
    np.testing.assert_array_equal(pooled.X, np.delete(by_hand(cells, ["donor"]), 1, axis=0))
    assert list(pooled.obs) == ["donor", "condition", "age", "n_cells"]


def test_names_that_join_alike_stay_apart():
    obs = pd.DataFrame({"a": ["x_y", "x"], "b": ["z", "y_z"]}, index=["p", "q"])
    assert pygsa.pp.pseudobulk(anndata.AnnData(np.eye(2), obs=obs), "a", by="b").obs_names.is_unique


def test_agrees_with_scanpy(cells):
    scanpy = pytest.importorskip("scanpy")
    theirs = scanpy.get.aggregate(cells, ["donor", "cell_type"], "sum")
    ours = pygsa.pp.pseudobulk(cells, "donor", by="cell_type")
    np.testing.assert_array_equal(ours.X, theirs[ours.obs_names].layers["sum"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sample": "doner"}, "Did you mean 'donor'"),
        ({"sample": np.arange(600)}, "must name a column"),
        ({"sample": "donor", "how": "median"}, "Unknown way to pool"),
        ({"sample": "donor", "min_cells": 1000}, "Lower min_cells"),
        ({"sample": "donor", "layer": "counts"}, "Unknown layer"),
    ],
)
def test_bad_input(cells, arguments, message):
    with pytest.raises(ValueError, match=message):
        pygsa.pp.pseudobulk(cells, **arguments)
