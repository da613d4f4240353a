"""Themes, leading edges and the report, which have no peer to race."""

import pytest

import pygsa


@pytest.fixture(scope="module")
def table(job):
    return pygsa.tl.gsea(job.adata, job.sets, job.design, max_permutations=1000)


@pytest.mark.parametrize("similarity", ["overlap", "jaccard", "kappa"])
def test_set_network(race, table, similarity):
    def call():
        return pygsa.tl.set_network(table, similarity=similarity, alpha=1, top=2000)

    assert len(race(f"Themes of 2,000 sets, by {similarity}", "pygsa", call).nodes) == 2000


def test_graphml_of_whole_sets(race, job, table, tmp_path):
    def call():
        pygsa.tl.set_network(table, job.sets, alpha=1, top=2000).write_graphml(tmp_path / "network.graphml")

    race("Network of 2,000 whole sets, written as GraphML", "pygsa", call)


def test_leading_edge(race, table):
    edge = race("Leading edges of 2,000 sets", "pygsa", lambda: pygsa.tl.leading_edge(table, alpha=1, top=2000))
    assert edge.similarity.shape == (2000, 2000)


@pytest.mark.parametrize(("alpha", "work"), [(0.05, "Report"), (1, "Report in which every set passes")])
def test_report(race, job, table, tmp_path, alpha, work):
    given = {"data": job.adata, "sets": job.sets, "design": job.design, "alpha": alpha}
    path = race(work, "pygsa", lambda: pygsa.report(table, tmp_path / "report.html", **given))
    assert path.stat().st_size < 10_000_000
