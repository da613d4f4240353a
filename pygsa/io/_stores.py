"""AnnData's own formats: h5ad files and zarr stores."""

from pathlib import Path

import anndata
from anndata import AnnData

from pygsa.io._text import FilePath


def read_store(path: FilePath, backed: bool) -> AnnData:
    """The stored AnnData."""
    return anndata.read_zarr(path) if Path(path).is_dir() else anndata.read_h5ad(path, backed="r" if backed else None)
