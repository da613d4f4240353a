"""Pooling rows as what they hold calls for. A mean of cells' logs follows their depth, so counts are summed."""

from collections.abc import Callable
from typing import Any

import numpy as np
from anndata import AnnData
from scipy import sparse

from pygsa.matrix.access import looks_like_cells
from pygsa.matrix.contents import Contents, are_sparse_cells, cannot_tell, no_unscaled, origin_of, recognize
from pygsa.matrix.pooling import pool, pool_prepared
from pygsa.matrix.unlogging import Unlog
from pygsa.record import warn
from pygsa.stats.arrays import Floats, Ints

# More rows to a sample than this are cells, not repeated runs.
_MOST_REPEATS = 10


def pool_samples(adata: AnnData, held: Contents, groups: Ints, n_jobs: int | None) -> tuple[Floats, Ints, Contents]:
    """A row for each group, how many rows went into it, and what it holds. Rows of group -1 are left out."""
    sizes = np.bincount(groups[groups >= 0])
    cells = looks_like_cells(held.matrix) or sizes.mean() > _MOST_REPEATS
    held = _nearest_to_counts(adata, held, cells=cells)
    if held.unlog and (held.recoverable or are_sparse_cells(held.matrix)):
        counts, how = (held.unlog.counts, "worked out") if held.recoverable else (held.unlog.rough_counts, "estimated")
        text = f"The matrix holds {held.words}. The counts were {how} from them, and summed for each sample."
        warn("recovered", text, held=held.kind)
        x, kind = pool_prepared(held.matrix, groups, counts, n_jobs)[0], "counts"
    elif held.kind == "log1p" and held.unlog:
        warn("unlogged", f"The matrix holds {held.words}. The log was undone before averaging.", held=held.kind)
        x, kind = pool_prepared(held.matrix, groups, held.unlog.linear, n_jobs)[0] / sizes[:, None], "linear"
    elif held.kind == "intensities":
        x, kind = 2 ** _mean_of_present(held.matrix, groups, _log_intensities, n_jobs), held.kind
    else:
        sums, whole = pool(held.matrix, groups, n_jobs)
        # Whole numbers are summed even when they are to be taken as they are.
        summed = held.kind == "counts" or (held.stated and whole)
        x, kind = sums if summed else sums / sizes[:, None], held.kind.replace("log1p", "log")
        if not summed and np.isnan(x).any():
            x = _mean_of_present(held.matrix, groups, _dense, n_jobs)
    return x, sizes, Contents(x, kind, Unlog() if kind == "linear" else None, stated=held.stated)


def _nearest_to_counts(adata: AnnData, held: Contents, *, cells: bool) -> Contents:
    if held.kind == "log_cpm":
        return recognize(adata, "counts")
    if held.kind not in ("log1p", "linear", "scaled"):
        return held
    if origin := origin_of(adata, held):
        warn("origin", f"The matrix holds {held.words}, so {origin[0]} was pooled in its place.", held=held.kind)
        return origin[1] if origin[1].kind != "log1p" else _nearest_to_counts(adata, origin[1], cells=cells)
    if cells and held.kind == "scaled":
        raise no_unscaled(adata, "a sample's mean would follow the depth of its cells")
    if cells and held.kind == "log1p" and held.unlog is None:
        raise cannot_tell("its cells are neither whole counts nor their logs, and no layer has counts to match")
    return held


def _mean_of_present(matrix: Any, groups: Ints, values: Callable[[Any], Floats], n_jobs: int | None) -> Floats:
    sums = pool_prepared(matrix, groups, lambda block: np.where(np.isnan(x := values(block)), 0, x), n_jobs)[0]
    present = pool_prepared(matrix, groups, lambda block: ~np.isnan(values(block)), n_jobs)[0]
    return sums / np.where(present > 0, present, np.nan)


def _dense(block: Any) -> Floats:
    return (block.toarray() if sparse.issparse(block) else block).astype(np.float64)


def _log_intensities(block: Any) -> Floats:
    return np.log2(np.where((x := _dense(block)) > 0, x, np.nan))
