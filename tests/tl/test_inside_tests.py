"""Looking inside the global test and GSA: clusters of genes, samples, the focus level, offsets and gene scores."""

import numpy as np
import pandas as pd
import pytest

from pygsa import Design, tl
from pygsa.r._referee import Referee
from pygsa.stats.graphs.inheritance import inheritance
from pygsa.stats.multiple_testing import benjamini_hochberg
from pygsa.stats.per_set import comparative
from tests import ontologies, simulate
from tests.simulate import GROUPS, gene_names
from tests.with_r import needs_r


def test_inheritance_spends_the_weight_that_is_left():
    # The leaves weigh 1, 2 and 4. Once the root falls, one of its leaves is false and needs no share.
    adjusted = inheritance(np.array([[0, 1], [3, 2]]), np.array([0.5, 0.01, 0.9, 0.003, 0.001]), np.array([1.0, 2, 4]))
    np.testing.assert_allclose(adjusted, [1, 0.01 * 6 / 2, 1, 0.003, 0.001])


def test_the_tree_finds_the_planted_genes_and_starts_from_the_sets_own_test():
    adata, genes = simulate.study(120), [*gene_names(3), *gene_names(80)[50:]]
    tree = tl.gene_tree(adata, genes, GROUPS)
    assert len(tree) == 2 * len(genes) - 1
    assert tree["fwer"][0] == pytest.approx(tl.global_test(adata, {"a": genes}, GROUPS)["pval"][0])
    assert set(tree.query("size == 1 and fwer <= 0.05")["genes"]) == set(gene_names(3))
    assert (tree["fwer"][1:].to_numpy() >= tree.set_index("node")["fwer"][tree["parent"][1:]].to_numpy()).all()
    pd.testing.assert_frame_equal(tl.gene_tree(adata[:, ::-1].copy(), genes, GROUPS), tree)
    assert tl.gene_tree(adata, ["g0"], GROUPS)["parent"].tolist() == [-1]


def test_a_mislabelled_sample_goes_against_the_test():
    adata = simulate.study()
    adata.obs.loc["s0", "group"] = "treated"
    table = tl.sample_influence(adata, gene_names(40), GROUPS)
    assert table.query("z < 0")[["sample", "outcome"]].to_numpy().tolist() == [["s0", "treated"]]
    assert set(tl.sample_influence(adata, gene_names(40), Design("stage", by="sex"))["sex"]) == {"F", "M"}


def test_the_focus_level_is_coherent_and_seldom_rejects_a_true_null():
    terms, wrong = ontologies.random(), 0
    for seed in range(20):
        table = tl.global_test(simulate.study(seed=seed), terms, GROUPS, focus_level=5, min_size=2).set_index(
            "gene_set"
        )
        edges = terms.edges[terms.edges["child"].isin(table.index)]
        assert (table["fwer"][edges["parent"]].to_numpy() <= table["fwer"][edges["child"]].to_numpy()).all()
        assert table["most_specific"].any()
        wrong += any(set(gene_names(40)).isdisjoint(terms[name]) for name in table.query("fwer <= 0.05").index)
    assert wrong <= 3


def test_comparative_tells_a_set_that_stands_out_from_a_typical_one(monkeypatch):
    adata = simulate.study(genes=100)
    sets = {"planted": gene_names(20), "typical": gene_names(100)[::5], "quiet": gene_names(100)[60:]}
    table = tl.global_test(adata, sets, GROUPS, comparative=200).set_index("gene_set")
    assert table["pval"]["typical"] < 1e-4
    assert table["comparative"]["planted"] < 0.02 < table["comparative"]["typical"] < table["comparative"]["quiet"]
    monkeypatch.setattr(comparative, "_CHUNK", 7)
    pd.testing.assert_frame_equal(tl.global_test(adata, sets, GROUPS, comparative=200).set_index("gene_set"), table)


def with_offset():
    adata = simulate.study(40, 60, shift=0.4)
    adata.obs["known"] = np.random.default_rng(1).normal(scale=0.7, size=40)
    adata.obs["lesions"] = np.random.default_rng(2).poisson(np.exp(1 + adata.obs["known"]))
    return adata


@pytest.mark.parametrize(
    ("model", "design"),
    [
        ("linear", Design("dose")),
        ("poisson", Design("lesions")),
        ("logistic", GROUPS),
        ("cox", Design("days", event="relapse")),
    ],
)
def test_offsets_agree_with_globaltest(model, design):
    needs_r("globaltest")
    adata = with_offset()
    table, obs = tl.global_test(adata, {"a": gene_names(30)}, design, model=model, offset="known"), adata.obs
    outcome = (obs["group"] == "treated") if model == "logistic" else obs[design.outcome]
    given = {"outcome": outcome.to_numpy(float), "event": obs["relapse"].to_numpy(), "shift": obs["known"].to_numpy()}
    theirs = Referee()("globaltest_gt", x=adata.X, sets=[np.arange(1, 31)], null=np.ones((40, 1)), model=model, **given)
    for column, values in theirs.items():
        np.testing.assert_allclose(table[column], values, rtol=1e-4)


def test_an_offset_is_a_known_part_of_the_outcome():
    adata, sets = with_offset(), {"a": gene_names(30)}
    adata.obs["rest"] = adata.obs["dose"] - adata.obs["known"]
    table = tl.global_test(adata, sets, Design("dose"), offset="known", key_added="kept")
    pd.testing.assert_frame_equal(table, tl.global_test(adata, sets, Design("rest")))
    assert adata.uns["kept"]["params"]["offset"] == "known"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"offset": "known"}, "Name that"),
        ({"offset": "stage", "model": "logistic"}, "'stage'"),
        ({"focus_level": 10}, "needs the graph"),
        ({"focus_level": 10, "permutations": 100}, "do not go with"),
        ({"comparative": 10, "directional": True}, "neither"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(ValueError, match=message):
        tl.global_test(with_offset(), {"a": gene_names(30)}, GROUPS, **options)


def test_gene_scores_and_each_directions_fdr_are_gsas():
    needs_r("GSA")
    adata, sets = simulate.study(), simulate.sets()
    positions, groups = [adata.var_names.get_indexer(s) + 1 for s in sets.values()], 1 + np.arange(24) % 2
    theirs = Referee()("gsa_listed", x=adata.X.T, groups=groups, sets=positions)
    ours = tl.gsa_gene_scores(adata, sets, GROUPS, next(iter(sets)))
    assert ours["gene"].tolist() == adata.var_names[theirs["gene"] - 1].tolist()
    np.testing.assert_allclose(ours["score"], theirs["score"], atol=5e-4)
    # The agreement cases check the p-values, and that padj_up and padj_down are this adjustment of them.
    for way, listed in (("up", theirs["positive"]), ("down", theirs["negative"])):
        # GSA lets only the sets of one sign lower each other's rates, which matters for rates over a half.
        clear = listed["padj"] < 0.5
        ours = benjamini_hochberg(theirs[way])[listed["set"] - 1]
        np.testing.assert_allclose(ours[clear], listed["padj"][clear], atol=1e-4)
