"""Which treatment of counts should be the default: limma-trend, voom, or either with sample quality weights.

    python -m validation.count_weights FOLDER [ROUNDS [REPLICATES]]

The folder holds yeast_counts.tsv.gz, yeast_samples.tsv and yeast_go_slim.gmt: 48 wild-type and 48 snf2 cultures, of
which their authors flagged ten as bad (Gierliński et al. 2015). Small studies are drawn from them. A null study has one
strain on both sides. A real one compares the strains, and a finding is true if all the good cultures confirm it.
"""

import logging
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from pygsa import Design, io, tl
from pygsa.analysis.run import Run

CHOICES = {"trend": "none", "voom": "voom", "quality": "quality", "voom_quality": "voom_quality"}
POOLS = ("good cultures", "all cultures", "one flagged in each study")


def tables(adata, sets, weights):
    """Each test's signs, p-values and FDRs, for the column ``side``."""
    run, design = Run(adata), Design("side", reference=0, weights=weights)
    found = {
        name: getattr(tl, name)(run, sets, design, n_jobs=1).set_index("gene_set") for name in ("moderated_test", "fry")
    }
    return {"genes": tl.gene_stats(run, design), **found}


def drawn(adata, strains, pool, size, rng):
    """A study of ``size`` cultures of each of these two strains, which may be the same one."""
    strain, flagged, rows = adata.obs["strain"].to_numpy(), adata.obs["flagged_by_authors"].to_numpy(dtype=bool), []
    for name in strains:
        free = np.setdiff1d(np.flatnonzero((strain == name) & (~flagged | (pool == POOLS[1]))), rows)
        rows.extend(rng.choice(free, size, replace=False))
    if pool == POOLS[2]:
        place = rng.integers(len(rows))
        rows[place] = rng.choice(np.flatnonzero(flagged & (strain == strain[rows[place]])))
    study = adata[rows].copy()
    study.obs["side"] = np.repeat([0, 1], size)
    return study


def measure(adata, sets, rounds, size=3, pools=POOLS):
    """A row for each study, choice of weights and measure."""
    rng, strains, rows = np.random.default_rng(0), sorted(set(adata.obs["strain"])), []
    good = adata[~adata.obs["flagged_by_authors"].to_numpy(dtype=bool)].copy()
    good.obs["side"] = (good.obs["strain"] == strains[1]).astype(int)
    # Both yardsticks count, so that neither choice is judged by itself alone.
    whole = [tables(good, sets, weights) for weights in ("none", "voom")]
    truth = {test: sum(_calls(each[test]) for each in whole) for test in whole[0]}
    for pool in pools:
        for number in range(rounds):
            null = drawn(adata, [strains[number % 2]] * 2, pool, size, rng)
            real = drawn(adata, strains, pool, size, rng) if number < max(rounds // 3, 2) else None
            for choice, weights in CHOICES.items():
                found = {}
                for test, table in tables(null, sets, weights).items():
                    found[f"{test}: null p ≤ 0.05, %"] = 100 * (table["pval"] <= 0.05).mean()
                    found[f"{test}: null studies with a finding, %"] = 100 * (table["padj"] <= 0.05).any()
                for test, table in ({} if real is None else tables(real, sets, weights)).items():
                    found[f"{test}: true findings"] = (_calls(table) * truth[test] > 0).sum()
                rows.extend((pool, number, choice, *item) for item in found.items())
    return pd.DataFrame(rows, columns=["pool", "study", "choice", "measure", "value"])


def _calls(table):
    return np.sign(table["effect"]) * (table["padj"] <= 0.05)


def summary(rows):
    """Means over studies. Beside each choice but the first is the standard error of its difference from that one."""
    wide = rows.pivot_table("value", ["pool", "measure", "study"], "choice", sort=False)
    means = wide.groupby(["pool", "measure"]).mean()
    errors = wide.sub(wide["trend"], axis=0).groupby(["pool", "measure"]).sem()
    text = means.map("{:.1f}".format)
    return (text + errors.map(" ± {:.1f}".format)).assign(trend=text["trend"])


if __name__ == "__main__":
    logging.getLogger("pygsa").setLevel(logging.ERROR)
    folder, counts = Path(sys.argv[1]), [int(value) for value in sys.argv[2:]] or [120]
    yeast = io.read_expression(folder / "yeast_counts.tsv.gz", obs=folder / "yeast_samples.tsv")
    print(summary(measure(yeast, io.read_gene_sets(folder / "yeast_go_slim.gmt"), *counts)).to_string())
