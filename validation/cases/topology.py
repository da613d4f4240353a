"""Pathway topology and mediation."""

import numpy as np

from pygsa import Design, Pathways
from tests.simulate import GROUPS, sets, study
from validation.case import Case


def pathways():
    """Random signed graphs with cycles and unmeasured genes, and one loop that has no steady state."""
    rng = np.random.default_rng(0)

    def edges(genes):
        return [(*rng.choice([*genes, "unmeasured"], 2), rng.choice([1, 1, -1, 0])) for _ in range(3 * len(genes))]

    graphs = {name: edges([*genes, "g0", "g25"]) for name, genes in sets(random=5).items()}
    return Pathways(graphs | {"loop": [("g0", "g1", 1), ("g1", "g0", 1)]})


ADJUSTED = Design("group", reference="control", covariates=["age"], block="sex")
CASES = [
    Case("spia_by_fdr", "spia", study, pathways, GROUPS, min_size=2),
    Case("spia_adjusted", "spia", study, pathways, ADJUSTED, top=60, min_size=2),
    *(
        Case(f"scorepage_{name}", "scorepage", study, pathways, ADJUSTED, similarity=name, permutations=300, min_size=2)
        for name in ("correlation", "covariance", "cosine", "dot")
    ),
    Case("mediate_mean", "mediate", study, sets, ADJUSTED, outcome="dose"),
    Case(
        "mediate_binary",
        "mediate",
        study,
        sets,
        Design("dose"),
        outcome="sex",
        outcome_reference="F",
        summary="component",
    ),
]
