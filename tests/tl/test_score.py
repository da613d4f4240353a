import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import pygsa
from pygsa.analysis.scores import scorers as _scorers
from pygsa.analysis.stored import FORMAT_VERSION
from pygsa.matrix import access
from tests import simulate, simulate_cells, storage
from tests.memory import peak_bytes

METHODS = list(_scorers.SCORERS)
SETS = simulate.sets(random=3)
score = pygsa.tl.score


def members(adata, name):
    return adata.var_names.isin(SETS[name])


def awkward_rows():
    """Rows that reach every branch of the sort: ties, both signs, no zeros, only zeros, and crowded values."""
    rng = np.random.default_rng(0)
    crowded = 1 + 1e-9 * rng.random(300)
    crowded[:2] = 1e300, 1e-300
    rows = [rng.poisson(0.3, 300), rng.integers(-2, 3, 300), rng.normal(size=300), np.zeros(300), crowded, -crowded]
    rows += [rng.random(300) * (rng.random(300) < 0.02), np.full(300, 2.5), rng.normal(size=300) * 3e307]
    return anndata.AnnData(np.array(rows), var=pd.DataFrame(index=simulate.gene_names(300)))


@pytest.mark.parametrize("method", ["aucell", "ucell", "ssgsea"])
def test_rank_scores_follow_their_definitions(method):
    adata = awkward_rows()
    ours = score(adata, SETS, method=method, **{"rescale": False} if method == "ssgsea" else {"max_rank": 60})
    first, last = (stats.rankdata(-adata.X, tie, axis=1) for tie in ("min", "max"))
    for name in SETS:
        inside = members(adata, name)
        best = (60 - np.arange(1, inside.sum() + 1)).sum()
        if method == "aucell":
            mean_area = np.vectorize(lambda a, b: np.maximum(60 - np.arange(a, b + 1), 0).mean())
            expected = mean_area(first[:, inside], last[:, inside]).sum(axis=1) / best
        elif method == "ucell":
            u = np.minimum((first + last) / 2, 60)[:, inside].sum(axis=1) - inside.sum() * (inside.sum() + 1) / 2
            expected = 1 - u / best
        else:
            ranks = stats.rankdata(adata.X, axis=1)
            own = ranks[:, inside]
            expected = np.average(own, axis=1, weights=own**0.25) - ranks[:, ~inside].mean(axis=1)
        np.testing.assert_allclose(ours[name], expected, atol=1e-11)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n", [40, 600])
def test_gene_order_threads_blocks_and_storage_change_nothing(cells, method, n, monkeypatch):
    adata = cells[:n].copy()
    expected = score(adata, SETS, method=method, n_jobs=1)
    assert np.isfinite(expected.to_numpy()).all()
    shuffled = adata[:, np.random.default_rng(0).permutation(300)]
    pd.testing.assert_frame_equal(score(shuffled, SETS, method=method), expected, rtol=0, atol=1e-12)
    monkeypatch.setattr(access, "BLOCK_VALUES", 100 * n // 7)
    for same in (adata, storage.with_x(adata, adata.X.toarray())):
        pd.testing.assert_frame_equal(score(same, SETS, method=method, n_jobs=2), expected, check_exact=True)


@pytest.mark.parametrize("method", METHODS)
def test_the_planted_set_is_higher_where_it_was_planted(cells, method):
    scores = score(cells, SETS, method=method)["up"]
    planted = (cells.obs["cell_type"] == "T") & (cells.obs["condition"] == "treated")
    assert scores[planted].quantile(0.25) > scores[~planted].quantile(0.75)


@pytest.mark.parametrize("form", storage.FORMS)
def test_every_form_gives_the_same_scores(cells, form, tmp_path, monkeypatch):
    expected = {method: score(cells, SETS, method=method) for method in ("aucell", "plage")}
    monkeypatch.setattr(access, "BLOCK_VALUES", 2_000 if form == "csc" else 40_000)
    kept = storage.FORMS[form](cells, tmp_path)
    for method, scores in expected.items():
        pd.testing.assert_frame_equal(score(kept, SETS, method=method), scores, rtol=0, atol=1e-12)


def test_stored_zeros_and_repeated_entries_are_their_values(cells):
    adata = cells[:50].copy()
    adata.X.data[::5] = 0
    expected = score(storage.with_x(adata, adata.X.toarray()), SETS)
    pd.testing.assert_frame_equal(score(adata, SETS), expected)
    split = storage.with_x(adata, storage.repeated_entries(adata.X))
    pd.testing.assert_frame_equal(score(split, SETS), expected)
    assert split.X.nnz == 2 * adata.X.nnz


@pytest.mark.parametrize("method", METHODS)
def test_extra_memory_is_a_few_blocks(method, monkeypatch):
    x = sparse.random_array((4000, 1000), density=0.02, format="csr", random_state=0)
    adata = anndata.AnnData(x, var=pd.DataFrame(index=simulate.gene_names(1000)))
    monkeypatch.setattr(access, "BLOCK_VALUES", 100_000)
    assert peak_bytes(lambda: score(adata, SETS, method=method, n_jobs=1)) < 0.5 * 8 * 4000 * 1000


def test_many_rows_give_what_few_rows_would(cells, monkeypatch):
    adata = simulate_cells.logged(cells)
    adata.X = adata.X.toarray()
    adata.X[:, 3] += 1e6
    monkeypatch.setattr(_scorers, "_MOST_HELD_VALUES", 0)
    streamed = {method: score(adata, SETS, method=method) for method in ("plage", "gsva")}
    monkeypatch.setattr(_scorers, "MOST_PAIRED_ROWS", 1000)
    np.testing.assert_allclose(streamed["plage"], score(adata, SETS, method="plage"), atol=1e-9)
    # The grid moves a few genes by a rank or two, each worth about 1/300.
    errors = np.abs(streamed["gsva"] - score(adata, SETS, method="gsva")).to_numpy()
    assert errors.mean() < 1 / 300


def test_many_bulk_samples_have_their_first_component():
    adata = simulate.study(n=600)
    left = np.linalg.svd(stats.zscore(adata.X[:, members(adata, "up")]), full_matrices=False).U[:, 0]
    np.testing.assert_allclose(np.abs(score(adata, SETS, method="plage")["up"]), np.abs(left), atol=1e-10)


def test_gsva_takes_tied_genes_as_one_step():
    # Genes a, b and c always tie. In the first row they lead, so {a} climbs by 1 and falls by 2/5 in one step.
    x = np.array([[3.5, 3.5, 3.5, 0, 1, 0], [0, 0, 0, 1, 2, 5], [1, 1, 1, 2, 0, 4]])
    adata = anndata.AnnData(x, var=pd.DataFrame(index=list("abcdef")))
    scores = score(adata, {"a": ["a"], "c": ["c"]}, method="gsva", min_size=1)
    np.testing.assert_allclose(scores.iloc[0], [0.6, 0.6])


def test_counts_are_normalised_and_the_log_says_how(cells, caplog):
    expected = score(simulate_cells.logged(cells), SETS, method="zscore")
    assert not caplog.text
    np.testing.assert_allclose(score(cells, SETS, method="zscore"), expected, atol=1e-12)
    assert "total of 10,000" in caplog.text
    masked = score(cells, {"up": SETS["up"]}, method="zscore", mask=SETS["up"])
    np.testing.assert_allclose(masked["up"], expected["up"], atol=1e-12)
    raw = stats.zscore(cells.X.toarray().astype(float), ddof=1)[:, :20].sum(axis=1) / np.sqrt(20)
    np.testing.assert_allclose(score(cells, SETS, method="zscore", normalize=False)["up"], raw, atol=1e-12)
    bulk = simulate.counts()
    expected = score(pygsa.pp.log_cpm(bulk, min_samples=2), SETS, method="gsva")
    pd.testing.assert_frame_equal(score(bulk, SETS, method="gsva"), expected)
    assert "TMM" in caplog.text


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n", [30, 600])
def test_edge_cases(cells, method, n):
    adata = storage.with_x(cells[:n], cells.X[:n].toarray())
    adata.X[0], adata.X[:, 7] = 0, 0
    assert score(adata, {}, method=method).shape == (n, 0)
    assert score(adata, SETS, method=method, min_size=200).shape == (n, 0)
    scores = score(adata, {"one": ["g1"], "all": list(adata.var_names)}, method=method, min_size=1)
    assert list(scores) == (["one"] if method in ("ssgsea", "gsva", "control", "ulm", "mlm") else ["one", "all"])
    assert np.isfinite(scores.to_numpy()).all()


def test_a_score_does_not_depend_on_the_other_sets(cells):
    for method in set(METHODS) - {"mlm"}:
        together = score(cells[:60], SETS, method=method, rescale=False)
        alone = score(cells[:60], {"both": SETS["both"]}, method=method, rescale=False)
        np.testing.assert_allclose(alone["both"], together["both"], atol=1e-12)


def test_control_score_is_scanpy_s_when_genes_are_in_order_of_name(cells):
    scanpy = pytest.importorskip("scanpy")
    adata = simulate_cells.logged(cells)[:, np.sort(cells.var_names)].copy()
    ours = score(adata, SETS, method="control", control_size=5, rng=3)
    for name in ("up", "random0"):
        scanpy.tl.score_genes(adata, SETS[name], ctrl_size=5, random_state=3, ctrl_as_ref=True)
        np.testing.assert_allclose(ours[name], adata.obs["score"], atol=1e-12)


def test_aucell_is_decoupler_s_and_with_ties_its_mean_over_gene_orders(cells):
    decoupler = pytest.importorskip("decoupler")
    rng, net = np.random.default_rng(0), pygsa.GeneSets(SETS).to_frame()
    # Each copy of one cell has its ties broken in another way.
    broken = pd.DataFrame(cells.X[0].toarray() + rng.random((400, 300)) / 2, map(str, range(400)), cells.var_names)
    theirs = decoupler.mt.aucell(broken, net, n_up=60)[0][list(SETS)]
    np.testing.assert_allclose(score(anndata.AnnData(broken), SETS, max_rank=60), theirs, atol=1e-12)
    assert (np.abs(score(cells[:1], SETS, max_rank=60).iloc[0] - theirs.mean()) < 4 * theirs.sem()).all()


@pytest.mark.parametrize("kind", ["h5ad", "zarr"])
@pytest.mark.parametrize("names", [["a/b", "a|b", "_index", "..", "zarr.json", "é" * 200], []])
def test_stored_scores_survive_files_under_any_name(cells, kind, names, tmp_path):
    adata = cells[:20].copy()
    scores = score(adata, dict(zip(names, SETS.values(), strict=False)), key_added="sets")
    getattr(adata, f"write_{kind}")(tmp_path / f"a.{kind}")
    back = pygsa.tl.get_scores(getattr(anndata, f"read_{kind}")(tmp_path / f"a.{kind}"), "sets")
    assert list(back.var_names) == names
    np.testing.assert_array_equal(back.X, scores)
    assert back.uns["params"]["format_version"] == FORMAT_VERSION


def test_scores_of_a_later_format_are_refused(cells):
    adata = cells[:20].copy()
    score(adata, SETS, key_added="sets")
    adata.uns["sets"]["params"]["format_version"] += 1
    adata.uns["sets"]["new part"] = 1
    with pytest.raises(ValueError, match="newer format"):
        pygsa.tl.get_scores(adata, "sets")


def test_stored_scores_are_tested_with_a_design_and_plotted(cells):
    scanpy = pytest.importorskip("scanpy")
    adata = cells.copy()
    adata.obsm["X_umap"] = np.random.default_rng(0).normal(size=(600, 2))
    expected = score(adata, SETS, method="ucell", key_added="ucell")
    scores = pygsa.tl.get_scores(adata[100:], "ucell")
    table = pygsa.tl.gene_stats(scores, simulate_cells.DONORS).sort_values("pval")
    assert (table.index[0], table["cell_type"].iloc[0], table["effect"].iloc[0] > 0) == ("up", "T", True)
    points = scanpy.pl.umap(scores, color="up", show=False, sort_order=False).collections[0]
    np.testing.assert_array_equal(points.get_array(), expected["up"][100:])
    with pytest.raises(ValueError, match="not scores"):
        score(adata, SETS, key_added="X_umap")
    assert list(score(adata, {"up": SETS["up"]}, key_added="ucell")) == list(adata.obsm["ucell"]) == ["up"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "aucel"}, "Did you mean 'aucell'"),
        ({"method": "gsva", "max_rank": 50}, "option of 'aucell', 'ucell'"),
        ({"max_rank": 0.05}, "whole number"),
        ({"method": "ssgsea", "weight": -1}, "weight must be"),
        ({"method": "control", "bins": 1}, "at least 2"),
    ],
)
def test_bad_options(cells, options, message):
    with pytest.raises(ValueError, match=message):
        score(cells, SETS, **options)


def test_bad_data():
    adata = simulate.study()
    with pytest.raises(ValueError, match="no gene varies"):
        score(adata[:1], SETS, method="gsva")
    with pytest.raises(ValueError, match="no rows"):
        score(adata[:0], SETS)
    adata.X[5, 17] = np.inf
    for method in METHODS:
        with pytest.raises(ValueError, match=r"non-finite.*'g17'"):
            score(adata, SETS, method=method)
        assert score(adata, SETS, method=method, mask=adata.var_names != "g17").notna().all(axis=None)
