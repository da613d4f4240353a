"""What can be scored besides an AnnData: a modality of a MuData, and a table of contrasts."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from pygsa._messages import examples
from pygsa.analysis.gene_tables import gene_tables
from pygsa.analysis.multivariate.blocks import as_adata, is_mudata
from pygsa.analysis.options import Shared
from pygsa.io.gene_table import score_columns
from pygsa.methods import GSEA_PRERANKED
from pygsa.sets.gene_sets import GeneSets
from pygsa.sets.identifiers import as_identifiers


def genes_modality(data: Any, modality: str | None) -> Any:
    """The data, or a MuData's modality: by default its only one, or the one called "rna" or "gex"."""
    if is_mudata(data) and modality is None:
        usual = [name for name in data.mod if len(data.mod) == 1 or name.lower() in ("rna", "gex")]
        modality = usual[0] if len(usual) == 1 else None
    return as_adata(data, modality) if is_mudata(data) or modality is not None else data


def rows_by_genes(table: pd.DataFrame | pd.Series, sets: GeneSets, gene_symbols: str | None) -> pd.DataFrame:
    """A row per contrast or sample, from a ranking, a table of gene results, or a frame that lies either way."""
    if isinstance(table, pd.DataFrame) and _is_matrix(table):
        found = [(as_identifiers(names).isin(sets.genes).sum(), len(names)) for names in table.axes]
        return table.T if found[0] > found[1] else table
    _, makers = gene_tables(table, GSEA_PRERANKED, Shared(gene_symbols=gene_symbols))
    tables = {level or str(getattr(table, "name", None) or "contrast"): make() for level, make in makers.items()}
    column = next((name for name in ("statistic", "effect") if name in next(iter(tables.values()))), None)
    if column is None:
        raise ValueError("Scoring a contrast needs a signed statistic for each gene, such as t, and not only p-values.")
    return pd.DataFrame({level: own[column] for level, own in tables.items()}).T


def complete_parts(frame: pd.DataFrame) -> list[tuple[np.ndarray, AnnData]]:
    """The rows that have the same genes, by position, and their values. Each contrast may lack genes of its own."""
    values = frame.to_numpy(dtype=float)
    present = ~np.isnan(values)
    if (empty := ~present.any(axis=1)).any() or not len(frame):
        raise ValueError(f"There are no values to score in {examples(frame.index[empty]) or 'the table'}.")
    patterns = pd.factorize(np.array([row.tobytes() for row in np.packbits(present, axis=1)], dtype=object))[0]
    parts = []
    for pattern in range(patterns.max() + 1):
        rows = np.flatnonzero(patterns == pattern)
        genes = pd.DataFrame(index=as_identifiers(frame.columns[present[rows[0]]]).astype(str))
        parts.append((rows, AnnData(np.ascontiguousarray(values[rows][:, present[rows[0]]]), var=genes)))
    return parts


def _is_matrix(frame: pd.DataFrame) -> bool:
    """A gene may be called T or P, so a table of results is known by being narrow too."""
    numbers = all(pd.api.types.is_numeric_dtype(kind) for kind in frame.dtypes)
    return numbers and (frame.shape[1] > min(len(frame), 50) or not score_columns(frame.columns))
