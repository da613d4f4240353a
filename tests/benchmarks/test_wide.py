"""Every set test at its defaults and on one thread and two; those and the other tools at ten times the size."""

from functools import cache, partial

import pytest

from pygsa import tl
from pygsa.analysis.scores.scorers import SCORERS
from pygsa.methods import METHODS
from pygsa.tl.lineup import Entry
from tests.benchmarks import jobs
from tests.benchmarks.test_core import fixed
from tests.memory import peak_bytes

NAMES = [name for name in METHODS if name not in ("topgo", "spia", "scorepage")]
BASE = {"samples": 40, "genes": 2000, "set_count": 1000}
ON_GENES = {
    "gene_stats": lambda job: tl.gene_stats(job.adata, job.design),
    "pca": lambda job: tl.pca(job.adata, 10),
    "hclust": lambda job: tl.hclust(job.adata),
    "kmeans": lambda job: tl.kmeans(job.adata, 3),
    "pls": lambda job: tl.pls(job.adata, "subtype"),
    "pls, sparse": lambda job: tl.pls(job.adata, "subtype", keep=50),
    "cca, ridge": lambda job: tl.cca(job.adata, job.adata[:, :10].to_df(), method="ridge"),
    "cca, sparse": lambda job: tl.cca(job.adata, job.adata[:, :10].to_df(), method="sparse"),
}
ON_SETS = {
    "gene_influence": lambda job: tl.gene_influence(job.adata, job.sets, job.design),
    "mediate": lambda job: tl.mediate(job.adata, job.sets, job.design, outcome="age"),
    **{f"score, {name}": lambda job, name=name: tl.score(job.adata, job.sets, method=name) for name in SCORERS},
}
simulated = cache(jobs.simulated)


def call(name, job, **options):
    if name == "gsea_preranked":
        return partial(tl.gsea_preranked, job.ranking, job.sets, **options)
    options |= {"fraction": 0.05} if name == "ora" else {}
    return partial(getattr(tl, name), job.adata, job.sets, job.design, **options)


def count(name, permutations):
    if name == "gsea_preranked":
        return {}
    return fixed(permutations) if Entry(METHODS[name]).defaults.get("permutations") else {}


@pytest.mark.parametrize("name", NAMES)
def test_defaults(race, job, name):
    race(f"defaults: {name}", "pygsa", call(name, job))


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(
    ("name", "permutations"),
    [
        ("gsea_preranked", None),
        ("gsea", 1000),
        *((name, n) for name in ("gsa", "roast", "mean_test", "global_test") for n in (1000, 10_000)),
        ("kernel_test", 10_000),
        ("pca_test", 10_000),
    ],
)
def test_threads(race, job, name, permutations, threads):
    work, options = (f"{name}, {permutations:,} draws", fixed(permutations)) if permutations else (name, {})
    race(f"threads: {work}", str(threads), call(name, job, n_jobs=threads, **options), seconds=2)


@pytest.mark.parametrize("larger", ["base", *BASE])
@pytest.mark.parametrize("name", [*NAMES, *ON_SETS, *ON_GENES])
def test_scaling(race, benchmark, name, larger):
    if name in ON_GENES and larger == "set_count":
        pytest.skip("it takes no sets")
    if name == "score, mlm" and larger == "set_count":
        pytest.skip("it needs more genes than sets")
    job = simulated(**{key: size * (10 if key == larger else 1) for key, size in BASE.items()})
    test = call(name, job, **count(name, 1000)) if name in NAMES else partial((ON_SETS | ON_GENES)[name], job)
    race(f"scaling: {name}", larger, test, seconds=0.5)
    benchmark.extra_info["peak_bytes"] = peak_bytes(test)
