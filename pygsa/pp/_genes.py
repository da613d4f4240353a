"""Translating gene identifiers, and keeping one column for each gene."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from pygsa._messages import check_choice, examples, option
from pygsa.matrix.access import get_matrix, in_memory
from pygsa.matrix.contents import recognize
from pygsa.record import mention, warn
from pygsa.sets.gene_sets import GeneSets
from pygsa.sets.identifiers import as_identifiers, gene_names, without_version
from pygsa.stats.arrays import Ints

GeneMap: TypeAlias = str | Mapping[Any, Any] | pd.Series | Callable[[str], Any]
RULES = {
    "max_mean": "keeping the one with the highest mean",
    "max_variance": "keeping the most variable one",
    "sum": "their sum",
    "mean": "their mean",
    "median": "their median",
    "max": "their largest value in each sample",
}


def map_genes(data: Any, mapping: GeneMap, *, rule: str = "auto") -> Any:
    """Rename genes by a map of your own, as from an array's probes or the genes of an uncommon species.

    Tests translate the usual identifiers of common species themselves, so most data does not need this.

    A gene that has no translation is left out. So is an ambiguous one, which has several or is called ``A /// B``. Both
    are reported. Ensembl ids are looked up with their version, and then without it.

    Parameters
    ----------
    data
        An AnnData, a ranking, a gene table, a list of genes or any gene sets.
    mapping
        A column of ``var`` or of the gene table, a function, a dict, or a Series from old name to new, such as
        :func:`pygsa.io.read_gene_map` gives.
    rule
        How to combine the columns of an AnnData that become one gene: see :func:`collapse_genes`. A ranking keeps all
        its rows, and the test's ``collapse`` chooses among them.

    Returns
    -------
    A copy of the data, of the same kind, with the new names. For an AnnData, ``uns["gene_mapping"]`` lists every old
    ``gene`` with its ``status`` (``mapped``, ``unmapped`` or ``ambiguous``) and its ``targets``, joined by ``;``.

    Examples
    --------
    >>> pygsa.pp.map_genes(["201746_at", "202431_s_at"], {"201746_at": "TP53", "202431_s_at": "MYC"})
    ['TP53', 'MYC']

    A column of ``var`` can be the map:

    >>> adata = pygsa.pp.map_genes(pygsa.datasets.golub(), "entrez")
    >>> adata.var_names[:3].tolist()
    ['16', '18', '24']
    """
    if isinstance(data, AnnData):
        fate = _translate(gene_names(data.var, None), mapping, data.var)
        result = _collapse(data, _new_names(fate), rule, None)
        result.uns["gene_mapping"] = fate.fillna("")
        return result
    if isinstance(data, pd.Series | pd.DataFrame):
        table = data if isinstance(data, pd.DataFrame) else None
        names = _new_names(_translate(as_identifiers(data.index), mapping, table))
        return data.set_axis(names.rename(data.index.name))[names.notna()]
    if isinstance(data, Mapping):
        return _map_sets(data if isinstance(data, GeneSets) else GeneSets(data), mapping)
    if isinstance(data, str | PathLike) or not isinstance(data, Iterable):
        raise ValueError(f"map_genes takes an AnnData, a ranking, a gene table, a list or gene sets, not {data!r}.")
    return _new_names(_translate(as_identifiers(data), mapping, None)).dropna().unique().tolist()


def collapse_genes(
    adata: AnnData, rule: str = "auto", *, layer: str | None = None, gene_symbols: str | None = None
) -> AnnData:
    """Keep one column for each gene, where the data has several, such as the probes of an array.

    Parameters
    ----------
    adata
        Expression, with a row for each sample. It is not changed.
    rule
        ``"max_mean"`` or ``"max_variance"`` keeps one of a gene's columns. ``"sum"``, ``"mean"``, ``"median"`` and
        ``"max"`` (GSEA's "max probe") combine them in each sample. ``"auto"`` sums a matrix or layer of counts, and
        is ``"max_mean"`` for any other. No rule looks at the design, so none biases a test.
    layer
        The matrix whose means or variances choose the column, in place of ``X``.
    gene_symbols
        A column of ``var`` that names the genes, and becomes the ``var_names``. Genes with no name are left out.

    Returns
    -------
    A new AnnData with the genes in order of first appearance. ``var`` describes the column that was kept or, where
    columns were combined, the one with the highest mean. It adds that column's ``original_id``, and ``n_collapsed``,
    the number of columns that the gene had.

    Examples
    --------
    >>> import anndata, numpy as np
    >>> adata = anndata.AnnData(np.array([[5, 10, 7], [6, 20, 8]]), var={"symbol": ["MYC", "MYC", "TP53"]})
    >>> pygsa.pp.collapse_genes(adata, "sum", gene_symbols="symbol").to_df()
       MYC  TP53
    0   15     7
    1   26     8
    """
    if not isinstance(adata, AnnData):
        raise ValueError(
            f"collapse_genes takes an AnnData. For a ranking or a gene table, give the test {option('collapse')}."
        )
    names = gene_names(adata.var, gene_symbols)
    if names.hasnans:
        warn("unnamed_genes", f"Left out {names.isna().sum():,} genes that have no identifier.")
    return _collapse(adata, names, rule, layer)


def _translate(genes: pd.Index, mapping: GeneMap, table: pd.DataFrame | None) -> pd.DataFrame:
    """What becomes of each gene."""
    if isinstance(mapping, str) and table is not None and mapping in table.columns:
        offered = [[name] for name in gene_names(table, mapping)]
    elif isinstance(mapping, str | PathLike):
        columns = "" if table is None else f" Its columns are {examples(table.columns, 20) or 'none'}."
        raise ValueError(
            f"{str(mapping)!r} is not a column of the data.{columns} Read a file with pygsa.io.read_gene_map first."
        )
    elif isinstance(mapping, Mapping | pd.Series):
        pairs = (mapping if isinstance(mapping, pd.Series) else pd.Series(dict(mapping), dtype=object)).explode()
        known: dict[str, list[str | None]] = {}
        for old, new in zip(as_identifiers(pairs.index), as_identifiers(pairs), strict=True):
            known.setdefault(old, []).append(new)
        offered = [known.get(gene) or known.get(without_version(gene), []) if gene else [] for gene in genes]
    elif callable(mapping):
        offered = [[name] for name in as_identifiers(mapping(gene) if gene else None for gene in genes)]
    else:
        raise ValueError("mapping must be a column's name, a function, a dict, or a Series from old name to new.")
    # Affymetrix writes --- for a probe with no gene.
    targets = [
        sorted(set(map(str.strip, "///".join(filter(None, names)).split("///"))) - {"", "---"}) for names in offered
    ]
    status = np.array(["unmapped", "mapped", "ambiguous"], dtype=object)[[min(len(names), 2) for names in targets]]
    fate = pd.DataFrame({"gene": genes, "status": status, "targets": list(map(";".join, targets))})
    _report(fate)
    return fate


def _report(fate: pd.DataFrame) -> None:
    unmapped, ambiguous = (fate[fate["status"] == status] for status in ("unmapped", "ambiguous"))
    mapped = len(fate) - len(unmapped) - len(ambiguous)
    parts = [f"Translated {mapped:,} of {len(fate):,} genes."]
    if len(unmapped):
        parts.append(f"Left out {len(unmapped):,} that the mapping lacks: {examples(unmapped['gene'])}.")
    if len(ambiguous):
        shown = (f"{gene} ({names.replace(';', ' or ')})" for gene, names in ambiguous[["gene", "targets"]].to_numpy())
        parts.append(f"Left out {len(ambiguous):,} that are ambiguous: {examples(shown)}.")
    if not mapped:
        raise ValueError(f"{' '.join(parts)} Use a mapping from this species and kind of identifier.")
    (mention if mapped == len(fate) else warn)("mapped_genes", " ".join(parts), mapped=mapped, genes=len(fate))


def _new_names(fate: pd.DataFrame) -> pd.Index:
    return as_identifiers(fate["targets"].where(fate["status"] == "mapped"))


def _map_sets(sets: GeneSets, mapping: GeneMap) -> GeneSets:
    codes, genes = pd.factorize(_new_names(_translate(sets.genes, mapping, None)))
    return sets.over(genes, _membership(codes, bool))


def _membership(codes: Ints, dtype: Any) -> sparse.csr_array:
    """Old columns × new genes."""
    named = np.flatnonzero(codes >= 0)
    return sparse.csr_array((np.ones(len(named), dtype), (named, codes[named])), (len(codes), codes.max() + 1))


def _collapse(adata: AnnData, names: pd.Index, rule: str, layer: str | None) -> AnnData:
    check_choice("collapse rule", rule, ["auto", *RULES])
    deciding = get_matrix(adata, layer)
    layers = [name for name in adata.layers if name is not None]
    matrices = {name: get_matrix(adata, name) for name in [None] * (adata.X is not None) + layers}
    if not all(map(in_memory, matrices.values())):
        raise ValueError(
            f"The matrix is on disk. Load it with adata.to_memory(), or leave repeats out with {option('mask')}."
        )
    codes, genes = pd.factorize(names)
    if not len(genes):
        raise ValueError(f"No gene has an identifier. Name a column that holds them with {option('gene_symbols')}.")
    sizes = np.bincount(codes[codes >= 0])
    chosen = _chosen(deciding, codes, gene_names(adata.var, None), rule)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Variable names are not unique")
        result = adata[:, chosen].copy()
    result.var["original_id"], result.var["n_collapsed"] = adata.var_names[chosen].to_numpy(), sizes
    result.var_names = genes.rename(None)
    for name, matrix in matrices.items() if sizes.max() > 1 else ():
        counts = matrix.dtype != bool and recognize(adata, name).kind == "counts"
        used = rule if rule != "auto" else "sum" if counts else "max_mean"
        text = f"{name or 'X'}: {(sizes > 1).sum():,} genes had several columns, and got one by {RULES[used]}."
        mention("collapsed_genes", text, genes=int((sizes > 1).sum()), rule=used)
        if used in ("max_mean", "max_variance") or matrix.dtype == bool:
            continue
        if name is None:
            result.X = _combined(matrix, codes, chosen, used)
        else:
            result.layers[name] = _combined(matrix, codes, chosen, used)
    return result


def _chosen(matrix: Any, codes: Ints, ids: pd.Index, rule: str) -> Ints:
    """Each gene's best column. The old names settle ties, so that the order of the columns does not."""
    repeated = _repeated(codes)
    part = _columns(matrix, repeated).astype(np.float64, copy=False)
    if sparse.issparse(part):
        means = np.ravel(part.mean(axis=0))
        merit = np.ravel(part.power(2).mean(axis=0)) - means**2 if rule == "max_variance" else means
    else:
        measure = "var" if rule == "max_variance" else "mean"
        merit = pd.DataFrame(part, copy=False).agg(measure, skipna=_has_gaps(part)).to_numpy()
    order = repeated[np.lexsort((ids.to_numpy()[repeated].astype(str), -merit, codes[repeated]))]
    order = np.append(order, np.flatnonzero(codes >= 0))
    return order[np.unique(codes[order], return_index=True)[1]]


def _combined(matrix: Any, codes: Ints, chosen: Ints, rule: str) -> Any:
    """The matrix with the columns of each gene combined. Narrow integers are widened, since a sum could overflow."""
    dtype = matrix.dtype if matrix.dtype.kind == "f" else np.int64 if rule in ("sum", "max") else np.float64
    # SciPy multiplies no half floats, and a product cannot pass over missing values as the grouping below does.
    if rule in ("sum", "mean") and dtype != np.float16 and not _has_gaps(matrix):
        sums = matrix.astype(dtype, copy=False) @ _membership(codes, dtype)
        combined = sums if rule == "sum" else sums / np.bincount(codes[codes >= 0]).astype(dtype)
        return type(matrix)(combined) if sparse.issparse(matrix) else np.ascontiguousarray(combined)
    repeated = _repeated(codes)
    part = _columns(matrix, repeated).astype(dtype, copy=False)
    groups = pd.DataFrame((part.toarray() if sparse.issparse(part) else part).T, copy=False).groupby(codes[repeated])
    merged = groups.sum(min_count=1) if rule == "sum" else groups.agg(rule)
    columns = np.arange(len(chosen))
    columns[merged.index] = len(chosen) + np.arange(len(merged))
    blocks = [_columns(matrix, chosen).astype(dtype, copy=False), merged.to_numpy(dtype=dtype).T]
    if sparse.issparse(matrix):
        return type(matrix)(sparse.hstack([blocks[0], sparse.csc_array(blocks[1])], format="csc")[:, columns])
    return _columns(np.hstack(blocks), columns)


def _has_gaps(matrix: Any) -> bool:
    return np.ma.isMaskedArray(matrix) or bool(np.isnan(matrix.data if sparse.issparse(matrix) else matrix).any())


def _columns(matrix: Any, columns: Ints) -> Any:
    """For an array, take is quicker than indexing, and keeps each sample's values together."""
    return matrix[:, columns] if sparse.issparse(matrix) else matrix.take(columns, axis=1)


def _repeated(codes: Ints) -> Ints:
    return np.flatnonzero(pd.Index(codes).duplicated(keep=False) & (codes >= 0))
