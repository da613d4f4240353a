"""The quick forms of the studies of error rates in cells, on simulated ones."""

import numpy as np
import pytest

from pygsa import GeneSets
from tests import simulate, simulate_cells
from validation import cell_questions


@pytest.fixture(scope="module")
def data():
    """Untreated cells whose donors differ in whole sets at once, as real donors do; the sets; and signed ones."""
    adata, genes, rng = (
        simulate_cells.cells(1600, 620, depth=1.5)[:, 20:],
        simulate.gene_names(620),
        np.random.default_rng(0),
    )
    sets = {f"s{start}": genes[start : start + 20] for start in range(20, 620, 20)}
    donors = adata.obs["donor"].factorize()[0]
    shares = np.repeat(np.exp(-rng.uniform(0, 0.7, (8, len(sets)))), 20, axis=1)
    adata = cell_questions.thinned(adata, lambda cell, gene: shares[donors[cell], gene], rng)
    network = {name: dict(zip(own, [1] * 17 + [-1] * 3, strict=True)) for name, own in sets.items()}
    return adata, GeneSets(sets), GeneSets(network)


@pytest.mark.parametrize("question", cell_questions.QUESTIONS)
def test_donors_as_replicates_hold_the_level(data, question):
    adata, *sets = data
    if question == "guides":
        adata = adata.copy()
        adata.obs["cell_type"] = "T"  # so that every guide has enough cells
    rates = cell_questions.percentages(adata, *sets, rounds=4, questions=[cell_questions.QUESTIONS[question]]).loc[
        question, "p < 0.05"
    ]
    if question == "activity":
        assert rates.pop("ULM scores, on cells") > 30
        rates.pop("ULM on the contrast")
    assert rates.max() < 9, rates


def test_random_clusters_have_few_sets(data):
    pytest.importorskip("scanpy")
    from validation import random_clusters

    rates = random_clusters.percentages(*data[:2], rounds=2, rankings=["wilcoxon", "pygsa's own"])
    assert rates["pval"].max(axis=None) < 7, rates
