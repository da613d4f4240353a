"""Bringing the data and the sets under common names, once for a run."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from pygsa.analysis.gene_tables import one_row_each
from pygsa.analysis.genes import gene_columns, gene_means
from pygsa.analysis.options import Shared
from pygsa.analysis.repeats import most_expressed
from pygsa.analysis.study import Study
from pygsa.matrix.access import as_frame
from pygsa.record import warn
from pygsa.sets.gene_sets import GeneSets
from pygsa.sets.identifiers import gene_names
from pygsa.sets.translation import Translation, translation

# With fewer orthologues than this, as in fly or yeast, the genes that have one are unlike the rest.
_LEAST_COMPARABLE = 0.75


def genes_of(prepared: Study | pd.DataFrame) -> pd.Index:
    return prepared.genes if isinstance(prepared, Study) else prepared.index


def translated(
    sets: GeneSets, inputs: Mapping[Any, Study | pd.DataFrame], data: Any, shared: Shared
) -> tuple[GeneSets, pd.Series | None]:
    """The sets in the labels of the analyses' genes, and each gene's label. Where they agree, there are none."""
    first, *others = map(genes_of, inputs.values())
    genes = first.append(others).unique() if others else first
    found = _translation(sets, genes, data, shared)
    if found is None:
        return sets, None
    labels = pd.Series(found.labels, genes)
    if found.comparable.mean() < _LEAST_COMPARABLE:
        lacking = int(np.count_nonzero(~found.comparable))
        warn(
            "no_orthologue",
            f"Left out {lacking:,} of {len(genes):,} genes that have no orthologue and so could be in no set. In the "
            "background, they would make any conserved genes stand out.",
            count=lacking,
        )
        labels = labels[found.comparable]
    return sets.over(found.genes, found.links), labels


def labelled(prepared: Study | pd.DataFrame, labels: pd.Series, collapse: str | None) -> Study | pd.DataFrame:
    """One analysis's input under these labels, with one row for each, and none for a gene that has no label."""
    places = labels.index.get_indexer(genes_of(prepared))
    rows = np.flatnonzero(places >= 0)
    genes = pd.Index(labels.to_numpy()[places[rows]], dtype=object)
    if isinstance(prepared, pd.DataFrame):
        return one_row_each(prepared.iloc[rows].set_axis(genes), collapse)
    kept = most_expressed(genes, lambda columns: np.nanmean(prepared.x[:, rows[columns]], axis=0))
    fit = prepared.fit if kept.sum() == len(places) else prepared.fit.take(rows[kept])
    return replace(prepared, fit=fit, genes=genes[kept])


def in_names_of(sets: GeneSets, genes: pd.Index, adata: AnnData, shared: Shared) -> GeneSets:
    """The sets in these genes' own names, for a tool that shows no gene and so needs no labels."""
    found = _translation(sets, genes, adata, shared)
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


def _translation(sets: GeneSets, genes: pd.Index, data: Any, shared: Shared) -> Translation | None:
    """Other columns may name the genes better, unless the user has chosen one."""
    if not sets.translates:
        return None
    return translation(sets.genes, genes, lambda: gene_columns(data, None) if shared.gene_symbols is None else None)
