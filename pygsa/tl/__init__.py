"""Tests and other tools: each takes data, gene sets and a design, and returns a table."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
