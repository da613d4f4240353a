"""Inputs and designs that several families of cases share."""

from functools import cache

import numpy as np

from pygsa import Design, datasets
from tests import simulate

#: A design of each signed, linear kind, for ``simulate.study``.
SIGNED = {
    "two_groups": simulate.GROUPS,
    "covariates": Design("group", reference="control", covariates=["sex", "age"]),
    "paired": Design("group", reference="control", block="pair"),
    "continuous": Design("dose"),
    "interaction": Design.formula("~ group * sex", test="group:sex"),
}
CLASSES = Design("stage")
SURVIVAL = Design("days", event="relapse")
bundled_design = Design("subtype", reference="ALL")
bundled = datasets.golub


@cache
def bundled_sets():
    """Thirty GO processes, for the bundled leukaemia data."""
    processes = datasets.go("BP")
    names = sorted(processes.match(bundled().var_names, 15, 200).names)
    return {name: processes[name] for name in names[:: len(names) // 30][:30]}


def with_constant_gene():
    adata = simulate.study()
    adata.X[:, 45] = 7.3
    return adata


def unbalanced():
    """3 treated samples against 12 controls."""
    adata = simulate.study()
    return adata[(adata.obs["group"] == "control") | (np.arange(adata.n_obs) < 6)].copy()


def tied():
    """Values and survival times so coarse that many are equal."""
    adata = simulate.study()
    adata.X = np.round(adata.X) + 0.5
    adata.obs["days"] = np.ceil(adata.obs["days"] * 5)
    return adata


def extreme_sets():
    """Sets from one gene to nearly all, under names that would break R code. Use ``min_size=1``."""
    genes = simulate.gene_names(300)
    return {
        "NA": genes[:1],
        "1-Mar": genes[50:52],
        'it\'s "quoted" `twice`': genes[18:23],
        "Sjögren β/γ": genes[100:250],
        "a\\b); stop('x')": genes[3:],
    }
