import math
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import pygsa
from pygsa.stats.per_set import multilevel
from pygsa.tl import gsea_preranked
from tests import simulate


def ranking(values):
    return pd.Series(np.sort(np.asarray(values, dtype=float))[::-1], index=simulate.gene_names(len(values)))


def normal_ranking(genes, seed=0):
    return ranking(np.random.default_rng(seed).normal(size=genes))


def plain_extremes(scores, members, weight):
    """Peak and trough for each row of positions in descending scores, straight from the definition."""
    inside = np.zeros((len(members), len(scores)), dtype=bool)
    np.put_along_axis(inside, np.asarray(members), True, axis=1)
    rises = inside * (np.abs(scores) ** weight + 1e-100)
    steps = rises / rises.sum(axis=1, keepdims=True) - ~inside / (~inside).sum(axis=1, keepdims=True)
    sums = np.cumsum(steps, axis=1)[:, np.append(np.diff(scores) != 0, True)]
    return sums.max(axis=1), sums.min(axis=1)


def unweighted_tail(genes, size, peak):
    """The exact share of sets whose unweighted sum reaches the peak, by counting lattice paths that stay under it."""
    others, paths = genes - size, [1] * (genes - size + 1)
    for hits in range(1, size + 1):
        running = 0
        for misses in range(others + 1):
            running = 0 if hits / size - misses / others >= peak - 1e-12 else running + paths[misses]
            paths[misses] = running
    return (math.comb(genes, size) - paths[-1]) / math.comb(genes, size)


def leaning_set(scores, size, lean, seed):
    odds = np.exp(-lean * np.linspace(0, 1, len(scores)))
    return list(np.random.default_rng(seed).choice(scores.index, size, replace=False, p=odds / odds.sum()))


@pytest.mark.parametrize("direction", ["both", "up", "down"])
@pytest.mark.parametrize("weight", [0, 1, 2])
@pytest.mark.parametrize("values", [np.linspace(3.1, -2, 12), [3, 2, 2, 2, 1, 0, 0, 0, -1, -1, -4, -4]])
def test_tiny_rankings_agree_with_enumeration(values, weight, direction):
    scores, every = ranking(values), list(combinations(range(12), 3))
    sets = {str(i): scores.index[list(members)] for i, members in enumerate(every)}
    table = gsea_preranked(scores, sets, weight=weight, direction=direction, min_size=1).set_index("gene_set")
    peak, trough = np.round(plain_extremes(scores.to_numpy(), every, weight), 11)
    larger = np.select([peak > -trough, peak < -trough], [peak, trough], 0)
    null = {"both": larger, "up": peak, "down": trough}[direction]
    for name, score in zip(sets, null, strict=True):
        same = np.abs(null[null * score >= 0])
        row = table.loc[name]
        assert row["statistic"] == pytest.approx(score, abs=1e-10)
        assert row["pval"] == pytest.approx(np.mean(same >= abs(score) - 1e-9))
        assert row["effect"] == pytest.approx(score / same.mean())
    assert (table["log2err"] == 0).all()


def test_far_tails_match_exact_ones_within_their_stated_error():
    scores = normal_ranking(1500)
    leans = {15: (4, 12, 40, 110), 37: (3, 8, 25), 90: (2, 4, 7), 210: (1, 2, 3.5)}
    sets = {f"{size} {lean}": leaning_set(scores, size, lean, size) for size in leans for lean in leans[size]}
    tables = [gsea_preranked(scores, sets, weight=0, direction="up", rng=seed) for seed in range(3)]
    first = tables[0].set_index("gene_set")
    exact = first.apply(lambda row: unweighted_tail(1500, row["size"], row["statistic"]), axis=1)
    assert 1e-50 < exact.min() < 1e-30
    table = pd.concat(tables).set_index("gene_set")
    errors = np.log2(table["pval"].to_numpy() / exact[table.index].to_numpy()) / table["log2err"]
    assert errors.abs().max() < 4
    assert abs(errors.mean()) < 0.6
    assert 0.5 < errors.std() < 1.4


def test_tilting_agrees_with_splitting_and_is_as_precise(monkeypatch):
    scores = normal_ranking(4000)
    sets = {f"{size} {i}": leaning_set(scores, size, 30 / size**0.6, i) for size in (60, 200) for i in range(8)}
    with monkeypatch.context() as patch:
        patch.setattr(multilevel, "_TRIES", ())
        tilted = gsea_preranked(scores, sets).set_index("gene_set")
    monkeypatch.setattr(multilevel, "_TILTED_BATCHES", ())
    split = gsea_preranked(scores, sets).set_index("gene_set").loc[tilted.index]
    assert tilted["pval"].median() < 1e-3 and tilted["pval"].min() < 1e-6
    errors = np.log2(tilted["pval"] / split["pval"]) / np.hypot(tilted["log2err"], split["log2err"])
    assert errors.abs().max() < 3.5 and tilted["log2err"].mean() < split["log2err"].mean()


@pytest.mark.parametrize("kind", ["normal", "tied", "heavy"])
def test_weighted_tails_match_plain_sampling(kind):
    generator = np.random.default_rng(1)
    values = generator.normal(size=120)
    scores = ranking({"normal": values, "tied": np.round(values), "heavy": values**5}[kind])
    members = np.argsort(generator.random((60_000, 120)), axis=1)[:, :23]
    peak, trough = plain_extremes(scores.to_numpy(), members, 1)
    positive = np.flatnonzero(peak > -trough)
    chosen = positive[np.argsort(-peak[positive])[60]]
    expected = np.mean(peak[positive] >= peak[chosen] - 1e-9)
    rows = pd.concat(gsea_preranked(scores, {"s": scores.index[members[chosen]]}, rng=seed) for seed in range(8))
    assert np.log2(rows["pval"].mean() / expected) == pytest.approx(0, abs=0.6)
    assert rows["effect"].mean() == pytest.approx(peak[chosen] / peak[positive].mean(), rel=0.01)


def test_the_top_genes_are_one_set_in_all():
    scores = normal_ranking(2000)
    row = gsea_preranked(scores, {"top": scores.index[:15]}, direction="up").iloc[0]
    assert (row["pval"] * math.comb(2000, 15), row["log2err"]) == pytest.approx((1, 0))
    both = gsea_preranked(scores, {"top": scores.index[:15]}).iloc[0]
    assert both["pval"] * math.comb(2000, 15) == pytest.approx(2, rel=0.15)
    assert row["genes"] == ";".join(scores.index[:15])


@pytest.mark.parametrize("first", [0, 1])
def test_p_stops_at_the_floor_and_says_so(first):
    scores = normal_ranking(500)
    row = gsea_preranked(scores, {"top": scores.index[first:30]}, min_pval=1e-12).iloc[0]
    assert row["pval"] == 1e-12
    assert np.isnan(row["log2err"])
    assert "floor" in row["note"]


def test_random_sets_are_rejected_at_the_stated_rate():
    scores = normal_ranking(2000)
    sets = {str(i): leaning_set(scores, 15 + i % 40, 0, i) for i in range(1000)}
    assert 0.03 < (gsea_preranked(scores, sets)["pval"] < 0.05).mean() < 0.07


def test_a_negative_score_where_nearly_all_weight_is_positive_gets_a_p_value():
    scores = ranking(np.random.default_rng(0).normal(2, 1, 2000))
    row = gsea_preranked(scores, {"low": leaning_set(scores, 400, -2.5, 0)}).iloc[0]
    assert row["direction"] == "down"
    assert 0 < row["pval"] < 1e-6
    assert row["effect"] < -1
    assert np.isfinite(row["log2err"])


def test_a_ranking_that_is_mostly_zeros():
    scores = ranking(np.r_[np.linspace(1, 2, 8), np.zeros(992)])
    sets = {"all eight": scores.index[:20], "none": scores.index[-20:]}
    table = gsea_preranked(scores, sets, direction="up", weight=0).set_index("gene_set")
    exact = math.comb(992, 12) / math.comb(1000, 20)
    assert abs(np.log2(table.loc["all eight", "pval"] / exact)) < 4 * table.loc["all eight", "log2err"]
    assert table.loc["none", "pval"] == 1


@pytest.fixture(scope="module")
def example():
    scores = normal_ranking(600).round(1)
    return scores, {f"s{i}": leaning_set(scores, 20 + 7 * i, i % 7 - 3, i) for i in range(14)}


def test_order_and_threads_change_nothing(example):
    scores, sets = example
    shuffled = gsea_preranked(scores.sample(frac=1, random_state=0), sets, n_jobs=2)
    pd.testing.assert_frame_equal(gsea_preranked(scores, sets, n_jobs=1), shuffled, check_exact=True)


def test_negated_scores_change_only_signs(example):
    scores, sets = example
    table, mirrored = gsea_preranked(scores, sets), gsea_preranked(-scores, sets)
    assert table["pval"].tolist() == mirrored["pval"].tolist()
    assert table["genes"].tolist() == mirrored["genes"].tolist()
    np.testing.assert_allclose(table["effect"], -mirrored["effect"])


def test_a_set_has_the_same_p_alone_and_among_others(example):
    scores, sets = example
    together = gsea_preranked(scores, sets).set_index("gene_set")["pval"]
    for name in sets:
        assert gsea_preranked(scores, {name: sets[name]})["pval"].item() == pytest.approx(together[name], rel=1e-12)


def test_no_sets_one_gene_and_every_gene(example):
    scores, sets = example
    table = gsea_preranked(scores, {"one": ["g0"], "all": scores.index}, min_size=1, max_size=None)
    assert table["pval"].iloc[1] == 1
    assert "every gene" in table["note"].iloc[1]
    assert table["pval"].iloc[0] < 0.02
    assert list(gsea_preranked(scores, sets, min_size=400).columns) == list(table.columns)


def test_each_scanpy_group_is_tested_and_stored():
    scanpy = pytest.importorskip("scanpy")
    adata = simulate.study()
    scanpy.tl.rank_genes_groups(adata, "group", method="t-test")
    table = gsea_preranked(adata, simulate.sets(), key_added="ranked", min_pval=1e-8)
    up = table[table["gene_set"] == "up"].set_index("group")["direction"]
    assert up.to_dict() == {"treated": "up", "control": "down"}
    pd.testing.assert_frame_equal(pygsa.tl.repeat(adata, "ranked", simulate.sets()), table)


def test_bad_rankings_name_their_fix():
    repeated = pd.Series([3, -2, 1], index=["A", "A", "B"])
    assert gsea_preranked(repeated, {"s": ["A"]}, min_size=1, collapse="max_abs")["direction"].item() == "up"
    for picked in (["A", "B"], pd.Series([True, False], index=["A", "B"])):
        with pytest.raises(ValueError, match=r"tl\.ora"):
            gsea_preranked(picked, {"s": ["A"]})
    with pytest.raises(ValueError, match="non-finite"):
        gsea_preranked(pd.Series([np.inf, 2], index=["A", "B"]), {"s": ["A"]}, min_size=1)


def test_a_score_near_one_is_not_judged_by_larger_random_sets():
    scores = normal_ranking(120, seed=3)
    members = scores.index[[0, 1, 2, 3, 4, 6, 7, 8, 9, 10, 11, 12, 14, 15, 16, 17, 25]]
    runs = pd.concat(gsea_preranked(scores, {"a": members}, weight=2, direction="up", rng=seed) for seed in range(20))
    assert np.log2(runs["pval"]).std() < 1.3 * runs["log2err"].mean()
