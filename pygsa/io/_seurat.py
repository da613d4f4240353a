"""Seurat's objects, of versions 3 to 5."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pygsa._messages import check_choice, examples, option
from pygsa.io.r_classes import as_frame, as_matrix, is_matrix
from pygsa.io.r_nodes import Node
from pygsa.record import mention


def is_seurat(node: Node) -> bool:
    return {"assays", "meta.data", "active.assay"} <= set(node.attributes)


def seurat_parts(node: Node, assay: str | None) -> tuple[Any, pd.DataFrame, pd.DataFrame]:
    """An assay's counts as cells × genes, the cells' metadata with their ``ident``, and the genes."""
    assays = {str(name): item for name, item in node.attributes["assays"].items}
    # The active assay is often one of corrected values, which no test should take for counts.
    assay = assay or ("RNA" if "RNA" in assays else node.attributes["active.assay"].vector()[0])
    check_choice("assay", assay, assays)
    cells = as_frame(node.attributes["meta.data"])
    if (ident := node.find("active.ident")) and "ident" not in cells:
        cells["ident"] = ident.vector()
    kind, layers = next(
        ((kind, found) for kind in ("counts", "data") if (found := _layers(assays[assay], kind))), ("", [])
    )
    if not layers:
        raise ValueError(
            f"The assay {assay!r} has no counts in memory. In R, replace them with as(x, 'dgCMatrix') and "
            f"save the object again, or choose among {examples(assays)} with {option('assay')}."
        )
    mention("assay", f"Read the {kind} of the Seurat object's assay {assay!r}.", assay=assay, layer=kind)
    # Version 5 may have a layer for each sample, without the genes that it never saw.
    genes = pd.Index(np.concatenate([rows for _, rows, _ in layers])).unique()
    parts = [sparse.csr_matrix(values.T) for values, _, _ in layers]
    spread = [
        sparse.csr_matrix((part.data, genes.get_indexer(rows)[part.indices], part.indptr), (part.shape[0], len(genes)))
        for part, (_, rows, _) in zip(parts, layers, strict=True)
    ]
    names = pd.Index(np.concatenate([columns for _, _, columns in layers]))
    order = np.argsort(cells.index.get_indexer(names), kind="stable")
    return sparse.vstack(spread, "csr")[order].sorted_indices(), cells.loc[names[order]], pd.DataFrame(index=genes)


def _layers(assay: Node, kind: str) -> list[tuple[Any, Any, Any]]:
    """The matrices of this kind, each with its genes and cells."""
    if "layers" not in assay.attributes:
        found = [as_matrix(slot) for slot in [assay.find(kind)] if slot and is_matrix(slot)]
        return [layer for layer in found if all(layer[0].shape)]
    layers = {name: item for name, item in assay.attributes["layers"].items if f"{name}.".startswith(f"{kind}.")}
    layers = {kind: layers[kind]} if kind in layers else layers
    if not all(map(is_matrix, layers.values())):
        raise ValueError("The Seurat object keeps its counts on disk. In R, replace them with as(x, 'dgCMatrix').")
    # Two tables of TRUE and FALSE say which genes and cells each layer has.
    axes = [as_matrix(assay.attributes[axis]) for axis in ("features", "cells")]
    named = {name: [names[has[:, list(titles).index(name)] > 0] for has, names, titles in axes] for name in layers}
    return [(as_matrix(layer)[0], named[name][0], named[name][1]) for name, layer in layers.items()]
