"""A score for every row and gene set."""

import inspect
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.io import write_elem

from pygsa._docstrings import TESTS, documented
from pygsa._messages import check_choice, check_count, examples, option
from pygsa.analysis.options import (
    READING,
    Mask,
    Normalize,
    Rng,
    SetsLike,
    Shared,
    as_gene_sets,
    as_seed,
    by_keyword,
    pick,
)
from pygsa.analysis.scores import depth
from pygsa.analysis.scores.expression import Reader, expression
from pygsa.analysis.scores.gaps import scorer_for
from pygsa.analysis.scores.inputs import complete_parts, genes_modality, rows_by_genes
from pygsa.analysis.scores.scorers import MOST_PAIRED_ROWS, RANKS_ONLY, REGRESSIONS, SCALE_FREE, SCORERS, Scorer
from pygsa.analysis.scores.stored import check_room, set_table, store_scores
from pygsa.analysis.stored import check_key, describe_run
from pygsa.analysis.translated import in_names_of
from pygsa.matrix.access import as_frame, read_rows, spans
from pygsa.matrix.contents import MARK
from pygsa.matrix.streaming import map_rows, rows_per_block
from pygsa.record import Record, recording, warn
from pygsa.sets.gene_sets import GeneSets
from pygsa.sets.matched import MatchedSets
from pygsa.stats.arrays import Floats
from pygsa.stats.threads import serial_blas

_OWN_OPTIONS = ("max_rank", "weight", "control_size", "bins")
_ENOUGH_GENES, _MOST_GENES = 5, 500
# However small the set. With fewer members, a regression is about single genes, and a joint one often has no solution.
_LEAST_GENES = {"ulm": 3, "mlm": _ENOUGH_GENES}


@dataclass(frozen=True)
class _Scoring:
    method: str
    max_rank: int | None
    weight: float | None
    rescale: bool
    control_size: int | None
    bins: int | None
    min_size: int | Literal["auto"]
    max_size: int | Literal["auto"] | None
    rng: int

    @property
    def rescales(self) -> bool:
        return self.method == "ssgsea" and bool(self.rescale)


@documented(TESTS)
def score(
    adata: Any,
    sets: SetsLike,
    *,
    method: str = "aucell",
    max_rank: int | None = None,
    weight: float | None = None,
    rescale: bool = True,
    control_size: int | None = None,
    bins: int | None = None,
    modality: str | None = None,
    layer: str | None = None,
    mask: Mask = None,
    gene_symbols: str | None = None,
    normalize: Normalize = "auto",
    min_size: int | Literal["auto"] = "auto",
    max_size: int | Literal["auto"] | None = "auto",
    rng: Rng = 0,
    n_jobs: int | None = None,
    key_added: str | None = None,
) -> pd.DataFrame:
    """Give every cell or sample a score for every gene set, to plot, cluster or test.

    A score is not a test: it says how highly one cell expresses the set, and has no p-value. The matrix may be in
    memory, on disk or a Dask array, and is read a block of rows at a time. Tied values are treated alike, so no score
    depends on the order of the genes.

    Parameters
    ----------
    adata
        An AnnData or a MuData. To score comparisons in place of samples, give a Series by gene, a table of differential
        expression results, or a table of contrasts × genes.
    sets
        The gene sets, in any form that a test takes. For a signed set, a high score means active. ``"ulm"``, ``"mlm"``
        and ``"zscore"`` use the weights. The other methods use only their signs and, except for ``"plage"``, subtract
        the score of the negative members from that of the positive ones.
    method
        Three methods use the ranks of the genes within one cell or sample: ``"aucell"`` (Aibar 2017), ``"ucell"``
        (Andreatta and Carmona 2021) and ``"ssgsea"`` (Barbie 2009). Four compare it with the other rows: ``"gsva"``
        (Hänzelmann 2013); ``"zscore"`` (Lee 2008); ``"plage"`` (Tomfohr 2005), the first principal component, turned to
        rise with the set's mean; and ``"control"`` (Satija 2015), the set's mean less that of control genes, as in
        scanpy's ``score_genes``. Two are decoupler's (Badia-i-Mompel 2022): the t from regressing a row's expression on
        one set's weights (``"ulm"``), or on those of all sets at once (``"mlm"``).
    max_rank
        How many of a row's most expressed genes count. By default, 5% of the genes for ``"aucell"`` and 1,500 for
        ``"ucell"``.
    weight
        The power to which ranks are raised in the running sum. By default, 0.25 for ``"ssgsea"`` and 1 for ``"gsva"``.
    rescale
        Whether ``"ssgsea"`` divides by the range of all its scores. Without it, a score depends on no other row or set.
    control_size, bins
        ``"control"`` sorts the genes into ``bins`` by mean expression (by default 25), and draws ``control_size``
        control genes (by default 50) from each bin that the set has a gene in.
    modality
        The modality of a MuData, which also gets the stored scores. By default it is ``"rna"``.
    normalize
        What the matrix holds, as in the tests. Methods that compare rows turn counts and linear values into log
        expression first. Ranks within a row need no logs, but they do need unscaled values: for a scaled matrix those
        are taken from a layer, or it is refused.
    min_size, max_size
        Limits on a set's measured genes. By default a set needs 5 or, so that short lists of markers are kept, half of
        those that it lists. ``"ulm"`` needs at least 3, and ``"mlm"`` 5. Those two have no upper limit; for the others
        it is 500.
    key_added
        Also keep the scores in ``adata.obsm``, where :func:`get_scores` finds them. Up to 20,000 cells are then scored
        again with fewer reads, so that a test of the scores can tell depth from biology.

    Returns
    -------
    A table with a row for each cell or sample and a column for each set, both in their original order. A row with
    missing values is scored on the values that it has, and gets NaN for a set of which it has none.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> scores = pygsa.tl.score(adata, "hallmark", method="gsva")
    >>> scores["HALLMARK_COMPLEMENT"].groupby(adata.obs["subtype"], observed=True).mean().round(2).to_dict()
    {'ALL': -0.1, 'AML': 0.25}
    """
    shared = Shared(layer, mask, gene_symbols, normalize, n_jobs=n_jobs, key_added=key_added)
    options = _Scoring(method, max_rank, weight, rescale, control_size, bins, min_size, max_size, as_seed(rng))
    adata = genes_modality(adata, modality)
    check_key(adata, key_added)
    if isinstance(adata, pd.DataFrame | pd.Series):
        return _score_table(adata, as_gene_sets(sets), shared, options)
    check_room(adata, key_added)
    return _scores(adata, sets, shared, options)


def _score_table(table: pd.DataFrame | pd.Series, sets: GeneSets, shared: Shared, options: _Scoring) -> pd.DataFrame:
    frame = rows_by_genes(table, sets, shared.gene_symbols)
    # Statistics have both signs, and are on the scale that they should be on.
    normalize = False if shared.normalize == "auto" and (frame < 0).any(axis=None) else shared.normalize
    parts = complete_parts(frame)
    if len(parts) > 1 and options.method not in (*RANKS_ONLY, *REGRESSIONS):
        raise ValueError(
            f"{options.method!r} compares rows, and these lack different genes. Keep the genes that all have, or "
            f"use {option('method', 'ulm')}."
        )
    own = replace(shared, normalize=normalize, gene_symbols=None)
    scores = pd.concat([_scores(part, sets, own, options).set_axis(rows) for rows, part in parts]).sort_index()
    return scores.set_axis(frame.index)[sets.names.intersection(scores.columns, sort=False)]


def _scores(adata: AnnData, sets: SetsLike, shared: Shared, options: _Scoring) -> pd.DataFrame:
    scorer, params = _ready(adata, sets, shared, options)
    values = np.empty((adata.n_obs, len(scorer.sets)))
    for rows, part in _each_block(scorer, lambda scores, _: scores):
        values[rows] = part
    divisor = _range(values) if options.rescales else 1.0
    values /= divisor
    scores = pd.DataFrame(values, index=adata.obs_names, columns=list(scorer.sets.names), copy=False)
    if shared.key_added is not None:
        response = _response_to_depth(adata, scorer, values, divisor, options)
        store_scores(adata, shared.key_added, scores, scorer.sets, params)
        adata.uns[shared.key_added].update({} if response is None else {"depth": response})
    return scores


def _response_to_depth(
    adata: AnnData, scorer: Scorer, values: Floats, divisor: float, options: _Scoring
) -> dict[str, Any] | None:
    """What a later test of cells' scores needs. GSVA cannot score new rows against the few that it has compared."""
    data = scorer.data
    if data.held is None or (options.method == "gsva" and data.n <= MOST_PAIRED_ROWS):
        return None

    def again(block: Any) -> Floats:
        rows = slice(0, block.shape[0])
        return _score_block(data.read, scorer.score, _width(scorer), lambda part, _: part / divisor, block, rows)

    return depth.measure(adata, data.held, again, values, options.rng, data.n_jobs)


def _range(values: Floats) -> float:
    """Of the values that are not missing, or 1 if they have none."""
    spread = np.fmax.reduce(values, axis=None, initial=-np.inf) - np.fmin.reduce(values, axis=None, initial=np.inf)
    return float(spread) if spread > 0 else 1.0


def score_to_zarr(adata: AnnData, sets: SetsLike, path: str | PathLike[str], **options: Any) -> Path:
    """Write the scores of :func:`score` straight to disk, for an atlas whose scores would not fit in memory.

    Parameters
    ----------
    adata, sets
        As in :func:`score`.
    path
        The zarr store to write, a folder that does not exist yet. It appears only when it is complete. On a cluster,
        every worker must be able to see it.
    options
        The keywords of :func:`score`, except ``key_added``.

    Returns
    -------
    The path. The store holds an AnnData of cells × sets, with the data's ``obs``.

    Examples
    --------
    >>> import anndata
    >>> path = pygsa.tl.score_to_zarr(pygsa.datasets.golub(), "hallmark", "scores.zarr")
    >>> anndata.read_zarr(path).shape
    (38, 49)
    """
    import zarr

    defaults = {name: value for name, value in (score.__kwdefaults__ or {}).items() if name != "key_added"}
    for name in options:
        check_choice("option", name, defaults)
    path, options = Path(path).expanduser().absolute(), defaults | options
    options["rng"], adata = as_seed(options["rng"]), genes_modality(adata, options.pop("modality"))
    if path.exists() or not path.parent.is_dir():
        raise ValueError(f"Cannot write {path}: give a new name, in a folder that exists.")
    scoring = _Scoring(**pick(options, _Scoring.__annotations__))
    scorer, params = _ready(adata, sets, Shared.among(pick(options, READING)), scoring)
    shape = adata.n_obs, len(scorer.sets)
    divisor = 1.0
    if scoring.rescales and shape[1]:
        parts = _each_block(scorer, lambda part, _: [end.reduce(part, axis=None) for end in (np.fmin, np.fmax)])
        divisor = _range(np.array([ends for _, ends in parts]))
    with tempfile.TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as folder:
        draft = Path(folder, path.name)
        root = zarr.open_group(draft, mode="w", zarr_format=2)  # the format that every AnnData reader knows
        uns = {"params": params, MARK: {"holds": "scores"}}
        write_elem(root, "/", AnnData(obs=as_frame(adata.obs), var=set_table(scorer.sets), uns=uns))
        # A block is one chunk, so no two workers write to the same file, and a retried block rewrites only its own.
        chunks = min(rows_per_block(scorer.data.matrix, _width(scorer)), shape[0]), max(shape[1], 1)
        # Early versions of anndata 0.12 write an array for a missing X.
        x = root.create_array(
            "X", shape=shape, chunks=chunks, dtype=float, config={"write_empty_chunks": True}, overwrite=True
        )
        x.attrs.update({"encoding-type": "array", "encoding-version": "0.2.0"})
        for _ in _each_block(scorer, lambda part, rows: x.set_basic_selection(rows, part / divisor)):
            pass
        if shape[1] and x.nchunks_initialized < x.nchunks:
            raise ValueError(f"Not all scores arrived in {path.parent}. Choose a folder that every worker shares.")
        zarr.consolidate_metadata(draft)
        draft.rename(path)
    return path


def _ready(adata: AnnData, sets: SetsLike, shared: Shared, options: _Scoring) -> tuple[Scorer, dict[str, Any]]:
    """The method, fitted to the data, and the record of the run."""
    method = options.method
    check_choice("scoring method", method, SCORERS)
    own, collection = _own_options(options), as_gene_sets(sets)
    record = Record()
    with recording(record):
        data = expression(adata, shared, ranks_only=method in RANKS_ONLY, scale_free=method in SCALE_FREE)

    def match(genes: pd.Index) -> MatchedSets:
        least, most = options.min_size, options.max_size
        most = (None if method in REGRESSIONS else _MOST_GENES) if most == "auto" else most
        named = in_names_of(collection, genes, adata, shared)
        matched = named.match(genes, 1 if least == "auto" else least, most, var=as_frame(adata.var))
        return _well_covered(matched, collection, _LEAST_GENES.get(method, 1)) if least == "auto" else matched

    with recording(record), serial_blas():
        scorer = scorer_for(method, data, match, own)
    return scorer, describe_run(method, None, by_keyword(shared, vars(options)), collection, record=record)


def _well_covered(sets: MatchedSets, collection: GeneSets, least: int) -> MatchedSets:
    """Without the sets of which too little was measured to speak for them."""
    few = sets.sizes < np.clip(collection.sizes[sets.names].to_numpy() / 2, least, _ENOUGH_GENES)
    if few.any():
        text = f"Left out {few.sum():,} sets with too few measured genes: {examples(sets.names[few])}."
        warn("small_sets", f"{text} {option('min_size', 1)} keeps them.", count=int(few.sum()))
    return sets.take(np.flatnonzero(~few))


def _own_options(options: _Scoring) -> dict[str, Any]:
    given = {name: value for name, value in pick(vars(options), _OWN_OPTIONS).items() if value is not None}
    for name, value in given.items():
        users = [other for other, scorer in SCORERS.items() if name in inspect.signature(scorer).parameters]
        if options.method not in users:
            raise ValueError(
                f"{option(name)} is an option of {examples(users)}, not of {options.method!r}. Drop it, or change "
                f"{option('method')}."
            )
        if name != "weight":
            check_count(name, value, minimum=1 if name == "control_size" else 2)
        elif not (isinstance(value, Real) and 0 <= float(value) <= 10):
            raise ValueError(f"weight must be a number from 0 to 10, not {value!r}.")
    return given | {"rng": options.rng} if options.method == "control" else given


def _width(scorer: Scorer) -> int:
    return scorer.width + len(scorer.sets)


def _each_block(scorer: Scorer, use: Callable[[Floats, slice], Any]) -> Iterator[tuple[slice, Any]]:
    """Each block's rows and ``use(scores, rows)``, which runs where the scores are made."""
    work = partial(_score_block, scorer.data.read, scorer.score, _width(scorer), use)
    return map_rows(scorer.data.matrix, work, scorer.data.n_jobs, "Scoring", width=_width(scorer))


def _score_block(
    read: Reader, score: Callable[..., Floats], width: int, use: Callable[[Floats, slice], Any], block: Any, rows: slice
) -> Any:
    # A Dask chunk may be far larger than a block should be.
    parts = [
        score(read(read_rows(block, some)), slice(rows.start + some.start, rows.start + some.stop))
        for some in spans(block.shape[0], 2 * rows_per_block(block, width))
    ]
    return use(np.vstack(parts), rows)
