"""R's matrices and tables, and Bioconductor's containers of them."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from pygsa._messages import examples
from pygsa.io.r_nodes import Node
from pygsa.record import warn

_SPARSE = {"dgCMatrix": sparse.csc_matrix, "dgRMatrix": sparse.csr_matrix, "dgTMatrix": sparse.coo_matrix}


class Container(NamedTuple):
    """Assays of genes × samples, with what describes them. Tables have a ``RangeIndex`` where R gives no names."""

    assays: dict[str, Node]
    genes: pd.DataFrame | None
    samples: pd.DataFrame | None
    embeddings: dict[str, Node]


def is_matrix(node: Node) -> bool:
    """Whether it is a matrix of numbers that :func:`as_matrix` reads."""
    if set(node.classes) & {*_SPARSE, "dgeMatrix"}:
        return True
    return node.is_numbers and "dim" in node.attributes and len(node.attributes["dim"].vector()) == 2


def as_matrix(node: Node) -> tuple[Any, Any, Any]:
    """The values, dense or sparse, and the row and column names, each of which may be ``None``."""
    slots = node.attributes
    shape = tuple(slots["dim" if node.is_numbers else "Dim"].vector())
    values = np.asarray((node if node.is_numbers else slots["x"]).vector(), dtype=float)
    if kind := next((name for name in node.classes if name in _SPARSE), None):
        i, j, p = (slots[name].vector() if name in slots else None for name in "ijp")
        parts = (values, (i, j)) if p is None else (values, j if i is None else i, p)
        matrix = _SPARSE[kind](parts, shape=shape).tocsc()
        # Compiled code trusts these indices.
        matrix.check_format()
    else:
        matrix = values.reshape(shape, order="F")
    names = slots.get("dimnames") or slots.get("Dimnames")
    rows, columns = [None if axis.is_null else axis.vector() for _, axis in names.items] if names else (None, None)
    return matrix, rows, columns


def is_frame(node: Node) -> bool:
    """Whether it is a data frame of base R or of Bioconductor."""
    return "data.frame" in node.classes or {"listData", "nrows"} <= set(node.attributes)


def as_frame(node: Node) -> pd.DataFrame:
    """A data frame, with a ``RangeIndex`` where its rows are merely numbered."""
    if "data.frame" in node.classes:
        names, columns = node.attributes["row.names"].vector(), node.items
        if names.dtype != object:
            # R writes the automatic names 1 to n as NA and ±n. Other numbers are what is left of them in a subset.
            names = range(int(abs(names[1])) if len(names) == 2 and np.isnan(names[0]) else len(names))
    else:
        given, columns = node.find("rownames"), node.attributes["listData"].items
        names = range(int(node.attributes["nrows"].vector()[0])) if given is None else given.vector()
    vectors = [(name, as_column(column)) for name, column in columns]
    if nested := [name for name, values in vectors if values is None or len(values) != len(names)]:
        warn("columns_left_out", f"Left out the columns {examples(nested)}, which hold more than one value in a row.")
    kept = [(name, values) for name, values in vectors if name not in nested]
    frame = pd.DataFrame(dict(enumerate(values for _, values in kept)), index=range(len(names)))
    return frame.set_axis([name for name, _ in kept], axis=1).set_axis(pd.Index(names))


def as_column(node: Node) -> Any:
    """A vector, a factor, dates or Bioconductor's run-length encoding of a vector; otherwise ``None``."""
    if "Rle" in node.classes:
        return node.attributes["values"].vector().repeat(node.attributes["lengths"].vector())
    if "Date" in node.classes:
        return np.asarray(pd.to_datetime(node.vector(), unit="D").strftime("%Y-%m-%d"), dtype=object)
    # bit64 keeps its integers in the bits of doubles.
    if "integer64" in node.classes:
        whole = node.vector().view(np.int64)
        return np.where(whole == np.iinfo(np.int64).min, np.nan, whole)
    values = node.vector() if node.is_atomic else None
    return values.astype(np.int64) if values is not None and values.dtype.kind == "i" else values


def is_container(node: Node) -> bool:
    """Whether it is an ExpressionSet, a SummarizedExperiment, a DGEList or an EList, or derives from one."""
    slots = set(node.attributes)
    limma_like = {"DGEList", "EList"} & set(node.classes)
    return bool(limma_like) or {"assayData", "phenoData"} <= slots or {"assays", "colData"} <= slots


def as_container(node: Node) -> Container:
    """The parts of such an object."""
    names = embeddings = None
    if "phenoData" in node.attributes:
        assays = _named(node.find("assayData"))
        genes, samples = node.find("featureData", "data"), node.find("phenoData", "data")
    elif "colData" in node.attributes:
        assays, ranges = _named(node.find("assays", "data", "listData")), node.find("rowRanges") or node
        genes, samples = ranges.find("elementMetadata"), node.find("colData")
        names = ranges.find("NAMES") or ranges.find("ranges", "NAMES") or ranges.find("partitioning", "NAMES")
        embeddings = node.find("int_colData", "listData", "reducedDims", "listData")
    else:
        wanted = ("E", "weights") if "EList" in node.classes else ("counts",)
        assays = {name: assay for name in wanted if (assay := node.find(name))}
        genes, samples = node.find("genes"), node.find("samples") or node.find("targets")
    var, obs = (None if table is None else as_frame(table) for table in (genes, samples))
    if var is not None and names is not None:
        var.index = pd.Index(names.vector())
    return Container(assays, var, obs, _named(embeddings))


def _named(node: Node | None) -> dict[str, Node]:
    return {name or str(number): item for number, (name, item) in enumerate(node.items if node else (), start=1)}
