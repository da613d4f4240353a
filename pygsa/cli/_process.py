"""What the command line changes in its own process: Ctrl-C."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager


def take_over() -> None:
    """Set the process up for one command."""
    # A KeyboardInterrupt can be swallowed, or wait for other threads, while a kernel compiles. Ctrl-C must not.
    signal.signal(signal.SIGINT, _exit_at_once)


@contextmanager
def interruptible() -> Iterator[None]:
    """Let Ctrl-C unwind, so that drafts are removed, where elsewhere it ends the process on the spot."""
    if ours := signal.getsignal(signal.SIGINT) is _exit_at_once:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        if ours:
            signal.signal(signal.SIGINT, _exit_at_once)


def _exit_at_once(*_: object) -> None:
    os._exit(130)
