import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from sklearn.covariance import LedoitWolf
from sklearn.metrics import adjusted_rand_score, silhouette_score

from pygsa import tl
from pygsa.stats.multivariate import trees
from pygsa.stats.multivariate.distances import distances
from tests import simulate
from tests.memory import peak_bytes
from tests.simulate_blocks import as_adata, blobs


def test_diana_gives_the_worked_example_of_its_book():
    # Five objects, split into {a, b} and {c, d, e} at 10, then {c} and {d, e} at 5.
    tree = trees.diana(squareform([2.0, 6, 10, 9, 5, 9, 8, 4, 5, 3]))
    assert tree.tolist() == [[0, 1, 2, 2], [3, 4, 3, 2], [2, 6, 5, 3], [5, 7, 10, 5]]


@pytest.mark.parametrize("seed", range(8))
def test_every_diana_height_is_its_clusters_diameter_even_with_ties(seed):
    points = np.random.default_rng(seed).integers(0, 3, (30, 3)) * 0.1
    square = squareform(pdist(points))
    tree = trees.diana(square)
    assert hierarchy.is_valid_linkage(tree) and hierarchy.is_monotonic(tree)
    for node in hierarchy.to_tree(tree, rd=True)[1][30:]:
        assert node.dist == square[np.ix_(node.pre_order(), node.pre_order())].max()


@pytest.mark.parametrize("linkage", trees.LINKAGES)
def test_clear_clusters_are_found_and_any_k_is_met(linkage):
    adata = blobs()
    tree = tl.hclust(adata, linkage=linkage, k=3)
    assert (tree.labels.astype(int) == adata.obs["truth"] + 1).all()
    assert [tree.cut(k).k for k in (1, 2, 17, 60)] == [1, 2, 17, 60]


def test_tied_heights_still_give_exactly_k_clusters():
    assert tl.hclust(as_adata(np.arange(8.0)[:, None] + 0.5), linkage="single", k=3).k == 3


def test_mahalanobis_is_plain_with_few_variables_and_shrunk_with_many():
    rng = np.random.default_rng(0)
    few = rng.normal(size=(30, 4)) @ rng.normal(size=(4, 4))
    np.testing.assert_allclose(distances(few, "mahalanobis"), pdist(few, "mahalanobis"))
    many = rng.normal(size=(12, 40)) + rng.normal(size=(12, 1))
    scaled = many / many.std(axis=0)
    expected = pdist(scaled, "mahalanobis", VI=LedoitWolf().fit(scaled).precision_ * 11 / 12)
    np.testing.assert_allclose(distances(many * rng.uniform(1, 99, 40), "mahalanobis"), expected)


def test_an_outlier_and_a_bridge_are_pointed_out():
    adata = blobs(30, k=2)
    assert not tl.hclust(adata, k=2, influence=True).items["sways"].any()
    adata.X[7] += 40
    items = tl.hclust(adata, k=2, influence=True).items
    assert list(items.index[items["sways"]]) == ["s7"] and items.loc["s7", "moved"] == 14
    line = as_adata(np.array([0, 0.1, 0.2, 0.3, 1.3, 2.3, 2.4, 2.5, 2.6, 4.1, 4.2, 4.3, 4.4])[:, None])
    assert tl.hclust(line, linkage="single", influence=True).items["tree_change"].idxmax() == "s4"


def test_choices_are_compared():
    adata = blobs(30, k=2)
    adata.X[7] += 40
    result = tl.compare_trees(adata, k=2, distances="euclidean", linkages=["single", "ward"], influence=True)
    assert (result.agreement == 1).all(axis=None) and (result.summary["smallest"] == 1).all()
    assert result.summary["swayed_by"].str.startswith("s7").all()
    alone = tl.hclust(adata, linkage="ward")
    np.testing.assert_array_equal(result.trees["euclidean, ward"].linkage, alone.linkage)
    assert len(tl.compare_trees(adata).summary) == 24


def test_gene_clusters_are_sets_and_queries():
    adata = simulate.study(shift=6)
    adata.X[:, 50] = 3.3
    tree = tl.hclust(adata, axis="genes", distance="correlation", k=12, key_added="module")
    assert pd.isna(adata.var.loc["g50", "module"]) and adata.var["module"].count() == 299
    table = tl.ora(tree.gene_sets()["cluster 1"], simulate.sets(), universe=tree.items.index)
    assert table["gene_set"][0] == "up"
    with pytest.raises(ValueError, match="axis='genes'"):
        tl.hclust(adata, k=2).gene_sets()


def test_a_tree_too_large_is_refused_with_its_size_and_a_way_out():
    obs = pd.DataFrame(index=np.arange(500_000).astype(str))
    with pytest.raises(ValueError, match=r"500,000 samples needs about [\d,]+ GB.*tl\.kmeans"):
        tl.hclust(AnnData(sparse.csr_matrix((500_000, 3)), obs=obs))
    with pytest.raises(ValueError, match=r"300 genes.*mask="):
        tl.hclust(simulate.study(), axis="genes", max_memory=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"linkage": "wards"}, "Did you mean 'ward'"),
        ({"k": 61}, "more than the 60"),
        ({"axis": "rows"}, "'samples'"),
        ({"max_memory": "8G"}, "gigabytes"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        tl.hclust(blobs(), **options)


@pytest.mark.parametrize("linkage", ["single", "ward", "diana"])
def test_a_tree_takes_no_more_memory_than_was_checked_for(linkage):
    adata = blobs(700)
    assert peak_bytes(lambda: tl.hclust(adata, linkage=linkage)) < trees.bytes_needed(700, linkage)


@pytest.mark.parametrize(("distance", "metric"), [("euclidean",) * 2, ("manhattan", "cityblock"), ("correlation",) * 2])
@pytest.mark.parametrize("shape", [(301, 40), (40, 1601)])
def test_distances_equal_those_of_scipy(distance, metric, shape):
    items = np.random.default_rng(0).normal(size=shape)
    np.testing.assert_allclose(distances(items, distance), pdist(items, metric), rtol=1e-12)


def test_close_items_far_from_the_others_keep_their_digits_and_ties_stay_ties():
    rng = np.random.default_rng(0)
    items = rng.normal(size=(300, 400))
    items[150:] = 1e4 + 1e-5 * items[150:]
    items[200] = items[299]
    np.testing.assert_allclose(distances(items, "euclidean"), pdist(items), rtol=1e-11)
    whole = rng.integers(0, 3, (300, 400)).astype(float)
    np.testing.assert_array_equal(distances(whole, "euclidean"), pdist(whole))


@pytest.mark.parametrize("k", [2, 7, 29])
def test_silhouettes_and_agreement_are_those_of_scikit_learn(k):
    adata = blobs(30, spread=2)
    result = tl.compare_trees(adata, k=k, distances=["euclidean", "correlation"], linkages=["single", "ward"])
    for name, tree in result.trees.items():
        expected = silhouette_score(adata.X, tree.labels, metric=tree.params["distance"])
        assert result.summary.loc[name, "silhouette"] == pytest.approx(expected)
        others = [adjusted_rand_score(tree.labels, other.labels) for other in result.trees.values()]
        np.testing.assert_allclose(result.agreement[name], others, atol=1e-12)
    alone = tl.compare_trees(adata, k=30, distances="euclidean").summary
    assert (alone["silhouette"] == 0).all() and (alone["agreement"] == 1).all()
