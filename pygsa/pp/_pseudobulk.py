"""Pooling cells into samples."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.utils import make_index_unique

from pygsa._docstrings import TESTS, documented
from pygsa._messages import check_choice, check_count, examples, option
from pygsa.matrix.access import as_frame, check_anndata, get_matrix
from pygsa.matrix.contents import MARK, mark_of, recognize
from pygsa.matrix.depth_response import hand_on
from pygsa.matrix.pooled_samples import pool_samples
from pygsa.matrix.pooling import first_rows, first_variation, group_codes, pool
from pygsa.record import warn
from pygsa.stats.arrays import Ints


@documented(TESTS)
def pseudobulk(
    adata: AnnData,
    sample: str | Sequence[str],
    *,
    by: str | None = None,
    how: Literal["auto", "sum", "mean"] = "auto",
    min_cells: int = 1,
    layer: str | None = None,
    n_jobs: int | None = None,
) -> AnnData:
    """Pool single cells into pseudobulk samples.

    Cells from one donor are not independent replicates, so differential expression is tested on each donor's pooled
    cells. A test does that itself when its design has ``sample=``. Call this to look at the pooled samples, or to use
    them elsewhere.

    Parameters
    ----------
    adata
        Cells, in memory, on disk or in a Dask array. It is not changed.
    sample
        The column of ``obs`` that says which sample each cell is from, or several, such as
        ``["donor", "condition"]``. Cells with a missing value are left out.
    by
        Pool each level of this column, such as the cell type, on its own.
    how
        By default counts are summed, as in a test. If the cells are log-normalised or scaled, their counts are taken
        from a layer or worked out from the values; failing that, the values are averaged. ``"sum"`` and ``"mean"`` take
        the values as they are.
    min_cells
        Leave out pooled samples with fewer cells.
    layer
        The layer to pool, instead of ``X``.

    Returns
    -------
    A new AnnData with a row for each sample, or for each sample and level of ``by`` that has cells. Its ``obs`` has
    ``n_cells``, and every column whose value is the same for all the cells of a row.

    Examples
    --------
    >>> import anndata, numpy as np
    >>> cells = anndata.AnnData(np.array([[1, 0], [2, 1], [0, 4], [1, 3]]), obs={"donor": ["a", "a", "b", "b"]})
    >>> pygsa.pp.pseudobulk(cells, "donor").to_df()
         0    1
    a  3.0  1.0
    b  1.0  7.0
    """
    check_anndata(adata)
    check_choice("way to pool", how, ("auto", "sum", "mean"))
    check_count("min_cells", min_cells)
    obs = as_frame(adata.obs)
    names = [sample] if isinstance(sample, str) else sample
    if not isinstance(names, Sequence) or not names:
        raise ValueError("sample must name a column of adata.obs, or list several. Put the labels in obs first.")
    keys = list(dict.fromkeys([*names, *([] if by is None else [by])]))
    for key in keys:
        check_choice("obs column", key, obs.columns)
    groups = group_codes(obs, keys)
    if (unlabelled := groups < 0).any():
        warn(
            "unlabelled_cells",
            f"Left out {unlabelled.sum():,} of {len(obs):,} cells with a missing value in {examples(keys)}.",
        )
    enough = np.bincount(groups[~unlabelled]) >= min_cells
    if not enough.any():
        raise ValueError(f"No sample has {min_cells} or more cells. Lower min_cells, or check {examples(keys)}.")
    if not enough.all():
        warn(
            "small_samples",
            f"Left out {(~enough).sum():,} of {len(enough):,} samples, with fewer than {min_cells} cells each.",
        )
        groups = np.append(np.where(enough, np.cumsum(enough) - 1, -1), -1)[groups]
    uns = {}
    mean_scores = how != "sum" and bool(mark_of(adata)) and recognize(adata, layer).kind == "scores"
    if how == "auto" or mean_scores:
        x, sizes, held = pool_samples(adata, recognize(adata, layer), groups, n_jobs)
        uns[MARK] = {"holds": held.kind}
        if held.kind not in ("counts", "scores"):
            warn(
                "averaged",
                f"The matrix does not hold counts, so cells were averaged. To sum counts, use {option('layer')}.",
            )
    else:
        sums, sizes = pool(get_matrix(adata, layer), groups, n_jobs)[0], np.bincount(groups[groups >= 0])
        x = sums if how == "sum" else sums / sizes[:, None]
    samples = AnnData(x, obs=_sample_table(obs, groups, keys, sizes), var=as_frame(adata.var).copy(), uns=uns)
    if mean_scores:
        hand_on(adata, groups, samples)
    return samples


def _sample_table(obs: pd.DataFrame, groups: Ints, keys: list[str], sizes: Ints) -> pd.DataFrame:
    first = first_rows(groups)
    kept = [name for name in obs if name in keys or first_variation(obs[name], groups, first) is None]
    samples = obs.iloc[first][kept].copy()
    for name in samples.select_dtypes("category"):
        samples[name] = samples[name].cat.remove_unused_categories()
    if "n_cells" in samples:
        warn("column_renamed", "obs already has 'n_cells', which is kept as 'n_cells_before_pooling'.")
        samples["n_cells_before_pooling"] = samples["n_cells"]
    labels = ["_".join(map(str, row)) for row in samples[keys].itertuples(index=False)]
    return samples.assign(n_cells=sizes).set_axis(make_index_unique(pd.Index(labels)))
