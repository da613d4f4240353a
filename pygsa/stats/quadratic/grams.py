"""Each set's matrix of inner products, for stacks of sets of similar size."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from scipy import linalg, sparse

from pygsa.stats.arrays import Bools, Floats, Ints
from pygsa.stats.threads import map_blocks, threads_for

Result = TypeVar("Result")

# The numbers in one stack: few enough to stay in cache.
_STACK_VALUES = 150_000
_FREE_PADDING, _FEWEST_GENES = 1000, 16
# NumPy releases the GIL only for a stack with more eigenvalues than this.
_LEAST_EIGENVALUES = 500


def map_sets(
    work: Callable[[Floats], Floats], x: Floats, incidence: sparse.csr_array, n_jobs: int | None, *, side: int = 0
) -> Floats:
    """Apply ``work`` to stacks of sets × genes × samples, and return its rows in the sets' order.

    Smaller sets are padded with genes that are 0. ``side`` is that of the square matrix that ``work`` makes per set,
    if it can be larger than the set. An incidence matrix that is not Boolean holds weights, which multiply the genes.
    """
    results, places = _map_stacks(work, x, incidence, n_jobs, side)
    return np.concatenate(results)[places]


def list_by_set(
    work: Callable[[Floats], list[Result]], x: Floats, incidence: sparse.csr_array, n_jobs: int | None
) -> list[Result]:
    """As :func:`map_sets`, for results whose shape differs from set to set."""
    results, places = _map_stacks(work, x, incidence, n_jobs, 0)
    by_size = [result for stack in results for result in stack]
    return [by_size[place] for place in places]


def _map_stacks(
    work: Callable[[Floats], Result], x: Floats, incidence: sparse.csr_array, n_jobs: int | None, side: int
) -> tuple[list[Result], Ints]:
    """Each stack's result, and each set's place among their rows."""
    # A gene per row in memory, which makes gathering a set quick.
    by_gene, sizes = np.ascontiguousarray(x.T, dtype=float), np.diff(incidence.indptr)

    def run(rows: Ints) -> Result:
        places = np.arange(max(sizes[rows].max(initial=0), 1))
        genes = np.full((len(rows), len(places)), -1)
        held = places < sizes[rows, None]
        entries = (incidence.indptr[rows, None] + places)[held]
        genes[held] = incidence.indices[entries]
        stack = by_gene[genes]
        stack[~held] = 0
        if incidence.dtype != bool:
            stack[held] *= incidence.data[entries, None]
        return work(stack)

    order = np.argsort(sizes, kind="stable")
    stacks = np.split(order, _cuts(sizes[order], len(x), side))
    threads = threads_for(max(incidence.nnz * len(x), len(sizes) * side**2), n_jobs)
    return list(map_blocks(run, stacks, threads, f"Testing {len(sizes):,} sets")), np.argsort(order)


def map_genes(work: Callable[[Floats], Floats], x: Floats, n_jobs: int | None) -> Floats:
    """Apply ``work`` to a few columns at a time, which keeps its temporary arrays small, and join its columns.

    Each of those is contiguous, so that :func:`map_sets` needs no copy of them.
    """
    step = max(_STACK_VALUES // len(x), _FEWEST_GENES)
    spans = [slice(start, start + step) for start in range(0, x.shape[1], step)]
    found = np.empty((*work(x[:, :0]).shape[:-1], x.shape[1]), order="F")
    blocks = map_blocks(lambda span: work(np.asfortranarray(x[:, span])), spans, n_jobs, "Preparing genes")
    for span, block in zip(spans, blocks, strict=True):
        found[..., span] = block
    return found


def sample_grams(stack: Floats) -> Floats:
    """Inner products between samples, for each set of a stack."""
    return stack.mT @ stack


def smaller_grams(stack: Floats) -> Floats:
    """Inner products between genes, or between samples if they are fewer. The non-zero eigenvalues are the same."""
    return stack @ stack.mT if stack.shape[1] < stack.shape[2] else sample_grams(stack)


def leading_eigenpairs(grams: Floats) -> tuple[Floats, Floats]:
    """The largest eigenvalue of each matrix, and its vector, from the lower triangles. That of 0 is 0."""
    values, vectors, side = np.empty(len(grams)), np.empty(grams.shape[:2]), grams.shape[1]
    for row, gram in enumerate(grams):
        # Unlike NumPy's eigh, this driver can find one pair alone, in a third of the time.
        found, columns, *_ = linalg.lapack.dsyevx(gram.T, range="I", il=side, iu=side)
        values[row], vectors[row] = found[0], columns[:, 0]
    return values, vectors * (values > 0)[:, None]


def as_components(stack: Floats, vectors: Floats, counts: Ints | Bools) -> Floats:
    """From rows of eigenvectors of :func:`smaller_grams` to rows over the samples: ``counts`` of length 1, then 0."""
    found = vectors @ stack if stack.shape[1] < stack.shape[2] else vectors
    kept = np.arange(found.shape[1]) < counts[:, None]
    return found * (kept / (np.linalg.norm(found, axis=2) + 1e-300))[:, :, None]


def project_out(matrices: Floats, basis: Floats, dual: Floats | None = None) -> Floats:
    """P·K·Pᵀ for each symmetric K, where P = I − basis·dualᵀ. An orthonormal basis is its own dual."""
    dual = basis if dual is None else dual
    along = matrices @ dual
    along -= basis @ (dual.T @ along) / 2
    both = np.broadcast_to(basis, along.shape)
    removed = np.concatenate([along, both], axis=2) @ np.concatenate([both, along], axis=2).mT
    return np.subtract(matrices, removed, out=removed)


def traces(matrices: Floats, others: Floats | None = None) -> Floats:
    """The trace of each matrix, or of its product with a symmetric other."""
    return np.einsum("sii->s", matrices) if others is None else np.einsum("...ij,...ij->...", matrices, others)


def _cuts(sizes: Ints, samples: int, side: int) -> list[int]:
    """Where to cut ascending sizes, so that a stack is neither large nor much padded."""
    cuts, start = [], 0
    while start < len(sizes):
        size = max(int(sizes[start]), 1)
        count = _STACK_VALUES // max(min(size, 2 * samples) * samples, side**2)
        count = max(count, _LEAST_EIGENVALUES // (side or min(size, samples)) + 1)
        # With more genes than samples, padding does not widen the matrix, and a little costs less than another stack.
        largest = max(1.1 * size, size + _FREE_PADDING // samples * (size >= samples))
        start = min(start + count, int(np.searchsorted(sizes, largest, side="right")))
        cuts.append(start)
    return cuts[:-1]
