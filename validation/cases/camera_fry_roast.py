"""camera, fry and roast."""

from functools import partial

from pygsa import Design, tl
from tests.simulate import GROUPS, counts, sets, study
from validation.case import Case
from validation.inputs import SIGNED, SURVIVAL, bundled, bundled_design, bundled_sets, extreme_sets, tied, unbalanced


def cases(method, **options):
    inputs = {name: (study, sets, design) for name, design in SIGNED.items()} | {
        "unbalanced": (unbalanced, sets, GROUPS),
        "three_against_three": (partial(study, n=6), sets, GROUPS),
        "ties": (tied, sets, GROUPS),
        "counts": (counts, sets, GROUPS),
        "extreme_sets": (study, extreme_sets, GROUPS),
        "golub": (bundled, bundled_sets, bundled_design),
    }
    return [Case(f"{method}_{name}", method, *given, min_size=1, **options) for name, given in inputs.items()]


def ranking():
    return tl.gene_stats(study(), GROUPS)["statistic"]


CASES = [
    *cases("camera"),
    Case("camera_fixed", "camera", study, sets, GROUPS, correlation=0.01),
    Case("camera_survival", "camera", partial(study, genes=100), partial(sets, 100), SURVIVAL, correlation=0.05),
    Case("camera_preranked", "camera", ranking, sets),
    Case("camera_preranked_extreme_sets", "camera", ranking, extreme_sets, correlation=0.1, min_size=1),
    *cases("fry"),
    Case("fry_small_factorial", "fry", partial(study, n=8), sets, Design.formula("~ group * sex", test="group:sex")),
    *cases("roast", permutations=2000),
]
