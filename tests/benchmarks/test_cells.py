"""Pooling and scores beside scanpy, decoupler and GSVA, and a million cells on disk."""

import json
import subprocess
import sys
from functools import partial
from importlib.metadata import version
from itertools import count
from pathlib import Path

import anndata
import numpy as np
import pytest

import pygsa
from pygsa.r._referee import set_indices
from tests.benchmarks import atlas
from tests.benchmarks.in_r import prepared
from tests.simulate_cells import DONORS
from tests.with_r import r_call

CELLS, SETS, SMALL_ATLAS = 20_000, 500, 100_000
QUESTIONS = {
    "moderated_test": DONORS,
    "specificity": DONORS,
    "trend": pygsa.Design("pseudotime", sample="donor"),
    "marker_sets": "cell_type",
}


@pytest.fixture(scope="module")
def counts():
    return anndata.AnnData(atlas.counts(CELLS), **atlas.annotations(CELLS))


@pytest.fixture(scope="module")
def cells(counts):
    adata = counts.copy()
    totals = np.repeat(np.ravel(adata.X.sum(axis=1)), np.diff(adata.X.indptr))
    adata.X.data = np.log1p(adata.X.data * 1e4 / totals)
    return adata


@pytest.fixture(scope="module")
def sets():
    return atlas.sets(SETS)


def test_pooling(race, counts):
    race("pooling cells", "pygsa", lambda: pygsa.pp.pseudobulk(counts, "donor", by="cell_type"))


def test_pooling_logs(race, cells):
    race("pooling log-normalised cells", "pygsa", lambda: pygsa.pp.pseudobulk(cells, "donor", by="cell_type"))


def test_pooling_scanpy(race, counts):
    scanpy = pytest.importorskip("scanpy")

    def pool():
        return scanpy.get.aggregate(counts, ["donor", "cell_type"], "sum")

    race("pooling cells", "scanpy", pool, at_least=1, version=version("scanpy"))


@pytest.mark.parametrize("method", ["aucell", "ucell", "control", "zscore", "ulm", "mlm"])
def test_cell_scores(race, cells, sets, method):
    race(f"{method} on cells", "pygsa", lambda: pygsa.tl.score(cells, sets, method=method))


@pytest.mark.parametrize(
    ("method", "theirs", "ratio"),
    [("aucell", "aucell", 20), ("zscore", "zscore", 2), ("ulm", "ulm", 20), ("mlm", "mlm", 20)],
)
def test_cell_scores_decoupler(race, cells, sets, method, theirs, ratio):
    """decoupler's z score standardises within a cell, but is its nearest to ours."""
    score = getattr(pytest.importorskip("decoupler").mt, theirs)
    net, adata = sets.to_frame(), cells.copy()
    score(adata[:20].copy(), net, empty=False)
    call = partial(score, adata, net, empty=False)
    race(f"{method} on cells", f"decoupler's {theirs}", call, at_least=ratio, version=version("decoupler"))


@pytest.fixture(scope="module", params=[CELLS, SMALL_ATLAS])
def with_pseudotime(request, cells):
    n = request.param
    adata = anndata.AnnData(cells.X[np.arange(n) % CELLS], **atlas.annotations(n))
    adata.obs["pseudotime"] = np.random.default_rng(0).random(n)
    return adata


@pytest.mark.parametrize("name", QUESTIONS)
def test_questions(race, with_pseudotime, sets, name):
    call = partial(getattr(pygsa.tl, name), with_pseudotime, sets, QUESTIONS[name])
    race(f"{name} on {with_pseudotime.n_obs:,} log-normalised cells", "pygsa", call)


def test_scores_to_zarr(race, cells, sets, tmp_path):
    paths = (tmp_path / f"{number}.zarr" for number in count())
    race("aucell on cells, to zarr", "pygsa", lambda: pygsa.tl.score_to_zarr(cells, sets, next(paths)))


def test_control_scanpy(race, cells, sets):
    scanpy = pytest.importorskip("scanpy")
    adata = cells.copy()
    scanpy.tl.score_genes(adata[:200].copy(), list(sets["set0"]))

    def score():
        for genes in sets.values():
            scanpy.tl.score_genes(adata, list(genes))

    race("control on cells", "scanpy", score, at_least=50, version=version("scanpy"))


@pytest.mark.parametrize("method", ["gsva", "ssgsea", "zscore", "plage"])
def test_sample_scores(race, job, method):
    race(method, "pygsa", lambda: pygsa.tl.score(job.adata, job.sets, method=method))


@pytest.mark.parametrize(("method", "ratio"), [("gsva", 20), ("ssgsea", 100), ("zscore", 2), ("plage", 2)])
def test_sample_scores_gsva(race, job, method, ratio):
    (study, sets), weight = prepared(job), 0.25 if method == "ssgsea" else 1.0
    call = r_call("gsva_scores", x=study.x.T, sets=set_indices(sets), method=method, weight=weight, rescale=True)
    race(method, "GSVA", call, at_least=ratio, version=call.version)


@pytest.fixture(scope="module")
def atlases(tmp_path_factory):
    """100,000 cells and a million, which take 9 GB of disk."""
    folder = tmp_path_factory.mktemp("atlases")
    paths = {n: folder / f"{n}.h5ad" for n in (SMALL_ATLAS, 10 * SMALL_ATLAS)}
    for n, path in paths.items():
        atlas.write(path, n)
    yield list(paths.values())
    for path in paths.values():
        path.unlink()


@pytest.mark.skipif(sys.platform != "linux", reason="peak memory is read from /proc")
@pytest.mark.parametrize("work", ["test", "score"])
def test_million_cells(race, benchmark, atlases, work):
    def measure(path):
        command = [sys.executable, "-m", "tests.benchmarks.atlas", str(path), work]
        return json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[2]))

    measure(atlases[0])  # fills the cache of compiled loops
    small = measure(atlases[0])
    large = race(f"{work} of a million cells on disk", "pygsa", lambda: measure(atlases[1]), cold=True)
    growth = large["seconds"] / small["seconds"]
    benchmark.extra_info.update(peak_bytes=large["peak_bytes"], growth=growth, growth_at_most=12)
    assert large["peak_bytes"] < 2e9
