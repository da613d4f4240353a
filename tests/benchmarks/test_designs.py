"""Repeated measures and weights beside limma, and what many contrasts, missing values and signs cost."""

from importlib.metadata import version

import numpy as np
import pytest

from pygsa import Design, GeneSets, tl
from pygsa.r._referee import design_matrix
from tests.simulate import one_study
from tests.with_r import r_call

SUBJECTS, VOOM = "Repeated measures, three rows a subject", "voom with quality weights"
PLAIN_VOOM = "voom, from counts to moderated t"
TESTS = ("gene_stats", "moderated_test", "camera")


def with_columns(job):
    """The job's samples, with made-up subjects of three rows, 21 arms and two sides."""
    adata, row = job.adata.copy(), np.arange(job.adata.n_obs)
    adata.obs = adata.obs.assign(person=row // 3, arm=[f"a{i % 21}" for i in row], side=row // 3 % 2 == 1)
    return adata


def as_counts(job):
    adata = with_columns(job)
    means = 2 ** np.clip(adata.X - np.median(adata.X) + 8, 5, 16)
    adata.X = np.random.default_rng(0).poisson(means).astype(float)
    return adata


def run(name, adata, job, design):
    return lambda: getattr(tl, name)(adata, *[job.sets] * (name != "gene_stats"), design)


def test_subjects(race, job):
    race(
        SUBJECTS, "pygsa", run("gene_stats", with_columns(job), job, Design("side", subject="person", independent=True))
    )


def test_subjects_limma(race, job):
    study = one_study(with_columns(job), Design("side", independent=True))
    inputs = {"x": study.x.T, "design": design_matrix(study.model), "block": study.obs["person"].to_numpy()}
    call = r_call("limma_duplicate_correlation", **inputs, with_fit=True)
    race(SUBJECTS, "limma::duplicateCorrelation", call, at_least=20, version=call.version)


def test_voom(race, job):
    race(PLAIN_VOOM, "pygsa", run("gene_stats", as_counts(job), job, Design("side", weights="voom", independent=True)))


@pytest.mark.parametrize("package", ["edgepython", "pylimma"])
def test_voom_python_ports(race, job, package):
    """Each is spared the steps that it lacks, and filtering the genes. See ``test_core.test_python_ports``."""
    port, adata = pytest.importorskip(package), as_counts(job)
    study = one_study(adata, Design("side", independent=True))
    counts, design = np.ascontiguousarray(adata[:, study.genes].X.T), design_matrix(study.model)

    def edgepython():
        return port.voom(counts, design, lib_size=counts.sum(axis=0) * port.calc_norm_factors(counts))

    def pylimma():
        logs = port.voom(counts, design)
        return port.e_bayes(port.lm_fit(logs["E"], design, weights=logs["weights"]))

    call, spared = (edgepython, "moderation") if package == "edgepython" else (pylimma, "TMM")
    race(PLAIN_VOOM, f"{package} voom, without {spared}", call, at_least=2, version=version(package))


def test_voom_quality(race, job):
    race(
        VOOM, "pygsa", run("gene_stats", as_counts(job), job, Design("side", weights="voom_quality", independent=True))
    )


def test_voom_quality_limma(race, job):
    adata = as_counts(job)
    study = one_study(adata, Design("side", independent=True))
    call = r_call("limma_voom", counts=adata[:, study.genes].X.T, design=design_matrix(study.model), quality=True)
    race(VOOM, "limma::voomWithQualityWeights", call, at_least=5, version=call.version)


@pytest.mark.parametrize("name", TESTS)
def test_twenty_contrasts(race, job, name):
    design = Design("arm", reference="a0", independent=True)
    race(f"{name}, twenty contrasts", "pygsa", run(name, with_columns(job), job, design))


@pytest.mark.parametrize("name", TESTS)
def test_one_contrast(race, job, name):
    design = Design.formula("~ arm", test="arm[T.a1]", independent=True)
    race(f"{name}, twenty contrasts", "one contrast", run(name, with_columns(job), job, design), at_least=1 / 4)


@pytest.mark.parametrize("name", TESTS)
def test_a_fifth_missing(race, job, name):
    adata = job.adata.copy()
    adata.X = np.where(np.random.default_rng(0).random(adata.shape) < 0.2, np.nan, adata.X)
    race(f"{name}, a fifth missing", "pygsa", run(name, adata, job, job.design))


@pytest.mark.parametrize("name", TESTS)
def test_none_missing(race, job, name):
    race(f"{name}, a fifth missing", "none missing", run(name, job.adata, job, job.design), at_least=1 / 5)


@pytest.fixture(scope="module")
def signed(job):
    """The job's sets, with weights of which a quarter are negative."""
    members = job.sets.to_frame()
    return GeneSets.from_frame(members.assign(weight=np.random.default_rng(0).uniform(-1, 3, len(members))))


@pytest.mark.parametrize("name", ["moderated_test", "camera", "fry", "gsea_preranked"])
def test_signed(race, job, signed, name):
    given = (job.ranking, signed) if name == "gsea_preranked" else (job.adata, signed, job.design)
    race(f"{name}, signed sets", "pygsa", lambda: getattr(tl, name)(*given))
