"""What is particular to the default test. ``validation/test_few_replicates.py`` has its error rates on real data."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, special

from pygsa import Design, tl
from pygsa.stats.per_set.moderated import Contrasts, against_random_sets
from tests import simulate
from tests.simulate import GROUPS


def random_sets(genes, count, size, rng):
    return {f"r{i}": rng.choice(genes, size, replace=False) for i in range(count)}


@pytest.mark.parametrize("n", [4, 6])
def test_two_or_three_replicates_are_enough(n, sets):
    table = tl.moderated_test(simulate.study(n=n, shift=3), sets, GROUPS).set_index("gene_set")
    assert dict(table.query("padj <= 0.05")["direction"]) == {"up": "up", "down": "down"}


@pytest.mark.parametrize("design", [GROUPS, Design("dose", covariates=["age"]), Design("days", event="relapse")])
def test_the_effect_is_the_members_mean_change_less_that_of_the_others(adata, sets, design):
    changes = tl.gene_stats(adata, design)["effect"]
    table = tl.moderated_test(adata, sets, design).set_index("gene_set")
    expected = [changes[sets[name]].mean() - changes.drop(sets[name]).mean() for name in table.index]
    np.testing.assert_allclose(table["effect"], expected, atol=1e-12)
    assert (table["low"] < table["effect"]).all() and (table["effect"] < table["high"]).all()


@pytest.mark.parametrize("confidence", [0.8, 0.95])
def test_intervals_cover_the_true_change_of_correlated_sets(confidence):
    rng, covered = np.random.default_rng(0), []
    blocks = {f"b{i}": simulate.gene_names(1000)[20 * i : 20 * i + 20] for i in range(25)}
    for seed in range(40):
        adata = simulate.study(n=6, genes=1000, shift=1, seed=seed)
        adata.X[:, :500] += np.repeat(rng.normal(size=(6, 25)) * np.exp(rng.normal(-1, 0.4, 25)), 20, axis=1)
        table = tl.moderated_test(adata, blocks, GROUPS, confidence=confidence)
        truth = table["gene_set"].map({"b0": 1 + 1 / 49, "b1": -1 - 1 / 49}).fillna(0)
        covered += list(truth.between(table["low"], table["high"]))
    assert np.mean(covered) == pytest.approx(confidence, abs=0.045)


def test_drivers_are_the_members_that_changed():
    genes = simulate.gene_names(300)
    drivers = tl.moderated_test(simulate.study(shift=3), {"half": genes[:10] + genes[100:110]}, GROUPS)["genes"][0]
    assert set(drivers.split(";")[:10]) == set(genes[:10]) and len(drivers.split(";")) <= 13


@given(st.permutations(range(12)), st.floats(0.01, 100))
def test_the_order_of_samples_and_the_unit_do_not_matter(order, unit):
    adata, sets = simulate.study(n=12), simulate.sets()
    other = adata[list(order)].copy()
    other.X = other.X * unit
    expected, table = (tl.moderated_test(data, sets, GROUPS, normalize=False) for data in (adata, other))
    np.testing.assert_allclose(table["pval"], expected["pval"], rtol=1e-6)
    np.testing.assert_allclose(table["high"], expected["high"] * unit, rtol=1e-6)


def test_copies_of_a_set_lend_it_no_degrees_of_freedom(sets):
    adata = simulate.study(n=6)
    alone = tl.moderated_test(adata, {"up": sets["up"]}, GROUPS)
    copies = tl.moderated_test(adata, {f"copy{i}": sets["up"] for i in range(50)}, GROUPS)
    assert alone["df"][0] == 4 < tl.moderated_test(adata, sets, GROUPS)["df"].max()
    np.testing.assert_allclose(copies["pval"], alone["pval"][0])


def test_one_correlated_set_among_independent_ones_is_hardly_drawn_to_them():
    rng, pvals = np.random.default_rng(0), []
    sets = simulate.sets(random=30)
    for seed in range(200):
        adata = simulate.study(n=6, shift=0, seed=seed)
        adata.X[:, :20] += rng.normal(0, 3, (6, 1))
        pvals.append(tl.moderated_test(adata, sets, GROUPS).set_index("gene_set")["pval"]["up"])
    assert np.mean(np.array(pvals) < 0.05) < 0.1


def test_a_change_in_every_gene_is_no_finding(adata, sets):
    expected = tl.moderated_test(adata, sets, GROUPS)
    adata.X += 2.0 * (adata.obs[["group"]] == "treated").to_numpy()
    table = tl.moderated_test(adata, sets, GROUPS)
    assert set(table.query("padj <= 0.05")["gene_set"]) <= {"up", "down"}
    pd.testing.assert_series_equal(*(each.set_index("gene_set")["effect"].sort_index() for each in (table, expected)))


def test_negating_the_weights_turns_the_direction_and_keeps_p(adata, sets):
    net = pd.DataFrame([(name, gene) for name, genes in sets.items() for gene in genes], columns=["source", "target"])
    net["weight"] = np.where(net["target"].isin(sets["down"]), -1.0, 2.0)
    table, negated = (tl.moderated_test(adata, net.assign(weight=net["weight"] * k), GROUPS) for k in (1, -3))
    assert dict(table.set_index("gene_set")["direction"][:3]) == dict.fromkeys(["up", "down", "both"], "up")
    np.testing.assert_allclose(negated["pval"], table["pval"], rtol=1e-9)
    np.testing.assert_allclose(negated["effect"], -table["effect"], rtol=1e-9)


def test_tails_among_skewed_scores_match_random_sets():
    rng, size = np.random.default_rng(0), 15
    scores = rng.normal(size=5000) + (rng.random(5000) < 0.1) * rng.exponential(6, 5000)
    genes = rng.integers(5000, size=(600_000, size))
    members = sparse.csr_array((np.ones(genes.size), genes.ravel(), np.arange(0, genes.size + 1, size)))
    z = against_random_sets(Contrasts(members), scores)
    for tail in (0.025, 1e-3, 3e-4):
        rates = [np.mean(special.ndtr(side * z) < tail) for side in (1, -1)]
        assert rates == pytest.approx([tail, tail], rel=0.25)
