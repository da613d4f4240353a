import numpy as np
import pytest
from matplotlib import pyplot as plt

from pygsa import pl, tl
from tests.simulate_blocks import as_adata, blobs, linked


def texts(labels):
    return [label.get_text() for label in labels]


def test_the_dendrogram_keeps_clusters_together_and_rings_what_sways_it():
    adata = blobs(20, k=2)
    adata.X[7] += 40
    tree = tl.hclust(adata, k=2, influence=True)
    ax = pl.dendrogram(tree)
    assert np.count_nonzero(np.diff(tree.labels.astype(int)[texts(ax.get_xticklabels())])) == 1
    assert tree.items.loc["s7", ["leaf", "height"]].tolist() in ax.collections[-1].get_offsets().tolist()


def test_a_deep_tree_is_drawn():
    chain = as_adata(np.arange(1500.0)[:, None] ** 2 + 0.5)
    assert len(pl.dendrogram(tl.hclust(chain, linkage="single")).collections[0].get_segments()) == 2 * 1499


def test_heatmap_cells_match_their_labels():
    adata = linked(20)
    ax = pl.clustered_heatmap(adata, top=12, scale=False, color="diet")
    shown = (adata.to_df() - adata.to_df().mean()).loc[texts(ax.get_xticklabels()), texts(ax.get_yticklabels())]
    np.testing.assert_allclose(ax.images[0].get_array(), shown.T)


def test_with_all_components_the_cross_block_heatmap_shows_the_correlations():
    adata = linked(genes=4)
    ax = pl.cross_block_heatmap(tl.pls(adata, "lipids", n_components=4, folds=None))
    full = adata.to_df().join(adata.obsm["lipids"]).corr()
    shown = full.loc[texts(ax.get_yticklabels()), texts(ax.get_xticklabels())]
    np.testing.assert_allclose(ax.images[0].get_array(), shown)


def test_the_choice_of_k_is_marked():
    assert pl.choice_of_k(tl.kmeans(blobs(), "bic", max_k=5)).collections[0].get_offsets()[0, 0] == 3
    with pytest.raises(ValueError, match="No choice of k"):
        pl.choice_of_k(tl.kmeans(blobs(), 3))


def test_samples_are_coloured_by_name_and_the_held_out_error_is_shown():
    adata = linked()
    fit = tl.pls(adata, "diet")
    ax = pl.samples(fit, color=adata.obs["diet"][::-1])
    np.testing.assert_allclose(ax.collections[1].get_offsets(), fit.scores[adata.obs["diet"] == "lard"])
    assert f"{fit.performance['balanced_error_rate']:.0%}" in ax.get_title()


def test_a_stored_fit_is_coloured_by_a_column_and_a_few_samples_are_named():
    adata = linked(8)
    fit = tl.pca(adata, key_added="pca")
    ax = pl.samples(adata, key="pca", color="diet")
    np.testing.assert_allclose(ax.collections[1].get_offsets(), fit.scores.iloc[:, :2][adata.obs["diet"] == "lard"])
    assert texts(ax.texts) == list(adata.obs_names) and ax.get_xlabel().startswith("PC1")
    assert not pl.samples(fit, labels=False).texts


def test_plots_of_a_sparse_fit_show_what_it_selected():
    fit = tl.pls(linked(), "lipids", keep=6, other_keep=2, folds=None)
    assert set(texts(pl.loadings(fit).get_yticklabels())) == set(fit.selected().index)
    assert [len(points.get_offsets()) for points in pl.correlation_circle(fit).collections] == [12, 4]
    np.testing.assert_allclose([bar.get_height() for bar in pl.scree(fit).patches[:2]], fit.summary["variance_ratio"])


@pytest.mark.parametrize("plot", [pl.scree, pl.samples, pl.loadings, pl.correlation_circle])
def test_plots_take_axes_and_any_name(plot):
    adata = linked(genes=5)
    adata.var_names = [rf"$\{name}$" for name in adata.var_names]
    ax = plt.subplots()[1]
    assert plot(tl.pca(adata), ax=ax) is ax
    ax.figure.canvas.draw()
    with pytest.raises(ValueError, match="key= of a stored one"):
        plot(adata)
