import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pygsa import tl
from pygsa.r._referee import Referee
from pygsa.stats.per_set.counts import hypergeometric
from pygsa.stats.per_set.selection_bias import wallenius
from tests.simulate import GROUPS, gene_names
from tests.with_r import needs_r

TABLE = pd.DataFrame(
    {"statistic": [5, -4, 3, -2, 1, 0.5], "effect": [0.5, -2, 3, -0.1, 2, 0], "padj": [0.01, 0.02, 0.04, 0.2, 0.5, 1]},
    index=list("abcdef"),
)


def exact_tail(k, m, n, total):
    ways = sum(math.comb(m, i) * math.comb(total - m, n - i) for i in range(k, min(m, n) + 1))
    return float(Fraction(ways, math.comb(total, n)))


@given(st.integers(1, 400).flatmap(lambda total: st.tuples(*[st.integers(0, total)] * 3, st.just(total))))
def test_the_hypergeometric_tail_is_exact(cells):
    k, m, n, total = cells
    k = max(min(k, m, n), m + n - total)
    assert hypergeometric(k, m, n, total) == pytest.approx(exact_tail(k, m, n, total), rel=1e-10, abs=0)


def test_genes_that_are_strongly_on_in_part_of_one_group_are_tested(adata):
    treated = np.flatnonzero(adata.obs[GROUPS.outcome] != GROUPS.reference)
    adata.X[:, 200:220] = 0
    adata.X[treated[:9], 200:220] = 12
    found = tl.ora(adata, {"on": gene_names(220)[200:]}, GROUPS).iloc[0]
    assert (found["statistic"], found["note"]) == (20, "")


def test_a_table_of_gene_stats_leaves_out_the_same_seldom_detected_genes(adata, tmp_path):
    adata.X[:, 200:] = 0.1 * (np.random.default_rng(0).random((24, 100)).argsort(axis=0) < 3)
    sets = {"up": [*gene_names(20), "g250", "g251"]}
    direct, genes = tl.ora(adata, sets, GROUPS, top=20), tl.gene_stats(adata, GROUPS)
    assert direct["expected"].item() == pytest.approx(20 * 20 / 200) and direct["note"].item().startswith("2 of its")
    genes.to_csv(tmp_path / "genes.csv")
    background = ["size", "expected", "note"]
    for table in (genes, tmp_path / "genes.csv"):
        pd.testing.assert_frame_equal(tl.ora(table, sets, top=20)[background], direct[background])


def test_a_gene_with_p_of_1_competes_if_its_fold_change_shows_that_it_varies():
    changes = np.r_[np.linspace(-2, 2, 40), np.full(10, 0.05), np.zeros(50)]
    table = pd.DataFrame({"logFC": changes, "PValue": np.r_[np.linspace(1e-4, 0.9, 40), np.ones(60)]}, gene_names(100))
    found = tl.ora(table, {"first": gene_names(20)}, top=10)
    assert found["expected"].item() == pytest.approx(20 * 10 / 50)


def test_a_gene_that_only_one_group_expresses_is_kept_and_normalize_false_keeps_rarer_ones(adata):
    treated = (adata.obs[GROUPS.outcome] != GROUPS.reference).to_numpy()
    adata.X[:, 0] *= treated
    adata.X[1:, 1] = 0
    sets = {"pair": gene_names(2)}
    found = tl.ora(adata, sets, GROUPS, top=1, min_size=1).iloc[0]
    assert (found["genes"], found["size"], found["pval"]) == ("g0", 2, pytest.approx(1 / 299))
    assert tl.ora(adata, sets, GROUPS, top=1, min_size=1, normalize=False)["pval"].item() == pytest.approx(2 / 300)


def test_the_far_tail_keeps_its_digits():
    assert hypergeometric(200, 400, 500, 20_000) == pytest.approx(exact_tail(200, 400, 500, 20_000), rel=1e-10, abs=0)


def test_the_top_two_of_twenty():
    ranking = pd.Series(np.arange(20.0, 0, -1), gene_names(20))
    row = tl.ora(ranking, {"top": ["g0", "g1"]}, top=2, min_size=1).iloc[0]
    assert (row["statistic"], row["genes"], row["direction"]) == (2, "g0;g1", "up")
    assert row["pval"] == pytest.approx(1 / 190)


@pytest.mark.parametrize(("size", "pval"), [(10, 1 / 120), (20, 1 / 1140)])
@pytest.mark.parametrize("spell", [str, int])
def test_the_users_universe_is_the_universe(size, pval, spell):
    universe = [spell(i) for i in range(size)]
    table = tl.ora(universe[:3], {"same": ["0", "1", "2"]}, universe=universe, min_size=1)
    assert table["pval"].item() == pytest.approx(pval)


def test_a_set_without_hits_keeps_its_row_and_counts_in_the_fdr():
    table = tl.ora(["g0", "g1"], {"hit": ["g0", "g1"], "miss": ["g5", "g6"]}, universe=gene_names(10), min_size=1)
    np.testing.assert_allclose(table[["pval", "padj"]], [[1 / 45, 2 / 45], [1, 1]])


def test_collections_together_and_apart_give_the_same_p(adata, sets):
    halves = [dict(list(sets.items())[start::2]) for start in (0, 1)]
    apart = pd.concat([tl.ora(adata, half, GROUPS, top=40) for half in halves]).set_index("gene_set")["pval"]
    together = tl.ora(adata, sets, GROUPS, top=40).set_index("gene_set")["pval"]
    pd.testing.assert_series_equal(apart[together.index], together)


@pytest.mark.parametrize(
    ("rule", "genes"),
    [
        ({}, "a;b;c"),
        ({"top": 2}, "a;b"),
        ({"fraction": 0.67}, "a;b;c;d"),
        ({"padj": 0.02}, "a;b"),
        ({"lfc": 2}, "b;c;e"),
        ({"lfc": 1, "padj": 0.05}, "b;c"),
        ({"top": 2, "direction": "up"}, "a;c"),
        ({"top": 5, "direction": "down"}, "b;d"),
    ],
)
def test_ways_to_pick_genes(rule, genes):
    assert tl.ora(TABLE, {"all": list("abcdef")}, min_size=1, **rule)["genes"].item() == genes


def test_ties_at_the_cut_do_not_depend_on_order():
    ranking = pd.Series(2.5, gene_names(30))
    picks = {tl.ora(scores, {"all": ranking.index}, top=7)["genes"].item() for scores in (ranking, ranking[::-1])}
    assert [len(pick.split(";")) for pick in picks] == [7]


def test_the_approximate_tests_agree_with_scipy():
    genes = gene_names(200)

    def ora(test):
        return tl.ora(genes[:40], {"s": genes[30:50]}, universe=genes, test=test).iloc[0]

    assert ora("fisher")["pval"] == pytest.approx(stats.fisher_exact([[10, 10], [30, 150]], "greater").pvalue)
    assert ora("binomial")["pval"] == pytest.approx(stats.binomtest(10, 40, 0.1, "greater").pvalue)
    assert ora("chi_square")["pval"] == pytest.approx(stats.chi2_contingency([[10, 10], [30, 150]], False).pvalue / 2)
    assert ora("z")["pval"] == pytest.approx(stats.norm.sf(6 / np.sqrt(3.6)))
    assert "overstates" in ora("chi_square")["note"] and not ora("fisher")["note"]


def test_bad_picks_name_the_fix(adata, sets):
    with pytest.raises(ValueError, match=r"No gene passes.*tl\.gsea"):
        tl.ora(adata, sets, GROUPS, padj=1e-30)
    with pytest.raises(ValueError, match="needs universe="):
        tl.ora(["g1"], sets)
    with pytest.raises(ValueError, match="Give one of them"):
        tl.ora(adata, sets, GROUPS, top=5, fraction=0.1)
    with pytest.raises(ValueError, match="No gene is in the universe"):
        tl.ora(["TP53"], sets, universe=gene_names(300))


def test_a_series_of_p_values_is_not_taken_for_scores(adata, sets):
    genes = tl.gene_stats(adata, GROUPS)
    pd.testing.assert_series_equal(tl.ora(genes["pval"], sets, top=40)["pval"], tl.ora(genes, sets, top=40)["pval"])
    with pytest.raises(ValueError, match="needs a score for every gene"):
        tl.camera(genes["padj"], sets)


def test_a_column_of_numeric_ids_is_a_list_of_genes():
    ids = pd.Series(np.arange(100, 0, -1))
    picked, sets = ids[[3, 50, 7]], {"s": [97, 50, 93]}
    assert tl.ora(picked, sets, universe=ids, min_size=1)["statistic"].item() == 3
    with pytest.raises(ValueError, match=r"tl\.ora"):
        tl.camera(picked, sets)


def test_depletion_is_the_lower_tail():
    genes = gene_names(40)
    row = tl.ora(genes[:20], {"avoided": genes[28:]}, universe=genes, depletion=True, min_size=3).iloc[0]
    assert row["pval"] == pytest.approx(math.comb(28, 20) / math.comb(40, 20))
    assert (row["expected"], row["fold_enrichment"]) == (6, 0)


def test_the_annotated_universe_counts_sets_of_any_size():
    genes = gene_names(100)
    sets = {"tested": genes[:10], "too large": genes[:40]}
    table = tl.ora([*genes[:5], "g99"], sets, universe=genes, annotated_only=True, min_size=3, max_size=20)
    assert table["pval"].tolist() == pytest.approx([exact_tail(5, 10, 5, 40)])


def test_wallenius_without_bias_is_the_hypergeometric_far_into_the_tail():
    rng = np.random.default_rng(0)
    for picked, universe in ((1, 50), (12, 30), (400, 9000), (8000, 9000)):
        sizes = rng.integers(1, min(universe, 300) + 1, 300)
        hits = rng.integers(
            np.maximum(sizes + picked - universe, 0),
            np.minimum(np.minimum(sizes, picked), 100 + sizes * picked // universe) + 1,
        )
        ours = wallenius(hits, sizes, picked, universe, np.ones(300))
        np.testing.assert_allclose(ours, hypergeometric(hits, sizes, picked, universe), rtol=1e-6)


def long_genes_are_picked():
    rng, genes = np.random.default_rng(0), np.array(gene_names(4000))
    lengths = pd.Series(np.sort(rng.lognormal(7.5, 0.7, 4000)), genes)
    picked = genes[rng.random(4000) < 0.02 + 0.6 * lengths**2 / (lengths**2 + 3000**2)]
    sets = {
        f"s{i}": rng.choice(genes[start : start + 1000], 150, replace=False)
        for i, start in enumerate(range(0, 3000, 15))
    }
    return picked, sets, lengths


def test_bias_keeps_sets_of_long_genes_from_looking_enriched():
    picked, sets, lengths = long_genes_are_picked()
    assert (tl.ora(picked, sets, universe=lengths.index)["pval"] < 0.05).mean() > 0.15
    table = tl.ora(picked, sets, universe=lengths.index, bias=lengths)
    assert (table["pval"] < 0.05).mean() < 0.06
    genes = pd.DataFrame({"padj": 1.0 - lengths.index.isin(picked), "length": lengths})
    np.testing.assert_allclose(tl.ora(genes, sets, bias="length")["pval"], table["pval"])
    by_column = genes.assign(other=genes.index).rename(index="probe_{}".format)
    np.testing.assert_allclose(tl.ora(by_column, sets, bias="length", gene_symbols="other")["pval"], table["pval"])


def test_goseq_with_its_own_curve_finds_much_the_same():
    needs_r("goseq")
    picked, sets, lengths = long_genes_are_picked()
    table = tl.ora(picked, sets, universe=lengths.index, bias=lengths).set_index("gene_set").loc[list(sets)]
    *members, chosen = (lengths.index.get_indexer(genes) + 1 for genes in (*sets.values(), picked))
    theirs = Referee()("goseq_wallenius", sets=members, picked=chosen, bias=lengths.to_numpy())
    assert np.abs(np.log(table["pval"] / theirs["pval"])).max() < np.log(2)
