"""R's files, which r_files/make.R wrote, read without R."""

import gzip
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
import zstandard
from scipy import sparse

from pygsa.io import read_expression, read_gene_sets, read_ranking
from pygsa.io.r_objects import read_r_expression

FILES = Path(__file__).parent / "r_files"
WORKSPACE = FILES / "workspace.rda"
GENES, SAMPLES = ["NA", "1-Mar", "Sjögren β", 'it\'s "x"'], ["a", "b b", "3"]
VALUES = [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 0]]
CONTAINERS = ["expression_set", "dge_list", "ranged", "single_cell"]

pytestmark = pytest.mark.filterwarnings("error")


def listed(column):
    return [None if pd.isna(value) else value for value in column]


def check_values(adata):
    assert (list(adata.obs_names), list(adata.var_names)) == (SAMPLES, GENES)
    np.testing.assert_array_equal(adata.to_df(), VALUES)


@pytest.mark.parametrize("kind", ["matrix", "sparse", "triplets", "frame", "tibble", "elist", *CONTAINERS])
def test_every_kind_of_object_gives_the_same_data(kind):
    check_values(read_expression(FILES / f"{kind}.rds"))


@pytest.mark.parametrize("kind", CONTAINERS)
def test_annotations_keep_their_types_and_gaps(kind):
    adata = read_expression(FILES / f"{kind}.rds")
    assert listed(adata.obs["age"]) == [3, None, 5]
    assert listed(adata.obs["ok"]) == [True, None, False]
    assert listed(adata.obs["site"]) == ["NA", None, "é"]
    assert listed(adata.var["symbol"]) == ["A", "B", "C", None]


def test_functions_and_plots_beside_the_data_are_stepped_over():
    check_values(read_expression(FILES / "with_code.rda"))


def test_zstd(tmp_path):
    packed = zstandard.compress(gzip.decompress((FILES / "frame.rds").read_bytes()))
    (tmp_path / "x.rds").write_bytes(packed)
    check_values(read_expression(tmp_path / "x.rds"))
    (tmp_path / "x.rds").write_bytes(packed[:-20])
    with pytest.raises(ValueError, match="truncated"):
        read_expression(tmp_path / "x.rds")


def test_an_elist_brings_its_weights():
    adata = read_expression(FILES / "elist.rds")
    np.testing.assert_array_equal(adata.layers["weights"], np.add(VALUES, 1))
    assert adata.uns["pygsa_matrix"] == {"holds": "log", "weights": "weights"}


@pytest.mark.parametrize("kind", ["seurat_3", "seurat_5", "seurat_5_split"])
def test_a_seurat_object_gives_its_counts_and_metadata(kind):
    adata = read_expression(FILES / f"{kind}.rds")
    assert sparse.issparse(adata.X)
    assert adata.to_df().to_dict("index") == {
        f"c{i}": dict(zip("ABCD", row, strict=True)) for i, row in enumerate([*VALUES, [0, 2, 2, 2]], 1)
    }
    assert adata.obs["donor"].to_dict() == {"c1": "p", "c2": "q", "c3": "q", "c4": "p"}


def test_results_and_rankings():
    table = read_ranking(FILES / "results.rds")
    assert table.loc["1-Mar"].to_dict() == {"statistic": -2, "effect": -1, "pval": 0.04}
    pd.testing.assert_frame_equal(read_ranking(FILES / "with_code.rda"), table)
    assert read_ranking(FILES / "scores.rds").to_dict() == {"A": 2, "B": -1}
    with pytest.raises(ValueError, match="holds each gene's results"):
        read_expression(FILES / "results.rds")


def test_single_cell_experiment(tmp_path):
    adata = read_expression(FILES / "single_cell.rds")
    assert sparse.issparse(adata.X)
    assert listed(adata.obs["group"]) == ["ko", None, "wt"]
    assert list(adata.obs["group"].cat.categories) == ["wt", "ko"]
    np.testing.assert_array_equal(adata.obsm["PCA"], np.eye(3))
    np.testing.assert_allclose(adata.layers["logcounts"], np.log1p(VALUES))
    np.testing.assert_allclose(read_expression(FILES / "single_cell.rds", assay="logcounts").X, np.log1p(VALUES))
    adata.write_h5ad(tmp_path / "data.h5ad")
    check_values(anndata.read_h5ad(tmp_path / "data.h5ad"))


def test_an_experiments_own_names_overrule_its_assays():
    assert list(read_expression(FILES / "renamed.rds").var_names) == [*GENES[:3], "renamed"]


def test_numbers_as_names_and_missing_integers():
    adata = read_expression(FILES / "entrez.rds")
    assert (list(adata.var_names), list(adata.obs_names)) == (["7157", "672"], ["1", "2"])
    np.testing.assert_array_equal(adata.X, [[1, np.nan], [3, 4]])


@pytest.mark.parametrize("name", ["study$gene", "gene"])
def test_a_list_annotates_its_element(name):
    adata = read_expression(WORKSPACE, name=name)
    check_values(adata)
    assert listed(adata.obs["diet"]) == ["low", "high", "low"]
    assert listed(adata.obs["age"]) == [3, None, 5], "the table's rows are in reverse, and are joined by name"
    assert listed(adata.var["symbol"]) == ["A", "B", "C", None]


def test_objects_of_one_workspace_stay_apart():
    adata = read_expression(WORKSPACE, name="x")
    check_values(adata)
    assert adata.obs.columns.empty


def test_samples_in_rows():
    assert list(read_r_expression(FILES / "matrix.rds", samples="rows").obs_names) == GENES


def test_gene_sets():
    sets = {name: set(genes) for name, genes in read_gene_sets(WORKSPACE).items()}
    assert sets == {
        "NA": set(GENES[:2]),
        'a/b "c"': set(GENES[2:]),
        "entrez": {"7157", "100000"},
        "none": set(),
        "deferred": {"100287102", "10", "1230000"},
        "deferred_double": {"100287102", "10"},
        "twice": {"A"},
        "twice (2)": {"B"},
    }


@pytest.mark.parametrize(
    ("file", "options", "message"),
    [
        ("workspace.rda", {}, r"name=: 'x', 'study\$gene'"),
        ("workspace.rda", {"name": "y"}, "Unknown R object 'y'"),
        ("single_cell.rds", {"assay": "count"}, "Did you mean 'counts'"),
        ("matrix.rds", {"assay": "counts"}, "one matrix"),
        ("model.rds", {}, "holds no matrix.*'formula'"),
    ],
)
def test_mistakes_name_their_fix(file, options, message):
    with pytest.raises(ValueError, match=message):
        read_expression(FILES / file, **options)


def test_a_matrix_is_not_gene_sets():
    with pytest.raises(ValueError, match="holds no named list"):
        read_gene_sets(FILES / "frame.rds")


@pytest.mark.parametrize("file", ["matrix.rds", "sparse.rds", "frame.rds"])
@pytest.mark.parametrize("share", [0, 0.1, 0.7])
def test_truncated_files(file, share, tmp_path):
    whole = (FILES / file).read_bytes()
    (tmp_path / file).write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(ValueError, match="damaged"):
        read_expression(tmp_path / file)
