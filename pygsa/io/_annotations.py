"""Annotations of genes to terms: GAF, NCBI's gene2go, topGO's map, and plain tables."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache
from itertools import chain, compress, dropwhile
from operator import itemgetter
from os import PathLike
from sys import intern
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from pygsa._messages import examples, option
from pygsa.io._numbers import MISSING
from pygsa.io._rows import MOST_ROWS, Rows, open_rows
from pygsa.io._table import best_match, whole_ids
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
        *("query", "queryname", "entry", "seqname"),
    ),
    "evidence": ("evidence", "evidencecode", "gotermevidencecode", "golinkagetype"),
    "qualifier": ("qualifier",),
    "taxon": ("taxon", "taxid", "taxonid"),
}
_NOT = re.compile(r"NOT($|[| ][a-z_]+$)")
_RNA_ACCESSION = re.compile(r"URS[\dA-F]{10}")
_EMPTY = [*MISSING - {"NA"}, "-"]


class _Layout(NamedTuple):
    """Where a fixed format keeps each field."""

    title: str
    least_columns: int
    genes: dict[str, int]
    term: int
    evidence: int
    qualifier: int
    taxon: int
    #: Where it says what kind of thing is annotated.
    kind: int | None = None


_GAF = _Layout("GAF", 15, {"symbol": 2, "id": 1}, term=4, evidence=6, qualifier=3, taxon=12, kind=11)
_GENE2GO = _Layout("gene2go", 8, {"symbol": 1, "id": 1}, term=2, evidence=3, qualifier=4, taxon=0)


#: The ids of terms in a cell, even those that this release lacks.
TermsIn: TypeAlias = Callable[[str], tuple[str, ...]]


def read_annotations(
    annotations: Annotations, terms_in: TermsIn, identifiers: str, taxon: int | str | None, genes: Iterable[Any] | None
) -> pd.DataFrame:
    """The columns ``gene``, ``term`` and ``evidence``, for one taxon and without ``NOT`` annotations."""
    wanted = None if taxon is None else _taxon_id(str(taxon))
    if isinstance(annotations, str | PathLike):
        table = _read_file(annotations, terms_in, identifiers, wanted, genes)
        report_damaged(table["gene"].unique(), annotations)
    elif isinstance(annotations, pd.DataFrame | Mapping):
        frame = (
            annotations if isinstance(annotations, pd.DataFrame) else annotation_table(annotations)[["gene", "term"]]
        )
        table = _from_frame(frame, terms_in, wanted, genes, "The annotations")
    else:
        raise ValueError(f"Annotations must be a file, a DataFrame or a dict, not a {type(annotations).__name__}.")
    if "qualifier" in table:
        qualifiers = [
            text for text in table["qualifier"].dropna().unique() if "NOT" in re.split(r"[\W_]", str(text).upper())
        ]
        negated = table["qualifier"].isin(qualifiers)
        if negated.any():
            mention("negated_annotations", f"Left out {negated.sum():,} NOT annotations.")
        table = table[~negated]
    table = table.reindex(columns=["gene", "term", "evidence"], fill_value="")
    return table.assign(evidence=table["evidence"].astype("category").map(lambda code: str(code).upper(), "ignore"))


def _read_file(
    path: FilePath, terms_in: TermsIn, identifiers: str, taxon: str | None, genes: Iterable[Any] | None
) -> pd.DataFrame:
    with open_rows(path) as rows:
        # GAF's comments can outnumber the lines that the separator is found from.
        rows.lines = dropwhile(lambda numbered: numbered[1].lstrip('" ').startswith("!"), rows.lines)
        rows.separator = rows.likely_separator()
        for row in rows.preview(20):
            cells = row.cells
            if len(cells) > 8 and terms_in(cells[4]) and cells[8] in ("P", "F", "C"):
                return _read_fixed(rows, _GAF, terms_in, identifiers, taxon)
            if len(cells) > 7 and terms_in(cells[2]) and cells[7].lower() in ("process", "function", "component"):
                return _read_fixed(rows, _GENE2GO, terms_in, identifiers, taxon)
        table = _from_frame(_read_plain(rows, terms_in), terms_in, taxon, genes, str(path))
    return table.assign(gene=whole_ids(table["gene"].tolist()))


def _read_fixed(rows: Rows, layout: _Layout, terms_in: TermsIn, identifiers: str, taxon: str | None) -> pd.DataFrame:
    fields = itemgetter(layout.genes[identifiers], layout.term, layout.evidence, layout.qualifier)
    taxon_id, started = cache(_taxon_id), False
    taxa: dict[str, None] = {}
    records: list[str] = []
    of_genes: list[bool] = []
    # gene2go has every species. Only the rows that are kept count towards the limit, and the others pass uncut.
    rows.most_lines, unwanted = MOST_BYTES, "\0"
    for number, line in rows.lines:
        if line.startswith(unwanted) and line.endswith("\n"):
            continue
        # With tabs, a quotation mark inside a gene's name is only a character.
        plain = '"' not in line or (rows.separator == "\t" and not line.startswith('"'))
        cells = line.split(rows.separator) if plain else rows.split(number, line, rows.lines).cells
        if len(cells) < layout.least_columns or not terms_in(cells[layout.term]):
            is_header = len(cells) > layout.term and plain_name(cells[layout.term]) == "goid"
            if is_header or line.startswith(("#", "!")) or not "".join(cells).strip():
                continue
            if len(cells) < layout.least_columns and (started or any(map(terms_in, cells))):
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
            of_genes.append(layout.kind is None or _is_gene(cells[layout.kind], cells[layout.genes[identifiers]]))
            if len(records) > 4 * MOST_ROWS:
                raise ValueError(f"{rows.path} is past the limit of {MOST_ROWS:,} annotations for one taxon.")
        elif layout.taxon == 0:
            unwanted = cells[0] + rows.separator
    _check_has_taxon(taxa, taxon, str(rows.path))
    columns = np.fromiter(records, dtype=object, count=len(records)).reshape(-1, 4).T
    # A file of only complexes or RNAs was chosen for them.
    if any(of_genes) and (others := of_genes.count(False)):
        columns = columns[:, of_genes]
        mention(
            "not_genes", f"Left out {others:,} annotations of complexes, and of RNAs with no gene name.", count=others
        )
    table = pd.DataFrame(dict(zip(("gene", "term", "evidence", "qualifier"), map(_stripped, columns), strict=True)))
    if layout is _GENE2GO and (changed := [gene for gene in table["gene"].cat.categories if not gene.isdecimal()]):
        raise ValueError(
            f"{rows.path} has {examples(changed)} in place of Entrez ids. A spreadsheet may have rounded them, which "
            "merges genes. Use the file as NCBI publishes it."
        )
    return table


def _is_gene(kind: str, name: str) -> bool:
    """GAF also annotates protein complexes, and RNA sequences under their RNAcentral accessions."""
    return "complex" not in kind.lower() and not (name.startswith("URS") and _RNA_ACCESSION.match(name))


def _stripped(cells: np.ndarray) -> pd.Categorical:
    spelling, distinct = pd.factorize(cells)
    return pd.Categorical(whole_ids([cell.strip() for cell in distinct]))[spelling]


def _read_plain(rows: Rows, terms_in: TermsIn) -> pd.DataFrame:
    """A table with a header, if a row above the first term has a known name. Otherwise rows may differ in length."""
    every = list(rows)
    start = next((i for i, row in enumerate(every) if not row.is_comment and any(map(terms_in, row.cells))), None)
    if start is None:
        raise ValueError(
            f"{rows.path} names no term of the ontology. Give GAF, gene2go, or a table of genes and terms."
        )
    first, body = every[start], [row for row in every[start:] if not row.is_comment]
    # Rows of genes that have no term may stand between the header and the first term.
    wide = (row for row in every[:start][:100] if len(row.filled) >= max(len(first.filled) - 1, 2))
    if named := [row for row in wide if any(plain_name(cell) in chain(*_NAMES.values()) for cell in row.cells)]:
        header = named[-1].cells
        names = [""] * (len(first.filled) - len(header)) + header
        return pd.DataFrame([rows.fitted(row, len(names)) for row in body if row.cells != header], columns=names)
    if terms_in(first.cells[0]):
        pairs = [(cell, row.cells[0]) for row in body for cell in row.cells[1:] if cell]
        return pd.DataFrame(pairs, columns=["gene", "term"])
    if re.fullmatch(r"(NOT\|)?(enables|involved_in|located_in|part_of)", "".join(first.cells[2:3])):
        raise rows.error(first.line, "this looks like GPAD, whose first column is no gene. Use the GAF file.")
    found = (
        (gene, " ".join(chain.from_iterable(map(terms_in, cells))), next(filter(_NOT.match, cells), ""))
        for _, (gene, *cells) in body
    )
    return pd.DataFrame(found, columns=["gene", "term", "qualifier"])


def _from_frame(
    frame: pd.DataFrame, terms_in: TermsIn, taxon: str | None, genes: Iterable[Any] | None, what: str
) -> pd.DataFrame:
    """The table under standard names, with a row for each term. Columns of terms are known by what they hold."""
    columns = [frame.iloc[:, i].reset_index(drop=True) for i in range(frame.shape[1])]
    holds_terms = [_holds_terms(column, terms_in) for column in columns]
    if not any(holds_terms):
        raise ValueError(
            f"{what} must have a column with ids of the ontology's terms, and none of {examples(frame.columns, 10)} "
            "has them. Give a table with the columns gene and term."
        )
    others = [column for column, holds in zip(columns, holds_terms, strict=True) if not holds]
    by_name = {plain_name(column.name): column for column in reversed(others)}
    named = {field: [by_name[name] for name in names if name in by_name] for field, names in _NAMES.items()}
    table = {field: found[0] for field, found in named.items() if found and field != "gene"}
    unnamed = [column for column in others if plain_name(column.name) not in chain(*_NAMES.values())]
    if not named["gene"] + unnamed:
        raise ValueError(f"{what} must say which of {examples(frame.columns, 10)} holds the genes. Call it 'gene'.")
    table["gene"] = _gene_column(named["gene"], unnamed, genes, what)
    found = pd.concat([pd.DataFrame(table | {"term": column}) for column in compress(columns, holds_terms)])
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
    found = found.assign(term=[terms_in(_as_text(cell)) for cell in found["term"]]).explode("term")
    return found[found["term"].notna()]


def _holds_terms(column: pd.Series, terms_in: TermsIn) -> bool:
    """Whether most of its entries do. A column of supporting evidence or of notes cites a term only now and then."""
    cells = {_as_text(cell) for cell in column.dropna()[:50_000]} - {*_EMPTY, "NA"}
    return 2 * sum(bool(terms_in(cell)) for cell in cells) >= max(len(cells), 1)


def _gene_column(named: list[pd.Series], unnamed: list[pd.Series], genes: Iterable[Any] | None, what: str) -> pd.Series:
    """The column that has most of these genes. Without any, the best that names every row, or else the first."""
    candidates = sorted(named, key=lambda column: bool((column.isna() | column.isin(_EMPTY)).any())) + unnamed
    chosen = candidates[(genes is not None and best_match(candidates, genes)) or 0]
    if len(candidates) > 1:
        mention("gene_column", f"{what}: genes are named by the column {chosen.name!r}.", column=str(chosen.name))
    return chosen.mask(chosen == "-", "")


def _as_text(cell: Any) -> str:
    return " ".join(sorted(map(str, cell))) if isinstance(cell, list | tuple | set) else str(cell)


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
