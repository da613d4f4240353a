"""Repeated measures, weights and missing values. Agreement with limma is in validation/cases/designs.py."""

import contextlib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import stats

from pygsa import Design, tl
from pygsa._messages import NotTestableError
from pygsa.analysis.run import Run
from pygsa.methods import METHODS
from pygsa.tl._calibrate import _shuffled_models
from tests import simulate, simulate_cells
from tests.simulate import GROUPS, visits, with_gaps, with_weights

ARMS = Design("arm", reference="a", subject="patient", covariates=["visit"])
QUICK = {"permutations": 100, "max_permutations": 100}
KINDS = {
    "subjects": (visits, ARMS),
    "sample weights": (with_weights, replace(GROUPS, weights="precision")),
    "value weights": (with_weights, replace(GROUPS, weights="weights")),
    "missing": (with_gaps, GROUPS),
    "all": (lambda: with_gaps(with_weights(visits())), replace(ARMS, weights="weights")),
}


def steps(adata, kind):
    return [step["facts"] for step in adata.uns["run"]["params"]["record"].values() if step["kind"] == kind]


@pytest.mark.parametrize("kind", KINDS)
def test_every_test_that_takes_a_fit_finds_the_planted_sets(kind, sets):
    make, design = KINDS[kind]
    adata = make()
    for name in ("moderated_test", "fry", "camera", "ora", "roast", "gsea", "gsa", "mean_test"):
        options = {"top": 40} if name == "ora" else QUICK if name in ("roast", "gsea", "gsa", "mean_test") else {}
        table = getattr(tl, name)(adata, sets, design, **options).set_index("gene_set")
        assert (table.loc[["up", "down"], "pval"] < 0.05).all(), name
        assert table.loc[["up", "down"], "direction"].tolist() == ["up", "down"], name
        assert np.isfinite(table[["statistic", "effect", "pval"]]).all(axis=None), name


@pytest.mark.parametrize("kind", KINDS)
def test_row_order_and_the_choice_of_reference_change_only_the_sign(kind, sets):
    make, design = KINDS[kind]
    adata = make()
    shuffled = adata[np.random.default_rng(0).permutation(adata.n_obs)].copy()
    swapped = replace(design, group=design.reference, reference=None)
    first, second = (
        tl.moderated_test(*pair).set_index("gene_set") for pair in ((adata, sets, design), (shuffled, sets, swapped))
    )
    np.testing.assert_allclose(first["statistic"], -second["statistic"][first.index], rtol=1e-6)


@pytest.mark.parametrize("kind", ["subjects", "sample weights", "missing"])
def test_other_tests_refuse_and_name_those_that_fit(kind, sets):
    make, design = KINDS[kind]
    adata = make()
    others = [name for name, method in METHODS.items() if not method.any_fit]
    assert "global_test" in others
    for name in (*others, "gene_influence"):
        with pytest.raises(ValueError, match=f"{name} is not defined with .*moderated_test.*fry"):
            getattr(tl, name)(adata, sets, design)
    with pytest.raises(ValueError, match="'welch' is not defined with"):
        tl.gene_stats(adata, design, statistic="welch")


def test_with_every_visit_each_effect_is_the_t_test_on_the_subjects_own_summaries():
    adata = visits(dropped=0)
    values = adata.X.reshape(-1, 3, adata.n_vars)
    means, slopes, in_b = values.mean(axis=1), values[:, 2] - values[:, 0], (adata.obs["arm"] == "b").to_numpy()[::3]
    for formula, test, expected in [
        ("~ arm + visit", "arm", stats.ttest_ind(means[in_b], means[~in_b])),
        ("~ arm + visit", "visit", stats.ttest_1samp(slopes, 0)),
        ("~ arm * visit", "arm:visit", stats.ttest_ind(slopes[in_b], slopes[~in_b])),
    ]:
        table = tl.gene_stats(adata, Design.formula(formula, test=test, subject="patient"), statistic="t")
        np.testing.assert_allclose(table[["statistic", "pval"]].T, [expected.statistic, expected.pvalue], rtol=1e-7)


def test_genes_that_share_one_correlation_are_tested_on_all_residuals():
    adata = visits(genes=2000, spread=0)
    table = tl.gene_stats(adata, ARMS, key_added="run")
    (facts,) = steps(adata, "subjects")
    assert facts["correlation"] == pytest.approx(0.5, abs=0.03)
    pd.testing.assert_frame_equal(table, tl.gene_stats(adata, replace(ARMS, subject_correlation=facts["correlation"])))


def test_a_term_of_several_columns_holds_its_level_between_and_within_subjects():
    adata = visits(genes=3000, subjects=12, shift=0)
    adata.obs["site"] = [f"s{int(name[1:]) % 3}" for name in adata.obs["patient"]]
    for test in ("site", "C(visit)", "site:C(visit)"):
        formula = "~ site * C(visit)" if ":" in test else "~ site + C(visit)"
        table = tl.gene_stats(adata, Design.formula(formula, test=test, subject="patient"))
        assert 0.03 < (table["pval"] <= 0.05).mean() < 0.07, test


def test_subjects_with_one_row_each_are_independent_and_one_a_group_is_refused(adata):
    adata.obs["own"], adata.obs["cage"] = adata.obs_names, adata.obs["group"]
    pd.testing.assert_frame_equal(tl.gene_stats(adata, replace(GROUPS, subject="own")), tl.gene_stats(adata, GROUPS))
    with pytest.raises(ValueError, match="Too few subjects"):
        tl.gene_stats(adata, replace(GROUPS, subject="cage"))


def test_donors_are_subjects_when_an_effect_lies_between_them():
    cells = simulate_cells.cells()
    question = {"formula": "~ condition * cell_type", "test": "condition:cell_type"}
    table = tl.gene_stats(cells, Design.formula(**question, sample="donor"), key_added="run")
    assert steps(cells, "paired_samples")[0]["role"] == "subject"
    spelled_out = Design.formula(**question, sample=["donor", "cell_type"], subject="donor")
    pd.testing.assert_frame_equal(table, tl.gene_stats(cells, spelled_out))
    assert (table["effect"].reindex(simulate.gene_names(20)).dropna() > 0).all()


def test_equal_weights_change_nothing_and_their_unit_does_not_matter(sets):
    adata = with_weights()
    adata.obs["same"], adata.layers["same"], adata.obs["scaled"] = (
        3.0,
        np.ones(adata.shape),
        adata.obs["precision"] * 1e6,
    )
    adata.layers["even"] = adata.layers.pop("same")
    for given, expected in (("same", None), ("even", None), ("scaled", "precision")):
        tables = (tl.moderated_test(adata, sets, replace(GROUPS, weights=name)) for name in (given, expected))
        pd.testing.assert_frame_equal(*tables, rtol=1e-7)


def test_a_weight_of_zero_leaves_out_a_sample_or_a_value():
    adata = with_weights()
    adata.obs.loc["s0", "precision"], adata.layers["weights"][1, :50] = 0, 0
    design = replace(GROUPS, weights="precision")
    pd.testing.assert_frame_equal(tl.gene_stats(adata, design), tl.gene_stats(adata[1:], design))
    design, gaps = replace(GROUPS, weights="weights"), adata.copy()
    gaps.X[1, :50], gaps.layers["weights"][1, :50] = np.nan, 1
    pd.testing.assert_frame_equal(tl.gene_stats(adata, design), tl.gene_stats(gaps, design))


def test_weights_that_came_with_the_data_are_used_unasked_and_follow_rows_and_genes():
    adata = with_weights()
    design, mask = Design("stage", group="late", reference="early"), simulate.gene_names(300)[100:]
    asked = tl.gene_stats(adata[adata.obs["stage"] != "middle", mask], replace(design, weights="weights"))
    unweighted = tl.gene_stats(adata, design)
    adata.uns["pygsa_matrix"] = {"weights": "weights"}
    pd.testing.assert_frame_equal(tl.gene_stats(adata, design, mask=mask), asked)
    pd.testing.assert_frame_equal(tl.gene_stats(adata, replace(design, weights="none")), unweighted)


def test_quality_weights_find_the_poor_sample(adata):
    adata.X[5] += np.random.default_rng(0).normal(scale=3, size=adata.n_vars)
    tl.gene_stats(adata, replace(GROUPS, weights="quality"), key_added="run")
    (facts,) = steps(adata, "quality_weights")
    weights = pd.Series(facts["weights"], facts["samples"])
    assert weights["s5"] / weights.median() < 0.2 and weights.drop("s5").min() / weights.median() > 0.7


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ("precison", "Did you mean 'precision'"),
        ("dose", "not negative"),
        ("voom", "needs counts"),
        ("sex", "finite numbers"),
    ],
)
def test_bad_weights_name_the_cause(weights, message):
    with pytest.raises(ValueError, match=message):
        tl.gene_stats(with_weights(), replace(GROUPS, weights=weights))


def test_each_gene_is_fitted_to_the_values_that_it_has():
    adata = with_gaps()
    treated = (adata.obs["group"] == "treated").to_numpy()
    expected = stats.ttest_ind(adata.X[treated], adata.X[~treated], nan_policy="omit")
    table = tl.gene_stats(adata, GROUPS, statistic="t")
    np.testing.assert_allclose(table[["statistic", "pval"]].T, [expected.statistic, expected.pvalue])


def test_a_gene_seen_in_one_group_is_reported_everywhere(adata, sets):
    adata.X[adata.obs["group"] == "control", :2], adata.X[:, 299] = np.nan, np.nan
    genes = tl.gene_stats(adata, GROUPS, key_added="run")
    assert genes["note"][:3].tolist() == ["seen only in treated", "seen only in treated", ""]
    assert genes.iloc[:2, :4].isna().all(axis=None) and "g299" not in genes.index
    np.testing.assert_allclose(genes["padj"][2:], stats.false_discovery_control(genes["pval"][2:]))
    assert steps(adata, "one_group_only") == [{"group": "treated", "count": 2, "genes": ["g0", "g1"]}]
    table = tl.moderated_test(adata, sets, GROUPS).set_index("gene_set")
    assert table.loc["up", ["size", "note"]].tolist() == [
        20,
        "2 of its genes are seen only in treated (g0;g1), and not counted",
    ]
    assert table.loc["down", "note"] == ""
    assert tl.gsea_preranked(genes, sets)["pval"].notna().all()


@pytest.mark.parametrize("method", ["moderated_test", "fry", "camera"])
def test_small_studies_with_gaps_hold_their_level(method):
    rng, names, rates = np.random.default_rng(0), simulate.gene_names(3000), []
    sets = {f"set{i}": names[i * 20 : i * 20 + 20] for i in range(150)}
    for seed in range(8):
        adata = simulate.study(8, 3000, shift=0, seed=seed)
        adata.X += 0.25 * rng.normal(size=(8, 150)).repeat(20, axis=1)
        rates.append((getattr(tl, method)(with_gaps(adata, seed), sets, GROUPS)["pval"] <= 0.05).mean())
    assert 0.01 < np.mean(rates) < 0.07


@pytest.mark.parametrize(("shared", "gaps"), [(0, [0.6, 0.05]), (0.8, [0.3, 0.3])])
def test_three_replicates_with_many_gaps_hold_their_level(shared, gaps):
    rng, names, rates = np.random.default_rng(0), simulate.gene_names(6000), []
    sets = {f"set{i}": names[i * 20 : i * 20 + 20] for i in range(300)}
    for _ in range(12):
        x = rng.normal(size=(6, 6000)) + shared * rng.normal(size=(6, 300)).repeat(20, axis=1)
        x *= np.sqrt(6 / rng.chisquare(6, 6000))
        x[rng.random(x.shape) < np.repeat(gaps, 3)[:, None]] = np.nan
        obs = pd.DataFrame({"group": np.repeat(["control", "treated"], 3)}, list("abcdef"))
        run = Run(AnnData(8 + x, obs, pd.DataFrame(index=names)))
        tables = tl.moderated_test(run, sets, GROUPS), tl.fry(run, sets, GROUPS), tl.roast(run, sets, GROUPS, **QUICK)
        rates.append([(table["pval"] <= 0.05).mean() for table in tables])
    assert np.mean(rates, axis=0).max() < 0.063
    assert np.mean(rates, axis=0)[1:].min() > 0.035


def test_survival_refuses_what_it_cannot_fit():
    with pytest.raises(ValueError, match="Survival needs every value"):
        tl.gene_stats(with_gaps(), Design("days", event="relapse"))
    with pytest.raises(ValueError, match="drop subject= and weights="):
        Design("days", event="relapse", subject="pair")


@pytest.mark.parametrize("design", [ARMS, Design("visit", subject="patient")])
def test_calibration_shuffles_with_the_subjects(sets, design):
    adata = visits(shift=0)
    adata.X += np.random.default_rng(0).normal(size=(10, 1))[adata.obs["patient"].factorize()[0]]
    (rate,) = tl.calibrate(adata, sets, design, ["fry"], rounds=40, alpha=0.3, n_jobs=1).summary["rate"]
    assert 0.15 < rate < 0.45
    model = simulate.one_study(adata, design).model
    for shuffled in _shuffled_models(model, 5, 0):
        before, after = (
            pd.Series(each.outcome).groupby(model.subjects).agg(["nunique", "mean"]) for each in (model, shuffled)
        )
        assert before["nunique"].equals(after["nunique"]) and sorted(before["mean"]) == sorted(after["mean"])


def test_tools_that_choose_their_tests_choose_those_that_fit(sets):
    adata = with_gaps()
    assert "global_test" not in set(tl.compare(adata, sets, GROUPS, **QUICK)["method"])
    assert set(tl.two_stage(adata, sets, GROUPS, **QUICK)["gene_set"][:2]) == {"up", "down"}


@pytest.mark.parametrize("sample", ["patient", ["patient", "visit"]])
def test_pooling_by_subject_keeps_visits_apart_and_subjects_as_the_replicates(sample):
    adata = visits()
    pd.testing.assert_frame_equal(
        tl.gene_stats(adata, replace(ARMS, subject=None, sample=sample)), tl.gene_stats(adata, ARMS)
    )


@pytest.mark.parametrize("field", ["sample", "subject"])
def test_missed_visits_are_adjusted_for_if_the_design_leaves_the_visit_out(field):
    adata, design = visits(), Design("arm", reference="a", **{field: "patient"})
    as_text = adata.copy()
    as_text.obs["visit"] = adata.obs["visit"].astype(str)
    expected = tl.gene_stats(as_text, ARMS)
    pd.testing.assert_frame_equal(tl.gene_stats(adata, design), expected)
    pd.testing.assert_frame_equal(
        tl.gene_stats(adata, Design.formula("~ arm", test="arm", **{field: "patient"})), expected
    )
    complete = visits(dropped=0)
    tl.gene_stats(complete, design, key_added="run")
    assert not steps(complete, "visits_added")


@pytest.mark.parametrize("name", ["v", "biopsy", "Besuch"])
def test_a_missed_visit_is_adjusted_for_whatever_its_column_is_called(name):
    adata, design = visits(), Design("arm", reference="a", sample="patient")
    expected = tl.gene_stats(adata, design)
    adata.obs = adata.obs.rename(columns={"visit": name})
    pd.testing.assert_frame_equal(tl.gene_stats(adata, design), expected)


def test_uneven_runs_of_a_library_are_still_pooled():
    adata, design = visits(), Design("arm", reference="a", sample="patient")
    adata.obs = adata.obs.rename(columns={"visit": "lane"})
    table = tl.gene_stats(adata, design)
    del adata.obs["lane"]
    pd.testing.assert_frame_equal(table, tl.gene_stats(adata, design))


def test_replicates_that_are_numbered_within_groups_stay_independent(adata):
    adata.obs["number"] = np.arange(adata.n_obs) // 2
    pooled = tl.gene_stats(adata, replace(GROUPS, sample=["group", "number"]))
    pd.testing.assert_frame_equal(pooled, tl.gene_stats(adata, GROUPS))


def test_contrasts_combine_with_subjects_weights_and_gaps(sets):
    adata = with_gaps(with_weights(visits(subjects=12)))
    fields = {"subject": "patient", "weights": "weights"}
    together = tl.moderated_test(adata, sets, Design("visit", reference=0, covariates=["arm"], **fields))
    alone = tl.moderated_test(adata, sets, Design.formula("~ C(visit) + arm", test="C(visit)[T.2.0]", **fields))
    ours = together[together["contrast"] == "2"].reset_index(drop=True)
    pd.testing.assert_frame_equal(ours[alone.columns], alone, rtol=1e-6)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(30))
def test_tiny_and_awkward_studies_give_finite_results_or_say_why_not(seed):
    rng = np.random.default_rng(seed)
    adata = with_weights(with_gaps(simulate.study(rng.integers(6, 14), 40, seed=seed), seed), seed)
    adata.obs["person"], adata.X[:, 0] = rng.integers(0, 6, adata.n_obs), 5
    adata.obs["stage"] = rng.choice(["early", "middle", "late"], adata.n_obs)
    fields = {"subject": [None, "person"], "block": [None, None, "sex"], "weights": [None, "weights", "quality"]}
    design = Design("stage", reference="rest", **{name: each[rng.integers(len(each))] for name, each in fields.items()})
    sets = {"two": ["g0", "g1"], "many": simulate.gene_names(20)}
    for method, options in (("moderated_test", {}), ("fry", {}), ("gsea", QUICK)):
        with contextlib.suppress(NotTestableError):
            table = getattr(tl, method)(adata, sets, design, min_size=1, **options)
            assert np.isfinite(table[["statistic", "effect", "pval"]]).all(axis=None)
