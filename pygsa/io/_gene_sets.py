"""Reading collections of gene sets."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import dropwhile
from os import PathLike
from pathlib import Path

from pygsa._docstrings import FILES, documented
from pygsa._messages import check_choice, examples, option, tool
from pygsa.io._named_sets import NamedSet, as_collection, with_weights
from pygsa.io._rows import Rows, open_rows
from pygsa.io._set_tables import sets_in_table
from pygsa.io._table import MOST_TABLE_BYTES, read_table
from pygsa.io.text import R_SUFFIXES, FilePath, open_bytes, stem_of, suffix_of
from pygsa.record import warn
from pygsa.sets.gene_sets import GeneSets

_WEIGHT = re.compile(r", *(-?\d*\.?\d+(?:[eE][-+]?\d+)?) *(?=\t|$)")


@documented(FILES)
def read_gene_sets(
    path: FilePath | Iterable[FilePath] | Mapping[str, FilePath],
    *,
    format: str | None = None,
    columns: tuple[str, str] | None = None,
    sheet: str | None = None,
    name: str | None = None,
) -> GeneSets:
    r"""Read gene sets from a file, or from several files as one collection.

    Parameters
    ----------
    path
        A GMT, GMX or GRP file, MSigDB's JSON, a table with a row for each set and gene, or an R list. Text may be
        gzipped. A member's weight may be written as ``GENE,0.5``, its sign as ``GENE-``, or either in a table's column
        ``weight``. Several files may be given as a list. A set's name that occurs in more than one then gets the file's
        name in front, as ``file:name``. To choose those labels, give a dict from label to file.
    format
        ``"gmt"``, ``"gmx"``, ``"grp"``, ``"json"`` or ``"table"``, where the extension does not say.
    columns
        A table's columns of set names and of genes, where their names do not say.
    name
        The object, for an R file that has several.

    Returns
    -------
    The sets, as a :class:`~pygsa.GeneSets`.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("sets.gmt").write_text("T cell\tMarkers of T cells\tCD3D\tCD3E\tCD2\n")
    >>> sets = pygsa.io.read_gene_sets("sets.gmt")
    >>> sets["T cell"]
    ('CD3D', 'CD3E', 'CD2')
    """
    check_choice("format", format, (None, "gmt", "gmx", "grp", "json", "table"))
    if isinstance(path, str | PathLike):
        return _read(path, format, columns, sheet, name)
    files = dict(path) if isinstance(path, Mapping) else _labelled(list(path))
    if not files:
        raise ValueError("No file of gene sets was given.")
    parts = {label: _read(file, format, columns, sheet, name) for label, file in files.items()}
    if len(parts) == 1:
        return next(iter(parts.values()))
    uses = Counter(title for part in parts.values() for title in part)
    if shared := [title for title, count in uses.items() if count > 1]:
        warn("set_names", f"Several files have sets called {examples(shared)}. Each gets its file's name in front.")
    found = (
        NamedSet(f"{label}:{title}" if uses[title] > 1 else title, part.descriptions[title], part.weights_of(title))
        for label, part in parts.items()
        for title in part
    )
    return as_collection(found, ", ".join(part.source for part in parts.values()))


def _labelled(files: list[FilePath]) -> dict[str, FilePath]:
    stems = [stem_of(file) for file in files]
    return {stem if stems.count(stem) == 1 else str(file): file for stem, file in zip(stems, files, strict=True)}


def _read(
    path: FilePath, format: str | None, columns: tuple[str, str] | None, sheet: str | None, name: str | None
) -> GeneSets:
    suffix, source = suffix_of(path), Path(path).name
    if suffix in R_SUFFIXES:
        from pygsa.io.r_objects import read_r_gene_sets

        return read_r_gene_sets(path, name=name)
    # Windows adds .txt to what Notepad and Excel save.
    kind = format or (suffix_of(stem_of(path)) if suffix == ".txt" else suffix)[1:]
    if kind == "json":
        return as_collection(_json(path), source)
    if kind in ("obo", "gaf"):
        raise ValueError(
            f"{path} is half of an ontology. Read it with {tool('pygsa.io.read_ontology', '(obo, annotations)')}."
        )
    if kind not in _BY_ROWS and not columns and not format and suffix == ".txt":
        with open_rows(path, separator="\t") as rows:
            # Enrichr's libraries are GMT files called .txt, with no descriptions.
            preview = rows.preview()
            kind = "gmt" if all(len(row.filled) > 2 and not row.cells[1] for row in preview) else kind
    if kind not in _BY_ROWS:
        try:
            return as_collection(sets_in_table(read_table(path, sheet=sheet), columns), source)
        except ValueError as error:
            raise ValueError(
                f"{error} It was read as a table: if it is GMT, GMX or GRP, say so with {option('format')}."
            ) from None
    with open_rows(path, separator="\t", sheet=sheet, most_bytes=MOST_TABLE_BYTES) as rows:
        return as_collection(_BY_ROWS[kind](rows), source)


def _below_titles(rows: Rows) -> Rows:
    """The rows, without the first few if they are single cells above wider rows."""
    for _ in range(next((i for i, row in enumerate(rows.preview(10)[:5]) if len(row.filled) > 1), 0)):
        next(rows)
    return rows


def _gmt(rows: Rows) -> Iterator[NamedSet]:
    for number, line in _below_titles(rows).lines:
        row = rows.split(number, line, rows.lines, cuts=2)
        if not any(row.cells) or (row.is_comment and len(row.filled) < 3):
            continue
        if len(row.cells) < 2 or not row.cells[0]:
            raise rows.error(
                row.line,
                f"a GMT line has tabs between a name, a description and genes, but this is {row.cells[0][:60]!r}. "
                "Correct or remove the line, or check that the file is complete.",
            )
        genes = "\t".join(row.cells[2:])
        weighed = "," in genes and _WEIGHT.search(genes)
        yield NamedSet(row.cells[0], row.cells[1], _weighed(genes) if weighed else genes.split("\t"))


def _weighed(genes: str) -> dict[str, float]:
    """Genes between tabs, with Enrichr's weights behind commas."""
    cells = ((cell, _WEIGHT.search(cell)) for cell in genes.split("\t"))
    return with_weights((cell[: found.start()], float(found[1])) if found else (cell, 1) for cell, found in cells)


def _gmx(rows: Rows) -> Iterator[NamedSet]:
    if not (body := list(dropwhile(lambda row: row.is_comment, _below_titles(rows)))):
        return
    header = body.pop(0)
    names = header.filled
    # The line of descriptions may be blank, and then it is not among the rows.
    descriptions = body.pop(0).cells if body and body[0].line == header.line + 1 else []
    members: list[list[str]] = [[] for _ in names]
    for row in body:
        if len(row.filled) > len(names) or any(gene and not name for gene, name in zip(row.cells, names, strict=False)):
            raise rows.error(
                row.line, "a gene stands in a column with no name. A GMX file's first line names the sets."
            )
        for genes, gene in zip(members, row.filled, strict=False):
            genes.append(gene)
    if len(names) == 1 and any("," in gene or ";" in gene for gene in members[0]):
        raise rows.error(header.line, "the columns of a GMX file are separated by tabs. Save it as tab-delimited text.")
    for i, name in enumerate(names):
        if name:
            yield NamedSet(name, descriptions[i] if i < len(descriptions) else "", members[i])


def _grp(rows: Rows) -> Iterator[NamedSet]:
    lines, name, description = list(rows), stem_of(rows.path), ""
    # MSigDB begins with the set's name, and its address as a comment.
    if len(lines) > 1 and not lines[0].is_comment and re.match(r"[#>] *http", lines[1].cells[0]):
        name, description, lines = lines[0].cells[0], lines[1].cells[0].lstrip("#> "), lines[2:]
    genes = [row for row in lines if not row.is_comment]
    if wide := next((row for row in genes if len(row.filled) > 1), None):
        raise rows.error(wide.line, "a GRP file has one gene on each line, and this has several cells.")
    yield NamedSet(name, description, [row.cells[0] for row in genes])


def _json(path: FilePath) -> Iterator[NamedSet]:
    with open_bytes(path, most_bytes=MOST_TABLE_BYTES) as stream:
        try:
            # Objects come as tuples of pairs, so that a repeated name is not lost.
            content = json.load(stream, object_pairs_hook=tuple)
        except (json.JSONDecodeError, UnicodeDecodeError) as error:
            raise ValueError(f"{path} is truncated, or is not JSON: {error}.") from None
        except RecursionError:
            raise ValueError(f"{path} is nested past the limit. Gene sets need three levels.") from None
    for name, entry in content if isinstance(content, tuple) else [("", None)]:
        fields = dict(entry) if isinstance(entry, tuple) else {"geneSymbols": entry}
        genes = fields.get("geneSymbols", fields.get("genes"))
        if not isinstance(genes, list) or not all(type(gene) in (str, int) for gene in genes):
            raise ValueError(
                f"{path}: the entry {name!r} is not a gene set. The file must map each name to a list of genes, or to "
                "an object with the list 'geneSymbols', as MSigDB's do."
            )
        yield NamedSet(name, str(fields.get("description") or fields.get("msigdbURL") or ""), list(map(str, genes)))


_BY_ROWS = {"gmt": _gmt, "gmx": _gmx, "grp": _grp}
