"""Small resampled p-values at default settings, against ten million plain draws.

    python -m validation.small_pvalues FOLDER [--draws 10000000] [--cases gsea gsa] [--keep FOLDER]

The folder holds ``leukaemia/`` and ``go/``, as for the benchmarks. To make so many draws affordable, the study is cut
to 1,000 genes and 32 sets. A set's plain draw of rank k has a tail of k over their count, and is put to the resampling
driver as if it had been observed. The real outcome is compared too. It takes about ten minutes.
"""

import argparse
import importlib
import logging
from dataclasses import dataclass, replace
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

import pygsa
from pygsa.stats import resampling
from pygsa.stats.draws import Draws, NullFor
from pygsa.stats.tally import Tail
from pygsa.stats.threads import map_blocks

GROUPS = pygsa.Design("subtype", group="BCR/ABL", reference="NEG")
CASES = {
    "gsea": ("gsea", GROUPS),
    "gsa": ("gsa", GROUPS),
    "roast": ("roast", GROUPS),
    "global_test": ("global_test", GROUPS),
    "mean_test, covariates": ("mean_test", replace(GROUPS, covariates=["sex", "age"])),
}
#: The furthest draws that are kept for each set, and the draws that are made at once.
KEPT, CHUNK = 10_000, 500
RANKS = (10_000, 1000, 100, 10)


@dataclass
class Question:
    """What a test hands to the resampling driver."""

    observed: np.ndarray
    null_for: NullFor
    draws: Draws
    tail: Tail
    split: object

    @classmethod
    def of(cls, method, adata, sets, design):
        caller = "stats.apart" if method == "global_test" else f"tl._{method}"
        with mock.patch.object(
            importlib.import_module(f"pygsa.{caller}"), "resample", wraps=resampling.resample
        ) as spy:
            getattr(pygsa.tl, method)(adata, sets, design, permutations=64, max_permutations=64)
        return cls(*spy.call_args.args[:3], spy.call_args.kwargs["tail"], spy.call_args.kwargs["split"])

    def by_default(self, observed, seed):
        draws, plan = replace(self.draws, seed=seed), resampling.Resampling(1000, None, seed, None)
        return resampling.resample(observed, self.null_for, draws, plan, tail=self.tail, split=self.split)

    def towards(self, statistics):
        """The statistics, signed so that the larger is further into each set's observed tail."""
        if self.tail == "magnitude":
            return np.abs(statistics)
        return statistics if self.tail == "upper" else statistics * np.sign(self.observed)


def plain_draws(question, count):
    """Each set's furthest statistics, as descending ranks × sets, and what a rank is divided by to give a p-value."""
    sets = len(question.observed)
    # Not the seed of any run that is checked.
    null, draws = question.null_for(np.arange(sets)), replace(question.draws, seed=2**40)
    values, same_sign = np.empty((0, sets)), np.zeros(sets)

    def chunk(start):
        return question.towards(null(draws.block(range(start, start + CHUNK))))

    for starts in np.array_split(np.arange(0, count, CHUNK), max(count // 200_000, 1)):
        new = np.vstack(list(map_blocks(chunk, starts, None, "Drawing")))
        same_sign += (new >= 0).sum(axis=0)
        values = -np.sort(-np.vstack([values, new]), axis=0)[:KEPT]
    return values, {"same_sign": same_sign, "doubled": np.full(sets, count / 2)}.get(
        question.tail, np.full(sets, count)
    )


def compared(question, values, divisor, ranks=RANKS, seeds=6):
    """A row for each rank, and one for the real outcome in the sets that 10 to 5,000 plain draws reached."""
    sign = 1 if question.tail == "upper" else np.sign(question.observed)
    reached = (values >= question.towards(question.observed)).sum(axis=0)
    trials = {f"rank {rank:,}": (values[rank - 1] * sign, np.full(len(divisor), rank)) for rank in ranks}
    if (countable := (reached >= 10) & (reached <= 5000)).any():
        trials["real outcome"] = question.observed, np.where(countable, reached, np.nan)
    found = {}
    for number, (name, (observed, counts)) in enumerate(trials.items()):
        tallies, known = [question.by_default(observed, seeds * number + seed) for seed in range(seeds)], counts > 0
        errors = np.log2([tally.pval * divisor / counts for tally in tallies])[:, known]
        found[name] = {
            "p": np.median((counts / divisor)[known]),
            "within a factor of 2": np.mean(np.abs(errors) <= 1),
            "log2 error": np.sqrt(np.mean(errors**2)),
            "between seeds": np.sqrt(errors.var(axis=0, ddof=1).mean()),
            "stated": np.mean([tally.log2err[known] for tally in tallies]),
            "of the plain draws": np.sqrt(np.mean(1 / counts[known])) / np.log(2),
            # How many times as often as it should a p-value falls below a level near this one. The plain
            # draws' own error raises it, by a ninth at rank 10.
            "false positives": np.mean(2**-errors),
        }
    return pd.DataFrame(found).T


def leukaemia(folder):
    """The 12 small sets that change most, 20 others, their genes, and random genes up to 1,000."""
    adata = pygsa.io.read_expression(folder / "leukaemia/expression.tsv.gz", obs=folder / "leukaemia/samples.tsv")
    adata = adata[(adata.obs["lineage"] == "B") & adata.obs["subtype"].isin(["BCR/ABL", "NEG"])].copy()
    sets, generator = pygsa.io.read_gene_sets(folder / "go/go_bp.gmt.gz"), np.random.default_rng(0)
    best = pygsa.tl.fry(adata, sets, GROUPS, max_size=60)["gene_set"][:12].tolist()
    genes = adata.var_names.intersection([gene for name in best for gene in sets[name]])
    filling = generator.choice(adata.var_names.difference(genes), 1000 - len(genes), replace=False)
    adata = adata[:, genes.union(filling)].copy()
    others = np.setdiff1d(pygsa.tl.fry(adata, sets, GROUPS, max_size=100)["gene_set"], best)
    return adata, {name: sets[name] for name in [*best, *generator.choice(others, 20, replace=False)]}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--draws", type=int, default=10_000_000)
    parser.add_argument("--cases", nargs="+", choices=list(CASES), default=list(CASES))
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the plain draws for the next run")
    arguments = parser.parse_args()
    logging.getLogger("pygsa").setLevel(logging.ERROR)
    adata, sets = leukaemia(arguments.folder)
    for case in arguments.cases:
        method, design = CASES[case]
        question = Question.of(method, adata, sets, design)
        kept = arguments.keep and arguments.keep / f"{case} {arguments.draws}.npz"
        plain = list(np.load(kept).values()) if kept and kept.exists() else plain_draws(question, arguments.draws)
        if kept:
            np.savez(kept, *plain)
        print(case, compared(question, *plain).to_string(float_format="{:.3g}".format), sep="\n", flush=True)


if __name__ == "__main__":
    main()
