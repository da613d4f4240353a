import numpy as np
import pytest

from pygsa import Design, pl, pp, tl
from tests import simulate, simulate_cells
from tests.pl.test_plots import columns_of, dots_of, rows_of

SETS, ALONG = simulate.sets(random=3), Design("quality", sample="donor")


def test_each_pooled_sample_is_a_dot_at_its_cells_and_counts(cells):
    pooled = pp.pseudobulk(cells, "donor", by="cell_type")
    ax = pl.pseudobulk(pooled, color="cell_type", min_cells=35)
    assert dots_of(ax) == sorted(zip(pooled.obs["n_cells"], pooled.X.sum(axis=1), strict=True))
    assert ax.get_title().startswith(f"{(pooled.obs['n_cells'] < 35).sum()} of 16")
    with pytest.raises(ValueError, match=r"pp\.pseudobulk"):
        pl.pseudobulk(cells)


def test_trends_have_a_line_for_each_donor_and_their_mean():
    adata = simulate_cells.cells(1600, depth=1.5)
    adata = simulate_cells.with_effect(adata, SETS["down"], -2 * adata.obs["quality"])
    (ax,) = pl.trends(adata, SETS, ALONG, gene_sets=tl.trend(adata, SETS, ALONG), top=1, bins=5).axes
    *donors, mean = ax.lines
    assert (ax.get_title(), len(donors)) == ("down", 8)
    np.testing.assert_allclose(mean.get_xdata(), [0.1, 0.3, 0.5, 0.7, 0.9], atol=0.03)
    np.testing.assert_allclose(mean.get_ydata(), np.mean([line.get_ydata() for line in donors], axis=0))
    assert (np.diff(mean.get_ydata()) < 0).all()


def test_trends_show_one_lineage_at_a_time(cells):
    design = Design("quality", sample="donor", by="cell_type")
    assert len(pl.trends(cells, SETS, design, gene_sets=["up", "down"], level="T", bins=3).axes) == 2
    with pytest.raises(ValueError, match="level="):
        pl.trends(cells, SETS, design, gene_sets=["up"])


def test_tested_scores_are_plotted_as_any_result(cells):
    adata = cells.copy()
    tl.score(adata, SETS, key_added="aucell")
    table = tl.gene_stats(tl.get_scores(adata, "aucell"), simulate_cells.DONORS)
    ax = pl.dotplot(table)
    assert (rows_of(ax)[0], sorted(columns_of(ax)), len(dots_of(ax))) == ("up", ["B", "T"], 12)
    in_t = table[table["cell_type"] == "T"].drop(columns="cell_type")
    assert (in_t.loc["up", "effect"], 0) in dots_of(pl.dotplot(in_t))
    assert rows_of(pl.barplot(in_t))[0] == "up"
    assert len(dots_of(pl.volcano(in_t))) == 6


def test_each_target_is_a_dot_at_its_weight_and_change():
    adata, sets = simulate.study(), simulate.signed_sets()
    t, weights = tl.gene_stats(adata, simulate.GROUPS)["statistic"], sets["active"]
    ax = pl.targets(adata, sets, simulate.GROUPS, gene_set="active", top=1)
    np.testing.assert_allclose(dots_of(ax), sorted((weight, t[gene]) for gene, weight in weights.items()))
    assert [text.get_text() for text in ax.texts] == [max(weights, key=lambda gene: abs(weights[gene] * t[gene]))]
