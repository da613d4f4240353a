"""Gene statistics and their adjustments."""

from functools import partial

from pygsa import Design
from tests import simulate
from tests.simulate import GROUPS
from validation.case import Case
from validation.inputs import CLASSES, SIGNED, SURVIVAL, tied, unbalanced, with_constant_gene

study = partial(simulate.study, genes=50)


def case(name, design=GROUPS, data=study, **options):
    return Case(name, "gene_stats", data, None, design, **options)


def first_genes(make):
    return lambda: make()[:, :50].copy()


DESIGNS = SIGNED | {"classes": CLASSES, "term": Design.formula("~ stage + age", test="stage")}
CASES = [
    *(case(f"{s}_{name}", design, statistic=s) for s in ("moderated_t", "t") for name, design in DESIGNS.items()),
    *(case(s, data=first_genes(unbalanced), statistic=s) for s in ("welch", "signal_to_noise", "log_fold_change", "f")),
    *(case(f"adjust_{adjust}", adjust=adjust) for adjust in ("by", "bonferroni", "holm")),
    case("adjust_max_t", SIGNED["covariates"], adjust="max_t", permutations=70),
    case("wilcoxon_ties", data=first_genes(tied), statistic="wilcoxon"),
    case("constant_gene", data=first_genes(with_constant_gene)),
    case("counts_with_trend", data=partial(simulate.counts, genes=110)),
    case("by_sex", Design("group", reference="control", by="sex")),
    case("cox_ties", SURVIVAL, first_genes(tied)),
    case("cox_covariates", Design("days", event="relapse", covariates=["age"], block="sex")),
]
