"""How often tests reject when untreated donors are split into two halves, in every way that they can be.

    python -m validation.donor_splits CELLS.h5ad SETS.gmt [--methods fry camera] [--cell-types "CD4 T cells"]

The file holds counts from one condition, with ``donor`` and ``cell_type`` in ``obs``. No split has a true effect.
"""

import argparse
import logging
from itertools import combinations

import anndata
import numpy as np
import pandas as pd
from scipy import stats

import pygsa
from pygsa.methods import METHODS

DESIGN = pygsa.Design("half", reference="second", sample="donor", by="cell_type")
LEVEL = 0.05


def splits(donors):
    """One half of each split. The first donor is always in it, so that no split is counted twice."""
    first, *others = sorted(donors)
    return [(first, *rest) for rest in combinations(others, len(donors) // 2 - 1)]


def on_cells(scores, adata):
    """The usual recipe, which takes cells for replicates: a Wilcoxon test of per-cell scores in each cell type."""
    tables = []
    for cell_type, rows in adata.obs.groupby("cell_type", observed=True).indices.items():
        first = (adata.obs["half"] == "first").to_numpy()[rows]
        if 0 < first.sum() < len(first):
            pval = stats.mannwhitneyu(scores[rows[first]], scores[rows[~first]]).pvalue
            tables.append(pd.DataFrame({"cell_type": cell_type, "pval": pval}))
    return pd.concat(tables)


def rejections(adata, sets, methods):
    """For each method, split and cell type: the sets tested, and those with p below 0.05."""
    if {"aucell_on_cells", "aucell_on_donors"} & set(methods):
        pygsa.tl.score(adata, sets, key_added="aucell")

    def run(method):
        if method == "aucell_on_cells":
            return on_cells(adata.obsm["aucell"].to_numpy(), adata)
        if method == "aucell_on_donors":
            return pygsa.tl.gene_stats(pygsa.tl.get_scores(adata, "aucell"), DESIGN)
        return getattr(pygsa.tl, method)(adata, sets, DESIGN)

    counts = []
    for number, half in enumerate(splits(adata.obs["donor"].unique())):
        adata.obs["half"] = np.where(adata.obs["donor"].isin(half), "first", "second")
        for method in methods:
            table = run(method)
            rejected = (table["pval"] < LEVEL).groupby(table["cell_type"].to_numpy()).agg(tested="size", rejected="sum")
            counts.append(rejected.rename_axis("cell_type").reset_index().assign(method=method, split=number))
    return pd.concat(counts)


def percentages(counts):
    """Methods × cell types: the percentage of sets rejected over all splits."""
    tested, rejected = (
        counts.pivot_table(column, "method", "cell_type", "sum", margins=True, sort=False)
        for column in ("tested", "rejected")
    )
    return (100 * rejected / tested).drop(index="All").round(1)


def main():
    on_subjects = [name for name, method in METHODS.items() if method.unit == "samples"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cells")
    parser.add_argument("sets")
    parser.add_argument("--methods", nargs="+", default=[*on_subjects, "aucell_on_donors", "aucell_on_cells"])
    parser.add_argument("--cell-types", nargs="+")
    arguments = parser.parse_args()
    logging.getLogger("pygsa").setLevel(logging.ERROR)
    adata = anndata.read_h5ad(arguments.cells)
    if arguments.cell_types:
        adata = adata[adata.obs["cell_type"].isin(arguments.cell_types)].copy()
    print(percentages(rejections(adata, pygsa.io.read_gene_sets(arguments.sets), arguments.methods)).to_string())


if __name__ == "__main__":
    main()
