"""How a set's global test compares with those of random sets of its size."""

import numpy as np
from scipy import sparse

from pygsa.stats.arrays import TINY, Floats, Ints
from pygsa.stats.model import sum_squares
from pygsa.stats.quadratic.grams import map_sets, smaller_grams, traces
from pygsa.stats.threads import map_blocks

# Genes are added this many at a time, which bounds the size of their matrix of inner products.
_CHUNK = 512


def comparative(
    x: Floats,
    residuals: Floats,
    df: int,
    incidence: sparse.csr_array,
    pool: Ints,
    draws: int,
    seed: int,
    n_jobs: int | None,
) -> Floats:
    """The share of random sets from the pool whose z score in the linear model is at least each set's own."""
    explained, squares, sizes = sum_squares(residuals.T @ x), sum_squares(x), np.diff(incidence.indptr)
    norms = map_sets(lambda stack: traces(grams := smaller_grams(stack), grams), x, incidence, n_jobs)
    observed, by_gene = _z_scores(incidence @ explained, incidence @ squares, norms, df), np.ascontiguousarray(x.T)

    def reached(draw: int) -> np.ndarray:
        # The first genes of one random list serve as the random set of every size.
        genes = np.random.default_rng([seed, draw]).choice(pool, sizes.max(initial=1), replace=False)
        sums = np.cumsum([explained[genes], squares[genes], _added_norms(by_gene[genes])], axis=1)[:, sizes - 1]
        return _z_scores(sums[0], sums[1], sums[2], df) >= observed - 1e-9 * np.abs(observed)

    return sum(map_blocks(reached, range(draws), n_jobs, "Drawing random sets"), np.zeros(len(sizes))) / draws


def _added_norms(genes: Floats) -> Floats:
    """What each gene in turn adds to the sum of squared inner products among those before it."""
    added, earlier = [], np.zeros((genes.shape[1],) * 2) if len(genes) > _CHUNK else None
    for chunk in np.split(genes, range(_CHUNK, len(genes), _CHUNK)):
        products = np.tril(chunk @ chunk.T)
        added.append(2 * sum_squares(products.T) - products.diagonal() ** 2)
        if earlier is not None:
            added[-1] += 2 * (chunk @ earlier * chunk).sum(axis=1)
            earlier += chunk.T @ chunk
    return np.concatenate(added)


def _z_scores(explained: Floats, trace: Floats, norm: Floats, df: int) -> Floats:
    """But for a factor that all sets share."""
    return (explained - trace / df) / np.sqrt(np.maximum(norm - trace**2 / df, 1e-20 * norm + TINY))
