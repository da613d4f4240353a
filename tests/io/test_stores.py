import anndata
import numpy as np
import pandas as pd
import pytest
import zarr
from scipy import sparse

import pygsa
from pygsa import io
from tests import simulate

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def stored(folder, suffix, layout):
    adata = simulate.study(n=12, genes=60)
    adata.X = layout(adata.X)
    adata.layers["twice"] = adata.X * 2
    (adata.write_h5ad if suffix == ".h5ad" else adata.write_zarr)(folder / f"x{suffix}")
    return adata, folder / f"x{suffix}"


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
@pytest.mark.parametrize("suffix", [".h5ad", ".zarr"])
def test_loaded_and_backed_stores_give_the_same_statistics(suffix, layout, tmp_path):
    adata, path = stored(tmp_path, suffix, layout)
    sheet = adata.obs[["dose"]].rename(columns={"dose": "new"})[::-1]
    expected = pygsa.tl.gene_stats(adata, pygsa.Design("dose"), layer="twice")
    for backed in (False, True):
        read = io.read_expression(path, sheet, backed=backed)
        assert (isinstance(read.layers["twice"], np.ndarray) or sparse.issparse(read.layers["twice"])) != backed
        pd.testing.assert_frame_equal(pygsa.tl.gene_stats(read, pygsa.Design("new"), layer="twice"), expected)


def test_a_truncated_h5ad_is_an_error(tmp_path):
    _, path = stored(tmp_path, ".h5ad", np.asarray)
    path.write_bytes(path.read_bytes()[:-2000])
    with pytest.raises(ValueError, match="truncated"):
        io.read_expression(path)


def test_a_lost_chunk_of_a_sparse_store_is_an_error(tmp_path):
    _, path = stored(tmp_path, ".zarr", sparse.csr_matrix)
    next(file for file in (path / "X" / "data").rglob("0")).unlink()
    with pytest.raises(ValueError, match="parts of X are missing"):
        io.read_expression(path)


def test_a_sharded_store_is_whole_until_it_loses_a_shard(tmp_path):
    adata = anndata.AnnData(sparse.csr_matrix(np.arange(1.0, 101).reshape(10, 10)))
    anndata.io.write_elem(store := zarr.open_group(path := tmp_path / "x.zarr", mode="w", zarr_format=3), "/", adata)
    store["X"].create_array("data", shape=100, dtype=float, chunks=(10,), shards=(40,), overwrite=True)[:] = (
        adata.X.data
    )
    np.testing.assert_array_equal(io.read_expression(path).X.toarray(), adata.X.toarray())
    (path / "X" / "data" / "c" / "2").unlink()
    with pytest.raises(ValueError, match="parts of X are missing"):
        io.read_expression(path)


def test_a_table_can_be_stored_as_it_was_read(tmp_path):
    (tmp_path / "x.csv").write_text("gene,symbol,a,b\nE1,A,1,2\nE2,NA,3,4\n")
    (tmp_path / "s.csv").write_text("sample,arm,event,note\na,x,TRUE,\nb,,NA,\n")
    adata = io.read_expression(tmp_path / "x.csv", tmp_path / "s.csv")
    adata.write_h5ad(tmp_path / "x.h5ad")
    assert anndata.read_h5ad(tmp_path / "x.h5ad").obs["event"].tolist() == [True, pd.NA]
