import dataclasses

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pygsa import Design, tl
from tests import simulate
from tests.simulate import GROUPS


def ols_t(y, tested, *others):
    matrix = np.column_stack([tested, np.ones(len(y)), *others]).astype(float)
    beta, rss, *_ = np.linalg.lstsq(matrix, y)
    error = np.sqrt(rss / (len(y) - matrix.shape[1]) * np.linalg.inv(matrix.T @ matrix)[0, 0])
    return beta[0], beta[0] / error


def test_design_is_frozen_and_comes_back_from_its_fields():
    design = Design("group", reference=0, covariates="age", sample="donor")
    with pytest.raises(dataclasses.FrozenInstanceError):
        design.outcome = "other"
    assert design.covariates == ("age",)
    assert Design(**design.to_dict()) == design
    assert repr(Design.formula("~ a", test="a")) == "Design.formula('~ a', test='a')"


def test_positive_means_higher_in_the_group_whatever_the_row_order(adata):
    forward, backward = (tl.gene_stats(data, GROUPS) for data in (adata, adata[::-1]))
    assert (forward["effect"][:20] > 0).all()
    pd.testing.assert_frame_equal(forward, backward)


def test_group_picks_one_of_several_levels_and_rest_pools_the_others(adata):
    x, stage = adata.X, adata.obs["stage"].to_numpy()
    pair = tl.gene_stats(adata, Design("stage", group="late", reference="early"), statistic="t")
    rest = tl.gene_stats(adata, Design("stage", group="late", reference="rest"), statistic="t")
    np.testing.assert_allclose(pair["statistic"], stats.ttest_ind(x[stage == "late"], x[stage == "early"]).statistic)
    np.testing.assert_allclose(rest["statistic"], stats.ttest_ind(x[stage == "late"], x[stage != "late"]).statistic)


@pytest.mark.parametrize(("values", "reference"), [([False, True], None), ([0, 1], "0"), ([0.0, 1.0], 0)])
def test_levels_need_not_be_text(adata, values, reference):
    adata.obs["coded"] = np.resize(values, adata.n_obs)
    pd.testing.assert_frame_equal(
        tl.gene_stats(adata, Design("coded", reference=reference)), tl.gene_stats(adata, GROUPS)
    )


def test_covariates_and_blocks_give_the_regression_t(adata):
    obs = adata.obs
    design = Design("dose", covariates=["age", "sex"], block="stage")
    effect, t = ols_t(
        adata.X, obs["dose"], obs["age"], obs["sex"] == "M", obs["stage"] == "late", obs["stage"] == "early"
    )
    table = tl.gene_stats(adata, design, statistic="t")
    np.testing.assert_allclose(table["statistic"], t, rtol=1e-9)
    np.testing.assert_allclose(table["effect"], effect, rtol=1e-9)


def test_redundant_covariates_change_nothing(adata):
    adata.obs = adata.obs.assign(months=adata.obs["age"] * 12, site="one", batch=0.1)
    padded = tl.gene_stats(adata, Design("dose", covariates=["age", "months", "site", "batch"]))
    pd.testing.assert_frame_equal(padded, tl.gene_stats(adata, Design("dose", covariates=["age"])))


def test_rows_with_missing_values_are_left_out_and_counted(adata, caplog):
    adata.obs.loc["s0", "group"], adata.obs.loc["s3", "age"] = None, np.nan
    design = Design("group", reference="control", covariates=["age"])
    table = tl.gene_stats(adata, design)
    assert "Left out 2 of 24 rows" in caplog.text
    pd.testing.assert_frame_equal(table, tl.gene_stats(adata[~adata.obs_names.isin(["s0", "s3"])], design))


def test_formula_interaction_and_contrast_give_the_regression_t(adata):
    obs, male = adata.obs, adata.obs["sex"] == "M"
    table = tl.gene_stats(adata, Design.formula("~ dose * sex + age", test="sex:dose"), statistic="t")
    np.testing.assert_allclose(table["statistic"], ols_t(adata.X, obs["dose"] * male, obs["dose"], male, obs["age"])[1])
    effect, t = ols_t(adata.X, obs["stage"] == "late", obs["stage"] == "early")
    for formula, test in [
        ("~ stage", "stage[T.late] - stage[T.middle]"),
        ("~ 0 + stage", "stage[late] - stage[middle]"),
    ]:
        table = tl.gene_stats(adata, Design.formula(formula, test=test), statistic="t")
        np.testing.assert_allclose(table[["effect", "statistic"]].T, [effect, t], rtol=1e-8)


def test_formula_term_of_several_columns_is_the_f_test(adata):
    by_formula = tl.gene_stats(adata, Design.formula("~ stage + age", test="stage"))
    pd.testing.assert_frame_equal(by_formula, tl.gene_stats(adata, Design("stage", covariates=["age"])))


def test_formula_transforms_work(adata):
    adata.obs["log_age"] = np.log(adata.obs["age"])
    by_formula = tl.gene_stats(adata, Design.formula("~ np.log(age) + C(sex)", test="np.log(age)"))
    pd.testing.assert_frame_equal(by_formula, tl.gene_stats(adata, Design("log_age", covariates=["sex"])))


@pytest.mark.parametrize(
    ("design", "message"),
    [
        (Design("gruop", reference="control"), "Unknown obs column 'gruop'. Did you mean 'group'"),
        (Design("group", reference="Control"), "Unknown 'group' level 'Control'.*'control', 'treated'"),
        (Design("stage", group=["late", "early"], reference="early"), "both 'early'"),
        (Design("stage", group="early"), "Pick one with reference="),
        (Design("stage", group="early", reference="early"), "both 'early'"),
        (Design("stage"), "needs a direction.*'early', 'late', 'middle'.*global_test"),
        (Design("group", reference="control", covariates=["age", "copy"]), "confounded with 'copy'"),
        (Design("sex", reference="F", block="pair"), "confounded with the block 'pair'"),
        (Design("rare", reference="no"), "Too few samples: 1 of 'yes'"),
        (Design("dose", covariates=["name"]), "Too few samples"),
        (Design("constant"), "in every sample"),
        (Design("days", event="stage"), "must be 1 or True at an event"),
        (Design("endless"), "must hold finite numbers, but has 'inf'"),
        (Design.formula("~ dose + weight", test="dose"), "Unknown obs column 'weight'"),
        (Design.formula("~ dose + age", test="sex"), "not in the formula"),
        (Design.formula("~ dose +", test="dose"), "Cannot read the formula"),
        (Design.formula("age ~ dose", test="dose"), "only the right-hand side"),
        (Design.formula("~ 0 + stage", test="stage[late]"), "whether expression is zero"),
        (Design.formula("~ group + copy", test="group"), "confounded"),
        (Design.formula("~ stage", test="stage"), "not defined for a formula term.*global_test"),
    ],
)
def test_a_bad_design_names_the_cause(adata, sets, design, message):
    adata.obs = adata.obs.assign(
        copy=adata.obs["group"],
        rare=["yes"] + ["no"] * 23,
        name=adata.obs_names,
        constant=1.0,
        endless=[np.inf, *range(23)],
    )
    with pytest.raises(ValueError, match=message):
        tl.gsea(adata, sets, design)


def test_two_samples_are_too_few():
    with pytest.raises(ValueError, match="Too few samples"):
        tl.gene_stats(simulate.study(n=2), GROUPS)


@pytest.mark.parametrize(
    "formula",
    [
        "~ group + scale(age) + sex",
        "~ text + center(age) + `orig.ident`",
        "~ C(group, contr.treatment('control')) + loose + sex",
    ],
)
def test_formulas_take_transforms_and_columns_of_any_type(adata, formula):
    obs = adata.obs
    obs["text"], obs["loose"] = obs["group"].astype("string"), obs["age"].astype(object)
    obs["orig.ident"] = pd.Categorical(obs["sex"], ["unused", "M", "F"])
    table = tl.gene_stats(adata, Design.formula(formula, test=formula[2:].partition(" + ")[0]))
    pd.testing.assert_frame_equal(
        table, tl.gene_stats(adata, Design("group", reference="control", covariates=["age", "sex"]))
    )


def test_saving_the_data_does_not_change_the_baseline_of_a_formula(adata):
    adata.obs["day"] = np.where(adata.obs["group"] == "control", "day8", "day15").astype(object)
    design, expected = Design.formula("~ day", test="day"), tl.gene_stats(adata, GROUPS)
    pd.testing.assert_frame_equal(tl.gene_stats(adata, design), expected)
    adata.strings_to_categoricals()
    pd.testing.assert_frame_equal(tl.gene_stats(adata, design), expected)


def test_a_time_course_can_be_a_spline(adata):
    adata.obs = adata.obs.assign(square=adata.obs["age"] ** 2, cube=adata.obs["age"] ** 3)
    spline = tl.gene_stats(adata, Design.formula("~ group + bs(age, df=3)", test="group"))
    cubic = tl.gene_stats(adata, Design("group", reference="control", covariates=["age", "square", "cube"]))
    pd.testing.assert_frame_equal(spline, cubic)
    assert tl.gene_stats(adata, Design.formula("~ bs(age, df=3)", test="bs(age, df=3)"))["statistic"].min() > 0


@pytest.mark.parametrize(
    ("name", "values", "categories"),
    [
        ("batch", [1, 2, 3], True),
        ("prep", [0.0, 1.0, 2.0, 4.0], True),
        ("seqRun", [1041, 1077, 2013], True),
        ("dose", [0, 1, 2, 3], False),
        ("age_weeks", [1, 2, 3], False),
        ("temperature", [30, 37, 42], False),
        ("prep", [0.5, 1, 2], False),
        ("order", range(24), False),
    ],
)
def test_numbers_that_label_groups_are_adjusted_for_as_categories(adata, name, values, categories):
    adata.obs[name] = np.random.default_rng(0).permutation(np.resize(values, adata.n_obs))
    column = adata.obs[name]
    others = pd.get_dummies(column, drop_first=True) if categories else column
    for design in (dataclasses.replace(GROUPS, covariates=[name]), Design.formula(f"~ group + {name}", test="group")):
        table = tl.gene_stats(adata, design, statistic="t", key_added="run")
        np.testing.assert_allclose(table["statistic"], ols_t(adata.X, adata.obs["group"] == "treated", others)[1])
        kinds = [step["kind"] for step in adata.uns["run"]["params"]["record"].values()]
        assert ("numbered_categories" in kinds) == categories


def test_a_formula_keeps_a_line_that_is_tested_or_asked_for(adata):
    adata.obs["batch"] = np.resize([1, 2, 3], adata.n_obs)
    treated, batch = adata.obs["group"] == "treated", adata.obs["batch"]
    for formula, test, columns in [
        ("~ group + I(batch)", "group", (treated, batch)),
        ("~ group + batch", "batch", (batch, treated)),
    ]:
        table = tl.gene_stats(adata, Design.formula(formula, test=test), statistic="t")
        np.testing.assert_allclose(table["statistic"], ols_t(adata.X, *columns)[1])
