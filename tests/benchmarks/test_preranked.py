"""Preranked GSEA against fgsea and GSEApy."""

import pytest

from pygsa import tl
from pygsa.stats.threads import thread_count
from tests.benchmarks.in_r import prepared
from tests.with_r import r_call

PRERANKED = "Preranked GSEA, multilevel"


@pytest.fixture(scope="module")
def members(job):
    _, sets = prepared(job)
    return {name: list(sets.genes[sets.members(row)]) for row, name in enumerate(sets.names)}


def test_preranked_pygsa(race, job):
    race(PRERANKED, "pygsa", lambda: tl.gsea_preranked(job.ranking, job.sets))


def test_preranked_fgsea(race, job, members):
    call = r_call("fgsea_multilevel", scores=job.ranking, sets=members, cores=thread_count(None))
    race(PRERANKED, "fgseaMultilevel", call, at_least=40, version=call.version)


def test_preranked_gseapy(race, job, members):
    gseapy = pytest.importorskip("gseapy")
    ranking = job.ranking.sort_values(ascending=False)

    def call():
        return gseapy.prerank(ranking, members, method="multilevel", threads=thread_count(None), outdir=None)

    race(PRERANKED, "GSEApy", call, at_least=10, version=gseapy.__version__)
