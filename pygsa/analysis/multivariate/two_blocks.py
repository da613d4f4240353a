"""Preparing two blocks on the same samples: finding the second, aligning them, and making folds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from anndata import AnnData
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from pygsa._messages import check_choice, check_count, examples, option
from pygsa.analysis.multivariate.blocks import Block, Data, as_adata, check_finite, is_mudata, read_block, text_index
from pygsa.analysis.options import Normalize, Shared
from pygsa.matrix.access import as_frame, dense_rows, get_matrix, looks_like_cells
from pygsa.record import warn
from pygsa.stats.arrays import Ints
from pygsa.stats.multivariate.latent import assign_folds
from pygsa.stats.threads import threads_for

#: An AnnData, a frame, a Series, one or more ``obs`` columns, an ``obsm`` key or a MuData modality.
Other: TypeAlias = AnnData | pd.DataFrame | pd.Series | str | Sequence[str]

FEWEST_SAMPLES = 4
_WORKING_BYTES = 400_000_000


@dataclass(frozen=True)
class Pairing:
    """The keywords that say how to read the second block, and which samples are held out together."""

    folds: int | str | None
    block: str | None
    independent: bool
    modality: str | None
    other_layer: str | None
    other_normalize: Normalize | None
    rng: int


@dataclass(frozen=True, eq=False)
class Blocks:
    """Two blocks, row for row."""

    adata: AnnData
    x: Block
    y: Block
    #: Class codes, when the second block is one categorical column, whose levels are then ``y.names``.
    classes: Ints | None
    #: Codes of ``block=``, or a code of its own for each sample.
    units: Ints
    #: Codes of the folds; ``None`` without cross-validation.
    folds: Ints | None

    def threads(self, n_jobs: int | None, *, sparse: bool = False) -> int:
        """Each thread holds a few copies of the blocks, so many cores must not mean much memory.

        A ``sparse`` fit alternates many times on the blocks' product, which then decides whether threads pay.
        """
        x, y = self.x.values, self.y.values
        values = x.shape[1] * min(y.shape) if sparse else x.size + y.size
        return min(threads_for(values, n_jobs), max(2, _WORKING_BYTES // (4 * (x.nbytes + y.nbytes))))


def read_blocks(data: Data, other: Other, shared: Shared, options: Pairing, *, resampled: bool) -> Blocks:
    """Both blocks on the samples that they share by name, with their blocks and folds."""
    adata, block, folds = as_adata(data, options.modality), options.block, options.folds
    # A MuData's own columns describe the samples of every modality.
    tables = [as_frame(adata.obs), *([data.obs] if is_mudata(data) else [])]
    second = _find_other(data, adata, other, tables)
    _check_named_once(adata.obs_names, "the data")
    second_names = text_index(second.obs_names if isinstance(second, AnnData) else second.index)
    _check_named_once(second_names, "the second block")
    if not (in_both := adata.obs_names.isin(second_names)).any():
        raise ValueError(
            f"The blocks share no sample name. The data has {examples(adata.obs_names)}; the second block has "
            f"{examples(second_names)}. Give both a row per sample, under the same names."
        )
    grouping = {
        name: _column(tables, name).reindex(adata.obs_names) for name in (block, folds) if isinstance(name, str)
    }
    usable = in_both & np.all([column.notna() for column in grouping.values()], axis=0)
    if isinstance(second, pd.DataFrame):
        usable &= adata.obs_names.isin(second_names[~second.isna().to_numpy(dtype=bool).any(axis=1)])
    if len(left_out := adata.obs_names[~usable].union(second_names.difference(adata.obs_names))):
        warn(
            "incomplete_samples",
            f"Left out {len(left_out):,} samples that one block lacks, or with a missing value: {examples(left_out)}.",
        )
    if usable.sum() < FEWEST_SAMPLES:
        raise ValueError(f"Only {usable.sum()} samples are complete in both blocks, and {FEWEST_SAMPLES} are needed.")
    if resampled and block is None and not options.independent and looks_like_cells(get_matrix(adata, shared.layer)):
        raise ValueError(
            f"The data has {adata.n_obs:,} rows, which look like cells, and cells of one subject are not replicates. "
            f"Name the subjects with {option('block')}, or say that every row is its own subject with "
            f"{option('independent', True)}."
        )
    x = read_block(adata, shared, np.flatnonzero(usable))
    rows, classes = second_names.get_indexer(x.samples), None
    if isinstance(second, AnnData):
        inherited: Normalize = "auto" if shared.normalize else False
        normalize = inherited if options.other_normalize is None else options.other_normalize
        its = Shared(options.other_layer, normalize=normalize)
        y = read_block(second, its, np.sort(rows), second=True).only(np.argsort(np.argsort(rows)))
    else:
        if options.other_layer is not None or options.other_normalize is True:
            raise ValueError(
                f"{option('other_layer')} and {option('other_normalize')} apply to a second block that is an AnnData "
                "or a modality."
            )
        y, classes = _encoded(second.iloc[rows], x.samples)
    for side, name in ((x, "data"), (y, "second block")):
        if not (side.values != side.values[0]).any():
            raise ValueError(f"Nothing in the {name} varies among the samples: {examples(side.names)}.")
    codes = {name: pd.factorize(column[usable])[0] for name, column in grouping.items()}
    units = np.arange(usable.sum()) if block is None else codes[block]
    given = codes[folds] if isinstance(folds, str) else folds
    return Blocks(adata, x, y, classes, units, _folds(given, units, classes, options.rng))


def _find_other(data: Data, adata: AnnData, other: Other, tables: list[pd.DataFrame]) -> AnnData | pd.DataFrame:
    if isinstance(other, AnnData | pd.DataFrame):
        return other
    if isinstance(other, pd.Series):
        return other.to_frame("response" if other.name is None else other.name)
    if isinstance(other, str):
        modalities = data.mod if is_mudata(data) else {}
        places: dict[str, tuple[Any, Callable[[], Any]]] = {
            "modality": (modalities, lambda: modalities[other]),
            "obs column": ([name for table in tables for name in table], lambda: _column(tables, other).to_frame()),
            # A MuData keeps a mask in obsm for each modality, so only the modality's own obsm is searched.
            "obsm key": (adata.obsm, lambda: _obsm_frame(adata, other)),
        }
        check_choice(
            "obs column, obsm key or modality", other, [name for names, _ in places.values() for name in names]
        )
        if len(found := [place for place, (names, _) in places.items() if other in names]) > 1:
            raise ValueError(f"{other!r} names both the {found[0]} and the {found[1]}. Pass the one you mean itself.")
        return places[found[0]][1]()
    if isinstance(other, list | tuple | pd.Index) and len(other) and all(isinstance(name, str) for name in other):
        return pd.concat([_column(tables, name).reindex(adata.obs_names) for name in other], axis=1)
    raise ValueError(
        "The second block must be an AnnData, a frame or Series indexed by sample, obs columns, an obsm key or a "
        f"modality, not this {type(other).__name__}. Rows are aligned by name, so put a bare array in obsm first."
    )


def _column(tables: list[pd.DataFrame], name: str) -> pd.Series:
    check_choice("obs column", name, [column for table in tables for column in table])
    return next(table[name] for table in tables if name in table)


def _obsm_frame(adata: AnnData, key: str) -> pd.DataFrame:
    if isinstance(values := adata.obsm[key], pd.DataFrame):
        return values
    values = dense_rows(values.reshape(adata.n_obs, -1), np.arange(adata.n_obs))
    return pd.DataFrame(values, adata.obs_names, [f"{key}{i + 1}" for i in range(values.shape[1])])


def _encoded(frame: pd.DataFrame, samples: pd.Index) -> tuple[Block, Ints | None]:
    """Numbers as they are, and an indicator for each level of anything else."""
    if frame.columns.empty:
        raise ValueError("The second block has no columns.")
    numeric = np.array([is_numeric_dtype(kind) and not is_bool_dtype(kind) for kind in frame.dtypes])
    # The numbers are taken out together: one at a time, the thousands of an omics table would take seconds.
    parts = [(frame if numeric.all() else frame.loc[:, numeric]).to_numpy(dtype=float)]
    labels, places, classes = frame.columns[numeric].tolist(), np.flatnonzero(numeric).tolist(), None
    for place in np.flatnonzero(~numeric).tolist():
        name, column = frame.columns.tolist()[place], pd.Categorical(frame.iloc[:, place])
        used, codes = np.unique(column.codes, return_inverse=True)
        if len(used) == len(codes):
            raise ValueError(f"{name!r} is text with another value in every sample. If it holds numbers, convert it.")
        parts.append(np.eye(len(used))[codes])
        labels += [level if len(numeric) == 1 else f"{name}={level}" for level in column.categories[used]]
        places += [place] * len(used)
        classes = codes if len(numeric) == 1 else None
    order = np.argsort(places, kind="stable")
    if (names := text_index([labels[at] for at in order])).has_duplicates:
        raise ValueError(f"The second block has {examples(names[names.duplicated()])} twice. Keep one of each.")
    block = Block(np.hstack(parts).take(order, axis=1), samples, names, np.arange(len(names)))
    check_finite(block)
    return block, classes


def _folds(folds: Ints | int | None, units: Ints, classes: Ints | None, seed: int) -> Ints | None:
    if folds is None:
        return None
    if not isinstance(folds, np.ndarray):
        check_count("folds", folds, minimum=2)
        folds = assign_folds(units, classes, folds, seed)
    elif len(np.unique(np.column_stack([units, folds]), axis=0)) > units.max() + 1:
        raise ValueError(f"The folds split a block. Give each block one fold, or give {option('folds')} as a number.")
    if len(folds) - np.bincount(folds).max() < 2:
        raise ValueError(
            f"A fold leaves fewer than 2 samples to train on. Use more blocks or folds, or {option('folds', None)}."
        )
    return folds


def _check_named_once(names: pd.Index, where: str) -> None:
    if names.has_duplicates:
        repeated = examples(names[names.duplicated()].unique())
        raise ValueError(f"Samples are aligned by name, but {repeated} stand more than once in {where}. Rename them.")
