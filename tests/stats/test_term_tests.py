from math import comb

import numpy as np
import pytest
from scipy import sparse, stats

from pygsa.stats.graphs.decorrelation import ALGORITHMS, Algorithm
from pygsa.stats.graphs.term_tests import TESTS
from pygsa.stats.per_set.counts import hypergeometric
from tests import ontologies


def pval(test, scores, members, removed=()):
    members, removed = (sparse.csr_array(np.isin(np.arange(len(scores)), genes)[None]) for genes in (members, removed))
    return TESTS[test](members, np.array([scores], dtype=float)).without(np.array([0]), removed)[1].item()


@pytest.mark.parametrize("seed", range(10))
def test_score_tests_match_scipy_after_removal(seed):
    rng = np.random.default_rng(seed)
    scores, size = rng.normal(size=60), rng.integers(6, 55)
    scores[:size] += 0.3
    inside, outside = scores[3:size], scores[size:]
    ks = stats.ks_2samp(inside, outside, alternative="less", method="exact")
    t = stats.ttest_ind(inside, outside, equal_var=False, alternative="greater")
    assert pval("ks", scores, range(size), range(3)) == pytest.approx(ks.pvalue, rel=1e-10)
    assert pval("t", scores, range(size), range(3)) == pytest.approx(t.pvalue, rel=1e-10)


def test_the_ks_tail_keeps_its_digits():
    assert pval("ks", -np.arange(150), range(50)) == pytest.approx(1 / comb(150, 50), rel=1e-12, abs=0)


def test_tied_genes_enter_the_ks_test_together():
    scores = [3, 2, 2, 2, 2, 1, 1, 0]
    assert pval("ks", scores, [1, 2]) == pval("ks", scores, [3, 4]) == pval("ks", [8, 7, 6, 5, 4, 3, 2, 1], [3, 4])


def test_a_lone_gene_on_either_side_is_tested_by_its_rank():
    scores = np.arange(9)
    assert pval("t", scores, [8]) == pval("t", scores, range(1, 9)) == 1 / 10
    assert pval("t", scores, [0]) == pval("t", scores, range(8)) == 9 / 10


@pytest.mark.parametrize("test", ["ks", "t"])
def test_an_empty_side_gives_one(test):
    assert pval(test, range(5), range(5)) == pval(test, range(5), [3, 4], [3, 4]) == 1


@pytest.mark.parametrize(
    "method",
    [Algorithm(name, cutoff=0.1) for name in ALGORITHMS]
    + [Algorithm(name, test, cutoff=0.1) for name in ("elim", "lea", "weight01") for test in ("ks", "t")],
    ids=str,
)
def test_batches_of_draws_and_parts_of_the_graph_change_nothing(method):
    ontology, rng = ontologies.random(), np.random.default_rng(0)
    graph, members = ontology.graph(ontology.names), ontology.incidence
    values = rng.normal(size=(4, members.shape[1]))
    values = values > 0.8 if method.test == "fisher" else values
    singly = np.vstack([method.pvals(graph, TESTS[method.test](members, row[None])) for row in values])
    wanted = np.isin(np.arange(len(graph)), [12, 25, 60])
    needed = method.needed_for(graph, wanted)
    batch = method.pvals(graph.take(needed), TESTS[method.test](members[needed], values))
    np.testing.assert_allclose(batch[:, wanted[needed]], singly[:, wanted], rtol=1e-12)
    np.testing.assert_allclose(method.pvals(graph, TESTS[method.test](members, values)), singly, rtol=1e-12)


def test_a_table_has_the_same_pvalue_to_the_last_bit_in_any_batch():
    rng = np.random.default_rng(0)
    sizes = rng.integers(5, 500, 3000)
    hits = rng.binomial(sizes, 0.05)
    together = hypergeometric(hits, sizes, 300, 8000)
    for count in (1, 7, 200):
        np.testing.assert_array_equal(hypergeometric(hits[:count], sizes[:count], 300, 8000), together[:count])
