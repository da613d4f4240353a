"""Large simulated collections of cells, and what it costs to analyse one from disk.

``python -m tests.benchmarks.atlas FILE test|score`` prints the seconds and the peak memory of that work as JSON.
"""

import json
import sys
import time
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
from scipy import sparse

import pygsa
from tests.simulate import gene_names
from tests.simulate_cells import DONORS

GENES = 20_000
_DISTINCT_CELLS = 5_000


def counts(n, seed=0):
    """Droplet-like counts: about 1,000 of 20,000 genes in a cell, most of them seen once."""
    rng = np.random.default_rng(seed)
    shares = rng.lognormal(0, 1.8, GENES)
    urn = np.repeat(np.arange(GENES, dtype=np.int32), np.ceil(shares * 20).astype(int))
    indptr = np.append(0, np.cumsum(rng.integers(700, 2000, n))).astype(np.int32)
    x = sparse.csr_matrix((np.ones(indptr[-1], np.float32), rng.choice(urn, indptr[-1]), indptr), (n, GENES))
    x.sum_duplicates()
    return x


def annotations(n):
    """40 donors in two conditions and 10 cell types, in no order."""
    rng = np.random.default_rng(0)
    donor = rng.integers(40, size=n)
    obs = {
        "donor": pd.Categorical.from_codes(donor, [f"d{i}" for i in range(40)]),
        "condition": pd.Categorical.from_codes(donor % 2, ["control", "treated"]),
        "cell_type": pd.Categorical.from_codes(rng.integers(10, size=n), [f"type{i}" for i in range(10)]),
    }
    return {"obs": pd.DataFrame(obs, [f"c{i}" for i in range(n)]), "var": pd.DataFrame(index=gene_names(GENES))}


def sets(count):
    """Sets of 15 to 500 genes, with sizes skewed like GO's."""
    rng, names = np.random.default_rng(0), np.array(gene_names(GENES), dtype=object)
    sizes = (15 * (500 / 15) ** (rng.random(count) ** 1.9)).astype(int)
    return pygsa.GeneSets({f"set{i}": rng.choice(names, size, replace=False) for i, size in enumerate(sizes)})


def write(path, n):
    """An h5ad file of n cells. One block of counts is repeated, so that writing costs little more than the disk."""
    block, copies = counts(_DISTINCT_CELLS), n // _DISTINCT_CELLS
    anndata.AnnData(**annotations(n)).write_h5ad(path)
    with h5py.File(path, "a") as file:
        x = file.create_group("X")
        x.attrs.update({"encoding-type": "csr_matrix", "encoding-version": "0.1.0", "shape": (n, GENES)})
        x["indptr"] = np.append(0, np.cumsum(np.tile(np.diff(block.indptr), copies), dtype=np.int64))
        for name in ("data", "indices"):
            part = getattr(block, name)
            stored = x.create_dataset(name, copies * block.nnz, part.dtype)
            for copy in range(copies):
                stored[copy * block.nnz : (copy + 1) * block.nnz] = part


def measure(path, work):
    """Linux's own record of the peak is used, since ``ru_maxrss`` starts from that of the parent process."""
    start = time.perf_counter()
    adata = anndata.read_h5ad(path, backed="r")
    result = pygsa.tl.fry(adata, sets(500), DONORS) if work == "test" else pygsa.tl.score(adata, sets(50))
    seconds = time.perf_counter() - start
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM"))
    return {"seconds": seconds, "peak_bytes": 1024 * int(peak.split()[1]), "rows": len(result)}


if __name__ == "__main__":
    print(json.dumps(measure(*sys.argv[1:])))
