import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

from pygsa import tl
from pygsa.stats.per_set.permuted_walks import Walker
from pygsa.stats.per_set.running_sum import curve, extremes
from tests import simulate
from tests.simulate import GROUPS


def walk(scores, member, weight=1):
    """The running sum at the end of each run of ties, straight from its definition."""
    rises = np.abs(scores) ** weight * member
    rises = rises / rises.sum() if rises.any() else member / member.sum()
    steps = rises - ~member / max((~member).sum(), 1)
    return np.cumsum([0] + [steps[scores == value].sum() for value in np.unique(scores)[::-1]])


def score(scores, member):
    sums = walk(scores, member)
    return sums[np.abs(sums).argmax()]


@given(st.lists(st.tuples(st.integers(-3, 3), st.booleans(), st.booleans()), min_size=1), st.sampled_from([0, 1, 2]))
def test_every_way_to_walk_gives_the_defined_extremes(genes, weight):
    scores, *members = np.array([*genes, (1, 1, 1), (0, 0, 0)], dtype=float).T
    members = np.array(members, dtype=bool)
    sums = [walk(scores, member, weight) for member in members]
    expected = [[s.max() for s in sums], [s.min() for s in sums]]
    incidence = sparse.csr_array(members)
    walked = extremes(incidence, scores, weight)
    np.testing.assert_allclose([walked.peak, walked.trough], expected, atol=1e-12)
    np.testing.assert_allclose(np.vstack(Walker(incidence, weight)(scores[None])), expected, atol=1e-12)
    assert curve(np.flatnonzero(members[0]), scores, weight).max() == pytest.approx(expected[0][0], abs=1e-12)


def test_batches_of_sets_walk_as_one(monkeypatch):
    rng = np.random.default_rng(0)
    incidence, scores = sparse.csr_array(rng.random((50, 80)) < 0.3), rng.normal(size=(5, 80)).round(1)
    whole = Walker(incidence, 1)(scores)
    monkeypatch.setattr("pygsa.stats.per_set.permuted_walks._BATCH", 7)
    np.testing.assert_array_equal(Walker(incidence, 1)(scores), whole)


def test_a_small_study_is_enumerated_with_the_papers_error_rates(sets):
    adata = simulate.study(n=8, shift=1)
    table = tl.gsea(adata, sets, GROUPS, statistic="t").set_index("gene_set").loc[list(sets)]
    members = [adata.var_names.isin(genes) for genes in sets.values()]
    groups = [np.isin(np.arange(8), chosen) for chosen in itertools.combinations(range(8), 4)]
    rankings = [stats.ttest_ind(adata.X[group], adata.X[~group]).statistic for group in groups]
    null = np.array([[score(ranking, member) for member in members] for ranking in rankings])
    at = next(i for i, group in enumerate(groups) if group[1::2].all())
    normalized = null / np.abs(null).mean(axis=0)
    np.testing.assert_allclose(table[["statistic", "effect"]].T, [null[at], normalized[at]])
    for row, column, nes in zip(table.itertuples(), normalized.T, normalized[at], strict=True):
        limit, towards = abs(nes) - 1e-9, normalized * np.sign(nes)
        assert row.pval == pytest.approx((column * np.sign(nes) >= limit).sum() / 35)
        assert row.fwer == pytest.approx((towards.max(axis=1) >= limit).mean())
        shares = [(values >= limit).sum() / (values > 0).sum() for values in (towards, towards[at])]
        assert row.fdr == pytest.approx(min(1, shares[0] / shares[1]))
    assert set(table["permutations"]) == {69}


def test_the_leading_edge_ends_at_the_extreme(adata, sets):
    ranking = tl.gene_stats(adata, GROUPS)["statistic"]
    for row in tl.gsea(adata, sets, GROUPS, permutations=10).itertuples():
        ordered = (ranking * np.sign(row.statistic)).sort_values(ascending=False)
        member = ordered.index.isin(sets[row.gene_set])
        peak = walk(ordered.to_numpy(), member).argmax()
        assert row.genes.split(";") == list(ordered.index[:peak][member[:peak]])


def test_moothas_score_is_the_largest_partial_sum(adata, sets):
    order = tl.gene_stats(adata, GROUPS)["statistic"].sort_values(ascending=False).index
    table = tl.gsea(adata, sets, GROUPS, score="mootha", permutations=200).set_index("gene_set")
    for name, genes in sets.items():
        ratio = np.sqrt((300 - len(genes)) / len(genes))
        assert table.loc[name, "statistic"] == pytest.approx(
            np.where(order.isin(genes), ratio, -1 / ratio).cumsum().max(), abs=1e-9
        )
    assert table.loc["up", "pval"] < 0.01 and table.loc["down", "pval"] > 0.9


def test_sampling_goes_on_for_promising_sets_only(adata, sets):
    table = tl.gsea(adata, sets, GROUPS, statistic="t", weight=0).set_index("gene_set")
    assert table.loc["up", "pval"] < 1e-5 and table.loc["up", "permutations"] == 1000
    assert (table["permutations"][table["pval"] > 0.05] == 1000).all()


def test_three_against_three_says_how_low_p_can_go(sets, caplog):
    row = tl.gsea(simulate.study(n=6, shift=4), sets, GROUPS).set_index("gene_set").loc["up"]
    assert row["pval"] == pytest.approx(0.1) and "floor" in row["note"]
    assert "smallest attainable p is 0.1" in caplog.text and "fry" in caplog.text
