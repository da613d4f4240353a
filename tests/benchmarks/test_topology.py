"""The topology tests on 300 pathways, beside gsea on the whole job."""

import numpy as np
import pytest

from pygsa import Pathways, tl
from tests.benchmarks.in_r import prepared
from tests.benchmarks.test_core import fixed

OPTIONS = {"spia": {"fraction": 0.05}, "scorepage": {}}
WORK = "{}, 300 pathways and 2,000 resamples"


@pytest.fixture(scope="module")
def pathways(job):
    """Sets of 40 to 300 genes, as KEGG's are, each with twice as many random edges."""
    rng, sets = np.random.default_rng(0), prepared(job, 40, 300)[1]

    def edges(genes):
        return zip(*rng.choice(genes, (2, 2 * len(genes))), rng.choice([1, 1, -1, 0], 2 * len(genes)), strict=True)

    return Pathways({sets.names[row]: edges(sets.genes[sets.members(row)]) for row in rng.permutation(len(sets))[:300]})


@pytest.mark.parametrize("method", OPTIONS)
def test_pygsa(race, job, pathways, method):
    options = OPTIONS[method] | fixed(2000)
    race(WORK.format(method), "pygsa", lambda: getattr(tl, method)(job.adata, pathways, job.design, **options))


@pytest.mark.parametrize("method", OPTIONS)
def test_gsea_as_yardstick(race, job, method):
    def call():
        return tl.gsea(job.adata, job.sets, job.design, **fixed(1000))

    race(WORK.format(method), "gsea, 1,000 permutations", call, at_least=0.5, rounds=3)
