"""Scores kept in ``adata.obsm``, with what describes them in ``adata.uns``."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd
from anndata import AnnData
from anndata.utils import make_index_unique

from pygsa.analysis.table import plain
from pygsa.sets.matched import MatchedSets

# In h5ad and zarr, a column's name is also the name of a file or a folder.
_UNSTORABLE = re.compile(r"[/\\\0]|^\.|^$|^_(?=index$)|(?<=^zarr)\.(?=json$)")
_LONGEST_NAME = 240


def check_room(adata: AnnData, key: str | None) -> None:
    """Refuse a key under which scores would replace something that is not scores."""
    if key is not None and (key in adata.obsm or key in adata.uns) and not holds_scores(adata, key):
        raise ValueError(f"adata.obsm or adata.uns already has {key!r}, and it is not scores. Use another key_added.")


def store_scores(adata: AnnData, key: str, scores: pd.DataFrame, sets: MatchedSets, params: dict[str, Any]) -> None:
    """Keep the scores under column names that files can hold, and the sets' own names beside them."""
    names = [_UNSTORABLE.sub("|", name.encode()[:_LONGEST_NAME].decode(errors="ignore")) for name in sets.names]
    columns = make_index_unique(pd.Index(names, dtype=str))
    adata.obsm[key] = scores.set_axis(columns, axis=1).copy()
    adata.uns[key] = {"sets": plain(set_table(sets).assign(column=columns)), "params": params}


def set_table(sets: MatchedSets) -> pd.DataFrame:
    """The ``var`` of an AnnData of scores."""
    return plain(pd.DataFrame({"description": sets.descriptions, "size": sets.sizes}, pd.Index(sets.names, dtype=str)))


def holds_scores(adata: AnnData, key: str) -> bool:
    """Whether :func:`store_scores` wrote this key."""
    entry = adata.uns.get(key)
    return isinstance(entry, Mapping) and entry.keys() >= {"sets", "params"}
