"""The sets that mark each cluster of cells."""

import numpy as np
import pandas as pd
from anndata import AnnData

from pygsa._messages import check_choice, option
from pygsa.analysis.options import Mask, Normalize, SetsLike, Shared
from pygsa.analysis.run import Run, run_test
from pygsa.analysis.scanpy_ranks import is_ranking
from pygsa.analysis.table import Rows
from pygsa.matrix.access import check_anndata
from pygsa.methods import MARKER_SETS
from pygsa.sets.matched import MatchedSets
from pygsa.tl import _camera


def marker_sets(
    adata: AnnData,
    sets: SetsLike,
    groupby: str = "leiden",
    *,
    layer: str | None = None,
    mask: Mask = None,
    gene_symbols: str | None = None,
    normalize: Normalize = "auto",
    min_size: int = 3,
    max_size: int | None = 500,
    n_jobs: int | None = None,
    key_added: str | None = None,
) -> pd.DataFrame:
    """Find the sets that describe each cluster, such as pathways or lists of cell type markers.

    Every gene gets a t for each cluster against the rest. A set passes if its genes have higher t than other genes,
    by :func:`camera`, and if its score is also different in the cluster's cells. A set that is down has p = 1. This
    describes these cells: to compare conditions, give a test the donors. The matrix is read a block at a time.

    Parameters
    ----------
    groupby
        The column of ``obs`` that names the clusters.

    Returns
    -------
    The result table, with a row for each cluster and set. ``effect`` is the mean t of the set's genes less that of
    the other genes. ``pval_markers`` and ``pval_cells`` are the two tests' own p-values.
    """
    data = adata.data if isinstance(adata, Run) else adata
    check_anndata(data)
    check_choice("obs column", groupby, data.obs.columns)
    if is_ranking(data.uns.get(groupby)):
        raise ValueError(
            f"uns[{groupby!r}] holds scanpy's markers, under the column's own name. Rename one of the two."
        )
    if key_added == groupby:
        raise ValueError(f"scanpy keeps its own settings in uns[{groupby!r}]. Choose another {option('key_added')}.")
    shared = Shared(layer, mask, gene_symbols, normalize, min_size, max_size, n_jobs, key_added, key=groupby)
    return run_test(MARKER_SETS, _compute, adata, sets, None, shared)


def _compute(markers: pd.DataFrame, sets: MatchedSets) -> Rows:
    # The correlation that camera assumes keeps large, vague sets from crowding out the telling ones.
    found = _camera._compute(markers, sets, correlation=None, n_jobs=1)
    del found["correlation"]
    return found | {"pval": np.where(found["statistic"] > 0, found["pval"], 1)}
