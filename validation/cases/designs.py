"""Several comparisons, repeated measures, weights and missing values."""

from dataclasses import replace
from functools import partial

import numpy as np

from pygsa import Design
from tests import simulate
from tests.simulate import GROUPS, with_gaps, with_weights
from validation.case import Case

study, visits = partial(simulate.study, genes=60), partial(simulate.visits, genes=60)
ADJUSTED, STAGES = replace(GROUPS, covariates=["age"]), Design("stage", reference="early")
ARMS = Design("arm", reference="a", subject="patient", covariates=["visit"])
BY_SAMPLE = replace(ADJUSTED, weights="precision")


def genes(name, data, design):
    return Case(name, "gene_stats", data, None, design)


def sparse_counts():
    """Log counts with a trend, in which some genes have one value a group, or none in one."""
    adata = with_gaps(study(n=8))
    adata.X[2:, :3], adata.X[::2, 3:6], adata.X[:2, :3] = np.nan, np.nan, [[6, 3, 12], [7, 5, 11]]
    return adata


def counts_with_unusable_values():
    """Weights of 0 make values missing, so that genes on the variance trend differ in their degrees of freedom."""
    adata = with_weights(simulate.counts(genes=110))
    adata.layers["weights"][np.random.default_rng(0).random(adata.shape) < 0.2] = 0
    adata.layers["weights"][2:, :4], adata.layers["weights"][:2, :4] = 0, 1
    return adata


CASES = [
    genes("levels", study, replace(STAGES, covariates=["age"], block="sex")),
    genes("rest_by_sex", study, Design("stage", reference="rest", by="sex")),
    genes("tests", study, Design.formula("~ stage + age", test=["stage[T.late] - stage[T.middle]", "stage"])),
    genes("levels_of_counts", partial(simulate.counts, genes=110), STAGES),
    genes("sample_weights", lambda: with_weights(study()), BY_SAMPLE),
    genes("value_weights", lambda: with_weights(study()), replace(GROUPS, block="pair", weights="weights")),
    genes("quality_weights", study, replace(ADJUSTED, weights="quality")),
    genes("voom", partial(simulate.counts, genes=110), replace(GROUPS, weights="voom")),
    genes("missing", lambda: with_gaps(study()), ADJUSTED),
    genes("missing_pairs", lambda: with_gaps(study()), replace(GROUPS, block="pair")),
    genes("missing_levels", lambda: with_gaps(study()), STAGES),
    genes("missing_most", sparse_counts, GROUPS),
    genes("missing_with_trend", counts_with_unusable_values, replace(GROUPS, weights="weights")),
    genes("between_subjects", visits, ARMS),
    genes("within_subjects", visits, Design("visit", covariates=["arm"], subject="patient")),
    genes("interaction", visits, Design.formula("~ arm * visit", test="arm:visit", subject="patient")),
    genes("subjects_term", visits, Design.formula("~ arm + C(visit)", test="C(visit)", subject="patient")),
    genes("fixed_correlation", visits, replace(ARMS, subject_correlation=0.4)),
    genes("everything", lambda: with_gaps(with_weights(visits())), replace(ARMS, weights="weights")),
    *(Case(f"{name}_levels", name, simulate.counts, simulate.sets, STAGES) for name in ("camera", "moderated_test")),
    *(
        Case(f"{name}_weights", name, lambda: with_weights(simulate.counts()), simulate.sets, BY_SAMPLE)
        for name in ("camera", "fry")
    ),
    *(
        Case(f"camera_fixed_{name}", "camera", data, simulate.sets, replace(ADJUSTED, weights=name), correlation=0.01)
        for name, data in {"weights": lambda: with_weights(simulate.study()), "voom": simulate.counts}.items()
    ),
    Case("camera_levels_by_sex", "camera", simulate.study, simulate.sets, replace(STAGES, by="sex")),
    Case("camera_fixed_correlation", "camera", simulate.visits, simulate.sets, replace(ARMS, subject_correlation=0.4)),
]
