"""False positive rates and power of every test at its defaults, on real gene correlation.

    python -m validation.error_rates [--data FOLDER] [--rounds N] [--methods NAME ...] [--write]

Samples are drawn from real patients and put into groups at random, so every null hypothesis is true. The patients are
those of the bundled data or, with --data, the B-lineage ones of FOLDER/expression.tsv.gz and FOLDER/samples.tsv.
--write replaces the tables in docs/tables.
"""

import argparse
import logging
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

import pygsa
from pygsa.analysis.options import Shared
from pygsa.analysis.run import begin
from pygsa.tl._calibrate import rate_interval
from pygsa.tl.lineup import lineup

BY_SAMPLES = (
    "moderated_test",
    "gsea",
    "gsa",
    "camera",
    "global_test",
    "mean_test",
    "fry",
    "roast",
    "kernel_test",
    "pca_test",
    "omnibus",
)
BY_GENES = ("ora", "gsea_preranked")
SELF_CONTAINED = ("omnibus", "global_test", "mean_test", "fry", "roast", "kernel_test", "pca_test")
GROUP_SIZES = (3, 10, 40)
#: At each level, the most that a test on samples may reject.
LIMITS = {0.05: 0.06, 0.001: 0.002}
SIGNALS = ("common shift", "mixed directions", "two strong genes", "non-linear")
TABLES = Path(__file__).parents[1] / "docs" / "tables"


@dataclass(frozen=True)
class Cohort:
    """Real samples × genes, and GO processes over those genes."""

    x: np.ndarray
    genes: pd.Index
    sets: pygsa.GeneSets

    def draw(self, count, rng):
        """Real patients. Beyond their number, normal samples with the same covariance."""
        if count <= len(self.x):
            return self.x[rng.choice(len(self.x), count, replace=False)]
        mean = self.x.mean(axis=0)
        return mean + rng.normal(size=(count, len(self.x))) @ (self.x - mean) / np.sqrt(len(self.x) - 1)


def cohort(folder=None, genes=800, sets=40):
    if folder is None:
        adata = pygsa.datasets.golub()
        adata = adata[adata.obs["subtype"] == "ALL"]
    else:
        adata = pygsa.io.read_expression(folder / "expression.tsv.gz", obs=folder / "samples.tsv")
        adata = adata[adata.obs["lineage"] == "B"]
    rng, processes = np.random.default_rng(0), pygsa.datasets.go("BP")
    adata = adata[:, np.sort(rng.choice(adata.n_vars, genes, replace=False))]
    matched = processes.match(adata.var_names, 15, 200)
    chosen = {matched.names[row]: matched.genes[matched.members(row)] for row in rng.choice(len(matched), sets, False)}
    return Cohort(np.array(adata.X, dtype=float), adata.var_names, pygsa.GeneSets(chosen))


def run_methods(x, genes, sets, methods, seed, confounder=None):
    """Each method's p-values, for the second half of the samples against the first."""
    obs = pd.DataFrame({"case": np.arange(len(x)) >= len(x) // 2, "confounder": confounder}).rename(index=str)
    design = pygsa.Design("case", covariates=[] if confounder is None else ["confounder"])
    run = begin(AnnData(x, obs, pd.DataFrame(index=genes)), sets, design, Shared(min_size=1, max_size=None))
    entries = lineup(methods, "two_groups", {"rng": seed, "n_jobs": 1}).values()
    tables = (entry.run(run, sets, design).set_index("gene_set") for entry in entries)
    return np.array([table["pval"][run.matched(None).names] for table in tables])


def stratified_order(people, x, columns, quantile, rng):
    """A random order of the samples, at this quantile of how far it happens to separate the groups.

    Sets pass or fail together when the groups differ along a leading direction of the data. Spreading the rounds evenly
    over that chance leaves each order as likely as any other, and makes a rate far less noisy.
    """
    contrast, centered = np.linalg.qr(columns).Q[:, -1], x - x.mean(axis=0)
    means = (people.sets.match(people.genes).incidence @ (centered / centered.std(axis=0).clip(1e-9)).T).T
    gram = sum(part @ part.T / np.square(part).sum() for part in (centered, means / means.std(axis=0)))
    orders = np.argsort(rng.random((2000, len(x))), axis=1)
    separation = np.sum(contrast[orders] @ gram * contrast[orders], axis=1)
    return np.argsort(orders[np.argsort(separation)[int(quantile * len(orders))]])


def null_round(people, methods, size, confounded, rounds, seed):
    """The confounder correlates 0.6 with the group, and moves each gene by about half its deviation per unit."""
    rng = np.random.default_rng([seed, size, confounded])
    x, group = people.draw(2 * size, rng), np.repeat([-1, 1], size)
    confounder = 0.6 * group + 0.8 * rng.normal(size=2 * size) if confounded else None
    columns = np.column_stack([np.ones(len(x)), *[confounder] * confounded, group])
    x = x[stratified_order(people, x, columns, (seed + rng.random()) / rounds, rng)]
    if confounded:
        x = x + np.outer(confounder, rng.normal(0.3, 0.4, x.shape[1]) * people.x.std(axis=0))
    return run_methods(x, people.genes, people.sets, methods, seed, confounder)


def power_round(people, methods, signal, seed, size=20):
    """Each set gets its own copy of its genes, so that its signal reaches no other set."""
    rng = np.random.default_rng([seed, SIGNALS.index(signal)])
    matched, x, case = people.sets.match(people.genes), people.draw(2 * size, rng), np.arange(2 * size) >= size
    x, deviations, blocks = x - people.x.mean(axis=0), people.x.std(axis=0), []
    for row in range(len(matched)):
        members = rng.permutation(matched.members(row))
        block, shift = x[:, members], deviations[members] * case[:, None]
        if signal == "common shift":
            block += 0.25 * shift
        elif signal == "mixed directions":
            block += 0.33 * shift * rng.choice([-1, 1], len(members))
        elif signal == "two strong genes":
            block[:, :2] += 1.15 * shift[:, :2]
        else:  # cases lie further from the centre, in no particular direction
            block[case] *= 1.22
        blocks.append(block)
    x = np.hstack(blocks)
    genes = pd.Index([f"g{i}" for i in range(x.shape[1])])
    sets = dict(zip(matched.names, np.split(genes.to_numpy(), np.cumsum(matched.sizes)[:-1]), strict=True))
    return run_methods(x, genes, pygsa.GeneSets(sets), methods, seed)


def false_positives(people, methods, rounds, sizes=GROUP_SIZES, each=map):
    """A row per method, design and level: the rate, with its 95% interval."""
    rows = []
    for size in sizes:
        for confounded in (False, True):
            one_round = partial(null_round, people, methods, size, confounded, rounds)
            pvals = np.stack(list(each(one_round, range(rounds))), axis=1)
            for method, own in zip(methods, pvals, strict=True):
                rows += [(method, size, confounded, alpha, *rate_interval(own <= alpha, 0)) for alpha in LIMITS]
    return pd.DataFrame(rows, columns=["method", "size", "confounded", "alpha", "rate", "low", "high"])


def power(people, methods, rounds, each=map):
    """The share of sets with p ≤ 0.05: methods × signals."""
    found = {s: np.array(list(each(partial(power_round, people, methods, s), range(rounds)))) <= 0.05 for s in SIGNALS}
    return pd.DataFrame({signal: hits.mean(axis=(0, 2)) for signal, hits in found.items()}, index=methods)


def markdown(table):
    rows = [["Test", *table.columns], ["---"] * (table.shape[1] + 1)]
    rows += [[f"`{name}`", *row] for name, row in table.iterrows()]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def rate_table(rates, alpha):
    rates = rates[rates["alpha"] == alpha]
    text = rates.assign(cell=(100 * rates["rate"]).map(f"{{:.{1 if alpha > 0.01 else 2}f}}".format))
    cells = text.groupby(["method", "size"], sort=False)["cell"].agg(" / ".join).unstack().loc[rates["method"].unique()]
    return markdown(cells.rename(columns=lambda size: f"{size} against {size}"))


def quiet():
    logging.getLogger("pygsa").setLevel(logging.ERROR)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--rounds", type=int, default=600)
    parser.add_argument("--methods", nargs="+", default=[*BY_SAMPLES, *BY_GENES])
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    people, methods = cohort(arguments.data), arguments.methods
    with ProcessPoolExecutor(initializer=quiet) as pool:
        each = partial(pool.map, chunksize=10)
        rates = false_positives(people, methods, arguments.rounds, each=each)
        powers = power(people, [m for m in SELF_CONTAINED if m in methods], max(arguments.rounds // 20, 1), each)
    tables = {f"false-positives-{alpha}.md": rate_table(rates, alpha) for alpha in LIMITS}
    tables["power.md"] = markdown((100 * powers).map("{:.0f}".format))
    for name, text in tables.items():
        print(name, text, sep="\n")
        if arguments.write:
            (TABLES / name).write_text(text, encoding="utf-8")
    over = rates[rates["method"].isin(BY_SAMPLES) & (rates["rate"] > rates["alpha"].map(LIMITS))]
    if len(over):
        print("Over the limit:", over.to_string(index=False), sep="\n")
    return len(over) > 0


if __name__ == "__main__":
    sys.exit(main())
