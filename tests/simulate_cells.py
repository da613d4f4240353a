"""Seeded single-cell counts."""

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from pygsa import Design
from tests.simulate import gene_names

DONORS = Design("condition", reference="control", sample="donor", by="cell_type")


def cells(n=600, genes=300, donors=8, depth=0.6, seed=0):
    """CSR counts of B and T cells from donors who differ. In the T cells of treated donors, g0-g19 rise."""
    rng = np.random.default_rng(seed)
    donor, is_t = rng.permutation(n) % donors, rng.random(n) < 0.5
    obs = pd.DataFrame(
        {
            "donor": [f"d{i}" for i in donor],
            "condition": np.where(donor % 2, "treated", "control"),
            "age": 30.0 + 3 * donor,
            "cell_type": np.where(is_t, "T", "B"),
            "quality": rng.random(n),
        },
        index=[f"c{i}" for i in range(n)],
    )
    means = depth * np.exp(rng.normal(0, 0.8, genes) + rng.normal(0, 0.15, (donors, genes)))[donor]
    means[:, :20] *= np.where(is_t & (donor % 2 == 1), 3, 1)[:, None]
    x = sparse.csr_matrix(rng.poisson(means * rng.uniform(0.5, 1.5, (n, 1))).astype(np.float32))
    return AnnData(x, obs=obs, var=pd.DataFrame(index=gene_names(genes)))


def logged(adata):
    """A copy with log1p of counts per 10,000, in float64."""
    adata = adata.copy()
    x = adata.X.toarray().astype(float)
    adata.X = sparse.csr_matrix(np.log1p(x * 1e4 / x.sum(axis=1, keepdims=True)))
    return adata


def with_effect(adata, genes, log_changes, seed=0):
    """A copy of the counts in which these genes are thinned, so that they differ between cells by these logs."""
    adata, x = adata.copy(), adata.X.toarray()
    columns, kept = adata.var_names.isin(genes), np.exp(np.asarray(log_changes) - np.max(log_changes))
    x[:, columns] = np.random.default_rng(seed).binomial(x[:, columns].astype(int), kept[:, None])
    adata.X = sparse.csr_matrix(x)
    return adata
