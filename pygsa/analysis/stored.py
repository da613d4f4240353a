"""Results kept in ``adata.uns``."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

import pygsa
from pygsa._messages import check_choice, option
from pygsa.design import Design
from pygsa.record import Record
from pygsa.sets.gene_sets import GeneSets

#: The layout of what is stored. A change needs a migration from every released number.
FORMAT_VERSION = 2


def check_key(data: Any, key: str | None) -> None:
    """Refuse, before any work is done, a key that cannot be stored."""
    if key is None:
        return
    if not isinstance(data, AnnData):
        raise ValueError("key_added stores the result in an AnnData, and the data is not one. Keep the returned table.")
    if not isinstance(key, str) or not key or "/" in key:
        raise ValueError(f"key_added must be text without '/', which h5ad and zarr reserve, not {key!r}.")


def result_keys(adata: AnnData) -> list[str]:
    """The keys under which it holds the result of a set test."""
    return [
        name
        for name, entry in adata.uns.items()
        if isinstance(entry, Mapping) and "params" in entry and "gene_set" in entry.get("table", ())
    ]


def stored_method(adata: AnnData, key: str) -> str:
    """The tool that stored this entry of ``uns``, or "" if there is none."""
    params = entry.get("params") if isinstance(entry := adata.uns.get(key), Mapping) else None
    return params["method"] if isinstance(params, Mapping) and "pygsa_version" in params else ""


def stored_params(adata: AnnData, key: str | None, keys: list[str], what: str) -> Mapping[str, Any]:
    """The ``params`` under one of these keys. Those of a later release, which this one could misread, are refused."""
    check_choice(what, key, keys)
    params = adata.uns[key]["params"]
    if params.get("format_version", FORMAT_VERSION) > FORMAT_VERSION:
        raise ValueError(
            f"uns[{key!r}] was stored by pygsa {params.get('pygsa_version')}, in a newer format than this release "
            "reads. Upgrade pygsa."
        )
    return params


def table_and_params(source: Any, key: str | None) -> tuple[pd.DataFrame, Mapping[str, Any]]:
    """The result that an AnnData holds under this key, or its only one. A table is its own result, with no params."""
    if not isinstance(source, AnnData):
        if key is not None:
            raise ValueError("key names a result stored in an AnnData. Pass that in place of the table, or drop key.")
        return source, {}
    if not (keys := result_keys(source)):
        raise ValueError(
            f"This AnnData holds no result. Run a test with {option('key_added')}, or pass the table that it returns."
        )
    key = keys[0] if key is None and len(keys) == 1 else key
    params = stored_params(source, key, keys, "key of a stored result")
    return source.uns[key]["table"], params


def describe_run(
    method: str,
    design: Design | None,
    options: Mapping[str, Any],
    sets: GeneSets | None = None,
    skipped: Mapping[str, str] | None = None,
    record: Record | None = None,
) -> dict[str, Any]:
    """The ``params`` of a stored result."""
    params = {name: storable(value) for name, value in options.items() if name not in ("key_added", "n_jobs")}
    params |= {"method": method, "pygsa_version": pygsa.__version__, "format_version": FORMAT_VERSION}
    if design is not None:
        params["design"] = design.to_dict()
    if sets is not None:
        params["sets"] = {
            "count": len(sets),
            "digest": sets.digest,
            "source": sets.source,
            "translates": sets.translates,
        }
    if skipped:
        params["skipped"] = {"level": list(skipped), "reason": list(skipped.values())}
    if record is not None:
        params["record"] = record.to_dict()
    return params


def as_stored(sets: GeneSets, params: Mapping[str, Any]) -> GeneSets:
    """The sets, to be translated or not as they were for a stored result."""
    return sets.as_written() if "sets" in params and not params["sets"].get("translates") else sets


def storable_weights(weights: Any) -> Any:
    """A Series as a dict, which keeps its genes' names in ``uns``."""
    return weights.to_dict() if isinstance(weights, pd.Series) and weights.index.is_unique else weights


def storable(value: Any) -> Any:
    """An option in a form that h5ad and zarr can hold. A function is kept by name only."""
    if value is None or isinstance(value, str | bool | int | float | np.generic):
        return value
    if isinstance(value, Mapping):
        return {str(name): storable(item) for name, item in value.items()}
    if (
        isinstance(value, pd.Series)
        and pd.api.types.is_bool_dtype(value)
        and not isinstance(value.index, pd.RangeIndex)
    ):
        value = value.index[value]
    if isinstance(value, Iterable):
        values = np.array(value if isinstance(value, np.ndarray) else list(value))
        return values.astype(str).astype(object) if values.dtype.kind in "OU" else values
    return getattr(value, "__name__", str(value))
