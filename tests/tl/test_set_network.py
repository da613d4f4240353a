from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

from pygsa import tl
from tests import results, simulate

GENES = simulate.gene_names(60)
DEFINITIONS = {
    "overlap": lambda a, b: len(a & b) / min(len(a), len(b)),
    "jaccard": lambda a, b: len(a & b) / len(a | b),
    "kappa": lambda a, b: cohen_kappa_score([g in a for g in GENES], [g in b for g in GENES]),
}


def random_sets(count, seed=0):
    rng = np.random.default_rng(seed)
    return {f"s{i}": set(rng.choice(GENES, rng.integers(3, 25), replace=False)) for i in range(count)}


def linked(network):
    return {(source, target): value for source, target, value, _ in network.edges.itertuples(index=False)}


@pytest.mark.parametrize("similarity", DEFINITIONS)
def test_links_follow_the_definitions(similarity):
    sets = random_sets(16)
    values = {(a, b): DEFINITIONS[similarity](sets[a], sets[b]) for a, b in combinations(sets, 2)}
    network = tl.set_network(results.table(sets), similarity=similarity, threshold=0.151, universe=GENES)
    assert len(network.edges) > 5
    assert linked(network) == pytest.approx({pair: value for pair, value in values.items() if value >= 0.151})


def test_every_set_joins_its_closest_stronger_representative_and_no_two_of_those_are_linked():
    sets = random_sets(600)  # more than one block
    network = tl.set_network(results.table(sets), similarity="jaccard", threshold=0.3)
    leaders = []
    for name, theme, represents in network.nodes[["theme", "representative"]].itertuples():
        near = [DEFINITIONS["jaccard"](sets[name], sets[leader]) for leader in leaders]
        assert represents == (max(near, default=0) < 0.3)
        assert theme == (len(leaders) if represents else np.argmax(near)) + 1
        leaders += [name] * represents
    assert list(network.themes["gene_set"]) == leaders
    assert network.themes["sets"].sum() == 600 > len(leaders)


def test_a_set_between_two_themes_does_not_merge_them():
    network = tl.set_network(results.table({"A": "abcd", "B": "wxyz", "bridge": "cbwxy", "a": "dc"}))
    assert list(network.nodes["theme"]) == [1, 2, 2, 1]
    assert list(network.themes["genes"]) == ["c;d;a;b", "w;x;y;z;c;b"]


def test_opposite_directions_are_not_linked():
    table = results.table(dict.fromkeys("ABC", "xy"), direction=["up", "down", "mixed"])
    assert set(linked(tl.set_network(table))) == {("A", "C"), ("B", "C")}


def test_whole_sets_can_be_compared_within_a_universe():
    table, sets = results.table({"A": "a", "B": "b"}), {"B": list("bcdz"), "A": list("acdy"), "C": list("pq")}
    assert linked(tl.set_network(table)) == {}
    assert linked(tl.set_network(table, sets, similarity="jaccard")) == {("A", "B"): 2 / 6}
    assert linked(tl.set_network(table, sets, similarity="jaccard", universe=list("abcd"))) == {("A", "B"): 2 / 4}


def test_kappa_counts_the_genes_of_rows_that_are_not_significant():
    sets = {"A": set(GENES[:10]), "B": set(GENES[2:12]), "rest": set(GENES)}
    network = tl.set_network(results.table(sets, padj=[0.01, 0.01, 1]), similarity="kappa")
    assert linked(network) == pytest.approx({("A", "B"): DEFINITIONS["kappa"](sets["A"], sets["B"])})


@pytest.mark.parametrize("similarity", DEFINITIONS)
def test_identical_sets_link_and_empty_ones_do_not(similarity):
    table = results.table({"A": "xy", "B": "xy", "C": "", "D": ""})
    assert linked(tl.set_network(table, similarity=similarity)) == {("A", "B"): 1}


def test_a_theme_spans_levels_and_accessions_get_their_description():
    table = results.table({"GO:0006915": "xy", "P53": "z", "WP4": "q"}, description=["apoptosis", "na", "http://a.b"])
    network = tl.set_network(results.by_level(B=table, T=table))
    assert network.themes[["label", "sets"]].to_dict("list") == {"label": ["apoptosis", "P53", "WP4"], "sets": [2] * 3}


def test_graphml_keeps_names_types_and_links(tmp_path):
    table = results.table(dict.fromkeys(results.AWKWARD, "xy"), description="a\x0bb", effect=[np.inf, np.nan, 1, 2])
    tl.set_network(table).write_graphml(tmp_path / "network.graphml")
    graph = nx.read_graphml(tmp_path / "network.graphml")
    nodes = pd.DataFrame(dict(graph.nodes(data=True)).values())
    assert tuple(nodes["name"]) == results.AWKWARD
    assert list(nodes["pval"]) == list(table["pval"])
    assert list(nodes["representative"]) == [True, False, False, False]
    np.testing.assert_array_equal(nodes["effect"], table["effect"])
    assert ">Infinity<" in (tmp_path / "network.graphml").read_text(encoding="utf-8")
    assert [(edge["similarity"], edge["shared"]) for *_, edge in graph.edges(data=True)] == [(1.0, 2)] * 6


@pytest.mark.parametrize("sets", [None, {"A": ["x"]}])
def test_an_empty_network_keeps_its_columns(tmp_path, sets):
    table = results.table({"A": "x"})
    empty, full = tl.set_network(table.head(0), sets), tl.set_network(table, sets)
    assert [list(part) for part in vars(empty).values()] == [list(part) for part in vars(full).values()]
    empty.write_graphml(tmp_path / "empty.graphml")
    assert len(nx.read_graphml(tmp_path / "empty.graphml")) == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"similarity": "dice"}, "kappa"),
        ({"threshold": 0}, "threshold"),
        ({"sets": {"other": ["x"]}}, "no set called 'A'"),
        ({"universe": ["ENSG1"]}, "ENSG1"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        tl.set_network(results.table({"A": "x"}), **options)
