"""How loops are compiled.

A kernel may call only kernels of its own file: numba's disk cache does not notice changes in another.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])


class _Cache(FunctionCache):
    """A cache that is damaged, as by a full disk or a killed run, is emptied. numba's own would fail in every run."""

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except Exception:  # unpickling raises whatever the damage leads to
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(Exception):  # the next run compiles again
            super().save_overload(*arguments)


def kernel(function: Function) -> Function:
    """Compile a serial loop that releases the GIL, so that the thread pool can run it on every core."""
    # Sums may be reordered and fused, which lets them use vector instructions. Infinities and NaN keep their meaning.
    compiled = numba.njit(nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"})(function)
    with suppress(RuntimeError):  # nowhere to write: compile in each process
        compiled._cache = _Cache(function)
    return compiled
