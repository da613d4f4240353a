"""How cells' scores respond to depth, measured by scoring them again with fewer reads.

A shallow cell misses more of its weak genes, so nearly every score moves with depth. A test of scores uses the
measurement to compare groups at one depth, as a test of counts does by thinning.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from pygsa.matrix.access import looks_like_cells, read_rows, spans
from pygsa.matrix.contents import Contents, origin_of
from pygsa.matrix.streaming import map_rows
from pygsa.matrix.unlogging import Unlog
from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.per_gene.normalization import keep_reads
from pygsa.stats.threads import map_blocks

#: In an AnnData of scores: each cell's log depth and the log share of reads that it kept when scored again (in
#: ``obsm``), the change in its scores (in ``layers``) and the range of each score (in ``varm``).
DEPTH = "pygsa_depth"

_MOST_CELLS, _CELLS_PER_TASK = 20_000, 1000
# Rows deeper than this are the samples of a large cohort.
_MOST_READS_PER_GENE = 50
_LEAST_SHARE, _MOST_SHARE = 0.15, 0.9
# A sample's curve is drawn towards that of all samples with the weight of this many cells.
_PRIOR_CELLS = 5


def measure(
    adata: AnnData, held: Contents, score: Callable[[Any], Floats], scores: Floats, seed: int, n_jobs: int | None
) -> dict[str, Any] | None:
    """What :func:`attach` needs, for cells whose counts can be had. ``score`` takes a block of the matrix."""
    if not (looks_like_cells(held.matrix) and scores.size) or (found := _counts(adata, held)) is None:
        return None
    counts, as_counts = found
    totals = map_rows(counts, partial(_totals, as_counts), n_jobs, "Measuring depth")
    depths = np.log(np.maximum(np.concatenate([part for _, part in totals]), 1))
    if np.median(depths) > np.log(_MOST_READS_PER_GENE * counts.shape[1]):
        return None
    generator = np.random.default_rng(seed)
    chosen = np.sort(generator.permutation(len(scores))[:_MOST_CELLS])
    shares = np.zeros(len(scores))
    shares[chosen] = generator.uniform(np.log(_LEAST_SHARE), np.log(_MOST_SHARE), len(chosen))
    changes = np.empty((len(chosen), scores.shape[1]), dtype=np.float32)
    for part in spans(len(chosen), 5 * _CELLS_PER_TASK):
        rows = chosen[part]
        values = read_rows(held.matrix, rows)
        reads = values if counts is held.matrix else read_rows(counts, rows)

        def change(some: slice, rows: Ints = rows, values: Any = values, reads: Any = reads) -> Floats:
            own = rows[some]
            fewer = _thinned(as_counts(reads[some]), np.exp(shares[own]), np.random.default_rng([seed, own[0]]))
            return score(fewer if held.kind == "counts" else _like(fewer, values[some], held)) - scores[own]

        changes[part] = np.vstack(list(map_blocks(change, spans(len(rows), _CELLS_PER_TASK), n_jobs, "Thinning")))
    cells = pd.DataFrame({"depth": depths, "share": shares}, pd.Index(adata.obs_names, dtype=object, name=None))
    return {"cells": cells, "changes": changes, "range": np.column_stack([scores.min(axis=0), scores.max(axis=0)])}


def attach(scores: AnnData, measured: Mapping[str, Any]) -> None:
    """Put a measurement in the AnnData of the scores, whose cells may be fewer by now."""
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


@dataclass(frozen=True, eq=False)
class Response:
    """For each pooled sample: its cells' typical depth, and the sums that fit a parabola in log share to each score."""

    depths: Floats
    #: Samples × 2 × 2, and samples × 2 × scores.
    grams: Floats
    products: Floats
    measured: Floats

    def changes(self, members: Ints, log_shares: Floats) -> Floats:
        """Samples × scores: what these samples' mean scores would gain with this log share of their reads.

        Each sample has its own curve, so that the curves' noise shows in the differences between replicates.
        """
        grams, products = self.grams[members], self.products[members]
        prior = _PRIOR_CELLS / max(self.measured[members].sum(), 1)
        curves = np.linalg.pinv(grams + prior * grams.sum(axis=0)) @ (products + prior * products.sum(axis=0))
        at = np.maximum(log_shares, np.log(_LEAST_SHARE))[:, None]
        return at * curves[:, 0] + at**2 * curves[:, 1]


def response(scores: AnnData, groups: Ints, means: Floats) -> Response | None:
    """For the samples that these groups of cells make, if the scores carry a measurement and are still as they were."""
    if not (DEPTH in scores.obsm and DEPTH in scores.layers and DEPTH in scores.varm):
        return None
    lowest, highest = np.asarray(scores.varm[DEPTH]).T
    if ((means < lowest - 1e-6) | (means > highest + 1e-6)).any():
        return None
    rows = np.flatnonzero(groups >= 0)
    (depths, shares), changes = np.asarray(scores.obsm[DEPTH]).T, np.asarray(scores.layers[DEPTH])

    def summed(weights: Floats, values: Floats) -> Floats:
        return sparse.csr_array((weights[rows], (groups[rows], rows)), (len(means), len(groups))) @ values

    # The noise of thinning grows with the log share, so a cell weighs one over that.
    weighted, powers = (-1.0 * (shares < 0), -shares), np.column_stack([shares, shares**2])
    grams, products = (np.stack([summed(own, values) for own in weighted], axis=1) for values in (powers, changes))
    ones = np.ones(len(groups))
    return Response(
        np.exp(summed(ones, depths) / summed(ones, ones)), grams, products, summed(ones, 1.0 * (shares < 0))
    )


def _counts(adata: AnnData, held: Contents) -> tuple[Any, Callable[[Any], sparse.csr_array]] | None:
    """A matrix, and the way from its blocks to counts."""
    if held.kind == "counts":
        return held.matrix, Unlog().linear
    if held.unlog is None or held.unlog.floor:
        return None
    if origin := origin_of(adata, held):
        return origin[1].matrix, Unlog().linear
    return (held.matrix, partial(_counts_or_values, held.unlog)) if held.recoverable else None


def _counts_or_values(unlog: Unlog, block: Any) -> sparse.csr_array:
    return unlog.counts_and_units(block)[0]


def _totals(as_counts: Callable[[Any], sparse.csr_array], block: Any, _: slice) -> Floats:
    return as_counts(block).sum(axis=1)


def _thinned(counts: sparse.csr_array, shares: Floats, generator: np.random.Generator) -> sparse.csr_array:
    counts.data = keep_reads(counts.data, np.repeat(shares, np.diff(counts.indptr)), generator)
    return counts


def _like(counts: sparse.csr_array, block: Any, held: Contents) -> sparse.csr_array:
    """The counts, normalised as the block was."""
    assert held.unlog is not None
    scales = held.unlog.linear(block).sum(axis=1) / np.maximum(counts.sum(axis=1), 1)
    counts.data *= np.repeat(scales, np.diff(counts.indptr))
    if held.unlog.base:
        counts.data = np.log1p(counts.data) / np.log(held.unlog.base)
    return counts
