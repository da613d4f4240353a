"""Seeded data for the multivariate tools."""

import numpy as np
import pandas as pd
from anndata import AnnData

from tests.simulate import gene_names


def as_adata(x, **obs):
    samples = [f"s{i}" for i in range(len(x))]
    return AnnData(x, obs=pd.DataFrame(obs, index=samples), var=pd.DataFrame(index=gene_names(x.shape[1])))


def linked(n=40, genes=60, lipids=8, strength=2.0, seed=0):
    """Genes, with lipids in ``obsm``. One factor drives g0-g9 and lipids 0-2; a weaker one g10-g19 and lipids 3-4."""
    rng = np.random.default_rng(seed)
    first, second = rng.normal(size=(2, n, 1))
    x, y = rng.normal(size=(n, genes)), rng.normal(size=(n, lipids))
    x[:, :10] += strength * first
    y[:, :3] += strength * first
    x[:, 10:20] += 0.6 * strength * second
    y[:, 3:5] += 0.6 * strength * second
    diet = np.array(["fish/oil", "lard", "soy"])[np.argsort(np.argsort(first[:, 0])) * 3 // n]
    adata = as_adata(7 + x * rng.uniform(0.5, 2, genes), weight=y[:, 0], diet=diet, cage=np.arange(n) // 2)
    adata.obsm["lipids"] = pd.DataFrame(y * rng.uniform(0.5, 5, lipids), adata.obs_names).add_prefix("lipid")
    return adata


def blobs(n=60, genes=5, k=3, spread=10.0, seed=0):
    """k round clusters, named in ``obs["truth"]``, whose centres are all ``spread`` apart."""
    rng = np.random.default_rng(seed)
    truth = np.arange(n) % k
    centers = np.linalg.qr(rng.normal(size=(genes, k))).Q.T * spread / np.sqrt(2)
    return as_adata(rng.normal(size=(n, genes)) + centers[truth], truth=truth)
