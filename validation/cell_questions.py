"""How often the questions about cells get a false answer, on real cells whose labels are made up.

    python -m validation.cell_questions CELLS.h5ad SETS.gmt NETWORK.csv [--bulk COHORT.tsv] [--only activity trend]

The file holds counts from one condition, with ``donor`` and ``cell_type`` in ``obs``. The network has signed sets, such
as CollecTRI's. From a bulk cohort, three random samples are compared with three others.
The table gives the percentage of tests with p < 0.05, and of analyses that pass any set at 5% FDR.
"""

import argparse
import logging

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

from pygsa import Design, io, tl
from validation.donor_splits import splits

HALVES = Design("half", reference="False", sample="donor")
ALONG = Design("along", sample="donor")


def largest_type(adata):
    return adata[adata.obs["cell_type"] == adata.obs["cell_type"].mode()[0]].copy()


def halves(adata, number):
    """The rounds go through every split in turn: eight donors have 35."""
    every = splits(adata.obs["donor"].unique())
    return adata.obs["donor"].isin(every[number % len(every)]).astype(str)


def thinned(adata, kept, rng):
    """Each count keeps the share of its reads that ``kept(cell, gene)`` gives."""
    adata, x = adata.copy(), sparse.coo_array(adata.X)
    adata.X = sparse.csr_matrix((rng.binomial(x.data.astype(int), kept(x.row, x.col)), (x.row, x.col)), x.shape)
    adata.X.eliminate_zeros()
    return adata


def activity_tests(adata, network, design):
    # Without correlation, camera's test of a ranking is ULM, p-values and all.
    yield "ULM on the contrast", tl.camera(tl.gene_stats(adata, design)["statistic"], network, correlation=0)
    for test in (tl.moderated_test, tl.camera, tl.fry):
        yield test.__name__, test(adata, network, design)


def bulk_activity(cohort, sets, network, rng, number):
    drawn = cohort[rng.permutation(cohort.n_obs)[:6]].copy()
    drawn.obs["half"] = [True, False] * 3
    return activity_tests(drawn, network, Design("half"))


def activity(adata, sets, network, rng, number):
    """The donors are split into halves."""
    adata = largest_type(adata)
    adata.obs["half"] = halves(adata, number)
    yield from activity_tests(adata, network, HALVES)
    tl.score(adata, network, method="ulm", min_size=15, max_size=500, key_added="ulm")
    scores = tl.get_scores(adata, "ulm")
    yield "ULM scores, on donors", tl.gene_stats(scores, HALVES)
    yield "ULM scores, on cells", tl.gene_stats(scores, Design("half", reference="False", independent=True))


def trend(adata, sets, network, rng, number):
    """The cells get a number that is random, follows depth, or follows real programs that differ by donor."""
    adata = largest_type(adata)
    along = adata.obs["along"] = rng.random(adata.n_obs)
    yield "random order", tl.trend(adata, sets, ALONG)
    yield "depth falls fourfold", tl.trend(thinned(adata, lambda cell, _: 4 ** -along[cell], rng), sets, ALONG)
    logs, donors = np.log1p(adata.X.toarray()), pd.factorize(adata.obs["donor"])[0]
    logs -= logs.mean(axis=0)
    directions = rng.normal(size=(donors.max() + 1, len(logs))) @ logs
    adata.obs["along"] = np.einsum("cg,cg->c", logs, directions[donors])
    yield "each donor has its own trend", tl.trend(adata, sets, ALONG)


def specificity(adata, sets, network, rng, number):
    """Half of the donors, or of each donor's cells, respond alike in every type: 30% of the genes fall up to 3-fold."""
    adata, design = adata.copy(), Design("half", reference="False", sample="donor", by="cell_type")
    falls = np.zeros(adata.n_vars)
    for name in rng.permutation(list(sets)):
        falls[adata.var_names.isin(sets[name])] = rng.uniform(0, np.log(3))
        if (falls > 0).mean() > 0.3:
            break
    for name, half in {
        "unpaired": halves(adata, number),
        "paired": (rng.random(adata.n_obs) < 0.5).astype(str),
    }.items():
        adata.obs["half"] = half
        treated = (adata.obs["half"] == "True").to_numpy()
        responded = thinned(adata, lambda cell, gene, treated=treated: np.exp(-falls[gene] * treated[cell]), rng)
        yield f"shared response, {name}", tl.specificity(responded, sets, design)


def repeated(adata, sets, network, rng, number):
    """Each donor's cells are dealt into visits."""
    adata = largest_type(adata)
    adata.obs["half"], adata.obs["visit"] = halves(adata, number), rng.choice(list("abc"), adata.n_obs)
    paired = Design("visit", group="b", reference="a", sample="donor")
    yield "paired donors", tl.moderated_test(adata, sets, paired)
    visits = Design("half", reference="False", sample=["donor", "visit"], subject="donor")
    yield "three visits a donor", tl.moderated_test(adata, sets, visits)


def guides(adata, sets, network, rng, number):
    """In three donors, ten guides are dealt to 6% of the cells each, and the control to the rest."""
    adata = largest_type(adata)
    adata = adata[adata.obs["donor"].isin(adata.obs["donor"].value_counts().index[:3])].copy()
    adata.obs["guide"] = rng.choice(["control", *"abcdefghij"], adata.n_obs, p=[0.4, *[0.06] * 10])
    yield "three replicates", tl.moderated_test(adata, sets, Design("guide", reference="control", sample="donor"))
    targets = {guide: "xyz"[number // 2] for number, guide in enumerate("abcdef")}
    adata.obs["target"] = adata.obs["guide"].map(lambda guide: targets.get(guide, "control"))
    few = adata[adata.obs["guide"] != "control"]
    yield "two guides a gene", tl.moderated_test(few, sets, Design("target", reference="control", sample="guide"))
    yield "cells as replicates", tl.moderated_test(adata, sets, Design("guide", reference="control", independent=True))


QUESTIONS = {question.__name__: question for question in (activity, trend, specificity, repeated, guides)}


def percentages(adata, sets, network, rounds, questions):
    rows = []
    for question in questions:
        rng = np.random.default_rng(0)
        for number in range(rounds):
            for case, table in question(adata, sets, network, rng, number):
                analyses = next((table[column] for column in ("cell_type", "contrast") if column in table), 0)
                passes = (table["padj"] < 0.05).groupby(np.broadcast_to(analyses, len(table))).any()
                rows.append((question.__name__, case, (table["pval"] < 0.05).mean(), passes.mean()))
    rates = pd.DataFrame(rows, columns=["question", "case", "p < 0.05", "any set passes"])
    return 100 * rates.groupby(["question", "case"], sort=False).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("cells", "sets", "network"):
        parser.add_argument(name)
    parser.add_argument("--rounds", type=int, default=35)
    parser.add_argument("--bulk")
    parser.add_argument("--only", nargs="+", choices=QUESTIONS, default=list(QUESTIONS))
    arguments = parser.parse_args()
    logging.getLogger("pygsa").setLevel(logging.ERROR)
    sets, network = io.read_gene_sets(arguments.sets), io.read_gene_sets(arguments.network)
    studies = [(anndata.read_h5ad(arguments.cells), [QUESTIONS[name] for name in arguments.only])]
    if arguments.bulk:
        studies.append((io.read_expression(arguments.bulk), [bulk_activity]))
    found = pd.concat(percentages(data, sets, network, arguments.rounds, questions) for data, questions in studies)
    print(found.round(1).to_string())


if __name__ == "__main__":
    main()
