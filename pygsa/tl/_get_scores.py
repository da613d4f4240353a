"""Opening stored scores."""

from copy import deepcopy
from typing import Any

from anndata import AnnData

from pygsa.analysis.scores import depth
from pygsa.analysis.scores.inputs import genes_modality
from pygsa.analysis.scores.stored import holds_scores
from pygsa.analysis.stored import stored_params
from pygsa.matrix.contents import MARK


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
    stored = [name for name in adata.obsm if holds_scores(adata, name)]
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
