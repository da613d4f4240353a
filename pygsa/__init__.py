"""Gene set analysis for AnnData."""

import lazy_loader

__version__ = "0.2.0"

# Each package lists its names in __init__.pyi and loads them on first use, which keeps imports quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
