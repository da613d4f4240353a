"""Gene statistics, ora, gsea, gsa, camera, fry and roast beside R, whose inputs are loaded before its clock starts."""

from importlib.metadata import version

import numpy as np
import pytest

from pygsa import pp, tl
from pygsa.r._referee import design_matrix, set_indices
from pygsa.stats.threads import thread_count
from tests.benchmarks.in_r import prepared
from tests.with_r import r_call

PERMUTATIONS, ROTATIONS = 1000, 1999
ORA, GSEA, GSA = "Over-representation", "GSEA, 1,000 sample permutations", "GSA, 1,000 permutations"
MAX_T, MODERATED = "Max-T, 1,000 permutations", "The default test, `moderated_test`"
CAMERA, FRY, ROAST = "camera, estimated correlation", "fry", "roast, 1,999 rotations"


def fixed(count):
    return {"permutations": count, "max_permutations": count}


def named_sets(job):
    """The sets that pygsa tests, by name. R is spared the ones that the size limits drop."""
    sets = prepared(job)[1]
    return {name: sets.genes[sets.members(row)] for row, name in enumerate(sets.names)}


def test_gene_stats(race, job):
    race("Moderated t", "pygsa", lambda: tl.gene_stats(job.adata, job.design))


def test_gene_stats_limma(race, job):
    study = prepared(job)[0]
    call = r_call("limma_gene_table", x=study.x.T, design=design_matrix(study.model))
    race("Moderated t", "limma::eBayes", call, at_least=2, version=call.version)


def test_max_t(race, job):
    race(MAX_T, "pygsa", lambda: tl.gene_stats(job.adata, job.design, statistic="t", adjust="max_t"))


def test_max_t_multtest(race, job):
    study = prepared(job)[0]
    call = r_call("multtest_max_t", x=study.x.T, groups=study.model.outcome, permutations=PERMUTATIONS)
    race(MAX_T, "multtest::mt.maxT", call, at_least=10, version=call.version)


@pytest.fixture(scope="module")
def counts(job):
    adata = job.adata.copy()
    adata.X = np.random.default_rng(0).poisson(2.0**adata.X / 4).astype(float)
    return adata


def test_log_cpm(race, counts):
    race("TMM log-CPM", "pygsa", lambda: pp.log_cpm(counts, min_samples=3))


def test_log_cpm_edger(race, counts):
    call = r_call("edger_log_cpm", counts=counts.X.T, min_samples=3)
    race("TMM log-CPM", "edgeR", call, at_least=2, version=call.version)


def test_ora(race, job):
    picked = job.top_genes
    race(ORA, "pygsa", lambda: tl.ora(picked, job.sets, universe=job.adata.var_names))


def test_ora_fora(race, job):
    sets = {name: list(genes) for name, genes in job.sets.items()}
    call = r_call(
        "fgsea_fora", sets=sets, picked=job.top_genes, universe=job.adata.var_names, min_size=15, max_size=500
    )
    race(ORA, "fgsea::fora", call, at_least=2, version=call.version)


@pytest.mark.parametrize(
    ("work", "method", "options"),
    [
        (GSEA, "gsea", fixed(PERMUTATIONS)),
        (GSA, "gsa", fixed(PERMUTATIONS)),
        (CAMERA, "camera", {}),
        (MODERATED, "moderated_test", {}),
        (FRY, "fry", {}),
        (ROAST, "roast", fixed(ROTATIONS)),
    ],
    ids=["gsea", "gsa", "camera", "moderated_test", "fry", "roast"],
)
def test_pygsa(race, job, work, method, options):
    race(work, "pygsa", lambda: getattr(tl, method)(job.adata, job.sets, job.design, **options))


def test_gsea_fgsea(race, job):
    study = prepared(job)[0]
    inputs = {"x": study.x.T, "genes": job.adata.var_names, "labels": study.model.outcome, "sets": named_sets(job)}
    call = r_call("fgsea_label", **inputs, permutations=PERMUTATIONS, processes=thread_count(None))
    race(GSEA, "fgsea::fgseaLabel", call, at_least=10, version=call.version)


def test_gsa_gsa(race, job):
    study = prepared(job)[0]
    inputs = {"x": study.x.T, "genes": job.adata.var_names, "groups": study.model.outcome + 1, "sets": named_sets(job)}
    call = r_call("gsa_two_class", **inputs, permutations=PERMUTATIONS)
    race(GSA, "GSA::GSA", call, at_least=400, version=call.version)


@pytest.mark.parametrize("work", [CAMERA, MODERATED], ids=["camera", "moderated_test"])
def test_camera_limma(race, job, work):
    study = prepared(job)[0]
    inputs = {
        "x": study.x.T,
        "genes": job.adata.var_names,
        "sets": named_sets(job),
        "design": design_matrix(study.model),
    }
    call = r_call("limma_camera_by_name", **inputs)
    race(work, "limma::camera", call, at_least=2, version=call.version)


@pytest.mark.parametrize(
    ("work", "function", "options", "at_least"),
    [(CAMERA, "camera", {}, 2), (FRY, "fry", {}, 10), (ROAST, "mroast", {"rotations": ROTATIONS}, 100)],
    ids=["camera", "fry", "mroast"],
)
def test_limma(race, job, work, function, options, at_least):
    """limma is spared matching the sets to the genes, which pygsa's time includes."""
    study, sets = prepared(job)
    inputs = {"x": study.x.T, "sets": set_indices(sets), "design": design_matrix(study.model)}
    call = r_call(f"limma_{function}", **inputs, **options)
    race(work, f"limma::{function}, on matched sets", call, at_least=at_least, version=call.version)


@pytest.mark.parametrize("package", ["edgepython", "pylimma"])
@pytest.mark.parametrize(
    ("work", "function", "options", "at_least"),
    [(CAMERA, "camera", {"inter_gene_cor": None}, 2), (FRY, "fry", {}, 2), (ROAST, "mroast", {"nrot": ROTATIONS}, 10)],
    ids=["camera", "fry", "mroast"],
)
def test_python_ports(race, job, package, work, function, options, at_least):
    """They are timed if they happen to be installed. No extra brings them in, since they are under the GPL."""
    call, (study, sets) = getattr(pytest.importorskip(package), function), prepared(job)
    x, design = np.ascontiguousarray(study.x.T), design_matrix(study.model)
    index = {name: sets.members(row) for row, name in enumerate(sets.names)}
    contender = f"{package} {function}, on matched sets"
    race(work, contender, lambda: call(x, index, design, **options), at_least=at_least, version=version(package))
