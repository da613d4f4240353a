"""The weights of the scores that are linear in expression."""

import numpy as np
from scipy import sparse

from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.quadratic.grams import as_components, leading_eigenpairs, list_by_set, smaller_grams


def control_genes(means: Floats, incidence: sparse.csr_array, size: int, bins: int, seed: int) -> sparse.csr_array:
    """Sets × genes: for each bin of mean expression that a set has a gene in, up to ``size`` genes from that bin.

    The bins and the draws are those of scanpy's ``score_genes``, and a set's own genes are dropped after the draw.
    """
    ranks = 1 + np.searchsorted(np.sort(means), means)
    bin_of = ranks // max(1, round(len(means) / (bins - 1)))
    pools = [np.flatnonzero(bin_of == number) for number in range(bin_of.max() + 1)]
    generator, chosen = np.random.RandomState(), []
    for members in np.split(incidence.indices, incidence.indptr[1:-1]):
        # Each set starts from the seed, so that its score does not depend on the other sets.
        generator.seed(seed % 2**32)
        matched = (pools[number] for number in np.unique(bin_of[members]))
        drawn = [generator.permutation(pool)[:size] if len(pool) > size else pool for pool in matched]
        chosen.append(np.setdiff1d(np.concatenate(drawn), members, assume_unique=True))
    indptr = np.cumsum([0, *map(len, chosen)])
    return sparse.csr_array((np.ones(indptr[-1]), np.concatenate(chosen), indptr), incidence.shape)


def first_components(standardized: Floats, incidence: sparse.csr_array, n_jobs: int | None) -> list[Floats]:
    """:func:`first_component` of each set, from rows × genes."""

    def weights(stack: Floats) -> list[Floats]:
        values, vectors = leading_eigenpairs(smaller_grams(stack))
        scores = as_components(stack, vectors[:, None], values > 0)
        return list((stack @ scores.mT)[..., 0] / values[:, None])

    padded = list_by_set(weights, standardized, incidence, n_jobs)
    return [oriented(each[:size]) for each, size in zip(padded, np.diff(incidence.indptr), strict=True)]


def first_component(products: Floats) -> Floats:
    """Weights that turn standardised genes into their first component at length 1, from the products' lower half."""
    values, vectors = leading_eigenpairs(products[None])
    return oriented(vectors[0] / np.sqrt(values[0]))


def batches(sizes: Ints, most_products: int) -> list[Ints]:
    """Runs of sets that have about this many gene × gene products between them."""
    return np.split(np.arange(len(sizes)), 1 + np.flatnonzero(np.diff(np.cumsum(sizes**2) // most_products)))


def oriented(weights: Floats) -> Floats:
    """A component has no sign of its own: let it rise with the set's mean or, failing that, its first gene."""
    signs = np.append(weights.sum(), weights)
    return weights * np.sign(signs[np.abs(signs) > 1e-9 * np.abs(weights).max()][0])
