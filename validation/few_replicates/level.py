"""How often a test finds sets in experiments where there is nothing to find."""

import numpy as np
import pandas as pd
from scipy import sparse

import pygsa

#: The most sets with p < 0.05, and the most experiments with a discovery at 5% FDR, that the default test may have.
LIMITS = {"sets": 0.07, "experiments": 0.08}


def replicates(size):
    return lambda study, rng: (*study.null(size, size, rng), study.sets)


def paired(size):
    """Each pair shares the deviation of a further sample, in addition to its members' own."""

    def draw(study, rng):
        adata, _ = study.null(size, size, rng, logged=True)
        others = study.logged.X[rng.choice(study.adata.n_obs, size, replace=False)]
        adata.X += np.tile(others - study.logged.X.mean(axis=0), (2, 1))
        adata.obs["pair"] = np.tile(np.arange(size), 2)
        return adata, pygsa.Design("case", block="pair"), study.sets

    return draw


def confounded(study, rng):
    """Three of four cases and one of four controls are of the second kind, which the design adjusts for."""
    first, second = study.of_kind(False, rng), study.of_kind(True, rng)
    adata = study.experiment([*first[:3], second[0]], [first[3], *second[1:4]])
    return adata, pygsa.Design("case", covariates=["kind"]), study.sets


def unbalanced(spread=(1, 1, 1), shuffled=False):
    """12 controls and 3 cases, whose distances from the mean of their kind are multiplied by ``spread``."""

    def draw(study, rng):
        adata, design = study.null(12, 3, rng, logged=True)
        kinds = study.logged.obs["kind"].to_numpy()
        centers = np.array([study.logged.X[kinds == kind].mean(axis=0) for kind in adata.obs["kind"]])
        factors = np.array([*[1] * 12, *spread])
        adata.X = centers + (adata.X - centers) * (rng.permutation(factors) if shuffled else factors)[:, None]
        return adata, design, study.sets

    return draw


def some_sets(count):
    def draw(study, rng):
        adata, design = study.null(3, 3, rng)
        sizes = study.sets.sizes
        return adata, design, study.sets.subset(rng.choice(sizes.index[sizes.between(60, 400)], count, replace=False))

    return draw


def random_sets(size, changed=1 / 3):
    """5,000 random sets, while a share of the genes change, twice as many of them up as down."""

    def draw(study, rng):
        adata, design = study.null(size, size, rng, logged=True)
        count = adata.n_vars
        shifts = (rng.random(count) < changed) * rng.exponential(1, count) * rng.choice([1, 1, -1], count)
        adata.X += np.outer(adata.obs["case"], shifts)
        rows = np.repeat(np.arange(5000), rng.integers(20, 60, 5000))
        incidence = sparse.coo_array((np.ones(len(rows)), (rows, rng.integers(count, size=len(rows)))), (5000, count))
        return adata, design, pygsa.GeneSets.from_incidence(range(5000), adata.var_names, incidence)

    return draw


#: Each kind of null experiment, and how many samples of the study it needs.
SCENARIOS = {
    **{f"{size} against {size}": (replicates(size), 2 * size) for size in (2, 3, 4, 10, 40)},
    "3 pairs": (paired(3), 6),
    "4 against 4, with a confounder": (confounded, 8),
    "12 against 3": (unbalanced(), 15),
    "The same, the 3 with 1.5× the spread": (unbalanced((1.5, 1.5, 1.5)), 15),
    "The same, one of the 3 with 3× the spread": (unbalanced((1, 1, 3)), 15),
    "3 against 3, one set": (some_sets(1), 6),
    "3 against 3, 10 sets": (some_sets(10), 6),
    "3 against 3, 5,000 random sets, a third of the genes changed": (random_sets(3), 6),
    "The same, 10 against 10": (random_sets(10), 20),
}


def rates(study, draw, rounds, test=pygsa.tl.moderated_test):
    """For each null experiment, the share of its sets with p < 0.05, and whether any passes 5% FDR."""
    rng, found = np.random.default_rng(2), []
    for _ in range(rounds):
        adata, design, sets = draw(study, rng)
        table = test(adata, sets, design, n_jobs=1)
        found.append(((table["pval"] < 0.05).mean() if len(table) else np.nan, (table["padj"] <= 0.05).any()))
    return pd.DataFrame(found, columns=list(LIMITS), dtype=float).dropna()


def table(studies, rounds):
    """Both rates in percent, for each scenario and study. The donors are too few for designs that mix cell types."""
    cells = {}
    for name, study in studies.items():
        most = 8 if name == "Donors" else study.adata.n_obs
        cells[name] = {
            scenario: "{:.1f} / {:.1f}".format(*100 * rates(study, draw, rounds).mean()) if needed <= most else ""
            for scenario, (draw, needed) in SCENARIOS.items()
        }
    return pd.DataFrame(cells).rename_axis("Null experiment")


def spread_table(study, rounds):
    """The percentage of sets that tests of any difference reject, where groups differ in spread alone."""
    tests = {
        "`global_test`": pygsa.tl.global_test,
        "`global_test`, every permutation": lambda *given, **_: pygsa.tl.global_test(*given, permutations=1000),
        "`pca_test`": pygsa.tl.pca_test,
    }
    draws = {
        "The 3 with 1.5× the spread": unbalanced((1.5, 1.5, 1.5)),
        "One of the 3 with 3×": unbalanced((1, 1, 3)),
        "Any one of the 15 with 3×": unbalanced((1, 1, 3), shuffled=True),
    }
    shares = {
        title: {name: 100 * rates(study, draw, rounds, test)["sets"].mean() for name, test in tests.items()}
        for title, draw in draws.items()
    }
    return pd.DataFrame(shares).rename_axis("Test")
