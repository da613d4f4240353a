"""GSEA with replayed sample permutations."""

from functools import partial

from tests.simulate import GROUPS, counts, sets, study
from validation.case import Case
from validation.inputs import SIGNED, SURVIVAL, bundled, bundled_design, bundled_sets, extreme_sets, tied, unbalanced


def case(name, design=GROUPS, data=study, sets=sets, permutations=70, **options):
    return Case(name, "gsea", data, sets, design, permutations=permutations, **options)


CASES = [
    *(case(name, design) for name, design in SIGNED.items()),
    case("survival", SURVIVAL, permutations=8),
    case("signal_to_noise", data=unbalanced, statistic="signal_to_noise", permutations=20),
    case("unweighted", weight=0),
    case("weight_2", weight=2, statistic="t", rng=5),
    case("mootha", score="mootha", permutations=30),
    case("ties", data=tied, statistic="log_fold_change", permutations=30),
    case("extreme_sets", sets=extreme_sets, min_size=1),
    case("enumerated", data=partial(study, n=6), permutations=1000),
    case("draws_without_effect", SIGNED["interaction"], partial(study, n=8), permutations=200),
    case("counts", data=counts),
    case("golub", bundled_design, bundled, bundled_sets, permutations=20),
]
