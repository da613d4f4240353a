"""KEGG's KGML and WikiPathways' GPML (2013a and 2021)."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from pygsa.io._diagram import Diagram
from pygsa.io.text import FilePath, open_bytes
from pygsa.sets.catalog import LATIN_NAMES, table
from pygsa.sets.identifiers import plain_names

MOST_XML_BYTES = 64 << 20

_KGML_SIGNS = {"activation": 1, "expression": 1, "inhibition": -1, "repression": -1}
# GPML 2021 calls a conversion what 2013a calls by any of the last five words.
_GPML_ACTIVATING = (
    *("arrow", "directed", "stimulation", "catalysis", "transcription", "translocation"),
    *("conversion", "modification", "cleavage", "gap", "branching"),
)
_GPML_INHIBITING = ("tbar", "inhibition")
_GPML_GENE_TYPES = ("geneproduct", "protein", "rna", "dna")
# How the name of a database begins, in either version, and the kind of name that it gives genes.
_GPML_DATABASES = {"entrez": "entrez", "ncbigene": "entrez", "uniprot": "uniprot", "hgnc": "symbol"}
_GPML_DATABASES |= dict.fromkeys(("ensembl", "flybase", "fb", "wormbase", "wb"), "ensembl")


def read_xml_pathway(path: FilePath, name: str, identifiers: str) -> Diagram:
    """The diagram in a file of either format. Entities are refused, and nothing outside the file is read."""
    try:
        with open_bytes(path, most_bytes=MOST_XML_BYTES) as stream:
            root = ElementTree.parse(stream).getroot()
    except DefusedXmlException:
        raise ValueError(
            f"{path} defines XML entities, which no pathway needs and which are not safe to read."
        ) from None
    except (ParseError, LookupError) as error:
        raise ValueError(f"{path} is truncated or is not XML ({error}). Download it again.") from None
    if root is not None and root.tag == "pathway":
        return _kgml(root, name)
    if root is not None and root.tag.endswith("}Pathway"):
        return _gpml(root, name, identifiers)
    raise ValueError(f"{path} is XML, but neither KGML nor GPML. Export the pathway as one of them, or as SIF.")


def _kgml(root: Element, name: str) -> Diagram:
    diagram = Diagram(root.get("name", name).removeprefix("path:"), root.get("title", ""))
    for entry in root.iter("entry"):
        node, kind = entry.get("id", ""), entry.get("type")
        if components := [component.get("id", "") for component in entry.iter("component")]:
            diagram.groups[node] = components
            diagram.complexes.append(node)
        elif kind == "gene" or (kind == "ortholog" and root.get("org") == "ko"):
            diagram.boxes[node] = [gene.partition(":")[2] or gene for gene in entry.get("name", "").split()]
        elif kind == "map":
            diagram.ends.add(node)
    for relation in root.iter("relation"):
        signs = {_KGML_SIGNS.get(subtype.get("name", ""), 0) for subtype in relation.iter("subtype")}
        diagram.arrows.append((relation.get("entry1", ""), relation.get("entry2", ""), sum(signs)))
    return diagram


def _gpml(root: Element, name: str, identifiers: str) -> Diagram:
    diagram = Diagram(name, _get(root, "title", "Name"))
    # 2013a gives a group one id for its members and another for arrows. A state stands for the node that bears it.
    same = {_get(group, "GroupId"): _id(group) for group in _all(root, "Group") if _get(group, "GroupId")}
    species = LATIN_NAMES.get(_get(root, "organism", "Organism"))
    for number, node in enumerate([*_all(root, "DataNode"), *_all(root, "Group")]):
        own, kind = _id(node) or f"#{number}", _get(node, "type", "Type", "Style").lower()
        xref = next(_all(node, "Xref"), node)
        symbols = _symbols(xref, species) if species and identifiers == "symbol" else []
        if node.tag.endswith("Group"):
            diagram.groups.setdefault(own, [])
            diagram.complexes += [own] * (kind == "complex")
        elif symbols and kind in (*_GPML_GENE_TYPES, "", "unknown", "undefined"):
            diagram.boxes[own] = symbols
        elif kind in _GPML_GENE_TYPES:
            gene = _get(xref, "identifier", "ID") if identifiers == "xref" else _get(node, "textLabel", "TextLabel")
            diagram.boxes[own] = [" ".join(gene.split())] if gene.strip() else []
        elif kind == "pathway":
            diagram.ends.add(own)
        elif alias := _get(node, "aliasRef", "elementRef"):
            same[own] = alias
        if group := _get(node, "groupRef", "GroupRef"):
            diagram.groups[same.get(group, group)].append(own)
        same |= {_id(state): own for state in _all(node, "State")}
    same |= {_id(state): _get(state, "GraphRef") for state in _all(root, "State") if _get(state, "GraphRef")}
    anchors = {_id(anchor) for anchor in _all(root, "Anchor")}
    for line in _all(root, "Interaction"):
        for source, target, sign in _gpml_arrows(line, anchors):
            if source and target:
                diagram.arrows.append((same.get(source, source), same.get(target, target), sign))
    return diagram


def _symbols(xref: Element, species: str) -> list[str]:
    """The genes that a cross-reference stands for. The database matters, since a number is an id in many."""
    database, name = _get(xref, "dataSource", "Database").lower(), _get(xref, "identifier", "ID").strip()
    kind = next((kind for start, kind in _GPML_DATABASES.items() if database.startswith(start)), None)
    found = kind and table(species, kind).get(plain_names(name)[0])
    return found.split("|") if found else []


def _gpml_arrows(line: Element, anchors: set[str]) -> Iterator[tuple[str, str, int]]:
    points = list(_all(line, "Point"))
    if len(points) < 2:
        return
    (first, backward), (last, forward) = (
        (_get(p, "elementRef", "GraphRef"), _sign(p)) for p in (points[0], points[-1])
    )
    if forward or backward:
        arrows = [arrow for arrow in ((first, last, forward), (last, first, backward)) if arrow[2]]
    elif (first in anchors) != (last in anchors):
        # A plain line that joins an interaction brings a further input to it.
        arrows = [(first, last, 1) if last in anchors else (last, first, 1)]
    else:
        arrows = [(first, last, 0)]
    for source, target, sign in arrows:
        yield source, target, sign
        # An anchor is a point on the line: what reaches it acts on the line's effect, and what leaves it branches off.
        for anchor in map(_id, _all(line, "Anchor")):
            yield from ((source, anchor, 1), (anchor, target, sign))


def _sign(point: Element) -> int:
    head = _get(point, "arrowHead", "ArrowHead").lower()
    if any(word in head for word in _GPML_INHIBITING):
        return -1
    return int(head != "undirected" and any(word in head for word in _GPML_ACTIVATING))


def _all(parent: Element, tag: str) -> Iterator[Element]:
    return parent.iterfind(f".//{{*}}{tag}")


def _id(element: Element) -> str:
    return _get(element, "elementId", "GraphId", "GroupId")


def _get(element: Element, *names: str) -> str:
    return next((value for name in names if (value := element.get(name))), "")
