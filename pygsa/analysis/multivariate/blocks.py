"""Preparing the input of the multivariate tools: a block of variables."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from pygsa._messages import check_choice, examples, option
from pygsa.analysis.genes import wanted_genes
from pygsa.analysis.multivariate.memory import check_memory
from pygsa.analysis.options import Shared
from pygsa.matrix.access import dense_rows
from pygsa.matrix.contents import UNKNOWN, are_sparse_cells, cannot_tell, recognize
from pygsa.matrix.logs import as_counts_if_possible, on_log_scale
from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.per_gene import normalization

#: An AnnData, a frame of samples × variables, or a MuData together with ``modality=``.
Data = Any


@dataclass(frozen=True, eq=False)
class Block:
    """Samples × variables, finite and float64."""

    values: Floats
    samples: pd.Index
    names: pd.Index
    #: Where the variables stand in the AnnData.
    positions: Ints
    #: For logs that were taken here, what puts new samples on the same scale: a reference sample, by gene.
    count_reference: pd.DataFrame | None = None

    def only(self, rows: Ints | slice = slice(None), columns: np.ndarray | slice = slice(None)) -> "Block":
        values, names, positions = self.values[rows][:, columns], self.names[columns], self.positions[columns]
        return replace(self, values=values, samples=self.samples[rows], names=names, positions=positions)


def is_mudata(data: Data) -> bool:
    """Whether this is a MuData, without importing that package."""
    return isinstance(getattr(data, "mod", None), Mapping)


def as_adata(data: Data, modality: str | None = None) -> AnnData:
    """The AnnData that holds the first block."""
    if is_mudata(data):
        if modality is None:
            raise ValueError(
                f"Name the MuData's modality to analyse with {option('modality')}, from {examples(data.mod, 20)}."
            )
        check_choice("modality", modality, list(data.mod))
        return data.mod[modality]
    if modality is not None:
        raise ValueError(f"{option('modality')} chooses from a MuData, and the data is a {type(data).__name__}.")
    if isinstance(data, pd.DataFrame):
        if text := [name for name, kind in data.dtypes.items() if not pd.api.types.is_numeric_dtype(kind)]:
            raise ValueError(f"The columns {examples(text)} are not numbers. Leave them out.")
        obs, var = (pd.DataFrame(index=text_index(axis)) for axis in data.axes)
        return AnnData(data.to_numpy(dtype=float, na_value=np.nan), obs=obs, var=var)
    if not isinstance(data, AnnData):
        raise ValueError(
            f"The data must be an AnnData, a MuData or a frame of samples × variables, not a {type(data).__name__}."
        )
    return data


def read_block(adata: AnnData, shared: Shared, rows: Ints | None = None, *, second: bool = False) -> Block:
    """The chosen genes of these rising rows, on a log scale."""
    subject, name = ("The second block", "other_normalize") if second else ("The matrix", "normalize")
    held = recognize(adata, shared.layer, shared.normalize)
    if held.kind == "unknown":
        raise cannot_tell(UNKNOWN, name)
    genes, wanted = wanted_genes(adata, shared)
    matrix, reference = held.matrix, None
    rows = np.arange(adata.n_obs) if rows is None else rows
    if len(rows) < 2:
        raise ValueError(f"This needs at least 2 samples, and the data has {len(rows)}.")
    way_out = "Subset the data to its variable genes, or pool cells with pygsa.pp.pseudobulk."
    check_memory(3 * 8 * len(rows) * adata.n_vars, f"Working on {len(rows):,} × {adata.n_vars:,} values", way_out)
    x, samples = dense_rows(matrix, rows), text_index(adata.obs_names[rows])
    sequenced = held.kind in ("counts", "linear")
    if sequenced and shared.normalize == "auto" and are_sparse_cells(matrix):
        raise ValueError(
            f"{subject} holds {held.words} of single cells, which TMM log-CPM does not suit. Normalise them first, as "
            f"with scanpy's normalize_total and log1p, or pool them with pygsa.pp.pseudobulk. "
            f"{option(name, True)} uses log-CPM anyway, and {option(name, False)} takes the values as they are."
        )
    # No groups are known, so a gene counts as expressed when a tenth of the samples have it.
    logs = on_log_scale(*as_counts_if_possible(x, held, subject), samples, max(2, len(x) // 10), subject, name)
    ids = text_index(adata.var_names[logs.kept])
    if logs.counts is not None and logs.libraries is not None:
        reference = _count_reference(logs.counts, logs.libraries / logs.counts.sum(axis=1), ids)
    elif held.kind in ("counts", "linear", "intensities"):
        reference = pd.DataFrame({"mean_log": np.nanmean(logs.x, axis=0), "prior": logs.prior}, ids)
    logs = logs.only(wanted[logs.kept])
    if not (positions := np.flatnonzero(logs.kept)).size:
        raise ValueError(
            f"None of the genes in {option('mask')} is expressed. Choose others, or pass {option(name, False)}."
        )
    block = Block(logs.x, samples, genes[positions], positions, reference)
    check_finite(block)
    return block


def check_finite(block: Block) -> None:
    """Refuse missing and infinite values, and say where they are."""
    if not (finite := np.isfinite(block.values)).all():
        raise ValueError(
            f"There are {(~finite).sum():,} non-finite values (NaN or infinite), in the variables "
            f"{examples(block.names[~finite.all(axis=0)])} and samples {examples(block.samples[~finite.all(axis=1)])}. "
            "Impute them, or leave those variables out."
        )


def _count_reference(counts: Floats, factors: Floats, genes: pd.Index) -> pd.DataFrame:
    libraries, typical = counts.sum(axis=1) * factors, normalization.tmm_reference(counts)
    factor = factors[0] / normalization.tmm_factor(counts[0], typical)
    return pd.DataFrame({"counts": typical, "factor": factor, "mean_library": libraries.mean()}, genes)


def text_index(names: Iterable[Any]) -> pd.Index:
    """Names as plain text, in an index that h5ad can hold."""
    return pd.Index(np.fromiter(map(str, names), object), dtype=object, copy=False)
