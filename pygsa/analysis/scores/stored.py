"""Scores kept in ``adata.obsm``, with what describes them in ``adata.uns``."""

import re
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import pandas as pd
from anndata import AnnData
from anndata.utils import make_index_unique

from pygsa.analysis.scores import depth
from pygsa.analysis.scores.inputs import genes_modality
from pygsa.analysis.stored import stored_params
from pygsa.analysis.table import plain
from pygsa.matrix.contents import MARK
from pygsa.sets.matched import MatchedSets

# In h5ad and zarr, a column's name is also the name of a file or a folder.
_UNSTORABLE = re.compile(r"[/\\\0]|^\.|^$|^_(?=index$)|(?<=^zarr)\.(?=json$)")
_LONGEST_NAME = 240


def get_scores(adata: Any, key: str, *, modality: str | None = None) -> AnnData:
    """Get stored scores as an AnnData of their own, to plot with scanpy or to test with a design.

    Parameters
    ----------
    adata
        The AnnData or MuData that was scored.
    key
        The ``key_added`` of :func:`score`.
    modality
        As in :func:`score`. A MuData's own columns and embeddings come along.

    Returns
    -------
    A new AnnData with a column for each set, and with the data's ``obs``, embeddings and colours. So
    ``sc.pl.umap(scores, color=name)`` plots a set, and ``tl.gene_stats(scores, design)`` tests every set. Its ``var``
    has each set's ``description`` and ``size``.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> _ = pygsa.tl.score(adata, "hallmark", method="gsva", key_added="gsva")
    >>> scores = pygsa.tl.get_scores(adata, "gsva")
    >>> pygsa.tl.gene_stats(scores, design).sort_values("pval")[["effect", "padj"]].head(3)
                                      effect      padj
    gene
    HALLMARK_COMPLEMENT             0.350445  0.000025
    HALLMARK_COAGULATION            0.401353  0.000025
    HALLMARK_INFLAMMATORY_RESPONSE  0.364272  0.000244
    """
    whole, adata = adata, genes_modality(adata, modality)
    stored = [name for name in adata.obsm if _holds_scores(adata, name)]
    params = stored_params(adata, key, stored, "key of stored scores")
    entry, scores = adata.uns[key], adata.obsm[key]
    sets = entry["sets"]
    found = AnnData(
        scores[list(sets["column"])].to_numpy(dtype=float, copy=True),
        obs=adata.obs.copy(),
        var=sets.drop(columns="column"),
        obsm={name: adata.obsm[name].copy() for name in adata.obsm if name not in stored},
        uns={name: deepcopy(value) for name, value in adata.uns.items() if name.endswith("_colors")}
        | {"params": deepcopy(params), MARK: {"holds": "scores"}},
    )
    if "depth" in entry:
        depth.attach(found, entry["depth"])
    if whole is not adata:
        rows = whole.obs_names.get_indexer(adata.obs_names)
        for name in whole.obs.columns.difference(found.obs.columns):
            found.obs[name] = whole.obs[name].array[rows]
        found.obsm.update({name: whole.obsm[name][rows] for name in whole.obsm if name.startswith("X_")})
    return found


def check_room(adata: AnnData, key: str | None) -> None:
    """Refuse a key under which scores would replace something that is not scores."""
    if key is not None and (key in adata.obsm or key in adata.uns) and not _holds_scores(adata, key):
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


def _holds_scores(adata: AnnData, key: str) -> bool:
    entry = adata.uns.get(key)
    return isinstance(entry, Mapping) and entry.keys() >= {"sets", "params"}
