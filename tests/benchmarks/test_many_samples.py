"""The kernel and omnibus tests on a biobank's samples."""

import pytest

from pygsa import tl
from tests.benchmarks import jobs

SAMPLES, GENES, SETS = 10_000, 10_000, 5000


@pytest.fixture(scope="module")
def biobank():
    return jobs.simulated(SAMPLES, GENES, SETS, seed=4)


@pytest.mark.parametrize("method", ["kernel_test", "omnibus"])
def test_many_samples(race, biobank, method):
    work = f"{method}, {SAMPLES:,} samples and {SETS:,} sets"
    race(work, "pygsa", lambda: getattr(tl, method)(biobank.adata, biobank.sets, biobank.design), cold=True)
