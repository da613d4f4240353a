"""Signed and weighted sets."""

from tests.simulate import GROUPS, counts, signed_sets, study
from validation.case import Case
from validation.cases.camera_fry_roast import ranking
from validation.inputs import SIGNED

CASES = [
    *(
        Case(f"{method}_{name}", method, data, signed_sets, design, **options)
        for method, options in {"fry": {}, "camera": {}, "roast": {"permutations": 2000}}.items()
        for name, data, design in [("covariates", study, SIGNED["covariates"]), ("counts", counts, GROUPS)]
    ),
    Case("camera_fixed", "camera", study, signed_sets, GROUPS, correlation=0.05),
    Case("camera_preranked", "camera", ranking, signed_sets),
    Case("mean", "mean_test", study, signed_sets, GROUPS, permutations=100),
    Case("maxmean", "mean_test", study, signed_sets, GROUPS, aggregate="maxmean", permutations=100),
    Case("mean_squared", "mean_test", study, signed_sets, GROUPS, transform="squared", permutations=100),
    Case("mean_ranking", "mean_test", ranking, signed_sets, permutations=100),
]
