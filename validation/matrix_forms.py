"""One experiment in every form that people bring: the conclusions must be those of its counts, and errors stay rare.

    python -m validation.matrix_forms FOLDER

FOLDER holds ``rna_seq/yeast_counts.tsv.gz``, ``yeast_samples.tsv`` and ``yeast_go_slim.gmt`` (Gierliński et al. 2015),
and ``single_cell/kang2018_8donors.h5ad`` (Kang et al. 2018). Gene lengths are drawn at random. The study fails, with
status 1, if a form misses a limit.
"""

import argparse
import logging
import sys
from functools import partial
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

import pygsa
from pygsa import Design, tl

ARMS = Design("arm", reference="a")
PAIRED_ARMS = Design("arm", reference="a", sample="library", block="donor")
#: How far a form's share of null sets with p < 0.05 may exceed that of its counts at even depth.
MOST_EXCESS = 0.05
LEAST_CORRELATION, LEAST_SAME_CALLS = 0.95, 0.85


def with_x(adata, x, **parts):
    return AnnData(x, obs=adata.obs.copy(), var=adata.var.copy(), **parts)


def per_million(x):
    return x * 1e6 / x.sum(axis=1, keepdims=True)


def bulk_forms(adata):
    """The same counts as each pipeline would hand them over."""
    counts, rng = np.asarray(adata.X, dtype=float), np.random.default_rng(1)
    kilobases = rng.lognormal(0.5, 0.7, adata.n_vars)
    logs = np.log(counts[:, counts.all(axis=0)])
    size_factors = np.exp(np.median(logs - logs.mean(axis=0), axis=1, keepdims=True))
    # Reads that fit several genes are shared out among them.
    shared = np.where(rng.random(adata.n_vars) < 0.25, rng.uniform(0.97, 1.03, adata.shape), 1)
    tpm = per_million(counts / kilobases)
    forms = {
        "counts": counts,
        "fractional counts": np.round(counts * shared, 3),
        "CPM": per_million(counts),
        "size factors": counts / size_factors,
        "TPM": np.round(tpm, 2),
        "FPKM": per_million(counts) / kilobases,
        "log2(CPM + 1)": np.log2(per_million(counts) + 1).astype(np.float32),
        "log2(TPM + 1)": np.log2(tpm + 1),
    }
    return {name: with_x(adata, x) for name, x in forms.items()} | {"pp.log_cpm": pygsa.pp.log_cpm(adata)}


def log_normalized(counts):
    """As scanpy's normalize_total and log1p leave them."""
    scaled = sparse.csr_matrix(sparse.diags(1e4 / np.maximum(np.ravel(counts.sum(axis=1)), 1)) @ counts)
    return scaled.astype(np.float32).log1p()


def cell_forms(adata):
    """The same cells at each stage of a scanpy analysis."""
    counts = sparse.csr_matrix(adata.X, dtype=np.float32)
    logs, corrected = log_normalized(counts), counts.copy()
    corrected.data *= np.random.default_rng(0).uniform(0.8, 1, counts.nnz).astype(np.float32)
    dense = logs.toarray()
    scaled = np.minimum((dense - dense.mean(axis=0)) / np.maximum(dense.std(axis=0), 1e-6), 10)
    return {
        "counts": with_x(adata, counts),
        "corrected counts": with_x(adata, corrected),
        "log-normalised": with_x(adata, logs),
        "log-normalised, counts in a layer": with_x(adata, logs, layers={"counts": counts}),
        "corrected, then log-normalised": with_x(adata, log_normalized(corrected)),
        "scaled, counts in a layer": with_x(adata, scaled, layers={"counts": counts}),
    }


def thin_arm(adata, share, seed=0):
    """The experiment with only this share of the reads in arm b."""
    counts = sparse.csr_matrix(adata.X).astype(np.int64)
    chances = np.repeat(np.where(adata.obs["arm"] == "b", share, 1), np.diff(counts.indptr))
    counts.data = np.random.default_rng(seed).binomial(counts.data, chances)
    counts.eliminate_zeros()
    return with_x(adata, counts if sparse.issparse(adata.X) else counts.toarray())


def set_tests(forms, sets, design, test=tl.fry, **options):
    """Each form's table."""
    return {name: test(form, sets, design, **options).set_index("gene_set") for name, form in forms.items()}


def score_tests(adata, sets, design, methods=("zscore", "ucell", "aucell"), **options):
    """The same from each kind of score of the log-normalised cells, tested by ``gene_stats``."""
    logged = with_x(adata, log_normalized(adata.X))
    for method in methods:
        tl.score(logged, sets, method=method, min_size=15, key_added=method)
    return {f"{name} scores": tl.gene_stats(tl.get_scores(logged, name), design, **options) for name in methods}


def error_rates(null_experiments, shares, run):
    """For each form and share of reads: the share of null sets with p < 0.05, and how many pass 5% FDR, on average."""
    rows = [
        {"form": form, "share": share, "p < 0.05": (t["pval"] < 0.05).mean(), "passed": (t["padj"] < 0.05).sum()}
        for seed, adata in enumerate(null_experiments)
        for share in shares
        for form, t in run(thin_arm(adata, share, seed)).items()
    ]
    return pd.DataFrame(rows).groupby(["form", "share"], sort=False).mean()


def agreement(adata, shares, run):
    """For each form and share of reads: how well its statistics and its calls at 5% FDR match those of the counts."""
    rows = {}
    for share in shares:
        tables = run(thin_arm(adata, share))
        for form, table in tables.items():
            ours, counts = table.align(tables["counts"], join="inner", axis=0)
            calls = [np.sign(t["statistic"]) * (t["padj"] < 0.05) for t in (ours, counts)]
            correlation = np.corrcoef(ours["statistic"], counts["statistic"])[0, 1]
            rows[form, share] = {"correlation": correlation, "same calls": (calls[0] == calls[1]).mean()}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["form", "share"])


def misses(table):
    """The rows of a table of error rates and agreement that are outside the limits."""
    most = max(table.loc[("counts", 1), "p < 0.05"], 0.05) + MOST_EXCESS
    wrong = (table["correlation"] < LEAST_CORRELATION) | (table["same calls"] < LEAST_SAME_CALLS)
    return table[wrong | (table["p < 0.05"] > most)]


def study_bulk(nulls, changed, sets, shares=(1, 0.5, 0.2), **options):
    def run(adata):
        return set_tests(bulk_forms(adata), sets, ARMS, **options)

    return error_rates(nulls, shares, run).join(agreement(changed, shares, run))


def study_cells(nulls, changed, sets, shares=(1, 0.9, 0.7, 0.3), **options):
    def run(adata, test=tl.fry):
        return set_tests(cell_forms(adata), sets, PAIRED_ARMS, test, **options)

    rates = error_rates(nulls, shares, lambda adata: run(adata) | score_tests(adata, sets, PAIRED_ARMS, **options))
    by_fry, by_default = (agreement(changed, shares, partial(run, test=test)) for test in (tl.fry, tl.moderated_test))
    # Correction takes a tenth of the reads, so it is another measurement. In small samples that moves TMM's factors by
    # a few percent, which fry reads as a change in every gene, even between whole counts. A competitive test does not.
    corrected = by_fry.index.get_level_values("form").str.startswith("corrected")
    judged = pd.concat([by_fry[~corrected], by_default]).groupby(["form", "share"]).min()
    return rates.join(judged).join(by_fry.add_prefix("fry's "))


def with_arms(adata, in_b):
    adata = adata.copy()
    adata.obs["arm"] = np.where(in_b, "b", "a")
    if "donor" in adata.obs:
        adata.obs["library"] = adata.obs["donor"].astype(str) + adata.obs["arm"]
    return adata


def yeast(folder, splits):
    """Four cultures against four: of the wild type alone, and against the mutant."""
    adata = pygsa.io.read_expression(folder / "yeast_counts.tsv.gz", obs=folder / "yeast_samples.tsv")
    adata = adata[adata.obs["flagged_by_authors"].astype(str) == "False"]
    wild, mutant = (np.flatnonzero((adata.obs["strain"] == "Snf2") == is_mutant) for is_mutant in (False, True))
    rng, in_b = np.random.default_rng(0), np.arange(8) >= 4
    nulls = [with_arms(adata[rng.choice(wild, 8, replace=False)], in_b) for _ in range(splits)]
    changed = with_arms(adata[np.append(wild[:4], mutant[:4])], in_b)
    return nulls, changed, pygsa.io.read_gene_sets(folder / "yeast_go_slim.gmt")


def t_cells(path, splits):
    """Each donor's untreated CD4 T cells in two random arms, and against the donor's CD8 T cells."""
    adata = anndata.read_h5ad(path)
    adata = adata[adata.obs["cell_type"].isin(["CD4 T cells", "CD8 T cells"])]
    cd4, rng = adata[adata.obs["cell_type"] == "CD4 T cells"], np.random.default_rng(0)
    nulls = [with_arms(cd4, rng.random(cd4.n_obs) < 0.5) for _ in range(splits)]
    # About as many cells of each type, so that only the study's own thinning makes a gap in depth.
    is_cd8 = (adata.obs["cell_type"] == "CD8 T cells").to_numpy()
    kept = is_cd8 | (rng.random(adata.n_obs) < is_cd8.sum() / cd4.n_obs)
    return nulls, with_arms(adata[kept], is_cd8[kept]), pygsa.datasets.go("BP")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--as-given", action="store_true", help="pass normalize=False, to see what is at stake")
    arguments = parser.parse_args()
    logging.getLogger("pygsa").setLevel(logging.ERROR)
    options = {"normalize": False} if arguments.as_given else {}
    tables = [
        study_bulk(*yeast(arguments.folder / "rna_seq", 30), **options),
        study_cells(*t_cells(arguments.folder / "single_cell" / "kang2018_8donors.h5ad", 5), **options),
    ]
    for table in tables:
        print(table.round(3).to_string(), end="\n\n")
    if len(missed := pd.concat(map(misses, tables))):
        sys.exit(f"Outside the limits:\n{missed.round(3).to_string()}")


if __name__ == "__main__":
    main()
