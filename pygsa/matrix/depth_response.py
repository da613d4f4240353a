"""How samples' mean scores respond to the depth of their cells, from the measurement that the scores carry."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from anndata import AnnData
from scipy import sparse

from pygsa._messages import option
from pygsa.matrix.access import dense_rows, looks_like_cells
from pygsa.stats.arrays import Floats, Ints

#: In an AnnData of scores: each cell's log depth and the log share of reads that it kept when scored again (in
#: ``obsm``), the change in its scores (in ``layers``) and the range of each score (in ``varm``). Where the cells had no
#: counts to thin, ``uns`` says what they held.
DEPTH = "pygsa_depth"
#: The least share of its reads with which a cell is scored again.
LEAST_SHARE = 0.15

# Pooled scores keep their sums in ``obsm`` and in these layers.
_POOLED, _PRODUCTS = "pygsa_pooled_depth", ("pygsa_depth_1", "pygsa_depth_2")
# A sample's curve is drawn towards that of all samples with the weight of this many cells.
_PRIOR_CELLS = 5
_LEAST_COLUMNS, _PROBED_CELLS, _LEAST_CORRELATION = 10, 500, 0.05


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
        at = np.maximum(log_shares, np.log(LEAST_SHARE))[:, None]
        return at * curves[:, 0] + at**2 * curves[:, 1]


def response(scores: AnnData, groups: Ints, means: Floats) -> Response | None:
    """For the samples that these groups of rows make, if the scores carry a measurement and are still as they were."""
    if DEPTH in scores.uns:
        raise ValueError(
            f"These scores were made from {scores.uns[DEPTH]}, from which the cells' counts could not be worked out, "
            "so a difference in depth would pass for biology. Score the counts or scanpy's log-normalised values: name "
            f"their layer, or pass adata.raw.to_adata(). {option('normalize', False)} tests the scores as they are."
        )
    if (sums := _sums(scores, groups, means)) is None:
        return None
    (cells, depths, measured), grams = sums[0][:, :3].T, sums[0][:, 3:].reshape(-1, 2, 2)
    return Response(np.exp(depths / cells), grams, np.stack(sums[1:], axis=1), measured)


def move_as_one(matrix: Any, groups: Ints, means: Floats) -> bool:
    """Whether the columns rise and fall together among the cells of a sample, as scores do with depth."""
    if not looks_like_cells(matrix) or matrix.shape[1] < _LEAST_COLUMNS:
        return False
    rows = np.flatnonzero(groups >= 0)[:_PROBED_CELLS]
    level = common_level(dense_rows(matrix, rows) - means[groups[rows]])
    # That variance, less what independent columns would give, is about their mean correlation.
    return bool(level.var() - 1 / matrix.shape[1] > _LEAST_CORRELATION)


def common_level(x: Floats) -> Floats:
    """Each row's mean over the standardised columns, of those that vary and have no gaps."""
    x = x[:, x.std(axis=0) > 0]
    return ((x - x.mean(axis=0)) / x.std(axis=0)).sum(axis=1) / max(x.shape[1], 1)


def are_pooled(scores: AnnData) -> bool:
    """Whether :func:`hand_on` has left something in these scores."""
    return _POOLED in scores.obsm or scores.uns.get(_POOLED, False)


def hand_on(scores: AnnData, groups: Ints, pooled: AnnData) -> None:
    """Give the mean scores of these groups what a test of them needs."""
    if DEPTH in scores.uns:
        pooled.uns.update({DEPTH: scores.uns[DEPTH], _POOLED: True})
    elif (sums := _sums(scores, groups, np.asarray(pooled.X))) is not None:
        pooled.obsm[_POOLED], pooled.varm[DEPTH] = sums[0], np.array(scores.varm[DEPTH])
        pooled.layers.update(dict(zip(_PRODUCTS, sums[1:], strict=True)))


def _sums(scores: AnnData, groups: Ints, means: Floats) -> list[Floats] | None:
    """For each group: its cells, log depths, thinned cells and Gram matrix in one array, then the two products."""
    if DEPTH not in scores.varm:
        return None
    lowest, highest = np.asarray(scores.varm[DEPTH]).T
    if ((means < lowest - 1e-6) | (means > highest + 1e-6)).any():
        return None
    rows, ones = np.flatnonzero(groups >= 0), np.ones(len(groups))

    def summed(values: object, weights: Floats = ones) -> Floats:
        return sparse.csr_array((weights[rows], (groups[rows], rows)), (len(means), len(groups))) @ np.asarray(values)

    if _POOLED in scores.obsm and all(name in scores.layers for name in _PRODUCTS):
        return [summed(scores.obsm[_POOLED]), *(summed(scores.layers[name]) for name in _PRODUCTS)]
    if not (DEPTH in scores.obsm and DEPTH in scores.layers):
        return None
    depths, shares = np.asarray(scores.obsm[DEPTH]).T
    # The noise of thinning grows with the log share, so a cell weighs one over that.
    weighted = -1.0 * (shares < 0), -shares
    own = [ones, depths, shares < 0, *(weights * shares**power for weights in weighted for power in (1, 2))]
    return [summed(np.column_stack(own)), *(summed(scores.layers[DEPTH], weights) for weights in weighted)]
