"""The global test's genes, clusters of genes and samples."""

from functools import partial

from pygsa import Design
from tests.simulate import GROUPS, gene_names
from validation.case import Case
from validation.cases.global_test import ADJUSTED, WEIGHTS, study
from validation.inputs import SURVIVAL

GENES = [*gene_names(8), *gene_names(50)[35:]]


def case(name, method, design, data=study, **options):
    return Case(f"{method}_{name}", method, data, GENES, design, **options)


def correlated(n=36):
    """Effects strong enough for the procedure to reach single genes."""
    adata = study(n)
    adata.X[:, :6] += 0.7 * adata.obs[["dose"]].to_numpy()
    return adata


CASES = [
    *(case("two_groups", method, GROUPS) for method in ("gene_influence", "sample_influence")),
    *(
        case("adjusted", method, Design("dose", covariates=["age"]))
        for method in ("gene_influence", "sample_influence")
    ),
    case("two_groups", "gene_tree", GROUPS, correlated),
    case("adjusted", "gene_tree", Design("dose", covariates=["age"], block="sex"), correlated),
    case("weighted", "gene_tree", GROUPS, correlated, scale=True, weights=WEIGHTS),
    case("directional", "gene_tree", GROUPS, correlated, directional=True),
    case("logistic", "gene_tree", ADJUSTED, partial(correlated, 64), model="logistic"),
    case("cox", "gene_tree", SURVIVAL, correlated, model="cox"),
]
