"""Every algorithm and test of topGO, on a simulated graph and on a branch of the Gene Ontology."""

from functools import partial

import pandas as pd

import pygsa
from pygsa.stats.graphs.decorrelation import ALGORITHMS
from tests import ontologies, simulate
from validation.case import Case

SIMULATED = ("topgo", simulate.study, ontologies.random, simulate.GROUPS)
WEAK = ("topgo", partial(simulate.study, shift=0.6), partial(ontologies.random, 30), simulate.GROUPS)
LEUKAEMIA = ("topgo", pygsa.datasets.golub, ontologies.immune_response, pygsa.Design("subtype", reference="ALL"))
WITH_SCORES = [(name, test) for name in ("classic", "elim", "weight01", "lea") for test in ("ks", "t")]


def overwhelming():
    """A list whose p-values go below 1e-50, where weight compares them by another rule."""
    return pd.Series([True] * 400 + [False] * 2600, simulate.gene_names(3000))


def tied():
    return pygsa.tl.gene_stats(simulate.study(), simulate.GROUPS)["statistic"].round(1)


def nested():
    genes = simulate.gene_names(3000)
    members = {"a": genes[:120], "b": genes[100:260], "c": genes[250:420], "d": genes[380:600], "e": genes[:5]}
    return ontologies.build("a>c b>c c>d b>d e>a d>root", members | {"root": genes})


CASES = [
    *(Case(f"simulated_{name}", *SIMULATED, algorithm=name, top=40, min_size=1) for name in ALGORITHMS),
    *(Case(f"leukaemia_{name}", *LEUKAEMIA, algorithm=name, top=200) for name in ALGORITHMS),
    *(
        Case(f"simulated_{name}_{test}", *SIMULATED, algorithm=name, test=test, min_size=1)
        for name, test in WITH_SCORES
    ),
    *(
        Case(f"tied_{name}_ks", "topgo", tied, ontologies.random, algorithm=name, test="ks")
        for name in ("classic", "elim", "weight01", "lea")
    ),
    *(Case(f"simulated_{name}_sum", *WEAK, algorithm=name, test="sum") for name in ("classic", "weight01")),
    *(
        Case(f"{name}_globaltest", *WEAK, algorithm=name, test="globaltest", cutoff=0.1)
        for name in ("elim", "weight01")
    ),
    Case("side_by_side", *SIMULATED, also=["elim", "weight", "parentchild"], top=40),
    Case("leukaemia_elim_ks_up", *LEUKAEMIA, algorithm="elim", test="ks", direction="up"),
    Case("leukaemia_weight01_t", *LEUKAEMIA, test="t"),
    Case("elim_cutoff", *SIMULATED, algorithm="elim", cutoff=0.2, direction="down", max_size=60),
    Case("lea_depth", *SIMULATED, algorithm="lea", depth=3, top=60),
    Case("parents_intersected", *SIMULATED, algorithm="parentchild", join="intersection", top=40),
    Case("weight_far_tail", "topgo", overwhelming, nested, algorithm="weight"),
]
