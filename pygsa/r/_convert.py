"""AnnData, gene sets and result tables as R objects, and back."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from pygsa.analysis.table import plain
from pygsa.io.r_classes import as_frame, is_frame
from pygsa.io.r_nodes import parse
from pygsa.io.r_objects import as_anndata, as_gene_sets, is_expression, is_set_list
from pygsa.matrix.access import dense_rows
from pygsa.r import _session
from pygsa.r._plain import as_r
from pygsa.r._referee import preload
from pygsa.sets.gene_sets import GeneSets


def to_r(value: AnnData | Mapping[str, Any] | pd.DataFrame | pd.Series, *, assay: str = "X") -> Any:
    """Hand data, gene sets or a result to a running R session.

    Parameters
    ----------
    value
        An AnnData, gene sets, a table or a ranking.
    assay
        The name that an AnnData's ``X`` gets in R, such as ``"counts"``.

    Returns
    -------
    An rpy2 object, to put in ``rpy2.robjects.globalenv`` or pass to an R function. Gene sets become a named list, a
    table a data frame, and a ranking a named vector. An AnnData becomes a SingleCellExperiment, which is also a
    SummarizedExperiment: ``X`` is its first assay, and the layers, ``obs``, ``var`` and the matrices in ``obsm`` go
    with it.

    Examples
    --------
    >>> sets = pygsa.r.to_r(pygsa.datasets.hallmark())
    >>> len(sets), sets.rclass[0]
    (50, 'list')
    """
    if isinstance(value, pd.DataFrame | pd.Series):
        return as_r(value)
    if isinstance(value, Mapping):
        sets = value if isinstance(value, GeneSets) else GeneSets(value)
        return as_r({name: np.array(genes, dtype=object) for name, genes in sets.items()})
    if not isinstance(value, AnnData):
        raise ValueError(f"to_r takes an AnnData, gene sets, a table or a Series, not a {type(value).__name__}.")
    layers = {name: layer for name, layer in value.layers.items() if name is not None}
    if value.X is not None and assay in layers:
        raise ValueError(f"{assay!r} is already a layer. Give X another name with assay=.")
    assays = layers if value.X is None else {assay: value.X} | layers
    return preload(
        "single_cell_experiment",
        assays={name: _transposed(matrix) for name, matrix in assays.items()},
        samples=value.obs.reset_index(drop=True),
        genes=value.var.reset_index(drop=True),
        names=[value.var_names, value.obs_names],
        embeddings={name: matrix for name, matrix in value.obsm.items() if isinstance(matrix, np.ndarray)},
    )()


def from_r(value: Any, *, assay: str | None = None) -> AnnData | GeneSets | pd.DataFrame:
    """Bring an object from a running R session into Python. For a saved R file, use ``pygsa.io``, which needs no R.

    Parameters
    ----------
    value
        The object, as rpy2 gives it.
    assay
        The assay to take from a container that has several.

    Returns
    -------
    A table for a data frame, and gene sets for a named list of vectors. A matrix of genes × samples, or one of
    Bioconductor's containers, becomes an AnnData, as in :func:`pygsa.io.read_expression`.

    Examples
    --------
    >>> in_r = pygsa.r.to_r({"T cell": ["CD3D", "CD3E"]})
    >>> dict(pygsa.r.from_r(in_r))
    {'T cell': ('CD3D', 'CD3E')}
    """
    r = _session.interface()
    if not isinstance(value, r.Sexp):
        raise ValueError(f"from_r takes an rpy2 object, not a {type(value).__name__}. For a file, use pygsa.io.")
    node = parse(np.asarray(_session.run(r.baseenv["serialize"], value, r.NULL)).tobytes(), "The object")
    if is_frame(node):
        return plain(as_frame(node))
    if is_expression(node):
        return as_anndata(node, assay=assay)
    if is_set_list(node):
        return as_gene_sets(node, "R")
    raise ValueError(f"from_r takes a data frame, a matrix, a named list or expression data, not a {value.rclass[0]}.")


def _transposed(matrix: Any) -> Any:
    """Genes × samples: an array, or the parts of a sparse matrix."""
    if not sparse.issparse(matrix):
        return dense_rows(matrix, np.arange(matrix.shape[0])).T
    rows = sparse.csr_array(matrix, dtype=float, copy=True)
    rows.sum_duplicates()
    return {"i": rows.indices, "p": rows.indptr, "x": rows.data, "dims": rows.shape[::-1]}
