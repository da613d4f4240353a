"""The global test against globaltest, and the kernel and omnibus tests and Cox gene scores against base R."""

from functools import partial

import numpy as np

from pygsa import Design
from tests import ontologies, simulate
from validation import inputs
from validation.case import Case
from validation.inputs import CLASSES, SIGNED, SURVIVAL, bundled, bundled_design, bundled_sets


def study(n=36):
    """Weak effects, so that p-values stay where R is accurate; with a count, uneven classes and tied times."""
    adata = simulate.study(n, genes=120, shift=0.5)
    adata.obs["lesions"] = np.random.default_rng(1).poisson(np.exp(adata.obs["dose"]))
    adata.obs["grade"] = np.array(list("aaabbc"))[np.arange(n) % 6]
    adata.obs["weeks"] = np.ceil(adata.obs["days"] * 5)
    return adata


def many_samples():
    return simulate.study(320, genes=120, shift=0.1)


def lopsided():
    """A skewed outcome, and genes that are mostly 0."""
    adata = study()
    adata.obs["load"] = np.exp(2 * adata.obs["dose"])
    adata.X = np.maximum(adata.X - np.quantile(adata.X, 0.8, axis=0), 0)
    return adata


def rare_group():
    """Sets that need permutations beside sets that do not, and enough samples for the logistic model."""
    adata = study(200)
    adata.obs["rare"] = (adata.obs["dose"].rank() > 180).astype(int)
    adata.X[:, :20] = np.maximum(adata.X - np.quantile(adata.X, 0.99, axis=0), 0)[:, :20] * 20
    return adata


sets = partial(simulate.sets, 120, random=4)
terms = partial(ontologies.random, 40, 120, seed=12)


def case(name, method, design, data=study, **options):
    return Case(f"{method}_{name}", method, data, sets, design, **options)


GROUPS, ADJUSTED = SIGNED["two_groups"], SIGNED["covariates"]
GRADES = Design("grade", covariates=["age"])
TIED = Design("weeks", event="relapse", covariates=["age", "sex"])
STRATIFIED = Design("weeks", event="relapse", covariates=["age"], block="sex")
TERM = Design.formula("~ stage + age", test="stage")
WEIGHTS = {gene: 0.5 * (i % 5) for i, gene in enumerate(simulate.gene_names(120))}
EVERY_KIND = {**SIGNED, "classes": CLASSES, "term": TERM, "survival": SURVIVAL, "stratified": STRATIFIED}
gt = partial(case, method="global_test")

CASES = [
    *(
        case(name, method, design)
        for method in ("global_test", "kernel_test", "omnibus")
        for name, design in EVERY_KIND.items()
    ),
    gt("logistic", design=ADJUSTED, model="logistic"),
    gt("logistic_by_default", design=ADJUSTED, data=partial(study, 64)),
    gt("poisson", design=Design("lesions", covariates=["age"]), model="poisson"),
    gt("multinomial", design=GRADES, model="multinomial"),
    gt("multinomial_options", design=GRADES, model="multinomial", directional=True, weights=WEIGHTS),
    gt("cox_ties", design=TIED, model="cox"),
    gt("cox_strata", design=Design("weeks", event="relapse", block="sex"), model="cox"),
    gt("cox_options", design=TIED, model="cox", directional=True, scale=True),
    gt("three_against_three", design=Design("group", reference="control", covariates=["age"]), data=partial(study, 6)),
    gt("comparative", design=ADJUSTED, comparative=300),
    *(
        Case(f"global_test_focus_level_{name}", "global_test", study, terms, design, focus_level=atoms, min_size=2)
        for name, design, atoms in (("two_groups", GROUPS, 4), ("adjusted", Design("dose", covariates=["age"]), 6))
    ),
    gt("standardized", design=ADJUSTED, scale=True),
    gt("directional_weighted", design=SIGNED["continuous"], directional=0.3, weights=WEIGHTS),
    gt("enumerated", design=GROUPS, data=partial(study, 10), permutations=1000),
    gt("permuted", design=GROUPS, permutations=300),
    gt("permuted_covariates", design=ADJUSTED, permutations=100),
    gt("permuted_pairs", design=SIGNED["paired"], permutations=100),
    gt("permuted_multinomial", design=Design("grade"), model="multinomial", permutations=2000),
    gt("permuted_cox", design=SURVIVAL, model="cox", permutations=1000),
    case("quadratic", "kernel_test", ADJUSTED, kernel="quadratic", bandwidth=0.5),
    case("wide_standardized", "kernel_test", GROUPS, bandwidth=4, scale=True),
    case("linear", "kernel_test", GROUPS, kernel="linear"),
    case("permuted", "kernel_test", TERM, permutations=100),
    *(
        case(name, method, design, data)
        for name, design, data in (
            ("lopsided", Design("load"), lopsided),
            ("partly_lopsided", Design("rare", reference=0, covariates=["age"]), rare_group),
        )
        for method in ("global_test", "kernel_test", "omnibus", "pca_test")
    ),
    *(case("many_samples", method, ADJUSTED, many_samples) for method in ("kernel_test", "omnibus")),
    Case("cox_gene_scores", "gene_stats", study, None, STRATIFIED, statistic="cox"),
]
for method in ("global_test", "kernel_test", "omnibus"):
    CASES += [
        Case(f"{method}_leukaemia", method, bundled, bundled_sets, bundled_design),
        Case(f"{method}_extreme_sets", method, inputs.with_constant_gene, inputs.extreme_sets, GROUPS, min_size=1),
        case("unbalanced", method, GROUPS, inputs.unbalanced),
    ]
