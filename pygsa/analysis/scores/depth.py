"""How cells' scores respond to depth, measured by scoring them again with fewer reads.

A shallow cell misses more of its weak genes, so nearly every score moves with depth. A test of scores uses the
measurement to compare groups at one depth, as a test of counts does by thinning.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from pygsa.matrix.access import looks_like_cells, read_rows, spans
from pygsa.matrix.contents import Contents, are_sparse_cells, origin_of
from pygsa.matrix.depth_response import DEPTH, LEAST_SHARE
from pygsa.matrix.streaming import map_rows
from pygsa.matrix.unlogging import Unlog
from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.threads import map_blocks

_MOST_CELLS, _CELLS_PER_TASK = 20_000, 1000
# Rows deeper than this are the samples of a large cohort.
_MOST_READS_PER_GENE = 50
_MOST_SHARE = 0.9


def measure(
    adata: AnnData, held: Contents, score: Callable[[Any], Floats], scores: Floats, seed: int, n_jobs: int | None
) -> dict[str, Any] | None:
    """What :func:`attach` needs, if the rows are cells. ``score`` takes a block of the matrix."""
    if not (looks_like_cells(held.matrix) and scores.size):
        return None
    if (found := _counts(adata, held)) is None:
        shallow = held.kind == "scaled" or (held.kind == "log1p" and are_sparse_cells(held.matrix))
        return {"unknown": held.words} if shallow else None
    counts, as_counts = found
    totals = map_rows(counts, lambda block, _: as_counts(block).sum(axis=1), n_jobs, "Measuring depth")
    depths = np.log(np.maximum(np.concatenate([part for _, part in totals]), 1))
    if np.median(depths) > np.log(_MOST_READS_PER_GENE * counts.shape[1]):
        return None
    generator = np.random.default_rng(seed)
    chosen = np.sort(generator.permutation(len(scores))[:_MOST_CELLS])
    shares = np.zeros(len(scores))
    shares[chosen] = generator.uniform(np.log(LEAST_SHARE), np.log(_MOST_SHARE), len(chosen))
    changes = np.empty((len(chosen), scores.shape[1]), dtype=np.float32)
    for part in spans(len(chosen), 5 * _CELLS_PER_TASK):
        rows = chosen[part]
        values = read_rows(held.matrix, rows)
        reads = values if counts is held.matrix else read_rows(counts, rows)

        def change(some: slice, rows: Ints = rows, values: Any = values, reads: Any = reads) -> Floats:
            own = rows[some]
            fewer = _thinned(as_counts(reads[some]), np.exp(shares[own]), np.random.default_rng([seed, own[0]]))
            like = fewer if held.kind == "counts" else _like(fewer, values[some], held, np.exp(depths[own]))
            return score(like) - scores[own]

        changes[part] = np.vstack(list(map_blocks(change, spans(len(rows), _CELLS_PER_TASK), n_jobs, "Thinning")))
    cells = pd.DataFrame({"depth": depths, "share": shares}, pd.Index(adata.obs_names, dtype=object, name=None))
    return {"cells": cells, "changes": changes, "range": np.column_stack([scores.min(axis=0), scores.max(axis=0)])}


def attach(scores: AnnData, measured: Mapping[str, Any]) -> None:
    """Put a measurement in the AnnData of the scores, whose cells may be fewer by now."""
    if "unknown" in measured:
        scores.uns[DEPTH] = measured["unknown"]
        return
    cells = measured["cells"]
    if cells.index.equals(scores.obs_names):
        rows = np.arange(len(cells))
    elif not cells.index.is_unique or ((rows := cells.index.get_indexer(scores.obs_names)) < 0).any():
        return
    thinned = cells["share"].to_numpy() < 0
    changes = np.zeros(scores.shape, dtype=np.float32)
    changes[thinned[rows]] = measured["changes"][(np.cumsum(thinned) - 1)[rows[thinned[rows]]]]
    scores.obsm[DEPTH], scores.varm[DEPTH] = cells.to_numpy()[rows], np.array(measured["range"])
    scores.layers[DEPTH] = changes


def _counts(adata: AnnData, held: Contents) -> tuple[Any, Callable[[Any], sparse.csr_array]] | None:
    """A matrix, and the way from its blocks to counts."""
    if held.kind == "counts":
        return held.matrix, Unlog().linear
    if (unlog := held.unlog) is None or unlog.floor:
        return None
    if origin := origin_of(adata, held):
        return origin[1].matrix, Unlog().linear
    if held.recoverable:
        return held.matrix, lambda block: unlog.counts_and_units(block)[0]
    return (held.matrix, unlog.rough_counts) if are_sparse_cells(held.matrix) else None


def _thinned(counts: sparse.csr_array, shares: Floats, generator: np.random.Generator) -> sparse.csr_array:
    # A count that is not whole stands for the nearest number of reads. Its remainder must not outlive them.
    reads = np.maximum(np.rint(counts.data), 1)
    kept = generator.binomial(reads.astype(np.int64), np.repeat(shares, np.diff(counts.indptr)))
    counts.data = counts.data / reads * kept
    return counts


def _like(counts: sparse.csr_array, block: Any, held: Contents, depths: Floats) -> sparse.csr_array:
    """The counts, normalised as the block was when its rows had these depths."""
    assert held.unlog is not None
    totals = held.unlog.linear(block).sum(axis=1)
    # Counts may have been logged without being scaled.
    if not np.allclose(np.maximum(totals, 1), depths, rtol=0.01):
        counts.data *= np.repeat(totals / np.maximum(counts.sum(axis=1), 1), np.diff(counts.indptr))
    if held.unlog.base:
        counts.data = np.log1p(counts.data) / np.log(held.unlog.base)
    return counts
