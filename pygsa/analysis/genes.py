"""Which genes of the data to analyse."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from pygsa import io
from pygsa._messages import check_choice, examples, keyword, option
from pygsa.analysis.options import Mask, Shared
from pygsa.analysis.repeats import most_expressed
from pygsa.matrix.access import as_frame, get_matrix
from pygsa.matrix.pooling import column_sums
from pygsa.record import warn
from pygsa.sets.identifiers import as_identifiers, gene_names
from pygsa.stats.arrays import Bools, Floats, Ints


def wanted_genes(adata: AnnData, shared: Shared) -> tuple[pd.Index, Bools]:
    """Every gene's name, and which to analyse: those in the mask and the universe, named, and each only once."""
    genes = gene_names(as_frame(adata.var), shared.gene_symbols)
    wanted = _mask_array(adata, genes, shared.mask)
    if shared.universe is not None:
        wanted &= genes.isin(as_identifiers(shared.universe))
    if (unnamed := wanted & genes.isna()).any():
        warn("unnamed_genes", f"Left out {unnamed.sum():,} genes that have no identifier.")
        wanted &= ~unnamed
    if not wanted.any():
        raise ValueError(
            f"No gene is left to analyse. Check {option('mask')} and {option('universe')}: the data has "
            f"{examples(genes)}."
        )
    if genes.has_duplicates:
        columns = np.flatnonzero(wanted)
        wanted[columns] = most_expressed(genes[columns], lambda rows: gene_means(adata, shared.layer, columns[rows]))
    return genes, wanted


def gene_columns(data: Any, gene_symbols: str | None) -> pd.DataFrame | None:
    """What describes the genes, in ``var`` or in a gene table, indexed by their names."""
    if isinstance(data, pd.DataFrame):
        return data.set_axis(io.as_gene_table(data, gene=gene_symbols).index)
    if isinstance(data, AnnData):
        return (var := as_frame(data.var)).set_axis(gene_names(var, gene_symbols))
    return None


def gene_means(adata: AnnData, layer: str | None, columns: Ints) -> Floats:
    """The mean of these columns, over the values that they have."""
    matrix = get_matrix(adata, layer)
    if isinstance(matrix, np.ndarray):
        return pd.DataFrame(matrix[:, columns].astype(float)).mean().to_numpy()
    return column_sums(matrix)[columns] / matrix.shape[0]


def _mask_array(adata: AnnData, genes: pd.Index, mask: Mask) -> Bools:
    if mask is None:
        return np.ones(len(genes), dtype=bool)
    if isinstance(mask, str):
        var = as_frame(adata.var)
        check_choice("var column", mask, var.columns)
        if not pd.api.types.is_bool_dtype(var[mask]):
            raise ValueError(f"The mask var[{mask!r}] must be True or False for each gene, not {var[mask].dtype}.")
        mask = var[mask].fillna(False).to_numpy(dtype=bool)
    elif isinstance(mask, pd.Series) and pd.api.types.is_bool_dtype(mask) and mask.index.isin(adata.var_names).any():
        return np.array(adata.var_names.isin(mask.index[mask]))
    values = np.array(list(mask))
    if values.dtype != bool:
        listed = as_identifiers(values)
        # A list of var_names, which is how a Boolean Series is stored, still works beside gene_symbols.
        by_var_name = as_identifiers(adata.var_names).isin(listed)
        return np.array(by_var_name if by_var_name.sum() >= len(listed) else genes.isin(listed))
    if values.shape != (len(genes),):
        raise ValueError(
            f"{keyword('mask')} has {values.size:,} values for {len(genes):,} genes. Give one True or False per gene."
        )
    return values
