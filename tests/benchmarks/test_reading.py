"""Readers, writers, gene names and bundled data. pandas is a yardstick: it checks nothing and names no column."""

from importlib.metadata import version

import numpy as np
import pandas as pd
import pytest

from pygsa import datasets, io, pp, tl
from pygsa.sets import catalog, translation
from tests.with_r import r_call

GENES, SAMPLES = 60_000, 1000


@pytest.fixture(scope="module", params=["counts", "decimals"])
def table(request, tmp_path_factory):
    rng, shape = np.random.default_rng(0), (500, SAMPLES)
    values = rng.negative_binomial(1, 0.02, shape) if request.param == "counts" else rng.normal(7, 2, shape).round(4)
    # Formatting is slower than reading, and no reader gains from rows that recur.
    rows = pd.DataFrame(values).to_csv(sep="\t", header=False, index=False).splitlines()
    path = tmp_path_factory.mktemp("reading") / f"{request.param}.tsv"
    with path.open("w") as file:
        file.write("\t".join(["gene", *(f"s{i}" for i in range(SAMPLES))]) + "\n")
        file.writelines(f"g{i}\t{rows[i % len(rows)]}\n" for i in range(GENES))
    yield path
    path.unlink()


def test_pygsa(race, table):
    adata = race(f"read a table of {table.stem}", "pygsa", lambda: io.read_expression(table))
    assert adata.shape == (SAMPLES, GENES)


def test_pandas(race, table):
    def read():
        return pd.read_csv(table, sep="\t", index_col=0)

    frame = race(f"read a table of {table.stem}", "pandas", read, at_least=1 / 1.5, version=pd.__version__)
    assert frame.shape == (GENES, SAMPLES)


@pytest.fixture(scope="module")
def gmt(job, tmp_path_factory):
    io.write_gmt(job.sets, path := tmp_path_factory.mktemp("sets") / "sets.gmt")
    return str(path)


def test_read_gene_sets(race, gmt):
    race("read GMT", "pygsa", lambda: io.read_gene_sets(gmt))


def test_read_gene_sets_gseapy(race, gmt):
    gseapy = pytest.importorskip("gseapy")
    race("read GMT", "GSEApy", lambda: gseapy.read_gmt(gmt), at_least=2, version=version("gseapy"))


def test_read_gene_sets_decoupler(race, gmt):
    read = pytest.importorskip("decoupler").pp.read_gmt
    race("read GMT", "decoupler", lambda: read(gmt), at_least=2, version=version("decoupler"))


def test_read_gene_sets_fgsea(race, gmt):
    call = r_call("fgsea_gmt", path=gmt)
    race("read GMT", "gmtPathways", call, at_least=2, version=call.version)


def test_write_gmt(race, job, tmp_path):
    race("write GMT", "pygsa", lambda: io.write_gmt(job.sets, tmp_path / "sets.gmt"))


@pytest.mark.parametrize("contender", ["pygsa", "pandas"])
def test_read_ranking(race, job, contender, tmp_path):
    tl.gene_stats(job.adata, job.design).to_csv(path := tmp_path / "genes.csv")
    read = {"pygsa": io.read_ranking, "pandas": pd.read_csv}[contender]
    race("read a table of gene results", contender, lambda: read(path))


@pytest.mark.parametrize("contender", ["pygsa", "pandas"])
@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_write_table(race, job, suffix, contender, tmp_path):
    results, path = tl.camera(job.adata, job.sets, job.design), tmp_path / f"results.{suffix}"
    plain = results.to_csv if suffix == "csv" else results.to_excel
    write = {"pygsa": lambda: io.write_table(results, path), "pandas": lambda: plain(path, index=False)}[contender]
    race(f"write results as {suffix}", contender, write)


@pytest.fixture(scope="module")
def probes(job):
    """The job's genes as probes, two for each gene."""
    adata = job.adata.copy()
    adata.var["symbol"] = pd.Categorical([f"G{i // 2}" for i in range(adata.n_vars)])
    return adata


@pytest.mark.parametrize("species", ["human", "mouse"])
def test_translate_sets(race, species):
    sets = datasets.go("BP")
    genes = pd.Index(list(catalog.table(species, "ensembl")), dtype=object)

    def from_cold():
        catalog.table.cache_clear()
        translation._search.cache_clear()
        found = translation.translation(sets.genes, genes, lambda: None)
        return sets.over(found.genes, found.links)

    race(f"translate GO to {species} Ensembl ids", "pygsa", from_cold)


def test_map_genes(race, probes):
    chip = probes.var["symbol"].to_dict()
    race("map probes to genes", "pygsa", lambda: pp.map_genes(probes, chip))


def test_collapse_genes(race, probes):
    race("average probes", "pygsa", lambda: pp.collapse_genes(probes, "mean", gene_symbols="symbol"))


def test_collapse_genes_limma(race, probes):
    call = r_call("limma_avereps", x=probes.X.T, genes=probes.var["symbol"].tolist())
    race("average probes", "avereps", call, at_least=2, version=call.version)


def test_read_gene_map(race, probes, tmp_path):
    probes.var["symbol"].to_csv(
        path := tmp_path / "x.chip", sep="\t", index_label="Probe Set ID", header=["Gene Symbol"]
    )
    race("read CHIP", "pygsa", lambda: io.read_gene_map(path))


def test_read_pathways(race, tmp_path):
    edges = pd.DataFrame(
        np.random.default_rng(0).integers(300, size=(30_000, 3)), columns=["pathway", "source", "target"]
    )
    edges.assign(sign=1).to_csv(path := tmp_path / "edges.csv", index=False)
    race("read 30,000 edges of pathways", "pygsa", lambda: io.read_pathways(path))


def test_golub(race):
    race("load the bundled leukaemias", "pygsa", datasets.golub)
