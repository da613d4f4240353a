"""False positive rates with repeated measures, beside limma's duplicateCorrelation.

    python -m validation.repeated_measures [ROUNDS]

Two arms of subjects have four visits. Some subjects drop out, more of them in one arm, and other visits are missed at
random. Each question is null, while the other effects in the model are real. Genes differ in their correlation within
subjects, and the genes of a set also share a part of their own: a level and a slope for each subject.
"""

import logging
import sys

import numpy as np
import pandas as pd
from anndata import AnnData

from pygsa import Design, GeneSets, tl
from pygsa.analysis.run import Run

SETS, SIZE, VISITS = 100, 20, 4
#: Each question's formula and tested term.
QUESTIONS = {
    "between": ("~ arm + C(visit)", "arm"),
    "within": ("~ arm + visit", "visit"),
    "interaction": ("~ arm * visit", "arm:visit"),
}
GENES = [f"g{i}" for i in range(SETS * SIZE)]
MEMBERS = GeneSets({f"set{i}": GENES[i * SIZE : (i + 1) * SIZE] for i in range(SETS)})
LIMMA = """function(x, design, subject, sets) {
    correlation <- limma::duplicateCorrelation(x, design, block = subject)$consensus.correlation
    fit <- limma::eBayes(limma::lmFit(x, design, block = subject, correlation = correlation))
    fry <- limma::fry(x, split(seq_len(nrow(x)), sets), design, block = subject, correlation = correlation)
    c(mean(fit$p.value[, ncol(design)] <= 0.05), mean(fry$PValue <= 0.05))
}"""


def simulated(question, per_arm, rng, missing=0.0):
    """Log expression in which only this question's effect is absent."""
    subject, visit = np.divmod(np.arange(2 * per_arm * VISITS), VISITS)
    arm = subject // per_arm
    last = np.where(rng.random(2 * per_arm) < np.repeat([0.2, 0.5], per_arm), rng.integers(1, 3, 2 * per_arm), 3)
    seen = (visit <= last[subject]) & ((visit == 0) | (rng.random(len(visit)) > 0.1))
    time, correlation = (visit - 1.5)[:, None], rng.beta(1.2, 2.4, len(GENES))

    def of_subjects(columns):
        return rng.normal(size=(2 * per_arm, columns))[subject]

    x = np.sqrt(correlation) * of_subjects(len(GENES)) + np.sqrt(1 - correlation) * rng.normal(
        size=(len(arm), len(GENES))
    )
    x += (0.5 * of_subjects(SETS) + 0.12 * time * of_subjects(SETS)).repeat(SIZE, axis=1)
    x *= np.sqrt(6 / rng.chisquare(6, len(GENES)))
    x += (question != "within") * time * rng.normal(size=len(GENES))
    x += (question != "between") * arm[:, None] * rng.normal(size=len(GENES))
    x[rng.random(x.shape) < missing] = np.nan
    obs = pd.DataFrame({"subject": subject.astype(str), "arm": np.array(["a", "b"])[arm], "visit": visit})
    return AnnData(8 + x[seen], obs=obs[seen].rename(index=str), var=pd.DataFrame(index=GENES))


def ours(adata, question, methods):
    formula, test = QUESTIONS[question]
    run, design = Run(adata), Design.formula(formula, test=test, subject="subject")
    rates = {}
    for name in methods:
        draws = {"permutations": 199, "max_permutations": 199} if name in ("gsea", "roast") else {}
        rates[name] = (getattr(tl, name)(run, MEMBERS, design, n_jobs=1, **draws)["pval"] <= 0.05).mean()
    return {"gene_stats": (tl.gene_stats(run, design)["pval"].dropna() <= 0.05).mean(), **rates}


def limma(adata, question):
    from rpy2 import robjects
    from rpy2.robjects import numpy2ri

    arm, visit = (adata.obs["arm"] == "b").to_numpy(), adata.obs["visit"].to_numpy()
    columns = {"between": [*(visit == np.arange(1, VISITS)[:, None]), arm], "within": [arm, visit]}
    design = np.column_stack([np.ones(len(arm)), *columns.get(question, [arm, visit, arm * visit])])
    with (robjects.default_converter + numpy2ri.converter).context():
        subject, sets = adata.obs["subject"].to_numpy().astype(int), np.arange(len(GENES)) // SIZE
        rates = robjects.r(LIMMA)(adata.X.T, design[:, design.any(axis=0)], subject, sets)
    return dict(zip(["limma's genes", "limma's fry"], rates, strict=True))


def rates(per_arm, rounds, methods=("moderated_test", "fry", "roast", "camera", "gsea"), missing=0.0, limma_rounds=0):
    """The share of p-values at or below 0.05: a row for each question, and a column for each test."""
    rng, rows = np.random.default_rng(0), {}
    for question in QUESTIONS:
        studies = [simulated(question, per_arm, rng, missing) for _ in range(rounds)]
        found = [ours(adata, question, methods) for adata in studies]
        rows[question] = pd.DataFrame(found + [limma(adata, question) for adata in studies[:limma_rounds]]).mean()
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    logging.getLogger("pygsa").setLevel(logging.ERROR)
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 30
    for subjects, gaps, with_limma in ((4, 0.0, count // 5), (10, 0.0, count // 5), (10, 0.2, 0)):
        print(f"{subjects} subjects an arm, {gaps:.0%} of values missing, {count} rounds ({with_limma} for limma): %")
        print((100 * rates(subjects, count, missing=gaps, limma_rounds=with_limma)).round(1).to_string(), end="\n\n")
