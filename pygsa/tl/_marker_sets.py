"""The sets that mark each cluster of cells."""

import numpy as np
import pandas as pd
from anndata import AnnData

from pygsa._docstrings import TESTS, documented
from pygsa._messages import check_choice, option
from pygsa.analysis.options import Mask, Normalize, SetsLike
from pygsa.analysis.run import Call, Run
from pygsa.analysis.scanpy_ranks import is_ranking
from pygsa.analysis.table import Rows
from pygsa.matrix.access import check_anndata
from pygsa.methods import MARKER_SETS
from pygsa.sets.matched import MatchedSets
from pygsa.tl import _camera


@documented(TESTS)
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
    """Find the gene sets that describe each cluster of cells, such as pathways or lists of cell type markers.

    Every gene gets a t statistic for each cluster against the rest. A set passes if its genes have higher statistics
    than other genes, by :func:`camera`, and if its score also differs between the cluster's cells and the rest. A set
    that is down in a cluster has p = 1.

    This describes these particular cells. To compare conditions, use a test whose design names the donors.

    Parameters
    ----------
    adata
        Single cells, in memory or on disk.
    groupby
        The column of ``obs`` that names the clusters.

    Returns
    -------
    {result_table}

    There is a row for each cluster and set. ``effect`` is the mean t of the set's genes less that of the other genes.
    ``pval_markers`` and ``pval_cells`` are the p-values of the two tests.

    Examples
    --------
    Made-up cells, in which each of two clusters expresses one set more:

    >>> import anndata, numpy as np
    >>> rng = np.random.default_rng(0)
    >>> cells = anndata.AnnData(rng.poisson(5, (600, 200)))
    >>> cells.var_names = [f"g{i}" for i in range(200)]
    >>> sets = {"first": cells.var_names[:20], "second": cells.var_names[20:40]}
    >>> cells.obs["cluster"] = np.repeat(["1", "2"], 300)
    >>> cells.X[:300, :20] *= 2
    >>> cells.X[300:, 20:40] *= 3
    >>> table = pygsa.tl.marker_sets(cells, sets, "cluster")
    >>> table.query("padj < 0.05")[["cluster", "gene_set"]]
      cluster gene_set
    0       2   second
    1       1    first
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
    call = Call(adata, sets, None, layer, mask, gene_symbols, normalize, min_size, max_size, n_jobs, key_added)
    return call.or_ranking(groupby).test(MARKER_SETS, compute)


def compute(markers: pd.DataFrame, sets: MatchedSets) -> Rows:
    # The correlation that camera assumes keeps large, vague sets from crowding out the telling ones.
    found = _camera.compute(markers, sets, correlation=None, n_jobs=1)
    del found["correlation"]
    return found | {"pval": np.where(found["statistic"] > 0, found["pval"], 1)}
