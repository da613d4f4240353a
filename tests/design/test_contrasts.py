"""Several comparisons in one call."""

import anndata
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import stats

from pygsa import Design, tl
from pygsa.analysis.options import Shared
from pygsa.analysis.run import begin
from tests import simulate
from tests.simulate import gene_names

STAGES = Design("stage", reference="early")


def part(table, **values):
    """One analysis's rows, as the table of a run of its own."""
    rows = table[(table[list(values)] == pd.Series(values)).all(axis=1)].drop(columns=[*values, "padj_global"])
    return rows.reset_index(drop=True) if "gene_set" in rows else rows


@pytest.mark.parametrize("method", ["moderated_test", "camera", "global_test", "pca_test"])
@pytest.mark.parametrize("fields", [{}, {"covariates": ["age"], "block": "sex"}])
def test_each_level_is_a_contrast_of_one_model(adata, sets, method, fields):
    table = getattr(tl, method)(adata, sets, Design("stage", reference="early", **fields))
    assert list(table.columns[:2]) == ["contrast", "gene_set"]
    np.testing.assert_allclose(table["padj_global"], stats.false_discovery_control(table["pval"]))
    for level in ("late", "middle"):
        alone = getattr(tl, method)(adata, sets, Design("~ stage", test=f"stage[T.{level}]", **fields))
        pd.testing.assert_frame_equal(part(table, contrast=level), alone, rtol=1e-6)


def test_a_list_of_tests_gives_each_as_it_is_alone(adata):
    tests = ["stage[T.late] - stage[T.middle]", "age", "stage"]
    table = tl.gene_stats(adata, Design.formula("~ stage + age + group", test=tests))
    for test in tests:
        alone = tl.gene_stats(adata, Design.formula("~ stage + age + group", test=test))
        pd.testing.assert_frame_equal(part(table, contrast=test), alone, rtol=1e-7)


def test_against_the_rest_has_the_pooled_fold_change_and_the_variance_within_groups(adata):
    adata = adata[2:].copy()
    adata.X[adata.obs["stage"] == "middle"] += 10
    table = part(tl.gene_stats(adata, Design("stage", reference="rest"), statistic="t"), contrast="late")
    late, groups = adata.obs["stage"] == "late", adata.to_df().groupby(adata.obs["stage"])
    effect = adata.X[late].mean(axis=0) - adata.X[~late].mean(axis=0)
    variance = np.square(adata.X - groups.transform("mean")).sum() / (adata.n_obs - 3)
    np.testing.assert_allclose(table["effect"], effect)
    np.testing.assert_allclose(table["statistic"], effect / np.sqrt(variance * (1 / late.sum() + 1 / (~late).sum())))


def test_a_list_of_groups_uses_only_their_samples(adata):
    listed = tl.gene_stats(adata, Design("stage", group=["late"], reference="early"))
    pd.testing.assert_frame_equal(
        part(listed, contrast="late"), tl.gene_stats(adata, Design("stage", group="late", reference="early"))
    )


def test_counts_are_filtered_once_and_the_record_says_so_once(sets):
    adata = simulate.counts()
    table = tl.fry(adata, sets, STAGES, key_added="run")
    assert (table.groupby("gene_set")["size"].agg(["nunique", "size"]) == [1, 2]).all(axis=None)
    steps = list(adata.uns["run"]["params"]["record"].values())
    assert steps
    assert {step["analysis"] for step in steps} == {""}


def test_contrasts_cross_with_by_and_an_absent_group_is_skipped(adata, sets, tmp_path):
    adata = adata[(adata.obs["sex"] == "F") | (adata.obs["stage"] != "late")].copy()
    design = Design("stage", group=["late", "middle"], reference="early", by="sex")
    table = tl.moderated_test(adata, sets, design, key_added="run")
    assert list(table.columns[:3]) == ["sex", "contrast", "gene_set"]
    assert adata.uns["run"]["params"]["skipped"]["level"] == ["M, late"]
    women = tl.moderated_test(adata[adata.obs["sex"] == "F"], sets, STAGES)
    pd.testing.assert_frame_equal(part(table, sex="F", contrast="late"), part(women, contrast="late"))
    adata.write_h5ad(tmp_path / "run.h5ad")
    assert Design(**anndata.read_h5ad(tmp_path / "run.h5ad").uns["run"]["params"]["design"]) == design


def test_a_confounded_contrast_stops_no_others(adata):
    adata.obs["site"] = adata.obs["stage"] == "late"
    table = tl.gene_stats(adata, Design("stage", reference="early", covariates=["site"]), key_added="run")
    assert set(table["contrast"]) == {"middle"}
    assert "confounded" in adata.uns["run"]["params"]["skipped"]["reason"][0]


@pytest.mark.parametrize("method", ["gsea", "gsa", "mean_test"])
def test_resampling_holds_its_level_when_other_groups_differ_strongly(method):
    """The compared groups have correlated sets. The others are shifted, and noisy in unrelated ways."""
    rng, count, groups = np.random.default_rng(1), 400, np.repeat(list("abcd"), 5)
    x = rng.normal(size=(20, count * 15))
    x[:10] += 0.6 * rng.normal(size=(10, count)).repeat(15, axis=1)
    x[10:] = 2 * x[10:] + 5 * rng.normal(size=(2, count)).repeat(15, axis=1).repeat(5, axis=0)
    names = gene_names(x.shape[1])
    adata = AnnData(x, obs=pd.DataFrame({"group": groups}, gene_names(20)), var=pd.DataFrame(index=names))
    sets = {f"set{i}": names[15 * i : 15 * i + 15] for i in range(count)}
    table = getattr(tl, method)(adata, sets, Design("group", reference="a"), permutations=199, max_permutations=199)
    assert 0.02 < (part(table, contrast="b")["pval"] <= 0.05).mean() < 0.08


def test_a_tool_for_one_question_asks_for_one(adata, sets):
    with pytest.raises(ValueError, match="Name one with group="):
        tl.calibrate(adata, sets, STAGES)
    with pytest.raises(ValueError, match="one comparison at a time"):
        tl.mediate(adata, sets, STAGES, outcome="age")


@pytest.mark.parametrize("form", ["long", "contrasts by genes", "genes by contrasts", "dict"])
def test_rankings_of_several_contrasts_give_each_its_own_result(adata, sets, form, tmp_path):
    genes = tl.gene_stats(adata, STAGES)
    wide = genes.pivot(columns="contrast", values="statistic").rename(index={"g299": "T"})
    given = {"long": genes, "contrasts by genes": wide.T, "genes by contrasts": wide, "dict": dict(wide.items())}[form]
    table = tl.camera(given, sets)
    for level in ("late", "middle"):
        alone = tl.camera(part(genes, contrast=level) if form == "long" else wide[level], sets)
        pd.testing.assert_frame_equal(part(table, contrast=level), alone)
    if form != "dict":
        given.to_csv(tmp_path / "scores.csv")
        pd.testing.assert_frame_equal(tl.camera(tmp_path / "scores.csv", sets), table)


def test_a_gene_table_keeps_its_contrasts_apart_within_groups(adata, sets):
    genes = tl.gene_stats(adata, Design("stage", reference="early", by="sex"))
    alone = tl.camera(part(genes, sex="M", contrast="late"), sets)
    pd.testing.assert_frame_equal(part(tl.camera(genes, sets), group="M", contrast="late"), alone)


def test_expression_is_not_taken_for_contrasts(adata, sets):
    for frame in (adata.to_df(), adata.to_df().T):
        with pytest.raises(ValueError, match="no column of scores"):
            tl.gsea_preranked(frame, sets)


def test_a_dict_of_gene_lists_is_tested_list_by_list(sets):
    universe = gene_names(300)
    lists = {"first": universe[:15], "second": set(universe[20:35]), "empty": []}
    table = tl.ora(lists, sets, universe=universe)
    assert set(table["contrast"]) == {"first", "second"}
    pd.testing.assert_frame_equal(part(table, contrast="second"), tl.ora(lists["second"], sets, universe=universe))


def test_a_contrast_finds_its_covariates_once_and_keeps_them_only_if_asked():
    run = begin(simulate.study(), None, Design("stage", reference="early"), Shared())
    contrast = next(iter(run.inputs.values())).model
    alone = contrast.alone()
    assert "covariates" not in vars(contrast)
    assert contrast.covariates is contrast.covariates
    np.testing.assert_array_equal(alone.covariates, contrast.covariates)
