"""GSA with replayed sample permutations."""

from tests.simulate import GROUPS, gene_names, sets, study
from validation.case import Case
from validation.inputs import (
    CLASSES,
    SIGNED,
    SURVIVAL,
    bundled,
    bundled_design,
    bundled_sets,
    extreme_sets,
    tied,
    unbalanced,
)


def case(name, design=GROUPS, data=study, sets=sets, permutations=70, **options):
    return Case(name, "gsa", data, sets, design, permutations=permutations, **options)


CASES = [
    *(case(name, design) for name, design in SIGNED.items()),
    case("classes", CLASSES),
    case("survival", SURVIVAL, tied, permutations=20),
    case("unbalanced", data=unbalanced),
    case("mean", score="mean"),
    case("absmean", score="absmean"),
    case("against_data", restandardize="data"),
    case("self_contained", restandardize=None),
    case("s0_percentile", s0_percentile=30),
    case("extreme_sets", sets=extreme_sets, min_size=1),
    case("few_genes", sets={"up": gene_names(20), "down": gene_names(45)[20:]}),
    case("lone_set", sets={"up": gene_names(20)}),
    case("golub", bundled_design, bundled, bundled_sets, permutations=20),
]
