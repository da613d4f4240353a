"""The mean test, mediation, and the tools that run or combine several tests."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

from pygsa import tl
from pygsa.r._referee import null_matrix, set_indices
from tests.benchmarks.in_r import prepared
from tests.benchmarks.test_core import fixed
from tests.with_r import r_call

MEAN, MEDIATE = "Mean test, 1,000 gene permutations, up to 200 sets", "Mediation, up to 200 sets"


@pytest.fixture(scope="module")
def few(job):
    """Sets spread over the collection: R takes them one at a time."""
    sets = prepared(job)[1]
    return sets.take(np.arange(0, len(sets), -(-len(sets) // 200)))


@pytest.fixture(scope="module")
def with_outcome(job):
    adata = job.adata.copy()
    adata.obs["marker"] = np.random.default_rng(0).normal(size=adata.n_obs)
    return adata


def test_mean_test(race, job, few):
    race(MEAN, "pygsa", partial(tl.mean_test, job.ranking, job.sets.subset(few.names), **fixed(1000)))


def test_mean_test_limma(race, job, few):
    statistics = job.ranking[few.genes].to_numpy()
    call = r_call("limma_gene_set_test", statistics=statistics, sets=set_indices(few), draws=1000)
    race(MEAN, "limma::geneSetTest", call, at_least=10, version=call.version)


@pytest.mark.parametrize("option", [{"aggregate": "median"}, {"transform": "rank"}], ids=["median", "rank"])
def test_mean_test_options(race, job, option):
    call = partial(tl.mean_test, job.adata, job.sets, job.design, **option, **fixed(1000))
    race(f"mean_test, {', '.join(option.values())}, 1,000 permutations", "pygsa", call)


def test_mediate(race, job, few, with_outcome):
    race(MEDIATE, "pygsa", partial(tl.mediate, with_outcome, job.sets.subset(few.names), job.design, outcome="marker"))


def test_mediate_lm(race, job, few, with_outcome):
    study = prepared(job)[0]
    columns = {"exposure": study.model.outcome, "outcome": with_outcome.obs["marker"].to_numpy()}
    inputs = {"x": study.x, "sets": set_indices(few), "nuisance": null_matrix(study.model), **columns}
    call = r_call("mediation_by_lm", **inputs, summary="mean", confidence=0.95)
    race(MEDIATE, "our own R script around lm", call, at_least=2, version=call.version)


@pytest.mark.parametrize(
    ("work", "tool", "options"),
    [
        ("two_stage", tl.two_stage, {}),
        ("compare, seven methods, 1,000 permutations", tl.compare, fixed(1000)),
        ("calibrate, ora and camera, 20 rounds", tl.calibrate, {"methods": ["ora", "camera"], "rounds": 20}),
    ],
    ids=["two_stage", "compare", "calibrate"],
)
def test_several_methods(race, job, work, tool, options):
    race(work, "pygsa", partial(tool, job.adata, job.sets, job.design, **options))


def test_compare_sets(race, job, few):
    race("compare_sets", "pygsa", partial(tl.compare_sets, job.adata, job.sets, job.design, few.names[0]))


def test_signatures(race, job):
    race("signatures", "pygsa", partial(tl.signatures, job.adata, job.design))


def test_cross_study(race, job):
    studies = dict.fromkeys(["first", "second"], (job.adata, job.design))
    race("cross_study, 1,000 permutations", "pygsa", partial(tl.cross_study, studies, **fixed(1000)))


@pytest.fixture(scope="module")
def tables(job):
    return {name: getattr(tl, name)(job.adata, job.sets, job.design) for name in ("camera", "fry")}


def test_combine_studies(race, tables):
    race("combine_studies", "pygsa", partial(tl.combine_studies, tables))


def test_overlap(race, tables):
    race("overlap", "pygsa", partial(tl.overlap, pd.concat(tables.values())))
