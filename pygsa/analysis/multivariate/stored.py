"""Multivariate results kept in an AnnData."""

from typing import Any

import pandas as pd
from anndata import AnnData

from pygsa._messages import option
from pygsa.analysis.multivariate.blocks import Block, Data, as_adata, is_mudata
from pygsa.analysis.multivariate.fits import Clusters, Components, Fit, PairedComponents, Tree
from pygsa.analysis.multivariate.pls_fit import PLSFit
from pygsa.analysis.stored import check_key, stored_method
from pygsa.stats.arrays import Floats

#: The class of each tool's result.
FIT_OF: dict[str, type[Fit]] = {
    "hclust": Tree,
    "kmeans": Clusters,
    "pca": Components,
    "cca": PairedComponents,
    "pls": PLSFit,
}


def check_free_key(data: Data, modality: str | None, key: str | None, *, as_scanpy: bool = False) -> None:
    """Refuse, before any work, a key that cannot be stored or that would overwrite anything but an earlier fit.

    A PCA that is stored ``as_scanpy`` also replaces scanpy's own.
    """
    adata = data if modality is None else as_adata(data, modality)
    check_key(as_adata(data) if is_mudata(adata) else adata, key)
    if key is None or stored_method(adata, key) in FIT_OF:
        return
    for slot, name in _slots(key) + [("uns", key)] * (not as_scanpy):
        if name in getattr(adata, slot):
            raise ValueError(
                f"{option('key_added', key)} clashes with {slot}[{name!r}]. Choose another key, or delete that."
            )


def store_clusters(adata: AnnData, key: str | None, fit: Clusters, block: Block) -> None:
    """Keep the fit in ``uns``, and its labels in ``obs`` or ``var``."""
    if key is None:
        return
    _replace_entry(adata, key, fit)
    if "cluster" in fit.items and fit.params["axis"] == "samples":
        adata.obs[key] = fit.labels.array.copy()
    elif "cluster" in fit.items:
        adata.var[key] = fit.labels.set_axis(block.positions).reindex(range(adata.n_vars)).array


def store_components(adata: AnnData, key: str | None, fit: Components, block: Block) -> None:
    """Keep the fit in ``uns``, scores in ``obsm`` (NaN if left out) and loadings in ``varm`` (0 if left out)."""
    if key is None:
        return

    def for_samples(table: pd.DataFrame) -> Floats:
        return (table if len(table) == adata.n_obs else table.reindex(adata.obs_names)).to_numpy(copy=True)

    def for_genes(table: pd.DataFrame) -> Floats:
        return table.set_axis(block.positions).reindex(range(adata.n_vars), fill_value=0).to_numpy(copy=True)

    # The names and the two arrays that scanpy's own PCA writes.
    as_scanpy = fit.params["method"] == "pca" and key == "pca"
    extra = {
        name: fit.summary[name].to_numpy(copy=True) for name in ("variance", "variance_ratio") if name in fit.summary
    }
    _replace_entry(adata, key, fit, **extra)
    adata.obsm["X_pca" if as_scanpy else key] = for_samples(fit.scores)
    adata.varm["PCs" if as_scanpy else key] = for_genes(fit.loadings)
    if isinstance(fit, PairedComponents):
        adata.obsm[f"{key}_other"], adata.varm[f"{key}_weights"] = for_samples(fit.other_scores), for_genes(fit.weights)


def _replace_entry(adata: AnnData, key: str, fit: Fit, **extra: Any) -> None:
    """What an earlier fit left under the key goes too, so that it cannot pass for a part of this one."""
    earlier = stored_method(adata, key) in FIT_OF
    adata.uns[key] = {name: value.copy() for name, value in fit.parts().items()} | extra
    for slot, name in _slots(key):
        if earlier and name in getattr(adata, slot):
            del getattr(adata, slot)[name]


def _slots(key: str) -> list[tuple[str, str]]:
    return [
        *((slot, key) for slot in ("obs", "var", "obsm", "varm")),
        ("obsm", f"{key}_other"),
        ("varm", f"{key}_weights"),
    ]
