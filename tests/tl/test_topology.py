import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from scipy.sparse import csgraph

from pygsa import Pathways, tl
from pygsa.stats.graphs.topology import PairSums, accumulation_weights, pair_weights
from tests import simulate
from tests.simulate import GROUPS, gene_names


def weights(edges):
    graph = Pathways({"p": edges}).graph("p")
    solved = accumulation_weights(graph.signs)
    return solved if solved is None else dict(zip(graph.genes, solved, strict=True))


def changed(effects, genes=200):
    table = pd.DataFrame({"effect": 0.0, "padj": 1.0}, index=gene_names(genes))
    table.loc[list(effects)] = [[effect, 0.001] for effect in effects.values()]
    return table


def random_pathways(count, genes, size, seed=0):
    rng = np.random.default_rng(seed)

    def edges():
        names = rng.choice(gene_names(genes), size, replace=False)
        return [(names[rng.integers(i)], names[i], rng.choice([1, 1, -1])) for i in range(1, size) for _ in range(2)]

    return Pathways({f"p{i}": edges() for i in range(count)})


def test_accumulation_on_graphs_solved_by_hand():
    assert weights([("a", "b", 1), ("b", "c", 1)]) == {"a": 2, "b": 1, "c": 0}
    assert weights([("a", "b", 1), ("a", "c", -1), ("b", "d", 1), ("c", "d", 0)]) == {"a": 0.5, "b": 1, "c": 0, "d": 0}
    # a → b ⊣ a: a change of 1 in a settles at a = b = 1/2, and in b at a = -1/2, b = 1/2.
    assert weights([("a", "b", 1), ("b", "a", -1)]) == {"a": 0, "b": -1}
    assert weights([("a", "b", 1), ("b", "a", 1)]) is None


def test_spia_agrees_with_enumerating_every_placement():
    chain = Pathways({"p": [(f"g{i}", f"g{i + 1}", 1) for i in range(4)]})
    table = changed({"g0": 2.0, "g2": 1.0, "g50": -1.5})
    row = tl.spia(table, chain, min_size=1, permutations=40_000, max_permutations=40_000).iloc[0]
    null = [
        np.dot(w, v) for w in itertools.permutations(range(5), 2) for v in itertools.product([2, 1, -1.5], repeat=2)
    ]
    assert row["pval_perturbation"] == pytest.approx(2 * np.mean(np.array(null) >= 10), abs=0.008)
    assert row["pval_ora"] == pytest.approx(stats.hypergeom.sf(1, 200, 5, 3))
    product = row["pval_ora"] * row["pval_perturbation"]
    assert row["pval"] == pytest.approx(product - product * np.log(product))
    assert (row["direction"], row["genes"], row["component"]) == ("up", "g0;g2", "g0;g2;g1")


def test_a_change_upstream_outscores_the_same_change_scattered():
    tree = Pathways({"p": [(f"g{(i - 1) // 2}", f"g{i}", 1) for i in range(1, 63)]})
    upstream, scattered = (
        tl.spia(changed({f"g{i}": 2.0 for i in genes}), tree).iloc[0] for genes in ([0, 1, 2, 3], [9, 20, 40, 55])
    )
    assert upstream["pval_ora"] == scattered["pval_ora"]
    assert upstream["pval"] < scattered["pval"] / 20 and upstream["statistic"] > scattered["statistic"]


def test_a_singular_pathway_gets_a_note_and_over_representation_alone():
    row = tl.spia(changed({"g0": 1.0}), Pathways({"p": [("g0", "g1", 1), ("g1", "g0", 1)]}), min_size=1).iloc[0]
    assert row["pval"] == row["pval_ora"] == pytest.approx(0.01) and "loop" in row["note"]


def test_unmeasured_genes_pass_the_signal_on():
    pathway = Pathways({"p": [("g0", "hidden", 1), ("hidden", "g1", 1)]}, {"p": gene_names(9)})
    assert tl.spia(changed({"g0": -1.5}), pathway, min_size=1)["statistic"].item() == -3


def test_null_p_values_are_uniform():
    pathways, rng = random_pathways(400, 4000, 40), np.random.default_rng(1)
    table = changed({gene: rng.normal() for gene in gene_names(1200)}, 4000)
    result = tl.spia(table, pathways, max_permutations=1000)
    assert stats.kstest(result["pval_perturbation"], "uniform").pvalue > 0.01
    assert (result["pval"] < 0.05).mean() < 0.07
    adata = simulate.study(genes=4000, shift=0)
    for result in (
        tl.scorepage(adata, pathways, GROUPS, max_permutations=1000),
        tl.spia(adata, pathways, GROUPS, fraction=0.2, permute="samples", permutations=300, max_permutations=300),
    ):
        assert stats.kstest(result["pval"], "uniform").pvalue > 0.01


@pytest.mark.parametrize(
    ("similarity", "measure"),
    [
        ("correlation", lambda a, b: np.corrcoef(a, b)[0, 1]),
        ("covariance", lambda a, b: np.cov(a, b)[0, 1]),
        ("cosine", lambda a, b: a @ b / np.sqrt((a @ a) * (b @ b))),
        ("dot", np.dot),
    ],
)
def test_scorepage_weights_pairs_by_inverse_distance(adata, similarity, measure):
    pathway = Pathways({"p": [("g0", "g1", 1), ("g2", "hidden", 0), ("hidden", "g1", -1)]}, {"p": ["g3"]})
    distances = {(0, 1): 1, (1, 2): 2, (0, 2): 3, (0, 3): 10, (1, 3): 10, (2, 3): 10}
    expected = np.average(
        [measure(*adata.X.T[list(pair)]) for pair in distances], weights=[1 / d for d in distances.values()]
    )
    table = tl.scorepage(adata, pathway, GROUPS, similarity=similarity, min_size=1, permutations=10)
    assert table["statistic"].item() == pytest.approx(expected)


@pytest.mark.parametrize("similarity", ["correlation", "dot"])
def test_scorepage_draws_that_equal_the_pathway_tie_with_it(adata, similarity):
    genes = gene_names(30)
    clique = Pathways({"p": [(*pair, 0) for pair in itertools.combinations(genes, 2)]})
    row = tl.scorepage(adata, clique, GROUPS, similarity=similarity, mask=genes, permutations=100).iloc[0]
    assert (row["pval"], row["effect"]) == (1, 0)


@pytest.mark.parametrize("factors", [0, 6])
def test_a_scorepage_pvalue_too_small_to_count_is_near_the_exact_one(factors):
    adata, rng = simulate.study(60, 40, shift=0), np.random.default_rng(0)
    adata.X = 7 + rng.normal(size=adata.shape) + 0.5 * rng.normal(size=(60, factors)) @ rng.normal(size=(factors, 40))
    fives, correlations = np.array(list(itertools.combinations(range(40), 5))), np.corrcoef(adata.X.T)
    scores = sum(correlations[one, other] for one, other in itertools.combinations(fives.T, 2))
    members = {"twentieth": adata.var_names[fives[np.argsort(-scores)[19]]], "large": adata.var_names[:35]}
    cliques = {name: [(*pair, 1) for pair in itertools.combinations(genes, 2)] for name, genes in members.items()}
    row = tl.scorepage(adata, Pathways(cliques), GROUPS, min_size=5, normalize=False).iloc[0]
    assert 0.5 < row["pval"] / (20 / len(fives)) < 2
    assert row["pval"] < 1 / row["permutations"]


def test_pair_weights_and_their_sums_on_graphs_of_many_sizes():
    rng, weights = np.random.default_rng(0), []
    for nodes in (1, 2, 24, 40, 150):
        links = sparse.csr_array(np.triu(rng.random((nodes, nodes)) < 2.4 / nodes, 1))
        links, measured = links + links.T, np.arange(nodes) % 5 < 4
        distances = csgraph.shortest_path(links.toarray())[np.ix_(measured, measured)].clip(1, 10)
        expected = np.tril(1 / distances, -1)
        weights.append(pair_weights(links, measured))
        np.testing.assert_allclose(weights[-1] * expected.sum(), expected)
    profiles, lists = rng.normal(size=(200, 5)), rng.integers(200, size=(3, 130))
    grams = profiles[lists] @ profiles[lists].mT
    expected = [(own * grams[:, : len(own), : len(own)]).sum(axis=(1, 2)) for own in weights]
    np.testing.assert_allclose(PairSums(weights)(profiles, lists).T, expected)


def test_plain_sets_are_refused(adata, sets):
    with pytest.raises(ValueError, match="read_pathways"):
        tl.scorepage(adata, sets, GROUPS)


def test_pathways_can_be_renamed_and_subset():
    pathways = Pathways({"p": [(1, 2, 1), (1, 2, 1), (2, 3, 1), (2, 3, -1), (3, 3, 1)], "q": [(4, 5, -1)]})
    renamed = pathways.rename({1: "A", "2": "B"}).subset(["p"])
    assert renamed.edges().to_numpy().tolist() == [["p", "A", "B", 1], ["p", "B", "3", 0]]
    with pytest.raises(ValueError, match="sign 1, -1 or 0"):
        Pathways({"p": [("a", "b", "up")]})
