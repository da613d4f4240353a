"""Outcomes in which a few samples stand out."""

import math

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

from pygsa import Design, datasets, tl
from pygsa.analysis import score_rows
from pygsa.analysis.score_rows import LOPSIDED_LIMIT
from pygsa.stats import resampling
from tests import simulate

SKEWED, UNEVEN = Design("load"), Design("case")
NOISE = {"normal": lambda z: z, "skewed": np.exp, "mostly 0": lambda z: np.maximum(z - 1, 0)}
METHODS = [tl.global_test, tl.kernel_test, tl.pca_test, tl.omnibus]


def permuted(table):
    return table["note"].str.contains("lopsided")


def null_study(noise, n=24, count=2000, size=8):
    rng = np.random.default_rng(0)
    x = NOISE[noise](rng.normal(size=(n, count, size)) + 0.5 * rng.normal(size=(n, count, 1)))
    obs = pd.DataFrame(
        {"load": np.exp(np.linspace(-3, 3, n)), "case": np.arange(n) < 3, "age": rng.normal(size=n)}
    ).rename(index=str)
    names = simulate.gene_names(count * size)
    sets = {f"set{i}": names[i * size : (i + 1) * size] for i in range(count)}
    return AnnData(x.reshape(n, -1), obs, pd.DataFrame(index=names)), sets


@pytest.mark.parametrize("design", [SKEWED, UNEVEN])
@pytest.mark.parametrize(
    ("method", "noise", "options", "asymptotic"),
    [
        (tl.global_test, "skewed", {}, {"model": "linear"}),
        (tl.kernel_test, "skewed", {}, {"model": "linear"}),
        (tl.kernel_test, "normal", {"kernel": "quadratic"}, {"model": "linear"}),
        (tl.pca_test, "skewed", {}, {"test": "f"}),
    ],
)
def test_the_default_holds_its_level_where_the_asymptotic_test_does_not(method, noise, options, asymptotic, design):
    adata, sets = null_study(noise)
    options = options | {"normalize": False}  # or skewed values would be logged
    table = method(adata, sets, design, min_size=1, **options)
    assert permuted(table).mean() > 0.5
    assert 0.035 < (table["pval"] <= 0.05).mean() < 0.065
    assert (table["pval"] <= 0.002).sum() < 10
    assert (method(adata, sets, design, min_size=1, **options, **asymptotic)["pval"] <= 0.002).sum() >= 10


@pytest.mark.parametrize("design", [SKEWED, UNEVEN])
@pytest.mark.parametrize("method", [tl.global_test, tl.kernel_test, tl.pca_test])
def test_normal_genes_hardly_ever_need_permutations(method, design):
    assert permuted(method(*null_study("normal"), design, min_size=1)).mean() < 0.01


@pytest.mark.parametrize("method", METHODS)
def test_microarrays_in_moderately_uneven_groups_keep_the_asymptotic_test(method):
    adata = datasets.golub()
    assert not permuted(method(adata, datasets.go(), Design("subtype"), max_size=30)).any()


def counts_study(rates, fold, cases=10):
    """Sets of 20 log counts, with a mean for each set, which is ``fold`` times as high in the cases of 40 samples."""
    case, names = np.arange(40) < cases, simulate.gene_names(20 * len(rates))
    x = np.log1p(np.random.default_rng(0).poisson(np.outer(np.where(case, fold, 1), np.repeat(rates, 20))))
    adata = AnnData(x, pd.DataFrame({"case": case}).rename(index=str), pd.DataFrame(index=names))
    return adata, {f"set{i}": names[20 * i : 20 * (i + 1)] for i in range(len(rates))}


@pytest.mark.parametrize("method", METHODS)
def test_a_set_gets_the_same_row_alone_as_among_others(method):
    adata, sets = counts_study([30] + [0.02] * 2, fold=5, cases=4)
    adata.X[:, :20] = np.random.default_rng(1).normal(size=(40, 20)) + 0.5 * adata.obs[["case"]].to_numpy()
    together = method(adata, sets, UNEVEN).set_index("gene_set").loc[list(sets)]
    assert not permuted(together)["set0"]
    assert permuted(together).any()
    apart = pd.concat([method(adata, {name: genes}, UNEVEN) for name, genes in sets.items()]).set_index("gene_set")
    pd.testing.assert_frame_equal(apart.drop(columns="padj"), together.drop(columns="padj"), rtol=1e-9, atol=0)


def test_a_set_at_the_floor_tells_its_asymptotic_pvalue():
    adata, sets = counts_study([0.05], fold=100, cases=6)
    adata.X[:2] *= 3
    row, asymptotic = (tl.global_test(adata, sets, UNEVEN, model=model).iloc[0] for model in ("auto", "linear"))
    assert row["pval"] == 1 / math.comb(40, 6) > 1000 * asymptotic["pval"]
    assert row["note"].endswith(f"one; the asymptotic p, which may be far too small, is {asymptotic['pval']:.1e}")


@pytest.mark.parametrize("method", METHODS)
def test_a_pvalue_too_small_to_count_is_near_the_exact_one_in_any_collection(method, monkeypatch):
    adata, sets = counts_study([0.03] * 4, fold=14, cases=4)
    together = method(adata, sets, UNEVEN, normalize=False).set_index("gene_set")
    split = together.index[permuted(together) & (together["pval"] < 3e-4)]
    assert len(split) > 1 and together["permutations"].max() == LOPSIDED_LIMIT
    alone = method(adata, {split[0]: sets[split[0]]}, UNEVEN, normalize=False)
    assert alone["pval"].item() == pytest.approx(together["pval"][split[0]], rel=1e-9)
    monkeypatch.setattr(score_rows, "LOPSIDED_LIMIT", math.comb(40, 4))
    monkeypatch.setattr(resampling, "ENOUGH", math.inf)
    exact = method(adata, sets, UNEVEN, normalize=False).set_index("gene_set").loc[split]
    assert not exact["log2err"].any()
    np.testing.assert_allclose(np.log2(together["pval"][split]), np.log2(exact["pval"]), atol=1)


def test_omnibus_on_tied_genes_depends_on_neither_order_nor_seed():
    adata, sets = counts_study([0.4] * 5, fold=1.6)
    rng = np.random.default_rng(1)
    shuffled = adata[rng.permutation(adata.n_obs), rng.permutation(adata.n_vars)].copy()
    np.testing.assert_allclose(
        tl.omnibus(shuffled, sets, UNEVEN, normalize=False, rng=1)["pval"],
        tl.omnibus(adata, sets, UNEVEN, normalize=False)["pval"],
    )


@pytest.mark.parametrize(("rate", "fold"), [(0.3, 1.6), (0.1, 2.2)])
def test_omnibus_keeps_its_power_on_tied_genes(rate, fold):
    # Every gene rises, which would otherwise be taken for depth.
    table = tl.omnibus(*counts_study([rate] * 100, fold), UNEVEN, normalize=False)
    assert (table["pval"] <= 0.05).mean() > 0.82


@pytest.mark.parametrize("design", [SKEWED, UNEVEN, Design("load", covariates="age")])
def test_omnibus_holds_its_level_on_tied_genes(design):
    pvals = tl.omnibus(*null_study("mostly 0"), design, min_size=1)["pval"]
    assert 0.03 < (pvals <= 0.05).mean() < 0.065
    assert (pvals <= 0.002).sum() < 10
