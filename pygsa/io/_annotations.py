"""Annotations of genes to terms: GAF, NCBI's gene2go, topGO's map, and plain tables."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache
from itertools import chain, dropwhile
from operator import itemgetter
from os import PathLike
from sys import intern
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from pygsa._messages import examples, option
from pygsa.io._numbers import MISSING
from pygsa.io._rows import MOST_ROWS, Row, Rows, open_rows
from pygsa.io._table import whole_ids
from pygsa.io.columns import plain_name
from pygsa.io.text import MOST_BYTES, FilePath
from pygsa.record import mention
from pygsa.sets.identifiers import report_damaged
from pygsa.sets.ontology import annotation_table

Annotations: TypeAlias = FilePath | pd.DataFrame | Mapping[Any, Iterable[Any]]

# Column names, best first, as plain_name spells them.
_NAMES = {
    "gene": (
        *("gene", "genes", "symbol", "genesymbol", "genename", "hgncsymbol", "externalgenename", "dbobjectsymbol"),
        *("geneid", "entrez", "entrezid", "genestableid", "ensemblgeneid", "target"),
    ),
    "evidence": ("evidence", "evidencecode", "gotermevidencecode", "golinkagetype"),
    "qualifier": ("qualifier",),
    "taxon": ("taxon", "taxid", "taxonid"),
}


class _Layout(NamedTuple):
    """Where a fixed format keeps each field."""

    title: str
    least_columns: int
    genes: dict[str, int]
    term: int
    evidence: int
    qualifier: int
    taxon: int


_GAF = _Layout("GAF", 15, {"symbol": 2, "id": 1}, term=4, evidence=6, qualifier=3, taxon=12)
_GENE2GO = _Layout("gene2go", 8, {"symbol": 1, "id": 1}, term=2, evidence=3, qualifier=4, taxon=0)


def read_annotations(
    annotations: Annotations, is_term: Callable[[str], bool], identifiers: str, taxon: int | str | None
) -> pd.DataFrame:
    """The columns ``gene``, ``term`` and ``evidence``, for one taxon and without ``NOT`` annotations."""
    wanted = None if taxon is None else _taxon_id(str(taxon))
    if isinstance(annotations, str | PathLike):
        table = _read_file(annotations, is_term, identifiers, wanted)
        report_damaged(table["gene"].unique(), annotations)
    elif isinstance(annotations, pd.DataFrame | Mapping):
        frame = (
            annotations if isinstance(annotations, pd.DataFrame) else annotation_table(annotations)[["gene", "term"]]
        )
        table = _from_frame(frame, is_term, wanted, "The annotations")
    else:
        raise ValueError(f"Annotations must be a file, a DataFrame or a dict, not a {type(annotations).__name__}.")
    if "qualifier" in table:
        qualifiers = [
            text for text in table["qualifier"].dropna().unique() if "NOT" in re.split(r"[\W_]", str(text).upper())
        ]
        negated = table["qualifier"].isin(qualifiers)
        mention("negated_annotations", f"Left out {negated.sum():,} NOT annotations.")
        table = table[~negated]
    table = table.reindex(columns=["gene", "term", "evidence"], fill_value="")
    return table.assign(evidence=table["evidence"].astype("category").map(lambda code: str(code).upper(), "ignore"))


def _read_file(path: FilePath, is_term: Callable[[str], bool], identifiers: str, taxon: str | None) -> pd.DataFrame:
    with open_rows(path) as rows:
        # GAF's comments can outnumber the lines that the separator is found from.
        rows.lines = dropwhile(lambda numbered: numbered[1].lstrip('" ').startswith("!"), rows.lines)
        rows.separator = rows.likely_separator()
        for row in rows.preview(20):
            cells = row.cells
            if len(cells) > 8 and is_term(cells[4]) and cells[8] in ("P", "F", "C"):
                return _read_fixed(rows, _GAF, is_term, identifiers, taxon)
            if len(cells) > 7 and is_term(cells[2]) and cells[7].lower() in ("process", "function", "component"):
                return _read_fixed(rows, _GENE2GO, is_term, identifiers, taxon)
        table = _from_frame(_read_plain(rows, is_term), is_term, taxon, str(path))
    return table.assign(gene=whole_ids(table["gene"].tolist()))


def _read_fixed(
    rows: Rows, layout: _Layout, is_term: Callable[[str], bool], identifiers: str, taxon: str | None
) -> pd.DataFrame:
    fields = itemgetter(layout.genes[identifiers], layout.term, layout.evidence, layout.qualifier)
    taxon_id, started = cache(_taxon_id), False
    taxa: dict[str, None] = {}
    records: list[str] = []
    # gene2go has every species. Only the rows that are kept count towards the limit, and the others pass uncut.
    rows.most_lines, unwanted = MOST_BYTES, "\0"
    for number, line in rows.lines:
        if line.startswith(unwanted) and line.endswith("\n"):
            continue
        # With tabs, a quotation mark inside a gene's name is only a character.
        plain = '"' not in line or (rows.separator == "\t" and not line.startswith('"'))
        cells = line.split(rows.separator) if plain else rows.split(number, line, rows.lines).cells
        if len(cells) < layout.least_columns or not is_term(cells[layout.term]):
            is_header = len(cells) > layout.term and plain_name(cells[layout.term]) == "goid"
            if is_header or line.startswith(("#", "!")) or not "".join(cells).strip():
                continue
            if len(cells) < layout.least_columns and (started or any(map(is_term, cells))):
                raise rows.error(
                    number,
                    f"the row has {len(cells)} cells, and {layout.title} has {layout.least_columns} or more. "
                    "The file may be truncated: copy or download it again.",
                )
            if not started:
                continue
        started, own = True, taxon_id(cells[layout.taxon])
        if own not in taxa:
            taxa[own] = None
            _check_one_taxon(taxa, taxon, str(rows.path))
        if taxon is None or own == taxon:
            records.extend(map(intern, fields(cells)))
            if len(records) > 4 * MOST_ROWS:
                raise ValueError(f"{rows.path} is past the limit of {MOST_ROWS:,} annotations for one taxon.")
        elif layout.taxon == 0:
            unwanted = cells[0] + rows.separator
    _check_has_taxon(taxa, taxon, str(rows.path))
    columns = np.fromiter(records, dtype=object, count=len(records)).reshape(-1, 4).T
    table = pd.DataFrame(dict(zip(("gene", "term", "evidence", "qualifier"), map(_stripped, columns), strict=True)))
    if layout is _GENE2GO and (changed := [gene for gene in table["gene"].cat.categories if not gene.isdecimal()]):
        raise ValueError(
            f"{rows.path} has {examples(changed)} in place of Entrez ids. A spreadsheet may have rounded them, which "
            "merges genes. Use the file as NCBI publishes it."
        )
    return table


def _stripped(cells: np.ndarray) -> pd.Categorical:
    spelling, distinct = pd.factorize(cells)
    return pd.Categorical(whole_ids([cell.strip() for cell in distinct]))[spelling]


def _read_plain(rows: Rows, is_term: Callable[[str], bool]) -> pd.DataFrame:
    """A table whose header is the row above the first term. Without one, each row is a name and then a list."""
    above: list[Row] = []
    for first in rows:
        if not first.is_comment and any(map(is_term, first.cells)):
            break
        above = [*above[-19:], first]
    else:
        raise ValueError(
            f"{rows.path} names no term of the ontology. Give GAF, gene2go, or a table of genes and terms."
        )
    body = [first, *(row for row in rows if not row.is_comment)]
    # Rows of genes that have no term may stand between the header and the first term.
    headers = [row for row in above if len(row.filled) >= max(len(first.filled) - 1, 2)]
    named = [row for row in headers if any(plain_name(cell) in chain(*_NAMES.values()) for cell in row.cells)]
    if named or (headers and len(first.filled) > 2 and sum(map(is_term, first.cells)) == 1):
        header = (named or headers)[-1]
        names = [""] * (len(first.filled) - len(header.cells)) + header.cells
        return pd.DataFrame([rows.fitted(row, len(names)) for row in body if row.cells != header.cells], columns=names)
    listed = [row for row in body if not any(row.cells == header.cells for header in headers)]
    pairs = [(row.cells[0], cell) for row in listed for cell in row.cells[1:] if cell]
    if not is_term(first.cells[0]) and (others := [cell for cell in first.filled[1:] if not is_term(cell)]):
        raise rows.error(first.line, f"{others[0]!r} is not a term. Add a header that names the columns gene and term.")
    return pd.DataFrame(pairs, columns=["gene", "term"])


def _from_frame(frame: pd.DataFrame, is_term: Callable[[str], bool], taxon: str | None, what: str) -> pd.DataFrame:
    """The table under standard names, with a row for each term. The terms' column is known by what it holds."""
    columns = [frame.iloc[:, i].reset_index(drop=True) for i in range(frame.shape[1])]
    holds_terms = [any(is_term(str(cell)) for cell in column.dropna().unique()[:1000]) for column in columns]
    if sum(holds_terms) != 1:
        raise ValueError(
            f"{what} must have one column with ids of the ontology's terms, and {sum(holds_terms)} of "
            f"{examples(frame.columns, 10)} have them. Give a table with the columns gene and term."
        )
    table = {"term": columns.pop(holds_terms.index(True))}
    by_name = {plain_name(column.name): column for column in reversed(columns)}
    for field, names in _NAMES.items():
        if name := next((name for name in names if name in by_name), None):
            table[field] = by_name[name]
    if "gene" not in table and (len(columns) != 1 or len(table) > 1):
        raise ValueError(f"{what} must say which of {examples(frame.columns, 10)} holds the genes. Call it 'gene'.")
    found = pd.DataFrame({"gene": columns[0]} | table)
    if "taxon" in found:
        own = found["taxon"].astype(str).map(_taxon_id)
        _check_one_taxon(own.unique(), taxon, what)
        _check_has_taxon(own.unique(), taxon, what)
        found = found if taxon is None else found[own == taxon]
    elif taxon is not None:
        raise ValueError(
            f"{what} must have a column 'taxon' for {option('taxon')} to choose from. Add it, or drop "
            f"{option('taxon')}."
        )
    found = found.assign(term=found["term"].map(_listed_terms)).explode("term")
    return found[found["term"].notna()]


def _listed_terms(cell: Any) -> list[str]:
    if isinstance(cell, list | tuple | set):
        return sorted(map(str, cell))
    return [] if pd.isna(cell) or cell in MISSING else re.findall(r"[^\s,;|]+", str(cell))


def _taxon_id(text: str) -> str:
    # In GAF, a second taxon after | is the other partner of an interaction.
    return text.partition("|")[0].rpartition(":")[2].strip().removesuffix(".0")


def _check_one_taxon(taxa: Collection[str], taxon: str | None, what: str) -> None:
    if taxon is None and len(named := [name for name in taxa if name]) > 1:
        raise ValueError(
            f"{what} mixes several taxa, such as {examples(named)}, whose genes must not share a universe. Choose one "
            f"with {option('taxon')}, such as {option('taxon', 9606)} for human."
        )


def _check_has_taxon(taxa: Collection[str], taxon: str | None, what: str) -> None:
    if taxon is not None and taxon not in taxa:
        raise ValueError(f"{what} has no annotation for taxon {taxon}. Choose from: {examples(taxa, 20)}.")
