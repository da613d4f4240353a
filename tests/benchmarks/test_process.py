"""Whole processes: importing, the command line, and the first run, when nothing is compiled."""

import os
import subprocess
import sys
from functools import partial
from itertools import count

import pytest

from pygsa import io
from pygsa.methods import METHODS
from tests.benchmarks import jobs
from tests.benchmarks.test_topology import edges_of
from tests.with_r import needs_r

GSEA = """
import pygsa
adata = pygsa.io.read_expression("expression.tsv", obs="samples.tsv")
design = pygsa.Design("subtype", reference="NEG", independent=True)
pygsa.tl.gsea(adata, "sets.gmt", design, max_permutations=1000)
"""
CAMERA_IN_R = """
x <- as.matrix(read.delim("expression.tsv", row.names = 1))
design <- cbind(1, read.delim("samples.tsv")$subtype != "NEG")
lines <- strsplit(readLines("sets.gmt"), "\\t")
sets <- limma::ids2indices(setNames(lapply(lines, tail, -2), sapply(lines, head, 1)), rownames(x))
sets <- sets[lengths(sets) >= 15 & lengths(sets) <= 500]
write.csv(limma::camera(x, sets, design, inter.gene.cor = NA), "camera.csv")
"""
AIRWAY = "airway's counts to GO processes, whole process"
AIRWAY_IN_R = """
files <- commandArgs(TRUE)
counts <- round(as.matrix(read.csv(files[1], row.names = 1)))
samples <- read.csv(files[2], row.names = 1, stringsAsFactors = TRUE)
fit <- DESeq2::DESeq(DESeq2::DESeqDataSetFromMatrix(counts[rowSums(counts) >= 10, ], samples, ~ celltype + dex))
genes <- DESeq2::results(fit)
symbols <- AnnotationDbi::mapIds(org.Hs.eg.db::org.Hs.eg.db, rownames(genes), "SYMBOL", "ENSEMBL")
kept <- !is.na(symbols) & !duplicated(symbols) & !is.na(genes$stat)
ranking <- setNames(genes$stat[kept], symbols[kept])
table <- fgsea::fgsea(fgsea::gmtPathways(files[3]), ranking, minSize = 15, maxSize = 500)
data.table::fwrite(table, "fgsea.csv")
"""
QUESTION = "expression.tsv --obs samples.tsv --outcome subtype --reference NEG --independent -o out"
OWN_FLAGS = {
    "ora": "--sets sets.gmt --fraction 0.05",
    "topgo": "--go BP --fraction 0.05",
    "spia": "--pathways edges.csv --fraction 0.05",
    "scorepage": "--pathways edges.csv",
}
# Real files as they come, in PYGSA_BENCHMARK_DATA.
EVERYDAY = {
    "nf-core's mouse counts, six contrasts": "{0}/pipelines/salmon.merged.gene_counts.tsv.gz --go BP"
    " --obs {0}/pipelines/salmon_samples.tsv --outcome group --reference Naive",
    "MaxQuant's proteins, with gaps": "{0}/pipelines/proteinGroups.txt.gz --go BP"
    " --obs {0}/pipelines/protein_samples.tsv --outcome condition --reference Ctrl",
    "airway's counts, CollecTRI's signed sets": "{0}/rna_seq/airway_counts.csv.gz --sets {0}/signed/collectri.csv.gz"
    " --obs {0}/rna_seq/airway_samples.csv --outcome dex --reference control --block celltype",
    "Kang's treated cells, by cell type": "{0}/single_cell/muscat_example_sce.h5ad --go BP"
    " --outcome condition --reference ctrl --sample donor --by cell_type",
    "Kang's untreated cells, markers": "{0}/single_cell/kang2018_8donors.h5ad --go BP --groupby cell_type",
}
COMMANDS = {
    "pygsa demo": ["-m", "pygsa", "demo"],
    "files to gsea with 1,000 permutations, in a script": ["-c", GSEA],
    **{
        f"pygsa run -m {name}": f"-m pygsa run {QUESTION} -m {name} {OWN_FLAGS.get(name, '--sets sets.gmt')}".split()
        for name in METHODS
    },
}


@pytest.fixture(scope="module")
def files(job, tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    job.adata.to_df().T.to_csv(folder / "expression.tsv", sep="\t", index_label="gene")
    job.adata.obs[["subtype"]].to_csv(folder / "samples.tsv", sep="\t", index_label="sample")
    io.write_gmt(job.sets, folder / "sets.gmt")
    edges_of(job).to_csv(folder / "edges.csv", index=False)
    return folder


def process(folder, command, **environment):
    # Containers often forbid bytecode. Unless the installer wrote it, each process would then compile pandas anew.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | environment
    return partial(subprocess.run, command, cwd=folder, env=environment, check=True, capture_output=True)


@pytest.mark.parametrize(
    ("work", "arguments"),
    [
        ("import anndata", ["-c", "import anndata"]),
        ("import anndata, pygsa", ["-c", "import anndata, pygsa"]),
        ("pygsa --help", ["-m", "pygsa", "--help"]),
    ],
)
def test_start(race, tmp_path, work, arguments):
    race(f"process: {work}", "later runs", process(tmp_path, [sys.executable, *arguments]))


@pytest.mark.parametrize("run", ["first run", "later runs"])
@pytest.mark.parametrize("work", COMMANDS)
def test_new_process(race, job, files, work, run):
    if "topgo" in work and job.adata.var_names[0] == "g0":
        pytest.skip("simulated genes are not in the Gene Ontology")
    # Each piece of work has its own cache of compiled kernels, which its first run fills.
    cache = str(files / f"cache-{list(COMMANDS).index(work)}")
    race(f"process: {work}", run, process(files, [sys.executable, *COMMANDS[work]], NUMBA_CACHE_DIR=cache), cold=True)


@pytest.mark.parametrize("work", EVERYDAY)
def test_everyday_files(race, tmp_path, work):
    if (folder := jobs.data_folder()) is None:
        pytest.skip("the files are read from PYGSA_BENCHMARK_DATA")
    flags = [flag.format(folder.resolve()) for flag in EVERYDAY[work].split()]
    command = [sys.executable, "-m", "pygsa", "run", *flags, "-o", "out"]
    race(f"process: pygsa run on {work}", "later runs", process(tmp_path, command))


def test_camera_in_r(race, files):
    needs_r("limma")
    race("process: files to camera in R, with no report", "later runs", process(files, ["Rscript", "-e", CAMERA_IN_R]))


@pytest.fixture
def airway():
    """The files of its counts, its samples and the sets."""
    if (folder := jobs.data_folder()) is None:
        pytest.skip("airway's files are read from PYGSA_BENCHMARK_DATA")
    names = ("rna_seq/airway_counts.csv.gz", "rna_seq/airway_samples.csv", "go/go_bp.gmt.gz")
    return [(folder / name).resolve() for name in names]


def test_airway_pygsa(race, airway, tmp_path):
    counts, samples, sets = airway
    command = [sys.executable, "-m", "pygsa", "run", counts, "--obs", samples, "--sets", sets]
    command += ["--outcome", "dex", "--reference", "control", "--block", "celltype", "-o"]
    folders = (f"out{number}" for number in count())
    race(AIRWAY, "pygsa", lambda: process(tmp_path, [*command, next(folders)])())


def test_airway_deseq2_and_fgsea(race, airway, tmp_path):
    versions = needs_r("DESeq2", "fgsea", "org.Hs.eg.db")
    call = process(tmp_path, ["Rscript", "-e", AIRWAY_IN_R, *airway])
    named = ", ".join(f"{name} {version}" for name, version in versions.items())
    race(AIRWAY, "DESeq2 and fgsea, with no report", call, at_least=10, version=named, cold=True)
