"""voom against limma's, and quick forms of the studies of repeated measures and of weights."""

from dataclasses import replace

import numpy as np
import pytest

from pygsa import GeneSets
from pygsa.r._referee import Referee, design_matrix
from tests import simulate
from tests.with_r import needs_r
from validation import count_weights, repeated_measures


@pytest.mark.parametrize(("weights", "tolerance"), [("voom", 1e-8), ("voom_quality", 5e-3)])
def test_voom_gives_limmas_values_and_weights(weights, tolerance):
    needs_r("limma", "edgeR")
    adata = simulate.counts(genes=600)
    study = simulate.one_study(adata, replace(simulate.GROUPS, weights=weights))
    counts, design = adata[:, study.genes].X.T.astype(float), design_matrix(study.model)
    # By default limma stops its search for the quality weights a few percent short.
    exact = {"method": "reml", "tol": 1e-12, "maxiter": 500}
    theirs = Referee()("limma_voom", counts=counts, design=design, quality=weights != "voom", **exact)
    np.testing.assert_allclose(study.x.T, theirs["x"], rtol=1e-8)
    np.testing.assert_allclose(study.fit.regression.weights.T, theirs["weights"], rtol=tolerance)


@pytest.mark.parametrize("missing", [0, 0.2])
def test_repeated_measures_hold_their_level(missing):
    rates = repeated_measures.rates(5, 6, ("moderated_test", "fry"), missing)
    assert ((rates > 0.025) & (rates < 0.07)).all(axis=None), rates


def test_the_study_of_weights_sees_what_quality_weights_gain_with_a_bad_culture():
    adata = simulate.counts(n=24)
    adata.obs = adata.obs.assign(strain=adata.obs["group"], flagged_by_authors=np.arange(24) < 2)
    adata.X[1::2, :20] *= 3
    adata.X[:2] = adata.X[:2] * np.random.default_rng(0).lognormal(0, 1.5, (2, adata.n_vars))
    rows = count_weights.measure(adata, GeneSets(simulate.sets()), 2, size=5, pools=count_weights.POOLS[2:])
    found = rows[rows["measure"] == "genes: true findings"].groupby("choice")["value"].mean()
    assert found["quality"] > found["trend"]
    assert list(count_weights.summary(rows).columns) == list(count_weights.CHOICES)
