"""Bringing the data and the sets under common names, once for a run."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from pygsa import io
from pygsa.analysis.gene_tables import one_row_each
from pygsa.analysis.genes import gene_means
from pygsa.analysis.options import Shared
from pygsa.analysis.repeats import most_expressed
from pygsa.analysis.study import Study
from pygsa.matrix.access import as_frame
from pygsa.sets.gene_sets import GeneSets
from pygsa.sets.identifiers import gene_names
from pygsa.sets.translation import translation


def genes_of(prepared: Study | pd.DataFrame) -> pd.Index:
    return prepared.genes if isinstance(prepared, Study) else prepared.index


def translated(
    sets: GeneSets, inputs: Mapping[Any, Study | pd.DataFrame], data: Any, shared: Shared
) -> tuple[GeneSets, pd.Series | None]:
    """The sets in the labels of the analyses' genes, and each gene's label. Where they agree, there are none."""
    first, *others = map(genes_of, inputs.values())
    genes = first.append(others).unique() if others else first
    found = translation(sets.genes, genes, partial(_other_names, data, shared)) if sets.translates else None
    if found is None:
        return sets, None
    return sets.over(found.genes, found.links), pd.Series(found.labels, genes)


def labelled(prepared: Study | pd.DataFrame, labels: pd.Series, collapse: str | None) -> Study | pd.DataFrame:
    """One analysis's input under these labels, with one row for each."""
    genes = pd.Index(labels.reindex(genes_of(prepared)).to_numpy(), dtype=object)
    if isinstance(prepared, pd.DataFrame):
        return one_row_each(prepared.set_axis(genes), collapse)
    kept = most_expressed(genes, lambda columns: np.nanmean(prepared.x[:, columns], axis=0))
    return replace(
        prepared, fit=prepared.fit if kept.all() else prepared.fit.take(np.flatnonzero(kept)), genes=genes[kept]
    )


def in_names_of(sets: GeneSets, genes: pd.Index, adata: AnnData, shared: Shared) -> GeneSets:
    """The sets in these genes' own names, for a tool that shows no gene and so needs no labels."""
    found = translation(sets.genes, genes, partial(_other_names, adata, shared)) if sets.translates else None
    if found is None:
        return sets

    def means(rows: np.ndarray) -> np.ndarray:
        names = gene_names(as_frame(adata.var), shared.gene_symbols)
        columns = np.flatnonzero(names.isin(genes[rows]))
        return pd.Series(gene_means(adata, shared.layer, columns)).groupby(names[columns]).max()[genes[rows]].to_numpy()

    kept = most_expressed(found.labels, means)
    rows = np.append(np.flatnonzero(kept), -1)[found.labels[kept].get_indexer(found.genes)]
    measured = np.flatnonzero(rows >= 0)
    placed = sparse.csr_array((np.ones(len(measured), bool), (measured, rows[measured])), (len(rows), len(genes)))
    used = np.unique(rows[measured])
    return sets.over(genes[used], (found.links @ placed)[:, used])


def _other_names(data: Any, shared: Shared) -> pd.DataFrame | None:
    """The columns that describe the genes, unless the user has chosen one."""
    if shared.gene_symbols is not None:
        return None
    if isinstance(data, pd.DataFrame):
        return data.set_axis(io.as_gene_table(data).index)
    return as_frame(data.var) if isinstance(data, AnnData) else None
