"""Themes, leading edges, plots and the report, which have no peer to race."""

from functools import partial
from io import BytesIO
from itertools import pairwise

import pandas as pd
import pytest
from matplotlib import pyplot as plt

import pygsa
from pygsa import pl, tl
from tests import simulate
from tests.benchmarks import jobs


@pytest.fixture(scope="module")
def table(job):
    return tl.gsea(job.adata, job.sets, job.design, max_permutations=1000)


@pytest.fixture(scope="module")
def standard():
    """The standard job and its table, for work that is the same whichever job is asked for."""
    job = jobs.standard()
    return job, tl.gsea(job.adata, job.sets, job.design, max_permutations=1000)


@pytest.fixture(scope="module")
def long_table(standard):
    """30,000 rows, as eight cell types would give, of which a tenth pass."""
    table = standard[1]
    copies = {f"type {i}": table for i in range(-(-30_000 // len(table)))}
    stacked = pd.concat(copies, names=["cell_type"]).reset_index(level=0).head(30_000).reset_index(drop=True)
    return stacked.assign(padj=stacked["pval"].rank(method="first", pct=True) / 2)


def strongest(table):
    return min(2000, len(table))


@pytest.mark.parametrize("similarity", ["overlap", "jaccard", "kappa"])
def test_set_network(race, table, similarity):
    call = partial(tl.set_network, table, similarity=similarity, alpha=1, top=2000)
    assert len(race(f"Themes of 2,000 sets, by {similarity}", "pygsa", call).nodes) == strongest(table)


def test_graphml_of_whole_sets(race, job, table, tmp_path):
    def call():
        tl.set_network(table, job.sets, alpha=1, top=2000).write_graphml(tmp_path / "network.graphml")

    race("Network of 2,000 whole sets, written as GraphML", "pygsa", call)


def test_leading_edge(race, table):
    def call():
        edge = tl.leading_edge(table, alpha=1, top=2000)
        return edge.matrix.shape[1], len(edge.similarity)

    assert race("Leading edges of 2,000 sets", "pygsa", call) == (strongest(table),) * 2


@pytest.mark.parametrize(("alpha", "work"), [(0.05, "Report"), (1, "Report in which every set passes")])
def test_report(race, job, table, tmp_path, alpha, work):
    given = {"data": job.adata, "sets": job.sets, "design": job.design, "alpha": alpha}
    path = race(work, "pygsa", lambda: pygsa.report(table, tmp_path / "report.html", **given))
    assert path.stat().st_size < 2000 * max(len(table), 5000)


@pytest.mark.parametrize("name", ["set_network", "leading_edge", "report"])
def test_long_table(race, long_table, tmp_path, name):
    tool = partial(pygsa.report, path=tmp_path / "report.html") if name == "report" else getattr(tl, name)
    race(f"{name} on 30,000 rows", "pygsa", partial(tool, long_table))


def test_report_on_many_analyses(race, tmp_path):
    adata, sets = simulate.study(n=3000, genes=4000), simulate.sets(4000, random=47)
    adata.obs["cluster"] = [f"cluster {i // 6}" for i in range(adata.n_obs)]
    design = pygsa.Design("group", reference="control", by="cluster", independent=True)
    tl.moderated_test(adata, sets, design, key_added="result")
    race("Report on 500 analyses", "pygsa", partial(pygsa.report, adata, tmp_path / "report.html", sets=sets))


@pytest.fixture(scope="module")
def plots(standard, long_table):
    """Each plot with its input, which is made here so that only the drawing is timed."""
    job, table = standard
    adata, sets, design, best = job.adata, job.sets, job.design, table["gene_set"].iloc[0]
    first, second, some = adata[:, :1000], adata[:, 1000:1100], sets.subset(table["gene_set"].head(100))
    go, golub = pygsa.datasets.go("BP"), pygsa.datasets.golub()
    terms = tl.topgo(golub, go, pygsa.Design("subtype", reference="ALL"), top=100)
    chain = pygsa.Pathways({"chain": [(*pair, 1) for pair in pairwise(adata.var_names[:100])]})
    cells = simulate.counts(n=2000)
    pca, pls, color = tl.pca(first), tl.pls(first, second), adata.obs["subtype"]
    calls = [
        *(partial(plot, long_table) for plot in (pl.dotplot, pl.barplot, pl.volcano, pl.set_network, pl.leading_edge)),
        *(partial(plot, adata, sets, design, gene_set=best) for plot in (pl.running_score, pl.set_heatmap)),
        partial(pl.set_density, adata, sets, design, gene_set=best),
        partial(pl.gene_tree, tl.gene_tree(adata, sets, design, best)),
        partial(pl.sample_influence, tl.sample_influence(adata, sets, design, best)),
        partial(pl.fdr_by_direction, tl.gsa(adata, sets, design)),
        partial(pl.effects, long_table),
        partial(pl.targets, adata, sets, design, gene_set=best),
        partial(pl.pseudobulk, pygsa.pp.pseudobulk(cells, "pair")),
        partial(pl.trends, cells, simulate.sets(), pygsa.Design("dose", sample="sex"), gene_sets=["up", "down"]),
        partial(pl.gene_influence, tl.gene_influence(adata, sets, design, best)),
        partial(pl.overlap, long_table.assign(method=long_table["cell_type"]).drop(columns="cell_type")),
        partial(pl.calibration, tl.calibrate(adata, some, design, ["ora", "camera"], rounds=10)),
        partial(pl.go_graph, terms, go),
        partial(pl.pathway_graph, job.ranking, chain, gene_set="chain"),
        partial(pl.dendrogram, tl.hclust(first), color=color),
        partial(pl.clustered_heatmap, adata, color=color),
        partial(pl.choice_of_k, tl.kmeans(second, "bic")),
        partial(pl.samples, pca, color=color),
        *(partial(plot, pca) for plot in (pl.scree, pl.loadings)),
        *(partial(plot, pls) for plot in (pl.correlation_circle, pl.cross_block_heatmap)),
    ]
    return {call.func.__name__: call for call in calls}


@pytest.mark.parametrize("name", pl.__all__)
def test_plot(race, plots, name):
    def call():
        figure = plots[name]().figure
        figure.savefig(BytesIO(), format="png")
        plt.close(figure)

    race(f"pl.{name}, saved as PNG", "pygsa", call)
