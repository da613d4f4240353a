"""Counts to log expression."""

import numpy as np
from anndata import AnnData

from pygsa._messages import option
from pygsa.matrix.access import as_frame, check_anndata, dense_rows, get_matrix
from pygsa.matrix.contents import MARK, recognize
from pygsa.matrix.counts import normalize_counts
from pygsa.record import warn

_MOST_LOG = 50


def log_cpm(adata: AnnData, *, layer: str | None = None, min_samples: int | None = None) -> AnnData:
    """Turn counts into log2 counts per million, with edgeR's TMM normalisation.

    Tests do this themselves when they are given counts. Call it to plot or export the values.

    Parameters
    ----------
    adata
        Counts for bulk or pooled samples. It is not changed.
    layer
        The layer that holds the counts, instead of ``X``.
    min_samples
        Keep only genes with about ten reads in this many samples. Tests use the size of their smallest group.
        Counts as shallow as single cells need fewer reads. By default every gene is kept.

    Returns
    -------
    A new AnnData, with ``library_size`` and ``tmm_factor`` added to ``obs`` and the counts in the layer ``"counts"``.
    Tests give the same results from it as from the counts, as long as its ``X`` is left as it is.

    Examples
    --------
    The second sample was sequenced twice as deeply as the first, and that difference goes:

    >>> import anndata, numpy as np
    >>> counts = anndata.AnnData(np.array([[100, 900, 9000], [200, 1800, 18000]]))
    >>> pygsa.pp.log_cpm(counts).X.round(1)
    array([[13.3, 16.5, 19.8],
           [13.3, 16.5, 19.8]])
    """
    check_anndata(adata)
    held = recognize(adata, layer)
    counts = dense_rows(held.matrix, np.arange(adata.n_obs))
    if held.kind == "log_cpm":
        counts = dense_rows(get_matrix(adata, "counts"), np.arange(adata.n_obs))
    elif held.recoverable and held.unlog:
        warn("recovered", f"The matrix holds {held.words}. The counts were worked out from them.", held=held.kind)
        counts = held.unlog.counts(counts).toarray()
    elif held.kind not in ("counts", "linear", "unknown") and not 0 <= counts.min() <= _MOST_LOG < counts.max():
        raise ValueError(
            f"log_cpm needs counts, and the matrix holds {held.words}. Name the counts with {option('layer')}."
        )
    values, kept, factors = normalize_counts(counts, adata.obs_names, min_samples)
    counts = counts.compress(kept, axis=1)
    obs = as_frame(adata.obs).assign(library_size=counts.sum(axis=1), tmm_factor=factors)
    mark = {"holds": "log_cpm", "mean_library": float(np.mean(counts.sum(axis=1) * factors))}
    if min_samples is None:
        mark["unfiltered_genes"] = len(kept)
    return AnnData(values, obs=obs, var=as_frame(adata.var)[kept].copy(), layers={"counts": counts}, uns={MARK: mark})
