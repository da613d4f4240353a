"""AnnData's own formats: h5ad files and zarr stores."""

from collections.abc import Iterator
from importlib.util import find_spec
from math import ceil, prod
from pathlib import Path
from typing import Any

import anndata
import h5py
from anndata import AnnData
from anndata.io import read_elem, sparse_dataset

from pygsa._messages import option
from pygsa.io.text import FilePath

# An array that is declared and never written takes no room on disk, and all of it in memory.
_ALLOWANCE, _MOST_EXPANSION, _DEEPEST = 1 << 30, 1000, 32
_ANNOTATIONS = ("obs", "var", "uns")


def read_store(path: FilePath, backed: bool) -> AnnData:
    """The stored AnnData. If ``backed``, ``X`` and the layers stay on disk, and only obs, var and uns are read."""
    place = Path(path).expanduser()
    size = sum(file.stat().st_size for file in place.rglob("*")) if place.is_dir() else place.stat().st_size
    if place.suffix.lower() == ".gz":
        raise ValueError(f"{path} is gzipped, and an h5ad file must be read in place. Unpack it first.")
    if place.is_dir() and find_spec("zarr") is None:
        raise ValueError(f"Reading {path} needs zarr. Install pygsa with its 'dask' extra.")
    try:
        store = _open(place)
        if "obs" not in store or "var" not in store:
            raise KeyError("it has no obs and var")
        parts = [store[name] for name in store if not backed or name in _ANNOTATIONS]
        declared = sum(prod(a.shape or ()) * a.dtype.itemsize for part in parts for a in _arrays(part, path, 0))
        if declared > _ALLOWANCE + _MOST_EXPANSION * size:
            raise ValueError(
                f"{path} declares {declared >> 30:,} GiB of arrays, past the limit of {_MOST_EXPANSION:,} times its "
                f"size on disk. If the matrix is real, leave it on disk with {option('backed', True)}."
            )
        if not backed:
            return anndata.read_zarr(place) if place.is_dir() else anndata.read_h5ad(place)
        return AnnData(
            X=_on_disk(store["X"]) if "X" in store else None,
            layers={name: _on_disk(store["layers"][name]) for name in store.get("layers", ())},
            **{name: read_elem(store[name]) for name in _ANNOTATIONS if name in store},
        )
    except (OSError, KeyError, TypeError, RuntimeError) as error:
        raise ValueError(
            f"{path} is truncated, or does not hold an AnnData ({error}). Copy or save it again."
        ) from None


def _open(place: Path) -> Any:
    if not place.is_dir():
        return h5py.File(place, "r")
    import zarr

    store = zarr.open_group(place, mode="r")
    # Zarr reads a missing chunk as zeros. A sparse matrix stores none, so there a missing chunk is a lost one.
    for name in ("X", *(f"layers/{layer}" for layer in store.get("layers", ()))):
        if (values := store.get(f"{name}/data")) is None:
            continue
        # Zarr's own count is of shards in some releases, and of chunks in others. Each file has a number for its name.
        written = sum(file.name.removeprefix("c.").isdecimal() for file in (place / name / "data").rglob("*"))
        if written < ceil(values.size / (values.shards or values.chunks)[0]):
            raise KeyError(f"parts of {name} are missing")
    return store


def _arrays(node: Any, path: FilePath, depth: int) -> Iterator[Any]:
    if depth > _DEEPEST:
        raise ValueError(f"{path} is nested past the limit of {_DEEPEST} levels.")
    if hasattr(node, "dtype"):
        yield node
    else:
        for name in node:
            yield from _arrays(node[name], path, depth + 1)


def _on_disk(node: Any) -> Any:
    return node if hasattr(node, "dtype") else sparse_dataset(node)
