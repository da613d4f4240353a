"""The global test beside globaltest, and the kernel, PCA and omnibus tests beside the global test."""

from dataclasses import replace

import pytest

from pygsa import tl
from pygsa.r._referee import null_matrix, set_indices
from pygsa.r.adapters._inside import question
from pygsa.r.adapters.global_test import focus_inputs
from tests import ontologies
from tests.benchmarks import jobs
from tests.benchmarks.in_r import prepared
from tests.with_r import r_call

WORK = {0: "Global test, asymptotic", 10_000: "Global test, 10,000 permutations"}
FOCUS = "Focus level of 10 atoms, immune response"


@pytest.mark.parametrize("permutations", WORK)
def test_global_test(race, job, permutations):
    count = {"permutations": permutations, "max_permutations": permutations or None}
    race(WORK[permutations], "pygsa", lambda: tl.global_test(job.adata, job.sets, job.design, **count))


@pytest.mark.parametrize(("permutations", "at_least"), [(0, 8), (10_000, 20)])
def test_globaltest(race, job, permutations, at_least):
    study, sets = prepared(job)
    question = {"outcome": study.model.outcome, "null": null_matrix(study.model), "model": "logistic"}
    call = r_call("globaltest_gt", x=study.x, sets=set_indices(sets), **question, permutations=permutations)
    race(WORK[permutations], "globaltest", call, at_least=at_least, version=call.version)


def test_gene_influence(race, job):
    race("gene_influence, every set", "pygsa", lambda: tl.gene_influence(job.adata, job.sets, job.design))


def largest_set(job):
    study, sets = prepared(job)
    members = sets.members(int(sets.sizes.argmax()))
    return study, members, list(sets.genes[members])


def test_gene_tree(race, job):
    genes = largest_set(job)[2]
    race("Inheritance, the largest set", "pygsa", lambda: tl.gene_tree(job.adata, genes, job.design))


def test_globaltest_inheritance(race, job):
    study, members, _ = largest_set(job)
    call = r_call(
        "globaltest_inheritance", x=study.x[:, members], **question(study.model, "logistic"), model="logistic"
    )
    race("Inheritance, the largest set", "globaltest", call, at_least=20, version=call.version)


@pytest.fixture(scope="module")
def immune():
    """The standard job, on a branch of the Gene Ontology."""
    if jobs.data_folder() is None:
        pytest.skip("simulated genes are not in the Gene Ontology")
    return replace(jobs.standard(), sets=ontologies.immune_response())


def focus_level(job):
    return tl.global_test(job.adata, job.sets, job.design, focus_level=10)


def test_focus_level(race, immune):
    race(FOCUS, "pygsa", lambda: focus_level(immune))


def test_globaltest_focus_level(race, immune):
    study, sets = prepared(immune)
    inputs = focus_inputs(sets, focus_level(immune).set_index("gene_set")["focus"][sets.names].to_numpy())
    call = r_call("globaltest_focus_level", x=study.x, **inputs, **question(study.model, "logistic"), model="logistic")
    race(FOCUS, "globaltest", call, at_least=20, version=call.version)


def test_pca_loadings(race, job):
    name = prepared(job)[1].names[0]
    race("pca_loadings", "pygsa", lambda: tl.pca_loadings(job.adata, job.sets, job.design, name))


@pytest.mark.parametrize("method", ["kernel_test", "pca_test", "omnibus"])
def test_heavier_tests(race, job, method):
    race(method, "pygsa", lambda: getattr(tl, method)(job.adata, job.sets, job.design))


@pytest.mark.parametrize(("method", "at_most"), [("kernel_test", 3), ("pca_test", 3), ("omnibus", 10)])
def test_global_test_as_yardstick(race, job, method, at_most):
    race(method, "our global_test", lambda: tl.global_test(job.adata, job.sets, job.design), at_least=1 / at_most)
