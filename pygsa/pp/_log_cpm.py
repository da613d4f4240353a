"""Counts to log expression."""

import numpy as np
from anndata import AnnData

from pygsa.matrix.access import check_anndata, dense_rows, get_matrix
from pygsa.matrix.counts import normalize_counts


def log_cpm(adata: AnnData, *, layer: str | None = None, min_samples: int | None = None) -> AnnData:
    """TMM-normalised log2 counts per million, as tests compute them from counts.

    Parameters
    ----------
    adata
        Counts for bulk or pooled samples. It is not changed.
    layer
        The layer that holds the counts, instead of ``X``.
    min_samples
        Keep only genes with about ten reads in this many samples. Tests use the size of their smallest group.
        By default every gene is kept.

    Returns
    -------
    A new AnnData, with ``library_size`` and ``tmm_factor`` added to ``obs``.
    """
    check_anndata(adata)
    counts = dense_rows(get_matrix(adata, layer), np.arange(adata.n_obs))
    values, kept, factors = normalize_counts(counts, adata.obs_names, min_samples)
    obs = adata.obs.assign(library_size=counts[:, kept].sum(axis=1), tmm_factor=factors)
    return AnnData(values, obs=obs, var=adata.var[kept].copy())
