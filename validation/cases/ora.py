"""Over-representation."""

from pygsa import Design
from tests.simulate import GROUPS, counts, gene_names, sets, study
from validation.case import Case
from validation.inputs import CLASSES, bundled, bundled_design, bundled_sets, extreme_sets

PICKED, UNIVERSE = gene_names(300)[5:200:4], gene_names(250)
LENGTHS = {gene: 5000 - 17 * place for place, gene in enumerate(UNIVERSE[3:])}

CASES = [
    *(Case(test, "ora", study, sets, GROUPS, test=test) for test in ("fisher", "hypergeometric", "binomial", "z")),
    Case("chi_square", "ora", study, extreme_sets, GROUPS, test="chi_square", min_size=1),
    Case("top_down", "ora", study, sets, GROUPS, top=30, direction="down"),
    Case("classes", "ora", study, sets, CLASSES, fraction=0.2),
    Case("by_sex", "ora", study, sets, Design("group", reference="control", by="sex"), top=40),
    Case("golub", "ora", bundled, bundled_sets, bundled_design, fraction=0.05),
    *(
        Case(f"depletion_{test}", "ora", study, sets, GROUPS, test=test, top=80, depletion=True)
        for test in ("fisher", "binomial", "chi_square")
    ),
    Case("annotated_only", "ora", study, sets, GROUPS, top=60, annotated_only=True, min_size=21),
    Case("bias_expression", "ora", counts, sets, GROUPS, top=100, bias="expression"),
    Case("bias_length", "ora", PICKED, extreme_sets, universe=UNIVERSE, bias=LENGTHS, min_size=1),
    Case("bias_depletion", "ora", PICKED, sets, universe=UNIVERSE, bias=LENGTHS, depletion=True, annotated_only=True),
    Case("fora", "ora", study, sets, GROUPS, against="fgsea"),
    Case("fora_gene_list", "ora", PICKED, extreme_sets, universe=UNIVERSE, min_size=1, against="fgsea"),
]
