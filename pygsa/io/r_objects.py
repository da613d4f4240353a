"""Expression data and gene sets from R's ``.rds`` and ``.rda`` files, without R."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from pygsa._messages import check_choice, examples, option
from pygsa.io._named_sets import NamedSet, as_collection
from pygsa.io._seurat import is_seurat, seurat_parts
from pygsa.io.columns import GENE_COLUMNS, SAMPLE_COLUMNS, describes_genes, plain_name
from pygsa.io.r_classes import as_column, as_container, as_frame, as_matrix, is_container, is_frame, is_matrix
from pygsa.io.r_nodes import Node, parse
from pygsa.io.text import FilePath, open_bytes
from pygsa.record import mention, warn
from pygsa.sets.gene_sets import GeneSets
from pygsa.sets.identifiers import as_identifiers

_EXPRESSION = "matrix, data frame, ExpressionSet, SummarizedExperiment, SingleCellExperiment, DGEList or Seurat object"
_MOST_LIKELY_SAMPLES = 500


def read_r_expression(
    path: FilePath, *, name: str | None = None, assay: str | None = None, samples: str | None = None
) -> AnnData:
    """A matrix, data frame, ExpressionSet, SummarizedExperiment, SingleCellExperiment, DGEList, EList or Seurat.

    Parameters
    ----------
    name
        Which object, where the file has several. An element of a list is ``"list$element"``, or just ``"element"``.
        The list's other vectors and data frames then become annotations of the axis that they fit.
    assay
        The assay for ``X``: by default ``counts`` or ``exprs``, or else the first. The others become layers.
        For a Seurat object, the assay whose counts are read: by default ``RNA``.
    samples
        ``"rows"`` or ``"columns"``, for a matrix or data frame. By default samples are the columns, as is usual in R,
        unless its list has annotations for its rows and they are fewer than its columns.
    """
    node, siblings = _choose(_read(path), name, is_expression, _EXPRESSION, str(path))
    if _is_results(node):
        raise ValueError(
            f"{path} holds each gene's results, and not the samples' values. Test it as a ranking, with no design."
        )
    return as_anndata(node, assay=assay, samples=samples, siblings=siblings)


def read_r_ranking(path: FilePath, name: str | None) -> pd.DataFrame | pd.Series | list[str]:
    """A table of gene results, a named vector of scores or a vector of genes."""
    root = _read(path)
    if root.is_atomic and "dim" not in root.attributes:
        names = root.find("names")
        if names and root.is_numbers:
            return pd.Series(root.vector(), as_identifiers(names.vector()), dtype=float)
        return list(as_identifiers(root.vector()).dropna())
    fits = is_frame if is_frame(root) or name else _is_results
    return as_frame(_choose(root, name, fits, "table of gene results", str(path))[0])


def read_r_gene_sets(path: FilePath, *, name: str | None = None) -> GeneSets:
    """A named list with a vector of genes for each set. ``name`` says which, where the file has several."""
    node, _ = _choose(_read(path), name, is_set_list, "named list of gene vectors", str(path))
    return as_gene_sets(node, Path(path).name)


def is_expression(node: Node) -> bool:
    return is_matrix(node) or is_frame(node) or is_container(node) or is_seurat(node)


def _is_results(node: Node) -> bool:
    """Whether it is a table with p-values for genes."""
    columns = (node.find("listData") or node).items if is_frame(node) else []
    return any(plain_name(name) in ("pval", "pvalue", "padj", "fdr") for name, _ in columns)


def is_set_list(node: Node) -> bool:
    if "names" not in node.attributes or is_expression(node) or not node.items:
        return False
    return all(item.is_null or (item.is_atomic and "dim" not in item.attributes) for _, item in node.items)


def as_gene_sets(node: Node, source: str) -> GeneSets:
    """A named list as gene sets."""
    if not all(name for name, _ in node.items):
        raise ValueError(f"Some gene sets in {source} have no name. In R, set names() for all of them.")
    members = ([] if item.is_null else list(as_identifiers(item.vector()).dropna()) for _, item in node.items)
    return as_collection(
        (NamedSet(str(name), "", genes) for (name, _), genes in zip(node.items, members, strict=True)), source
    )


def as_anndata(
    node: Node, *, assay: str | None = None, samples: str | None = None, siblings: dict[str, Node] | None = None
) -> AnnData:
    """Any object for which :func:`is_expression` holds."""
    if is_container(node) or is_seurat(node):
        if samples == "rows":
            raise ValueError(f"A {node.classes[0]} has its samples in columns. Drop {option('samples')}.")
        return _build(*seurat_parts(node, assay)) if is_seurat(node) else _from_container(node, assay)
    if assay is not None:
        raise ValueError(
            f"{option('assay')} chooses from an object that has several matrices, and this is one matrix. Drop it."
        )
    values, rows, columns = _from_frame(node) if is_frame(node) else _from_matrix(node)
    notes = {name: table for name, item in (siblings or {}).items() if (table := _as_table(name, item)) is not None}
    samples = samples or _sample_axis(rows, columns, {len(table) for table in notes.values()})
    obs, var = (rows, columns) if samples == "rows" else (columns, rows)
    for name, table in notes.items():
        if len(table) == len(obs):
            obs = _annotated(obs, name, table)
        elif len(table) == len(var):
            var = _annotated(var, name, table)
    return _build(values if samples == "rows" else values.T, obs, var)


def _read(path: FilePath) -> Node:
    with open_bytes(path) as stream:
        return parse(stream.read(), str(path))


def _choose(
    root: Node, name: str | None, fits: Callable[[Node], bool], what: str, source: str
) -> tuple[Node, dict[str, Node]]:
    """The one object that fits and has that name, and the other elements of the list that holds it."""

    def search(node: Node, path: tuple[str, ...], holder: Node) -> Iterator[tuple[tuple[str, ...], Node, Node]]:
        if fits(node):
            yield path, node, holder
        elif len(path) < 4 and not is_expression(node):
            for number, (label, item) in enumerate(node.items, start=1):
                yield from search(item, (*path, label or str(number)), node)

    found = {"$".join(path): (node, holder) for path, node, holder in search(root, (), root)}
    if not found:
        kinds = [node.classes[0] for node in (root, *(item for _, item in root.items)) if node.classes]
        raise ValueError(
            f"{source} holds no {what}{f', but {examples(kinds)}' if kinds else ''}. In R, save one of those."
        )
    if name is not None:
        named = [key for key in found if key == name] or [key for key in found if f"${name}$" in f"${key}$"]
        if not named:
            check_choice("R object", name, [key for key in found if key])
        found = {key: found[key] for key in named}
    elif len(found) > 1:
        # A plot or a model keeps a copy of its data, and a table of results is no rival to the values that gave it.
        free = {key: pair for key, pair in found.items() if not pair[1].classes} or found
        found = {key: pair for key, pair in free.items() if not _is_results(pair[0])} or free
        if len(found) == 1:
            mention("r_object", f"{source}: read the object {examples(found)}. {option('name')} chooses another.")
    if len(found) > 1:
        raise ValueError(f"{source} holds several objects. Choose one with {option('name')}: {examples(found, 30)}.")
    [(node, holder)] = found.values()
    # Objects that were merely saved in one file need not belong together, as those of one list do.
    in_list = holder is not node and "names" in holder.attributes
    return node, {label: item for label, item in holder.items if in_list and label and item is not node}


def _from_container(node: Node, assay: str | None) -> AnnData:
    assays, genes, samples, embeddings = as_container(node)
    if not assays:
        raise ValueError(
            f"The {node.classes[0]} has no assay. If it is from an old release, save updateObject() of it."
        )
    assay = assay or next((name for name in ("counts", "exprs", *assays) if name in assays), "counts")
    check_choice("assay", assay, assays)
    if not is_matrix(assays[assay]):
        raise ValueError(
            f"The assay {assay!r} is a {examples(assays[assay].classes or ['table'])}, not a matrix of numbers in "
            "memory. In R, replace it with as.matrix() or as(x, 'CsparseMatrix') of itself, and save the object again."
        )
    values, rows, columns = _from_matrix(assays.pop(assay))
    # A SummarizedExperiment's own names overrule those of its assays. In a DGEList it is the other way round.
    tables_rule = "colData" in node.attributes
    var, obs = _described(rows, genes, tables_rule), _described(columns, samples, tables_rule)
    if unread := [name for name, other in assays.items() if not is_matrix(other)]:
        warn("assays_left_out", f"Left out the assays {examples(unread)}, which are not matrices of numbers in memory.")
    layers = {name: _by_row(as_matrix(other)[0].T) for name, other in assays.items() if name not in unread}
    uns = {}
    if "EList" in node.classes and assay == "E":
        uns["pygsa_matrix"] = {"holds": "log"} | ({"weights": "weights"} if "weights" in layers else {})
    elif layers:
        (mention if "DESeqDataSet" in node.classes else warn)(
            "assay",
            f"X is the assay {assay!r}, and {examples(layers)} became layers. Choose another with {option('assay')}.",
        )
    obsm = {name: _by_row(as_matrix(other)[0]) for name, other in embeddings.items() if is_matrix(other)}
    return _build(values.T, obs, var, layers=layers, obsm=obsm, uns=uns)


def _described(axis: pd.DataFrame, table: pd.DataFrame | None, table_rules: bool) -> pd.DataFrame:
    if table is None:
        return axis
    return table if not _is_numbered(table) and (table_rules or _is_numbered(axis)) else table.set_axis(axis.index)


def _from_matrix(node: Node) -> tuple[Any, pd.DataFrame, pd.DataFrame]:
    values, *names = as_matrix(node)
    rows, columns = (
        pd.DataFrame(index=range(n) if at is None else at) for at, n in zip(names, values.shape, strict=True)
    )
    return values, rows, columns


def _from_frame(node: Node) -> tuple[Any, pd.DataFrame, pd.DataFrame]:
    frame = as_frame(node)
    plain = [plain_name(name) for name in frame]
    is_value = np.array([kind.kind in "iuf" for kind in frame.dtypes], dtype=bool)
    is_value &= ~np.isin(plain, SAMPLE_COLUMNS) & ~np.array(describes_genes(list(frame)), dtype=bool)
    if not is_value.any():
        raise ValueError(f"The data frame has no column of values: it has {examples(frame.columns)}.")
    rows = frame.loc[:, ~is_value]
    # Tibbles and data.tables have no row names, and keep them in their first column.
    if _is_numbered(frame) and not is_value[0] and (plain[0] in GENE_COLUMNS or frame.iloc[:, 0].is_unique):
        rows = rows.set_index(rows.columns[0])
    return frame.loc[:, is_value].to_numpy(dtype=float), rows.copy(), pd.DataFrame(index=frame.columns[is_value])


def _as_table(name: str, node: Node) -> pd.DataFrame | None:
    if is_frame(node):
        return as_frame(node)
    if not node.is_atomic or "dim" in node.attributes:
        return None
    names = node.find("names")
    return pd.DataFrame({name: as_column(node)}, index=names and names.vector())


def _sample_axis(rows: pd.DataFrame, columns: pd.DataFrame, annotated_lengths: set[int]) -> str:
    if plain_name(rows.index.name) in SAMPLE_COLUMNS or (len(rows) in annotated_lengths and len(rows) < len(columns)):
        warn(
            "sample_axis",
            f"Took the {len(rows):,} rows as samples. If they are genes, pass {option('samples', 'columns')}.",
        )
        return "rows"
    few_annotated_rows = len(rows) in annotated_lengths and len(rows) <= _MOST_LIKELY_SAMPLES
    if few_annotated_rows and (len(columns) not in annotated_lengths or len(rows) == len(columns)):
        raise ValueError(
            f"The list describes the matrix's {len(rows)} rows, which may be samples or genes. Pass "
            f"{option('samples', 'rows')} or {option('samples', 'columns')}."
        )
    return "columns"


def _annotated(axis: pd.DataFrame, name: str, table: pd.DataFrame) -> pd.DataFrame:
    """With a table's columns added: by name where both have the same names, and by position where they share none."""
    if not _is_numbered(table) and not table.index.equals(axis.index) and table.index.isin(axis.index).any():
        if not (table.index.is_unique and axis.index.isin(table.index).all()):
            warn("columns_left_out", f"Left out {name!r}: its names match only some of the data's.")
            return axis
        table = table.loc[axis.index]
    table = table.rename(columns=lambda column: f"{name}.{column}" if column in axis else column)
    return pd.concat([axis, table.set_axis(axis.index)], axis=1)


def _is_numbered(table: pd.DataFrame) -> bool:
    return isinstance(table.index, pd.RangeIndex)


def _by_row(values: Any) -> Any:
    return values.tocsr() if sparse.issparse(values) else np.ascontiguousarray(values)


def _build(values: Any, obs: pd.DataFrame, var: pd.DataFrame, **parts: Any) -> AnnData:
    if _is_numbered(var):
        warn(
            "unnamed_genes",
            f"The genes have no names, and are numbered from 1. Gene sets match only with {option('gene_symbols')}.",
        )
    obs, var = _labelled(obs), _labelled(var)
    if obs.index.has_duplicates:
        repeated = obs.index[obs.index.duplicated()].unique()
        raise ValueError(f"The samples {examples(repeated)} stand more than once. In R, give each its own name.")
    return AnnData(_by_row(values), obs, var, **parts)


def _labelled(table: pd.DataFrame) -> pd.DataFrame:
    """The table with text for names, and with its text as categories, which h5ad can store with gaps."""
    names = as_identifiers(table.index + 1 if _is_numbered(table) else table.index).fillna("")
    text = [name for name, values in table.items() if values.dtype.kind == "O" and values.dtype != "category"]
    return table.astype(dict.fromkeys(text, "category")).set_axis(names)
