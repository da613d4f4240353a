import numpy as np
import pytest

from pygsa import tl
from pygsa.stats.quadratic.components import RULES, component_counts
from pygsa.tl import _pca
from tests import simulate
from tests.simulate_blocks import as_adata, linked


def test_scanpy_reads_it_and_finds_the_same():
    scanpy = pytest.importorskip("scanpy")
    ours, theirs = linked(), linked()
    tl.pca(ours, 5, key_added="pca")
    scanpy.pp.pca(theirs, n_comps=5, dtype="float64")
    np.testing.assert_allclose(np.abs(ours.obsm["X_pca"]), np.abs(theirs.obsm["X_pca"]), atol=1e-8)
    np.testing.assert_allclose(np.abs(ours.varm["PCs"]), np.abs(theirs.varm["PCs"]), atol=1e-8)
    for name in ("variance", "variance_ratio"):
        np.testing.assert_allclose(ours.uns["pca"][name], theirs.uns["pca"][name])
    assert "%" in scanpy.pl.pca(ours, annotate_var_explained=True, show=False).get_xlabel()


@pytest.mark.parametrize("rule", [3, 0.7, "threshold:5", *RULES])
def test_the_rules_are_those_of_pca_test(rule):
    adata = linked()
    variances = np.linalg.eigvalsh(np.cov(adata.X.T))[::-1]
    assert len(tl.pca(adata, rule).summary) == component_counts(variances[None], 40, rule)


def test_signs_do_not_depend_on_the_order_of_rows_or_genes():
    adata = linked()
    scores = tl.pca(adata, 6).scores
    np.testing.assert_allclose(tl.pca(adata[::-1, ::-1], 6).scores.loc[scores.index], scores, atol=1e-9)


@pytest.mark.parametrize("huge", [10, 1000])
def test_the_partial_decomposition_of_large_data_gives_the_same(monkeypatch, huge):
    whole = tl.pca(linked(), 3)
    monkeypatch.setattr(_pca, "_LARGE", 10)
    monkeypatch.setattr(_pca, "_HUGE", huge)
    partial = tl.pca(linked(), 3)
    assert len(partial.spectrum) == 3
    np.testing.assert_allclose(partial.scores, whole.scores, atol=1e-9)
    np.testing.assert_allclose(partial.summary, whole.summary)


def test_loadings_are_a_ranking():
    fit = tl.pca(simulate.study(shift=3), 2)
    table = tl.gsea_preranked(fit.loadings["comp1"], simulate.sets()).set_index("gene_set")
    assert table.loc[["up", "down"], "padj"].max() < 0.01


@pytest.mark.parametrize("shape", [(12, 40), (40, 11)])
@pytest.mark.parametrize("smallest", [0.5, 2e-3, 1e-6])
def test_small_components_keep_their_digits(shape, smallest):
    rng, values = np.random.default_rng(0), np.geomspace(1, smallest, 8)
    left, right = (np.linalg.qr((raw := rng.normal(size=(size, 8))) - raw.mean(axis=0)).Q for size in shape)
    fit = tl.pca(as_adata(left * values @ right.T))
    np.testing.assert_allclose(fit.summary["variance"], values**2 / (shape[0] - 1), rtol=1e-9)
    np.testing.assert_allclose(np.abs(fit.loadings), np.abs(right), atol=1e-9)
