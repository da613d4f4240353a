"""The moderated test."""

from functools import partial

import numpy as np
import pandas as pd

from tests.simulate import GROUPS, counts, sets, study
from validation.case import Case
from validation.inputs import SIGNED, bundled, bundled_design, bundled_sets, unbalanced


def signed_sets():
    pairs = pd.DataFrame(
        [(name, gene) for name, genes in sets().items() for gene in genes], columns=["source", "target"]
    )
    return pairs.assign(weight=np.random.default_rng(0).normal(0.5, 1, len(pairs)))


INPUTS = {name: (study, sets, design) for name, design in SIGNED.items()} | {
    "unbalanced": (unbalanced, sets, GROUPS),
    "two_against_two": (partial(study, n=4), sets, GROUPS),
    "counts": (partial(counts, n=6), sets, GROUPS),
    "lone_set": (study, lambda: {"up": sets()["up"]}, GROUPS),
    "signed_sets": (study, signed_sets, GROUPS),
    "golub": (bundled, bundled_sets, bundled_design),
}
CASES = [Case(name, "moderated_test", *given) for name, given in INPUTS.items()]
