"""Designs with ``sample=`` and ``by=``, and scanpy's marker tables as input."""

from dataclasses import replace

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pygsa
from pygsa import Design
from pygsa.matrix import streaming as _streaming
from tests import simulate, simulate_cells, storage
from tests.simulate_cells import DONORS

SETS = simulate.sets(random=3)


@pytest.fixture(scope="module")
def ranked(cells):
    scanpy = pytest.importorskip("scanpy")
    adata = simulate_cells.logged(cells[cells.obs["condition"] == "treated"])
    adata.var["symbol"] = adata.var_names.str.upper()
    adata.raw = adata
    adata = adata[:, :100].copy()
    for key, options in {"rank_genes_groups": {}, "cut": {"n_genes": 50}, "x": {"use_raw": False}}.items():
        scanpy.tl.rank_genes_groups(adata, "cell_type", method="t-test", key_added=key, **options)
    scanpy.tl.rank_genes_groups(adata, "cell_type", groups=["T"], reference="B", n_genes=150, key_added="lone")
    scanpy.tl.filter_rank_genes_groups(adata, key_added="filtered")
    return adata


def test_one_table_equals_pooling_and_testing_each_type(cells):
    table = pygsa.tl.camera(cells, SETS, DONORS)
    assert table.columns[0] == "cell_type"
    assert table.iloc[0][["cell_type", "gene_set", "direction"]].tolist() == ["T", "up", "up"]
    np.testing.assert_allclose(table["padj_global"], stats.false_discovery_control(table["pval"]))
    pooled = pygsa.pp.pseudobulk(cells, "donor", by="cell_type")
    for kind, rows in table.groupby("cell_type"):
        alone = pygsa.tl.camera(pooled[pooled.obs["cell_type"] == kind], SETS, Design("condition", reference="control"))
        pd.testing.assert_frame_equal(rows[alone.columns].reset_index(drop=True), alone)


def test_one_pass_over_a_file_serves_every_type(cells, tmp_path, monkeypatch):
    expected, read, heights = pygsa.tl.gene_stats(cells, DONORS), _streaming.read_rows, []
    monkeypatch.setattr(
        _streaming, "read_rows", lambda x, rows: heights.append(rows.stop - rows.start) or read(x, rows)
    )
    pd.testing.assert_frame_equal(pygsa.tl.gene_stats(storage.FORMS["backed_csr"](cells, tmp_path), DONORS), expected)
    assert sum(heights) == cells.n_obs


@pytest.mark.parametrize("form", ["csr_array", "backed_csr", "backed_view", "dask_csr"])
def test_cells_are_not_taken_for_replicates(cells, form, tmp_path):
    with pytest.raises(ValueError, match=r"sample='donor'.*independent=True"):
        pygsa.tl.gene_stats(storage.FORMS[form](cells[:260].copy(), tmp_path), Design("condition", reference="control"))


def test_types_that_cannot_be_tested_are_reported_and_stop_no_others(cells, caplog):
    adata = cells.copy()
    adata.obs.iloc[:12, adata.obs.columns.get_loc("cell_type")] = "rare"
    adata.obs.loc["c20", ["cell_type", "condition"]] = "elsewhere", "other"
    table = pygsa.tl.camera(adata, SETS, replace(DONORS, group="treated"), key_added="run")
    assert set(table["cell_type"]) == {"B", "T"}
    assert adata.uns["run"]["params"]["skipped"]["level"] == ["elsewhere", "rare"]
    assert "fewer than 10 cells" in caplog.text


def test_a_type_that_expresses_no_gene_of_the_sets_stops_no_others(cells):
    adata = storage.with_x(cells, cells.X.toarray())
    adata.X[(adata.obs["cell_type"] == "B").to_numpy(), :20] = 0
    for options in ({}, {"mask": SETS["up"]}):
        assert list(pygsa.tl.global_test(adata, {"up": SETS["up"]}, DONORS, **options)["cell_type"]) == ["T"]


def test_donors_in_both_conditions_are_pooled_by_condition_and_paired(cells):
    adata = cells.copy()
    number = adata.obs["donor"].str[1:].astype(int)
    adata.obs = adata.obs.assign(library=adata.obs["donor"], donor=number // 2, site=number // 4, bed=number // 2 % 2)
    table = pygsa.tl.camera(adata, SETS, replace(DONORS, sample="library", block="donor"))
    assert table.iloc[0][["cell_type", "gene_set"]].tolist() == ["T", "up"]
    for fields in (
        {},
        {"block": "donor"},
        {"sample": ["donor", "condition"], "block": "donor"},
        {"sample": ["site", "bed"]},
    ):
        pd.testing.assert_frame_equal(pygsa.tl.camera(adata, SETS, replace(DONORS, **fields)), table)
    with pytest.raises(ValueError, match="'quality' varies within"):
        pygsa.tl.camera(cells, SETS, replace(DONORS, covariates=["quality"]))


def test_a_covariate_called_n_cells_keeps_its_values(cells):
    adata = cells.copy()
    adata.obs["n_cells"] = adata.obs["age"]
    tables = [pygsa.tl.gene_stats(adata, replace(DONORS, covariates=[name])) for name in ("age", "n_cells")]
    pd.testing.assert_frame_equal(*tables)


def test_few_donors_are_told_their_smallest_p(cells, caplog):
    assert pygsa.tl.gsea(cells, SETS, DONORS)["pval"].min() >= 1 / 70
    assert "smallest attainable p" in caplog.text
    assert "fry" in caplog.text


@pytest.mark.parametrize(("key", "tested"), [("rank_genes_groups", 300), ("x", 100)])
def test_markers_are_counted_among_the_tested_genes(ranked, key, tested):
    table = pygsa.tl.ora(ranked, SETS, key=key, top=15, direction="up", min_size=5)
    assert set(table["cell_type"]) == {"B", "T"}
    assert table.iloc[0][["cell_type", "gene_set", "statistic"]].tolist() == ["T", "up", 15]
    assert table["pval"].iloc[0] == pytest.approx(stats.hypergeom.sf(14, tested, 20, 15), rel=1e-9, abs=0)


def test_every_group_s_ranking_is_tested_as_it_would_be_alone(ranked, tmp_path):
    import scanpy

    saved = ranked.copy()
    del saved.uns["filtered"]  # scanpy cannot write it
    saved.write_h5ad(tmp_path / "ranked.h5ad")
    upper = {name: [gene.upper() for gene in genes] for name, genes in SETS.items()}
    table = pygsa.tl.gsea_preranked(anndata.read_h5ad(tmp_path / "ranked.h5ad"), upper, gene_symbols="symbol")
    for group, rows in table.groupby("cell_type"):
        alone = pygsa.tl.gsea_preranked(
            scanpy.get.rank_genes_groups_df(ranked, group).set_index("names")["scores"], SETS
        )
        np.testing.assert_array_equal(np.sort(rows["pval_markers"]), alone["pval"])


def test_markers_go_along_the_go_graph(ranked):
    go = pygsa.datasets.go()
    term = list(go["GO:0060337"])[:20]
    others = [gene for gene in go["GO:0006412"] if gene not in go["GO:0060337"]][:280]
    adata = ranked.raw.to_adata()
    adata.var["symbol"] = term + others
    adata.uns["rank_genes_groups"] = ranked.uns["rank_genes_groups"]
    table = pygsa.tl.topgo(adata, go, algorithm="classic", top=15, direction="up", gene_symbols="symbol")
    row = table.set_index(["cell_type", "gene_set"]).loc["T", "GO:0060337"]
    assert row["pval"] == pytest.approx(stats.hypergeom.sf(14, 300, 20, 15), rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("key", "message"),
    [("cut", "without n_genes"), ("lone", "without n_genes"), ("filtered", "is filtered"), ("none", "run scanpy's")],
)
def test_a_marker_table_that_hides_its_universe_is_refused(ranked, key, message):
    with pytest.raises(ValueError, match=message):
        pygsa.tl.ora(ranked, SETS, key=key, top=20)
