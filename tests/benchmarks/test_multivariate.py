"""Cross-validated PLS and DIANA beside R and scikit-learn, and the CCAs on their own."""

import pytest
import sklearn
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import cross_val_predict

import pygsa
from tests.benchmarks import jobs
from tests.simulate_blocks import linked
from tests.with_r import r_call

SAMPLES, GENES, TREE_GENES, COMPONENTS, FOLDS = 100, 20_000, 2_000, 5, 10


@pytest.fixture(scope="module")
def blocks():
    return linked(SAMPLES, GENES, 10)


@pytest.fixture(params=[1, 10], ids=["1 response", "10 responses"])
def regression(request, blocks):
    work = f"PLS, {FOLDS} folds, {request.param} response{'s' * (request.param > 1)}"
    return work, blocks, blocks.obsm["lipids"].iloc[:, : request.param]


@pytest.fixture(scope="module")
def genes():
    return jobs.simulated(SAMPLES, TREE_GENES, 1).adata


def test_pls(race, regression):
    work, adata, y = regression
    race(work, "pygsa", lambda: pygsa.tl.pls(adata, y, n_components=COMPONENTS, folds=FOLDS))


def test_pls_in_r(race, regression):
    work, adata, y = regression
    call = r_call("pls_cross_validation", x=adata.X, y=y.to_numpy(), count=COMPONENTS, folds=FOLDS)
    race(work, "pls", call, at_least=5, rounds=3, version=call.version)


def test_pls_in_scikit_learn(race, regression):
    work, adata, y = regression

    def call():
        model = PLSRegression(COMPONENTS).fit(adata.X, y)
        return model, cross_val_predict(model, adata.X, y, cv=FOLDS)

    race(work, "scikit-learn", call, at_least=2, rounds=3, version=sklearn.__version__)


def test_diana(race, genes):
    race("DIANA", "pygsa", lambda: pygsa.tl.hclust(genes, axis="genes", linkage="diana"))


def test_diana_in_r(race, genes):
    call = r_call("cluster_diana", x=genes.X.T)
    race("DIANA", "cluster", call, at_least=2, version=call.version)


@pytest.mark.parametrize("method", ["ridge", "sparse"])
def test_tuned_cca(race, blocks, method):
    race(f"{method} CCA, tuned and tested", "pygsa", lambda: pygsa.tl.cca(blocks, "lipids", method=method), rounds=2)
