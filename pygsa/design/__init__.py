"""From columns of ``obs`` to the numbers that tests work on."""

from pygsa.design.design import Design

__all__ = ["Design"]
