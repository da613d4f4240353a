"""Over-representation."""

from pygsa import Design
from tests.simulate import GROUPS, gene_names, sets, study
from validation.case import Case
from validation.inputs import CLASSES, bundled, bundled_design, bundled_sets, extreme_sets

PICKED, UNIVERSE = gene_names(300)[5:200:4], gene_names(250)

CASES = [
    *(Case(test, "ora", study, sets, GROUPS, test=test) for test in ("fisher", "hypergeometric", "binomial", "z")),
    Case("chi_square", "ora", study, extreme_sets, GROUPS, test="chi_square", min_size=1),
    Case("top_down", "ora", study, sets, GROUPS, top=30, direction="down"),
    Case("classes", "ora", study, sets, CLASSES, fraction=0.2),
    Case("by_sex", "ora", study, sets, Design("group", reference="control", by="sex"), top=40),
    Case("golub", "ora", bundled, bundled_sets, bundled_design, fraction=0.05),
    Case("fora", "ora", study, sets, GROUPS, against="fgsea"),
    Case("fora_gene_list", "ora", PICKED, extreme_sets, universe=UNIVERSE, min_size=1, against="fgsea"),
]
