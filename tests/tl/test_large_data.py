import os

import anndata
import dask
import dask.array
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import pygsa
from pygsa.analysis.scores.scorers import SCORERS
from pygsa.analysis.stored import FORMAT_VERSION
from pygsa.matrix import access
from tests import simulate, simulate_cells, storage

SETS = simulate.sets(random=3)


@pytest.mark.parametrize("form", ["csr_array", "csc", "dask_csr"])
def test_scores_go_straight_to_zarr(cells, form, tmp_path, monkeypatch):
    monkeypatch.setattr(access, "BLOCK_VALUES", 20_000)
    path = pygsa.tl.score_to_zarr(storage.FORMS[form](cells, tmp_path), SETS, tmp_path / "out.zarr", method="ssgsea")
    back = anndata.read_zarr(path)
    pd.testing.assert_frame_equal(back.to_df(), pygsa.tl.score(cells, SETS, method="ssgsea"), check_exact=True)
    assert list(back.obs["donor"]) == list(cells.obs["donor"])
    assert back.uns["params"]["method"] == "ssgsea" and back.uns["params"]["format_version"] == FORMAT_VERSION


def test_zarr_output_is_whole_or_absent(cells, tmp_path, monkeypatch):
    monkeypatch.setattr(access, "BLOCK_VALUES", 20_000)
    broken = cells.copy()
    broken.X.data[-1] = np.inf
    with pytest.raises(ValueError, match="non-finite"):
        pygsa.tl.score_to_zarr(broken, SETS, tmp_path / "out.zarr")
    assert not list(tmp_path.iterdir())
    assert anndata.read_zarr(pygsa.tl.score_to_zarr(cells, {}, tmp_path / "out.zarr")).shape == (600, 0)
    with pytest.raises(ValueError, match="give a new name"):
        pygsa.tl.score_to_zarr(cells, SETS, tmp_path / "out.zarr")


def test_read_lazy_leaves_even_obs_on_disk(cells, tmp_path):
    pytest.importorskip("xarray")
    cells.copy().write_zarr(tmp_path / "cells.zarr")
    lazy = anndata.experimental.read_lazy(tmp_path / "cells.zarr")
    design = simulate_cells.DONORS
    pd.testing.assert_frame_equal(pygsa.tl.fry(lazy, SETS, design), pygsa.tl.fry(cells, SETS, design))
    assert pygsa.tl.score(lazy, SETS).to_dict() == pygsa.tl.score(cells, SETS).to_dict()
    assert list(pygsa.pp.pseudobulk(lazy, "donor").obs["age"]) == list(pygsa.pp.pseudobulk(cells, "donor").obs["age"])


def test_a_view_of_a_file_is_not_loaded_whole(cells, tmp_path, monkeypatch):
    backed = storage.FORMS["backed_csr"](cells, tmp_path)
    wanted, kind, heights = (cells.obs["donor"] != "d0").to_numpy(), type(backed.X), []
    read = kind.__getitem__
    monkeypatch.setattr(kind, "__getitem__", lambda *at: heights.append((part := read(*at)).shape[0]) or part)
    monkeypatch.setattr(access, "BLOCK_VALUES", 10_000)
    pd.testing.assert_frame_equal(pygsa.tl.score(backed[wanted], SETS), pygsa.tl.score(cells[wanted], SETS))
    assert pygsa.pp.pseudobulk(backed[wanted], "donor").X.sum() == cells.X[wanted].sum()
    assert max(heights) < 150


def test_a_cluster_that_loses_a_worker_gives_the_same_results(cells, tmp_path):
    logged = simulate_cells.logged(cells)
    trigger = tmp_path / "trigger"
    chunks = [logged.X[start : start + 100] for start in range(0, 600, 100)]
    fetched = [dask.delayed(storage.fetch_or_die)(chunk, trigger if i == 3 else None) for i, chunk in enumerate(chunks)]
    parts = [dask.array.from_delayed(part, chunks[0].shape, meta=chunks[0][:0, :0]) for part in fetched]
    lazy = storage.with_x(logged, dask.array.concatenate(parts))
    expected = {method: pygsa.tl.score(lazy, SETS, method=method) for method in SCORERS}
    pooled = pygsa.pp.pseudobulk(lazy, "donor").X
    place = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    # Even without a dashboard the scheduler serves HTTP, by default on a fixed port.
    place["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    # By default a worker is killed when it outgrows one core's share of the machine's memory.
    with LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=0, **place) as cluster, Client(cluster) as client:
        before = set(client.run(os.getpid).values())
        trigger.touch()
        np.testing.assert_array_equal(pygsa.pp.pseudobulk(lazy, "donor").X, pooled)
        assert not trigger.exists()
        trigger.touch()
        written = anndata.read_zarr(pygsa.tl.score_to_zarr(lazy, SETS, tmp_path / "scores.zarr"))
        assert not trigger.exists()
        np.testing.assert_array_equal(written.X, expected["aucell"])
        assert before - set(client.run(os.getpid).values())
        for method, scores in expected.items():
            pd.testing.assert_frame_equal(pygsa.tl.score(lazy, SETS, method=method), scores, check_exact=True)
        client.wait_for_workers(2)  # closing a worker that is still restarting can time out
