"""GraphML, which Cytoscape, Gephi and networkx read. networkx's own writer keeps characters that XML forbids."""

import re
from os import PathLike
from typing import Any
from xml.etree.ElementTree import Element, ElementTree, SubElement

import pandas as pd

from pygsa.io.output import whole_file

_TYPES = {"b": "boolean", "i": "int", "u": "int", "f": "double"}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_graphml(path: str | PathLike[str], nodes: pd.DataFrame, edges: pd.DataFrame) -> None:
    """Write an undirected graph. Nodes are named by their index, to which ``source`` and ``target`` refer."""
    root = Element("graphml", xmlns="http://graphml.graphdrawing.org/xmlns")
    graph = Element("graph", id="gene_sets", edgedefault="undirected")
    # GraphML's ids may not hold spaces or most punctuation, so the name is an attribute, which Cytoscape shows.
    ids = {name: f"n{i}" for i, name in enumerate(nodes.index)}
    ends = zip(edges["source"], edges["target"], strict=True)
    elements = {
        "node": [SubElement(graph, "node", id=number) for number in ids.values()],
        "edge": [SubElement(graph, "edge", source=ids[source], target=ids[target]) for source, target in ends],
    }
    tables = {"node": nodes.assign(name=nodes.index), "edge": edges.drop(columns=["source", "target"])}
    for kind, table in tables.items():
        for name, column in table.items():
            key, type_name = f"d{len(root)}", _TYPES.get(column.dtype.kind, "string")
            SubElement(root, "key", {"id": key, "for": kind, "attr.name": _text(name), "attr.type": type_name})
            for element, value, known in zip(elements[kind], column.tolist(), column.notna(), strict=True):
                if known:
                    SubElement(element, "data", key=key).text = _text(value)
    root.append(graph)
    with whole_file(path) as target:
        ElementTree(root).write(target, encoding="utf-8", xml_declaration=True)


def _text(value: Any) -> str:
    """A value as Java parses it, which is how GraphML defines its types."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value).replace("inf", "Infinity") if isinstance(value, float) else _NOT_XML.sub("\ufffd", str(value))
