"""Pathway graphs from files."""

from collections import Counter
from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path

from pygsa._messages import check_choice, examples
from pygsa.io._diagram import Diagram
from pygsa.io._numbers import to_number
from pygsa.io._pathway_xml import read_xml_pathway
from pygsa.io._table import MOST_TABLE_BYTES, read_table
from pygsa.io.columns import plain_name
from pygsa.io.text import FilePath, open_text, stem_of, suffix_of
from pygsa.record import warn
from pygsa.sets.pathways import Pathways

_XML_SUFFIXES = (".xml", ".kgml", ".gpml")
_COLUMNS = {
    "pathway": ("pathway", "geneset", "set", "term"),
    "source": ("source", "from", "src", "regulator"),
    "target": ("target", "to", "dest"),
    "sign": ("sign", "interaction", "type", "effect", "mor", "weight"),
}
_ACTIVATING = ("activat", "stimulat", "upregulat", "positive", "induc")
_INHIBITING = ("inhibit", "repress", "suppress", "inactivat", "deactivat", "downregulat", "negative")
_SYMBOLS = {"+": 1, "->": 1, "-a>": 1, "-t>": 1, "expression": 1, "-": -1, "-|": -1, "-a|": -1, "-t|": -1}


def read_pathways(paths: FilePath | Iterable[FilePath], *, identifiers: str = "symbol") -> Pathways:
    r"""Read pathways together with the links between their genes, for :func:`pygsa.tl.spia` and the like.

    Parameters
    ----------
    paths
        A KGML, GPML or SIF file or a table of edges, which may be gzipped; a list of such files; or a folder of KGML,
        GPML and SIF files. A KGML pathway is named by its id and has KEGG's gene ids, which for animals are Entrez ids.
        A table of edges has the columns ``source`` and ``target``, and may have ``sign`` and ``pathway``. Other
        pathways take their file's name.
    identifiers
        How GPML's genes are named. ``"symbol"`` looks each box's database reference up in the bundled map, and takes
        its label where that fails. ``"label"`` and ``"xref"`` take the label or the reference as it is written.

    Returns
    -------
    A :class:`~pygsa.Pathways`, which every test also takes as its gene sets.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("p53.csv").write_text("source,target,sign\nMDM2,TP53,-1\nTP53,CDKN1A,1\n")
    >>> pygsa.io.read_pathways("p53.csv").edges()
      pathway source  target  sign
    0     p53   MDM2    TP53    -1
    1     p53   TP53  CDKN1A     1
    """
    check_choice("identifiers option", identifiers, ("symbol", "label", "xref"))
    given = [Path(path).expanduser() for path in ([paths] if isinstance(paths, str | PathLike) else paths)]
    files = [file for path in given for file in (_files_in(path) if path.is_dir() else [path])]
    diagrams = [diagram for file in files for diagram in _diagrams(file, identifiers)]
    if not any(diagram.genes for diagram in diagrams):
        raise ValueError(
            f"There is no gene in {examples(given) or 'an empty list'}. Give KGML, GPML, SIF or edge tables."
        )
    if repeated := [name for name, count in Counter(diagram.name for diagram in diagrams).items() if count > 1]:
        raise ValueError(f"Several pathways are called {examples(repeated)}. Rename the files, or read each once.")
    return Pathways(
        {diagram.name: diagram.edges() for diagram in diagrams},
        {diagram.name: diagram.genes for diagram in diagrams},
        {diagram.name: diagram.title for diagram in diagrams},
        source=", ".join(path.name for path in given[:3]) + ", …" * (len(given) > 3),
    )


def _files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if suffix_of(path) in (*_XML_SUFFIXES, ".sif"))


def _diagrams(path: Path, identifiers: str) -> Iterable[Diagram]:
    name = stem_of(path)
    if suffix_of(path) in _XML_SUFFIXES:
        return [read_xml_pathway(path, name, identifiers)]
    diagrams: dict[str, Diagram] = {}
    signs: dict[str, int] = {}
    for pathway, source, kind, targets in (_sif if suffix_of(path) == ".sif" else _edge_table)(path, name):
        diagram = diagrams.setdefault(pathway, Diagram(pathway))
        diagram.boxes |= {gene: [gene] for gene in (source, *targets)}
        if targets:
            sign = signs[kind] if kind in signs else signs.setdefault(kind, _sign(kind))
            diagram.arrows += [(source, target, sign) for target in targets]
    if unsigned := [kind for kind, sign in signs.items() if sign == 0 and kind != "0"]:
        warn(
            "unsigned_edges",
            f"{path.name}: edges of the kind {examples(unsigned)} have no sign, and pass no signal in spia.",
        )
    return diagrams.values()


def _sif(path: Path, name: str) -> Iterator[tuple[str, str, str, list[str]]]:
    with open_text(path, most_bytes=MOST_TABLE_BYTES) as text:
        lines = [line.strip() for line in text]
    # The format's own rule: one tab anywhere makes tabs the only separator, so that names can hold spaces.
    separator = "\t" if any("\t" in line for line in lines) else None
    for number, line in enumerate(lines, 1):
        cells = [cell.strip() for cell in line.split(separator) if cell.strip()]
        if not cells or line.startswith("#"):
            continue
        if len(cells) == 2:
            raise ValueError(f"{path}, line {number}: {line[:60]!r} has no target. SIF lines are 'source kind target'.")
        yield name, cells[0], "".join(cells[1:2]), cells[2:]


def _edge_table(path: Path, name: str) -> Iterator[tuple[str, str, str, list[str]]]:
    table = read_table(path)
    found = {role: table.find(known) for role, known in _COLUMNS.items()}
    if found["source"] is None or found["target"] is None:
        raise ValueError(f"{path} needs the columns 'source' and 'target', but has {examples(table.names, 10)}.")
    for row, line in enumerate(table.lines):
        cells = {role: table.columns[column][row] for role, column in found.items() if column is not None}
        if not (cells["source"] and cells["target"] and cells.get("pathway", name)):
            raise table.source.error(line, "an edge lacks its source, target or pathway. Fill it in, or remove it.")
        yield cells.get("pathway", name), cells["source"], cells.get("sign", ""), [cells["target"]]


def _sign(kind: str) -> int:
    kind = kind.replace("−", "-").casefold()
    if kind in _SYMBOLS:
        return _SYMBOLS[kind]
    if (number := to_number(kind.replace(",", "."), ".")) is not None:
        return (number > 0) - (number < 0)
    word = plain_name(kind)
    return -1 if any(stem in word for stem in _INHIBITING) else int(any(stem in word for stem in _ACTIVATING))
