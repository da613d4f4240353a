"""Every set test at its defaults, with covariates, on one thread and at ten times the size; and the first call."""

import os
import subprocess
import sys
from dataclasses import replace
from functools import cache, partial

import pytest

from pygsa import io, tl
from pygsa.methods import METHODS
from tests.benchmarks import jobs
from tests.benchmarks.test_core import fixed

NAMES = [name for name in METHODS if name not in ("topgo", "spia", "scorepage")]
BASE = {"samples": 40, "genes": 2000, "set_count": 1000}
simulated = cache(jobs.simulated)


def call(name, job, design=None, **options):
    if name == "gsea_preranked":
        return partial(tl.gsea_preranked, job.ranking, job.sets, **options)
    options |= {"fraction": 0.05} if name == "ora" else {}
    return partial(METHODS[name].function, job.adata, job.sets, design or job.design, **options)


def few_rounds(name):
    """Tests that sample on for seconds are timed once."""
    return 1 if name in ("gsea", "gsa") else 2


def fixed_count(name):
    return fixed(1000) if METHODS[name].defaults.get("permutations") and name != "gsea_preranked" else {}


@pytest.mark.parametrize("name", NAMES)
def test_settings(race, job, name):
    race(f"settings: {name}", "defaults", call(name, job), rounds=few_rounds(name))


@pytest.mark.parametrize("name", [name for name in NAMES if name != "gsea_preranked"])
def test_covariates(race, job, name):
    race(
        f"settings: {name}",
        "two covariates",
        call(name, job, replace(job.design, covariates=["sex", "age"])),
        rounds=few_rounds(name),
    )


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("name", ["gsea", "gsea_preranked", "gsa", "roast", "mean_test"])
def test_threads(race, job, name, threads):
    race(f"threads: {name}", str(threads), call(name, job, n_jobs=threads, **fixed_count(name)), rounds=3)


@pytest.mark.parametrize("larger", ["base", *BASE])
@pytest.mark.parametrize("name", NAMES)
def test_scaling(race, name, larger):
    job = simulated(**{key: size * (10 if key == larger else 1) for key, size in BASE.items()})
    race(f"scaling: {name}", larger, call(name, job, **fixed_count(name)), rounds=2)


@pytest.fixture(scope="module")
def files(job, tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    job.adata.to_df().T.to_csv(folder / "expression.tsv", sep="\t", index_label="gene")
    job.adata.obs[["subtype"]].to_csv(folder / "samples.tsv", sep="\t", index_label="sample")
    io.write_gmt(job.sets, folder / "sets.gmt")
    return folder


GSEA = """
import pygsa
adata = pygsa.io.read_expression("expression.tsv", obs="samples.tsv")
design = pygsa.Design("subtype", reference="NEG")
pygsa.tl.gsea(adata, "sets.gmt", design, max_permutations=1000)
"""
RUN = "-m pygsa run expression.tsv --obs samples.tsv --sets sets.gmt --outcome subtype --reference NEG -o out"


def process(folder, arguments, **environment):
    command = [sys.executable, *arguments]
    return partial(subprocess.run, command, cwd=folder, env=os.environ | environment, check=True, capture_output=True)


@pytest.mark.parametrize(
    ("work", "arguments"),
    [
        ("import anndata", ["-c", "import anndata"]),
        ("import anndata, pygsa", ["-c", "import anndata, pygsa"]),
        ("pygsa --help", ["-m", "pygsa", "--help"]),
    ],
)
def test_start(race, tmp_path, work, arguments):
    race(f"process: {work}", "later runs", process(tmp_path, arguments), rounds=5)


@pytest.mark.parametrize("run", ["first run", "later runs"])
@pytest.mark.parametrize("work", ["script", *NAMES])
def test_new_process(race, files, work, run):
    if work == "script":
        label, arguments = "a script that reads the files and runs gsea with 1,000 permutations", ["-c", GSEA]
    else:
        label, arguments = (
            f"pygsa run --method {work}",
            [*RUN.split(), "-m", work, *["--fraction", "0.05"] * (work == "ora")],
        )
    # Each piece of work has its own cache of compiled kernels, which its first run fills.
    race(f"process: {label}", run, process(files, arguments, NUMBA_CACHE_DIR=str(files / f"cache-{work}")), rounds=1)
