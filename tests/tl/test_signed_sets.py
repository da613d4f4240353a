import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pygsa import GeneSets, tl
from pygsa.methods import METHODS
from pygsa.tl.lineup import Entry
from tests.simulate import GROUPS, gene_names, sets, signed_sets, study

WEIGHING = [name for name, method in METHODS.items() if method.set_weights != "none"]
PLAIN = [name for name in METHODS if name not in (*WEIGHING, "topgo", "spia", "scorepage")]


def run(name, collection, data=None, **options):
    data = study() if data is None else data
    # With a fixed count of draws, p is the same to the last digit. Smaller ones are estimated, with an error.
    fixed = {"max_permutations": 1000} if name in ("gsea", "roast", "mean_test") else {}
    entry = Entry(METHODS[name], fixed | options)
    if not entry.method.kinds:
        data = tl.gene_stats(data, GROUPS)["statistic"]
    return entry.run(data, collection, GROUPS).set_index("gene_set").sort_index()


def scaled(collection, factor):
    return {name: {gene: factor * weight for gene, weight in own.items()} for name, own in collection.items()}


@pytest.mark.parametrize("name", WEIGHING)
def test_up_means_active(name):
    table = run(name, signed_sets())
    assert table.loc[["active", "repressed"], "direction"].tolist() == ["up", "down"]
    assert (table.loc[["active", "repressed"], "pval"] < 0.01).all()
    drivers = table.loc["active", "genes"].split(";")
    assert {int(gene[1:]) < 20 for gene in drivers} == {True, False}
    assert table.loc["repressed", "genes"] == table.loc["active", "genes"]


@pytest.mark.parametrize("name", WEIGHING)
def test_negating_and_scaling_weights_only_turns_the_result(name):
    balanced = dict(zip(gene_names(60)[10:50], [1, -1] * 20, strict=True))
    collection = signed_sets() | {"balanced": balanced, "plain": dict.fromkeys(gene_names(30), 1)}
    table, turned = run(name, collection), run(name, scaled(collection, -1000))
    np.testing.assert_allclose(turned[["statistic", "effect"]], -table[["statistic", "effect"]], rtol=1e-6)
    np.testing.assert_allclose(turned["pval"], table["pval"], rtol=1e-6)


@pytest.mark.parametrize("name", WEIGHING)
def test_a_plain_set_is_the_same_among_signed_ones(name):
    plain = {"plain": sets()["random0"], "rising": sets()["up"]}
    alone, among = run(name, plain), run(name, signed_sets() | plain).loc[list(plain)]
    # moderated_test borrows each set's variance from the others.
    own = ["effect", "pval_genes"] if name == "moderated_test" else ["statistic", "pval"]
    np.testing.assert_allclose(among[own], alone[own], rtol=1e-6)
    assert among["genes"].equals(alone["genes"])


@pytest.mark.parametrize("name", WEIGHING)
def test_the_order_of_genes_does_not_matter(name):
    data = study()
    shuffled = data[:, np.random.default_rng(0).permutation(data.n_vars)].copy()
    table, other = run(name, signed_sets(), data), run(name, signed_sets(), shuffled)
    np.testing.assert_allclose(other[["statistic", "pval"]], table[["statistic", "pval"]], rtol=1e-5)


@pytest.mark.parametrize(("name", "options"), [*((name, {}) for name in PLAIN), ("mean_test", {"aggregate": "median"})])
def test_other_tests_refuse_signs_and_record_that_they_ignore_sizes(name, options):
    with pytest.raises(ValueError, match=r"negative weights.*fry.*sets.split"):
        run(name, signed_sets(), **options)
    data, positive = study(), {"up": dict(zip(gene_names(20), range(1, 21), strict=True))}
    table = run(name, positive, data, key_added="k", **options)
    pd.testing.assert_frame_equal(table, run(name, GeneSets(positive).unweighted(), **options))
    assert "weights_ignored" in [step["kind"] for step in data.uns["k"]["params"]["record"].values()]


def test_a_signed_enrichment_score_follows_its_definition():
    scores = pd.Series(np.random.default_rng(0).exponential(size=80) - 0.5, gene_names(80)).sort_values(ascending=False)
    signs = {scores.index[rank]: 1 if rank < 50 else -1 for rank in (0, 2, 3, 9, 30, 41, 60, 77, 78)}
    held = np.bincount([0, 2, 3, 9, 30, 41, 19, 2, 1], minlength=80)
    rises = held * scores.abs().to_numpy()
    walk = np.cumsum(rises / rises.sum() - (2 - held) / (160 - 9))
    assert tl.gsea_preranked(scores, {"s": signs}, min_size=1)["statistic"].item() == pytest.approx(walk.max())


def test_random_signed_sets_are_null_on_a_lopsided_ranking_with_ties():
    rng = np.random.default_rng(0)
    scores = pd.Series(np.round(rng.exponential(size=1000) - 0.3, 1), gene_names(1000))
    signs = [1] * 25 + [-1] * 5
    null = {i: dict(zip(rng.choice(scores.index, 30, replace=False), signs, strict=True)) for i in range(1500)}
    table = tl.gsea_preranked(scores, null)
    assert 0.03 < (table["pval"] < 0.05).mean() < 0.065
    pd.testing.assert_frame_equal(tl.gsea_preranked(scores.sample(frac=1, random_state=0), null), table)


def test_uncorrelated_camera_is_a_regression_on_the_weights():
    scores = tl.gene_stats(study(), GROUPS)["statistic"]
    table = tl.camera(scores, signed_sets(), correlation=0).set_index("gene_set")
    for name, weights in signed_sets().items():
        line = stats.linregress(pd.Series(weights).reindex(scores.index, fill_value=0), scores)
        assert table.loc[name, "statistic"] == pytest.approx(line.slope / line.stderr)


def test_tools_that_choose_their_own_tests_choose_those_that_take_signs():
    rates = tl.calibrate(study(), signed_sets(), GROUPS, rounds=2, permutations=20)
    assert {"gsea", "camera", "fry"} <= set(rates.summary["method"]) <= set(WEIGHING)
    found = tl.two_stage(study(), signed_sets(), GROUPS).set_index("gene_set")
    assert found.loc[["active", "repressed"], "direction"].tolist() == ["up", "down"]
