"""What every set test promises, whatever its method."""

from dataclasses import replace
from itertools import pairwise

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

from pygsa import Design, Pathways, pp, tl
from pygsa.analysis.table import COLUMNS
from pygsa.methods import METHODS
from pygsa.tl.lineup import Entry
from tests import simulate
from tests.simulate import GROUPS

NAMES = [name for name, method in METHODS.items() if method.kinds and name != "topgo"]
DESIGNS = [
    ("two_groups", Design("group", reference="control", covariates=["age", "sex"])),
    ("two_groups", Design("group", reference="control", block="pair")),
    ("classes", Design("stage", covariates=["age"])),
    ("continuous", Design("dose", block="sex")),
    ("survival", Design("days", event="relapse", covariates=["age"])),
    ("contrast", Design.formula("~ group + dose + sex", test="group")),
    ("term", Design.formula("~ group * stage", test="group:stage")),
]
CHAINS = Pathways({name: [(a, b, 1) for a, b in pairwise(g)] for name, g in simulate.sets().items()})
each_method = pytest.mark.parametrize("name", NAMES)


def run(name, adata, design=GROUPS, sets=CHAINS, **options):
    method = METHODS[name]
    quick = (
        {"top": 40, "permutations": 128, "max_permutations": 256}
        if Entry(method).defaults.get("permutations")
        else {"top": 40}
    )
    return getattr(tl, method.name)(
        adata, sets, design, **{k: v for k, v in quick.items() if k in Entry(method).defaults} | options
    )


@each_method
def test_the_table_has_the_promised_form(name, adata):
    before = adata.copy()
    table = run(name, adata)
    assert tuple(table.columns[: len(COLUMNS)]) == COLUMNS
    assert type(table) is pd.DataFrame and not table.attrs and len(table) == len(CHAINS)
    pd.testing.assert_frame_equal(table, table.sort_values(["pval", "gene_set"], ignore_index=True))
    assert table["pval"].between(0, 1, inclusive="right").all()
    np.testing.assert_allclose(table["padj"], stats.false_discovery_control(table["pval"]))
    assert set(table["direction"]) <= {"up", "down", "mixed"} and set(table["method"]) == {name}
    assert all(set(filter(None, row.genes.split(";"))) <= set(CHAINS[row.gene_set]) for row in table.itertuples())
    assert {"up", "down"} <= set(table["gene_set"][:3])
    np.testing.assert_array_equal(adata.X, before.X)
    assert not adata.uns and adata.obs.equals(before.obs)


@each_method
@pytest.mark.parametrize(("kind", "design"), DESIGNS)
def test_each_design_works_or_names_the_tests_that_fit(name, adata, kind, design):
    if kind in METHODS[name].kinds:
        table = run(name, adata, design)
        assert table["pval"].between(0, 1, inclusive="right").all() and np.isfinite(table["statistic"]).all()
    else:
        with pytest.raises(ValueError, match="global_test"):
            run(name, adata, design)


@each_method
def test_storage_of_the_matrix_does_not_matter(name, adata):
    adata.X = adata.X.astype(np.float32).astype(np.float64)
    expected = run(name, adata)
    for convert in (sparse.csr_matrix, sparse.csc_array, np.asfortranarray, lambda x: x.astype(np.float32)):
        pd.testing.assert_frame_equal(run(name, anndata.AnnData(convert(adata.X), adata.obs, adata.var)), expected)
    larger = anndata.concat([adata, simulate.study(n=4, seed=1)], index_unique="-")
    pd.testing.assert_frame_equal(run(name, larger[:24]), expected)


@each_method
def test_threads_and_gene_order_do_not_matter(name, adata):
    expected = run(name, adata, n_jobs=1)
    pd.testing.assert_frame_equal(run(name, adata, n_jobs=2), expected, check_exact=True)
    if name not in ("fry", "roast"):
        pd.testing.assert_frame_equal(run(name, adata[:, ::-1]), expected)


@each_method
def test_swapping_the_groups_flips_the_direction_and_keeps_p(name, adata):
    one, other = (
        run(name, adata, Design("group", reference=level)).set_index("gene_set") for level in ("control", "treated")
    )
    other = other.loc[one.index]
    np.testing.assert_allclose(one["pval"], other["pval"], rtol=1e-7)
    assert list(other["direction"]) == list(one["direction"].replace({"up": "down", "down": "up"}))


@each_method
def test_constant_genes_are_ordinary(name, adata):
    adata.X[:, [0, 25, 299]] = [0, 7.1, 3]
    flat = [f"g{i}" for i in range(280, 300)]
    adata.X[:, 280:] = 5.3
    sets = Pathways({"flat": [(a, b, 1) for a, b in pairwise(flat)]}, simulate.sets())
    table = run(name, adata, sets=sets).set_index("gene_set")
    assert np.isfinite(table[["statistic", "effect", "pval"]]).all(axis=None)
    assert table.loc["up", "size"] == 20
    assert "flat" not in table.index if METHODS[name].samples_genes({}) else table.loc["flat", "pval"] > 0.05


@pytest.mark.parametrize("name", ["ora", "camera", "spia", "scorepage"])
@pytest.mark.parametrize("detected_in", [0, 1, 11])
def test_silent_genes_in_the_background_change_nothing(name, detected_in, adata):
    silent = 0.1 * (np.random.default_rng(0).random((24, 300)).argsort(axis=0) < detected_in)
    padded = anndata.AnnData(np.hstack([adata.X, silent]), adata.obs, pd.DataFrame(index=simulate.gene_names(600)))
    pd.testing.assert_frame_equal(run(name, padded), run(name, adata))


@each_method
def test_one_gene_and_all_genes_are_sets_too(name, adata):
    sets = Pathways({"all": [("g1", "g2", 1)]}, {"all": list(adata.var_names), "one": ["g1"]})
    table = run(name, adata, sets=sets, min_size=1, max_size=None)
    assert sorted(table["size"]) == [1, 300] and table["pval"].between(0, 1, inclusive="right").all()


@each_method
def test_an_empty_table_has_the_same_columns(name, adata):
    empty = run(name, adata, min_size=200)
    assert empty.empty
    pd.testing.assert_series_equal(empty.dtypes, run(name, adata).dtypes)


@each_method
def test_stored_results_survive_files_and_can_be_repeated(name, adata, tmp_path):
    sets = Pathways({}, {f"a/{key}": genes for key, genes in simulate.sets().items()})
    design = replace(GROUPS, covariates=["age"])
    tables = {
        "full": run(name, adata, design, sets, key_added="full", mask=np.arange(300) < 280),
        "empty": run(name, adata, design, sets, key_added="empty", min_size=200),
    }
    adata.write_h5ad(tmp_path / "a.h5ad")
    adata.write_zarr(tmp_path / "a.zarr")
    for again in (anndata.read_h5ad(tmp_path / "a.h5ad"), anndata.read_zarr(tmp_path / "a.zarr")):
        for key, table in tables.items():
            pd.testing.assert_frame_equal(again.uns[key]["table"], table, check_index_type=False)
        pd.testing.assert_frame_equal(tl.repeat(again, "full", sets), tables["full"])
    tables["full"].to_parquet(tmp_path / "a.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "a.parquet"), tables["full"])


@each_method
def test_by_gives_each_level_its_own_analysis(name, adata):
    table = run(name, adata, replace(GROUPS, by="sex"))
    assert table.columns[0] == "sex"
    np.testing.assert_allclose(table["padj_global"], stats.false_discovery_control(table["pval"]))
    part = table[table["sex"] == "M"].drop(columns=["sex", "padj_global"]).reset_index(drop=True)
    pd.testing.assert_frame_equal(part, run(name, adata[adata.obs["sex"] == "M"]))


def test_counts_become_filtered_log_cpm_unless_told_otherwise(sets, caplog):
    counts = simulate.counts()
    table = tl.gsa(counts, sets, GROUPS)
    assert "TMM log-CPM" in caplog.text
    logged = pp.log_cpm(counts, min_samples=6)
    assert logged.n_vars <= 370
    pd.testing.assert_frame_equal(table, tl.gsa(logged, sets, GROUPS))
    assert len(tl.gene_stats(counts, GROUPS, normalize=False)) == 400


def test_a_shallower_group_is_not_found_changed():
    rng, adata = np.random.default_rng(0), simulate.study(n=16, genes=4000)
    depths = np.tile([1, 0.1], 8)[:, None]
    adata.X = rng.poisson(rng.gamma(10, 0.1, adata.shape) * np.exp(rng.normal(3, 1.8, 4000)) * depths)
    sets = {f"s{i}": rng.choice(adata.var_names, 100, replace=False) for i in range(150)}
    table = tl.fry(adata, sets, GROUPS)
    assert (
        (table["pval"] < 0.05).mean() < 0.12 < 0.4 < (tl.fry(adata, sets, GROUPS, normalize=True)["pval"] < 0.05).mean()
    )
    pd.testing.assert_frame_equal(tl.camera(adata[::-1, ::-1], sets, GROUPS), tl.camera(adata, sets, GROUPS))


def test_a_missing_value_in_a_masked_gene_does_not_hide_counts(sets):
    counts, mask = simulate.counts(), np.arange(400) < 399
    counts.X = counts.X.astype(float)
    expected = tl.fry(counts[:, mask], sets, GROUPS)
    counts.X[0, 399] = np.nan
    pd.testing.assert_frame_equal(tl.fry(counts, sets, GROUPS, mask=mask), expected)


def test_constant_genes_are_left_out_of_gene_tables_and_two_stages(adata, sets):
    adata.X[:, 250:] = 0
    sets["flat"] = list(adata.var_names[250:])
    from_table = tl.ora(tl.gene_stats(adata, GROUPS), sets, top=40)
    pd.testing.assert_frame_equal(from_table, tl.ora(adata, sets, GROUPS, top=40))
    assert set(tl.two_stage(adata, sets, GROUPS)["gene_set"]) == set(from_table["gene_set"]) == set(sets) - {"flat"}


def test_f_statistics_give_no_direction(adata, sets):
    assert set(tl.ora(tl.gene_stats(adata, Design("stage")), sets, top=40)["direction"]) == {"mixed"}
    down = tl.ora(adata, sets, GROUPS, statistic="f", top=15, direction="down").iloc[0]
    assert (down["gene_set"], down["direction"]) == ("down", "down")


@pytest.mark.parametrize(("rows", "convert"), [(501, np.asarray), (201, sparse.csr_matrix)])
def test_cells_are_not_taken_for_replicates(rows, convert):
    adata = simulate.study(n=rows, genes=40)
    adata.X = convert(adata.X)
    with pytest.raises(ValueError, match=r"sample=.*independent=True"):
        tl.gene_stats(adata, GROUPS)
    assert tl.gene_stats(adata[1:], GROUPS).shape == tl.gene_stats(adata, replace(GROUPS, independent=True)).shape


def test_only_x_or_the_named_layer_is_read(adata, sets):
    adata.raw = simulate.study(seed=1)
    adata = adata[:, 1:].copy()
    plain = anndata.AnnData(adata.X.copy(), adata.obs, adata.var)
    pd.testing.assert_frame_equal(tl.camera(adata, sets, GROUPS), expected := tl.camera(plain, sets, GROUPS))
    adata.layers["kept"], adata.X = adata.X, -adata.X
    pd.testing.assert_frame_equal(tl.camera(adata, sets, GROUPS, layer="kept"), expected)


def test_mask_and_gene_symbols_choose_and_name_the_genes(adata, sets):
    expected = tl.camera(adata[:, 5:], sets, GROUPS)
    adata.var = adata.var.assign(symbol=adata.var_names, keep=np.arange(300) >= 5)
    adata.var_names = [f"id{i}" for i in range(300)]
    for mask in ("keep", adata.var["keep"][::-1], adata.var["keep"].to_numpy(), list(adata.var["symbol"][5:])):
        pd.testing.assert_frame_equal(tl.camera(adata, sets, GROUPS, mask=mask, gene_symbols="symbol"), expected)
        tl.camera(adata, sets, GROUPS, mask=mask, gene_symbols="symbol", key_added="masked")
        pd.testing.assert_frame_equal(tl.repeat(adata, "masked", sets), expected)


def test_sets_come_as_a_dict_a_frame_or_a_file(adata, sets, tmp_path):
    frame = pd.DataFrame([(name, gene) for name, genes in sets.items() for gene in genes], columns=["source", "target"])
    (tmp_path / "a.gmt").write_text("".join("\t".join([name, "", *genes]) + "\n" for name, genes in sets.items()))
    for form in (frame, tmp_path / "a.gmt", str(tmp_path / "a.gmt")):
        pd.testing.assert_frame_equal(tl.camera(adata, form, GROUPS), tl.camera(adata, sets, GROUPS))


@pytest.mark.filterwarnings("ignore:Variable names are not unique")
def test_bad_data_names_the_cause_and_stores_nothing(adata, sets):
    with pytest.raises(ValueError, match=r"'TP53'.*'g0'|'g0'.*'TP53'"):
        tl.gsea(adata, {"other": ["TP53", "MYC"]}, GROUPS)
    with pytest.raises(ValueError, match="Unknown layer 'counts'"):
        tl.gsea(adata, sets, GROUPS, layer="counts")
    with pytest.raises(ValueError, match="without '/'"):
        tl.gsea(adata, sets, GROUPS, key_added="a/b")
    adata.X[3, 7] = np.inf
    with pytest.raises(ValueError, match=r"non-finite.*'g7'.*'s3'"):
        tl.gsea(adata, sets, GROUPS, key_added="result")
    assert not adata.uns


@pytest.mark.parametrize("name", [name for name in NAMES if "survival" in METHODS[name].kinds])
def test_survival_needs_no_censored_sample(name, adata):
    adata.obs["relapse"] = 1
    assert {"up", "down"} <= set(run(name, adata, Design("days", event="relapse"))["gene_set"][:4])
