"""The one thread pool."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from functools import cache
from typing import TypeVar

import scipy.linalg  # noqa: F401  (SciPy has its own BLAS, which must be loaded before the controller looks)
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from pygsa._messages import check_count

Item = TypeVar("Item")
Result = TypeVar("Result")

# NumPy calls on fewer values than this are mostly Python, which runs on one thread at a time.
_FEW_VALUES = 150_000

_controller = cache(ThreadpoolController)
_blas_lock = threading.Lock()
_blas_limit = ExitStack()
_blas_holders = 0


def thread_count(n_jobs: int | None) -> int:
    """The threads to use: ``None`` and -1 mean every core that this process may run on."""
    if n_jobs is None or n_jobs == -1:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    check_count("n_jobs", n_jobs)
    return n_jobs


def threads_for(values: float, n_jobs: int | None) -> int:
    """As :func:`thread_count`, but by default one thread for work on so few values that more would slow it."""
    return 1 if n_jobs is None and values < _FEW_VALUES else thread_count(n_jobs)


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread. The setting is global, so the last caller to leave restores it."""
    global _blas_holders
    with _blas_lock:
        if _blas_holders == 0:
            _blas_limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _blas_holders += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_holders -= 1
            if _blas_holders == 0:
                _blas_limit.close()


def map_blocks(
    work: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None, label: str
) -> Iterator[Result]:
    """Yield ``work(item)`` for each item in order, computed on threads.

    Only a few results wait at once, so memory does not grow with the item count. After Ctrl-C the items in hand run on:
    keep each to a fraction of a second. Long work shows a progress bar on a terminal or in a notebook.
    """
    threads = min(thread_count(n_jobs), len(items))
    results = _on_threads(work, items, threads) if threads > 1 else (work(item) for item in items)
    # tqdm's own choice, None, shows the bar only on a terminal, which a notebook is not.
    hidden = len(items) < 2 or (False if "ipykernel" in sys.modules else None)
    with serial_blas():
        yield from tqdm(results, label, len(items), unit="block", delay=1, leave=False, disable=hidden)


def _on_threads(work: Callable[[Item], Result], items: Sequence[Item], threads: int) -> Iterator[Result]:
    # A new pool each time: a kept one would have no threads in a forked child.
    pool = ThreadPoolExecutor(threads, thread_name_prefix="pygsa")
    waiting: deque[Future[Result]] = deque()
    try:
        for item in items:
            waiting.append(pool.submit(copy_context().run, work, item))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
