"""The plots that look inside a test."""

import numpy as np
import pytest

from pygsa import pl, tl
from tests import simulate
from tests.simulate import GROUPS, gene_names


def test_the_tree_folds_what_is_not_significant():
    tree = tl.gene_tree(simulate.study(120), [*gene_names(3), *gene_names(80)[50:]], GROUPS)
    zoomed, whole = pl.gene_tree(tree), pl.gene_tree(tree, zoom=False)
    assert len(zoomed.patches) < len(whole.patches) == 33
    assert set(gene_names(3)) <= {label.get_text() for label in zoomed.get_yticklabels()}
    assert len(pl.gene_tree(tl.gene_tree(simulate.study(), ["g0"], GROUPS)).patches) == 1


def test_each_sample_has_its_bar():
    table = tl.sample_influence(simulate.study(), simulate.sets(), GROUPS)
    bars = [bar.get_width() for bar in pl.sample_influence(table, gene_set="up").patches]
    np.testing.assert_allclose(np.sort(bars), np.sort(table.query("gene_set == 'up'")["z"]))
    with pytest.raises(ValueError, match="one at a time"):
        pl.sample_influence(table)


@pytest.mark.parametrize("ranks", [False, True])
def test_the_density_has_a_tick_for_each_member(ranks):
    ax = pl.set_density(simulate.study(), simulate.sets(), GROUPS, gene_set="up", ranks=ranks)
    assert len(ax.collections[-1].get_segments()) == 20


def test_the_density_of_a_stored_result_has_that_tests_statistic():
    adata, sets = simulate.study(), simulate.sets()
    tl.gsea(adata, sets, GROUPS, statistic="signal_to_noise", permutations=20, max_permutations=20, key_added="k")
    ticks = [tick[0, 0] for tick in pl.set_density(adata, sets, key="k", gene_set="up").collections[-1].get_segments()]
    expected = tl.gene_stats(adata, GROUPS, statistic="signal_to_noise").loc[list(sets["up"]), "statistic"]
    np.testing.assert_allclose(np.sort(ticks), np.sort(expected))


def test_each_direction_has_its_curve():
    table = tl.gsa(simulate.study(), simulate.sets(), GROUPS, permutations=100, max_permutations=100)
    up, down = pl.fdr_by_direction(table).lines
    assert len(up.get_xdata()) + len(down.get_xdata()) == len(table)
    assert min(up.get_ydata()) == table["padj_up"].min()
