"""Each kind of matrix is recognised, and gives the answer that its counts give."""

import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from anndata import AnnData

from pygsa import Design, datasets, pp, tl
from pygsa.matrix.contents import MARK, recognize
from pygsa.matrix.logs import on_log_scale
from tests import simulate, simulate_cells, storage
from tests.simulate import GROUPS
from tests.simulate_cells import DONORS
from tests.storage import with_x
from validation.matrix_forms import ARMS, bulk_forms, cell_forms, thin_arm, with_arms


@pytest.fixture(scope="module")
def bulk():
    """Counts that fade to 0, as real ones do. g0-g19 rise."""
    rng, adata = np.random.default_rng(0), simulate.study(n=8, genes=1500)
    means = np.exp(rng.normal(3.5, 2.2, 1500)) * rng.uniform(0.7, 1.4, (8, 1))
    means[1::2, :20] *= 3
    return with_x(adata, rng.poisson(rng.gamma(20, means / 20)))


@pytest.fixture(scope="module")
def cells():
    return simulate_cells.cells()


@pytest.fixture(scope="module")
def proteins():
    """True log2 intensities, and what MaxQuant reports: samples loaded unevenly, and 0 under the limit of detection."""
    rng, adata = np.random.default_rng(0), simulate.study(n=8, genes=400)
    logs = rng.normal(25, 2.5, 400) + rng.normal(0, 0.2, (8, 400))
    loaded = logs + np.tile([0, 1.5], 4)[:, None]
    return logs, with_x(adata, np.where(loaded > 23.5, np.rint(2**loaded), 0))


def steps(adata, design=GROUPS, **options):
    adata = adata.copy()
    tl.gene_stats(adata, design, key_added="genes", **options)
    return {step["kind"]: step["facts"] for step in adata.uns["genes"]["params"]["record"].values()}


def after(adata, *functions):
    adata = adata.copy()
    for function in functions:
        function(adata)
    return adata


@pytest.mark.parametrize("form", ["CPM", "size factors", "log2(CPM + 1)", "pp.log_cpm"])
def test_normalised_counts_give_exactly_what_the_counts_give(bulk, form):
    pd.testing.assert_frame_equal(tl.gene_stats(bulk_forms(bulk)[form], GROUPS), tl.gene_stats(bulk, GROUPS))


@pytest.mark.parametrize("form", ["fractional counts", "TPM", "FPKM", "log2(TPM + 1)"])
def test_other_linear_values_give_nearly_that(bulk, form):
    adata = bulk_forms(bulk)[form]
    ours, counts = tl.gene_stats(adata, GROUPS).align(tl.gene_stats(bulk, GROUPS), join="inner", axis=0)
    assert len(ours) > 900 and np.corrcoef(ours["effect"], counts["effect"])[0, 1] > 0.98
    assert steps(adata)["normalized"]["held"] == ("counts" if form == "fractional counts" else "linear")


@pytest.mark.parametrize(
    ("form", "added"), [("FPKM", 1), ("FPKM", 0.1), ("TPM", 1), ("TPM", 0.01), ("TPM", 0.5), ("size factors", 1)]
)
def test_logs_of_unfiltered_libraries_give_what_their_linear_values_give(bulk, form, added):
    linear = bulk_forms(bulk)[form]
    logs = with_x(bulk, np.log2(linear.X + added))
    pd.testing.assert_frame_equal(tl.gene_stats(logs, GROUPS), tl.gene_stats(linear, GROUPS), atol=1e-6)


@pytest.mark.parametrize("least", [0, 15])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_voom_values_go_back_to_counts_only_where_depth_differs(bulk, least, dtype):
    even = with_arms(bulk[:, bulk.X.min(axis=0) >= least], np.arange(8) >= 4)
    for counts, options in ((even, {"normalize": False}), (thin_arm(even, 0.2), None)):
        voom = with_x(counts, np.log2((counts.X + 0.5) / (counts.X.sum(axis=1, keepdims=True) + 1) * 1e6).astype(dtype))
        expected = tl.gene_stats(voom, ARMS, **options) if options else tl.gene_stats(counts, ARMS)
        pd.testing.assert_frame_equal(tl.gene_stats(voom, ARMS), expected, atol=1e-3)


@pytest.mark.filterwarnings("error")
def test_a_code_for_missing_values_is_no_floor_of_logs(bulk):
    assert recognize(with_x(bulk, np.where(bulk.X > 0, np.log2(bulk.X + 1.0), -9999)), None).kind == "log"


def test_one_fractional_count_changes_next_to_nothing(bulk):
    adata = with_x(bulk, bulk.X.astype(float))
    adata.X[3, bulk.X[3].argmax()] += 0.5
    pd.testing.assert_frame_equal(tl.gene_stats(adata, GROUPS), tl.gene_stats(bulk, GROUPS), atol=1e-3)


def test_array_intensities_with_a_subtracted_background_are_logged():
    rng, adata = np.random.default_rng(0), simulate.study(genes=1000)
    adata.X = np.rint(2 ** (adata.X / 2 + rng.normal(4, 2.5, 1000)) + rng.normal(0, 30, adata.shape))
    assert adata.X.min() < 0 and steps(adata)["normalized"]["held"] == "linear"
    strong = np.flatnonzero(adata.X[:, :20].mean(axis=0) > 1000)
    assert tl.gene_stats(adata, GROUPS)["effect"].iloc[strong].mean() == pytest.approx(0.75, abs=0.2)


ORDINARY = {
    "standard normal": lambda x: (x - 7) / 1.4,
    "large and normal": lambda x: 100 * x,
    "large, around 0": lambda x: 1e6 * (x - 7),
    "far from 0": lambda x: x + 1e6,
    "rounded logs": lambda x: np.round(x, 1),
    "logs cut off at 0": lambda x: np.round(np.maximum(x - 6, 0), 2),
    "logs with a floor, as from vst": lambda x: np.maximum(x, 6.1),
    "log intensities": lambda x: 3 * x + 5,
    "single precision": lambda x: x.astype(np.float32),
    "shares": lambda x: np.maximum(x - 7, 0) / 10,
    "standardised genes": lambda x: (x - x.mean(axis=0)) / x.std(axis=0),
}


@pytest.mark.parametrize("form", ORDINARY)
@pytest.mark.parametrize("shape", [(24, 300), (6, 45), (4, 3000)])
def test_ordinary_values_are_left_alone(form, shape):
    adata = simulate.study(*shape, shift=0.5)
    adata.X = ORDINARY[form](adata.X)
    study = simulate.one_study(adata)
    np.testing.assert_array_equal(study.x, adata.X)
    assert not study.fit.trend


def test_real_log_expression_and_a_few_measurements_are_left_alone():
    assert recognize(datasets.golub(), None).kind == "log"
    clinical = np.random.default_rng(0).lognormal([0, 3, 9, 1], 1, (20, 4))
    assert recognize(AnnData(clinical), None).kind == "log"


def test_values_of_no_known_kind_are_refused_until_the_user_says_which():
    adata = simulate.study()
    adata.X = 100 * adata.X * np.tile([1, 2], 12)[:, None]
    for call in (lambda: tl.gene_stats(adata, GROUPS), lambda: tl.pca(adata)):
        with pytest.raises(ValueError, match=r"Cannot tell.*normalize='counts'.*normalize='linear'.*normalize='log'"):
            call()
    for kind in ("counts", "linear", "intensities"):
        assert abs(tl.gene_stats(adata, GROUPS, normalize=kind)["effect"].median()) < 0.05
    assert tl.gene_stats(adata, GROUPS, normalize="log")["effect"].median() > 500


@pytest.mark.parametrize("missing", [0, np.nan])
def test_intensities_are_logged_with_gaps_and_put_on_one_scale(proteins, missing):
    truth, adata = proteins
    adata = with_x(adata, np.where(adata.X > 0, adata.X, missing))
    logs = on_log_scale(adata.X, recognize(adata, None), adata.obs_names, 4)
    np.testing.assert_array_equal(np.isnan(logs.x), ~(adata.X[:, logs.kept] > 0))
    # The samples' plain medians are off by a half, since the lightly loaded ones lack their weak proteins.
    assert np.ptp(np.nanmean(logs.x - truth[:, logs.kept], axis=1)) < 0.08


def test_a_mark_is_believed_only_while_the_values_fit_it(bulk, proteins):
    few = proteins[1][:, :10].copy()
    few.X, few.uns[MARK] = few.X / 1e4 + 0.5, {"holds": "intensities"}
    assert recognize(few, None).kind == "intensities"
    few.X = np.log2(few.X)
    assert recognize(few, None).kind == "log"
    logged = pp.log_cpm(bulk)
    logged.X = logged.X + np.random.default_rng(0).normal(size=logged.shape)
    np.testing.assert_array_equal(simulate.one_study(logged).x, logged.X)
    logged.X = bulk.X
    assert recognize(logged, None).kind == "counts"


def test_log_cpm_that_was_subset_keeps_its_values_and_its_trend(bulk):
    some = pp.log_cpm(bulk, min_samples=4)[:, :200]
    study = simulate.one_study(some)
    np.testing.assert_allclose(study.x, some.X, atol=1e-10)
    assert study.fit.trend


def test_log_cpm_works_counts_out_or_refuses(bulk):
    np.testing.assert_array_equal(pp.log_cpm(bulk_forms(bulk)["log2(CPM + 1)"]).X, pp.log_cpm(bulk).X)
    with pytest.raises(ValueError, match="needs counts"):
        pp.log_cpm(simulate.study())


@pytest.mark.parametrize("form", ["log-normalised", "log-normalised, counts in a layer", "scaled, counts in a layer"])
def test_processed_cells_give_exactly_what_their_counts_give(cells, form):
    pd.testing.assert_frame_equal(tl.gene_stats(cell_forms(cells)[form], DONORS), tl.gene_stats(cells, DONORS))


@pytest.mark.parametrize("form", storage.FORMS)
def test_counts_are_worked_out_wherever_the_matrix_is_kept(cells, form, tmp_path):
    logged = cell_forms(cells)["log-normalised"]
    kept = storage.FORMS[form](logged, tmp_path)
    np.testing.assert_array_equal(pp.pseudobulk(kept, "donor").X, pp.pseudobulk(cells, "donor").X)


@pytest.mark.parametrize("base", [None, 2, 10])
def test_counts_are_worked_out_from_variable_genes_in_any_base(cells, base):
    logged = after(cells, sc.pp.normalize_total, lambda adata: sc.pp.log1p(adata, base=base))[:, :120]
    np.testing.assert_array_equal(pp.pseudobulk(logged, "donor").X, pp.pseudobulk(cells[:, :120], "donor").X)


def test_a_layer_of_other_counts_is_not_taken_for_the_origin(cells):
    logged = simulate_cells.logged(cells)
    logged.layers["counts"] = simulate_cells.cells(seed=1).X
    np.testing.assert_array_equal(pp.pseudobulk(logged, "donor").X, pp.pseudobulk(cells, "donor").X)


def test_cells_that_were_processed_in_two_ways_are_refused(cells):
    x = simulate_cells.logged(cells).X.toarray()
    x[100:150] *= np.random.default_rng(0).uniform(0.9, 1.1, (50, 300))
    with pytest.raises(ValueError, match="Some rows are normalised counts and others are not"):
        tl.gene_stats(with_x(cells, x), DONORS)


@pytest.mark.filterwarnings("ignore:.*densifies")
def test_scaled_cells_are_refused_without_reading_raw_but_residuals_are_averaged(cells):
    logged = simulate_cells.logged(cells)
    logged.raw = logged.copy()
    with pytest.raises(ValueError, match=r"scaled gene by gene.*adata.raw.to_adata\(\)"):
        tl.gene_stats(after(logged, sc.pp.scale)[::2], DONORS)
    residuals = after(logged, lambda adata: sc.pp.regress_out(adata, "quality"))
    pd.testing.assert_frame_equal(tl.gene_stats(residuals, DONORS), tl.gene_stats(residuals, DONORS, normalize=False))


def test_multivariate_tools_log_linear_values_and_so_do_predictions(bulk):
    forms = bulk_forms(bulk)
    np.testing.assert_allclose(tl.pca(forms["CPM"]).scores, tl.pca(bulk).scores, atol=1e-8)
    fit = tl.pls(forms["TPM"], "group")
    np.testing.assert_allclose(fit.transform(forms["TPM"][:3]), fit.scores[:3], atol=0.05 * fit.scores.std().min())
    with pytest.raises(ValueError, match="linear scale"):
        fit.transform(forms["log2(TPM + 1)"])


def test_repeated_runs_of_a_sample_are_pooled_on_the_values_that_they_have(proteins):
    adata = proteins[1].copy()
    adata.X[:2, 0] = [0, 2**26]
    assert pp.pseudobulk(adata, "pair").X[0, 0] == pytest.approx(2**26)


def test_a_few_log_normalised_cells_that_stand_for_samples_are_tested_as_their_counts(cells):
    design = Design("condition", reference="control")
    study = simulate.one_study(simulate_cells.logged(cells)[:100], design)
    np.testing.assert_array_equal(study.x, simulate.one_study(cells[:100], design).x)
    assert len(study.genes) > 250


def test_logs_of_raw_counts_are_normalised(bulk):
    pd.testing.assert_frame_equal(tl.gene_stats(with_x(bulk, np.log2(bulk.X + 1)), GROUPS), tl.gene_stats(bulk, GROUPS))
