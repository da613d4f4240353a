"""Scores against the GSVA package."""

from tests import simulate
from validation import inputs
from validation.case import Case


def small():
    return simulate.study(n=12)


def few_sets():
    return simulate.sets(random=3)


def with_constant_gene():
    adata = small()
    adata.X[:, 5] = 7.5
    return adata


def tied():
    return inputs.tied()[:12].copy()


CASES = [
    *(
        Case(f"{method}_{name}", "score", data, sets, method=method, min_size=2)
        for method in ("gsva", "ssgsea", "zscore", "plage")
        for name, data, sets in (
            ("plain", small, few_sets),
            ("constant_gene", with_constant_gene, few_sets),
            ("extreme_sets", small, inputs.extreme_sets),
            ("counts", simulate.counts, few_sets),
            ("tied", tied, few_sets),
        )
    ),
    Case("gsva_weight", "score", small, few_sets, method="gsva", weight=0.5),
    Case("ssgsea_unscaled", "score", small, few_sets, method="ssgsea", weight=0.75, rescale=False),
]
