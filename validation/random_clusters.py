"""How often tests of markers reject when cells are put into clusters at random.

    python -m validation.random_clusters CELLS.h5ad [--sets hallmark] [--rounds 10]

The file holds counts. Each round makes five clusters, with 50, 25, 15, 6 and 4% of the cells, and ranks their genes by
each of scanpy's methods. The table gives the percentage of sets with p < 0.05, from the markers alone and as reported.
"""

import argparse
import logging
import warnings
from functools import partial

import anndata
import numpy as np
import pandas as pd
import scanpy

from pygsa import tl
from pygsa.datasets.by_name import named_sets

SHARES = (0.5, 0.25, 0.15, 0.06, 0.04)
RANKINGS = ("t-test", "t-test_overestim_var", "wilcoxon", "logreg", "pygsa's own")
TESTS = {
    "gsea_preranked": partial(tl.gsea_preranked, min_pval=1e-5, permutations=500),
    "ora": partial(tl.ora, top=100),
    "camera": tl.camera,
    "mean_test": partial(tl.mean_test, permutations=200, max_permutations=200),
}


def percentages(adata, sets, rounds, rankings=RANKINGS, tests=TESTS):
    adata, rng, rows = adata.copy(), np.random.default_rng(0), []
    scanpy.pp.normalize_total(adata, target_sum=1e4)
    scanpy.pp.log1p(adata)
    for _ in range(rounds):
        adata.obs["cluster"] = pd.Categorical(rng.choice(list("abcde"), adata.n_obs, p=SHARES))
        for ranking in rankings:
            key = "cluster" if ranking == "pygsa's own" else "rank_genes_groups"
            if key != "cluster":
                scanpy.tl.rank_genes_groups(adata, "cluster", method=ranking)
            tables = {name: test(adata, sets, key=key, n_jobs=1) for name, test in tests.items()}
            tables |= {"marker_sets": tl.marker_sets(adata, sets, key)} if key == "cluster" else {}
            for name, table in tables.items():
                rejected = table[["pval_markers", "pval"]] < 0.05
                rows.append({"ranking": ranking, "test": name, **rejected.mean()})
    return 100 * pd.DataFrame(rows).groupby(["ranking", "test"], sort=False).mean().unstack()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cells")
    parser.add_argument("--sets", default="hallmark")
    parser.add_argument("--rounds", type=int, default=10)
    arguments = parser.parse_args()
    logging.getLogger("pygsa").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")
    found = percentages(anndata.read_h5ad(arguments.cells), named_sets([arguments.sets]), arguments.rounds)
    print(found.round(1).to_string())


if __name__ == "__main__":
    main()
