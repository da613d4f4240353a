"""Refusing work that would not fit in memory."""

from contextlib import suppress
from pathlib import Path

import psutil


def check_memory(needed: int, work: str, way_out: str, limit_gb: float | None = None) -> None:
    """Refuse work that would not fit, before it starts."""
    free = _free_memory() if limit_gb is None else limit_gb * 1e9
    if needed > free:
        need, have = (f"{size / 1e9:,.0f}" if size >= 1e10 else f"{size / 1e9:.2g}" for size in (needed, free))
        raise ValueError(f"{work} needs about {need} GB of memory, and {have} GB is available. {way_out}")


def _free_memory() -> int:
    free = psutil.virtual_memory().available
    # A container is killed at its own limit, whatever the machine has.
    with suppress(OSError, ValueError):
        free = min(free, int(Path("/sys/fs/cgroup/memory.max").read_text()) - psutil.Process().memory_info().rss)
    return free
