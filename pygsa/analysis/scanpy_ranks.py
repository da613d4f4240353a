"""Reading what scanpy's ``rank_genes_groups`` stored, as a gene table."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from anndata import AnnData

from pygsa._messages import NoUniverseError, option
from pygsa.analysis.clusters import Clusters, read_cells
from pygsa.matrix.access import as_frame, get_matrix
from pygsa.sets.identifiers import as_identifiers, gene_names

_COLUMNS = {"scores": "statistic", "logfoldchanges": "effect", "pvals": "pval", "pvals_adj": "padj"}


def is_ranking(stored: object) -> bool:
    """Whether an entry of ``uns`` is a result of ``rank_genes_groups``."""
    return isinstance(stored, Mapping) and bool(getattr(getattr(stored.get("names"), "dtype", None), "names", None))


def scanpy_table(adata: AnnData, gene_symbols: str | None, key: str, has_universe: bool) -> pd.DataFrame:
    """Every group's genes in one frame, with the group in a column."""
    if key not in adata.uns:
        raise ValueError(
            f"This AnnData has no uns[{key!r}], and no design was given. Pass a Design to a test that takes one, "
            f"name a column of clusters with {option('key')}, or run scanpy's rank_genes_groups first."
        )
    stored = adata.uns[key]
    if not is_ranking(stored):
        raise ValueError(f"uns[{key!r}] is not a result of scanpy's rank_genes_groups. Name one with {option('key')}.")
    # scanpy tests .raw when there is one, and that often has more genes than are left in X.
    var = adata.raw.var if stored.get("params", {}).get("use_raw") and adata.raw is not None else as_frame(adata.var)
    present = {theirs: ours for theirs, ours in _COLUMNS.items() if theirs in stored}
    table = pd.concat(
        pd.DataFrame(
            {"group": group} | {ours: stored[theirs][group] for theirs, ours in present.items()},
            index=stored["names"][group],
        )
        for group in stored["names"].dtype.names
    )
    listed = len(stored["names"])
    if table.index.isna().any() or (table.index == "").any():
        raise ValueError(
            f"uns[{key!r}] is filtered, so it no longer says which genes were tested. Use the unfiltered key."
        )
    # Groups that list different genes were cut short by n_genes; a lone group can only be compared with the data.
    several = len(stored["names"].dtype.names) > 1
    if (table.index.nunique() > listed if several else listed < len(var)) and not has_universe:
        raise NoUniverseError(
            f"uns[{key!r}] lists only {listed:,} genes per group, not all that were tested. Run rank_genes_groups "
            f"without n_genes (and subset the genes instead of masking them), or give {option('universe')} to ora or "
            "topgo."
        )
    if stored.get("params", {}).get("reference", "rest") == "rest":
        table["against_rest"] = True
    if stored.get("params", {}).get("method") == "logreg":
        table = _with_tests(table, clusters_behind(adata, key, None), key)
    if gene_symbols is not None:
        table.index = _symbols(var, gene_symbols, table.index)
    return table


def clusters_behind(adata: AnnData, key: str, gene_symbols: str | None, n_jobs: int | None = None) -> Clusters | None:
    """The cells that scanpy compared, as it saw them, unless they or their labels are gone."""
    params, ranked = adata.uns[key].get("params", {}), adata.uns[key]["names"]
    source, layer = adata.raw if params.get("use_raw") else adata, params.get("layer")
    if source is None or params.get("groupby") not in adata.obs or (layer is not None and layer not in adata.layers):
        return None
    var, groups = as_frame(source.var), ranked.dtype.names
    emptied = layer is None and not adata.isbacked and source.X is None
    if emptied or not pd.Index(ranked[groups[0]]).isin(var.index).all():
        return None
    genes, matrix = gene_names(var, gene_symbols), get_matrix(adata, layer) if source is adata else source.X
    cells = read_cells(matrix, genes, genes.notna() & ~genes.duplicated(), None, n_jobs)
    reference = None if params.get("reference", "rest") == "rest" else str(params["reference"])
    clusters = Clusters.of(cells, as_frame(adata.obs)[params["groupby"]], reference)
    return clusters if {*groups, reference or groups[0]} <= set(clusters.names) and clusters.codes.any() else None


def _with_tests(table: pd.DataFrame, clusters: Clusters | None, key: str) -> pd.DataFrame:
    """Logistic regression's coefficients, the right way up, and p-values from the cells, since it gives none.

    With two groups, scanpy stores one list of coefficients under the first, whichever group they are for.
    """
    if clusters is None:
        if table["group"].nunique() > 1:
            return table
        raise ValueError(
            f"uns[{key!r}] is a logistic regression of two groups, and only the cells can tell which one its signs "
            "are for. They or their labels have changed since. Run rank_genes_groups again."
        )
    parts = []
    for group, part in table.groupby("group", sort=False):
        own = clusters.markers(group).reindex(as_identifiers(part.index)).set_axis(part.index)
        way = -1 if (own["statistic"] * part["statistic"]).sum() < 0 else 1
        parts.append(part.assign(statistic=way * part["statistic"], pval=own["pval"], padj=own["padj"]))
    return pd.concat(parts)


def _symbols(var: pd.DataFrame, column: str, tested: pd.Index) -> np.ndarray:
    if var.index.has_duplicates or not tested.isin(var.index).all():
        raise ValueError(
            f"The tested genes no longer match var_names one to one, so var[{column!r}] cannot rename them. "
            "Run rank_genes_groups again, after var_names_make_unique() and any subsetting."
        )
    return gene_names(var, column).to_numpy()[var.index.get_indexer(tested)]
