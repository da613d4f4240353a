"""One pass over a matrix, a block of rows at a time: on threads, or on Dask's scheduler for a Dask array."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

import numpy as np

from pygsa.matrix import access
from pygsa.matrix.access import is_dask, read_rows, spans, sparse_format, values_per_row
from pygsa.stats.arrays import Floats
from pygsa.stats.threads import map_blocks, thread_count

Result = TypeVar("Result")

# Any row of a CSC matrix costs a scan of all of it, so this many blocks' worth are taken out in each scan.
_BLOCKS_PER_SCAN = 32
# Totals are added by one thread. More readers than this would only pile up blocks in memory.
_MOST_READERS = 4


def rows_per_block(matrix: Any, width: int = 0) -> int:
    """The rows that :func:`map_rows` hands out at once, when the work makes ``width`` values for each."""
    if is_dask(matrix):
        return max(1, *matrix.chunks[0])
    return max(1, int(access.BLOCK_VALUES / max(values_per_row(matrix) + width, 1)))


def map_rows(
    matrix: Any, work: Callable[[Any, slice], Result], n_jobs: int | None, label: str, *, width: int = 0
) -> Iterator[tuple[slice, Result]]:
    """Yield each block's rows and ``work(block, rows)``, in order. A block is CSR or a C-ordered array.

    For a Dask array, ``work`` may run in another process and more than once, and all results arrive together.
    """
    step = rows_per_block(matrix, width)
    blocks = spans(matrix.shape[0], step)
    if is_dask(matrix):
        yield from zip(blocks, _compute(_tasks(matrix, step, work), n_jobs), strict=True)
        return

    def run(source: Any, offset: int, rows: slice) -> Result:
        return work(read_rows(source, _moved(rows, -offset)), rows)

    if sparse_format(matrix) != "csc":
        yield from zip(blocks, map_blocks(partial(run, matrix, 0), blocks, n_jobs, label), strict=True)
        return
    for scan in spans(len(blocks), _BLOCKS_PER_SCAN * rows_per_block(matrix) // step):
        taken = blocks[scan]
        source = read_rows(matrix, slice(taken[0].start, taken[-1].stop))
        yield from zip(taken, map_blocks(partial(run, source, taken[0].start), taken, n_jobs, label), strict=True)


def accumulate(
    matrix: Any,
    shape: tuple[int, ...],
    prepare: Callable[[Any, slice], Result],
    add: Callable[[Result, Floats], object],
    n_jobs: int | None,
    label: str,
) -> Floats:
    """An array that starts at 0, after ``add(prepare(block, rows), array)`` for every block.

    Blocks are read and prepared on threads, but added in order, so the totals do not depend on the thread count.
    """

    def total(part: Any, offset: int, n_jobs: int | None) -> Floats:
        totals = np.zeros(shape)
        for _, prepared in map_rows(part, lambda block, rows: prepare(block, _moved(rows, offset)), n_jobs, label):
            add(prepared, totals)
        return totals

    if not is_dask(matrix):
        return total(matrix, 0, min(thread_count(n_jobs), _MOST_READERS))
    if not matrix.shape[0]:
        return np.zeros(shape)
    from dask import delayed

    # Each task returns totals of its own: join chunks until that is little beside the work of reading them.
    chunk, totals_in_rows = rows_per_block(matrix), np.prod(shape) / max(matrix.shape[1], 1)
    step = chunk * (1 + int(4 * totals_in_rows // chunk))
    parts = _tasks(matrix, step, lambda block, rows: total(block, rows.start, 1))
    # A fixed tree of sums, so that the result does not depend on which worker finishes first.
    while len(parts) > 1:
        parts = [delayed(sum)(parts[pair]) for pair in spans(len(parts), 2)]
    return _compute(parts, n_jobs)[0]


def _tasks(matrix: Any, step: int, work: Callable[[Any, slice], Any]) -> list[Any]:
    from dask import delayed

    # As one node of the graph, the work and the arrays that it holds are sent to each worker once.
    shared = delayed([work], traverse=False)
    chunks = matrix.rechunk((step, -1)).to_delayed()[:, 0]
    return [
        delayed(_on_chunk)(shared, chunk, rows.start, rows.stop)
        for chunk, rows in zip(chunks, spans(matrix.shape[0], step), strict=False)
    ]


def _on_chunk(shared: list[Callable[[Any, slice], Result]], chunk: Any, start: int, stop: int) -> Result:
    return shared[0](access.native(chunk.tocsr() if sparse_format(chunk) else chunk), slice(start, stop))


def _compute(tasks: list[Any], n_jobs: int | None) -> tuple[Any, ...]:
    import dask

    return dask.compute(*tasks, **{} if n_jobs is None else {"num_workers": thread_count(n_jobs)})


def _moved(rows: slice, offset: int) -> slice:
    return slice(rows.start + offset, rows.stop + offset)
