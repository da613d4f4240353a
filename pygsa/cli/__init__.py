"""The command line. Nothing numerical is imported until a command runs, so that ``--help`` is instant."""

from pygsa.cli._app import main

__all__ = ["main"]
