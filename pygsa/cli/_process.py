"""How the command line meets its surroundings: Ctrl-C, being told to stop, and a reader that leaves."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

import typer

_STOPS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def take_over() -> None:
    """Set the process up for one command."""
    # A KeyboardInterrupt can be swallowed, or wait for other threads, while a kernel compiles. Ctrl-C must not.
    for stop in _STOPS:
        if signal.getsignal(stop) is not signal.SIG_IGN:  # as under nohup
            signal.signal(stop, _exit_at_once)


@contextmanager
def interruptible() -> Iterator[None]:
    """Let a signal unwind, so that drafts are removed, where elsewhere it ends the process on the spot."""
    ours = [stop for stop in _STOPS if signal.getsignal(stop) is _exit_at_once]
    for stop in ours:
        signal.signal(stop, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        for stop in ours:
            signal.signal(stop, _exit_at_once)


def say(text: object) -> None:
    """Print, and go on with the work if nobody reads any longer, as after ``| head``."""
    with _even_if_unread(sys.stdout):
        typer.echo(text)


def flush_output() -> None:
    """Drop buffered text that nobody reads any longer, or Python would end a finished run with status 120."""
    for stream in (sys.stdout, sys.stderr):
        with _even_if_unread(stream):
            stream.flush()


@contextmanager
def _even_if_unread(stream: TextIO) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _exit_at_once(number: int, _: object) -> None:
    os._exit(128 + number)
