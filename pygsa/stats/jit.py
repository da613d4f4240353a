"""How loops are compiled.

A kernel may call only kernels of its own file: numba's disk cache does not notice changes in another.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a serial loop that releases the GIL, so that the thread pool can run it on every core."""
    # Sums may be reordered and fused, which lets them use vector instructions. Infinities and NaN keep their meaning.
    compiled = numba.njit(nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"})(function)
    with suppress(RuntimeError):  # nowhere to write: compile in each process
        compiled.enable_caching()
    return compiled
